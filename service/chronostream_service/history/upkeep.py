"""What follows a session's commits at leisure: deleting what is outlived, and moving what is old to blobs.

It needs no lease. Each step is conditional and may be repeated, so a crash or a rival loses nothing.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import msgspec

from chronostream_memory.graph import codec
from chronostream_service.history import shelf
from chronostream_service.history.frames import is_shelved
from chronostream_service.history.layout import (
    PAGE,
    VOLUME,
    PageKey,
    Progress,
    is_within,
    pack,
    page_key,
    unpack,
)
from chronostream_service.store.blobs import Blobs
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Head, SessionGone, Table, Writes, session_of

ENTRIES_PER_BLOB = 32
"""At least, until its volume is complete."""
DELETIONS_PER_STEP = 4096

_STATE = "upkeep"
"""In `Table.SHELF`."""
_STAYING = ("events", "revised")
"""Watchers need these, and they are small."""


class _State(msgspec.Struct, frozen=True):
    """Each part of the work lists a table, so it is done only once its figures have changed."""

    swept: tuple[int, ...] = (0, 0, 0)
    shelved: tuple[int, ...] = (0, 0, 0)


class _Tiles(msgspec.Struct):
    """Of a checkpoint, the version of each tile."""

    voxels: dict[tuple[int, ...], int] = {}


def erase(store: Store, rank: str) -> None:
    """Rids the shelf and the blobs of all that was deleted, forgotten or thinned, or has left the window."""
    session = session_of(rank)
    if head := _lasting_head(store, rank):
        _drop_outlived(store, session, Progress.of(head.progress))
    if store.blobs:
        shelf.sweep(store, store.blobs, rank, session)


def tend(store: Store, rank: str, deadline: float) -> bool:
    """False if more is left to do at the deadline, which is by `time.monotonic`."""
    try:
        if head := _lasting_head(store, rank):
            return _tend(store, head, deadline)
    except SessionGone:
        pass
    erase(store, rank)
    return True


def shelve_unread(store: Store, head: Head, progress: Progress) -> None:
    """For a next generation as it is written, since all of it may not fit the store."""
    if store.blobs:
        _shelve(store, store.blobs, head, Table.PAGES, _old_pages(store, head.id, progress), math.inf)


def _lasting_head(store: Store, rank: str) -> Head | None:
    with store.replicated(session_of(rank)):
        head = store.head(session_of(rank))
    return head if head and head.rank == rank else None


def _tend(store: Store, head: Head, deadline: float) -> bool:
    progress, (stored,) = Progress.of(head.progress), store.get(head.id, Table.SHELF, [_STATE])
    before = codec.decode(stored, _State) if stored else _State()
    to_shelve = progress.generation, progress.changes // PAGE // ENTRIES_PER_BLOB, progress.tiles // VOLUME
    now = _State(
        swept=(progress.generation, progress.thinnings, progress.first_page),
        shelved=to_shelve if store.blobs else before.shelved,
    )
    if now.swept != before.swept:
        erase(store, head.rank)
    if blobs := store.blobs:
        pictures = (key for key in store.keys(head.id, Table.FRAMES) if is_shelved(key, progress))
        pages = _old_pages(store, head.id, progress) if now.shelved != before.shelved else ()
        for table, batches in (Table.FRAMES, ([key] for key in pictures)), (Table.PAGES, pages):
            if not _shelve(store, blobs, head, table, batches, deadline):
                return False
    if now != before:
        store.move(head.id, {}, {(Table.SHELF, _STATE): codec.encode(now)})
    return True


def _shelve(
    store: Store, blobs: Blobs, head: Head, table: Table, batches: Iterable[list[str]], deadline: float
) -> bool:
    for keys in batches:
        if time.monotonic() > deadline:
            return False
        if not shelf.shelve(store, blobs, head, table, keys):
            shelf.sweep(store, blobs, head.rank, head.id)  # What it uploaded may just have been forgotten.
            return False
    return True


def _old_pages(store: Store, session: str, progress: Progress) -> Iterator[list[str]]:
    """In batches for one blob each. All that a read of the present needs stays, so blobs may be away."""
    present_tiles = _tiles_at(store, session, progress, progress.checkpoint)
    last_tile = max(present_tiles, default=-1)
    by_volume: defaultdict[str, list[tuple[PageKey, str]]] = defaultdict(list)
    for key in store.keys(session, Table.PAGES):
        _, kind, number = parsed = PageKey.of(key)
        if kind == "tile":
            is_old = number < last_tile and number not in present_tiles
        else:
            is_old = number < progress.checkpoint and kind not in _STAYING and not parsed.ends_a_volume
        if is_old and is_within(key, progress):
            by_volume[shelf.volume_of(Table.PAGES, key)].append((parsed, key))
    for entries in by_volume.values():
        entries.sort(key=lambda entry: entry[0].number)
        _, kind, number = entries[0][0]
        is_complete = number // VOLUME < (last_tile if kind == "tile" else progress.checkpoint) // VOLUME
        is_bulky = kind in ("changes", "checkpoint", "tile")
        if is_complete or (is_bulky and len(entries) >= ENTRIES_PER_BLOB):
            yield [key for _, key in entries]


def _tiles_at(store: Store, session: str, progress: Progress, checkpoint: int) -> set[int]:
    (data,) = shelf.get(store, session, Table.PAGES, [page_key(progress, "checkpoint", checkpoint)])
    return set(unpack(data, _Tiles).voxels.values()) if data else set()


def _outlived(store: Store, session: str, progress: Progress) -> Callable[[str], bool]:
    """A later generation, which may be on its way in, is not."""
    first_tiles = _tiles_at(store, session, progress, progress.first_page)
    last_tile = max(first_tiles, default=-1)

    def is_outlived(key: str) -> bool:
        generation, kind, number = PageKey.of(key)
        if generation != progress.generation:
            return generation < progress.generation
        return (
            number < last_tile and number not in first_tiles
            if kind == "tile"
            else number < progress.first_page
        )

    return is_outlived


def _drop_outlived(store: Store, session: str, progress: Progress) -> None:
    is_outlived = _outlived(store, session, progress)
    is_done = False
    while not is_done:  # A step fails where a rival has just moved or deleted some of its entries.
        is_done, keys = True, list(filter(is_outlived, store.keys(session, Table.PAGES)))
        for first in range(0, len(keys), DELETIONS_PER_STEP):
            deletions: Writes = {(Table.PAGES, key): None for key in keys[first : first + DELETIONS_PER_STEP]}
            is_done &= store.move(session, {}, deletions)
        for name, volume in shelf.volumes(store, session, Table.PAGES).items():
            blobs = shelf.blobs_of(volume)
            if len(left := [blob for blob in blobs if not all(map(is_outlived, blob.keys))]) < len(blobs):
                place = Table.SHELF, name
                is_done &= store.move(session, {place: volume}, {place: pack(left) if left else None})
