"""The scene's coloured points at one moment, pieced together from retained keyframes."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Points, Pose
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform, invert
from chronostream_memory.graph.origins import Perspective
from chronostream_memory.graph.profiles import Profile
from chronostream_memory.preemption import yielding
from chronostream_service.history.frames import Frames, RetainedDepth, RetainedKeyframe
from chronostream_service.history.past import StoredPast
from chronostream_service.search.crops import read_rgb

MAX_KEYFRAMES = 48
RECENT_KEYFRAMES = 4
"""These are always taken: from a fixed camera, each fills the others' holes."""
MAX_POINTS = 600_000
SAME_SURFACE = 0.04
"""Two depths this close, as a share of either, are readings of one surface."""
COARSER = 1.4
"""Where a surface has been seen from near, points spaced this much wider are left out."""
PATCH_SPACINGS = 4
"""The side of the cells in which that is judged, in median spacings."""
LEAST_PATCH_POINTS = 24

POINT = np.dtype(
    [("position", "<f4", 3), ("rgb", "u1", 3), ("spacing_mm", "u1"), ("normal", "i1", 3), ("unused", "u1")]
)
"""As static/cloud.js reads it. The position is in the map frame."""

Cloud: TypeAlias = NDArray[np.void]


def choose_keyframes(past: StoredPast, profile: Profile) -> tuple[int, ...]:
    """The latest from each viewpoint, oldest first. Viewpoints widen until there are few enough."""
    trails = {name: past.trail(name) for name in past.now.observers}
    numbers, places, aligned = [], [], {keyframe.number for keyframe in past.keyframes()}
    for entry in reversed(past.frames()):
        if (
            entry.keyframe
            and (len(past.now.origins) < 2 or entry.number in aligned)
            and (trail := trails.get(entry.camera))
        ):
            stop = trail[max(0, bisect.bisect_right(trail, entry.t, key=lambda stop: stop.t) - 1)]
            numbers.append(entry.number)
            places.append(stop.map_from_camera)
    if not numbers:
        return ()
    viewpoints = _viewpoints(places, profile)
    while True:
        latest = np.unique(np.floor(viewpoints), axis=0, return_index=True)[1]
        chosen = {*numbers[:RECENT_KEYFRAMES], *(numbers[index] for index in latest.tolist())}
        if len(chosen) <= MAX_KEYFRAMES:
            return tuple(sorted(chosen))
        viewpoints /= 1.1


def _viewpoints(places: Sequence[Transform], profile: Profile) -> Points:
    """Position and gaze, in units of what calls for a new keyframe, and never negative."""
    poses = np.array([place.matrix for place in places])
    positions = poses[:, :3, 3] / (2 * profile.keyframes.step_m)
    gazes = poses[:, :3, 2] / math.radians(profile.keyframes.turn_deg)
    viewpoints: Points = np.hstack([positions, gazes])
    viewpoints -= viewpoints.min(axis=0)
    return viewpoints


