"""Judges a move against raw points. It shares no code with the planner, and knows nothing of its map."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.transform import Rotation, Slerp

from chronostream_client.poses import Floats
from chronostream_client.wire.tasks import Action, GripperPose, RobotSpec, Waypoint

STRIKE_DEPTH_M, STRIKE_POINTS = 0.003, 5
"""A strike has so many readings so deep within the gripper or its load. Less is the sensor's noise."""
TIP_M, WRIST_M = 0.005, 0.25
FEWEST_POINTS = 30
"""Of a thing, for its shape to be known."""
_REACH_M = 0.4
_APART_M, _STRAY_SHARE = 0.01, 0.05
_STEP_M, _STEP_RAD = 0.008, math.radians(4)
_TOUCHING_M, _SUPPORT_DEPTH_M, _GRAIN_M, _WALL_M = 0.005, 0.03, 0.002, 0.01


@dataclass(frozen=True, eq=False)
class Scene:
    points: Floats
    """Every reading, in a world whose up is +z."""
    table_m: float | None
    """The table's height, where the scene is on one."""
    aloft: NDArray[np.bool_]
    """The readings that are not the table's. For those, its plane stands."""


class Judged:
    """One move. `own` marks the scene's readings of the thing that is moved."""

    def __init__(self, scene: Scene, own: NDArray[np.bool_], action: Action, robot: RobotSpec) -> None:
        self._scene, self._action, self._robot = scene, action, robot
        self._own = own
        seen = scene.points[own & scene.aloft]
        self._seen = _without_strays(seen) if len(seen) >= FEWEST_POINTS else scene.points[own]
        self._solid = self._seen
        if scene.table_m is not None and not self._is_stacked():  # Its foot may be out of sight.
            self._solid = np.vstack([self._seen, self._seen * (1, 1, 0) + (0, 0, scene.table_m)])

    def strikes(self) -> Counter[str]:
        """For each part that strikes something, the most readings within it at any moment."""
        scene, action = self._scene, self._action
        points, own = scene.points[scene.aloft], self._own[scene.aloft]
        faces, parts, held = self._load_faces, self._parts(), _local(action.grasp, self._solid)
        bounds = held.min(axis=0, initial=0), held.max(axis=0, initial=0)
        # What was within the load's hull before it moved is the thing itself, or was touching it.
        free = (
            ~own if faces is None else ~own & (_depths_m(faces, _local(action.grasp, points)) < -_TOUCHING_M)
        )
        struck, taken = Counter[str](), False
        for start, turns, positions in self._legs():
            taken |= (closed := start.gripper == "closed")
            reached = (
                np.linalg.norm(points - np.clip(points, positions.min(0), positions.max(0)), axis=1)
                < _REACH_M
            )
            others, loose = points[reached & ~(own & taken)], points[reached & free]
            for turn, position in zip(turns, positions, strict=True):
                local = (others - position) @ turn
                for name, (low, high) in parts.items():
                    within = (np.abs(local - (low + high) / 2) < (high - low) / 2 - STRIKE_DEPTH_M).all(
                        axis=1
                    )
                    struck[name] = max(struck[name], int(within.sum()))
                    lowest_m = position[2] + np.minimum(turn[2] * low, turn[2] * high).sum()
                    if scene.table_m is not None and lowest_m < scene.table_m - STRIKE_DEPTH_M:
                        struck[f"{name}, on the table"] = STRIKE_POINTS
                if closed and faces is not None:
                    local = (loose - position) @ turn
                    local = local[((local > bounds[0]) & (local < bounds[1])).all(axis=1)]
                    struck["load"] = max(
                        struck["load"], int((_depths_m(faces, local) > STRIKE_DEPTH_M).sum())
                    )
        return Counter({name: count for name, count in struck.items() if count >= STRIKE_POINTS})

    def grasp_error_m(self) -> float | None:
        """How far the origin is from the thing, or from half way across it between the fingers."""
        if len(self._seen) < FEWEST_POINTS:
            return None
        faces, local = self._load_faces, _local(self._action.grasp, self._solid)
        assert faces is not None
        outside_m = max(0.0, -float(_depths_m(faces, np.zeros((1, 3)))[0]))
        robot = self._robot
        strip = (np.abs(local[:, 0]) < robot.finger_width_m) & (np.abs(local[:, 2]) < robot.finger_length_m)
        if np.count_nonzero(strip) < STRIKE_POINTS:
            return max(outside_m, float(np.linalg.norm(local, axis=1).min()))
        low_m, high_m = np.quantile(local[strip, 1], (0.02, 0.98))
        # With a rim between the fingers, the far wall is beyond one of them.
        is_rim = self._action.grasp.width_m < _WALL_M and max(-low_m, high_m) > robot.max_width_m / 2
        if is_rim or high_m - low_m > robot.max_width_m + 2 * robot.finger_thickness_m:
            return float(np.linalg.norm(_local(self._action.grasp, self._seen), axis=1).min())
        return max(outside_m, float(abs(low_m + high_m)) / 2)

    def is_supported(self) -> bool:
        """Whether there are readings just under where the thing is let go."""
        action, scene = self._action, self._scene
        placed = _turn(action.release).apply(_local(action.grasp, self._solid)) + action.release.position
        offsets = scene.points - (*action.position[:2], placed[:, 2].min())
        under = (np.hypot(*offsets[:, :2].T) < _SUPPORT_DEPTH_M) & (np.abs(offsets[:, 2]) < _SUPPORT_DEPTH_M)
        return bool(under.sum() >= STRIKE_POINTS)

    def _is_stacked(self) -> bool:
        """Whether other things have readings right under its lowest."""
        if len(self._seen) < FEWEST_POINTS:
            return False
        foot_m = np.quantile(self._seen[:, 2], 0.02)
        others = self._scene.points[self._scene.aloft & ~self._own]
        under = others[(others[:, 2] < foot_m) & (others[:, 2] > foot_m - _SUPPORT_DEPTH_M)]
        apart_m, _ = KDTree(self._seen[:, :2]).query(under[:, :2], distance_upper_bound=_WALL_M)
        return bool(np.isfinite(apart_m).sum() >= FEWEST_POINTS)

    def _parts(self) -> dict[str, tuple[Floats, Floats]]:
        robot, opening_m = self._robot, self._action.grasp.opening_m or self._robot.max_width_m
        x, root_m, inner_m = robot.finger_width_m / 2, -robot.finger_length_m, opening_m / 2
        outer_m = inner_m + robot.finger_thickness_m
        palm_m = max(robot.palm_width_m or 0, robot.max_width_m + 2 * robot.finger_thickness_m) / 2
        corners = {
            "one finger": ((-x, inner_m, root_m), (x, outer_m, TIP_M)),
            "the other finger": ((-x, -outer_m, root_m), (x, -inner_m, TIP_M)),
            "palm": (
                (-robot.palm_thickness_m / 2, -palm_m, root_m - WRIST_M),
                (robot.palm_thickness_m / 2, palm_m, root_m),
            ),
        }
        return {name: (np.array(low), np.array(high)) for name, (low, high) in corners.items()}

    @cached_property
    def _load_faces(self) -> Floats | None:
        """Of the thing's convex hull, in the gripper's frame."""
        if len(self._seen) < FEWEST_POINTS:
            return None
        grains = np.unique(np.rint(_local(self._action.grasp, self._solid) / _GRAIN_M), axis=0) * _GRAIN_M
        return np.asarray(ConvexHull(grains, qhull_options="QJ").equations)

    def _legs(self) -> Iterator[tuple[Waypoint, Floats, Floats]]:
        """Each one's start, and the rotations and positions along it."""
        for start, end in itertools.pairwise(self._action.waypoints):
            turns = Rotation.concatenate([_turn(start), _turn(end)])
            steps = max(
                math.dist(start.position, end.position) / _STEP_M,
                (turns[1] * turns[0].inv()).magnitude() / _STEP_RAD,
            )
            shares = np.linspace(0, 1, math.ceil(steps) + 1)
            positions = np.linspace(start.position, end.position, len(shares))
            yield start, Slerp((0, 1), turns)(shares).as_matrix(), positions


