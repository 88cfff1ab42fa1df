"""The nearest, the biggest, the top one. What the sensors cannot tell apart is a tie, and both are kept."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.graph.model import Object
from chronostream_memory.language.references import Measure, Pick
from chronostream_memory.language.resolution import floors, measures, pairing
from chronostream_memory.language.resolution.degrees import LOOSE, between
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.stacks import stacks
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.preemption import yielding

TIE_POSITION_M = 0.015
TIE_SIZE_M = 0.006
"""About what depth gets wrong in the side of a small box."""

_SHORTFALL = 0.35
"""Of the range of a measure: this far behind the best, a second superlative fits by 1/e."""
_ROW = 4.0
"""How many times as long as wide a set of things must be to make a row."""
_SIDES = {"footprint": 2, "volume": 3} | dict.fromkeys(
    ("longest", "shortest", "length", "width", "height"), 1
)


def picked(around: Surroundings, things: list[Object], pick: Pick, anchors: Sequence[Spot]) -> list[Object]:
    """`anchors` are where distances are measured from."""
    if pick.by == "level" and (columns := stacks(things)):
        return [each for column in columns for each in pick.of(column[:: -1 if pick.descending else 1])]
    if pick.by in measures.DISTANCES:
        things = measures.without_anchor(around, things, anchors)
        if (pick.nth, pick.count, pick.descending) == (1, 1, False):
            things = floors.on_nearest_floor(around, things, anchors)
    if (pick.by, pick.nth) == ("level", "middle"):
        return _middle(around, things)
    by = pick.by
    is_least = (pick.nth, pick.count, pick.descending) == (1, 1, False)
    values = measures.of(around, things, by, anchors, exact_within_m=TIE_POSITION_M if is_least else math.inf)
    order = sorted(range(len(things)), key=values.__getitem__, reverse=pick.descending)
    chosen = pick.of(order)
    # The order is by value, so whatever ties with one of a run ties with one of its ends.
    ends, surely = chosen[:1] + chosen[-1:], set(chosen)
    found = [
        things[index]
        for index in yielding(order)
        if index in surely or any(_ties(around, by, things[n], values[n], values[index]) for n in ends)
    ]
    columns = stacks(things) if by == "top" and len(found) > 1 else []
    stacked = {each.id for column in columns for each in column}
    # The lowest block is the base of the tower, and not a loose one beside it.
    return [each for each in found if each.id in stacked] or found


def degrees_of_rank(
    around: Surroundings, things: list[Object], pick: Pick, anchors: Sequence[Spot]
) -> list[float]:
    """1 for what is picked, and less by how far each falls short of that."""
    best = picked(around, things, pick, anchors)
    if pick.nth != 1 or not best:
        ids = {thing.id for thing in best}
        return [float(thing.id in ids) for thing in things]
    values = measures.of(around, things, pick.by, anchors)
    scale = _SHORTFALL * (max(values) - min(values)) or 1.0
    best_value = values[things.index(best[0])]
    return [math.exp(-abs(value - best_value) / scale) for value in values]


def _middle(around: Surroundings, things: list[Object]) -> list[Object]:
    """Of a row, what is halfway along. Of a scatter, what has others on both sides, or is amid the room."""
    centers = np.array([thing.box.center for thing in things])
    _, spreads, axes = np.linalg.svd(centers - centers.mean(axis=0), full_matrices=False)
    if len(things) > 2 and spreads[0] > _ROW * spreads[1]:
        return Pick(nth="middle").of([things[n] for n in np.argsort(centers @ axes[0])])
    fits = []
    spots = [Spot.of(thing) for thing in things]
    for thing, near in yielding(zip(things, pairing.nearest(spots, spots), strict=True)):
        boxes = (things[n].box for n in near)
        nearest = sorted(boxes, key=lambda box: math.dist(box.center, thing.box.center))[1:4]
        fits.append(
            max((between(thing.box, *ends) for ends in itertools.combinations(nearest, 2)), default=0.0)
        )
    if max(fits) >= LOOSE:
        return [thing for thing, fit in zip(things, fits, strict=True) if fit >= LOOSE]
    return [min(things, key=lambda thing: math.dist(thing.box.xy, around.layout.outline.xy))]


def _ties(around: Surroundings, by: Measure, thing: Object, value: float, other: float) -> bool:
    if by in _SIDES:
        return bool(abs(value ** (1 / _SIDES[by]) - other ** (1 / _SIDES[by])) < TIE_SIZE_M)
    if by == "rightward" and around.me.at is not None:
        away_m = math.dist(thing.box.center[:2], around.me.position[:2])
        return math.radians(abs(value - other)) * away_m < TIE_POSITION_M
    if by in (*measures.DISTANCES, "rightward", "forward"):
        return abs(value - other) < TIE_POSITION_M
    return by in ("top", "bottom", "level") and abs(value - other) < TIE_SIZE_M
