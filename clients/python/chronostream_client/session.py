"""`AsyncSession` behind blocking calls: it runs on a thread of its own, which also keeps the stream going."""

import asyncio
import atexit
import functools
import logging
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from typing_extensions import Self, Unpack

from chronostream_client.arguments import Settings
from chronostream_client.async_session import AsyncSession
from chronostream_client.errors import ChronostreamError, InputError
from chronostream_client.losses import StreamStats
from chronostream_client.transport import DEFAULT_PATIENCE_S
from chronostream_client.wire.graph import Event
from chronostream_client.wire.sessions import SessionInfo

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class _LastingPool(ThreadPoolExecutor):
    """Python stops every pool before it runs `atexit`, when there may still be frames to encode."""

    def submit(
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> "Future[Result]":
        with suppress(RuntimeError):
            return super().submit(fn, *args, **kwargs)
        done: Future[Result] = Future()
        try:
            done.set_result(fn(*args, **kwargs))
        except Exception as error:
            done.set_exception(error)
        return done


class _LoopThread:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_LastingPool())
        self._thread = threading.Thread(target=self._loop.run_forever, name="chronostream", daemon=True)
        self._thread.start()
        self.stopped = False

    def run(self, work: Coroutine[Any, Any, Result]) -> Result:
        if self.stopped:
            work.close()
            raise InputError("this session object is closed. Attach again with Session(id)")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the work must not go on behind the caller's back.

    def stop(self) -> None:
        self.run(_cancel_the_rest())
        self.stopped = True
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


async def _cancel_the_rest() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
    await asyncio.get_running_loop().shutdown_asyncgens()


def _blocking(
    method: Callable[Concatenate[AsyncSession, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["Session", Arguments], Result]:
    @functools.wraps(method)
    def call(session: "Session", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return session._loop.run(method(session._session, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncSession, Arguments], AsyncGenerator[Event, None]],
) -> Callable[Concatenate["Session", Arguments], Iterator[Event]]:
    async def step(events: AsyncGenerator[Event, None]) -> Event | None:
        return await anext(events, None)

    @functools.wraps(method)
    def iterate(session: "Session", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Iterator[Event]:
        events = method(session._session, *args, **kwargs)  # If it is left part way, the loop closes it.
        with suppress(CancelledError):  # Another thread closed the session.
            while not session._loop.stopped and (event := session._loop.run(step(events))):
                yield event

    return iterate


class Session:
    __doc__ = AsyncSession.__doc__

    def __init__(
        self,
        id: str,
        url: str | None = None,
        *,
        api_key: str | None = None,
        live: bool = False,
        patience_s: float = DEFAULT_PATIENCE_S,
    ) -> None:
        self._session = AsyncSession(id, url, api_key=api_key, live=live, patience_s=patience_s)
        self._loop = _LoopThread()
        atexit.register(self._close_at_exit)

    @classmethod
    def create(
        cls,
        url: str | None = None,
        *,
        api_key: str | None = None,
        live: bool = False,
        patience_s: float = DEFAULT_PATIENCE_S,
        **settings: Unpack[Settings],
    ) -> Self:
        with _LoopThread() as loop:
            created = loop.run(AsyncSession.create(url, api_key=api_key, **settings))
            loop.run(created.close())
        session = cls(created.id, url, api_key=api_key, live=live, patience_s=patience_s)
        session._session._transport.reached = True
        return session

    @staticmethod
    def all(url: str | None = None, *, api_key: str | None = None) -> list[SessionInfo]:
        """The tenant's sessions, newest first."""
        with _LoopThread() as loop:
            return loop.run(AsyncSession.all(url, api_key=api_key))

    @property
    def id(self) -> str:
        return self._session.id

    @property
    def url(self) -> str:
        return self._session.url

    @property
    def stats(self) -> StreamStats:
        return self._session.stats

    def close(self, *, flush: bool = True) -> None:
        """Disconnects. The session and its memory stay on the server."""
        self._end(lambda: self._session.close(flush=flush))

    def _end(self, closing: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if not self._loop.stopped:
            atexit.unregister(self._close_at_exit)
            with self._loop:
                self._loop.run(closing())

    def _close_at_exit(self) -> None:
        try:
            self.close()
        except ChronostreamError as error:
            log.error("%s", error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, trace: object) -> None:
        self._end(lambda: self._session.__aexit__(kind, failure, trace))

    info = _blocking(AsyncSession.info)
    update = _blocking(AsyncSession.update)
    delete = _blocking(AsyncSession.delete)
    ticket = _blocking(AsyncSession.ticket)
    revoke_ticket = _blocking(AsyncSession.revoke_ticket)
    revoke_tickets = _blocking(AsyncSession.revoke_tickets)

    send = _blocking(AsyncSession.send)
    mark = _blocking(AsyncSession.mark)
    robot = _blocking(AsyncSession.robot)
    label = _blocking(AsyncSession.label)
    correct = _blocking(AsyncSession.correct)
    flush = _blocking(AsyncSession.flush)
    settle = _blocking(AsyncSession.settle)

    ask = _blocking(AsyncSession.ask)
    query = _blocking(AsyncSession.query)
    search = _blocking(AsyncSession.search)
    operations = _blocking(AsyncSession.operations)
    graph = _blocking(AsyncSession.graph)
    object = _blocking(AsyncSession.object)
    obstacles = _blocking(AsyncSession.obstacles)
    events = _blocking(AsyncSession.events)
    watch = _iterating(AsyncSession.watch)
    map_png = _blocking(AsyncSession.map_png)
    frames = _blocking(AsyncSession.frames)
    frame_jpeg = _blocking(AsyncSession.frame_jpeg)

    delete_object = _blocking(AsyncSession.delete_object)
    forget = _blocking(AsyncSession.forget)

    create_task = _blocking(AsyncSession.create_task)
    preview = _blocking(AsyncSession.preview)
    tasks = _blocking(AsyncSession.tasks)
    task = _blocking(AsyncSession.task)
    delete_task = _blocking(AsyncSession.delete_task)
    next_action = _blocking(AsyncSession.next_action)
    start_action = _blocking(AsyncSession.start_action)
    start_own_action = _blocking(AsyncSession.start_own_action)
    finish_action = _blocking(AsyncSession.finish_action)
