"""Redis, a gateway and mappers on loopback, with what they have spent; and a bare client to load them."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import msgpack
import redis
from prometheus_client.parser import text_string_to_metric_families
from websockets.asyncio.client import ClientConnection, connect

from chronostream_client import AsyncSession
from chronostream_client.encoding import Fields
from chronostream_lab.bench.processes import ProcessError, RedisServer, Role
from chronostream_lab.bench.speed.footage import packed
from chronostream_lab.bench.speed.measure import Measure

WINDOW = 16
MAX_UNREAD = 4096
"""Events pile up while a camera waits for its frames to be applied. With no room, it would miss pings."""


@dataclass(frozen=True)
class Spent:
    """Seconds, as running totals or the difference of two."""

    wall_s: float
    cpu_s: dict[str, float]

    def __add__(self, other: "Spent") -> "Spent":
        cpu_s = {role: seconds + other.cpu_s[role] for role, seconds in self.cpu_s.items()}
        return Spent(self.wall_s + other.wall_s, cpu_s)

    def __sub__(self, earlier: "Spent") -> "Spent":
        cpu_s = {role: seconds - earlier.cpu_s[role] for role, seconds in self.cpu_s.items()}
        return Spent(self.wall_s - earlier.wall_s, cpu_s)

    @property
    def service_cpu_s(self) -> float:
        return sum(seconds for role, seconds in self.cpu_s.items() if role != "load")

    def by_role(self, frames: int) -> list[Measure]:
        return [Measure(f"CPU a frame: {role}", 1000 * s / frames, "ms") for role, s in self.cpu_s.items()]


@dataclass(frozen=True)
class Deployment:
    store: RedisServer
    gateway: Role
    mappers: list[Role]
    http: httpx.Client

    @property
    def url(self) -> str:
        return self.gateway.url

    def spent(self) -> Spent:
        wall_s = time.perf_counter()
        with redis.Redis.from_url(self.store.url) as client:
            used: Any = client.info("cpu")
        cpu_s = {
            "gateway": self.metric(self.gateway, "process_cpu_seconds_total"),
            "Redis": sum(used[f"used_cpu_{k}"] for k in ("sys", "user", "sys_children", "user_children")),
            "mappers": sum(self.metric(mapper, "process_cpu_seconds_total") for mapper in self.mappers),
            "load": time.process_time(),
        }
        return Spent(wall_s, cpu_s)

    def metric(self, role: Role, name: str) -> float:
        lines = [
            line for line in self.http.get(f"{role.url}/metrics").text.splitlines() if line.startswith(name)
        ]
        for family in text_string_to_metric_families("\n".join(lines)):
            return family.samples[0].value
        raise ProcessError(f"{role.name} does not report {name}. Run this row on Linux.")


@contextmanager
def deployed(
    redis_server: str,
    mappers: int = 1,
    mappers_nice: int = 0,
    env: dict[str, str] | None = None,
    **settings: object,
) -> Iterator[Deployment]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chronostream-speed-")))
        store = stack.enter_context(RedisServer(redis_server, folder))
        roles = [
            Role(role, folder, f"{role}-{number}", nice, env, store=store.url, **settings)
            for number, (role, nice) in enumerate([("gateway", 0), *[("mapper", mappers_nice)] * mappers])
        ]
        for role in roles:
            stack.callback(role.kill)
            role.start()
        for role in roles:
            role.wait_until_ready()
        http = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        yield Deployment(store, roles[0], roles[1:], http)


def open_socket(url: str, session: str, **options: Any) -> connect:
    address = f"ws{url.removeprefix('http')}/v1/sessions/{session}/stream?run=speed"
    return connect(address, compression=None, proxy=None, max_size=None, open_timeout=120, **options)


class Camera:
    """It sends frames that are encoded already, since a real camera does that on a device of its own."""

    def __init__(self, session: AsyncSession, socket: ClientConnection) -> None:
        self.session = session
        self._socket = socket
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

    async def pour(self, frames: Iterable[Fields]) -> None:
        """As fast as they are taken. It returns once all are applied."""
        for fields in frames:
            await self.send(fields)
            if self._unanswered >= WINDOW:
                await self.acknowledgement()
        while self._unanswered:
            await self.acknowledgement()
        if failed := (await self.session.settle()).frames.failed:
            raise ProcessError(f"{failed} frames failed in the mapper")


@asynccontextmanager
async def camera(url: str, **settings: Any) -> AsyncIterator[Camera]:
    session = await AsyncSession.create(url, perception="client", **settings)
    async with session, open_socket(url, session.id, ping_timeout=None, max_queue=MAX_UNREAD) as socket:
        yield Camera(session, socket)


async def timed_pour(deployment: Deployment, source: Camera, frames: Iterable[Fields]) -> Spent:
    before, started = await asyncio.to_thread(deployment.spent), time.perf_counter()
    await source.pour(frames)
    wall_s = time.perf_counter() - started
    return Spent(wall_s, (await asyncio.to_thread(deployment.spent) - before).cpu_s)
