"""Whether a condition holds, and how to say it."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Floats, Mask, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import as_rows, heading, level_gaps_m, radius_m, spans
from chronostream_memory.geometry.poses import rotation_matrix, transform
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.wording import listed, position, the
from chronostream_memory.planning.attitude import meets
from chronostream_memory.planning.bodies import Body, measured
from chronostream_memory.planning.planner import ATTITUDES, Condition, Directive, Stance
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.workcell import Workcell

SIDES = {"left_of": math.pi / 2, "right_of": -math.pi / 2, "in_front_of": math.pi, "behind": 0.0}
"""From the way the viewer faces."""
SIDE_CONE_RAD = math.radians(55)
BESIDE_M = 0.06
HELD_WITHIN_RAD = math.radians(15)
_SAG_M = 0.005
"""By which a load settles in the fingers."""
_SAME_SIDE = 0.25
"""Two views of one side of a thing differ by less than this share of it, or than the next."""
_SAME_SIDE_M = 0.012
DEPTH_ERROR_M = 0.003
"""Taken off a tolerance, so that a place believed to be within it really is."""
_YAW_ERROR_RAD = 0.2
"""Of a box fitted to depth."""
_PAST_SHARE, _OVERLAP_SHARE = 0.8, 0.2
"""Boxes that touch may seem to overlap. These allow for that, to one side and beside."""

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
_WORDS_ALONE = {
    "at": "in its place",
    "aside": "aside",
    "held": "in the air",
    "upright": "upright",
    "lying": "on its side",
    "upside_down": "upside down",
    "facing": "the way round that is wanted",
}


def holds(cell: Workcell, condition: Condition) -> bool:
    if condition.relation == "held":
        return _is_held(cell, condition)
    if any(name not in cell.bodies for name in (condition.subject, *condition.references)):
        return False
    body, targets = cell.bodies[condition.subject], [cell.bodies[name] for name in condition.targets]
    if condition.relation in ATTITUDES:
        try:
            return meets(cell, body, condition)
        except RefusedError:  # The verifier says why, when it is asked for the move.
            return False
    if body.thing.state == "held" or (condition.stood and toppled(body, condition.stood)):
        return False
    return _touches_as_asked(cell, condition, body, targets) and bool(
        allows(cell, condition, as_rows([body.box]))[0]
    )


def allows(cell: Workcell, condition: Condition, places: Floats) -> Mask:
    """Which places of the subject meet the part of a condition that shows from above."""
    body = cell.bodies[condition.subject]
    targets = [cell.bodies[name].box for name in condition.targets if name in cell.bodies]
    if condition.relation in SIDES and targets:
        return _to_the_side(condition, body.box, targets[0], places)
    if condition.relation == "beside" and targets:
        return _beside(condition, body.box, targets[0], places)
    if condition.relation == "aside" and condition.gap_m and targets:
        clear: Mask = level_gaps_m(places, as_rows(targets)).min(axis=1) >= condition.gap_m
        return clear
    if condition.position is None:
        return np.ones(len(places), dtype=bool)
    off_m = np.linalg.norm(places[:, :2] - condition.position[:2], axis=1)
    within: Mask = (
        off_m > body.box.width_m if condition.relation == "aside" else off_m <= _slack_m(condition, body)
    )
    return within


def toppled(body: Body, stood: Stance) -> bool:
    """Whether it leans, or its height has changed places with another side. A part hidden does neither."""
    now, then = body.thing.box, stood.box
    if now.leans:
        return not then.leans

    def is_among(side_m: float, *sides_m: float) -> bool:
        return any(math.isclose(side_m, each, rel_tol=_SAME_SIDE, abs_tol=_SAME_SIDE_M) for each in sides_m)

    return (
        not is_among(now.height_m, then.height_m)
        and is_among(now.height_m, then.length_m, then.width_m)
        and is_among(then.height_m, now.length_m, now.width_m)
    )


def height_slack_m(box: Box, condition: Condition) -> float:
    """Less than a storey of such blocks, yet more than depth gets wrong about a thin pad."""
    return min(condition.tolerance_m, max(box.height_m / 4, 3 * DEPTH_ERROR_M))


def side_heading(condition: Condition) -> Floats:
    return heading(condition.heading_rad + SIDES[condition.relation])


def turn_to(box: Box, long_yaw_rad: float) -> float:
    """The least turn that brings its longer side to a heading."""
    return math.remainder(long_yaw_rad - box.long_yaw_rad, math.pi if box.elongated else math.pi / 2)


def aligned_yaw_rad(box: Box, long_yaw_rad: float) -> float:
    return box.yaw_rad + turn_to(box, long_yaw_rad)


def sides_wanted(goal: Sequence[Condition], body: Body) -> list[Condition]:
    return [each for each in goal if each.subject == body.id and each.relation in SIDES]


def directive_for(condition: Condition, why: str = "") -> Directive:
    if condition.relation == "facing":
        return Directive(condition.subject, "facing", (), None, why, condition.part, condition.heading_rad)
    place = condition.position if condition.relation in ("at", "held") else None
    return Directive(condition.subject, condition.relation, condition.targets, place, why)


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
        directive.object,
        directive.relation,
        directive.targets,
        directive.position,
        heading_rad=heading_rad if directive.heading_rad is None else directive.heading_rad,
        part=directive.part,
    )


def viewer_heading_rad(now: Snapshot) -> float:
    """Sides are as the session's first camera sees them; with no camera, looking along x."""
    return math.radians(now.observer.heading_deg) if now.observer else 0.0


