"""Boxes as seen from above."""

import math

import cv2

from chronostream_memory.geometry.arrays import Vec2, Vec3
from chronostream_memory.geometry.boxes import Box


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
    offset = (second.center[0] - first.center[0], second.center[1] - first.center[1])
    if math.hypot(*offset) > (math.hypot(*first.size[:2]) + math.hypot(*second.size[:2])) / 2:
        return 0.0
    _, corners = cv2.rotatedRectangleIntersection(_in_mm(first, (0, 0)), _in_mm(second, offset))
    return 0.0 if corners is None or len(corners) < 3 else cv2.contourArea(cv2.convexHull(corners)) / 1e6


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


def _in_mm(box: Box, center: Vec2) -> tuple[Vec2, Vec2, float]:
    # OpenCV's tolerances suit pixels, which are nearer to millimetres than to metres.
    size = (max(box.size[0] * 1e3, 0.1), max(box.size[1] * 1e3, 0.1))
    return (center[0] * 1e3, center[1] * 1e3), size, math.degrees(box.yaw_rad)
