"""What passes in and out of a store. Whatever is `bytes` here is opaque to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, TypeAlias

FORMAT_VERSION = 2
UNLIMITED = 2**53
STAGING_S = 3600.0
"""How long an unfinished import is kept."""
UPKEEP_DELAY_S = 2.0
"""So that one round of upkeep serves several commits."""


class StoreError(Exception):
    """The store cannot be reached or used. A write that raised this may or may not have happened."""


class StoreFull(StoreError):
    pass


class SessionGone(Exception):
    pass


class LeaseLost(Exception):
    """The session is another mapper's, or gone, or is not in the state that the mapper last saw."""


def format_error(found: object) -> StoreError:
    return StoreError(
        f"The store has format {found}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade Chronostream to the release that wrote it."
    )


class Table(StrEnum):
    """A session's tables, each from text keys to bytes."""

    RUNS = "runs"
    NAMES = "names"
    DOCUMENTS = "documents"
    RECORDS = "records"
    TAIL = "tail"
    PAGES = "pages"
    FRAME_INDEX = "frame_index"
    FRAMES = "frames"
    SHELF = "shelf"
    VIEWS = "views"


Writes: TypeAlias = dict[tuple[Table, str], bytes | None]
"""None deletes."""


@dataclass(frozen=True, slots=True)
class Head:
    """A session's small, often-read state."""

    id: str
    tenant: str
    created_at: float
    config: bytes
    ttl_s: float | None = None
    progress: bytes = b""
    """What the last commit said of itself."""
    appended: int = 0
    applied: int = 0
    clock: float | None = None
    """The latest `t` appended."""
    stored_bytes: int = 0
    frames_stored: int = 0
    frames_rejected: int = 0
    attempts: int = 0
    """How often work has begun on the first input that is waiting."""
    commits: int = 0

    @property
    def rank(self) -> str:
        """Sorts sessions by age."""
        return f"{round(self.created_at * 1e6):017d}-{self.id}"


@dataclass(frozen=True, slots=True)
class Entry:
    """An input on its way to the inbox."""

    data: bytes
    run: str | None = None
    seq: int = 0
    """It is a duplicate unless this exceeds the run's last, which `Table.RUNS` holds as text."""
    t: float | None = None
    """The session's clock rises to it."""
    mark: tuple[str, float] | None = None
    """Its name must be new to the session. `Table.NAMES` then holds its time under it, as text."""
    is_frame: bool = False
    sets_clock_back: bool = False
    """The clock takes `t` even where that is earlier."""
    note: tuple[str, bytes] | None = None
    """A key and a value for `Table.RUNS`, written if the input is stored."""


@dataclass(frozen=True, slots=True)
class Caps:
    """An empty inbox takes an input, so that neither one large input nor others' backlog blocks it.

    That ends only where its own tenant has twice `tenant_inboxes_bytes` waiting.
    """

    inbox_bytes: int
    all_inboxes_bytes: int
    stored_bytes: int
    tenant_inboxes_bytes: int = UNLIMITED

    def without_waiting(self) -> "Caps":
        return Caps(UNLIMITED, UNLIMITED, self.stored_bytes)


Appended: TypeAlias = Literal["stored", "duplicate", "name_taken", "session_full", "inbox_full"]
Created: TypeAlias = Literal["created", "exists", "too_many"]


@dataclass(frozen=True, slots=True)
class Lease:
    session: str
    token: str
    tenant: str


@dataclass(frozen=True, slots=True)
class Upkeep:
    """A claim on a session whose tables or blobs need tidying. The session may be gone."""

    rank: str
    until: float
    """By the store's clock. If it is not finished by then, it is claimed again."""

    @property
    def session(self) -> str:
        return session_of(self.rank)


def session_of(rank: str) -> str:
    return rank.partition("-")[2]


@dataclass(frozen=True, slots=True)
class Waiting:
    """An input in the inbox."""

    data: bytes
    received_us: int
    """Unix time by the store's clock."""


@dataclass(frozen=True, slots=True)
class Commit:
    expected_commits: int
    """It shows a commit that comes twice, and one that builds on another which a failover has undone."""
    consumed: int
    last_received_us: int
    """Of the last input consumed. It shows whether a crash of the store has put another in its place."""
    progress: bytes
    writes: Writes = field(default_factory=dict)
    attempts: int = 0
    has_news: bool = False
    """Whether open streams have something to tell their clients."""
    erases: bool = False
    """Whether it deletes what must also leave the store's files, and the gateways' caches."""
    needs_upkeep: bool = False

    @property
    def signal(self) -> "Signal":
        return "erased" if self.erases else "news" if self.has_news else "applied"


@dataclass(frozen=True, slots=True)
class Frozen:
    """Parts of a session, all as of one instant."""

    head: Head
    tables: Mapping[Table, Mapping[str, bytes]]
    inbox: list[bytes]


Signal: TypeAlias = Literal["ready", "input", "applied", "news", "erased", "deleted", "unknown"]
"""An inbox that stops being empty gives `ready`, or `input` to the store that claimed its lease.

`erased` implies `news`, which implies `applied`. `unknown` names no session: some may have been missed.
"""
