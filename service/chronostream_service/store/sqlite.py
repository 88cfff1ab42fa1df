"""The embedded store: one SQLite file, owned by one process.

No other process can hold a lease, so leases live in memory, and a restart waits for none to run out.
"""

import dataclasses
import secrets
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chronostream_service.store.interface import Store, Watcher
from chronostream_service.store.values import (
    FORMAT_VERSION,
    STAGING_S,
    Appended,
    Caps,
    Commit,
    Created,
    Entry,
    Frozen,
    Head,
    Lease,
    LeaseLost,
    SessionGone,
    Signal,
    StoreError,
    StoreFull,
    Table,
    Waiting,
    Writes,
    format_error,
)

LOCK_WAIT_S = 3.0

_NO_SESSION, _UNPURGED = "", (Table.DOCUMENTS, "unpurged")
"""An entry that says, also after a crash, that the file still holds erased bytes."""
_HEAD = ", ".join(field.name for field in dataclasses.fields(Head))
_SCHEMA = f"""
BEGIN;
CREATE TABLE sessions ({_HEAD}, rank, inbox_bytes DEFAULT 0, PRIMARY KEY (id));
CREATE INDEX sessions_by_age ON sessions (tenant, rank);
CREATE INDEX sessions_with_backlog ON sessions (inbox_bytes) WHERE inbox_bytes > 0;
CREATE TABLE expiries (session PRIMARY KEY, expires_at);
CREATE INDEX expiries_by_time ON expiries (expires_at);
CREATE TABLE inbox (session, position, received_us, data, PRIMARY KEY (session, position));
CREATE TABLE entries (session, name, key, value, PRIMARY KEY (session, name, key));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._watchers: list[tuple[Watcher, Collection[Signal]]] = []
        self._tokens: dict[str, str] = {}
        self._mappers: dict[str, tuple[float, int]] = {}
        try:
            self._db = _open(path)
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another server is using it" if busy else error
            raise StoreError(
                f"{path} cannot be opened: {cause}. Choose another folder with --data."
            ) from error
        backlog = self._db.execute("SELECT id FROM sessions WHERE inbox_bytes > 0")
        self._due: dict[str, float] = {session: 0.0 for (session,) in backlog}
        """When each ready or leased session may next be claimed."""

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise StoreFull("The server's disk is full. Delete sessions, or make room.") from error
            raise StoreError(f"The store {self._path.name} cannot be used ({error}).") from error

    def _signal(self, signal: Signal, session: str) -> None:
        for watcher, signals in self._watchers:
            if signal in signals:
                watcher(signal, session)

    def ping(self) -> None:
        with self._transaction() as db:
            db.execute("SELECT 1 FROM sessions LIMIT 1").fetchall()

    def watch(self, watcher: Watcher, signals: Collection[Signal]) -> None:
        self._watchers.append((watcher, signals))

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def create(self, head: Head, max_sessions: int) -> Created:
        with self._transaction() as db:
            if _find(db, head.id):
                return "exists"
            if _one(db, "SELECT count(*) FROM sessions WHERE tenant = ?", head.tenant) >= max_sessions:
                return "too_many"
            row = (*dataclasses.astuple(head), head.rank)
            db.execute(f"INSERT INTO sessions ({_HEAD}, rank) VALUES ({_marks(row)})", row)
            _expire_after(db, head.id, head.ttl_s)
            return "created"

    def head(self, session: str) -> Head | None:
        with self._transaction() as db:
            return _find(db, session)

    def heads(self, tenant: str, before_rank: str | None, limit: int) -> list[Head]:
        query = f"SELECT {_HEAD} FROM sessions WHERE tenant = ? AND rank < ? ORDER BY rank DESC LIMIT ?"
        with self._transaction() as db:
            return [Head(*row) for row in db.execute(query, (tenant, before_rank or "~", limit))]

    def reconfigure(self, session: str, expected: bytes, config: bytes, ttl_s: float | None) -> bool:
        with self._transaction() as db:
            if _require(db, session).config != expected:
                return False
            db.execute("UPDATE sessions SET config = ?, ttl_s = ? WHERE id = ?", (config, ttl_s, session))
            _expire_after(db, session, ttl_s)
            return True

    def touch(self, session: str) -> None:
        with self._transaction() as db:
            if head := _find(db, session):
                _expire_after(db, session, head.ttl_s)

    def count_rejected_frame(self, session: str) -> None:
        with self._transaction() as db:
            _add(db, session, frames_rejected=1)

    def delete(self, session: str) -> None:
        self._delete("SELECT ?", session)

    def delete_expired(self, limit: int) -> int:
        return self._delete("SELECT session FROM expiries WHERE expires_at <= ? LIMIT ?", time.time(), limit)

    def _delete(self, query: str, *arguments: object) -> int:
        with self._transaction() as db:
            if not (rows := db.execute(query, arguments).fetchall()):
                return 0
            db.executemany("DELETE FROM sessions WHERE id = ?", rows)
            for table in ("expiries", "inbox", "entries"):
                db.executemany(f"DELETE FROM {table} WHERE session = ?", rows)
            # Freed pages and the log would otherwise keep the pictures on disk.
            db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
            for (session,) in rows:
                self._due.pop(session, None)
                self._tokens.pop(session, None)
        for (session,) in rows:
            self._signal("deleted", session)
        return len(rows)

    def purge(self) -> None:
        with self._transaction() as db:
            if _get(db, _NO_SESSION, *_UNPURGED) is not None:
                # Pages in use keep old bytes between their cells, even with secure_delete. Only this is sure.
                db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
                _put(db, _NO_SESSION, {_UNPURGED: None})

    def get(self, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        with self._transaction() as db:
            return [_get(db, session, table, key) for key in keys]

    def keys(self, session: str, table: Table) -> list[str]:
        query = "SELECT key FROM entries WHERE session = ? AND name = ?"
        with self._transaction() as db:
            return [key for (key,) in db.execute(query, (session, table.value))]

    def items(self, session: str, table: Table) -> dict[str, bytes]:
        with self._transaction() as db:
            return _items(db, session, table)

    def swap(self, session: str, key: str, expected: bytes | None, new: bytes | None) -> bool:
        with self._transaction() as db:
            _require(db, session)
            if _get(db, session, Table.DOCUMENTS, key) != expected:
                return False
            _add(db, session, stored_bytes=_put(db, session, {(Table.DOCUMENTS, key): new}))
            return True

    def freeze(self, session: str, tables: Collection[Table]) -> Frozen:
        with self._transaction() as db:
            inbox = db.execute("SELECT data FROM inbox WHERE session = ? ORDER BY position", (session,))
            inputs = [data for (data,) in inbox]
            return Frozen(_require(db, session), {name: _items(db, session, name) for name in tables}, inputs)

    def stage(self, session: str, writes: Writes) -> None:
        with self._transaction() as db:
            if not _find(db, session):
                _expire_after(db, session, STAGING_S)
                _put(db, session, writes)

    def append(self, session: str, entry: Entry, caps: Caps) -> Appended:
        with self._transaction() as db:
            head = _require(db, session)
            if refusal := _refusal(db, head, entry, caps):
                return refusal
            _enqueue(db, head, entry)
            self._due.setdefault(session, time.monotonic())
            leased = session in self._tokens
        if head.appended == head.applied:
            self._signal("input" if leased else "ready", session)
        return "stored"

    def claim(self, lease_s: float) -> Lease | None:
        with self._lock:
            session = min(self._due, key=self._due.__getitem__, default=None)
            if session is None or self._due[session] > time.monotonic():
                return None
            self._due[session] = time.monotonic() + lease_s
            self._tokens[session] = secrets.token_hex(8)
            return Lease(session, self._tokens[session])

    def _holds(self, lease: Lease) -> bool:
        return self._tokens.get(lease.session) == lease.token

    def renew(self, mapper: str, leases: Collection[Lease], lease_s: float) -> set[Lease]:
        with self._lock:
            held, expires = set(filter(self._holds, leases)), time.monotonic() + lease_s
            self._due.update((lease.session, expires) for lease in held)
            self._mappers[mapper] = expires, len(held)
            return set(leases) - held

    def mappers(self) -> dict[str, int]:
        with self._lock:
            return {
                name: held for name, (expires, held) in self._mappers.items() if expires > time.monotonic()
            }

    def release(self, lease: Lease) -> None:
        with self._transaction() as db:
            if not self._holds(lease):
                return
            head = _require(db, lease.session)
            del self._tokens[head.id], self._due[head.id]
            if head.appended == head.applied:
                return
            self._due[head.id] = time.monotonic()
        self._signal("ready", lease.session)

    def fetch(self, lease: Lease, max_inputs: int, max_bytes: int) -> tuple[Head, list[Waiting]]:
        query = "SELECT data, received_us FROM inbox WHERE session = ? ORDER BY position LIMIT ?"
        with self._transaction() as db:
            if not self._holds(lease):
                raise LeaseLost(lease.session)
            waiting: list[Waiting] = []
            for data, received_us in db.execute(query, (lease.session, max_inputs)):
                max_bytes -= len(data)
                if waiting and max_bytes < 0:
                    break
                waiting.append(Waiting(data, received_us))
            if waiting:
                _add(db, lease.session, attempts=1)
            return _require(db, lease.session), waiting

    def commit(self, lease: Lease, commit: Commit) -> int:
        with self._transaction() as db:
            head = _find(db, lease.session)
            if not head or not self._holds(lease) or head.applied != commit.expected_applied:
                raise LeaseLost(lease.session)
            if commit.consumed:
                _consume(db, head, commit)
            _add(db, head.id, stored_bytes=_put(db, head.id, commit.writes))
            state = commit.progress, commit.attempts, head.id
            db.execute("UPDATE sessions SET progress = ?, attempts = ? WHERE id = ?", state)
            if commit.erases:
                _put(db, _NO_SESSION, {_UNPURGED: b""})
        self._signal(commit.signal, head.id)
        return head.appended - head.applied - commit.consumed


def _open(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    db = sqlite3.connect(path, timeout=LOCK_WAIT_S, check_same_thread=False)
    try:
        db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;"
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
        )
        if (found := _one(db, "PRAGMA user_version")) == 0:
            db.executescript(_SCHEMA)
        elif found != FORMAT_VERSION:
            raise format_error(found)
    except BaseException:
        db.close()
        raise
    return db


def _one(db: sqlite3.Connection, query: str, *arguments: object) -> Any:
    row = db.execute(query, arguments).fetchone()
    return row and row[0]


def _marks(row: Sequence[object]) -> str:
    return ", ".join("?" * len(row))


def _find(db: sqlite3.Connection, session: str) -> Head | None:
    row = db.execute(f"SELECT {_HEAD} FROM sessions WHERE id = ?", (session,)).fetchone()
    return Head(*row) if row else None


def _require(db: sqlite3.Connection, session: str) -> Head:
    if head := _find(db, session):
        return head
    raise SessionGone(session)


def _add(db: sqlite3.Connection, session: str, **amounts: int) -> None:
    sums = ", ".join(f"{column} = {column} + ?" for column in amounts)
    db.execute(f"UPDATE sessions SET {sums} WHERE id = ?", (*amounts.values(), session))


def _expire_after(db: sqlite3.Connection, session: str, ttl_s: float | None) -> None:
    if ttl_s is None:
        db.execute("DELETE FROM expiries WHERE session = ?", (session,))
    else:
        db.execute("REPLACE INTO expiries VALUES (?, ?)", (session, time.time() + ttl_s))


def _get(db: sqlite3.Connection, session: str, table: Table, key: str) -> bytes | None:
    query = "SELECT value FROM entries WHERE session = ? AND name = ? AND key = ?"
    value: bytes | None = _one(db, query, session, table.value, key)
    return value


def _items(db: sqlite3.Connection, session: str, table: Table) -> dict[str, bytes]:
    query = "SELECT key, value FROM entries WHERE session = ? AND name = ?"
    return dict(db.execute(query, (session, table.value)))


def _put(db: sqlite3.Connection, session: str, writes: Writes) -> int:
    """Returns by how many bytes the tables grew."""
    grown = 0
    for (table, key), value in writes.items():
        where, place = "WHERE session = ? AND name = ? AND key = ?", (session, table.value, key)
        if (before := _one(db, f"SELECT length(value) FROM entries {where}", *place)) is not None:
            grown -= len(key.encode()) + before
        if value is None:
            db.execute(f"DELETE FROM entries {where}", place)
        else:
            db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (*place, value))
            grown += len(key.encode()) + len(value)
    return grown


def _refusal(db: sqlite3.Connection, head: Head, entry: Entry, caps: Caps) -> Appended | None:
    if entry.run and entry.seq <= int(_get(db, head.id, Table.RUNS, entry.run) or -1):
        return "duplicate"
    if entry.mark and _get(db, head.id, Table.NAMES, entry.mark[0]):
        return "name_taken"
    if head.stored_bytes >= caps.stored_bytes:
        return "session_full"
    if waiting := _one(db, "SELECT inbox_bytes FROM sessions WHERE id = ?", head.id):
        all_waiting = _one(db, "SELECT sum(inbox_bytes) FROM sessions WHERE inbox_bytes > 0")
        if len(entry.data) > min(caps.inbox_bytes - waiting, caps.all_inboxes_bytes - all_waiting):
            return "inbox_full"
    return None


def _enqueue(db: sqlite3.Connection, head: Head, entry: Entry) -> None:
    writes: Writes = {}
    if entry.run:
        writes[Table.RUNS, entry.run] = b"%d" % entry.seq
    if entry.note:
        writes[Table.RUNS, entry.note[0]] = entry.note[1]
    if entry.mark:
        writes[Table.NAMES, entry.mark[0]] = repr(entry.mark[1]).encode()
    if entry.t is not None and (head.clock is None or entry.t > head.clock or entry.sets_clock_back):
        db.execute("UPDATE sessions SET clock = ? WHERE id = ?", (entry.t, head.id))
    row = head.id, head.appended, time.time_ns() // 1000, entry.data
    db.execute("INSERT INTO inbox VALUES (?, ?, ?, ?)", row)
    grown = _put(db, head.id, writes)
    _add(
        db, head.id, appended=1, frames_stored=entry.is_frame, inbox_bytes=len(entry.data), stored_bytes=grown
    )
    _expire_after(db, head.id, head.ttl_s)


def _consume(db: sqlite3.Connection, head: Head, commit: Commit) -> None:
    where, place = "WHERE session = ? AND position < ?", (head.id, head.applied + commit.consumed)
    rows = db.execute(
        f"SELECT received_us, length(data) FROM inbox {where} ORDER BY position", place
    ).fetchall()
    if len(rows) < commit.consumed or rows[-1][0] != commit.last_received_us:
        raise LeaseLost(head.id)
    db.execute(f"DELETE FROM inbox {where}", place)
    _add(db, head.id, applied=commit.consumed, inbox_bytes=-sum(size for _, size in rows))
    _expire_after(db, head.id, head.ttl_s)
