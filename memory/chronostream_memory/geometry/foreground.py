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


def within_box(
    points: Floats,
    depths: Floats,
    boxed: Mask,
    around: Mask,
    gap: tuple[float, float],
    tolerance_m: float,
    ground_z_m: float | None,
    is_a_surface: bool,
) -> Mask:
    """The object in a box: the connected part that stands out from its supports and ends at the box's edges.

    `around` marks a band outside the box, where the supports and the background show themselves.
    """
    heights = points[..., 2]
    standing = boxed | around
    if ground_z_m is not None:
        standing &= np.abs(heights - ground_z_m) > 1.5 * tolerance_m
    flat = flat_cells(points, depths > 0)
    if is_a_surface:
        # A table's box is full of the chairs around it and the things on it: take its top alone.
        tops = levels(points[flat & standing & boxed], tolerance_m, max(8, int(0.08 * boxed.sum())), 1)
        if tops:
            standing &= np.abs(heights - tops[0].z_m) < tolerance_m
    else:
        for support in levels(points[flat & around & standing], tolerance_m / 2, int(0.12 * around.sum()) + 4, 1):
            standing &= np.abs(heights - support.z_m) > tolerance_m / 2
    centrality = _centrality(boxed)
    if (standing & boxed).sum() < 0.12 * boxed.sum():  # It lies flat on its support, as paper does.
        standing = boxed & (centrality > 0.3)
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
    for used in (boxed.any(axis=1), boxed.any(axis=0)):
        places = np.flatnonzero(used)
        middle, half = (places[0] + places[-1]) / 2, (places[-1] - places[0] + 1) / 2
        bumps.append(np.maximum(0, 1 - ((np.arange(len(used)) - middle) / half) ** 2))
    return np.outer(bumps[0], bumps[1])
