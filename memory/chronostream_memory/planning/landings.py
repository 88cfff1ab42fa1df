"""Which of some places would bear a load and have room for it, and at what headings."""

import math

import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, vec3
from chronostream_memory.geometry.cuboids import CENTER
from chronostream_memory.geometry.footprints import BOTTOM, YAW
from chronostream_memory.mapping.surface_map import OCCUPIED
from chronostream_memory.planning import hands
from chronostream_memory.planning.attitude import Turning
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.extents import OWN_VOXELS
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.routes import Stop, without_sole
from chronostream_memory.planning.stops import room_costs, rules_at
from chronostream_memory.planning.supports import support_under
from chronostream_memory.planning.sweeps import Sweeper

RELEASE_GAP_M = 0.002
"""Let go just above the support, since pressing into it does more harm than falling this far."""
DROPS_M, DROPS_IN_M = (0.0, 0.01, 0.02), (0.0, 0.01, 0.02, 0.04, 0.06)
"""How far it may fall where the fingers have no room lower: anywhere, and in a container."""
SHORTLIST = 24
_WALLS_WITHIN_M = 0.3
_PLACE_RANK_COST, _TURN_COST_PER_RAD, _ODD_YAW_COST = 0.25, 0.3, 3.0


def is_walled(sweeper: Sweeper, body: Body, place: Floats) -> bool:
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


def supported(sweeper: Sweeper, body: Body, places: Floats) -> Floats:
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


def with_room(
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
    rules, rooms, found, costs = rules_at(sweeper, body, end), [], [], []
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
        costs.append((np.tile(turn_costs, len(chunk)) + room_costs(room) / 2)[room.clear])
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
