"""The ways to hold a body, whatever is round it: across its box, on its rim, or on a part of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph import kinds
from chronostream_memory.language.resolution.stacks import FLAT_M
from chronostream_memory.planning.hands import TIP_M, may_approach, tilts_rad
from chronostream_memory.planning.planner import Grip, Hand
from chronostream_memory.planning.refusals import RefusedError, cm
from chronostream_memory.planning.shapes import FEWEST_POINTS, Round, round_of
from chronostream_memory.planning.voxel_kernels import ROOMY_M
from chronostream_memory.planning.workcell import WALL_M, Body, Workcell

PALM_GAP_M = 0.006
LEAST_BITE_M = 0.012
LEAST_OBSERVED = 0.25
"""With less of it measured, a box can be out by more than the fingers' clearance."""
WIDEST_LOAD_M = 0.35
"""Anything wider is too heavy to hold by its edge."""
FINGER_GAP_M = 0.012
"""On each side of a body, for fingers that can be opened part of the way."""

# The costs of a grasp, which only rank it against others.
_TOUCHING_COST, _WIDER_SIDE_COST, _OTHER_DEPTH_COST = 3.0, 2.0, 0.7
_OFF_CENTRE_COST, _LEVER_COST_PER_M = 1.5, 25.0
_ANGLED_COST, _SIDE_COST = 4.0, 4.5
_RIM_COST, _HANDLE_COST, _PART_COST, _LOOSE_BOX_COST = 3.0, 3.5, 0.5, 3.0
_SAME_SIDES_COST, _SAME_GRASP_COST = 2.5, 20.0
_SAME_WAY, _SAME_SIDES = math.cos(math.radians(20)), math.cos(math.radians(44))
_DEPTH_STEP_M, _SAME_PLACE_M = 0.01, 0.004

_SHIFTS = np.array([0, 1, -1, 2, -2, 3, -3]) / 8
"""Of a side: where along it the fingers may close."""
_EDGE = np.linspace(-1, 1, 33)
_SQUARE = np.concatenate(
    [np.column_stack([_EDGE, _EDGE * 0 + side])[:, ::way] for side in (-1, 1) for way in (1, -1)]
)
_RIM_TILTS_DEG, _RIM_BITES_M = (0, 30, 60, 85), (0.025, 0.012, 0.006)
_MOST_ANCHORS, _HEADINGS = 24, 12
_SLENDER = 1.8
"""A thing this many times as long as wide may be bent or forked, and then its box's middle is in the air."""
_OFF_LINE_M = 0.01
_DOWN = np.array([0.0, 0.0, -1.0])


