"""Planes in a grid of points."""

from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask, Points


class Level(NamedTuple):
    """A horizontal plane."""

    z_m: float
    points: Points


def flat_cells(points: Floats, valid: Mask) -> Mask:
    """Where an H×W×3 grid is nearly horizontal, judged across two cells each way."""
    flat = np.zeros(valid.shape, bool)
    down, across = points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2]
    level = valid[1:-1, 1:-1] & valid[2:, 1:-1] & valid[:-2, 1:-1] & valid[1:-1, 2:] & valid[1:-1, :-2]
    for step in (down, across):
        level &= step[..., 2] ** 2 < 0.12 * (step[..., 0] ** 2 + step[..., 1] ** 2)
    flat[1:-1, 1:-1] = level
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
    """The unit normal, offset and members of the plane through most points, from seeded draws."""
    triples = points[np.random.default_rng(0).integers(len(points), size=(48, 3))].astype(np.float64)
    normals = np.cross(triples[:, 1] - triples[:, 0], triples[:, 2] - triples[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(lengths, 1e-12)[:, None]
    offsets = (normals * triples[:, 0]).sum(axis=1)
    members = (np.abs(points @ normals.T - offsets) < tolerance_m) & (lengths > 1e-12)
    best = int(members.sum(axis=0).argmax())
    return normals[best], float(offsets[best]), members[:, best]
