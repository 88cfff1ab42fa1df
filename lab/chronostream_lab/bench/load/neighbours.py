"""How long one tenant's acks and questions take while another does its worst, against when it does not."""

import asyncio
import itertools
import multiprocessing
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.load import greed, scenes
from chronostream_lab.bench.load.tenant import Stream, Tenant, prepared
from chronostream_lab.bench.processes import START_TIMEOUT_S, ProcessError

MOST_TIMES = 3
FRAMES_PER_S, QUESTIONS_PER_S = 30, 23
"""They do not keep in step, so a question comes at every point of a frame's way."""
RAMP_S = 1.5
QUESTION = {"question": "Where is the forklift?"}


class Modest:
    """A robot that streams VGA depth, and asks about a memory of 200 objects."""

    def __init__(self, tenant: Tenant, session: str, stream: Stream) -> None:
        self._tenant, self._session, self._stream = tenant, session, stream
        self._frame, self._ticks = prepared(scenes.bare_floor()), itertools.count(2 * FRAMES_PER_S)

    async def latencies_ms(self, seconds: float) -> Sequence[list[float]]:
        """Of its acks, and of its questions."""
        return await asyncio.gather(
            _timed(self._send, FRAMES_PER_S, seconds), _timed(self._ask, QUESTIONS_PER_S, seconds)
        )

    async def _send(self) -> None:
        await self._stream.send(self._frame, next(self._ticks) / FRAMES_PER_S)
        await self._stream.acknowledged()

    async def _ask(self) -> None:
        answer = await self._tenant.http.call("POST", self._session + "/query", QUESTION)
        if answer["status"] != "answered":
            raise ProcessError(f"the question was not answered: {answer['text']}")


async def _timed(work: Callable[[], Awaitable[None]], per_s: float, seconds: float) -> list[float]:
    """A call that runs past the next one's time is counted again for each that it held up."""
    began, taken_ms = time.perf_counter(), list[float]()
    while (due := began + len(taken_ms) / per_s) < began + seconds:
        await asyncio.sleep(due - time.perf_counter())
        started = time.perf_counter()
        await work()
        taken_ms += (1000 * np.arange(time.perf_counter() - started, 0, -1 / per_s)).tolist()
    return taken_ms


async def run(
    url: str, ways: Sequence[str], seconds: float, track: Callable[[Any], Iterable[Any]]
) -> list[Figure]:
    greedy, tenant = Tenant(url, greed.KEY), Tenant(url, "modest-key")
    hall, home = await greedy.create(), await tenant.create()
    await greedy.show(hall, prepared(scenes.warehouse(5000)))
    await tenant.show(home, prepared(scenes.warehouse(200)))
    ticket = (await greedy.http.call("POST", hall + "/tickets", {}))["ticket"]
    async with tenant.stream(home) as stream:
        modest = Modest(tenant, home, stream)
        await modest.latencies_ms(RAMP_S)
        calm = await modest.latencies_ms(2 * seconds)
        figures = [
            Figure(f"calm: {what}, p95 in ms", _p95(taken), len(taken))
            for what, taken in zip(("acks", "questions"), calm, strict=True)
        ]
        for way in track(ways):
            beset = await _beset(modest, (way, url, hall, ticket), seconds)
            await greedy.delete_all(but=hall)
            for what, normal, taken in zip(("acks", "questions"), calm, beset, strict=True):
                name = f"{way}: {what}, {_p95(taken):.1f} ms, times"
                figures.append(Figure(name, _p95(taken) / _p95(normal), len(taken), below=MOST_TIMES))
    return figures


async def _beset(modest: Modest, how: tuple[str, ...], seconds: float) -> Sequence[list[float]]:
    context = multiprocessing.get_context("spawn")
    begun = context.Event()
    other = context.Process(target=greed.indulge, args=(*how, begun))
    other.start()
    try:
        await asyncio.to_thread(begun.wait, START_TIMEOUT_S)
        await modest.latencies_ms(RAMP_S)
        taken = await modest.latencies_ms(seconds)
        if not (begun.is_set() and other.is_alive()):
            raise ProcessError("the greedy tenant stopped, so nothing was shown")
        return taken
    finally:
        other.kill()
        other.join()


def _p95(taken_ms: list[float]) -> float:
    return float(np.percentile(taken_ms, 95))
