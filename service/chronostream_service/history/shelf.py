"""Entries of `Table.PAGES` and `Table.FRAMES` that have moved to blobs.

Every entry is first committed to the store, so nothing that writes ever waits for a blob. Later, entries of
one volume are joined into a blob, and one step deletes them and notes in `Table.SHELF` where they went. A
volume is a few hundred pages of one kind, or a single picture, so that each picture can be erased alone.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate

import msgspec

from chronostream_service.history.layout import VOLUME, PageKey, pack, unpack
from chronostream_service.store.blobs import Blobs, Span
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Head, StoreError, Table, Writes

PARALLEL_READS = 16

_READERS = ThreadPoolExecutor(PARALLEL_READS, "blobs")


class Blob(msgspec.Struct, frozen=True, array_like=True):
    folder: str
    name: str
    keys: list[str]
    sizes: list[int]

    def spans(self, wanted: Collection[str]) -> dict[str, Span]:
        ends = zip(self.keys, self.sizes, accumulate(self.sizes), strict=True)
        return {key: (end - size, end) for key, size, end in ends if key in wanted}


def volume_of(table: Table, key: str) -> str:
    """Its key in `Table.SHELF`."""
    if table != Table.PAGES:
        return f"{table}/{key}"
    generation, kind, number = PageKey.of(key)
    # A read needs a checkpoint with the changes that follow it, and then gets them in one request.
    return f"{table}/{generation}/{'changes' if kind == 'checkpoint' else kind}:{number // VOLUME}"


def volumes(store: Store, session: str, table: Table, prefix: str = "") -> dict[str, bytes]:
    names = [name for name in store.keys(session, Table.SHELF) if name.startswith(f"{table}/{prefix}")]
    return {
        name: data for name, data in zip(names, store.get(session, Table.SHELF, names), strict=True) if data
    }


def blobs_of(volume: bytes | None) -> list[Blob]:
    return unpack(volume, list[Blob]) if volume else []


def keys(store: Store, session: str, table: Table) -> set[str]:
    """Wherever their entries are."""
    found = set(store.keys(session, table))  # First, so that none is missed as it moves.
    return found.union(
        *(blob.keys for each in volumes(store, session, table).values() for blob in blobs_of(each))
    )


def get(store: Store, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]:
    """As `Store.get`, wherever the entries are."""
    values = dict(zip(keys, store.get(session, table, keys), strict=True))
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for key, value in values.items():
        if value is None:
            wanted[volume_of(table, key)].add(key)
    reads = [
        (volume, blob, spans)
        for volume, stored in zip(wanted, store.get(session, Table.SHELF, list(wanted)), strict=True)
        for blob in blobs_of(stored)
        if (spans := blob.spans(wanted[volume]))
    ]
    for found in (_READERS.map if len(reads) > 1 else map)(partial(_read, store, session), reads):
        values.update(found)
    return [values[key] for key in keys]


def _read(store: Store, session: str, place: tuple[str, Blob, dict[str, Span]]) -> dict[str, bytes]:
    volume, blob, spans = place
    if store.blobs and (found := store.blobs.read(blob.folder, blob.name, list(spans.values()))):
        return dict(zip(spans, found, strict=True))
    if blob in blobs_of(store.get(session, Table.SHELF, [volume])[0]):
        raise StoreError(
            f"The blob {blob.folder}/{blob.name} is missing. Give every gateway and mapper the same "
            "CHRONOSTREAM_BLOBS."
        )
    return {}  # It has just been deleted.


def shelve(store: Store, blobs: Blobs, head: Head, table: Table, keys: Sequence[str]) -> bool:
    """Moves entries of one volume, which no failover can undo. False if any has gone meanwhile."""
    values = [value for value in store.get(head.id, table, keys) if value is not None]
    if len(values) < len(keys):
        return False
    data, volume = b"".join(values), volume_of(table, keys[0])
    name = f"{_digest(f'{table}/{keys[0]}'.encode())}-{_digest(data)}"
    blobs.put(head.rank, name, data)
    (before,) = store.get(head.id, Table.SHELF, [volume])
    writes: Writes = {(table, key): None for key in keys}
    writes[Table.SHELF, volume] = pack(
        [*blobs_of(before), Blob(head.rank, name, [*keys], [*map(len, values)])]
    )
    return store.move(head.id, {(Table.SHELF, volume): before}, writes)


def sweep(store: Store, blobs: Blobs, rank: str, session: str) -> None:
    """Deletes the blobs that nothing refers to, or ever will.

    A blob is named after its first entry. While that is still in the store, the blob may be on its way in.
    """
    names, tables = blobs.names(rank), (Table.PAGES, Table.FRAMES)
    with store.replicated(session):
        head = store.head(session)
        if head and head.rank == rank:
            unmoved = _digests(f"{table}/{key}" for table in tables for key in store.keys(session, table))
            stored = (volume for table in tables for volume in volumes(store, session, table).values())
            in_use = {blob.name for volume in stored for blob in blobs_of(volume)}
            names = [name for name in names if name not in in_use and name.partition("-")[0] not in unmoved]
    blobs.delete(rank, names)


def _digests(texts: Iterable[str]) -> set[str]:
    return {_digest(text.encode()) for text in texts}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
