"""Bounded samples of an object's surface: N×4 float32 arrays of x, y, z and weight."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import transform

MAX_POINTS = 384
MAX_WEIGHT = 8.0
"""Old sightings count for no more than this many, so that new ones can still correct them."""

_TRIMMED_SHARE = 0.01
_NOTHING = np.zeros((0, 4), np.float32)


def as_surface(points: Points, weight: float = 1.0) -> Floats:
    surface = np.full((len(points), 4), weight, np.float32)
    surface[:, :3] = points
    return surface


def transformed(surface: Floats, a_from_b: Pose) -> Floats:
    moved = surface.copy()
    moved[:, :3] = transform(a_from_b, surface[:, :3])
    return moved


def fuse(old: Floats, new: Floats, voxel_m: float) -> tuple[Floats, float]:
    """One point a voxel, its weight the sum of the two samples'. The voxel grows until the result fits."""
    while len(fused := _fuse(old, new, voxel_m)) > MAX_POINTS:
        voxel_m *= max(1.15, math.sqrt(len(fused) / MAX_POINTS))
    return fused, voxel_m


def thin(points: Points, voxel_m: float) -> tuple[Floats, float]:
    return fuse(_NOTHING, as_surface(points), voxel_m)


@kernel
def _fuse(old: Floats, new: Floats, voxel_m: float) -> Floats:
    count = len(old) + len(new)
    slots = 2 * count + 1
    keys = np.zeros(slots, np.int64)
    voxel_of = np.zeros(slots, np.int64)
    # For each voxel and each of the two samples: the sums of x, y and z, their count, the greatest weight.
    sums = np.zeros((count, 2, 5))
    voxels = 0
    for i in range(count):
        side = 0 if i < len(old) else 1
        point = old[i] if side == 0 else new[i - len(old)]
        key = 1
        for axis in range(3):
            key = (key << 20) | (math.floor(point[axis] / voxel_m) & 0xFFFFF)
        slot = (key ^ (key >> 17) * 31 ^ (key >> 37) * 1021) % slots
        while keys[slot] and keys[slot] != key:
            slot = (slot + 1) % slots
        if not keys[slot]:
            keys[slot], voxel_of[slot] = key, voxels
            voxels += 1
        total = sums[voxel_of[slot], side]
        for axis in range(3):
            total[axis] += point[axis]
        total[3] += 1
        total[4] = max(total[4], point[3])
    fused = np.empty((voxels, 4), np.float32)
    for v in range(voxels):
        a, b = sums[v, 0], sums[v, 1]
        for axis in range(3):
            fused[v, axis] = (a[axis] / max(a[3], 1) * a[4] + b[axis] / max(b[3], 1) * b[4]) / (a[4] + b[4])
        fused[v, 3] = min(a[4] + b[4], MAX_WEIGHT)
    return fused


@kernel
def touching(first: Floats, second: Floats, radius_m: float) -> tuple[Mask, Mask]:
    """Which points of each sample lie within the radius of a point of the other."""
    of_first, of_second = np.zeros(len(first), np.bool_), np.zeros(len(second), np.bool_)
    rows, others = _beside(first, second, radius_m), _beside(second, first, radius_m)
    xyz, reached = np.empty((3, len(others)), np.float32), np.zeros(len(others), np.int32)
    for j in range(len(others)):
        for axis in range(3):
            xyz[axis, j] = second[others[j], axis]
    limit = np.float32(radius_m * radius_m)
    for i in rows:
        x, y, z = first[i, 0], first[i, 1], first[i, 2]
        any_close = False
        for j in range(len(others)):  # No early exit: the loop runs faster as vector instructions.
            dx, dy, dz = xyz[0, j] - x, xyz[1, j] - y, xyz[2, j] - z
            close = dx * dx + dy * dy + dz * dz < limit
            reached[j] |= close
            any_close |= close
        of_first[i] = any_close
    for j in range(len(others)):
        of_second[others[j]] = reached[j]
    return of_first, of_second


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


@kernel
def _project(surface: Floats, dx: float, dy: float, dz: float, sorted_ends: int) -> tuple[Floats, Floats]:
    """The points' positions along a direction; and the same, with that many at either end in order."""
    count, low, high = len(surface), np.inf, -np.inf
    along, ranked = np.empty(count), np.empty(count)
    for i in range(count):
        along[i] = surface[i, 0] * dx + surface[i, 1] * dy + surface[i, 2] * dz
        low, high = min(low, along[i]), max(high, along[i])
    # A counting sort into as many bins as points leaves little out of order, and has no branch to mispredict.
    bins, places, per_m = (
        np.empty(count, np.int64),
        np.zeros(count + 1, np.int64),
        count / (high - low + 1e-9),
    )
    for i in range(count):
        bins[i] = max(0, min(count - 1, int((along[i] - low) * per_m)))
        places[bins[i] + 1] += 1
    head, tail = count, 0
    for i in range(count):
        places[i + 1] += places[i]
        head = places[i + 1] if places[i] < sorted_ends else head
        tail = places[i] if places[i] <= count - sorted_ends else tail
    for i in range(count):
        ranked[places[bins[i]]] = along[i]
        places[bins[i]] += 1
    for start, stop in ((0, head), (max(head, tail), count)):
        for i in range(start, stop):
            value, k = ranked[i], i
            while k > start and ranked[k - 1] > value:
                ranked[k] = ranked[k - 1]
                k -= 1
            ranked[k] = value
    return along, ranked


