"""The one box type. `footprints` has what shows of a box from above, and `contact` how two of them meet."""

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

ELONGATED = 1.25
"""The ratio of length to width above which a box points one way."""
TILTED_DEG = 12.0
"""A box with no axis this near to the vertical is tilted. A fit can be off by nearly as much."""

_UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


class Box(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`size` is the full length along each of its own axes. A fitted one is upright unless it leans."""

    center: Vec3
    size: Vec3
    quaternion_xyzw: QuaternionXYZW = NO_ROTATION

    @classmethod
    def upright(cls, center: ArrayLike, size: ArrayLike, yaw_rad: float = 0.0) -> "Box":
        return cls(vec3(np.asarray(center)), vec3(np.asarray(size)), yaw_quaternion(yaw_rad))

    @property
    def xy(self) -> Floats:
        return np.array(self.center[:2])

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
    def long_yaw_rad(self) -> float:
        """The heading of an upright box's longer side."""
        return self.yaw_rad + (0.0 if self.size[0] >= self.size[1] else math.pi / 2)

    @property
    def length_m(self) -> float:
        """The longer of the two sides that lie most nearly level."""
        return max(self._level_sides_m())

    @property
    def width_m(self) -> float:
        return min(self._level_sides_m())

    @property
    def elongated(self) -> bool:
        return self.length_m > ELONGATED * self.width_m

    @property
    def height_m(self) -> float:
        """Its extent along z, however it is turned."""
        if self.is_level:
            return self.size[2]
        return sum(rise * side for rise, side in zip(self._rises(), self.size, strict=True))

    @property
    def is_level(self) -> bool:
        """Whether its own z is the map's."""
        return self.quaternion_xyzw[0] == self.quaternion_xyzw[1] == 0

    @property
    def is_tilted(self) -> bool:
        return max(self._rises()) < math.cos(math.radians(TILTED_DEG))

    @property
    def leans(self) -> bool:
        """Whether it is tilted in a way that shows. A ball's box, or a lying can's, may be turned anyhow."""
        sine, cosine = math.sin(math.radians(TILTED_DEG)), math.cos(math.radians(TILTED_DEG))
        short, middle, long = sorted(range(3), key=self.size.__getitem__)
        distinct = [long] * (self.size[long] > ELONGATED * self.size[middle])
        distinct += [short] * (self.size[middle] > ELONGATED * self.size[short])
        return any(sine < self._rises()[axis] < cosine for axis in distinct)

    @property
    def bottom_m(self) -> float:
        return self.center[2] - self.height_m / 2

    @property
    def top_m(self) -> float:
        return self.center[2] + self.height_m / 2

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

    def distance_m(self, point: Vec3) -> float:
        return math.dist(self.nearest_to(point), point)

    def resized(self, along_x_m: float, along_y_m: float) -> "Box":
        return Box(self.center, (along_x_m, along_y_m, self.size[2]), self.quaternion_xyzw)

    def shifted(self, offset_m: ArrayLike) -> "Box":
        return Box(vec3(np.add(self.center, offset_m)), self.size, self.quaternion_xyzw)

    def transformed(self, a_from_b: Pose) -> "Box":
        turned = quaternion_xyzw(a_from_b[:3, :3] @ self.axes)
        return Box(vec3(transform(a_from_b, self.center)), self.size, turned)

    def _rises(self) -> Vec3:
        """How steeply each of its axes stands: 0 level, 1 vertical."""
        x, y, z, w = self.quaternion_xyzw
        return abs(2 * (x * z - y * w)), abs(2 * (y * z + x * w)), abs(1 - 2 * (x * x + y * y))

    def _level_sides_m(self) -> tuple[float, ...]:
        if self.is_level:
            return self.size[:2]
        steepest = max(range(3), key=self._rises().__getitem__)
        return self.size[:steepest] + self.size[steepest + 1 :]
