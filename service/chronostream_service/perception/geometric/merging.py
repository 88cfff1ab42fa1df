"""Merges patches into parts, by the mean evidence along each border, so that a weak spot leaks nothing."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_service.perception.geometric.colors import PLAIN, VIVID, color_gap, is_paint, saturation
from chronostream_service.perception.geometric.graph import Graph

_CUT = 0.5
"""The mean step or crease at which a border parts two things."""
_CHIP_PX, _CHIP_M2, _CHIP_THICKNESS_PX = 24, 0.015**2, 2.2
_FURNITURE_M2 = 0.1
_RAGGED = 120
"""An outline's length squared over its area, in pixel sides: 16 for an upright square, 32 for a diamond."""

Cost: TypeAlias = Callable[[Graph, Ints, Ints, Floats], Floats]
"""Of each border, given its smaller node, its larger, and their colour gap. Below 1, they may merge."""


def merged(patches: Graph) -> Graph:
    paints = _merged(patches, _paint_cost, (0.3, 0.5, 0.75, 1, 1))
    lumps = _merged(paints, _shape_cost, (0.3, 0.5, 0.7, 0.85, 1, 1))
    parts = _apart_by_paint(patches, _merged(paints, _sliver_cost, (0.5, 1, 1)), lumps)
    return _merged(parts, _scrap_cost, (0.4, 0.7, 1, 1, 1))


def _merged(graph: Graph, cost: Cost, limits: tuple[float, ...]) -> Graph:
    """In each round, every node joins its cheapest larger neighbour, if that is within the round's limit."""
    for limit in limits:
        first, second, nodes = graph.first, graph.second, graph.nodes
        # A hole that chose last would lead from one solid to another.
        ranks = np.where(graph.is_hole, nodes.pixels / (4 if cost is _scrap_cost else 1000), nodes.pixels)
        small, large = np.where(ranks[first] > ranks[second], (second, first), (first, second))
        costs = cost(graph, small, large, color_gap(graph.colors[:, small], graph.colors[:, large]))
        chosen = np.flatnonzero((costs < limit) & (first > 0) & (nodes.top[first] + nodes.top[second] == 0))
        chosen = chosen[np.argsort(costs[chosen], kind="stable")]
        chosen = chosen[np.unique(small[chosen], return_index=True)[1]]
        parents = np.arange(len(ranks))
        parents[small[chosen]] = large[chosen]
        while (parents != (grandparents := parents[parents])).any():
            parents = grandparents
        graph = graph.contracted(parents) if len(chosen) else graph
    return graph


def _border(graph: Graph, small: Ints) -> tuple[Floats, Floats, Floats, Mask]:
    """Its mean cut and colour edge; up to 1 as it narrows to a neck; and whether most of it has depth."""
    sums = graph.borders
    neck = np.maximum(0, 1 - sums.length / (2 * graph.thickness_px[small] + 1e-6))
    cut = sums.cut / np.maximum(sums.measured, 1) / _CUT
    return cut, sums.color_edge / sums.length, neck, 2 * sums.measured > sums.length


def _paint_cost(graph: Graph, small: Ints, large: Ints, gap: Floats) -> Floats:
    """One colour on one convex surface. Where there is no depth, colour alone says."""
    cut, color_edge, neck, is_measured = _border(graph, small)
    by_border = np.where(is_measured, cut, np.where(graph.nodes.known[small] > 0, np.inf, 2 * color_edge))
    return np.maximum(by_border, gap) + neck


def _shape_cost(graph: Graph, small: Ints, large: Ints, gap: Floats) -> Floats:
    """One convex body, whatever is printed on it."""
    cut, color_edge, neck, is_measured = _border(graph, small)
    # Two things seldom meet with no change of colour, and plain furniture seldom has one.
    seamless = np.clip(1.5 - 4 * color_edge, 0, 1)
    is_furniture = (graph.area_m2 > _FURNITURE_M2) & (graph.tint_spread < PLAIN)
    is_foreign = is_furniture[large] & (gap > 1) & (seamless < 0.5)
    return np.where(is_measured, cut * np.where(is_foreign, 4, 1 / (1 + 0.4 * seamless)) + neck, np.inf)


