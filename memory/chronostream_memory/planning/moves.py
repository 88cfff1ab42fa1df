"""One pick and place: grasp, release and route are chosen together, since each limits the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Pose, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.cuboids import CENTER
from chronostream_memory.geometry.footprints import BOTTOM, YAW
from chronostream_memory.geometry.poses import invert, rotation_matrix
from chronostream_memory.mapping.surface_map import OCCUPIED
from chronostream_memory.planning import hands
from chronostream_memory.planning.attitude import Turning
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.extents import OWN_VOXELS
from chronostream_memory.planning.grasping import grasps_of, too_wide
from chronostream_memory.planning.grasps import Grasps, clearance_cost, tilt_costs
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.refusals import RefusedError, most_helpful
from chronostream_memory.planning.routes import BACK_OUT_M, HOP_M, Router, Stop, without_sole
from chronostream_memory.planning.space import Rules
from chronostream_memory.planning.supports import rests_on_one, support_under
from chronostream_memory.planning.sweeps import Room, Sweeper
from chronostream_memory.planning.waypoints import Waypoint

RELEASE_GAP_M = 0.002
"""Let go just above the support, since pressing into it does more harm than falling this far."""
DROPS_M, DROPS_IN_M = (0.0, 0.01, 0.02), (0.0, 0.01, 0.02, 0.04, 0.06)
"""How far it may fall where the fingers have no room lower: anywhere, and in a container."""
LIFTS_M = (0.1, 0.05)
SHORTLIST = 24
MOST_PAIRS, MOST_ROUTES = 1600, 8
_WALLS_WITHIN_M = 0.3
_BATCH = 64
_PLACE_RANK_COST, _SHADED_COST, _TURN_COST_PER_RAD, _ODD_YAW_COST, _SPILL_COST_PER_RAD = (
    0.25,
    2.0,
    0.3,
    3.0,
    6.0,
)
_LIKE_APPROACH = math.cos(math.radians(30))
_HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])
_RESTING_WRIST = Waypoint((0.0, 0.0, 0.0), -math.pi / 2).pose


class Motion(NamedTuple):
    grasp: Pose
    release: Pose
    width_m: float
    opening_m: float
    waypoints: tuple[Waypoint, ...]
    end: Box


@dataclass(frozen=True)
class _Pairs:
    """Of a grasp, by its index, and a release."""

    grasps: Ints
    releases: Floats
    costs: Floats
    places: Ints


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
    grasps = grasps[_in_reach(sweeper, grasps.poses)]
    if not len(grasps):
        raise RefusedError("out_of_reach", f"{body} is outside the robot's workspace.")
    grasps = grasps[np.argsort(grasps.costs, kind="stable")]
    shapes = _coming_in(sweeper, grasps.poses, grasps.openings_m(cell.hand))
    lowest_m = shapes[..., CENTER, 2] - cuboids.reach_m(shapes)[..., 2]
    above = (lowest_m > cell.foot_m(body)).all(axis=1)
    room = sweeper.hand_room(shapes[:, hands.OUTER], _rules(sweeper, body, _start(sweeper, body, np.eye(4))))
    if not room.clear.any():
        refusal = sweeper.refusal(room, "no_grasp", f"get at {body}")
        raise (
            too_wide(body, cell.hand) if is_wide and not above.any() and refusal.code != "unseen" else refusal
        )
    return grasps.costing(_room_costs(room))[room.clear]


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
        places = _supported(sweeper, body, places)
    refusals = []
    for drop_m in (
        DROPS_IN_M
        if any(target.basin_m for target in targets) or _is_walled(sweeper, body, places[0])
        else DROPS_M
    ):
        try:
            rows, costs = _with_room(sweeper, body, turning, condition, places, end, drop_m)
            moves = _moves(turning, rows, RELEASE_GAP_M + drop_m - foot_m)
            releases = (moves[:, None] @ grasps.poses).reshape(-1, 4, 4)
            place, grasp = np.divmod(np.arange(len(releases)), len(grasps))
            pairs = _Pairs(
                grasp, releases, costs[place] + grasps.costs[grasp] + tilt_costs(releases) / 2, place
            )
            motion, index = _first_routed(sweeper, body, grasps, pairs, end)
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
            grasps = replace(both, poses=np.vstack([grasps.poses, grasps.poses @ _HALF_TURN]))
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
    pairs, end = _Pairs(grasp, releases, costs[grasp] + place, place), Stop(np.eye(4), -math.inf, aloft=True)
    return _first_routed(sweeper, body, grasps, pairs, end, as_given=as_given)[0]


def _is_walled(sweeper: Sweeper, body: Body, place: Floats) -> bool:
    """Whether a place has surfaces on all four sides, as a bin's compartment has, named or not."""
    grid = sweeper.space.grid
    if grid is None:
        return False
    steps_m = np.arange(0, _WALLS_WITHIN_M, grid.voxel_m / 2)[:, None]
    ways = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])[:, None]
    heights = np.array([(0, 0, DROPS_IN_M[-1] + n * grid.voxel_m) for n in range(3)])[:, None, None]
    points = place[[0, 1, BOTTOM]] + heights + ways * steps_m
    own = cuboids.grown(cuboids.of_boxes([sweeper.space.cell.extent(body)]), OWN_VOXELS * grid.voxel_m)
    is_own = cuboids.contain(own, points.reshape(-1, 3)).reshape(points.shape[:-1])
    return bool(((grid.at(points) == OCCUPIED) & ~is_own).any(axis=(0, 2)).all())


