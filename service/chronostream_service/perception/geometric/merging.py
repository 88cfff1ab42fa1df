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
# The cost up to which each round merges, so that the surest borders go first.
_PAINT_ROUNDS, _SHAPE_ROUNDS = (0.3, 0.5, 0.75, 1, 1), (0.3, 0.5, 0.7, 0.85, 1, 1)
_SLIVER_ROUNDS, _SCRAP_ROUNDS = (0.5, 1, 1), (0.4, 0.7, 1, 1, 1)
_SEAM = 0.25  # The mean colour edge of a border that can just be seen.
_FOREIGN_COST, _SEAMLESS_RELIEF = 4, 0.4  # What colour adds to a cut's cost, and takes from it.
_SLIVER_PX, _SLIVER_STEP = 4, 0.7
_THICK_M, _PAINTED_SHARE, _THICK_SHARE = 0.012, 0.85, 0.45  # A lump is so much of paints, and of thick ones.
_LOW_SHARE, _EVEN_SHARE = 0.7, 0.25
_SLENDER_M, _SLENDER_PAINT_M = 0.02, 0.013
_OTHER_PAINT = 1.5  # A colour gap.
# The share of a scrap's outline that must touch what it joins. Two of them grow with the colour gap.
_END_TO_END, _HALF_ENCLOSED, _ENCLOSED = 0.02, 0.6, 0.85
_CHIP_TOUCH, _CHIP_TOUCH_A_GAP = 0.05, 0.08
_HOLE_TOUCH, _HOLE_TOUCH_A_GAP = 0.15, 0.12

Cost: TypeAlias = Callable[[Graph, Ints, Ints, Floats], Floats]
"""Of each border, given its smaller node, its larger, and their colour gap. Below 1, they may merge."""


def merged(patches: Graph) -> Graph:
    paints = _merged(patches, _paint_cost, _PAINT_ROUNDS)
    lumps = _merged(paints, _shape_cost, _SHAPE_ROUNDS)
    parts = _apart_by_paint(patches, _merged(paints, _sliver_cost, _SLIVER_ROUNDS), lumps)
    return _merged(parts, _scrap_cost, _SCRAP_ROUNDS)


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
    seamless = np.clip(1.5 - color_edge / _SEAM, 0, 1)
    is_furniture = (graph.area_m2 > _FURNITURE_M2) & (graph.tint_spread < PLAIN)
    is_foreign = is_furniture[large] & (gap > 1) & (seamless < 0.5)
    weight = np.where(is_foreign, _FOREIGN_COST, 1 / (1 + _SEAMLESS_RELIEF * seamless))
    return np.where(is_measured, cut * weight + neck, np.inf)


def _sliver_cost(graph: Graph, small: Ints, large: Ints, gap: Floats) -> Floats:
    """One paint again, with its gradual changes and the slivers that depth cuts off along its folds."""
    cut, color_edge, neck, is_measured = _border(graph, small)
    is_sliver = (graph.thickness_px[small] < _SLIVER_PX) & (
        graph.borders.step < _SLIVER_STEP * graph.borders.length
    )
    by_color = np.where(is_sliver & (saturation(graph.colors)[large] > VIVID), gap, np.inf)
    return np.minimum(by_color, np.where(is_measured, np.maximum(cut, color_edge / _SEAM) + neck, np.inf))


def _apart_by_paint(patches: Graph, paints: Graph, lumps: Graph) -> Graph:
    """Painted things that lie flush with each other, as in a tower of blocks, have only colour to part them.

    Print does not pass for that, since it leaves scraps and ragged shapes all over its lump.
    """
    pixels, weights = paints.nodes.pixels, patches.nodes.even
    is_neat = (paints.perimeter**2 < _RAGGED * pixels) & (paints.area_m2 > _CHIP_M2 / 2)
    is_painted = is_neat & is_paint(paints.colors, paints.tint_spread)
    is_thick = is_painted & (paints.thickness_px * paints.pixel_m > _THICK_M)

    def share(chosen: Mask, groups: Ints) -> Floats:
        return np.bincount(groups, weights * chosen) / (np.bincount(groups, weights) + 1e-6)

    painted, thick = (share(each[paints.owners], lumps.owners) for each in (is_painted, is_thick))
    apart = share(((painted > _PAINTED_SHARE) & (thick > _THICK_SHARE))[lumps.owners], paints.owners) > 0.5
    return patches.contracted(np.where(apart[paints.owners], len(painted) + paints.owners, lumps.owners))


def _scrap_cost(graph: Graph, small: Ints, large: Ints, gap: Floats) -> Floats:
    """What is too slight to be a thing, or has no depth of its own, joins what its outline most touches."""
    nodes, sums, gap = graph.nodes, graph.borders, np.minimum(gap, 2)
    is_chip = (nodes.pixels < _CHIP_PX) | (graph.thickness_px < _CHIP_THICKNESS_PX)
    is_chip = (is_chip | ((graph.area_m2 < _CHIP_M2) & ~graph.is_hole))[small]
    is_low = nodes.low > _LOW_SHARE * nodes.measured
    is_painted = is_paint(graph.colors, graph.tint_spread) & (nodes.even > _EVEN_SHARE * nodes.pixels)
    is_slender = is_low & (
        graph.thickness_px * graph.pixel_m < np.where(is_painted, _SLENDER_PAINT_M, _SLENDER_M)
    )
    lacks_depth = (2 * nodes.measured < nodes.pixels)[small] | graph.is_hole[large]
    touching = np.where(lacks_depth | is_chip | is_low[small], sums.length, sums.measured) - sums.step
    touching = np.where(lacks_depth & (sums.color_edge < _SEAM * sums.length), sums.length, touching)
    touching = np.maximum(touching, 0.5 * sums.length * (nodes.pixels[small] < _CHIP_PX / 3))
    # What lies against furniture, or against paint, in another colour is a thing of its own.
    is_foreign = (graph.area_m2[large] > _FURNITURE_M2) & (gap > 1) & (nodes.pixels[small] > 6 * _CHIP_PX)
    is_other_paint = is_painted[large] & is_painted[small] & (gap > _OTHER_PAINT)
    is_other_paint &= graph.thickness_px[small] > _CHIP_THICKNESS_PX
    cases = [is_slender[small] & is_slender[large], is_other_paint, is_chip, is_foreign, lacks_depth, gap < 1]
    of_chip, of_hole = _CHIP_TOUCH + _CHIP_TOUCH_A_GAP * gap, _HOLE_TOUCH + _HOLE_TOUCH_A_GAP * gap
    shares: list[Floats | float] = [_END_TO_END, _ENCLOSED, of_chip, np.inf, of_hole, _HALF_ENCLOSED]
    needed_share = np.select(cases, shares, _ENCLOSED)
    return np.asarray(needed_share * graph.perimeter[small] / np.maximum(touching, 1e-6))
