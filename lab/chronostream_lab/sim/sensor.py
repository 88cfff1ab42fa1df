"""The camera as its user meets it, faults and all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronostream_lab.sim.camera import Rendering, pinhole, render
from chronostream_lab.sim.detector import Spells, detect
from chronostream_lab.sim.faults import (
    REALISTIC,
    Faults,
    degrade_color,
    degrade_depth,
    jitter,
    miscalibration,
)
from chronostream_lab.sim.world import ROBOT, World
from chronostream_memory.geometry.arrays import DepthImage, Mask, Pose, RgbImage
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame


@dataclass(frozen=True)
class Shot:
    """One capture. `truth` is for scoring; the rest is what a device would report, computed when first read.

    The faults depend on the seed and the time alone, so a shot is the same at any frame rate.
    """

    t: float
    truth: Rendering
    faults: Faults
    seed: int

    @property
    def intrinsics(self) -> Intrinsics:
        return self.truth.intrinsics

    @cached_property
    def world_from_camera(self) -> Pose:
        error = miscalibration(self.faults, self.seed).true_from_reported
        return jitter(self.truth.world_from_camera @ error, self.faults, self._rng(0))

    @cached_property
    def depth_m(self) -> DepthImage:
        nearness = self.truth.nearness / np.float32(miscalibration(self.faults, self.seed).depth_scale)
        dark = self.truth.dark if self.faults.dark_holes else None
        return degrade_depth(nearness, dark, self.faults, self._rng(1))

    @cached_property
    def rgb(self) -> RgbImage:
        return degrade_color(self.truth.rgb, self.faults, self._rng(2))

    @cached_property
    def detections(self) -> list[Detection]:
        return detect(self.truth, self.faults, self._rng(3), Spells(self.seed, self.t))

    @cached_property
    def ignore(self) -> Mask | None:
        """The robot and hands, if any of them is in view."""
        if ROBOT not in self.truth.world.geom_owners:
            return None
        mask = self.truth.robot
        return mask if mask.any() else None

    def frame(self, *, color: bool = True, keyframe: bool = False, camera: str = "main") -> Frame:
        """As the fold and the perceivers take it."""
        depth, picture = Depth(self.depth_m, self.intrinsics), Color(self.rgb) if color else None
        return Frame(self.t, self.world_from_camera, depth, picture, camera, keyframe, ignore=self.ignore)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng((self.seed, round(self.t * 1000), stream))


class Sensor:
    """A camera in a world. Set `world_from_camera` to move it."""

    def __init__(
        self,
        world: World,
        world_from_camera: Pose,
        faults: Faults = REALISTIC,
        seed: int = 0,
        intrinsics: Intrinsics | None = None,
    ) -> None:
        self.world = world
        self.world_from_camera = world_from_camera
        self.faults = faults
        self.seed = seed
        self.intrinsics = intrinsics or pinhole()

    def capture(self) -> Shot:
        view = render(self.world, self.intrinsics, self.world_from_camera)
        return Shot(self.world.t, view, self.faults, self.seed)
