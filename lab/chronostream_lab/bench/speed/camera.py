"""A bare client, which speaks to this service and to the release alike."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import httpx
import msgpack
from websockets.asyncio.client import ClientConnection, connect

from chronostream_client.encoding import Fields
from chronostream_lab.bench.processes import ProcessError
from chronostream_lab.bench.speed.footage import packed

WINDOW = 16
MAX_UNREAD = 4096
"""Events pile up while a camera waits for its frames to be applied. With no room, it would miss pings."""
WAIT_S = 10.0
TIMEOUT_S = 120.0


class Camera:
    """It sends frames that are encoded already, since a real camera does that on a device of its own."""

    def __init__(self, http: httpx.AsyncClient, session: str, socket: ClientConnection) -> None:
        self.session, self.path = session, f"/v1/sessions/{session}"
        self._http, self._socket = http, socket
        self._sent = 0
        self._unanswered = 0

    async def send(self, fields: Fields) -> None:
        self._sent += 1
        self._unanswered += 1
        await self._socket.send(packed(fields, self._sent))

    async def acknowledgement(self) -> None:
        while (message := msgpack.unpackb(await self._socket.recv()))["type"] != "ack":
            if message["type"] == "rejected":
                raise ProcessError(f"a frame was rejected: {message['detail']}")
        self._unanswered -= 1

    async def film(self, frames: Iterable[Fields], zero_s: float) -> None:
        """Each frame when `time.perf_counter` is `zero_s` and its `t`."""
        for fields in frames:
            await asyncio.sleep(zero_s + fields["t"] - time.perf_counter())
            await self.send(fields)
            await self.acknowledgement()

    async def pour(self, frames: Iterable[Fields]) -> None:
        """As fast as they are taken. It returns once all are applied."""
        for fields in frames:
            await self.send(fields)
            if self._unanswered >= WINDOW:
                await self.acknowledgement()
        while self._unanswered:
            await self.acknowledgement()
        while (info := await self.get("", wait_s=WAIT_S))["pending"]:
            for warning in info["warnings"]:
                if warning["code"] == "perception_unavailable":
                    raise ProcessError(warning["message"])
        if failed := info["frames"]["failed"]:
            raise ProcessError(f"{failed} frames failed in the mapper")

    async def get(self, route: str, **parameters: Any) -> Any:
        return _json(await self._http.get(self.path + route, params=parameters))

    async def objects(self) -> list[Any]:
        """Those that are listed now, without waiting for any frame."""
        graph = await self.get("/graph", edges="none", wait_s=0)
        return [each for each in graph["objects"] if each["state"] != "missing"]

    async def ask(self, question: str) -> Any:
        fields = {"question": question, "engine": "geometry", "wait_s": 0}
        return _json(await self._http.post(f"{self.path}/query", json=fields))


@asynccontextmanager
async def camera(url: str, **settings: Any) -> AsyncIterator[Camera]:
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=TIMEOUT_S) as http:
        session = _json(await http.post("/v1/sessions", json=settings))["id"]
        address = f"ws{url.removeprefix('http')}/v1/sessions/{session}/stream?run=speed"
        limits: dict[str, Any] = {"max_size": None, "max_queue": MAX_UNREAD, "ping_timeout": None}
        async with connect(address, compression=None, proxy=None, open_timeout=TIMEOUT_S, **limits) as socket:
            yield Camera(http, session, socket)


def _json(reply: httpx.Response) -> Any:
    if not reply.is_success:
        raise ProcessError(f"{reply.request.method} {reply.request.url.path} failed: {reply.text}")
    return reply.json()