def _start(sweeper: Sweeper, body: Body, pose: Pose) -> Stop:
    cell = sweeper.space.cell
    under = cell.column_under(body)[1:]
    touching = [each for each in under if each.basin_m and not cell.is_vast(each)]
    return Stop(pose, cell.foot_m(body), touching, cell.covered_by(body), aloft=body is cell.held)


def _rules(sweeper: Sweeper, body: Body, stop: Stop) -> Rules:
    space = sweeper.space
    return space.rules(
        body,
        space.cell.hand.clearance_m,
        support_m=stop.support_m,
        touching=stop.touching,
        ignoring=stop.enclosing,
    )


def _in_reach(sweeper: Sweeper, poses: Floats) -> Mask:
    cell = sweeper.space.cell
    return cell.reaches(poses[:, :3, 3]) & cell.reaches(
        poses[:, :3, 3] - hands.standoff_m(cell.hand) * poses[:, :3, 2]
    )


def _coming_in(sweeper: Sweeper, poses: Floats, openings_m: Floats) -> cuboids.Cuboids:
    hand = sweeper.space.cell.hand
    return cuboids.posed(
        poses, cuboids.slid(hands.parts(hand, openings_m), np.array([0, 0, -hands.standoff_m(hand)]))
    )


def _room_costs(room: Room) -> Floats:
    return np.asarray(
        clearance_cost(room.margins_m.min(axis=1).clip(0)) + _SHADED_COST * room.shaded.any(axis=1)
    )


def _supported(sweeper: Sweeper, body: Body, places: Floats) -> Floats:
    space = sweeper.space
    if space.grid is None:
        return places
    seen, over_nothing = support_under(space.cell, space.grid, places)
    if seen.any():
        return places[seen]
    if over_nothing.all():
        raise RefusedError("unstable", f"nothing level would hold the whole of {body} there.")
    x, y, z_m = places[over_nothing.argmin(), [0, 1, BOTTOM]]
    reason = f"what {body} would stand on has not been seen. Send a frame that shows that place."
    raise RefusedError("unseen", reason, look_at=vec3((x, y, z_m)))


