"""The HTTP face of `chronostream perceiver`. It keeps nothing between requests."""

import asyncio
import functools
import time
from collections.abc import Callable
from typing import TypeAlias

import msgspec
from fastapi import APIRouter, Request, Response
from prometheus_client import Counter, Gauge, Histogram
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from chronostream_client.wire.sessions import Perception
from chronostream_service.http.credentials import Keys, unauthorized
from chronostream_service.http.disconnects import CallerLeft, unless_caller_leaves
from chronostream_service.perceiver import Perceiver, PerceptionError
from chronostream_service.perception import wire
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.problems import ProblemError

_Job: TypeAlias = Callable[[bytes], msgspec.Struct]

FRAMES = Counter("chronostream_perceiver_frames", "Frames, by what became of them.", ["outcome"])
PENDING = Gauge("chronostream_perceiver_pending", "Frames that are arriving, waiting or being worked on.")
SECONDS = Histogram(
    "chronostream_perceiver_seconds",
    "Work on one frame, without its wait.",
    ["perceiver"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)


class Admission:
    """Checks the key and the queue before a body is read, so that a refused frame costs no memory."""

    def __init__(self, app: ASGIApp, settings: PerceptionSettings) -> None:
        self._app = app
        key = settings.perceiver_key
        self._keys = Keys({key.get_secret_value(): "mappers"}) if key else None
        self._room = settings.perceiver_workers + settings.perceiver_queue
        self._pending = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reads = scope.get("method") in ("GET", "HEAD")
        if scope["type"] == "http" and not (reads and not scope["path"].startswith("/v1/")):
            self._check_key(HTTPConnection(scope))
        if scope["type"] != "http" or reads:
            return await self._app(scope, receive, send)
        if self._pending >= self._room:
            FRAMES.labels("busy").inc()
            detail = "Its queue is full. Add replicas, or raise CHRONOSTREAM_PERCEIVER_QUEUE."
            raise ProblemError(503, "busy", detail, {"Retry-After": "1"})
        self._pending += 1
        try:
            with PENDING.track_inprogress():
                return await self._app(scope, receive, send)
        finally:
            self._pending -= 1

    def _check_key(self, connection: HTTPConnection) -> None:
        try:
            # Anything but a tenant's name is a session's ticket, which is worth nothing here.
            known = self._keys is None or isinstance(self._keys.identify(connection), str)
        except ProblemError:
            known = False
        if not known:
            raise unauthorized("Give the perceiver and its callers the same CHRONOSTREAM_PERCEIVER_KEY.")


def perception_router(perceivers: Perceivers, workers: int) -> APIRouter:
    router = APIRouter(prefix="/v1")
    turns = asyncio.Semaphore(workers)

    @router.get("/perceivers/{name}/labels")
    def labels(name: Perception) -> dict[str, list[str]]:
        """What it can name when given no phrases."""
        try:
            return {"labels": sorted(_perceiver(perceivers, name).labels(()))}
        except PerceptionError as error:
            raise ProblemError(503, "perception_failed", str(error)) from error

    @router.post("/perceivers/{name}/perceive")
    async def perceive(name: Perception, request: Request) -> Response:
        return await in_turn(request, name, functools.partial(_perceive, perceivers, name))

    @router.post("/embedder/embed")
    async def embed(request: Request) -> Response:
        return await in_turn(request, "embedder", functools.partial(_embed, perceivers))

    async def in_turn(request: Request, name: str, job: _Job) -> Response:
        body = await request.body()
        try:
            await unless_caller_leaves(request.receive, turns.acquire())
        except CallerLeft:
            FRAMES.labels("abandoned").inc()
            raise ClientDisconnect from None
        try:
            return Response(await asyncio.to_thread(_work, name, job, body), media_type=wire.MEDIA_TYPE)
        finally:
            turns.release()

    return router


def _perceive(perceivers: Perceivers, name: Perception, body: bytes) -> wire.Findings:
    ask = wire.decode(body, wire.Ask)
    return wire.Findings.of(_perceiver(perceivers, name).perceive(ask.frame(), ask.up, ask.phrases))


def _embed(perceivers: Perceivers, body: bytes) -> wire.Embedded:
    ask = wire.decode(body, wire.Embed)
    if (embedder := perceivers.embedder()) is None:
        raise PerceptionError(perceivers.why_unavailable("open"))
    pictures = (
        embedder.embed_pictures([plane.array("u1", 3) for plane in ask.pictures]) if ask.pictures else []
    )
    return wire.Embedded(embeddings=pictures + embedder.embed_phrases(ask.phrases))


def _work(name: str, job: _Job, body: bytes) -> bytes:
    started, outcome = time.perf_counter(), "failed"
    try:
        reply = job(body)
        outcome = "perceived"
        SECONDS.labels(name).observe(time.perf_counter() - started)
        return wire.encode(reply)
    except wire.WireError as error:
        outcome = "invalid"
        detail = f"The frame cannot be read: {error}. Run the same version of Chronostream on every role."
        raise ProblemError(422, "invalid_request", detail) from error
    except PerceptionError as error:
        raise ProblemError(503, "perception_failed", str(error)) from error
    finally:
        FRAMES.labels(outcome).inc()


def _perceiver(perceivers: Perceivers, name: Perception) -> Perceiver:
    if (perceiver := perceivers.get(name)) is None:
        raise ProblemError(422, "invalid_request", f"name: `{name}` is no perceiver.")
    return perceiver
