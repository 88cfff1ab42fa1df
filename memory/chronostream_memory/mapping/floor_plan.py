"""One storey of the surface map as a plan: floor, stairs, obstacles, walls, and the rooms between them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Vec3
from chronostream_memory.mapping.columns import Columns
from chronostream_memory.mapping.rasters import (
    closed,
    distance_from,
    grown,
    nonzero_around,
    opened,
    pieces_of,
    spread_of,
    without_holes,
)
from chronostream_memory.mapping.spreading import spread
from chronostream_memory.mapping.storeys import TABLETOP_VOXEL_M
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED
from chronostream_memory.mapping.walkable import MAX_STEP, Walkable

# These are in voxels, so that one set serves a room, with voxels of 5 cm, and a table top.
_BELOW, _ANKLE, _HEAD = 2, 2, 36
"""The part of a column that is read, and the lowest obstacle, from the top voxel of the floor."""
_GAP = 7
_HOLE_AREA = 1600
"""An enclosed blank this small is floor that furniture hid, or that was underfoot."""
_WIDEST_PASSAGE = 100

# These count layers of two voxels, from the ankle up.
_KNEE_LAYER, _CHEST_LAYER = 2, 12
_WALL_LAYERS, _SPECK_LAYERS = 10, 24

_CORE_RADII_M = (0.75, 0.62, 0.5)
"""A room has space for a disc that does not pass its doors. Wide discs are tried first."""
_CORE_M2, _ROOM_M2 = 0.3, 2.0
_DOORWAY_M = 0.4
_PILLAR_M, _PILLAR_FILL = (0.3, 1.3), 0.4
"""The sides of a tall thing that stands by itself, and the share of their rectangle that it fills."""
_HALLWAY_WIDTH_M, _HALLWAY_LENGTHS = 2.0, 2.5
_RIM_SHARE = 0.75
"""A wall's face runs through the middle of its cells, or, with noise, of a band of them."""


@dataclass(frozen=True, slots=True)
class Doorway:
    rooms: tuple[int, int]
    center: Vec3


@dataclass(frozen=True, slots=True)
class RoomShape:
    center: Vec3
    area_m2: float
    is_narrow: bool
    """Like a hallway."""


class _Profile:
    """What stands in each column, measured from the floor under it."""

    def __init__(self, columns: Columns, floor: Floats) -> None:
        shape = columns.raster.shape
        self.layers = np.zeros(shape, np.uint8)
        self.low, self.high, self.ground, self.open_air, self.void = np.zeros((5, *shape), bool)
        for window in columns.windows(floor.min() - _BELOW, floor.max() + _HEAD):
            heights = floor[window].astype(np.int64)
            bottom = int(heights.min())
            states = columns.read(window, bottom - _BELOW, int(heights.max()) + _HEAD)
            x, y = np.ogrid[: heights.shape[0], : heights.shape[1]]
            states = sliding_window_view(states, _BELOW + _HEAD, axis=2)[x, y, heights - bottom]
            occupied, free = (np.moveaxis(states, 2, 0).copy() == state for state in (OCCUPIED, FREE))
            layers = occupied[_BELOW + _ANKLE :: 2] | occupied[_BELOW + _ANKLE + 1 :: 2]
            self.layers[window] = layers.sum(axis=0)
            self.low[window] = layers[:_KNEE_LAYER].any(axis=0)
            self.high[window] = layers[_CHEST_LAYER:].any(axis=0)
            self.ground[window] = occupied[_BELOW - _ANKLE : _BELOW + _ANKLE].any(axis=0)
            self.open_air[window] = free[_BELOW + _ANKLE + 2 * _KNEE_LAYER : _BELOW + 2 * _CHEST_LAYER].any(
                axis=0
            )
            self.void[window] = free[: _BELOW + 1].all(axis=0)


