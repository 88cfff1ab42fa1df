"""A fixed camera on a scene in which nothing changes but the sensor's noise."""

import asyncio
import dataclasses
import time

import numpy as np

from chronostream_client import Frame
from chronostream_client.encoding import Fields, frame_message
from chronostream_lab.bench.processes import Role
from chronostream_lab.bench.speed.camera import Camera, camera
from chronostream_lab.bench.speed.deployment import cpu_s, metric, served, wait_until_idle
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_memory.geometry.arrays import Vec3

FPS = 30
SECONDS = 30
"""Long enough for the one keyframe that a camera at rest still has."""
QUIET_S, LONGEST_SETTLING_S = 5, 120
"""The session is at rest once so long has passed with nothing perceived."""
PICTURES = 47
"""They repeat. A prime, so that no period of the service's meets the same one each time."""
MODELS = ("survey", "name")
_DEPTH_NOISE_M = 0.0015  # At a metre, growing with the square of the depth, as a Kinect's does.
_DROPPED, _COLOR_NOISE = 0.002, 2.0


def run(setup: Setup) -> list[Measure]:
    rng = np.random.default_rng(1000)
    pictures = [frame_message(noisy(setup.desk.frames[0], rng)) for _ in range(PICTURES)]
    with served() as server:
        return asyncio.run(_run(server, pictures, setup.desk.up, setup))


def noisy(frame: Frame, rng: np.random.Generator) -> Frame:
    rgb, depth_m = np.asarray(frame.rgb()), np.asarray(frame.depth_m())
    depth_m = depth_m + rng.normal(0, _DEPTH_NOISE_M, depth_m.shape) * depth_m**2
    depth_mm = np.rint(1000 * depth_m * (rng.random(depth_m.shape) > _DROPPED)).astype(np.uint16)
    color = np.clip(rgb + rng.normal(0, _COLOR_NOISE, rgb.shape), 0, 255).astype(np.uint8)
    return dataclasses.replace(frame, color=color, depth=depth_mm, depth_scale_m=0.001)


async def _run(server: Role, pictures: list[Fields], up: Vec3, setup: Setup) -> list[Measure]:
    def counts() -> list[float]:
        calls = [metric(server, "chronostream_stage_seconds_count", stage=s) for s in ("perceive", *MODELS)]
        return [cpu_s(server), *calls]

    async def film(source: Camera, start_s: int, seconds: int) -> list[float]:
        """What that adds to the counts."""
        before, numbers = counts(), range(start_s * FPS, (start_s + seconds) * FPS)
        frames = (pictures[number % PICTURES] | {"t": number / FPS} for number in numbers)
        await source.film(frames, time.perf_counter() - start_s)
        await source.pour(())
        return [after - each for after, each in zip(counts(), before, strict=True)]

    settling_s, timed_s = 0, setup.scaled(SECONDS)
    await wait_until_idle(server)
    async with camera(server.url, up=up, pace="live") as source:
        while any((await film(source, settling_s, QUIET_S))[1:]) and settling_s < LONGEST_SETTLING_S:
            settling_s += QUIET_S
        spent_s, segmented, *model_calls = await film(source, settling_s + QUIET_S, timed_s)
        objects = len(await source.objects())
    return [
        Measure("objects", objects, at_least=1),
        Measure("at rest after", settling_s, "s"),
        Measure("frames segmented", segmented),
        Measure("calls of a model", sum(model_calls), at_most=0),
        Measure("of a core", 100 * spent_s / timed_s, "%", at_most=15),
    ]
