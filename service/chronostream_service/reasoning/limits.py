"""Bounds on the work that waits for the model."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chronostream_service.reasoning.errors import ModelBusy, ModelTimeout
from chronostream_service.reasoning.metrics import PENDING
from chronostream_service.reasoning.settings import ModelSettings


class Gate:
    """Lets a few jobs run, a bounded number wait, and none outlast the deadline."""

    def __init__(self, settings: ModelSettings) -> None:
        self._running = asyncio.Semaphore(settings.model_concurrency)
        self._most = settings.model_concurrency + settings.model_queue
        self._timeout_s = settings.model_timeout_s
        self._pending = 0

    @asynccontextmanager
    async def turn(self, most_s: float = math.inf) -> AsyncIterator[None]:
        if self._pending >= self._most:
            raise ModelBusy(
                f"{self._pending} requests already wait for the model. Try again shortly, or add model "
                "servers and raise CHRONOSTREAM_MODEL_CONCURRENCY."
            )
        self._pending += 1
        timeout_s = min(self._timeout_s, most_s)
        deadline = asyncio.timeout(timeout_s)
        try:
            with PENDING.track_inprogress():
                async with deadline, self._running:
                    yield
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ModelTimeout(
                f"The model took over {timeout_s:g} s. Show it fewer frames (`frames.max`), or raise "
                "CHRONOSTREAM_MODEL_TIMEOUT_S."
            ) from None
        finally:
            self._pending -= 1
