"""What one can stand on, at one storey: its floor at any gentle slope, and the stairs that lead from it.

Lengths and heights are in voxels, which are 5 cm in a room.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.mapping.columns import Raster
from chronostream_memory.mapping.rasters import (
    distance_from,
    grown,
    nearest_values,
    opened,
    pieces_of,
    pieces_with,
    spread_of,
)

MAX_STEP = 6
"""A riser with the sensor's noise. A seat is higher."""
_MIN_STEP = 3
_SMOOTH_SIDE, _SMOOTH_RISE = 5, 1
"""A floor rises no more than this across such a square, which admits ramps up to about 1 in 6."""
_FLIGHT_WIDTH = 7
_WALKER_RADIUS = 6
_GAP = 4
"""Far floors and the treads of a stair seen from above are read with gaps twice this wide."""
_LEVEL_BAND, _LEVEL_AREA = 2.5, 100
_PLATFORM_AREA = 2000
"""A raised surface that steps lead to is floor if it is this large, 5 m², which no bed is."""


@dataclass(frozen=True)
class Walkable:
    height: Floats
    """Of the top voxel underfoot. Where that was not seen, it is the nearest floor's."""
    stairs: Mask
    assumed: Mask
    """Where only a camera's passing shows that there is something to stand on."""

    @classmethod
    def level(cls, raster: Raster, height: float) -> "Walkable":
        nowhere = np.zeros(raster.shape, bool)
        return cls(np.full(raster.shape, round(height), np.float32), nowhere, nowhere)


def walkable(
    raster: Raster, surfaces: Ints, footprints: Ints, level: float, limits: tuple[float, float]
) -> Walkable:
    """Of the storey whose floor is at `level`, from the surfaces and footprints between two heights."""
    highest, trodden = _highest(raster, surfaces, limits), _highest(raster, footprints, limits)
    assumed = np.isfinite(trodden)
    if assumed.any():
        trodden = nearest_values(trodden, assumed)
        assumed = (distance_from(assumed) <= _WALKER_RADIUS / raster.voxels_per_cell) & (
            highest < trodden - _MIN_STEP - 1
        )
        highest[assumed] = trodden[assumed]
    measured = np.isfinite(highest)
    if not measured.any():
        return Walkable.level(raster, level)
    known = distance_from(measured) <= _GAP / raster.voxels_per_cell
    # The median removes specks. Closing fills the slits in a tread through which something lower shows.
    square = np.ones((raster.side(_SMOOTH_SIDE),) * 2, np.uint8)
    despeckled = cv2.medianBlur(nearest_values(highest, measured), 3)
    height = np.asarray(cv2.morphologyEx(despeckled, cv2.MORPH_CLOSE, square), np.float32)

    rise = _SMOOTH_RISE * raster.voxels_per_cell
    patches = pieces_of(known & (spread_of(height, raster.side(_SMOOTH_SIDE)) <= rise))
    floor = pieces_with(patches, measured & (np.abs(height - level) <= _LEVEL_BAND), raster.area(_LEVEL_AREA))
    if not floor.any():
        return Walkable.level(raster, level)
    steppable = opened(known & (spread_of(height, 3) <= MAX_STEP), raster.side(_FLIGHT_WIDTH))
    reached = pieces_with(pieces_of(steppable), floor)
    floor |= reached & pieces_with(patches, measured, raster.area(_PLATFORM_AREA))
    stairs = _flights(raster, pieces_of(opened(reached & ~floor, 3)), height, floor, limits)
    return Walkable(np.where(stairs, height, nearest_values(height, floor)), stairs, assumed)


def _highest(raster: Raster, voxels: Ints, limits: tuple[float, float]) -> Floats:
    """In each cell; -inf for none."""
    x, y, z = voxels[(voxels[:, 2] >= limits[0]) & (voxels[:, 2] <= limits[1])].T
    highest = np.full(raster.shape, -np.inf, np.float32)
    np.maximum.at(highest, (x, y), z.astype(np.float32))
    return highest


def _flights(raster: Raster, pieces: Ints, height: Floats, floor: Mask, limits: tuple[float, float]) -> Mask:
    """The stepped pieces that lead from the floor to another height of it, or on towards another storey.

    A low box can be stepped on too, but it leads nowhere, and so stays an obstacle.
    """
    numbers = np.arange(1, pieces.max() + 1)
    leaves = (height <= limits[0] + MAX_STEP) | (height >= limits[1] - MAX_STEP)
    ends = np.where(grown(floor) | leaves, pieces, 0)
    if not ends.any():
        return np.zeros(pieces.shape, bool)
    heights, ends = height[ends > 0], ends[ends > 0]
    rise = np.subtract(ndimage.maximum(heights, ends, numbers), ndimage.minimum(heights, ends, numbers))
    leads: Mask = np.concatenate([[False], rise >= _MIN_STEP])[pieces]
    return leads & pieces_with(pieces, spread_of(height, raster.side(_FLIGHT_WIDTH)) >= _MIN_STEP)
