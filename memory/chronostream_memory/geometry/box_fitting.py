"""The box around a sample of a surface, upright or tilted, and whether its top is open."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import LANES, kernel, subroutine
from chronostream_memory.geometry.planes import dominant_plane
from chronostream_memory.geometry.poses import invert, quaternion_xyzw, upright_from_world, yaw_quaternion
from chronostream_memory.geometry.surfaces import transformed

_TRIMMED_SHARE = 0.01
_MIDDLE, _RIM_CORNER = 0.45, 0.6
"""As shares of the half sides: where the middle of a top ends, and where the corners of its rim begin."""
_TILTED_COST = 0.3
"""A tilted box must fit this much better. The cap that shows of a ball fits about twice as well."""
_FEWEST_FOR_TILT = 30
_UNITS = 2**22
"""A sample's extent. Whole numbers give one sum in any order, and so in any CPU's vector instructions."""
_PADDING = 2**30
_SIDES = 4
_NEAREST, _SPARE = _SIDES, 2 * _SIDES
"""The rows of `work`: the positions towards each side, then each side's outermost in order, and a spare."""


def fit_box(surface: Floats) -> Box:
    """The upright box of least footprint, with the longer side along its x."""
    x, y, z, length, width, height, yaw = _fit(surface)
    if width > length:
        length, width, yaw = width, length, yaw + math.pi / 2
    return Box((x, y, z), (length, width, height), yaw_quaternion(yaw))


def fit_tilted(surface: Floats, upright: Box, noise_m: float) -> Box | None:
    """The box on the surface's own axes, where those are tilted and it fits far better than `upright`.

    Its z is its steepest axis, and its x the longer of the others.
    """
    if len(surface) < _FEWEST_FOR_TILT or _inset_m(surface, upright) < noise_m:
        return None
    plane_from_map = upright_from_world(dominant_plane(surface[:, :3], noise_m)[0])
    box = fit_box(transformed(surface, plane_from_map)).transformed(invert(plane_from_map))

    def cost(each: Box) -> float:
        return math.prod(side + noise_m for side in each.size) * math.sqrt(
            _inset_m(surface, each) + noise_m / 2
        )

    if not box.is_tilted or cost(box) > _TILTED_COST * cost(upright):
        return None
    z = int(np.abs(box.axes[2]).argmax())
    x, y = sorted({0, 1, 2} - {z}, key=lambda axis: -box.size[axis])
    along, up = box.axes[:, x], box.axes[:, z] * np.sign(box.axes[2, z])
    axes = np.column_stack([along, np.cross(up, along), up])
    return Box(box.center, vec3(box.size[axis] for axis in (x, y, z)), quaternion_xyzw(axes))


def _inset_m(surface: Floats, box: Box) -> float:
    """How far the points lie from the box's nearest faces, on average."""
    x, y, z = np.abs(np.abs(box.local(surface[:, :3])) - np.divide(box.size, 2)).T
    return float(np.minimum(np.minimum(x, y), z).mean())


@kernel
def _fit(surface: Floats) -> tuple[float, float, float, float, float, float, float]:
    xyz, work = (
        np.empty((3, len(surface)), np.float32),
        np.empty((_SPARE + 1, len(surface) + LANES), np.int32),
    )
    count, unit_m = len(surface), _lay_out(surface, xyz)
    yaw, least, step = 0.0, np.inf, math.pi / 16
    for first, last, stride in ((-4, 3, 1), (-1, 1, 2), (-1, 1, 2), (-1, 1, 2), (-1, 1, 2)):
        around = yaw
        for k in range(first, last + 1, stride):
            cost = _cost(xyz, count, around + k * step, unit_m, work)
            if cost < least:
                yaw, least = around + k * step, cost
        step /= 2
    trimmed, cosine, sine = int(count * _TRIMMED_SHARE), math.cos(yaw), math.sin(yaw)
    u, length = _span(xyz, count, (cosine, sine, 0.0), trimmed, work)
    v, width = _span(xyz, count, (-sine, cosine, 0.0), trimmed, work)
    z, height = _span(xyz, count, (0.0, 0.0, 1.0), trimmed, work)
    return (
        surface[0, 0] + (u * cosine - v * sine) * unit_m,
        surface[0, 1] + (u * sine + v * cosine) * unit_m,
        surface[0, 2] + z * unit_m,
        length * unit_m,
        width * unit_m,
        height * unit_m,
        yaw,
    )


