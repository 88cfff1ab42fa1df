"""Points seen from above, as cells of a picture that OpenCV can work on."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints
from chronostream_memory.geometry.compiled import kernel

BORDER = 8
"""The first row and column that hold a point."""


def on_a_grid(points: Floats, cell_m: float) -> tuple[Ints, tuple[int, int], Floats]:
    """Each point's column and row, the shape of a grid round them all, and its corner's x and y."""
    cells = np.empty((len(points), 2), np.int32)
    rows, columns, x, y = _find_cells(points, np.float32(cell_m), cells)
    return cells, (rows, columns), np.array([x, y])


@cache
def disc(diameter: int) -> NDArray[np.uint8]:
    shape = cv2.MORPH_ELLIPSE if diameter > 3 else cv2.MORPH_RECT
    return np.asarray(cv2.getStructuringElement(shape, (diameter, diameter)), np.uint8)


@kernel
def _find_cells(points: Floats, cell_m: np.float32, cells: Ints) -> tuple[int, int, float, float]:
    least_x, least_y = points[0, 0], points[0, 1]
    for index in range(len(points)):
        least_x, least_y = min(least_x, points[index, 0]), min(least_y, points[index, 1])
    rows = columns = 0
    for index in range(len(points)):
        column = int((points[index, 0] - least_x) / cell_m) + BORDER
        row = int((points[index, 1] - least_y) / cell_m) + BORDER
        cells[index, 0], cells[index, 1] = column, row
        rows, columns = max(rows, row), max(columns, column)
    return rows + BORDER, columns + BORDER, least_x - BORDER * cell_m, least_y - BORDER * cell_m
