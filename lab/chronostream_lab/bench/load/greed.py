"""A tenant doing its worst within the limits. It runs in a process of its own, until that is ended."""

import asyncio
import itertools
import os
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from multiprocessing.synchronize import Event
from typing import Any, TypeAlias

from websockets.exceptions import ConnectionClosed

from chronostream_lab.bench.load import scenes
from chronostream_lab.bench.load.questions import QUESTIONS
from chronostream_lab.bench.load.tenant import Tenant, prepared
from chronostream_lab.bench.processes import ProcessError
from chronostream_lab.bench.speed.caller import Caller

KEY = "greedy-key"
WINDOW = 32
GIVES_UP_S = 0.5

_Loops: TypeAlias = Iterator[Coroutine[Any, Any, None]]


class Greed:
    """`hall` is a session with as many objects as one may have."""

    def __init__(self, url: str, hall: str, ticket: str) -> None:
        self._tenant, self._guest, self._hall = Tenant(url, KEY), Caller(url, ticket), hall

    def costly_questions(self) -> _Loops:
        return (self._call("POST", "/query", QUESTIONS["find: alone"]) for _ in range(100))

    def abandoned_questions(self) -> _Loops:
        return (self._call("POST", "/query", QUESTIONS["find: left"], GIVES_UP_S) for _ in range(100))

    def cheap_requests(self) -> _Loops:
        return (self._call("GET", "", None) for _ in range(100))

    def large_bodies(self) -> _Loops:
        bodies = {"question": "x" * 8_000_000}, {"question": "x", "options": [0] * 200_000}
        return (self._call("POST", "/query", body) for body in bodies * 4)

    def whole_graphs(self) -> _Loops:
        return (self._call("GET", "/graph", None) for _ in range(16))

    def exports(self) -> _Loops:
        return (self._export() for _ in range(16))

    def frames_of_1000_boxes(self) -> _Loops:
        message = prepared(scenes.warehouse(1000))
        return (self._stream(message) for _ in range(8))

    def frames_of_16_megapixels(self) -> _Loops:
        message = prepared(scenes.masked(4096, 32))
        return (self._stream(message) for _ in range(8))

    def three_hundred_streams(self) -> _Loops:
        message = prepared(scenes.warehouse(20))
        return (self._stream(message) for _ in range(300))

    def all_at_once(self) -> _Loops:
        return itertools.chain.from_iterable(
            way(self) for way in WAYS.values() if way is not Greed.all_at_once
        )

    async def _call(self, method: str, path: str, body: object, patience_s: float | None = None) -> None:
        while True:
            with suppress(ProcessError, TimeoutError):
                await asyncio.wait_for(self._guest.send(method, self._hall + path, body), patience_s)

    async def _export(self) -> None:
        while True:
            await self._tenant.export(self._hall)

    async def _stream(self, message: bytes) -> None:
        session, times = await self._tenant.create(), itertools.count(1)
        while True:
            with suppress(ConnectionClosed):
                async with self._tenant.stream(session) as stream:
                    for sent in itertools.count(1):
                        await stream.send(message, next(times) / 10)
                        if sent >= WINDOW:
                            await stream.acknowledged()
            await asyncio.sleep(1)


WAYS: dict[str, Callable[[Greed], _Loops]] = {
    name.replace("_", " "): way for name, way in vars(Greed).items() if not name.startswith("_")
}


def indulge(way: str, url: str, hall: str, ticket: str, begun: Event) -> None:
    async def main() -> None:
        loops = list(WAYS[way](Greed(url, hall, ticket)))
        begun.set()
        await asyncio.gather(*loops)

    os.nice(19)  # It stands for another machine.
    asyncio.run(main())
