"""Loading the kernels, or on a first run compiling them, in the order in which a first frame needs them.

A process compiles one kernel at a time. So once it has to, a second process starts from the other end, and
leaves its kernels in the cache.
"""

import functools
import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable

from numba.core import event

from chronostream_memory.fold import warm_up as fold

TIMEOUT_S = 120.0

log = logging.getLogger(__name__)


class _SecondCompiler(event.Listener):  # type: ignore[misc]
    """numba tells it of each kernel that the cache does not hold."""

    process: "subprocess.Popen[bytes] | None" = None

    def on_start(self, event: object) -> None:
        if self.process is None and (os.cpu_count() or 1) > 1:
            log.info("Compiling kernels. That happens once, and the first frames wait for it.")
            self.process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE)

    def on_end(self, event: object) -> None:
        pass


class WarmUp(threading.Thread):
    def __init__(self, warm_up_perceivers: Callable[[], None]) -> None:
        super().__init__(name="warm-up", daemon=True)
        self._warm_up_perceivers = warm_up_perceivers
        self.perceivers_ready = threading.Event()

    def run(self) -> None:
        with event.install_listener("numba:compile", second := _SecondCompiler()):
            try:
                self._warm_up_perceivers()
            finally:
                self.perceivers_ready.set()
            fold.warm_up_first_frame()
        if second.process:
            with second.process:
                second.process.wait()
        fold.warm_up()
        if gc.get_freeze_count():  # This process freezes its lasting objects, and numba has made many more.
            gc.freeze()


@functools.cache
def start(warm_up_perceivers: Callable[[], None]) -> WarmUp:
    """Once for a process."""
    (thread := WarmUp(warm_up_perceivers)).start()
    return thread


def wait(warm_up_perceivers: Callable[[], None]) -> None:
    start(warm_up_perceivers).join(TIMEOUT_S)


def wait_for_perceivers(warm_up_perceivers: Callable[[], None]) -> None:
    start(warm_up_perceivers).perceivers_ready.wait(TIMEOUT_S)


def _end_with_the_first_process() -> None:
    """However that one ends, this one's input closes."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_first_process, daemon=True).start()
    fold.warm_up_from_the_end()
