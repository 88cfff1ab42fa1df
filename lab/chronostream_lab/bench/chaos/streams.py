"""One simulated camera's stream, and what became of it."""

import asyncio
import dataclasses
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chronostream_client import pictures
from chronostream_client.async_session import AsyncSession
from chronostream_client.errors import ChronostreamError
from chronostream_client.frames import Frame
from chronostream_lab.sim.episodes import build_episode
from chronostream_lab.sim.streaming import client_frame

FPS = 5
FRAMES_PER_KEYFRAME = 5
FRAMES_PER_MARK = 25
PROBE_EVERY_S = 0.25
PROBE_TIMEOUT_S = 1.5
PLOTS = ("shell_game", "move", "occlusion", "container", "twins", "removal", "look_away", "unwatched")


def film(number: int, seed: int) -> list[Frame]:
    """A tabletop plot, forwards and then backwards, so that it can be played in a loop."""
    episode = build_episode(PLOTS[number % len(PLOTS)], seed + number)
    frames = []
    for index, _ in enumerate(episode.stage.world.play(episode.script(), FPS)):
        shot = episode.stage.head.capture()
        frame = client_frame(shot, detections=index % FRAMES_PER_KEYFRAME == 0)
        frames.append(dataclasses.replace(frame, color=pictures.jpeg(shot.rgb)))
    return frames + frames[::-1]


@dataclass(frozen=True)
class Stall:
    """A time in which a session applied nothing, by `time.monotonic`."""

    start: float
    end: float


class Stream:
    def __init__(self, session: AsyncSession, frames: list[Frame]) -> None:
        self.session = session
        self.frames_sent = 0
        self.stalls: list[Stall] = []
        self._frames = frames
        self._advanced_at = time.monotonic()

    async def send_next(self) -> None:
        number, t = self.frames_sent, self.frames_sent / FPS
        await self.session.send(dataclasses.replace(self._frames[number % len(self._frames)], t=t))
        if number % FRAMES_PER_MARK == 0:
            await self.session.mark(f"frame {number}", t=t)
        self.frames_sent += 1

    async def play(self, over: asyncio.Event) -> None:
        """At capture speed."""
        started = time.monotonic()
        while not over.is_set():
            await self.send_next()
            await asyncio.sleep(started + self.frames_sent / FPS - time.monotonic())

    async def probe(self) -> None:
        """Watches as a reader would, through the load balancer, until it is cancelled."""
        as_of, self._advanced_at = None, time.monotonic()
        while True:
            # A request that has gone to a paused gateway is given up, as a client's timeout would.
            with suppress(TimeoutError, ChronostreamError):
                info = await asyncio.wait_for(self.session.info(), PROBE_TIMEOUT_S)
                if info.as_of != as_of:
                    self.stalls.append(Stall(self._advanced_at, time.monotonic()))
                    as_of, self._advanced_at = info.as_of, time.monotonic()
            await asyncio.sleep(PROBE_EVERY_S)

    def has_advanced_since(self, moment: float) -> bool:
        return self._advanced_at > moment

    async def memory(self) -> dict[str, Any]:
        """All that a client can read of it, now and at a moment in its past."""
        info = await self.session.settle(check=False)
        graphs = [await self.session.graph(at=at) for at in (None, (info.as_of or 0) / 2)]
        return {
            "graphs": graphs,
            "objects": [await self.session.object(thing.id) for thing in graphs[0].objects],
            "events": await self.session.events(),
            "frames": await self.session.frames(),
        }
