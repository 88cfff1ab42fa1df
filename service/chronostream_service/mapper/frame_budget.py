"""How much one tenant's decoded frames may take in a mapper at once. A message can unpack a hundredfold."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from chronostream_service.settings import MIB
from chronostream_service.shares import end_turn

MAX_BYTES = 256 * MIB


class FrameBudget:
    def __init__(self) -> None:
        self._line = threading.Lock()
        """So that small frames cannot keep a large one waiting for ever."""
        self._changed = threading.Condition()
        self._held_bytes = 0

    @contextmanager
    def holding(self, size_bytes: int) -> Iterator[None]:
        """Waits for room. A frame that is larger than the whole has it alone."""

        def fits() -> bool:
            return not self._held_bytes or self._held_bytes + size_bytes <= MAX_BYTES

        if self._line.locked() or not fits():
            end_turn()
        with self._line, self._changed:
            self._changed.wait_for(fits)
            self._held_bytes += size_bytes
        try:
            yield
        finally:
            with self._changed:
                self._held_bytes -= size_bytes
                self._changed.notify()
