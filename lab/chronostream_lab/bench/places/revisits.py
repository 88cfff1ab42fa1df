"""Homes on the next day, from a new origin, with a fifth of their things moved, added or gone."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.memory.rules import CLEAR_PIXELS
from chronostream_lab.bench.places import homes
from chronostream_lab.bench.places.visits import (
    DAY_S,
    Track,
    Visited,
    captures_of,
    none_of,
    random_origin,
    share,
    timing,
)
from chronostream_lab.sim.rooms import build_home, placed_box
from chronostream_lab.sim.sensor import Shot
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.inputs import MAIN
from chronostream_memory.graph.model import Event

SEEN_FRAMES = 3
"""A change must be reported if its thing showed clearly in so many frames, on each day that it was there."""
AT_M = 0.25
"""An event is at a thing if it is so near to its box."""


def run(seeds: Sequence[int], track: Track) -> list[Figure]:
    alignments, reported, required = [], [], []
    for seed in track(seeds):
        rng = np.random.default_rng(seed)
        home = build_home(rng, homes.ROOMS)
        changed, changes = homes.a_day_later(home, rng)
        rooms = list(range(homes.ROOMS))
        days = homes.walk(home, rng, rooms), homes.walk(changed, rng, rooms[:: rng.choice([-1, 1])])
        first, second = map(captures_of, days)
        memory = Visited()
        memory.visit(first)
        later = memory.branch()
        alignments.append(
            later.visit(second, 1, random_origin(rng, second[0][0].pose), MAIN if seed % 2 else "second")
        )
        events = changes_told(later.past())
        old, new = map(_seen, days)
        truths = [
            *(
                ("moved", before, after, before.id in old and after.id in new)
                for before, after in changes.moved
            ),
            *(("appeared", None, thing, thing.id in new) for thing in changes.added),
            *(("missing", None, thing, thing.id in old) for thing in changes.gone),
        ]
        told = [[_tells(event, *truth[:3]) for truth in truths] for event in events]
        required += [any(row[place] for row in told) for place, truth in enumerate(truths) if truth[3]]
        # These are true, though no change: a thing first seen now, and a moved one missed before it is found.
        news = [
            ("appeared", None, thing) for thing in changed.things if thing.is_object and thing.id not in old
        ]
        news += [("missing", None, before) for before, _ in changes.moved]
        reported += [
            any(row)
            for event, row in zip(events, told, strict=True)
            if any(row) or not any(_tells(event, *each) for each in news)
        ]
    return [
        share("aligned", [each is not None and each.right for each in alignments], at_least=95),
        none_of("aligned wrongly", [each is not None and each.wrong for each in alignments]),
        share("precision of changes", reported, at_least=90),
        share("recall of changes", required, at_least=90),
        *timing([each for each in alignments if each]),
    ]


def changes_told(past: Past) -> list[Event]:
    """What "What changed since yesterday?" rests on: an object that proved to be an older one is no news."""
    return [
        event
        for event in past.events()
        if event.t >= DAY_S
        if event.type in ("moved", "missing")
        or (event.type == "appeared" and event.object in past.now.objects)
    ]


def _seen(shots: Sequence[Shot]) -> set[str]:
    counts = sum(shot.truth.pixel_counts >= CLEAR_PIXELS for shot in shots)
    return {shots[0].truth.world.objects[index].id for index in np.flatnonzero(counts >= SEEN_FRAMES)}


def _tells(event: Event, type: str, before: Thing | None, thing: Thing) -> bool:
    return (
        event.type == type and _is_at(event.position, thing) and (not before or _is_at(event.origin, before))
    )


def _is_at(point: Vec3 | None, thing: Thing) -> bool:
    return point is not None and math.dist(placed_box(thing).nearest_to(point).tolist(), point) < AT_M
