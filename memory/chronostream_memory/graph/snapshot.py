"""The memory at one moment, and the changes that lead from one moment to the next."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypeVar

import msgspec
from msgspec.structs import replace

from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import MAIN
from chronostream_memory.graph.model import (
    Event,
    Gripper,
    Ground,
    Keyframe,
    Merger,
    Notice,
    Object,
    Observer,
    Origin,
    Relation,
    RoomName,
    Submap,
    TileKey,
    TileVersion,
)
from chronostream_memory.graph.spans import ending_at

FloorTileKey: TypeAlias = tuple[int, int]

K = TypeVar("K")
V = TypeVar("V")

MAX_ROOM_NAMES = 1024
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
    relocated: tuple[Observer, ...] = ()
    """Cameras that have been moved along with their map, which is no travel."""
    gripper: Gripper | None = None
    keyframe: Keyframe | None = None
    mark: tuple[str, float] | None = None
    room_name: RoomName | None = None
    origins: tuple[Origin, ...] | None = None
    """All that there now are."""
    merged: tuple[Merger, ...] = ()
    client_from_map: Transform | None = None
    """Format 1's, which had one origin."""
    voids_actions: bool = False
    """The client's frame jumped, so poses given out earlier no longer hold."""
    ground: Ground | None = None
    submaps: tuple[Submap, ...] = ()
    voxels: tuple[tuple[TileKey, TileVersion], ...] = ()
    tiles: tuple[tuple[FloorTileKey, bytes], ...] = ()
    """Format 1's floor map."""
    labels: tuple[str, ...] = ()
    settled: bool | None = None
    notices: tuple[Notice, ...] | None = None
    """All the warnings that now hold."""
    embeddings: tuple[tuple[str, Embedding], ...] = ()
    """By object. They change seldom, so they travel apart from the objects."""
    sure_clock: float | None = None
    """The clock before, while this one rests on a single input that leapt: it is set back after a stray."""
    past_observer: Observer | None = None
    """In place of `observer`, for a frame that came late or was perceived late: the camera has moved on."""

    @property
    def viewpoint(self) -> Observer | None:
        """Where its frame was taken from."""
        return self.observer or self.past_observer


class Snapshot(msgspec.Struct, frozen=True, omit_defaults=True):
    """Never changed in place, so threads and caches may share one."""

    as_of: float | None = None
    started: float | None = None
    """The `t` of the first input."""
    origin: str = MAIN
    """The one that `client_from_map` leads to."""
    client_from_map: Transform = msgspec.field(default_factory=Transform)
    origins: Mapping[str, Origin] = {}
    merged: Mapping[int, Merger] = {}
    """By map."""
    apart: int = 0
    """How many objects are left out because `origin` is not aligned yet."""
    corrections: int = 0
    """How often the client's frame has jumped."""
    objects: Mapping[str, Object] = {}
    """By id, oldest first; `missing` ones included."""
    observers: Mapping[str, Observer] = {}
    """By camera, the session's first camera first."""
    elsewhere: Mapping[str, Observer] = {}
    """The cameras that are left out, being in other maps."""
    gripper: Gripper | None = None
    marks: Mapping[str, float] = {}
    room_names: tuple[RoomName, ...] = ()
    """Oldest first."""
    ground: Ground | None = None
    grounds: Mapping[int, Ground] = {}
    """By map."""
    submaps: Mapping[int, Submap] = {}
    voxels: Mapping[TileKey, TileVersion] = {}
    """The surface map, which `mapping.surface_map` reads."""
    tiles: Mapping[FloorTileKey, bytes] = {}
    """Format 1's floor map, until the fold has taken it into a submap."""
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
    kept_from: float | None = None
    """Where a rolling window has dropped the start of the history: the earliest moment that can be read."""

    @property
    def observer(self) -> Observer | None:
        return next(iter(self.observers.values()), None)

    @property
    def has_surfaces(self) -> bool:
        """Whether any depth has been mapped."""
        return bool(self.submaps or self.tiles)

    @property
    def map(self) -> int:
        """The one that `origin` is in."""
        return self.origins[self.origin].map if self.origins else 0

    @property
    def home(self) -> int:
        """The oldest map that holds anything. An origin in another is not aligned."""
        mapped = {submap.map for submap in self.submaps.values()}
        return min(mapped.union(thing.map for thing in self.objects.values()), default=0)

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
        tiles: dict[FloorTileKey, bytes] = {}
        voxels: dict[TileKey, TileVersion] = {}
        submaps: dict[int, Submap] = {}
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
            observers.update((each.camera, each) for each in change.relocated)
            tiles.update(change.tiles)
            voxels.update(change.voxels)
            submaps.update((submap.id, submap) for submap in change.submaps)
            now = now._with_scalars_of(change)
        for seen, t in seen_until.items():
            thing = objects[seen]
            objects[seen] = replace(thing, spans=ending_at(thing.spans, max(thing.last_seen, t)))
        all_submaps = _updated(self.submaps, submaps)
        return replace(
            now,
            objects=objects,
            observers=observers,
            embeddings=embeddings,
            submaps=all_submaps,
            voxels=_updated(self.voxels, voxels),
            tiles={} if all_submaps else _updated(self.tiles, tiles),
        )._from_first_camera()

    def _from_first_camera(self) -> "Snapshot":
        if not self.origins:
            return self
        used = (each.origin for each in (*self.observers.values(), self.gripper) if each)
        origin = self.origins[next((name for name in used if name in self.origins), next(iter(self.origins)))]
        return replace(self, origin=origin.name, client_from_map=origin.client_from_map)

    def _with_scalars_of(self, change: Change) -> "Snapshot":
        return replace(
            self,
            as_of=change.clock,
            started=earliest(self.started, change.clock),
            client_from_map=change.client_from_map or self.client_from_map,
            origins=self.origins if change.origins is None else {each.name: each for each in change.origins},
            merged=_updated(self.merged, {each.map: each for each in change.merged}),
            corrections=self.corrections + change.voids_actions,
            gripper=change.gripper or self.gripper,
            marks={**self.marks, change.mark[0]: change.mark[1]} if change.mark else self.marks,
            room_names=(*self.room_names, change.room_name)[-MAX_ROOM_NAMES:]
            if change.room_name
            else self.room_names,
            ground=change.ground or self.ground,
            grounds=_updated(self.grounds, {change.ground.map: change.ground} if change.ground else {}),
            labels=self.labels.union(change.labels) if change.labels else self.labels,
            keyframe_t=change.keyframe.t if change.keyframe else self.keyframe_t,
            settled=self.settled if change.settled is None else change.settled,
            last_event=change.events[-1].id if change.events else self.last_event,
            notices=self.notices if change.notices is None else change.notices,
        )


def _updated(old: Mapping[K, V], new: Mapping[K, V]) -> Mapping[K, V]:
    return {**old, **new} if new else old


def earliest(started: float | None, clock: float | None) -> float | None:
    """A session's start, which moves only if its first time was a stray."""
    return clock if started is None or (clock is not None and clock < started) else started
