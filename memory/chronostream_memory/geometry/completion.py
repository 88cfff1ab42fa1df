"""Estimating the parts of a shape that depth missed: black, shiny and glass surfaces, and hidden backs.

Arrays are over one H×W grid of samples, as in `spill`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from chronostream_memory.geometry.arrays import Floats, Mask, Points, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.planes import dominant_plane
from chronostream_memory.geometry.spill import FLAT_SHARE, FLUSH, RIM, Support, distances_to

_FEWEST_ANCHORS, _FEWEST_ON_WALL, _FEWEST_ON_CURVE = 3, 12, 8
_WALL_SHARE, _WALL_LEAN = 0.6, 0.2
"""Of the readings round a mask, which one plane must take in, and how far its normal may rise."""
_GRAZING = 0.25
"""The cosine of a ray to a wall's normal, below which a small error would stretch a thing along it."""
_WALL_DEPTH = 2
"""In tolerances: how far from a wall a thing may be, and still be in it."""
_LOWEST_SHARE = 0.15
"""The part of an outline that may touch its support."""
_ROUND_SHARE = 0.925
"""Of an outline, which a disc of its area must take in. A square has 0.91 and a hexagon 0.96."""
_STEEP = math.sin(math.radians(60))
"""From higher up, an outline says nothing about height."""
_STEEPEST = 1.5
"""An estimate's change in range from its anchor, for each unit across the view."""
_MOSTLY_UNREAD = 0.7
_END, _BULGE = 0.1, 0.08
"""Of a length: its ends, and how far they must fall back. A circle's fall back by 0.2."""
_SHOULDER, _SHOULDER_DROP = 0.3, 0.1
"""Of a length: this far from its ends, a circle has fallen back by 0.04, and a corner by 0.2."""
_WHOLE_WIDTH, _STRAYS = 0.7, 0.02
_BALL_SCATTER = 0.7
"""In radii: how far the readings may disagree about a ball's centre. A bowl's rim gives over 1."""
_BALL_SUNK = 0.4
"""And how far beyond its resting place they may put it. A dish would be half in the table."""
_WAIST = 0.3
"""Of a height, each way from its middle."""
_FLUSH_SHARE = 0.7
_SLENDER = 2.0
"""An outline this many times as long as wide goes on the way that its readings point."""


class Rays(NamedTuple):
    eye: Floats
    directions: Floats
    """H×W×3, of unit length."""

    def at(self, chosen: Mask, ranges_m: Floats) -> Points:
        """The points at those ranges that there are."""
        met = np.isfinite(ranges_m) & (ranges_m > 0)
        points: Points = self.eye + self.directions[chosen][met] * ranges_m[met, None]
        return points

    def to_height(self, chosen: Mask, z_m: float | Floats) -> Floats:
        """How far each goes until it has come down to a height; infinite if it never does."""
        falls = -self.directions[chosen][:, 2]
        return np.where(falls > 1e-6, (self.eye[2] - z_m) / np.maximum(falls, 1e-6), np.inf)

    def to_plane(self, chosen: Mask, normal: Floats, through: Points) -> Floats:
        """`through` is one point of the plane, or one for each ray."""
        ranges_m: Floats = (through - self.eye) @ normal / (self.directions[chosen] @ normal)
        return ranges_m


def fill_holes(
    rays: Rays,
    points: Floats,
    kept: Mask,
    holes: Mask,
    around: Mask,
    supports: Sequence[Support],
    tolerance_m: float,
) -> Points:
    """A point for each of an outline's `holes`, or none where nothing says how far away it is.

    The readings that were `kept` anchor it, and may show that it lies flat. Without any, it lies in the wall
    `around` it, or stands where its lowest part meets a support. A round outline is taken for a ball, and any
    other for an upright body.
    """
    outline, measured = kept | holes, np.count_nonzero(kept) >= _FEWEST_ANCHORS
    around = around & (distances_to(outline) <= 2 * RIM)
    foot, support = _foot(rays, points, outline, around, supports)
    kept = kept & measured
    anchors = _nearest(points, kept, holes) if measured else foot
    if measured and _lies_flat(rays, points, kept, outline, supports):
        return _near_anchors(rays, holes, rays.to_height(holes, anchors[:, 2]), anchors, tolerance_m)
    if (
        ranges_m := _in_wall(rays, points[around], holes, points[kept] if measured else foot, tolerance_m)
    ) is not None:
        return rays.at(holes, ranges_m)
    if not len(anchors):
        return anchors
    if (ranges_m := _on_ball(rays, points, kept, holes, support)) is not None:
        return rays.at(holes, ranges_m)
    return _near_anchors(
        rays, holes, _on_upright(rays, points, kept, holes, anchors, support), anchors, tolerance_m
    )


