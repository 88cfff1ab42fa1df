"""A home of two storeys, with a stair that turns on a landing. Each floor has a hall and two rooms."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chronostream_lab.sim import rooms
from chronostream_lab.sim.rooms import CEILING_M, FURNISHINGS, SLAB_M, WALL_M, Doorway, Home
from chronostream_lab.sim.things import Part, Thing, slab, square_walls
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box

HALL = 0
RISERS, TREAD_M, FLIGHT_WIDTH_M = 8, 0.26, 0.95
"""Of each of the two flights."""
WELL_M = ((RISERS - 1) * TREAD_M + FLIGHT_WIDTH_M, 2 * FLIGHT_WIDTH_M)

_LIVING_ROOM, _BEDROOM, _KITCHEN = FURNISHINGS
_STUDY = ("desk", "bookshelf", "chair", "table", "lamp", "trash can")


@dataclass(frozen=True)
class House:
    floors: tuple[Home, Home]
    """Each as if it stood on the ground."""
    storey_m: float
    things: list[Thing]
    """Of both floors, where they stand."""
    stair_path: Floats
    """From the floor below to the floor above, along the middle of the treads."""

    def floor_of(self, z_m: float) -> int:
        return int(z_m > self.storey_m - SLAB_M)


def build_house(rng: np.random.Generator) -> House:
    """The floors share their walls, but not their doorways. Half of the stairs have a balustrade."""
    lower = rooms.floor_plan(rng, 3)
    upper = Home(lower.rooms, [_moved_along_its_wall(door, lower, rng) for door in lower.doorways])
    rooms.furnish(lower, {1: _LIVING_ROOM, 2: _KITCHEN}, rng)
    rooms.furnish(upper, dict(zip(rng.permutation([1, 2]).tolist(), (_BEDROOM, _STUDY), strict=True)), rng)
    stair = _Stair(lower.rooms[HALL], rng.uniform(2.7, 3.0), float(rng.choice([-1, 1])))
    things = [stair.thing(has_balustrade=rng.random() < 0.5)]
    for floor, home in enumerate((lower, upper)):
        hall, *others = (rooms.shell(home, room) for room in range(len(home.rooms)))
        pierced = 1 - floor
        parts = (
            *hall.parts[:pierced],
            *stair.around_the_well(hall.parts[pierced]),
            *hall.parts[pierced + 1 :],
        )
        for thing in (replace(hall, parts=parts), *others, *home.things):
            x, y, z = thing.position
            things.append(
                thing.called(f"floor {floor} {thing.id}").at(x, y, z + floor * stair.storey_m, thing.yaw_rad)
            )
    return House((lower, upper), stair.storey_m, things, stair.path())


def _moved_along_its_wall(door: Doorway, home: Home, rng: np.random.Generator) -> Doorway:
    along = door.box.axes[:, 1]
    offset_m = float(np.subtract(door.box.center, home.rooms[door.rooms[0]].center) @ along)
    return replace(
        door, box=door.box.shifted(along * (-math.copysign(rng.uniform(0.5, 1.1), offset_m) - offset_m))
    )


@dataclass(frozen=True)
class _Stair:
    """In a corner of the hall. u runs out from the back wall, and v from the side wall."""

    hall: Box
    storey_m: float
    side: float

    def thing(self, has_balustrade: bool) -> Thing:
        (length_m, width_m), riser_m = WELL_M, self.storey_m / (2 * RISERS)
        parts = [self._block((0, FLIGHT_WIDTH_M), (0, width_m), (0, RISERS * riser_m))]
        for step in range(1, RISERS):
            near_m, far_m = length_m - step * TREAD_M, FLIGHT_WIDTH_M + step * TREAD_M
            top_m = (RISERS + step) * riser_m
            parts.append(self._block((near_m, near_m + TREAD_M), (0, FLIGHT_WIDTH_M), (0, step * riser_m)))
            parts.append(
                self._block((far_m - TREAD_M, far_m), (FLIGHT_WIDTH_M, width_m), (top_m - 0.4, top_m))
            )
        between = (self.hall.size[0] + 2 * WALL_M, self.hall.size[1] + 2 * WALL_M, self.storey_m - CEILING_M)
        parts += [
            replace(wall, center=(*wall.center[:2], CEILING_M + between[2] / 2))
            for wall in square_walls(between, WALL_M)
        ]
        if has_balustrade:
            heights_m = self.storey_m, self.storey_m + 0.95
            parts.append(self._block((0, length_m), (width_m, width_m + 0.05), heights_m))
            parts.append(self._block((length_m, length_m + 0.05), (0, FLIGHT_WIDTH_M), heights_m))
        stair = Thing("stair", "stair", "wood", tuple(parts), "scenery")
        return stair.at(*self.hall.center[:2], 0.0, self.hall.yaw_rad)

    def around_the_well(self, whole: Part) -> list[Part]:
        """A floor or a ceiling, less the hole for the stair."""
        heights_m = whole.center[2] - SLAB_M / 2, whole.center[2] + SLAB_M / 2
        length_m, width_m = (side_m + WALL_M / 2 for side_m in self.hall.size[:2])
        return [
            self._block((WELL_M[0], length_m), (-WALL_M / 2, width_m), heights_m, whole.color),
            self._block((-WALL_M / 2, WELL_M[0]), (WELL_M[1], width_m), heights_m, whole.color),
        ]

    def path(self) -> Floats:
        out_m, landing_m, half_m = WELL_M[0], FLIGHT_WIDTH_M, FLIGHT_WIDTH_M / 2
        flight = [(out_m + 0.6, 0.0), (out_m + TREAD_M, 0.0), (landing_m, 0.5), (half_m, 0.5)]
        back = [(half_m, 0.5), (landing_m - TREAD_M, 0.5), (out_m, 1.0), (out_m + 0.6, 1.0)]
        local = [
            (*self._xy(u, v), share * self.storey_m)
            for v, points in ((half_m, flight), (3 * half_m, back))
            for u, share in points
        ]
        path: Floats = np.array(local) @ self.hall.axes.T + (*self.hall.center[:2], 0.0)
        return path

    def _xy(self, u: float, v: float) -> tuple[float, float]:
        return u - self.hall.size[0] / 2, self.side * (self.hall.size[1] / 2 - v)

    def _block(
        self,
        us: tuple[float, float],
        vs: tuple[float, float],
        zs: tuple[float, float],
        color: str | None = None,
    ) -> Part:
        size = us[1] - us[0], vs[1] - vs[0], zs[1] - zs[0]
        return slab(size, *self._xy(sum(us) / 2, sum(vs) / 2), zs[0], color)
