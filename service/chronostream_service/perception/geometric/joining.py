"""Which touching patches are one thing: those of one paint, and the many of a printed surface."""

import math
from dataclasses import dataclass

import numpy as np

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
        roots = np.arange(len(sets))
        _unite(sets, self.patch[chosen], self.other[chosen], roots)
        return roots[sets]


def joined(view: View, patches: Patches, kept: Mask, depth_m: DepthImage) -> Ints:
    """For each patch, the place of its set among the sets of kept patches, the largest first. Or -1."""
    codes = np.empty(4 * patches.sizes[kept].sum(), int)
    count = _contacts(patches.image.ravel(), depth_m.ravel(), depth_m.shape[1], kept, view.step, codes)
    codes, lengths = np.unique(codes[:count], return_counts=True)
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
    places = np.full(len(sets), -1)
    found = counts.nonzero()[0]
    places[found[np.argsort(-counts[found], kind="stable")]] = np.arange(len(found))
    return places[sets]


def compared(colors: Floats, first: Ints, second: Ints) -> tuple[Mask, Floats]:
    """For pairs of `colors`: whether they could be one paint in different light, and their tints' gap."""
    alike, gaps = np.empty(len(first), bool), np.empty(len(first), np.float32)
    _compare(colors, first, second, alike, gaps)
    return alike, gaps


def _sizes(sets: Ints, patches: Patches, view: View) -> tuple[Floats, Floats]:
    """Each set's pixels, and its area as seen."""
    areas_m2 = patches.counts * (patches.depth_m / view.intrinsics.fx) ** 2
    counts, total_m2 = (
        np.bincount(sets, each, len(sets)).astype(float) for each in (patches.counts, areas_m2)
    )
    return counts, total_m2


def _one_paint(borders: _Borders, patches: Patches) -> Mask:
    """A thin patch may be two colours blurred together. It must not bridge them, so it picks a side."""
    thin = patches.counts < 1.3 * borders.outline(np.arange(len(patches.counts)))
    same, gaps = compared(patches.colors, borders.patch, borders.other)
    same &= borders.other > 0
    gaps[~same] = np.inf
    nearest = np.full(len(thin), np.inf, np.float32)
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
def _contacts(image: Ints, depth_m: Floats, width: int, kept: Mask, step: float, codes: Ints) -> int:
    """For each pixel side on a kept patch's outline: patch × N + the patch it touches in 3D, or + 0."""
    count = 0
    for pixel in range(len(image)):
        patch, z = image[pixel], depth_m[pixel]
        if not kept[np.uint32(patch)] or z == 0:
            continue
        for offset in (1, -1, width, -width):
            near = np.uint32(pixel + offset)
            if image[near] != patch:
                codes[count] = patch * len(kept) + image[near] * (abs(depth_m[near] - z) < step * z)
                count += 1
    return count


@kernel
def _compare(colors: Floats, first: Ints, second: Ints, alike: Mask, gaps: Floats) -> None:
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        x, y, other_x, other_y = colors[i, 0], colors[i, 1], colors[j, 0], colors[j, 1]
        saturation, other_saturation = (
            math.sqrt(x * x + y * y),
            math.sqrt(other_x * other_x + other_y * other_y),
        )
        dimmer, brighter = min(colors[i, 2], colors[j, 2]), max(colors[i, 2], colors[j, 2])
        gaps[pair] = math.sqrt((x - other_x) ** 2 + (y - other_y) ** 2)
        if min(saturation, other_saturation) > 0.2:
            same_hue = x * other_x + y * other_y > _SAME_HUE * saturation * other_saturation
            alike[pair] = same_hue & (abs(saturation - other_saturation) < (0.5 if dimmer < DARK else 0.2))
        else:
            alike[pair] = (gaps[pair] < SAME_TINT) & (brighter < 3 * (dimmer + 8))


@kernel
def _unite(sets: Ints, first: Ints, second: Ints, roots: Ints) -> None:
    """Union-find on the sets of pairs of patches. Each set's root ends as the lowest that it is linked to."""
    for pair in range(len(first)):
        one, other = sets[first[pair]], sets[second[pair]]
        while roots[one] != roots[other]:
            if roots[one] < roots[other]:
                one, other = other, one
            parent = roots[one]
            roots[one] = roots[other]
            one = parent
    for index in range(len(roots)):
        roots[index] = roots[roots[index]]
