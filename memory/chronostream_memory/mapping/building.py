"""The floor plans of all storeys, and the stairs and ramps that join them."""

import functools
import itertools
import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from chronostream_memory.geometry.arrays import Mask, Vec3
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.climbs import footprints
from chronostream_memory.mapping.columns import MAX_CELLS, Columns
from chronostream_memory.mapping.floor_plan import FloorPlan, RoomShape
from chronostream_memory.mapping.rasters import grown, pieces_of, pieces_with
from chronostream_memory.mapping.storeys import Storeys, is_tabletop, storeys
from chronostream_memory.mapping.surface_map import SurfaceMap
from chronostream_memory.mapping.walkable import Walkable, walkable

_OVERLAP_VOXELS = 10
"""Two floors' plans both hold the stairs for this height on either side of half way."""
_SAME_HEIGHT_M = 0.11
_LANDING_CELLS = 5
_CACHED_CELLS = 3 * MAX_CELLS


class RoomKey(NamedTuple):
    floor: int
    cells: int
    """Its value in that floor's `FloorPlan.rooms`."""


class Opening(NamedTuple):
    """A doorway, or the stairs or the ramp between two rooms."""

    rooms: tuple[RoomKey, RoomKey]
    center: Vec3
    is_doorway: bool


class Building:
    def __init__(self, columns: Columns, storeys: Storeys, climbed: Sequence[Vec3], is_level: bool) -> None:
        self.raster, self.storeys = columns.raster, storeys
        levels = [z_m / self.raster.voxel_m for z_m in storeys.heights_m]
        if is_level:
            self.plans = [FloorPlan(columns, Walkable.level(self.raster, levels[0]))]
            return
        surfaces, feet = columns.surfaces(), np.reshape(climbed, (-1, 3))
        trodden = np.column_stack(
            [self.raster.nearest_cells(feet), feet[:, 2] // self.raster.voxel_m]
        ).astype(np.int64)
        splits = [-math.inf, *((low + high) / 2 for low, high in itertools.pairwise(levels)), math.inf]
        self.plans = [
            FloorPlan(
                columns,
                walkable(
                    self.raster, surfaces, trodden, level, (low - _OVERLAP_VOXELS, high + _OVERLAP_VOXELS)
                ),
                (low, high),
            )
            for level, (low, high) in zip(levels, itertools.pairwise(splits), strict=True)
        ]

    @functools.cached_property
    def shared(self) -> list[Mask]:
        """For each floor but the top one, the cells that are the same place in the plan above."""
        return [
            lower.walkable & upper.walkable & (np.abs(lower.z_m - upper.z_m) < _SAME_HEIGHT_M)
            for lower, upper in itertools.pairwise(self.plans)
        ]

    @functools.cached_property
    def shapes(self) -> dict[RoomKey, RoomShape]:
        return {
            RoomKey(floor, cells): shape
            for floor, plan in enumerate(self.plans)
            for cells, shape in enumerate(plan.room_shapes, 1)
        }

    def plan_at(self, point: Sequence[float]) -> FloorPlan:
        return self.plans[self.storeys.floor_at(point[2])]

    def room_at(self, point: Sequence[float], within_m: float = 0.75) -> RoomKey | None:
        """What hangs on a wall or stands in a cupboard is in the nearest room."""
        cells = self.plan_at(point).room_at(point, within_m)
        return RoomKey(self.storeys.floor_at(point[2]), cells) if cells else None

    def rooms_along(self, points: Sequence[Vec3]) -> list[RoomKey | None]:
        cells = self.raster.nearest_cells(np.reshape(points, (-1, 3))).tolist()
        floors = (self.storeys.floor_at(z_m) for _, _, z_m in points)
        keys = (
            RoomKey(floor, int(self.plans[floor].rooms[x, y]))
            for floor, (x, y) in zip(floors, cells, strict=True)
        )
        return [key if key.cells else None for key in keys]

    def nearest_in(self, room: RoomKey, point: Sequence[float]) -> Vec3:
        """The point of a room's floor that is nearest to another."""
        plan = self.plans[room.floor]
        cells = np.argwhere(plan.rooms == room.cells)
        return plan.point(cells[np.hypot(*(cells - self.raster.cells(point)).T).argmin()])

    def reached_from(self, rooms: Sequence[RoomKey]) -> set[RoomKey]:
        reached = set(rooms)
        while (
            more := {room for way in self.openings if reached & set(way.rooms) for room in way.rooms}
            - reached
        ):
            reached |= more
        return reached

    @functools.cached_property
    def openings(self) -> list[Opening]:
        found = [
            Opening((RoomKey(floor, door.rooms[0]), RoomKey(floor, door.rooms[1])), door.center, True)
            for floor, plan in enumerate(self.plans)
            for door in plan.doorways
        ]
        for floor, plan in enumerate(self.plans):
            flights = pieces_of(plan.stairs)
            for number in range(1, flights.max() + 1):
                found += self._joined(floor, floor, flights == number)
        for floor, shared in enumerate(self.shared):
            links = pieces_of(shared)
            for number in range(1, links.max() + 1):
                found += self._joined(floor, floor + 1, links == number)
        return found

    def _joined(self, lower: int, upper: int, link: Mask) -> list[Opening]:
        """The rooms that a piece of a stair or a ramp leads to, in pairs."""
        ends = []
        for floor in (lower, upper):
            plan = self.plans[floor]
            way = grown(link | pieces_with(pieces_of(plan.stairs), link), _LANDING_CELLS)
            ends.append(
                [
                    RoomKey(floor, cells)
                    for cells in np.unique(plan.rooms[way & ~plan.drops]).tolist()
                    if cells
                ]
            )
        cells = np.argwhere(link)
        center = self.plans[lower].point(cells[len(cells) // 2])
        return [
            Opening((one, other), center, False) for one, other in itertools.product(*ends) if one < other
        ]


def building(past: Past, moment: Snapshot | None = None) -> Building | None:
    """None until depth has shown some ground."""
    surfaces, now = SurfaceMap.of(past, moment), past.now if moment is None else moment
    if not surfaces or now.ground is None:
        return None
    here = now.observer.position if now.observer else (0.0, 0.0, 0.0)
    floors = storeys(past, now, surveyed=True)
    return _read(Columns(surfaces, here), floors, footprints(past, now, floors), is_tabletop(past))


@cached(
    LRUCache(_CACHED_CELLS, getsizeof=lambda built: len(built.plans) * math.prod(built.raster.shape)),
    key=lambda columns, *rest: (columns.version, *rest),
    lock=threading.Lock(),
)
def _read(columns: Columns, storeys: Storeys, climbed: tuple[Vec3, ...], is_level: bool) -> Building:
    return Building(columns, storeys, climbed, is_level)
