"""What a set of points covers, seen from above."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.compiled import kernel

_MOST_POINTS = 700
_COMPASS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)], np.float32)


class Outline:
    """The convex hull of some points' x and y, and the smallest rectangle round it."""

    def __init__(self, points: Floats, thinned: bool = True) -> None:
        self.hull = hull_of(points, 1 + len(points) // _MOST_POINTS if thinned else 1)
        self.center, (length, width), angle_deg = cv2.minAreaRect(self.hull)
        if length < width:
            length, width, angle_deg = width, length, angle_deg + 90
        self.length_m, self.width_m, self._heading_rad = length, width, math.radians(angle_deg)

    @cached_property
    def diameter_m(self) -> float:
        return 2 * cv2.minEnclosingCircle(self.hull)[1]

    @cached_property
    def is_round(self) -> bool:
        # A disc fills 79% of its rectangle, and a square 64% of its circle.
        area = cv2.contourArea(self.hull)
        return area < 0.855 * self.length_m * self.width_m and area > 0.76 * math.pi * self.diameter_m**2 / 4

    def inset_m(self, points: Floats) -> Floats:
        """How far inside the rectangle each point is."""
        insets_m = np.empty(len(points), np.float32)
        x, y = self.center
        _insets(points, x, y, self._heading_rad, self.length_m, self.width_m, insets_m)
        return insets_m


def hull_of(points: Floats, stride: int = 1) -> NDArray[np.float32]:
    """The convex hull of the x and y of every `stride`th point. `points` are float32."""
    x, y = points[::stride, :2].T.copy()
    outer = np.empty((len(x), 2), np.float32)
    count = _outer_points(x, y, np.zeros(len(x), bool), outer)
    return np.asarray(cv2.convexHull(outer[:count]), np.float32)[:, 0]


@kernel
def _outer_points(x: Floats, y: Floats, is_outer: Mask, outer: Floats) -> int:
    """Most points lie inside the octagon of the extreme ones, and leaving them out spares the hull a sort."""
    start = 0
    for side in range(len(_COMPASS) + 1):
        east, north = _COMPASS[side % len(_COMPASS), 0], _COMPASS[side % len(_COMPASS), 1]
        end, farthest = 0, east * x[0] + north * y[0]
        for index in range(len(x)):
            if east * x[index] + north * y[index] > farthest:
                end, farthest = index, east * x[index] + north * y[index]
        is_outer[end] = True
        if side > 0 and end != start:
            start_x, start_y, along_x, along_y = x[start], y[start], x[end] - x[start], y[end] - y[start]
            for index in range(len(x)):
                is_outer[index] |= along_x * (y[index] - start_y) < along_y * (x[index] - start_x)
        start = end
    count = 0
    for index in range(len(x)):
        outer[count, 0], outer[count, 1] = x[index], y[index]
        count += is_outer[index]
    return count


@kernel
def _insets(
    points: Floats, x: float, y: float, heading_rad: float, length_m: float, width_m: float, insets_m: Floats
) -> None:
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    for index in range(len(points)):
        dx, dy = points[index, 0] - x, points[index, 1] - y
        insets_m[index] = min(length_m / 2 - abs(cos * dx + sin * dy), width_m / 2 - abs(cos * dy - sin * dx))
