"""Bounded samples of an object's surface: N×4 float32 arrays of x, y, z and weight."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points, Pose, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import LANES, kernel
from chronostream_memory.geometry.poses import transform

MAX_POINTS = 384
MAX_WEIGHT = 8.0
"""Old sightings count for no more than this many, so that new ones can still correct them."""

ESTIMATE_WEIGHT = 0.25
"""Of a point that was not measured. One that was weighs 1 for each sighting."""

_LEAST_GROWTH = 1.15
"""Of a voxel that is too small."""
_SCRAMBLE = 0x5851F42D4C957F2D
"""An odd multiplier, which spreads neighbouring voxels over a hash table."""


def as_surface(points: Points, weight: float = 1.0) -> Floats:
    surface = np.full((len(points), 4), weight, np.float32)
    surface[:, :3] = points
    return surface


def is_estimated(surface: Floats) -> Mask:
    estimated: Mask = surface[:, 3] < 1
    return estimated


def transformed(surface: Floats, a_from_b: Pose) -> Floats:
    moved = surface.copy()
    moved[:, :3] = transform(a_from_b, surface[:, :3])
    return moved


def statistics(surface: Floats) -> list[Vec3]:
    """The median, mean, standard deviation, least and greatest of the points."""
    ranked, count = np.sort(surface[:, :3].T.copy()).astype(np.float64), len(surface)
    median, mean = (ranked[:, (count - 1) // 2] + ranked[:, count // 2]) / 2, ranked.mean(axis=1)
    return [vec3(each.tolist()) for each in (median, mean, ranked.std(axis=1), ranked[:, 0], ranked[:, -1])]


def fuse(old: Floats, new: Floats, voxel_m: float) -> tuple[Floats, float]:
    """One point a voxel, its weight the sum of the two samples'. The voxel grows until the result fits."""
    return _fuse(np.concatenate((old, new)), len(old), voxel_m)


def thin(surface: Floats, voxel_m: float) -> tuple[Floats, float]:
    return _fuse(surface, len(surface), voxel_m)


@kernel
def _fuse(both: Floats, olds: int, voxel_m: float) -> tuple[Floats, float]:
    voxel_of, voxels = _number_voxels(both, voxel_m)
    while voxels > MAX_POINTS:
        voxel_m *= max(_LEAST_GROWTH, math.sqrt(voxels / MAX_POINTS))
        voxel_of, voxels = _number_voxels(both, voxel_m)
    # For each voxel, a row for each sample: the sums of x, y and z, their count, the greatest weight.
    sums = np.zeros((2 * voxels, 5))
    for i in range(len(both)):
        row = np.uint64(2 * voxel_of[i] + (i >= olds))
        for axis in range(3):
            sums[row, axis] += both[i, axis]
        sums[row, 3] += 1
        sums[row, 4] = max(sums[row, 4], both[i, 3])
    fused = np.empty((voxels, 4), np.float32)
    for v in range(voxels):
        a, b = 2 * v, 2 * v + 1
        weight = sums[a, 4] + sums[b, 4]
        of_a, of_b = sums[a, 4] / max(sums[a, 3], 1) / weight, sums[b, 4] / max(sums[b, 3], 1) / weight
        for axis in range(3):
            fused[v, axis] = sums[a, axis] * of_a + sums[b, axis] * of_b
        fused[v, 3] = min(weight, MAX_WEIGHT)
    return fused, voxel_m


@kernel
def _number_voxels(surface: Floats, voxel_m: float) -> tuple[Ints, int]:
    """Each point's voxel, numbered as they first occur, and how many there are."""
    keys, voxel_of = np.empty(len(surface) + 1, np.int64), np.empty(len(surface), np.int64)
    for i in range(len(surface)):
        x, y, z = surface[i, 0] / voxel_m, surface[i, 1] / voxel_m, surface[i, 2] / voxel_m
        voxel_of[i] = (math.floor(x) << 40) + (math.floor(y) << 20) + math.floor(z)
    # The table is kept sparse, since a collision costs a mispredicted branch. It holds each number plus 1.
    slots = 64
    while slots < 3 * len(surface):
        slots *= 2
    table, last, voxels = np.zeros(slots, np.uint32), np.uint64(slots - 1), 0
    for i in range(len(surface)):
        key = keys[0] = voxel_of[i]  # So an empty slot matches too.
        slot = np.uint64(key * _SCRAMBLE) >> np.uint64(45) & last
        while keys[table[slot]] != key:
            slot = (slot + np.uint64(1)) & last
        is_new = table[slot] == 0
        voxels += is_new
        table[slot] += is_new * voxels
        keys[table[slot]], voxel_of[i] = key, table[slot] - 1
    return voxel_of, voxels


def share_within(surface: Floats, box: Box, margin_m: float) -> float:
    """The share of the points that lie in a box grown on every side."""
    within = np.abs(box.local(surface[:, :3])) < np.divide(box.size, 2) + margin_m
    return np.count_nonzero(within[:, 0] & within[:, 1] & within[:, 2]) / len(surface)


@kernel
def touching(first: Floats, second: Floats, radius_m: float) -> tuple[float, float, Mask]:
    """The share of each sample within the radius of a point of the other, and those points of the second."""
    rows, others = _beside(first, second, radius_m), _beside(second, first, radius_m)
    padded = (len(others) + LANES - 1) // LANES * LANES
    xyz, reached = np.empty((3, padded), np.float32), np.zeros(padded, np.int32)
    for j in range(padded):
        for axis in range(3):
            xyz[axis, j] = second[others[j], axis] if j < len(others) else np.inf
    limit, firsts, seconds = np.float32(radius_m * radius_m), 0, 0
    for i in rows:
        x, y, z = first[i, 0], first[i, 1], first[i, 2]
        any_close = np.int32(0)
        for j in range(padded):  # No early exit: the loop runs faster as vector instructions.
            dx, dy, dz = xyz[0, j] - x, xyz[1, j] - y, xyz[2, j] - z
            close = np.int32(dx * dx + dy * dy + dz * dz < limit)
            reached[j] |= close
            any_close = np.int32(any_close | close)
        firsts += int(any_close)
    of_second = np.zeros(len(second), np.bool_)
    for j in range(len(others)):
        of_second[others[j]] = reached[j]
        seconds += reached[j]
    return firsts / max(len(first), 1), seconds / max(len(second), 1), of_second


@kernel
def _beside(surface: Floats, other: Floats, radius_m: float) -> Ints:
    """The rows of one sample that lie within the radius of the other's bounds."""
    x0 = y0 = z0 = np.float32(np.inf)
    x1 = y1 = z1 = np.float32(-np.inf)
    for i in range(len(other)):
        x, y, z = other[i, 0], other[i, 1], other[i, 2]
        x0, y0, z0, x1, y1, z1 = min(x0, x), min(y0, y), min(z0, z), max(x1, x), max(y1, y), max(z1, z)
    rows, count = np.empty(len(surface), np.int64), 0
    for i in range(len(surface)):
        x, y, z = surface[i, 0], surface[i, 1], surface[i, 2]
        rows[count] = i
        count += max(x0 - x, x - x1, y0 - y, y - y1, z0 - z, z - z1) < 1.001 * radius_m
    return rows[:count]
