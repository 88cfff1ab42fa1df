"""The checkpoint at which a rolling window begins, as changes, so that it is redacted like the rest."""

from msgspec.structs import replace

from chronostream_memory.graph.erasure import Extent
from chronostream_memory.graph.snapshot import Change, Snapshot
from chronostream_service.forgetting.redaction import Redactor
from chronostream_service.forgetting.surfaces import SurfaceRedactor
from chronostream_service.history.layout import PAGE, Progress
from chronostream_service.history.reader import HistoryReader


class Opening:
    def __init__(self, reader: HistoryReader, progress: Progress) -> None:
        self._first = first = reader.snapshot(progress.first_page * PAGE)
        whole = Change(
            objects=tuple(first.objects.values()),
            relocated=tuple(first.observers.values()),
            gripper=first.gripper,
            origins=tuple(first.origins.values()),
            merged=tuple(first.merged.values()),
            client_from_map=first.client_from_map,
            ground=first.ground,
            submaps=tuple(first.submaps.values()),
            voxels=tuple(zip(first.voxels, reader.tiles(list(first.voxels.values())), strict=True)),
            tiles=tuple(first.tiles.items()),
            labels=tuple(first.labels),
            settled=first.settled,
            notices=first.notices,
            embeddings=tuple(first.embeddings.items()),
        )
        singly = [
            *(Change(ground=ground) for ground in first.grounds.values()),
            *(Change(mark=mark) for mark in first.marks.items()),
            *(Change(room_name=name) for name in first.room_names),
        ]
        self.changes = [
            replace(change, clock=first.as_of) for change in (*singly, whole) if progress.first_page
        ]
        """They lead from nothing to the checkpoint. There are none where the history is whole."""

    def redacted(self, redactor: Redactor, surfaces: SurfaceRedactor, extent: Extent) -> Snapshot:
        first, (start, end) = self._first, extent.between
        assert first.as_of is not None
        # Nothing says any more when these surfaces were seen, so a span that began before may be when.
        seen_t = min(first.as_of, end) if start <= first.as_of else first.as_of
        left = Snapshot().after(
            surfaces.redact(replace(redactor.redact(change), clock=seen_t)) for change in self.changes
        )
        return replace(
            left,
            as_of=first.as_of,
            started=first.started,
            corrections=first.corrections,
            keyframe_t=first.keyframe_t,
            last_event=first.last_event,
        )
