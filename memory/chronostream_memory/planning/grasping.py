"""The ways to hold a body, whatever is round it, or why there is none."""

import math

import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.graph import kinds
from chronostream_memory.language.resolution.stacks import FLAT_M
from chronostream_memory.planning.bodies import WALL_M, Body
from chronostream_memory.planning.box_grasps import across, boxes, looks_round, on_a_diameter
from chronostream_memory.planning.grasps import (
    HANDLE_COST,
    PART_COST,
    TOUCHING_COST,
    Grasps,
    joined,
    tilt_costs,
)
from chronostream_memory.planning.hands import SOLID, TIP_M, may_approach, palm_half_width_m, parts, tilts_rad
from chronostream_memory.planning.part_grasps import along_handle, is_irregular, on_rim, pinches
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.refusals import RefusedError, cm
from chronostream_memory.planning.shapes import FEWEST_POINTS, round_of
from chronostream_memory.planning.voxel_kernels import gaps_to
from chronostream_memory.planning.workcell import Workcell

LEAST_OBSERVED = 0.25
"""With less of it measured, a box can be out by more than the fingers' clearance."""
WIDEST_LOAD_M = 0.3
"""Anything wider is too heavy to hold by its edge."""

_LEVER_COST_PER_M, _LOOSE_BOX_COST = 25.0, 3.0
_FAR_SIDE_COST, _AMPLE_M = 12.0, 0.04
_DISHES, _HALF_ROUND = frozenset({"bowl", "plate", "saucer", "pot"}), 1.4
_SKIM_M, _PLUMB_RAD = 0.001, math.radians(1)
_THIN_VOXELS, _LEAST_SPARE_VOXELS, _MOST_POINTS = 2.5, 0.25, 1500
"""A thinner thing has no voxels but its support's; and a finger passes a voxel's centre by so much."""


def check_fits_hand(cell: Workcell, body: Body) -> None:
    """The refusals that no other move could fix."""
    hand, box = cell.hand, body.own_box
    if body is cell.held:
        return
    if body.thing.observed < LEAST_OBSERVED:
        fix = "Show it from another side, or send its `box3d`."
        raise RefusedError("no_grasp", f"{body} gives too little depth: its box is only an estimate. {fix}")
    if _is_part_of_a_dish(cell, body):
        raise RefusedError("no_grasp", f"only one side of {body} has been made out. Show it from above.")
    if sorted(box.size)[1] > WIDEST_LOAD_M or (
        min(box.size) > hand.max_width_m and not len(grasps_of(cell, body))
    ):
        raise too_wide(body, hand)
    if body.box.height_m < FLAT_M / 2:
        raise RefusedError("no_grasp", f"{body} lies too flat to grasp.")


def _is_part_of_a_dish(cell: Workcell, body: Body) -> bool:
    """The near and far walls of a bowl may pass for two things, and either would bring the other along."""
    box, is_dish = body.box, kinds.noun(body.thing.label) in _DISHES
    is_narrow = box.length_m > _HALF_ROUND * max(box.width_m, box.height_m)
    return is_dish and is_narrow and cell.is_mapped(body) and body.thing.basin_m <= WALL_M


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
    is_round = looks_round(cell, body)
    found = [joined(list(across(box, hand))).costing(cost) for box, cost in boxes(cell, body, is_round)]
    if is_round:
        found = [on_a_diameter(each, body.box.xy, hand) for each in found]
    if circle and len(circle.handle):
        found.append(pinches(cell, body, circle.handle, HANDLE_COST))
        found.append(along_handle(circle, hand))
    if hollow_m := body.basin_m or (circle.hollow_m if circle else 0.0):
        found.append(on_rim(body, circle, hollow_m, hand))
    elif len(points) >= FEWEST_POINTS and is_irregular(body, points, hand):
        found = [joined(found).costing(_LOOSE_BOX_COST), pinches(cell, body, points, PART_COST)]
    grasps = joined(found)
    grasps = grasps[may_approach(hand, grasps.poses)]
    # Over a thin thing, the fingertips stop just short of what it lies on.
    low = (tilts_rad(grasps.poses) < _PLUMB_RAD) & (
        grasps.poses[:, 2, 3] < (least_m := cell.foot_m(body) + TIP_M + _SKIM_M)
    )
    grasps.poses[low, 2, 3] = least_m
    grasps = _on_points(cell, body, grasps)
    lever_m = np.linalg.norm(grasps.poses[:, :2, 3] - body.box.xy, axis=1)
    return grasps.costing(
        tilt_costs(grasps.poses) + _LEVER_COST_PER_M * lever_m + _far_side_costs(cell, body, grasps)
    )