def _near_anchors(rays: Rays, holes: Mask, ranges_m: Floats, anchors: Points, tolerance_m: float) -> Points:
    """A level surface seen at a grazing angle would carry an estimate metres from what it rests on."""
    offsets = anchors - rays.eye
    along_m = (offsets * rays.directions[holes]).sum(axis=1)
    aside_m = np.sqrt(np.maximum((offsets**2).sum(axis=1) - along_m**2, 0))
    reach_m = _STEEPEST * aside_m + tolerance_m
    return rays.at(holes, np.clip(ranges_m, along_m - reach_m, along_m + reach_m))


def _nearest(points: Floats, kept: Mask, holes: Mask) -> Points:
    rows, columns = ndimage.distance_transform_edt(~kept, return_distances=False, return_indices=True)
    return np.asarray(points[rows[holes], columns[holes]])


def _lies_flat(rays: Rays, points: Floats, kept: Mask, outline: Mask, supports: Sequence[Support]) -> bool:
    inset = distances_to(~outline)
    if kept[inset >= inset.max() / 2].mean() < FLAT_SHARE:
        return False  # Readings along its edge alone are a foot's, or the support's.
    measured = points[kept]
    heights_m = measured[:, 2]
    if any((heights_m < each.z_m + FLUSH * each.noise_m).mean() >= _FLUSH_SHARE for each in supports):
        return True
    narrow, long = np.linalg.eigvalsh(np.cov(np.argwhere(outline).T))
    ranges_m = np.linalg.norm(measured[:, :2] - rays.eye[:2], axis=1)
    return bool(supports) and long > _SLENDER**2 * narrow and bool(ranges_m.std() > heights_m.std())


def _foot(
    rays: Rays, points: Floats, outline: Mask, around: Mask, supports: Sequence[Support]
) -> tuple[Points, Support | None]:
    """Where the outline's lowest ray meets a support that is seen just there: one point, or none."""
    rises = rays.directions[..., 2]
    lowest = outline & (rises <= np.quantile(rises[outline], _LOWEST_SHARE))
    below = around & (distances_to(lowest) <= RIM + 1) & (rises < rises[lowest].mean())
    support = max(supports, key=lambda each: np.count_nonzero(each.samples & below), default=None)
    if support is None or 2 * np.count_nonzero(support.samples & below) <= np.count_nonzero(below):
        return np.empty((0, 3)), None
    ranges_m = rays.to_height(lowest, support.z_m)
    if not 0 < ranges_m.min() < np.inf:
        return np.empty((0, 3)), None
    return (rays.eye + rays.directions[lowest][ranges_m.argmin()] * ranges_m.min())[None], support


def _in_wall(rays: Rays, around: Points, holes: Mask, anchors: Points, tolerance_m: float) -> Floats | None:
    if len(around) < _FEWEST_ON_WALL:
        return None
    normal, offset_m, members = dominant_plane(around, tolerance_m)
    facing = np.abs(rays.directions[holes] @ normal).min()
    if members.mean() < _WALL_SHARE or abs(normal[2]) > _WALL_LEAN or facing < _GRAZING:
        return None
    if len(anchors) and np.median(np.abs(anchors @ normal - offset_m)) > _WALL_DEPTH * tolerance_m:
        return None
    farthest_m = np.linalg.norm(around[members] - rays.eye, axis=1).max() + _WALL_DEPTH * tolerance_m
    ranges_m = rays.to_plane(holes, normal, normal * offset_m)
    return np.where(ranges_m <= farthest_m, ranges_m, np.inf)


def _on_ball(rays: Rays, points: Floats, kept: Mask, holes: Mask, support: Support | None) -> Floats | None:
    outline = kept | holes
    if outline[[0, -1]].any() or outline[:, [0, -1]].any():
        return None  # The picture's edge has shaped it.
    middle = rays.directions[outline].mean(axis=0)
    cosines = (rays.directions @ middle / np.linalg.norm(middle)).clip(-1, 1)
    sines_squared = 1 - cosines**2
    # Rays lie evenly over the outline, so a disc of its area holds as many of them as it does.
    radius_squared = np.partition(sines_squared, np.count_nonzero(outline) - 1, axis=None)[
        np.count_nonzero(outline) - 1
    ]
    if (sines_squared[outline] <= radius_squared).mean() < _ROUND_SHARE:
        return None
    to_front = cosines - np.sqrt(np.maximum(radius_squared - sines_squared, 0))
    center_m = np.inf
    if support and middle[2] < 0:
        center_m = (rays.eye[2] - support.z_m) / (math.sqrt(radius_squared) - middle[2])
    if kept.any():
        low_m, middle_m, high_m = np.quantile(
            np.linalg.norm(points[kept] - rays.eye, axis=1) / to_front[kept], (0.1, 0.5, 0.9)
        )
        radius_m = middle_m * math.sqrt(radius_squared)
        if high_m - low_m > _BALL_SCATTER * radius_m or middle_m - center_m > _BALL_SUNK * radius_m:
            return None
        center_m = min(center_m, middle_m)  # It may be higher than it would rest, but never lower.
    ranges_m: Floats = center_m * to_front[holes]
    return np.minimum(ranges_m, rays.to_height(holes, support.z_m)) if support else ranges_m