def fuse(frames: Frames, numbers: Sequence[int], range_m: float, perspective: Perspective) -> bytes:
    """Each keyframe replaces whatever it can see, so a thing that has moved leaves no ghost. Blocks."""
    parts: list[Cloud] = []
    for number in yielding(numbers):
        keyframe = (stored := frames.keyframe(number)) and stored.seen_from(perspective)
        if not (keyframe and keyframe.depth and keyframe.depth.map_from_camera):
            continue
        if (rgb := read_rgb(frames, number)) is None:
            continue
        pose = keyframe.depth.map_from_camera.matrix
        step = _step(keyframe.depth.intrinsics, MAX_POINTS // len(numbers))
        parts = [part[~_is_replaced(part, keyframe.depth, pose, range_m, step)] for part in parts]
        cloud = _lift(keyframe.depth, pose, range_m, step)
        parts.append(_painted(cloud, rgb, keyframe, keyframe.depth.intrinsics, pose))
    return _finest(np.concatenate(parts)).tobytes() if any(map(len, parts)) else b""


def _finest(cloud: Cloud) -> Cloud:
    spacings_mm = cloud["spacing_mm"]
    cells = np.floor(cloud["position"] / (PATCH_SPACINGS * np.median(spacings_mm) / 1000)).astype(np.int64)
    _, cell_of = np.unique((cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2], return_inverse=True)
    finest_mm = np.full(cell_of.max() + 1, 255, np.uint8)
    np.minimum.at(finest_mm, cell_of, spacings_mm)
    return cloud[spacings_mm <= COARSER * finest_mm[cell_of] + 1]


def _is_replaced(
    cloud: Cloud, depth: RetainedDepth, map_from_camera: Pose, range_m: float, step: int
) -> NDArray[np.bool_]:
    """Seen through, or seen again in as much detail."""
    z_m, rows, columns, inside = _project(cloud, depth.intrinsics, map_from_camera)
    millimetres = np.frombuffer(depth.millimetres, "<u2").reshape(-1, depth.intrinsics.width)
    read_m = millimetres[rows, columns] * np.float32(0.001)
    as_fine = (read_m <= range_m) & (
        1000 * step / depth.intrinsics.fx * read_m <= COARSER * cloud["spacing_mm"] + 1
    )
    margin = np.where(as_fine, 1 + SAME_SURFACE, 1 - SAME_SURFACE)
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


def _step(lens: Intrinsics, most_points: int) -> int:
    """The least stride over rows and columns that gives no more points than that."""
    return next(
        step
        for step in itertools.count(1)
        if math.ceil(lens.width / step) * math.ceil(lens.height / step) <= most_points
    )


def _lift(depth: RetainedDepth, map_from_camera: Pose, range_m: float, step: int) -> Cloud:
    lens = depth.intrinsics
    depth_m = np.ascontiguousarray(depth.depth_m[::step, ::step])
    if min(depth_m.shape) < 2:
        return np.zeros(0, POINT)
    rows, columns = np.indices(depth_m.shape) * step
    grid = lens.unproject(columns, rows, depth_m).astype(np.float32)
    kept = _without_specks((depth_m > 0) & (depth_m <= range_m) & ~_is_flying_pixel(depth_m, step / lens.fx))
    points, normals, rotation = grid[kept], _normals(grid, kept)[kept], map_from_camera[:3, :3]
    # Points lie farther apart on a surface that is seen at a slant.
    facing = (-(normals * points).sum(axis=1) / np.linalg.norm(points, axis=1)).clip(0.4, 1)
    cloud = np.zeros(len(points), POINT)
    cloud["position"] = points @ rotation.T + map_from_camera[:3, 3]
    cloud["normal"] = 127 * normals @ rotation.T
    cloud["spacing_mm"] = (points[:, 2] * (1000 * step / lens.fx) / np.sqrt(facing) + 0.5).clip(1, 255)
    return cloud


def _is_flying_pixel(depth_m: DepthImage, step_rad: float) -> NDArray[np.bool_]:
    """At a silhouette, sensors give readings that hang between the near surface and the far one."""
    near = np.ones((3, 3), np.uint8)
    gap_m = np.minimum(cv2.dilate(depth_m, near) - depth_m, depth_m - cv2.erode(depth_m, near))
    flying: NDArray[np.bool_] = gap_m > 5 * step_rad * depth_m
    return flying


def _without_specks(kept: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A few readings amid holes are noise, and would hang about the room as blots."""
    _, patch_of, stats, _ = cv2.connectedComponentsWithStats(kept.astype(np.uint8), connectivity=4)
    whole: NDArray[np.bool_] = kept & (stats[:, cv2.CC_STAT_AREA] >= LEAST_PATCH_POINTS)[patch_of.astype(int)]
    return whole


def _normals(grid: Points, kept: NDArray[np.bool_]) -> Points:
    """Facing the camera. The page hides a wall that is seen from behind."""
    weights = kept.astype(np.float32)
    smooth = cv2.blur(grid * weights[..., None], (5, 5)) / cv2.blur(weights, (5, 5)).clip(1e-6)[..., None]
    down, right = np.gradient(smooth, axis=(0, 1))
    normals = np.cross(down, right)
    unit: Points = normals / np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-12)
    return unit


def _painted(
    cloud: Cloud, rgb: NDArray[np.uint8], keyframe: RetainedKeyframe, lens: Intrinsics, pose: Pose
) -> Cloud:
    """`lens` and `pose` are the depth's, which hold for colour that has none of its own."""
    if keyframe.intrinsics and keyframe.map_from_camera:
        lens, pose = keyframe.intrinsics, keyframe.map_from_camera.matrix
    _, rows, columns, inside = _project(cloud, lens.resized(rgb.shape[1], rgb.shape[0]), pose)
    cloud["rgb"] = np.where(inside[:, None], rgb[rows, columns], 160)
    return cloud
