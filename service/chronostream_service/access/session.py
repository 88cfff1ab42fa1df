"""What a route can do with a session that its caller is allowed."""

import asyncio
import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict, TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from chronostream_client.wire.base import DEFAULT_WAIT_S
from chronostream_memory.graph import codec
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.model import Notice
from chronostream_memory.graph.origins import FIRST_CAMERA, Asker, UnknownOrigin
from chronostream_memory.language.setting import Embed, Setting
from chronostream_service.access.state import Gateway
from chronostream_service.access.warnings import REMEDIES, standing_warnings, window_warnings
from chronostream_service.config import MAX_EXTRA_PHRASES, SessionConfig
from chronostream_service.decoding import inbox
from chronostream_service.decoding.forget import Forget
from chronostream_service.history.frames import Frames
from chronostream_service.history.layout import Progress
from chronostream_service.history.past import StoredPast
from chronostream_service.http.credentials import ALL_SCOPES, Ticket
from chronostream_service.perceiver import Embedder, PerceptionError
from chronostream_service.problems import ProblemError
from chronostream_service.store.documents import Documents
from chronostream_service.store.values import UNLIMITED, Appended, Caps, Entry, Head, SessionGone, Table

DOCUMENTS_SHARE = 1.1
"""Of the limit on stored bytes: a session too full for inputs can still hold a conversation."""
POLL_S = 1.0
"""A wait looks again this often, in case a signal was lost."""

T = TypeVar("T")

log = logging.getLogger(__name__)
LIVE_S = 7 * 86400.0
"""For a session that was streamed this lately, "today" is by the wall clock. An older one is a recording."""


class ReadFields(TypedDict):
    as_of: float | None
    final: bool
    pending: int


@dataclass(frozen=True)
class Read:
    past: StoredPast
    at: float | None
    """As a `t`, where one was asked for."""
    final: bool
    pending: int
    warnings: Sequence[Notice]
    """Those that held at that moment."""

    @property
    def as_of(self) -> float | None:
        return self.past.now.as_of

    @property
    def fields(self) -> ReadFields:
        """For a reply that is a `wire.base.Reading`."""
        return {"as_of": self.as_of, "final": self.final, "pending": self.pending}