def _with_room(
    sweeper: Sweeper,
    body: Body,
    turning: Turning,
    condition: Condition,
    places: Floats,
    end: Stop,
    drop_m: float,
) -> tuple[Floats, Floats]:
    """The best places that have room for the load, at each heading that would do, and their costs."""
    turns_rad, turn_costs = _turns_allowed(turning, condition, places)
    rules, rooms, found, costs = _rules(sweeper, body, end), [], [], []
    for first in range(0, len(places), 4 * SHORTLIST):
        chunk = places[first : first + 4 * SHORTLIST]
        rows = np.repeat(chunk, len(turns_rad), axis=0)
        rows[:, YAW] = np.tile(turns_rad, len(chunk)) + (
            rows[:, YAW] if turning.yaw_rad is None else turning.yaw_rad
        )
        loads = cuboids.of_rows(rows)
        loads[:, CENTER, 2] += RELEASE_GAP_M + drop_m
        if (
            any(not sweeper.space.cell.is_vast(each) for each in end.touching)
            or condition.yaw_rad is not None
        ):
            loads = without_sole(loads, 0.0)
        room = sweeper.room(loads[:, None], rules)
        if len(places) == 1:  # A place that the goal fixes may be as close to its neighbours as it says.
            room = room.allowing(min(sweeper.space.cell.hand.clearance_m, RELEASE_GAP_M) + hands.TIP_M / 5)
        rooms.append(room)
        found.append(rows[room.clear])
        costs.append((np.tile(turn_costs, len(chunk)) + _room_costs(room) / 2)[room.clear])
        if sum(map(len, found)) >= SHORTLIST:
            break
    rows, cost = np.concatenate(found), np.concatenate(costs)
    if not len(rows):
        raise sweeper.refusal(rooms[0], "occupied", f"put {body} down there")
    ranks = np.cumsum(np.r_[0, (np.diff(rows[:, :2], axis=0) != 0).any(axis=1)])
    cost += _PLACE_RANK_COST * ranks + _TURN_COST_PER_RAD * np.abs(
        _wrapped(rows[:, YAW] - turning.body.box.yaw_rad)
    )
    best = np.argsort(cost, kind="stable")[: 2 * SHORTLIST]
    return rows[best], cost[best]


def _turns_allowed(turning: Turning, condition: Condition, places: Floats) -> tuple[Floats, Floats]:
    """From a place's own heading. A square may land a quarter turn on, and most things anyhow."""
    box = turning.body.box
    if turning.yaw_rad is not None:
        return np.radians([0, 10, -10]), np.array([0, _ODD_YAW_COST, _ODD_YAW_COST])
    eighths = np.array([0, 2, -2, 4, 1, -1, 3, -3])
    alike = eighths % (4 if box.elongated else 2) == 0
    is_fixed = condition.yaw_rad is not None or condition.relation == "covers" or len(condition.targets) > 1
    kept = alike | (not is_fixed and condition.relation not in ("on", "inside"))
    return eighths[kept] * math.pi / 4, _ODD_YAW_COST * ~alike[kept]


def _wrapped(angles_rad: Floats) -> Floats:
    return np.asarray((angles_rad + math.pi) % math.tau - math.pi)


def _moves(turning: Turning, rows: Floats, rise_m: float) -> Floats:
    """The transforms that take the body from where it is to each place."""
    box = turning.body.box
    moves = np.tile(np.eye(4), (len(rows), 1, 1))
    moves[:, :3, :3] = cuboids.yaw_turns(rows[:, YAW] - box.yaw_rad)
    moves[:, :2, 3] = rows[:, :2] - moves[:, :2, :2] @ box.xy
    moves[:, 2, 3] = rows[:, BOTTOM] + rise_m
    return np.asarray(moves @ turning.pose)


