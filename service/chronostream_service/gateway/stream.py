"""The WebSocket stream, and `/inputs`, which takes one of its messages over HTTP."""

import asyncio
import math
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from typing import Annotated

import msgpack
from fastapi import APIRouter, Query, Request, WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from chronostream_client.wire.stream import Ack, Close, Heartbeat, Hello, Rejected
from chronostream_service.access.authorization import Streamable, authorize
from chronostream_service.access.callers import CALLER
from chronostream_service.access.session import POLL_S, SessionAccess
from chronostream_service.decoding.messages import is_packed
from chronostream_service.gateway.intake import Intake, Refusal
from chronostream_service.gateway.news import News
from chronostream_service.gateway.openapi import INPUT_BODY
from chronostream_service.http.errors import as_problem
from chronostream_service.http.metering import METER
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import StoreError

MAX_RUN_CHARS = 128
MESSAGES_PER_BATCH = 8
INPUT_TIMEOUT_S = 30.0
CLOSE_TIMEOUT_S = 2.0
SEND_TIMEOUT_S = 30.0
LONGEST_SLEEP_S = 300.0
"""A ticket runs out by the wall clock, which may be set while a stream sleeps."""
HEARTBEAT_S = 25.0
"""Clients take 60 s of silence for a lost link, and some proxies 30 s, so this is part of the protocol."""
BATCHES_PER_HEARTBEAT = 25
"""Waking the process costs more than a beat does, so streams beat together: but too few to hold up a read."""
MAX_REASON_BYTES = 123

_HEARTBEAT = msgpack.packb(Heartbeat().model_dump())
_CLOSES = {401: Close.CREDENTIALS, 403: Close.CREDENTIALS, 404: Close.SESSION_GONE, 422: Close.REFUSED}

router = APIRouter(tags=["streaming"])


