"""The perfect camera: what is truly at each pixel."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chronostream_lab.sim import rays
from chronostream_lab.sim.world import ROBOT, SCENERY, World
from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Pose, RgbImage
from chronostream_memory.geometry.camera import Intrinsics

LIGHT = np.array([-0.38, 0.26, 0.89])
"""Towards the lamp, in the world."""
DARK_ALBEDO = 0.2


def pinhole(width: int = 320, height: int = 240, horizontal_fov_deg: float = 58.0) -> Intrinsics:
    focal = width / 2 / math.tan(math.radians(horizontal_fov_deg) / 2)
    return Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)


def look_along(eye: ArrayLike, heading_rad: float, pitch_rad: float, roll_rad: float = 0.0) -> Pose:
    """World from camera, in OpenCV's axes. Heading is anticlockwise from +x; a negative pitch looks down."""
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    level, rise = math.cos(pitch_rad), math.sin(pitch_rad)
    right, down = np.array([sin, -cos, 0.0]), np.array([cos * rise, sin * rise, -level])
    pose = np.eye(4)
    pose[:3, 0] = right * math.cos(roll_rad) + down * math.sin(roll_rad)
    pose[:3, 1] = down * math.cos(roll_rad) - right * math.sin(roll_rad)
    pose[:3, 2], pose[:3, 3] = (cos * level, sin * level, rise), eye
    return pose


def look_at(eye: ArrayLike, target: ArrayLike) -> Pose:
    x, y, z = np.subtract(target, eye)
    return look_along(eye, math.atan2(y, x), math.atan2(z, math.hypot(x, y)))


@dataclass(frozen=True)
class Rendering:
    """One rendering. What is derived from it is computed when first read."""

    world: World
    intrinsics: Intrinsics
    world_from_camera: Pose
    nearness: NDArray[np.float32]
    geoms: NDArray[np.int16]
    brightness: NDArray[np.uint8]

    @cached_property
    def depth_m(self) -> DepthImage:
        depth_m: DepthImage = np.divide(
            1, self.nearness, where=self.nearness > 0, out=np.zeros_like(self.nearness)
        )
        return depth_m

    @cached_property
    def owners(self) -> NDArray[np.int16]:
        """For each pixel an index into `world.objects`, `SCENERY` or `ROBOT`."""
        return np.append(self.world.geom_owners, np.int16(SCENERY)).take(self.geoms)

    @cached_property
    def pixel_counts(self) -> Ints:
        """How many pixels show each of `world.objects`."""
        owners = self.owners
        return np.bincount(owners[owners >= 0], minlength=len(self.world.objects))

    @cached_property
    def rgb(self) -> RgbImage:
        palette = np.round(self.world.model.geom_rgba[:, :3] * 255).astype(np.uint8)
        shade = cv2.cvtColor(self.brightness, cv2.COLOR_GRAY2RGB)
        return np.asarray(cv2.multiply(palette.take(self.geoms, axis=0), shade, scale=1 / 255), np.uint8)

    @property
    def dark(self) -> Mask:
        """Surfaces that absorb a depth camera's light."""
        dark: Mask = (self.world.model.geom_rgba[:, :3].max(axis=1) < DARK_ALBEDO).take(self.geoms)
        return dark

    def mask(self, id: str) -> Mask:
        mask: Mask = self.owners == [thing.id for thing in self.world.objects].index(id)
        return mask

    @property
    def robot(self) -> Mask:
        mask: Mask = self.owners == ROBOT
        return mask


class Solids(NamedTuple):
    """Geoms, frozen where they stood at one moment."""

    kinds: Ints
    sizes: Floats
    centers: Floats
    rotations: Floats

    @classmethod
    def of(cls, world: World, geoms: Ints | slice = slice(None)) -> "Solids":
        model, data = world.model, world.data
        rotations = data.geom_xmat[geoms].reshape(-1, 3, 3).copy()
        return cls(model.geom_type[geoms], model.geom_size[geoms], data.geom_xpos[geoms].copy(), rotations)

    def cast(self, world_from_camera: Pose, xs: Floats, ys: Floats) -> tuple[Any, Any, Any]:
        rotation, eye = world_from_camera[:3, :3], world_from_camera[:3, 3]
        centers = (self.centers - eye) @ rotation
        axes = np.ascontiguousarray(self.rotations.transpose(0, 2, 1) @ rotation)
        buffers: tuple[Any, Any, Any] = rays.cast(
            self.kinds, self.sizes, centers, axes, LIGHT @ rotation, xs, ys
        )
        return buffers


@cache
def pixel_rays(intrinsics: Intrinsics) -> tuple[Floats, Floats]:
    """Each column's x and each row's y, at a depth of 1."""
    xs = (np.arange(intrinsics.width) - intrinsics.cx) / intrinsics.fx
    return xs, (np.arange(intrinsics.height) - intrinsics.cy) / intrinsics.fy


def render(world: World, intrinsics: Intrinsics, world_from_camera: Pose) -> Rendering:
    buffers = Solids.of(world).cast(world_from_camera, *pixel_rays(intrinsics))
    return Rendering(world, intrinsics, world_from_camera, *buffers)
