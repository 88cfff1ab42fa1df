"""Stands between every planner and the robot: a directive becomes a move that can be made, or a refusal."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Floats, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, YAW, from_row
from chronostream_memory.language.wording import listed, the
from chronostream_memory.planning.conditions import (
    condition_for,
    current_id,
    under_current_ids,
    viewer_heading_rad,
)
from chronostream_memory.planning.grasps import (
    TIP_M,
    TOUCH_M,
    Grip,
    clearance_cost,
    fewest_blockers,
    free_grips,
    hand_gaps,
)
from chronostream_memory.planning.placement import resting_places
from chronostream_memory.planning.planner import Attempt, Condition, Directive, Refusal, Situation, Stored
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.waypoints import Waypoint, route
from chronostream_memory.planning.workcell import Body, Obstacles, Workcell

RELEASE_GAP_M = 0.002
"""Let go just above the support, since pressing into it does more harm than falling this far."""
LONGEST_DROP_M = 0.06
"""Into a container that is too narrow for the open fingers."""
_HAND_REACH_M = 0.4
_PLACE_RANK_COST = 0.25
_TARGETS = {"on": (1, 2), "at": (0,), "aside": (0, 1, 2)}


class Move(Stored, frozen=True):
    """A verified directive, with its geometry."""

    directive: Directive
    grasp: Waypoint
    release: Waypoint
    width_m: float
    waypoints: tuple[Waypoint, ...]
    end: Box
    """Where the object should come to rest."""
    grip: tuple[float, float, float]


def workcell_of(situation: Situation) -> Workcell:
    now = situation.past.now
    made = [
        Condition(a.directive.object, a.directive.relation, a.directive.targets) for a in situation.attempts
    ]
    hints = (*under_current_ids(now, made), *(situation.conditions or ()), *situation.later)
    return Workcell(now, situation.hand, hints)


class Verifier:
    """For one situation. It remembers its results, since the search's choice is verified once more."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.cell = situation, workcell_of(situation)
        self.results: dict[Directive, Move | Refusal] = {}

    def verify(self, directive: Directive) -> Move | Refusal:
        if directive not in self.results:
            try:
                self.results[directive] = _resolve(
                    self.cell, self.situation, _well_formed(self.cell, directive)
                )
            except RefusedError as refused:
                self.results[directive] = Refusal(directive, refused.code, refused.reason, refused.blockers)
        return self.results[directive]


def present(cell: Workcell, name: str) -> Body:
    thing = cell.now.get(name)
    if thing is None:
        raise RefusedError("unknown_object", f"no object has the id {name!r}.")
    if thing.state == "missing":
        raise RefusedError("missing", f"{the(thing)} is missing: the place where it was is empty.")
    if thing.state == "held":
        raise RefusedError("held", f"{the(thing)} is still in the gripper. Put it down first.")
    return cell.bodies[thing.id]


def check_clear(cell: Workcell, body: Body) -> None:
    if covers := cell.covers_of(body):
        raise RefusedError("not_clear", f"{body} is under {listed(covers)}.", covers)
    if riders := cell.riders(body):
        raise RefusedError("not_clear", f"{body} is not clear: it carries {listed(riders)}.", riders)


def _well_formed(cell: Workcell, directive: Directive) -> Directive:
    counts = _TARGETS.get(directive.relation, (1,))
    if not directive.object:
        raise RefusedError("malformed", "the directive names no object.")
    if len(directive.targets) not in counts:
        raise RefusedError("malformed", f"{directive.relation!r} takes {listed(counts, 'or')} targets.")
    position = directive.position if directive.relation == "at" else None
    if directive.relation == "at" and not (position and all(map(math.isfinite, position))):
        raise RefusedError("malformed", "'at' needs a position.")
    subject, *targets = (present(cell, name).id for name in (directive.object, *directive.targets))
    if len({subject, *targets}) <= len(targets):
        raise RefusedError("malformed", "an object cannot be its own target, nor a target twice.")
    return replace(directive, object=subject, targets=tuple(targets), position=position)


def _resolve(cell: Workcell, situation: Situation, directive: Directive) -> Move:
    body, goal = cell.bodies[directive.object], situation.conditions or ()
    check_clear(cell, body)
    grips = free_grips(cell, body, _failed_grips(cell, situation.attempts, body))
    condition = condition_for(directive, goal, viewer_heading_rad(cell.now))
    context = (*goal, *situation.later) if condition.relation == "aside" else goal
    grip, place, release = _best_pair(
        cell, body, grips, resting_places(cell, body, condition, context), condition
    )
    closing_rad = _within_wrist(cell, grip.closing_rad, release[3] - grip.closing_rad)
    grasp = Waypoint(vec3(grip[:3]), closing_rad)
    let_go = Waypoint(vec3(release[:3]), float(closing_rad + release[3] - grip.closing_rad))
    tried = (closing_rad, float(grip.depth_m), float(grip.shift_m))
    return Move(directive, grasp, let_go, grip.width_m, route(cell, body, grasp, let_go), place, tried)


