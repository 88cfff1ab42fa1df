"""A ray caster for MuJoCo's primitive geoms, far faster than a general one since all rays share an origin.

Everything is in the camera's frame. A pixel's ray is (x, y, 1), so the distance along it is the depth.
The buffers hold *nearness*, 1 / depth, which across a flat face is linear in the pixel.
"""

import math
from typing import Any

import numpy as np
from numba import njit

CYLINDER, BOX = 5, 6
"""MuJoCo's `mjtGeom` values. Any other geom is drawn as a capsule, of which a sphere is the shortest."""
NEAR_M = 0.01
AMBIENT = 0.62


@njit(cache=True)  # type: ignore[untyped-decorator]
def cast(
    kinds: Any, sizes: Any, centers: Any, axes: Any, light: Any, xs: Any, ys: Any
) -> tuple[Any, Any, Any]:
    """For each pixel its nearness, its geom (-1 for none) and its brightness.

    `axes[g, i]` is geom g's i-th axis, and `light` points at the lamp.
    `xs` and `ys` are the rays of the columns and of the rows.
    """
    shape = (len(ys), len(xs))
    buffers = (np.zeros(shape, np.float32), np.full(shape, -1, np.int16), np.zeros(shape, np.uint8))
    for geom in range(len(kinds)):
        kind, size = kinds[geom], sizes[geom]
        half = _vector(size)
        if kind != BOX:
            half = (size[0], size[0], size[1] if kind == CYLINDER else size[0] + size[1])
        bounds = _screen_bounds(centers[geom], axes[geom], half, xs, ys)
        if bounds[0] >= bounds[1] or bounds[2] >= bounds[3]:
            continue
        solid, window = (centers[geom], axes[geom], half), (xs, ys, bounds)
        if kind == BOX:
            for axis in range(3):
                _draw_face(buffers, geom, axis, solid, light, window)
        else:
            _draw_round(buffers, geom, kind, solid, light, window)
    return buffers


@njit(cache=True, inline="always")  # type: ignore[untyped-decorator]
def _vector(a: Any, scale: float = 1.0) -> tuple[float, float, float]:
    """A tuple stays in registers, where an array is read again for each pixel."""
    return scale * a[0], scale * a[1], scale * a[2]


@njit(cache=True, inline="always")  # type: ignore[untyped-decorator]
def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True, inline="always")  # type: ignore[untyped-decorator]
def _brightness(cosine: float) -> Any:
    return np.uint8(255 * (AMBIENT + (1 - AMBIENT) * max(cosine, 0.0)))


@njit(cache=True)  # type: ignore[untyped-decorator]
def _span(low: float, high: float, rays: Any) -> tuple[int, int]:
    """The start and stop of the evenly spaced rays that lie from `low` to `high`."""
    step, count = (rays[-1] - rays[0]) / (len(rays) - 1), len(rays)
    start = math.ceil(min(max((low - rays[0]) / step, 0.0), count))
    stop = math.floor(min(max((high - rays[0]) / step, -1.0), count - 1.0)) + 1
    return start, stop


@njit(cache=True)  # type: ignore[untyped-decorator]
def _screen_bounds(center: Any, axes: Any, half: Any, xs: Any, ys: Any) -> tuple[int, int, int, int]:
    """The columns and rows that a box can cover, with its edges cut off at the near plane."""
    corners = np.empty((8, 3))
    for corner in range(8):
        for i in range(3):
            corners[corner, i] = center[i]
            for axis in range(3):
                corners[corner, i] += axes[axis, i] * half[axis] * (1 if corner >> axis & 1 else -1)
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for corner in range(8):
        a = corners[corner]
        for axis in range(3):
            b = corners[corner ^ (1 << axis)]
            if b[2] > NEAR_M:
                share = (NEAR_M - a[2]) / (b[2] - a[2]) if a[2] < NEAR_M else 0.0
                x = (a[0] + share * (b[0] - a[0])) / max(a[2], NEAR_M)
                y = (a[1] + share * (b[1] - a[1])) / max(a[2], NEAR_M)
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        if a[2] > NEAR_M:
            x, y = a[0] / a[2], a[1] / a[2]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return (*_span(left, right, xs), *_span(top, bottom, ys))


