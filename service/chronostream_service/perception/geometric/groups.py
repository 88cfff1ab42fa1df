"""Leaves out the patches that are the support itself, and joins the rest into groups of one colour."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import transform
from chronostream_service.perception.geometric.holes import filled
from chronostream_service.perception.geometric.joining import SAME_TINT, joined
from chronostream_service.perception.geometric.patches import Patches
from chronostream_service.perception.geometric.supports import RAISED, Support
from chronostream_service.perception.geometric.view import View

LARGEST_M = 1.0
_LARGEST_FLAT_M = 0.5
_LEAST_FLAT_M2 = 1e-4
_LEAST_STEP_M = 0.001
_OTHER_TINT = 0.3
_COARSEST_PIXEL_M = 0.02
_MOST_GROUPS = 128
_LEAST_PIXELS = 14
_CORE_PX = 4
"""A pixel is in a group's core if a square of this side fits there."""


@dataclass(frozen=True)
class Group:
    """Touching pixels of one colour: one thing, or several that only their shape tells apart."""

    pixels: Ints
    """N×2: row and column, in reading order. Each has a depth."""
    depth_m: Floats
    color: Floats


def find_groups(
    view: View, supports: list[Support], patches: Patches, kinds: NDArray[np.int8], rise_m: DepthImage
) -> list[Group]:
    """The largest first."""
    pixel_m = patches.depth_m / view.intrinsics.fx
    span_m = (patches.bounds[:, 2:] - patches.bounds[:, :2]).max(axis=1) * pixel_m
    gaps = _gaps_from_support_colors(patches)
    candidate = (patches.counts > 0) & (pixel_m < _COARSEST_PIXEL_M)
    flat = candidate & (patches.kinds >= 0) & (span_m < _LARGEST_FLAT_M)
    kept = (candidate & (patches.kinds == RAISED) & (span_m < LARGEST_M)) | (flat & (gaps > _OTHER_TINT))
    broad = patches.counts > np.maximum(20, _LEAST_FLAT_M2 / np.maximum(pixel_m, 1e-6) ** 2)
    doubtful = np.flatnonzero(flat & ~kept & broad & (patches.rise_m > _LEAST_STEP_M / 2))
    _keep_the_proud(doubtful, patches.image, patches.bounds, patches.kinds, kinds, rise_m, kept)
    depth_m = filled(view.depth_m, patches.image, kept)
    sets = joined(view, patches, kept, depth_m)
    mains = _main_patches(sets, patches)
    mains = mains[_near_a_support(view, supports, patches, mains)][:_MOST_GROUPS]
    mains = mains[_spans_m(sets, patches, pixel_m)[sets[mains]] <= 1.5 * LARGEST_M]
    return _gathered(sets, mains, patches, depth_m, gaps[mains] < SAME_TINT)


def _main_patches(sets: Ints, patches: Patches) -> Ints:
    """The largest patch of each set."""
    members = np.flatnonzero(sets >= 0)
    members = members[np.argsort(-patches.counts[members], kind="stable")]
    return members[np.unique(sets[members], return_index=True)[1]]


def _spans_m(sets: Ints, patches: Patches, pixel_m: Floats) -> Floats:
    """The least that each set can measure across."""
    members = np.flatnonzero(sets >= 0)
    members = members[np.argsort(sets[members])]
    starts = np.unique(sets[members], return_index=True)[1]
    bounds = patches.bounds[members]
    sides = np.maximum.reduceat(bounds[:, 2:], starts) + 1 - np.minimum.reduceat(bounds[:, :2], starts)
    spans_m: Floats = sides.max(axis=1) * np.minimum.reduceat(pixel_m[members], starts)
    return spans_m


def _gathered(
    sets: Ints, mains: Ints, patches: Patches, depth_m: DepthImage, like_support: Mask
) -> list[Group]:
    """Without the fringes that blurred depth puts round things, which are thin and `like_support`."""
    group_of_set = np.full(len(sets) + 1, -1)
    group_of_set[sets[mains]] = np.arange(len(mains))
    owners = group_of_set[sets]
    sizes = np.bincount(owners + 1, patches.sizes, len(mains) + 1)[1:].astype(int)
    starts = sizes.cumsum() - sizes
    ends, cores = starts.copy(), np.zeros(len(mains), int)
    pixels, depths_m = np.empty((sizes.sum(), 2), np.int32), np.empty(sizes.sum(), np.float32)
    _gather(
        patches.image, owners, depth_m, np.zeros((depth_m.shape[1], 3), int), ends, cores, pixels, depths_m
    )
    solid = (ends - starts >= _LEAST_PIXELS) & ~(like_support & (cores < 0.1 * sizes))
    return [
        Group(pixels[start:end], depths_m[start:end], patches.colors[main])
        for start, end, main in np.column_stack([starts, ends, mains])[solid].tolist()
    ]


