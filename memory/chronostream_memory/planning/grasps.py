"""The ways to hold a body, whatever is round it: across its box, on its rim, or on a part of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.completion import is_domed
from chronostream_memory.graph import kinds
from chronostream_memory.language.resolution.stacks import FLAT_M
from chronostream_memory.planning.hands import SOLID, TIP_M, may_approach, palm_half_width_m, parts, tilts_rad
from chronostream_memory.planning.planner import Grip, Hand
from chronostream_memory.planning.refusals import RefusedError, cm
from chronostream_memory.planning.shapes import FEWEST_POINTS, Round, round_of
from chronostream_memory.planning.voxel_kernels import ROOMY_M, gaps_to
from chronostream_memory.planning.workcell import WALL_M, Body, Workcell

PALM_GAP_M = 0.006
LEAST_BITE_M = 0.012
LEAST_OBSERVED = 0.25
"""With less of it measured, a box can be out by more than the fingers' clearance."""
WIDEST_LOAD_M = 0.3
"""Anything wider is too heavy to hold by its edge."""
FINGER_GAP_M = 0.012
"""On each side of a body, for fingers that can be opened part of the way."""

# The costs of a grasp, which only rank it against others.
_TOUCHING_COST, _WIDER_SIDE_COST, _OTHER_DEPTH_COST = 3.0, 2.0, 0.7
_OFF_CENTRE_COST, _LEVER_COST_PER_M = 1.5, 25.0
_ANGLED_COST, _SIDE_COST = 4.0, 4.5
_RIM_COST, _HANDLE_COST, _PART_COST, _LOOSE_BOX_COST = 3.0, 3.5, 0.5, 3.0
_FAR_SIDE_COST, _AMPLE_M = 12.0, 0.04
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
_OVAL, _FRICTION_RAD = 1.6, math.radians(25)
_DISHES, _HALF_ROUND = frozenset({"bowl", "plate", "saucer", "pot"}), 1.4
_SLENDER = 1.8
"""A thing this many times as long as wide may be bent or forked, and then its box's middle is in the air."""
_OFF_LINE_M, _SKIM_M, _PLUMB_RAD = 0.01, 0.001, math.radians(1)
_THIN_VOXELS, _LEAST_SPARE_VOXELS, _MOST_POINTS = 2.5, 0.25, 1500
"""A thinner thing has no voxels but its support's; and a finger passes a voxel's centre by so much."""
_TOP_SEEN_SHARE, _CLEARLY_NARROWER_M = 0.6, 0.008
_DOWN = np.array([0.0, 0.0, -1.0])


@dataclass(frozen=True)
class Grasps:
    poses: Floats
    """N×4×4: `map_from_gripper`."""
    widths_m: Floats
    costs: Floats

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, chosen: Mask | Ints) -> "Grasps":
        return Grasps(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def costing(self, more: Floats | float) -> "Grasps":
        return Grasps(self.poses, self.widths_m, self.costs + more)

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
    is_round = _is_round(cell, body)
    found = [_joined(list(_across(box, hand))).costing(cost) for box, cost in _boxes(cell, body, is_round)]
    if is_round:
        found = [each[_are_on_a_diameter(each, body.box.xy, hand)] for each in found]
    if circle and len(circle.handle):
        found.append(_pinches(cell, body, circle.handle, _HANDLE_COST))
        found.append(_along_handle(circle, hand))
    if hollow_m := body.basin_m or (circle.hollow_m if circle else 0.0):
        found.append(_on_rim(body, circle, hollow_m, hand))
    elif len(points) >= FEWEST_POINTS and _is_irregular(body, points, hand):
        found = [_joined(found).costing(_LOOSE_BOX_COST), _pinches(cell, body, points, _PART_COST)]
    grasps = _joined(found)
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


def tilt_costs(poses: Floats) -> Floats:
    """An arm reaches most places from above."""
    return np.asarray(np.interp(tilts_rad(poses), np.radians([0, 45, 90]), [0, _ANGLED_COST, _SIDE_COST]))


def clearance_cost(clearance_m: Floats | float) -> Floats:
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
    widths_m: Floats | float,
    costs: Floats | float,
) -> Grasps:
    poses = np.tile(np.eye(4), (len(origins), 1, 1))
    poses[:, :3, 1], poses[:, :3, 2], poses[:, :3, 3] = closings, approaches, origins
    poses[:, :3, 0] = np.cross(poses[:, :3, 1], poses[:, :3, 2])
    each = np.zeros(len(origins))
    return Grasps(poses, each + widths_m, each + costs)


