"""The way from grasp to release: up, or back out of a shelf; over or round what is between; and in again.

The gripper turns on the spot, so that its sweep does not depend on how a controller blends turn and move.
"""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.cuboids import AXES, CENTER, HALF, Cuboids
from chronostream_memory.geometry.poses import invert
from chronostream_memory.planning import hands
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.refusals import RefusedError, most_helpful
from chronostream_memory.planning.space import TOUCH_M, Rules
from chronostream_memory.planning.sweeps import (
    LOAD,
    Room,
    Sweeper,
    leading,
    rotation_between,
    slide,
    swing,
    turned,
)
from chronostream_memory.planning.voxel_kernels import gaps_to
from chronostream_memory.planning.waypoints import Waypoint

FARTHEST_M = 0.4
"""Of each leg up, back or aside."""
OVERHEAD_M, SIDE_GAP_M = 0.04, 0.015
"""Kept in transit where there is room."""
LEAST_LIFT_M, HOP_M = 0.01, 0.02
BACK_OUT_M = (0.12, 0.24, 0.36)
DETOURS_M = (0.0, 0.15, -0.15, 0.3, -0.3)
MOST_SWEEPS = 150
"""For one grasp and one release."""
_HEIGHT_STEP_M, _CONTACT_STEP_M, _TRANSIT_STEP_M = 0.03, 0.005, 0.015
_STANDOFF_M = 0.1
_SLIGHT_TURN_RAD, _LONGEST_TURN_RAD = math.radians(1), math.radians(91)
_LEAST_LEVEL = 0.5
"""Of an approach: with less of it level, there is no way back but up."""
_NEARBY_M, _EXACT_M = 0.5, 1e-6
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Stop:
    """One end of a move."""

    pose: Pose
    support_m: float
    touching: Collection[Body] = ()
    """What the hand may come close to: a container, or what the load stands on."""
    enclosing: Collection[Body] = ()
    """What the load is over, being hollow."""
    aloft: bool = False
    """The load is in the gripper here, before the move or after it."""


class _Gate(NamedTuple):
    """Where the load is out in the open, and can go straight up."""

    via: list[Floats]
    """From the stop."""
    foot: Floats
    low_m: float
    high_m: float


