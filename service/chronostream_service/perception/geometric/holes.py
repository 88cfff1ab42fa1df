"""Fills holes in the depth from their own patch, so that outlines have no bites out of them."""

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel

_WIDEST_HOLE_PX = 30


def filled(depth_m: DepthImage, patches: NDArray[np.int32], wanted: Mask) -> DepthImage:
    """Each hole is bridged along its row or its column, whichever is shorter."""
    full = depth_m.copy()
    holes = np.flatnonzero(depth_m == 0)
    holes = holes[wanted.take(patches.take(holes))]
    spans = np.full(depth_m.size, _WIDEST_HOLE_PX + 1, np.uint8)
    height, width = depth_m.shape
    rows = holes // width
    columns = holes - rows * width
    for places, length, stride in ((columns, width, 1), (rows, height, width)):
        _bridge(depth_m.ravel(), patches.ravel(), holes, places, length, stride, full.ravel(), spans)
    return full


@kernel
def _bridge(
    depth_m: Floats,
    patches: Ints,
    holes: Ints,
    places: Ints,
    length: int,
    stride: int,
    full: Floats,
    spans: Ints,
) -> None:
    """Along lines of `length` pixels that lie `stride` apart. `places` are the holes' in their lines."""
    for hole in range(len(holes)):
        start, place = holes[hole], places[hole]
        patch, before = patches[start], start - stride
        if not 2 <= place < length - 2 or (place > 2 and depth_m[before] == 0 and patches[before] == patch):
            continue
        span, after = 1, start + stride
        while place + span < length - 2 and depth_m[after] == 0 and patches[after] == patch:
            span, after = span + 1, after + stride
        before_m = depth_m[before] if patches[before] == patch else 0.0
        after_m = depth_m[after] if patches[after] == patch else 0.0
        if before_m and after_m:
            for index in range(span):
                pixel = start + index * stride
                if span < spans[pixel]:
                    spans[pixel] = span
                    full[pixel] = before_m + (after_m - before_m) * (index + 1) / (span + 1)
        elif before_m or after_m:
            # At the patch's edge, its slope is carried on for one pixel.
            pixel = start if before_m else after - stride
            inner = before - stride if before_m else after + stride
            if full[pixel] == 0 and patches[inner] == patch and depth_m[inner] > 0:
                full[pixel] = 2 * (before_m + after_m) - depth_m[inner]
