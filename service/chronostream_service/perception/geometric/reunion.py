"""Joins the parts of one thing that something in front of it cuts in two."""

import numpy as np

from chronostream_service.perception.geometric.joining import alike
from chronostream_service.perception.geometric.pieces import Outline, Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M
from chronostream_service.perception.geometric.supports import FLAT_M
from chronostream_service.perception.geometric.view import View

_WIDEST_GAP_M = 0.1
_WIDEST_CHIP_M = 0.014


def reunited(pieces: list[Piece], view: View) -> list[Piece]:
    colors = np.array([piece.color for piece in pieces]).reshape(-1, 3)
    same_color = alike(colors[:, None], colors)
    wholes: dict[int, Piece] = {}
    for index, piece in enumerate(pieces):
        matches = (key for key in wholes if same_color[index, key] and _are_one(wholes[key], piece, view))
        key = next(matches, index)
        wholes[key] = piece if key == index else wholes[key].joined(piece)
    return list(wholes.values())


def _are_one(first: Piece, second: Piece, view: View) -> bool:
    if first.support is not second.support:
        return False
    small, large = sorted((first, second), key=lambda piece: len(piece.pixels))
    reach_m = (large.footprint.length_m + small.footprint.length_m) / 2 + _WIDEST_GAP_M
    if np.hypot(*(large.footprint.center - small.footprint.center)) > reach_m:
        return False
    both = Outline.of(np.concatenate([large.footprint.hull, small.footprint.hull]))
    if _is_chip_of(large, small, both) or _are_walls_of_one(large, small, both):
        return True
    return _continues(large, small, both) and _gap_is_hidden(large, small, view)


def _is_chip_of(large: Piece, small: Piece, both: Outline) -> bool:
    """A scrap or a face that a hole in the depth, or a steep angle, cut loose."""
    slack_m = 2 * large.tolerance_m + large.pixel_m
    height_m = max(large.top_m, small.top_m) - min(large.bottom_m, small.bottom_m)
    upright = min(large.top_m, small.top_m) > FLAT_M + slack_m
    if upright and height_m < BLOCK_M and both.diameter_m < 1.45 * height_m + slack_m:
        return True
    if small.bottom_m < large.bottom_m - slack_m or small.top_m > large.top_m + slack_m:
        return False
    sheet = not small.has_lid or small.footprint.width_m < _WIDEST_CHIP_M + slack_m / 2
    within = both.diameter_m < large.footprint.diameter_m + 2 * slack_m
    return sheet and within and len(small.pixels) < 0.25 * len(large.pixels)


def _are_walls_of_one(large: Piece, small: Piece, both: Outline) -> bool:
    """A container's near wall, and the far wall that shows over it."""
    widest_m = max(large.footprint.diameter_m, small.footprint.diameter_m)
    tall, low = (large, small) if large.top_m > small.top_m else (small, large)
    if tall.has_lid or both.diameter_m > 1.2 * widest_m + tall.pixel_m:
        return False
    return not low.has_lid and _level(tall, low)


def _level(first: Piece, second: Piece) -> bool:
    return abs(first.top_m - second.top_m) < 2 * first.tolerance_m


def _continues(large: Piece, small: Piece, both: Outline) -> bool:
    """Together they are no taller and no wider than the larger, and they are not two whole cubes."""
    alongside = large.bottom_m + large.tolerance_m < small.top_m < large.top_m
    if not (_level(large, small) or alongside) or (_is_whole_cube(large) and _is_whole_cube(small)):
        return False
    slack_m = 2 * large.tolerance_m + large.pixel_m
    if both.diameter_m < large.footprint.diameter_m * 1.15 + slack_m and not _is_whole_cube(small):
        return True
    sides_m = (large.footprint.width_m, large.footprint.length_m)
    return _level(large, small) and any(abs(both.width_m - side_m) < slack_m for side_m in sides_m)


def _is_whole_cube(piece: Piece) -> bool:
    sides = (piece.top.length_m, piece.top.width_m, piece.top_m - piece.bottom_m)
    return max(sides) < 1.25 * min(sides)


def _gap_is_hidden(first: Piece, second: Piece, view: View) -> bool:
    """In the picture, the shortest way between them runs behind something, and not through air."""
    if first.has_lid and second.has_lid:
        first, second = (
            each.part(each.points[:, 2] > each.top_m - each.tolerance_m) for each in (first, second)
        )
    here, there = (piece.pixels[:: 1 + len(piece.pixels) // 100] for piece in (first, second))
    distances = np.abs(here[:, :1] - there[:, 0]) + np.abs(here[:, 1:] - there[:, 1])
    start, end = np.unravel_index(distances.argmin(), distances.shape)
    rows, columns = np.linspace(here[start], there[end], distances.min() + 2).round().astype(int).T
    depth_m = view.depth_m[rows, columns]
    expected_m = np.linspace(depth_m[0], depth_m[-1], len(depth_m))
    in_front = view.ignored[rows, columns] | ((depth_m > 0) & (depth_m < expected_m * (1 - view.step / 2)))
    behind = depth_m > expected_m * (1 + view.step)
    return in_front.sum() >= 2 and behind.sum() <= 1