class Router:
    def __init__(self, sweeper: Sweeper, body: Body, opening_m: float, start: Stop, end: Stop) -> None:
        self._sweeper, self._space, self._cell = sweeper, sweeper.space, sweeper.space.cell
        self._body, self._start, self._end = body, start, end
        self._hand = hands.parts(self._cell.hand, np.array([opening_m]))[0, hands.OUTER]
        load = cuboids.posed(invert(start.pose)[None], cuboids.of_boxes([self._cell.extent(body)]))[0]
        self._carrying = np.concatenate([self._hand, load])
        self._sweeps = 0
        self._stopped: Room | None = None
        self._ceilings: list[Room] = []
        """What keeps the load from going higher at either end."""

    def waypoints(self) -> tuple[Waypoint, ...]:
        start, end = self._start, self._end
        carried = self._carry()
        cruise_m = max(pose[2, 3] for pose in carried)
        coming = [] if start.aloft else [*self._way_out(start, cruise_m)[::-1], start.pose]
        leaving = [] if end.aloft else [end.pose, *self._way_out(end, cruise_m)]
        return (
            *map(Waypoint.of, coming),
            *(Waypoint.of(pose, closed=True) for pose in carried),
            *map(Waypoint.of, leaving),
        )

    def _carry(self) -> list[Pose]:
        start, end, clearance_m = self._start, self._end, self._cell.hand.clearance_m
        exits, entries = self._gates(start), self._gates(end)
        gates = sorted(
            itertools.product(exits, entries), key=lambda pair: len(pair[0].via) + len(pair[1].via)
        )
        passes = ((max(clearance_m, SIDE_GAP_M), OVERHEAD_M - SIDE_GAP_M), (clearance_m, 0.0))
        for detours_m, (gap_m, sag_m) in itertools.product((DETOURS_M[:1], DETOURS_M[1:]), passes):
            rules = self._space.rules(self._body, gap_m)
            for (out, back), detour_m in itertools.product(gates, detours_m):
                low_m = max(
                    gate.low_m + (0 if stop.aloft else sag_m) for gate, stop in ((out, start), (back, end))
                )
                for z_m in np.arange(low_m, min(out.high_m, back.high_m) + 1e-6, _HEIGHT_STEP_M).tolist():
                    corners = _corners(np.append(out.foot[:2], z_m), np.append(back.foot[:2], z_m), detour_m)
                    if poses := self._transit(corners, rules, sag_m):
                        before = [start.pose, *(_at(start.pose, point) for point in out.via)]
                        after = [*(_at(end.pose, point) for point in back.via[::-1]), end.pose]
                        return _without_repeats([*before, *poses, *after])
                    if self._sweeps > MOST_SWEEPS and (detour_m or sag_m):
                        break
        if self._stopped is None:
            raise RefusedError("no_path", f"the workspace is too low to carry {self._body}.")
        doing, stops = f"carry {self._body}", (self._stopped, *self._ceilings)
        raise most_helpful([self._sweeper.refusal(each, "no_path", doing) for each in stops])

    def _transit(self, corners: list[Floats], rules: Rules, sag_m: float) -> list[Pose] | None:
        """Level, with the turn at either end or half way."""
        start, end = self._start.pose, self._end.pose
        if not self._space.reaches(np.array(corners)).all():
            return None
        rotation = rotation_between(start, end)
        angle_rad = float(np.linalg.norm(rotation))
        if angle_rad < _SLIGHT_TURN_RAD:
            poses = [_at(start, corner) for corner in corners]
            return poses if self._are_clear(poses, rules, sag_m) else None
        # A half turn may go either way round, and one of them takes the wrist through the table.
        rotations = [rotation, rotation * (1 - math.tau / angle_rad)][: 1 + (angle_rad > 0.9 * math.pi)]
        for index, each in itertools.product((0, len(corners) - 1), rotations):
            before = [_at(start, corner) for corner in corners[: index + 1]]
            after = [_at(end, corner) for corner in corners[index:]]
            if (
                self._are_clear(before, rules, sag_m)
                and self._are_clear(after, rules, sag_m)
                and self._is_clear(swing(self._carrying, before[-1], each), rules, sag_m)
            ):
                count = math.ceil(np.linalg.norm(each) / _LONGEST_TURN_RAD)
                return [*before, *turned(before[-1], each, np.arange(1, count) / count), *after]
        return None

    def _are_clear(self, poses: list[Pose], rules: Rules, sag_m: float) -> bool:
        return all(
            self._is_clear(slide(self._shapes(a), b[:3, 3] - a[:3, 3], _TRANSIT_STEP_M), rules, sag_m)
            for a, b in itertools.pairwise(poses)
        )

    def _is_clear(self, swept: Cuboids, rules: Rules, sag_m: float) -> bool:
        self._sweeps += 1
        swept[:, LOAD] = cuboids.slid(swept[:, LOAD], -sag_m * _UP)
        return bool(self._noting(self._sweeper.hand_room(swept, rules)) == 1)

    def _noting(self, room: Room) -> float:
        """The share of a sweep that is clear. What stops the highest try at the straightest way is told."""
        share = leading(room.clear)
        if share < 1 and (self._stopped is None or self._sweeps < MOST_SWEEPS / 4):
            self._stopped = room.first_stop()
        return share

    def _shapes(self, pose: Pose) -> Cuboids:
        return np.asarray(cuboids.posed(pose[None], self._carrying)[0])

    def _gates(self, stop: Stop) -> list[_Gate]:
        contact, here = _Contact(self._sweeper, self._body, stop, self._shapes(stop.pose)), stop.pose[:3, 3]

        def free_m(start: Floats, way: Floats) -> float:
            reach_m = self._reach_m(start, way)
            return reach_m and reach_m * self._noting(contact.room(start - here, way * reach_m))

        earlier = self._stopped
        up_m = free_m(here, _UP)
        if self._stopped is not None and self._stopped is not earlier:
            self._ceilings.append(self._stopped)
        gates = [_Gate([], here, here[2] + (0 if stop.aloft else LEAST_LIFT_M), here[2] + up_m)]
        back = -stop.pose[:3, 2] * (1, 1, 0)
        if np.linalg.norm(back) > _LEAST_LEVEL and (stop.aloft or up_m >= LEAST_LIFT_M - _EXACT_M):
            back /= np.linalg.norm(back)
            hop = here + _UP * (0 if stop.aloft else min(up_m, HOP_M))
            back_m = free_m(hop, back)
            for foot in (hop + back * each_m for each_m in BACK_OUT_M if each_m <= back_m):
                gates.append(_Gate([hop, foot], foot, foot[2], foot[2] + free_m(foot, _UP)))
        return gates

    def _reach_m(self, start: Floats, way: Floats) -> float:
        """How far the workspace goes."""
        steps_m = np.arange(0, FARTHEST_M + 1e-6, _CONTACT_STEP_M)
        within = self._space.reaches(start + np.outer(steps_m, way))
        return float(steps_m[max(round(leading(within) * len(within)) - 1, 0)])

    def _way_out(self, stop: Stop, cruise_m: float) -> list[Pose]:
        """For the empty hand: back along its approach, and then above everything near by, as far as it can.

        It comes from, and leaves for, places that we do not know.
        """
        here, back, hand = stop.pose[:3, 3], -stop.pose[:3, 2], self._cell.hand
        rules = self._space.rules(
            self._body,
            hand.clearance_m,
            support_m=stop.support_m,
            touching=stop.touching,
            ignoring=stop.enclosing,
        )
        shapes = self._shapes(stop.pose)
        top_m = shapes[LOAD, CENTER, 2] + cuboids.reach_m(shapes[LOAD])[2]
        overhead_m = max(cruise_m, max(top_m, self._space.skyline_m(here[:2], _NEARBY_M)) + OVERHEAD_M)

        def free_m(start: Floats, way: Floats, also: Cuboids | None = None) -> float:
            reach_m = self._reach_m(start, way)
            swept = slide(cuboids.posed(_at(stop.pose, start)[None], self._hand)[0], way * reach_m)
            rooms.append(self._sweeper.hand_room(swept, rules, also))
            return reach_m * leading(rooms[-1].clear)

        rooms: list[Room] = []
        back_m = free_m(here, back)
        if back[2] > 1 - 1e-6:
            return [
                _at(stop.pose, here + back * min(back_m, max(overhead_m - here[2], hands.standoff_m(hand))))
            ]
        backs_m = [each_m for each_m in (_STANDOFF_M, *BACK_OUT_M[1:]) if each_m < back_m]
        for standoff in (here + back * each_m for each_m in (*backs_m, back_m)):
            rise_m = min(max(overhead_m - standoff[2], 0.0), self._reach_m(standoff, _UP))
            if free_m(standoff, _UP, shapes[LOAD]) >= rise_m - _EXACT_M:
                return _without_repeats([_at(stop.pose, standoff), _at(stop.pose, standoff + rise_m * _UP)])
        if back_m < min(BACK_OUT_M[1], self._reach_m(here, back)):  # It would be left among things.
            raise self._sweeper.refusal(rooms[0].first_stop(), "no_path", f"reach in for {self._body}")
        return [_at(stop.pose, here + back * back_m)]


