"""Fusing one depth image into tiles: what it sees through is freed, and what it hits is occupied."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Points, Pose, RgbImage, Vec3
from chronostream_memory.geometry.compiled import kernel, subroutine
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.mapping.tiles import BLOCK, HAS_COLOR, SIDE, Tiles, Words
from chronostream_memory.tracking.depth_view import DepthView

SAMPLES = 12_000
"""Readings used of one image. More fill in far floors, and cost time."""
MAX_RANGE_VOXELS = 160
"""The volume to sweep grows with the cube of this."""
NEWS_VOXELS, NEWS_EXPLORED_VOXELS, NEWS_NEAR_SURFACE_VOXELS, NEWS_COLORS = 3, 16, 96, 6
"""A tile is rewritten only for this many changes, so that a still scene's noise is not stored."""

_Rows: TypeAlias = tuple[tuple[float, ...], ...]
_BLOCKS = SIDE // BLOCK
_SUMMARY_PX = 4
_FOOTPRINT_VOXELS, _MAX_FOOTPRINT_PX = 0.7, 4.0
_HALF_DIAGONAL = math.sqrt(3) / 2


@dataclass(frozen=True)
class Scan:
    """A view, thinned for fusing."""

    map_from_camera: Pose
    nearest_m: DepthImage
    """The nearest reading around each sample, so that no thin thing is seen through; 0 for none."""
    summary: Floats
    lens: Floats
    """The pinhole of `nearest_m`, and the margin along a ray as a polynomial in the depth."""
    hits: Points
    """In the map frame."""
    rgb: RgbImage | None
    """Of each hit."""

    @classmethod
    def of(cls, view: DepthView, voxel_m: float, picture: RgbImage | None = None) -> "Scan":
        k, range_m = view.intrinsics, min(view.range_m, MAX_RANGE_VOXELS * voxel_m)
        stride = max(1, min(round(math.sqrt(k.width * k.height / SAMPLES)), k.width, k.height))
        nearest_m, rows, columns = _pool(view.depth_m, stride, range_m)
        points, depths = view.lift(rows, columns)
        row, column = np.nonzero((depths > 0) & (depths < range_m))
        rgb = None
        if picture is not None:
            (sx, ox, sy, oy), (height, width, _) = view.picture_from_depth, picture.shape
            xs, ys = (columns * sx + ox) * width, (rows * sy + oy) * height
            rgb = picture[ys.clip(0, height - 1).astype(int)[row], xs.clip(0, width - 1).astype(int)[column]]
        pinhole = np.array([k.fx, k.fy, k.cx + 0.5, k.cy + 0.5]) / stride
        hits = points.reshape(-1, 3).take(row * len(columns) + column, axis=0)
        lens = np.concatenate([pinhole, view.lens[4:7]])
        return cls(view.map_from_camera, nearest_m, _summarize(nearest_m), lens, hits, rgb)

    def without(self, spheres: Sequence[tuple[float, float, float, float]]) -> "Scan":
        """Less the hits in a robot's own arm, which will have moved on."""
        kept = np.ones(len(self.hits), dtype=bool)
        for *center, radius_m in spheres:
            offsets = self.hits - np.array(center, self.hits.dtype)
            kept &= np.einsum("ij,ij->i", offsets, offsets) > radius_m**2
        rgb = None if self.rgb is None else self.rgb[kept]
        return self if kept.all() else replace(self, hits=self.hits[kept], rgb=rgb)

    def sees(self, keys: Ints, submap_from_map: Pose, voxel_m: float) -> Mask:
        """Which of a submap's tiles may be in the picture."""
        (fx, fy, cx, cy), (height, width) = self.lens[:4], self.nearest_m.shape
        inward = np.array([[fx, 0, cx], [-fx, 0, width - cx], [0, fy, cy], [0, -fy, height - cy], [0, 0, -1]])
        camera_from_submap, side_m = invert(submap_from_map @ self.map_from_camera), SIDE * voxel_m
        inside = transform(camera_from_submap, (keys + 0.5) * side_m) @ inward.T
        inside += np.abs(inward @ camera_from_submap[:3, :3]).sum(axis=1) * side_m / 2
        inside[:, -1] += self.nearest_m.max() + voxel_m
        seen: Mask = (inside > 0).all(axis=1)
        return seen

    def keys(self, submap_from_map: Pose, voxel_m: float) -> Ints:
        """Of every tile that it could change."""
        (fx, fy, cx, cy), (height, width) = self.lens[:4], self.nearest_m.shape
        rays = [((u - cx) / fx, (v - cy) / fy, 1) for u in (0, width) for v in (0, height)]
        frustum = np.array([(0, 0, 0), *rays]).clip(-2, 2) * (self.nearest_m.max() + voxel_m)
        corners = transform(submap_from_map @ self.map_from_camera, frustum) // (SIDE * voxel_m)
        low, high = corners.min(axis=0).astype(np.int64), corners.max(axis=0).astype(np.int64)
        keys: Ints = np.indices(high - low + 1).reshape(3, -1).T + low
        return keys[self.sees(keys, submap_from_map, voxel_m)]