def _near_a_support(view: View, supports: list[Support], patches: Patches, chosen: Ints) -> Mask:
    """A rough test of each chosen patch's middle, which spares the rest of the room a closer look."""
    rows, columns = (patches.bounds[chosen, :2] + patches.bounds[chosen, 2:]).T / 2
    middles = view.intrinsics.unproject(columns, rows, patches.depth_m[chosen])
    near = np.zeros(len(middles), bool)
    for support in supports:
        local = transform(support.plane_from_camera, middles)
        near |= (np.abs(local[:, :2]) < np.add(support.half_size_m, 0.05)).all(axis=1) & (local[:, 2] > -0.03)
    return near


def _gaps_from_support_colors(patches: Patches) -> Floats:
    """How far each patch's tint is from those that cover a fair share of a support. A chequer has two."""
    tints = patches.colors[:, 0] + 1j * patches.colors[:, 1]
    palette = [np.inf]
    for support in range(patches.kinds.max() + 1):
        members = np.flatnonzero(patches.kinds == support)
        largest = members[np.argsort(-patches.counts[members])[:100]]
        counts = patches.counts[largest]
        covered = (np.abs(tints[largest, None] - tints[largest]) < SAME_TINT) @ counts
        palette.extend(tints[largest[covered > 0.2 * counts.sum()]])
    gaps: Floats = np.abs(tints[:, None] - np.array(palette, tints.dtype)).min(axis=1)
    return gaps


@kernel
def _keep_the_proud(
    doubtful: Ints, image: Ints, bounds: Ints, patch_kinds: Ints, kinds: Ints, rise_m: DepthImage, kept: Mask
) -> None:
    """A pad has thickness, and a shadow or a stain none. A mean shows it, far below one pixel's noise."""
    for patch in doubtful:
        own = around = 0
        own_m = own_m2 = around_m = 0.0
        for row in range(max(0, bounds[patch, 0] - 6), min(image.shape[0], bounds[patch, 2] + 7)):
            for column in range(max(0, bounds[patch, 1] - 6), min(image.shape[1], bounds[patch, 3] + 7)):
                if kinds[row, column] != patch_kinds[patch]:
                    continue
                rise = rise_m[row, column]
                if image[row, column] == patch:
                    own, own_m, own_m2 = own + 1, own_m + rise, own_m2 + rise * rise
                else:
                    around, around_m = around + 1, around_m + rise
        if min(own, around) >= 20:
            mean_m = own_m / own
            step_m = mean_m - around_m / around
            # Neighbours share their noise, so about one pixel in twenty counts as a fresh reading.
            doubt_m2 = (own_m2 / own - mean_m * mean_m) * (20 / own + 20 / around)
            kept[patch] = (step_m > _LEAST_STEP_M) & (step_m * step_m > 9 * doubt_m2)


@kernel
def _gather(
    image: Ints,
    owners: Ints,
    depth_m: DepthImage,
    stacks: Ints,
    ends: Ints,
    cores: Ints,
    pixels: Ints,
    depths_m: Floats,
) -> None:
    """Appends each pixel with a depth to its patch's owner at `ends`, and counts the owners' cores.

    `stacks` holds the latest run of `_CORE_PX` to end in each column: its owner, its row, and how many such
    runs lie directly one above another there.
    """
    for row in range(image.shape[0]):
        last, run = -1, 0
        for column in range(image.shape[1]):
            owner = owners[np.uint32(image[row, column])]
            last, run = owner, run + 1 if owner == last else 1
            if owner < 0:
                continue
            if run >= _CORE_PX:
                goes_on = (stacks[column, 0] == owner) & (stacks[column, 1] == row - 1)
                stacks[column, 0], stacks[column, 1] = owner, row
                stacks[column, 2] = stacks[column, 2] * goes_on + 1
                cores[owner] += stacks[column, 2] >= _CORE_PX
            if depth_m[row, column] > 0:
                end = np.uint32(ends[owner])
                pixels[end, 0], pixels[end, 1], depths_m[end] = row, column, depth_m[row, column]
                ends[owner] += 1
