"""Tells apart cuboids of one paint that touch, by the shape that they have from above."""

from collections.abc import Iterator

import numpy as np

from chronostream_memory.geometry.arrays import Points
from chronostream_service.perception.geometric.colors import PLAIN
from chronostream_service.perception.geometric.fits import Outline
from chronostream_service.perception.geometric.foreground import Cue
from chronostream_service.perception.geometric.images import Blobs, closed, dilated, nearest, opened
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M, is_round

_SMALLEST_CUBE_M, _LARGEST_M = 0.018, 0.4
_RIM_M, _WIDEST_ROUND_M = 0.01, 0.11
_LEAST_PX = 16
_STOREY_SHARES = (0.87, 1.05)
"""A cube's height over its top's width, which is measured a little large. Any taller is a carton."""
_DIRECTIONS = (
    np.exp(1j * np.radians(np.arange(0, 360, 10))).astype(np.complex64).view(np.float32).reshape(-1, 2)
)


def split(piece: Piece) -> list[Piece]:
    if not (
        piece.shares[Cue.HOLE] < 0.25 and piece.is_measured and piece.is_painted and piece.size_m < _LARGEST_M
    ):
        return [piece]
    # The top of an apple would pass for a cube's lid.
    is_domed = piece.footprint.length_m < _WIDEST_ROUND_M and not piece.has_lid
    solids = [piece] if is_domed else _by_lids(piece)
    return [cube for solid in solids for column in _in_a_row(solid) for cube in _unstacked(column)]


def _by_lids(piece: Piece) -> Iterator[Piece]:
    """Its highest level faces own what lies straight below them. The rest is what they stand on or in."""
    is_tall = piece.top_m - piece.support_m > _SMALLEST_CUBE_M
    if not (is_tall and piece.footprint.length_m > 3 * _SMALLEST_CUBE_M):
        yield piece
        return
    points = _points(piece)
    below = points[:, 2] < piece.top_m - 1.2 * piece.tolerance_m
    lids = _lids(piece, points[~below & (points[:, 2] < piece.top_m + 1.2 * piece.tolerance_m)])
    insets_m = np.array([lid.inset_m(points) for lid in lids] or [np.zeros(len(points))])
    owners, beyond_m = insets_m.argmax(axis=0), -insets_m.max(axis=0) - piece.tolerance_m
    outside = beyond_m > piece.pixel_m / 2
    is_lower = np.count_nonzero(outside & ~below) < 0.15 * np.count_nonzero(~below)
    far = below & (beyond_m > _RIM_M)
    is_broad = far.sum() > max(2 * _LEAST_PX, 0.4 * outside.sum()) and Outline(points[far]).length_m > BLOCK_M
    if is_lower and is_broad:
        # No higher than the rest's own rim, a point must be well under a lid to belong to it.
        is_low = points[:, 2] < np.percentile(points[far, 2], 90) + piece.tolerance_m
        owners[beyond_m > np.where(is_low, -piece.tolerance_m / 2, _RIM_M)] = -1
    for owner in np.unique(owners):
        if (part := piece.part(owners == owner)).is_measured:
            yield from _by_lids(part) if owner < 0 else [part]


def _lids(piece: Piece, layer: Points) -> list[Outline]:
    """The stretches of its highest layer that are broader than a rim. Unless each is square, they are one."""
    crown, cell_m = piece.on_top(layer), max(piece.pixel_m, piece.top_pixel_m2 / piece.pixel_m / 2, 0.002)
    cells = tuple(np.rint((crown - crown.min(axis=0)) / cell_m).astype(int).T + 4)
    grid = np.zeros([each.max() + 5 for each in cells], bool)
    grid[cells] = True
    parts = Blobs(dilated(opened(closed(grid, 1), max(1, round(_RIM_M / 2 / cell_m))), 1)).numbers[cells]
    if (parts == 0).mean() > 0.3:
        return []
    lids = [Outline(crown[parts == part]) for part in np.unique(parts[parts > 0])]
    if not all(_SMALLEST_CUBE_M < lid.width_m > 0.75 * lid.length_m for lid in lids):
        lids = [Outline(crown[parts > 0])]
    is_filled = len(crown) * piece.top_pixel_m2 > 0.5 * sum(lid.length_m * lid.width_m for lid in lids)
    return lids if is_filled and lids[0].width_m > _SMALLEST_CUBE_M else []


def _in_a_row(piece: Piece) -> Iterator[Piece]:
    """Cubes of one height that touch askew, or out of line, take up less room apart than together."""
    side_m = min(piece.top_m - piece.support_m if piece.is_standing else piece.height_m, BLOCK_M)
    is_long = side_m > _SMALLEST_CUBE_M and piece.top.length_m > 1.6 * side_m and piece.has_lid
    least_m2, cut = 0.9 * piece.top.area_m2, None
    for direction in _DIRECTIONS if is_long else ():
        along_m = piece.crown @ direction
        first = along_m < (limit_m := along_m.min() + side_m)
        if min(first.sum(), (~first).sum()) < _LEAST_PX or along_m[~first].min() > limit_m + 0.6 * side_m:
            continue
        cube, rest = Outline(piece.crown[first]), Outline(piece.crown[~first])
        fits = min(cube.width_m, rest.width_m) > 0.75 * side_m and cube.length_m < 1.25 * side_m
        if fits and cube.area_m2 + rest.area_m2 < least_m2:
            least_m2, cut = cube.area_m2 + rest.area_m2, (direction, limit_m + piece.pixel_m / 2)
    if cut is not None:
        first = _points(piece)[:, :2] @ cut[0] < cut[1]
        if (end := piece.part(first)).is_measured and (others := piece.part(~first)).is_measured:
            yield from (end, *_in_a_row(others))
            return
    yield piece


def _unstacked(piece: Piece) -> list[Piece]:
    """A column with a small square top, a whole number of its widths tall, is a tower of cubes."""
    top, standing_m = piece.top, piece.top_m - piece.support_m
    side_m = (top.length_m + top.width_m) / 2 - 2 * piece.noise_m
    is_square = top.length_m < 1.35 * top.width_m and _SMALLEST_CUBE_M < side_m < BLOCK_M
    # From afar a small can is as square as a cube, but it has print on it.
    is_plain = piece.tint_spread < PLAIN
    if not (is_square and is_plain) or piece.height_m < 1.4 * side_m or not piece.has_lid or is_round(piece):
        return [piece]
    # Its foot may be hidden, so it is measured from the support as well.
    for height_m in (standing_m,) if piece.is_standing else (piece.height_m, standing_m):
        count = round(height_m / side_m)
        if count > 1 and _STOREY_SHARES[0] < height_m / count / side_m < _STOREY_SHARES[1]:
            levels = np.clip((piece.top_m - _points(piece)[:, 2]) * count // height_m, 0, count - 1)
            return [piece.part(levels == level) for level in np.unique(levels)]
    return [piece]


def _points(piece: Piece) -> Points:
    """One for each pixel. A hole has that of the nearest pixel that was read."""
    places = tuple((piece.places - piece.places.min(axis=0)).T)
    sources = np.zeros([each.max() + 1 for each in places], int)
    sources[places] = piece.pixels * (piece.cloud.depth_m[piece.pixels] > 0)
    return np.asarray(piece.cloud.points[sources.take(nearest(sources > 0)[places])])
