"""Reading the surface map: what is occupied, free or unknown, in the map frame, whichever submap saw it."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Ints, Points, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Submap
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.format_1 import FloorMap
from chronostream_memory.mapping.tiles import FREE, OCCUPIED, SIDE, UNKNOWN, States, Tiles, decompress

__all__ = ["FREE", "OCCUPIED", "UNKNOWN", "Grid", "SurfaceMap", "TileSource"]

MAX_GRID_VOXELS = 2**27


class TileSource(Protocol):
    def keys(self, submap: int) -> Ints:
        """Of all the submap's tiles."""

    def tiles(self, submap: int, keys: Ints) -> Tiles: ...


@dataclass(frozen=True)
class Grid:
    """A box of the map, as an array indexed [x, y, z]."""

    corner_m: Floats
    voxel_m: float
    states: States

    def cells(self, points: ArrayLike) -> Ints:
        """Perhaps beyond the array's edges."""
        cells: Ints = np.floor((np.asarray(points) - self.corner_m) / self.voxel_m).astype(np.int64)
        return cells

    def centers(self, cells: ArrayLike) -> Points:
        centers: Points = (np.asarray(cells) + 0.5) * self.voxel_m + self.corner_m
        return centers

    def at(self, points: Points) -> States:
        cells = self.cells(points)
        x, y, z = np.moveaxis(cells.view(np.uint64) < self.states.shape, -1, 0)  # Negatives wrap round.
        flat = cells @ np.array(self.states.strides)
        return np.asarray(self.states.take(flat, mode="clip") * (x & y & z))

    def occupy(self, points: Points) -> None:
        cells = self.cells(points)
        self.states[tuple(cells[((cells >= 0) & (cells < self.states.shape)).all(axis=1)].T)] = OCCUPIED


