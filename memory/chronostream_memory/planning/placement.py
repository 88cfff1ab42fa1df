"""Where an object would come to rest for each relation, and whether that place is free and stable."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, HALF_X, HALF_Y, TOP, halves_m, placed, to_local
from chronostream_memory.language.resolution.stacks import FLAT_M
from chronostream_memory.language.wording import listed
from chronostream_memory.mapping.surface_map import UNKNOWN
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.conditions import (
    SIDES,
    aligned_yaw_rad,
    allows,
    height_slack_m,
    sides_wanted,
)
from chronostream_memory.planning.parking import on_plane, parking_places, places_about, places_near
from chronostream_memory.planning.planner import ATTITUDES, Condition
from chronostream_memory.planning.refusals import RefusedError, cm
from chronostream_memory.planning.space import TOUCH_M
from chronostream_memory.planning.supports import level_under
from chronostream_memory.planning.workcell import Obstacles, Workcell, fewest_blockers

TOWER_REACH = 0.35
"""How far from a support's middle a block may be aimed, as a share of the support's half side."""
GIVEN_REACH = 0.7
"""The same, where the goal itself says where."""
EDGE_M = 0.004
LEVEL_M = 0.008
COVER_ROOM_M = 0.004
"""What a cover's sides must exceed the covered object's by."""
_UPON = ("on", "inside")
_TOWER_BASE_RATIO = 1.5
"""What is this many times longer than the block on it is no part of the tower."""


def resting_places(cell: Workcell, body: Body, condition: Condition, goal: Sequence[Condition]) -> Floats:
    """Rows of the body at rest, best first. `goal` holds this step's conditions and later ones."""
    targets = [cell.bodies[name] for name in condition.targets]
    if condition.relation == "aside":
        return parking_places(cell, body, condition, goal)
    if condition.relation in ATTITUDES:
        return places_about(cell, body, condition)
    if condition.relation == "beside" or condition.relation in SIDES:
        return places_near(cell, body, condition, goal)
    check_shapes(body, condition, targets)
    if condition.relation == "at":
        return _at(cell, body, condition)
    if covers := [cover for target in targets for cover in cell.covers_of(target) if cover is not body]:
        raise RefusedError("not_clear", f"{listed(targets)} is under {listed(covers)}.", covers)
    if condition.relation == "covers":
        return _over(cell, body, targets[0], goal)
    if len(targets) == 2:
        return _across(cell, body, condition, *targets)
    return _upon(cell, body, condition, targets[0], goal)


def check_shapes(body: Body, condition: Condition, targets: Sequence[Body]) -> None:
    """The refusals that no other move could fix."""
    box = body.box
    for target in targets:
        if condition.relation == "covers" and not _fits_over(box, target.box):
            raise RefusedError("does_not_fit", f"{body} is too small to cover {target}.")
        if condition.relation == "inside" and not (target.basin_m or target.flat):
            raise RefusedError("does_not_fit", f"{body} cannot go in {target}: no opening was seen in it.")
        if condition.relation == "inside" and target.basin_m and not _fits_in(box, target.area):
            own, inner = (f"{cm(each.length_m)} by {cm(each.width_m)}" for each in (box, target.area))
            reason = f"{body} ({body.id}) is {own}, and does not fit in {target}, which is {inner} inside."
            raise RefusedError("does_not_fit", reason)
        if condition.relation in _UPON and target.thing.box.leans:
            raise RefusedError("unstable", f"{body} would slide off {target}, which is tilted.")
        if condition.relation == "on" and target.would_swallow(body):
            reason = f"{body} would fall into {target}, which is open at the top. Ask for it to go inside."
            raise RefusedError("unstable", reason)
        if condition.relation == "on" and (
            target.rolls or (body.rolls and not target.basin_m and target.box.width_m < 2 * box.width_m)
        ):
            raise RefusedError("unstable", f"{body} would not stay on {target}: one of them rolls.")
        if condition.relation == "on" and target.box.width_m < box.width_m / 4:
            raise RefusedError("unstable", f"{target} is too narrow to carry {body}.")


def _fits_in(box: Box, area: Box) -> bool:
    return box.width_m <= area.width_m and box.length_m <= area.length_m


def _fits_over(cover: Box, hidden: Box) -> bool:
    grown = hidden.resized(hidden.size[0] + COVER_ROOM_M, hidden.size[1] + COVER_ROOM_M)
    return _fits_in(grown, cover) and hidden.height_m <= cover.height_m


def _yaw_for(body: Body, condition: Condition, otherwise_rad: float) -> float:
    return aligned_yaw_rad(body.box, otherwise_rad if condition.yaw_rad is None else condition.yaw_rad)