def fuse(scan: Scan, tiles: Tiles, submap_from_map: Pose, voxel_m: float) -> None:
    _see_through(scan, tiles, submap_from_map, voxel_m, explore=True)
    cells = np.floor(transform(submap_from_map / voxel_m, scan.hits)).astype(np.int64)
    inside, (tile, x, y, z) = tiles.find(cells)
    _occupy(tiles.occupied, tiles.free, tile, x, y, z)
    if scan.rgb is not None:
        blocks = np.ravel_multi_index((tile, x // BLOCK, y // BLOCK, z // BLOCK), tiles.colors.shape)
        counts = np.bincount(blocks)
        seen = np.flatnonzero(counts)
        red, green, blue = (
            (np.bincount(blocks, channel)[seen] / counts[seen]).astype(np.uint16) >> 3
            for channel in scan.rgb.take(inside, axis=0).T
        )
        tiles.colors[np.unravel_index(seen, tiles.colors.shape)] = HAS_COLOR | red << 10 | green << 5 | blue


def carve(scan: Scan, tiles: Tiles, submap_from_map: Pose, voxel_m: float) -> None:
    """Only forgets: for a submap that overlaps the one being built."""
    _see_through(scan, tiles, submap_from_map, voxel_m, explore=False)


def has_news(before: Tiles, after: Tiles) -> Mask:
    """Which tiles changed by more than the sensor's noise, which thickens surfaces and frays their edges."""
    changed = np.bitwise_count((before.occupied ^ after.occupied) | (before.free ^ after.free)).sum(
        axis=(1, 2)
    )
    colored = np.count_nonzero((after.colors ^ before.colors) & HAS_COLOR, axis=(1, 2, 3))
    news: Mask = (changed >= NEWS_NEAR_SURFACE_VOXELS) | (colored >= NEWS_COLORS)
    unsure = ~news & (changed >= NEWS_VOXELS)
    old, new = before.occupied[unsure], after.occupied[unsure]
    moved = (new & ~dilated(old)) | (old & ~dilated(new))
    # A look that a planner has asked for may clear no more than a small shadow.
    explored = after.free[unsure] & ~before.free[unsure] & ~dilated(old | new)
    news[unsure] = (np.bitwise_count(moved).sum(axis=(1, 2)) >= NEWS_VOXELS) | (
        np.bitwise_count(explored).sum(axis=(1, 2)) >= NEWS_EXPLORED_VOXELS
    )
    return news


def has_losses(before: Tiles, after: Tiles) -> Mask:
    """Likewise, where surfaces can only have gone."""
    lost: Mask = np.bitwise_count(before.occupied ^ after.occupied).sum(axis=(1, 2)) >= NEWS_VOXELS
    lost[lost] = has_news(before[lost], after[lost])
    return lost


def dilated(words: Words) -> Words:
    upright = np.asarray(words | words << 1 | words >> 1, np.uint32)
    grown = upright.copy()
    grown[:, 1:] |= upright[:, :-1]
    grown[:, :-1] |= upright[:, 1:]
    grown[:, :, 1:] |= upright[:, :, :-1]
    grown[:, :, :-1] |= upright[:, :, 1:]
    return grown


def _see_through(scan: Scan, tiles: Tiles, submap_from_map: Pose, voxel_m: float, explore: bool) -> None:
    camera_from_cell = invert(submap_from_map @ scan.map_from_camera)[:3] * (voxel_m, voxel_m, voxel_m, 1)
    rows = tuple(map(tuple, camera_from_cell.tolist()))  # Values stay in registers, where an array would not.
    _free(
        tiles.keys,
        tiles.occupied,
        tiles.free,
        rows,
        voxel_m,
        scan.nearest_m,
        scan.summary,
        scan.lens,
        explore,
    )


@kernel
def _pool(depth_m: DepthImage, stride: int, range_m: float) -> tuple[DepthImage, Ints, Ints]:
    """The nearest reading of each square of pixels, and the rows and columns of the squares' middles."""
    rows, columns = depth_m.shape[0] // stride, depth_m.shape[1] // stride
    nearest_m, line_m = np.zeros((rows, columns), np.float32), np.empty(depth_m.shape[1], np.float32)
    unread = np.float32(np.inf)
    for i in range(rows):
        line_m[:] = unread
        for row in range(i * stride, (i + 1) * stride):
            for column in range(len(line_m)):
                reading = depth_m[row, column]
                line_m[column] = reading if 0 < reading < line_m[column] else line_m[column]
        for j in range(columns):
            least = unread
            for column in range(j * stride, (j + 1) * stride):
                least = min(least, line_m[column])
            nearest_m[i, j] = min(least, range_m) if least < unread else 0
    return nearest_m, np.arange(rows) * stride + stride // 2, np.arange(columns) * stride + stride // 2


@kernel
def _summarize(nearest_m: DepthImage) -> Floats:
    """For each square of `_SUMMARY_PX`: its least reading, which is 0 if any is missing, and its greatest."""
    height, width = nearest_m.shape
    summary = np.zeros((-(-height // _SUMMARY_PX), -(-width // _SUMMARY_PX), 2), np.float32)
    for row in range(height):
        for column in range(width):
            i, j, reading = row // _SUMMARY_PX, column // _SUMMARY_PX, nearest_m[row, column]
            first = row % _SUMMARY_PX == 0 and column % _SUMMARY_PX == 0
            summary[i, j, 0] = reading if first else min(summary[i, j, 0], reading)
            summary[i, j, 1] = max(summary[i, j, 1], reading)
    return summary


@subroutine
def _span(middle: float, radius: float, size: int) -> tuple[int, int]:
    return int(max(middle - radius, 0.0)), int(max(min(middle + radius + 1, size), 0.0))


@subroutine
def _moved(m: _Rows, x: float, y: float, z: float, i: float, j: float, k: float) -> Vec3:
    """A point of the camera's frame, after so many cells along each axis."""
    return (
        x + m[0][0] * i + m[0][1] * j + m[0][2] * k,
        y + m[1][0] * i + m[1][1] * j + m[1][2] * k,
        z + m[2][0] * i + m[2][1] * j + m[2][2] * k,
    )


@kernel
def _free(
    keys: Ints,
    occupied: Words,
    free: Words,
    camera_from_cell: _Rows,
    voxel_m: float,
    nearest_m: DepthImage,
    summary: Floats,
    lens: Floats,
    explore: bool,
) -> None:
    """An unknown voxel is free once the ray through its centre passes it. An occupied one needs every ray
    that touches it to pass well beyond it. Most blocks are wholly before or behind the readings."""
    m, (height, width), block_m = camera_from_cell, nearest_m.shape, _HALF_DIAGONAL * BLOCK * voxel_m
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    for tile in range(len(keys)):
        for block in range(_BLOCKS**3):
            i, j, k = block // _BLOCKS**2 * BLOCK, block // _BLOCKS % _BLOCKS * BLOCK, block % _BLOCKS * BLOCK
            cell = (
                keys[tile, 0] * SIDE + i + 0.5,
                keys[tile, 1] * SIDE + j + 0.5,
                keys[tile, 2] * SIDE + k + 0.5,
            )
            x, y, z = _moved(m, m[0][3], m[1][3], m[2][3], cell[0], cell[1], cell[2])
            u, v, depth = _moved(m, x, y, z, (BLOCK - 1) / 2, (BLOCK - 1) / 2, (BLOCK - 1) / 2)
            if depth < -block_m:
                continue
            least, greatest = np.float32(0), np.float32(np.inf)
            if depth > 3 * block_m:
                u, v, radius = u / depth * fx + cx, v / depth * fy + cy, block_m * fx / depth
                if u < -radius or v < -radius or u > width + radius or v > height + radius:
                    continue
                framed = radius <= u < width - radius and radius <= v < height - radius
                least, greatest = np.float32(np.inf if framed else 0), np.float32(0)
                top, bottom = _span(v / _SUMMARY_PX, radius / _SUMMARY_PX, summary.shape[0])
                left, right = _span(u / _SUMMARY_PX, radius / _SUMMARY_PX, summary.shape[1])
                for row in range(top, bottom):
                    for column in range(left, right):
                        least = min(least, summary[row, column, 0])
                        greatest = max(greatest, summary[row, column, 1])
            if greatest < depth - block_m:
                continue
            layers, in_front = ((1 << BLOCK) - 1) << k, explore and least > depth + block_m
            for a in range(BLOCK):
                for b in range(BLOCK):
                    taken, clear = np.int64(occupied[tile, i + a, j + b]), np.int64(free[tile, i + a, j + b])
                    if in_front:
                        clear |= layers & ~taken
                    wanted = layers & (~clear if explore else taken)
                    for c in range(BLOCK if wanted else 0):
                        bit, (u, v, depth) = 1 << (k + c), _moved(m, x, y, z, float(a), float(b), float(c))
                        if not wanted & bit or depth < voxel_m:
                            continue
                        u, v = u / depth * fx + cx, v / depth * fy + cy
                        if not (0 <= u < width and 0 <= v < height):
                            continue
                        margin_m = (
                            (voxel_m + lens[4] + (lens[5] + lens[6] * depth) * depth) / 2
                            if taken & bit
                            else 0.0
                        )
                        passed = nearest_m[int(v), int(u)] > depth + margin_m
                        if passed and taken & bit:
                            radius = min(_FOOTPRINT_VOXELS * voxel_m * fx / depth, _MAX_FOOTPRINT_PX)
                            (top, bottom), (left, right) = _span(v, radius, height), _span(u, radius, width)
                            for row in range(top, bottom):
                                for column in range(left, right):
                                    passed &= not 0 < nearest_m[row, column] < depth + margin_m
                        if passed:
                            taken, clear = taken & ~bit, clear | bit
                    occupied[tile, i + a, j + b], free[tile, i + a, j + b] = taken, clear


@kernel
def _occupy(occupied: Words, free: Words, tile: Ints, x: Ints, y: Ints, z: Ints) -> None:
    for hit in range(len(tile)):
        occupied[tile[hit], x[hit], y[hit]] |= 1 << z[hit]
        free[tile[hit], x[hit], y[hit]] &= ~(1 << z[hit])
