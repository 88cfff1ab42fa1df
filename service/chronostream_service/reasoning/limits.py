"""Bounds on the work that waits for the model."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chronostream_service.reasoning.errors import ModelBusy, ModelTimeout
from chronostream_service.reasoning.metrics import PENDING
from chronostream_service.reasoning.settings import ModelSettings


class Gate:
    """Lets a few jobs run, a bounded number of each tenant's wait, and none outlast the deadline.

    A tenant's surplus waits in a line of its own, so that another's job is behind none of it.
    """

    def __init__(self, settings: ModelSettings) -> None:
        self._running = asyncio.Semaphore(settings.model_concurrency)
        self._lines: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(settings.model_concurrency)
        )
        self._most = settings.model_concurrency + settings.model_queue
        self._timeout_s = settings.model_timeout_s
        self._pending: Counter[str] = Counter()

    @asynccontextmanager
    async def turn(self, tenant: str, most_s: float = math.inf) -> AsyncIterator[None]:
        if self._pending[tenant] >= self._most:
            raise ModelBusy(
                f"{self._most} of this tenant's requests already wait for the model. Try again shortly, or "
                "add model servers and raise CHRONOSTREAM_MODEL_CONCURRENCY."
            )
        self._pending[tenant] += 1
        timeout_s = min(self._timeout_s, most_s)
        deadline = asyncio.timeout(timeout_s)
        try:
            with PENDING.track_inprogress():
                async with deadline, self._lines[tenant], self._running:
                    yield
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ModelTimeout(
                f"The model took over {timeout_s:g} s. Show it fewer frames (`frames.max`), or raise "
                "CHRONOSTREAM_MODEL_TIMEOUT_S."
            ) from None
        finally:
            self._pending[tenant] -= 1
