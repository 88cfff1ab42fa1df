"""From depth pixels to points, on a sparse grid."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Pose
from chronostream_memory.geometry.compiled import kernel

IGNORED_M = 1e-3
"""The reading given to the robot's own pixels: nearer than anything, so it occludes, and is never lifted."""


@kernel
def _between(before: float, reading: float, after: float, step_m: float) -> bool:
    if before <= 0 or after <= 0:
        return False
    return min(abs(reading - before), abs(reading - after)) > step_m


@kernel
def lift_grid(
    depth_m: DepthImage, rows: Ints, columns: Ints, map_from_camera: Pose, lens: Floats, range_m: float
) -> tuple[Floats, Floats]:
    """The points at these rows and columns, and their depths: 0 where unread, too far, or a flying pixel."""
    points = np.zeros((len(rows), len(columns), 3), np.float32)
    depths = np.zeros((len(rows), len(columns)), np.float32)
    m, last_row, last_column = map_from_camera, depth_m.shape[0] - 1, depth_m.shape[1] - 1
    for i in range(len(rows)):
        r = rows[i]
        for j in range(len(columns)):
            c = columns[j]
            z = depth_m[r, c]
            if not 2 * IGNORED_M < z < range_m:
                continue
            # A flying pixel is far from its neighbours on both sides; a surface's edge is far from one.
            step_m = (lens[4] + (lens[5] + lens[6] * z) * z) / 2 + 3 * z / lens[0]
            if _between(depth_m[r, max(c - 1, 0)], z, depth_m[r, min(c + 1, last_column)], step_m):
                continue
            if _between(depth_m[max(r - 1, 0), c], z, depth_m[min(r + 1, last_row), c], step_m):
                continue
            x, y = (c - lens[2]) / lens[0] * z, (r - lens[3]) / lens[1] * z
            for axis in range(3):
                points[i, j, axis] = m[axis, 0] * x + m[axis, 1] * y + m[axis, 2] * z + m[axis, 3]
            depths[i, j] = z
    return points, depths


@kernel
def connected_parts(depths: Floats, keep: Mask, gap_m: float, gap_per_m: float) -> tuple[Ints, int]:
    """Numbers, from 1, the parts of a grid whose neighbouring depths run on; 0 where not kept."""
    height, width = depths.shape
    parts = np.zeros((height, width), np.int64)
    stack = np.empty((height * width, 2), np.int64)
    count = 0
    for seed_row in range(height):
        for seed_column in range(width):
            if not keep[seed_row, seed_column] or parts[seed_row, seed_column]:
                continue
            count += 1
            parts[seed_row, seed_column] = count
            stack[0, 0], stack[0, 1], size = seed_row, seed_column, 1
            while size:
                size -= 1
                row, column = stack[size, 0], stack[size, 1]
                depth = depths[row, column]
                reach_m = gap_m + gap_per_m * depth
                for r in range(max(row - 1, 0), min(row + 2, height)):
                    for c in range(max(column - 1, 0), min(column + 2, width)):
                        if not parts[r, c] and keep[r, c] and abs(depths[r, c] - depth) < reach_m:
                            parts[r, c] = count
                            stack[size, 0], stack[size, 1] = r, c
                            size += 1
    return parts, count


@kernel
def cell_cover(mask: Mask, placement: Floats, cells: int) -> Floats:
    """The share of each cell of a grid over the picture that a mask covers.

    `placement` holds the mask's left, top, pixel width and pixel height, as fractions of the picture.
    """
    cover = np.zeros((cells, cells))
    area = placement[2] * placement[3] * cells * cells
    # Each row of cells is first summed column by column, which runs as vector instructions.
    sums = np.zeros((cells, mask.shape[1]), np.int32)
    for i in range(mask.shape[0]):
        row = min(cells - 1, max(0, int((placement[1] + (i + 0.5) * placement[3]) * cells)))
        for j in range(mask.shape[1]):
            sums[row, j] += mask[i, j]
    for j in range(mask.shape[1]):
        column = min(cells - 1, max(0, int((placement[0] + (j + 0.5) * placement[2]) * cells)))
        for row in range(cells):
            cover[row, column] += sums[row, j]
    for row in range(cells):
        for column in range(cells):
            cover[row, column] *= area
    return cover


@kernel
def statistics(axes: Floats) -> Floats:
    """Rows of the median, mean, standard deviation, least and greatest, of three sorted rows of values."""
    table, count = np.empty((5, 3)), axes.shape[1]
    for axis in range(3):
        total = squares = 0.0
        for i in range(count):
            total += axes[axis, i]
        for i in range(count):
            squares += (axes[axis, i] - total / count) * (axes[axis, i] - total / count)
        table[0, axis] = (axes[axis, (count - 1) // 2] + axes[axis, count // 2]) / 2
        table[1, axis], table[2, axis] = total / count, math.sqrt(squares / count)
        table[3, axis], table[4, axis] = axes[axis, 0], axes[axis, count - 1]
    return table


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
