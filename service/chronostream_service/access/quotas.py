"""What one gateway allows each tenant. Used on the event loop alone."""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from chronostream_service import metrics
from chronostream_service.problems import ProblemError
from chronostream_service.settings import MIB, Settings
from chronostream_service.shares import NOBODY

BURST_S = 2.0
MAX_OPEN_REQUESTS = 4000
MAX_EXPORTS = 4
"""Each holds its session's state and backlog in memory. More wait their turn."""
PARSED_BYTES_PER_S = 2 * MIB
"""Of a tenant's large JSON bodies, where there are other tenants. Parsing one cannot be interrupted."""
BYTES_PER_VALUE = 16
"""A value takes as long to parse and check as so much text."""
STALLING_SHARE = 0.03
"""Of the time, for a tenant's work that holds the store, where there are other tenants."""
MAX_REST_S = 5.0


class Quotas:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._busy_until: dict[str, float] = {}
        self._parsing_until: dict[str, float] = {}
        self._stallers: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._resting_until: dict[str, float] = {}
        self._is_shared = len(set(settings.tenants_by_key.values())) > 1
        self._sockets: Counter[str] = Counter()
        self._requests: Counter[str] = Counter()
        self._held_bytes: Counter[str] = Counter()
        self._free_bytes = settings.max_buffered_bytes
        self.exports: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_EXPORTS)
        )

    def count_request(self, tenant: str) -> None:
        now, rate = time.monotonic(), self._settings.max_requests_per_s
        busy_until = max(now, self._busy_until.get(tenant, now))
        if (early_s := busy_until - now - BURST_S) > 0:
            detail = f"This tenant may make {rate:g} requests a second. Slow down, and try again."
            raise ProblemError(429, "rate_limited", detail, {"Retry-After": str(math.ceil(early_s))})
        self._busy_until[tenant] = busy_until + 1 / rate

    def parsing_delay_s(self, tenant: str, chunk: bytes) -> float:
        """How long to wait before reading more of a large body."""
        now, size_bytes = time.monotonic(), len(chunk) + BYTES_PER_VALUE * chunk.count(b",")
        until = max(now, self._parsing_until.get(tenant, now)) + size_bytes / PARSED_BYTES_PER_S
        self._parsing_until[tenant] = until
        return max(0.0, until - now - BURST_S) if self._is_shared else 0.0

    @asynccontextmanager
    async def stalling(self, tenant: str) -> AsyncIterator[None]:
        """For a long step of the store's, which others can only wait out. A rest comes before the next."""
        async with self._stallers[tenant]:
            await asyncio.sleep(self._resting_until.get(tenant, 0.0) - time.monotonic())
            began = time.monotonic()
            try:
                yield
            finally:
                if self._is_shared:
                    now = time.monotonic()
                    self._resting_until[tenant] = now + min((now - began) / STALLING_SHARE, MAX_REST_S)

    @contextmanager
    def request(self, tenant: str) -> Iterator[None]:
        # Those that are nobody's include the health checks, which strangers must not be able to shut out.
        if tenant != NOBODY and self._requests[tenant] >= MAX_OPEN_REQUESTS:
            detail = f"This tenant may have {MAX_OPEN_REQUESTS} requests under way. Wait for some to end."
            raise ProblemError(429, "rate_limited", detail, {"Retry-After": "1"})
        self._requests[tenant] += 1
        try:
            yield
        finally:
            self._requests[tenant] -= 1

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

    def hold(self, tenant: str, size_bytes: int) -> None:
        """A tenant may take more only while it holds no more than it leaves free. So one alone gets half
        of the buffer, k greedy ones get a (k + 1)th each, and there is always room for a newcomer."""
        if self._held_bytes[tenant] > self._free_bytes - size_bytes:
            detail = "The gateway holds too much of this tenant's that is not yet answered. Send it again."
            raise ProblemError(503, "overloaded", detail, {"Retry-After": "1"})
        self.free(tenant, -size_bytes)

    def free(self, tenant: str, size_bytes: int) -> None:
        self._held_bytes[tenant] -= size_bytes
        self._free_bytes += size_bytes
        metrics.BUFFERED_BYTES.dec(size_bytes)