@router.post("/inputs", openapi_extra=INPUT_BODY)
async def post_input(
    request: Request,
    session: Streamable,
    run: Annotated[str, Query(min_length=1, max_length=MAX_RUN_CHARS, examples=["4f1c9e"])],
) -> Ack:
    """Store one message of the stream. A rejection is a problem with the same `code`."""
    body, limit = await request.body(), session.gateway.settings.max_message_bytes
    is_json = not is_packed(request.headers.get("content-type", ""))
    if len(body) > (limit * 4 // 3 if is_json else limit):
        raise ProblemError(413, "too_large", f"A message may have {limit} bytes. Scale its pictures down.")
    try:
        async with asyncio.timeout(INPUT_TIMEOUT_S):
            (reply,) = await Intake(session, run).take([body], is_json=is_json)
    except TimeoutError:
        detail = "The session's backlog is full. Send this message again, with the same seq."
        raise ProblemError(503, "overloaded", detail, {"Retry-After": "1"}) from None
    if isinstance(reply, Refusal):
        raise reply.problem
    return reply


@router.websocket("/stream")
async def stream(socket: WebSocket, session_id: str) -> None:
    # Accepted before it is authorised, since a browser shows a close code and hides an HTTP status.
    await socket.accept()
    try:
        run = socket.query_params.get("run")
        session = await authorize(socket, session_id, "stream" if run else "read")
        after = socket.query_params.get("after") or None
        if len(run or "") > MAX_RUN_CHARS or not (after is None or (after.isdecimal() and len(after) < 19)):
            detail = f"Give a run of at most {MAX_RUN_CHARS} characters, and an event's id as after."
            raise ProblemError(422, "invalid_request", detail)
        with session.gateway.quotas.socket(session.tenant):
            await _Stream(socket, session, run, None if after is None else int(after)).serve()
    except WebSocketDisconnect:
        pass
    except Exception as error:
        problem = as_problem(error)
        reason = problem.detail.encode()[:MAX_REASON_BYTES].decode(errors="ignore")
        with suppress(RuntimeError, WebSocketDisconnect, TimeoutError):
            async with asyncio.timeout(CLOSE_TIMEOUT_S):
                await socket.close(_CLOSES.get(problem.status, Close.TRY_LATER), reason)


class _Stream:
    """It reads, answers and tells news side by side, so that a slow store never stops the socket's pings."""

    def __init__(self, socket: WebSocket, session: SessionAccess, run: str | None, after: int | None) -> None:
        self._socket = socket
        self._session = session
        self._settings = session.gateway.settings
        self._quotas = session.gateway.quotas
        self._claim = CALLER.get().claim
        self._intake = Intake(session, run) if run else None
        self._news = News(session, after)
        self._unanswered: deque[bytes] = deque()
        self._arriving_bytes = 0
        """Of a message that is not yet whole."""
        self._overflows: asyncio.Queue[ProblemError] = asyncio.Queue()
        self._has_overflowed = False
        self._arrived = asyncio.Event()
        self._room = asyncio.Semaphore(self._settings.window)

    async def serve(self) -> None:
        self._socket.scope[METER] = self._meter
        try:
            await self._greet()
            async with asyncio.TaskGroup() as tasks:
                for part in (self._read, self._answer, self._tell, self._beat, self._overflowing):
                    tasks.create_task(part())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self._socket.scope[METER] = lambda _: not self._has_overflowed
            self._quotas.free(self._session.tenant, self._arriving_bytes + sum(map(len, self._unanswered)))

    async def _greet(self) -> None:
        last_seq = await asyncio.to_thread(self._intake.last_seq) if self._intake else None
        window, limit = self._settings.window, self._settings.max_message_bytes
        last_t = self._session.head.clock
        await self._send(Hello(window=window, max_message_bytes=limit, last_seq=last_seq, last_t=last_t))

    def _meter(self, size_bytes: int) -> bool:
        """Once bytes have been refused, the rest would make no sense."""
        if not self._has_overflowed:
            try:
                self._quotas.hold(self._session.tenant, size_bytes)
                self._arriving_bytes += size_bytes
            except ProblemError as problem:
                self._has_overflowed = True
                self._overflows.put_nowait(problem)
        return not self._has_overflowed

    async def _overflowing(self) -> None:
        raise await self._overflows.get()

    async def _send(self, message: BaseModel) -> None:
        await self._send_packed(msgpack.packb(message.model_dump()))

    async def _send_packed(self, data: bytes) -> None:
        try:
            async with asyncio.timeout(SEND_TIMEOUT_S):
                await self._socket.send_bytes(data)
        except TimeoutError:
            raise ProblemError(408, "not_reading", "The client has stopped reading. Reconnect.") from None
        except RuntimeError:
            raise WebSocketDisconnect from None

    async def _read(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            data = event.get("bytes") or b""
            self._quotas.free(self._session.tenant, self._arriving_bytes)
            self._arriving_bytes = 0
            self._quotas.hold(self._session.tenant, len(data))
            if not self._unanswered:
                self._claim.renew()
            self._unanswered.append(data)
            self._arrived.set()
            # Only a client that overruns its window ever waits here.
            await self._room.acquire()
        raise WebSocketDisconnect

    async def _answer(self) -> None:
        while await self._arrived.wait():
            if self._intake is None:
                raise ProblemError(422, "invalid_request", "This socket only listens. To write, add ?run=.")
            for reply in await self._intake.take(list(islice(self._unanswered, MESSAGES_PER_BATCH))):
                self._quotas.free(self._session.tenant, len(self._unanswered.popleft()))
                self._room.release()
                if isinstance(reply, Refusal):
                    await self._send(
                        Rejected(seq=reply.seq, code=reply.problem.code, detail=reply.problem.detail)
                    )
                else:
                    await self._send(reply)
            if not self._unanswered:
                self._arrived.clear()
                self._claim.drop()

    async def _tell(self) -> None:
        ticket = self._session.ticket
        expires_at = ticket.claims.expires_at if ticket else math.inf
        with self._session.gateway.signals.listen(self._session.id, news_only=True) as listener:
            stale = True
            while (ticket_left_s := expires_at - time.time()) > 0:
                stale = stale and not await self._send_news()
                stale |= await listener.wait(min(ticket_left_s, POLL_S if stale else LONGEST_SLEEP_S))
        raise ProblemError(401, "unauthorized", "The ticket has expired. Reconnect with a new one.")

    async def _send_news(self) -> bool:
        try:
            await self._session.check_ticket()  # A revocation is signalled as news.
            messages = await asyncio.to_thread(self._news.gather)
        except StoreError:
            return False
        for message in messages:
            await self._send(message)
        return True

    async def _beat(self) -> None:
        while True:
            past_batch_s = math.remainder(time.monotonic(), HEARTBEAT_S / BATCHES_PER_HEARTBEAT)
            await asyncio.sleep(HEARTBEAT_S - past_batch_s)
            await self._send_packed(_HEARTBEAT)