def _sliver_cost(graph: Graph, small: Ints, large: Ints, gap: Floats) -> Floats:
    """One paint again, with its gradual changes and the slivers that depth cuts off along its folds."""
    cut, color_edge, neck, is_measured = _border(graph, small)
    is_sliver = (graph.thickness_px[small] < 4) & (graph.borders.step < 0.7 * graph.borders.length)
    by_color = np.where(is_sliver & (saturation(graph.colors)[large] > VIVID), gap, np.inf)
    return np.minimum(by_color, np.where(is_measured, np.maximum(cut, 4 * color_edge) + neck, np.inf))


def _apart_by_paint(patches: Graph, paints: Graph, lumps: Graph) -> Graph:
    """Painted things that lie flush with each other, as in a tower of blocks, have only colour to part them.

    Print does not pass for that, since it leaves scraps and ragged shapes all over its lump.
    """
    pixels, weights = paints.nodes.pixels, patches.nodes.even
    is_neat = (paints.perimeter**2 < _RAGGED * pixels) & (paints.area_m2 > _CHIP_M2 / 2)
    is_painted = is_neat & is_paint(paints.colors, paints.tint_spread)
    is_thick = is_painted & (paints.thickness_px * paints.pixel_m > 0.012)

    def share(chosen: Mask, groups: Ints) -> Floats:
        return np.bincount(groups, weights * chosen) / (np.bincount(groups, weights) + 1e-6)

    painted, thick = (share(each[paints.owners], lumps.owners) for each in (is_painted, is_thick))
    apart = share(((painted > 0.85) & (thick > 0.45))[lumps.owners], paints.owners) > 0.5
    return patches.contracted(np.where(apart[paints.owners], len(painted) + paints.owners, lumps.owners))


def _scrap_cost(graph: Graph, small: Ints, large: Ints, gap: Floats) -> Floats:
    """What is too slight to be a thing, or has no depth of its own, joins what its outline most touches."""
    nodes, sums, gap = graph.nodes, graph.borders, np.minimum(gap, 2)
    is_chip = (nodes.pixels < _CHIP_PX) | (graph.thickness_px < _CHIP_THICKNESS_PX)
    is_chip = (is_chip | ((graph.area_m2 < _CHIP_M2) & ~graph.is_hole))[small]
    is_low = nodes.low > 0.7 * nodes.measured
    is_painted = is_paint(graph.colors, graph.tint_spread) & (nodes.even > 0.25 * nodes.pixels)
    is_slender = is_low & (graph.thickness_px * graph.pixel_m < np.where(is_painted, 0.013, 0.02))
    lacks_depth = (2 * nodes.measured < nodes.pixels)[small] | graph.is_hole[large]
    touching = np.where(lacks_depth | is_chip | is_low[small], sums.length, sums.measured) - sums.step
    touching = np.where(lacks_depth & (sums.color_edge < 0.25 * sums.length), sums.length, touching)
    touching = np.maximum(touching, 0.5 * sums.length * (nodes.pixels[small] < _CHIP_PX / 3))
    # What lies against furniture, or against paint, in another colour is a thing of its own.
    is_foreign = (graph.area_m2[large] > _FURNITURE_M2) & (gap > 1) & (nodes.pixels[small] > 6 * _CHIP_PX)
    is_other_paint = is_painted[large] & is_painted[small] & (gap > 1.5)
    is_other_paint &= graph.thickness_px[small] > _CHIP_THICKNESS_PX
    cases = [is_slender[small] & is_slender[large], is_other_paint, is_chip, is_foreign, lacks_depth, gap < 1]
    needed_share = np.select(cases, [0.02, 0.85, 0.05 + 0.08 * gap, np.inf, 0.15 + 0.12 * gap, 0.6], 0.85)
    return np.asarray(needed_share * graph.perimeter[small] / np.maximum(touching, 1e-6))
