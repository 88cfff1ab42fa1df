"""Reading the past."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, cast

from chronostream_memory.graph.model import Event, Keyframe, Observer, TileVersion
from chronostream_memory.graph.origins import Asker, Perspective
from chronostream_memory.graph.snapshot import Change, Snapshot

CHECKPOINT_EVERY = 256
TRAIL_STEP_M = 0.05
TRAIL_TURN_DEG = 5.0


class Past(Protocol):
    """Everything known at one moment, and nothing later. Questions and plans read only this."""

    @property
    def now(self) -> Snapshot: ...

    def snapshot(self, t: float) -> Snapshot:
        """What was believed at `t`, or `now` for a later `t`. Before `now.kept_from`, it is as of that."""

    def events(self) -> Sequence[Event]:
        """By id, with the revisions made so far. An action reported ahead of the frames waits for its `t`."""

    def keyframes(self) -> Sequence[Keyframe]:
        """Oldest first."""

    def trail(self, camera: str) -> Sequence[Observer]:
        """Where a camera has been, oldest first, thinned by `extends_trail`."""

    def tiles(self, versions: Sequence[TileVersion]) -> Sequence[bytes]:
        """The voxels of some of the values in a snapshot's `voxels`."""


class FromOrigin(Past):
    """A session's whole past, as one origin has it. Raises UnknownOrigin."""

    def __init__(self, whole: Past, asker: Asker) -> None:
        self._whole = whole
        self.perspective = Perspective(whole.now, asker)
        self._now = self.perspective.snapshot(whole.now)

    @property
    def now(self) -> Snapshot:
        return self._now

    def snapshot(self, t: float) -> Snapshot:
        then = self._whole.snapshot(t)
        return self._now if then is self._whole.now else self.perspective.snapshot(then)

    def events(self) -> Sequence[Event]:
        return self._events

    def keyframes(self) -> Sequence[Keyframe]:
        return self.perspective.keyframes(self._whole.keyframes())

    def trail(self, camera: str) -> Sequence[Observer]:
        return self.perspective.trail(self._whole.trail(camera))

    def tiles(self, versions: Sequence[TileVersion]) -> Sequence[bytes]:
        return self._whole.tiles(versions)

    @cached_property
    def _events(self) -> Sequence[Event]:
        return self.perspective.events(self._whole.events())


def extends_trail(last: Observer | None, observer: Observer) -> bool:
    """Whether a pose is far enough from the trail's last one to be worth keeping."""
    return (
        last is None
        or last.map != observer.map
        or math.dist(last.position, observer.position) >= TRAIL_STEP_M
        or abs(last.heading_deg - observer.heading_deg) >= TRAIL_TURN_DEG
    )


class History:
    """An append-only history held in memory, for use without the service."""

    def __init__(self) -> None:
        self._changes: list[Change] = []
        self._clocks: list[float] = []
        self._checkpoints = [Snapshot()]

    def append(self, change: Change) -> None:
        self._changes.append(change)
        clock = -math.inf if change.clock is None else change.clock
        strays = bisect.bisect_right(self._clocks, clock)
        self._clocks[strays:] = [clock] * (len(self._changes) - strays)
        if len(self._changes) % CHECKPOINT_EVERY == 0:
            self._checkpoints.append(self._checkpoints[-1].after(self._changes[-CHECKPOINT_EVERY:]))

    def at(self, t: float = math.inf, origin: str | None = None) -> Past:
        """The past as it stood at `t`; by default all of it, from the first camera's origin."""
        return FromOrigin(self._prefix(t), Asker(origin))

    def _prefix(self, t: float) -> Past:
        count = bisect.bisect_right(self._clocks, t)
        index = count // CHECKPOINT_EVERY
        now = self._checkpoints[index].after(self._changes[index * CHECKPOINT_EVERY : count])
        return _Prefix(self, t, self._changes[:count], now)


@dataclass(frozen=True)
class _Prefix:
    history: History
    until: float
    changes: Sequence[Change]
    now: Snapshot

    def snapshot(self, t: float) -> Snapshot:
        return self.now if self.now.as_of is None or t >= self.now.as_of else self.history._prefix(t).now

    def events(self) -> Sequence[Event]:
        by_id = {event.id: event for change in self.changes for event in (*change.events, *change.revised)}
        return [event for event in by_id.values() if event.t <= self.until]

    def keyframes(self) -> Sequence[Keyframe]:
        return [change.keyframe for change in self.changes if change.keyframe]

    def trail(self, camera: str) -> Sequence[Observer]:
        trail: list[Observer] = []
        for change in self.changes:
            observer = change.observer
            if (
                observer
                and observer.camera == camera
                and extends_trail(trail[-1] if trail else None, observer)
            ):
                trail.append(observer)
        return trail

    def tiles(self, versions: Sequence[TileVersion]) -> Sequence[bytes]:
        return cast(Sequence[bytes], versions)  # Only a store puts numbers in their place.
