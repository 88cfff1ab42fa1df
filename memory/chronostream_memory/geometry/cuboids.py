"""Many boxes in any orientation, as the rows of an array, and the space that they sweep."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Mask, Points, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, HALF_X, HALF_Y, TOP, YAW

Cuboids: TypeAlias = Floats
"""…×5×3. For each: its three axes, its centre, and half its size along each axis."""
AXES, CENTER, HALF = slice(0, 3), 3, 4


def of_boxes(boxes: Iterable[Box]) -> Cuboids:
    rows = [(*box.axes.T, box.center, np.divide(box.size, 2)) for box in boxes]
    return np.array(rows, np.float64).reshape(-1, 5, 3)


def of_rows(rows: Floats) -> Cuboids:
    """From the rows of `footprints`."""
    cuboids = np.zeros((len(rows), 5, 3))
    cuboids[:, AXES] = yaw_turns(rows[:, YAW]).swapaxes(1, 2)
    cuboids[:, CENTER] = np.column_stack([rows[:, :2], (rows[:, BOTTOM] + rows[:, TOP]) / 2])
    cuboids[:, HALF] = np.column_stack([rows[:, [HALF_X, HALF_Y]], (rows[:, TOP] - rows[:, BOTTOM]) / 2])
    return cuboids


def yaw_turns(yaws_rad: ArrayLike) -> Floats:
    """N×3×3 rotations about +z."""
    cos, sin = np.cos(yaws_rad), np.sin(yaws_rad)
    zero = np.zeros_like(cos)
    return np.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], axis=-1).reshape(-1, 3, 3)


def posed(a_from_b: Pose, cuboids: Cuboids) -> Cuboids:
    """N×K×5×3: K cuboids, or N sets of K, at each of N poses."""
    moved = cuboids @ a_from_b[:, None, :3, :3].swapaxes(-1, -2)
    moved[..., CENTER, :] += a_from_b[:, None, :3, 3]
    moved[..., HALF, :] = cuboids[..., HALF, :]
    return moved


def slid(cuboids: Cuboids, shift_m: Floats) -> Cuboids:
    """What holds each as it slides. That is exact along one of its own axes, and else a little more."""
    swept = cuboids.copy()
    swept[..., CENTER, :] += shift_m / 2
    swept[..., HALF, :] += np.abs((cuboids[..., AXES, :] * shift_m[..., None, :]).sum(axis=-1)) / 2
    return swept


def sliding(cuboids: Cuboids, shift_m: Floats, count: int) -> Cuboids:
    """`count`×K×5×3: the sweep of K cuboids, in equal pieces and in order."""
    pieces = np.repeat(slid(cuboids, shift_m / count)[None], count, axis=0)
    pieces[..., CENTER, :] += np.arange(count)[:, None, None] * shift_m / count
    return pieces


def reach_m(cuboids: Cuboids) -> Floats:
    """…×3: half the extent of each along x, y and z."""
    return np.asarray((np.abs(cuboids[..., AXES, :]) * cuboids[..., HALF, :, None]).sum(axis=-2))


def contain(cuboids: Cuboids, points: Points) -> Mask:
    """Which points are in one of them."""
    inside = np.zeros(len(points), dtype=bool)
    for each in cuboids:
        inside |= (np.abs((points - each[CENTER]) @ each[AXES].T) <= each[HALF]).all(axis=1)
    return inside


def grown(cuboids: Cuboids, margin_m: ArrayLike) -> Cuboids:
    larger = cuboids.copy()
    larger[..., HALF, :] = np.maximum(larger[..., HALF, :] + np.asarray(margin_m), 0.0)
    return larger
