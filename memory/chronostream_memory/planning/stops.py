"""The hand at either end of a move: whether it reaches, what it may touch, and the room that it has."""

import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Mask, Pose
from chronostream_memory.planning import hands
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.grasps import clearance_cost
from chronostream_memory.planning.routes import Stop
from chronostream_memory.planning.space import Rules
from chronostream_memory.planning.sweeps import Room, Sweeper

_SHADED_COST = 2.0


def start_of(sweeper: Sweeper, body: Body, pose: Pose) -> Stop:
    cell = sweeper.space.cell
    under = cell.column_under(body)[1:]
    touching = [each for each in under if each.basin_m and not cell.is_vast(each)]
    return Stop(pose, cell.foot_m(body), touching, cell.covered_by(body), aloft=body is cell.held)


def rules_at(sweeper: Sweeper, body: Body, stop: Stop) -> Rules:
    space = sweeper.space
    return space.rules(
        body,
        space.cell.hand.clearance_m,
        support_m=stop.support_m,
        touching=stop.touching,
        ignoring=stop.enclosing,
    )


def in_reach(sweeper: Sweeper, poses: Floats) -> Mask:
    cell = sweeper.space.cell
    return cell.reaches(poses[:, :3, 3]) & cell.reaches(
        poses[:, :3, 3] - hands.standoff_m(cell.hand) * poses[:, :3, 2]
    )


def coming_in(sweeper: Sweeper, poses: Floats, openings_m: Floats) -> cuboids.Cuboids:
    hand = sweeper.space.cell.hand
    return cuboids.posed(
        poses, cuboids.slid(hands.parts(hand, openings_m), np.array([0, 0, -hands.standoff_m(hand)]))
    )


def room_costs(room: Room) -> Floats:
    return np.asarray(
        clearance_cost(room.margins_m.min(axis=1).clip(0)) + _SHADED_COST * room.shaded.any(axis=1)
    )
