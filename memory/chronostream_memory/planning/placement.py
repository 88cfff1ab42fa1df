"""Where an object would come to rest for each relation, and whether that place is free and stable."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.planning.conditions import SIDES, allows, height_slack_m, turn_to
from chronostream_memory.planning.grasps import TOUCH_M, WRIST_M, fewest_blockers
from chronostream_memory.planning.parking import SHORTLIST, on_surface, parking_places, places_near
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.prisms import BOTTOM, GRAZE_M, HALF_X, HALF_Y, TOP, Prism, as_rows, gaps
from chronostream_memory.planning.refusals import RefusedError, cm
from chronostream_memory.planning.scene import FLAT_M, Body, Obstacles, Scene, listed

TOWER_REACH = 0.35
"""How far from a support's middle a block may be aimed, as a share of the support's half side."""
GIVEN_REACH = 0.7
"""The same, where the goal itself says where."""
EDGE_M = 0.004
LEVEL_M = 0.008
COVER_ROOM_M = 0.004
"""What a cover's sides must exceed the covered object's by."""


def resting_places(scene: Scene, body: Body, wish: Condition, goal: Sequence[Condition]) -> Floats:
    """Rows of the body at rest, best first. `goal` holds this step's conditions and later ones."""
    targets = [scene.bodies[name] for name in wish.targets]
    if wish.relation == "aside":
        return parking_places(scene, body, wish, goal)
    if wish.relation == "beside" or wish.relation in SIDES:
        return places_near(scene, body, wish, goal)
    check_shapes(body, wish, targets)
    if wish.relation == "at":
        return _at(scene, body, wish)
    if covers := [cover for target in targets for cover in scene.covers_of(target) if cover is not body]:
        raise RefusedError("not_clear", f"{listed(targets)} is under {listed(covers)}.", covers)
    if wish.relation == "covers":
        return _over(scene, body, targets[0], goal)
    if len(targets) == 2:
        return _across(scene, body, wish, *targets)
    return _upon(scene, body, wish, targets[0], goal)


def check_shapes(body: Body, wish: Condition, targets: Sequence[Body]) -> None:
    """The refusals that no other move could mend."""
    prism = body.prism
    for target in targets:
        if wish.relation == "covers" and not _fits_over(prism, target.prism):
            raise RefusedError("does_not_fit", f"{body} is too small to cover {target}.")
        if wish.relation == "inside" and not (target.basin_m or target.flat):
            raise RefusedError("does_not_fit", f"{body} cannot go in {target}: no opening was seen in it.")
        if wish.relation == "inside" and target.basin_m and not _fits_in(prism, target.area):
            own, inner = (f"{cm(each.length_m)} by {cm(each.width_m)}" for each in (prism, target.area))
            reason = f"{body} ({body.id}) is {own}, and does not fit in {target}, which is {inner} inside."
            raise RefusedError("does_not_fit", reason)
        if wish.relation == "on" and target.would_swallow(body):
            reason = f"{body} would fall into {target}, which is open at the top. Ask for it to go inside."
            raise RefusedError("unstable", reason)
        if wish.relation == "on" and (
            target.rolls or (body.rolls and not target.basin_m and target.prism.width_m < 2 * prism.width_m)
        ):
            raise RefusedError("unstable", f"{body} would not stay on {target}: one of them rolls.")
        if wish.relation == "on" and target.prism.width_m < prism.width_m / 4:
            raise RefusedError("unstable", f"{target} is too narrow to carry {body}.")


def _fits_in(prism: Prism, area: Prism) -> bool:
    return prism.width_m <= area.width_m and prism.length_m <= area.length_m


def _fits_over(cover: Prism, hidden: Prism) -> bool:
    grown = hidden._replace(half_x=hidden.half_x + COVER_ROOM_M / 2, half_y=hidden.half_y + COVER_ROOM_M / 2)
    return _fits_in(grown, cover) and hidden.height_m <= cover.height_m


def _yaw_for(body: Body, wish: Condition, otherwise_long_yaw: float) -> float:
    return body.prism.yaw + turn_to(body.prism, otherwise_long_yaw if wish.yaw_rad is None else wish.yaw_rad)


