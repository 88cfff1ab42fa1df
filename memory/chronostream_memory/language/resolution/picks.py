"""The nearest, the biggest, the top one. What the sensors cannot tell apart is a tie, and both are kept."""

import math
from collections.abc import Sequence

from chronostream_memory.graph.model import Object
from chronostream_memory.language.references import Measure, Pick
from chronostream_memory.language.resolution import measures
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.stacks import stacks
from chronostream_memory.language.resolution.surroundings import Surroundings

TIE_POSITION_M = 0.015
TIE_SIZE_M = 0.006
"""About what depth gets wrong in the side of a small box."""

_SIDES = {"footprint": 2, "volume": 3} | dict.fromkeys(
    ("longest", "shortest", "length", "width", "height"), 1
)


def picked(around: Surroundings, things: list[Object], pick: Pick, anchors: Sequence[Spot]) -> list[Object]:
    """`anchors` are where distances are measured from."""
    if pick.by == "level" and (columns := stacks(things)):
        return [each for column in columns for each in pick.of(column[:: -1 if pick.descending else 1])]
    if pick.by in measures.DISTANCES:
        things = measures.without_anchor(around, things, anchors)
    by = "rightward" if (pick.by, pick.nth) == ("level", "middle") else pick.by
    is_least = (pick.nth, pick.count, pick.descending) == (1, 1, False)
    values = measures.of(around, things, by, anchors, exact_within_m=TIE_POSITION_M if is_least else math.inf)
    order = sorted(range(len(things)), key=values.__getitem__, reverse=pick.descending)
    chosen = pick.of(order)
    tied = [
        index
        for index in order
        if index in chosen or any(_ties(around, by, things[n], values[n], values[index]) for n in chosen)
    ]
    found = [things[index] for index in tied]
    stacked = [each for column in stacks(things) for each in column] if by == "top" and len(found) > 1 else []
    # The lowest block is the base of the tower, and not a loose one beside it.
    return [each for each in found if each in stacked] or found


def _ties(around: Surroundings, by: Measure, thing: Object, value: float, other: float) -> bool:
    if by in _SIDES:
        return bool(abs(value ** (1 / _SIDES[by]) - other ** (1 / _SIDES[by])) < TIE_SIZE_M)
    if by == "rightward":
        away_m = math.dist(thing.box.center[:2], around.me.position[:2])
        return math.radians(abs(value - other)) * away_m < TIE_POSITION_M
    if by in measures.DISTANCES:
        return abs(value - other) < TIE_POSITION_M
    return by in ("top", "bottom", "level") and abs(value - other) < TIE_SIZE_M
