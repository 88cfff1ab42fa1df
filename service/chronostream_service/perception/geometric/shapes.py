"""The noun for a piece, from its shape and size."""

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_service.perception.geometric.colors import PLAIN
from chronostream_service.perception.geometric.fits import corner_error_m, round_fit, section_m
from chronostream_service.perception.geometric.pieces import Piece

LABELS = frozenset({"block", "box", "tray", "pad", "cup", "bowl", "ball", "cylinder", "object"})
BLOCK_M = 0.065
"""A block's section is at most this. A larger cuboid is a box."""
_PAD_M = 0.011
_WALL_M = 0.014
_LARGEST_M = 0.6


def label_of(piece: Piece) -> str:
    if not piece.is_measured or piece.size_m > _LARGEST_M:
        return "object"
    height_m, rise_m = piece.height_m, piece.top_m - piece.support_m
    if rise_m < _PAD_M + piece.noise_m and piece.footprint.length_m > 4 * rise_m:
        is_whole = piece.is_painted or piece.cloud.solidity(piece.pixels) > 0.8
        return "pad" if is_whole and piece.footprint.width_m > 0.03 else "object"
    if _is_hollow(piece):
        shallow = height_m < 0.55 * piece.top.width_m
        if piece.top.is_round:
            return "bowl" if shallow else "cup"
        return "tray" if shallow else "box"
    points = piece.points
    if not piece.has_lid and is_ball(piece, points):
        return "ball"
    if is_round(piece):
        diameter_m = piece.footprint.length_m
        is_upturned = (
            piece.tint_spread < PLAIN and 0.062 < diameter_m < 0.13 and 0.6 < height_m / diameter_m < 1.5
        )
        return "cup" if is_upturned else "cylinder"
    if _is_a_wall(piece) or not _is_cuboid(piece, points):
        return "object"
    small = max(piece.footprint.diameter_m, height_m) < BLOCK_M
    if small or _is_block_sized(points, height_m):
        return "block" if piece.tint_spread < 2 * PLAIN else "object"
    return "box"


def _is_a_wall(piece: Piece) -> bool:
    """Long and thinner than any block: one side of a tray that is mostly hidden."""
    outline, height_m = piece.footprint, piece.height_m
    return outline.width_m < _WALL_M and height_m < 0.5 * outline.length_m


def _is_cuboid(piece: Piece, points: Floats) -> bool:
    """What is not its level top lies in two upright faces."""
    sides = points.compress(np.abs(points[:, 2] - piece.top_m) > piece.tolerance_m, axis=0)
    if len(sides) < max(8, 0.15 * len(points)):
        return piece.has_lid
    allowed_m = 1.5 * piece.noise_m + 0.5 * piece.pixel_m + 0.025 * piece.footprint.length_m
    return bool(corner_error_m(sides) < allowed_m)


def _is_hollow(piece: Piece) -> bool:
    """Its highest layer is a rim, with nothing of that height in the middle."""
    top = piece.top
    if piece.has_lid and piece.height_m > 0.5 * top.width_m:
        return False
    if top.width_m < 0.04 or top.width_m < 0.75 * piece.footprint.width_m:
        return False
    middle_m = min(0.25 * top.width_m, 0.025)
    if np.count_nonzero(top.inset_m(piece.crown) > middle_m) > 0.08 * len(piece.crown):
        return False
    if top.is_round or top.width_m > BLOCK_M:
        return True
    # The top edges of two faces are a rim too. But a block has nothing inside it, nor a far wall.
    inner = (top.inset_m(piece.points) > middle_m) & (piece.points[:, 2] < piece.top_m - piece.tolerance_m)
    return bool(np.count_nonzero(inner) > 0.15 * len(inner))


def is_ball(piece: Piece, points: Floats) -> bool:
    """A sphere fits it better than a can or a cube, each with a flat top, would."""
    radius_m, gap_m = round_fit(points, 3)
    fits_width = 0.75 < 2 * radius_m / max(piece.footprint.diameter_m, 1e-6) < 1.25
    is_squat = piece.height_m < 0.5 * piece.footprint.length_m
    if is_squat or not fits_width or gap_m > 0.05 * radius_m + 1.5 * piece.noise_m:
        return False
    lid_gaps_m = np.abs(points[:, 2] - piece.top_m)
    below = lid_gaps_m > piece.tolerance_m
    sides = points.compress(below, axis=0)
    if len(sides) < 0.25 * len(points):
        return False
    # What the sides would have to miss their upright shape by, on average.
    least_m = (gap_m * len(points) / 0.85 - float(lid_gaps_m[~below].sum())) / len(sides)
    return round_fit(sides, 2)[1] > least_m and corner_error_m(sides) > least_m


def is_round(piece: Piece) -> bool:
    """From above. A small top's corners blur, so there the sides decide: an arc, or two faces."""
    top = piece.top
    if top.length_m > 1.5 * top.width_m and piece.has_lid:
        return False
    if top.width_m > 30 * piece.pixel_m and piece.has_lid:
        return top.is_round
    heights_m, under_top_m = piece.points[:, 2].copy(), piece.top_m - piece.tolerance_m
    lowest_m = max(under_top_m - 0.025, piece.support_m + piece.tolerance_m)
    below = ((heights_m < under_top_m) & (heights_m > lowest_m)).nonzero()[0]
    if len(below) < 30:
        return top.is_round and top.width_m > 12 * piece.pixel_m
    sides = piece.points.take(below[:: 1 + len(below) // 200], axis=0)
    radius_m, gap_m = round_fit(sides, 2)
    fits_width = 0.75 < 2 * radius_m / max(top.diameter_m, 1e-6) < 1.25
    # At the size of a block, it takes clear evidence not to be one.
    small = piece.height_m < BLOCK_M and top.width_m < BLOCK_M
    margin = (1.1 if top.is_round else 0.85) - 0.25 * small
    return fits_width and gap_m < margin * corner_error_m(sides)


def _is_block_sized(points: Floats, height_m: float) -> bool:
    """A cube of a few centimetres, or a bar of such a section."""
    width_m, length_m = section_m(points)
    _, middle_m, longest_m = sorted((width_m, length_m, height_m))
    if longest_m > 1.6 * middle_m:
        return middle_m < BLOCK_M and longest_m < 0.4
    return longest_m < BLOCK_M or max(height_m, width_m) < BLOCK_M - 0.01