@njit(cache=True)  # type: ignore[untyped-decorator]
def _draw_face(buffers: Any, geom: int, axis: int, solid: Any, light: Any, window: Any) -> None:
    """Of a box's two faces across `axis`, the one that is turned to the camera, if either is."""
    (center, axes, half), (xs, ys, bounds) = solid, window
    along = _dot(axes[axis], center)
    if abs(along) <= half[axis] + 1e-9:
        return
    plane = _vector(axes[axis], 1 / (along - math.copysign(half[axis], along)))
    brightness = _brightness(-math.copysign(1.0, along) * _dot(axes[axis], light))
    # A ray hits within an edge where `edge · ray <= 0`, so in each row the hits are one run of pixels.
    edges = np.empty((4, 3))
    for edge in range(4):
        other, sign = (axis + 1 + edge // 2) % 3, 1 - 2 * (edge % 2)
        limit = sign * _dot(axes[other], center) + half[other]
        for i in range(3):
            edges[edge, i] = sign * axes[other, i] - limit * plane[i]
    for row in range(bounds[2], bounds[3]):
        low, high = -np.inf, np.inf
        for edge in range(4):
            slope, offset = edges[edge, 0], edges[edge, 1] * ys[row] + edges[edge, 2]
            if slope > 0:
                high = min(high, -offset / slope)
            elif slope < 0:
                low = max(low, -offset / slope)
            elif offset > 0:
                low = np.inf
        start, stop = _span(low, high, xs)
        nearness, geoms = buffers[0][row, start:stop], buffers[1][row, start:stop]
        shades = buffers[2][row, start:stop]
        run, slope, offset = xs[start:stop], plane[0], plane[1] * ys[row] + plane[2]
        for i in range(len(run)):
            here = np.float32(slope * run[i] + offset)
            if here > nearness[i]:
                nearness[i], geoms[i], shades[i] = here, geom, brightness


@njit(cache=True)  # type: ignore[untyped-decorator]
def _draw_round(buffers: Any, geom: int, kind: int, solid: Any, light: Any, window: Any) -> None:
    (center, axes, half), (xs, ys, bounds) = solid, window
    u, v, w = _vector(axes[0]), _vector(axes[1]), _vector(axes[2])
    eye = (-_dot(u, center), -_dot(v, center), -_dot(w, center))
    lamp = (_dot(u, light), _dot(v, light), _dot(w, light))
    radius, half_length = half[0], half[2] if kind == CYLINDER else half[2] - half[0]
    nearness, geoms, shades = buffers
    for row in range(bounds[2], bounds[3]):
        for column in range(bounds[0], bounds[1]):
            pixel = (xs[column], ys[row], 1.0)
            ray = (_dot(u, pixel), _dot(v, pixel), _dot(w, pixel))
            depth, normal = _hit_round(eye, ray, radius, half_length, kind == CYLINDER)
            if depth > 0 and depth * nearness[row, column] < 1:
                nearness[row, column], geoms[row, column] = 1 / depth, geom
                shades[row, column] = _brightness(_dot(normal, lamp))


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _hit_round(eye: Any, ray: Any, radius: float, half_length: float, flat_ends: bool) -> tuple[float, Any]:
    """The depth and normal at which a ray enters a cylinder or capsule along z. A miss has depth -1."""
    miss = (-1.0, (0.0, 0.0, 0.0))
    a, b = ray[0] ** 2 + ray[1] ** 2, eye[0] * ray[0] + eye[1] * ray[1]
    c = eye[0] ** 2 + eye[1] ** 2 - radius**2
    if b * b < a * c:
        return miss
    z = eye[2]
    if c > 0:
        depth = (-b - math.sqrt(b * b - a * c)) / a
        z += depth * ray[2]
        if abs(z) <= half_length:
            return depth, ((eye[0] + depth * ray[0]) / radius, (eye[1] + depth * ray[1]) / radius, 0.0)
    above = eye[2] - math.copysign(half_length, z)
    if flat_ends:
        depth = -above / ray[2]
        inside = (a * depth + 2 * b) * depth + c <= 0 and above * z > 0
        return (depth, (0.0, 0.0, math.copysign(1.0, z))) if inside else miss
    a, b, c = a + ray[2] ** 2, b + above * ray[2], c + above**2
    if b * b < a * c:
        return miss
    depth = (-b - math.sqrt(b * b - a * c)) / a
    hit = (eye[0] + depth * ray[0], eye[1] + depth * ray[1], above + depth * ray[2])
    return depth, (hit[0] / radius, hit[1] / radius, hit[2] / radius)
