"""The store's signals, brought onto the event loop for the sessions that someone is waiting on."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from chronostream_service.access.callers import CALLER
from chronostream_service.store.values import Head, Signal


class Listener:
    def __init__(self, news_only: bool) -> None:
        self.news_only = news_only
        self.signalled = asyncio.Event()

    async def wait(self, timeout_s: float) -> bool:
        """Whether it has been signalled since the last wait."""
        CALLER.get().claim.drop()  # What it waits for must not stand aside for it.
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self.signalled.wait()
        signalled = self.signalled.is_set()
        self.signalled.clear()
        return signalled


class Signals:
    def __init__(self) -> None:
        self._listeners: dict[str, list[Listener]] = {}
        self._fetches: dict[str, asyncio.Future[Head]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @contextmanager
    def listen(self, session: str, *, news_only: bool = False) -> Iterator[Listener]:
        """Listen first and then look, so that nothing falls between the two."""
        self._loop = asyncio.get_running_loop()
        listener = Listener(news_only)
        # The lists are replaced, never changed, because `on_signal` reads them from other threads.
        self._listeners[session] = [*self._listeners.get(session, ()), listener]
        try:
            yield listener
        finally:
            self._listeners[session] = [other for other in self._listeners[session] if other is not listener]
            self._fetches.pop(session, None)  # With no listener left, no signal would outdate it.
            if not self._listeners[session]:
                del self._listeners[session]

    async def fresh_head(self, session: str, fetch: Callable[[], Head]) -> Head:
        """A head no older than the last signal, for a listener. All whom one signal wakes share one fetch."""
        if (fetching := self._fetches.get(session)) is None or fetching.done():
            fetching = self._fetches[session] = asyncio.ensure_future(asyncio.to_thread(fetch))
            # Its error is read here too, in case every listener has left.
            fetching.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(fetching)

    def on_signal(self, signal: Signal, session: str) -> None:
        if self._loop is None:
            return
        for concerned in list(self._listeners) if signal == "unknown" else [session]:
            if any(_hears(listener, signal) for listener in self._listeners.get(concerned, ())):
                with suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(self._wake, signal, concerned)

    def _wake(self, signal: Signal, session: str) -> None:
        self._fetches.pop(session, None)
        for listener in self._listeners.get(session, ()):
            if _hears(listener, signal):
                listener.signalled.set()


def _hears(listener: Listener, signal: Signal) -> bool:
    return signal != "applied" or not listener.news_only