class FloorPlan:
    """Arrays are indexed [x, y]. A plan runs a little past half way up and down the stairs."""

    def __init__(
        self, columns: Columns, walkable: Walkable, own: tuple[float, float] = (-math.inf, math.inf)
    ) -> None:
        """`own` are the heights, in voxels, between which a ramp's floor counts as this storey's."""
        self.raster = raster = columns.raster
        self.cell_m, self.stairs = raster.cell_m, walkable.stairs
        self.z_m: Floats = walkable.height * np.float32(raster.voxel_m)
        profile, gap = _Profile(columns, walkable.height), raster.side(_GAP)
        tall = (profile.high & (profile.layers > 2)) | (profile.layers >= _WALL_LAYERS)
        self.walls: Mask = closed(tall, raster.side(_GAP - 2))
        # A tread's column holds part of the next riser.
        is_riser = grown(self.stairs) & (profile.layers <= _KNEE_LAYER) & profile.low
        self.blocked: Mask = _without_specks(profile.layers * ~is_riser, profile.low) | self.walls
        self.drops: Mask = opened(profile.void & (walkable.assumed | ~self.stairs), 3)
        """Where the air goes on below the floor: a stairwell, a ledge, the edge of a table."""
        seen = profile.ground | self.blocked | self.stairs
        self._seen = closed(seen, gap)
        if raster.voxel_m >= TABLETOP_VOXEL_M:  # Open air has a floor under it in a room, but not by a table.
            seen |= profile.open_air
        self.mapped: Mask = without_holes(closed(seen, gap), raster.area(_HOLE_AREA)) & (
            self.blocked | ~self.drops
        )
        self.drops |= self.mapped & ~self.stairs & (spread_of(walkable.height, 3) > MAX_STEP)
        self._barriers: Mask = self.blocked | self.drops
        self.walkable: Mask = pieces_of(self.mapped & ~self.walls, raster.area(_HOLE_AREA / 8)) > 0
        """Floor and stairs, with or without furniture on them."""
        self.indoors: Mask = (
            self.walkable & ~self.stairs & (walkable.height >= own[0]) & (walkable.height < own[1])
        )

    def point(self, cell: Ints) -> Vec3:
        """On the floor, in the middle of a cell."""
        x, y = self.raster.centers(cell).tolist()
        return x, y, float(self.z_m[tuple(cell)])

    def area_m2(self, floor: Mask, *, free: bool = False) -> float:
        if free:
            return float(np.count_nonzero(floor & ~closed(self.blocked, 3))) * self.cell_m**2
        return self._area_m2(floor, self.walls)

    def _area_m2(self, floor: Mask, walls: Mask) -> float:
        rim = grown(floor) & walls
        return float(np.count_nonzero(floor) + _RIM_SHARE * np.count_nonzero(rim)) * self.cell_m**2

    @functools.cached_property
    def clearance_m(self) -> Floats:
        return distance_from(self._barriers) * self.cell_m

    @functools.cached_property
    def openness_m(self) -> Floats:
        """The distance to the nearest wall or to the edge of what is mapped."""
        return distance_from(~np.pad(self.indoors, 1))[1:-1, 1:-1] * self.cell_m

    @functools.cached_property
    def rooms(self) -> Ints:
        """Each cell's room, from 1; 0 for none."""
        from_walls_m = distance_from(_without_pillars(self.walls, self.cell_m)) * self.cell_m
        cores = np.zeros(self.walls.shape, np.int32)
        for radius_m in _CORE_RADII_M:
            wide = (from_walls_m > radius_m) & (self.openness_m > _DOORWAY_M / 2)
            pieces = pieces_of(wide, _CORE_M2 / self.cell_m**2)
            taken = np.bincount(pieces[cores > 0], minlength=pieces.max() + 1) > 0
            cores = np.where((pieces > 0) & ~taken[pieces], pieces + cores.max(), cores)
        # Narrow places cost the most to cross, so that is where two rooms meet.
        cost = np.where(self.indoors, np.clip(from_walls_m, self.cell_m, _CORE_RADII_M[0]) ** -4, np.inf)
        rooms = _claimed(cores, cost)
        small = np.bincount(rooms.ravel(), self._seen.ravel()) * self.cell_m**2 < _ROOM_M2
        if small[np.unique(cores)[1:]].any():
            rooms = _claimed(np.where(small[cores], 0, cores), cost)
        numbers: Ints = np.cumsum(np.bincount(rooms.ravel())[1:] > 0)
        numbered: Ints = np.concatenate([[0], numbers])[rooms]
        return numbered

    @functools.cached_property
    def room_shapes(self) -> list[RoomShape]:
        shapes = []
        for number, (rows, columns) in enumerate(ndimage.find_objects(self.rooms), 1):
            # Each room is measured in its own part of the plan, so that many cost no more than their area.
            window = np.s_[
                max(rows.start - 1, 0) : rows.stop + 1, max(columns.start - 1, 0) : columns.stop + 1
            ]
            floor = self.rooms[window] == number
            cells = np.argwhere(floor) + np.array([window[0].start, window[1].start])
            center = self.point(cells[np.hypot(*(cells - cells.mean(axis=0)).T).argmin()])
            area_m2, width_m = (
                self._area_m2(floor, self.walls[window]),
                2 * float(self.openness_m[window][floor].max()),
            )
            shapes.append(
                RoomShape(
                    center, area_m2, width_m <= _HALLWAY_WIDTH_M and area_m2 >= _HALLWAY_LENGTHS * width_m**2
                )
            )
        return shapes

    @functools.cached_property
    def doorways(self) -> list[Doorway]:
        rooms = self.rooms.astype(np.uint16)
        beside = cv2.dilate(rooms, np.ones((3, 3), np.uint8))
        thresholds = pieces_of((rooms > 0) & (beside > rooms) & (self.clearance_m >= _DOORWAY_M / 2), 1)
        doorways = []
        for number in np.unique(thresholds[thresholds > 0]):
            cells = np.argwhere(thresholds == number)
            x, y = cells[self.clearance_m[tuple(cells.T)].argmax()]
            doorways.append(Doorway((int(rooms[x, y]), int(beside[x, y])), self.point(np.array([x, y]))))
        return doorways

    def stair_ends(self, z_m: float) -> list[Vec3]:
        """For each flight, where it meets the floor that is nearest to a height."""
        flights, ends = pieces_of(self.stairs), []
        for number in range(1, flights.max() + 1):
            cells = np.argwhere((flights == number) & grown(self.indoors))
            if len(cells):
                gaps_m = np.abs(self.z_m[tuple(cells.T)] - z_m)
                cells = cells[gaps_m <= gaps_m.min() + self.raster.voxel_m]
                ends.append(self.point(cells[np.hypot(*(cells - cells.mean(axis=0)).T).argmin()]))
        return ends

    def room_at(self, point: Sequence[float], within_m: float) -> int | None:
        cell = self.raster.cells(point)
        if (cell >= 0).all() and (cell < self.rooms.shape).all() and self.rooms[tuple(cell)]:
            return int(self.rooms[tuple(cell)])
        near = nonzero_around(self.rooms, cell, math.ceil(within_m / self.cell_m))
        return int(self.rooms[tuple(near[np.hypot(*(near - cell).T).argmin()])]) if len(near) else None

    def passage_m(self, point: Sequence[float]) -> float | None:
        """From the obstacle nearest to a point to the nearest on its other side. None where it is open."""
        cell = self.raster.cells(point)
        offsets = nonzero_around(self._barriers, cell, _WIDEST_PASSAGE) - cell
        lengths = np.hypot(*offsets.T)
        if not len(offsets) or not lengths.min():
            return None
        nearest = offsets[lengths.argmin()]
        opposite = offsets[offsets @ nearest < -0.7 * lengths * lengths.min()]
        if not len(opposite):
            return None
        # Of the cells that a face's noisy readings fall in, the nearest lie half a cell in front of it.
        return (float(np.hypot(*(opposite - nearest).T).min()) + 1) * self.cell_m


