"""The gateway's routes and middleware, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, Depends, FastAPI
from starlette.middleware.cors import CORSMiddleware

from chronostream_service.gateway import frames, memory, sessions, stream
from chronostream_service.gateway.middleware import BoundedBodies, LocalOnly
from chronostream_service.gateway.openapi import complete_schema
from chronostream_service.gateway.parameters import refuse_unknown_parameters
from chronostream_service.gateway.state import Gateway

ROUTERS: list[APIRouter] = [sessions.router]
"""Their paths are under /v1."""
SESSION_ROUTERS: list[APIRouter] = [stream.router, memory.router, frames.router]
"""Their paths are under /v1/sessions/{session_id}."""


def add_gateway(app: FastAPI, gateway: Gateway) -> None:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        await gateway.aclose()

    app.state.gateway = gateway
    app.include_router(APIRouter(lifespan=lifespan))
    strict = [Depends(refuse_unknown_parameters)]
    for prefix, routers in (("/v1", ROUTERS), ("/v1/sessions/{session_id}", SESSION_ROUTERS)):
        for router in routers:
            app.include_router(router, prefix=prefix, dependencies=strict)
    complete_schema(app)
    app.add_middleware(BoundedBodies, gateway.settings)
    if gateway.settings.api_keys is None:
        app.add_middleware(LocalOnly, gateway.settings)


def allow_origins(app: FastAPI, origins: tuple[str, ...]) -> None:
    app.add_middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST", "PATCH", "DELETE"],
        allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "X-Request-ID"],
        expose_headers=["Retry-After", "X-Request-ID"],
    )
