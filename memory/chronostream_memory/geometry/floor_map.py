"""The occupancy map, fused from depth into square tiles.

Each cell keeps a column of 32 voxels as bits. A voxel's bit is its height in the map frame, modulo 32,
so the map holds good when the ground is found late or found again lower down. Lengths here are in cells,
which lets one set of numbers serve a room (cells of 5 cm) and a table top.
"""

import math
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import zstandard
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Pose
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.compiled import kernel, subroutine

TileKey: TypeAlias = tuple[int, int]

TILE_CELLS = 32
MAX_TILES = 4096
"""About 10,000 m² of a building. A full map is kept up to date, and grows no more."""

LAYERS = 32
LAYER_CELLS = 2
RANGE_CELLS = 120
FLOOR_CELLS = 1.6
"""A reading this near to the ground is the ground."""

_SAMPLES = 12_000
_STEEPEST = 5.0
"""A surface seen at a more grazing angle than this, in depth per width, cannot be told from a smear."""
_LEAST_JUMP, _GROUND_NOISE = 0.02, 0.01
"""As shares of the depth: a step that is an edge, and how far a reading of the ground may be off."""
_FREE_MARGIN_CELLS, _FREE_MARGIN_SHARE = 1.5, 0.025
"""A ray is taken to be free up to this much before its reading."""
_FORMAT = 1
_HEADER = struct.Struct("<Bd")
_BELOW_GROUND_CELLS, _ABOVE_GROUND_CELLS = 4, 42
_BELOW_CAMERA_CELLS, _ABOVE_CAMERA_CELLS = 48, 10
_PROBE_CELLS = np.array([8.0, 16.0, 24.0])


@dataclass(frozen=True)
class Mosaic:
    """A rectangle of tiles as arrays indexed [x, y]."""

    first: TileKey
    cell_m: float
    voxels: NDArray[np.uint32]
    seen_through: NDArray[np.uint8]
    """1 where a ray has passed over the cell: it is indoors, even if its floor was never in view."""

    @classmethod
    def of(cls, tiles: Mapping[TileKey, bytes], first: TileKey, last: TileKey, cell_m: float) -> "Mosaic":
        shape = [(high - low + 1) * TILE_CELLS for low, high in zip(first, last, strict=True)]
        mosaic = cls(first, cell_m, np.zeros(shape, np.uint32), np.zeros(shape, np.uint8))
        for key in _keys(first, last):
            if tile := tiles.get(key):
                mosaic._paste(key, tile)
        return mosaic

    def tile(self, key: TileKey) -> bytes:
        window = self._window(key)
        cells = self.voxels[window].astype("<u4").tobytes() + self.seen_through[window].tobytes()
        return _HEADER.pack(_FORMAT, self.cell_m) + zstandard.compress(cells, 1)

    def _paste(self, key: TileKey, tile: bytes) -> None:
        cells, count = zstandard.decompress(tile[_HEADER.size :]), TILE_CELLS**2
        window = self._window(key)
        self.voxels[window] = np.frombuffer(cells, "<u4", count).reshape(TILE_CELLS, -1)
        self.seen_through[window] = np.frombuffer(cells, np.uint8, count, 4 * count).reshape(TILE_CELLS, -1)

    def _window(self, key: TileKey) -> tuple[slice, slice]:
        x, y = (key[0] - self.first[0]) * TILE_CELLS, (key[1] - self.first[1]) * TILE_CELLS
        return slice(x, x + TILE_CELLS), slice(y, y + TILE_CELLS)

    def layers(self, low_z_m: float, high_z_m: float) -> np.uint32:
        """The bits of the voxels that hold these two heights, and of those between."""
        low, high = (math.floor(z_m / (LAYER_CELLS * self.cell_m)) for z_m in (low_z_m, high_z_m))
        return np.uint32(sum({1 << (layer % LAYERS) for layer in range(low, high + 1)}))


def cell_size_m(tile: bytes) -> float:
    return float(_HEADER.unpack_from(tile)[1])


