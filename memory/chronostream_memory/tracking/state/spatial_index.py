"""Finding boxes by place. A compiled scan of 2,000 takes microseconds, and unlike a tree needs no upkeep."""

from collections.abc import Iterable

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.footprints import footprint, levelled, overlapping


class SpatialIndex:
    """Each box has a number, and a slot: its row in `spheres`, which may change when another is removed."""

    def __init__(self) -> None:
        self._spheres, self._footprints = np.zeros((64, 4)), np.zeros((64, 5))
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

    def over_or_under(self, box: Box, center: Vec3, radius_m: float) -> list[tuple[int, float]]:
        """Those of `near` that share some of an upright box's footprint, in order, with the area shared."""
        found = overlapping(footprint(box), vec3(center), radius_m, self.spheres, self._footprints)
        return sorted([(self._numbers[slot], area_m2) for slot, area_m2 in found])

    def put(self, number: int, box: Box) -> None:
        slot = self._slots.setdefault(number, len(self._numbers))
        if slot == len(self._numbers):
            self._numbers.append(number)
        if slot == len(self._spheres):
            self._spheres, self._footprints = (
                np.tile(self._spheres, (2, 1)),
                np.tile(self._footprints, (2, 1)),
            )
        self._spheres[slot], self._footprints[slot] = (*box.center, box.radius_m), footprint(levelled(box))

    def remove(self, number: int) -> None:
        slot, last = self._slots.pop(number), self._numbers.pop()
        if last != number:
            self._numbers[slot], self._slots[last] = last, slot
            for table in (self._spheres, self._footprints):
                table[slot] = table[len(self._numbers)]


@kernel
def _reaching(spheres: Floats, count: int, center: Vec3, radius_m: float) -> list[int]:
    (x, y, z), found = center, []
    for i in range(count):
        reach = spheres[i, 3] + radius_m
        if (spheres[i, 0] - x) ** 2 + (spheres[i, 1] - y) ** 2 + (spheres[i, 2] - z) ** 2 <= reach * reach:
            found.append(i)
    return found