def _first_routed(
    sweeper: Sweeper, body: Body, grasps: Grasps, pairs: _Pairs, end: Stop, *, as_given: bool = False
) -> tuple[Motion, int]:
    """And the index of its place. `as_given`: the gripper is not to be turned the other way round."""
    cell = sweeper.space.cell
    openings_m, refusals = grasps.openings_m(cell.hand), []
    failed: list[tuple[Floats, int]] = []
    for index in _with_room_to_let_go(sweeper, body, grasps, pairs, end):
        chosen, place = pairs.grasps[index], int(pairs.places[index])
        grasp, release = grasps.poses[chosen], pairs.releases[index]
        alike = [
            other
            for way, other in failed
            if min(np.einsum("ij,ij->i", way, _ways(grasp, release))) > _LIKE_APPROACH
        ]
        if place in alike or len(alike) > 1:
            continue
        if not as_given and body is not cell.held and _is_better_reversed(sweeper, grasp, release):
            grasp, release = grasp @ _HALF_TURN, release @ _HALF_TURN
        router = Router(
            sweeper, body, openings_m[chosen], _start(sweeper, body, grasp), replace(end, pose=release)
        )
        try:
            waypoints = router.waypoints()
        except RefusedError as refused:
            refusals.append(refused)
            failed.append((_ways(grasp, release), place))
            if len(failed) == MOST_ROUTES:
                break
            continue
        box = footprints.levelled(body.own_box.transformed(release @ invert(grasp)))
        return Motion(
            grasp, release, float(grasps.widths_m[chosen]), float(openings_m[chosen]), waypoints, box
        ), place
    raise most_helpful(refusals)


def _ways(grasp: Pose, release: Pose) -> Floats:
    return np.array([grasp[:3, 2], release[:3, 2]])


def _with_room_to_let_go(
    sweeper: Sweeper, body: Body, grasps: Grasps, pairs: _Pairs, end: Stop
) -> Iterator[int]:
    """The pairs, about best first, in which the fingers can open and draw back. Raises if there is none."""
    cell, releases = sweeper.space.cell, pairs.releases
    allowed = np.ones(len(releases), dtype=bool) if end.aloft else hands.may_approach(cell.hand, releases)
    if not allowed.any():
        ways = " or the ".join(cell.hand.approaches)
        raise RefusedError(
            "no_grasp", f"no grasp of {body} could turn it so, and still come from the {ways}."
        )
    allowed &= cell.reaches(releases[:, :3, 3]) if end.aloft else _in_reach(sweeper, releases)
    if not allowed.any():
        raise RefusedError("out_of_reach", f"the place for {body} is outside the robot's workspace.")
    order = np.flatnonzero(allowed)
    order = order[np.argsort(pairs.costs[order], kind="stable")][:MOST_PAIRS]
    rules, openings_m, rooms = _rules(sweeper, body, end), grasps.openings_m(cell.hand), []
    for batch in np.split(order, range(_BATCH, len(order), 4 * _BATCH)):
        chosen = pairs.grasps[batch]
        if end.aloft:
            hand = cuboids.posed(releases[batch], hands.parts(cell.hand, openings_m[chosen])[:, hands.OUTER])
            moves = releases[batch] @ np.linalg.inv(grasps.poses[chosen])
            shapes = np.concatenate(
                [hand, cuboids.posed(moves, cuboids.of_boxes([cell.extent(body)]))], axis=1
            )
        else:
            shapes = _coming_in(sweeper, releases[batch], openings_m[chosen])[:, hands.OUTER]
        rooms.append(room := sweeper.hand_room(shapes, rules))
        ranks = np.argsort(pairs.costs[batch] + _room_costs(room), kind="stable")
        yield from batch[ranks[room.clear[ranks]]].tolist()
    if not any(room.clear.any() for room in rooms):
        raise sweeper.refusal(rooms[0], "occupied", f"{'hold' if end.aloft else 'let go of'} {body} there")


def _is_better_reversed(sweeper: Sweeper, grasp: Pose, release: Pose) -> bool:
    """Of the two ways round that a parallel gripper can take, the one that keeps nearest its present turn."""
    gripper = sweeper.space.cell.now.gripper
    present = gripper.map_from_gripper.matrix if gripper else _RESTING_WRIST
    return bool(np.vdot(present[:3, :2], grasp[:3, :2] + release[:3, :2]) < 0)
