"""Placing a rectangle from its box in a picture, on the plane that the depth in and round that box gives.

So a black door lies in its frame, a window between its bars, and a steel sink in its worktop.
"""

import math
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import pictures
from chronostream_memory.geometry.arrays import Floats, Mask, Points
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.pictures import Picture
from chronostream_memory.geometry.planes import levels

THICKNESS_M = 0.04
_FEWEST_POINTS = 30
_UPRIGHT_SHARE, _LEVEL_SHARE = 0.3, 0.25  # Of the readings, which the plane must take in.
_YAWS = np.linspace(0, math.pi, 60, endpoint=False)
_BINS = 200  # Each as wide as a panel is thick.
_LEAST_STRETCH = 2.0  # From above, a wall's points are this much longer than wide. A post's are not.
_RECESS_M, _MOST_BEHIND, _LEAST_SPREAD = 0.15, 0.25, 0.45
_GRAZING = 0.2  # Below this cosine between a ray and the normal, a pixel's error is metres along the plane.
_ROUNDS, _DAMPING = 3, 0.6
_LEAST_GROWTH_RATE = 0.5
_OFF_PLANE_M, _ASKEW = 0.2, math.sin(math.radians(30))


class Panel(NamedTuple):
    box: Box
    ends: Points
    """Where the middle of each side of the picture's box lies."""
    cut: Mask
    """Which of those sides are the picture's edge."""


def upright(picture: Picture, box: Floats, readings: Points, *, is_glazed: bool) -> Panel | None:
    """By a Hough transform of the readings, seen from above. Its y points away from the camera."""
    if len(readings) < _FEWEST_POINTS:
        return None
    plan = readings[:, :2] - np.median(readings[:, :2], axis=0)
    offsets = plan @ np.array([np.cos(_YAWS), np.sin(_YAWS)]) / THICKNESS_M + _BINS / 2
    bins = offsets.clip(0, _BINS - 1).astype(int)
    counts = np.bincount((bins + _BINS * np.arange(len(_YAWS))).ravel(), minlength=_BINS * len(_YAWS))
    counts = counts.reshape(-1, _BINS)
    pairs = counts[:, 1:-2] + counts[:, 2:-1]  # The two outermost hold whatever lies beyond.
    yaw, first = np.unravel_index(pairs.argmax(), pairs.shape)
    members = readings[np.isin(bins[:, yaw] - first, (1, 2))].astype(float)
    if len(members) < _UPRIGHT_SHARE * len(readings):
        return None
    (across, along), axes = np.linalg.eigh(np.cov(members[:, :2].T))
    if along <= _LEAST_STRETCH**2 * across:
        return None
    through, normal = members.mean(axis=0), np.array([*axes[:, 0], 0.0])
    normal *= math.copysign(1.0, (picture.eye - through) @ normal)
    # What stands before it has a plane too, but fills one corner of the box, and has the rest behind it.
    if not is_glazed and ((through - readings) @ normal > _RECESS_M).mean() > _MOST_BEHIND:
        return None
    if pictures.iou(picture.outline(members), box) < _LEAST_SPREAD:
        return None
    return _on_plane(picture, box, normal, through, math.atan2(normal[0], -normal[1]))


def level(picture: Picture, box: Floats, readings: Points) -> Panel | None:
    least = max(_FEWEST_POINTS, int(_LEVEL_SHARE * len(readings)))
    if not (found := levels(readings, THICKNESS_M / 2, least, 1)):
        return None
    # A worktop runs the way that its readings do, and what is set in it is square to that.
    x, y = np.linalg.eigh(np.cov(found[0].points[:, :2].T)).eigenvectors[:, 1]
    return _on_plane(picture, box, np.array([0, 0, 1.0]), np.array([0, 0, found[0].z_m]), math.atan2(y, x))


def blended(known: Box, seen: Panel, rate: float) -> Box:
    """Each side moves towards where it was seen. One that was cut can only move outwards."""
    ends, half, thin = known.local(seen.ends), np.divide(known.size, 2), _thin_axis(known)
    sides = []
    for outwards in (-1, 1):
        beyond_m = (outwards * ends).max(axis=0) - half
        cut = seen.cut[(outwards * ends).argmax(axis=0)]
        shift_m = np.where(cut, max(rate, _LEAST_GROWTH_RATE) * np.maximum(beyond_m, 0), rate * beyond_m)
        shift_m[thin] = rate * outwards * ends[:, thin].mean()
        sides.append(outwards * (half + shift_m))
    turn_rad = math.remainder(seen.box.yaw_rad - known.yaw_rad, math.pi) if thin == 1 else 0.0
    return _between(known, sides[0], sides[1], known.yaw_rad + rate * turn_rad)


def joined(first: Box, second: Box) -> Box:
    """The panel in the first one's plane that takes in both."""
    corners, thin = first.local(np.concatenate([first.corners(), second.corners()])), _thin_axis(first)
    corners[:, thin] = 0
    return _between(first, corners.min(axis=0), corners.max(axis=0), first.yaw_rad)


def are_coplanar(first: Box, second: Box) -> bool:
    thin = _thin_axis(first)
    is_askew = thin == 1 and abs(math.sin(first.yaw_rad - second.yaw_rad)) > _ASKEW
    return not is_askew and abs(first.local(second.center)[thin]) < _OFF_PLANE_M


def area_m2(panel: Box) -> float:
    return panel.volume_m3 / THICKNESS_M


def deepened(box: Box, depth_m: float, *, is_level: bool) -> Box:
    """With the same front, or the same top, and so much behind it. At 0, it is a panel again."""
    axis, size = 2 if is_level else 1, list(box.size)
    growth_m = max(depth_m, THICKNESS_M) - size[axis]
    size[axis] += growth_m
    inwards = -box.axes[:, axis] if is_level else box.axes[:, axis]
    return Box.upright(box.center + inwards * growth_m / 2, size, box.yaw_rad)


def _thin_axis(panel: Box) -> int:
    return 2 if panel.size[2] < panel.size[1] else 1


def _on_plane(picture: Picture, box: Floats, normal: Floats, through: Floats, yaw_rad: float) -> Panel | None:
    """In perspective a rectangle's box is not that of its sides' middles, so the aim is corrected."""
    cut, aim = pictures.cut_sides(box), box
    for _ in range(_ROUNDS):
        rays = picture.rays(pictures.side_middles(aim))
        if (np.abs(rays @ normal) < _GRAZING * np.linalg.norm(rays, axis=1)).any():
            return None
        depths_m = (through - picture.eye) @ normal / (rays @ normal)
        if depths_m.min() <= 0 or not pictures.area(aim):
            return None
        ends = picture.eye + rays * depths_m[:, None]
        frame = Box.upright(ends.mean(axis=0), (0, 0, 0), yaw_rad)
        panel = _between(frame, frame.local(ends).min(axis=0), frame.local(ends).max(axis=0), yaw_rad)
        aim = aim + _DAMPING * ~cut * (box - picture.outline(panel.corners()))
    return Panel(panel, ends, cut) if sorted(panel.size)[1] > 2 * THICKNESS_M else None


def _between(frame: Box, low: Floats, high: Floats, yaw_rad: float) -> Box:
    center = frame.center + frame.axes @ ((low + high) / 2)
    return Box.upright(center, np.maximum(high - low, THICKNESS_M), yaw_rad)
