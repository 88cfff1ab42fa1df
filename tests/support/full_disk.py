"""`python -m tests.support.full_disk FOLDER`, on a small disk of its own: SQLite, while others fill that.

It prints the sessions that are left after each deletion.
"""

import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from chronostream_service.store.sqlite.store import SqliteStore
from chronostream_service.store.values import UNLIMITED, Caps, Entry, Head, StoreFull

INPUT, CAPS = Entry(bytes(100_000)), Caps(UNLIMITED, UNLIMITED, UNLIMITED)


def take_the_rest(folder):
    with suppress(OSError), (folder / "another program's").open("ab", 0) as file:
        while file.write(bytes(4096)):
            pass


def delete(store, session):
    store.delete(session)
    print("".join(head.id for head in store.heads("acme", None, 9)), flush=True)


def main(folder):
    if not os.fork():
        store = SqliteStore(folder / "db")
        for place, session in enumerate("abc"):
            store.create(Head(session, "acme", float(place), b""), 9)
        with suppress(StoreFull):
            while all(store.append(session, INPUT, CAPS) for session in "abc"):
                pass
        take_the_rest(folder)
        delete(store, "a")
        store.append("b", INPUT, CAPS)
        take_the_rest(folder)
        os._exit(0)  # A crash, which leaves the log to be recovered.
    os.wait()
    with closing(SqliteStore(folder / "db")) as store:
        delete(store, "b")
        print(store.append("c", INPUT, CAPS), (folder / "db.reserve").exists())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
