"""Liveness, readiness and metrics, which every role serves."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from chronostream_service.problems import ProblemError


def health_router(why_unready: Callable[[bool], str | None]) -> APIRouter:
    """`why_unready` is told whether the store must take writes, and may block."""
    router = APIRouter(tags=["health"])

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        """Whether the process answers."""
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz(
        writes: Annotated[bool, Query(description="False: a store that can only be read will do.")] = True,
    ) -> dict[str, str]:
        """Whether it should be given work: its store takes writes, and it is not draining."""
        if reason := await asyncio.to_thread(why_unready, writes):
            raise ProblemError(503, "not_ready", reason)
        return {"status": "ready"}

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def get_metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router
