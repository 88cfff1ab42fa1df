"""Which points of a detection belong to the object. All arrays are over one H×W grid of samples."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.planes import flat_cells, levels

_FEWEST_ON_TOP, _TOP_SHARE = 8, 0.05
_SUPPORT_SHARE = 0.06
"""Of the band round a box, which a level surface must fill to be a support."""
_CENTRAL = 0.3
_SPILL_WEIGHT = 1.5
_FEWEST_IN_PART, _PART_SHARE = 3, 0.04
"""A smaller part of a mask, beside its largest, is a speck."""
_CORE_SHARE = 0.1
_DEEPEST = 0.8
"""How far a part may lie before or behind the largest, as a share of the mask's diagonal."""


def main_parts(
    depths: Floats, masked: Mask, core: Mask, gap: tuple[float, float], spacing_rad: float
) -> Mask:
    """A mask less its specks, its parts far before or behind, and those that lie along its outline alone."""
    parts, sizes, part_depths = _connected_parts(depths, masked, *gap)
    if len(sizes) <= 2:
        return masked
    cored = np.bincount(parts[core & masked], minlength=len(sizes))
    main = int((cored if cored.any() else sizes).argmax())
    across_m = (
        spacing_rad * math.hypot(masked.any(axis=0).sum(), masked.any(axis=1).sum()) * part_depths[main]
    )
    kept = (sizes >= max(_FEWEST_IN_PART, _PART_SHARE * sizes[main])) & (cored >= _CORE_SHARE * sizes)
    kept &= np.abs(part_depths - part_depths[main]) < _DEEPEST * across_m
    kept[main] = True
    return np.asarray(kept[parts])


def top_within_box(points: Floats, depths: Floats, boxed: Mask, tolerance_m: float) -> Mask:
    """A table in a box: its top alone, since the box is full of the chairs around it and the things on it."""
    flat = flat_cells(points, depths) & boxed
    tops = levels(points[flat], tolerance_m, max(_FEWEST_ON_TOP, int(_TOP_SHARE * boxed.sum())), 1)
    on_top: Mask = boxed & (np.abs(points[..., 2] - tops[0].z_m) < tolerance_m) if tops else boxed
    return on_top


def without_supports(points: Floats, depths: Floats, free: Mask, around: Mask, tolerance_m: float) -> Mask:
    """`free` less the level surfaces that run on into `around`, a band outside the box."""
    flat = flat_cells(points, depths)
    for support in levels(
        points[flat & around & free], tolerance_m, int(_SUPPORT_SHARE * around.sum()) + 4, 2
    ):
        free = free & (np.abs(points[..., 2] - support.z_m) > tolerance_m)
    return free


def middle_of(boxed: Mask) -> Mask:
    return boxed & (_centrality(boxed) > _CENTRAL)


def within_box(
    depths: Floats, standing: Mask, boxed: Mask, around: Mask, gap: tuple[float, float], most_spill: float
) -> Mask:
    """The connected part of `standing` that is near, central, and ends at the box's edges.

    There is none if it fills more of the band `around` than `most_spill` times what it fills of the box.
    """
    centrality = _centrality(boxed)
    parts, sizes, _ = _connected_parts(depths, standing, *gap)
    if (count := len(sizes) - 1) == 0:
        return standing
    inner = np.where(boxed, parts, 0)
    sizes, part_depths = _sizes_and_depths(inner, depths, count)
    central = np.bincount(inner.ravel(), centrality.ravel(), count + 1)
    spill = np.bincount(parts[around], minlength=count + 1) / max(1, around.sum())
    filled = sizes / max(1, boxed.sum())
    score = central * filled / (filled + _SPILL_WEIGHT * spill + 1e-9) / np.maximum(part_depths, 0.1) ** 2
    score[0] = 0
    best = score.argmax()
    chosen: Mask = (inner == best) & (inner > 0) & (spill[best] <= most_spill * filled[best])
    return chosen


@kernel
def _connected_parts(depths: Floats, keep: Mask, gap_m: float, gap_per_m: float) -> tuple[Ints, Ints, Floats]:
    """Numbers, from 1, the parts whose neighbouring depths run on. Also gives their sizes and mean depths."""
    height, width = depths.shape
    # In one row with a border, so that a neighbour is an offset. What is out, or taken, is infinitely far.
    pitch = width + 1
    waiting = np.empty((height + 2) * pitch + 1, np.float32)
    for place in range(len(waiting)):
        waiting[place] = np.inf
    for row in range(height):
        for column in range(width):
            waiting[(row + 1) * pitch + column + 1] = depths[row, column] if keep[row, column] else np.inf
    numbers, sizes, means = (
        np.zeros(len(waiting), np.int64),
        np.zeros(keep.size + 1, np.int64),
        np.zeros(keep.size + 1),
    )
    queue, queued_m, count = np.empty(keep.size + 1, np.int64), np.empty(keep.size + 1, np.float32), 0
    for seed in range(len(waiting)):
        if waiting[seed] == np.inf:
            continue
        count += 1
        queue[0], queued_m[0], waiting[seed] = seed, waiting[seed], np.inf
        done, size, total_m = 0, 1, 0.0
        while done < size:
            place, depth = queue[done], queued_m[done]
            numbers[place], reach_m = count, gap_m + gap_per_m * depth
            done, total_m = done + 1, total_m + depth
            for offset in (-pitch - 1, -pitch, -pitch + 1, -1, 1, pitch - 1, pitch, pitch + 1):
                beside = np.uint64(place + offset)
                if abs(waiting[beside] - depth) < reach_m:
                    queue[size], queued_m[size], waiting[beside] = beside, waiting[beside], np.inf
                    size += 1
        sizes[count], means[count] = size, total_m / size
    parts = np.empty((height, width), np.int64)
    for row in range(height):
        for column in range(width):
            parts[row, column] = numbers[(row + 1) * pitch + column + 1]
    return parts, sizes[: count + 1], means[: count + 1]


def _sizes_and_depths(parts: Ints, depths: Floats, count: int) -> tuple[Ints, Floats]:
    sizes = np.bincount(parts.ravel(), minlength=count + 1)
    part_depths = np.bincount(parts.ravel(), depths.ravel(), count + 1) / np.maximum(sizes, 1)
    sizes[0] = 0
    return sizes, part_depths


def _centrality(boxed: Mask) -> Floats:
    """1 in the middle of the box, falling to 0 at its edges."""
    bumps = []
    for axis in (0, 1):
        places = np.flatnonzero(boxed.any(axis=1 - axis))
        middle, half = (places[0] + places[-1]) / 2, (places[-1] - places[0] + 1) / 2
        bumps.append(np.maximum(0, 1 - ((np.arange(boxed.shape[axis]) - middle) / half) ** 2))
    return np.outer(bumps[0], bumps[1])