def fuse_tiles(
    tiles: Mapping[TileKey, bytes],
    depth_m: DepthImage,
    intrinsics: Intrinsics,
    map_from_camera: Pose,
    ground_z_m: float | None,
    cell_m: float,
) -> dict[TileKey, bytes]:
    """The tiles that one depth image changes: what it sees through is forgotten, what it hits is marked."""
    stride = max(1, round(math.sqrt(depth_m.size / _SAMPLES)))
    lens = np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy], dtype=np.float64)
    rotation = np.array(map_from_camera[:3, :3], dtype=np.float64, order="C")
    eye = np.asarray(map_from_camera[:3, 3], dtype=np.float64) / cell_m
    if ground_z_m is None:
        ground, low, high = math.nan, eye[2] - _BELOW_CAMERA_CELLS, eye[2] + _ABOVE_CAMERA_CELLS
        probes = np.array([eye[2] - _PROBE_CELLS[0]])
    else:
        ground = ground_z_m / cell_m
        low, high, probes = ground - _BELOW_GROUND_CELLS, ground + _ABOVE_GROUND_CELLS, ground + _PROBE_CELLS

    hits, free_until, extent = _cast(depth_m, stride, lens, rotation, eye, 1 / cell_m, ground, low, high)
    if not free_until.any():
        return {}
    x0, y0, x1, y1 = (math.floor(edge / TILE_CELLS) for edge in extent)
    mosaic = Mosaic.of(tiles, (x0, y0), (x1, y1), cell_m)
    voxels, seen_through = mosaic.voxels.copy(), mosaic.seen_through.copy()
    corner = np.array([x0 * TILE_CELLS, y0 * TILE_CELLS, 0])
    _carve(mosaic.voxels, mosaic.seen_through, free_until, lens / stride, rotation, eye - corner, probes, low)
    _mark(mosaic.voxels, hits, corner)

    differs = (voxels != mosaic.voxels) | (seen_through != mosaic.seen_through)
    by_tile = differs.reshape(x1 - x0 + 1, TILE_CELLS, -1).any(1).reshape(-1, TILE_CELLS).any(1)
    changed = [key for key, differ in zip(_keys((x0, y0), (x1, y1)), by_tile, strict=True) if differ]
    new = [key for key in changed if key not in tiles][: max(0, MAX_TILES - len(tiles))]
    return {key: mosaic.tile(key) for key in changed if key in tiles or key in new}


def _keys(first: TileKey, last: TileKey) -> Iterable[TileKey]:
    return ((x, y) for x in range(first[0], last[0] + 1) for y in range(first[1], last[1] + 1))