def _joined(groups: Sequence[Grasps]) -> Grasps:
    none = Grasps(np.zeros((0, 4, 4)), np.zeros(0), np.zeros(0))
    return Grasps(
        *(np.concatenate([getattr(each, f.name) for each in (none, *groups)]) for f in fields(Grasps))
    )


def _is_round(cell: Workcell, body: Body) -> bool:
    """Seen from above."""
    box, points, observer = body.own_box, cell.points(body), cell.now.observer
    if not box.is_level or box.length_m >= _OVAL * box.width_m:
        return False
    is_named_so = kinds.is_round(body.thing.label) or body.rolls
    return is_named_so or bool(observer and len(points) and is_domed(points, observer.position))


def _are_on_a_diameter(grasps: Grasps, xy: Floats, hand: Hand) -> Mask:
    """Fingers that close short of its widest would squeeze a round thing out."""
    across = grasps.poses[:, 1::-1, 1] * (1, -1)
    off_m = np.abs(((grasps.poses[:, :2, 3] - xy) * across).sum(axis=1))
    return np.asarray(off_m <= hand.finger_width_m / 2 + TIP_M)


def _boxes(cell: Workcell, body: Body, is_round: bool) -> Iterator[tuple[Box, float]]:
    """The boxes that it may be grasped across, and what each costs."""
    extent, points, box = cell.extent(body), cell.points(body), body.own_box
    if box.is_level:
        box = footprints.spanning(box, extent.bottom_m, box.top_m)
    yield box, 0.0
    if max(np.subtract(extent.size, box.size)) > _OFF_LINE_M:
        yield extent, 0.0
    eye = cell.now.observer.position if cell.now.observer else None
    if is_round:
        yaw_rad = math.atan2(*(box.xy - eye[:2])[::-1]) if eye else box.yaw_rad + math.pi / 4
        yield Box.upright(box.center, (box.length_m, box.length_m, box.height_m), yaw_rad), 0.0
    if len(points) >= FEWEST_POINTS and (tight := _box_of_top(cell, body)):
        yield tight, _PART_COST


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
                yield _grasps(origins, approach, axes[:, axis], size[axis], cost + costs)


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
    return grasps.costing(_TOUCHING_COST * (1 - spare_m / voxel_m))[fits]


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
    fits = (widths_m <= hand.max_width_m - voxel_m) & ~_tapers(
        along_m[each, best], across_m[each, best], hand
    )
    return _grasps(origins, _DOWN, closings, widths_m, costs)[fits]


def _tapers(along_m: Floats, across_m: Floats, hand: Hand) -> Mask:
    """Whether each pinch is on a wedge, as a corner or the edge of a disc is, and would squeeze it out."""
    widths_m = []
    for side in (-1, 0, 1):
        strip = np.abs(across_m - side * hand.finger_width_m) <= hand.finger_width_m / 2
        strip &= np.abs(along_m) <= hand.max_width_m * 1.5
        ends_m = np.where(strip, along_m, -np.inf).max(axis=1) - np.where(strip, along_m, np.inf).min(axis=1)
        widths_m.append(ends_m.clip(0))
    before_m, here_m, after_m = widths_m
    flare_m = 2 * hand.finger_width_m * math.tan(_FRICTION_RAD)
    return np.asarray(
        (np.maximum(before_m, after_m) > here_m + flare_m) & (np.minimum(before_m, after_m) < here_m)
    )


def _along_handle(circle: Round, hand: Hand) -> Grasps:
    """Towards the body, level or from above at an angle, with the fingers on the handle's two sides."""
    middle = circle.handle.mean(axis=0)
    out = np.append(middle[:2] - circle.xy, 0.0) / math.dist(middle[:2], circle.xy)
    closing = np.cross(out, _DOWN)
    approaches = np.array([-out, (_DOWN - out) / math.sqrt(2)])
    width_m = float(np.ptp(circle.handle @ closing)) + WALL_M
    grasps = _grasps(np.array([middle, middle]), approaches, closing, width_m, _HANDLE_COST)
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
                groups.append(_grasps(rims + bite_m * approaches, approaches, closings, WALL_M, cost))
    return _joined(groups)
