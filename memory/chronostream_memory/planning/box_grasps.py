"""Grasps across a body's box."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.completion import is_domed
from chronostream_memory.graph import kinds
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.grasps import (
    OFF_LINE_M,
    OTHER_DEPTH_COST,
    PALM_GAP_M,
    PART_COST,
    SAME_PLACE_M,
    Grasps,
    clearance_cost,
    grasps_at,
)
from chronostream_memory.planning.hands import TIP_M
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.shapes import FEWEST_POINTS
from chronostream_memory.planning.voxel_kernels import ROOMY_M
from chronostream_memory.planning.workcell import Workcell

LEAST_BITE_M = 0.012

_WIDER_SIDE_COST, _OFF_CENTRE_COST = 2.0, 1.5
_PAD_EDGE_COST, _PAD_EDGE_M = 3.0, 0.007
_DEPTH_STEP_M = 0.01
_OVAL = 1.6
_TOP_SEEN_SHARE, _CLEARLY_NARROWER_M = 0.6, 0.008
_SHIFTS = np.array([0, 1, -1, 2, -2, 3, -3]) / 8
"""Of a side: where along it the fingers may close."""
_EDGE = np.linspace(-1, 1, 33)
_SQUARE = np.concatenate(
    [np.column_stack([_EDGE, _EDGE * 0 + side])[:, ::way] for side in (-1, 1) for way in (1, -1)]
)


def looks_round(cell: Workcell, body: Body) -> bool:
    """Seen from above."""
    box, points, observer = body.own_box, cell.points(body), cell.now.observer
    if not box.is_level or box.length_m >= _OVAL * box.width_m:
        return False
    is_named_so = kinds.is_round(body.thing.label) or body.rolls
    return is_named_so or bool(observer and len(points) and is_domed(points, observer.position))


def on_a_diameter(grasps: Grasps, xy: Floats, hand: Hand) -> Grasps:
    """Fingers that close short of its widest would squeeze a round thing out, and so may a pad's very edge.

    A pad reaches to either side of the origin, and back from it, but not on along the approach.
    """
    across = grasps.poses[:, 1::-1, 1] * (1, -1)
    off_m = ((xy - grasps.poses[:, :2, 3]) * across).sum(axis=1)
    aside, _, ahead = np.einsum("ni,nij->jn", across, grasps.poses[:, :2, :3])
    half_m, back_m = np.abs(aside) * hand.finger_width_m / 2, -ahead * hand.finger_length_m / 2
    within_m = half_m + np.minimum(np.maximum(back_m, 0) - off_m, off_m - np.minimum(back_m, 0))
    return grasps.costing(_PAD_EDGE_COST * np.clip(1 - within_m / _PAD_EDGE_M, 0, 1))[within_m >= -TIP_M]


def boxes(cell: Workcell, body: Body, is_round: bool) -> Iterator[tuple[Box, float]]:
    """The boxes that it may be grasped across, and what each costs."""
    extent, points, box = cell.extent(body), cell.points(body), body.own_box
    if box.is_level:
        box = footprints.spanning(box, extent.bottom_m, box.top_m)
    yield box, 0.0
    if max(np.subtract(extent.size, box.size)) > OFF_LINE_M:
        yield extent, 0.0
    eye = cell.now.observer.position if cell.now.observer else None
    if is_round:
        yaw_rad = math.atan2(*(box.xy - eye[:2])[::-1]) if eye else box.yaw_rad + math.pi / 4
        yield Box.upright(box.center, (box.length_m, box.length_m, box.height_m), yaw_rad), 0.0
    if len(points) >= FEWEST_POINTS and (tight := _box_of_top(cell, body)):
        yield tight, PART_COST


def across(box: Box, hand: Hand) -> Iterator[Grasps]:
    """Across each pair of faces that fits, coming at each face and each edge between them."""
    axes, size = box.axes, np.array(box.size)
    for axis in np.flatnonzero(size <= hand.max_width_m).tolist():
        # The narrower side leaves the most room for error; a square's two sides are equally good.
        cost = _WIDER_SIDE_COST * max(size[axis] - box.width_m, 0.0) / hand.max_width_m
        cost += float(clearance_cost(hand.max_width_m - size[axis]))
        plane = np.delete(axes, axis, axis=1)
        outline = _SQUARE * np.delete(size, axis) / 2
        for eighth in range(8):
            way = footprints.heading(eighth * math.pi / 4)
            approach, aside = plane @ way, np.array([-way[1], way[0]])
            if approach[2] < 1 / 4:
                shifts_m, depths_m, costs = _bites(outline @ aside, outline @ way, hand)
                origins = box.center + np.outer(shifts_m, plane @ aside) + np.outer(depths_m, approach)
                yield grasps_at(origins, approach, axes[:, axis], size[axis], cost + costs)


def _bites(xs_m: Floats, zs_m: Floats, hand: Hand) -> tuple[Floats, Floats, Floats]:
    """Where the origin may be within an outline that is approached along z, and at what cost.

    At the middle if the fingers are long enough; then shallower, to pass a rim; then deeper.
    """
    shifts_m = _SHIFTS * np.ptp(xs_m)
    off_m = np.abs(xs_m - shifts_m[:, None]) - np.ptp(xs_m) / len(_EDGE) / 2
    under_finger, under_palm = off_m <= 0, off_m <= hand.palm_thickness_m / 2
    near_m, far_m = (
        np.where(under_finger, zs_m, np.inf).min(axis=1),
        np.where(under_finger, zs_m, -np.inf).max(axis=1),
    )
    middle_m = (near_m + far_m) / 2
    deepest_m = np.minimum(
        np.where(under_palm, zs_m, np.inf).min(axis=1) + hand.finger_length_m - PALM_GAP_M,
        np.maximum(far_m - 2 * TIP_M, middle_m),
    )
    best_m, least_m = np.minimum(middle_m, deepest_m), np.minimum(near_m + LEAST_BITE_M, middle_m)
    depths_m = np.stack(
        [
            best_m,
            np.maximum(least_m, best_m - _DEPTH_STEP_M),
            np.minimum(deepest_m, best_m + _DEPTH_STEP_M),
            least_m,
        ]
    )
    fresh = np.abs(depths_m - depths_m[[0, 0, 0, 1]]) > SAME_PLACE_M
    fresh[0], fresh[2:, 3:] = True, False
    # Shifts that are a hair apart on a small thing are one grasp.
    apart = (np.abs(_SHIFTS) <= 1 / 8) | (np.abs(shifts_m) >= 1.5 * _DEPTH_STEP_M)
    rank, shift = np.nonzero(fresh & (best_m >= least_m) & apart)
    costs = OTHER_DEPTH_COST * rank + np.where(shift > 0, _OFF_CENTRE_COST + 4 * np.abs(_SHIFTS[shift]), 0.0)
    return shifts_m[shift], depths_m[rank, shift], costs


def _box_of_top(cell: Workcell, body: Body) -> Box | None:
    """The box of its readings, where those show its whole top and that is narrower than its box."""
    assert cell.surfaces is not None
    points, voxel_m, box = cell.points(body), cell.surfaces.voxel_m, cell.extent(body)
    upper = points[points[:, 2] > box.center[2], :2].astype(np.float32)
    if not box.is_level or body.basin_m or len(upper) < FEWEST_POINTS:
        return None
    xy, sides_m, turn_deg = cv2.minAreaRect(upper)
    columns = len(np.unique(upper, axis=0))
    is_whole = columns * voxel_m**2 >= _TOP_SEEN_SHARE * math.prod(np.add(sides_m, voxel_m))
    if (
        not is_whole
        or min(sides_m) > box.width_m - _CLEARLY_NARROWER_M
        or box.width_m < cell.hand.max_width_m - ROOMY_M
    ):
        return None
    return Box.upright((*xy, box.center[2]), (*sides_m, box.height_m), math.radians(turn_deg))
