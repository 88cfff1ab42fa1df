"""Loading the kernels, or on a first run compiling them, after readiness and ahead of the first frame."""

import functools
import gc
import threading
from collections.abc import Callable

from chronostream_memory import warm_up

TIMEOUT_S = 120.0


@functools.cache
def start(warm_up_perceivers: Callable[[], None]) -> threading.Thread:
    """Once for a process."""

    def run() -> None:
        warm_up()
        warm_up_perceivers()
        if gc.get_freeze_count():  # This process freezes its lasting objects, and numba has made many more.
            gc.freeze()

    thread = threading.Thread(target=run, name="warm-up", daemon=True)
    thread.start()
    return thread


def wait(warm_up_perceivers: Callable[[], None]) -> None:
    start(warm_up_perceivers).join(TIMEOUT_S)
