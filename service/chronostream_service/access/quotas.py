"""What one gateway allows each tenant. Used on the event loop alone."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from chronostream_service import metrics
from chronostream_service.problems import ProblemError
from chronostream_service.settings import Settings

BURST_S = 2.0


class Quotas:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._busy_until: dict[str, float] = {}
        self._sockets: Counter[str] = Counter()
        self._buffered_bytes = 0

    def count_request(self, tenant: str) -> None:
        now, rate = time.monotonic(), self._settings.max_requests_per_s
        busy_until = max(now, self._busy_until.get(tenant, now))
        if (early_s := busy_until - now - BURST_S) > 0:
            detail = f"This tenant may make {rate:g} requests a second. Slow down, and try again."
            raise ProblemError(429, "rate_limited", detail, {"Retry-After": str(math.ceil(early_s))})
        self._busy_until[tenant] = busy_until + 1 / rate

    @contextmanager
    def socket(self, tenant: str) -> Iterator[None]:
        if self._sockets[tenant] >= self._settings.max_sockets:
            detail = f"This tenant may keep {self._settings.max_sockets} streams open. Close some."
            raise ProblemError(429, "too_many_sockets", detail)
        self._sockets[tenant] += 1
        try:
            with metrics.SOCKETS.track_inprogress():
                yield
        finally:
            self._sockets[tenant] -= 1

    def hold(self, size_bytes: int) -> None:
        if self._buffered_bytes + size_bytes > self._settings.max_buffered_bytes:
            raise ProblemError(503, "overloaded", "The gateway holds too many unstored messages. Reconnect.")
        self.free(-size_bytes)

    def free(self, size_bytes: int) -> None:
        self._buffered_bytes -= size_bytes
        metrics.BUFFERED_BYTES.dec(size_bytes)
