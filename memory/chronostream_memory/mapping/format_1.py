"""Format 1's floor map, read as a submap.

It had square tiles of 32×32 cells. A cell was a word whose bits were layers two cells thick, by height modulo
32, and a byte that was 1 where a ray had passed over it.
"""

import math
import struct
from collections.abc import Iterator, Mapping

import numpy as np
import zstandard

from chronostream_memory.geometry.arrays import Ints, Mask
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import Submap
from chronostream_memory.graph.snapshot import FloorTileKey
from chronostream_memory.mapping.tiles import BLANK, FREE, OCCUPIED, SIDE, Tiles, Words, digest

_HEADER = struct.Struct("<Bd")
_LAYERS_ABOVE_GROUND = 21
_FREE_CELLS = 30
"""Rays were noted up to about this height."""
_OPEN_AIR_CELLS = 16
"""The middle one of the heights at which they were looked for."""
_LOWEST_THING_CELLS = 4


class FloorMap:
    """A `TileSource`."""

    def __init__(self, tiles: Mapping[FloorTileKey, bytes], ground_z_m: float) -> None:
        self._tiles = tiles
        voxel_m = float(_HEADER.unpack_from(next(iter(tiles.values())))[1])
        self._ground, self._ground_layer = (
            math.floor(ground_z_m / voxel_m),
            math.floor(ground_z_m / voxel_m / 2),
        )
        contents = [repr((ground_z_m, sorted(tiles))).encode(), *(data for _, data in sorted(tiles.items()))]
        self.submap = Submap(0, 0, Transform(), voxel_m, digest(0, contents))

    def keys(self, submap: int) -> Ints:
        top = 2 * (self._ground_layer + _LAYERS_ABOVE_GROUND) + 1
        levels = range(self._ground // SIDE, top // SIDE + 1)
        return np.array([(x, y, z) for x, y in sorted(self._tiles) for z in levels])

    def tiles(self, submap: int, keys: Ints) -> Tiles:
        """A ray over a cell proves little free, and a wrong guess refutes a right alignment, as no guess
        fails to refute a wrong one. So the air is taken for free over a thing, and low over a floor that
        was seen. Elsewhere one voxel shows that the cell is indoors."""
        tiles, heights = Tiles.of(keys, [BLANK] * len(keys)), np.arange(1, _FREE_CELLS + 1)
        for first, occupied, crossed in self._columns(keys):
            covered = np.logical_or.accumulate(occupied[..., _FREE_CELLS::-1], axis=2)[..., ::-1]
            over_a_thing, over_the_floor = covered[..., _LOWEST_THING_CELLS, None], covered[..., :1]
            free = (
                over_a_thing | (over_the_floor & (heights < _OPEN_AIR_CELLS)) | (heights == _OPEN_AIR_CELLS)
            )
            tiles.set(np.argwhere(occupied) + first, OCCUPIED)
            tiles.set(np.argwhere(crossed & ~covered[..., 1:] & free) + np.add(first, (0, 0, 1)), FREE)
        return tiles

    def vacant(self, keys: Ints) -> Words:
        """The voxels where it holds nothing, though it would have noted whatever was last seen there."""
        tiles = Tiles.of(keys, [BLANK] * len(keys))
        for first, occupied, crossed in self._columns(keys):
            tiles.set(np.argwhere(crossed & ~occupied[..., 1:]) + np.add(first, (0, 0, 1)), FREE)
        return tiles.free

    def _columns(self, keys: Ints) -> Iterator[tuple[tuple[int, int, int], Mask, Mask]]:
        """For each tile: its first cell, what is occupied from the ground up, and where rays have crossed."""
        heights = self._ground + np.arange(2 * _LAYERS_ABOVE_GROUND)
        layers = np.where(
            heights > self._ground, np.maximum(heights // 2, self._ground_layer + 1), heights // 2
        )
        for x, y in sorted({(x, y) for x, y, _ in keys.tolist()} & self._tiles.keys()):
            cells = zstandard.decompress(self._tiles[x, y][_HEADER.size :])
            words = np.frombuffer(cells, "<u4", SIDE**2).reshape(SIDE, SIDE, 1)
            crossed = np.frombuffer(cells, np.uint8, SIDE**2, 4 * SIDE**2).reshape(SIDE, SIDE, 1) > 0
            yield (x * SIDE, y * SIDE, self._ground), words >> layers % 32 & 1 > 0, crossed