@kernel
def _looseness(outline: Floats, yaw: float, trimmed: int) -> float:
    # The angle is judged on the mean of the outer tenth, which noise moves less than it moves an extreme.
    outer, last = len(outline) // 12 + 1, len(outline) - 1
    us, by_u = _project(outline, math.cos(yaw), math.sin(yaw), 0.0, outer)
    vs, by_v = _project(outline, math.cos(yaw + math.pi / 2), math.sin(yaw + math.pi / 2), 0.0, outer)
    length = width = 1e-4
    for n in range(trimmed, outer):
        length += by_u[last - n] - by_u[n]
        width += by_v[last - n] - by_v[n]
    # Two faces seen from a corner fit as small a box along their diagonal, but do not lie on its sides.
    side, inset = outer // 2, 0.0
    u0, u1, v0, v1 = by_u[side], by_u[last - side], by_v[side], by_v[last - side]
    for i in range(len(outline)):
        inset += min(abs(us[i] - u0), abs(u1 - us[i]), abs(vs[i] - v0), abs(v1 - vs[i]))
    return float(length * width * math.sqrt(inset / len(outline) + 1e-4))


@kernel
def _fit(surface: Floats, outline: Floats) -> Floats:
    trimmed = int(len(outline) * _TRIMMED_SHARE)
    yaw, least, step = 0.0, np.inf, math.pi / 16
    for reach in (4, 1, 1, 1, 1):
        around = yaw
        for k in range(-reach, reach + 1):
            if k == 0 and reach == 1:
                continue  # That is the best of the round before.
            looseness = _looseness(outline, around + k * step, trimmed)
            if looseness < least:
                yaw, least = around + k * step, looseness
        step /= 2
    result = np.empty(7)
    for axis in range(3):
        turn = yaw + axis * math.pi / 2
        if axis < 2:
            _, ranked = _project(outline, math.cos(turn), math.sin(turn), 0.0, trimmed + 1)
        else:
            _, ranked = _project(surface, 0.0, 0.0, 1.0, trimmed + 1)
        low, high = ranked[trimmed], ranked[-1 - trimmed]
        result[axis], result[3 + axis] = (low + high) / 2, high - low
    result[6] = yaw
    return result


def fit_box(surface: Floats, skirt_m: float, pad_m: float = 0.0) -> Box:
    """The upright box of least footprint, with the longer side along its x.

    The lowest `skirt_m` has no say in the footprint where enough stands above it, since that is where a
    loose mask spills onto the support.
    """
    raised = surface.compress(surface[:, 2] > surface[:, 2].min() + skirt_m, axis=0)
    outline = raised if len(raised) >= max(8, 0.3 * len(surface)) else surface
    u, v, z, length, width, height, yaw = _fit(surface, outline).tolist()
    cosine, sine = math.cos(yaw), math.sin(yaw)
    if width > length:
        length, width, yaw = width, length, yaw + math.pi / 2
    center = (u * cosine - v * sine, u * sine + v * cosine, z)
    return Box.upright(center, (length + pad_m, width + pad_m, height), yaw)


def basin_depth_m(surface: Floats, box: Box) -> float:
    """How far the middle of the top lies below the lowest of the four sides' rims."""
    if min(box.size[:2]) <= 0:
        return 0.0
    cosine, sine = math.cos(box.yaw_rad), math.sin(box.yaw_rad)
    frame = np.array([*box.center[:2], box.size[0] / 2, box.size[1] / 2, cosine, sine])
    rim_m, middle_m = _rim_and_middle(surface, frame)
    # With a rim all round and no reading in the middle, the floor is too deep to see.
    return max(0.0, rim_m - max(middle_m, box.bottom_m))


@kernel
def _rim_and_middle(surface: Floats, frame: Floats) -> tuple[float, float]:
    tops = np.full(4, -np.inf)
    middle_m = -np.inf
    for i in range(len(surface)):
        dx, dy = surface[i, 0] - frame[0], surface[i, 1] - frame[1]
        u, v = (dx * frame[4] + dy * frame[5]) / frame[2], (dy * frame[4] - dx * frame[5]) / frame[3]
        if max(abs(u), abs(v)) < 0.45:
            middle_m = max(middle_m, surface[i, 2])
        elif min(abs(u), abs(v)) < 0.6:
            side = int(u > 0) if abs(u) > abs(v) else 2 + int(v > 0)
            tops[side] = max(tops[side], surface[i, 2])
    return min(tops[0], tops[1], tops[2], tops[3]), middle_m
