"""What is to be forgotten, and what that leaves of an object, an event or a text."""

import functools
import math
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec2, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph import spans
from chronostream_memory.graph.model import Event, Object, Rest

_CARRIER_NAMED = re.compile(r"(?<=, carried along) with the .*(?=\.$)")


@dataclass(frozen=True)
class Extent:
    """A region during a span of time. Either may be left open."""

    regions: Mapping[int, Box] | None = None
    """The region in the frame of each map that is aligned with it."""
    between: Vec2 = (-math.inf, math.inf)

    def during(self, t: float) -> bool:
        return self.between[0] <= t <= self.between[1]

    def around(self, point: Vec3 | None, map: int | None) -> bool:
        """A point whose map is not known is tried in each."""
        if self.regions is None or point is None:
            return self.regions is None
        regions = (region for own, region in self.regions.items() if map in (own, None))
        return any((2 * abs(region.local(point)) <= region.size).all() for region in regions)

    def covers(self, t: float, point: Vec3 | None = None, map: int | None = None) -> bool:
        return self.during(t) and self.around(point, map)

    def remainder(self, thing: Object) -> Object | None:
        """The object less what was learnt of it within this extent. None where that is all of its place."""
        (start, end), last = self.between, thing.rests[-1] if thing.rests else None
        at_last_rest = last is not None and math.dist(last.box.center, thing.box.center) <= thing.box.radius_m
        rests = [self._rest_left(rest, thing) for rest in thing.rests]
        if (rests and not rests[-1]) or (
            self.covers(thing.last_seen, thing.box.center, thing.map) and not at_last_rest
        ):
            return None
        stays = [
            (rest.since, _end(rest, math.inf))
            for rest in thing.rests
            if self.around(rest.box.center, thing.map)
        ]
        cuts = [(max(start, a), min(end, b)) for a, b in stays] if self.regions else [self.between]
        if not (seen := _without(spans.unpacked(thing.spans), cuts)):
            return None
        return replace(
            thing,
            first_seen=seen[0][0] if any(a <= thing.first_seen <= b for a, b in cuts) else thing.first_seen,
            spans=spans.packed(seen),
            tokens=tuple(
                token for token in thing.tokens if not self.covers(token.t, token.center, thing.map)
            ),
            rests=tuple(filter(None, rests)),
        )

    def _rest_left(self, rest: Rest, thing: Object) -> Rest | None:
        if not self.around(rest.box.center, thing.map):
            return rest
        begins, ends = self.during(rest.since), self.during(_end(rest, max(thing.last_seen, rest.since)))
        if begins:
            return None if ends else replace(rest, since=self.between[1])
        return replace(rest, until=self.between[0]) if ends and rest.until is not None else rest


@dataclass(frozen=True)
class Erasure:
    ids: frozenset[str] = frozenset()
    """Objects of which nothing stays, with their aliases."""
    extent: Extent | None = None
    """All that was learnt within it goes, whatever it was learnt of."""
    labels: frozenset[str] = frozenset()
    """Those that only erased things bore."""
    words: frozenset[str] = frozenset()
    """Their names and labels, which other things' events and the warnings may quote."""

    def covers(self, t: float, point: Vec3 | None = None, map: int | None = None) -> bool:
        return self.extent is not None and self.extent.covers(t, point, map)

    def object(self, thing: Object, hidden: Container[str] = ()) -> Object | None:
        """`hidden` are further objects to which it must not refer."""
        left = self.extent.remainder(thing) if self.extent else thing
        if left is None or thing.id in self.ids:
            return None

        def stays(id: str | None) -> bool:
            return id not in self.ids and id not in hidden

        return replace(
            left,
            relations=tuple(relation for relation in left.relations if stays(relation.object)),
            hidden_by=left.hidden_by if stays(left.hidden_by) else None,
            aliases=tuple(filter(stays, left.aliases)),
            labels=tuple(scored for scored in left.labels if scored[0] not in self.labels),
        )

    def event(self, event: Event) -> Event | None:
        places = (event.position, event.origin)
        if event.object in self.ids or any(self.covers(event.t, place, event.map) for place in places):
            return None
        if event.cause and event.cause.object in self.ids:
            if event.type in ("occluded", "reappeared"):  # All that it tells is that the other was there.
                return None
            event = replace(event, cause=replace(event.cause, object=None))
            event = replace(event, text=_CARRIER_NAMED.sub("", event.text))
        return replace(event, text=self.text(event.text))

    def text(self, text: str) -> str:
        return self._quoted.sub("[forgotten]", text) if self.ids or self.words else text

    @functools.cached_property
    def _quoted(self) -> re.Pattern[str]:
        words = sorted(self.ids | self.words, key=lambda word: (-len(word), word))
        return re.compile(rf"(?<![\w\[])(?:{'|'.join(map(re.escape, words))})(?!\w)", re.IGNORECASE)


def _end(rest: Rest, open_end: float) -> float:
    return open_end if rest.until is None else rest.until


def _without(kept: list[Vec2], cuts: Iterable[Vec2]) -> list[Vec2]:
    for start, end in cuts:
        if start <= end:
            before = [(a, min(b, start)) for a, b in kept if a < start]
            kept = sorted(before + [(max(a, end), b) for a, b in kept if b > end])
    return kept
