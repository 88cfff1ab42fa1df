"""Tells apart touching things of one colour, by the shape that they have from above."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_service.perception.geometric.pieces import Outline, Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M, is_round

_THINNEST_TOP_M = 0.014
"""Wider than the wall of a tray or a cup, and narrower than a block."""
_FLOOR_M = 0.012
"""A top this near the bottom is a pad, or the floor of a container."""
_SMALLEST_CUBE_M = 0.018
_LEAST_PIXELS = 12
_BORDER = 8
_NOBODY = -1


@dataclass(frozen=True)
class _Top:
    height_m: float
    cells: Ints
    """N×2: column, row."""


def split(piece: Piece) -> list[Piece]:
    """Into things that stand side by side, or one in another."""
    return [part for solid in _by_tops(piece) for part in _at_waists(solid)]


def _by_tops(piece: Piece) -> list[Piece]:
    """Each level top owns what lies straight below it: a block, and the pad or tray that it stands in."""
    if piece.top_m < _FLOOR_M or piece.footprint.length_m < 2 * _SMALLEST_CUBE_M:
        return [piece]
    cell_m = max(piece.pixel_m, 0.0025, piece.footprint.length_m / 120)
    xy = piece.points[:, :2]
    cells = ((xy - (xy[:, 0].min(), xy[:, 1].min())) / cell_m).astype(np.intp) + _BORDER
    heights = _height_map(piece, cells, cell_m)
    tops = _tops(heights, piece, cell_m)
    if not tops or (len(tops) == 1 and _is_floor(tops[0], piece)):
        return [piece]
    owners = np.full(len(cells), _NOBODY)
    reach = _disc(2 * (1 + math.ceil((0.001 + 2 * piece.noise_m) / cell_m)) + 1)
    for index, top in enumerate(tops):
        shadow = np.zeros(heights.shape, np.uint8)
        cv2.fillConvexPoly(shadow, cv2.convexHull(top.cells.astype(np.int32)), 1)
        below = cv2.dilate(shadow, reach)[cells[:, 1], cells[:, 0]] > 0
        owners[below & (owners < 0) & (piece.points[:, 2] < top.height_m + piece.tolerance_m)] = index
    _give_away_strays(owners, piece, cells, tops, cell_m)
    return _parts(piece, owners)


def _height_map(piece: Piece, cells: Ints, cell_m: float) -> NDArray[np.float32]:
    """The piece from above, without its thin walls. Empty cells hold -1."""
    heights = np.full((cells[:, 1].max() + _BORDER, cells[:, 0].max() + _BORDER), -1, np.float32)
    np.maximum.at(heights.reshape(-1), cells[:, 1] * heights.shape[1] + cells[:, 0], piece.points[:, 2])
    gap = np.ones((min(_BORDER - 1, 2 * int(piece.row_gap_m / cell_m / 2) + 3),) * 2, np.uint8)
    wall = _disc(2 * round((_THINNEST_TOP_M + 3 * piece.noise_m) / cell_m / 2) + 1)
    closed = cv2.morphologyEx(heights, cv2.MORPH_CLOSE, gap)
    return np.asarray(cv2.morphologyEx(closed, cv2.MORPH_OPEN, wall), np.float32)


def _tops(heights: NDArray[np.float32], piece: Piece, cell_m: float) -> list[_Top]:
    """The lowest first. Stretches of floor count as one, since what stands on a floor hides parts of it."""
    steps_m = cv2.morphologyEx(heights, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    level = (heights > -1) & (steps_m < max(0.009, 3 * cell_m, 2 * piece.tolerance_m))
    count, labels = cv2.connectedComponents(level.view(np.uint8), connectivity=4)
    tops = []
    for label in range(1, count):
        rows, columns = np.nonzero(labels == label)
        if len(rows) * cell_m**2 > (_THINNEST_TOP_M * 0.7) ** 2:
            own = np.sort(heights[rows, columns])
            tops.append(_Top(float(own[len(own) * 3 // 4]), np.column_stack([columns, rows])))
    tops.sort(key=lambda top: top.height_m)
    floors = [top for top in tops if _is_floor(top, piece)]
    if len(floors) < 2:
        return tops
    return [_Top(floors[-1].height_m, np.concatenate([top.cells for top in floors])), *tops[len(floors) :]]


def _is_floor(top: _Top, piece: Piece) -> bool:
    return top.height_m < _FLOOR_M + 2 * piece.noise_m


def _give_away_strays(owners: Ints, piece: Piece, cells: Ints, tops: list[_Top], cell_m: float) -> None:
    """Points under no top are a container's walls, or else belong to the nearest top."""
    strays = owners < 0
    if not strays.any():
        return
    if _is_floor(tops[0], piece):
        # What hangs in the air round a block's outline is the block's blurred edge, and no wall.
        owners[strays] = 0
        for index in range(1, len(tops)):
            owners[strays & _beside(piece, owners == index)] = _NOBODY
        return
    widest_m = max(Outline.of(top.cells).length_m for top in tops) * cell_m
    if strays.mean() > 0.2 and Outline.of(cells[strays]).width_m * cell_m > widest_m + 0.05:
        owners[strays] = len(tops)
    elif len(tops) == 1:
        owners[strays] = 0
    else:
        gaps = [-Outline.of(top.cells).inset_m(cells[strays].astype(np.float32)) for top in tops]
        owners[strays] = np.argmin(gaps, axis=0)


