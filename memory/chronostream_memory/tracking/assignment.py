"""Matching two lists one to one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

A = TypeVar("A")
B = TypeVar("B")

_FORBIDDEN = 1e6


def assign(
    rows: Sequence[A], columns: Sequence[B], cost: Callable[[A, B], float | None]
) -> list[tuple[A, B]]:
    """The one-to-one pairs of least total cost. A cost of None forbids a pair."""
    if not rows or not columns:
        return []
    costs = np.array([[_FORBIDDEN if (c := cost(a, b)) is None else c for b in columns] for a in rows])
    return [
        (rows[i], columns[j])
        for i, j in zip(*linear_sum_assignment(costs), strict=True)
        if costs[i, j] < _FORBIDDEN
    ]
