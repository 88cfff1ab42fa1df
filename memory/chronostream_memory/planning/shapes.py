"""What a body's points say beyond its box: whether it is round, is open, has a handle, or tapers."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Points
from chronostream_memory.graph import kinds
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.workcell import Workcell

FEWEST_POINTS = 12
_PIXEL_M, _BOX_ERROR_M = 0.002, 0.005
_ROUND_SHARE = 0.9
"""Of an outline's area, handle apart, that its circle must take in. A square's takes in 0.79."""
_STANDS_OUT_M = 0.014
"""From a round body: more than its own voxels do."""
_HANDLE_SPREAD_RAD = math.radians(35)
_FEWEST_ON_HANDLE, _ON_HANDLE_SHARE = 3, 0.8
_WIDEST_HANDLE = 1.1
"""As a share of the radius."""
_MIDDLE, _RIM = 0.5, 0.7
"""As shares of a radius."""
_LEAST_HOLLOW_M = 0.009
_LEAST_SLENDER = 1.8
"""The ends of a stouter thing are too few voxels deep to compare, and a cup's narrow end is no neck."""
_END_SHARE, _NARROW_SHARE = 0.22, 0.78
"""Of a length, its end; and of one end's width, the most that the narrower may have."""


class Round(NamedTuple):
    """A body that is a circle seen from above, but for its handle."""

    xy: Floats
    radius_m: float
    hollow_m: float
    """How far its middle lies below its rim."""
    handle: Points


def round_of(cell: Workcell, body: Body) -> Round | None:
    """Where the map still shows a handle that has been turned away, the body's box tells which is its own."""
    points = cell.points(body)
    boxed = cuboids.contain(cuboids.grown(cuboids.of_boxes([body.box]), _BOX_ERROR_M), points)
    return _round(cell, body, points) or (None if boxed.all() else _round(cell, body, points[boxed]))


def _round(cell: Workcell, body: Body, points: Points) -> Round | None:
    if len(points) < FEWEST_POINTS or body.thing.box.leans or body.box.length_m > 3 * body.box.width_m:
        return None
    xy, radius_m = _largest_circle(points[:, :2])
    offsets = points[:, :2] - xy
    apart_m = np.linalg.norm(offsets, axis=1)
    out = apart_m > radius_m + _STANDS_OUT_M
    handle, core = points[:0], np.ones(len(points), dtype=bool)
    if np.count_nonzero(out) >= _FEWEST_ON_HANDLE:
        way = offsets[out].mean(axis=0)
        along = offsets @ way > math.cos(_HANDLE_SPREAD_RAD) * apart_m * np.linalg.norm(way)
        across_m = offsets[out & along] @ (-way[1], way[0]) / np.linalg.norm(way)
        # The far end of a cup that lies on its side stands out too, but is as wide as the cup.
        if along[out].mean() < _ON_HANDLE_SHARE or np.ptp(across_m) > _WIDEST_HANDLE * radius_m:
            return None
        handle, core = points[out & along], ~(along & (apart_m > radius_m))
    hull = cv2.convexHull(points[core, :2].astype(np.float32))
    if math.pi * radius_m**2 < _ROUND_SHARE * cv2.contourArea(hull) and not kinds.is_round(body.thing.label):
        return None
    heights_m, middle = points[:, 2], apart_m < _MIDDLE * radius_m
    rim_m = heights_m[core & (apart_m > _RIM * radius_m)].max(initial=-np.inf)
    hollow_m = float(rim_m - heights_m[middle].max(initial=cell.foot_m(body)))
    return Round(xy, radius_m, hollow_m if hollow_m > _LEAST_HOLLOW_M else 0.0, handle)


def narrow_end(cell: Workcell, body: Body) -> Floats | None:
    """The direction of the end that is clearly the narrower, as a bottle's neck is."""
    points, box = cell.points(body), body.own_box
    _, middle_m, long_m = sorted(box.size)
    if len(points) < FEWEST_POINTS or cell.surfaces is None or long_m < _LEAST_SLENDER * middle_m:
        return None
    long = int(np.argmax(box.size))
    local = box.local(points)
    along_m, across = local[:, long], np.delete(local, long, axis=1)
    end_m = _END_SHARE * np.ptp(along_m)
    # By its broadest way across, since of one end a camera may have seen a single face.
    low_m, high_m = (
        np.ptp(across[end], axis=0).max() + cell.surfaces.voxel_m
        for end in (along_m <= along_m.min() + end_m, along_m >= along_m.max() - end_m)
    )
    if min(low_m, high_m) > _NARROW_SHARE * max(low_m, high_m):
        return None
    return np.asarray(box.axes[:, long] * math.copysign(1.0, low_m - high_m))


def _largest_circle(xy: Floats) -> tuple[Floats, float]:
    """Within the hull of some points. A handle hardly moves it."""
    low = xy.min(axis=0) - 2 * _PIXEL_M
    pixels = np.rint((xy - low) / _PIXEL_M).astype(np.int32)
    inside = np.zeros(pixels.max(axis=0)[::-1] + 3, np.uint8)
    cv2.fillConvexPoly(inside, cv2.convexHull(pixels), 1)
    depths = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    deepest = np.argwhere(depths > depths.max() - 1 / 2).mean(axis=0)
    return low + deepest[::-1] * _PIXEL_M, float(depths.max() - 1) * _PIXEL_M