def _without_pillars(walls: Mask, cell_m: float) -> Mask:
    """A pillar or a tall plant parts no rooms."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(walls.view(np.uint8), connectivity=8)
    sides, areas = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]], stats[:, cv2.CC_STAT_AREA]
    is_compact = ((sides * cell_m >= _PILLAR_M[0]) & (sides * cell_m <= _PILLAR_M[1])).all(axis=1)
    is_pillar = is_compact & (areas >= _PILLAR_FILL * sides.prod(axis=1))
    partitions: Mask = walls & ~is_pillar[pieces.astype(np.intp)]
    return partitions


def _without_specks(layers: Ints, grounded: Mask) -> Mask:
    """A sensor's noise is a voxel by itself, or a few that hang in the air."""
    pieces = pieces_of(layers > 0, 1)
    voxels = np.bincount(pieces.ravel(), layers.ravel())
    stands = np.bincount(pieces[grounded], minlength=len(voxels)) > 0
    solid: Mask = ((voxels >= _SPECK_LAYERS) | (stands & (voxels > 2)))[pieces]
    return solid


def _claimed(cores: Ints, cost: Floats) -> Ints:
    """Gives each cell the number of the core that reaches it most cheaply."""
    if not cores.any():
        return cores
    rims = (cores > 0) & (cv2.erode((cores > 0).view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    _, before, _ = spread(np.where(cores > 0, np.inf, cost), rims)
    source = np.where(before < 0, np.arange(before.size), before)
    while not np.array_equal(source, earlier := source[source]):
        source = earlier
    return cores.ravel()[source].reshape(cores.shape)