class SessionAccess:
    def __init__(self, gateway: Gateway, head: Head, ticket: Ticket | None) -> None:
        self.gateway = gateway
        self.id = head.id
        self.tenant = head.tenant
        self.head = head
        """As of the request's arrival."""
        self.config = codec.decode(head.config, SessionConfig)
        self.ticket = ticket
        self.scopes = ticket.claims.scopes if ticket else ALL_SCOPES
        overfull = head.stored_bytes > gateway.settings.max_session_bytes * DOCUMENTS_SHARE
        self.documents = Documents(gateway.store, head.id, self.full() if overfull else None)
        self.frames = Frames(gateway.store, head.id)

    def current_head(self) -> Head:
        """Blocks."""
        if head := self.gateway.store.head(self.id):
            return head
        raise SessionGone(self.id)

    async def check_ticket(self) -> None:
        """Raises ProblemError if the caller's ticket has ended since the request came."""
        if self.ticket:
            config = codec.decode((await asyncio.to_thread(self.current_head)).config, SessionConfig)
            self.gateway.keys.verify(self.ticket, self.tenant, config)

    def lasting_head(self) -> Head:
        """One that no failover can undo. Blocks."""
        with self.gateway.store.replicated(self.id):
            return self.current_head()

    async def settle(self, wait_s: float, appended: int | None = None) -> Head:
        """Waits until that many inputs are applied: by default, those acknowledged before the request.

        Where no more have come since, it also waits until the views that were kept of them are perceived.
        """
        head, deadline = self.head, time.monotonic() + wait_s
        appended = head.appended if appended is None else appended

        def is_settled(head: Head) -> bool:
            is_quiet = head.appended == appended
            return head.applied >= appended and not (is_quiet and Progress.of(head.progress).catching_up)

        if wait_s <= 0 or is_settled(head):
            return head
        with self.gateway.signals.listen(self.id) as listener:
            while True:
                head = await self.gateway.signals.fresh_head(self.id, self.current_head)
                if is_settled(head) or (left_s := deadline - time.monotonic()) <= 0:
                    return head
                await listener.wait(min(left_s, POLL_S))

    async def read(
        self,
        at: float | str | None = None,
        wait_s: float = DEFAULT_WAIT_S,
        asker: Asker = FIRST_CAMERA,
        *,
        lasting: bool = False,
    ) -> Read:
        """It also waits for whatever this request has appended."""
        head = await self.settle(wait_s)
        return await asyncio.to_thread(self.read_now, head, at, asker, lasting=lasting)

    async def read_with(
        self, work: Callable[[Read], T], at: float | str | None, wait_s: float, asker: Asker = FIRST_CAMERA
    ) -> tuple[T, Read]:
        """As `read`, and then `work` on the same thread: each return to the loop is a wait under load."""
        head = await self.settle(wait_s)
        return await asyncio.to_thread(lambda: (work(read := self.read_now(head, at, asker)), read))

    def read_now(
        self, head: Head, at: float | str | None = None, asker: Asker = FIRST_CAMERA, *, lasting: bool = False
    ) -> Read:
        """Blocks, and waits for no input. A read that is final or `lasting` waits for a replica."""
        if head.ttl_s is not None:
            self.gateway.store.touch(self.id)
        t = self.time_of(at, "at") if isinstance(at, str) else at
        progress = Progress.of(head.progress)
        if lasting or progress.has_passed(t):
            progress = Progress.of((head := self.lasting_head()).progress)
        if t is not None and progress.kept_from is not None and t < progress.kept_from:
            detail = f"at: the session's history_s has dropped all that was before {progress.kept_from}."
            raise ProblemError(410, "history_dropped", detail)
        try:
            past = self.gateway.histories.past(self.id, progress, math.inf if t is None else t, asker)
        except UnknownOrigin as error:
            raise ProblemError(404, "origin_not_found", f"origin: {error}") from None
        final = progress.has_passed(t)
        return Read(
            past,
            t,
            final,
            max(0, self.head.appended - head.applied) + (0 if final else progress.catching_up),
            [
                *(past.now.notices if final else standing_warnings(head, self.gateway.settings)),
                *window_warnings(progress),
            ],
        )

    def time_of(self, mark: str, field: str) -> float:
        """Blocks."""
        if (t := self.gateway.store.get(self.id, Table.NAMES, [mark])[0]) is None:
            detail = f"{field}: this session has no mark named {mark!r}. Give a t, or stream that mark first."
            raise ProblemError(404, "mark_not_found", detail)
        return float(t)

    async def append(self, command: inbox.Command, *, once: str | None = None) -> bool:
        """False where an input with the same `once` is already stored. It never waits for room."""
        entry = Entry(inbox.wrap_command(command), run=once and f"once:{once}")
        caps = self.gateway.caps.without_waiting()
        if isinstance(command, Forget | inbox.Reminder):  # It makes room, so a full session must take it.
            caps = dataclasses.replace(caps, stored_bytes=UNLIMITED)

        def store() -> bool:
            with self.gateway.store.replicated(self.id):
                if (outcome := self.store_entry(entry, caps)) == "session_full":
                    raise self.full()
                self.head = self.current_head()
            return outcome == "stored"

        return await asyncio.to_thread(store)

    def store_entry(self, entry: Entry, caps: Caps) -> Appended:
        """Blocks."""
        store = self.gateway.store
        if (outcome := store.append(self.id, entry, caps)) == "session_full" and store.blobs:
            store.request_upkeep(self.head.rank)  # Blobs may be new, and no commit will come to ask for this.
        return outcome

    def full(self) -> ProblemError:
        detail = (
            f"The session has reached its limit of {self.gateway.settings.max_session_bytes} stored bytes. "
            + REMEDIES
        )
        return ProblemError(413, "session_full", detail)

    def setting(self, read: Read) -> Setting:
        """What the session adds to the words of a question. Blocks."""
        traits, wall_t = self.gateway.perceivers.traits(self.config.perception), time.time()
        is_live = read.at is None and 0 < wall_t - (read.as_of or 0.0) < LIVE_S
        return Setting(
            self._nameable(),
            may_miss=traits is not None,
            embed=self.phrase_embedder(),
            timezone=ZoneInfo(self.config.timezone),
            today_t=wall_t if is_live else read.at,
        )

    def _nameable(self) -> frozenset[str]:
        """Every label that the server's perception could have given. Blocks.

        The extra phrases are left out: they are added when asked about, before anything has looked for them.
        """
        try:
            perceiver = self.gateway.perceivers.get(self.config.perception)
            return perceiver.labels(self.config.vocabulary) if perceiver else frozenset()
        except PerceptionError:
            return frozenset()

    def embedder(self) -> Embedder | None:
        """None unless the session's perception makes embeddings."""
        traits = self.gateway.perceivers.traits(self.config.perception)
        return self.gateway.perceivers.embedder() if traits and traits.embeds else None

    def phrase_embedder(self) -> Embed | None:
        """For words that no label explains. It blocks, and gives None where the model fails."""

        def embed(phrase: str) -> Embedding | None:
            assert embedder is not None
            try:
                return embedder.embed_phrases([phrase])[0]
            except PerceptionError as error:
                log.warning("A phrase was not matched by its look. %s", error)
                return None

        return embed if (embedder := self.embedder()) else None

    async def add_phrases(self, phrases: Iterable[str]) -> None:
        """Has perception look for these too. The oldest give way once there are too many."""
        known = self.config.phrases
        new = [phrase for phrase in dict.fromkeys(phrases) if 0 < len(phrase) <= 200 and phrase not in known]

        def extended(config: SessionConfig, ttl_s: float | None) -> tuple[SessionConfig, float | None]:
            extra = tuple(dict.fromkeys((*config.extra_phrases, *new)))[-MAX_EXTRA_PHRASES:]
            return replace(config, extra_phrases=extra), ttl_s

        if new:
            await asyncio.to_thread(self.reconfigure, extended)

    def reconfigure(
        self, change: Callable[[SessionConfig, float | None], tuple[SessionConfig, float | None]]
    ) -> None:
        """`change` is given the config and the time to live, perhaps more than once. Blocks."""
        while True:
            head = self.current_head()
            config, ttl_s = change(codec.decode(head.config, SessionConfig), head.ttl_s)
            config = replace(config, revision=config.revision + 1)
            if self.gateway.store.reconfigure(self.id, head.config, codec.encode(config), ttl_s):
                self.config = config
                return
