"""One stream, measured as it passes 48 minutes and again at 8 hours."""

import asyncio
import random
import statistics
import time
from collections.abc import Iterator

from chronostream_client.encoding import Fields
from chronostream_lab.bench.speed.deployment import Camera, Deployment, camera, deployed, timed_pour
from chronostream_lab.bench.speed.footage import Footage
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_service.settings import MIB, Settings

HOURS = 8
PERIOD_S = 2.0
FRAMES_A_KEYFRAME = 3
RETAIN_BYTES = 32 * MIB
"""Small enough to be full, and so to be thinned, at both moments."""
READS = 100
QUESTIONS = ("How far is the couch from me?", "How many chairs are there?", "When did I last see the couch?")


def run(setup: Setup) -> list[Measure]:
    frames = setup.scaled(HOURS * 3600 / PERIOD_S, 20)
    with deployed(setup.redis_server) as deployment:
        early, late = asyncio.run(_stream(deployment, setup.walk, frames))
    measures = [Measure("hours streamed", frames * PERIOD_S / 3600, at_least=HOURS)]
    for first, last in zip(early, late, strict=True):
        measures.append(Measure(f"{first.name}, at a tenth", first.value, first.unit))
        measures.append(Measure(f"{last.name}, at the end", last.value, last.unit, at_most=last.at_most))
        if last.unit and last.at_most is None:
            measures.append(Measure(f"{last.name}, growth", last.value / first.value, "×", at_most=1.2))
    return measures


async def _stream(deployment: Deployment, footage: Footage, frames: int) -> list[list[Measure]]:
    def stretch(start: int, stop: int) -> Iterator[Fields]:
        return (footage.shot(n, n * PERIOD_S, masks=n % FRAMES_A_KEYFRAME == 0) for n in range(start, stop))

    # Whole laps, so that both moments are timed on the same pictures.
    timed = min(FRAMES_A_KEYFRAME * footage.lap, frames // 10)
    moments, done = [], 0
    async with camera(deployment.url, up=footage.up, retain={"max_bytes": RETAIN_BYTES}) as source:
        for stop in (frames // 10, frames):
            await source.pour(stretch(done, stop - timed))
            spent = await timed_pour(deployment, source, stretch(stop - timed, stop))
            pace = [
                Measure("time a frame", 1000 * spent.wall_s / timed, "ms"),
                Measure("CPU a frame", 1000 * spent.service_cpu_s / timed, "ms"),
            ]
            moments.append([*pace, *await _state(deployment, source, stop * PERIOD_S)])
            done = stop
    return moments


async def _state(deployment: Deployment, source: Camera, age_s: float) -> list[Measure]:
    rng, session = random.Random(1000), source.session

    async def read_ms(number: int, at: float | None) -> float:
        started = time.perf_counter()
        await session.ask(QUESTIONS[number % len(QUESTIONS)], engine="geometry", at=at)
        return 1000 * (time.perf_counter() - started)

    now_ms = [await read_ms(number, None) for number in range(READS)]
    past_ms = [await read_ms(number, rng.uniform(0, age_s)) for number in range(READS)]
    resident = deployment.metric(deployment.mappers[0], "process_resident_memory_bytes")
    budget = Settings.model_fields["max_session_bytes"].default
    return [
        Measure("a question about now", statistics.median(now_ms), "ms"),
        Measure("a question about the past", statistics.median(past_ms), "ms"),
        Measure("mapper memory", resident / MIB, "MiB"),
        Measure("stored", (await session.info()).stored_bytes / MIB, "MiB", at_most=budget / MIB),
        Measure("objects", len((await session.graph()).objects)),
    ]
