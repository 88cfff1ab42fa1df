"""Cuts the foreground into small patches, and measures them and their borders."""

import numpy as np

from chronostream_memory.geometry.arrays import Ints, Mask
from chronostream_memory.geometry.compiled import kernel
from chronostream_service.perception.geometric.foreground import Cue, Foreground
from chronostream_service.perception.geometric.graph import (
    Borders,
    Graph,
    Nodes,
    Sum,
    linked,
    renumbered,
    summed,
)
from chronostream_service.perception.geometric.images import Blobs, dilated, nearest
from chronostream_service.perception.geometric.relief import Relief, steps_along
from chronostream_service.perception.geometric.view import View

LEAST_PX, _MOST_PX = 4, 48
"""Only what steps cut off on all sides stays smaller than the least: a flying pixel."""
_BRIDGED_PX = 2
"""A hole borrows the depth of a solid this near, so that speckle does not cut a face apart."""
_FULL_TINT, _FULL_BRIGHTNESS = 0.2, 0.45
"""Changes from one pixel to the next that make a full colour edge."""
_WEAK_SIDE = 45
"""Of the 230 that a side can cost. Above it, patches meet and do not merge."""


def patches_of(view: View, relief: Relief, foreground: Foreground) -> tuple[Ints, Graph]:
    """Each pixel's patch, in reading order, and the graph with a node for each patch."""
    cues, solid, bridged = foreground.cues, foreground.cues == Cue.SOLID, relief
    gaps = np.flatnonzero((cues == Cue.HOLE) & dilated(solid, _BRIDGED_PX))
    if len(gaps):
        bridged = relief.filled(gaps, nearest(solid).take(gaps))
    known, is_thing = (bridged.depth_m > 0).ravel(), ((cues != Cue.NONE) & (cues != Cue.TOP)).ravel()
    here, there, *columns = map(
        np.concatenate, zip(*(_sides(view, bridged, cues, axis) for axis in (0, 1)), strict=True)
    )
    sides = Borders(*columns)
    inner = np.flatnonzero(
        is_thing[here] & is_thing[there] & (sides.step < 1) & (known[here] == known[there])
    )
    costs = 70 * sides.cut + 140 * sides.color_edge + 20 * (cues.take(here) != cues.take(there))
    order = inner[costs[inner].astype(np.uint8).argsort(kind="stable")]
    roots = _grown(here[order], there[order], int((costs[inner] < _WEAK_SIDE).sum()), cues.size)
    tops = Blobs(cues == Cue.TOP).numbers.ravel()
    patches = renumbered(np.where(tops > 0, cues.size + tops, roots * is_thing))
    nodes = _nodes(view, relief, foreground, patches, known)
    return patches, linked(nodes, patches[here], patches[there], sides, np.arange(len(nodes.pixels)))


def _sides(view: View, relief: Relief, cues: Ints, axis: int) -> tuple[Sum, ...]:
    """The pairs of neighbours along an axis that touch the foreground, and then the fields of `Borders`."""
    offset = 1 if axis else cues.shape[1]
    before, after = cues.ravel()[:-offset], cues.ravel()[offset:]
    here = np.flatnonzero((before != after) | ((before != Cue.NONE) & (before != Cue.TOP)))
    there = here + offset
    measured = (relief.depth_m.take(here) > 0) & (relief.depth_m.take(there) > 0)
    step, cut = (each.take(here) * measured for each in relief.cuts(axis))
    x, y, light = (each.take(here) - each.take(there) for each in view.colors)
    color_edge = np.minimum(np.sqrt((x * x + y * y) / _FULL_TINT**2 + (light / _FULL_BRIGHTNESS) ** 2), 1)
    return here, there, np.ones_like(cut), measured, step, cut, color_edge, np.maximum(cut, color_edge)


def _nodes(view: View, relief: Relief, foreground: Foreground, patches: Ints, known: Mask) -> Nodes:
    chosen, edge = np.flatnonzero(patches), np.ones(view.even.shape, bool)
    edge[2:-2, 2:-2] = False
    cues, depth_m, (x, y, light) = foreground.cues.take(chosen), relief.depth_m.take(chosen), view.colors
    even, x, y = view.even.take(chosen) + 1e-3, x.take(chosen), y.take(chosen)
    counted = (known, foreground.low, foreground.framed, foreground.by_wall, edge, *_occlusions(relief))
    counts = [np.ones(len(chosen)), cues == Cue.SOLID, cues == Cue.TOP, depth_m > 0]
    counts += [each.take(chosen) for each in counted]
    colors = [even * each for each in (1, x, y, light.take(chosen), x * x + y * y)]
    pixels = Nodes(*counts, *[depth_m / relief.lens.fx, *colors])
    return summed(pixels, patches.take(chosen), int(patches.max()) + 1)


def _occlusions(relief: Relief) -> Ints:
    """For each pixel, how many sides of steps it stands in front of, and behind. A step may lie in a hole."""
    counts = np.zeros((2, relief.depth_m.size), np.intp)
    if relief.depth_m.any():
        sources = nearest(relief.depth_m > 0)
        depth_m, noise_m = relief.depth_m.take(sources), relief.noise_m.take(sources)
        for axis, offset in ((0, relief.lens.width), (1, 1)):
            steps = steps_along(depth_m, noise_m, relief.lens, axis) > 1
            steps[-1] = steps[:, -1] = False
            here = np.flatnonzero(steps)
            is_nearer = depth_m.take(here) < depth_m.take(here + offset)
            np.add.at(counts[0], sources.take(here + offset * ~is_nearer), 1)
            np.add.at(counts[1], sources.take(here + offset * is_nearer), 1)
    return counts


@kernel
def _grown(here: Ints, there: Ints, weak: int, count: int) -> Ints:
    """Each pixel's root, by Kruskal's algorithm with a cap on size. The first `weak` sides are weak."""
    parents, sizes = np.arange(count), np.ones(count, np.int64)
    for side in range(len(here)):
        one, other = here[side], there[side]
        while parents[one] != one or parents[other] != other:
            one, other = parents[one], parents[other]
        if sizes[one] < sizes[other]:
            one, other = other, one
        has_room = side < weak and sizes[one] + sizes[other] <= _MOST_PX
        if one != other and (has_room or sizes[other] < LEAST_PX):
            parents[other] = one
            sizes[one] += sizes[other]
    for pixel in range(count):
        while parents[parents[pixel]] != parents[pixel]:
            parents[pixel] = parents[parents[pixel]]
    return parents
