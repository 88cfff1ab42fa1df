"""Occupied voxels as a few boxes, which is what MoveIt and cuRobo take."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chronostream_client.errors import InputError
from chronostream_client.wire.tasks import Obstacles

MAX_CUBOIDS = 2000
_OCTANTS = 8
"""The grid has a corner at the origin, so no voxel, however large, joins what lies on two sides of it."""


class Cuboid(NamedTuple):
    """Along the world's axes, in metres."""

    center: list[float]
    size: list[float]


def cuboids(obstacles: Obstacles, most: int = MAX_CUBOIDS) -> list[Cuboid]:
    """They fill exactly the voxels. If that takes over `most`, the voxels are made coarser, never dropped."""
    if most < _OCTANTS:
        raise InputError(f"most: give {_OCTANTS} or more")
    if not obstacles.centers:
        return []
    cells = np.floor(np.array(obstacles.centers) / obstacles.voxel_m).astype(np.int64)
    side_m = obstacles.voxel_m
    while len(spans := _joined(cells)) > most:
        cells, side_m = np.unique(cells // 2, axis=0), 2 * side_m
    low_m, high_m = spans[:, :3] * side_m, spans[:, 3:] * side_m
    return list(map(Cuboid, ((low_m + high_m) / 2).tolist(), (high_m - low_m).tolist()))


def _joined(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """Low and high corners. Cells join into rows, like rows into sheets, and like sheets into blocks."""
    spans = np.hstack([cells, cells + 1])
    for low, high in (0, 3), (1, 4), (2, 5):
        across = [column for column in range(6) if column not in (low, high)]
        spans = spans[np.lexsort(spans[:, [low, *across]].T)]
        before, after = spans[:-1], spans[1:]
        apart = (before[:, high] != after[:, low]) | (before[:, across] != after[:, across]).any(axis=1)
        ends = spans[np.append(apart, True), high]
        spans = spans[np.append(True, apart)]
        spans[:, high] = ends
    return spans