class SurfaceMap:
    """A voxel is occupied if any submap or declared box has it so, and else free if any submap has.

    Only the tiles that a call touches are fetched, so calls may block.
    """

    def __init__(self, submaps: Sequence[Submap], source: TileSource, declared: Sequence[Box] = ()) -> None:
        self._submaps, self._source, self._declared = tuple(submaps), source, tuple(declared)

    @classmethod
    def of(cls, past: Past, moment: Snapshot | None = None) -> "SurfaceMap":
        """As of `past.now`, or of another of its snapshots."""
        now = past.now if moment is None else moment
        declared = [
            thing.box for thing in now.objects.values() if thing.declared and thing.state != "missing"
        ]
        if now.tiles and now.ground:
            floor = FloorMap(now.tiles, now.ground.z_m)
            return cls([floor.submap], floor, declared)
        return cls(list(now.submaps.values()), _PastTiles(past, now), declared)

    def undeclared(self) -> "SurfaceMap":
        """What depth has shown, without the boxes that clients gave."""
        return SurfaceMap(self._submaps, self._source)

    def __bool__(self) -> bool:
        return self.bounds is not None

    @property
    def voxel_m(self) -> float:
        return self._submaps[0].voxel_m

    @property
    def version(self) -> Hashable:
        """Maps of equal versions read the same."""
        return self._submaps, self._declared

    @functools.cached_property
    def bounds(self) -> tuple[Floats, Floats] | None:
        """The least and greatest corner of what is mapped, to the nearest tile."""
        extents = [extent for extent in self._extents if extent.size]
        if not extents:
            return None
        lows, highs = np.concatenate(extents, axis=1)
        return lows.min(axis=0), highs.max(axis=0)

    def blocks(self, side_m: float) -> list[tuple[Floats, Floats]]:
        """The squares of a lattice in which something is mapped, each as tall as what it holds."""
        heights: dict[tuple[int, int], tuple[float, float]] = {}
        for lows, highs in self._extents:
            firsts, lasts = (lows[:, :2] + 1e-6) // side_m, (highs[:, :2] - 1e-6) // side_m
            spans = np.unique(np.column_stack([firsts, lasts, lows[:, 2], highs[:, 2]]), axis=0)
            for x0, y0, x1, y1, bottom_m, top_m in spans.tolist():
                for square in itertools.product(range(int(x0), int(x1) + 1), range(int(y0), int(y1) + 1)):
                    below_m, above_m = heights.get(square, (bottom_m, top_m))
                    heights[square] = min(below_m, bottom_m), max(above_m, top_m)
        return [
            (
                np.array([x * side_m, y * side_m, bottom_m]),
                np.array([(x + 1) * side_m, (y + 1) * side_m, top_m]),
            )
            for (x, y), (bottom_m, top_m) in sorted(heights.items())
        ]

    def grid(self, low: ArrayLike, high: ArrayLike, scale: int = 1) -> Grid:
        """Its voxels are `scale` times the map's, and have the greatest state of their parts."""
        grid = _blank(low, high, self.voxel_m * scale)
        high = grid.corner_m + np.multiply(grid.states.shape, grid.voxel_m)
        for map_from_submap, tiles in self._within(grid.corner_m, high):
            _paste(grid, scale, map_from_submap, tiles)
        for box in self._declared:
            corners = box.corners()
            least, greatest = np.maximum(corners.min(axis=0), low), np.minimum(corners.max(axis=0), high)
            if (least <= greatest).all():
                first, last = grid.cells([least, greatest])
                centers = grid.centers(np.indices(last - first + 1).reshape(3, -1).T + first)
                grid.occupy(centers[_touches(box, centers, grid.voxel_m)])
        return grid

    def states(self, points: ArrayLike) -> States:
        points = np.asarray(points, np.float64).reshape(-1, 3)
        states = np.zeros(len(points), np.uint8)
        if not len(points) or not self._submaps:
            return states
        for map_from_submap, tiles in self._within(points.min(axis=0), points.max(axis=0)):
            cells = np.floor(transform(invert(map_from_submap), points) / self.voxel_m).astype(np.int64)
            np.maximum(states, tiles.states(cells), out=states)
        for box in self._declared:
            states[_touches(box, points, self.voxel_m)] = OCCUPIED
        return states

    def occupied(self, low: ArrayLike, high: ArrayLike) -> Points:
        """The centres of the occupied voxels in a box."""
        grid = self.grid(low, high)
        return grid.centers(np.argwhere(grid.states == OCCUPIED))

    def seen_share(self, low: ArrayLike, high: ArrayLike) -> float:
        """The share of a box that is not unknown."""
        return float(np.mean(self.grid(low, high).states != UNKNOWN)) if self else 0.0

    def measured(self, low: ArrayLike, high: ArrayLike) -> tuple[Points, Floats]:
        """Each submap's own occupied voxels in the tiles that reach a box, and their colours."""
        points: list[Points] = [np.zeros((0, 3))]
        colors = points.copy()
        for map_from_submap, tiles in self._within(low, high):
            cells = tiles.cells(tiles.occupied)
            points.append(transform(map_from_submap, (cells + 0.5) * self.voxel_m))
            colors.append(tiles.rgb(cells))
        return np.concatenate(points), np.concatenate(colors)

    def walls(self, low: ArrayLike, high: ArrayLike) -> Points:
        """One in four of the voxels of upright surfaces, in the tiles that reach a box."""
        points: list[Points] = [np.zeros((0, 3))]
        for map_from_submap, tiles in self._within(low, high):
            words = (
                tiles.occupied & 0x44444444 & tiles.occupied << 1 & tiles.occupied << 2 & tiles.occupied >> 1
            )
            points.append(
                transform(map_from_submap, (tiles.cells(words.astype(np.uint32)) + 0.5) * self.voxel_m)
            )
        return np.concatenate(points)

    @functools.cached_property
    def _extents(self) -> list[Floats]:
        """For each submap, 2×N×3: the least and the greatest corner of each tile."""
        extents = []
        for submap in self._submaps:
            pose, side_m = submap.map_from_submap.matrix, SIDE * submap.voxel_m
            centers = transform(pose, (self._source.keys(submap.id) + 0.5) * side_m)
            half = np.abs(pose[:3, :3]).sum(axis=1) * side_m / 2
            extents.append(np.stack([centers - half, centers + half]))
        return extents

    def _within(self, low: ArrayLike, high: ArrayLike) -> Iterator[tuple[Pose, Tiles]]:
        for submap, (lows, highs) in zip(self._submaps, self._extents, strict=True):
            near = ((lows <= np.asarray(high)) & (highs >= np.asarray(low))).all(axis=1)
            if near.any():
                keys = self._source.keys(submap.id)[near]
                yield submap.map_from_submap.matrix, self._source.tiles(submap.id, keys)


