"""The way from grasp to release: straight up, level over whatever is between, and straight down."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Floats, QuaternionXYZW, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, TOP, as_rows, clearances_m, level_gaps_m, radius_m
from chronostream_memory.geometry.poses import quaternion_xyzw
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.grasps import WRIST_M, palm_half_width_m
from chronostream_memory.planning.planner import Hand, Stored
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.workcell import Body, Workcell

CLEARANCES_M = (0.04, 0.012)
"""The second only where the workspace is too low for the first."""
DETOURS_M = (0.0, 0.15, -0.15, 0.3, -0.3)
SIDE_GAP_M = 0.015
_NEARBY_M = 0.5


class Waypoint(Stored, frozen=True):
    position: Vec3
    closing_rad: float
    """The heading along which the fingers close."""
    closed: bool = False

    @property
    def quaternion_xyzw(self) -> QuaternionXYZW:
        """+z down, +y along the closing heading."""
        cos, sin = math.cos(self.closing_rad), math.sin(self.closing_rad)
        return quaternion_xyzw(np.array([[-sin, cos, 0.0], [cos, sin, 0.0], [0.0, 0.0, -1.0]]))


def route(cell: Workcell, body: Body, grasp: Waypoint, release: Waypoint) -> tuple[Waypoint, ...]:
    start, end = np.array(grasp.position[:2]), np.array(release.position[:2])
    hang_m = grasp.position[2] - cell.foot_m(body)
    others = [
        other
        for other in cell.near((start + end) / 2, math.dist(start, end) / 2 + _NEARBY_M)
        if other is not body
    ]
    # The load turns on the way, so it needs room all round.
    reach_m = SIDE_GAP_M + max(
        radius_m(body.box) + math.dist(start, body.box.xy),
        math.hypot(palm_half_width_m(cell.hand), cell.hand.palm_thickness_m / 2),
    )
    lowest_m = max(grasp.position[2], release.position[2])
    for corners, clearance_m in itertools.product(_paths(start, end), CLEARANCES_M):
        between = _along(others, corners, reach_m)
        cruise_m = _height_over(between, lowest_m + clearance_m, hang_m, clearance_m)
        if cell.reaches(np.array([(*xy, cruise_m) for xy in corners])).all():
            # The hand comes from, and leaves for, places that we do not know: above everything, if it can.
            free_m = _height_over(
                [other for other in others if not other.furniture], cruise_m, 0.0, clearance_m
            )
            if not cell.reaches(np.array([(*start, free_m), (*end, free_m)])).all():
                free_m = cruise_m
            return _waypoints(grasp, release, corners, cruise_m, free_m)
    between = _along(others, [start, end], reach_m)
    tall = [
        o
        for o in between
        if not cell.reaches(np.array([(*start, o.box.top_m + hang_m + CLEARANCES_M[1])]))[0]
    ]
    over = f" over {listed(tall)}" if tall else ""
    raise RefusedError("no_path", f"the workspace is too low to carry {body}{over}.", tall)


def obstructs(box: Box, waypoints: Sequence[Waypoint], load: Box, hand: Hand) -> bool:
    """Whether something that was not there when the waypoints were planned is now too close to them."""
    points = np.array([waypoint.position for waypoint in waypoints])
    lanes = _lanes(list(points[:, :2]), max(radius_m(load), palm_half_width_m(hand)))
    hang_m = points[-2, 2] - load.bottom_m
    lanes[:, BOTTOM] = np.minimum(points[:-1, 2], points[1:, 2]) - hang_m
    lanes[:, TOP] = np.maximum(points[:-1, 2], points[1:, 2]) + WRIST_M
    return bool((clearances_m(lanes, as_rows([box])) < 0).any())


def _paths(start: Floats, end: Floats) -> Iterator[list[Floats]]:
    way = (end - start) / max(math.dist(start, end), 1e-9)
    for detour_m in DETOURS_M:
        aside = np.array([-way[1], way[0]]) * detour_m
        yield [start, start + aside, end + aside, end] if detour_m else [start, end]


def _lanes(corners: Sequence[Floats], reach_m: float) -> Floats:
    return as_rows(
        Box.upright(
            (*(a + b) / 2, 0.0), (math.dist(a, b) + 2 * reach_m, 2 * reach_m, 0.0), math.atan2(*(b - a)[::-1])
        )
        for a, b in itertools.pairwise(corners)
    )


def _along(bodies: Sequence[Body], corners: Sequence[Floats], reach_m: float) -> list[Body]:
    crossed = (level_gaps_m(_lanes(corners, reach_m), as_rows(body.box for body in bodies)) < 0).any(axis=0)
    return list(itertools.compress(bodies, np.asarray(crossed)))


def _height_over(bodies: Sequence[Body], height_m: float, hang_m: float, clearance_m: float) -> float:
    """The least height that clears them. What hangs above the wrist, such as a lamp, is passed under."""
    for box in sorted((body.box for body in bodies), key=lambda box: box.bottom_m):
        if box.bottom_m < height_m + WRIST_M:
            height_m = max(height_m, box.top_m + hang_m + clearance_m)
    return height_m


def _waypoints(
    grasp: Waypoint, release: Waypoint, corners: Sequence[Floats], cruise_m: float, free_m: float
) -> tuple[Waypoint, ...]:
    first, *rest = corners
    return (
        Waypoint(vec3((*first, free_m)), grasp.closing_rad),
        grasp,
        Waypoint(grasp.position, grasp.closing_rad, closed=True),
        Waypoint(vec3((*first, cruise_m)), grasp.closing_rad, closed=True),
        *(Waypoint(vec3((*xy, cruise_m)), release.closing_rad, closed=True) for xy in rest),
        Waypoint(release.position, release.closing_rad, closed=True),
        release,
        Waypoint(vec3((*rest[-1], free_m)), release.closing_rad),
    )
