"""Free places on the table: for setting something aside, or to one side of something else."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, HALF_X, HALF_Y, TOP, as_rows, level_gaps_m, placed
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.model import Observer
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.conditions import (
    SIDES,
    aligned_yaw_rad,
    allows,
    describe,
    directive_for,
    side_heading,
)
from chronostream_memory.planning.hands import palm_half_width_m
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.workcell import SupportPlane, Workcell

GRID_STEPS = 14
"""Each way from the middle."""
LEAST_STEP_M = 0.025
LEAST_GAP_M = 0.006
NEIGHBOUR_GAP_M = 0.03
OUT_OF_SIGHT_M = 0.5
"""A place that the camera cannot see, or that hides something from it, is as bad as one this much farther."""
_LEAST_NEAR_STEP_M = 0.015
_CLEAR_M, _MIXED_UP_M = 0.015, 0.15
"""From where a thing was; and how much farther it would rather go than be nearer than that."""
_CROWDING_COST, _OFF_LINE_COST, _TRAVEL_COST, _OBSCURED_COST = 15, 3, 0.1, 0.1
"""Against a metre of distance from the best place."""
_LEVEL_M, _HEADROOM_M, _FARTHEST_M = 0.005, 0.5, 2.0
"""Neighbours on a plane reach down to it, or hang below the headroom."""
_SPREAD = (1.2, 0.8)
"""A box's half width and half depth in a picture taken from obliquely above, against its half side."""


def parking_places(cell: Workcell, body: Body, condition: Condition, goal: Sequence[Condition]) -> Floats:
    """Best first: near, roomy, in the camera's sight and out of the goal's way."""
    plane = cell.plane_under(body)
    step_m = max(LEAST_STEP_M, body.box.width_m / 2)
    places = _grid(cell, body.box, body.box.yaw_rad, plane, body.box.xy, step_m, 0.0)
    neighbours = _standing_on(cell, plane, body, GRID_STEPS * step_m * 1.5)
    gap_m = level_gaps_m(places, as_rows(other.box for other in neighbours)).min(axis=1, initial=np.inf)
    moved = (np.linalg.norm(places[:, :2] - body.box.xy, axis=1) > body.box.width_m) | (body is cell.held)
    free = (gap_m > LEAST_GAP_M) & moved & allows(cell, condition, places)
    if not free.any():
        raise RefusedError("occupied", f"there is no free place within reach to put {body} down.")
    places, gap_m = places[free], gap_m[free]
    reserved = as_rows(_reserved(cell, body, condition, goal))
    gap_m = np.minimum(gap_m, level_gaps_m(places, reserved).min(axis=1, initial=np.inf))
    cost = np.linalg.norm(places[:, :2] - body.box.xy, axis=1)
    cost += _CROWDING_COST * np.maximum(0.0, _room_needed_m(cell, body, goal) - gap_m)
    standing = as_rows(other.box for other in neighbours if not other.flat)
    cost += OUT_OF_SIGHT_M * _obscured(cell.now.observer, places, np.concatenate([standing, reserved]))
    best: Floats = places[np.argsort(cost)]
    return best


def places_about(cell: Workcell, body: Body, condition: Condition) -> Floats:
    """For a thing that is only to be turned: where it is, and then farther and farther off.

    Turned over, it goes just clear of where it was: there, what a camera saw before would mix with it.
    """
    plane = cell.plane_under(body)
    places = _grid(cell, body.box, body.box.yaw_rad, plane, body.box.xy, LEAST_STEP_M, 0.0)
    pads = as_rows(other.box for other in _standing_on(cell, plane, body, np.inf) if other.flat)
    places = places[(level_gaps_m(places, pads) > 0).all(axis=1)]
    here = placed(body.box, body.box.xy, body.box.yaw_rad, cell.foot_m(body))[: body is not cell.held]
    places = np.vstack([here, places])
    costs_m = np.linalg.norm(places[:, :2] - body.box.xy, axis=1)
    if (
        condition.relation != "facing"
        and cell.is_mapped(body)
        and all(each.furniture for each in cell.supports(body))
    ):
        was = cell.now.objects[body.id].box
        costs_m += _MIXED_UP_M * (level_gaps_m(places, as_rows([footprints.levelled(was)]))[:, 0] < _CLEAR_M)
    nearest: Floats = places[np.argsort(costs_m, kind="stable")]
    return nearest


