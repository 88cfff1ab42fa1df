"""The noun for a piece, from its shape and size."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_service.perception.geometric.pieces import Piece

LABELS = frozenset({"block", "box", "tray", "pad", "cup", "bowl", "ball", "cylinder", "object"})
BLOCK_M = 0.064
"""A block's section is at most this. A larger cuboid is a box."""
_PAD_M = 0.011
_SAMPLE = 400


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
    slack_m = piece.tolerance_m + piece.pixel_m
    sides = points[
        (points[:, 2] < piece.top_m - piece.tolerance_m) & (points[:, 2] > piece.bottom_m + slack_m)
    ]
    if _is_ball(piece, points):
        return "ball"
    if _is_cylinder(piece, sides):
        diameter_m = piece.footprint.length_m
        return "cup" if 0.062 < diameter_m < 0.13 and 0.6 < height_m / diameter_m < 1.7 else "cylinder"
    if _is_block_sized(piece, height_m):
        return "block"
    on_faces = piece.footprint.inset_m(sides[:, :2]) < 2 * slack_m
    return "box" if (~on_faces).sum() < 0.15 * len(points) else "object"


def _is_hollow(piece: Piece) -> bool:
    """Its highest layer is a rim, with nothing of that height in the middle."""
    top = piece.top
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
    radius_m, error_m = _round_fit(points)
    fits_width = 0.75 < 2 * radius_m / max(piece.footprint.length_m, 1e-6) < 1.25
    flat_share = len(piece.crown) / len(piece.points)
    has_cap = piece.top.length_m < 0.85 * piece.footprint.length_m and flat_share < 0.6
    return fits_width and has_cap and error_m < 0.035 * radius_m + 1.2 * piece.noise_m


def _is_cylinder(piece: Piece, sides: Floats) -> bool:
    """A round top is enough for a large one. A small cube's corners blur, so there the sides must agree."""
    if not piece.top.is_round:
        return False
    if piece.top.width_m > 25 * piece.pixel_m:
        return True
    if len(sides) < 20:
        return piece.top.width_m > BLOCK_M
    radius_m, error_m = _round_fit(sides[:, :2])
    return 0.8 < 2 * radius_m / piece.top.width_m < 1.25 and error_m < 0.03 * radius_m + 1.3 * piece.noise_m


def _is_block_sized(piece: Piece, height_m: float) -> bool:
    _, middle, longest = sorted((piece.top.length_m, piece.top.width_m, height_m))
    if longest > 1.6 * middle:
        return middle < BLOCK_M and piece.footprint.width_m < BLOCK_M + 0.01 and longest < 0.4
    return longest < BLOCK_M or (height_m < BLOCK_M - 0.01 and piece.top.width_m < BLOCK_M - 0.01)


def _round_fit(points: Floats) -> tuple[float, float]:
    """The radius of the best circle or sphere, and the points' typical distance from it."""
    centered = points - points.mean(axis=0)
    squares = np.einsum("ij,ij->i", centered, centered)
    center = np.linalg.solve(
        centered.T @ centered + 1e-12 * np.eye(points.shape[1]), centered.T @ squares / 2
    )
    radius_m = math.sqrt(squares.mean() + center @ center)
    return radius_m, float(np.linalg.norm(centered - center, axis=1).std())
