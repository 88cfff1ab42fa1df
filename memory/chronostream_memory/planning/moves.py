"""One pick and place: grasp, release and route are chosen together, since each limits the others."""

import math
from dataclasses import replace

import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.cuboids import CENTER
from chronostream_memory.geometry.footprints import BOTTOM, YAW
from chronostream_memory.geometry.poses import rotation_matrix
from chronostream_memory.planning import hands
from chronostream_memory.planning.attitude import Turning
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.grasping import grasps_of, too_wide
from chronostream_memory.planning.grasps import Grasps, tilt_costs
from chronostream_memory.planning.landings import (
    DROPS_IN_M,
    DROPS_M,
    RELEASE_GAP_M,
    is_walled,
    supported,
    with_room,
)
from chronostream_memory.planning.pairing import HALF_TURN, Motion, Pairs, first_routed
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.refusals import RefusedError, most_helpful
from chronostream_memory.planning.routes import BACK_OUT_M, HOP_M, Stop
from chronostream_memory.planning.stops import coming_in, in_reach, room_costs, rules_at, start_of
from chronostream_memory.planning.supports import rests_on_one
from chronostream_memory.planning.sweeps import Sweeper

LIFTS_M = (0.1, 0.05)
_SPILL_COST_PER_RAD = 6.0


def free_grasps(sweeper: Sweeper, body: Body) -> Grasps:
    """Those that the open hand can come in to."""
    cell = sweeper.space.cell
    if body is cell.held:
        assert cell.now.gripper is not None
        pose, width_m = cell.now.gripper.map_from_gripper.matrix, cell.now.gripper.width_m
        return Grasps(pose[None], np.array([width_m]), np.zeros(1))
    grasps = grasps_of(cell, body)
    is_wide = body.own_box.width_m > cell.hand.max_width_m
    if not len(grasps):
        if is_wide:
            raise too_wide(body, cell.hand)
        ways = " or the ".join(cell.hand.approaches)
        raise RefusedError("no_grasp", f"no grasp from the {ways} closes on what was seen of {body}.")
    grasps = grasps[in_reach(sweeper, grasps.poses)]
    if not len(grasps):
        raise RefusedError("out_of_reach", f"{body} is outside the robot's workspace.")
    grasps = grasps[np.argsort(grasps.costs, kind="stable")]
    shapes = coming_in(sweeper, grasps.poses, grasps.openings_m(cell.hand))
    lowest_m = shapes[..., CENTER, 2] - cuboids.reach_m(shapes)[..., 2]
    above = (lowest_m > cell.foot_m(body)).all(axis=1)
    room = sweeper.hand_room(
        shapes[:, hands.OUTER], rules_at(sweeper, body, start_of(sweeper, body, np.eye(4)))
    )
    if not room.clear.any():
        refusal = sweeper.refusal(room, "no_grasp", f"get at {body}")
        raise (
            too_wide(body, cell.hand) if is_wide and not above.any() and refusal.code != "unseen" else refusal
        )
    return grasps.costing(room_costs(room))[room.clear]


def put_down(
    sweeper: Sweeper,
    body: Body,
    grasps: Grasps,
    condition: Condition,
    turning: Turning,
    places: Floats,
    foot_m: float,
) -> Motion:
    """`places` are rows of the turned body, best first, and `foot_m` is the height of its underside now."""
    cell = sweeper.space.cell
    targets = [
        cell.bodies[name] for name in condition.targets if condition.relation in ("on", "inside", "covers")
    ]
    below = [other for other in sweeper.space.bodies if other.id != body.id and not cell.is_vast(other)]
    hidden = [
        each
        for target in targets
        for each in (target, *cell.pile_on(target))
        if condition.relation == "covers"
    ]
    if condition.relation == "at":
        targets = [
            each
            for each in cell.near(places[0, :2], 0.0)
            if each in below and rests_on_one([each], places)[0]
        ]
    end = Stop(np.eye(4), float(places[:, BOTTOM].max()), targets, hidden)
    if not any(not cell.is_vast(target) for target in targets):
        places = supported(sweeper, body, places)
    refusals = []
    for drop_m in (
        DROPS_IN_M
        if any(target.basin_m for target in targets) or is_walled(sweeper, body, places[0])
        else DROPS_M
    ):
        try:
            rows, costs = with_room(sweeper, body, turning, condition, places, end, drop_m)
            moves = _moves(turning, rows, RELEASE_GAP_M + drop_m - foot_m)
            releases = (moves[:, None] @ grasps.poses).reshape(-1, 4, 4)
            place, grasp = np.divmod(np.arange(len(releases)), len(grasps))
            pairs = Pairs(
                grasp, releases, costs[place] + grasps.costs[grasp] + tilt_costs(releases) / 2, place
            )
            motion, index = first_routed(sweeper, body, grasps, pairs, end)
            return motion._replace(end=footprints.from_row(rows[index]))
        except RefusedError as refused:
            refusals.append(refused)
            if refused.code in ("no_path", "out_of_reach"):
                break
    raise most_helpful(refusals)


