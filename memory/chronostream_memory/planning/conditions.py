"""Whether a condition holds, and how to say it."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.planning.planner import Condition, Directive
from chronostream_memory.planning.prisms import Prism, as_rows, heading, least_turn, plan_gaps
from chronostream_memory.planning.scene import Body, Scene, called, listed, measured

SIDES = {"left_of": math.pi / 2, "right_of": -math.pi / 2, "in_front_of": math.pi, "behind": 0.0}
"""From the way the viewer faces."""
SIDE_CONE_RAD = math.radians(55)
BESIDE_M = 0.06
DEPTH_ERROR_M = 0.003
"""Taken off a tolerance, so that a place believed to be within it really is."""

_WORDS = {
    "on": "on",
    "inside": "in",
    "covers": "over",
    "beside": "beside",
    "left_of": "to the left of",
    "right_of": "to the right of",
    "in_front_of": "in front of",
    "behind": "behind",
    "aside": "away from",
}


def holds(scene: Scene, condition: Condition) -> bool:
    if any(name not in scene.bodies for name in (condition.subject, *condition.targets)):
        return False
    body, targets = scene.bodies[condition.subject], [scene.bodies[name] for name in condition.targets]
    return _touches_as_asked(scene, condition, body, targets) and bool(
        allows(scene, condition, as_rows([body.prism]))[0]
    )


def allows(scene: Scene, condition: Condition, places: Floats) -> Mask:
    """Which places of the subject meet the part of a condition that shows from above."""
    body = scene.bodies[condition.subject]
    targets = [scene.bodies[name].prism for name in condition.targets if name in scene.bodies]
    if condition.relation in SIDES and targets:
        return _to_the_side(condition, body.prism, targets[0], places)
    if condition.relation == "beside" and targets:
        return _beside(condition, body.prism, targets[0], places)
    if condition.position is None:
        return np.ones(len(places), dtype=bool)
    off_m = np.linalg.norm(places[:, :2] - condition.position[:2], axis=1)
    within: Mask = (
        off_m > body.prism.width_m if condition.relation == "aside" else off_m <= _slack_m(condition, body)
    )
    return within


def height_slack_m(prism: Prism, condition: Condition) -> float:
    """Less than a storey of such blocks, yet more than depth gets wrong about a thin pad."""
    return min(condition.tolerance_m, max(prism.height_m / 4, 3 * DEPTH_ERROR_M))


def side_heading(condition: Condition) -> Floats:
    return heading(condition.heading_rad + SIDES[condition.relation])


def turn_to(prism: Prism, long_yaw: float) -> float:
    """The least turn that brings its longer side to a heading."""
    return least_turn(long_yaw - prism.long_yaw, math.pi if prism.elongated else math.pi / 2)


def directive_for(condition: Condition, why: str = "") -> Directive:
    position = condition.position if condition.relation == "at" else None
    return Directive(condition.subject, condition.relation, condition.targets, position, why)


def condition_for(directive: Directive, goal: Sequence[Condition], heading_rad: float) -> Condition:
    """The goal's own condition where the directive serves one, since that knows the exact place."""
    for condition in goal:
        served = directive_for(condition)
        if (served.object, served.relation, set(served.targets), served.position) == (
            directive.object,
            directive.relation,
            set(directive.targets),
            directive.position,
        ):
            return condition
    return Condition(
        directive.object, directive.relation, directive.targets, directive.position, heading_rad=heading_rad
    )


def viewer_heading_rad(now: Snapshot) -> float:
    """Sides are as the session's first camera sees them; with no camera, looking along x."""
    return math.radians(now.observer.heading_deg) if now.observer else 0.0


