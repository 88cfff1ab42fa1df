"""Finding boxes by place. A compiled scan of 2,000 takes microseconds, and unlike a tree needs no upkeep."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.contact import ROOMIER
from chronostream_memory.geometry.footprints import area_m2, footprint, levelled, overlapping
from chronostream_memory.preemption import yielding

CROWD = 48
EXTREMES = 6

Sphere: TypeAlias = tuple[float, float, float, float]
"""x, y, z and radius."""


class SpatialIndex:
    """Each box has a number, and a slot: its row in `spheres`, which may change when another is removed."""

    def __init__(self) -> None:
        self._spheres, self._footprints = np.zeros((64, 4)), np.zeros((64, 5))
        self._extents = np.zeros((64, 3))
        """The bottom, the top and the number."""
        self._numbers: list[int] = []
        self._slots: dict[int, int] = {}

    @property
    def spheres(self) -> Floats:
        """N×4: the centre and radius of each."""
        return self._spheres[: len(self._numbers)]

    def numbers_in(self, slots: Iterable[int]) -> Iterable[int]:
        return map(self._numbers.__getitem__, slots)

    def near(self, center: Vec3, radius_m: float) -> Iterable[int]:
        return self.numbers_in(_reaching(self._spheres, len(self._numbers), vec3(center), radius_m))

    def near_any(self, spheres: Iterable[Sphere]) -> Iterable[int]:
        slots: set[int] = set()
        for x, y, z, radius_m in yielding(spheres):
            slots.update(_reaching(self._spheres, len(self._numbers), vec3((x, y, z)), radius_m))
            if len(slots) == len(self._numbers):
                break
        return self.numbers_in(slots)

    def holding(self, box: Box, radius_m: float, gap_m: float) -> list[tuple[int, float]]:
        """As `over_or_under`. In a crowd, only those with a top at its foot, and the tightest and loosest
        of those round it."""
        near = _reaching(self._spheres, len(self._numbers), vec3(box.center), radius_m)
        if len(near) <= CROWD:
            return self._sharing(box, radius_m, np.array(near, np.intp))
        slots = np.array(near)
        (xs, ys, half_xs, half_ys, yaws), (bottoms, tops, numbers) = (
            table[slots].T for table in (self._footprints, self._extents)
        )
        dx, dy, cos, sin = box.center[0] - xs, box.center[1] - ys, np.cos(yaws), np.sin(yaws)
        over_it = (abs(dx * cos + dy * sin) <= half_xs) & (abs(dy * cos - dx * sin) <= half_ys)
        areas_m2, at_its_foot = 4 * half_xs * half_ys, abs(tops - box.bottom_m) <= gap_m
        level = (bottoms <= box.center[2]) & (tops >= box.bottom_m) & ~at_its_foot
        around = np.flatnonzero(over_it & level & (areas_m2 > ROOMIER * area_m2(box)))
        by_volume = around[np.lexsort((numbers[around], (areas_m2 * (tops - bottoms))[around]))]
        extremes = np.delete(by_volume, np.s_[EXTREMES:-EXTREMES])
        under = self._sharing(box, radius_m, slots[at_its_foot])[:CROWD]
        return sorted(under + self._sharing(box, radius_m, slots[extremes]))

    def _sharing(self, box: Box, radius_m: float, slots: Ints) -> list[tuple[int, float]]:
        found = overlapping(
            footprint(box), vec3(box.center), radius_m, self._spheres[slots], self._footprints[slots]
        )
        return sorted([(self._numbers[slots[row]], shared_m2) for row, shared_m2 in found])

    def over_or_under(self, box: Box, center: Vec3, radius_m: float) -> list[tuple[int, float]]:
        """Those of `near` that share some of an upright box's footprint, in order, with the area shared."""
        found = overlapping(footprint(box), vec3(center), radius_m, self.spheres, self._footprints)
        return sorted([(self._numbers[slot], shared_m2) for slot, shared_m2 in found])

    def put(self, number: int, box: Box) -> None:
        slot = self._slots.setdefault(number, len(self._numbers))
        if slot == len(self._numbers):
            self._numbers.append(number)
        if slot == len(self._spheres):
            tables = self._spheres, self._footprints, self._extents
            self._spheres, self._footprints, self._extents = (np.tile(each, (2, 1)) for each in tables)
        self._spheres[slot], self._footprints[slot] = (*box.center, box.radius_m), footprint(levelled(box))
        self._extents[slot] = box.bottom_m, box.top_m, number

    def remove(self, number: int) -> None:
        slot, last = self._slots.pop(number), self._numbers.pop()
        if last != number:
            self._numbers[slot], self._slots[last] = last, slot
            for table in (self._spheres, self._footprints, self._extents):
                table[slot] = table[len(self._numbers)]


@kernel
def _reaching(spheres: Floats, count: int, center: Vec3, radius_m: float) -> list[int]:
    (x, y, z), found = center, []
    for i in range(count):
        reach = spheres[i, 3] + radius_m
        if (spheres[i, 0] - x) ** 2 + (spheres[i, 1] - y) ** 2 + (spheres[i, 2] - z) ** 2 <= reach * reach:
            found.append(i)
    return found
