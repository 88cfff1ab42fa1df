"""A session's rolling window: where its history is to begin, once the start has grown too old to keep."""

import math

from msgspec.structs import replace

from chronostream_service.history.layout import Progress
from chronostream_service.history.reader import HistoryReader
from chronostream_service.store.interface import Store

STEPS = 16
"""It moves on this often in its own length, since readers drop their caches each time."""


class Window:
    def __init__(self, store: Store, session: str, progress: Progress) -> None:
        self._store, self._session, self._progress = store, session, progress
        self._looked_at = -math.inf

    def advance(self, history_s: float | None) -> bool:
        """Whether it has moved. Call it with everything committed; upkeep then deletes what it has passed."""
        progress = self._progress
        if history_s is None or progress.lasting_clock is None:
            return False
        start_t = progress.lasting_clock - history_s
        if abs(start_t - self._looked_at) < history_s / STEPS:
            return False
        self._looked_at, reader = start_t, HistoryReader(self._store, self._session, replace(progress))
        page, clock = reader.checkpoint_before(reader.count_at(start_t))
        if page <= progress.first_page:
            return False
        progress.first_page, progress.kept_from = page, clock
        return True
