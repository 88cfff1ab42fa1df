"""The surface map as columns over one horizontal raster, read a block at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Ints
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, UNKNOWN, SurfaceMap
from chronostream_memory.mapping.tiles import States

MAX_CELLS = 2**22
"""A room's voxels cover 10,000 m² with this many. A wider map gets coarser cells."""
MAX_VOXELS_PER_CELL = 8
"""Cells of 40 cm cover 670,000 m². A map that is wider still is read round the observer."""

_BLOCK_VOXELS = 256
_SURFACE_VOXELS = 2
_OPEN_AIR_VOXELS = 12
"""A surface faces up if the first thing known above it, within this height, is free space."""

Window: TypeAlias = tuple[slice, slice]


@dataclass(frozen=True)
class Raster:
    corner_m: Floats
    shape: tuple[int, int]
    voxel_m: float
    voxels_per_cell: int

    @property
    def cell_m(self) -> float:
        return self.voxel_m * self.voxels_per_cell

    def cells(self, points: ArrayLike) -> Ints:
        """Of points of the map; perhaps beyond the edges."""
        cells: Ints = np.floor((np.asarray(points)[..., :2] - self.corner_m) / self.cell_m).astype(np.int64)
        return cells

    def nearest_cells(self, points: ArrayLike) -> Ints:
        cells: Ints = np.clip(self.cells(points), 0, np.array(self.shape) - 1)
        return cells

    def centers(self, cells: ArrayLike) -> Floats:
        centers: Floats = (np.asarray(cells) + 0.5) * self.cell_m + self.corner_m
        return centers

    def side(self, voxels: int) -> int:
        """Of a square kernel about so many voxels wide: an odd number of cells."""
        return max(3, voxels // self.voxels_per_cell | 1)

    def area(self, voxels: float) -> float:
        return voxels / self.voxels_per_cell**2


class Columns:
    """Heights are in whole voxels from the map's z = 0. The map must not be empty."""

    def __init__(self, surfaces: SurfaceMap, around: Sequence[float] = (0.0, 0.0)) -> None:
        assert surfaces.bounds is not None
        self._surfaces, voxel_m = surfaces, surfaces.voxel_m
        low, high = (np.rint(corner[:2] / voxel_m).astype(np.int64) for corner in surfaces.bounds)
        step = math.ceil(math.sqrt(math.prod((high - low).tolist()) / MAX_CELLS))
        if step > MAX_VOXELS_PER_CELL:
            step, half = MAX_VOXELS_PER_CELL, MAX_VOXELS_PER_CELL * math.isqrt(MAX_CELLS) // 2
            middle = np.clip(np.rint(np.divide(around[:2], voxel_m)).astype(np.int64), low, high)
            low, high = np.maximum(low, middle - half), np.minimum(high, middle + half)
        first, stop = low // step - 1, -(-high // step) + 1
        width, length = (stop - first).tolist()
        self.raster = Raster(first * step * voxel_m, (width, length), voxel_m, step)
        self.version = surfaces.version, tuple(first.tolist())
        self._blocks: list[tuple[Window, int, int]] = []
        for corners in surfaces.blocks(_BLOCK_VOXELS // step * step * voxel_m):
            start, end = (np.rint(corner / voxel_m).astype(np.int64) for corner in corners)
            (x0, y0), (x1, y1) = (np.clip(each[:2] // step, first, stop) - first for each in (start, end))
            if x0 < x1 and y0 < y1:
                self._blocks.append(((slice(x0, x1), slice(y0, y1)), int(start[2]), int(end[2])))

    def read(self, window: Window, bottom: int, top: int) -> States:
        """Indexed [x, y, height - bottom]."""
        raster, step = self.raster, self.raster.voxels_per_cell
        low, high = (
            (*(raster.corner_m + np.multiply(cell, raster.cell_m)), height * raster.voxel_m)
            for cell, height in (([s.start for s in window], bottom), ([s.stop for s in window], top))
        )
        states = self._surfaces.grid(low, high).states
        if step == 1:
            return states
        pooled: States = states.reshape(len(states) // step, step, -1, step, top - bottom).max(axis=(1, 3))
        return pooled

    def windows(self, bottom: float, top: float) -> Iterator[Window]:
        """Those in which something is mapped between two heights."""
        return (window for window, low, high in self._blocks if low < top and high > bottom)

    def surfaces(self) -> Ints:
        """N×3: the cell and the height of every surface that faces up: a floor, a tread, a table."""
        found = [np.zeros((0, 3), np.int32)]
        for window, bottom, top in self._blocks:
            states = self.read(window, bottom, top + _OPEN_AIR_VOXELS)
            occupied = states == OCCUPIED
            tops = occupied[..., : top - bottom] & ~occupied[..., 1 : top - bottom + 1]
            x, y, z = np.unravel_index(np.flatnonzero(tops), tops.shape)
            above = sliding_window_view(states, _OPEN_AIR_VOXELS, axis=2)[x, y, z + 1]
            is_open = above[np.arange(len(above)), (above != UNKNOWN).argmax(axis=1)] == FREE
            # A ceiling or the underside of a stair has air beneath it, and its unknown inside above.
            is_underside = (above[:, 0] == UNKNOWN) & (
                states[x, y, np.maximum(z - _SURFACE_VOXELS, 0)] == FREE
            )
            cells = np.column_stack([x + window[0].start, y + window[1].start, z + bottom])
            found.append(cells[is_open & ~is_underside].astype(np.int32))
        return np.concatenate(found)