def _free(cell: Workcell, body: Body, places: Floats, but: Sequence[Body], where: str) -> Floats:
    """The places that no other body takes up."""
    obstacles = Obstacles(
        (each for each in cell.near(places[0, :2]) if not cell.sprawls(each)), but=[body, *but]
    )
    hits = footprints.clearances_m(places, obstacles.rows) <= (-TOUCH_M if len(places) == 1 else TOUCH_M)
    if hits.any(axis=1).all():
        blockers = fewest_blockers(map(obstacles.owners, hits))
        raise RefusedError("occupied", f"the place {where} is taken by {listed(blockers)}.", blockers)
    return places[~hits.any(axis=1)]


def _at(cell: Workcell, body: Body, condition: Condition) -> Floats:
    assert condition.position is not None
    xy, z_m = np.array(condition.position[:2]), condition.position[2]
    plane, height_m = cell.plane_under(body), body.box.height_m
    leaving = [body, *cell.pile_on(body)]
    below = [
        o
        for o in cell.near(xy, 0.0)
        if o not in leaving and footprints.spans(o.area, xy) and o.floor_m <= z_m + FLAT_M
    ]
    support = max(below, key=lambda other: other.floor_m, default=None)
    floor_m = max(support.floor_m, plane.z_m) if support else plane.z_m
    if cell.surfaces and not (
        support and not cell.is_vast(support) and z_m - support.floor_m <= height_m + FLAT_M
    ):
        level_m = level_under(cell, np.array(condition.position), body.box.width_m / 2, height_m + FLAT_M)
        support, floor_m = None, _floor_at(cell, body, condition, plane.z_m if level_m is None else level_m)
    if not floor_m - condition.tolerance_m <= z_m <= floor_m + height_m + height_slack_m(body.box, condition):
        where = "above" if z_m > floor_m else "below"
        raise RefusedError(
            "unstable",
            f"nothing would hold {body} there: it is {cm(abs(z_m - floor_m))} {where} the surface.",
        )
    if (
        support is None
        and not cell.surfaces
        and not on_plane(plane, xy[None], -footprints.radius_m(body.box))[0]
    ):
        raise RefusedError(
            "unstable", f"the place for {body} is beyond the table, as far as that has been seen."
        )
    place = placed(body.box, xy, _yaw_for(body, condition, body.box.long_yaw_rad), floor_m)
    if support:
        _check_balance(cell, body, xy, support)
    return _free(cell, body, place, [support] if support and not support.basin_m else [], f"for {body}")


def _floor_at(cell: Workcell, body: Body, condition: Condition, floor_m: float) -> float:
    """Where no surface is known under a place, there may yet be one out of sight."""
    assert cell.surfaces is not None and condition.position is not None
    x, y, z_m = condition.position
    if not -condition.tolerance_m <= z_m - floor_m <= body.box.height_m + FLAT_M:
        under = np.linspace((x, y, z_m), (x, y, z_m - body.box.height_m), 8)
        if (cell.surfaces.states(under) == UNKNOWN).any():
            reason = f"what {body} would stand on has not been seen. Send a frame that shows that place."
            raise RefusedError("unseen", reason, look_at=condition.position)
    return floor_m


def _upon(
    cell: Workcell, body: Body, condition: Condition, target: Body, goal: Sequence[Condition]
) -> Floats:
    within = bool(target.basin_m) and _fits_in(body.box, target.area)
    area, floor_m = (target.area, target.floor_m) if within else (target.box, target.box.top_m)
    base = _tower_base(cell, target)
    yaw = _yaw_for(body, condition, (area if within or area.elongated else base).long_yaw_rad)
    slack = np.maximum(0.0, halves_m(area) - halves_m(body.box, yaw - area.yaw_rad) - EDGE_M)
    if condition.position is not None:
        reach = slack + EDGE_M / 2 if within else np.maximum(slack, GIVEN_REACH * halves_m(area))
        xy = footprints.to_map(area, np.clip(to_local(area, condition.position[:2]), -reach, reach))[None]
    elif within or slack.max() > body.box.width_m / 4:
        sharers = {each.subject for each in goal if each.relation in _UPON and each.targets == (target.id,)}
        xy = _spread(area, slack, body.box, len(sharers | {body.id}), target.furniture)
    else:
        # Aimed at the base of the tower, not at the last block, so that errors do not add up.
        reach = TOWER_REACH * halves_m(area)
        xy = footprints.to_map(area, np.clip(to_local(area, base.xy), -reach, reach))[None]
    places = placed(body.box, xy, yaw, floor_m)
    for side in sides_wanted(goal, body):
        if (kept := allows(cell, side, places)).any():
            places = places[kept]
    places = _free(cell, body, places, [target], f"{'in' if within else 'on'} {target}")
    _check_balance(cell, body, places[0, :2], target)
    return places


def _tower_base(cell: Workcell, top: Body) -> Box:
    base = top.box
    for below in cell.column_under(top)[1:]:
        wide = below.box.length_m > _TOWER_BASE_RATIO * base.length_m
        if below.basin_m or wide or not footprints.spans(base, below.box.xy):
            break
        base = below.box
    return base


