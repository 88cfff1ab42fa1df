"""The noun for a piece, from its shape and size."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_service.perception.geometric.pieces import Piece

LABELS = frozenset({"block", "box", "tray", "pad", "cup", "bowl", "ball", "cylinder", "object"})
BLOCK_M = 0.065
"""A block's section is at most this. A larger cuboid is a box."""
_PAD_M = 0.011
_WALL_M = 0.014
_SAMPLE = 400
_HEADINGS = np.array([(math.cos(angle), math.sin(angle)) for angle in np.radians(np.arange(0, 180, 5))])


def label_of(piece: Piece) -> str:
    height_m = piece.top_m - piece.bottom_m
    if piece.top_m < _PAD_M + piece.noise_m and piece.footprint.length_m > 4 * piece.top_m:
        return "pad"
    if _is_hollow(piece):
        shallow = height_m < 0.55 * piece.top.width_m
        if piece.top.is_round:
            return "bowl" if shallow else "cup"
        return "tray" if shallow else "box"
    points = piece.points[:: 1 + len(piece.points) // _SAMPLE].astype(np.float64)
    if not piece.has_lid and _is_ball(piece, points):
        return "ball"
    if is_round(piece):
        diameter_m = piece.footprint.length_m
        return "cup" if 0.062 < diameter_m < 0.13 and 0.6 < height_m / diameter_m < 1.7 else "cylinder"
    if _is_a_wall(piece) or not _is_cuboid(piece, points):
        return "object"
    return "block" if _is_block_sized(points, height_m) else "box"


def _is_a_wall(piece: Piece) -> bool:
    """Long and thinner than any block: one side of a tray that is mostly hidden."""
    outline, height_m = piece.footprint, piece.top_m - piece.bottom_m
    return outline.width_m < _WALL_M and height_m < 0.5 * outline.length_m


def _is_cuboid(piece: Piece, points: Floats) -> bool:
    """What is not its level top lies in two upright faces."""
    sides = points[np.abs(points[:, 2] - piece.top_m) > piece.tolerance_m, :2]
    if len(sides) < max(8, 0.15 * len(points)):
        return piece.has_lid
    allowed_m = 1.5 * piece.noise_m + 0.5 * piece.pixel_m + 0.025 * piece.footprint.length_m
    return _corner_error_m(sides, piece.support.eye[:2]) < allowed_m


def _is_hollow(piece: Piece) -> bool:
    """Its highest layer is a rim, with nothing of that height in the middle."""
    top = piece.top
    if piece.has_lid and piece.top_m - piece.bottom_m > 0.5 * top.width_m:
        return False
    if top.width_m < 0.04 or top.width_m < 0.75 * piece.footprint.width_m:
        return False
    middle_m = min(0.25 * top.width_m, 0.025)
    if (top.inset_m(piece.crown) > middle_m).mean() > 0.08:
        return False
    # The top edges of two faces are a rim too. But a block has nothing inside it, nor a far wall.
    inner = (top.inset_m(piece.points[:, :2]) > middle_m) & (
        piece.points[:, 2] < piece.top_m - piece.tolerance_m
    )
    return top.is_round or top.width_m > BLOCK_M or bool(inner.mean() > 0.15)


def _is_ball(piece: Piece, points: Floats) -> bool:
    """A sphere fits it better than a can or a cube, each with a flat top, would."""
    radius_m, gaps_m = _round_fit(points)
    fits_width = 0.75 < 2 * radius_m / max(piece.footprint.diameter_m, 1e-6) < 1.25
    if not fits_width or gaps_m.mean() > 0.05 * radius_m + 1.5 * piece.noise_m:
        return False
    lid_gaps_m = np.abs(points[:, 2] - piece.top_m)
    sides = lid_gaps_m > piece.tolerance_m
    if sides.sum() < 0.25 * len(points):
        return False
    xy = points[sides, :2]
    upright_m = min(_round_fit(xy)[1].sum(), _corner_error_m(xy, piece.support.eye[:2]) * len(xy))
    return bool(gaps_m.sum() < 0.85 * (upright_m + lid_gaps_m[~sides].sum()))


def is_round(piece: Piece) -> bool:
    """From above. A small top's corners blur, so there the sides decide: an arc, or two faces."""
    top, below_m = piece.top, piece.top_m - piece.tolerance_m - piece.points[:, 2]
    if top.length_m > 1.5 * top.width_m and piece.has_lid:
        return False
    sides = piece.points[(below_m > 0) & (below_m < 0.025) & (piece.points[:, 2] > piece.tolerance_m), :2]
    if len(sides) < 30 or (piece.has_lid and top.width_m > 30 * piece.pixel_m):
        return top.is_round and top.width_m > 12 * piece.pixel_m
    sides = sides[:: 1 + len(sides) // 200].astype(np.float64)
    radius_m, gaps_m = _round_fit(sides)
    fits_width = 0.75 < 2 * radius_m / max(top.diameter_m, 1e-6) < 1.25
    # At the size of a block, it takes clear evidence not to be one.
    small = piece.top_m - piece.bottom_m < BLOCK_M and top.width_m < BLOCK_M
    margin = (1.1 if top.is_round else 0.85) - 0.25 * small
    return fits_width and bool(gaps_m.mean() < margin * _corner_error_m(sides, piece.support.eye[:2]))


def _corner_error_m(xy: Floats, eye: Floats) -> float:
    """The points' mean distance from the best two faces at a right angle that `eye` could see."""
    centered = xy - xy.mean(axis=0)
    normals = _HEADINGS * np.sign(_HEADINGS @ (eye - xy.mean(axis=0)) + 1e-12)[:, None]
    reach = normals @ centered.T
    gaps = np.abs(reach - np.sort(reach, axis=1)[:, len(xy) * 87 // 100, None])
    return float(np.minimum(*np.split(gaps, 2)).mean(axis=1).min())


def _is_block_sized(points: Floats, height_m: float) -> bool:
    """A cube of a few centimetres, or a bar of such a section."""
    reach = np.sort(_HEADINGS @ points[:, :2].T, axis=1)
    trim = len(points) // 100
    across, along = np.split(reach[:, -1 - trim] - reach[:, trim], 2)
    # Of the rectangles round two visible faces, the one along them has the shortest diagonal.
    best = np.hypot(across, along).argmin()
    width_m, length_m = sorted((across[best], along[best]))
    _, middle_m, longest_m = sorted((width_m, length_m, height_m))
    if longest_m > 1.6 * middle_m:
        return bool(middle_m < BLOCK_M and longest_m < 0.4)
    return bool(longest_m < BLOCK_M or max(height_m, width_m) < BLOCK_M - 0.01)


def _round_fit(points: Floats) -> tuple[float, Floats]:
    """The radius of the best circle or sphere, and each point's distance from it."""
    centered = points - points.mean(axis=0)
    squares = np.einsum("ij,ij->i", centered, centered)
    center = np.linalg.solve(
        centered.T @ centered + 1e-12 * np.eye(points.shape[1]), centered.T @ squares / 2
    )
    radius_m = math.sqrt(squares.mean() + center @ center)
    return radius_m, np.abs(np.linalg.norm(centered - center, axis=1) - radius_m)
