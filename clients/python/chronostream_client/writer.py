"""One writer's stream: a window of unanswered messages, sent again after every reconnect."""

import asyncio
import logging
import uuid
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import msgpack
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from chronostream_client.encoding import Fields, detached, frame_message, plain
from chronostream_client.errors import ApiError, ChronostreamError, InputError, ServerUnreachable
from chronostream_client.frames import Frame
from chronostream_client.losses import Losses, Rejection, StreamStats
from chronostream_client.outbox import Outbox, Outgoing
from chronostream_client.text import printable
from chronostream_client.transport import Transport, raise_if_final, receive
from chronostream_client.wire.stream import PROTOCOL, Close, Hello

PARTING_S = 3.0
"""How long what is unsent may hold up a program that was interrupted."""
_READY_AHEAD = 2
_LIVE_WINDOW = 4
"""Whatever is on its way can no longer be dropped, so a live writer keeps little there."""
_HELLO_S = 30.0
_STALL_S = 900.0

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, transport: Transport, path: str, *, live: bool) -> None:
        self.stats = StreamStats()
        self.losses = Losses(self.stats)
        self._transport, self._path, self._live = transport, path, live
        self._run = uuid.uuid4().hex
        self._outbox = Outbox()
        self._encoding: Outgoing | None = None
        self._unanswered: dict[int, tuple[float, bytes]] = {}
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self._pump: asyncio.Task[None] | None = None

    async def put(self, message: Frame | Fields, stream: str | None = None) -> None:
        self.losses.raise_if_full()
        if self._live:
            self._keep_pumping_live()
            self._outbox.add(detached(message) if isinstance(message, Frame) else message, stream)
            self.stats.dropped = self._outbox.dropped
            self._notify()
            return
        async with self._turn:
            fields = (
                await asyncio.to_thread(frame_message, message) if isinstance(message, Frame) else message
            )
            await self._until(lambda: len(self._outbox.waiting) < _READY_AHEAD)
            self._outbox.add(fields)
            self._keep_pumping()
            self._notify()

    async def flush(self) -> None:
        """Waits for the answers to what was put before now, however much is put meanwhile."""
        last_seq = self._outbox.last_seq
        await self._until(lambda: self._oldest_seq() > last_seq)

    async def flush_within(self, limit_s: float) -> None:
        """For one who is leaving with an error of their own. `aclose` tells of what is left."""
        with suppress(ChronostreamError, asyncio.TimeoutError):
            await asyncio.wait_for(self.flush(), limit_s)

    async def aclose(self) -> int:
        """Gives up whatever is unanswered, and says how many those were."""
        pump, self._pump, count = self._pump, None, self._count_unanswered()
        self._outbox.waiting.clear()
        self._unanswered.clear()
        self._encoding = None
        if pump:
            pump.cancel()
            await asyncio.gather(pump, return_exceptions=True)
        return count

    def _count_unanswered(self) -> int:
        return len(self._unanswered) + (self._encoding is not None) + len(self._outbox.waiting)

    def _oldest_seq(self) -> int:
        unsent = self._encoding or next(iter(self._outbox.waiting), None)
        return next(iter(self._unanswered), unsent.seq if unsent else self._outbox.last_seq + 1)

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._keep_pumping()
            try:
                await asyncio.wait_for(self._changed.wait(), _STALL_S)
            except asyncio.TimeoutError:
                raise ServerUnreachable(
                    f"{self._transport.url} has stored nothing for {_STALL_S:.0f} s: see that a mapper runs"
                ) from None

    def _keep_pumping(self) -> None:
        """Raises what stopped the pump, once. Nothing is lost: the next call starts it again."""
        if self._pump and self._pump.done():
            stopped, self._pump = self._pump, None
            stopped.result()
        if self._pump is None:
            self._pump = asyncio.create_task(self._pump_to_the_end())
            self._pump.add_done_callback(lambda _: self._notify())

    def _keep_pumping_live(self) -> None:
        try:
            self._keep_pumping()
        except ServerUnreachable as error:
            log.warning("%s", error)  # A control loop must outlive its memory's outage.
            self._keep_pumping()

    async def _pump_to_the_end(self) -> None:
        try:
            await self._stay_connected()
        except asyncio.CancelledError:
            if self._count_unanswered():  # The program is ending, and has not closed its session.
                self._pump = asyncio.create_task(self._stay_connected())
                self._pump.add_done_callback(lambda _: self._notify())
                await self.flush_within(PARTING_S)
                self.losses.abandon(await self.aclose())
            raise

    async def _stay_connected(self) -> None:
        backoff = self._transport.backoff()
        while True:
            try:
                async with await self._transport.connect(self._path, run=self._run) as socket:
                    hello = await _greeting(socket)
                    if not self._unanswered:
                        backoff.reset()
                    await _race(self._send(socket, hello), self._receive(socket, backoff.reset))
            except (ConnectionClosed, OSError, asyncio.TimeoutError) as error:
                raise_if_final(error)
                self._drop_if_too_big(error)
                self.stats.reconnects += isinstance(error, ConnectionClosed)
                await backoff.pause(error)

    async def _send(self, socket: ClientConnection, hello: Hello) -> None:
        for _, data in list(self._unanswered.values()):
            await socket.send(data)
        window = min(hello.window, _LIVE_WINDOW) if self._live else hello.window
        while True:
            while len(self._unanswered) >= window or not (self._encoding or self._outbox.waiting):
                await self._changed.wait()
            # It is kept on self, so that a connection lost while it is encoded does not lose it.
            self._encoding = self._encoding or self._outbox.waiting.popleft()
            packed = await self._pack(self._encoding, hello.max_message_bytes)
            self._encoding = None
            self._notify()
            if packed:
                await socket.send(packed)

    async def _pack(self, outgoing: Outgoing, max_bytes: int) -> bytes | None:
        message = outgoing.message
        t = message.t if isinstance(message, Frame) else message["t"]
        try:
            fields = (
                await asyncio.to_thread(frame_message, message) if isinstance(message, Frame) else message
            )
            data: bytes = msgpack.packb({"seq": outgoing.seq, **fields}, default=plain)
        except (InputError, TypeError, ValueError, OverflowError) as error:
            self.losses.reject(Rejection(t, "invalid_message", str(error)))
            return None
        if len(data) > max_bytes:
            detail = f"it is {len(data):,} bytes, and the server takes {max_bytes:,}: send smaller pictures"
            self.losses.reject(Rejection(t, "too_large", detail))
            return None
        self._unanswered[outgoing.seq] = t, data
        return data

    async def _receive(self, socket: ClientConnection, on_progress: Callable[[], None]) -> None:
        while True:
            message = msgpack.unpackb(await receive(socket))
            if message["type"] == "warning":
                log.warning("%s (%s)", printable(message["message"]), message["code"])
            # Answers come in order, so one that could not name its message is of the oldest.
            seq = message.get("seq") or next(iter(self._unanswered), 0)
            if message["type"] in ("ack", "rejected") and seq in self._unanswered:
                t, _ = self._unanswered.pop(seq)
                if message["type"] == "ack":
                    self.stats.acknowledged += 1
                else:
                    self.losses.reject(Rejection(t, message["code"], message["detail"]))
                on_progress()
                self._notify()

    def _drop_if_too_big(self, error: Exception) -> None:
        """A proxy's limit may be lower than the server's, and then the largest message is surely over it."""
        too_big = isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == Close.TOO_BIG
        if too_big and self._unanswered:
            t, data = self._unanswered.pop(
                max(self._unanswered, key=lambda seq: len(self._unanswered[seq][1]))
            )
            self.losses.reject(Rejection(t, "too_large", f"{len(data):,} bytes were refused on the way"))
            self._notify()


async def _greeting(socket: ClientConnection) -> Hello:
    hello = Hello.model_validate(msgpack.unpackb(await asyncio.wait_for(socket.recv(), _HELLO_S)))
    if hello.protocol != PROTOCOL:
        detail = f"the server speaks protocol {hello.protocol} and this client {PROTOCOL}: upgrade the older"
        raise ApiError(426, "protocol_mismatch", detail)
    return hello


async def _race(*work: Coroutine[Any, Any, None]) -> None:
    """Runs until one fails, and raises its error alone."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
