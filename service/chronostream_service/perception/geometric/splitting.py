"""Tells apart touching things of one colour, by the shape that they have from above."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_memory.geometry.compiled import kernel
from chronostream_service.perception.geometric.grids import BORDER, disc, on_a_grid
from chronostream_service.perception.geometric.outlines import Outline
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M, is_round

_THINNEST_TOP_M = 0.014
"""Wider than the wall of a tray or a cup, and narrower than a block."""
_FLOOR_M = 0.012
"""A top this near the bottom is a pad, or the floor of a container."""
_SMALLEST_CUBE_M = 0.018
_ROOM_IN_A_CONTAINER_M = 0.05
"""Walls are at least this much farther apart than what stands between them is long."""
_LEAST_PIXELS = 12
_NOBODY = -1


@dataclass(frozen=True)
class _Top:
    height_m: float
    cells: Floats
    """N×2: column, row."""

    @cached_property
    def outline(self) -> Outline:
        """In cells."""
        return Outline(self.cells, thinned=False)


def split(piece: Piece) -> list[Piece]:
    """Into things that stand side by side, or one in another."""
    return [part for solid in _by_tops(piece) for part in _at_waists(solid)]


def _by_tops(piece: Piece) -> list[Piece]:
    """Each level top owns what lies straight below it: a block, and the pad or tray that it stands in."""
    length_m, width_m = piece.footprint.length_m, piece.footprint.width_m
    if piece.top_m < _FLOOR_M or length_m < 2 * _SMALLEST_CUBE_M or width_m < _THINNEST_TOP_M:
        return [piece]
    cell_m = max(piece.pixel_m, 0.0025, length_m / 120)
    cells, shape, _ = on_a_grid(piece.points, cell_m)
    heights = _height_map(piece, cells, shape, cell_m)
    tops = _tops(heights, piece, cell_m)
    if not tops or (len(tops) == 1 and _owns_all(tops[0], piece, shape, cell_m)):
        return [piece]
    owners = np.full(len(cells), _NOBODY)
    reach = disc(2 * (1 + math.ceil((0.001 + 2 * piece.noise_m) / cell_m)) + 1)
    for index, top in enumerate(tops):
        shadow = np.zeros(shape, np.uint8)
        cv2.fillConvexPoly(shadow, top.outline.hull.astype(np.int32), 1)
        shadow = np.asarray(cv2.dilate(shadow, reach), np.uint8)
        _claim_shaded(piece.points, cells, shadow, top.height_m + piece.tolerance_m, index, owners)
    _give_away_strays(owners, piece, cells, tops, cell_m)
    return _parts(piece, owners)


def _height_map(piece: Piece, cells: Ints, shape: tuple[int, int], cell_m: float) -> NDArray[np.float32]:
    """The piece from above, without its thin walls. Empty cells hold -1."""
    heights = np.full(shape, -1, np.float32)
    _raise_cells(piece.points, cells, heights)
    gap = np.ones((min(BORDER - 1, 2 * int(piece.row_gap_m / cell_m / 2) + 3),) * 2, np.uint8)
    wall = disc(2 * round((_THINNEST_TOP_M + 3 * piece.noise_m) / cell_m / 2) + 1)
    # A disc is dear for each cell, and the border stays empty.
    inner = np.s_[BORDER : 1 - BORDER, BORDER : 1 - BORDER]
    closed = cv2.morphologyEx(heights, cv2.MORPH_CLOSE, gap)[inner]
    heights[inner] = cv2.morphologyEx(closed, cv2.MORPH_OPEN, wall, borderValue=(-1,))
    return heights


def _tops(heights: NDArray[np.float32], piece: Piece, cell_m: float) -> list[_Top]:
    """The lowest first. Stretches of floor count as one, since what stands on a floor hides parts of it."""
    if heights.max() <= -1:
        return []
    steps_m = cv2.morphologyEx(heights, cv2.MORPH_GRADIENT, disc(3))
    level = (heights > -1) & (steps_m < max(0.009, 3 * cell_m, 2 * piece.tolerance_m))
    labels = cv2.connectedComponents(level.view(np.uint8), connectivity=4)[1]
    areas_m2 = np.bincount(labels[level]) * cell_m**2
    tops = []
    for label in (areas_m2 > (_THINNEST_TOP_M * 0.7) ** 2).nonzero()[0].tolist():
        own = labels == label
        own_m, cells = np.sort(heights[own]), cv2.findNonZero(own.view(np.uint8)).reshape(-1, 2)
        tops.append(_Top(own_m.item(len(own_m) * 3 // 4), cells.astype(np.float32)))
    tops.sort(key=lambda top: top.height_m)
    floors = [top for top in tops if _is_floor(top, piece)]
    if len(floors) < 2:
        return tops
    return [_Top(floors[-1].height_m, np.concatenate([top.cells for top in floors])), *tops[len(floors) :]]


def _is_floor(top: _Top, piece: Piece) -> bool:
    return top.height_m < _FLOOR_M + 2 * piece.noise_m


def _owns_all(only_top: _Top, piece: Piece, shape: tuple[int, int], cell_m: float) -> bool:
    """It is a floor, or there is no room round it for a container's walls."""
    if _is_floor(only_top, piece):
        return True
    # The smallest rectangle round any of the points has at most the area of the grid inside its border.
    widest = math.sqrt((shape[0] - 2 * BORDER) * (shape[1] - 2 * BORDER))
    return (widest - only_top.outline.length_m) * cell_m < _ROOM_IN_A_CONTAINER_M


