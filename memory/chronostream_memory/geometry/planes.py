"""Planes in a grid of points."""

from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask, Points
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
    triples = points[np.random.default_rng(0).integers(len(points), size=(_RANSAC_DRAWS, 3))].astype(
        np.float64
    )
    normals = np.cross(triples[:, 1] - triples[:, 0], triples[:, 2] - triples[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(lengths, 1e-12)[:, None]
    offsets = (normals * triples[:, 0]).sum(axis=1)
    members = (np.abs(points @ normals.T - offsets) < tolerance_m) & (lengths > 1e-12)
    best = int(members.sum(axis=0).argmax())
    inliers = points[members[:, best]].astype(np.float64)
    if len(inliers) < 3:
        return normals[best], float(offsets[best]), members[:, best]
    centered = inliers - inliers.mean(axis=0)
    normal = np.linalg.eigh(centered.T @ centered).eigenvectors[:, 0]
    return normal, float(inliers.mean(axis=0) @ normal), members[:, best]
