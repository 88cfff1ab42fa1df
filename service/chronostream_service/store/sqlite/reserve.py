"""Room that is kept on the disk, since SQLite has to write in order to delete, or to recover from a crash."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from chronostream_service.settings import MIB

MIN_BYTES, MAX_BYTES = 2 * MIB, 32 * MIB
DISK_SHARE = 1 / 16


class Reserve:
    """A file of ballast, which other programs cannot take, and as much again that inputs leave free.

    The free part lets a mapper fold what has been acknowledged.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.size_bytes = min(
            MAX_BYTES, max(MIN_BYTES, int(shutil.disk_usage(path.parent).total * DISK_SHARE))
        )
        self._is_held = path.exists() and path.stat().st_size >= self.size_bytes

    def spend(self) -> None:
        self._path.unlink(missing_ok=True)
        self._is_held = False

    def allows(self, more_bytes: int) -> bool:
        """Whether the store may grow by so much. The ballast is laid again first, if there is room for it."""
        spare_bytes = shutil.disk_usage(self._path.parent).free - self.size_bytes
        if not self._is_held and spare_bytes >= self.size_bytes // 2:
            spare_bytes -= self.size_bytes
            with suppress(OSError), self._path.open("wb") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, self.size_bytes)
                else:
                    file.write(os.urandom(self.size_bytes))
                self._is_held = True
        return self._is_held and spare_bytes >= more_bytes
