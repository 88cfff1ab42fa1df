"""Carrying out a request to forget.

The redacted history is written beside the old one, as its next generation. One commit then turns readers to
it, deletes the old one with the pictures, saves the fold's state and consumes the request. A mapper that dies
before that commit has changed nothing that can be read, and the next begins again.
"""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from chronostream_memory.geometry.poses import invert
from chronostream_memory.graph import codec
from chronostream_memory.graph.erasure import Extent
from chronostream_memory.graph.origins import Asker, Perspective
from chronostream_memory.graph.snapshot import Change, Snapshot
from chronostream_memory.mapping.migration import floor_records
from chronostream_service.config import SessionConfig
from chronostream_service.decoding.forget import Forget, Receipt, receipt_key
from chronostream_service.forgetting.documents import erased_documents
from chronostream_service.forgetting.opening import Opening
from chronostream_service.forgetting.pictures import PictureSorter
from chronostream_service.forgetting.redaction import Redactor
from chronostream_service.forgetting.surfaces import SurfaceRedactor
from chronostream_service.forgetting.survey import Survey
from chronostream_service.history import shelf, upkeep
from chronostream_service.history.frames import Frames, drop_frame, read_frame_index
from chronostream_service.history.layout import PAGE, Progress
from chronostream_service.history.reader import HistoryReader
from chronostream_service.history.records import load_memory
from chronostream_service.history.writer import HistoryWriter
from chronostream_service.settings import MIB
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Commit, Head, Lease, SessionGone, Table, Waiting, Writes

BYTES_PER_COMMIT = 4 * MIB


def forget(store: Store, lease: Lease, waiting: Waiting, request: Forget, max_objects: int) -> None:
    """`waiting` holds the request, and is first in the inbox."""
    if (head := store.head(lease.session)) is None:
        raise SessionGone(lease.session)
    old, config = Progress.of(head.progress), codec.decode(head.config, SessionConfig)
    reader = HistoryReader(store, head.id, old)
    opening = Opening(reader, old)
    extent = _extent(request, reader.snapshot(old.changes))
    survey = Survey(request, extent, chain(opening.changes, _changes(reader, old)))

    entries = read_frame_index(store, head.id)
    redactor, surfaces = Redactor(survey), SurfaceRedactor(survey, request.id)
    pictures = PictureSorter(survey, Frames(store, head.id), entries, request.look)
    generation = _Generation(store, lease, head, old)
    if old.first_page:
        generation.begin_at(old.first_page, opening.redacted(redactor, surfaces, extent))
    for place, change in enumerate(_changes(reader, old), old.first_page * PAGE):
        generation.append(redacted := surfaces.redact(redactor.redact(change), change.viewpoint))
        pictures.note(place, change, redacted)
    frames, floor = pictures.erased(), floor_records(surfaces.differing_floor)
    memory = load_memory(store, head.id, config, max_objects, redacted=floor, erased_frames=frames)
    generation.append(surfaces.redact(redactor.redact(memory.forget(survey.erasure), is_last=True)))
    generation.append(memory.overwrite_tiles(surfaces.differing))

    writes, progress = generation.last_writes(), generation.progress
    for entry in frames:
        drop_frame(entry.number, writes)
    progress.frames_retained, progress.last_event = len(entries) - len(frames), old.last_event
    writes |= {(Table.RECORDS, key): data for key, data in memory.take_records().items()}
    writes |= {(Table.NAMES, mark): None for mark in redactor.erased_marks}
    writes |= {(Table.DOCUMENTS, key): None for key in erased_documents(store, head.id, survey.erasure)}
    receipt = Receipt(redactor.erased_objects, redactor.erased_events, len(frames))
    writes[Table.DOCUMENTS, receipt_key(request.id)] = codec.encode(receipt)
    fence = generation.commits, 1, waiting.received_us
    store.commit(lease, Commit(*fence, codec.encode(progress), writes, erases=True, needs_upkeep=True))


class _Generation:
    """A history that is being written, and that no reader knows of yet."""

    def __init__(self, store: Store, lease: Lease, head: Head, old: Progress) -> None:
        self._store, self._lease, self._head = store, lease, head
        self.progress = replace(old, generation=old.generation + 1, changes=0, checkpoint=0, tiles=0)
        self.progress.bytes_until_checkpoint = 0
        self._writer = HistoryWriter(store, head.id, self.progress)
        self.commits = head.commits
        self._writes: Writes = {}
        self._committed: set[str] = set()
        if left := shelf.volumes(
            store, head.id, Table.PAGES, f"{self.progress.generation}/"
        ):  # By an earlier attempt.
            store.move(head.id, {}, {(Table.SHELF, name): None for name in left})

    def begin_at(self, page: int, first: Snapshot) -> None:
        self._writer.begin_at(page, first, self._writes)

    def append(self, change: Change) -> None:
        self._writer.append(change, self._writes)
        if self.progress.changes % PAGE == 0:
            self._writes = {place: data for place, data in self._writes.items() if data is not None}
            if sum(len(data or b"") for data in self._writes.values()) > BYTES_PER_COMMIT:
                self._commit_pages()

    def _commit_pages(self) -> None:
        """The tail has one place for all generations, so it waits for the last commit."""
        head = self._head
        pages = {place: self._writes.pop(place) for place in list(self._writes) if place[0] == Table.PAGES}
        self._store.commit(self._lease, Commit(self.commits, 0, 0, head.progress, pages, head.attempts))
        self.commits += 1
        self._committed.update(key for _, key in pages)
        upkeep.shelve_unread(self._store, head, self.progress)

    def last_writes(self) -> Writes:
        """With the deletion of the old generation, and of whatever an earlier attempt left."""
        deletions: Writes = {
            (table, key): None
            for table in (Table.PAGES, Table.TAIL)
            for key in self._store.keys(self._head.id, table)
            if key not in self._committed
        }
        return deletions | self._writes


def _changes(reader: HistoryReader, progress: Progress) -> Iterator[Change]:
    for start in range(progress.first_page * PAGE, progress.changes, PAGE):
        yield from reader.changes(start, min(start + PAGE, progress.changes))


def _extent(request: Forget, now: Snapshot) -> Extent:
    regions = None
    if request.region:
        perspective = Perspective(now, Asker(request.origin))
        region = request.region.transformed(invert(perspective.snapshot(now).client_from_map.matrix))
        poses = (
            (map, perspective.pose_of(map))
            for map in {0, *now.merged, *(o.map for o in now.origins.values())}
        )
        regions = {map: region.transformed(invert(pose)) for map, pose in poses if pose is not None}
    return Extent(regions, request.between) if request.between else Extent(regions)
