"""Cameras that bring their own masks, at their own pace, with questions asked beside them."""

import asyncio
import itertools
import random
import time
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field

import numpy as np

from chronostream_client.wire.base import DEFAULT_WAIT_S
from chronostream_lab.bench.speed.caller import Caller
from chronostream_lab.bench.speed.camera import Camera, camera
from chronostream_lab.bench.speed.deployment import THIS, Deployment, Installation, deployed, metric
from chronostream_lab.bench.speed.footage import Footage
from chronostream_lab.bench.speed.measure import Measure, against
from chronostream_lab.bench.speed.setup import Setup

SECONDS = 20
MAPPERS = 2
TARGET = 1.25
FPS = 30
FRAMES_PER_KEYFRAME = 15
FRAMES_PER_PROBE = 11
"""It shares no factor with `FRAMES_PER_KEYFRAME`, so keyframes are probed in their true proportion."""
PROBE_TIMEOUT_S = 30.0
QUESTIONS_PER_S = 10
QUESTIONS = (
    "Where is the keyboard?",
    "How many chairs are there?",
    "How far is the keyboard from me?",
    "What is closest to the keyboard?",
    "When did I last see the keyboard?",
)


@dataclass
class _Load:
    footage: Footage
    frames: int
    caller: Caller
    readable_ms: list[float] = field(default_factory=list)
    answered_ms: dict[float, list[float]] = field(default_factory=lambda: {0.0: [], DEFAULT_WAIT_S: []})
    """By `wait_s`."""

    async def film(self, source: Camera, first_shot: int, start: float) -> None:
        """Each shot is held until the next is due, so the camera moves at its recorded speed."""
        for number in range(self.frames):
            await asyncio.sleep(start + number / FPS - time.perf_counter())
            t = first_shot * self.footage.period_s + number / FPS
            shot = first_shot + int(number / FPS / self.footage.period_s)
            await source.send(self.footage.shot(shot, t, masks=number % FRAMES_PER_KEYFRAME == 0))

    async def follow(self, source: Camera, start: float) -> None:
        """Times count from when a frame was due, so a sender that falls behind hides nothing."""
        async with asyncio.TaskGroup() as probes:
            for number in range(self.frames):
                await source.acknowledgement()
                if number % FRAMES_PER_PROBE == 0:
                    probes.create_task(self._probe(source, start + number / FPS))

    async def _probe(self, source: Camera, captured: float) -> None:
        await self.caller.call("GET", f"{source.path}?wait_s={PROBE_TIMEOUT_S}")
        self.readable_ms.append(1000 * (time.perf_counter() - captured))

    async def ask(self, sources: list[Camera], start: float) -> None:
        """Each is asked on time, whether or not the last has been answered."""
        rng, waits = random.Random(1000), itertools.cycle(self.answered_ms)
        count = max(len(self.answered_ms), self.frames * QUESTIONS_PER_S // FPS)
        async with asyncio.TaskGroup() as questions:
            for number, wait_s in zip(range(count), waits, strict=False):
                await asyncio.sleep(start + (number + rng.random()) / QUESTIONS_PER_S - time.perf_counter())
                questions.create_task(self._ask(rng.choice(sources), rng.choice(QUESTIONS), wait_s))

    async def _ask(self, source: Camera, question: str, wait_s: float) -> None:
        asked = time.perf_counter()
        fields = {"question": question, "engine": "geometry", "wait_s": wait_s}
        await self.caller.call("POST", f"{source.path}/query", fields)
        self.answered_ms[wait_s].append(1000 * (time.perf_counter() - asked))


def run(setup: Setup) -> list[Measure]:
    held, more = _measure(setup, THIS)
    if setup.release is None:
        return held + more
    return against(held, _measure(setup, setup.release)[0], at_most=TARGET) + more


def _measure(setup: Setup, installation: Installation) -> tuple[list[Measure], list[Measure]]:
    """The figures that are held against the release's, and the rest."""
    footage = setup.masked_desk
    with deployed(setup.redis_server, MAPPERS, installation) as deployment:
        load = _Load(footage, setup.scaled(SECONDS * FPS), Caller(deployment.url))
        return asyncio.run(_run(deployment, load, setup.streams))


async def _run(deployment: Deployment, load: _Load, streams: int) -> tuple[list[Measure], list[Measure]]:
    footage = load.footage
    # Each camera has already seen the room, and starts from another place in it.
    first_shots = [footage.lap // 2 + number * footage.lap // (2 * streams) for number in range(streams)]
    async with AsyncExitStack() as stack:
        stack.enter_context(closing(load.caller))
        sources = [
            await stack.enter_async_context(camera(deployment.url, up=footage.up, perception="client"))
            for _ in first_shots
        ]
        await asyncio.gather(*(s.pour(footage.play(n)) for s, n in zip(sources, first_shots, strict=True)))
        for source, question in itertools.product(sources, QUESTIONS):
            await source.ask(question)
        await deployment.wait_until_idle()
        skipped, before_s, start = _skipped(deployment), deployment.cpu_s(), time.perf_counter()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(load.ask(sources, start))
            for number, (source, first_shot) in enumerate(zip(sources, first_shots, strict=True)):
                # Cameras share no clock: their keyframes, and their frames, fall at different moments.
                own_start = start + number / streams * (FRAMES_PER_KEYFRAME - 2) / FPS
                tasks.create_task(load.film(source, first_shot, own_start))
                tasks.create_task(load.follow(source, own_start))
        await asyncio.gather(*(source.pour(()) for source in sources))
    frames = streams * load.frames
    cpu_ms = {role: 1000 * (s - before_s[role]) / frames for role, s in deployment.cpu_s().items()}
    held = [
        Measure("CPU a frame", sum(cpu_ms.values()), "ms"),
        Measure("capture to readable: p50", float(np.median(load.readable_ms)), "ms"),
        _p95("capture to readable", load.readable_ms),
    ]
    return held, [
        Measure("streams", streams, at_least=6),
        *(Measure(f"CPU a frame: {role}", each_ms, "ms") for role, each_ms in cpu_ms.items()),
        _p95("a question, not waiting for frames", load.answered_ms[0]),
        _p95("a question, waiting for them", load.answered_ms[DEFAULT_WAIT_S]),
        Measure("frames whose depth was left out", 100 * (_skipped(deployment) - skipped) / frames, "%"),
        Measure("a frame's size", _mean_size_kib(footage), "KiB"),
    ]


def _skipped(deployment: Deployment) -> float:
    return sum(metric(mapper, "chronostream_depth_skipped_total") for mapper in deployment.mappers)


def _p95(name: str, taken_ms: list[float]) -> Measure:
    return Measure(f"{name}: p95", float(np.percentile(taken_ms, 95)), "ms")


def _mean_size_kib(footage: Footage) -> float:
    sizes = [len(fields["color"]["data"]) + len(fields["depth"]["data"]) for fields in footage.messages]
    return sum(sizes) / len(sizes) / 1024