@subroutine
def _lay_out(surface: Floats, xyz: Floats) -> float:
    """Puts the points in units from the first of them, and gives the unit."""
    extent_m = 1e-6
    for i in range(len(surface)):
        for axis in range(3):
            extent_m = max(extent_m, abs(surface[i, axis] - surface[0, axis]))
    for i in range(len(surface)):
        for axis in range(3):
            xyz[axis, i] = (surface[i, axis] - surface[0, axis]) * (_UNITS / extent_m)
    return extent_m / _UNITS


@subroutine
def _cost(xyz: Floats, count: int, yaw: float, unit_m: float, work: Ints) -> float:
    # The angle is judged on the mean of the outer tenth, which noise moves less than it moves an extreme.
    outer, dx, dy = count // 12 + 1, math.cos(yaw), math.sin(yaw)
    for side in range(_SIDES):
        _rank_side(xyz, count, (dx, dy, 0.0), outer, work, side)
        dx, dy = -dy, dx
    length = width = 0
    for n in range(int(count * _TRIMMED_SHARE), outer):
        length -= work[_NEAREST, n] + work[_NEAREST + 2, n]
        width -= work[_NEAREST + 1, n] + work[_NEAREST + 3, n]
    # Two faces seen from a corner fit as small a box along their diagonal, but do not lie on its sides.
    middle, inset = outer // 2, 0
    a, b = work[_NEAREST, middle], work[_NEAREST + 1, middle]
    c, d = work[_NEAREST + 2, middle], work[_NEAREST + 3, middle]
    for i in range(count):
        inset += min(abs(work[0, i] - a), abs(work[1, i] - b), abs(work[2, i] - c), abs(work[3, i] - d))
    return (length * unit_m + 1e-4) * (width * unit_m + 1e-4) * math.sqrt(inset * unit_m / count + 1e-4)


@subroutine
def _span(xyz: Floats, count: int, along: Vec3, trimmed: int, work: Ints) -> tuple[float, float]:
    """The middle and the length of the points along a direction, less that many at either end."""
    for side in range(2):
        _rank_side(xyz, count, along, trimmed + 1, work, side)
        along = (-along[0], -along[1], -along[2])
    low, high = work[_NEAREST, trimmed], -work[_NEAREST + 1, trimmed]
    return (low + high) / 2, float(high - low)


@subroutine
def _rank_side(xyz: Floats, count: int, along: Vec3, wanted: int, work: Ints, side: int) -> None:
    """Notes the points' positions along a direction, and the least `wanted` of those in order.

    A sort would spend its time on mispredicted branches. This only counts.
    """
    positions, nearest, picked = work[side], work[_NEAREST + side], work[_SPARE]
    dx, dy, dz = np.float32(along[0]), np.float32(along[1]), np.float32(along[2])
    low = _PADDING
    for i in range(count):
        positions[i] = np.int32(xyz[0, i] * dx + xyz[1, i] * dy + xyz[2, i] * dz)
        low = min(low, int(positions[i]))
    padded = _pad(positions, count)
    below, above, bound = low - 1, 4 * _UNITS, low + _UNITS // 8
    while above - below > 1:
        under = _count_below(positions, padded, np.int32(bound + 1))
        below, above = (bound, above) if under < wanted else (below, bound)
        if wanted <= under <= wanted + 10:
            break
        bound = (below + min(above, 3 * below - 2 * low + _UNITS // 4)) // 2
    picks = 0
    for i in range(count):
        picked[np.uint64(picks)] = positions[i]
        picks += positions[i] <= above
    padded = _pad(picked, picks)
    for i in range(picks):
        nearest[i] = low
    for i in range(picks):
        nearest[_count_below(picked, padded, picked[i])] = picked[i]
    for i in range(1, wanted):  # Equal positions shared one rank.
        nearest[i] = max(nearest[i], nearest[i - 1])


@subroutine
def _pad(row: Ints, count: int) -> int:
    for i in range(LANES):
        row[np.uint64(count + i)] = _PADDING
    return (count + LANES - 1) // LANES * LANES


@subroutine
def _count_below(row: Ints, padded: int, bound: np.int32) -> int:
    found = np.int32(0)
    for i in range(padded):
        found = np.int32(found + (row[i] < bound))
    return int(found)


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
        if max(abs(u), abs(v)) < _MIDDLE:
            middle_m = max(middle_m, surface[i, 2])
        elif min(abs(u), abs(v)) < _RIM_CORNER:
            side = int(u > 0) if abs(u) > abs(v) else 2 + int(v > 0)
            tops[side] = max(tops[side], surface[i, 2])
    return min(tops[0], tops[1], tops[2], tops[3]), middle_m
