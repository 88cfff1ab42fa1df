"""The store's signals, brought onto the event loop for the sessions that someone is waiting on."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from chronostream_service.gateway.threads import in_thread
from chronostream_service.store.values import Head, Signal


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
        self._looks: dict[str, asyncio.Future[Head]] = {}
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
            self._looks.pop(session, None)  # With no listener left, no signal would outdate it.
            if not self._bells[session]:
                del self._bells[session]

    async def look(self, session: str, fetch: Callable[[], Head]) -> Head:
        """A head no older than the last signal, for a listener. All whom one signal wakes share one fetch."""
        if (look := self._looks.get(session)) is None or look.done():
            look = self._looks[session] = asyncio.ensure_future(in_thread(fetch))
            # Its error is read here too, in case every listener has left.
            look.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(look)

    def on_signal(self, signal: Signal, session: str) -> None:
        if self._loop is None:
            return
        for rung in list(self._bells) if signal == "unknown" else [session]:
            if any(_hears(bell, signal) for bell in self._bells.get(rung, ())):
                with suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(self._ring, signal, rung)

    def _ring(self, signal: Signal, session: str) -> None:
        self._looks.pop(session, None)
        for bell in self._bells.get(session, ()):
            if _hears(bell, signal):
                bell.rung.set()


def _hears(bell: Bell, signal: Signal) -> bool:
    return signal != "applied" or not bell.news_only
