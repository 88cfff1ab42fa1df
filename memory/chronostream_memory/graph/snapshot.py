"""The memory at one moment, and the changes that lead from one moment to the next."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.model import (
    Event,
    Gripper,
    Ground,
    Keyframe,
    Notice,
    Object,
    Observer,
    Relation,
)
from chronostream_memory.graph.spans import ending_at

TileKey: TypeAlias = tuple[int, int]

SEEN_HALF_LIFE_S = 6 * 3600.0
"""Unseen for this long, an object is as likely to have been moved as not."""


class Change(msgspec.Struct, omit_defaults=True, gc=False):
    """What one input changed. A field left at its default changed nothing."""

    clock: float | None = None
    """The latest `t` streamed so far; None before any. A read at `at` takes the changes up to that clock."""
    objects: tuple[Object, ...] = ()
    removed: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()
    """Objects still in sight at `seen_t`, which lengthens their last span."""
    seen_t: float | None = None
    events: tuple[Event, ...] = ()
    revised: tuple[Event, ...] = ()
    """Earlier events, by id, whose cause an action that was reported late has now explained."""
    observer: Observer | None = None
    gripper: Gripper | None = None
    keyframe: Keyframe | None = None
    mark: tuple[str, float] | None = None
    client_from_map: Transform | None = None
    voids_actions: bool = False
    """The client's frame jumped, so poses given out earlier no longer hold."""
    ground: Ground | None = None
    tiles: tuple[tuple[TileKey, bytes], ...] = ()
    labels: tuple[str, ...] = ()
    settled: bool | None = None
    notices: tuple[Notice, ...] | None = None
    """All the warnings that now hold."""
    embeddings: tuple[tuple[str, Embedding], ...] = ()
    """By object. They change seldom, so they travel apart from the objects."""


class Snapshot(msgspec.Struct, frozen=True, omit_defaults=True):
    """Never changed in place, so threads and caches may share one."""

    as_of: float | None = None
    started: float | None = None
    """The `t` of the first input."""
    client_from_map: Transform = msgspec.field(default_factory=Transform)
    corrections: int = 0
    """How often the client's frame has jumped."""
    objects: Mapping[str, Object] = {}
    """By id, oldest first; `missing` ones included."""
    observers: Mapping[str, Observer] = {}
    """By camera, the session's first camera first."""
    gripper: Gripper | None = None
    marks: Mapping[str, float] = {}
    ground: Ground | None = None
    tiles: Mapping[TileKey, bytes] = {}
    """The occupancy map."""
    labels: frozenset[str] = frozenset()
    """Every label that a detection has carried."""
    keyframe_t: float | None = None
    """The capture time of the latest keyframe."""
    settled: bool = True
    """False while something in view moves, or a change in view waits for more evidence."""
    last_event: int = 0
    notices: tuple[Notice, ...] = ()
    embeddings: Mapping[str, Embedding] = {}
    """By id, of the objects that have one."""

    @property
    def observer(self) -> Observer | None:
        return next(iter(self.observers.values()), None)

    @property
    def relations(self) -> list[Relation]:
        return [relation for thing in self.objects.values() for relation in thing.relations]

    def get(self, id_or_alias: str) -> Object | None:
        if found := self.objects.get(id_or_alias):
            return found
        return next((thing for thing in self.objects.values() if id_or_alias in thing.aliases), None)

    def confidence(self, thing: Object) -> float:
        """That the object is where its box says, from 0 to 1."""
        if thing.state == "missing":
            return 0.0
        unseen_s = max(0.0, (self.as_of or 0.0) - thing.last_seen)
        return thing.belief * (0.8 if thing.inferred else 1.0) / (1 + unseen_s / SEEN_HALF_LIFE_S)

    def after(self, changes: Iterable[Change]) -> "Snapshot":
        """The snapshot that these changes lead to."""
        now = self
        objects, observers = dict(self.objects), dict(self.observers)
        embeddings = dict(self.embeddings)
        seen_until: dict[str, float] = {}
        tiles: dict[TileKey, bytes] = {}
        for change in changes:
            for thing in change.objects:
                objects[thing.id] = thing
                seen_until.pop(thing.id, None)
            embeddings.update(change.embeddings)
            for gone in change.removed:
                embeddings.pop(gone, None)
                objects.pop(gone, None)
                seen_until.pop(gone, None)
            if change.seen_t is not None:
                for seen in change.seen:
                    seen_until[seen] = max(change.seen_t, seen_until.get(seen, change.seen_t))
            if change.observer:
                observers[change.observer.camera] = change.observer
            tiles.update(change.tiles)
            now = now._with_scalars_of(change)
        for seen, t in seen_until.items():
            thing = objects[seen]
            objects[seen] = replace(thing, spans=ending_at(thing.spans, max(thing.last_seen, t)))
        all_tiles = {**self.tiles, **tiles} if tiles else self.tiles
        return replace(now, objects=objects, observers=observers, embeddings=embeddings, tiles=all_tiles)

    def _with_scalars_of(self, change: Change) -> "Snapshot":
        return replace(
            self,
            as_of=change.clock,
            started=change.clock if self.started is None else self.started,
            client_from_map=change.client_from_map or self.client_from_map,
            corrections=self.corrections + change.voids_actions,
            gripper=change.gripper or self.gripper,
            marks={**self.marks, change.mark[0]: change.mark[1]} if change.mark else self.marks,
            ground=change.ground or self.ground,
            labels=self.labels.union(change.labels) if change.labels else self.labels,
            keyframe_t=change.keyframe.t if change.keyframe else self.keyframe_t,
            settled=self.settled if change.settled is None else change.settled,
            last_event=change.events[-1].id if change.events else self.last_event,
            notices=self.notices if change.notices is None else change.notices,
        )
