"""The HTTP face of `chronostream perceiver`. It keeps nothing between requests."""

import asyncio
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias, TypeVar

import msgspec
from fastapi import APIRouter, Request, Response
from prometheus_client import Counter, Gauge, Histogram
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from chronostream_client.wire.sessions import Perception
from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.embeddings import Embedding
from chronostream_service.http.credentials import Key, Keys, unauthorized
from chronostream_service.http.disconnects import CallerLeft, unless_caller_leaves
from chronostream_service.perceiver import Embedder, Perceiver, PerceptionError
from chronostream_service.perception import wire
from chronostream_service.perception.batches import PictureBatches
from chronostream_service.perception.models import GpuLost
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.problems import ProblemError

T = TypeVar("T")
Finder: TypeAlias = Literal[Perception, "surveyor"]

FRAMES = Counter("chronostream_perceiver_frames", "Frames, by what became of them.", ["outcome"])
PENDING = Gauge("chronostream_perceiver_pending", "Frames that are arriving, waiting or being worked on.")
SECONDS = Histogram(
    "chronostream_perceiver_seconds",
    "Work on one frame or one batch, without its wait.",
    ["perceiver"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)


class Admission:
    """Checks the key and the queue before a body is read, so that a refused frame costs no memory."""

    def __init__(self, app: ASGIApp, settings: PerceptionSettings, failure: Callable[[], str | None]) -> None:
        self._app, self._failure = app, failure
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
        if (failure := self._failure()) or self._pending >= self._room:
            FRAMES.labels("busy").inc()
            detail = failure or "Its queue is full. Add replicas, or raise CHRONOSTREAM_PERCEIVER_QUEUE."
            raise ProblemError(503, "busy", detail, {"Retry-After": "1"})
        self._pending += 1
        try:
            with PENDING.track_inprogress():
                return await self._app(scope, receive, send)
        finally:
            self._pending -= 1

    def _check_key(self, connection: HTTPConnection) -> None:
        try:
            # A session's ticket is worth nothing here.
            known = self._keys is None or isinstance(self._keys.identify(connection), Key)
        except ProblemError:
            known = False
        if not known:
            raise unauthorized("Give the perceiver and its callers the same CHRONOSTREAM_PERCEIVER_KEY.")


def perception_router(
    perceivers: Perceivers, workers: int, on_gpu_lost: Callable[[GpuLost], None]
) -> APIRouter:
    router = APIRouter(prefix="/v1")
    turns = asyncio.Semaphore(workers)
    # Someone is waiting for a question's answer, so its phrases wait for no picture.
    phrase_turns = asyncio.Semaphore(1)
    batches = PictureBatches(functools.partial(_embed_pictures, perceivers), turns)

    @router.get("/perceivers/{name}/labels")
    def labels(name: Perception) -> dict[str, list[str]]:
        """What it can name when given no phrases."""
        try:
            return {"labels": sorted(_perceiver(perceivers, name).labels(()))}
        except PerceptionError as error:
            raise ProblemError(503, "perception_failed", str(error)) from error

    @router.post("/perceivers/{name}/perceive")
    async def perceive(name: Finder, request: Request) -> Response:
        body = await request.body()
        with _counted(on_gpu_lost):
            return await _reply(await _in_turn(request, turns, lambda: _perceive(perceivers, name, body)))

    @router.post("/embedder/embed")
    async def embed(request: Request) -> Response:
        body, embeddings = await request.body(), []
        with _counted(on_gpu_lost):
            pictures, phrases = await asyncio.to_thread(_to_embed, body)
            if pictures:
                embeddings += await unless_caller_leaves(request.receive, batches.embed(pictures))
            if phrases:
                embeddings += await _in_turn(
                    request, phrase_turns, lambda: _embed_phrases(perceivers, phrases)
                )
            return await _reply(wire.Embedded(embeddings=embeddings))

    return router


async def _in_turn(request: Request, turns: asyncio.Semaphore, work: Callable[[], T]) -> T:
    await unless_caller_leaves(request.receive, turns.acquire())
    try:
        return await asyncio.to_thread(work)
    finally:
        turns.release()


async def _reply(message: msgspec.Struct) -> Response:
    return Response(await asyncio.to_thread(wire.encode, message), media_type=wire.MEDIA_TYPE)


def _perceive(perceivers: Perceivers, name: Finder, body: bytes) -> wire.Findings:
    ask = wire.decode(body, wire.Ask)
    with SECONDS.labels(name).time():
        return wire.Findings.of(_perceiver(perceivers, name).perceive(ask.frame(), ask.up, ask.phrases))


def _to_embed(body: bytes) -> tuple[list[RgbImage], list[str]]:
    ask = wire.decode(body, wire.Embed)
    return [plane.array("u1", 3) for plane in ask.pictures], ask.phrases


def _embed_pictures(perceivers: Perceivers, pictures: list[RgbImage]) -> list[Embedding]:
    with SECONDS.labels("embedder").time():
        return _embedder(perceivers).embed_pictures(pictures)


def _embed_phrases(perceivers: Perceivers, phrases: list[str]) -> list[Embedding]:
    with SECONDS.labels("embedder").time():
        return _embedder(perceivers).embed_phrases(phrases)


@contextmanager
def _counted(on_gpu_lost: Callable[[GpuLost], None]) -> Iterator[None]:
    """Counts what becomes of a request, and turns its failure into a problem."""
    outcome = "failed"
    try:
        yield
        outcome = "perceived"
    except CallerLeft:
        outcome = "abandoned"
        raise ClientDisconnect from None
    except wire.WireError as error:
        outcome = "invalid"
        detail = f"The frame cannot be read: {error}. Run the same version of Chronostream on every role."
        raise ProblemError(422, "invalid_request", detail) from error
    except PerceptionError as error:
        if isinstance(error, GpuLost):
            on_gpu_lost(error)
        raise ProblemError(503, "perception_failed", str(error)) from error
    finally:
        FRAMES.labels(outcome).inc()


def _embedder(perceivers: Perceivers) -> Embedder:
    if (embedder := perceivers.embedder()) is None:
        raise PerceptionError(perceivers.why_unavailable("open"))
    return embedder


def _perceiver(perceivers: Perceivers, name: Finder) -> Perceiver:
    if name == "surveyor":
        if (surveyor := perceivers.surveyor()) is None:
            raise PerceptionError("It has no surveyor. Give every role the same CHRONOSTREAM_SURVEY_MODEL.")
        return surveyor
    if (perceiver := perceivers.get(name)) is None:
        raise ProblemError(422, "invalid_request", f"name: `{name}` is no perceiver.")
    return perceiver
