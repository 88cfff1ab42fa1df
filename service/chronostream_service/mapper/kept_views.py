"""The frames that a `live` session had no time to perceive, stored until it has."""

from dataclasses import dataclass

import msgspec
import numpy as np

from chronostream_memory.fold.hindsight import Bookmark
from chronostream_memory.graph import codec
from chronostream_service import metrics
from chronostream_service.history.layout import Progress
from chronostream_service.settings import MIB
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table, Writes

MAX_VIEWS = 512
MAX_BYTES = 128 * MIB


class KeptView(msgspec.Struct, frozen=True):
    bookmark: Bookmark
    message: bytes
    """As the inbox held it."""


@dataclass(frozen=True, order=True)
class _Entry:
    number: int
    t: float
    size_bytes: int

    @property
    def key(self) -> str:
        return f"{self.number} {self.t!r} {self.size_bytes}"


class KeptViews:
    def __init__(self, store: Store, session: str, progress: Progress) -> None:
        self._store, self._session, self._progress = store, session, progress
        keys = store.keys(session, Table.VIEWS) if progress.views_kept else []
        self._entries = sorted(_Entry(int(n), float(t), int(size)) for n, t, size in map(str.split, keys))

    def __len__(self) -> int:
        return len(self._entries)

    def keep(self, t: float, view: KeptView, writes: Writes) -> None:
        """Past the limits, those that are nearest in time to their neighbours give way."""
        entry = _Entry(self._progress.frames_applied, t, len(view.message))
        self._entries.append(entry)
        writes[Table.VIEWS, entry.key] = codec.encode(view)
        while len(self) > 2 and (
            len(self) > MAX_VIEWS or sum(e.size_bytes for e in self._entries) > MAX_BYTES
        ):
            times = np.array([each.t for each in self._entries])
            self.give_up(writes, 1 + int(abs(times[2:] - times[:-2]).argmin()))
        self._progress.views_kept = len(self)

    def oldest(self) -> KeptView:
        """With everything committed."""
        (data,) = self._store.get(self._session, Table.VIEWS, [self._entries[0].key])
        return codec.decode(data or b"", KeptView)

    def give_up(self, writes: Writes, place: int = 0) -> None:
        """Drops one that has not been perceived."""
        metrics.KEYFRAMES.labels("dropped").inc()
        self._progress.mapper_warnings["views_dropped"] = (
            f"Some views were never perceived, the last at t={self._entries[place].t}. What only those "
            "showed is missing until it is seen again. The `every_frame` pace drops none."
        )
        self.drop(writes, place)

    def drop(self, writes: Writes, place: int = 0) -> None:
        writes[Table.VIEWS, self._entries.pop(place).key] = None
        self._progress.views_kept = len(self)
