"""Which points of a detection belong to the object. All arrays are over one H×W grid of samples."""

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.geometry.lifting import connected_parts
from chronostream_memory.geometry.planes import flat_cells, levels


def within_mask(depths: Floats, masked: Mask, gap: tuple[float, float], span: float) -> Mask:
    """A mask less what it spilled onto things far before or behind. `span` is its size in radians."""
    parts, count = connected_parts(depths, masked, *gap)
    if count <= 1:
        return masked
    sizes, part_depths = _sizes_and_depths(parts, depths)
    main = int(sizes.argmax())
    kept = (np.abs(part_depths - part_depths[main]) < 0.8 * span * part_depths[main]) & (
        sizes >= min(sizes[main], max(3, 0.04 * sizes[main]))
    )
    chosen: Mask = kept[parts]
    return chosen


def top_within_box(points: Floats, depths: Floats, boxed: Mask, tolerance_m: float) -> Mask:
    """A table in a box: its top alone, since the box is full of the chairs around it and the things on it."""
    flat = flat_cells(points, depths > 0) & boxed
    tops = levels(points[flat], tolerance_m, max(8, int(0.05 * boxed.sum())), 1)
    on_top: Mask = boxed & (np.abs(points[..., 2] - tops[0].z_m) < tolerance_m) if tops else boxed
    return on_top


def without_supports(points: Floats, depths: Floats, free: Mask, around: Mask, tolerance_m: float) -> Mask:
    """`free` less the level surfaces that run on into `around`, a band outside the box."""
    flat = flat_cells(points, depths > 0)
    for support in levels(points[flat & around & free], tolerance_m, int(0.06 * around.sum()) + 4, 2):
        free = free & (np.abs(points[..., 2] - support.z_m) > tolerance_m)
    return free


def middle_of(boxed: Mask) -> Mask:
    return boxed & (_centrality(boxed) > 0.3)


def within_box(depths: Floats, standing: Mask, boxed: Mask, around: Mask, gap: tuple[float, float]) -> Mask:
    """The connected part of `standing` that is near, central, and ends at the box's edges."""
    centrality = _centrality(boxed)
    parts, count = connected_parts(depths, standing, *gap)
    if count == 0:
        return standing
    inner = np.where(boxed, parts, 0)
    sizes, part_depths = _sizes_and_depths(inner, depths, count)
    central = np.bincount(inner.ravel(), centrality.ravel(), count + 1)
    spill = np.bincount(parts[around], minlength=count + 1) / max(1, around.sum())
    filled = sizes / max(1, boxed.sum())
    score = central * filled / (filled + 1.5 * spill + 1e-9) / np.maximum(part_depths, 0.1) ** 2
    score[0] = 0
    chosen: Mask = (inner == score.argmax()) & (inner > 0)
    return chosen


def _sizes_and_depths(parts: Ints, depths: Floats, count: int = 0) -> tuple[Ints, Floats]:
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