@dataclass(frozen=True)
class Grasps:
    poses: Floats
    """N×4×4: `map_from_gripper`."""
    widths_m: Floats
    costs: Floats
    partial: Mask
    """On a part of the body, so that the hand has the rest of it to miss."""

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, chosen: Mask | Ints) -> "Grasps":
        return Grasps(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def costing(self, more: ArrayLike) -> "Grasps":
        return Grasps(self.poses, self.widths_m, self.costs + more, self.partial)

    def openings_m(self, hand: Hand) -> Floats:
        wanted_m = self.widths_m + 2 * FINGER_GAP_M if hand.sets_width else np.full(len(self), np.inf)
        return np.asarray(np.minimum(wanted_m, hand.max_width_m))


def check_fits_hand(cell: Workcell, body: Body) -> None:
    """The refusals that no other move could fix."""
    hand, box = cell.hand, body.own_box
    if body is cell.held:
        return
    if body.thing.observed < LEAST_OBSERVED:
        fix = "Show it from another side, or send its `box3d`."
        raise RefusedError("no_grasp", f"{body} gives too little depth: its box is only an estimate. {fix}")
    if box.width_m > WIDEST_LOAD_M or (min(box.size) > hand.max_width_m and not len(grasps_of(cell, body))):
        raise too_wide(body, hand)
    if body.box.height_m < FLAT_M / 2:
        raise RefusedError("no_grasp", f"{body} lies too flat to grasp.")


def too_wide(body: Body, hand: Hand) -> RefusedError:
    reason = (
        f"{body} is too wide for the gripper: {cm(body.own_box.width_m)} across its narrower side, "
        f"and the gripper opens to {cm(hand.max_width_m)}."
    )
    if body.box.height_m <= hand.max_width_m and body.box.width_m <= WIDEST_LOAD_M:
        reason += " It could be held by an edge that stood out past what it lies on."
    return RefusedError("too_wide", reason)


def grasps_of(cell: Workcell, body: Body) -> Grasps:
    """Those that the hand's `approaches` allow."""
    hand, points, circle = cell.hand, cell.points(body), round_of(cell, body)
    box = body.own_box
    if box.is_level:
        box = footprints.spanning(box, cell.foot_m(body), box.top_m)
    boxes = [box]
    if kinds.is_round(body.thing.label) and box.is_level and not box.elongated:
        boxes.append(
            Box.upright(box.center, (box.length_m, box.length_m, box.height_m), box.yaw_rad + math.pi / 4)
        )
    across = _joined([each for box in boxes for each in _across(box, hand)])
    found = [_on_points(cell, body, across)]
    if circle and len(circle.handle):
        found.append(_pinches(cell, body, circle.handle, _HANDLE_COST))
        found.append(_along_handle(circle, hand))
    if hollow_m := body.basin_m or (circle.hollow_m if circle else 0.0):
        found.append(_on_rim(body, circle, hollow_m, hand))
    elif len(points) >= FEWEST_POINTS and _is_irregular(body, points, hand):
        found = [found[0].costing(_LOOSE_BOX_COST), *found[1:], _pinches(cell, body, points, _PART_COST)]
    grasps = _joined(found)
    grasps = grasps[may_approach(hand, grasps.poses)]
    lever_m = np.linalg.norm(grasps.poses[:, :2, 3] - body.box.xy, axis=1)
    return grasps.costing(tilt_costs(grasps.poses) + _LEVER_COST_PER_M * lever_m)


def tilt_costs(poses: Floats) -> Floats:
    """An arm reaches most places from above."""
    return np.asarray(np.interp(tilts_rad(poses), np.radians([0, 45, 90]), [0, _ANGLED_COST, _SIDE_COST]))


def clearance_cost(clearance_m: ArrayLike) -> Floats:
    """Of passing close to something: 0 with room to spare."""
    return np.asarray(_TOUCHING_COST * (1 - np.minimum(clearance_m, ROOMY_M) / ROOMY_M))


def grip_of(body: Body, pose: Floats) -> Grip:
    return Grip(vec3(pose[:3, 3] - body.box.center), vec3(pose[:3, 2]), vec3(pose[:3, 1]))


def repeat_costs(body: Body, grasps: Grasps, failed: Sequence[Grip]) -> Floats:
    """Any grasp that is like one that failed comes after those that are not."""
    costs = np.zeros(len(grasps))
    for grip in failed:
        same_sides = np.abs(grasps.poses[:, :3, 1] @ grip.closing) > _SAME_SIDES
        same = is_like(body, grasps, grip, _SAME_PLACE_M)
        costs += np.where(same, _SAME_GRASP_COST, _SAME_SIDES_COST * same_sides)
    return costs


def is_like(body: Body, grasps: Grasps, grip: Grip, within_m: float) -> Mask:
    poses = grasps.poses
    near = np.linalg.norm(poses[:, :3, 3] - body.box.center - grip.offset_m, axis=1) < within_m
    turned_alike = (poses[:, :3, 2] @ grip.approach > _SAME_WAY) & (
        np.abs(poses[:, :3, 1] @ grip.closing) > _SAME_WAY
    )
    return np.asarray(near & turned_alike)


def _grasps(
    origins: Points,
    approaches: Floats,
    closings: Floats,
    widths_m: ArrayLike,
    costs: ArrayLike,
    *,
    partial: bool,
) -> Grasps:
    poses = np.tile(np.eye(4), (len(origins), 1, 1))
    poses[:, :3, 1], poses[:, :3, 2], poses[:, :3, 3] = closings, approaches, origins
    poses[:, :3, 0] = np.cross(poses[:, :3, 1], poses[:, :3, 2])
    each = np.zeros(len(origins))
    return Grasps(poses, each + widths_m, each + costs, np.full(len(origins), partial))


def _joined(groups: Sequence[Grasps]) -> Grasps:
    none = Grasps(np.zeros((0, 4, 4)), np.zeros(0), np.zeros(0), np.zeros(0, dtype=bool))
    return Grasps(
        *(np.concatenate([getattr(each, f.name) for each in (none, *groups)]) for f in fields(Grasps))
    )


def _across(box: Box, hand: Hand) -> Iterator[Grasps]:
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
                yield _grasps(origins, approach, axes[:, axis], size[axis], cost + costs, partial=False)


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
    fresh = np.abs(depths_m - depths_m[[0, 0, 0, 1]]) > _SAME_PLACE_M
    fresh[0], fresh[2:, 3:] = True, False
    # Shifts that are a hair apart on a small thing are one grasp.
    apart = (np.abs(_SHIFTS) <= 1 / 8) | (np.abs(shifts_m) >= 1.5 * _DEPTH_STEP_M)
    rank, shift = np.nonzero(fresh & (best_m >= least_m) & apart)
    costs = _OTHER_DEPTH_COST * rank + np.where(shift > 0, _OFF_CENTRE_COST + 4 * np.abs(_SHIFTS[shift]), 0.0)
    return shifts_m[shift], depths_m[rank, shift], costs


def _on_points(cell: Workcell, body: Body, grasps: Grasps) -> Grasps:
    """Those with some of the body's own readings between the fingers. A box alone may stand on bare table."""
    if cell.surfaces is None or not cell.is_mapped(body) or body.box.height_m < 2.5 * cell.surfaces.voxel_m:
        return grasps
    hand, voxel_m = cell.hand, cell.surfaces.voxel_m
    local = np.abs((cell.points(body) - grasps.poses[:, None, :3, 3]) @ grasps.poses[:, :3, :3])
    between = (
        local < (hand.finger_width_m / 2 + voxel_m, hand.max_width_m / 2 + voxel_m, hand.finger_length_m)
    ).all(axis=2)
    return grasps[np.asarray(between.any(axis=1))]


def _is_irregular(body: Body, points: Points, hand: Hand) -> bool:
    """Whether it lies, and the middle of its box is not the place to hold it."""
    box = body.box
    if not body.own_box.is_level or box.height_m > box.length_m:
        return False
    if box.width_m > hand.max_width_m:
        return True
    along_m, across_m = (
        footprints.heading(box.long_yaw_rad + turn) @ (points[:, :2] - box.xy).T for turn in (0, math.pi / 2)
    )
    waist_m = across_m[np.abs(along_m) <= hand.finger_width_m]
    return box.length_m > _SLENDER * box.width_m and not (
        len(waist_m) and abs(waist_m.min() + waist_m.max()) / 2 < _OFF_LINE_M
    )


def _pinches(cell: Workcell, body: Body, part: Points, cost: float) -> Grasps:
    """From above, at places along a part, each across the way in which the part is narrowest there."""
    assert cell.surfaces is not None
    hand, voxel_m, foot_m = cell.hand, cell.surfaces.voxel_m, cell.foot_m(body)
    part = part[np.argsort(-part[:, 2], kind="stable")]
    _, highest = np.unique(np.floor(part[:, :2] / voxel_m), axis=0, return_index=True)
    tops = part[highest]
    anchors = tops[:: len(tops) // _MOST_ANCHORS + 1]
    turns = cuboids.yaw_turns(np.arange(_HEADINGS) * math.pi / _HEADINGS)
    along_m, across_m, _ = np.moveaxis((tops - anchors[:, None])[:, None] @ turns, -1, 0)
    gripped = (np.abs(across_m) <= hand.finger_width_m / 2 + voxel_m / 2) & (
        np.abs(along_m) <= hand.max_width_m * 1.5
    )
    low_m, high_m = np.where(gripped, along_m, 0).min(axis=2), np.where(gripped, along_m, 0).max(axis=2)
    each, best = np.arange(len(anchors)), (high_m - low_m).argmin(axis=1)
    widths_m, closings = (high_m - low_m)[each, best] + voxel_m / 2, turns[best, :, 0]
    origins = anchors + closings * ((high_m + low_m)[each, best] / 2)[:, None]
    top_m = np.minimum(np.where(gripped[each, best], tops[:, 2], -np.inf).max(axis=1), body.box.top_m)
    origins[:, 2] = np.maximum((top_m + foot_m) / 2, top_m + voxel_m / 2 + PALM_GAP_M - hand.finger_length_m)
    costs = cost + clearance_cost(hand.max_width_m - widths_m)
    return _grasps(origins, _DOWN, closings, widths_m, costs, partial=True)[
        widths_m <= hand.max_width_m - voxel_m
    ]


def _along_handle(circle: Round, hand: Hand) -> Grasps:
    """Towards the body, level or from above at an angle, with the fingers on the handle's two sides."""
    middle = circle.handle.mean(axis=0)
    out = np.append(middle[:2] - circle.xy, 0.0) / math.dist(middle[:2], circle.xy)
    closing = np.cross(out, _DOWN)
    approaches = np.array([-out, (_DOWN - out) / math.sqrt(2)])
    width_m = np.ptp(circle.handle @ closing) + WALL_M
    grasps = _grasps(np.array([middle, middle]), approaches, closing, width_m, _HANDLE_COST, partial=True)
    return grasps[grasps.widths_m < hand.max_width_m]


def _on_rim(body: Body, circle: Round | None, hollow_m: float, hand: Hand) -> Grasps:
    """One finger inside and one outside. A wall that flares, as a bowl's does, is followed down its slope."""
    box = body.box
    yaws_rad = box.yaw_rad + np.arange(0, 8, 1 if circle else 2) * math.pi / 4
    outs = cuboids.yaw_turns(yaws_rad)[:, :, 0]
    middle, reach_m = (
        (circle.xy, circle.radius_m) if circle else (box.xy, np.tile(footprints.halves_m(box), 2))
    )
    rims = np.append(middle, box.top_m) + outs * np.reshape(reach_m - WALL_M / 2, (-1, 1))
    groups = []
    for tilt_rad in np.radians(_RIM_TILTS_DEG if circle else (0,)).tolist():
        approaches = math.cos(tilt_rad) * _DOWN - math.sin(tilt_rad) * outs
        closings = math.cos(tilt_rad) * outs + math.sin(tilt_rad) * _DOWN
        for rank, bite_m in enumerate(_RIM_BITES_M):
            if (
                bite_m * math.cos(tilt_rad) + TIP_M <= hollow_m
                and bite_m + PALM_GAP_M <= hand.finger_length_m
            ):
                cost = _RIM_COST + 2 * _OTHER_DEPTH_COST * rank
                groups.append(
                    _grasps(rims + bite_m * approaches, approaches, closings, WALL_M, cost, partial=True)
                )
    return _joined(groups)