def _without_strays(points: Floats) -> Floats:
    """A loose outline takes in specks of what is behind, which would stretch the thing's hull."""
    cells = np.floor((points - points.min(axis=0)) / _APART_M).astype(np.int64)
    filled = np.zeros(cells.max(axis=0) + 1, dtype=bool)
    filled[tuple(cells.T)] = True
    pieces = ndimage.label(filled, np.ones((3, 3, 3)))[0][tuple(cells.T)]
    sizes = np.bincount(pieces)
    return np.asarray(points[sizes[pieces] >= _STRAY_SHARE * sizes.max()])


def _turn(pose: GripperPose) -> Rotation:
    return Rotation.from_quat(pose.quaternion_xyzw)


def _local(pose: GripperPose, points: Floats) -> Floats:
    return np.asarray((points - pose.position) @ _turn(pose).as_matrix())


def _depths_m(faces: Floats, points: Floats) -> Floats:
    """Within a hull; negative outside it, and then no farther than they are."""
    depths_m = -(points @ faces[:: len(faces) // 12 + 1, :3].T + faces[:: len(faces) // 12 + 1, 3]).max(
        axis=1
    )
    close = depths_m > -2 * _TOUCHING_M
    depths_m[close] = -(points[close] @ faces[:, :3].T + faces[:, 3]).max(axis=1)
    return np.asarray(depths_m)
