"""Places at which long work lets whoever runs it pause it, or stop it.

The memory has no clock and knows of no caller. Its host lends the thread a function, which may block or
raise, and every loop that can run for more than a millisecond calls `yield_point` as it goes round.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class _Host(threading.local):
    on_yield: Callable[[], None] | None = None


_HOST = _Host()


@contextmanager
def preemptible(on_yield: Callable[[], None] | None) -> Iterator[None]:
    """This thread calls `on_yield` at each yield point within. None lets the work run through them."""
    outer, _HOST.on_yield = _HOST.on_yield, on_yield
    try:
        yield
    finally:
        _HOST.on_yield = outer


def yield_point() -> None:
    """It may raise: call it with no shared cache half written, and no lock held that other sessions need."""
    if on_yield := _HOST.on_yield:
        on_yield()


def yielding(items: Iterable[T]) -> Iterator[T]:
    """With a yield point before each."""
    for item in items:
        yield_point()
        yield item
