"""Receiving a gateway's requests: whose each is, what it may hold, and whether anyone still waits for it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chronostream_service.access.callers import CALLER, Caller
from chronostream_service.access.state import Gateway
from chronostream_service.http.disconnects import CallerLeft
from chronostream_service.http.middleware import has_buffered_body
from chronostream_service.settings import KIB

SMALL_BODY_BYTES = 32 * KIB
PIECE_BYTES = 256 * KIB
UNREAD_TIMEOUT_S = 60.0
LOOK_AGAIN_S = 0.001
WATCH_AFTER_S = 0.02
"""A request that is answered sooner is spared the cost of watching its connection."""


class Reception:
    """When a caller leaves, a read is given up. Anything else stops at a yield point, or else runs to its
    end, so that no change is left half made."""

    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app = app
        self._gateway = gateway
        self._doors: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        caller = Caller(self._gateway.shares, self._gateway.keys.known_tenant(HTTPConnection(scope)))
        CALLER.set(caller)
        try:
            if scope["type"] == "http":
                return await self._attend(caller, scope, receive, send)
            await self._let_in(caller)
            return await self._app(scope, receive, send)
        finally:
            caller.has_left = True
            caller.claim.drop()

    async def _let_in(self, caller: Caller) -> None:
        """One of a heavy tenant's in each round of the loop, so that others come between a burst's."""
        if not caller.claim.is_light:
            async with self._doors[caller.tenant]:
                await asyncio.sleep(0)
                while caller.claim.must_stand_aside:  # Claims end on any thread.
                    await asyncio.sleep(LOOK_AGAIN_S)
        caller.claim.renew()

    async def _attend(self, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        quotas, tenant = self._gateway.quotas, caller.tenant
        body_bytes, is_input = 0, scope["path"].endswith("/inputs")

        def hold(size_bytes: int) -> None:
            quotas.hold(tenant, size_bytes)
            held.callback(quotas.free, tenant, size_bytes)

        async def receive_counted() -> Message:
            nonlocal body_bytes
            message = await receive()
            if size_bytes := len(message.get("body", b"")):
                hold(size_bytes)
                if (body_bytes := body_bytes + size_bytes) > SMALL_BODY_BYTES and not is_input:
                    await asyncio.sleep(quotas.parsing_delay_s(tenant, message["body"]))
            if message["type"] == "http.request" and not message.get("more_body"):
                watch.begin()
            return message

        async def send_counted(message: Message) -> None:
            watch.end()
            if message["type"] == "http.response.body":
                return await _send_in_pieces(send, message)
            if (size_bytes := int(Headers(raw=message["headers"]).get("content-length", 0))) > PIECE_BYTES:
                hold(size_bytes)
            return await send(message)

        def on_leaving() -> None:
            caller.has_left = True
            if caller.kind == "read":
                patience.reschedule(0)

        with ExitStack() as held:
            held.enter_context(quotas.request(tenant))
            await self._let_in(caller)
            watch = _Watch(receive, on_leaving)
            held.callback(watch.end)
            if scope["method"] == "GET":
                watch.begin()
            inner_receive = receive_counted if has_buffered_body(scope) else receive
            try:
                async with asyncio.timeout(None) as patience:
                    await self._app(scope, inner_receive, send_counted)
            except TimeoutError:
                if patience.expired():
                    raise CallerLeft from None
                raise


async def _send_in_pieces(send: Send, message: Message) -> None:
    """The server takes a body whole, and would keep it for as long as its caller cared not to read."""
    body, more = message.get("body", b""), message.get("more_body", False)
    try:
        for start in range(0, max(len(body), 1), PIECE_BYTES):
            end = start + PIECE_BYTES
            async with asyncio.timeout(UNREAD_TIMEOUT_S):
                await send({**message, "body": body[start:end], "more_body": more or end < len(body)})
    except TimeoutError:
        raise ClientDisconnect from None


class _Watch:
    """Begin it once nothing else will read the body."""

    def __init__(self, receive: Receive, on_leaving: Callable[[], None]) -> None:
        self._receive, self._on_leaving = receive, on_leaving
        self._pending: asyncio.TimerHandle | asyncio.Task[None] | None = None

    def begin(self) -> None:
        self._pending = asyncio.get_running_loop().call_later(WATCH_AFTER_S, self._start)

    def end(self) -> None:
        if self._pending:
            self._pending.cancel()

    def _start(self) -> None:
        self._pending = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._on_leaving()
