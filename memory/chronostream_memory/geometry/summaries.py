"""The statistics of a sample of points."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.compiled import kernel, subroutine

_HALVINGS = 32
"""Values that this many cannot part are equal."""


def statistics(surface: Floats) -> list[Vec3]:
    """The median, mean, standard deviation, least and greatest of the points."""
    return list(zip(*_by_axis(surface), strict=True))


@kernel
def _by_axis(surface: Floats) -> tuple[tuple[float, ...], ...]:
    values = np.empty(len(surface), np.float32)
    return _of_axis(surface[:, 0], values), _of_axis(surface[:, 1], values), _of_axis(surface[:, 2], values)


@subroutine
def _of_axis(column: Floats, values: Floats) -> tuple[float, float, float, float, float]:
    count, first = len(column), np.float64(column[0])
    low, high, total, squares = first, first, 0.0, 0.0
    for i in range(count):
        values[i] = column[i]
        value = np.float64(column[i])
        low, high = min(low, value), max(high, value)
        total += value - first
        squares += (value - first) * (value - first)
    spread = math.sqrt(max(0.0, squares / count - (total / count) * (total / count)))
    return _median(values, low, high), first + total / count, spread, low, high


@subroutine
def _median(values: Floats, low: float, high: float) -> float:
    """By halving its range: counting runs as vector instructions, and sorting does not."""
    wanted, under = (len(values) + 1) // 2, len(values)
    low -= 1e-6 + 1e-6 * abs(low)
    for _ in range(_HALVINGS):
        if under == wanted:
            break
        middle = (low + high) / 2
        count = _count_up_to(values, np.float32(middle))
        if count < wanted:
            low = middle
        else:
            high, under = middle, count
    bound, before, after = np.float32(high), -np.inf, np.inf
    for i in range(len(values)):
        before = max(before, values[i] if values[i] <= bound else -np.inf)
        after = min(after, values[i] if values[i] > bound else np.inf)
    return before if under > len(values) // 2 else (before + after) / 2


@subroutine
def _count_up_to(values: Floats, bound: np.float32) -> int:
    count = np.int32(0)
    for i in range(len(values)):
        count = np.int32(count + (values[i] <= bound))
    return int(count)
