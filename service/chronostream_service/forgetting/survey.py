"""One pass over a history, to learn what a request to forget comes to."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec2
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph import spans
from chronostream_memory.graph.erasure import Erasure, Extent
from chronostream_memory.graph.model import Glimpse, Keyframe, Object, Observer, Submap
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.language.names import is_a
from chronostream_service.decoding.forget import Forget
from chronostream_service.forgetting.frustum import faces


@dataclass
class Life:
    """What all the versions of one object say of it."""

    ids: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    cameras: set[str] = field(default_factory=set)
    in_sight: dict[float, float] = field(default_factory=dict)
    """From when to when."""
    rests: dict[float, tuple[int, Box]] = field(default_factory=dict)
    """By when each began: its map, and the box there."""
    latest: Object | None = None
    seen_t: float | None = None
    within: bool = False
    """Whether something was learnt of it within the request's extent."""
    beyond: bool = False

    def add(self, thing: Object, extent: Extent) -> None:
        self.latest, self.seen_t = thing, None
        self.ids.update((thing.id, *thing.aliases))
        self.labels.add(thing.label)
        self.names.add(thing.name)
        self.rests.update((rest.since, (thing.map, rest.box)) for rest in thing.rests)
        seen = spans.unpacked(thing.spans)
        self.in_sight.update(seen[len(seen) == spans.MAX_SPANS :])  # The first then bridges real gaps.
        if not (self.within and self.beyond):
            left = extent.remainder(thing)
            self.within, self.beyond = self.within or left != thing, self.beyond or left is not None

    def close(self, extent: Extent) -> None:
        """Takes in the frames that have shown its latest version."""
        if self.latest and self.seen_t is not None and self.seen_t > self.latest.last_seen:
            self.add(replace(self.latest, spans=spans.ending_at(self.latest.spans, self.seen_t)), extent)

    @property
    def never_moved(self) -> bool:
        return len(self.rests) == 1 and self.latest is not None and self.latest.state != "missing"


class Survey:
    def __init__(self, request: Forget, extent: Extent, changes: Iterable[Change]) -> None:
        self.extent = extent
        self._names_things = bool(request.objects or request.label)
        self._is_wanted = functools.cache(lambda label: bool(request.label and is_a(label, request.label)))
        self._lives: dict[str, Life] = defaultdict(Life)
        self._glimpses: set[tuple[str, str | None, bool]] = set()
        self.submaps: dict[int, Submap] = {}
        for change in changes:
            self._note(change)
        for life in self._lives.values():
            life.close(extent)
        self._ids = self._erased_ids(request)
        self.erased = [life for id, life in self._lives.items() if id in self._ids]
        self.erasure = self._erasure()
        self._rests = [rest for life in self.erased for rest in life.rests.values()]

    def in_sight(self, camera: str) -> list[Vec2]:
        """When an erased object was in this camera's sight."""
        lives = (life for life in self.erased if camera in life.cameras)
        return spans.joined(span for life in lives for span in life.in_sight.items())

    def places(self, map: int, t: float) -> list[Box]:
        """What is erased of a map's surfaces, as they were at that time."""
        regions = None if self._names_things or not self.extent.during(t) else self.extent.regions
        return [box for own, box in (*self._rests, *(regions or {}).items()) if own == map]

    def erases(self, glimpse: Glimpse, keyframe: Keyframe, observer: Observer | None) -> bool:
        return self._erases(glimpse.label, glimpse.object, self._is_within(glimpse, keyframe, observer))

    def _erases(self, label: str, id: str | None, within: bool) -> bool:
        if id in self._ids:
            return True
        if self._names_things:
            return within and self._is_wanted(label)
        # In a region's direction, an object that is known to be elsewhere is not in it.
        return within and not (self.extent.regions and id in self._lives and not self._lives[id].within)

    def _is_within(self, glimpse: Glimpse, keyframe: Keyframe, observer: Observer | None) -> bool:
        return faces(self.extent, keyframe.t, observer, glimpse.box)

    def _note(self, change: Change) -> None:
        self.submaps.update((submap.id, submap) for submap in change.submaps)
        for thing in change.objects:
            self._lives[thing.id].add(thing, self.extent)
        for id in change.seen:
            self._lives[id].seen_t = change.seen_t
        if source := change.keyframe or change.viewpoint:
            for id in (*change.seen, *(thing.id for thing in change.objects)):
                self._lives[id].cameras.add(source.camera)
        if keyframe := change.keyframe:
            self._glimpses.update(
                (glimpse.label, glimpse.object, self._is_within(glimpse, keyframe, change.viewpoint))
                for glimpse in keyframe.glimpses
            )

    def _erased_ids(self, request: Forget) -> frozenset[str]:
        def is_named(life: Life) -> bool:
            return bool(life.ids.intersection(request.objects)) or any(map(self._is_wanted, life.labels))

        lives = self._lives.values()
        if not self._names_things:
            return frozenset(id for id, life in self._lives.items() if not life.beyond)
        ids = {id for life in lives if life.within and is_named(life) for id in life.ids}
        # An object that an erased one was merged into is the same thing.
        return frozenset(ids.union(*(life.ids for life in lives if life.ids & ids)))

    def _erasure(self) -> Erasure:
        labels: dict[bool, set[str]] = {True: set(), False: set()}
        names: dict[bool, set[str]] = {True: set(), False: set()}
        for id, life in self._lives.items():
            labels[id in self._ids] |= life.labels
            names[id in self._ids] |= life.names
        for label, glimpsed, within in self._glimpses:
            labels[self._erases(label, glimpsed, within)].add(label)
        # "cup" stays in the texts while there is a cup holder.
        in_use = "\n".join(labels[False] | names[False])
        words = [
            word
            for word in labels[True] | names[True]
            if not re.search(rf"(?<!\w){re.escape(word)}(?!\w)", in_use, re.IGNORECASE)
        ]
        extent = None if self._names_things else self.extent
        return Erasure(self._ids, extent, frozenset(labels[True] - labels[False]), frozenset(words))
