"""Leaves out the patches that are the support itself, and joins the rest into groups of one colour."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel
from chronostream_service.perception.geometric.patches import DARK, Patches
from chronostream_service.perception.geometric.supports import RAISED
from chronostream_service.perception.geometric.view import View

LARGEST_M = 1.0
_LARGEST_FLAT_M = 0.5
_LEAST_STEP_M = 0.001
_SAME_TINT, _OTHER_TINT = 0.14, 0.3
_SAME_HUE = math.cos(math.radians(12))
_COARSEST_PIXEL_M = 0.02
_MOST_GROUPS = 200


@dataclass(frozen=True)
class Group:
    """Touching pixels of one colour: one thing, or several that only their shape tells apart."""

    rows: Ints
    columns: Ints
    color: Floats
    like_support: bool
    """It has the colour of what it stands on, as the fringe that blurred depth puts round things has."""


def find_groups(view: View, patches: Patches, kinds: NDArray[np.int8], rise_m: DepthImage) -> Iterator[Group]:
    """The largest first."""
    pixel_m = patches.depth_m / view.intrinsics.fx
    span_m = (patches.bounds[:, 2:] - patches.bounds[:, :2]).max(axis=1) * pixel_m
    gaps = _gaps_from_support_colors(patches)
    candidate = (patches.counts > 0) & (pixel_m < _COARSEST_PIXEL_M)
    flat = candidate & (patches.kinds >= 0) & (span_m < _LARGEST_FLAT_M)
    kept = (candidate & (patches.kinds == RAISED) & (span_m < LARGEST_M)) | (flat & (gaps > _OTHER_TINT))
    for patch in np.flatnonzero(flat & ~kept & (patches.rise_m > _LEAST_STEP_M / 2) & (patches.counts > 20)):
        kept[patch] = _stands_proud(patches, int(patch), kinds, rise_m)
    for members in _joined(view, patches, kept)[:_MOST_GROUPS]:
        top, left = patches.bounds[members, :2].min(axis=0)
        bottom, right = patches.bounds[members, 2:].max(axis=0) + 1
        is_member = np.zeros(len(kept), bool)
        is_member[members] = True
        rows, columns = np.nonzero(is_member.take(patches.image[top:bottom, left:right]))
        main = members[patches.counts[members].argmax()]
        yield Group(rows + top, columns + left, patches.colors[main], bool(gaps[main] < _SAME_TINT))


def alike(first: Floats, second: Floats) -> Mask:
    """Whether colours (…×3) could be one paint under different light."""
    saturations = np.hypot(first[..., 0], first[..., 1]), np.hypot(second[..., 0], second[..., 1])
    dimmer, brighter = np.minimum(first[..., 2], second[..., 2]), np.maximum(first[..., 2], second[..., 2])
    same_hue = (first[..., :2] * second[..., :2]).sum(axis=-1) > _SAME_HUE * saturations[0] * saturations[1]
    same_saturation = np.abs(saturations[0] - saturations[1]) < np.where(dimmer < DARK, 0.5, 0.2)
    colored = np.minimum(*saturations) > 0.2
    same_tint = np.hypot(first[..., 0] - second[..., 0], first[..., 1] - second[..., 1]) < _SAME_TINT
    alike: Mask = np.where(colored, same_hue & same_saturation, same_tint & (brighter < 3 * (dimmer + 8)))
    return alike


def _gaps_from_support_colors(patches: Patches) -> Floats:
    """How far each patch's tint is from those that cover a fair share of a support. A chequer has two."""
    tints = patches.colors[:, 0] + 1j * patches.colors[:, 1]
    palette = [np.inf]
    for support in range(patches.kinds.max() + 1):
        members = np.flatnonzero(patches.kinds == support)
        largest = members[np.argsort(-patches.counts[members])[:100]]
        counts = patches.counts[largest]
        covered = (np.abs(tints[largest, None] - tints[largest]) < _SAME_TINT) @ counts
        palette.extend(tints[largest[covered > 0.2 * counts.sum()]])
    gaps: Floats = np.abs(tints[:, None] - np.array(palette)).min(axis=1)
    return gaps


def _stands_proud(patches: Patches, patch: int, kinds: NDArray[np.int8], rise_m: DepthImage) -> bool:
    """A pad has thickness, and a shadow or a stain none. A mean shows it, far below one pixel's noise."""
    top, left, bottom, right = patches.bounds[patch]
    window = np.s_[max(0, top - 6) : bottom + 7, max(0, left - 6) : right + 7]
    in_plane, inside = kinds[window] == patches.kinds[patch], patches.image[window] == patch
    own, around = rise_m[window][in_plane & inside], rise_m[window][in_plane & ~inside]
    if min(len(own), len(around)) < 20:
        return False
    # Neighbours share their noise, so about one pixel in twenty counts as a fresh reading.
    doubt_m = own.std() * math.sqrt(20 / len(own) + 20 / len(around))
    return bool(own.mean() - around.mean() > max(_LEAST_STEP_M, 3 * doubt_m))


def _joined(view: View, patches: Patches, kept: Mask) -> list[Ints]:
    """Sets of kept patches: those that touch and are alike, and a print with what it is printed on."""
    codes, lengths = np.unique(_contacts(patches.image, view.depth_m, kept, view.step), return_counts=True)
    patch, other = np.divmod(codes, len(kept))
    sets = DisjointSet(np.flatnonzero(kept).tolist())
    touching = kept[other]
    same = touching & alike(patches.colors[patch], patches.colors[other])
    for first, second in zip(patch[same].tolist(), other[same].tolist(), strict=True):
        sets.merge(first, second)
    roots = np.zeros(len(kept), int)
    roots[kept] = [sets[each] for each in np.flatnonzero(kept).tolist()]
    raised = (patches.kinds[patch] == RAISED) & (patches.kinds[other] == RAISED)
    for inner, outer in _enclosed(roots[patch], roots[other] * raised, lengths, roots[patch] != roots[other]):
        sets.merge(inner, outer)
    groups = [np.array(sorted(members)) for members in sets.subsets()]
    return sorted(groups, key=lambda members: -patches.counts[members].sum())


def _enclosed(group: Ints, other: Ints, lengths: Ints, outline: Mask) -> Iterator[tuple[int, int]]:
    """Pairs of which the first has nearly all its outline flush with the second: a label, or a highlight."""
    size = int(group.max(initial=0)) + 1
    perimeters = np.bincount(group[outline], lengths[outline], size)
    flush = outline & (other > 0)
    codes, pairs = np.unique(group[flush] * size + other[flush], return_inverse=True)
    inner, outer = np.divmod(codes, size)
    enclosed = np.bincount(pairs, lengths[flush]) > 0.85 * perimeters[inner]
    return zip(inner[enclosed].tolist(), outer[enclosed].tolist(), strict=True)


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
