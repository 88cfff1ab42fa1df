"""Reading masks, which are C-contiguous, and most of a keyframe's bytes."""

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.geometry.compiled import Scalar, kernel, subroutine


def bounds(mask: Mask) -> tuple[int, int, int, int]:
    """The left, top, right and bottom, the last two excluded. All are 0 where there is no pixel."""
    if not len(rows := np.flatnonzero(mask.any(axis=1))):
        return 0, 0, 0, 0
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[top:bottom].any(axis=0))
    return int(columns[0]), top, int(columns[-1]) + 1, bottom


@kernel
def covered_cells(
    mask: Mask,
    window: tuple[int, int, int, int],
    placement: tuple[float, float, float, float],
    cells: int,
    least: float,
) -> Mask:
    """The cells of a grid over the picture of which a mask covers more than `least`, row by row.

    `window` is the part of the mask to read, as `bounds` gives it. `placement` holds that part's left and
    top, and a pixel's width and height, as fractions of the picture. A thing smaller than a cell keeps its
    best one, or the model would be shown nothing of it.
    """
    left, top, right, bottom = window
    sums, pixels = np.zeros((cells, right - left), np.int32), np.zeros(cells * cells, np.int32)
    for i in range(bottom - top):
        row = min(cells - 1, max(0, int((placement[1] + (i + 0.5) * placement[3]) * cells)))
        _add(sums[row], mask[top + i][left:right])
    most = 0
    for j in range(right - left):
        column = min(cells - 1, max(0, int((placement[0] + (j + 0.5) * placement[2]) * cells)))
        for row in range(cells):
            pixels[row * cells + column] += sums[row, j]
    for cell in range(len(pixels)):
        most = max(most, pixels[cell])
    covered, share = np.zeros(len(pixels), np.bool_), placement[2] * placement[3] * cells * cells
    for cell in range(len(pixels)):
        covered[cell] = pixels[cell] * share > least or pixels[cell] == most
    return covered


def sampled(picture: NDArray[Scalar], ys: Floats, xs: Floats) -> NDArray[Scalar]:
    """A mask or a picture at a grid's fractions of its height and width."""
    height, width = picture.shape[:2]
    rows, columns = (ys * height).astype(np.intp), (xs * width).astype(np.intp)
    return np.asarray(picture.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip"))


@subroutine
def _add(sums: Ints, row: Mask) -> None:
    for j in range(len(row)):
        sums[j] += row[j]