def hold(
    sweeper: Sweeper, body: Body, grasps: Grasps, condition: Condition, turning: Turning | None
) -> Motion:
    """At the goal's position; or else lifted, or drawn back out of where it is."""
    center, as_given = np.array(body.box.center), condition.quaternion_xyzw is not None
    if condition.quaternion_xyzw is not None:
        if body is not sweeper.space.cell.held:  # The fingers may close either way round.
            both = grasps[np.tile(np.arange(len(grasps)), 2)]
            grasps = replace(both, poses=np.vstack([grasps.poses, grasps.poses @ HALF_TURN]))
        turns = rotation_matrix(condition.quaternion_xyzw) @ grasps.poses[:, :3, :3].swapaxes(1, 2)
        costs = grasps.costs + _SPILL_COST_PER_RAD * np.arccos(np.clip(turns[:, 2, 2], -1, 1))
    else:
        turns = np.tile(np.eye(3) if turning is None else turning.rotation, (len(grasps), 1, 1))
        costs = grasps.costs + tilt_costs(turns @ grasps.poses[:, :3, :3]) / 2
    if condition.position is not None:
        shifts = [np.tile(condition.position - center, (len(grasps), 1))]
    else:
        # What is stood up in the air reaches down farther than it did.
        grown_m = 0.0 if turning is None else max(turning.body.box.height_m - body.box.height_m, 0.0) / 2
        back = -grasps.poses[:, :3, 2] * (1, 1, 0)
        shifts = [np.tile((0, 0, up_m + grown_m), (len(grasps), 1)) for up_m in LIFTS_M]
        shifts += [back * back_m + (0, 0, up_m) for up_m in (LIFTS_M[1], HOP_M) for back_m in BACK_OUT_M]
    about_center = grasps.poses.copy()
    about_center[:, :3, 3] -= center
    about_center[:, :3] = turns @ about_center[:, :3]
    # A grasp from above has no way back, and a mere hop is not to pick a thing up.
    moves = np.concatenate(shifts)
    kept = np.flatnonzero((np.linalg.norm(moves, axis=1) >= LIFTS_M[1]) | (condition.position is not None))
    place, grasp = np.divmod(kept, len(grasps))
    releases = about_center[grasp]
    releases[:, :3, 3] += center + moves[kept]
    pairs, end = Pairs(grasp, releases, costs[grasp] + place, place), Stop(np.eye(4), -math.inf, aloft=True)
    return first_routed(sweeper, body, grasps, pairs, end, as_given=as_given)[0]


def _moves(turning: Turning, rows: Floats, rise_m: float) -> Floats:
    """The transforms that take the body from where it is to each place."""
    box = turning.body.box
    moves = np.tile(np.eye(4), (len(rows), 1, 1))
    moves[:, :3, :3] = cuboids.yaw_turns(rows[:, YAW] - box.yaw_rad)
    moves[:, :2, 3] = rows[:, :2] - moves[:, :2, :2] @ box.xy
    moves[:, 2, 3] = rows[:, BOTTOM] + rise_m
    return np.asarray(moves @ turning.pose)
