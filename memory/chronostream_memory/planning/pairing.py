"""Of many pairs of a grasp and a release, the best that can let go and has a route."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Ints, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert
from chronostream_memory.planning import hands
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.grasps import Grasps
from chronostream_memory.planning.refusals import RefusedError, most_helpful
from chronostream_memory.planning.routes import Router, Stop
from chronostream_memory.planning.stops import coming_in, in_reach, room_costs, rules_at, start_of
from chronostream_memory.planning.sweeps import Sweeper
from chronostream_memory.planning.waypoints import Waypoint

MOST_PAIRS, MOST_ROUTES = 1600, 8
HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])
_BATCH = 64
_LIKE_APPROACH = math.cos(math.radians(30))
_RESTING_WRIST = Waypoint((0.0, 0.0, 0.0), -math.pi / 2).pose


class Motion(NamedTuple):
    grasp: Pose
    release: Pose
    width_m: float
    opening_m: float
    waypoints: tuple[Waypoint, ...]
    end: Box


@dataclass(frozen=True)
class Pairs:
    """Of a grasp, by its index, and a release."""

    grasps: Ints
    releases: Floats
    costs: Floats
    places: Ints


def first_routed(
    sweeper: Sweeper, body: Body, grasps: Grasps, pairs: Pairs, end: Stop, *, as_given: bool = False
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
            grasp, release = grasp @ HALF_TURN, release @ HALF_TURN
        router = Router(
            sweeper, body, openings_m[chosen], start_of(sweeper, body, grasp), replace(end, pose=release)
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
    sweeper: Sweeper, body: Body, grasps: Grasps, pairs: Pairs, end: Stop
) -> Iterator[int]:
    """The pairs, about best first, in which the fingers can open and draw back. Raises if there is none."""
    cell, releases = sweeper.space.cell, pairs.releases
    allowed = np.ones(len(releases), dtype=bool) if end.aloft else hands.may_approach(cell.hand, releases)
    if not allowed.any():
        ways = " or the ".join(cell.hand.approaches)
        raise RefusedError(
            "no_grasp", f"no grasp of {body} could turn it so, and still come from the {ways}."
        )
    allowed &= cell.reaches(releases[:, :3, 3]) if end.aloft else in_reach(sweeper, releases)
    if not allowed.any():
        raise RefusedError("out_of_reach", f"the place for {body} is outside the robot's workspace.")
    order = np.flatnonzero(allowed)
    order = order[np.argsort(pairs.costs[order], kind="stable")][:MOST_PAIRS]
    rules, openings_m, rooms = rules_at(sweeper, body, end), grasps.openings_m(cell.hand), []
    for batch in np.split(order, range(_BATCH, len(order), 4 * _BATCH)):
        chosen = pairs.grasps[batch]
        if end.aloft:
            hand = cuboids.posed(releases[batch], hands.parts(cell.hand, openings_m[chosen])[:, hands.OUTER])
            moves = releases[batch] @ np.linalg.inv(grasps.poses[chosen])
            shapes = np.concatenate(
                [hand, cuboids.posed(moves, cuboids.of_boxes([cell.extent(body)]))], axis=1
            )
        else:
            shapes = coming_in(sweeper, releases[batch], openings_m[chosen])[:, hands.OUTER]
        rooms.append(room := sweeper.hand_room(shapes, rules))
        ranks = np.argsort(pairs.costs[batch] + room_costs(room), kind="stable")
        yield from batch[ranks[room.clear[ranks]]].tolist()
    if not any(room.clear.any() for room in rooms):
        raise sweeper.refusal(rooms[0], "occupied", f"{'hold' if end.aloft else 'let go of'} {body} there")


def _is_better_reversed(sweeper: Sweeper, grasp: Pose, release: Pose) -> bool:
    """Of the two ways round that a parallel gripper can take, the one that keeps nearest its present turn."""
    gripper = sweeper.space.cell.now.gripper
    present = gripper.map_from_gripper.matrix if gripper else _RESTING_WRIST
    return bool(np.vdot(present[:3, :2], grasp[:3, :2] + release[:3, :2]) < 0)
