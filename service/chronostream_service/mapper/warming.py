"""Loading the kernels, or on a first run compiling them, after readiness and ahead of the first frame."""

import functools
import gc
import threading

from chronostream_memory import warm_up

PATIENCE_S = 120.0


@functools.cache
def start() -> threading.Thread:
    thread = threading.Thread(target=_warm_up, name="warm-up", daemon=True)
    thread.start()
    return thread


def wait() -> None:
    start().join(PATIENCE_S)


def _warm_up() -> None:
    from chronostream_service.perception import geometric

    warm_up()
    geometric.warm_up()
    if gc.get_freeze_count():  # This process shields its lasting objects, and numba has just made many more.
        gc.freeze()
