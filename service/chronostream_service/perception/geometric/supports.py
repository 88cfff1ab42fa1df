"""The level surfaces that things rest on, and which pixels lie in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Mask, Points, Pose, Vec3, vec3
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import transform, upright_from_world
from chronostream_service.perception.geometric.outlines import hull_of
from chronostream_service.perception.geometric.view import View

RAISED, NO_DEPTH = -1, -2
"""What a pixel is when it lies in no support. One that does holds that support's index."""

FLAT_M = 0.006
"""Within this of a support, or within its noise, a pixel lies in it."""

_SAMPLES = 4000
_MOST_SUPPORTS = 4
_LEAST_AREA_M2 = 0.07
"""Anything smaller is the top of an object, unless it fills much of the picture."""
_OVERHANG_M = 0.06
_STAY_LEVEL = np.diag((1e-4, 1e-4, 0))
"""Keeps a fit to a line of points solvable."""
_LEVEL, _PLUMB, _PARALLEL = (math.cos(math.radians(degrees)) for degrees in (25, 10, 3))
"""How far one noisy normal, the first support, and each further one from the first, may lean."""


@dataclass(frozen=True)
class Support:
    plane_from_camera: Pose
    """Its frame has z up from the surface, and x and y along the sides of the part in view."""
    half_size_m: tuple[float, float]
    noise: float
    """The standard deviation of its heights, as a share of the depth."""

    @cached_property
    def eye(self) -> Vec3:
        return vec3(self.plane_from_camera[:3, 3])

    def spans(self, point: Sequence[float], margin_m: float = 0.0) -> bool:
        """Whether a point in its frame is over or under it."""
        half_x_m, half_y_m = self.half_size_m
        return abs(point[0]) < half_x_m + margin_m and abs(point[1]) < half_y_m + margin_m


