"""Real servers as child processes on loopback, which can be killed, paused and started again."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import redis

START_TIMEOUT_S = 120.0
STOP_TIMEOUT_S = 30.0
POLL_S = 0.1


class ProcessError(Exception):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port


def wait_until(is_so: Callable[[], object], what: str) -> None:
    """A Redis that does not answer counts as a no."""
    deadline = time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline:
        with suppress(redis.RedisError):
            if is_so():
                return
        time.sleep(POLL_S)
    raise ProcessError(f"{what} did not happen within {START_TIMEOUT_S:g} s")


class Child:
    """An HTTP server, ready once `/readyz` says so. As a context manager, it is started and then killed."""

    def __init__(
        self,
        name: str,
        command: Sequence[object],
        port: int,
        folder: Path,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.log = folder / f"{name}.log"
        self._command = [str(word) for word in command]
        # The user's own settings could point it at their store, their bucket or their model.
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("CHRONOSTREAM_", "AWS_"))
        }
        self._env = inherited | dict(env or {})
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def process(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            raise ProcessError(f"{self.name} was never started")
        return self._process

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._env)

    def is_ready(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5) as connection:
            connection.sendall(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            return connection.recv(64).startswith(b"HTTP/1.1 200")
        return False

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise ProcessError(f"{self.name} did not start: {self.log.read_text()[-2000:].strip()}")
            time.sleep(POLL_S)

    def restart(self) -> None:
        self.start()
        self.wait_until_ready()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def stop(self) -> int:
        """Asks it to drain, and gives its exit status."""
        self.process.terminate()
        return self.process.wait(STOP_TIMEOUT_S)

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        try:
            self.restart()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Role(Child):
    """`chronostream serve`, `gateway` or `mapper`. Settings are given by their names in lower case."""

    def __init__(
        self,
        role: str,
        folder: Path,
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        python: object = sys.executable,
        **settings: object,
    ) -> None:
        port = free_port()
        command = python, "-c", "from chronostream_cli.main import main; main()", role, "--port", port
        env = {
            **(env or {}),
            **{f"CHRONOSTREAM_{key.upper()}": str(value) for key, value in settings.items()},
        }
        super().__init__(name or role, command, port, folder, env)


class RedisServer(Child):
    """Set up as a deployment's is."""

    def __init__(self, program: str, folder: Path, appendfsync: str = "everysec", *options: object) -> None:
        """`options` are more of its command line. The first may be a file of settings, which it rewrites."""
        port = free_port()
        folder.mkdir(exist_ok=True)
        place = "--bind", "127.0.0.1", "--port", port, "--dir", folder, "--repl-diskless-sync-delay", 0
        durability = "--appendonly", "yes", "--appendfsync", appendfsync, "--save", ""
        rewrites = "--auto-aof-rewrite-min-size", "1gb", "--rdbcompression", "no"
        super().__init__("redis", (program, *options, *place, *durability, *rewrites), port, folder)
        self.url = f"redis://127.0.0.1:{port}"

    def __call__(self, *command: object) -> Any:
        """Runs a command."""
        with redis.Redis.from_url(self.url, protocol=2, decode_responses=True) as client:
            return client.execute_command(*command)

    def is_ready(self) -> bool:
        with suppress(redis.RedisError):
            return bool(self("PING"))
        return False