def _far_side_costs(cell: Workcell, body: Body, grasps: Grasps) -> Floats:
    """A camera sees where a thing ends to left and right, but not how far back it goes."""
    if not cell.is_mapped(body) or not cell.now.observers:
        return np.zeros(len(grasps))
    sights = np.array([np.subtract(body.box.center, each.position) for each in cell.now.observers.values()])
    along = np.abs(grasps.poses[:, :3, 1] @ (sights / np.linalg.norm(sights, axis=1, keepdims=True)).T).min(
        axis=1
    )
    spare = np.clip((cell.hand.max_width_m - grasps.widths_m) / _AMPLE_M, 0, 1)
    return np.asarray(_FAR_SIDE_COST * along * (1 - spare * body.thing.observed))


def _on_points(cell: Workcell, body: Body, grasps: Grasps) -> Grasps:
    """Those that close on the body's own readings, and miss them on the way in. A box may be out of place.

    Where the readings lie towards one finger, the hand shifts that way.
    """
    hand, points = cell.hand, cell.points(body)
    if cell.surfaces is None or not cell.is_mapped(body):
        shapes = cuboids.posed(grasps.poses, parts(hand, grasps.openings_m(hand))[:, SOLID])
        walls = cuboids.of_boxes(body.solids() if body.basin_m else [])
        return (
            grasps[~np.any([gaps_to(wall, shapes) < 0 for wall in walls], axis=(0, 2))]
            if len(walls)
            else grasps
        )
    voxel_m, half_m = cell.surfaces.voxel_m, grasps.openings_m(hand)[:, None] / 2
    if body.box.height_m < _THIN_VOXELS * voxel_m and not body.basin_m:
        return grasps
    points = points[:: len(points) // _MOST_POINTS + 1]
    x, y, z = np.moveaxis((points - grasps.poses[:, None, :3, 3]) @ grasps.poses[:, :3, :3], -1, 0)
    passed = (np.abs(x) < (hand.finger_width_m + voxel_m) / 2) & (z < TIP_M + voxel_m / 2)
    passed &= np.abs(y) < half_m + hand.finger_thickness_m + voxel_m / 2
    left_m = half_m[:, 0] - np.where(passed, y, -np.inf).max(axis=1, initial=-np.inf)
    right_m = half_m[:, 0] + np.where(passed, y, np.inf).min(axis=1, initial=np.inf)
    closes: Mask = np.asarray(passed.any(axis=1))
    grasps = grasps[closes]
    x, y, z, left_m, right_m = (each[closes] for each in (x, y, z, left_m, right_m))
    spare_m = np.minimum((left_m + right_m) / 2, voxel_m)
    shifts_m = np.maximum(spare_m - left_m, 0) - np.maximum(spare_m - right_m, 0)
    grasps.poses[:, :3, 3] += shifts_m[:, None] * grasps.poses[:, :3, 1]
    under_palm = (np.abs(x) < (hand.palm_thickness_m + voxel_m) / 2) & (
        z < -hand.finger_length_m + voxel_m / 4
    )
    under_palm &= np.abs(y - shifts_m[:, None]) < palm_half_width_m(hand) + voxel_m / 2
    fits = (
        (spare_m >= _LEAST_SPARE_VOXELS * voxel_m) & (np.abs(shifts_m) <= voxel_m) & ~under_palm.any(axis=1)
    )
    return grasps.costing(TOUCHING_COST * (1 - spare_m / voxel_m))[fits]
