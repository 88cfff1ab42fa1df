"""What the task's own moves add to the memory: a top or a part points as the arm left it."""

import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.planning import sides
from chronostream_memory.planning.bodies import Axis, Body
from chronostream_memory.planning.conditions import (
    current_id,
    under_current_ids,
)
from chronostream_memory.planning.pairing import Motion
from chronostream_memory.planning.parts import own_axis, part_direction
from chronostream_memory.planning.planner import (
    Attempt,
    Condition,
    Situation,
    Views,
)
from chronostream_memory.planning.workcell import Workcell

_AS_LEFT_M = 0.02


def workcell_of(situation: Situation) -> Workcell:
    now = situation.past.now
    made = [
        Condition(a.directive.object, a.directive.relation, a.directive.targets) for a in situation.attempts
    ]
    hints = (*under_current_ids(now, made), *(situation.conditions or ()), *situation.later)
    cell = Workcell.of(situation.past, situation.hand, hints)
    latest = {current_id(now, each.directive.object): each for each in situation.attempts}
    cell.tops = {
        name: attempt.top
        for name, attempt in latest.items()
        if attempt.top and name in cell.bodies and _is_as_left(cell.bodies[name], attempt)
    }
    if views := situation.views:
        cell.find_part = functools.cache(functools.partial(_find_part, views, cell, latest))
    return cell


def _find_part(
    views: Views, cell: Workcell, latest: Mapping[str, Attempt], body: Body, part: str
) -> Axis | None:
    """A part that the arm has turned out of sight points as it was left. Any other must be seen."""
    attempt, rests = latest.get(body.id), body.thing.rests
    # A turn on the spot begins no new rest.
    since_t = max(rests[-1].since if rests else -math.inf, attempt.t if attempt else -math.inf)
    sighted = sides.look_for(views, cell, body, part, since_t)
    if sighted.part or not (attempt and attempt.part and attempt.part[0] == part):
        return sighted.part
    left = np.array(attempt.part[1])
    has_gone = sighted.is_absent and _is_as_left(body, attempt)
    return Axis(left) if has_gone and not sighted.has_seen(left) else None


def part_after(
    cell: Workcell, body: Body, motion: Motion, wanted: Sequence[Condition]
) -> tuple[str, Vec3] | None:
    if (facing := next((each for each in wanted if each.relation == "facing"), None)) is None:
        return None
    turn, part = motion.release[:3, :3] @ motion.grasp[:3, :3].T, part_direction(cell, body, facing.part)
    return None if part.rough else ((facing.part or "front").lower(), vec3(turn @ part.way))


def top_after(cell: Workcell, body: Body, motion: Motion) -> Vec3 | None:
    if math.dist(body.box.center, motion.end.center) < 2 * _AS_LEFT_M:
        return None
    axis, turn = own_axis(cell, body), motion.release[:3, :3] @ motion.grasp[:3, :3].T
    return vec3(turn @ axis.way) if axis and axis.signed else None


def _is_as_left(body: Body, attempt: Attempt) -> bool:
    """One that fell over has its centre elsewhere."""
    if attempt.outcome != "succeeded" or attempt.end is None or body.thing.last_seen <= attempt.t:
        return False
    rise_m = abs(body.box.center[2] - attempt.end[2])
    return math.dist(body.box.center, attempt.end) < _AS_LEFT_M and rise_m < _AS_LEFT_M / 2