def under_current_ids(now: Snapshot, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Objects may have merged since the goal was set."""
    return tuple(
        replace(
            wish,
            subject=current_id(now, wish.subject),
            targets=tuple(current_id(now, t) for t in wish.targets),
        )
        for wish in conditions
    )


def current_id(now: Snapshot, name: str) -> str:
    return thing.id if (thing := now.get(name)) else name


def describe(now: Snapshot, directive: Directive) -> str:
    """Such as "the red block on the green block"."""
    subject, *targets = (
        called(thing) if (thing := now.get(name)) else name for name in (directive.object, *directive.targets)
    )
    if not targets:
        return f"{subject} {'in its place' if directive.relation == 'at' else 'aside'}"
    bridges = directive.relation == "on" and len(targets) > 1
    return f"{subject} {'across' if bridges else _WORDS[directive.relation]} {listed(targets)}"


def _touches_as_asked(scene: Scene, condition: Condition, body: Body, targets: list[Body]) -> bool:
    supports = scene.supports(body)
    match condition.relation:
        case "covers":
            return all(target in scene.covered_by(body) for target in targets)
        case "on":
            resting = all(target in supports for target in targets)
            upon = len(targets) > 1 or _centered_on(scene, body, targets[0])
            return resting and upon and _turned_as_asked(condition, body)
        case "inside":
            held = all(_holds_within(scene, target, body) for target in targets)
            return held and _turned_as_asked(condition, body)
        case "at":
            assert condition.position is not None
            slack_m = body.prism.height_m / 2 + height_slack_m(body.prism, condition)
            # A client's position may be a point of the table. A pose to be restored is the centre itself.
            if condition.yaw_rad is not None and not all(below.furniture for below in supports):
                slack_m = min(slack_m, max(condition.tolerance_m, 3 * DEPTH_ERROR_M))
            level = abs(body.prism.center[2] - condition.position[2]) <= slack_m
            return level and _turned_as_asked(condition, body)
        case "aside":
            return all(below.furniture for below in supports) and not scene.covered_by(body)
        case _:
            return all(
                below.furniture or below.flat or below in scene.supports(targets[0]) for below in supports
            )


def _centered_on(scene: Scene, body: Body, support: Body) -> bool:
    """A support that is half hidden looks narrower than it is, so it is taken to be as wide as its load."""
    if support.would_swallow(body) and scene.foot_m(body) < support.prism.top:
        return False
    return support.prism.spans(body.prism.xy, min(0.0, support.prism.width_m - body.prism.width_m) / 2)


def _holds_within(scene: Scene, container: Body, body: Body) -> bool:
    """On top of something else in it counts, as long as that is below the rim."""
    column = scene.column_under(body)
    if container not in column[1:] or not container.prism.spans(body.prism.xy):
        return False
    if container.flat:
        return column[1] is container
    return bool(container.basin_m) and scene.foot_m(body) < container.prism.top


def _turned_as_asked(condition: Condition, body: Body) -> bool:
    if condition.yaw_rad is None or not body.has_heading:
        return True
    # A corner may be as far out as the centre; a small turn is within what a box's fit gets wrong.
    turn_rad = abs(turn_to(body.prism, condition.yaw_rad))
    return turn_rad * body.prism.radius_m <= condition.tolerance_m or (
        measured(body.thing) and turn_rad < 0.2
    )


def _slack_m(condition: Condition, body: Body) -> float:
    error_m = min(DEPTH_ERROR_M, condition.tolerance_m / 4) if measured(body.thing) else 0.0
    return condition.tolerance_m - error_m


def _to_the_side(condition: Condition, subject: Prism, target: Prism, places: Floats) -> Mask:
    way = side_heading(condition)
    offset = places[:, :2] - target.xy
    along_m, across_m = offset @ way, np.abs(offset @ (-way[1], way[0]))
    past_it = along_m >= (subject.width_m + target.width_m) / 2 * 0.8
    within: Mask = past_it & (across_m <= along_m * math.tan(SIDE_CONE_RAD))
    return within


def _beside(condition: Condition, subject: Prism, target: Prism, places: Floats) -> Mask:
    if condition.span_m is not None:
        apart_m = np.linalg.norm(places[:, :2] - target.xy, axis=1)
        spaced: Mask = np.abs(apart_m - condition.span_m) <= condition.tolerance_m
        return spaced
    gap_m = plan_gaps(places, as_rows([target]))[:, 0]
    close: Mask = (gap_m > -0.2 * subject.width_m) & (gap_m <= max(BESIDE_M, subject.width_m))
    return close
