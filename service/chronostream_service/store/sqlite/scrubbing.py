"""Ridding the file of erased bytes, while the store stays in use.

A page in use keeps old bytes between its cells, even with `secure_delete`. `VACUUM` leaves none, but it holds
the file for as long as it takes to copy it, and needs room for the copy. Here the tables are set aside as
`old_…`, their rows move to new tables a few at a time, and the pages that they leave are zeroed.
"""

import sqlite3
from functools import partial

from chronostream_service.store.sqlite.database import KEYS, Database, create_table, one
from chronostream_service.store.sqlite.rows import first_rows


def scrub(database: Database) -> None:
    """One thread at a time. It may be interrupted, and then begins again."""
    with database.transaction() as db:
        if (erasures := one(db, "SELECT made FROM erasures WHERE made > purged")) is None:
            return
        db.execute("PRAGMA secure_delete = ON")
    try:
        _move_rows(database)  # An interrupted scrub's.
        database.shrink()  # So that the new tables take no page that was freed without being zeroed.
        database.free(_set_aside)
        _move_rows(database)
        database.shrink()
    finally:
        with database.transaction() as db:
            db.execute("PRAGMA secure_delete = FAST")
    with database.transaction() as db:
        db.execute("UPDATE erasures SET purged = ?", (erasures,))


def _set_aside(db: sqlite3.Connection) -> None:
    db.execute("BEGIN")
    for table in KEYS:
        db.execute(f"DROP TABLE old_{table}")
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
        db.execute(create_table(table))
    # These are few, and a session's warnings and settings may have named what is erased.
    sessions = db.execute("SELECT * FROM sessions").fetchall()
    db.execute("DELETE FROM sessions")
    for row in sessions:
        db.execute(f"INSERT INTO sessions VALUES ({', '.join('?' * len(row))})", row)


def _move_rows(database: Database) -> None:
    def step(table: str, db: sqlite3.Connection) -> bool:
        if not (rows := first_rows(db, f"old_{table}", database.step_bytes)):
            db.execute(f"DELETE FROM old_{table}")  # Which zeroes its last page.
            return False
        db.executemany(f"INSERT INTO {table} SELECT * FROM old_{table} WHERE rowid = ?", rows)
        db.executemany(f"DELETE FROM old_{table} WHERE rowid = ?", rows)
        return True

    for table in KEYS:
        database.free(partial(step, table))
