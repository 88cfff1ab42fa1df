"""A session as one file, which either store can write and read.

It is a magic line, MessagePack values (the head, then table entries and waiting inputs), and the SHA-256
of all that.
"""

import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import IO, Any

import msgpack
from msgspec.structs import replace

from chronostream_memory.graph import codec
from chronostream_memory.preemption import yielding
from chronostream_service.config import SessionConfig
from chronostream_service.history import shelf
from chronostream_service.history.frames import frame_keys
from chronostream_service.history.layout import PageKey, Progress, is_within
from chronostream_service.problems import ProblemError
from chronostream_service.settings import MIB
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Frozen, Head, StoreError, Table, Writes

*_OLDER, MAGIC = (b"chronostream session, format %d\n" % (n + 1) for n in range(codec.FORMAT_VERSION))
ENTRIES_PER_READ = 32
BYTES_PER_WRITE = 4 * MIB
MAX_ENTRY_BYTES = 512 * MIB

_DIGEST_BYTES = 32
_CHANGING = tuple(table for table in Table if table not in (Table.PAGES, Table.FRAMES, Table.SHELF))
_CARRIED = ("config", "ttl_s", "progress", "applied", "clock", "frames_stored", "frames_rejected")


def write_archive(store: Store, session: str) -> Iterator[bytes]:
    """The session as of this call, even while it is being streamed to. The pieces are read as they go."""
    return _sealed(_pieces(store, store.freeze(session, _CHANGING)))


def _sealed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
        yield piece
    yield digest.digest()


def _pieces(store: Store, frozen: Frozen) -> Iterator[bytes]:
    config = replace(codec.decode(frozen.head.config, SessionConfig), secret=b"", request_digest="")
    head = dataclasses.replace(frozen.head, config=codec.encode(config))
    yield MAGIC + msgpack.packb({name: getattr(head, name) for name in _CARRIED})
    for table, entries in frozen.tables.items():
        yield _packed(table, list(entries), list(entries.values()))
    # These two are never rewritten, so the frozen tables say which of their entries belong.
    progress = Progress.of(head.progress)
    pages = [
        key
        for key in sorted(shelf.keys(store, head.id, Table.PAGES), key=PageKey.of)
        if is_within(key, progress)
    ]
    frames = [key for number in frozen.tables[Table.FRAME_INDEX] for key in frame_keys(int(number))]
    for table, keys in (Table.PAGES, pages), (Table.FRAMES, frames):
        for first in range(0, len(keys), ENTRIES_PER_READ):
            some = keys[first : first + ENTRIES_PER_READ]
            values = shelf.get(store, head.id, table, some)
            _check_nothing_erased(store, frozen.head)
            yield _packed(table, some, values)
    _check_nothing_erased(store, frozen.head)
    yield _packed("inbox", [""] * len(frozen.inbox), frozen.inbox)


def _check_nothing_erased(store: Store, frozen: Head) -> None:
    """The reply has begun, so this breaks its connection, and what has arrived has no checksum."""

    def extent(head: Head) -> tuple[object, ...]:
        progress = Progress.of(head.progress)
        return head.rank, progress.generation, progress.first_page

    if (latest := store.head(frozen.id)) is None or extent(latest) != extent(frozen):
        raise StoreError(
            "The session, or part of its history, was erased during its export. Export it again."
        )


def _packed(place: str, keys: Sequence[str], values: Sequence[bytes | None]) -> bytes:
    entries = yielding(zip(keys, values, strict=True))
    return b"".join(msgpack.packb((str(place), key, value)) for key, value in entries if value is not None)


class Archive:
    """A file that has been found whole. Its methods block."""

    def __init__(self, file: IO[bytes]) -> None:
        """The file is cut short of its digest, so give it a copy."""
        file.seek(0)
        if (start := file.read(len(MAGIC))) not in (*_OLDER, MAGIC):
            newer = start.startswith(MAGIC[:-2])
            raise _bad("was written by a later release: upgrade" if newer else "is not a session's archive")
        length = file.seek(-min(_DIGEST_BYTES, file.seek(0, os.SEEK_END)), os.SEEK_END)
        declared = file.read()
        file.truncate(length)
        file.seek(0)
        self.digest: bytes = hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
        if self.digest != declared:
            raise _bad("is cut short or damaged: export it again")
        self._file = file

    def stage(self, store: Store, new: Head) -> tuple[Head, list[bytes]]:
        """Fills the tables of `new`. Gives the head to create it with, and the inputs that were waiting."""
        self._file.seek(len(MAGIC))
        items = msgpack.Unpacker(self._file, max_buffer_size=MAX_ENTRY_BYTES, max_array_len=3, max_map_len=32)
        try:
            carried = next(items)
            head = dataclasses.replace(new, **{name: carried[name] for name in _CARRIED})
            Progress.of(head.progress), codec.decode(head.config, SessionConfig)
            stored_bytes, inbox = _stage_entries(store, head.id, items)
        except (ValueError, TypeError, KeyError, StopIteration, msgpack.UnpackException) as error:
            raise _bad("was not written by Chronostream") from error
        return dataclasses.replace(head, appended=head.applied, stored_bytes=stored_bytes), inbox


def _stage_entries(store: Store, session: str, items: Iterator[Any]) -> tuple[int, list[bytes]]:
    writes: Writes = {}
    inbox, total_bytes, staged_bytes = [], 0, 0
    for place, key, value in items:
        if place == "inbox":
            inbox.append(value)
            continue
        if place == Table.SHELF:
            raise ValueError("it would name the blobs of another session")
        writes[Table(place), key] = value
        total_bytes += len(key.encode()) + len(value)
        if total_bytes - staged_bytes > BYTES_PER_WRITE:
            store.stage(session, writes)
            writes, staged_bytes = {}, total_bytes
    store.stage(session, writes)
    return total_bytes, inbox


def _bad(cause: str) -> ProblemError:
    return ProblemError(422, "bad_archive", f"The file {cause}.")