def _spread(area: Box, slack: Floats, box: Box, sharers: int, nearest_first: bool) -> Floats:
    """Points over a tray or a pad. The middle comes first, unless others have to fit in as well."""
    steps = np.linspace(-1, 1, 9)
    local = np.unique(
        np.stack(np.meshgrid(steps * slack[0], steps * slack[1]), axis=-1).reshape(-1, 2), axis=0
    )
    if nearest_first:
        slots = to_local(area, box.xy)[None]
    elif sharers == 1:
        slots = np.zeros((1, 2))
    elif sharers == 2:
        end = np.where(np.arange(2) == np.argmax(slack), min(slack.max(), box.length_m), 0.0)
        slots = np.array([end, -end])
    else:
        # Off the walls where there is room, so that the fingers can come back for it.
        reach = np.minimum(slack, box.length_m) if sharers <= 4 else slack
        slots = reach * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    off_m = np.linalg.norm(local[:, None] - slots[None], axis=2).min(axis=1)
    return footprints.to_map(area, local[np.argsort(off_m, kind="stable")])


def _across(cell: Workcell, body: Body, condition: Condition, first: Body, second: Body) -> Floats:
    a, b = first.box, second.box
    if abs(a.top_m - b.top_m) > LEVEL_M:
        reason = f"{body} would not lie level: {first} and {second} differ by {cm(abs(a.top_m - b.top_m))}."
        raise RefusedError("unstable", reason)
    apart_m = math.dist(a.xy, b.xy)
    if apart_m > longest_span_m(body.box, a, b):
        reason = f"{body} is too short to span {first} and {second}, which are {cm(apart_m)} apart."
        raise RefusedError("unstable", reason)
    xy, asked = (a.xy + b.xy) / 2, condition.position
    if asked and math.dist(asked[:2], xy) < min(a.width_m, b.width_m) / 2:
        xy = np.array(asked[:2])
    yaw = aligned_yaw_rad(body.box, footprints.bearing_rad(a, b))
    place = placed(body.box, xy, yaw, max(a.top_m, b.top_m))
    return _free(cell, body, place, [first, second], f"across {first} and {second}")


def longest_span_m(beam: Box, first: Box, second: Box) -> float:
    """Between the piers' centres, such that each still carries a third of its width of the beam."""
    return beam.length_m + (first.width_m + second.width_m) / 6


def _over(cell: Workcell, body: Body, target: Body, goal: Sequence[Condition]) -> Floats:
    floor_m = cell.foot_m(target)
    yaw = aligned_yaw_rad(body.box, target.box.long_yaw_rad)
    place = placed(body.box, target.box.xy, yaw, floor_m)
    for below in cell.supports(target):
        rim, area = footprints.from_row(place[0]), below.area
        # Its corners may overhang a top, but in a tray they would meet the walls.
        reach_m = halves_m(rim, yaw - area.yaw_rad) if below.basin_m else rim.width_m / 2
        if not below.flat and (np.abs(to_local(area, rim.xy)) + reach_m > halves_m(area)).any():
            raise RefusedError(
                "unstable", f"{body} would have nothing to stand on while {target} is on {below}.", [target]
            )
    wanted = {other.subject for other in goal if other.relation == "on"}
    covering = [each for each in goal if (each.subject, each.relation) == (body.id, "covers")]
    wanted |= {name for each in covering for name in each.targets}
    hidden_too = [
        o
        for o in cell.pile_on(target)
        if o.id in wanted and o.box.top_m + footprints.GRAZE_M < place[0, TOP] and _fits_over(body.box, o.box)
    ]
    return _free(cell, body, place, [target, *hidden_too, *cell.supports(target)], f"over {target}")


def _check_balance(cell: Workcell, body: Body, xy: Floats, support: Body) -> None:
    """Down the tower, the weight above each level must lie over it. All is taken to be equally dense."""
    for level in cell.column_under(support):
        load = [other.box for other in cell.pile_on(level) if other is not body]
        if any(len(cell.supports(rider)) > 1 for rider in cell.riders(level)):
            return
        rows = np.vstack([footprints.as_rows(load), placed(body.box, xy, 0.0, 0.0)])
        volumes = rows[:, HALF_X] * rows[:, HALF_Y] * (rows[:, TOP] - rows[:, BOTTOM])
        weight_xy = np.average(rows[:, :2], axis=0, weights=volumes + 1e-12)
        # What is seen to stand will not fall for more weight right above, however ill its base is seen.
        before_xy = np.average(rows[:-1, :2], axis=0, weights=volumes[:-1] + 1e-12) if load else None
        if before_xy is not None and math.dist(weight_xy, before_xy) < EDGE_M:
            continue
        if not level.flat and not footprints.spans(level.box, weight_xy, min(EDGE_M, level.box.width_m / 8)):
            blockers = [] if level is support else [support]
            raise RefusedError(
                "unstable", f"with {body} added, what stands on {level} would topple.", blockers
            )
