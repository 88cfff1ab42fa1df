"""Format 1's floor map, read as a submap.

It had square tiles of 32×32 cells. A cell was a word whose bits were layers two cells thick, by height modulo
32, and a byte that was 1 where a ray had passed over it.
"""

import math
import struct
from collections.abc import Mapping

import numpy as np
import zstandard

from chronostream_memory.geometry.arrays import Ints
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import Submap
from chronostream_memory.graph.snapshot import FloorTileKey
from chronostream_memory.mapping.tiles import BLANK, FREE, OCCUPIED, SIDE, Tiles, digest

_HEADER = struct.Struct("<Bd")
_LAYERS_ABOVE_GROUND = 21
_FREE_CELLS = 30
"""Rays were noted up to about this height."""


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
        tiles = Tiles.of(keys, [BLANK] * len(keys))
        heights = self._ground + np.arange(2 * _LAYERS_ABOVE_GROUND)
        layers = np.where(
            heights > self._ground, np.maximum(heights // 2, self._ground_layer + 1), heights // 2
        )
        for x, y in sorted({(x, y) for x, y, _ in keys.tolist()}):
            cells = zstandard.decompress(self._tiles[x, y][_HEADER.size :])
            words = np.frombuffer(cells, "<u4", SIDE**2).reshape(SIDE, SIDE, 1)
            crossed = np.frombuffer(cells, np.uint8, SIDE**2, 4 * SIDE**2).reshape(SIDE, SIDE, 1) > 0
            occupied = words >> layers % 32 & 1 > 0
            covered = np.logical_or.accumulate(occupied[..., _FREE_CELLS::-1], axis=2)[..., ::-1]
            first = (x * SIDE, y * SIDE, self._ground)
            tiles.set(np.argwhere(occupied) + first, OCCUPIED)
            tiles.set(np.argwhere(crossed & ~covered[..., 1:]) + np.add(first, (0, 0, 1)), FREE)
        return tiles
