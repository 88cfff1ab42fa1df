"""Joins the parts of one thing that something in front of it cuts in two."""

import numpy as np

from chronostream_service.perception.geometric.groups import alike
from chronostream_service.perception.geometric.pieces import Outline, Piece
from chronostream_service.perception.geometric.view import View

_WIDEST_GAP_M = 0.1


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
    if len(first.pixels) < len(second.pixels):
        first, second = second, first
    reach_m = (first.footprint.length_m + second.footprint.length_m) / 2 + _WIDEST_GAP_M
    if np.hypot(*(first.footprint.center - second.footprint.center)) > reach_m:
        return False
    return _continues(first, second) and _gap_is_hidden(first, second, view)


def _continues(large: Piece, small: Piece) -> bool:
    """Together they are no taller and no wider than the larger, and they are not two whole cubes."""
    if (
        small.top_m > large.top_m + 2 * large.tolerance_m
        or small.top_m < large.bottom_m + large.tolerance_m / 2 < 1
    ):
        flat = max(large.top_m, small.top_m) < 0.012
        if not flat:
            return False
    if _is_whole_cube(large) and _is_whole_cube(small):
        return False
    both = Outline.of(np.concatenate([large.points[:, :2], small.points[:, :2]]))
    slack_m = 2 * large.tolerance_m + large.pixel_m
    if both.length_m < large.footprint.length_m * 1.15 + slack_m and not _is_whole_cube(small):
        return True
    same_top = abs(small.top_m - large.top_m) < 2 * large.tolerance_m
    return same_top and any(
        abs(both.width_m - side_m) < slack_m for side_m in (large.footprint.width_m, large.footprint.length_m)
    )


def _is_whole_cube(piece: Piece) -> bool:
    sides = (piece.top.length_m, piece.top.width_m, piece.top_m - piece.bottom_m)
    return max(sides) < 1.25 * min(sides)


def _gap_is_hidden(first: Piece, second: Piece, view: View) -> bool:
    """The shortest way across the picture from one to the other runs behind something, and not through air."""
    width = view.intrinsics.width
    here, there = (
        np.column_stack(np.divmod(piece.pixels[:: 1 + len(piece.pixels) // 150], width))
        for piece in (first, second)
    )
    distances = np.abs(here[:, None] - there).sum(axis=2)
    start, end = np.unravel_index(distances.argmin(), distances.shape)
    rows, columns = np.linspace(here[start], there[end], distances.min() + 2).round().astype(int).T
    depth_m = view.depth_m[rows, columns]
    expected_m = np.linspace(depth_m[0], depth_m[-1], len(depth_m))
    in_front = view.ignored[rows, columns] | ((depth_m > 0) & (depth_m < expected_m * (1 - view.step / 2)))
    behind = depth_m > expected_m * (1 + view.step)
    return in_front.sum() >= 2 and behind.sum() <= 1
