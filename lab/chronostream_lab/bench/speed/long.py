"""One stream, measured as it passes 48 minutes and again at 8 hours, and then read beside a young one."""

import asyncio
import itertools
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator

from chronostream_client.encoding import Fields
from chronostream_lab.bench.speed.deployment import Camera, Deployment, camera, deployed, timed_pour
from chronostream_lab.bench.speed.footage import Footage
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_service.settings import MIB, Settings

HOURS = 8
PERIOD_S = 2.0
FRAMES_PER_KEYFRAME = 3
RETAIN_BYTES = 32 * MIB
"""Small enough to be full, and so to be thinned, at both moments."""
READS = 100
WHENS = ("now", "the past")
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
        return (footage.shot(n, n * PERIOD_S, masks=n % FRAMES_PER_KEYFRAME == 0) for n in range(start, stop))

    # Whole laps, so that both moments are timed on the same pictures.
    timed = min(FRAMES_PER_KEYFRAME * footage.lap, frames // 10)
    moments, done, stops = [], 0, (frames // 10, frames)
    settings = {"up": footage.up, "retain": {"max_bytes": RETAIN_BYTES}}
    async with camera(deployment.url, **settings) as old:
        for stop in stops:
            await old.pour(stretch(done, stop - timed))
            spent = await timed_pour(deployment, old, stretch(stop - timed, stop))
            pace = [
                Measure("time a frame", 1000 * spent.wall_s / timed, "ms"),
                Measure("CPU a frame", 1000 * spent.service_cpu_s / timed, "ms"),
            ]
            moments.append([*pace, *await _sizes(deployment, old)])
            done = stop
        async with camera(deployment.url, **settings) as young:
            await young.pour(stretch(0, stops[0]))
            reads = await _read_by_turns({young: stops[0] * PERIOD_S, old: stops[1] * PERIOD_S})
    return [[*moment, *read] for moment, read in zip(moments, reads, strict=True)]


async def _sizes(deployment: Deployment, source: Camera) -> list[Measure]:
    resident = deployment.metric(deployment.mappers[0], "process_resident_memory_bytes")
    budget = Settings.model_fields["max_session_bytes"].default
    return [
        Measure("mapper memory", resident / MIB, "MiB"),
        Measure("stored", (await source.session.info()).stored_bytes / MIB, "MiB", at_most=budget / MIB),
        Measure("objects", len((await source.session.graph()).objects)),
    ]


async def _read_by_turns(ages_s: dict[Camera, float]) -> list[list[Measure]]:
    """Reads are too brief to average out a change in the machine's speed, so it must meet both sessions."""
    rng = random.Random(1000)
    taken_ms: defaultdict[tuple[Camera, str], list[float]] = defaultdict(list)
    for when, number, source in itertools.product(WHENS, range(READS), ages_s):
        at = None if when == "now" else rng.uniform(0, ages_s[source])
        started = time.perf_counter()
        await source.session.ask(QUESTIONS[number % len(QUESTIONS)], engine="geometry", at=at)
        taken_ms[source, when].append(1000 * (time.perf_counter() - started))
    return [
        [
            Measure(f"a question about {when}", statistics.median(taken_ms[source, when]), "ms")
            for when in WHENS
        ]
        for source in ages_s
    ]
