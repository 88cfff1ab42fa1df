"""Stands between every planner and the robot: a directive becomes a move that can be made, or a refusal."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, TOP
from chronostream_memory.language.wording import listed, the
from chronostream_memory.planning import hands
from chronostream_memory.planning.as_left import part_after, top_after, workcell_of
from chronostream_memory.planning.attitude import attitudes_wanted, posture, spun_in_place, turnings
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.conditions import (
    condition_for,
    current_id,
    viewer_heading_rad,
)
from chronostream_memory.planning.grasping import check_fits_hand
from chronostream_memory.planning.grasps import Grasps, grip_of, is_like, repeat_costs
from chronostream_memory.planning.moves import free_grasps, hold, put_down
from chronostream_memory.planning.pairing import Motion
from chronostream_memory.planning.placement import resting_places
from chronostream_memory.planning.planner import (
    ATTITUDES,
    Attempt,
    Condition,
    Directive,
    Grip,
    Refusal,
    Situation,
    Stored,
)
from chronostream_memory.planning.refusals import RefusedError, cm, most_helpful
from chronostream_memory.planning.routes import FARTHEST_M
from chronostream_memory.planning.space import TOUCH_M, Space
from chronostream_memory.planning.supports import check_footing
from chronostream_memory.planning.sweeps import Sweeper
from chronostream_memory.planning.voxel_kernels import gaps_to
from chronostream_memory.planning.waypoints import Waypoint
from chronostream_memory.planning.workcell import Workcell

LONGEST_CARRY_M = 3.0
"""Farther than an arm reaches. It bounds how much of the surface map one move reads."""
_SPARE_M = 0.45
"""Read round about as well, for the places and the moves that are tried next."""
_UNREACHABLE_M = 0.04
"""An arm that cannot reach a grasp cannot reach one so near it, and turned alike."""
_TARGETS = {"on": (1, 2), "at": (0,), "aside": (0, 1, 2), "held": (0,)} | dict.fromkeys(ATTITUDES, (0, 1))


class Move(Stored, frozen=True):
    """A verified directive, with its geometry."""

    directive: Directive
    grasp: Waypoint
    release: Waypoint
    width_m: float
    waypoints: tuple[Waypoint, ...]
    end: Box
    """Where the object should come to rest."""
    grip: Grip | None = msgspec.field(default=None, name="held_by")
    opening_m: float | None = None
    """Of the open fingers. None: as far as they go."""
    top: Vec3 | None = None
    """Which way the object's top will point, if that was seen and its new place will show that it went."""
    part: tuple[str, Vec3] | None = None
    """The part that is to face some way, and which way it will point."""


