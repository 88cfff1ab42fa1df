"""The scene's coloured points at one moment, pieced together from retained keyframes."""

import bisect
import math
from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Points, Pose
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform, invert
from chronostream_memory.graph.profiles import Profile
from chronostream_service.history.frames import Frames, KeptDepth, View
from chronostream_service.history.past import StoredPast
from chronostream_service.viewer.pictures import read_rgb

MAX_KEYFRAMES = 48
MAX_POINTS = 600_000
SAME_SURFACE = 0.04
"""Two depths this close, as a share of either, are readings of one surface."""

POINT = np.dtype(
    [("position", "<f4", 3), ("rgb", "u1", 3), ("spacing_mm", "u1"), ("normal", "i1", 3), ("unused", "u1")]
)
"""As static/cloud.js reads it. The position is in the map frame."""

Cloud: TypeAlias = NDArray[np.void]


def choose_keyframes(past: StoredPast, profile: Profile) -> tuple[int, ...]:
    """The latest from each viewpoint, oldest first. Viewpoints widen until there are few enough."""
    trails = {name: past.trail(name) for name in past.now.observers}
    numbers, places = [], []
    for entry in reversed(past.frames()):
        if entry.keyframe and (trail := trails.get(entry.camera)):
            stop = trail[max(0, bisect.bisect_right(trail, entry.t, key=lambda stop: stop.t) - 1)]
            numbers.append(entry.number)
            places.append(stop.map_from_camera)
    if not numbers:
        return ()
    viewpoints = _viewpoints(places, profile)
    while len(latest := np.unique(np.floor(viewpoints), axis=0, return_index=True)[1]) > MAX_KEYFRAMES:
        viewpoints /= 1.15
    return tuple(sorted(numbers[index] for index in latest.tolist()))


def _viewpoints(places: Sequence[Transform], profile: Profile) -> Points:
    """Position and gaze, in units of what calls for a new keyframe, and never negative."""
    poses = np.array([place.matrix for place in places])
    positions = poses[:, :3, 3] / (2 * profile.keyframe_step_m)
    gazes = poses[:, :3, 2] / math.radians(profile.keyframe_turn_deg)
    viewpoints: Points = np.hstack([positions, gazes])
    return viewpoints - viewpoints.min(axis=0)


def fuse(frames: Frames, numbers: Sequence[int], range_m: float) -> bytes:
    """Each keyframe replaces whatever it can see, so a thing that has moved leaves no ghost. Blocks."""
    parts: list[Cloud] = []
    for number in numbers:
        view = frames.view(number)
        if not (view and view.depth and view.depth.map_from_camera):
            continue
        if (rgb := read_rgb(frames, number)) is None:
            continue
        pose = view.depth.map_from_camera.matrix
        parts = [part[~_is_replaced(part, view.depth, pose, range_m)] for part in parts]
        cloud = _lift(view.depth, pose, range_m, MAX_POINTS // len(numbers))
        parts.append(_painted(cloud, rgb, view, view.depth.intrinsics, pose))
    return b"".join(part.tobytes() for part in parts)


def _is_replaced(cloud: Cloud, depth: KeptDepth, map_from_camera: Pose, range_m: float) -> NDArray[np.bool_]:
    z_m, rows, columns, inside = _project(cloud, depth.intrinsics, map_from_camera)
    millimetres = np.frombuffer(depth.millimetres, "<u2").reshape(-1, depth.intrinsics.width)
    read_m = millimetres[rows, columns] * np.float32(0.001)
    margin = np.where(read_m <= range_m, 1 + SAME_SURFACE, 1 - SAME_SURFACE)
    replaced: NDArray[np.bool_] = inside & (z_m < read_m * margin)
    return replaced


def _project(
    cloud: Cloud, lens: Intrinsics, map_from_camera: Pose
) -> tuple[Points, NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
    """Each point's depth, its nearest row and column, and whether it is really in the picture."""
    camera_from_map = invert(map_from_camera).astype(np.float32)
    x, y, z = camera_from_map[:3, :3] @ cloud["position"].T + camera_from_map[:3, 3:]
    ahead_m = np.maximum(z, 1e-3)
    u, v = np.rint(x / ahead_m * lens.fx + lens.cx), np.rint(y / ahead_m * lens.fy + lens.cy)
    columns, rows = u.clip(0, lens.width - 1), v.clip(0, lens.height - 1)
    return z, rows.astype(np.intp), columns.astype(np.intp), (z > 0) & (u == columns) & (v == rows)


def _lift(depth: KeptDepth, map_from_camera: Pose, range_m: float, most_points: int) -> Cloud:
    lens = depth.intrinsics
    step = math.ceil(math.sqrt(lens.width * lens.height / most_points))
    depth_m = np.ascontiguousarray(depth.depth_m[::step, ::step])
    if min(depth_m.shape) < 2:
        return np.zeros(0, POINT)
    rows, columns = np.indices(depth_m.shape) * step
    grid = lens.unproject(columns, rows, depth_m).astype(np.float32)
    kept = (depth_m > 0) & (depth_m <= range_m) & ~_is_adrift(depth_m, step / lens.fx)
    rotation = map_from_camera[:3, :3]
    cloud = np.zeros(min(int(kept.sum()), most_points), POINT)
    cloud["position"] = grid[kept][: len(cloud)] @ rotation.T + map_from_camera[:3, 3]
    cloud["normal"] = 127 * _normals(grid)[kept][: len(cloud)] @ rotation.T
    cloud["spacing_mm"] = (depth_m[kept][: len(cloud)] * (1000 * step / lens.fx) + 0.5).clip(1, 255)
    return cloud


def _is_adrift(depth_m: DepthImage, step_rad: float) -> NDArray[np.bool_]:
    """At a silhouette, sensors give readings that hang between the near surface and the far one."""
    near = np.ones((3, 3), np.uint8)
    gap_m = np.minimum(cv2.dilate(depth_m, near) - depth_m, depth_m - cv2.erode(depth_m, near))
    adrift: NDArray[np.bool_] = gap_m > 5 * step_rad * depth_m
    return adrift


def _normals(grid: Points) -> Points:
    """Facing the camera. The page hides a wall that is seen from behind."""
    down, right = np.gradient(cv2.blur(grid, (5, 5)), axis=(0, 1))
    normals = np.cross(down, right)
    unit: Points = normals / np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-12)
    return unit


def _painted(cloud: Cloud, rgb: NDArray[np.uint8], view: View, lens: Intrinsics, pose: Pose) -> Cloud:
    """`lens` and `pose` are the depth's, which hold for colour that has none of its own."""
    if view.intrinsics and view.map_from_camera:
        lens, pose = view.intrinsics, view.map_from_camera.matrix
    _, rows, columns, inside = _project(cloud, lens.resized(rgb.shape[1], rgb.shape[0]), pose)
    cloud["rgb"] = np.where(inside[:, None], rgb[rows, columns], 160)
    return cloud
