"""What each input and each read costs a server at its usual size, and at ten times that."""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.load import scenes
from chronostream_lab.bench.load.meter import Meter
from chronostream_lab.bench.load.questions import QUESTIONS
from chronostream_lab.bench.load.tenant import Tenant, prepared
from chronostream_lab.bench.processes import Role

MOST_TIMES = 15
CAP_MIB = 512
"""The data that the server may have beyond what it has once it is warm."""
OBJECTS = (500, 5000)
TRIES = 2
"""Of all but inputs, of which the cheapest counts: the server collects its garbage at times of its own."""


@dataclass(frozen=True)
class Film:
    frames: Callable[[int], Iterable[scenes.Message]]
    sizes: tuple[int, int] = (100, 1000)
    gap_s: float = 1.0
    settings: Mapping[str, str] = field(default_factory=dict)


_LIVE = {"perception": "geometric", "pace": "live"}
INPUTS = {
    "box3d, still": Film(lambda n: [scenes.warehouse(n)] * 3),
    "box3d, all moving": Film(lambda n: [scenes.warehouse(n, 0.08 * k) for k in range(3)], gap_s=0.1),
    "box3d, late": Film(lambda n: [scenes.warehouse(n) | {"camera": c} for c in "abc"], gap_s=-10.0),
    "box3d, nested": Film(lambda n: [scenes.nest(n)] * 3, (50, 500)),
    "box3d, all in one place": Film(lambda n: [scenes.heap(n)] * 3),
    "masks, 32 to 320": Film(lambda n: [scenes.masked(512, n)] * 3, (32, 320)),
    "pixels, 1295² to 4096²": Film(lambda n: [scenes.masked(n, 32)] * 3, (1295, 4096)),
    "frames of 20 box3d": Film(lambda n: [scenes.warehouse(20, k % 2 / 1000) for k in range(n)], (30, 300)),
    "frames in a live burst": Film(scenes.fly_over, (10, 100), 0.5, _LIVE),
}

_GOAL = {"goal": {"relations": [{"type": "on", "subject": "forklift", "object": "o9"}]}}
READS: dict[str, tuple[str, str, Any]] = {
    **{name: ("POST", "/query", question) for name, question in QUESTIONS.items()},
    "graph": ("GET", "/graph", None),
    "events": ("GET", "/events?limit=10000", None),
    "obstacles": ("GET", "/obstacles?voxel_m=0.5", None),
    "map": ("GET", "/map.png", None),
    "search": ("POST", "/search", {"text": "box"}),
    "object": ("GET", "/objects/forklift", None),
    "preview": ("POST", "/tasks/preview", _GOAL),
}


async def run(server: Role, tenant: Tenant, track: Callable[[Any], Iterable[Any]]) -> list[Figure]:
    meter, figures = Meter(server.process.pid), []
    await tenant.show(await tenant.create(), *[prepared(scenes.masked(256, 4))] * 3)
    await tenant.show(await tenant.create(**_LIVE), *map(prepared, scenes.fly_over(3)))
    await meter.until_idle()
    with meter.capped(CAP_MIB << 20) as most_bytes:
        for name, film in track(INPUTS.items()):
            figures.append(_figure(name, *[await _input_s(meter, tenant, film, size) for size in film.sizes]))
        halls = [await tenant.create() for _ in OBJECTS]
        for session, objects in zip(halls, OBJECTS, strict=True):
            await tenant.show(session, prepared(scenes.warehouse(objects)))
        for name, (method, path, body) in track(READS.items()):
            calls = [partial(tenant.http.send, method, session + path, body) for session in halls]
            costs_s = [min([await meter.cpu_s(call) for _ in range(TRIES)]) for call in calls]
            figures.append(_figure(name, *costs_s))
        usual, tenfold = [await _whole_session_s(meter, tenant, hall) for hall in halls]
        figures += [_figure(name, usual[name], tenfold[name]) for name in usual]
        await tenant.delete_all()
        return [
            *figures,
            Figure("most memory beyond a warm server's, MiB", most_bytes() / 2**20, 1, below=CAP_MIB),
        ]


async def _input_s(meter: Meter, tenant: Tenant, film: Film, size: int) -> float:
    messages, session = list(map(prepared, film.frames(size))), await tenant.create(**film.settings)
    cost_s = await meter.cpu_s(partial(tenant.show, session, *messages, from_t=100, gap_s=film.gap_s))
    await tenant.delete_all()
    return cost_s


async def _whole_session_s(meter: Meter, tenant: Tenant, session: str) -> dict[str, float]:
    archive, costs_s = await tenant.export(session), defaultdict[str, float](lambda: math.inf)
    for _ in range(TRIES):
        copy = await tenant.restore(archive)
        steps: dict[str, Callable[[], Awaitable[object]]] = {
            "export": partial(tenant.export, copy),
            "import, and the first read": partial(tenant.restore, archive),
            "forget": partial(tenant.forget, copy, label="cone"),
            "delete": partial(tenant.http.send, "DELETE", copy),
        }
        for name, step in steps.items():
            await meter.until_idle()
            costs_s[name] = min(costs_s[name], await meter.cpu_s(step))
    return costs_s


def _figure(name: str, usual_s: float, tenfold_s: float) -> Figure:
    return Figure(
        f"{name}: {1000 * usual_s:.0f} to {1000 * tenfold_s:.0f} ms, times",
        tenfold_s / usual_s,
        1,
        below=MOST_TIMES,
    )
