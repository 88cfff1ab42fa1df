"""One robot's stream, what its readers were told along the way, and what became of it."""

import asyncio
import hashlib
import time
from contextlib import suppress
from typing import Any

from chronostream_client.async_session import AsyncSession
from chronostream_client.errors import Unavailable
from chronostream_client.wire.graph import Event, Graph
from chronostream_lab.bench.warehouse import Rack

FPS = 2
RACK = Rack(boxes=3, period_s=1 / FPS, frames_per_move=(5, 9), frames_per_picture=15, picture_px=(48, 64))
FRAMES_PER_MARK = 25
PROBE_EVERY_S = 1.0
PROBE_TIMEOUT_S = 3.0


class Stream:
    def __init__(self, session: AsyncSession, seed: int) -> None:
        self.session = session
        self.frames_sent = 0
        self.stalls_s: list[float] = []
        """Each time from one advance of the session's memory to the next."""
        self.watched: list[Event] = []
        self.final_reads: dict[float, Graph] = {}
        self.advanced_at = time.monotonic()
        self._frames = RACK.frames(seed)

    async def send_next(self) -> None:
        await self.session.send(frame := next(self._frames))
        if self.frames_sent % FRAMES_PER_MARK == 0:
            await self.session.mark(f"frame {self.frames_sent}", t=frame.t)
        self.frames_sent += 1

    async def play(self, over: asyncio.Event) -> None:
        """At capture speed, but time that a fault has taken is not made up for."""
        while not over.is_set():
            await self.send_next()
            await asyncio.sleep(1 / FPS)

    async def watch(self) -> None:
        async for event in self.session.watch():
            self.watched.append(event)

    async def probe(self, reader: AsyncSession) -> None:
        """Reads the latest moment that is final, through the load balancer, until it is cancelled."""
        as_of = 0.0
        while True:
            # A request that has gone to a hung gateway is given up, as a client's timeout would.
            with suppress(TimeoutError, Unavailable):
                async with asyncio.timeout(PROBE_TIMEOUT_S):
                    if (latest := (await reader.info()).as_of or 0.0) > as_of:
                        graph = await reader.graph(at=(at := latest - RACK.period_s / 2), wait_s=0)
                        self._note(at, graph)
                        as_of = latest
            await asyncio.sleep(PROBE_EVERY_S)

    def _note(self, at: float, graph: Graph) -> None:
        if graph.final:
            self.final_reads.setdefault(at, graph.model_copy(update={"pending": 0}))
            self.stalls_s.append(time.monotonic() - self.advanced_at)
            self.advanced_at = time.monotonic()

    async def changed_reads(self) -> int:
        return sum([await self.session.graph(at=at) != graph for at, graph in self.final_reads.items()])

    async def memory(self) -> dict[str, Any]:
        """All that a client can read of it, now and at a moment in its past."""
        info = await self.session.settle()
        graphs = [await self.session.graph(at=at) for at in (None, (info.as_of or 0) / 2)]
        frames = await self.session.frames()
        return {
            "graphs": graphs,
            "objects": [await self.session.object(thing.id) for thing in graphs[0].objects],
            "events": await self.session.events(),
            "frames": frames,
            "pictures": [
                hashlib.sha256(await self.session.frame_jpeg(each.number)).digest() for each in frames
            ],
        }
