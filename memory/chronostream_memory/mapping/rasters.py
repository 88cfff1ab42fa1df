"""Morphology on arrays that are indexed [x, y] over a floor."""

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask


def grown(mask: Mask, side: int = 3) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)) > 0


def closed(mask: Mask, side: int) -> Mask:
    padded = np.pad(mask, side).view(np.uint8)
    result = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    return result[side:-side, side:-side] > 0


def opened(mask: Mask, side: int) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > 0


def spread_of(values: Floats, side: int) -> Floats:
    """The greatest less the least, in a square round each cell."""
    return np.asarray(
        cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)), np.float32
    )


def pieces_of(mask: Mask, least_cells: float = 1) -> Ints:
    """Numbers the connected pieces that are large enough."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
    pieces = np.asarray(labels, np.int32)
    return np.where(stats[:, cv2.CC_STAT_AREA][pieces] >= least_cells, pieces, 0).astype(np.int32)


def pieces_with(pieces: Ints, marks: Mask, least_cells: float = 1) -> Mask:
    """The whole of each piece that holds enough marked cells."""
    counts = np.bincount(pieces[marks], minlength=pieces.max() + 1)
    counts[0] = 0
    chosen: Mask = (counts >= least_cells)[pieces]
    return chosen


def without_holes(mask: Mask, most_cells: float) -> Mask:
    blank = np.pad(~mask, 1, constant_values=True)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(blank.view(np.uint8), connectivity=4)
    hole = (stats[:, cv2.CC_STAT_AREA][pieces.astype(np.intp)] < most_cells) & (pieces != pieces[0, 0])
    filled: Mask = mask | hole[1:-1, 1:-1]
    return filled


def distance_from(mask: Mask) -> Floats:
    """In cells."""
    return np.asarray(
        cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32
    )


def nearest_values(values: Floats, known: Mask) -> Floats:
    """For each cell, the value at the nearest known one. There must be one."""
    _, labels = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = np.asarray(labels, np.intp)
    table = np.zeros(nearest.max() + 1, values.dtype)
    table[nearest[known]] = values[known]
    return table[nearest]


def nonzero_around(grid: Ints | Mask, cell: Ints, radius: int) -> Ints:
    low, high = np.maximum(cell - radius, 0), np.maximum(cell + radius + 1, 0)
    cells: Ints = np.argwhere(grid[low[0] : high[0], low[1] : high[1]]) + low
    return cells
