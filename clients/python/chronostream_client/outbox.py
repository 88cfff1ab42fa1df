"""Messages that wait for their turn on the socket."""

import logging
from collections import deque
from dataclasses import dataclass
from itertools import count

from chronostream_client.encoding import Fields
from chronostream_client.errors import ServerUnreachable
from chronostream_client.frames import Frame

MAX_WAITING = 256

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Outgoing:
    seq: int
    message: Frame | Fields
    stream: str | None
    """A newer message of the same stream makes this one stale. None: it is never stale."""


class Outbox:
    def __init__(self) -> None:
        self.waiting: deque[Outgoing] = deque()
        self.dropped = 0
        self.last_seq = 0
        self._seqs = count(1)
        self._crowded_out = 0

    def add(self, message: Frame | Fields, stream: str | None = None) -> None:
        """A stale message gives its place to the new one, so that a fast camera cannot starve a slow one."""
        for waiting in reversed(self.waiting):
            if waiting.stream is None:
                break  # A mark or a correction divides time: nothing may overtake it.
            if waiting.stream == stream:
                waiting.message = message
                self.dropped += 1
                return
        if len(self.waiting) >= MAX_WAITING:
            self._make_room()
        self.last_seq = next(self._seqs)
        self.waiting.append(Outgoing(self.last_seq, message, stream))

    def _make_room(self) -> None:
        oldest = next((old for old in self.waiting if old.stream or isinstance(old.message, Frame)), None)
        if oldest is None:
            raise ServerUnreachable(
                f"{MAX_WAITING} messages wait for the server already: send this one later"
            )
        self.waiting.remove(oldest)
        self.dropped += 1
        self._crowded_out += 1
        if self._crowded_out.bit_count() == 1:  # The 1st, 2nd, 4th…
            log.warning(
                "%d messages wait for the server, so the oldest go: %d so far", MAX_WAITING, self._crowded_out
            )
