"""Free places on the table: for setting something aside, or to one side of something else."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.model import Observer
from chronostream_memory.planning.conditions import SIDES, allows, side_heading
from chronostream_memory.planning.grasps import palm_half_width_m
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.prisms import BOTTOM, HALF_X, HALF_Y, TOP, Prism, as_rows, plan_gaps
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.scene import Body, Scene, Surface, listed

GRID_STEPS = 14
"""Each way from the middle."""
LEAST_STEP_M = 0.025
LEAST_GAP_M = 0.006
NEIGHBOUR_GAP_M = 0.03
SHORTLIST = 24
OUT_OF_SIGHT_M = 0.5
"""A place that the camera cannot see, or that hides something from it, is as bad as one this much farther."""


def parking_places(scene: Scene, body: Body, wish: Condition, goal: Sequence[Condition]) -> Floats:
    """Best first: near, roomy, in the camera's sight and out of the goal's way."""
    surface = scene.surface_under(body)
    step_m = max(LEAST_STEP_M, body.prism.width_m / 2)
    places = _grid(scene, body, surface, body.prism.xy, step_m)
    neighbours = _standing_on(scene, surface, body, GRID_STEPS * step_m * 1.5)
    gap_m = plan_gaps(places, as_rows(other.prism for other in neighbours)).min(axis=1, initial=np.inf)
    moved = np.linalg.norm(places[:, :2] - body.prism.xy, axis=1) > body.prism.width_m
    free = (gap_m > LEAST_GAP_M) & moved & allows(scene, wish, places)
    if not free.any():
        raise RefusedError("occupied", f"there is no free place within reach to put {body} down.")
    places, gap_m = places[free], gap_m[free]
    reserved = as_rows(_reserved(scene, body, wish, goal))
    gap_m = np.minimum(gap_m, plan_gaps(places, reserved).min(axis=1, initial=np.inf))
    cost = np.linalg.norm(places[:, :2] - body.prism.xy, axis=1)
    cost += 15 * np.maximum(0.0, _room_needed_m(scene, body, goal) - gap_m)
    standing = as_rows(other.prism for other in neighbours if not other.flat)
    cost += OUT_OF_SIGHT_M * _obscured(scene.now.observer, places, np.concatenate([standing, reserved]))
    best: Floats = places[np.argsort(cost)[:SHORTLIST]]
    return best


def places_near(scene: Scene, body: Body, wish: Condition, goal: Sequence[Condition]) -> Floats:
    """Beside a target or to one side of it, as straight and as close as the gripper allows."""
    target = scene.bodies[wish.targets[0]]
    surface = scene.surface_under(target)
    apart_m = wish.span_m or (target.prism.length_m + body.prism.width_m) / 2 + NEIGHBOUR_GAP_M
    way = side_heading(wish) if wish.relation in SIDES else np.array([1.0, 0.0])
    yaw = math.atan2(way[1], way[0])
    square = body.prism._replace(
        yaw=body.prism.yaw + _squared_up(body.prism, yaw if wish.relation in SIDES else target.prism.yaw)
    )
    places = _grid(
        scene,
        Body(body.thing, square, 0.0),
        surface,
        target.prism.xy + way * apart_m,
        max(0.015, apart_m / 4),
        yaw,
    )
    for other in (wish, *(other for other in goal if other.subject == body.id and other.relation in SIDES)):
        places = places[allows(scene, other, places)]
    if not len(places):
        raise RefusedError("out_of_reach", f"that place by {target} is off the table or out of reach.")
    offset = places[:, :2] - target.prism.xy
    if wish.relation in SIDES:
        cost = np.abs(offset @ way - apart_m) + 3 * np.abs(offset @ (-way[1], way[0]))
    else:
        cost = 3 * np.abs(np.linalg.norm(offset, axis=1) - apart_m)
        cost += 0.1 * np.linalg.norm(places[:, :2] - body.prism.xy, axis=1)
    neighbours = [other for other in _standing_on(scene, surface, body, np.inf) if not other.flat]
    rows = as_rows(other.prism for other in neighbours)
    cost += 0.1 * _obscured(scene.now.observer, places, rows)
    places = places[np.argsort(cost)]
    crowded = plan_gaps(places, rows) <= LEAST_GAP_M
    if crowded.any(axis=1).all():
        blockers = [other for other, hit in zip(neighbours, crowded[0], strict=True) if hit]
        raise RefusedError("occupied", f"the place by {target} is taken by {listed(blockers)}.", blockers)
    return places[~crowded.any(axis=1)][:SHORTLIST]


def on_surface(surface: Surface, xy: Floats, margin_m: float) -> Mask:
    if surface.outline is None:
        return np.ones(len(xy), dtype=bool)
    edges = np.roll(surface.outline, -1, axis=0) - surface.outline
    inward = np.stack([-edges[:, 1], edges[:, 0]], axis=1) / np.maximum(np.hypot(*edges.T), 1e-9)[:, None]
    within: Mask = (xy @ inward.T - (surface.outline * inward).sum(axis=1) >= margin_m).all(axis=1)
    return within


def _grid(
    scene: Scene, body: Body, surface: Surface, middle: Floats, step_m: float, yaw: float = 0.0
) -> Floats:
    steps = np.arange(-GRID_STEPS, GRID_STEPS + 1) * step_m
    frame = Prism(middle[0], middle[1], 0.0, 0.0, yaw, 0.0, 0.0)
    xy = frame.world(np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2))
    middles = np.column_stack([xy, np.full(len(xy), surface.z_m + body.prism.height_m / 2)])
    usable = on_surface(surface, xy, body.prism.radius_m) & scene.reaches(middles)
    return body.prism.copies(xy[usable], body.prism.yaw, surface.z_m)


def _squared_up(prism: Prism, yaw: float) -> float:
    """The turn that sets it square to a heading, with its narrow side leading."""
    return math.remainder(yaw + math.pi / 2 - prism.long_yaw, math.pi if prism.elongated else math.pi / 2)


def _standing_on(scene: Scene, surface: Surface, body: Body, within_m: float) -> list[Body]:
    """Pads and trays too: nothing is parked on them."""
    return [
        other
        for other in scene.near(body.prism.xy, min(within_m, 2.0))
        if other is not body
        and other.prism.top > surface.z_m - 0.005
        and other.prism.bottom < surface.z_m + 0.5
        and not (other.furniture and other.prism.top < surface.z_m + 0.01)
    ]


def _room_needed_m(scene: Scene, body: Body, goal: Sequence[Condition]) -> float:
    """For the open hand to come back for it or for a neighbour, and for a cover if it is to get one."""
    covers = [
        scene.bodies[wish.subject].prism.radius_m
        for wish in goal
        if wish.relation == "covers" and body.id in wish.targets and wish.subject in scene.bodies
    ]
    return max([palm_half_width_m(scene.hand), *covers]) - body.prism.width_m / 2 + NEIGHBOUR_GAP_M


def _reserved(scene: Scene, body: Body, wish: Condition, goal: Sequence[Condition]) -> list[Prism]:
    """The room that the goal will take up, and the room that this move is meant to free."""
    taken = [scene.bodies[name].prism for name in wish.targets if name in scene.bodies]
    for later in goal:
        subject = scene.bodies.get(later.subject)
        targets = [scene.bodies[name].prism for name in later.targets if name in scene.bodies]
        if subject is None or body.id in later.targets or later.relation in ("aside", "beside"):
            continue
        if later.position is not None:
            xy, bottom_m = np.array(later.position[:2]), later.position[2] - subject.prism.height_m / 2
        elif later.relation in SIDES and targets:
            apart_m = (targets[0].length_m + subject.prism.width_m) / 2 + NEIGHBOUR_GAP_M
            xy, bottom_m = targets[0].xy + side_heading(later) * apart_m, targets[0].bottom
        elif targets:
            xy = np.mean([target.xy for target in targets], axis=0)
            bottom_m = targets[0].bottom if later.relation == "covers" else targets[0].top
        else:
            continue
        half_m = subject.prism.length_m / 2
        taken.append(
            Prism(
                xy[0], xy[1], half_m, half_m, subject.prism.yaw, bottom_m, bottom_m + subject.prism.height_m
            )
        )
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
    spread = (half_m * observer.intrinsics.fx / np.maximum(ends[:, 0, 2], 1e-3))[:, None] * (1.2, 0.8)
    return np.concatenate([pixels.min(axis=1) - spread, pixels.max(axis=1) + spread], axis=1)
