"""The truth at one moment of a tour. It shares no code with the memory's answers."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from chronostream_lab.bench.questions.walks.tour import TRAFFIC, Tour
from chronostream_lab.sim.things import Part, Thing
from chronostream_memory.geometry.arrays import Floats, Mask, Points
from chronostream_memory.geometry.boxes import Box

T = TypeVar("T")

SURE_FRAMES = 3
"""An object counts as seen in a stretch if it was in this many frames, and as unseen if glimpsed in none."""
CLOUD_STEP_M = 0.04


class Unfit(Exception):
    """This moment and draw give no question with one clear answer."""


def need(condition: object) -> None:
    if not condition:
        raise Unfit


def clockwise_deg(heading_rad: float, offset: ArrayLike) -> float:
    """The bearing of an offset from a heading, from -180 to 180."""
    x, y = np.asarray(offset)[:2]
    return (math.degrees(heading_rad - math.atan2(y, x)) + 180) % 360 - 180


class Moment:
    """At a mark, or at a frame. Objects go by their index in the tour."""

    def __init__(self, tour: Tour, when: str | int) -> None:
        self.tour, self.rng = tour, tour.rng
        self.frame = tour.marks[when] if isinstance(when, str) else when
        self.sample = tour.witness.samples[self.frame]
        self.at = when if isinstance(when, str) else self.sample.t
        self.position = self.sample.world_from_camera[:3, 3]
        self.heading_rad = math.atan2(*self.sample.world_from_camera[1::-1, 2])

    @property
    def turn(self) -> int:
        return 1 + sum(frame < self.frame for mark, frame in self.tour.marks.items() if mark != TRAFFIC)

    def turns(self) -> list["Moment"]:
        """The end of each turn so far, this one's included."""
        return [Moment(self.tour, f"turn {turn}") for turn in range(1, self.turn + 1)]

    def earlier(self) -> "Moment":
        return self.one_of(self.turns()[:-1])

    @property
    def frames_of_turn(self) -> range:
        return range(self.tour.marks.get(f"turn {self.turn - 1}", -1) + 1, self.frame + 1)

    def one_of(self, choices: Sequence[T]) -> T:
        return self.some_of(choices, 1)[0]

    def some_of(self, choices: Sequence[T], count: int) -> list[T]:
        need(len(choices) >= count)
        return [choices[index] for index in self.rng.permutation(len(choices))[:count]]

    def say(self, *wordings: str) -> str:
        return self.one_of(wordings)

    def label(self, index: int) -> str:
        return self.tour.objects[index].label

    def caption(self, index: int) -> str:
        """Such as "couch", or one time in four "green couch"."""
        thing = self.tour.objects[index]
        return f"{thing.color} {thing.label}" if self.rng.random() < 0.25 else thing.label

    def index(self, id: str) -> int:
        return [thing.id for thing in self.tour.objects].index(id)

    def surely_seen(self, frames: range | None = None) -> Mask:
        return self._often(self.tour.sight.seen, frames)

    def glimpsed(self, frames: range | None = None) -> Mask:
        return self._often(self.tour.sight.glimpsed, frames, at_least=1)

    @cached_property
    def well_seen(self) -> list[int]:
        """The objects that have been in clear sight, less those that are going to move."""
        clear = np.flatnonzero(self._often(self.tour.sight.clear, None)).tolist()
        return [index for index in clear if self.tour.objects[index].role == "fixed"]

    @cached_property
    def named(self) -> list[int]:
        """Those of them that are the only one of their kind so far."""
        labels = [self.label(index) for index in np.flatnonzero(self.glimpsed()).tolist()]
        return [index for index in self.well_seen if labels.count(self.label(index)) == 1]

    @property
    def named_out_of_sight(self) -> list[int]:
        """Not seen in this turn."""
        seen = self._often(self.tour.sight.seen, self.frames_of_turn, at_least=1)
        return [index for index in self.named if not seen[index]]

    def first_turn(self, indices: Sequence[int]) -> int:
        """The turn in which any of these was first seen, if no earlier glimpse puts that in doubt."""
        for moment in self.turns():
            if moment.glimpsed(moment.frames_of_turn)[indices].any():
                need(moment.surely_seen(moment.frames_of_turn)[indices].any())
                return moment.turn
        raise Unfit

    def box(self, index: int) -> Box:
        return self.sample.postures[index].box

    def cloud(self, index: int) -> Points:
        """Points all over the object's surface."""
        box, thing = self.box(index), self.tour.objects[index]
        points: Points = (_cloud(thing) - thing.bounds.center) @ box.axes.T + box.center
        return points

    def bearing_deg(self, index: int) -> float:
        return clockwise_deg(self.heading_rad, self.box(index).center - self.position)

    def distance_m(self, index: int, on_floor: bool = False) -> float:
        offsets = self.cloud(index) - self.position
        return float(np.linalg.norm(offsets[:, :2] if on_floor else offsets, axis=1).min())

    def gap_m(self, first: int, second: int) -> float:
        return float(KDTree(self.cloud(first)).query(self.cloud(second))[0].min())

    def turned_deg(self, since: "Moment") -> float:
        """Clockwise, from -180 to 180."""
        return clockwise_deg(since.heading_rad, self.sample.world_from_camera[:3, 2])

    def track(self, frames: range) -> Floats:
        """Where the camera was over the floor."""
        return np.array([self.tour.witness.samples[frame].world_from_camera[:2, 3] for frame in frames])

    def _often(self, flags: Mask, frames: range | None, at_least: int = SURE_FRAMES) -> Mask:
        often: Mask = flags[frames or range(self.frame + 1)].sum(axis=0) >= at_least
        return often


@lru_cache(maxsize=256)
def _cloud(thing: Thing) -> Points:
    return np.concatenate([_surface(part) for part in thing.parts])


def _surface(part: Part) -> Points:
    """A lattice over a cube's faces, drawn in to the solid's own surface where that is round."""
    steps = (np.linspace(-1, 1, 3 + int(side / CLOUD_STEP_M)) for side in part.size)
    points = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 3)
    points = points[np.abs(points).max(axis=1) == 1]
    curved = points[:, : {"box": 0, "sphere": 3}.get(part.shape, 2)]
    curved /= np.maximum(np.linalg.norm(curved, axis=1, keepdims=True), 1)
    placed: Points = (
        points * part.size / 2 @ Box(part.center, part.size, part.quaternion_xyzw).axes.T + part.center
    )
    return placed
