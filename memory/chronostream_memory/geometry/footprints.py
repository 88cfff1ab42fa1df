"""Boxes as seen from above."""

import math

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel, subroutine

_THINNEST_M = 1e-4
"""A face seen edge on still has a footprint."""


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
    (x, y, _), (length, width, _) = first.center, first.size
    (other_x, other_y, _), (other_length, other_width, _) = second.center, second.size
    dx, dy = float(other_x - x), float(other_y - y)
    if 2 * math.hypot(dx, dy) > math.hypot(length, width) + math.hypot(other_length, other_width):
        return 0.0
    return _shared_area(
        dx, dy, length / 2, width / 2, first.yaw_rad, other_length / 2, other_width / 2, second.yaw_rad
    )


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
def _shared_area(
    dx: float,
    dy: float,
    reach_x: float,
    reach_y: float,
    yaw: float,
    other_x: float,
    other_y: float,
    other_yaw: float,
) -> float:
    """Green's theorem around the second rectangle, with its outline squeezed into the first."""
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