def places_near(cell: Workcell, body: Body, condition: Condition, goal: Sequence[Condition]) -> Floats:
    """Beside a target or to one side of it, as straight and as close as the gripper allows."""
    target = cell.bodies[condition.targets[0]]
    plane = cell.plane_under(target)
    apart_m = condition.span_m or (target.box.length_m + body.box.width_m) / 2 + NEIGHBOUR_GAP_M
    way = side_heading(condition) if condition.relation in SIDES else np.array([1.0, 0.0])
    way_rad = math.atan2(way[1], way[0])
    # It is set square to the way or to the target, with its narrow side leading.
    across_rad = (way_rad if condition.relation in SIDES else target.box.yaw_rad) + math.pi / 2
    yaw_rad, step_m = aligned_yaw_rad(body.box, across_rad), max(_LEAST_NEAR_STEP_M, apart_m / 4)
    places = _grid(cell, body.box, yaw_rad, plane, target.box.xy + way * apart_m, step_m, way_rad)
    places = places[allows(cell, condition, places)]
    if not len(places):
        raise RefusedError("out_of_reach", f"that place by {target} is off the table or out of reach.")
    wanted = [each for each in goal if each.subject == body.id and each.relation in ("beside", *SIDES)]
    for other in wanted:
        places = places[allows(cell, other, places)]
    if not len(places):
        ways = listed(describe(cell.now, directive_for(each)) for each in dict.fromkeys((condition, *wanted)))
        raise RefusedError("does_not_fit", f"no one place on the table has {ways}.")
    offset = places[:, :2] - target.box.xy
    if condition.relation in SIDES:
        cost = np.abs(offset @ way - apart_m) + _OFF_LINE_COST * np.abs(offset @ (-way[1], way[0]))
    else:
        cost = _OFF_LINE_COST * np.abs(np.linalg.norm(offset, axis=1) - apart_m)
        cost += _TRAVEL_COST * np.linalg.norm(places[:, :2] - body.box.xy, axis=1)
    neighbours = [other for other in _standing_on(cell, plane, body, np.inf) if not other.flat]
    rows = as_rows(other.box for other in neighbours)
    cost += _OBSCURED_COST * _obscured(cell.now.observer, places, rows)
    if cell.is_mapped(body):  # A measured box may fall short of the thing.
        gaps_m = level_gaps_m(places, rows).min(axis=1, initial=np.inf)
        cost += _CROWDING_COST * np.maximum(0.0, NEIGHBOUR_GAP_M - gaps_m)
    places = places[np.argsort(cost)]
    crowded = level_gaps_m(places, rows) <= LEAST_GAP_M
    if crowded.any(axis=1).all():
        blockers = [other for other, hit in zip(neighbours, crowded[0], strict=True) if hit]
        raise RefusedError("occupied", f"the place by {target} is taken by {listed(blockers)}.", blockers)
    return places[~crowded.any(axis=1)]


def on_plane(plane: SupportPlane, xy: Floats, margin_m: float) -> Mask:
    if plane.outline is None:
        return np.ones(len(xy), dtype=bool)
    edges = np.roll(plane.outline, -1, axis=0) - plane.outline
    inward = np.stack([-edges[:, 1], edges[:, 0]], axis=1) / np.maximum(np.hypot(*edges.T), 1e-9)[:, None]
    within: Mask = (xy @ inward.T - (plane.outline * inward).sum(axis=1) >= margin_m).all(axis=1)
    return within


def _grid(
    cell: Workcell, box: Box, yaw_rad: float, plane: SupportPlane, xy: Floats, step_m: float, way_rad: float
) -> Floats:
    """Rows of a box at the usable points of a grid round `xy` that runs along `way_rad`."""
    steps = np.arange(-GRID_STEPS, GRID_STEPS + 1) * step_m
    frame = Box.upright((*xy, 0.0), (0.0, 0.0, 0.0), way_rad)
    xy = footprints.to_map(frame, np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2))
    middles = np.column_stack([xy, np.full(len(xy), plane.z_m + box.height_m / 2)])
    usable = on_plane(plane, xy, footprints.radius_m(box)) & cell.reaches(middles)
    return placed(box, xy[usable], yaw_rad, plane.z_m)


