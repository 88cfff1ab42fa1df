"""Tiles: the cubes of voxels in which a submap is kept and stored.

Each column of a tile is two 32-bit words, whose bit z says that voxel z is occupied, or that it is free. Each
block of 4×4×4 voxels has one colour. A *cell* is a voxel's whole coordinates in its submap's frame.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import zstandard
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.model import Submap, TileKey

Words: TypeAlias = NDArray[np.uint32]
States: TypeAlias = NDArray[np.uint8]

UNKNOWN, FREE, OCCUPIED = range(3)
"""Where submaps overlap, the greatest holds."""
SIDE = 32
BLOCK = 4
HAS_COLOR = 1 << 15
"""Below this bit, a colour is five bits each of red, green and blue."""

TILE = np.dtype(
    [
        ("occupied", "<u4", (SIDE, SIDE)),
        ("free", "<u4", (SIDE, SIDE)),
        ("colors", "<u2", (SIDE // BLOCK,) * 3),
    ]
)
BLANK = bytes(TILE.itemsize)


def compress(tile: bytes) -> bytes:
    return zstandard.compress(tile, 1)


def digest(before: int, tiles: Iterable[bytes]) -> int:
    summed = hashlib.blake2b(before.to_bytes(8, "little") + b"".join(tiles), digest_size=8)
    return int.from_bytes(summed.digest(), "little")


def decompress(data: bytes) -> bytes:
    return zstandard.decompress(data)


@dataclass(frozen=True)
class Tiles:
    """Some tiles of one submap, side by side so that one call serves them all."""

    keys: Ints
    """N×3: each tile's first cell, over `SIDE`."""
    rows: NDArray[np.void]

    @classmethod
    def of(cls, keys: Ints, tiles: Sequence[bytes]) -> "Tiles":
        return cls(keys, np.frombuffer(bytearray().join(tiles), TILE))

    def __getitem__(self, chosen: Mask) -> "Tiles":
        return Tiles(self.keys[chosen], self.rows[chosen])

    def copy(self) -> "Tiles":
        return Tiles(self.keys, self.rows.view(np.uint8).copy().view(TILE))

    @property
    def occupied(self) -> Words:
        """Indexed [tile, x, y]."""
        return np.asarray(self.rows["occupied"], np.uint32)

    @property
    def free(self) -> Words:
        return np.asarray(self.rows["free"], np.uint32)

    @property
    def colors(self) -> NDArray[np.uint16]:
        return np.asarray(self.rows["colors"], np.uint16)

    def cells(self, words: Words) -> Ints:
        """Those whose bits are set in words that are laid out as `occupied` is."""
        return _set_cells(self.keys, np.ascontiguousarray(words), int(np.bitwise_count(words).sum()))

    def find(self, cells: Ints) -> tuple[Ints, tuple[Ints, Ints, Ints, Ints]]:
        """Which of the cells lie in these tiles, and for those the tile and the x, y and z within it."""
        found: Ints = np.zeros((5, 0), np.int64)
        if len(self.keys):
            low = self.keys.min(axis=0)
            slots = np.full(self.keys.max(axis=0) - low + 1, -1)
            slots[tuple((self.keys - low).T)] = np.arange(len(self.keys))
            found = _find(slots, low * SIDE, np.ascontiguousarray(cells))
        return found[0], (found[1], found[2], found[3], found[4])

    def states(self, cells: Ints) -> States:
        states = np.zeros(len(cells), np.uint8)
        inside, (tile, x, y, z) = self.find(cells)
        states[inside] = OCCUPIED * (self.occupied[tile, x, y] >> z & 1) + (self.free[tile, x, y] >> z & 1)
        return states

    def set(self, cells: Ints, state: int) -> None:
        _, (tile, x, y, z) = self.find(cells)
        for words, own in ((self.occupied, OCCUPIED), (self.free, FREE)):
            bits = (1 << z).astype(np.uint32)
            if state == own:
                np.bitwise_or.at(words, (tile, x, y), bits)
            else:
                np.bitwise_and.at(words, (tile, x, y), ~bits)
        if state == UNKNOWN:
            self.colors[tile, x // BLOCK, y // BLOCK, z // BLOCK] = 0

    def rgb(self, cells: Ints) -> Floats:
        """From 0 to 1; NaN where no colour was seen."""
        packed = np.zeros(len(cells), np.uint16)
        inside, (tile, x, y, z) = self.find(cells)
        packed[inside] = self.colors[tile, x // BLOCK, y // BLOCK, z // BLOCK]
        rgb = ((packed[:, None] >> np.array([10, 5, 0]) & 31) + 0.5) / 32
        return np.where(packed[:, None] & HAS_COLOR, rgb, np.nan)

    def dense(self) -> tuple[Ints, States]:
        """The first cell of the tiles' bounding box, and the state of each voxel in that box."""
        low = self.keys.min(axis=0)
        x, y, z = self.keys.max(axis=0) - low + 1
        words = np.zeros((2, x, SIDE, y, SIDE, z), "<u4")
        i, j, k = (self.keys - low).T
        words[0, i, :, j, :, k], words[1, i, :, j, :, k] = self.occupied, self.free
        occupied, states = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(
            2, x * SIDE, y * SIDE, z * SIDE
        )
        states += occupied * np.uint8(OCCUPIED)
        return low * SIDE, states


def erased(data: bytes, key: TileKey, submap: Submap, boxes: Sequence[Box]) -> bytes:
    """A stored tile, with all that it knew of some boxes of its map made unknown."""
    pose, side_m = submap.map_from_submap.matrix, SIDE * submap.voxel_m
    center = vec3(transform(pose, (np.array(key[1:]) + 0.5) * side_m))
    if not (near := [box for box in boxes if math.dist(box.center, center) < box.radius_m + side_m]):
        return data
    tiles = Tiles.of(np.array([key[1:]]), [decompress(data)])
    cells = tiles.cells(tiles.occupied | tiles.free)
    points = transform(pose, (cells + 0.5) * submap.voxel_m)
    reached = [
        (np.abs(box.local(points)) < np.divide(box.size, 2) + submap.voxel_m).all(axis=1) for box in near
    ]
    if not (inside := np.any(reached, axis=0)).any():
        return data
    tiles.set(cells[inside], UNKNOWN)
    return compress(tiles.rows.tobytes())


@kernel
def _set_cells(keys: Ints, words: Words, count: int) -> Ints:
    cells, found = np.empty((count, 3), np.int64), 0
    for tile in range(len(keys)):
        for x in range(SIDE):
            for y in range(SIDE):
                word, z = np.int64(words[tile, x, y]), keys[tile, 2] * SIDE
                while word:
                    if word & 1:
                        cells[found, 0], cells[found, 1] = keys[tile, 0] * SIDE + x, keys[tile, 1] * SIDE + y
                        cells[found, 2] = z
                        found += 1
                    word, z = word >> 1, z + 1
    return cells


@kernel
def _find(slots: Ints, first_cell: Ints, cells: Ints) -> Ints:
    found, count = np.empty((5, len(cells)), np.int64), 0
    for index in range(len(cells)):
        x, y, z = (
            cells[index, 0] - first_cell[0],
            cells[index, 1] - first_cell[1],
            cells[index, 2] - first_cell[2],
        )
        i, j, k = x // SIDE, y // SIDE, z // SIDE
        if (
            0 <= i < slots.shape[0]
            and 0 <= j < slots.shape[1]
            and 0 <= k < slots.shape[2]
            and slots[i, j, k] >= 0
        ):
            found[0, count], found[1, count] = index, slots[i, j, k]
            found[2, count], found[3, count], found[4, count] = x % SIDE, y % SIDE, z % SIDE
            count += 1
    return found[:, :count]
