"""The trial: streams under faults, and then the same streams undisturbed, to compare."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from chronostream_client.async_session import AsyncSession
from chronostream_client.frames import Frame
from chronostream_lab.bench.chaos.cluster import API_KEY, Cluster, Fault, draw_faults
from chronostream_lab.bench.chaos.streams import PROBE_EVERY_S, Stream, film
from chronostream_lab.bench.processes import ProcessError

RECOVERY_TIMEOUT_S = 120.0
CALM_S = 1.5, 2.5
"""Between faults: long enough for the load balancer to take a gateway back, and for mappers to share."""


@dataclass(frozen=True)
class Verdict:
    streams: int
    faults: int
    frames_acknowledged: int
    frames_applied: int
    streams_applied_exactly_once: int
    streams_equal_to_undisturbed: int
    objects: int
    events: int
    reconnects: int
    resume_s: dict[str, float]
    """For each kind of fault, the longest that any session went without a readable advance."""

    @property
    def lost_nothing(self) -> bool:
        return self.streams == self.streams_applied_exactly_once == self.streams_equal_to_undisturbed


def run_trial(
    cluster: Cluster, streams: int, faults: int, seed: int, on_fault: Callable[[], object] = lambda: None
) -> Verdict:
    films = [film(number, seed) for number in range(streams)]
    return asyncio.run(_trial(cluster, films, faults, random.Random(seed), on_fault))


async def _trial(
    cluster: Cluster, films: list[list[Frame]], count: int, rng: random.Random, on_fault: Callable[[], object]
) -> Verdict:
    async with AsyncExitStack() as sessions:

        async def new_stream(frames: list[Frame]) -> Stream:
            session = await AsyncSession.create(
                cluster.url, api_key=API_KEY, profile="tabletop", perception="client", pace="every_frame"
            )
            return Stream(await sessions.enter_async_context(session), frames)

        streams = [await new_stream(frames) for frames in films]
        # Streams that connect at the same instant can all go to one gateway, and miss the other's faults.
        for stream in streams:
            await stream.send_next()
            await stream.session.flush(check=False)
        began = await _disturb(cluster, streams, draw_faults(count, rng), rng, on_fault)
        memories = [await stream.memory() for stream in streams]
        counts = [(await stream.session.info()).frames for stream in streams]
        twins = [await new_stream(frames) for frames in films]
        expected = await asyncio.gather(*map(_replay, twins, streams))
    return Verdict(
        streams=len(streams),
        faults=count,
        frames_acknowledged=sum(stream.frames_sent for stream in streams),
        frames_applied=sum(frames.applied for frames in counts),
        streams_applied_exactly_once=sum(
            stream.frames_sent == frames.stored == frames.applied and not stream.session.stats.rejected
            for stream, frames in zip(streams, counts, strict=True)
        ),
        streams_equal_to_undisturbed=sum(a == b for a, b in zip(memories, expected, strict=True)),
        objects=sum(len(memory["objects"]) for memory in memories),
        events=sum(len(memory["events"]) for memory in memories),
        reconnects=sum(stream.session.stats.reconnects for stream in streams),
        resume_s=_resume_times(streams, began),
    )


async def _disturb(
    cluster: Cluster,
    streams: list[Stream],
    faults: list[Fault],
    rng: random.Random,
    on_fault: Callable[[], object],
) -> list[tuple[float, Fault]]:
    """Gives the time at which each fault began."""
    over, began = asyncio.Event(), []
    async with asyncio.TaskGroup() as tasks:
        probes = [tasks.create_task(stream.probe()) for stream in streams]
        for stream in streams:
            tasks.create_task(stream.play(over))
        await _recovered(streams)
        for fault in faults:
            await asyncio.sleep(rng.uniform(*CALM_S))
            began.append((time.monotonic(), fault))
            await asyncio.to_thread(cluster.inflict, fault)
            await _recovered(streams)
            on_fault()
        over.set()
        for probe in probes:
            probe.cancel()
    return began


async def _recovered(streams: Sequence[Stream]) -> None:
    # A probe may still be on its way with news from before the fault, so two advances are awaited.
    for _ in range(2):
        since = time.monotonic()
        while not all(stream.has_advanced_since(since) for stream in streams):
            if time.monotonic() - since > RECOVERY_TIMEOUT_S:
                raise ProcessError(f"a session did not resume within {RECOVERY_TIMEOUT_S:g} s")
            await asyncio.sleep(PROBE_EVERY_S)


async def _replay(twin: Stream, original: Stream) -> dict[str, object]:
    while twin.frames_sent < original.frames_sent:
        await twin.send_next()
    return await twin.memory()


def _resume_times(streams: Sequence[Stream], began: list[tuple[float, Fault]]) -> dict[str, float]:
    """A stall is put down to the last fault that began before it ended."""
    longest: dict[str, float] = {}
    for stall in (stall for stream in streams for stall in stream.stalls):
        if causes := [str(fault) for moment, fault in began if moment <= stall.end]:
            longest[causes[-1]] = max(longest.get(causes[-1], 0.0), round(stall.end - stall.start, 1))
    return dict(sorted(longest.items()))