def _give_away_strays(owners: Ints, piece: Piece, cells: Ints, tops: list[_Top], cell_m: float) -> None:
    """Points under no top are a container's walls, or else belong to the nearest top."""
    strays = (owners < 0).nonzero()[0]
    if not len(strays):
        return
    if _is_floor(tops[0], piece):
        # What hangs in the air round a block's outline is the block's blurred edge, and no wall.
        owners[strays] = 0
        if (on_blocks := owners > 0).any():
            owners[strays[_beside(piece, on_blocks, strays)]] = _NOBODY
        return
    stray_cells = cells.take(strays, axis=0).astype(np.float32)
    widest_m = max(top.outline.length_m for top in tops) * cell_m
    container_m = widest_m + _ROOM_IN_A_CONTAINER_M
    if len(strays) > 0.2 * len(owners) and Outline(stray_cells).width_m * cell_m > container_m:
        owners[strays] = len(tops)
    elif len(tops) == 1:
        owners[strays] = 0
    else:
        owners[strays] = np.argmax([top.outline.inset_m(stray_cells) for top in tops], axis=0)


def _beside(piece: Piece, chosen: Mask, asked: Ints) -> Mask:
    """Which of the asked pixels of the piece lie within three of the chosen ones."""
    # OpenCV reads a row as an x.
    top, left, height, width = cv2.boundingRect(piece.pixels)
    places = (piece.pixels[:, 0] - top) * width + (piece.pixels[:, 1] - left)
    image = np.zeros((height, width), np.uint8)
    image.put(places, chosen)
    return np.asarray(cv2.dilate(image, disc(7)).take(places[asked]), bool)


def _at_waists(piece: Piece) -> Iterator[Piece]:
    """Blocks of one height that touch askew, or out of line, have a notch on both sides of the joint."""
    side = _side_of_waist(piece) if piece.top_m > _FLOOR_M and _could_be_a_row(piece) else None
    if side is None:
        yield piece
        return
    for chosen in (side, ~side):
        yield from _at_waists(piece.part(chosen))


def _could_be_a_row(piece: Piece) -> bool:
    if not piece.has_lid:
        return False
    length_m, width_m = piece.top.length_m, piece.top.width_m
    return length_m > max(2 * _SMALLEST_CUBE_M, 1.2 * width_m) and _narrowest_m(piece) < width_m < 2 * BLOCK_M


def _narrowest_m(piece: Piece) -> float:
    """A block is about as wide as it is tall."""
    return max(_SMALLEST_CUBE_M, 0.7 * min(piece.top_m - piece.bottom_m, 0.04))


def _side_of_waist(piece: Piece) -> Mask | None:
    for point, across, waist_m in _waists(piece):
        limit = float(point @ across)
        on_top = piece.crown @ across > limit
        halves = [piece.crown.compress(half, axis=0) for half in (on_top, ~on_top)]
        if _are_block_tops(piece, halves, waist_m):
            side: Mask = piece.points[:, :2] @ across > limit
            return side if _LEAST_PIXELS < side.sum() < len(side) - _LEAST_PIXELS else None
    return None


