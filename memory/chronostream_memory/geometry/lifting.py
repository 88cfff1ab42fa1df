"""From depth pixels to points, on a sparse grid."""

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Pose
from chronostream_memory.geometry.compiled import kernel, subroutine
from chronostream_memory.geometry.surfaces import as_surface

IGNORED_M = 1e-3
"""The reading given to the robot's own pixels: nearer than anything, so it occludes, and is never lifted."""


@subroutine
def _between(before: float, reading: float, after: float, step_m: float) -> bool:
    return (before > 0) & (after > 0) & (abs(reading - before) > step_m) & (abs(reading - after) > step_m)


@kernel
def lift_grid(
    depth_m: DepthImage, rows: Ints, columns: Ints, map_from_camera: Pose, lens: Floats, range_m: float
) -> tuple[Floats, Floats]:
    """The points at these rows and columns, and their depths: 0 where unread, too far, or a flying pixel."""
    points = np.zeros((len(rows), len(columns), 3), np.float32)
    depths = np.zeros((len(rows), len(columns)), np.float32)
    m, last_row, last_column = map_from_camera, depth_m.shape[0] - 1, depth_m.shape[1] - 1
    per_fx, cx = 1 / lens[0], lens[2]
    step_0, step_1, step_2 = lens[4] / 2, lens[5] / 2 + 3 / lens[0], lens[6] / 2
    eye, across = (m[0, 3], m[1, 3], m[2, 3]), (m[0, 0], m[1, 0], m[2, 0])
    for i in range(len(rows)):
        r, v = rows[i], (rows[i] - lens[3]) / lens[1]
        above, line, below = depth_m[max(r - 1, 0)], depth_m[r], depth_m[min(r + 1, last_row)]
        ahead = (m[0, 1] * v + m[0, 2], m[1, 1] * v + m[1, 2], m[2, 1] * v + m[2, 2])
        for j in range(len(columns)):
            c = columns[j]
            z, u = line[c], (c - cx) * per_fx
            # A flying pixel is far from its neighbours on both sides; a surface's edge is far from one.
            step_m = step_0 + (step_1 + step_2 * z) * z
            if (
                2 * IGNORED_M < z < range_m
                and not _between(line[max(c - 1, 0)], z, line[min(c + 1, last_column)], step_m)
                and not _between(above[c], z, below[c], step_m)
            ):
                points[i, j, 0] = (across[0] * u + ahead[0]) * z + eye[0]
                points[i, j, 1] = (across[1] * u + ahead[1]) * z + eye[1]
                points[i, j, 2] = (across[2] * u + ahead[2]) * z + eye[2]
                depths[i, j] = z
    return points, depths


def kept_surface(points: Floats, kept: Mask) -> Floats:
    """Some of a grid's points, each of weight 1."""
    return as_surface(points.reshape(-1, 3).compress(kept.ravel(), axis=0))


@kernel
def reproject(depth_m: DepthImage, new_from_old: Pose, lens: Floats) -> DepthImage:
    """The depth as the same lens would measure it from another pose."""
    moved = np.zeros_like(depth_m)
    m = new_from_old
    for r in range(depth_m.shape[0]):
        for c in range(depth_m.shape[1]):
            z = depth_m[r, c]
            x, y = (c - lens[2]) / lens[0] * z, (r - lens[3]) / lens[1] * z
            new_z = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
            if z <= 0 or new_z <= 2 * IGNORED_M:
                continue
            column = (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) / new_z * lens[0] + lens[2] + 0.5
            row = (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) / new_z * lens[1] + lens[3] + 0.5
            if 0 <= row < moved.shape[0] and 0 <= column < moved.shape[1]:
                there = moved[int(row), int(column)]
                if there == 0 or new_z < there:
                    moved[int(row), int(column)] = new_z
    return moved
