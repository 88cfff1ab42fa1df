"""Towers: things that stand one on another."""

from collections.abc import Sequence

from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot

FLAT_M = 0.008
"""A pad is thinner than this. A tower stands on it, and it is no part of the tower."""
FURNITURE_WIDTH_M = 0.3
_HOLLOW_M = 0.005


def stacks(things: Sequence[Object]) -> list[list[Object]]:
    """Each run of two or more of these things, from the bottom up."""
    by_id = {thing.id: thing for thing in things}
    below = {
        relation.subject: by_id[relation.object]
        for thing in things
        for relation in thing.relations[::-1]
        if relation.type == "on" and relation.object in by_id
    }
    found = []
    for top in sorted(below.keys() - {lower.id for lower in below.values()}):
        column = {top: (lower := by_id[top])}
        while lower.id in below and (lower := below[lower.id]).id not in column:
            column[lower.id] = lower
        found.append(list(reversed(column.values())))
    return found


def towers(now: Snapshot) -> list[list[Object]]:
    """Without the furniture, pads and trays that they stand on."""
    return stacks([thing for thing in now.objects.values() if _is_stackable(thing)])


def _is_stackable(thing: Object) -> bool:
    solid = thing.box.height_m >= FLAT_M and thing.basin_m <= _HOLLOW_M
    return solid and thing.state != "missing" and thing.box.width_m < FURNITURE_WIDTH_M
