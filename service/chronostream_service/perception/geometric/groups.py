"""Leaves out the patches that are the support itself, and joins the rest into groups of one colour."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask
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


@dataclass(frozen=True)
class Group:
    """Touching pixels of one colour: one thing, or several that only their shape tells apart."""

    rows: Ints
    columns: Ints
    depth_m: Floats
    color: Floats
    like_support: bool
    """It has the colour of what it stands on, as the fringe that blurred depth puts round things has."""


def find_groups(
    view: View, supports: list[Support], patches: Patches, kinds: NDArray[np.int8], rise_m: DepthImage
) -> Iterator[Group]:
    """The largest first."""
    pixel_m = patches.depth_m / view.intrinsics.fx
    span_m = (patches.bounds[:, 2:] - patches.bounds[:, :2]).max(axis=1) * pixel_m
    gaps = _gaps_from_support_colors(patches)
    candidate = (patches.counts > 0) & (pixel_m < _COARSEST_PIXEL_M)
    flat = candidate & (patches.kinds >= 0) & (span_m < _LARGEST_FLAT_M)
    kept = (candidate & (patches.kinds == RAISED) & (span_m < LARGEST_M)) | (flat & (gaps > _OTHER_TINT))
    broad = patches.counts > np.maximum(20, _LEAST_FLAT_M2 / np.maximum(pixel_m, 1e-6) ** 2)
    for patch in np.flatnonzero(flat & ~kept & broad & (patches.rise_m > _LEAST_STEP_M / 2)):
        kept[patch] = _stands_proud(patches, int(patch), kinds, rise_m)
    depth_m = filled(view.depth_m, patches.image, kept)
    supported = _near_a_support(view, supports, patches)
    sets = [(each, each[patches.counts[each].argmax()]) for each in joined(view, patches, kept, depth_m)]
    for members, main in [(members, main) for members, main in sets if supported[main]][:_MOST_GROUPS]:
        top, left = patches.bounds[members, :2].min(axis=0)
        bottom, right = patches.bounds[members, 2:].max(axis=0) + 1
        if max(bottom - top, right - left) * pixel_m[members].min() > 1.5 * LARGEST_M:
            continue
        is_member = np.zeros(len(kept), bool)
        is_member[members] = True
        rows, columns = np.nonzero(is_member.take(patches.image[top:bottom, left:right]))
        rows, columns = rows + top, columns + left
        yield Group(rows, columns, depth_m[rows, columns], patches.colors[main], bool(gaps[main] < SAME_TINT))


def _near_a_support(view: View, supports: list[Support], patches: Patches) -> Mask:
    """A rough test of each patch's middle, which spares the rest of the room a closer look."""
    rows, columns = (patches.bounds[:, :2] + patches.bounds[:, 2:]).T / 2
    middles = view.intrinsics.unproject(columns, rows, patches.depth_m)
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
