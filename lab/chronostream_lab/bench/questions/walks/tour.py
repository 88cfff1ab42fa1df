"""A walk through a home, in turns, and what could truly be seen on it."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chronostream_lab.bench.memory.rules import CLEAR_PIXELS
from chronostream_lab.bench.memory.witness import Exposure, Witness
from chronostream_lab.sim import furniture
from chronostream_lab.sim.detector import MIN_PIXELS
from chronostream_lab.sim.episodes.stage import Director
from chronostream_lab.sim.faults import REALISTIC
from chronostream_lab.sim.head import heading_to, stroll
from chronostream_lab.sim.motion import TICKS_PER_S, Motion, in_turn, together, wait
from chronostream_lab.sim.rooms import HUB_M, Home, build_home
from chronostream_lab.sim.sensor import Shot
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.arrays import Floats, Mask, vec3

FPS = 3
SWEEP_RADPS = math.radians(45)
OFFSTAGE = (50.0, 50.0, 0.0)
TRAFFIC = "traffic"
"""The mark at which a person and a cart are on the move."""
OST_SEEN_SHARE, OST_SEEN_PICTURE = 0.15, 0.03


class Visibility(NamedTuple):
    """By frame and object."""

    glimpsed: Mask
    """Enough of it showed that a detector might have fired."""
    seen: Mask
    """By OST-Bench's rule, and near enough for its depth to be of use."""
    clear: Mask


class Tour:
    """Through every room of a still home, and back into the last but one, where things have begun to move."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.home, self.moved, self._new_place = _furnish(rng)
        self.walkers = [
            self.home.add(furniture.make(label, rng, "puppet").at(*OFFSTAGE)) for label in ("person", "cart")
        ]
        self._spots = [self._two_spots(room.center[:2]) for room in self.home.rooms]
        camera = self.home.standing(self._spots[0][0], rng.uniform(-math.pi, math.pi))
        self.stage = Director(rng, REALISTIC).home(self.home, camera)
        self.witness = Witness(self.stage)
        self.objects = self.witness.objects
        self.marks: dict[str, int] = {}
        """The last frame before each."""
        self.turns = self.still_turns = 0
        """How many turns there are, and how many of them end before anything has moved."""
        self._levels: list[list[tuple[bool, bool, bool]]] = []

    def play(self) -> Iterator[Shot | str]:
        """Each frame, and after it the name of any mark that it ends."""
        for mark, motion in self._script():
            for _ in self.stage.world.play(motion, FPS):
                shot = self.stage.head.capture()
                self._record(shot)
                yield shot
            self.marks[mark] = len(self._levels) - 1
            yield mark

    @cached_property
    def sight(self) -> Visibility:
        """To be read once the tour has been played."""
        return Visibility(*np.array(self._levels).transpose(2, 0, 1))

    def _record(self, shot: Shot) -> None:
        self.witness.record(shot.truth)
        sample, levels = self.witness.samples[-1], []
        for posture, pixels in zip(sample.postures, sample.pixels, strict=True):
            exposure = self.witness.exposure(posture, sample) if pixels >= CLEAR_PIXELS else Exposure()
            shown = exposure.framed * (1 - exposure.blocked) >= OST_SEEN_SHARE
            large = pixels >= OST_SEEN_PICTURE * shot.truth.geoms.size
            levels.append(
                (pixels >= MIN_PIXELS, exposure.in_range and (shown or large), exposure.in_open_view)
            )
        self._levels.append(levels)

    def _script(self) -> Iterator[tuple[str, Motion]]:
        head, last = self.stage.head, len(self.home.rooms) - 1
        for room, (_, second) in enumerate(self._spots):
            sense, part = self.rng.choice([-1, 1]), self.rng.uniform(1.6, 4.2)
            yield self._turn(wait(0.7), head.turn(sense * part, SWEEP_RADPS))
            yield self._turn(head.turn(sense * (math.tau - part), SWEEP_RADPS), head.walk_to(second))
            if room < last:
                yield self._turn(
                    *map(head.walk_to, [*self.home.way(room, room + 1)[:2], self._spots[room + 1][0]])
                )
        self.still_turns = self.turns
        yield from self._homecoming(last - 1)

    def _homecoming(self, room: int) -> Iterator[tuple[str, Motion]]:
        head, (outside, inside, hub) = self.stage.head, self.home.way(room + 1, room)
        ahead, speeds = (hub - inside) / math.dist(hub, inside), self.rng.permutation([0.7, 0.35])
        start, end = self.rng.permutation([inside + 1.2 * ahead, hub + (HUB_M - 0.3) * ahead])
        asides = [side * np.array([-ahead[1], ahead[0]]) for side in self.rng.permutation([-0.32, 0.32])]
        yield self._turn(
            head.face(2 * self._spots[room + 1][1] - outside),
            self.stage.put(self.moved.id, self._new_place.position, self._new_place.yaw_rad),
            *(
                self.stage.put(walker.id, vec3([*(start + aside), 0]), heading_to(start, end))
                for walker, aside in zip(self.walkers, asides, strict=True)
            ),
            head.walk_to(outside),
            head.walk_to(inside),
            head.face(hub),
            wait(1),
        )
        traffic = together(
            *(
                stroll(self.stage.world, walker.id, end + aside, speed_mps)
                for walker, aside, speed_mps in zip(self.walkers, asides, speeds, strict=True)
            )
        )
        yield TRAFFIC, itertools.islice(traffic, round(1.75 * TICKS_PER_S))
        looks = (in_turn(head.face(place.position), wait(2.5)) for place in (self.moved, self._new_place))
        yield self._turn(traffic, wait(1), *looks)

    def _turn(self, *motions: Motion) -> tuple[str, Motion]:
        self.turns += 1
        return f"turn {self.turns}", in_turn(*motions, wait(1))

    def _two_spots(self, hub: tuple[float, float]) -> tuple[Floats, Floats]:
        angle = self.rng.uniform(0, math.tau)
        offset = (HUB_M - 0.3) * np.array([math.cos(angle), math.sin(angle)])
        return hub + offset, hub - offset


def _furnish(rng: np.random.Generator) -> tuple[Home, Thing, Thing]:
    """A home with a stool in its last room but one, and another place for the stool there."""
    room_count = int(rng.choice([2, 3, 3]))
    while True:
        home, stool = build_home(rng, room_count), furniture.make("stool", rng, "puppet")
        old, new = (home.by_a_wall(stool, room_count - 2, rng) for _ in range(2))
        if old and new and math.dist(old.position, new.position) > 1:
            return home, home.add(old), new
