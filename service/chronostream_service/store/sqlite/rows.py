"""A session's rows. An entry or an input is in its table, or in the `old_` one that is being scrubbed."""

import dataclasses
import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import Any

from chronostream_service.store.sqlite.database import PAGE_BYTES, one
from chronostream_service.store.values import (
    Appended,
    Caps,
    Commit,
    Entry,
    Head,
    LeaseLost,
    SessionGone,
    Table,
    Writes,
)

HEAD = ", ".join(field.name for field in dataclasses.fields(Head))
ROW_OVERHEAD_BYTES = PAGE_BYTES // 8
"""About what changing a small row adds to the log, since rows share pages."""

_ENTRY = "WHERE session = ?1 AND name = ?2 AND key = ?3"


def select(db: sqlite3.Connection, query: str, *arguments: object) -> Iterator[Any]:
    """The query's table has `{}` before its name. Older rows come first."""
    for prefix in ("old_", ""):
        yield from db.execute(query.format(prefix), arguments)


def _delete(db: sqlite3.Connection, query: str, *arguments: object) -> None:
    for prefix in ("old_", ""):
        db.execute(query.format(prefix), arguments)


def first_rows(
    db: sqlite3.Connection, table: str, max_bytes: int, session: str | None = None
) -> list[tuple[int]]:
    """The ids of as many rows as fit, and at least one if there is any."""
    size = "length(data)" if table.endswith("inbox") else "length(value)"
    query = f"SELECT rowid, {size} FROM {table} " + ("WHERE session = ?" if session else "ORDER BY rowid")
    rows = []
    for rowid, size_bytes in db.execute(query, [session] if session else []):
        rows.append((rowid,))
        if (max_bytes := max_bytes - size_bytes - ROW_OVERHEAD_BYTES) <= 0:
            break
    return rows


def find(db: sqlite3.Connection, session: str) -> Head | None:
    row = db.execute(f"SELECT {HEAD} FROM sessions WHERE id = ?", (session,)).fetchone()
    return Head(*row) if row else None


def require(db: sqlite3.Connection, session: str) -> Head:
    if head := find(db, session):
        return head
    raise SessionGone(session)


def add(db: sqlite3.Connection, session: str, **amounts: int) -> None:
    sums = ", ".join(f"{column} = {column} + ?" for column in amounts)
    db.execute(f"UPDATE sessions SET {sums} WHERE id = ?", (*amounts.values(), session))


def expire_after(db: sqlite3.Connection, session: str, ttl_s: float | None) -> None:
    if ttl_s is None:
        db.execute("DELETE FROM expiries WHERE session = ?", (session,))
    else:
        db.execute("REPLACE INTO expiries VALUES (?, ?)", (session, time.time() + ttl_s))


def request_upkeep(db: sqlite3.Connection, rank: str, delay_s: float) -> None:
    query = "INSERT INTO upkeep VALUES (?1, ?2) ON CONFLICT DO UPDATE SET due_at = ?2 WHERE due_at > ?2"
    db.execute(query, (rank, time.time() + delay_s))


def get(db: sqlite3.Connection, session: str, table: Table, key: str) -> bytes | None:
    value: bytes | None = _of_entry(db, "value", session, table, key)
    return value


def size_of(db: sqlite3.Connection, session: str, table: Table, key: str) -> int | None:
    size_bytes: int | None = _of_entry(db, "length(value)", session, table, key)
    return size_bytes


def _of_entry(db: sqlite3.Connection, what: str, session: str, table: Table, key: str) -> Any:
    query = f"SELECT {what} FROM entries {_ENTRY} UNION ALL SELECT {what} FROM old_entries {_ENTRY} LIMIT 1"
    return one(db, query, session, table.value, key)


def items(db: sqlite3.Connection, session: str, table: Table) -> dict[str, bytes]:
    return dict(
        select(db, "SELECT key, value FROM {}entries WHERE session = ? AND name = ?", session, table.value)
    )


def put(db: sqlite3.Connection, session: str, writes: Writes) -> int:
    """Returns by how many bytes the tables grew."""
    grown = 0
    for (table, key), value in writes.items():
        if (before := size_of(db, session, table, key)) is not None:
            _delete(db, f"DELETE FROM {{}}entries {_ENTRY}", session, table.value, key)
            grown -= len(key.encode()) + before
        if value is not None:
            db.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", (session, table.value, key, value))
            grown += len(key.encode()) + len(value)
    return grown


def inputs(db: sqlite3.Connection, what: str, head: Head, count: int) -> Iterator[Any]:
    """The first that wait, in order."""
    where = "WHERE session = ?1 AND position = ?2"
    query = f"SELECT {what} FROM inbox {where} UNION ALL SELECT {what} FROM old_inbox {where} LIMIT 1"
    for position in range(head.applied, min(head.applied + count, head.appended)):
        yield db.execute(query, (head.id, position)).fetchone()


def refusal(db: sqlite3.Connection, head: Head, entry: Entry, caps: Caps) -> Appended | None:
    if entry.run and entry.seq <= int(get(db, head.id, Table.RUNS, entry.run) or -1):
        return "duplicate"
    if entry.mark and get(db, head.id, Table.NAMES, entry.mark[0]):
        return "name_taken"
    if head.stored_bytes >= caps.stored_bytes:
        return "session_full"
    totals = "total(inbox_bytes * (id = ?)), total(inbox_bytes * (tenant = ?)), total(inbox_bytes)"
    query = f"SELECT {totals} FROM sessions WHERE inbox_bytes > 0"
    own, tenants, everyones = db.execute(query, (head.id, head.tenant)).fetchone()
    room = min(
        caps.inbox_bytes - own, caps.tenant_inboxes_bytes - tenants, caps.all_inboxes_bytes - everyones
    )
    is_full = (own and len(entry.data) > room) or tenants >= 2 * caps.tenant_inboxes_bytes
    return "inbox_full" if is_full else None


def enqueue(db: sqlite3.Connection, head: Head, entry: Entry) -> None:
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
    grown = put(db, head.id, writes)
    add(
        db, head.id, appended=1, frames_stored=entry.is_frame, inbox_bytes=len(entry.data), stored_bytes=grown
    )
    expire_after(db, head.id, head.ttl_s)


def consume(db: sqlite3.Connection, head: Head, commit: Commit) -> None:
    rows: Sequence[tuple[int, int]] = list(inputs(db, "received_us, length(data)", head, commit.consumed))
    if len(rows) < commit.consumed or rows[-1][0] != commit.last_received_us:
        raise LeaseLost(head.id)
    _delete(
        db, "DELETE FROM {}inbox WHERE session = ? AND position < ?", head.id, head.applied + commit.consumed
    )
    add(db, head.id, applied=commit.consumed, inbox_bytes=-sum(size for _, size in rows))
    expire_after(db, head.id, head.ttl_s)