def find_supports(view: View, up_camera: Floats | None) -> list[Support]:
    """The highest first. With no `up_camera`, the commonest slope is taken to be level."""
    points, normals = _surface_samples(view)
    if up_camera is None:
        up_camera = _commonest_normal(normals.reshape(-1, 3))
    free = (normals.reshape(-1, 3) @ up_camera > _LEVEL).reshape(points.shape[:2])
    flat, depth_m = points.reshape(-1, 3), points[..., 2].copy()
    found: list[tuple[Support, bool]] = []
    for _ in range(_MOST_SUPPORTS):
        chosen = np.flatnonzero(free)
        if len(chosen) < 0.01 * _SAMPLES:
            break
        normal, offset_m, noise = _largest_plane(
            flat.take(chosen[:: 1 + len(chosen) // 1500], axis=0), up_camera
        )
        gaps_m = np.abs(flat @ normal + offset_m).reshape(free.shape)
        near = free & (gaps_m < 0.004 + 4 * noise * depth_m)
        free &= gaps_m > 0.01 + 6 * noise * depth_m
        if offset_m <= 0 or normal @ up_camera < (_PARALLEL if found else _PLUMB):
            continue
        # A ray lands on more of a level surface the farther and the flatter it is.
        areas_m2 = near * depth_m**3 / offset_m * (_stride(view) / view.intrinsics.fx) ** 2
        solid = _broad_parts(near, areas_m2)
        if solid.sum() >= 0.01 * _SAMPLES:
            is_large = areas_m2[solid].sum() > _LEAST_AREA_M2 or solid.mean() > 0.4
            up_camera = up_camera if found else normal
            found.append((_support(flat.compress(solid.ravel(), axis=0), normal, offset_m, noise), is_large))
    found.sort(key=lambda each: each[0].eye[2])
    return [each for each, is_large in found if is_large or each is found[-1][0]]


def classify(view: View, supports: list[Support]) -> tuple[NDArray[np.int8], DepthImage]:
    """What each pixel is, and for one that lies in a support its height above that support."""
    across, down = view.rays()
    kinds = np.int8(RAISED) + np.int8(NO_DEPTH - RAISED) * (view.depth_m == 0).view(np.int8)
    rise_m = np.zeros_like(view.depth_m)
    for index, support in enumerate(supports):
        limits = np.array([*support.half_size_m, FLAT_M, 3.5 * support.noise], np.float32)
        pose = support.plane_from_camera.astype(np.float32)
        _mark(view.depth_m, across, down, pose, limits, np.int8(index), kinds, rise_m)
    return kinds, rise_m


def _surface_samples(view: View) -> tuple[Points, Floats]:
    """A coarse grid of points, and their unit normals towards the camera (0 where unknown)."""
    stride = _stride(view)
    rows, columns = np.ogrid[0 : view.intrinsics.height : stride, 0 : view.intrinsics.width : stride]
    depth_m = view.depth_m[::stride, ::stride].copy()
    points = view.intrinsics.unproject(columns, rows, depth_m).astype(np.float32)
    normals = np.cross(points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2])
    seen = depth_m > 0
    known = seen[2:, 1:-1] & seen[:-2, 1:-1] & seen[1:-1, 2:] & seen[1:-1, :-2] & seen[1:-1, 1:-1]
    normals *= (known / (np.sqrt(np.einsum("ijk,ijk->ij", normals, normals)) + 1e-12))[..., None]
    return points[1:-1, 1:-1], normals


def _commonest_normal(normals: Floats) -> Floats:
    # To a camera that looks down at a table, a wall's normal points down the picture.
    candidates = np.concatenate([normals[normals[:, 1] < 0.2][::37], [(0.0, -1.0, 0.0)]])
    agree = normals @ candidates.T > _LEVEL
    total: Floats = normals[agree[:, agree.sum(axis=0).argmax()]].sum(axis=0)
    return total / (math.hypot(*total) + 1e-12)


def _largest_plane(points: Points, up: Floats) -> tuple[Floats, float, float]:
    """Its unit normal, the camera's height above it, and its noise. It may lean, as poses do."""
    level_from_camera = upright_from_world(up)[:3, :3]
    design = level_from_camera @ points.T
    heights, depth_m = design[2].copy(), points[:, 2].copy()
    design[2] = 1
    ordered = np.sort(heights)
    start = ordered[(np.searchsorted(ordered, ordered + 0.01) - np.arange(len(ordered))).argmax()]
    near: Mask = np.abs(heights - (start + 0.005)) <= 0.015
    weights = 1 / depth_m**2
    for _ in range(4):
        weighted = design * (near * weights)
        slope = np.linalg.solve(weighted @ design.T + _STAY_LEVEL, weighted @ heights)
        errors = np.abs(heights - slope @ design) / depth_m
        ordered = np.sort(errors[near])
        noise = 1.48 * float(ordered[len(ordered) // 2])
        near = errors <= 3 * noise + 5e-4
    normal = np.array([-slope[0], -slope[1], 1])
    length = np.linalg.norm(normal)
    return normal / length @ level_from_camera, float(-slope[2] / length), noise


def _support(points: Points, normal: Floats, offset_m: float, noise: float) -> Support:
    level_from_camera = upright_from_world(normal)
    level_from_camera[2, 3] = offset_m
    outline = hull_of(transform(level_from_camera, points).astype(np.float32), 1)
    center, (length, width), angle_deg = cv2.minAreaRect(outline)
    plane_from_level = np.eye(4)
    plane_from_level[:2, :2] = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)[:, :2]
    plane_from_level[:2, 3] = -plane_from_level[:2, :2] @ center
    half_size_m = (length / 2 + _OVERHANG_M, width / 2 + _OVERHANG_M)
    return Support(plane_from_level @ level_from_camera, half_size_m, noise)


def _broad_parts(near: Mask, areas_m2: Floats) -> Mask:
    """Without the tops of things that happen to be equally tall, and the line where a wall crosses."""
    opened = cv2.morphologyEx(near.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    parts = np.asarray(cv2.connectedComponents(opened)[1], np.intp)
    sizes_m2 = np.bincount(parts.ravel(), (areas_m2 * (parts > 0)).ravel())
    broad: Mask = (sizes_m2 >= min(_LEAST_AREA_M2 / 4, sizes_m2.max()))[parts] & (parts > 0)
    return broad


def _stride(view: View) -> int:
    return max(1, round(math.sqrt(view.depth_m.size / _SAMPLES)))


@kernel
def _mark(
    depth_m: DepthImage,
    across: Floats,
    down: Floats,
    pose: Floats,
    limits: Floats,
    index: np.int8,
    kinds: NDArray[np.int8],
    rise_m: DepthImage,
) -> None:
    half_x, half_y, least_m, tolerance = limits[0], limits[1], limits[2], limits[3]
    xx, xy, xz, eye_x, eye_y, eye_z = pose[0, 0], pose[1, 0], pose[2, 0], pose[0, 3], pose[1, 3], pose[2, 3]
    for row in range(depth_m.shape[0]):
        ray_x = pose[0, 1] * down[row] + pose[0, 2]
        ray_y = pose[1, 1] * down[row] + pose[1, 2]
        ray_z = pose[2, 1] * down[row] + pose[2, 2]
        depths_m, row_kinds, rises_m = depth_m[row], kinds[row], rise_m[row]
        for column in range(len(depths_m)):
            z, ray = depths_m[column], across[column]
            x, y = (xx * ray + ray_x) * z + eye_x, (xy * ray + ray_y) * z + eye_y
            rise = (xz * ray + ray_z) * z + eye_z
            within = (
                (z > 0) & (abs(rise) < max(least_m, tolerance * z)) & (abs(x) < half_x) & (abs(y) < half_y)
            )
            # Arithmetic, since a store on a condition would keep the loop from vector instructions.
            row_kinds[column] += (index - row_kinds[column]) * within
            rises_m[column] = rises_m[column] * np.float32(not within) + rise * np.float32(within)