def _beside(piece: Piece, chosen: Mask) -> Mask:
    """Which of the piece's pixels lie within three of the chosen ones."""
    rows, columns = (each - each.min() for each in piece.pixels.T)
    image = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    image[rows, columns] = chosen
    return np.asarray(cv2.dilate(image, _disc(7))[rows, columns], bool)


def _at_waists(piece: Piece) -> Iterator[Piece]:
    """Blocks of one height that touch askew, or out of line, have a notch on both sides of the joint."""
    side = _side_of_waist(piece) if piece.top_m > _FLOOR_M and _could_be_a_row(piece) else None
    if side is None:
        yield piece
        return
    for chosen in (side, ~side):
        yield from _at_waists(piece.part(chosen))


def _could_be_a_row(piece: Piece) -> bool:
    length_m, width_m = piece.top.length_m, piece.top.width_m
    return piece.has_lid and length_m > max(2 * _SMALLEST_CUBE_M, 1.2 * width_m) and width_m < 2 * BLOCK_M


def _side_of_waist(piece: Piece) -> Mask | None:
    for point, across, waist_m in _waists(piece):
        on_top = (piece.crown - point) @ across > 0
        if _are_block_tops(piece, [piece.crown[on_top], piece.crown[~on_top]], waist_m):
            side: Mask = (piece.points[:, :2] - point) @ across > 0
            return side if _LEAST_PIXELS < side.sum() < len(side) - _LEAST_PIXELS else None
    return None


def _waists(piece: Piece) -> list[tuple[Floats, Floats, float]]:
    """The narrowest places of its top. Each is a point, the normal of a cut through it, and a width."""
    cell_m = max(piece.pixel_m, piece.row_gap_m / 2, piece.top.length_m / 120)
    origin = piece.crown.min(axis=0) - _BORDER * cell_m
    cells = ((piece.crown - origin) / cell_m).astype(np.intp)
    top = np.zeros(cells.max(axis=0)[::-1] + _BORDER, np.uint8)
    top[cells[:, 1], cells[:, 0]] = 1
    solid = cv2.morphologyEx(cv2.morphologyEx(top, cv2.MORPH_CLOSE, _disc(3)), cv2.MORPH_OPEN, _disc(3))
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    islands = [each[:, 0] for each in contours if cv2.contourArea(each) * cell_m**2 > _SMALLEST_CUBE_M**2]
    if len(islands) > 1:
        first, second = ((each.mean(axis=0) + 0.5) * cell_m + origin for each in islands[:2])
        ends = ((islands[0] @ (second - first)).argmax(), (islands[1] @ (second - first)).argmin())
        middle = (islands[0][ends[0]] + islands[1][ends[1]] + 1) / 2 * cell_m + origin
        return [(middle, second - first, 0.0)]
    if not islands or solid.sum() < 0.8 * cv2.contourArea(islands[0]):
        return []
    least_cells = max(1.8, max(0.004, 1.2 * piece.tolerance_m) / cell_m)
    notches = (_notches(islands[0].astype(np.int32), least_cells) + 0.5) * cell_m + origin
    cuts = [
        (a, np.array([b[1] - a[1], a[0] - b[0]]), math.dist(a, b))
        for a, b in itertools.combinations(notches, 2)
    ]
    return sorted((cut for cut in cuts if cut[2] < BLOCK_M), key=lambda cut: cut[2])[:3]


def _notches(contour: Ints, least_depth: float) -> Floats:
    """The deepest point of each bay in a closed contour."""
    corners = np.sort(cv2.convexHull(contour, returnPoints=False)[:, 0])
    found = []
    for start, end in zip(corners, [*corners[1:], corners[0] + len(contour)], strict=True):
        if end - start > 4:
            bay = contour.take(range(start, end + 1), axis=0, mode="wrap")
            chord = bay[-1] - bay[0]
            depths = np.abs((bay - bay[0]) @ (chord[1], -chord[0])) / max(1.0, math.hypot(*chord))
            if depths.max() >= least_depth:
                found.append(bay[depths.argmax()])
    return np.array(found, float).reshape(-1, 2)


def _are_block_tops(piece: Piece, halves: list[Floats], waist_m: float) -> bool:
    """Each is wider than the waist and about as wide as it is tall, and they are not one nicked bar."""
    if min(map(len, halves)) < _LEAST_PIXELS:
        return False
    tops = [Outline.of(half) for half in halves]
    least_m = max(_SMALLEST_CUBE_M, 1.15 * waist_m, 0.7 * min(piece.top_m - piece.bottom_m, 0.04))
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
    return [piece.part(share) for share in shares if share.sum() >= _LEAST_PIXELS]


def _disc(diameter: int) -> NDArray[np.uint8]:
    shape = cv2.MORPH_ELLIPSE if diameter > 3 else cv2.MORPH_RECT
    return np.asarray(cv2.getStructuringElement(shape, (diameter, diameter)), np.uint8)