def _failed_grips(
    cell: Workcell, attempts: Sequence[Attempt], body: Body
) -> list[tuple[float, float, float]]:
    """Since the body was last moved as meant."""
    grips = []
    for attempt in reversed(attempts):
        if current_id(cell.now, attempt.directive.object) == body.id:
            if attempt.achieved:
                break
            if attempt.grip:
                grips.append(attempt.grip)
    return grips


def _best_pair(
    cell: Workcell, body: Body, grips: Sequence[Grip], places: Floats, condition: Condition
) -> tuple[Grip, Box, Floats]:
    """The grasp and the place are chosen together, since the fingers must also open where it is put."""
    places = _with_equivalent_turns(body, places)
    pairs = [(grip, place, rank) for rank, place in enumerate(places) for grip in grips]
    grip_rows, place_rows = np.tile(grips, (len(places), 1)), np.repeat(places, len(grips), axis=0)
    poses = _releases(body, cell.foot_m(body), grip_rows, place_rows)
    target = cell.bodies[condition.targets[0]] if condition.targets else None
    hidden = [target, *cell.pile_on(target)] if target and condition.relation == "covers" else []
    obstacles = Obstacles(cell.near(places[0, :2], _HAND_REACH_M), but=[body, *hidden])
    room_m = hand_gaps(cell.hand, poses, obstacles.rows)
    if target and target.basin_m and (room_m <= TOUCH_M).any(axis=1).all():
        poses[:, 2] = np.clip(target.box.top_m + TIP_M, poses[:, 2], poses[:, 2] + LONGEST_DROP_M)
        room_m = hand_gaps(cell.hand, poses, obstacles.rows)
    reached = cell.reaches(poses[:, :3])
    if not reached.any():
        raise RefusedError("out_of_reach", f"the place for {body} is outside the robot's workspace.")
    least_m = room_m.min(axis=1, initial=np.inf)
    usable = np.flatnonzero(reached & (least_m > TOUCH_M)).tolist()
    if not usable:
        blockers = fewest_blockers(obstacles, (room_m <= TOUCH_M)[reached][: 2 * len(grips)])
        raise RefusedError(
            "occupied", f"the gripper would hit {listed(blockers)} as it put {body} down.", blockers
        )
    spare_m = least_m.tolist()
    best = min(
        usable, key=lambda i: pairs[i][0].cost + clearance_cost(spare_m[i]) + _PLACE_RANK_COST * pairs[i][2]
    )
    return pairs[best][0], from_row(pairs[best][1]), poses[best]


def _with_equivalent_turns(body: Body, places: Floats) -> Floats:
    """A square may also land a quarter turn on, which puts the fingers on its other sides."""
    if body.box.elongated:
        return places
    both = np.repeat(places, 2, axis=0)
    both[1::2, YAW] -= np.copysign(math.pi / 2, places[:, YAW] - body.box.yaw_rad)
    return both


def _releases(body: Body, foot_m: float, grips: Floats, places: Floats) -> Floats:
    """x, y, z and closing heading of the gripper that holds the body at each place."""
    turn = places[:, YAW] - body.box.yaw_rad
    dx, dy = (grips[:, :2] - body.box.xy).T
    x = places[:, 0] + dx * np.cos(turn) - dy * np.sin(turn)
    y = places[:, 1] + dx * np.sin(turn) + dy * np.cos(turn)
    z = places[:, BOTTOM] + RELEASE_GAP_M + grips[:, 2] - foot_m
    return np.stack([x, y, z, grips[:, 3] + turn], axis=1)


def _within_wrist(cell: Workcell, closing_rad: float, turn_rad: float) -> float:
    """Of the two ways round that a parallel gripper can take, the one that keeps nearest its present turn."""
    held = cell.now.gripper.map_from_gripper.matrix if cell.now.gripper else None
    present_rad = -math.pi / 2 if held is None else math.atan2(held[1, 1], held[0, 1])
    return float(
        present_rad + math.remainder(closing_rad + turn_rad / 2 - present_rad, math.pi) - turn_rad / 2
    )
