"""The occupancy map read as a floor plan: floor, obstacles and walls, and the rooms between the walls."""

import functools
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Vec2
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.spreading import spread
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, Grid, SurfaceMap

MAX_SIDE_CELLS = 1536
"""A larger map is read in a window of this side, 77 m, around the observer."""

_TABLETOP_CELL_M = 0.03
_FLOOR_CELLS, _KNEE_CELLS, _HEAD_CELLS = 2, 6, 35
_WALL_CELLS, _WALL_LAYERS = 27, 10
_SPECK_VOXELS = 24
_GAP_CELLS = 7
_HOLE_CELLS = 1600
_CORE_RADII_M = (0.75, 0.62, 0.5)
"""A room has space for a disc that does not pass its doors. Wide discs are tried first."""
_CORE_M2, _ROOM_M2 = 0.3, 2.0
_DOORWAY_M = 0.4
_WIDEST_PASSAGE_CELLS = 100


@dataclass(frozen=True, slots=True)
class Doorway:
    rooms: tuple[int, int]
    center: Vec2


class FloorPlan:
    """Arrays are indexed [x, y]."""

    def __init__(self, grid: Grid, ground_z_m: float) -> None:
        self.cell_m, self.ground_z_m, self.corner = grid.voxel_m, ground_z_m, grid.corner_m[:2]
        occupied, heights = grid.states == OCCUPIED, (grid.centers((0, 0, 0))[2] - ground_z_m) / self.cell_m
        heights = heights + np.arange(grid.states.shape[2])

        def band(low_cells: float, high_cells: float) -> Ints:
            return np.asarray(occupied[..., (heights > low_cells) & (heights <= high_cells)].sum(axis=2))

        layers = (band(_FLOOR_CELLS, _HEAD_CELLS) + 1) // 2
        self.blocked = _without_specks(layers, band(_FLOOR_CELLS, _KNEE_CELLS) > 0)
        tall = ((band(_WALL_CELLS, _HEAD_CELLS) > 0) & (layers > 2)) | (layers >= _WALL_LAYERS)
        self.walls: Mask = _closed(tall, _GAP_CELLS - 2)
        self.blocked |= self.walls
        seen = (band(-_FLOOR_CELLS, _FLOOR_CELLS) > 0) | self.blocked
        if self.cell_m >= _TABLETOP_CELL_M:  # Open air has a floor under it in a room, but not by a table.
            seen |= (grid.states[..., (heights > _KNEE_CELLS) & (heights < _WALL_CELLS)] == FREE).any(axis=2)
        self.mapped: Mask = _without_holes(_closed(seen, _GAP_CELLS))
        self.indoors: Mask = pieces_of(self.mapped & ~self.walls, _HOLE_CELLS // 8) > 0

    def cells(self, points: ArrayLike) -> Ints:
        """Of points of the map; perhaps beyond the arrays' edges."""
        cells: Ints = np.floor((np.asarray(points)[..., :2] - self.corner) / self.cell_m).astype(np.int64)
        return cells

    def centers(self, cells: ArrayLike) -> Floats:
        centers: Floats = (np.asarray(cells) + 0.5) * self.cell_m + self.corner
        return centers

    def area_m2(self, floor: Mask, *, free: bool = False) -> float:
        if free:
            return float(np.count_nonzero(floor & ~_closed(self.blocked, 3))) * self.cell_m**2
        # A wall's face runs through the middle of its cells, or, with noise, of a band of them.
        rim = cv2.dilate(floor.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & self.walls
        return float(np.count_nonzero(floor) + 0.75 * np.count_nonzero(rim)) * self.cell_m**2

    @functools.cached_property
    def clearance_m(self) -> Floats:
        return _distance_from(self.blocked) * self.cell_m

    @functools.cached_property
    def openness_m(self) -> Floats:
        """The distance to the nearest wall or to the edge of what is mapped."""
        return _distance_from(~np.pad(self.indoors, 1))[1:-1, 1:-1] * self.cell_m

    @functools.cached_property
    def rooms(self) -> Ints:
        """Each cell's room, from 1; 0 for none."""
        from_walls_m = _distance_from(self.walls) * self.cell_m
        cores = np.zeros(self.walls.shape, np.int32)
        for radius_m in _CORE_RADII_M:
            wide = (from_walls_m > radius_m) & (self.openness_m > _DOORWAY_M / 2)
            pieces = pieces_of(wide, _CORE_M2 / self.cell_m**2)
            taken = np.bincount(pieces[cores > 0], minlength=pieces.max() + 1) > 0
            cores = np.where((pieces > 0) & ~taken[pieces], pieces + cores.max(), cores)
        # Narrow places cost the most to cross, so that is where two rooms meet.
        cost = np.where(self.indoors, np.clip(from_walls_m, self.cell_m, _CORE_RADII_M[0]) ** -4, np.inf)
        rooms = _grown(cores, cost)
        small = np.bincount(rooms.ravel()) * self.cell_m**2 < _ROOM_M2
        if small[np.unique(cores)[1:]].any():
            rooms = _grown(np.where(small[cores], 0, cores), cost)
        numbers: Ints = np.cumsum(np.bincount(rooms.ravel())[1:] > 0)
        numbered: Ints = np.concatenate([[0], numbers])[rooms]
        return numbered

    @functools.cached_property
    def doorways(self) -> list[Doorway]:
        rooms = self.rooms.astype(np.uint16)
        beside = cv2.dilate(rooms, np.ones((3, 3), np.uint8))
        thresholds = pieces_of((rooms > 0) & (beside > rooms) & (self.clearance_m >= _DOORWAY_M / 2), 1)
        doorways = []
        for number in np.unique(thresholds[thresholds > 0]):
            cells = np.argwhere(thresholds == number)
            x, y = cells[self.clearance_m[tuple(cells.T)].argmax()]
            center_x, center_y = self.centers((x, y)).tolist()
            doorways.append(Doorway((int(rooms[x, y]), int(beside[x, y])), (center_x, center_y)))
        return doorways

    def room_at(self, point: Sequence[float], within_m: float = 0.75) -> int | None:
        """What hangs on a wall or stands in a cupboard is in the nearest room."""
        cell = self.cells(point)
        if (cell >= 0).all() and (cell < self.rooms.shape).all() and self.rooms[tuple(cell)]:
            return int(self.rooms[tuple(cell)])
        near = _around(self.rooms, cell, math.ceil(within_m / self.cell_m))
        return int(self.rooms[tuple(near[np.hypot(*(near - cell).T).argmin()])]) if len(near) else None

    def passage_m(self, point: Sequence[float]) -> float | None:
        """From the obstacle nearest to a point to the nearest on its other side. None where it is open."""
        cell = self.cells(point)
        offsets = _around(self.blocked, cell, _WIDEST_PASSAGE_CELLS) - cell
        lengths = np.hypot(*offsets.T)
        if not len(offsets) or not lengths.min():
            return None
        nearest = offsets[lengths.argmin()]
        opposite = offsets[offsets @ nearest < -0.7 * lengths * lengths.min()]
        if not len(opposite):
            return None
        # Of the cells that a face's noisy readings fall in, the nearest lie half a cell in front of it.
        return (float(np.hypot(*(opposite - nearest).T).min()) + 1) * self.cell_m


def is_tabletop(past: Past) -> bool:
    return past.now.has_surfaces and SurfaceMap.of(past).voxel_m < _TABLETOP_CELL_M


def floor_plan(past: Past, now: Snapshot | None = None) -> FloorPlan | None:
    """None until depth has shown some ground."""
    now = now or past.now
    surfaces = SurfaceMap.of(past, now)
    if now.ground is None or surfaces.bounds is None:
        return None
    (low, high), half_m = surfaces.bounds, MAX_SIDE_CELLS * surfaces.voxel_m / 2
    here = np.clip(now.observer.position if now.observer else low, low, high)
    if (high - low)[:2].max() > 2 * half_m:
        low, high = np.maximum(low, here - half_m), np.minimum(high, here + half_m)
    return _read(surfaces, (*low[:2].tolist(), *high[:2].tolist()), now.ground.z_m)


@cached(LRUCache(8), key=lambda surfaces, *rest: (surfaces.version, *rest), lock=threading.Lock())
def _read(surfaces: SurfaceMap, window: tuple[float, ...], ground_z_m: float) -> FloorPlan:
    bottom_m, top_m = (ground_z_m + cells * surfaces.voxel_m for cells in (-_FLOOR_CELLS, _HEAD_CELLS))
    return FloorPlan(surfaces.grid((*window[:2], bottom_m), (*window[2:], top_m)), ground_z_m)


def _around(grid: Ints | Mask, cell: Ints, radius: int) -> Ints:
    """The cells near one that are not zero."""
    low, high = np.maximum(cell - radius, 0), np.maximum(cell + radius + 1, 0)
    cells: Ints = np.argwhere(grid[low[0] : high[0], low[1] : high[1]]) + low
    return cells


def _closed(mask: Mask, side: int) -> Mask:
    padded = np.pad(mask, side).view(np.uint8)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    return closed[side:-side, side:-side] > 0


def pieces_of(mask: Mask, least_cells: float) -> Ints:
    """Numbers the connected pieces that are large enough."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
    return np.where(stats[:, cv2.CC_STAT_AREA][pieces.astype(np.intp)] >= least_cells, pieces, 0).astype(
        np.int32
    )


def _without_specks(layers: Ints, grounded: Mask) -> Mask:
    """A sensor's noise is a voxel by itself, or a few that hang in the air."""
    pieces = pieces_of(layers > 0, 1)
    voxels = np.bincount(pieces.ravel(), layers.ravel())
    stands = np.bincount(pieces[grounded], minlength=len(voxels)) > 0
    solid: Mask = ((voxels >= _SPECK_VOXELS) | (stands & (voxels > 2)))[pieces]
    return solid


def _without_holes(mask: Mask) -> Mask:
    """Small enclosed blanks are floor that furniture hid, or that was underfoot."""
    blank = np.pad(~mask, 1, constant_values=True)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(blank.view(np.uint8), connectivity=4)
    hole = (stats[:, cv2.CC_STAT_AREA][pieces.astype(np.intp)] < _HOLE_CELLS) & (pieces != pieces[0, 0])
    filled: Mask = mask | hole[1:-1, 1:-1]
    return filled


def _distance_from(mask: Mask) -> Floats:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).astype(
        np.float32
    )


def _grown(cores: Ints, cost: Floats) -> Ints:
    """Gives each cell the number of the core that reaches it most cheaply."""
    if not cores.any():
        return cores
    rims = (cores > 0) & (cv2.erode((cores > 0).view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    _, before, _ = spread(np.where(cores > 0, np.inf, cost), rims)
    source = np.where(before < 0, np.arange(before.size), before)
    while not np.array_equal(source, earlier := source[source]):
        source = earlier
    return cores.ravel()[source].reshape(cores.shape)
