"""The store's signals, brought onto the event loop for the sessions that someone is waiting on."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from chronostream_service.store.values import Signal


class Bell:
    def __init__(self, news_only: bool) -> None:
        self.news_only = news_only
        self.rung = asyncio.Event()

    async def wait(self, timeout_s: float) -> bool:
        """Whether it has rung since the last wait."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self.rung.wait()
        rung = self.rung.is_set()
        self.rung.clear()
        return rung


class Signals:
    def __init__(self) -> None:
        self._bells: dict[str, list[Bell]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @contextmanager
    def listen(self, session: str, *, news_only: bool = False) -> Iterator[Bell]:
        """Listen first and then look, so that nothing falls between the two."""
        self._loop = asyncio.get_running_loop()
        bell = Bell(news_only)
        # The lists are replaced, never changed, because `on_signal` reads them from other threads.
        self._bells[session] = [*self._bells.get(session, ()), bell]
        try:
            yield bell
        finally:
            self._bells[session] = [other for other in self._bells[session] if other is not bell]
            if not self._bells[session]:
                del self._bells[session]

    def on_signal(self, signal: Signal, session: str) -> None:
        if signal in ("ready", "input") or self._loop is None:
            return
        groups = list(self._bells.values()) if signal == "unknown" else [self._bells.get(session, [])]
        for bell in (bell for group in groups for bell in group):
            if signal != "applied" or not bell.news_only:
                with suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(bell.rung.set)
