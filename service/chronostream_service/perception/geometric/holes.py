"""Fills holes in the depth from their own patch, so that outlines have no bites out of them."""

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel

_WIDEST_HOLE_PX = 30


@kernel
def filled(depth_m: DepthImage, patches: NDArray[np.int32], wanted: Mask) -> DepthImage:
    """Each hole is bridged along its row or its column, whichever is shorter."""
    full = depth_m.copy()
    spans = np.full(depth_m.shape, _WIDEST_HOLE_PX + 1, np.uint8)
    for row in range(depth_m.shape[0]):
        _fill_line(depth_m[row], patches[row], wanted, full[row], spans[row])
    for column in range(depth_m.shape[1]):
        _fill_line(depth_m[:, column], patches[:, column], wanted, full[:, column], spans[:, column])
    return full


@kernel
def _fill_line(depth_m: Floats, patches: Ints, wanted: Mask, full: Floats, spans: Ints) -> None:
    end = 2
    while end < len(depth_m) - 2:
        start, patch = end, patches[end]
        end += 1
        if depth_m[start] > 0 or not wanted[patch]:
            continue
        while end < len(depth_m) - 2 and depth_m[end] == 0 and patches[end] == patch:
            end += 1
        before_m = depth_m[start - 1] if patches[start - 1] == patch else 0
        after_m = depth_m[end] if patches[end] == patch else 0
        if before_m and after_m:
            for index in range(start, end):
                if end - start < spans[index]:
                    spans[index] = end - start
                    full[index] = before_m + (after_m - before_m) * (index - start + 1) / (end - start + 1)
        elif before_m or after_m:
            # At the patch's edge, its slope is carried on for one pixel.
            index, inner = (start, start - 2) if before_m else (end - 1, end + 1)
            if full[index] == 0 and patches[inner] == patch and depth_m[inner] > 0:
                full[index] = 2 * (before_m + after_m) - depth_m[inner]
