"""Reading a stored history: one checkpoint and a bounded tail, with whatever was read before kept at hand."""

import bisect
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar, cast

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from chronostream_memory.graph import codec
from chronostream_memory.graph.model import TileVersion
from chronostream_memory.graph.snapshot import Change, Snapshot
from chronostream_service.history import shelf
from chronostream_service.history.frames import FrameEntry, read_frame_index
from chronostream_service.history.layout import PAGE, VOLUME, PageEntry, Progress, page_key, unpack
from chronostream_service.history.skimming import SkimmedChange, SkimmedSnapshot, replay
from chronostream_service.store.interface import Store
from chronostream_service.store.values import SessionGone, StoreError, Table

TILES_A_CALL = 1024
CACHED_PAGES = 4
CACHED_VOLUMES = 16
CACHED_CHECKPOINTS = 4
CACHED_SNAPSHOTS = 16
PAGES_PER_CALL = 16 * VOLUME

T = TypeVar("T")


@dataclass
class _Ledger:
    entries: list[Any] = field(default_factory=list)
    ends: list[int] = field(default_factory=lambda: [0])
    """How many entries the first 0, 1, 2, … pages of the history hold."""


class HistoryReader:
    """One session's. Its methods block, and are safe from several threads. A `count` is of changes."""

    def __init__(self, store: Store, session: str, progress: Progress) -> None:
        self.store = store
        self.session = session
        self._progress = progress
        self._lock = threading.RLock()
        self._pages: LRUCache[int, list[SkimmedChange | msgspec.Raw]] = LRUCache(CACHED_PAGES)
        self._checkpoints: LRUCache[int, SkimmedSnapshot] = LRUCache(CACHED_CHECKPOINTS)
        self._snapshots: LRUCache[int, Snapshot] = LRUCache(CACHED_SNAPSHOTS)
        self._indexes: LRUCache[int, list[bytes | None]] = LRUCache(CACHED_VOLUMES)
        self._volume_ends: dict[int, PageEntry] = {}
        self._fetched: dict[str, bytes | None] = {}
        """What came along with the page that was last looked up."""
        self._ledgers: dict[str, _Ledger] = {}
        self._frames: list[FrameEntry] = []
        self._frames_as_of = Progress()

    def follow(self, progress: Progress) -> bool:
        """False where `progress` may not be of the history that this reader has cached."""
        known = self._progress
        resumed = progress.previous_writer == known.writer and progress.taken_over_at >= known.changes
        is_same = (progress.generation, progress.first_page) == (known.generation, known.first_page)
        if not is_same or (progress.writer != known.writer and not resumed):
            return False
        if progress.changes >= known.changes:
            self._progress = progress
        return True

    def count_at(self, t: float) -> int:
        """How many changes were made before the clock passed `t`."""
        progress = self._progress
        if _clock(progress) <= t:
            return progress.changes
        # The clock rises from the last rewind on. A stray before that counts as no later than it.
        first = max((place for place, clock in progress.rewinds if clock <= t), default=0)
        first = max(first, progress.first_page * PAGE)
        with self._lock:
            page = self._page_at(t, first // PAGE, progress.changes // PAGE)
            length = min(PAGE, progress.changes - page * PAGE)
            if page not in self._pages and page < progress.checkpoint:
                self._fetch_up_to(page)
            held = self._page(page, length)
            return page * PAGE + bisect.bisect_right(
                range(length), t, max(0, first - page * PAGE), key=lambda n: _clock(_decoded(held, n))
            )

    def _page_at(self, t: float, first: int, sealed: int) -> int:
        """The first page that ends after `t`."""
        volumes = range(first // VOLUME, sealed // VOLUME)
        volume = volumes.start + bisect.bisect_right(
            volumes, t, key=lambda each: _clock(self._volume_end(each))
        )
        pages = range(max(first, volume * VOLUME), min(sealed, (volume + 1) * VOLUME))
        return pages.start + bisect.bisect_right(pages, t, key=lambda page: _clock(self._entry(page)))

    def _volume_end(self, volume: int) -> PageEntry:
        if volume not in self._volume_ends:
            (self._volume_ends[volume],) = self._sealed("index", (volume + 1) * VOLUME - 1, list[PageEntry])
        return self._volume_ends[volume]

    def _entry(self, page: int) -> PageEntry:
        volume, place = divmod(page, VOLUME)
        if len(index := self._indexes.setdefault(volume, [])) <= place:
            stop = min((volume + 1) * VOLUME, self._progress.changes // PAGE)
            index += self._get(
                [page_key(self._progress, "index", n) for n in range(volume * VOLUME + len(index), stop)]
            )
        return unpack(index[place] or self._vanished(), list[PageEntry])[0]

    def _fetch_up_to(self, page: int) -> None:
        """From its checkpoint on, in one call: in blobs, each call is a request."""
        checkpoint = self._entry(page).checkpoint
        keys = [page_key(self._progress, "changes", each) for each in range(checkpoint, page + 1)]
        keys += [page_key(self._progress, "checkpoint", checkpoint)] * (checkpoint not in self._checkpoints)
        self._fetched = dict(zip(keys, self._get(keys), strict=True))

    def _get(self, keys: Sequence[str]) -> list[bytes | None]:
        return shelf.get(self.store, self.session, Table.PAGES, keys)

    def checkpoint_before(self, count: int) -> tuple[int, float | None]:
        """The page of the latest one at or before that change, and its clock."""
        with self._lock:
            page = self._checkpoint_page(count)
            return page, self._checkpoint(page).as_of

    def _checkpoint_page(self, count: int) -> int:
        latest = self._progress.checkpoint
        return latest if latest * PAGE <= count else self._entry(count // PAGE).checkpoint

    def _checkpoint(self, page: int) -> Snapshot:
        if page and page not in self._checkpoints:
            stored = self._sealed("checkpoint", page, SkimmedSnapshot)
            self._checkpoints[page] = replace(stored, kept_from=self._progress.kept_from)
        return self._checkpoints[page] if page else Snapshot()

    def snapshot(self, count: int) -> Snapshot:
        with self._lock:
            if count not in self._snapshots:
                start, base = self._nearest_snapshot(count)
                self._snapshots[count] = replay(base, self.skim(start, count))
            return self._snapshots[count]

    def _nearest_snapshot(self, count: int) -> tuple[int, Snapshot]:
        page = self._checkpoint_page(count)
        start = max((cached for cached in self._snapshots if cached <= count), default=-1)
        if start >= max(0, page * PAGE - PAGE // 4):
            return start, self._snapshots[start]
        return page * PAGE, self._checkpoint(page)

    def changes(self, start: int, stop: int) -> list[Change]:
        """As the fold gave them."""
        changes = [change.whole() for change in self.skim(start, stop)]
        tiles = iter(self.tiles([version for change in changes for _, version in change.voxels]))
        return [replace(each, voxels=tuple((key, next(tiles)) for key, _ in each.voxels)) for each in changes]

    def tiles(self, versions: Sequence[TileVersion]) -> list[bytes]:
        keys = [page_key(self._progress, "tile", cast(int, number)) for number in versions]
        batches = (keys[first : first + TILES_A_CALL] for first in range(0, len(keys), TILES_A_CALL))
        found = (data for batch in batches for data in self._get(batch))
        return [codec.decode(data, bytes) if data else self._vanished() for data in found]

    def skim(self, start: int, stop: int) -> list[SkimmedChange]:
        changes: list[SkimmedChange] = []
        with self._lock:
            while start < stop:
                page, first = divmod(start, PAGE)
                length = min(PAGE, stop - page * PAGE)
                held = self._page(page, length)
                changes += [_decoded(held, place) for place in range(first, length)]
                start = page * PAGE + length
        return changes

    def _page(self, page: int, length: int) -> list[SkimmedChange | msgspec.Raw]:
        """At least its first `length` changes. Decoding is the cost of a read, so each is left until used."""
        changes = self._pages.setdefault(page, [])
        if len(changes) < length and page >= self._progress.changes // PAGE:
            keys = [str(page * PAGE + place) for place in range(len(changes), length)]
            found = [data for data in self.store.get(self.session, Table.TAIL, keys) if data]
            # Where they are not there, the page has been sealed meanwhile.
            if len(found) == len(keys):
                changes += [codec.decode(data, SkimmedChange) for data in found]
        if len(changes) < length:
            changes += self._sealed("changes", page, list[msgspec.Raw])[len(changes) :]
        return changes

    def _sealed(self, kind: str, page: int, value_type: type[T]) -> T:
        key = page_key(self._progress, kind, page)
        data = self._fetched.get(key) or self._get([key])[0]
        return unpack(data, value_type) if data else self._vanished()

    def _vanished(self) -> NoReturn:
        if self.store.head(self.session) is None:
            raise SessionGone(self.session)
        raise StoreError("This session's history was lost or rewritten during the read. Try again.")

    def _check_still_there(self) -> None:
        head, known = self.store.head(self.session), self._progress
        now = Progress.of(head.progress) if head else None
        if now is None or (now.generation, now.first_page) != (known.generation, known.first_page):
            self._vanished()

    def ledger(self, kind: str, entry_type: type[T], count: int) -> list[T]:
        """A new list of the entries in the whole pages of the first `count` changes. Each is fetched once."""
        first_page, pages = self._progress.first_page, count // PAGE
        with self._lock:
            ledger = self._ledgers.setdefault(kind, _Ledger())
            for first in range(first_page + len(ledger.ends) - 1, pages, PAGES_PER_CALL):
                batch = range(first, min(pages, first + PAGES_PER_CALL))
                found = self._get([page_key(self._progress, kind, page) for page in batch])
                self._check_still_there()  # A page may have no entries of this kind, so None does not tell.
                for data in found:
                    if data:
                        ledger.entries += unpack(data, list[entry_type])  # type: ignore[valid-type]
                    ledger.ends.append(len(ledger.entries))
            return ledger.entries[: ledger.ends[pages - first_page]]

    def frames(self, count: int) -> list[FrameEntry]:
        """Those still retained of the first `count` changes."""
        with self._lock:
            progress, known = self._progress, self._frames_as_of
            if progress.thinnings != known.thinnings:
                every = read_frame_index(self.store, self.session)
                self._frames = [entry for entry in every if entry.number < progress.frames_numbered]
            else:
                new = range(known.frames_numbered, progress.frames_numbered)
                self._frames += read_frame_index(self.store, self.session, new)
            self._frames_as_of = progress
            return self._frames[: bisect.bisect_left(self._frames, count, key=lambda entry: entry.change)]


def _decoded(page: list[SkimmedChange | msgspec.Raw], place: int) -> SkimmedChange:
    change = page[place]
    if not isinstance(change, SkimmedChange):
        change = page[place] = codec.decode_part(change, SkimmedChange)
    return change


def _clock(clocked: Progress | PageEntry | Change) -> float:
    return -math.inf if clocked.clock is None else clocked.clock
