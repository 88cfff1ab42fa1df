"""Upright boxes as seen from above: one at a time, or many as the rows of an array."""

import math
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Vec2, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel, subroutine

X, Y, HALF_X, HALF_Y, YAW, BOTTOM, TOP = range(7)
"""The columns of a row."""
Footprint: TypeAlias = tuple[float, float, float, float, float]
"""The first five of them."""

GRAZE_M = 0.003
"""Heights that overlap by less than this are taken to touch: depth cannot tell the two apart."""
_THINNEST_M = 1e-4
"""A face seen edge on still has a footprint."""


def footprint(box: Box) -> Footprint:
    (x, y, _), (length, width, _) = box.center, box.size
    return float(x), float(y), length / 2, width / 2, box.yaw_rad


def levelled(box: Box) -> Box:
    """The upright box around a box in any orientation, turned to its most level side."""
    if box.is_level:
        return box
    axes = box.axes
    x, y, _ = axes[:, abs(axes[2]).round(3).argmin()]
    yaw_rad = math.atan2(y, x)
    return Box.upright(box.center, (*abs(_turn(yaw_rad).T @ axes[:2]) @ box.size, box.height_m), yaw_rad)


def heading(yaw_rad: float) -> Floats:
    return np.array([math.cos(yaw_rad), math.sin(yaw_rad)])


def bearing_rad(start: Box, end: Box) -> float:
    return math.atan2(end.center[1] - start.center[1], end.center[0] - start.center[0])


def to_local(box: Box, xy: ArrayLike) -> Floats:
    local: Floats = (np.asarray(xy) - box.xy) @ _turn(box.yaw_rad)
    return local


def to_map(box: Box, local_xy: ArrayLike) -> Floats:
    xy: Floats = np.asarray(local_xy) @ _turn(box.yaw_rad).T + box.xy
    return xy


def halves_m(box: Box, turned_rad: float = 0.0) -> Floats:
    """Half its extent along the x and y of axes from which it is turned by so much."""
    halves: Floats = abs(_turn(turned_rad)) @ box.size[:2] / 2
    return halves


def radius_m(box: Box) -> float:
    return math.hypot(*box.size[:2]) / 2


def area_m2(box: Box) -> float:
    return max(box.size[0] * box.size[1], 1e-8)


def shared_area_m2(first: Box, second: Box) -> float:
    return _shared_area(footprint(first), footprint(second))


def shared_volume_m3(first: Box, second: Box) -> float:
    height_m = min(first.top_m, second.top_m) - max(first.bottom_m, second.bottom_m)
    return height_m * shared_area_m2(first, second) if height_m > 0 else 0.0


def beyond_m(box: Box, point: Vec2 | Vec3 | Floats) -> float:
    """How far a point lies outside the footprint; negative inside it."""
    dx, dy = point[0] - box.center[0], point[1] - box.center[1]
    cosine, sine = math.cos(box.yaw_rad), math.sin(box.yaw_rad)
    return max(abs(dx * cosine + dy * sine) - box.size[0] / 2, abs(dy * cosine - dx * sine) - box.size[1] / 2)


def spans(box: Box, point: Vec2 | Vec3 | Floats, margin_m: float = 0.0) -> bool:
    """Whether a point lies over the footprint, at least `margin_m` from its edge."""
    return bool(beyond_m(box, point) <= -margin_m)


def spanning(box: Box, bottom_m: float, top_m: float) -> Box:
    """The same footprint between other heights."""
    center = (box.center[0], box.center[1], (bottom_m + top_m) / 2)
    return Box(center, (box.size[0], box.size[1], max(top_m - bottom_m, 0.0)), box.quaternion_xyzw)


def as_rows(boxes: Iterable[Box]) -> Floats:
    return np.array([(*footprint(box), box.bottom_m, box.top_m) for box in boxes], np.float64).reshape(-1, 7)


def from_row(row: Floats) -> Box:
    x, y, half_x, half_y, yaw_rad, bottom_m, top_m = row.tolist()
    return Box.upright((x, y, (bottom_m + top_m) / 2), (2 * half_x, 2 * half_y, top_m - bottom_m), yaw_rad)


