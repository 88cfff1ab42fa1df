"""The file: its format, its one connection, and how it gives room back."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from chronostream_service.store.sqlite.reserve import Reserve
from chronostream_service.store.values import FORMAT_VERSION, StoreError, StoreFull, format_error

LOCK_WAIT_S = 3.0
PAGE_BYTES = 16384
MAX_LOG_BYTES = 2**21
"""Every tenant waits while the log is folded into the file."""
PAUSE_S = 0.002
"""Between the steps of a long job. Python's locks are not fair, so others would get no turn without it."""

KEYS = {"inbox": "session, position", "entries": "session, name, key"}
_VALUES = {"inbox": "received_us, data", "entries": "value"}


def create_table(name: str, prefix: str = "") -> str:
    return f"CREATE TABLE {prefix}{name} ({KEYS[name]}, {_VALUES[name]}, PRIMARY KEY ({KEYS[name]}));"


_MIGRATIONS = (
    f"""
    CREATE TABLE sessions (
        id, tenant, created_at, config, ttl_s, progress, appended, applied, clock, stored_bytes,
        frames_stored, frames_rejected, attempts, rank, inbox_bytes DEFAULT 0, PRIMARY KEY (id)
    );
    CREATE INDEX sessions_by_age ON sessions (tenant, rank);
    CREATE INDEX sessions_with_backlog ON sessions (inbox_bytes) WHERE inbox_bytes > 0;
    CREATE TABLE expiries (session PRIMARY KEY, expires_at);
    CREATE INDEX expiries_by_time ON expiries (expires_at);
    {create_table("inbox")} {create_table("entries")}
    """,
    f"""
    ALTER TABLE sessions ADD commits DEFAULT 0;
    CREATE TABLE upkeep (rank PRIMARY KEY, due_at);
    CREATE TABLE erasures (made, purged);
    INSERT INTO erasures VALUES (0, 0);
    {create_table("inbox", "old_")} {create_table("entries", "old_")}
    """,
)
"""Each leads from one format to the next. The `old_` tables are empty except during scrubbing."""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._reserve = Reserve(path.with_suffix(".reserve"))
            self.step_bytes = self._reserve.size_bytes // 16
            """How much a long job writes at a time, so that the reserve is enough and nobody waits long."""
            self._db = self._connect_even_if_full()
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another server is using it" if busy else error
            raise StoreError(
                f"{path} cannot be opened: {cause}. Choose another folder with --data."
            ) from error
        self._reserve.allows(0)

    def _connect_even_if_full(self) -> sqlite3.Connection:
        try:
            return self._connect()
        except sqlite3.Error as error:
            if not _is_full(error):
                raise
        self._reserve.spend()
        return self._connect()

    def _connect(self) -> sqlite3.Connection:
        # Folding the log into the file can take as much room again, which the reserve must be able to give.
        log_pages = min(MAX_LOG_BYTES, self._reserve.size_bytes // 2) // PAGE_BYTES
        db = sqlite3.connect(self._path, timeout=LOCK_WAIT_S, check_same_thread=False)
        try:
            db.executescript(
                f"PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = {PAGE_BYTES};"
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                f"PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = {log_pages};"
            )
            if (found := one(db, "PRAGMA user_version")) > FORMAT_VERSION:
                raise format_error(found)
            if steps := "".join(_MIGRATIONS[found:]):
                db.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self.lock, self._db:
                yield self._db
        except sqlite3.Error as error:
            if _is_full(error):
                raise _full() from error
            raise StoreError(f"The store {self._path.name} cannot be used ({error}).") from error

    def check_room(self, more_bytes: int) -> None:
        """Raises StoreFull where growing by so much would eat into the reserve. Call it before any write."""
        with self.transaction() as db:
            if not self._reserve.allows(more_bytes):
                _empty_log(db)
                if not self._reserve.allows(more_bytes):
                    raise _full()

    def free(self, step: Callable[[sqlite3.Connection], object]) -> None:
        """Repeats a transaction that frees room, until it gives something false, even on a full disk."""
        while self._with_reserve(step):
            time.sleep(PAUSE_S)

    def _with_reserve(self, step: Callable[[sqlite3.Connection], object]) -> object:
        with self.lock:
            with suppress(StoreFull), self.transaction() as db:
                return step(db)
            self._reserve.spend()
            with self.transaction() as db:
                _empty_log(db)
                return step(db)

    def shrink(self) -> None:
        """Cuts the free pages off the file, and empties its log. Both still hold what was deleted."""

        def cut(db: sqlite3.Connection) -> bool:
            db.executescript(f"PRAGMA incremental_vacuum({self.step_bytes // PAGE_BYTES})")
            return bool(one(db, "PRAGMA freelist_count"))

        self.free(cut)
        self.free(_empty_log)
        with self.lock:
            self._reserve.allows(0)

    def close(self) -> None:
        with self.lock:
            self._db.close()


def one(db: sqlite3.Connection, query: str, *arguments: object) -> Any:
    row = db.execute(query, arguments).fetchone()
    return row and row[0]


def _empty_log(db: sqlite3.Connection) -> None:
    db.executescript("PRAGMA wal_checkpoint(TRUNCATE)")


def _is_full(error: sqlite3.Error) -> bool:
    """A quota that is used up shows as a failed write."""
    return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)


def _full() -> StoreFull:
    return StoreFull("The server's disk is full. Delete sessions, or make room.")