class _PastTiles:
    def __init__(self, past: Past, now: Snapshot) -> None:
        self._past, self._now = past, now

    @functools.cached_property
    def _keys(self) -> dict[int, Ints]:
        keys = defaultdict(list)
        for key in self._now.voxels:
            keys[key[0]].append(key[1:])
        return {submap: np.array(keys[submap], np.int64).reshape(-1, 3) for submap in self._now.submaps}

    def keys(self, submap: int) -> Ints:
        return self._keys[submap]

    def tiles(self, submap: int, keys: Ints) -> Tiles:
        versions = [self._now.voxels[submap, x, y, z] for x, y, z in keys.tolist()]
        return Tiles.of(keys, [decompress(data) for data in self._past.tiles(versions)])


def _blank(low: ArrayLike, high: ArrayLike, voxel_m: float) -> Grid:
    first = np.floor(np.asarray(low, np.float64) / voxel_m + 1e-6)
    shape = np.maximum(np.ceil(np.asarray(high, np.float64) / voxel_m - 1e-6) - first, 1)
    if not math.prod(shape.tolist()) <= MAX_GRID_VOXELS:
        raise ValueError(
            f"A grid holds at most {MAX_GRID_VOXELS} voxels. Read a smaller box, or a larger scale."
        )
    return Grid(first * voxel_m, voxel_m, np.zeros(shape.astype(np.int64), np.uint8))


def _paste(grid: Grid, scale: int, map_from_submap: Pose, tiles: Tiles) -> None:
    """A submap is level, so each column of the grid is part of one of its columns."""
    voxel_m, (first_cell, own) = grid.voxel_m / scale, tiles.dense()
    outline = Box.upright((first_cell + np.divide(own.shape, 2)) * voxel_m, np.multiply(own.shape, voxel_m))
    corners = grid.cells(transform(map_from_submap, outline.corners()))
    first, stop = np.maximum(corners.min(axis=0), 0), np.minimum(corners.max(axis=0) + 1, grid.states.shape)
    if (first >= stop).any():
        return
    width, length, height = (stop - first) * scale
    columns = np.indices((width, length, 1)).reshape(3, -1).T + first * scale
    centers = transform(invert(map_from_submap), (columns + 0.5) * voxel_m + grid.corner_m)
    x, y, z = (np.floor(centers / voxel_m).astype(np.int64) - first_cell).T
    inside = (x >= 0) & (x < own.shape[0]) & (y >= 0) & (y < own.shape[1])
    bottom, top = max(z[0], 0), min(z[0] + height, own.shape[2])
    fine = np.zeros((width * length, height), np.uint8)
    if bottom < top:
        fine[inside, bottom - z[0] : top - z[0]] = own[x[inside], y[inside], bottom:top]
    window = grid.states[first[0] : stop[0], first[1] : stop[1], first[2] : stop[2]]
    for i, j, k in np.ndindex(scale, scale, scale):
        np.maximum(window, fine.reshape(width, length, height)[i::scale, j::scale, k::scale], out=window)
    if map_from_submap[0, 0] != 1:  # Sampling a turned submap can step over a thin wall.
        grid.occupy(transform(map_from_submap, (tiles.cells(tiles.occupied) + 0.5) * voxel_m))


def _touches(box: Box, centers: Points, voxel_m: float) -> np.ndarray:
    """Whether a box reaches into the voxels with these centres, however thin it is."""
    reach_m = np.divide(box.size, 2) + np.abs(box.axes).sum(axis=0) * voxel_m / 2
    return np.asarray((np.abs(box.local(centers)) <= reach_m).all(axis=1))