def placed(box: Box, xy: ArrayLike, yaw_rad: float, bottom_m: float) -> Floats:
    """Rows of a box stood at one place or many."""
    places = np.atleast_2d(np.asarray(xy))
    rows = np.tile((*footprint(box)[:YAW], yaw_rad, bottom_m, bottom_m + box.height_m), (len(places), 1))
    rows[:, :2] = places
    return rows


def level_gaps_m(first: Floats, second: Floats) -> Floats:
    """N×M gaps between the footprints of rows, by separating axes. Negative: how deep they overlap."""
    a, b = first.T[:, :, None], second.T[:, None, :]
    dx, dy, turn = b[X] - a[X], b[Y] - a[Y], a[YAW] - b[YAW]
    cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))

    def on_axes_of(p: Floats, q: Floats) -> Floats:
        ux, uy = np.cos(p[YAW]), np.sin(p[YAW])
        along = np.abs(dx * ux + dy * uy) - p[HALF_X] - q[HALF_X] * cos - q[HALF_Y] * sin
        across = np.abs(dy * ux - dx * uy) - p[HALF_Y] - q[HALF_X] * sin - q[HALF_Y] * cos
        return np.asarray(np.maximum(along, across))

    return np.asarray(np.maximum(on_axes_of(a, b), on_axes_of(b, a)))


def clearances_m(first: Floats, second: Floats) -> Floats:
    """As `level_gaps_m`, but infinite where one passes over the other."""
    top_m = np.minimum.outer(first[:, TOP], second[:, TOP])
    bottom_m = np.maximum.outer(first[:, BOTTOM], second[:, BOTTOM])
    return np.where(top_m - bottom_m > GRAZE_M, level_gaps_m(first, second), np.inf)


def _turn(yaw_rad: float) -> Floats:
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array([[cos, -sin], [sin, cos]])


@kernel
def overlapping(
    own: Footprint, center: Vec3, radius_m: float, spheres: Floats, others: Floats
) -> list[tuple[int, float]]:
    """The rows whose sphere reaches this one and whose footprint overlaps this one, and by what area."""
    found = []
    for i in range(len(spheres)):
        x, y, z = spheres[i, 0] - center[0], spheres[i, 1] - center[1], spheres[i, 2] - center[2]
        if x * x + y * y + z * z <= (spheres[i, 3] + radius_m) ** 2:
            other = others[i, 0], others[i, 1], others[i, 2], others[i, 3], others[i, 4]
            area_m2 = _shared_area(own, other)
            if area_m2 > 0:
                found.append((i, area_m2))
    return found


@kernel
def _shared_area(first: Footprint, second: Footprint) -> float:
    """Green's theorem around the second rectangle, with its outline squeezed into the first."""
    (reach_x, reach_y, yaw), (other_x, other_y, other_yaw) = first[2:], second[2:]
    dx, dy = second[0] - first[0], second[1] - first[1]
    if math.hypot(dx, dy) > math.hypot(reach_x, reach_y) + math.hypot(other_x, other_y):
        return 0.0
    reach_x, reach_y = max(reach_x, _THINNEST_M / 2), max(reach_y, _THINNEST_M / 2)
    along, across = max(other_x, _THINNEST_M / 2), max(other_y, _THINNEST_M / 2)
    x, y = dx * math.cos(yaw) + dy * math.sin(yaw), dy * math.cos(yaw) - dx * math.sin(yaw)
    ux, uy, area = math.cos(other_yaw - yaw), math.sin(other_yaw - yaw), 0.0
    for _ in range(4):
        x0, y0 = x + along * ux + across * uy, y + along * uy - across * ux
        run, rise = -2 * across * uy, 2 * across * ux
        start, stop = min(max(x0, -reach_x), reach_x), min(max(x0 + run, -reach_x), reach_x)
        if start != stop:
            ends = y0 + rise * (start - x0) / run, y0 + rise * (stop - x0) / run
            area -= (stop - start) * _mean_clamped(ends[0], ends[1], reach_y)
        ux, uy, along, across = -uy, ux, across, along
    return area if area > _THINNEST_M**2 / 100 else 0.0


@subroutine
def _mean_clamped(first: float, last: float, reach: float) -> float:
    """The mean of a straight run of values, each held within `reach` of zero."""
    low, high = min(max(first, -reach), reach), min(max(last, -reach), reach)
    if low == high:
        return low
    return ((low - first) * low + (high - low) * (low + high) / 2 + (last - high) * high) / (last - first)
