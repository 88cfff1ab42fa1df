"""Joins the parts of one thing that something in front of it, a hole or a stain has cut apart."""

import math

import numpy as np

from chronostream_service.perception.geometric.joining import alike
from chronostream_service.perception.geometric.pieces import Outline, Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M
from chronostream_service.perception.geometric.supports import FLAT_M
from chronostream_service.perception.geometric.view import View

_WIDEST_GAP_M = 0.1
_WIDEST_CHIP_M = 0.014
_STAINED_TINT = 0.45
"""How far JPEG and blur may carry a scrap's tint towards its neighbour's."""


def reunited(pieces: list[Piece], view: View) -> list[Piece]:
    colors = np.array([piece.color for piece in pieces]).reshape(-1, 3)
    same = alike(colors[:, None], colors)
    akin = same | (np.linalg.norm(colors[:, None, :2] - colors[:, :2], axis=2) < _STAINED_TINT)
    wholes: dict[int, Piece] = {}
    for index, piece in enumerate(pieces):
        matches = (
            key for key in wholes if akin[index, key] and _are_one(wholes[key], piece, same[index, key], view)
        )
        key = next(matches, index)
        wholes[key] = piece if key == index else wholes[key].joined(piece)
    return list(wholes.values())


def _are_one(first: Piece, second: Piece, same_color: bool, view: View) -> bool:
    small, large = sorted((first, second), key=lambda piece: len(piece.pixels))
    reach_m = (large.footprint.length_m + small.footprint.length_m) / 2 + _WIDEST_GAP_M * same_color
    if (
        first.support is not second.support
        or math.dist(large.footprint.center, small.footprint.center) > reach_m
    ):
        return False
    both = Outline.of(np.concatenate([large.footprint.hull, small.footprint.hull]))
    if _is_chip_of(large, small, both):
        return True
    return same_color and (
        _fit_in_one_cube(large, small, both)
        or _are_walls_of_one(large, small, both)
        or (
            (_continues(large, small, both) or _share_a_rim(large, small))
            and _gap_is_hidden(large, small, view)
        )
    )


def _is_chip_of(large: Piece, small: Piece, both: Outline) -> bool:
    """A scrap within the larger's bounds, which a hole, a steep angle or a neighbour's colour cut loose."""
    slack_m = _slack_m(large)
    return (
        len(small.pixels) < 0.25 * len(large.pixels)
        and large.bottom_m - slack_m < small.bottom_m
        and small.top_m < large.top_m + slack_m
        and both.diameter_m < large.footprint.diameter_m + 2 * slack_m
        and (not small.has_lid or small.footprint.width_m < _WIDEST_CHIP_M + slack_m / 2)
    )


def _fit_in_one_cube(large: Piece, small: Piece, both: Outline) -> bool:
    height_m = max(large.top_m, small.top_m) - min(large.bottom_m, small.bottom_m)
    upright = min(large.top_m, small.top_m) > FLAT_M + _slack_m(large)
    return upright and height_m < BLOCK_M and both.diameter_m < 1.45 * height_m + _slack_m(large)


def _slack_m(piece: Piece) -> float:
    return 2 * piece.tolerance_m + piece.pixel_m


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
    slack_m = _slack_m(large)
    if both.diameter_m < large.footprint.diameter_m * 1.15 + slack_m and not _is_whole_cube(small):
        return True
    if large.top_m < FLAT_M + large.tolerance_m and both.diameter_m < 1.55 * large.footprint.diameter_m:
        return True
    sides_m = (large.footprint.width_m, large.footprint.length_m)
    return _level(large, small) and any(abs(both.width_m - side_m) < slack_m for side_m in sides_m)


def _share_a_rim(large: Piece, small: Piece) -> bool:
    """Two parts of a tray: their top edges all lie on one rectangle, which two trays' would not."""
    if large.has_lid or not _level(large, small) or large.footprint.length_m < BLOCK_M:
        return False
    crowns = (large.crown, small.crown)
    rim = Outline.of(np.concatenate(crowns))
    on_rim = all((rim.inset_m(crown) < 0.008 + _slack_m(large)).mean() > 0.85 for crown in crowns)
    return on_rim and rim.width_m > BLOCK_M


def _is_whole_cube(piece: Piece) -> bool:
    sides = (piece.top.length_m, piece.top.width_m, piece.top_m - piece.bottom_m)
    return max(sides) < 1.25 * min(sides)


def _gap_is_hidden(first: Piece, second: Piece, view: View) -> bool:
    """In the picture, the shortest way between them runs behind something, and not through air."""
    if first.has_lid and second.has_lid:
        first, second = (
            each.part(each.points[:, 2] > each.top_m - each.tolerance_m) for each in (first, second)
        )
    samples = (piece.pixels[:: 1 + len(piece.pixels) // 150] for piece in (first, second))
    here, there = (pixels[view.depth_m[pixels[:, 0], pixels[:, 1]] > 0] for pixels in samples)
    if not (len(here) and len(there)):
        return False
    distances = np.abs(here[:, :1] - there[:, 0]) + np.abs(here[:, 1:] - there[:, 1])
    start, end = np.unravel_index(distances.argmin(), distances.shape)
    rows, columns = np.linspace(here[start], there[end], distances.min() + 2).round().astype(int).T
    depth_m = view.depth_m[rows, columns]
    expected_m = np.linspace(depth_m[0], depth_m[-1], len(depth_m))
    in_front = view.ignored[rows, columns] | ((depth_m > 0) & (depth_m < expected_m * (1 - view.step / 2)))
    behind = depth_m > expected_m * (1 + view.step)
    return bool(in_front.sum() >= 2 and behind.sum() <= 1)
