"""Exact distances between the surfaces of boxes in any orientation."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.preemption import yielding

_SIGNS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_STARTS, _ENDS = np.array(
    [(a, b) for a, b in itertools.combinations(_SIGNS, 2) if np.count_nonzero(a != b) == 1]
).swapaxes(0, 1)
"""The twelve edges of the cube from -1 to 1."""
_END_ROUNDS, _END_TOLERANCE_M = 24, 1e-4
_AT_ONCE = 64


def gap_m(first: Box, second: Box) -> float:
    """The distance between the nearest surfaces; 0 if the solids touch or overlap."""
    return float(gaps_m([first], second)[0])


def gaps_m(boxes: Sequence[Box], other: Box, *, exact_to_m: float = math.inf) -> Floats:
    """`gap_m` from each box. For one surely farther than `exact_to_m`, a lower bound above that."""
    if not boxes:
        return np.empty(0)
    if len(boxes) > _AT_ONCE:  # Each takes 20 kB while it is worked out.
        parts = (boxes[first : first + _AT_ONCE] for first in range(0, len(boxes), _AT_ONCE))
        return np.concatenate([gaps_m(part, other, exact_to_m=exact_to_m) for part in yielding(parts)])
    offsets = np.array([box.center for box in boxes]) - other.center
    halves, other_half = np.array([box.size for box in boxes]) / 2, np.array(other.size) / 2
    gaps: Floats = np.linalg.norm(offsets, axis=1) - np.linalg.norm(halves, axis=1) - other.radius_m
    close = np.flatnonzero(gaps <= exact_to_m)
    if not len(close):
        return gaps
    axes, halves = np.array([boxes[index].axes for index in close.tolist()]), halves[close]
    other_in_boxes = -np.einsum("nji,nj->ni", axes, offsets[close])
    if not other_half.any():
        gaps[close] = np.linalg.norm(_outside(other_in_boxes, halves), axis=1)
        return gaps
    if exact_to_m < math.inf:
        # Their shadows on the line between the centres give a far tighter bound than their spheres.
        apart_m = np.linalg.norm(offsets[close], axis=1)
        shadows = (np.abs(other_in_boxes) * halves).sum(1) + np.abs(offsets[close] @ other.axes) @ other_half
        gaps[close] = apart_m - shadows / np.maximum(apart_m, 1e-12)
        still = gaps[close] <= exact_to_m
        close, axes, halves, other_in_boxes = close[still], axes[still], halves[still], other_in_boxes[still]
        if not len(close):
            return gaps
    # Whether two convex solids are apart or overlap, some nearest pair of points has one on an edge.
    other_from_boxes = other.axes.T @ axes
    # Both ways in one call, since for a few boxes the cost is all in numpy's overheads.
    both_ways = _edges_to_box(
        np.concatenate([offsets[close] @ other.axes, other_in_boxes]),
        np.concatenate([other_from_boxes * halves[:, None], other_from_boxes.swapaxes(1, 2) * other_half]),
        np.concatenate([np.broadcast_to(other_half, halves.shape), halves]),
    )
    gaps[close] = both_ways.reshape(2, -1).min(axis=0)
    return gaps


def _outside(points: Floats, half: Floats) -> Floats:
    beyond: Floats = points - np.minimum(np.maximum(points, -half), half)
    return beyond


def _edges_to_box(centers: Floats, half_axes: Floats, half: Floats) -> Floats:
    """The least distance from the edges of each of N boxes to its own axis-aligned box at the origin.

    Along an edge the squared distance is convex, and its slope is linear between the points where the
    edge crosses the planes of the faces. So the least lies where the slope, interpolated, is zero.
    """
    starts = centers[:, None] + _STARTS @ half_axes.swapaxes(1, 2)
    runs = (_ENDS - _STARTS) @ half_axes.swapaxes(1, 2)
    half = half[:, None]
    safe = np.where(np.abs(runs) < 1e-15, 1.0, runs)
    ends = np.broadcast_to((0.0, 1.0), (*runs.shape[:2], 2))
    knots = np.sort(np.concatenate([ends, (-half - starts) / safe, (half - starts) / safe], 2).clip(0, 1))
    beyond = _outside(starts[:, :, None] + knots[..., None] * runs[:, :, None], half[:, :, None])
    slopes = (beyond @ runs[..., None])[..., 0]
    after = (slopes < 0).sum(axis=2, keepdims=True).clip(1, knots.shape[2] - 1)
    pair = np.concatenate([after - 1, after], 2)
    (near, far), (falling, rising) = (
        np.moveaxis(np.take_along_axis(a, pair, 2), 2, 0) for a in (knots, slopes)
    )
    share = (-falling / np.maximum(rising - falling, 1e-30)).clip(0, 1)
    nearest = starts + (near + share * (far - near))[..., None] * runs
    least: Floats = np.linalg.norm(_outside(nearest, half), axis=2).min(axis=1)
    return least


def floor_gap_m(first: Box, second: Box) -> float:
    """The distance between the two footprints."""
    differences = (first.corners()[:, None, :2] - second.corners()[:, :2]).reshape(-1, 2)
    return float(_outline_gaps_m(differences, np.zeros((1, 2)))[0])


def floor_gaps_m(box: Box, points: Floats) -> Floats:
    """The distance over the floor from each point to the box's footprint."""
    return _outline_gaps_m(box.corners()[:, :2] - box.center[:2], points[:, :2] - box.center[:2])


def _outline_gaps_m(corners: Floats, points: Floats) -> Floats:
    hull = cv2.convexHull(corners.astype(np.float32))
    return np.array([max(0.0, -cv2.pointPolygonTest(hull, point, True)) for point in points.tolist()])


def vertical_gap_m(first: Box, second: Box) -> float:
    return max(0.0, first.bottom_m - second.top_m, second.bottom_m - first.top_m)


def gap_ends(first: Box, second: Box, along: str) -> tuple[Vec3, Vec3]:
    """A line to draw for the gap. Between faces that are nearly parallel, it may be a little long."""
    if along == "vertical":
        x, y, _ = min(first, second, key=lambda box: box.radius_m).center
        z_m = min(max(second.center[2], first.bottom_m), first.top_m)
        return (x, y, z_m), (x, y, min(max(z_m, second.bottom_m), second.top_m))
    if along == "floor":
        z_m = min(first.bottom_m, second.bottom_m)
        first, second = (
            Box((*box.center[:2], z_m), box.size, box.quaternion_xyzw) for box in (first, second)
        )
    end = np.add(first.center, second.center) / 2
    for _ in range(_END_ROUNDS):
        start, before = first.nearest_to(end), end
        if math.dist(end := second.nearest_to(start), before) < _END_TOLERANCE_M:
            break
    return vec3(start), vec3(end)
