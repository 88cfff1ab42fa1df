"""Keeping count of what a stream did not deliver, and seeing that its caller hears of it."""

import logging
from collections import Counter, deque
from dataclasses import dataclass, field

from chronostream_client.errors import Rejected
from chronostream_client.text import printable

_FULL = "session_full"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rejection:
    t: float
    code: str
    detail: str


@dataclass
class StreamStats:
    acknowledged: int = 0
    dropped: int = 0
    """Stale in a live session, and never sent."""
    abandoned: int = 0
    """Unanswered when the session was closed. Some may have been stored."""
    reconnects: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    """By code."""
    rejections: deque[Rejection] = field(default_factory=lambda: deque(maxlen=1000))
    """The latest ones."""


class Losses:
    def __init__(self, stats: StreamStats) -> None:
        self._stats = stats
        self._unraised = 0
        self._gravest: Rejection | None = None

    def reject(self, rejection: Rejection) -> None:
        self._stats.rejected[rejection.code] += 1
        self._stats.rejections.append(rejection)
        self._unraised += 1
        if self._gravest is None or (rejection.code == _FULL != self._gravest.code):
            self._gravest = rejection
        # The 1st, 2nd, 4th…: a camera repeats a fault.
        if self._stats.rejected[rejection.code].bit_count() == 1:
            detail = printable(rejection.detail)
            log.warning("the message at t=%s was rejected: %s (%s)", rejection.t, detail, rejection.code)

    def abandon(self, count: int) -> None:
        self._stats.abandoned += count
        if count:
            log.error("%d inputs were not acknowledged when the session closed, and may be lost", count)

    def raise_if_full(self) -> None:
        """One bad frame does not stop a stream, but a full session would refuse all the rest."""
        if self._gravest and self._gravest.code == _FULL:
            self.raise_if_any()

    def raise_if_any(self) -> None:
        """Each rejection is raised once."""
        count, first = self._unraised, self._gravest
        self.forgive()
        if first:
            others = f", and {count - 1} more" if count > 1 else ""
            detail = f"the message at t={first.t} was rejected{others}: {first.detail}"
            raise Rejected(413 if first.code in (_FULL, "too_large") else 422, first.code, detail)

    def forgive(self) -> None:
        self._unraised, self._gravest = 0, None