def under_current_ids(now: Snapshot, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Objects may have merged since the goal was set."""
    return tuple(
        replace(
            condition,
            subject=current_id(now, condition.subject),
            targets=tuple(current_id(now, name) for name in condition.targets),
            anchor=condition.anchor
            and replace(
                condition.anchor, objects=tuple(current_id(now, n) for n in condition.anchor.objects)
            ),
        )
        for condition in conditions
    )


def current_id(now: Snapshot, name: str) -> str:
    return thing.id if (thing := now.get(name)) else name


def describe(now: Snapshot, directive: Directive) -> str:
    """Such as "the red block on the green block"."""
    subject, *targets = (
        the(thing) if (thing := now.get(name)) else name for name in (directive.object, *directive.targets)
    )
    if not targets:
        return f"{subject} {_WORDS_ALONE[directive.relation]}"
    bridges = directive.relation == "on" and len(targets) > 1
    return f"{subject} {'across' if bridges else _WORDS[directive.relation]} {listed(targets)}"


def instruction_for(now: Snapshot, directive: Directive, goal: Sequence[Condition] = ()) -> str:
    """Such as "put the bottle on the plate, upright". `goal` tells how the thing is to be turned."""
    name = the(thing) if (thing := now.get(directive.object)) else directive.object
    turns = [each for each in goal if each.subject == directive.object and each.relation in ATTITUDES]
    how = [_turned(now, each) for each in turns if directive.relation != "aside"]
    if directive.relation == "held":
        return ", ".join([f"pick up {name} and hold it", *how])
    if directive.relation in ATTITUDES:
        return f"turn {name} {listed(how or [_WORDS_ALONE[directive.relation]])}"
    if directive.position and not any(each.stood for each in goal if each.subject == directive.object):
        place = position(vec3(transform(now.client_from_map.matrix, directive.position)))
        return ", ".join([f"put {name} at {place}", *how])
    return ", ".join([f"put {describe(now, directive)}", *how])


def _turned(now: Snapshot, condition: Condition) -> str:
    if condition.relation != "facing":
        return _WORDS_ALONE[condition.relation]
    anchor, part = condition.anchor, f"with its {condition.part or 'front'}"
    if anchor is None:
        return f"{part} pointing the way asked"
    things = filter(None, map(now.get, anchor.objects))
    return f"{part} {'away from' if anchor.away else 'toward'} {listed(map(the, things)) or 'you'}"


def _is_held(cell: Workcell, condition: Condition) -> bool:
    """A robot that reports its gripper says what it holds. Of any other, a load is seen in the air."""
    thing, gripper = cell.now.get(condition.subject), cell.now.gripper
    if thing is None or condition.position is None or thing.state == "missing":
        return False
    if math.dist(thing.box.center, condition.position) > condition.tolerance_m + _SAG_M:
        return False
    if gripper is None:
        body, ground = cell.bodies[thing.id], cell.now.ground
        return not cell.supports(body) and (ground is None or cell.foot_m(body) > ground.z_m)
    if condition.quaternion_xyzw is not None:
        turn = gripper.map_from_gripper.matrix[:3, :3].T @ rotation_matrix(condition.quaternion_xyzw)
        # A parallel gripper is the same half a turn on.
        if min(turn[2, 2], abs(turn[1, 1])) < math.cos(HELD_WITHIN_RAD):
            return False
    return thing.state == "held"


def _touches_as_asked(cell: Workcell, condition: Condition, body: Body, targets: list[Body]) -> bool:
    supports = cell.supports(body)
    match condition.relation:
        case "covers":
            return all(target in cell.covered_by(body) for target in targets)
        case "on":
            resting = all(target in supports for target in targets)
            upon = len(targets) > 1 or _centered_on(cell, body, targets[0])
            return resting and upon and _turned_as_asked(condition, body)
        case "inside":
            held = all(_holds_within(cell, target, body) for target in targets)
            return held and _turned_as_asked(condition, body)
        case "at":
            if condition.position is None:
                return False
            slack_m = max(body.box.height_m / 2 + height_slack_m(body.box, condition), condition.tolerance_m)
            # A client's position may be a point of the table. A pose to be restored is the centre itself.
            if condition.yaw_rad is not None and not all(below.furniture for below in supports):
                slack_m = min(slack_m, max(condition.tolerance_m, 3 * DEPTH_ERROR_M))
            level = abs(body.box.center[2] - condition.position[2]) <= slack_m
            return level and _turned_as_asked(condition, body)
        case "aside":
            return all(below.furniture for below in supports) and not cell.covered_by(body)
        case _:
            return all(
                below.furniture or below.flat or below in cell.supports(targets[0]) for below in supports
            )


def _centered_on(cell: Workcell, body: Body, support: Body) -> bool:
    """A support that is half hidden looks narrower than it is, so it is taken to be as wide as its load."""
    if support.would_swallow(body) and cell.foot_m(body) < support.box.top_m:
        return False
    return spans(support.box, body.box.xy, min(0.0, support.box.width_m - body.box.width_m) / 2)


def _holds_within(cell: Workcell, container: Body, body: Body) -> bool:
    """On top of something else in it counts, as long as that is below the rim."""
    column = cell.column_under(body)
    if container not in column[1:] or not spans(container.box, body.box.xy):
        return False
    if container.flat:
        return column[1] is container
    return bool(container.basin_m) and cell.foot_m(body) < container.box.top_m


def _turned_as_asked(condition: Condition, body: Body) -> bool:
    if condition.yaw_rad is None or not body.has_heading:
        return True
    # A corner may be as far out as the centre; a small turn is within what a box's fit gets wrong.
    turn_rad = abs(turn_to(body.box, condition.yaw_rad))
    return turn_rad * radius_m(body.box) <= condition.tolerance_m or (
        measured(body.thing) and turn_rad < _YAW_ERROR_RAD
    )


def _slack_m(condition: Condition, body: Body) -> float:
    error_m = min(DEPTH_ERROR_M, condition.tolerance_m / 4) if measured(body.thing) else 0.0
    return condition.tolerance_m - error_m


def _to_the_side(condition: Condition, subject: Box, target: Box, places: Floats) -> Mask:
    way = side_heading(condition)
    offset = places[:, :2] - target.xy
    along_m, across_m = offset @ way, np.abs(offset @ (-way[1], way[0]))
    past_it = along_m >= (subject.width_m + target.width_m) / 2 * _PAST_SHARE
    within: Mask = past_it & (across_m <= along_m * math.tan(SIDE_CONE_RAD))
    if condition.gap_m is not None:
        within &= level_gaps_m(places, as_rows([target]))[:, 0] <= condition.gap_m
    return within


def _beside(condition: Condition, subject: Box, target: Box, places: Floats) -> Mask:
    if condition.span_m is not None:
        apart_m = np.linalg.norm(places[:, :2] - target.xy, axis=1)
        spaced: Mask = np.abs(apart_m - condition.span_m) <= condition.tolerance_m
        return spaced
    gap_m = level_gaps_m(places, as_rows([target]))[:, 0]
    close: Mask = (gap_m > -_OVERLAP_SHARE * subject.width_m) & (gap_m <= max(BESIDE_M, subject.width_m))
    return close