class Verifier:
    """For one situation. It remembers its results, since the search's choice is verified once more."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.cell = situation, workcell_of(situation)
        self.results: dict[Directive, Move | Refusal] = {}
        self._space: Space | None = None
        self._grasps: dict[str, Grasps | RefusedError] = {}

    def verify(self, directive: Directive) -> Move | Refusal:
        if directive not in self.results:
            try:
                self.results[directive] = self._resolve(_well_formed(self.cell, directive))
            except RefusedError as refused:
                self.results[directive] = Refusal(
                    directive, refused.code, refused.reason, refused.blockers, refused.look_at
                )
        return self.results[directive]

    def shuts_in(self, newcomer: Box, body: Body) -> bool:
        """Whether a thing put there would leave no way to grasp a body, or none but an awkward one."""
        try:
            grasps = self._free_grasps(body)
        except RefusedError:
            return True
        tilts_rad = hands.tilts_rad(grasps.poses)
        grasps, hand = grasps[tilts_rad <= tilts_rad.min() + 1e-6], self.cell.hand
        shapes = cuboids.posed(grasps.poses, hands.parts(hand, grasps.openings_m(hand))[:, hands.OUTER])
        grown = cuboids.grown(cuboids.of_boxes([newcomer])[0], hand.clearance_m)
        return bool((gaps_to(grown, shapes) < 0).any(axis=1).all())

    def _resolve(self, directive: Directive) -> Move:
        cell, situation = self.cell, self.situation
        body, goal = cell.bodies[directive.object], situation.conditions or ()
        check_clear(cell, body)
        grasps = self._untried(body, self._free_grasps(body, directive))
        condition = condition_for(directive, goal, viewer_heading_rad(cell.now))
        wanted = [] if condition.relation == "aside" else attitudes_wanted((condition, *goal), body)
        if condition.relation == "held":
            sweeper = self._sweeper(body, np.array([condition.position or body.box.center]))
            motion = hold(
                sweeper, body, grasps, condition, turnings(cell, body, wanted)[0] if wanted else None
            )
        else:
            motion = self._turned_and_put_down(body, grasps, condition, wanted)
        return Move(
            directive,
            Waypoint.of(motion.grasp),
            Waypoint.of(motion.release),
            motion.width_m,
            motion.waypoints,
            motion.end,
            grip_of(body, motion.grasp),
            motion.opening_m if cell.hand.sets_width else None,
            top_after(cell, body, motion),
            part_after(cell, body, motion, wanted),
        )

    def _turned_and_put_down(
        self, body: Body, grasps: Grasps, condition: Condition, wanted: Sequence[Condition]
    ) -> Motion:
        """What cannot be turned over in one move is laid on its side first."""
        try:
            return self._put_down(body, grasps, condition, wanted)
        except RefusedError as refused:
            ends = {posture(self.cell, body), *(each.relation for each in wanted)} if wanted else set()
            if (
                refused.code not in ("no_grasp", "occupied", "unseen")
                or not {"upright", "upside_down"} <= ends
            ):
                raise
            halfway = Condition(body.id, "lying")
            try:
                return self._put_down(body, grasps, halfway, [halfway])
            except RefusedError:
                raise refused from None

    def _put_down(
        self, body: Body, grasps: Grasps, condition: Condition, wanted: Sequence[Condition]
    ) -> Motion:
        cell, goal = self.cell, self.situation.conditions or ()
        context = (*goal, *self.situation.later) if condition.relation == "aside" else goal
        refusals = []
        for turning in turnings(cell, body, wanted):
            try:
                turned_cell = cell if turning.body is body else cell.with_body(turning.body)
                places = resting_places(turned_cell, turning.body, condition, context)
                if condition.relation == "facing":
                    places = np.vstack([spun_in_place(cell, body, turning), places])
                places = places[np.abs(places[:, :2] - places[0, :2]).max(axis=1) <= _SPARE_M]
                sweeper = self._sweeper(body, np.vstack([places[:, [0, 1, BOTTOM]], places[:, [0, 1, TOP]]]))
                return put_down(sweeper, body, grasps, condition, turning, places, cell.foot_m(body))
            except RefusedError as refused:
                refusals.append(refused)
        raise most_helpful(refusals)

    def _free_grasps(self, body: Body, directive: Directive | None = None) -> Grasps:
        """The map is read as far as the directive will take it, which saves reading it twice."""
        if body.id not in self._grasps:
            try:
                check_fits_hand(self.cell, body)
                check_footing(self.cell, body)
                self._grasps[body.id] = free_grasps(self._sweeper(body, np.zeros((0, 3)), directive), body)
            except RefusedError as refused:
                self._grasps[body.id] = refused
        if isinstance(found := self._grasps[body.id], RefusedError):
            raise found
        return found

    def _untried(self, body: Body, grasps: Grasps) -> Grasps:
        """Less those that the arm could not reach; and those that failed come last."""
        for name, grip in self.situation.unreachable:
            if grip and current_id(self.cell.now, name) == body.id:
                grasps = grasps[~is_like(body, grasps, grip, _UNREACHABLE_M)]
        if not len(grasps):
            raise RefusedError(
                "out_of_reach", f"the arm could not reach {body} in any of the ways to hold it."
            )
        return grasps.costing(
            repeat_costs(body, grasps, _failed_grips(self.cell, self.situation.attempts, body))
        )

    def _sweeper(self, body: Body, points: Floats, directive: Directive | None = None) -> Sweeper:
        """For moves of a body to some points."""
        cell = self.cell
        if (far_m := np.linalg.norm(points - body.box.center, axis=1).max(initial=0.0)) > LONGEST_CARRY_M:
            reason = f"{body} would be carried {cm(far_m)}, and one move goes at most {LONGEST_CARRY_M:g} m."
            raise RefusedError("out_of_reach", reason)
        floor_m = min(cell.plane_under(body).z_m, cell.foot_m(body), points[:, 2].min(initial=math.inf))
        aims = [cell.bodies[name].box.center for name in (directive.targets if directive else ())]
        aims = [aim for aim in aims if math.dist(aim, body.box.center) <= LONGEST_CARRY_M]
        points = np.vstack([points, body.box.corners(), *aims])
        low = points.min(axis=0) - hands.reach_m(cell.hand) - (FARTHEST_M, FARTHEST_M, TOUCH_M)
        high = points.max(axis=0) + hands.reach_m(cell.hand) + FARTHEST_M
        if self._space is None or not self._space.holds(low, high):
            self._space = Space(cell, low - (_SPARE_M, _SPARE_M, _SPARE_M / 3), high + _SPARE_M)
        on_furniture = any(below.furniture for below in cell.column_under(body)[1:])
        return Sweeper(self._space, -math.inf if on_furniture else floor_m)


def present(cell: Workcell, name: str) -> Body:
    thing = cell.now.get(name)
    if thing is None:
        raise RefusedError("unknown_object", f"no object has the id {name!r}.")
    if thing.state == "missing":
        raise RefusedError("missing", f"{the(thing)} is missing: the place where it was is empty.")
    return cell.bodies[thing.id]


def check_clear(cell: Workcell, body: Body) -> None:
    if cell.held and body is not cell.held:
        raise RefusedError("held", f"{cell.held} is still in the gripper. Put it down first.", [cell.held])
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
    position = directive.position if directive.relation in ("at", "held") else None
    if directive.relation == "at" and not (position and all(map(math.isfinite, position))):
        raise RefusedError("malformed", "'at' needs a position.")
    subject, *targets = (present(cell, name).id for name in (directive.object, *directive.targets))
    if len({subject, *targets}) <= len(targets):
        raise RefusedError("malformed", "an object cannot be its own target, nor a target twice.")
    return replace(directive, object=subject, targets=tuple(targets), position=position)


def _failed_grips(cell: Workcell, attempts: Sequence[Attempt], body: Body) -> list[Grip]:
    """Since the body was last moved as meant."""
    grips = []
    for attempt in reversed(attempts):
        if current_id(cell.now, attempt.directive.object) == body.id:
            if attempt.achieved:
                break
            if attempt.grip:
                grips.append(attempt.grip)
    return grips
