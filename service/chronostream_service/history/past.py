"""The memory's `Past`, over the store."""

import bisect
import math
import threading
from collections.abc import Sequence
from functools import cached_property

from cachetools import LRUCache

from chronostream_memory.graph.history import FromOrigin, Past
from chronostream_memory.graph.model import Event, Keyframe, Observer, TileVersion
from chronostream_memory.graph.origins import FIRST_CAMERA, Asker
from chronostream_memory.graph.snapshot import Change, Snapshot
from chronostream_service.history.frames import FrameEntry
from chronostream_service.history.layout import PAGE, Progress, trail_kind, trail_points
from chronostream_service.history.reader import HistoryReader
from chronostream_service.store.interface import Store


class _WholePast(Past):
    def __init__(self, reader: HistoryReader, count: int, until: float) -> None:
        self._reader = reader
        self._count = count
        self._until = until
        self._now = reader.snapshot(count)
        self._events: list[Event] | None = None

    @property
    def now(self) -> Snapshot:
        return self._now

    @cached_property
    def _open_page(self) -> Sequence[Change]:
        """Without their objects."""
        return self._reader.skim(self._count - self._count % PAGE, self._count)

    def snapshot(self, t: float) -> Snapshot:
        if self._now.as_of is None or t >= self._now.as_of:
            return self._now
        return self._reader.snapshot(self._reader.count_at(t))

    def events(self) -> Sequence[Event]:
        if self._events is None:
            events = self._reader.ledger("events", Event, self._count)
            events += [event for change in self._open_page for event in change.events]
            revised = self._reader.ledger("revised", Event, self._count)
            for event in revised + [event for change in self._open_page for event in change.revised]:
                place = bisect.bisect_left(events, event.id, key=lambda event: event.id)
                if place < len(events) and events[place].id == event.id:
                    events[place] = event
            bounded = self._until < math.inf
            self._events = [event for event in events if event.t <= self._until] if bounded else events
        return self._events

    def keyframes(self) -> Sequence[Keyframe]:
        keyframes = self._reader.ledger("keyframes", Keyframe, self._count)
        keyframes += [change.keyframe for change in self._open_page if change.keyframe]
        return keyframes

    def trail(self, camera: str) -> Sequence[Observer]:
        if camera not in self._now.observers:
            return []
        trail = self._reader.ledger(trail_kind(camera), Observer, self._count)
        trail += trail_points(trail[-1] if trail else None, camera, self._open_page)
        return trail

    def tiles(self, versions: Sequence[TileVersion]) -> Sequence[bytes]:
        return self._reader.tiles(versions)


class StoredPast(FromOrigin):
    """`now` is in hand. Every method may read the store, so call them off the event loop."""

    def __init__(self, reader: HistoryReader, count: int, until: float, asker: Asker) -> None:
        super().__init__(_WholePast(reader, count, until), asker)
        self._reader, self._count = reader, count

    def frames(self) -> Sequence[FrameEntry]:
        """The causal prefix: the pictures still retained of this past, in order of arrival."""
        return self._reader.frames(self._count)


class Histories:
    """The readers of the sessions most recently read."""

    def __init__(self, store: Store, max_sessions: int) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._readers: LRUCache[str, HistoryReader] = LRUCache(max_sessions)

    def past(
        self, session: str, progress: Progress, until: float = math.inf, asker: Asker = FIRST_CAMERA
    ) -> StoredPast:
        with self._lock:
            reader = self._readers.get(session)
            if reader is None or not reader.follow(progress):
                reader = self._readers[session] = HistoryReader(self._store, session, progress)
        return StoredPast(reader, min(progress.changes, reader.count_at(until)), until, asker)

    def evict(self, session: str) -> None:
        with self._lock:
            self._readers.pop(session, None)
