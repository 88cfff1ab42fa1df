"""What each input and each read costs a server at its usual size, and at ten times that."""

import functools
import os
import resource
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.load import scenes
from chronostream_lab.bench.load.questions import QUESTIONS
from chronostream_lab.bench.load.tenant import Tenant, prepared
from chronostream_lab.bench.processes import Role

MOST_TIMES = 15
CAP_BYTES = 512 << 20
"""The data that the server may have beyond what it has once it is warm."""
OBJECTS = (500, 5000)
LEAST_CPU_S = 0.1
"""A read is repeated until it has taken so long, since CPU time is counted in ticks of 10 ms."""

_Film: TypeAlias = Callable[[int], Iterable[scenes.Message]]

INPUTS: dict[str, tuple[_Film, tuple[int, int], float]] = {
    "box3d, still": (lambda n: [scenes.warehouse(n)] * 3, (100, 1000), 1.0),
    "box3d, all moving": (lambda n: [scenes.warehouse(n, 0.08 * k) for k in range(3)], (100, 1000), 0.1),
    "box3d, late": (lambda n: [scenes.warehouse(n) | {"camera": c} for c in "abc"], (100, 1000), -10.0),
    "box3d, nested": (lambda n: [scenes.nest(n)] * 3, (50, 500), 1.0),
    "box3d, all in one place": (lambda n: [scenes.heap(n)] * 3, (100, 1000), 1.0),
    "masks, 32 to 320": (lambda n: [scenes.masked(512, n)] * 3, (32, 320), 1.0),
    "pixels, 1295² to 4096²": (lambda n: [scenes.masked(n, 32)] * 3, (1295, 4096), 1.0),
}
"""The frames for a size, the two sizes, and the time between frames."""

_GOAL = {"goal": {"relations": [{"type": "on", "subject": "forklift", "object": "o9"}]}}
READS: dict[str, tuple[str, str, Any]] = {
    **{name: ("POST", "/query", question) for name, question in QUESTIONS.items()},
    "graph": ("GET", "/graph", None),
    "events": ("GET", "/events?limit=10000", None),
    "obstacles": ("GET", "/obstacles?voxel_m=0.5", None),
    "object": ("GET", "/objects/forklift", None),
    "preview": ("POST", "/tasks/preview", _GOAL),
}


async def run(server: Role, tenant: Tenant, track: Callable[[Any], Iterable[Any]]) -> list[Figure]:
    pid, figures = server.process.pid, []
    await tenant.show(await tenant.create(), *[prepared(scenes.masked(256, 4))] * 3)
    with _capped(pid):
        for name, (film, sizes, gap_s) in track(INPUTS.items()):
            costs_s = []
            for size in sizes:
                messages, session = list(map(prepared, film(size))), await tenant.create()
                show = functools.partial(tenant.show, session, *messages, from_t=100, gap_s=gap_s)
                costs_s.append(await _cpu_s(pid, show, 0.0))
                await tenant.delete_all()
            figures.append(_figure(name, *costs_s))
        halls = [await tenant.create() for _ in OBJECTS]
        for session, objects in zip(halls, OBJECTS, strict=True):
            await tenant.show(session, prepared(scenes.warehouse(objects)))
        for name, (method, path, body) in track(READS.items()):
            calls = [functools.partial(tenant.http.call, method, session + path, body) for session in halls]
            await calls[0]()
            figures.append(_figure(name, *[await _cpu_s(pid, call, LEAST_CPU_S) for call in calls]))
        await tenant.delete_all()
    return figures


@contextmanager
def _capped(pid: int) -> Iterator[None]:
    data_bytes = int(Path(f"/proc/{pid}/statm").read_text().split()[5]) * resource.getpagesize()
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (data_bytes + CAP_BYTES, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, before)


async def _cpu_s(pid: int, work: Callable[[], Awaitable[object]], least_s: float) -> float:
    """For each time that it is done."""
    began_s, times = _used_s(pid), 0
    while not times or _used_s(pid) - began_s < least_s:
        await work()
        times += 1
    return (_used_s(pid) - began_s) / times


def _used_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _figure(name: str, usual_s: float, tenfold_s: float) -> Figure:
    return Figure(
        f"{name}: {1000 * usual_s:.0f} to {1000 * tenfold_s:.0f} ms, times",
        tenfold_s / usual_s,
        1,
        below=MOST_TIMES,
    )