def _waists(piece: Piece) -> list[tuple[Floats, Floats, float]]:
    """The narrowest places of its top. Each is a point, the normal of a cut through it, and a width."""
    cell_m = max(piece.pixel_m, piece.row_gap_m / 2, piece.top.length_m / 120)
    cells, shape, origin = on_a_grid(piece.crown, cell_m)
    top = np.zeros(shape, np.uint8)
    top[cells[:, 1], cells[:, 0]] = 1
    solid = cv2.morphologyEx(cv2.morphologyEx(top, cv2.MORPH_CLOSE, disc(3)), cv2.MORPH_OPEN, disc(3))
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    islands = [each[:, 0] for each in contours if cv2.contourArea(each) * cell_m**2 > _SMALLEST_CUBE_M**2]
    if len(islands) > 1:
        first, second = ((each.mean(axis=0) + 0.5) * cell_m + origin for each in islands[:2])
        ends = ((islands[0] @ (second - first)).argmax(), (islands[1] @ (second - first)).argmin())
        middle = (islands[0][ends[0]] + islands[1][ends[1]] + 1) / 2 * cell_m + origin
        return [(middle, second - first, 0.0)]
    if not islands or cv2.countNonZero(solid) < 0.8 * cv2.contourArea(islands[0]):
        return []
    least_cells = max(1.8, max(0.004, 1.2 * piece.tolerance_m) / cell_m)
    notches = (_notches(np.asarray(islands[0], np.int32), least_cells) + 0.5) * cell_m + origin
    cuts = sorted(itertools.combinations(notches.tolist(), 2), key=lambda ends: math.dist(*ends))[:3]
    return [
        (np.array(a), np.array([b[1] - a[1], a[0] - b[0]]), math.dist(a, b))
        for a, b in cuts
        if math.dist(a, b) < BLOCK_M
    ]


def _notches(contour: Ints, least_depth: float) -> Ints:
    """The deepest point of each bay in a closed contour."""
    corners = np.sort(np.asarray(cv2.convexHull(contour, returnPoints=False), np.int32)[:, 0])
    found = np.empty(len(corners), int)
    return contour[found[: _find_notches(contour, corners, least_depth, found)]]


def _are_block_tops(piece: Piece, halves: list[Floats], waist_m: float) -> bool:
    """Each is wide enough for a block and wider than the waist, and they are not one nicked bar."""
    if min(map(len, halves)) < _LEAST_PIXELS:
        return False
    tops = [Outline(half) for half in halves]
    least_m = max(_narrowest_m(piece), 1.15 * waist_m)
    in_line = piece.top.width_m < 1.15 * max(top.width_m for top in tops)
    oblong = any(top.length_m > 1.5 * top.width_m for top in tops)
    return all(top.width_m > least_m for top in tops) and not (in_line and oblong and waist_m > 0)


def unstacked(piece: Piece) -> list[Piece]:
    """A column with a small square top, a whole number of its widths tall, is a tower of cubes."""
    tall_m = piece.top_m - piece.bottom_m
    if tall_m < 2 * _SMALLEST_CUBE_M:
        return [piece]
    top = piece.top
    side_m = (top.length_m + top.width_m) / 2 - 2 * piece.noise_m
    square = top.length_m < 1.35 * top.width_m
    if not (square and _SMALLEST_CUBE_M < side_m < BLOCK_M and tall_m > 1.4 * side_m) or is_round(piece):
        return [piece]
    # Its foot may be hidden, so it is measured from the support as well.
    for height_m in (piece.top_m, tall_m) if piece.bottom_m < side_m / 2 else (tall_m, piece.top_m):
        count = round(height_m / side_m)
        if count > 1 and abs(height_m / count - side_m) < 0.13 * side_m:
            levels = np.clip((piece.top_m - piece.points[:, 2]) * count / height_m, 0, count - 1)
            return _parts(piece, levels.astype(int))
    return [piece]


def _parts(piece: Piece, owners: Ints) -> list[Piece]:
    if owners.min() == owners.max():
        return [piece]
    shares = (owners == owner for owner in range(owners.max() + 1))
    return [piece.part(share) for share in shares if np.count_nonzero(share) >= _LEAST_PIXELS]


@kernel
def _raise_cells(points: Points, cells: Ints, heights: Floats) -> None:
    for index in range(len(points)):
        column, row = cells[index, 0], cells[index, 1]
        heights[row, column] = max(heights[row, column], points[index, 2])


@kernel
def _claim_shaded(
    points: Points, cells: Ints, shadow: Ints, below_m: float, owner: int, owners: Ints
) -> None:
    for index in range(len(points)):
        shaded = shadow[cells[index, 1], cells[index, 0]] > 0
        if (owners[index] < 0) & shaded & (points[index, 2] < below_m):
            owners[index] = owner


@kernel
def _find_notches(contour: Ints, corners: Ints, least_depth: float, found: Ints) -> int:
    count = 0
    for corner in range(len(corners)):
        start, end = corners[corner], corners[(corner + 1) % len(corners)]
        x, y = contour[start, 0], contour[start, 1]
        chord_x, chord_y = contour[end, 0] - x, contour[end, 1] - y
        steps, deepest = (end - start) % len(contour), -1
        for step in range(steps):
            index = (start + step) % len(contour)
            depth = abs((contour[index, 0] - x) * chord_y - (contour[index, 1] - y) * chord_x)
            if depth > deepest:
                deepest, found[count] = depth, index
        chord = max(1.0, math.sqrt(chord_x * chord_x + chord_y * chord_y))
        count += (steps > 4) & (deepest / chord >= least_depth)
    return count
