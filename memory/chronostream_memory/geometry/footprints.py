"""Boxes as seen from above."""

import math
from typing import TypeAlias

from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel, subroutine

_THINNEST_M = 1e-4
"""A face seen edge on still has a footprint."""

Footprint: TypeAlias = tuple[float, float, float, float, float]
"""The centre's x and y, half the length, half the width, and the yaw."""


def footprint(box: Box) -> Footprint:
    """Of an upright box."""
    (x, y, _), (length, width, _) = box.center, box.size
    return float(x), float(y), length / 2, width / 2, box.yaw_rad


def levelled(box: Box) -> Box:
    """The upright box around a box in any orientation."""
    x, y, _, _ = box.quaternion_xyzw
    if x == y == 0:
        return box
    axes = box.axes
    flattest = int(abs(axes[2]).argmin())
    yaw_rad = math.atan2(axes[1, flattest], axes[0, flattest])
    size = 2 * abs(Box.upright(box.center, box.size, yaw_rad).local(box.corners())).max(axis=0)
    return Box.upright(box.center, size, yaw_rad)


def area_m2(box: Box) -> float:
    return max(box.size[0] * box.size[1], 1e-8)


def shared_area_m2(first: Box, second: Box) -> float:
    """Of two upright boxes' footprints."""
    return _shared_area(footprint(first), footprint(second))


def shared_volume_m3(first: Box, second: Box) -> float:
    height_m = min(first.top_m, second.top_m) - max(first.bottom_m, second.bottom_m)
    return height_m * shared_area_m2(first, second) if height_m > 0 else 0.0


def beyond_m(box: Box, point: Vec3) -> float:
    """How far a point lies outside an upright box's footprint; negative inside it."""
    dx, dy = point[0] - box.center[0], point[1] - box.center[1]
    cosine, sine = math.cos(box.yaw_rad), math.sin(box.yaw_rad)
    return max(abs(dx * cosine + dy * sine) - box.size[0] / 2, abs(dy * cosine - dx * sine) - box.size[1] / 2)


def spanning(box: Box, bottom_m: float, top_m: float) -> Box:
    """The same footprint between other heights."""
    center = (box.center[0], box.center[1], (bottom_m + top_m) / 2)
    return Box(center, (box.size[0], box.size[1], max(top_m - bottom_m, 0.0)), box.quaternion_xyzw)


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