@kernel
def _cast(
    depth_m: DepthImage,
    stride: int,
    lens: Floats,
    rotation: Floats,
    eye: Floats,
    cells_per_m: float,
    ground: float,
    low: float,
    high: float,
) -> tuple[NDArray[np.int64], Floats, tuple[float, float, float, float]]:
    """The voxels hit, the depth up to which each sampled ray is surely free, and the rays' extent."""
    height, width = depth_m.shape
    free_until = np.zeros(((height + stride - 1) // stride, (width + stride - 1) // stride), np.float32)
    hits, count = np.empty((free_until.size, 3), np.int64), 0
    x0, y0, x1, y1 = eye[0], eye[1], eye[0], eye[1]
    jump = max(_LEAST_JUMP, _STEEPEST * stride / lens[0])
    for i in range(free_until.shape[0]):
        row = i * stride
        v = (row - lens[3]) / lens[1]
        for j in range(free_until.shape[1]):
            column = j * stride
            if depth_m[row, column] <= 0:
                continue
            depth = depth_m[row, column] * cells_per_m
            u = (column - lens[2]) / lens[0]
            slant = 1 + u * u + v * v
            reach = depth if depth * depth * slant <= RANGE_CELLS**2 else RANGE_CELLS / math.sqrt(slant)
            x = eye[0] + reach * (rotation[0, 0] * u + rotation[0, 1] * v + rotation[0, 2])
            y = eye[1] + reach * (rotation[1, 0] * u + rotation[1, 1] * v + rotation[1, 2])
            z = eye[2] + reach * (rotation[2, 0] * u + rotation[2, 1] * v + rotation[2, 2])
            x0, y0, x1, y1 = min(x0, x), min(y0, y), max(x1, x), max(y1, y)
            on_ground = abs(z - ground) < FLOOR_CELLS + _GROUND_NOISE * reach
            margin = 0.0 if on_ground else _FREE_MARGIN_CELLS + _FREE_MARGIN_SHARE * reach
            free_until[i, j] = max(reach - margin, 1e-3)
            if reach == depth and low <= z <= high and not _is_smear(depth_m, row, column, stride, jump):
                hits[count, 0], hits[count, 1] = math.floor(x), math.floor(y)
                hits[count, 2] = math.floor((ground if on_ground else z) / LAYER_CELLS) % LAYERS
                count += 1
    return hits[:count], free_until, (x0, y0, x1, y1)


@subroutine
def _is_smear(depth_m: DepthImage, row: int, column: int, step: int, jump: float) -> bool:
    """Sensors smear readings across an outline, which would hang obstacles in mid air.

    A true reading has a neighbour at nearly its own depth, both along its row and along its column.
    """
    height, width = depth_m.shape
    depth = depth_m[row, column]
    for down, across in ((step, 0), (0, step)):
        before = depth_m[row - down, column - across] if row >= down and column >= across else 0
        after = depth_m[row + down, column + across] if row + down < height and column + across < width else 0
        if min(abs(before - depth), abs(after - depth)) > jump * depth:
            return True
    return False


@subroutine
def _is_free(
    free_until: Floats, lens: Floats, rotation: Floats, x: float, y: float, z: float, radius: float
) -> bool:
    """Whether every ray within `radius` of a point, given from the camera, passes beyond it."""
    depth = rotation[0, 2] * x + rotation[1, 2] * y + rotation[2, 2] * z
    u = (rotation[0, 0] * x + rotation[1, 0] * y + rotation[2, 0] * z) * lens[0] + (lens[2] + 0.5) * depth
    v = (rotation[0, 1] * x + rotation[1, 1] * y + rotation[2, 1] * z) * lens[1] + (lens[3] + 0.5) * depth
    rows, columns = free_until.shape
    # Most cells are out of the picture, which shows before any division.
    if not ((depth >= 2) & (u >= 0) & (u < columns * depth) & (v >= 0) & (v < rows * depth)):
        return False
    u, v = u / depth, v / depth
    if free_until[min(int(v), rows - 1), min(int(u), columns - 1)] <= depth:
        return False
    reach = min(radius * lens[0] / depth, 4.0)
    for row in range(max(int(v - reach), 0), min(int(v + reach) + 1, rows)):
        for column in range(max(int(u - reach), 0), min(int(u + reach) + 1, columns)):
            if 0 < free_until[row, column] <= depth:
                return False
    return True


@subroutine
def _in_picture(
    free_until: Floats, lens: Floats, rotation: Floats, x: float, z: float
) -> tuple[float, float]:
    """The stretch of y over which a line, given from the camera, is within the picture's four edges."""
    rows, columns = free_until.shape
    first, last = -np.inf, np.inf
    for axis, size in ((0, columns), (1, rows)):
        for inward, edge in ((1.0, 0.0), (-1.0, float(size))):
            across, ahead = inward * lens[axis], inward * (lens[2 + axis] + 0.5 - edge)
            slope = across * rotation[1, axis] + ahead * rotation[1, 2]
            level = across * (rotation[0, axis] * x + rotation[2, axis] * z) + ahead * (
                rotation[0, 2] * x + rotation[2, 2] * z
            )
            if slope > 0:
                first = max(first, -level / slope)
            elif slope < 0:
                last = min(last, -level / slope)
    return first, last


@kernel
def _carve(
    voxels: NDArray[np.uint32],
    seen_through: NDArray[np.uint8],
    free_until: Floats,
    lens: Floats,
    rotation: Floats,
    eye: Floats,
    probes: Floats,
    low: float,
) -> None:
    # The ground's own voxels are never carved: nothing is seen through a floor but its reflections.
    lowest = math.floor((low + _BELOW_GROUND_CELLS) / LAYER_CELLS) + 1
    for i in range(voxels.shape[0]):
        x = i + 0.5 - eye[0]
        for z in probes:
            first, last = _in_picture(free_until, lens, rotation, x, z - eye[2])
            start = max(0.0, min(first + eye[1] - 1, voxels.shape[1]))
            for j in range(int(start), int(max(start, min(last + eye[1] + 1, voxels.shape[1])))):
                if not seen_through[i, j]:
                    seen_through[i, j] = _is_free(
                        free_until, lens, rotation, x, j + 0.5 - eye[1], z - eye[2], 0.5
                    )
        for j in range(voxels.shape[1]):
            if not voxels[i, j]:
                continue
            y, column = j + 0.5 - eye[1], np.int64(voxels[i, j])
            rest, layer = ((column << LAYERS | column) >> (lowest % LAYERS)) & 0xFFFFFF, lowest
            while rest:
                z = (layer + 0.5) * LAYER_CELLS - eye[2]
                if rest & 1 and _is_free(free_until, lens, rotation, x, y, z, LAYER_CELLS / 2):
                    column &= ~(1 << (layer % LAYERS))
                rest, layer = rest >> 1, layer + 1
            voxels[i, j] = column


@kernel
def _mark(voxels: NDArray[np.uint32], hits: NDArray[np.int64], corner: NDArray[np.int64]) -> None:
    for hit in range(len(hits)):
        voxels[hits[hit, 0] - corner[0], hits[hit, 1] - corner[1]] |= 1 << hits[hit, 2]
