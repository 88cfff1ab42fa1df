"""A tenant with a bare client, which takes little from the cores being measured."""

import asyncio
import itertools
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
import msgpack
from websockets.asyncio.client import ClientConnection, connect

from chronostream_lab.bench.load.scenes import Message
from chronostream_lab.bench.processes import ProcessError
from chronostream_lab.bench.speed.caller import Caller

KEYS = "greedy:greedy-key,modest:modest-key"


class Stream:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket, self._seqs = socket, itertools.count(1)

    async def send(self, packed_fields: bytes, t: float) -> None:
        """`packed_fields` is from `prepared`."""
        own = msgpack.packb({"seq": next(self._seqs), "t": t})
        await self._socket.send(bytes([packed_fields[0] + 2]) + own[1:] + packed_fields[1:])

    async def acknowledged(self) -> None:
        while (reply := msgpack.unpackb(await self._socket.recv()))["type"] != "ack":
            if reply["type"] == "rejected":
                raise ProcessError(f"a message was rejected: {reply['detail']}")


def prepared(message: Message) -> bytes:
    """Packed once, however often it is sent. The first byte of a small map counts its fields."""
    packed: bytes = msgpack.packb(message)
    return packed


class Tenant:
    def __init__(self, url: str, key: str) -> None:
        self.url, self._headers = url, {"Authorization": f"Bearer {key}"}
        self.http = Caller(url, key)

    async def create(self, **settings: Any) -> str:
        """A new session's path."""
        fields = {"perception": "client", "pace": "every_frame"} | settings
        return f"/v1/sessions/{(await self.http.call('POST', '/v1/sessions', fields))['id']}"

    @asynccontextmanager
    async def stream(self, session: str) -> AsyncIterator[Stream]:
        address = f"ws{self.url.removeprefix('http')}{session}/stream?run={secrets.token_hex(8)}"
        socket = await connect(
            address,
            additional_headers=self._headers,
            compression=None,
            max_size=None,
            proxy=None,
            open_timeout=60,
        )
        try:
            yield Stream(socket)
        finally:
            socket.transport.abort()

    async def show(self, session: str, *messages: bytes, from_t: float = 1.0, gap_s: float = 1.0) -> None:
        """Returns once they are applied."""
        async with self.stream(session) as stream:
            for number, message in enumerate(messages):
                await stream.send(message, from_t + number * gap_s)
                await stream.acknowledged()
        while (info := await self.http.call("GET", f"{session}?wait_s=30"))["pending"]:
            await asyncio.sleep(0)
        if info["frames"]["failed"]:
            raise ProcessError(f"a frame failed: {info['warnings']}")

    async def export(self, session: str) -> bytes:
        return (await self._transfer("GET", session + "/archive")).content

    async def restore(self, archive: bytes) -> str:
        """The new session's path, once it has been read."""
        session = f"/v1/sessions/{(await self._transfer('POST', '/v1/imports', archive)).json()['id']}"
        await self.http.send("GET", session + "/objects/o1")
        return session

    async def _transfer(self, method: str, path: str, body: bytes = b"") -> httpx.Response:
        async with httpx.AsyncClient(timeout=None, verify=False, trust_env=False) as http:
            reply = await http.request(method, self.url + path, headers=self._headers, content=body)
        if reply.is_error:
            raise ProcessError(f"{method} {path} failed: {reply.text}")
        return reply

    async def forget(self, session: str, **what: Any) -> None:
        if not (await self.http.call("POST", session + "/forget", what | {"wait_s": 50}))["done"]:
            raise ProcessError("forgetting did not finish")

    async def delete_all(self, but: str | None = None) -> None:
        for each in (await self.http.call("GET", "/v1/sessions?limit=1000"))["sessions"]:
            if (path := f"/v1/sessions/{each['id']}") != but:
                await self.http.call("DELETE", path)
