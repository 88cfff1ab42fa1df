"""Whether the gap between two pieces is hidden from the camera, or seen to be open."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Ints, Mask, Points
from chronostream_memory.geometry.compiled import kernel
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.view import View

_SAMPLE = 150


def gap_is_hidden(first: Piece, second: Piece, view: View) -> bool:
    """In the picture, the shortest way between them runs behind something, and not through air."""
    lids_only = first.has_lid and second.has_lid
    here, there = (_sample(piece, lids_only, view) for piece in (first, second))
    in_front, behind = _between(here, there, view.depth_m, view.ignored, view.step)
    return in_front >= 2 and behind <= 1


def _sample(piece: Piece, lid_only: bool, view: View) -> Ints:
    lowest_m = piece.top_m - piece.tolerance_m if lid_only else -math.inf
    return _read_pixels(piece.pixels, piece.points, lowest_m, view.depth_m)


@kernel
def _read_pixels(pixels: Ints, points: Points, lowest_m: float, depth_m: DepthImage) -> Ints:
    """An even sample of the pixels above a height, less those with no reading of their own."""
    high = 0
    for i in range(len(points)):
        high += points[i, 2] > lowest_m
    sample, count, wait = np.empty((_SAMPLE, 2), np.int32), 0, 1
    for i in range(len(points)):
        wait -= points[i, 2] > lowest_m
        if wait == 0:
            sample[count, 0], sample[count, 1] = pixels[i, 0], pixels[i, 1]
            count, wait = count + (depth_m[pixels[i, 0], pixels[i, 1]] > 0), 1 + high // _SAMPLE
    return sample[:count]


@kernel
def _between(here: Ints, there: Ints, depth_m: DepthImage, ignored: Mask, step: float) -> tuple[int, int]:
    """How many pixels of the shortest line between two sets lie in front of that line, and behind it."""
    start, end, length = 0, 0, depth_m.size
    for i in range(len(here)):
        for j in range(len(there)):
            apart = abs(here[i, 0] - there[j, 0]) + abs(here[i, 1] - there[j, 1])
            if apart < length:
                start, end, length = i, j, apart
    in_front = behind = 0
    if len(here) and len(there):
        row, column, to_row, to_column = here[start, 0], here[start, 1], there[end, 0], there[end, 1]
        for place in range(length + 2):
            share = place / (length + 1)
            pixel = round(row + share * (to_row - row)), round(column + share * (to_column - column))
            expected_m = depth_m[row, column] + share * (depth_m[to_row, to_column] - depth_m[row, column])
            in_front += ignored[pixel] or 0 < depth_m[pixel] < expected_m * (1 - step / 2)
            behind += depth_m[pixel] > expected_m * (1 + step)
    return in_front, behind