def _standing_on(cell: Workcell, plane: SupportPlane, body: Body, within_m: float) -> list[Body]:
    """Pads and trays too: nothing is parked on them."""
    return [
        other
        for other in cell.near(body.box.xy, min(within_m, _FARTHEST_M))
        if other is not body
        and not cell.is_vast(other)
        and other.box.top_m > plane.z_m - _LEVEL_M
        and other.box.bottom_m < plane.z_m + _HEADROOM_M
        and not (other.furniture and other.box.top_m < plane.z_m + 2 * _LEVEL_M)
    ]


def _room_needed_m(cell: Workcell, body: Body, goal: Sequence[Condition]) -> float:
    """For the open hand to come back for it or for a neighbour, and for a cover if it is to get one."""
    names = [each.subject for each in goal if each.relation == "covers" and body.id in each.targets]
    covers = [footprints.radius_m(cell.bodies[name].box) for name in names if name in cell.bodies]
    return max([palm_half_width_m(cell.hand), *covers]) - body.box.width_m / 2 + NEIGHBOUR_GAP_M


def _reserved(cell: Workcell, body: Body, condition: Condition, goal: Sequence[Condition]) -> list[Box]:
    """The room that the goal will take up, and the room that this move is meant to free."""
    taken = [cell.bodies[name].box for name in condition.targets if name in cell.bodies]
    for later in goal:
        subject = cell.bodies.get(later.subject)
        targets = [cell.bodies[name].box for name in later.targets if name in cell.bodies]
        if subject is None or body.id in later.targets or later.relation in ("aside", "beside"):
            continue
        if later.position is not None:
            xy, bottom_m = np.array(later.position[:2]), later.position[2] - subject.box.height_m / 2
        elif later.relation in SIDES and targets:
            apart_m = (targets[0].length_m + subject.box.width_m) / 2 + NEIGHBOUR_GAP_M
            xy, bottom_m = targets[0].xy + side_heading(later) * apart_m, targets[0].bottom_m
        elif targets:
            xy = np.mean([target.xy for target in targets], axis=0)
            bottom_m = targets[0].bottom_m if later.relation == "covers" else targets[0].top_m
        else:
            continue
        side_m, height_m = subject.box.length_m, subject.box.height_m
        center = (*xy, bottom_m + height_m / 2)
        taken.append(Box.upright(center, (side_m, side_m, height_m), subject.box.yaw_rad))
    return taken


def _obscured(observer: Observer | None, places: Floats, others: Floats) -> Mask:
    """Which places leave the picture, or overlap something else in it."""
    if observer is None or observer.intrinsics is None:
        return np.zeros(len(places), dtype=bool)
    ours, theirs = _in_picture(observer, places), _in_picture(observer, others)
    size = (observer.intrinsics.width, observer.intrinsics.height)
    outside = (ours[:, :2] < 0).any(axis=1) | (ours[:, 2:] > size).any(axis=1)
    overlaps = (ours[:, None, :2] < theirs[None, :, 2:]) & (ours[:, None, 2:] > theirs[None, :, :2])
    return np.asarray(outside | (overlaps[..., 0] & overlaps[..., 1]).any(axis=1))


def _in_picture(observer: Observer, rows: Floats) -> Floats:
    """Rough pixel bounds: x0, y0, x1, y1."""
    assert observer.intrinsics is not None
    ends = transform(invert(observer.map_from_camera.matrix), rows[:, [[0, 1, BOTTOM], [0, 1, TOP]]])
    pixels = observer.intrinsics.project(ends)
    half_m = np.maximum(rows[:, HALF_X], rows[:, HALF_Y])
    spread = (half_m * observer.intrinsics.fx / np.maximum(ends[:, 0, 2], 1e-3))[:, None] * _SPREAD
    return np.concatenate([pixels.min(axis=1) - spread, pixels.max(axis=1) + spread], axis=1)
