"""Playing visits to a memory, each from an origin of its own."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.sim.sensor import Shot
from chronostream_memory import History, Memory
from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.poses import angle_between_deg, make_pose, yaw_quaternion
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.inputs import MAIN, Detection, Frame, Input
from chronostream_memory.graph.model import Event
from chronostream_memory.graph.snapshot import Change

Capture: TypeAlias = tuple[Frame, Callable[[], Sequence[Detection]]]
"""A frame with its true pose, and what perception would find in it."""
Track: TypeAlias = Callable[[Sequence[Any]], Iterable[Any]]
"""Shows progress through some work."""

DAY_S = 86_400.0
RIGHT_M, RIGHT_DEG = 0.1, 3.0
WRONG_M, WRONG_DEG = 0.3, 10.0


@dataclass(frozen=True)
class Alignment:
    after_s: float
    error_m: float
    """At the camera, at the end of the visit."""
    error_deg: float

    @property
    def right(self) -> bool:
        return self.error_m <= RIGHT_M and self.error_deg <= RIGHT_DEG

    @property
    def wrong(self) -> bool:
        return self.error_m > WRONG_M or self.error_deg > WRONG_DEG


class Visited:
    """A memory and its history, which can be branched, so that many later visits share one first."""

    def __init__(self, records: dict[str, bytes] | None = None, changes: Sequence[Change] = ()) -> None:
        self._records, self._changes = dict(records or {}), list(changes)
        self._memory = Memory(records=self._records)
        self._own_from = len(changes)

    def branch(self) -> "Visited":
        taken = self._records | self._memory.take_records()
        self._records = {key: data for key, data in taken.items() if data is not None}
        return Visited(self._records, self._changes)

    def apply(self, input: Input) -> None:
        self._changes.append(self._memory.apply(input))

    def see(self, frame: Frame, perceive: Callable[[], Sequence[Detection]]) -> None:
        detections = perceive() if self._memory.wants_keyframe(frame) else None
        self._changes.append(self._memory.apply(frame, detections))

    def visit(
        self,
        captures: Sequence[Capture],
        day: int = 0,
        client_from_world: Pose | None = None,
        origin: str = MAIN,
    ) -> Alignment | None:
        """None unless the visit was aligned with the first, whose frame is the world's."""
        by = np.eye(4) if client_from_world is None else client_from_world
        first_t, count = captures[0][0].t, len(self._changes)
        for frame, perceive in captures:
            assert frame.pose is not None
            self.see(
                replace(
                    frame, t=frame.t - first_t + day * DAY_S, world_from_camera=by @ frame.pose, origin=origin
                ),
                perceive,
            )
        events = (event for change in self._changes[count:] for event in change.events)
        times = [event.t - day * DAY_S for event in events if event.type == "localized"]
        now, true = self.past().now, captures[-1][0].pose
        assert now.observer and true is not None
        believed = now.observer.map_from_camera.matrix
        error = math.dist(believed[:3, 3], true[:3, 3]), angle_between_deg(believed, true)
        moved = not np.allclose(now.client_from_map.matrix, np.eye(4), atol=WRONG_M)
        if not (times or (moved and now.map == 0)):
            return None
        return Alignment(times[0] if times else captures[-1][0].t - first_t, *error)

    def past(self, origin: str | None = None) -> Past:
        history = History()
        for change in self._changes:
            history.append(change)
        return history.at(origin=origin)

    def events(self, *types: str) -> list[Event]:
        """Since it was branched, in whichever map."""
        return [e for change in self._changes[self._own_from :] for e in change.events if e.type in types]


def captures_of(shots: Iterable[Shot]) -> list[Capture]:
    def capture(shot: Shot) -> Capture:
        return shot.frame(), lambda: shot.detections

    return list(map(capture, shots))


def random_origin(rng: np.random.Generator, first_pose: Pose | None) -> Pose:
    """As a tracker starts: near where the camera first stands, at any heading."""
    assert first_pose is not None
    turn = make_pose(rng.uniform(-1, 1, 3) * (2, 2, 0.2), yaw_quaternion(rng.uniform(-math.pi, math.pi)))
    return turn @ make_pose(-first_pose[:3, 3] * np.array([1, 1, rng.integers(2)]))


def share(name: str, outcomes: Sequence[bool], at_least: float | None = None) -> Figure:
    return Figure(name, 100 * sum(outcomes) / max(len(outcomes), 1), len(outcomes), at_least)


def none_of(name: str, counts: Sequence[int]) -> Figure:
    return Figure(f"{name} (count)", sum(counts), len(counts), below=1)


def timing(alignments: Sequence[Alignment]) -> Iterator[Figure]:
    for name, values in (
        ("median time to align (s)", [each.after_s for each in alignments]),
        ("median error (cm)", [100 * each.error_m for each in alignments]),
    ):
        if values:
            yield Figure(name, float(np.median(values)), len(values))
