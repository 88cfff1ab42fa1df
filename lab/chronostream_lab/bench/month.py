"""A month of one robot's stream with the clock sped up, on Redis with blobs, beside a young session."""

import asyncio
import itertools
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from chronostream_client import AsyncSession
from chronostream_client.encoding import Fields, frame_message
from chronostream_lab.bench.processes import RedisServer, wait_until
from chronostream_lab.bench.speed.camera import Camera, camera
from chronostream_lab.bench.speed.deployment import Deployment, deployed
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.stores import S3Server
from chronostream_lab.bench.warehouse import Rack
from chronostream_service.settings import MIB
from chronostream_service.store.redis.keys import partition_of, shared_key

DAY_S = 86400
BOXES = 8
FRAMES_PER_MOVE = 2, 3
FRAMES_PER_PICTURE = 10
STILL = Rack(boxes=20, period_s=0.1, frames_per_move=None)
STILL_FRAMES = 1024
"""Whole pages, after a few to start with."""
READS = 150
QUESTION = "How far is the nearest crate from me?"


def run_month(
    redis_server: str, weed: str, folder: Path, days: int, period_s: float, on_day: Callable[[], object]
) -> list[Measure]:
    with (
        S3Server(weed, folder) as s3,
        deployed(redis_server, env=s3.environment, blobs=s3.bucket) as deployment,
    ):
        rack = Rack(BOXES, period_s, FRAMES_PER_MOVE, FRAMES_PER_PICTURE)
        measures = asyncio.run(_stream(deployment, rack, days, on_day))
        in_blobs = sum(blob["size"] for batch in s3.client().list() for blob in batch)
    return [*measures, Measure("in blobs, of both sessions", in_blobs / MIB, "MiB")]


async def _stream(
    deployment: Deployment, rack: Rack, days: int, on_day: Callable[[], object]
) -> list[Measure]:
    start_t, frames_a_day = time.time() - (days + 1) * DAY_S, round(DAY_S / rack.period_s)
    still, empty_bytes, most_bytes = await _still_scene(deployment), _used_bytes(deployment.store), 0
    async with (
        camera(deployment.url, perception="client", pace="every_frame") as old,
        camera(deployment.url, perception="client", pace="every_frame") as young,
        AsyncSession(old.session, deployment.url) as of_old,
        AsyncSession(young.session, deployment.url) as of_young,
    ):
        frames = _messages(rack, start_t)
        for _ in range(days):
            await old.pour(itertools.islice(frames, frames_a_day))
            most_bytes = max(most_bytes, _used_bytes(deployment.store))
            on_day()
        await _tidied(deployment, old)
        last_bytes, info = _used_bytes(deployment.store), await of_old.info()
        await young.pour(itertools.islice(_messages(rack, start_t), frames_a_day))
        await _tidied(deployment, young)
        reads = await _read_by_turns(of_young, of_old)
        return [
            Measure("days", days, at_least=30),
            Measure("frames", info.frames.applied),
            Measure("moves", len(await of_old.events(type="moved"))),
            Measure("Redis, the most at a day's end", (most_bytes - empty_bytes) / MIB, "MiB", at_most=100),
            Measure("Redis, at the end", (last_bytes - empty_bytes) / MIB, "MiB", at_most=100),
            *reads,
            still,
        ]


def _messages(rack: Rack, start_t: float = 0.0) -> Iterator[Fields]:
    return map(frame_message, rack.frames(seed=1000, start_t=start_t))


def _used_bytes(store: RedisServer) -> int:
    used_bytes: int = store("INFO")["used_memory"]
    return used_bytes


async def _tidied(deployment: Deployment, source: Camera) -> None:
    waiting = shared_key(partition_of(source.session), "upkeep")
    await asyncio.to_thread(wait_until, lambda: not deployment.store("EXISTS", waiting), "moving to blobs")


async def _still_scene(deployment: Deployment) -> Measure:
    """Too short for any of it to move to blobs."""
    frames, sizes = _messages(STILL), []
    async with (
        camera(deployment.url, perception="client", pace="every_frame") as source,
        AsyncSession(source.session, deployment.url) as session,
    ):
        for count in STILL_FRAMES // 4, STILL_FRAMES:
            await source.pour(itertools.islice(frames, count))
            sizes.append((await session.info()).stored_bytes)
        await session.delete()
    return Measure("a frame of a still scene", (sizes[1] - sizes[0]) / STILL_FRAMES, "B", at_most=100)


async def _read_by_turns(young: AsyncSession, old: AsyncSession) -> list[Measure]:
    """So that a change in the machine's speed meets both sessions."""
    rng, spans = random.Random(1000), {each: await each.info() for each in (young, old)}
    taken_ms: defaultdict[tuple[str, AsyncSession], list[float]] = defaultdict(list)
    reads: dict[str, Callable[[AsyncSession, float | None], Awaitable[object]]] = {
        "the graph": lambda session, at: session.graph(at=at),
        "a question": lambda session, at: session.ask(QUESTION, engine="geometry", at=at),
    }
    for _, (what, read), when, session in itertools.product(
        range(READS), reads.items(), ("now", "any moment"), spans
    ):
        at = None if when == "now" else rng.uniform(spans[session].started or 0, spans[session].as_of or 0)
        began = time.perf_counter()
        await read(session, at)
        taken_ms[f"{what}, {when}", session].append(1000 * (time.perf_counter() - began))
    measures = []
    for name in dict.fromkeys(name for name, _ in taken_ms):
        young_ms, old_ms = (statistics.median(taken_ms[name, session]) for session in (young, old))
        measures.append(Measure(f"{name}, at a day old", young_ms, "ms"))
        measures.append(Measure(f"{name}, at the end against that", old_ms / young_ms, "×", at_most=1.5))
    return measures
