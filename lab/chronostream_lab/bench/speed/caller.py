"""A bare HTTP client. The Python client takes milliseconds of CPU a call, from the cores being measured."""

import asyncio
import json
import re
from typing import Any
from urllib.parse import urlsplit

from chronostream_lab.bench.processes import ProcessError

TIMEOUT_S = 60.0

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Caller:
    """A call takes an idle connection or opens another, so that none waits for an earlier one."""

    def __init__(self, url: str) -> None:
        self._address = urlsplit(url)
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def call(self, method: str, path: str, fields: object = None) -> Any:
        """The reply's JSON. Any status but 200 raises."""
        address, body = self._address, b"" if fields is None else json.dumps(fields).encode()
        headers = f"Host: {address.netloc}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        async with asyncio.timeout(TIMEOUT_S):
            reader, writer = (
                self._idle.pop()
                if self._idle
                else await asyncio.open_connection(address.hostname, address.port)
            )
            writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(length[1]) if (length := _LENGTH.search(head)) else 0)
        self._idle.append((reader, writer))
        if not head.startswith(b"HTTP/1.1 200"):
            raise ProcessError(f"{method} {path} failed: {(reply or head).decode(errors='replace')}")
        return json.loads(reply)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()
