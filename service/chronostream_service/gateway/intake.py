"""From a client's message to its place in the inbox, for the stream and for `/inputs` alike."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import msgpack

from chronostream_client.wire.inputs import ClientMessage, Correction, Frame, Mark
from chronostream_client.wire.stream import Ack
from chronostream_service import metrics
from chronostream_service.access.session import POLL_S, SessionAccess
from chronostream_service.decoding import inbox
from chronostream_service.decoding.messages import Envelope, check_correction, parse_json, parse_packed
from chronostream_service.gateway.clocks import Clocks
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import Entry, StoreError, Table

RETRY_S = 0.25
STORE_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class Refusal:
    seq: int | None
    problem: ProblemError


class Intake:
    """One run's."""

    def __init__(self, session: SessionAccess, run: str) -> None:
        self._session = session
        self._gateway = session.gateway
        self._run = f"run:{run}"
        self._clocks = Clocks(session)
        self._was_empty = False
        self._refused: tuple[bytes, ClientMessage] | None = None
        """The message that last found no room, so that it is not parsed again at every try."""

    def last_seq(self) -> int | None:
        """Blocks. It acknowledges every message up to that one."""
        with self._gateway.store.replicated(self._session.id):
            (seq,) = self._gateway.store.get(self._session.id, Table.RUNS, [self._run])
        return None if seq is None else int(seq)

    async def take(self, messages: Sequence[bytes], *, is_json: bool = False) -> list[Ack | Refusal]:
        """Answers the first message, and as many more as it can at once, in order.

        It waits for as long as the inbox is full. It raises StoreError once a failing store has outlasted
        `STORE_TIMEOUT_S`.
        """
        give_up_at = time.monotonic() + STORE_TIMEOUT_S
        while True:
            try:
                if replies := await asyncio.to_thread(self._take_some, messages, is_json):
                    self._was_empty = False
                    return replies
            except StoreError:
                metrics.STORE_ERRORS.inc()
                self._clocks = Clocks(self._session)  # A failover may have undone what it remembers.
                if time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(RETRY_S)
            else:
                await self._wait_for_room()
                give_up_at = time.monotonic() + STORE_TIMEOUT_S

    async def _wait_for_room(self) -> None:
        # A commit between the refusal and here is missed, so an inbox that it emptied must not be waited on.
        # Then it may be the tenant's other sessions that have no room, and no signal would tell of those.
        with self._gateway.signals.listen(self._session.id) as listener, suppress(StoreError):
            head = await asyncio.to_thread(self._session.current_head)
            is_empty = head.applied >= head.appended
            if not is_empty or self._was_empty:
                await listener.wait(POLL_S)
            self._was_empty = is_empty

    def _take_some(self, messages: Sequence[bytes], is_json: bool) -> list[Ack | Refusal]:
        replies: list[Ack | Refusal] = []
        with self._gateway.store.replicated(self._session.id):
            for data in messages:
                try:
                    reply = self._take_one(data, is_json)
                except StoreError:
                    if replies:
                        break
                    raise
                if reply is None:
                    break
                replies.append(reply)
        return replies

    def _take_one(self, data: bytes, is_json: bool) -> Ack | Refusal | None:
        try:
            refused, self._refused = self._refused, None
            parse = parse_json if is_json else parse_packed
            message = refused[1] if refused and refused[0] is data else parse(data, self._gateway.settings)
            if isinstance(message, Correction):
                check_correction(message, self._session.config.up)
        except ProblemError as problem:
            return self._refuse(Envelope.of(data, is_json=is_json), problem)
        is_frame, envelope = isinstance(message, Frame), Envelope(message.seq, message.type)
        packed = msgpack.packb(message.model_dump(exclude_none=True)) if is_json else data
        entry = Entry(
            inbox.wrap_message(packed, is_frame=is_frame), self._run, message.seq, is_frame=is_frame
        )
        try:
            entry = self._timed(entry, message)
        except ProblemError as problem:
            # A message that is sent again is behind its camera's clock, and was judged the first time.
            if (last_seq := self.last_seq()) is not None and message.seq <= last_seq:
                return Ack(seq=message.seq, duplicate=True)
            if isinstance(message, Frame):
                self._clocks.refuse(message, problem)
            return self._refuse(envelope, problem)
        with metrics.STAGES.labels("append").time():
            outcome = self._session.store_entry(entry, self._gateway.caps)
        if outcome == "inbox_full":
            self._refused = data, message
            return None
        if outcome == "session_full":
            return self._refuse(envelope, self._session.full())
        if outcome == "name_taken":
            detail = "name: the session already has a mark of this name. Give each mark its own."
            return self._refuse(envelope, ProblemError(409, "duplicate_mark", detail))
        if outcome == "stored":
            self._clocks.stored(entry)
        if is_frame:
            metrics.FRAMES.labels(outcome).inc()
        return Ack(seq=message.seq, duplicate=outcome == "duplicate")

    def _timed(self, entry: Entry, message: ClientMessage) -> Entry:
        if isinstance(message, Frame):
            return self._clocks.time_frame(entry, message)
        mark = (message.name, message.t) if isinstance(message, Mark) else None
        return self._clocks.time_note(replace(entry, mark=mark), message.t)

    def _refuse(self, envelope: Envelope, problem: ProblemError) -> Refusal:
        if envelope.type == "frame":
            metrics.FRAMES.labels("rejected").inc()
            with suppress(StoreError):
                self._gateway.store.count_rejected_frame(self._session.id)
        return Refusal(envelope.seq, problem)
