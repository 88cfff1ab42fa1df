"""The fold's working state, and the record of what the current input changes in it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Floats, Pose, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform, invert
from chronostream_memory.graph import spans
from chronostream_memory.graph.inputs import MAIN
from chronostream_memory.graph.model import Cause, Event, EventType, Notice
from chronostream_memory.graph.profiles import LATE_INPUT_S, Profile
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking.state import records
from chronostream_memory.tracking.state.atlas import Atlas, OriginState
from chronostream_memory.tracking.state.ledger import CameraState, CoarseDepth, Ledger
from chronostream_memory.tracking.state.parts import Identity, Presence, Shape, Visibility
from chronostream_memory.tracking.state.spatial_index import SpatialIndex, Sphere
from chronostream_memory.tracking.state.track import Track, number_of


class _Lookup:
    """The tracks of one map."""

    def __init__(self) -> None:
        self.index = SpatialIndex()
        self.numbers: set[int] = set()
        self.active: set[int] = set()
        self.missing: set[int] = set()

    def remove(self, number: int) -> None:
        self.index.remove(number)
        for numbers in (self.numbers, self.active, self.missing):
            numbers.discard(number)


_HINTS_A_TRACK = 64


class FoldState:
    """It listens to its tracks, so a frame's cost follows what changes, and not what is remembered.

    Tracks are always visited by number, so that a resumed fold decides exactly as an unbroken one.
    """

    def __init__(self, profile: Profile, stored: Mapping[str, bytes], max_objects: int) -> None:
        self.profile = profile
        self.max_objects = max_objects
        saved = records.read(stored, self) if stored else records.Contents(Ledger())
        self.ledger, self.tracks, self.atlas = saved.ledger, saved.tracks, Atlas(stored)
        self.cameras, self.keyframes = saved.cameras, saved.keyframes
        self.origin = OriginState(MAIN, 0, Transform(), Transform())
        """That of the current input."""
        self.map_from_client = self.origin.client_from_map.matrix
        self._writer = records.Writer(saved)
        self.change = Change()
        self.late_t: float | None = None
        """The time of the current input, if it is late. Tracks with newer evidence are then not found."""
        self._tolerance_s = LATE_INPUT_S
        self.were: dict[int, Box] = {}
        """The boxes that the current input has moved or removed, as they were before it."""
        self.embedded: set[int] = set()
        """The tracks whose embedding is news."""
        self._by_map: defaultdict[int, _Lookup] = defaultdict(_Lookup)
        self._hinted: dict[tuple[str, str], int] = {}
        self._unsaved: set[records.Key] = set()
        self._unpublished: set[int] = set()
        for track in yielding(self.tracks.values()):
            self._by_map[track.presence.map].index.put(track.number, track.box)
            self._sort_out(track)

    @property
    def t(self) -> float:
        return (self.ledger.clock or 0.0) if self.late_t is None else self.late_t

    @contextmanager
    def as_of(self, t: float) -> Iterator[None]:
        """For folding evidence about that time, which may be late."""
        self.late_t = t if t < self.t - LATE_INPUT_S else None
        try:
            yield
        finally:
            self.late_t = None

    @contextmanager
    def in_hindsight(self, t: float) -> Iterator[None]:
        """For evidence that is known to be older than whatever has a later time, however slightly."""
        self.late_t, self._tolerance_s = t, 0.0
        try:
            yield
        finally:
            self.late_t, self._tolerance_s = None, LATE_INPUT_S

    def postdates(self, t: float) -> bool:
        """Whether evidence of that time is newer than the current input's."""
        return self.late_t is not None and t > self.late_t + self._tolerance_s

    def is_newer(self, track: Track) -> bool:
        return self.late_t is not None and self.postdates(track.latest_evidence)

    @property
    def ground_z_m(self) -> float | None:
        ground = self.atlas.maps[self.origin.map].ground
        return ground.z_m if ground else None

    def enter(self, origin: OriginState) -> None:
        self.origin, self.map_from_client = origin, invert(origin.client_from_map.matrix)

    def drives(self, origin: OriginState) -> bool:
        """Whether actions may have been planned in this origin."""
        return self.ledger.gripper is None or self.ledger.gripper.origin == origin.name

    # Finding tracks. Those of other maps are found only by id or name.

    def get(self, object_id: str | None) -> Track | None:
        return self.tracks.get(number_of(object_id)) if object_id else None

    def find(self, id_or_name: str) -> Track | None:
        """By id or alias, or by a name or label that only one object has."""
        known = [track for track in self._sorted(self.tracks) if track.confirmed]
        wanted = id_or_name.casefold()
        matches = (
            [track for track in known if id_or_name in (track.id, *track.identity.aliases)]
            or [track for track in known if track.name.casefold() == wanted]
            or [
                track
                for track in known
                if track.published_label.casefold() == wanted or id_or_name in track.identity.hints.values()
            ]
        )
        return matches[0] if len(matches) == 1 else None

    def hinted(self, camera: str, hint: str) -> Track | None:
        """The track that has a client's id."""
        track = self.tracks.get(self._hinted.get((camera, hint), 0))
        return (
            track if track and track.identity.hints.get(camera) == hint and not self.is_newer(track) else None
        )

    def everything(self, map: int | None = None) -> list[Track]:
        return self._sorted(self._by_map[self.origin.map if map is None else map].numbers)

    def of_all_maps(self) -> list[Track]:
        return self._sorted(self.tracks)

    def has_tracks(self, map: int) -> bool:
        return bool(self._by_map[map].numbers)

    def active(self, map: int | None = None) -> list[Track]:
        """Those in some camera's frame, and those about which something is undecided."""
        return self._current(self._by_map[self.origin.map if map is None else map].active)

    def missing(self) -> list[Track]:
        return self._current(self._by_map[self.origin.map].missing)

    def near(self, center: Vec3, radius_m: float, map: int | None = None) -> list[Track]:
        return self._current(
            self._by_map[self.origin.map if map is None else map].index.near(center, radius_m)
        )

    def near_any(self, spheres: Iterable[Sphere]) -> list[Track]:
        return self._current(self._index.near_any(spheres))

    def newer_near(self, box: Box) -> list[Track]:
        """Those that the current input, being late, does not otherwise find."""
        return list(filter(self.is_newer, self._sorted(self._index.near(box.center, box.radius_m))))

    def holding(self, box: Box, radius_m: float, gap_m: float) -> list[tuple[Track, float]]:
        """Those that an upright box may rest on or be within, with the area of its footprint shared."""
        return [(self.tracks[n], area_m2) for n, area_m2 in self._index.holding(box, radius_m, gap_m)]

    def around(self, track: Track, margin_m: float) -> list[Track]:
        found = self.near(track.box.center, track.box.radius_m + margin_m)
        return [other for other in found if other is not track]

    def over_or_under(self, box: Box, center: Vec3, radius_m: float) -> list[tuple[Track, float]]:
        """Of those `near`, the ones that share some of an upright box's footprint, with the area shared."""
        return [(self.tracks[n], area_m2) for n, area_m2 in self._index.over_or_under(box, center, radius_m)]

    def where(self, pick: Callable[[Floats], list[int]]) -> list[Track]:
        """Those whose rows `pick` chooses from a table of bounding spheres: x, y, z and radius."""
        return self._current(self._index.numbers_in(pick(self._index.spheres)))

    # Changing tracks.

    def add(self, box: Box, t: float) -> Track:
        visibility = Visibility(spans.packed([(t, t)]), self.ledger.odometer_m)
        presence = Presence(t, t, map=self.origin.map, submap=self.origin.submap)
        track = Track(self, self.ledger.next_track, Identity(t), Shape(box), presence, visibility)
        self.ledger.next_track += 1
        self.tracks[track.number] = track
        track.place(box)
        return track

    def on_place(self, track: Track, was: Box, new_surface: bool) -> None:
        self.were.setdefault(track.number, was)
        if new_surface:
            self._unsaved.add(("surface", track.number))
        self._by_map[track.presence.map].index.put(track.number, track.box)
        self.on_change(track)

    def on_change(self, track: Track) -> None:
        self._unpublished.add(track.number)
        self._unsaved.add(("track", track.number))
        self._sort_out(track)

    def on_embedding(self, track: Track) -> None:
        self.embedded.add(track.number)

    def on_heartbeat(self, track: Track) -> None:
        self._unsaved.add(("heartbeat", track.number))

    def remove(self, track: Track) -> None:
        self.were.setdefault(track.number, track.box)
        del self.tracks[track.number]
        self._by_map[track.presence.map].remove(track.number)
        self._unsaved |= {("track", track.number), ("surface", track.number)}
        if track.confirmed:
            self.change.removed += (track.id,)

    def transfer(self, track: Track, map: int) -> None:
        self._by_map[track.presence.map].remove(track.number)
        track.belong_to(map, track.presence.submap)
        track.place(track.box)

    def rebind(self, track: Track) -> None:
        """Its place now rests on the present poses, so it is to move with their submap."""
        origin, presence = self.origin, track.presence
        is_elsewhere = origin.submap not in (None, presence.submap) and origin.map == presence.map
        if is_elsewhere and not origin.last_break:  # After a break they may prove to be of another map.
            track.belong_to(origin.map, origin.submap)

    def changed(self) -> list[Track]:
        """The tracks that the current input has changed."""
        return self._sorted(self._unpublished & self.tracks.keys())

    # Changing the rest.

    def camera(self, name: str) -> CameraState:
        self._unsaved.add(("camera", name))
        return self.cameras.setdefault(name, CameraState())

    def keep_keyframe(self, camera: str, coarse: CoarseDepth) -> None:
        self.keyframes[camera] = coarse
        self._unsaved.add(("keyframe", camera))

    def move_client_frame(self, client_from_map: Pose) -> None:
        self.origin.client_from_map = Transform.of(client_from_map)
        self.publish_origins()

    def publish_origins(self) -> None:
        self.change.origins = tuple(origin.published() for _, origin in sorted(self.atlas.origins.items()))
        self.enter(self.origin)

    def emit(
        self,
        kind: EventType,
        text: str,
        track: Track | None = None,
        cause: Cause | None = None,
        origin: Vec3 | None = None,
        t: float | None = None,
    ) -> Event:
        event = Event(
            self.ledger.next_event,
            self.t if t is None else t,
            kind,
            text,
            origin=origin,
            cause=cause,
            map=self.origin.map,
        )
        if track:
            event = replace(
                event, object=track.id, position=track.box.center, inferred=track.presence.inferred
            )
        self.ledger.next_event += 1
        self.change.events += (event,)
        return event

    def warn(self, code: str, message: str | None) -> None:
        """Raises a warning, or withdraws it where `message` is None."""
        notices = self.ledger.notices
        if notices.get(code) != message:
            if message is None:
                del notices[code]
            else:
                notices[code] = message
            self.change.notices = tuple(Notice(*notice) for notice in notices.items())

    # Handing changes on.

    def take_change(self) -> Change:
        change, self.change = self.change, Change()
        change.clock, change.sure_clock = (
            self.ledger.clock,
            self.ledger.leap.before if self.ledger.leap else None,
        )
        change.objects = tuple(track.published() for track in yielding(self.changed()) if track.confirmed)
        change.embeddings = tuple(
            (track.id, track.appearance.embedding)
            for track in self._sorted(self.embedded & self.tracks.keys())
            if track.confirmed and track.appearance.embedding
        )
        self.embedded.clear()
        if change.seen:
            stale = {thing.id for thing in change.objects}.union(change.removed)
            change.seen = tuple(seen for seen in change.seen if seen not in stale)
        self._unpublished.clear()
        self.were.clear()
        return change

    def take_records(self) -> dict[str, bytes | None]:
        unsaved, self._unsaved = self._unsaved, set()
        return self._writer.write(unsaved) | self.atlas.take_records()

    @property
    def _index(self) -> SpatialIndex:
        return self._by_map[self.origin.map].index

    def _sorted(self, numbers: Iterable[int]) -> list[Track]:
        return list(map(self.tracks.__getitem__, sorted(numbers)))

    def _current(self, numbers: Iterable[int]) -> list[Track]:
        tracks = self._sorted(numbers)
        return tracks if self.late_t is None else [track for track in tracks if not self.is_newer(track)]

    def _sort_out(self, track: Track) -> None:
        if len(self._hinted) > _HINTS_A_TRACK * len(self.tracks):  # Ids that have changed are swept out.
            self._hinted = {hint: t.number for t in self.tracks.values() for hint in t.identity.hints.items()}
        self._hinted.update(dict.fromkeys(track.identity.hints.items(), track.number))
        undecided = track.candidate or track.departure or track.gone or track.held
        active = not track.missing and (undecided or track.visibility.views)
        lookup = self._by_map[track.presence.map]
        lookup.numbers.add(track.number)
        (lookup.active.add if active else lookup.active.discard)(track.number)
        (lookup.missing.add if track.missing else lookup.missing.discard)(track.number)