def _on_upright(
    rays: Rays, points: Floats, kept: Mask, holes: Mask, anchors: Points, support: Support | None
) -> Floats:
    """Each hole stands over or under the nearest reading, between the support and the body's top."""
    directions = rays.directions[kept | holes]
    middle = directions.mean(axis=0)
    middle /= np.linalg.norm(middle)
    steep = abs(middle[2]) > _STEEP
    normal = middle if steep else np.array([*middle[:2], 0.0]) / math.hypot(*middle[:2])
    ranges_m = rays.to_plane(holes, normal, anchors)
    if not steep:
        # Seen from above, the upper part of an outline is the top, as far back as the body goes.
        side, front = np.array([-normal[1], normal[0], 0.0]), anchors[(anchors @ normal).argmin()]
        sine, cosine, range_m = max(-middle[2], 0.0), math.hypot(*middle[:2]), float(np.median(ranges_m))
        wide_m, tall_m = (np.ptp(directions @ axis) * range_m for axis in (side, np.cross(middle, side)))
        measured, deep_m, top_m = points[kept], 0.0, np.inf
        plan = measured @ np.column_stack([side, -normal])
        if len(plan) and np.ptp(plan[:, 0]) > _WHOLE_WIDTH * wide_m and _is_an_arc(plan):
            front = measured[plan[:, 1].argmax()]
            deep_m, top_m = float(np.ptp(plan[:, 0])), float(np.quantile(measured[:, 2], 1 - _STRAYS))
        elif support and len(measured) < (1 - _MOSTLY_UNREAD) * len(directions):
            deep_m = float(min(wide_m, tall_m / (sine + cosine)))  # As deep as it is wide, or as it is high.
            lowest_m = np.concatenate([rays.at(holes, ranges_m), measured, anchors])[:, 2].min()
            top_m = measured[:, 2].max(initial=max(support.z_m, lowest_m) + (tall_m - deep_m * sine) / cosine)
        if top_m < rays.eye[2]:
            to_back_m = rays.to_plane(holes, normal, front + deep_m * normal)
            ranges_m = np.maximum(ranges_m, np.minimum(rays.to_height(holes, top_m), to_back_m))
    return np.minimum(ranges_m, rays.to_height(holes, support.z_m)) if support else ranges_m


def _is_an_arc(xy: Floats) -> bool:
    """Whether points bulge as the front of a bowl does, and not as the corner of a box."""
    if not bulges(xy):
        return False
    low, span = xy[:, 0].min(), np.ptp(xy[:, 0])
    shoulders = xy[xy[:, 0] <= low + _SHOULDER * span], xy[xy[:, 0] >= low + (1 - _SHOULDER) * span]
    return bool(xy[:, 1].max() - min(each[:, 1].max() for each in shoulders) < _SHOULDER_DROP * span)


def waist(points: Points, box: Box) -> Floats:
    """The x and y, in its box's axes, of a body's points at about half its height."""
    local = box.local(points)
    return local[np.abs(local[:, 2]) <= _WAIST * box.size[2]][:, :2]


def is_domed(points: Points, eye: Vec3) -> bool:
    """Whether its top falls away to both sides, as an apple's does."""
    x, y, _ = points.mean(axis=0) - eye
    side = np.array([-y, x]) / (math.hypot(x, y) or 1.0)
    return bulges(np.column_stack([points[:, :2] @ side, points[:, 2]]))


def bulges(xy: Floats) -> bool:
    """Whether the greatest y of some points is in their middle, and falls away at both ends."""
    if len(xy) < _FEWEST_ON_CURVE:
        return False
    (low, high), along = np.sort(xy[:, 0])[[0, -1]], xy[:, 0]
    end_m = _END * (high - low)
    ends = xy[along <= low + end_m], xy[along >= high - end_m]
    return bool(xy[:, 1].max() - max(each[:, 1].max() for each in ends) > _BULGE * (high - low))
