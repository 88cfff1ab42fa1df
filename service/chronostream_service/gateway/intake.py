"""From a client's message to its place in the inbox, for the stream and for `/inputs` alike."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgpack

from chronostream_client.wire.inputs import ClientMessage, Correction, Frame, Mark
from chronostream_client.wire.stream import Ack
from chronostream_service import metrics
from chronostream_service.access.session import POLL_S, SessionAccess
from chronostream_service.decoding import inbox
from chronostream_service.decoding.messages import Envelope, check_correction, parse_json, parse_packed
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import Appended, Entry, StoreError, Table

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

    def last_seq(self) -> int | None:
        """Blocks."""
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
                    return replies
            except StoreError:
                metrics.STORE_ERRORS.inc()
                if time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(RETRY_S)
            else:
                await self._wait_for_room()
                give_up_at = time.monotonic() + STORE_TIMEOUT_S

    async def _wait_for_room(self) -> None:
        # A commit between the refusal and here is missed, so an inbox that it emptied must not be waited on.
        with self._gateway.signals.listen(self._session.id) as listener, suppress(StoreError):
            head = await asyncio.to_thread(self._session.current_head)
            if head.applied < head.appended:
                await listener.wait(POLL_S)

    def _take_some(self, messages: Sequence[bytes], is_json: bool) -> list[Ack | Refusal]:
        replies: list[Ack | Refusal] = []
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
            message = (parse_json if is_json else parse_packed)(data, self._gateway.settings)
            if isinstance(message, Correction):
                check_correction(message, self._session.config.up)
        except ProblemError as problem:
            return self._refuse(Envelope.of(data, is_json=is_json), problem)
        packed = msgpack.packb(message.model_dump(exclude_none=True)) if is_json else data
        is_frame, name = isinstance(message, Frame), message.name if isinstance(message, Mark) else None
        stored = inbox.wrap_message(packed, is_frame=is_frame)
        entry = Entry(stored, self._run, message.seq, message.t, name, is_frame)
        with metrics.STAGES.labels("append").time():
            outcome = self._gateway.store.append(self._session.id, entry, self._gateway.caps)
        if outcome == "inbox_full":
            return None
        if outcome not in ("stored", "duplicate"):
            return self._refuse(Envelope(message.seq, message.type), self._problem(outcome, message))
        if is_frame:
            metrics.FRAMES.labels(outcome).inc()
        return Ack(seq=message.seq, duplicate=outcome == "duplicate")

    def _refuse(self, envelope: Envelope, problem: ProblemError) -> Refusal:
        if envelope.type == "frame":
            metrics.FRAMES.labels("rejected").inc()
            with suppress(StoreError):
                self._gateway.store.count_rejected_frame(self._session.id)
        return Refusal(envelope.seq, problem)

    def _problem(self, outcome: Appended, message: ClientMessage) -> ProblemError:
        if outcome == "session_full":
            return self._session.full()
        if outcome == "name_taken":
            detail = "name: the session already has a mark of this name. Give each mark its own."
            return ProblemError(409, "duplicate_mark", detail)
        clock, caps = self._session.current_head().clock, self._gateway.caps
        detail = (
            f"t: {message.t} is more than {caps.behind_s:g} s behind the session's clock, {clock}, or "
            "over an hour ahead of it. Give capture times in seconds, on a clock that all writers share "
            "and that outlasts a restart, such as Unix time."
        )
        return ProblemError(422, "clock_jump", detail)