def _free(scene: Scene, body: Body, places: Floats, but: Sequence[Body], where: str) -> Floats:
    """The places to which it can come straight down."""
    obstacles = Obstacles(scene.near(places[0, :2]), but=[body, *but])
    columns = places.copy()
    columns[:, TOP] += WRIST_M
    hits = gaps(columns, obstacles.rows) <= (-TOUCH_M if len(places) == 1 else TOUCH_M)
    if hits.any(axis=1).all():
        blockers = fewest_blockers(obstacles, hits)
        raise RefusedError("occupied", f"the place {where} is taken by {listed(blockers)}.", blockers)
    return places[~hits.any(axis=1)][:SHORTLIST]


def _at(scene: Scene, body: Body, wish: Condition) -> Floats:
    assert wish.position is not None
    xy, z_m = np.array(wish.position[:2]), wish.position[2]
    surface, height_m = scene.surface_under(body), body.prism.height_m
    leaving = [body, *scene.pile_on(body)]
    below = [
        o for o in scene.near(xy, 0.0) if o not in leaving and o.area.spans(xy) and o.floor_m <= z_m + FLAT_M
    ]
    support = max(below, key=lambda other: other.floor_m, default=None)
    floor_m = max(support.floor_m, surface.z_m) if support else surface.z_m
    if not floor_m - wish.tolerance_m <= z_m <= floor_m + height_m + height_slack_m(body.prism, wish):
        where = "above" if z_m > floor_m else "below"
        raise RefusedError(
            "unstable",
            f"nothing would hold {body} there: it is {cm(abs(z_m - floor_m))} {where} the surface.",
        )
    if support is None and not on_surface(surface, xy[None], -body.prism.radius_m)[0]:
        raise RefusedError(
            "unstable", f"the place for {body} is beyond the table, as far as that has been seen."
        )
    place = body.prism.copies(xy, _yaw_for(body, wish, body.prism.long_yaw), floor_m)
    if support:
        _check_balance(scene, body, xy, support)
    return _free(scene, body, place, [support] if support and not support.basin_m else [], f"for {body}")


def _upon(scene: Scene, body: Body, wish: Condition, target: Body, goal: Sequence[Condition]) -> Floats:
    within = bool(target.basin_m) and _fits_in(body.prism, target.area)
    area, floor_m = (target.area, target.floor_m) if within else (target.prism, target.prism.top)
    base = _tower_base(scene, target)
    yaw = _yaw_for(body, wish, (area if within or area.elongated else base).long_yaw)
    turned = body.prism._replace(yaw=yaw)
    slack = np.maximum(0.0, np.array([area.half_x, area.half_y]) - turned.halves_along(area.yaw) - EDGE_M)
    if wish.position is not None:
        reach = (
            slack + EDGE_M / 2
            if within
            else np.maximum(slack, GIVEN_REACH * np.array([area.half_x, area.half_y]))
        )
        xy = area.world(np.clip(area.local(wish.position[:2]), -reach, reach))[None]
    elif within or slack.max() > body.prism.width_m / 4:
        sharers = {
            other.subject
            for other in goal
            if other.relation in ("on", "inside") and other.targets == wish.targets
        }
        xy = _spread(area, slack, turned, len(sharers | {body.id}), target.furniture)
    else:
        # Aimed at the base of the tower, not at the last block, so that errors do not add up.
        reach = TOWER_REACH * np.array([area.half_x, area.half_y])
        xy = area.world(np.clip(area.local(base.xy), -reach, reach))[None]
    places = body.prism.copies(xy, yaw, floor_m)
    for other in goal:
        if (
            other.subject == body.id
            and other.relation in SIDES
            and (kept := allows(scene, other, places)).any()
        ):
            places = places[kept]
    places = _free(scene, body, places, [target], f"{'in' if within else 'on'} {target}")
    _check_balance(scene, body, places[0, :2], target)
    return places


def _tower_base(scene: Scene, top: Body) -> Prism:
    base = top.prism
    for below in scene.column_under(top)[1:]:
        if below.basin_m or below.prism.length_m > 1.5 * base.length_m or not base.spans(below.prism.xy):
            break
        base = below.prism
    return base


