"""Matching two lists one to one."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.optimize import linear_sum_assignment

from chronostream_memory.preemption import yielding

A = TypeVar("A")
B = TypeVar("B")

_Costs: TypeAlias = dict[tuple[int, int], float]

_FORBIDDEN = 1e6
_SMALL = 10_000


def assign(
    rows: Sequence[A], columns: Sequence[B], cost: Callable[[A, B], float | None]
) -> list[tuple[A, B]]:
    """The one-to-one pairs of least total cost. A cost of None forbids a pair."""
    return assign_among(itertools.product(range(len(rows)), range(len(columns))), rows, columns, cost)


def assign_among(
    pairs: Iterable[tuple[int, int]],
    rows: Sequence[A],
    columns: Sequence[B],
    cost: Callable[[A, B], float | None],
) -> list[tuple[A, B]]:
    """As `assign`, where only these places of a row and a column may be paired."""
    costs = {(i, j): c for i, j in yielding(pairs) if (c := cost(rows[i], columns[j])) is not None}
    groups = [costs] if len(rows) * len(columns) <= _SMALL else _rivalries(costs)
    chosen = sorted(pair for group in yielding(groups) for pair in _cheapest(group))
    return [(rows[i], columns[j]) for i, j in chosen]


def _rivalries(costs: _Costs) -> Iterable[_Costs]:
    """Groups that share no row or column, and so can be solved apart."""
    linked = DisjointSet()
    for i, j in yielding(costs):
        linked.add(i)
        linked.add(~j)
        linked.merge(i, ~j)
    groups: defaultdict[int, _Costs] = defaultdict(dict)
    for (i, j), cost in yielding(costs.items()):
        groups[linked[i]][i, j] = cost
    return groups.values()


def _cheapest(costs: _Costs) -> list[tuple[int, int]]:
    if len(costs) < 2:
        return list(costs)
    rows, columns = (sorted(set(places)) for places in zip(*costs, strict=True))
    table = np.full((len(rows), len(columns)), _FORBIDDEN)
    i, j = np.array(list(costs)).T
    table[np.searchsorted(rows, i), np.searchsorted(columns, j)] = list(costs.values())
    pairs = ((rows[i], columns[j]) for i, j in zip(*linear_sum_assignment(table), strict=True))
    return [pair for pair in pairs if pair in costs]
