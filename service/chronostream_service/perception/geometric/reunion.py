"""Joins the parts of one thing that something in front of it, a hole or a stain has cut apart."""

import math

import numpy as np

from chronostream_service.perception.geometric.gaps import gap_is_hidden
from chronostream_service.perception.geometric.joining import compared
from chronostream_service.perception.geometric.outlines import Outline
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M
from chronostream_service.perception.geometric.supports import FLAT_M
from chronostream_service.perception.geometric.view import View

_WIDEST_GAP_M = 0.1
_WIDEST_CHIP_M = 0.014
_STAINED_TINT = 0.45
"""How far JPEG and blur may carry a scrap's tint towards its neighbour's."""


def reunited(pieces: list[Piece], view: View) -> list[Piece]:
    colors = np.array([piece.color for piece in pieces], np.float32).reshape(-1, 3)
    alike, gaps = compared(colors, *np.indices((len(pieces),) * 2).reshape(2, -1))
    same, akin = (
        each.reshape(len(pieces), len(pieces)).tolist() for each in (alike, alike | (gaps < _STAINED_TINT))
    )
    wholes: dict[int, Piece] = {}
    for index, piece in enumerate(pieces):
        for key, whole in wholes.items():
            if akin[index][key] and _are_one(whole, piece, same[index][key], view):
                wholes[key] = whole.joined(piece)
                break
        else:
            wholes[index] = piece
    return list(wholes.values())


def _are_one(first: Piece, second: Piece, same_color: bool, view: View) -> bool:
    one, other = first.footprint, second.footprint
    reach_m = (one.length_m + other.length_m) / 2 + _WIDEST_GAP_M * same_color
    if first.support is not second.support or math.dist(one.center, other.center) > reach_m:
        return False
    small, large = (first, second) if len(first.pixels) <= len(second.pixels) else (second, first)
    could_be_a_chip = _could_be_a_chip_of(large, small)
    if not (same_color or could_be_a_chip):
        return False
    both = Outline(np.concatenate([large.footprint.hull, small.footprint.hull]))
    if could_be_a_chip and _is_chip_of(large, small, both):
        return True
    return same_color and (
        _fit_in_one_cube(large, small, both)
        or _are_walls_of_one(large, small, both)
        or (
            (_continues(large, small, both) or _share_a_rim(large, small))
            and gap_is_hidden(large, small, view)
        )
    )


def _could_be_a_chip_of(large: Piece, small: Piece) -> bool:
    """By size and height, which are known without their joint outline."""
    return (
        len(small.pixels) < 0.25 * len(large.pixels)
        and large.bottom_m - _slack_m(large) < small.bottom_m
        and small.top_m < large.top_m + _slack_m(large)
    )


def _is_chip_of(large: Piece, small: Piece, both: Outline) -> bool:
    """A scrap within the larger's bounds, which a hole, a steep angle or a neighbour's colour cut loose."""
    slack_m = _slack_m(large)
    return both.diameter_m < large.footprint.diameter_m + 2 * slack_m and (
        small.footprint.width_m < _WIDEST_CHIP_M + slack_m / 2 or not small.has_lid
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
    rim = Outline(np.concatenate(crowns))
    on_rim = all((rim.inset_m(crown) < 0.008 + _slack_m(large)).mean() > 0.85 for crown in crowns)
    return on_rim and rim.width_m > BLOCK_M


def _is_whole_cube(piece: Piece) -> bool:
    sides = (piece.top.length_m, piece.top.width_m, piece.top_m - piece.bottom_m)
    return max(sides) < 1.25 * min(sides)