def _spread(area: Prism, slack: Floats, prism: Prism, sharers: int, nearest_first: bool) -> Floats:
    """Points over a tray or a pad. The middle comes first, unless others have to fit in as well."""
    steps = np.linspace(-1, 1, 9)
    local = np.unique(
        np.stack(np.meshgrid(steps * slack[0], steps * slack[1]), axis=-1).reshape(-1, 2), axis=0
    )
    if nearest_first:
        slots = area.local(prism.xy)[None]
    elif sharers == 1:
        slots = np.zeros((1, 2))
    elif sharers == 2:
        end = np.where(np.arange(2) == np.argmax(slack), min(slack.max(), prism.length_m), 0.0)
        slots = np.array([end, -end])
    else:
        slots = slack * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    off_m = np.linalg.norm(local[:, None] - slots[None], axis=2).min(axis=1)
    return area.world(local[np.argsort(off_m, kind="stable")])


def _across(scene: Scene, body: Body, wish: Condition, first: Body, second: Body) -> Floats:
    a, b = first.prism, second.prism
    if abs(a.top - b.top) > LEVEL_M:
        reason = f"{body} would not lie level: {first} and {second} differ by {cm(abs(a.top - b.top))}."
        raise RefusedError("unstable", reason)
    apart_m = math.dist(a.xy, b.xy)
    if apart_m > longest_span_m(body.prism, a, b):
        reason = f"{body} is too short to span {first} and {second}, which are {cm(apart_m)} apart."
        raise RefusedError("unstable", reason)
    middle = (a.xy + b.xy) / 2
    given = wish.position is not None and math.dist(wish.position[:2], middle) < min(a.width_m, b.width_m) / 2
    xy = wish.position[:2] if wish.position and given else middle
    yaw = body.prism.yaw + turn_to(body.prism, math.atan2(b.y - a.y, b.x - a.x))
    place = body.prism.copies(xy, yaw, max(a.top, b.top))
    return _free(scene, body, place, [first, second], f"across {first} and {second}")


def longest_span_m(beam: Prism, first: Prism, second: Prism) -> float:
    """Between the piers' centres, such that each still carries a third of its width of the beam."""
    return beam.length_m + (first.width_m + second.width_m) / 6


def _over(scene: Scene, body: Body, target: Body, goal: Sequence[Condition]) -> Floats:
    floor_m = scene.foot_m(target)
    yaw = body.prism.yaw + turn_to(body.prism, target.prism.long_yaw)
    place = body.prism.copies(target.prism.xy, yaw, floor_m)
    for below in scene.supports(target):
        rim, area = Prism(*place[0]), below.area
        # Its corners may overhang a top, but in a tray they would meet the walls.
        reach_m = rim.halves_along(area.yaw) if below.basin_m else rim.width_m / 2
        if not below.flat and (np.abs(area.local(rim.xy)) + reach_m > (area.half_x, area.half_y)).any():
            raise RefusedError(
                "unstable", f"{body} would have nothing to stand on while {target} is on {below}.", [target]
            )
    wanted = {other.subject for other in goal if other.relation == "on"}
    wanted |= {
        name
        for other in goal
        if (other.subject, other.relation) == (body.id, "covers")
        for name in other.targets
    }
    hidden_too = [
        o
        for o in scene.pile_on(target)
        if o.id in wanted and o.prism.top + GRAZE_M < place[0, TOP] and _fits_over(body.prism, o.prism)
    ]
    return _free(scene, body, place, [target, *hidden_too, *scene.supports(target)], f"over {target}")


def _check_balance(scene: Scene, body: Body, xy: Floats, support: Body) -> None:
    """Down the tower, the weight above each level must lie over it. All is taken to be equally dense."""
    for level in scene.column_under(support):
        load = [other.prism for other in scene.pile_on(level) if other is not body]
        if any(len(scene.supports(rider)) > 1 for rider in scene.riders(level)):
            return
        rows = as_rows([*load, body.prism._replace(x=xy[0], y=xy[1])])
        volumes = rows[:, HALF_X] * rows[:, HALF_Y] * (rows[:, TOP] - rows[:, BOTTOM])
        weight_xy = np.average(rows[:, :2], axis=0, weights=volumes + 1e-12)
        # What is seen to stand will not fall for more weight right above, however ill its base is seen.
        if (
            load
            and math.dist(weight_xy, np.average(rows[:-1, :2], axis=0, weights=volumes[:-1] + 1e-12)) < EDGE_M
        ):
            continue
        if not level.flat and not level.prism.spans(weight_xy, min(EDGE_M, level.prism.width_m / 8)):
            blockers = [] if level is support else [support]
            raise RefusedError(
                "unstable", f"with {body} added, what stands on {level} would topple.", blockers
            )
