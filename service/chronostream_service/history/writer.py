"""Turning the fold's changes into writes."""

import secrets
from collections.abc import Sequence

from msgspec.structs import replace

from chronostream_memory.graph import codec
from chronostream_memory.graph.model import Observer, TileVersion
from chronostream_memory.graph.snapshot import Change, Snapshot, earliest
from chronostream_service.history.layout import (
    PAGE,
    TRAIL_ENDS,
    PageEntry,
    Progress,
    pack,
    page_key,
    trail_kind,
    trail_points,
    unpack,
)
from chronostream_service.history.reader import HistoryReader
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table, Writes

MAX_PAGES_BETWEEN_CHECKPOINTS = 32


class HistoryWriter:
    """Carries on from `progress`, and keeps it up to date."""

    def __init__(self, store: Store, session: str, progress: Progress) -> None:
        progress.previous_writer, progress.writer = progress.writer, secrets.token_hex(8)
        progress.taken_over_at = progress.changes
        reader = HistoryReader(store, session, progress)
        sealed = progress.changes - progress.changes % PAGE
        (trail_ends,) = store.get(session, Table.TAIL, [TRAIL_ENDS])
        self._progress = progress
        self._sealed = reader.snapshot(sealed)
        self._tail = [change.whole() for change in reader.skim(sealed, progress.changes)]
        self._trail_ends = unpack(trail_ends, dict[str, Observer]) if trail_ends and sealed else {}

    def snapshot(self) -> Snapshot:
        return self._sealed.after(self._tail)

    @property
    def open_page(self) -> Sequence[Change]:
        return self._tail

    def begin_at(self, page: int, first: Snapshot, writes: Writes) -> None:
        """For a new history of which a rolling window has passed the start."""
        self._sealed = replace(
            first, voxels={key: self._keep(tile, writes) for key, tile in first.voxels.items()}
        )
        self._progress.changes, self._progress.clock = page * PAGE, first.as_of
        self._checkpoint(page, writes)

    def append(self, change: Change, writes: Writes) -> None:
        progress = self._progress
        if change.voxels:
            change = replace(
                change, voxels=tuple((key, self._keep(tile, writes)) for key, tile in change.voxels)
            )
        writes[Table.TAIL, str(progress.changes)] = codec.encode(change)
        self._tail.append(change)
        before = progress.clock
        if before is not None and change.clock is not None and change.clock < before:
            progress.rewinds += ((progress.changes, change.clock),)
        progress.sure_clock = change.sure_clock
        progress.changes += 1
        progress.clock, progress.started = change.clock, earliest(progress.started, change.clock)
        if change.events:
            progress.last_event = change.events[-1].id
        if change.notices is not None:
            progress.fold_warnings = change.notices
        if len(self._tail) == PAGE:
            self._seal(progress.changes // PAGE - 1, writes)

    def _keep(self, tile: TileVersion, writes: Writes) -> int:
        """Apart from its change, so that a read fetches only the tiles that it touches."""
        number = self._progress.tiles
        writes[Table.PAGES, page_key(self._progress, "tile", number)] = codec.encode(tile)
        self._progress.tiles += 1
        return number

    def _seal(self, page: int, writes: Writes) -> None:
        changes, self._tail = self._tail, []
        packed = pack(changes)
        writes.update({(Table.TAIL, str(page * PAGE + place)): None for place in range(PAGE)})
        writes[Table.PAGES, page_key(self._progress, "changes", page)] = packed
        entry = PageEntry(changes[-1].clock, self._progress.checkpoint)
        for kind, entries in {"index": [entry], **self._ledgers(changes)}.items():
            if entries:
                writes[Table.PAGES, page_key(self._progress, kind, page)] = pack(entries)
        writes[Table.TAIL, TRAIL_ENDS] = pack(self._trail_ends)
        self._sealed = self._sealed.after(changes)
        self._checkpoint_if_due(page + 1, len(packed), writes)

    def _ledgers(self, changes: list[Change]) -> dict[str, list[object]]:
        ledgers: dict[str, list[object]] = {
            "events": [event for change in changes for event in change.events],
            "revised": [event for change in changes for event in change.revised],
            "keyframes": [change.keyframe for change in changes if change.keyframe],
        }
        for camera in dict.fromkeys(change.observer.camera for change in changes if change.observer):
            if points := trail_points(self._trail_ends.get(camera), camera, changes):
                ledgers[trail_kind(camera)] = [*points]
                self._trail_ends[camera] = points[-1]
        return ledgers

    def _checkpoint_if_due(self, page: int, page_bytes: int, writes: Writes) -> None:
        """Once the changes since the last outweigh it, so that a large, still scene is not stored often."""
        progress = self._progress
        progress.bytes_until_checkpoint -= page_bytes
        if (
            progress.bytes_until_checkpoint <= 0
            or page - progress.checkpoint >= MAX_PAGES_BETWEEN_CHECKPOINTS
        ):
            self._checkpoint(page, writes)

    def _checkpoint(self, page: int, writes: Writes) -> None:
        writes[Table.PAGES, page_key(self._progress, "checkpoint", page)] = packed = pack(self._sealed)
        self._progress.checkpoint, self._progress.bytes_until_checkpoint = page, len(packed)
