"""A building's floors: how many there are, how high each lies, and which one a thing is on."""

import bisect
import threading
from collections import Counter
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached
from msgspec.structs import replace

from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Submap
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.columns import Columns
from chronostream_memory.mapping.rasters import closed, opened
from chronostream_memory.mapping.surface_map import SurfaceMap

MIN_STOREY_M = 2.0
MIN_FLOOR_M2 = 1.5
TABLETOP_VOXEL_M = 0.03

_HIGH_M = 2.2
"""Nobody's eyes are higher over a floor, and few things start so high."""
_FURNITURE_M, _FLOOR_SHARE = 1.2, 0.3
"""A level this far under a larger one, with this share of its area, is the floor under furniture."""
_FLAT_RATIO = 1.5
"""A level with this much more area than the heights next to it is no slice of a ramp."""
_SAME_LEVEL_M = 0.15
_PATCH_SIDE = 7
"""In voxels: a level counts only where it is this broad."""
_CACHED_SUBMAPS = 4096


@dataclass(frozen=True)
class Storeys:
    heights_m: tuple[float, ...]
    """Rising, so the lowest floor is number 0. Empty until the ground has been seen."""

    @property
    def several(self) -> bool:
        return len(self.heights_m) > 1

    def floor_at(self, z_m: float) -> int:
        """Of a thing's centre, a camera, or a point on the floor."""
        return max(0, bisect.bisect_right(self.heights_m, z_m + _SAME_LEVEL_M) - 1)


def is_tabletop(past: Past) -> bool:
    return past.now.has_surfaces and SurfaceMap.of(past).voxel_m < TABLETOP_VOXEL_M


def storeys(past: Past, moment: Snapshot | None = None, *, surveyed: bool = False) -> Storeys:
    """Unless `surveyed`, the map is left unread where every object and camera is near the lowest ground."""
    now = past.now if moment is None else moment
    if now.ground is None:
        return Storeys(())
    ground_m = now.ground.z_m
    heights_m = [each.box.center[2] for each in now.objects.values()]
    heights_m += [each.position[2] for each in now.observers.values()]
    is_low = all(ground_m - _SAME_LEVEL_M < z_m < ground_m + _HIGH_M for z_m in heights_m)
    if (is_low and not surveyed) or not now.submaps or is_tabletop(past):
        return Storeys((ground_m,))
    areas_m2: Counter[int] = Counter()
    for submap in now.submaps.values():
        areas_m2.update(_level_areas_m2(submap, past, now))
    found = _floor_heights_m(areas_m2, next(iter(now.submaps.values())).voxel_m)
    # The ground is measured from the readings themselves, and so is finer than a voxel.
    return Storeys(
        tuple(ground_m if abs(z_m - ground_m) < _SAME_LEVEL_M else z_m for z_m in found) or (ground_m,)
    )


@cached(LRUCache(_CACHED_SUBMAPS), key=lambda submap, *_: submap, lock=threading.Lock())
def _level_areas_m2(submap: Submap, past: Past, now: Snapshot) -> dict[int, float]:
    """By height in voxels. Only the submaps being written to change, so a large map costs no more."""
    surfaces = SurfaceMap.of(past, replace(now, submaps={submap.id: submap}, objects={}))
    if not surfaces:
        return {}
    columns = Columns(surfaces)
    raster, voxels, areas_m2 = columns.raster, columns.surfaces(), {}
    heights, counts = np.unique(voxels[:, 2], return_counts=True)
    for height in heights[counts >= raster.area(_PATCH_SIDE**2)].tolist():
        x, y, z = voxels[np.abs(voxels[:, 2] - height) <= 1].T
        level = np.zeros(raster.shape, bool)
        level[x, y] = True
        # The upper edge of what was seen of a wall faces up too, and may be very long.
        is_broad = opened(closed(level, 3), raster.side(_PATCH_SIDE))[x, y]
        areas_m2[height] = float(np.count_nonzero(is_broad & (z == height))) * raster.cell_m**2
    return areas_m2


def _floor_heights_m(areas_m2: Counter[int], voxel_m: float) -> list[float]:
    """The largest levels that are a storey apart."""

    def band_m2(height: int) -> float:
        return areas_m2[height - 1] + areas_m2[height] + areas_m2[height + 1]

    peaks = [at for at, area_m2 in areas_m2.items() if area_m2 >= max(areas_m2[at - 1], areas_m2[at + 1])]
    levels = sorted((at for at in peaks if band_m2(at) >= MIN_FLOOR_M2), key=lambda at: (-band_m2(at), at))
    flat = [at for at in levels if band_m2(at) >= _FLAT_RATIO * max(band_m2(at - 3), band_m2(at + 3))]
    floors_m: list[float] = []
    for level in levels:
        under = (
            at
            for at in flat
            if (level - at) * voxel_m < _FURNITURE_M and band_m2(at) >= _FLOOR_SHARE * band_m2(level)
        )
        floor_m = min([level, *under]) * voxel_m
        if all(abs(floor_m - other_m) >= MIN_STOREY_M for other_m in floors_m):
            floors_m.append(floor_m)
    return sorted(floors_m)
