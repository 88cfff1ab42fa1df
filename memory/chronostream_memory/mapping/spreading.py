"""Dijkstra's search over a grid."""

import functools
import heapq
import math

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel


def spread(
    cost: Floats, seeds: Mask, goals: Mask | None = None, links: Ints | None = None
) -> tuple[Floats, NDArray[np.int64], int]:
    """The least cost from any seed to each cell, each cell's forerunner, and the first goal reached.

    Cells are numbered as in the flat array, and -1 is none. A cell of infinite cost is never entered.
    `links` are N×2 pairs of cells that are one place, such as a stair in the plans of two floors.
    """
    stop = np.zeros(cost.size, bool) if goals is None else goals.ravel()
    twins = np.full(cost.size, -1, np.int32)
    if links is not None:
        twins[links[:, 0]], twins[links[:, 1]] = links[:, 1], links[:, 0]
    flat = cost.astype(np.float64).ravel()
    total, before, goal = _spread(flat, cost.shape[1], np.flatnonzero(seeds), stop, twins)
    return total.reshape(cost.shape), before, goal


@functools.cache
def warm_up() -> None:
    """Compiles the search, or loads it from disk, so that no first question waits for that."""
    spread(np.ones((2, 2)), np.eye(2, dtype=bool))


@kernel
def _spread(
    cost: Floats, columns: int, seeds: NDArray[np.int64], goals: Mask, twins: NDArray[np.int32]
) -> tuple[Floats, NDArray[np.int64], int]:
    total, before = np.full(cost.size, np.inf), np.full(cost.size, -1)
    total[seeds] = 0.0
    queue = [(0.0, seed) for seed in seeds]
    while queue:
        so_far, cell = heapq.heappop(queue)
        if so_far > total[cell]:
            continue
        if goals[cell]:
            return total, before, cell
        twin = np.int64(twins[cell])
        if twin >= 0 and so_far + cost[twin] < total[twin]:
            total[twin], before[twin] = so_far + cost[twin], cell
            heapq.heappush(queue, (total[twin], twin))
        row, column = divmod(cell, columns)
        for down in range(-1 if row else 0, 2 if cell + columns < cost.size else 1):
            for across in range(-1 if column else 0, 2 if column + 1 < columns else 1):
                other = cell + down * columns + across
                further = so_far + cost[other] * (math.sqrt(2) if down and across else 1.0)
                if further < total[other]:
                    total[other], before[other] = further, cell
                    heapq.heappush(queue, (further, other))
    return total, before, -1