class _Contact:
    """Sweeps that begin at a stop, where the load touches its support and perhaps its neighbours."""

    def __init__(self, sweeper: Sweeper, body: Body, stop: Stop, shapes: Cuboids) -> None:
        space, clearance_m = sweeper.space, sweeper.space.cell.hand.clearance_m
        self._sweeper, self._shapes = sweeper, shapes.copy()
        self._shapes[LOAD] = without_sole(shapes[LOAD], space.voxel_m)
        near = space.cell.near(shapes[LOAD, CENTER, :2], body.box.length_m)
        others = [other for other in near if other.id != body.id and not other.basin_m]
        # Boxes fitted to things that touch may overlap, and then only their voxels tell them apart.
        gaps_m = gaps_to(self._shapes[LOAD], cuboids.of_boxes(other.own_box for other in others))
        mapped = [
            each
            for each, gap_m in zip(others, gaps_m, strict=True)
            if gap_m < 0 and space.cell.is_mapped(each)
        ]
        self._hand_rules, self._load_rules = (
            space.rules(
                body,
                clearance_m,
                support_m=stop.support_m,
                touching=stop.touching,
                ignoring=stop.enclosing,
                unboxing=unboxing,
            )
            for unboxing in ((), mapped)
        )
        # What is already nearer than the clearance may stay as near, but come no nearer.
        at_rest_m = float(sweeper.room(self._shapes[None, LOAD:], self._load_rules).margins_m.min())
        grazing_m = min(clearance_m, 2 * TOUCH_M)
        self._allowed_m = float(np.clip(TOUCH_M - at_rest_m, grazing_m, clearance_m + space.voxel_m))

    def room(self, offset_m: Floats, shift_m: Floats) -> Room:
        shapes = self._shapes.copy()
        shapes[:, CENTER] += offset_m
        swept = slide(shapes, shift_m, _CONTACT_STEP_M)
        load = self._sweeper.room(swept[:, LOAD:], self._load_rules).allowing(self._allowed_m)
        return self._sweeper.hand_room(swept[:, :LOAD], self._hand_rules).beside(load)


def without_sole(loads: Cuboids, voxel_m: float) -> Cuboids:
    """Less the layer at the bottom in which depth cannot tell a thing from what it stands on."""
    rises = loads[..., AXES, 2]
    upright = np.abs(rises) == np.abs(rises).max(axis=-1, keepdims=True)
    cut_m = np.minimum(voxel_m + 2 * TOUCH_M, loads[..., HALF, :]) / 2 * upright
    trimmed = cuboids.grown(loads, -cut_m)
    trimmed[..., CENTER, :] += ((cut_m * np.sign(rises))[..., None] * loads[..., AXES, :]).sum(axis=-2)
    return trimmed


def _at(pose: Pose, position: Floats) -> Pose:
    moved = pose.copy()
    moved[:3, 3] = position
    return moved


def _corners(start: Floats, end: Floats, detour_m: float) -> list[Floats]:
    way = (end - start) / max(math.dist(start, end), 1e-9)
    aside = np.cross(_UP, way) * detour_m
    return [start, start + aside, end + aside, end] if detour_m else [start, end]


def _without_repeats(poses: list[Pose]) -> list[Pose]:
    return [poses[0], *(b for a, b in itertools.pairwise(poses) if np.abs(a - b).max() > 1e-9)]
