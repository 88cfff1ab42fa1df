"""The trial: streams under faults, and then the same streams undisturbed, to compare."""

import asyncio
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, get_args

from chronostream_client.async_session import AsyncSession
from chronostream_lab.bench.chaos.cluster import API_KEY, Deployment, Fault, Part, Scene, draw_faults
from chronostream_lab.bench.chaos.streams import Stream
from chronostream_lab.bench.processes import POLL_S, ProcessError

PATIENCE_S = 300.0
"""Of a client, and for a session to resume. It allows for a machine that is busy with other work."""


@dataclass(frozen=True)
class Verdict:
    streams: int
    faults: dict[str, int]
    seconds: int
    frames_acknowledged: int
    frames_applied: int
    streams_applied_exactly_once: int
    streams_equal_to_undisturbed: int
    streams_watched_exactly: int
    """Whose watcher was told each event of the end, once and in order, and no other."""
    final_reads: int
    final_reads_changed: int
    events: int
    blobs: int
    blobs_left: int
    """After the sessions were deleted."""
    reconnects: int
    stall_s: dict[str, float]
    """How long sessions went without a readable advance."""

    @property
    def lost_nothing(self) -> bool:
        whole = (
            self.streams_applied_exactly_once,
            self.streams_equal_to_undisturbed,
            self.streams_watched_exactly,
        )
        return set(whole) == {self.streams} and not (self.final_reads_changed or self.blobs_left)


def run_trial(
    deployment: Deployment,
    streams: int,
    faults: int,
    seed: int,
    on_fault: Callable[[], object] = lambda: None,
) -> Verdict:
    rng = random.Random(seed)
    return asyncio.run(
        _trial(deployment, range(seed, seed + streams), draw_faults(faults, rng), rng, on_fault)
    )


async def _trial(
    deployment: Deployment,
    seeds: range,
    faults: list[Fault],
    rng: random.Random,
    on_fault: Callable[[], object],
) -> Verdict:
    client: dict[str, Any] = {"api_key": API_KEY, "patience_s": PATIENCE_S}
    async with AsyncExitStack() as sessions:

        async def new_stream(seed: int) -> Stream:
            session = await AsyncSession.create(
                deployment.url, perception="client", pace="every_frame", **client
            )
            return Stream(await sessions.enter_async_context(session), seed)

        streams, began = [await new_stream(seed) for seed in seeds], time.monotonic()
        # Streams that connect at the same instant can all go to one gateway, and miss the other's faults.
        for stream in streams:
            await stream.send_next()
            await stream.session.flush()
        async with asyncio.TaskGroup() as readers:
            watchers, probes = [readers.create_task(stream.watch()) for stream in streams], []
            for stream in streams:  # A session that writes would flush before each read.
                reader = AsyncSession(stream.session.id, deployment.url, **client)
                probes.append(readers.create_task(stream.probe(await sessions.enter_async_context(reader))))
            await _disturb(deployment, streams, faults, rng, on_fault)
            seconds = round(time.monotonic() - began)
            for probe in probes:
                probe.cancel()
            memories = [await stream.memory() for stream in streams]
            pairs = list(zip(streams, memories, strict=True))
            await _until(lambda: all(len(each.watched) >= len(memory["events"]) for each, memory in pairs))
            for watcher in watchers:
                watcher.cancel()
        counts = [(await stream.session.info()).frames for stream in streams]
        changed = await asyncio.gather(*(stream.changed_reads() for stream in streams))
        blobs, twins = _count_blobs(deployment), [await new_stream(seed) for seed in seeds]
        expected = await asyncio.gather(*map(_replay, twins, streams))
        for stream in *streams, *twins:
            await stream.session.delete()
        await _until(lambda: not _count_blobs(deployment))
    stalls_s = sorted(stall for stream in streams for stall in stream.stalls_s)
    return Verdict(
        streams=len(streams),
        faults=dict(sorted(Counter(fault.name for fault in faults).items())),
        seconds=seconds,
        frames_acknowledged=sum(stream.frames_sent for stream in streams),
        frames_applied=sum(frames.applied for frames in counts),
        streams_applied_exactly_once=sum(
            stream.frames_sent == frames.stored == frames.applied and not stream.session.stats.rejected
            for stream, frames in zip(streams, counts, strict=True)
        ),
        streams_equal_to_undisturbed=sum(a == b for a, b in zip(memories, expected, strict=True)),
        streams_watched_exactly=sum(stream.watched == memory["events"] for stream, memory in pairs),
        final_reads=sum(len(stream.final_reads) for stream in streams),
        final_reads_changed=sum(changed),
        events=sum(len(memory["events"]) for memory in memories),
        blobs=blobs,
        blobs_left=_count_blobs(deployment),
        reconnects=sum(stream.session.stats.reconnects for stream in streams),
        stall_s={
            "p99": round(statistics.quantiles(stalls_s, n=100, method="inclusive")[-1], 1),
            "longest": round(stalls_s[-1], 1),
        },
    )


async def _disturb(
    deployment: Deployment,
    streams: list[Stream],
    faults: list[Fault],
    rng: random.Random,
    on_fault: Callable[[], object],
) -> None:
    async def afflict(part: Part, rng: random.Random) -> None:
        for fault in (fault for fault in faults if fault.part == part):
            victim = rng.choice(streams)
            await asyncio.to_thread(fault.inflict, Scene(deployment, victim.session.id, rng))
            if part == "redis":
                await asyncio.to_thread(deployment.redis.wait_until_whole)
            await _resumed([victim] if part == "redis" else streams)
            on_fault()

    over = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        for stream in streams:
            tasks.create_task(stream.play(over))
        await _resumed(streams)
        await asyncio.gather(*(afflict(part, random.Random(rng.random())) for part in get_args(Part)))
        await _resumed(streams)
        over.set()


async def _resumed(streams: Sequence[Stream]) -> None:
    since = time.monotonic()
    if not await _until(lambda: all(stream.advanced_at > since for stream in streams)):
        raise ProcessError(f"a session did not resume within {PATIENCE_S:g} s")


async def _until(is_so: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_S
    while not (came := is_so()) and time.monotonic() < deadline:
        await asyncio.sleep(POLL_S)
    return came


def _count_blobs(deployment: Deployment) -> int:
    return sum(map(len, deployment.s3.client().list(chunk_size=1000)))


async def _replay(twin: Stream, original: Stream) -> dict[str, object]:
    while twin.frames_sent < original.frames_sent:
        await twin.send_next()
    return await twin.memory()
