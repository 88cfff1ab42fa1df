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

    def __init__(self, url: str, key: str | None = None) -> None:
        self._address = urlsplit(url)
        self._headers = f"Host: {self._address.netloc}\r\nContent-Type: application/json\r\n"
        self._headers += f"Authorization: Bearer {key}\r\n" if key else ""
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def call(self, method: str, path: str, fields: object = None) -> Any:
        """The reply's JSON, if it has any."""
        return json.loads(await self.send(method, path, fields) or b"null")

    async def send(self, method: str, path: str, fields: object = None) -> bytes:
        """Any status but a success raises."""
        address, body = self._address, b"" if fields is None else json.dumps(fields).encode()
        request = f"{method} {path} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        reader, writer = (
            self._idle.pop() if self._idle else await asyncio.open_connection(address.hostname, address.port)
        )
        try:
            async with asyncio.timeout(TIMEOUT_S):
                writer.write(request.encode() + body)
                head = await reader.readuntil(b"\r\n\r\n")
                reply = await reader.readexactly(int(length[1]) if (length := _LENGTH.search(head)) else 0)
        except BaseException:
            writer.close()
            raise
        self._idle.append((reader, writer))
        if not head.startswith(b"HTTP/1.1 2"):
            raise ProcessError(f"{method} {path} failed: {(reply or head).decode(errors='replace')}")
        return reply

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()
