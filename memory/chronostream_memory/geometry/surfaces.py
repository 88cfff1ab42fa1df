"""Bounded samples of an object's surface: N×4 float32 arrays of x, y, z and weight."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask, Points, Pose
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
    xs, ys, zs = second[:, 0].copy(), second[:, 1].copy(), second[:, 2].copy()
    limit = np.float32(radius_m * radius_m)
    for i in range(len(first)):
        x, y, z = first[i, 0], first[i, 1], first[i, 2]
        any_close = False
        for j in range(len(second)):  # No early exit: the loop runs faster as vector instructions.
            close = (xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2 < limit
            of_second[j] |= close
            any_close |= close
        of_first[i] = any_close
    return of_first, of_second


@kernel
def _extent(surface: Floats, dx: float, dy: float, dz: float, lows: Floats, highs: Floats) -> None:
    """Fills `lows` and `highs` with the most extreme positions along a direction, the most extreme first."""
    last = len(lows) - 1
    for k in range(last + 1):
        lows[k], highs[k] = np.inf, -np.inf
    for i in range(len(surface)):
        value = surface[i, 0] * dx + surface[i, 1] * dy + surface[i, 2] * dz
        if value < lows[last]:
            k = last
            while k > 0 and lows[k - 1] > value:
                lows[k] = lows[k - 1]
                k -= 1
            lows[k] = value
        if value > highs[last]:
            k = last
            while k > 0 and highs[k - 1] < value:
                highs[k] = highs[k - 1]
                k -= 1
            highs[k] = value


@kernel
def _fit(surface: Floats, outline: Floats) -> Floats:
    trimmed = int(len(outline) * _TRIMMED_SHARE)
    # The angle is judged on the mean of the outer tenth, which noise moves less than it moves an extreme.
    outer = len(outline) // 12 + 1
    lows, highs = np.empty(outer), np.empty(outer)
    inset = np.empty(len(outline))
    yaw, least, step = 0.0, np.inf, math.pi / 16
    for reach in (4, 1, 1, 1, 1):
        around = yaw
        for k in range(-reach, reach + 1):
            angle = around + k * step
            area = 1.0
            inset[:] = np.inf
            for turn in (angle, angle + math.pi / 2):
                cosine, sine = math.cos(turn), math.sin(turn)
                _extent(outline, cosine, sine, 0.0, lows, highs)
                for i in range(len(outline)):
                    along = outline[i, 0] * cosine + outline[i, 1] * sine
                    inset[i] = min(inset[i], abs(along - lows[outer // 2]), abs(highs[outer // 2] - along))
                width = 1e-4
                for n in range(trimmed, outer):
                    width += highs[n] - lows[n]
                area *= width
            # Two faces seen from a corner fit as small a box along their diagonal, but do not lie on its sides.
            area *= math.sqrt(inset.mean() + 1e-4)
            if area < least:
                yaw, least = angle, area
        step /= 2
    result = np.empty(7)
    lows, highs = np.empty(trimmed + 1), np.empty(trimmed + 1)
    for axis in range(3):
        turn = yaw + axis * math.pi / 2
        if axis < 2:
            _extent(outline, math.cos(turn), math.sin(turn), 0.0, lows, highs)
        else:
            _extent(surface, 0.0, 0.0, 1.0, lows, highs)
        result[axis], result[3 + axis] = (lows[trimmed] + highs[trimmed]) / 2, highs[trimmed] - lows[trimmed]
    result[6] = yaw
    return result


def fit_box(surface: Floats, skirt_m: float, pad_m: float = 0.0) -> Box:
    """The upright box of least footprint, with the longer side along its x.

    The lowest `skirt_m` has no say in the footprint where enough stands above it, since that is where a
    loose mask spills onto the support.
    """
    raised = surface[surface[:, 2] > surface[:, 2].min() + skirt_m]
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
