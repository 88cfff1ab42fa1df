"""Blocking calls on the way of every frame and every question.

`asyncio.to_thread` passes each call through two futures, a semaphore and their locks, all written in Python.
That costs as much as a call to the store.
"""

import asyncio
import contextvars
import itertools
import queue
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

MAX_THREADS = 64
"""Further calls wait their turn. There is at most one for each open stream or request."""

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_calls: queue.SimpleQueue[tuple[asyncio.Future[Any], Callable[[], object]]] = queue.SimpleQueue()
_idle: deque[None] = deque(maxlen=MAX_THREADS)
_threads_wanted = itertools.count()


async def in_thread(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """If it is cancelled, a call that has begun runs to its end."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    context = contextvars.copy_context()
    _calls.put((future, lambda: context.run(function, *arguments)))
    try:
        _idle.pop()
    except IndexError:
        if next(_threads_wanted) < MAX_THREADS:
            threading.Thread(target=_serve, name="calls", daemon=True).start()
    return await future


def _serve() -> None:
    while True:
        _run(*_calls.get())


def _run(future: asyncio.Future[Any], call: Callable[[], object]) -> None:
    try:
        settle = partial(future.set_result, None if future.cancelled() else call())
    except BaseException as error:
        settle = partial(future.set_exception, error)
    _idle.append(None)  # Before the caller wakes, or its next call would start another thread.
    with suppress(RuntimeError):  # The loop has closed.
        future.get_loop().call_soon_threadsafe(lambda: None if future.cancelled() else settle())
