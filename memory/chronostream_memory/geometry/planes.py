"""Planes in a grid of points."""

import functools
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_memory.geometry.compiled import kernel

_LEVEL_SLOPE_SQUARED = 0.12
"""About 19°."""
_RANSAC_DRAWS = 48


class Level(NamedTuple):
    """A horizontal plane."""

    z_m: float
    points: Points


@kernel
def flat_cells(points: Floats, depths: Floats) -> Mask:
    """Where an H×W×3 grid has depths and is nearly horizontal, judged across two cells each way."""
    flat = np.zeros(depths.shape, np.bool_)
    for i in range(1, depths.shape[0] - 1):
        for j in range(1, depths.shape[1] - 1):
            level = depths[i, j] > 0
            for a, b, c, d in ((i - 1, j, i + 1, j), (i, j - 1, i, j + 1)):
                x, y = points[c, d, 0] - points[a, b, 0], points[c, d, 1] - points[a, b, 1]
                z = points[c, d, 2] - points[a, b, 2]
                level &= (
                    (depths[a, b] > 0) & (depths[c, d] > 0) & (z * z < _LEVEL_SLOPE_SQUARED * (x * x + y * y))
                )
            flat[i, j] = level
    return flat


def levels(points: Points, tolerance_m: float, least: int, most: int = 3) -> list[Level]:
    """The heights that at least `least` of the points share, the most shared first."""
    found: list[Level] = []
    while len(points) >= least and len(found) < most:
        heights = np.sort(points[:, 2])
        ends = np.searchsorted(heights, heights + 2 * tolerance_m)
        start = int((ends - np.arange(len(heights))).argmax())
        if ends[start] - start < least:
            break
        z_m = float(heights[(start + ends[start]) // 2])
        offsets = np.abs(points[:, 2] - z_m)
        found.append(Level(z_m, points[offsets <= tolerance_m]))
        points = points[offsets > 2 * tolerance_m]
    return found


def dominant_plane(points: Points, tolerance_m: float) -> tuple[Floats, float, Mask]:
    """The unit normal, offset and members of the plane through most points, by seeded RANSAC."""
    xyz = points.T.astype(np.float64, order="C")
    first, second, third = xyz[:, _triples(len(points))].swapaxes(0, 1)
    (a, b, c), (d, e, f) = second - first, third - first
    normals = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
    lengths = np.sqrt((normals * normals).sum(axis=0))
    normals /= np.maximum(lengths, 1e-12)
    offsets = (normals * first).sum(axis=0)
    near = np.abs(normals.T @ xyz - offsets[:, None]) < tolerance_m
    near[lengths <= 1e-12] = False
    best = int(near.sum(axis=1).argmax())
    inliers = xyz.compress(near[best], axis=1)
    if inliers.shape[1] < 3:
        return normals[:, best], float(offsets[best]), near[best]
    centered = inliers - (middle := inliers.mean(axis=1))[:, None]
    normal = np.linalg.eigh(centered @ centered.T).eigenvectors[:, 0]
    return normal, float(middle @ normal), near[best]


@functools.lru_cache(2048)
def _triples(count: int) -> Ints:
    """3×draws. Seeding a generator takes longer than the rest of a fit."""
    return np.random.default_rng(0).integers(count, size=(_RANSAC_DRAWS, 3)).T
