"""Which touching patches are one thing: those of one paint, and the many of a printed surface."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel
from chronostream_service.perception.geometric.patches import DARK, Patches
from chronostream_service.perception.geometric.supports import RAISED
from chronostream_service.perception.geometric.view import View

SAME_TINT = 0.14
_SAME_HUE = math.cos(math.radians(12))
_SCRAP_M2 = 0.015**2
_RAGGED = 70
"""An outline's length squared over its area, in pixel sides: 16 for an upright square, 32 for a diamond."""


@dataclass(frozen=True)
class _Borders:
    """How many pixel sides each patch shares with each patch that it touches in 3D. 0 is open air."""

    patch: Ints
    other: Ints
    lengths: Ints
    flush: Mask
    """Both stand clear of the support, so the one is not merely standing on the other."""

    def outline(self, sets: Ints, chosen: Mask | bool = True) -> Floats:
        """For each set of patches, the length of the chosen part of its outline."""
        outer = (sets[self.patch] != sets[self.other]) & chosen
        return np.bincount(sets[self.patch], self.lengths * outer, len(sets)).astype(float)

    def joining(self, sets: Ints, chosen: Mask) -> Ints:
        """Each patch's set, once the sets on the two sides of each chosen border are one."""
        pairs = (sets[self.patch[chosen]], sets[self.other[chosen]])
        if not (pairs[0] != pairs[1]).any():
            return sets
        links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(sets), len(sets)))
        return np.asarray(connected_components(links, directed=False)[1][sets], int)


def joined(view: View, patches: Patches, kept: Mask, depth_m: DepthImage) -> list[Ints]:
    """Sets of kept patches, the largest first."""
    codes, lengths = np.unique(_contacts(patches.image, depth_m, kept, view.step), return_counts=True)
    patch, other = np.divmod(codes, len(kept))
    borders = _Borders(
        patch, other, lengths, (patches.kinds[patch] == RAISED) & (patches.kinds[other] == RAISED)
    )
    paints = borders.joining(np.arange(len(kept)), kept[other] & _one_paint(borders, patches))
    printed = _enclosed(borders, paints) | _patterned(borders, paints, patches, view)
    sets = borders.joining(paints, kept[other] & printed)
    counts, areas_m2 = _sizes(sets, patches, view)
    outline = borders.outline(sets)
    # A raised patch that is not kept is a wall or furniture, and what lies flush with it is part of that.
    fixed = borders.outline(sets, borders.flush & ~kept[other]) > 0.4 * outline
    seam = (counts < 0.85 * outline) & (borders.outline(sets, borders.flush) > 0.35 * outline)
    counts *= (np.bincount(sets, kept, len(sets)) > 0) & ~fixed & ~seam & (areas_m2 > _SCRAP_M2 / 4)
    return [np.flatnonzero(sets == each) for each in np.argsort(-counts)[: np.count_nonzero(counts)]]


def alike(first: Floats, second: Floats) -> Mask:
    """Whether colours (…×3) could be one paint under different light."""
    saturations = np.hypot(first[..., 0], first[..., 1]), np.hypot(second[..., 0], second[..., 1])
    dimmer, brighter = np.minimum(first[..., 2], second[..., 2]), np.maximum(first[..., 2], second[..., 2])
    same_hue = (first[..., :2] * second[..., :2]).sum(axis=-1) > _SAME_HUE * saturations[0] * saturations[1]
    same_saturation = np.abs(saturations[0] - saturations[1]) < np.where(dimmer < DARK, 0.5, 0.2)
    colored = np.minimum(*saturations) > 0.2
    same_tint = np.hypot(first[..., 0] - second[..., 0], first[..., 1] - second[..., 1]) < SAME_TINT
    alike: Mask = np.where(colored, same_hue & same_saturation, same_tint & (brighter < 3 * (dimmer + 8)))
    return alike


def _sizes(sets: Ints, patches: Patches, view: View) -> tuple[Floats, Floats]:
    """Each set's pixels, and its area as seen."""
    areas_m2 = patches.counts * (patches.depth_m / view.intrinsics.fx) ** 2
    counts, total_m2 = (
        np.bincount(sets, each, len(sets)).astype(float) for each in (patches.counts, areas_m2)
    )
    return counts, total_m2


def _one_paint(borders: _Borders, patches: Patches) -> Mask:
    """A thin patch may be two colours blurred together. It must not bridge them, so it picks a side."""
    first, second = patches.colors[borders.patch], patches.colors[borders.other]
    thin = patches.counts < 1.3 * borders.outline(np.arange(len(patches.counts)))
    same = alike(first, second) & (borders.other > 0)
    gaps = np.where(same, np.hypot(*(first - second)[:, :2].T), np.inf)
    nearest = np.full(len(thin), np.inf)
    np.minimum.at(nearest, borders.patch, gaps)
    chosen = gaps <= np.maximum(nearest[borders.patch], SAME_TINT / 2)
    one_paint: Mask = same & np.where(thin[borders.patch], chosen, ~thin[borders.other])
    return one_paint


def _enclosed(borders: _Borders, paints: Ints) -> Mask:
    """The borders of a paint whose outline is nearly all flush with one other: a label, or a highlight."""
    inner, outer = paints[borders.patch], paints[borders.other]
    pairs = np.unique(inner * len(paints) + outer, return_inverse=True)[1]
    shared = np.bincount(pairs, borders.lengths * borders.flush)[pairs]
    enclosed: Mask = borders.flush & (shared > 0.85 * borders.outline(paints)[inner])
    return enclosed


def _patterned(borders: _Borders, paints: Ints, patches: Patches, view: View) -> Mask:
    """The borders inside a lump of many scraps and ragged shapes. Its colours say nothing of its parts."""
    counts, areas_m2 = _sizes(paints, patches, view)
    outline = borders.outline(paints)
    embedded = borders.outline(paints, borders.flush) > 0.35 * outline
    is_blur = counts < 0.8 * outline
    busy = embedded & ~is_blur & ((areas_m2 < _SCRAP_M2) | (outline**2 > _RAGGED * counts))
    lumps = borders.joining(paints, borders.flush)
    total, busy_total = (
        np.bincount(lumps, patches.counts * each, len(lumps)) for each in (True, busy[paints])
    )
    lump_of_paint = np.zeros(len(paints), int)
    lump_of_paint[paints] = lumps
    patterned = (busy_total > 0.12 * total) & (np.bincount(lump_of_paint, busy, len(lumps)) >= 3)
    # A plain block that merely touches such a lump stays out of it.
    plain = ~embedded & (outline**2 < _RAGGED / 2 * counts)
    inside: Mask = borders.flush & patterned[lumps[borders.patch]]
    return inside & ~plain[paints[borders.patch]] & ~plain[paints[borders.other]]


@kernel
def _contacts(image: Ints, depth_m: DepthImage, kept: Mask, step: float) -> Ints:
    """For each pixel side on a kept patch's outline: patch × N + the patch it touches in 3D, or + 0."""
    codes = []
    for row in range(1, image.shape[0] - 1):
        for column in range(1, image.shape[1] - 1):
            patch, z = image[row, column], depth_m[row, column]
            if not kept[patch] or z == 0:
                continue
            for i, j in ((row, column + 1), (row, column - 1), (row + 1, column), (row - 1, column)):
                if image[i, j] != patch:
                    codes.append(
                        patch * len(kept) + (image[i, j] if abs(depth_m[i, j] - z) < step * z else 0)
                    )
    return np.array(codes)
