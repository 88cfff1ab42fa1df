"""Oriented boxes."""

import itertools
import math

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Points, Pose, QuaternionXYZW, Vec3, vec3
from chronostream_memory.geometry.poses import (
    NO_ROTATION,
    quaternion_xyzw,
    rotation_matrix,
    transform,
    yaw_quaternion,
)

_UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


class Box(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`size` is the full length along each of the box's own axes. Upright unless a client gave it."""

    center: Vec3
    size: Vec3
    quaternion_xyzw: QuaternionXYZW = NO_ROTATION

    @classmethod
    def upright(cls, center: ArrayLike, size: ArrayLike, yaw_rad: float = 0.0) -> "Box":
        return cls(vec3(np.asarray(center)), vec3(np.asarray(size)), yaw_quaternion(yaw_rad))

    @property
    def axes(self) -> Floats:
        """The box's axes, as columns."""
        return rotation_matrix(self.quaternion_xyzw)

    @property
    def yaw_rad(self) -> float:
        """The heading of the box's x axis."""
        x, y, z, w = self.quaternion_xyzw
        return math.atan2(2 * (x * y + z * w), w * w + x * x - y * y - z * z)

    @property
    def height_m(self) -> float:
        """Its extent along z, however it is turned."""
        x, y, z, w = self.quaternion_xyzw
        if x == y == 0:
            return self.size[2]
        rises = (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y))
        return sum(abs(rise) * side for rise, side in zip(rises, self.size, strict=True))

    @property
    def bottom_m(self) -> float:
        x, y, _, _ = self.quaternion_xyzw
        return self.center[2] - (self.height_m if x or y else self.size[2]) / 2

    @property
    def top_m(self) -> float:
        x, y, _, _ = self.quaternion_xyzw
        return self.center[2] + (self.height_m if x or y else self.size[2]) / 2

    @property
    def radius_m(self) -> float:
        """Of the sphere through its corners."""
        return math.hypot(*self.size) / 2

    @property
    def volume_m3(self) -> float:
        return math.prod(self.size)

    def corners(self) -> Points:
        corners: Points = (_UNIT_CORNERS * self.size) @ self.axes.T + self.center
        return corners

    def local(self, points: ArrayLike) -> Points:
        """Points along the box's own axes, measured from its centre."""
        local: Points = (np.asarray(points) - self.center) @ self.axes
        return local

    def nearest_to(self, points: ArrayLike) -> Points:
        """For each point, the nearest point of the solid box."""
        half = np.asarray(self.size) / 2
        nearest: Points = np.clip(self.local(points), -half, half) @ self.axes.T + self.center
        return nearest

    def shifted(self, offset_m: ArrayLike) -> "Box":
        return Box(vec3(np.add(self.center, offset_m)), self.size, self.quaternion_xyzw)

    def transformed(self, a_from_b: Pose) -> "Box":
        turned = quaternion_xyzw(a_from_b[:3, :3] @ self.axes)
        return Box(vec3(transform(a_from_b, self.center)), self.size, turned)
