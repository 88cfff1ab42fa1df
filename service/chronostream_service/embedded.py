"""The whole service inside another program, for a demo, a benchmark or a test."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from chronostream_service.perception.registry import Perceivers
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.server import Server
from chronostream_service.settings import Settings


@contextmanager
def running(server: Server) -> Iterator[Server]:
    """Serves on a thread. The port is already listening, so a request may be made at once."""
    thread = threading.Thread(target=server.run, name="server", daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@contextmanager
def embedded_server(
    *, perceivers: Perceivers | None = None, model: ModelSettings | None = None, **settings: Any
) -> Iterator[str]:
    """Yields the URL of a server on a free loopback port. Unless told, it has no keys and a passing store."""
    with tempfile.TemporaryDirectory(prefix="chronostream-") as folder:
        private: dict[str, Any] = {
            "host": "127.0.0.1",
            "port": 0,
            "store": None,
            "data": folder,
            "api_keys": None,
        }
        with running(Server(Settings(**private | settings), perceivers=perceivers, model=model)) as server:
            yield server.url
