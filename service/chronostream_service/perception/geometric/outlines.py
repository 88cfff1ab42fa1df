"""What a set of points covers, seen from above."""

import math
from functools import cached_property

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec2
from chronostream_memory.geometry.compiled import kernel, subroutine

_MOST_POINTS = 700


class Outline:
    """The convex hull of some points' x and y, and the smallest rectangle round it."""

    def __init__(self, points: Floats, thinned: bool = True) -> None:
        self.hull = hull_of(points, 1 + len(points) // _MOST_POINTS if thinned else 1)
        self.center, self.length_m, self.width_m, self._heading_rad = _smallest_rectangle(self.hull)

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
        return _insets(points, *self.center, self._heading_rad, self.length_m, self.width_m)


@kernel
def hull_of(points: Floats, stride: int) -> Floats:
    """The convex hull of the x and y of every `stride`th point, by quickhull.

    A frame has hundreds of small hulls, and OpenCV's takes several times as long over each.
    """
    count, first = (len(points) + stride - 1) // stride, 0
    xy, hull = np.empty((count, 2), np.float32), np.empty((count + 2, 2), np.float32)
    last = first
    for i in range(count):
        xy[i, 0], xy[i, 1] = points[i * stride, 0], points[i * stride, 1]
        first = i if (xy[i, 0], xy[i, 1]) < (xy[first, 0], xy[first, 1]) else first
        last = i if (xy[i, 0], xy[i, 1]) > (xy[last, 0], xy[last, 1]) else last
    # Each edge still to be drawn: where it ends, and the rows of `xy` that lie outside it.
    ends, rows = np.empty((count + 2, 2), np.float32), np.empty((count + 2, 2), np.int64)
    here = ends[0, 0], ends[0, 1] = xy[first, 0], xy[first, 1]
    rows[0, 0], rows[0, 1], edge, corners = 0, count, 0, 0
    while edge >= 0:
        end, start, stop = (ends[edge, 0], ends[edge, 1]), rows[edge, 0], rows[edge, 1]
        if start == stop:
            hull[corners, 0], hull[corners, 1] = here
            here, edge, corners = end, edge - 1, corners + 1
            continue
        peak = last if here == end else _farthest_outside(xy, start, stop, here, end)
        between = xy[peak, 0], xy[peak, 1]
        middle = _move_up_outside(xy, start, stop, here, between)
        rows[edge, 0], rows[edge, 1] = middle, _move_up_outside(xy, middle, stop, between, end)
        edge += 1
        (ends[edge, 0], ends[edge, 1]), rows[edge, 0], rows[edge, 1] = between, start, middle
    return hull[:corners]


@subroutine
def _outside(x: float, y: float, start: Vec2, end: Vec2) -> float:
    """Above 0 to the right of an edge. In doubles, it is exactly 0 at both its ends."""
    x0, y0 = np.float64(start[0]), np.float64(start[1])
    return float((x - x0) * (end[1] - y0) - (y - y0) * (end[0] - x0))


@subroutine
def _farthest_outside(xy: Floats, first: int, stop: int, start: Vec2, end: Vec2) -> int:
    peak, most = first, 0.0
    for i in range(first, stop):
        reach = _outside(xy[np.uint64(i), 0], xy[np.uint64(i), 1], start, end)
        peak, most = i if reach > most else peak, max(most, reach)
    return peak


@subroutine
def _move_up_outside(xy: Floats, first: int, stop: int, start: Vec2, end: Vec2) -> int:
    """Moves the rows outside an edge to the front, with no branch to mispredict. Says where they stop."""
    for i in range(first, stop):
        row, front = np.uint64(i), np.uint64(first)
        x, y = xy[row, 0], xy[row, 1]
        xy[row, 0], xy[row, 1] = xy[front, 0], xy[front, 1]
        xy[front, 0], xy[front, 1] = x, y
        first += _outside(x, y, start, end) > 0
    return first


@kernel
def _smallest_rectangle(hull: Floats) -> tuple[Vec2, float, float, float]:
    """Its centre, length, width and heading. One of its sides lies along an edge of the hull."""
    center_x, center_y, least_m2 = np.float64(hull[0, 0]), np.float64(hull[0, 1]), np.inf
    length_m = width_m = heading_rad = 0.0
    for edge in range(len(hull)):
        x0, y0 = np.float64(hull[edge - 1, 0]), np.float64(hull[edge - 1, 1])
        run, rise = hull[edge, 0] - x0, hull[edge, 1] - y0
        edge_m = math.sqrt(run * run + rise * rise)
        if edge_m == 0:
            continue
        dx, dy, back, ahead, aside = run / edge_m, rise / edge_m, 0.0, 0.0, 0.0
        for i in range(len(hull)):
            x, y = hull[i, 0] - x0, hull[i, 1] - y0
            along = x * dx + y * dy
            back, ahead, aside = min(back, along), max(ahead, along), max(aside, y * dx - x * dy)
        if (ahead - back) * aside < least_m2:
            length_m, width_m, heading_rad = ahead - back, aside, math.atan2(dy, dx)
            middle, least_m2 = (ahead + back) / 2, length_m * width_m
            center_x, center_y = x0 + middle * dx - aside / 2 * dy, y0 + middle * dy + aside / 2 * dx
    if length_m < width_m:
        length_m, width_m, heading_rad = width_m, length_m, heading_rad + math.pi / 2
    return (center_x, center_y), length_m, width_m, heading_rad


@kernel
def _insets(
    points: Floats, x: float, y: float, heading_rad: float, length_m: float, width_m: float
) -> Floats:
    cos, sin, insets_m = math.cos(heading_rad), math.sin(heading_rad), np.empty(len(points), np.float32)
    for index in range(len(points)):
        dx, dy = points[index, 0] - x, points[index, 1] - y
        insets_m[index] = min(length_m / 2 - abs(cos * dx + sin * dy), width_m / 2 - abs(cos * dy - sin * dx))
    return insets_m
