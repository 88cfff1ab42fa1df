"""How well a few hundred points fit a sphere, a circle or the corner of a cuboid."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Points, Vec3
from chronostream_memory.geometry.compiled import kernel, subroutine

_HEADINGS = 18
"""Tried within a right angle."""
_HALVINGS = 12
_STAY_SOLVABLE = 1e-12


@kernel
def round_fit(points: Points, axes: int) -> tuple[float, float]:
    """The radius of the best circle (2 axes) or sphere (3), and the points' mean distance from it."""
    count, sphere = len(points), 1.0 if axes == 3 else 0.0
    x0 = y0 = z0 = 0.0
    for i in range(count):
        x0, y0, z0 = x0 + points[i, 0], y0 + points[i, 1], z0 + points[i, 2]
    x0, y0, z0 = x0 / count, y0 / count, z0 / count
    xx = yy = zz = _STAY_SOLVABLE
    xy = xz = yz = xs = ys = zs = 0.0
    for i in range(count):
        x, y, z = points[i, 0] - x0, points[i, 1] - y0, (points[i, 2] - z0) * sphere
        xx, yy, zz, xy, xz, yz = xx + x * x, yy + y * y, zz + z * z, xy + x * y, xz + x * z, yz + y * z
        half_square = (x * x + y * y + z * z) / 2
        xs, ys, zs = xs + x * half_square, ys + y * half_square, zs + z * half_square
    a, b, c, sums = (xx, xy, xz), (xy, yy, yz), (xz, yz, zz), (xs, ys, zs)
    whole = _determinant(a, b, c)
    dx, dy = _determinant(sums, b, c) / whole, _determinant(a, sums, c) / whole
    dz = _determinant(a, b, sums) / whole
    radius_m, gaps_m = math.sqrt((xx + yy + zz) / count + dx * dx + dy * dy + dz * dz), 0.0
    for i in range(count):
        x, y, z = points[i, 0] - x0 - dx, points[i, 1] - y0 - dy, (points[i, 2] - z0) * sphere - dz
        gaps_m += abs(math.sqrt(x * x + y * y + z * z) - radius_m)
    return radius_m, gaps_m / count


@kernel
def corner_error_m(points: Points, eye: Vec3) -> float:
    """The points' mean distance from the best two upright faces at a right angle that `eye` could see."""
    count, least_m = len(points), np.inf
    xy, reach = np.empty((2, count), np.float32), np.empty((2, count), np.float32)
    x0, y0, radius_m = _centered(points, xy)
    for heading in range(_HEADINGS):
        for face in range(2):
            angle = (heading / _HEADINGS + face) * math.pi / 2
            away = math.cos(angle) * (eye[0] - x0) + math.sin(angle) * (eye[1] - y0) < 0
            _project(xy, angle + math.pi * away, reach[face])
        first_m = _ranked(reach[0], count * 87 // 100, radius_m)
        second_m = _ranked(reach[1], count * 87 // 100, radius_m)
        gaps_m = 0.0
        for i in range(count):
            gaps_m += min(abs(reach[0, i] - first_m), abs(reach[1, i] - second_m))
        least_m = min(least_m, gaps_m / count)
    return least_m


@kernel
def section_m(points: Points) -> tuple[float, float]:
    """A cuboid's width and length, less the outer hundredths of its points."""
    count, trim, best = len(points), len(points) // 100, (np.inf, np.inf)
    xy, reach = np.empty((2, count), np.float32), np.empty(count, np.float32)
    radius_m, across_m, along_m = _centered(points, xy)[2], 0.0, 0.0
    for heading in range(_HEADINGS):
        for face in range(2):
            _project(xy, (heading / _HEADINGS + face) * math.pi / 2, reach)
            side_m = _ranked(reach, count - 1 - trim, radius_m) - _ranked(reach, trim, radius_m)
            across_m, along_m = along_m, side_m
        # Of the rectangles round two visible faces, the one along them has the shortest diagonal.
        if math.hypot(across_m, along_m) < math.hypot(best[0], best[1]):
            best = min(across_m, along_m), max(across_m, along_m)
    return best


@subroutine
def _determinant(a: Vec3, b: Vec3, c: Vec3) -> float:
    return (
        a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
    )


@subroutine
def _centered(points: Points, xy: Floats) -> tuple[float, float, float]:
    """Lays out x and y from their means. Gives those, and the farthest point's distance."""
    x0 = y0 = square_m2 = 0.0
    for i in range(len(points)):
        x0, y0 = x0 + points[i, 0], y0 + points[i, 1]
    x0, y0 = x0 / len(points), y0 / len(points)
    for i in range(len(points)):
        x, y = points[i, 0] - x0, points[i, 1] - y0
        xy[0, i], xy[1, i], square_m2 = x, y, max(square_m2, x * x + y * y)
    return x0, y0, math.sqrt(square_m2)


@subroutine
def _project(xy: Floats, angle: float, reach: Floats) -> None:
    cosine, sine = np.float32(math.cos(angle)), np.float32(math.sin(angle))
    for i in range(len(reach)):
        reach[i] = xy[0, i] * cosine + xy[1, i] * sine


@subroutine
def _ranked(values: Floats, rank: int, bound: float) -> float:
    """`sorted(values)[rank]`, to a 4,096th of `bound`. Unlike a sort, counting is vectorised."""
    guess, step = 0.0, bound / 2
    for _ in range(_HALVINGS):
        limit, below = np.float32(guess), np.int32(0)
        for i in range(len(values)):
            below = np.int32(below + (values[i] < limit))
        guess, step = guess + (step if below <= rank else -step), step / 2
    return guess
