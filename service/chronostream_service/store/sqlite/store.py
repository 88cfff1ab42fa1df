"""No other process can hold a lease, so leases live in memory, and a restart waits for none to run out."""

import dataclasses
import secrets
import sqlite3
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from chronostream_service.store.blobs import Blobs
from chronostream_service.store.interface import Store, Watcher
from chronostream_service.store.sqlite import rows
from chronostream_service.store.sqlite.database import Database, one
from chronostream_service.store.sqlite.scrubbing import scrub
from chronostream_service.store.values import (
    STAGING_S,
    UNLIMITED,
    UPKEEP_DELAY_S,
    Appended,
    Caps,
    Commit,
    Created,
    Entry,
    Frozen,
    Head,
    Lease,
    LeaseLost,
    Signal,
    StoreFull,
    Table,
    Upkeep,
    Waiting,
    Writes,
)

_BEING_DELETED = 0
"""As a time of expiry: the session is gone, and some of its rows are not yet."""


class SqliteStore(Store):
    def __init__(self, path: Path, blobs: Blobs | None = None) -> None:
        self.blobs = blobs
        self._database = Database(path)
        self._transaction, self._lock = self._database.transaction, self._database.lock
        self._scrubbing = threading.Lock()
        self._watchers: list[tuple[Watcher, Collection[Signal]]] = []
        self._tokens: dict[str, str] = {}
        self._mappers: dict[str, tuple[float, int]] = {}
        with self._transaction() as db:
            backlog = db.execute("SELECT id, tenant FROM sessions WHERE inbox_bytes > 0").fetchall()
            idle = db.execute("SELECT id, tenant FROM sessions WHERE inbox_bytes = 0").fetchall()
        backlog += [(id, tenant) for id, tenant in idle if self.keys(id, Table.VIEWS)]
        self._due: dict[tuple[str, str], float] = dict.fromkeys(backlog, 0.0)
        """When each ready or leased session may next be claimed, by its id and its tenant."""

    def _signal(self, signal: Signal, session: str) -> None:
        for watcher, signals in self._watchers:
            if signal in signals:
                watcher(signal, session)

    def ping(self, *, write: bool = True) -> None:
        with self._transaction() as db:
            db.execute("SELECT 1 FROM sessions LIMIT 1").fetchall()
        if write:
            self._database.check_room(self._database.step_bytes)

    def replicated(self, session: str) -> AbstractContextManager[None]:
        return nullcontext()

    def watch(self, watcher: Watcher, signals: Collection[Signal]) -> None:
        self._watchers.append((watcher, signals))

    def close(self) -> None:
        self._database.close()

    def create(self, head: Head, max_sessions: int) -> Created:
        self._make_way_for(head.id, len(head.config))
        with self._transaction() as db:
            if rows.find(db, head.id):
                return "exists"
            if one(db, "SELECT count(*) FROM sessions WHERE tenant = ?", head.tenant) >= max_sessions:
                return "too_many"
            row = (*dataclasses.astuple(head), head.rank)
            db.execute(f"INSERT INTO sessions ({rows.HEAD}, rank) VALUES ({', '.join('?' * len(row))})", row)
            rows.expire_after(db, head.id, head.ttl_s)
            return "created"

    def _make_way_for(self, session: str, size_bytes: int) -> None:
        """An Idempotency-Key can give a new session the id of one that was deleted."""
        self._database.free(partial(self._delete_some_rows, session))
        self._database.check_room(size_bytes)

    def head(self, session: str) -> Head | None:
        with self._transaction() as db:
            return rows.find(db, session)

    def heads(self, tenant: str, before_rank: str | None, limit: int) -> list[Head]:
        query = f"SELECT {rows.HEAD} FROM sessions WHERE tenant = ? AND rank < ? ORDER BY rank DESC LIMIT ?"
        with self._transaction() as db:
            return [Head(*row) for row in db.execute(query, (tenant, before_rank or "~", limit))]

    def reconfigure(self, session: str, expected: bytes, config: bytes, ttl_s: float | None) -> bool:
        with self._transaction() as db:
            if rows.require(db, session).config != expected:
                return False
            db.execute("UPDATE sessions SET config = ?, ttl_s = ? WHERE id = ?", (config, ttl_s, session))
            rows.expire_after(db, session, ttl_s)
        self._signal("news", session)
        return True

    def touch(self, session: str) -> None:
        with suppress(StoreFull), self._transaction() as db:  # A read touches, and must not fail for that.
            if head := rows.find(db, session):
                rows.expire_after(db, session, head.ttl_s)

    def count_rejected_frame(self, session: str) -> None:
        with self._transaction() as db:
            rows.add(db, session, frames_rejected=1)

    def delete(self, session: str) -> None:
        self._delete("SELECT ?", session)

    def delete_expired(self, limit: int) -> int:
        return self._delete("SELECT session FROM expiries WHERE expires_at <= ? LIMIT ?", time.time(), limit)

    def _delete(self, query: str, *arguments: object) -> int:
        """The sessions go at once. Their rows follow in steps, which a full disk has room for."""
        sessions: list[str] = []

        def remove(db: sqlite3.Connection) -> None:
            sessions[:] = [session for (session,) in db.execute(query, arguments)]
            heads = [head for session in sessions if (head := _remove(db, session))]
            db.commit()
            for head in heads:
                self._due.pop((head.id, head.tenant), None)
                self._tokens.pop(head.id, None)

        self._database.free(remove)
        for session in sessions:
            self._signal("deleted", session)
            self._database.free(partial(self._delete_some_rows, session))
        if sessions:
            self._database.shrink()
        return len(sessions)

    def _delete_some_rows(self, session: str, db: sqlite3.Connection) -> bool:
        if one(db, "SELECT expires_at FROM expiries WHERE session = ?", session) != _BEING_DELETED:
            return False
        for table in ("old_inbox", "inbox", "old_entries", "entries"):
            if found := rows.first_rows(db, table, self._database.step_bytes, session):
                db.executemany(f"DELETE FROM {table} WHERE rowid = ?", found)
                return True
        rows.expire_after(db, session, None)
        return False

    def purge(self) -> None:
        with self._scrubbing:
            scrub(self._database)

    def get(self, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        with self._transaction() as db:
            return [rows.get(db, session, table, key) for key in keys]

    def keys(self, session: str, table: Table) -> list[str]:
        query = "SELECT key FROM {}entries WHERE session = ? AND name = ?"
        with self._transaction() as db:
            return [key for (key,) in rows.select(db, query, session, table.value)]

    def items(self, session: str, table: Table) -> dict[str, bytes]:
        with self._transaction() as db:
            return rows.items(db, session, table)

    def swap(self, session: str, key: str, expected: bytes | None, new: bytes | None) -> bool:
        return self.move(session, {(Table.DOCUMENTS, key): expected}, {(Table.DOCUMENTS, key): new})

    def freeze(self, session: str, tables: Collection[Table]) -> Frozen:
        with self._transaction() as db:
            head = rows.require(db, session)
            inputs = [data for (data,) in rows.inputs(db, "data", head, head.appended)]
            return Frozen(head, {name: rows.items(db, session, name) for name in tables}, inputs)

    def stage(self, session: str, writes: Writes) -> None:
        self._make_way_for(session, sum(len(value or b"") for value in writes.values()))
        with self._transaction() as db:
            if not rows.find(db, session):
                rows.expire_after(db, session, STAGING_S)
                rows.put(db, session, writes)

    def append(self, session: str, entry: Entry, caps: Caps) -> Appended:
        with self._transaction() as db:
            head = rows.require(db, session)
            if refusal := rows.refusal(db, head, entry, caps):
                return refusal
            if caps.stored_bytes < UNLIMITED:  # Otherwise the input is one that makes room.
                self._database.check_room(len(entry.data))
            rows.enqueue(db, head, entry)
            self._due.setdefault((session, head.tenant), time.monotonic())
            leased = session in self._tokens
        if head.appended == head.applied:
            self._signal("input" if leased else "ready", session)
        return "stored"

    def claim(self, lease_s: float, skip_tenants: Collection[str] = ()) -> Lease | None:
        with self._lock:
            wanted = (ready for ready in self._due if ready[1] not in skip_tenants)
            ready = min(wanted, key=self._due.__getitem__, default=None)
            if ready is None or self._due[ready] > time.monotonic():
                return None
            self._due[ready] = time.monotonic() + lease_s
            session, tenant = ready
            self._tokens[session] = secrets.token_hex(8)
            return Lease(session, self._tokens[session], tenant)

    def _holds(self, lease: Lease) -> bool:
        return self._tokens.get(lease.session) == lease.token

    def renew(self, mapper: str, leases: Collection[Lease], lease_s: float) -> set[Lease]:
        with self._lock:
            held, expires = set(filter(self._holds, leases)), time.monotonic() + lease_s
            self._due.update(((lease.session, lease.tenant), expires) for lease in held)
            self._mappers[mapper] = expires, len(held)
            return set(leases) - held

    def mappers(self) -> dict[str, int]:
        with self._lock:
            return {
                name: held for name, (expires, held) in self._mappers.items() if expires > time.monotonic()
            }

    def release(self, lease: Lease) -> None:
        has_views = bool(self.keys(lease.session, Table.VIEWS))
        with self._transaction() as db:
            if not self._holds(lease):
                return
            head = rows.require(db, lease.session)
            del self._tokens[head.id], self._due[head.id, head.tenant]
            if head.appended == head.applied and not has_views:
                return
            self._due[head.id, head.tenant] = time.monotonic()
        self._signal("ready", lease.session)

    def fetch(self, lease: Lease, max_inputs: int, max_bytes: int) -> tuple[Head, list[Waiting]]:
        with self._transaction() as db:
            if not self._holds(lease):
                raise LeaseLost(lease.session)
            waiting: list[Waiting] = []
            for data, received_us in rows.inputs(
                db, "data, received_us", rows.require(db, lease.session), max_inputs
            ):
                max_bytes -= len(data)
                if waiting and max_bytes < 0:
                    break
                waiting.append(Waiting(data, received_us))
            if waiting:
                rows.add(db, lease.session, attempts=1)
            return rows.require(db, lease.session), waiting

    def commit(self, lease: Lease, commit: Commit) -> int:
        with self._transaction() as db:
            head = rows.find(db, lease.session)
            if not head or not self._holds(lease) or head.commits != commit.expected_commits:
                raise LeaseLost(lease.session)
            if commit.consumed:
                rows.consume(db, head, commit)
            rows.add(db, head.id, commits=1, stored_bytes=rows.put(db, head.id, commit.writes))
            state = commit.progress, commit.attempts, head.id
            db.execute("UPDATE sessions SET progress = ?, attempts = ? WHERE id = ?", state)
            if commit.erases:
                db.execute("UPDATE erasures SET made = made + 1")
            if commit.needs_upkeep:
                rows.request_upkeep(db, head.rank, UPKEEP_DELAY_S)
        self._signal(commit.signal, head.id)
        return head.appended - head.applied - commit.consumed

    def request_upkeep(self, rank: str) -> None:
        with self._transaction() as db:
            rows.request_upkeep(db, rank, 0.0)

    def claim_upkeep(self, lease_s: float, limit: int) -> list[Upkeep]:
        query = "SELECT rank FROM upkeep WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        with self._transaction() as db:
            claims = [
                Upkeep(rank, time.time() + lease_s) for (rank,) in db.execute(query, (time.time(), limit))
            ]
            db.executemany("REPLACE INTO upkeep VALUES (?, ?)", map(dataclasses.astuple, claims))
            return claims

    def finish_upkeep(self, upkeep: Upkeep) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM upkeep WHERE rank = ? AND due_at = ?", (upkeep.rank, upkeep.until))

    def move(self, session: str, expected: Writes, writes: Writes) -> bool:
        with self._transaction() as db:
            rows.require(db, session)
            deleted = (place for place, value in writes.items() if value is None and place not in expected)
            if any(rows.get(db, session, *place) != value for place, value in expected.items()) or any(
                rows.size_of(db, session, *place) is None for place in deleted
            ):
                return False
            rows.add(db, session, stored_bytes=rows.put(db, session, writes))
            return True


def _remove(db: sqlite3.Connection, session: str) -> Head | None:
    if head := rows.find(db, session):
        shelf = rows.select(
            db, "SELECT 1 FROM {}entries WHERE session = ? AND name = ? LIMIT 1", session, Table.SHELF.value
        )
        if list(shelf) or one(db, "SELECT 1 FROM upkeep WHERE rank = ?", head.rank):
            rows.request_upkeep(db, head.rank, 0.0)
    db.execute("DELETE FROM sessions WHERE id = ?", (session,))
    db.execute("REPLACE INTO expiries VALUES (?, ?)", (session, _BEING_DELETED))
    return head
