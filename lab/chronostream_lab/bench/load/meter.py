"""Another process's CPU time and memory, as Linux tells them."""

import asyncio
import ctypes
import re
import resource
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

IDLE_SHARE = 0.02
"""Of a core."""
_LOOK_S = 0.5


class Meter:
    def __init__(self, pid: int) -> None:
        self._pid, self._clock = pid, ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(self._clock))

    async def cpu_s(self, work: Callable[[], Awaitable[object]]) -> float:
        began_s = time.clock_gettime(self._clock.value)
        await work()
        return time.clock_gettime(self._clock.value) - began_s

    async def until_idle(self) -> None:
        while await self.cpu_s(lambda: asyncio.sleep(_LOOK_S)) > IDLE_SHARE * _LOOK_S:
            pass

    @contextmanager
    def capped(self, more_bytes: int) -> Iterator[Callable[[], int]]:
        """Its data may grow by so much. Gives a function for the most by which its resident memory has."""
        Path(f"/proc/{self._pid}/clear_refs").write_text("5")  # Resets the peak.
        resident_bytes, before = self._bytes("VmRSS"), resource.prlimit(self._pid, resource.RLIMIT_DATA)
        resource.prlimit(self._pid, resource.RLIMIT_DATA, (self._bytes("VmData") + more_bytes, before[1]))
        try:
            yield lambda: self._bytes("VmHWM") - resident_bytes
        finally:
            resource.prlimit(self._pid, resource.RLIMIT_DATA, before)

    def _bytes(self, field: str) -> int:
        (kib,) = re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{self._pid}/status").read_text())
        return int(kib) << 10
