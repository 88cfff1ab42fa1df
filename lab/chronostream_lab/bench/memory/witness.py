"""Records what truly happened in an episode, and how much of it the camera could see."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chronostream_lab.bench.memory.rules import CLEAR_PIXELS, CLEAR_RANGE_M, CLEAR_SHARE, SCALES
from chronostream_lab.sim.camera import Rendering, Solids, pixel_rays
from chronostream_lab.sim.episodes.stage import Stage
from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform

STRIDE = 2
"""Outlines are compared with the picture at every second row and column."""
_LATTICE = np.array(list(itertools.product((-0.4, 0.0, 0.4), repeat=3)))


class Posture(NamedTuple):
    """Where one object was."""

    box: Box
    solids: Solids
    lattice: Floats


class Exposure(NamedTuple):
    """How a posture lay to the camera, whether or not its object was still there."""

    framed: float = 0.0
    """The share of its box that is within the picture."""
    in_range: bool = False
    outline_pixels: int = 0
    blocked: float = 0.0
    seen_through: float = 0.0
    """Shares of its outline at which the depth is nearer, and clearly farther."""

    @property
    def in_open_view(self) -> bool:
        open_pixels = self.outline_pixels * (1 - self.blocked)
        return (
            self.in_range
            and min(self.framed, 1 - self.blocked) >= CLEAR_SHARE
            and open_pixels >= CLEAR_PIXELS
        )


@dataclass(frozen=True)
class Sample:
    t: float
    world_from_camera: Pose
    nearness: Floats
    postures: list[Posture]
    pixels: list[int]
    """By object, as `postures` is."""
    held: frozenset[str]
    hands: Floats


class Witness:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.scale = SCALES[stage.profile]
        self.objects = stage.world.objects
        self.samples: list[Sample] = []
        self._geoms = [np.flatnonzero(stage.world.geom_owners == index) for index in range(len(self.objects))]
        self._rays = [rays[::STRIDE].copy() for rays in pixel_rays(stage.head.sensor.intrinsics)]

    def record(self, view: Rendering) -> None:
        world = self.stage.world
        postures = [self._posture(index, center) for index, center in enumerate(world.centers())]
        nearness, pixels = view.nearness[::STRIDE, ::STRIDE].copy(), view.pixel_counts.tolist()
        hands = np.array([world.pose(hand.id)[:3, 3] for hand in self.stage.hands])
        self.samples.append(
            Sample(world.t, view.world_from_camera, nearness, postures, pixels, self.stage.held, hands)
        )

    def exposure(self, posture: Posture, sample: Sample) -> Exposure:
        camera = self.stage.head.sensor.intrinsics
        points = transform(invert(sample.world_from_camera), posture.lattice)
        pixels = camera.project(points)
        framed = (points[:, 2] > 0) & np.all((pixels >= 0) & (pixels < (camera.width, camera.height)), axis=1)
        if not framed.any():
            return Exposure()
        outline, _, _ = posture.solids.cast(sample.world_from_camera, *self._rays)
        within = outline > 0
        count = int(np.count_nonzero(within))
        behind_m = 1 / np.maximum(sample.nearness[within], 1e-3) - 1 / outline[within]
        return Exposure(
            float(framed.mean()),
            bool(points[:, 2].mean() <= CLEAR_RANGE_M),
            count * STRIDE**2,
            float(np.count_nonzero(behind_m < -1e-3) / max(count, 1)),
            float(np.count_nonzero(behind_m > self.scale.see_through_m) / max(count, 1)),
        )

    def _posture(self, index: int, center: Floats) -> Posture:
        last = self.samples[-1].postures[index] if self.samples else None
        if last and np.abs(center - last.box.center).max() < 1e-4:
            return last
        box = self.stage.world.box(self.objects[index].id)
        lattice = (_LATTICE * box.size) @ box.axes.T + box.center
        return Posture(box, Solids.of(self.stage.world, self._geoms[index]), lattice)
