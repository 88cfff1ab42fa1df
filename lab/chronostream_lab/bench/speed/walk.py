"""The office walk at its own pace: how much of it a live session finds, and how soon."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from chronostream_lab.bench.processes import Role
from chronostream_lab.bench.speed.camera import Camera, camera
from chronostream_lab.bench.speed.cost import Thorough, thorough
from chronostream_lab.bench.speed.deployment import cpu_s, served, wait_until_idle
from chronostream_lab.bench.speed.footage import Footage
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup

LISTED_S, NAMED_S = 3.0, 15.0
LOOK_EVERY_S = 0.25
_NEAR_M, _SAME_SIZE = 0.15, 2.0


@dataclass
class _Watch:
    """When each id was first found in the graph, and first with a name, on the recording's clock."""

    zero_s: float
    listed_t: dict[str, float] = field(default_factory=dict)
    named_t: dict[str, float] = field(default_factory=dict)

    async def follow(self, source: Camera) -> None:
        while True:
            objects, t = await source.objects(), time.perf_counter() - self.zero_s
            for each in objects:
                self.listed_t.setdefault(each["id"], t)
                if is_named(each):
                    self.named_t.setdefault(each["id"], t)
            await asyncio.sleep(LOOK_EVERY_S)


def run(setup: Setup) -> list[Measure]:
    reference = thorough(setup)
    with served() as server:
        return asyncio.run(_run(server, setup.walk, reference))


async def _run(server: Role, walk: Footage, reference: Thorough) -> list[Measure]:
    frames = list(walk.play(len(walk.frames)))
    await wait_until_idle(server)
    async with camera(server.url, up=walk.up, pace="live") as source:
        before_s, watch = cpu_s(server), _Watch(time.perf_counter())
        watching = asyncio.create_task(watch.follow(source))
        await source.film(frames, watch.zero_s)
        await source.pour(())
        behind_s = time.perf_counter() - watch.zero_s - frames[-1]["t"]
        cores = (cpu_s(server) - before_s) / (time.perf_counter() - watch.zero_s)
        await asyncio.sleep(NAMED_S)
        watching.cancel()
        pairs = same_things(reference.objects, await source.objects())
    seen_t = [_first(reference.listed_t, wanted) for wanted, _ in pairs]
    listed_s = [_first(watch.listed_t, found) - t for (_, found), t in zip(pairs, seen_t, strict=True)]
    named_s = [
        _first(watch.named_t, found) - t
        for (wanted, found), t in zip(pairs, seen_t, strict=True)
        if is_named(wanted)
    ]
    return [
        Measure("CPU time at every_frame", reference.cpu_s, "s"),
        Measure("objects at every_frame", len(reference.objects)),
        Measure("of those, found live", 100 * len(pairs) / max(1, len(reference.objects)), "%", at_least=90),
        *_delays("listed", listed_s, LISTED_S),
        *_delays("named", named_s, NAMED_S),
        Measure("the last frame was applied after", behind_s, "s", at_most=LISTED_S),
        Measure("cores used", cores),
    ]


def is_named(thing: Any) -> bool:
    """A model is never certain. A label that none has chosen stands alone, with a chance of 1."""
    return bool(thing["labels"][0]["score"] < 1)


def same_things(wanted: list[Any], found: list[Any]) -> list[tuple[Any, Any]]:
    """One to one: those of about one size, whose centres lie within each other's reach."""

    def gap(first: Any, second: Any) -> float:
        small_m, large_m = sorted(math.hypot(*box["size"]) / 2 for box in (first, second))
        apart = math.dist(first["center"], second["center"]) / max(small_m, _NEAR_M)
        return min(1.0, apart) if large_m < _SAME_SIZE * small_m else 1.0

    gaps = np.reshape([gap(a["box"], b["box"]) for a in wanted for b in found], (len(wanted), len(found)))
    places = zip(*linear_sum_assignment(gaps), strict=True)
    return [(wanted[row], found[column]) for row, column in places if gaps[row, column] < 1]


def _first(times: dict[str, float], thing: Any) -> float:
    """Under any of its ids."""
    return min(times.get(id, math.inf) for id in (thing["id"], *thing["aliases"]))


def _delays(what: str, delays_s: list[float], limit_s: float) -> list[Measure]:
    delays = np.array(delays_s or [math.inf])
    return [
        Measure(f"{what} after: median", float(np.median(delays)), "s"),
        Measure(f"{what} within {limit_s:g} s", 100 * float(np.mean(delays <= limit_s)), "%", at_least=100),
    ]
