"""The store's contract. Every method blocks, is atomic, is safe from any thread, and may raise StoreError."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias

from chronostream_service.store.blobs import Blobs
from chronostream_service.store.values import (
    Appended,
    Caps,
    Commit,
    Created,
    Entry,
    Frozen,
    Head,
    Lease,
    Signal,
    Table,
    Upkeep,
    Waiting,
    Writes,
)

Watcher: TypeAlias = Callable[[Signal, str], None]
"""Given a signal and its session, on any thread. It must return at once."""


class Store(Protocol):
    blobs: Blobs | None
    """Where pictures and old history go. `Table.SHELF` says which of them have."""

    def ping(self, *, write: bool = True) -> None:
        """Raises StoreError unless an input could be acknowledged now, or without `write`, a read be made."""

    def replicated(self, session: str) -> AbstractContextManager[None]:
        """Where there are replicas, the block ends once one has all that this thread read or wrote in it.

        So what a client is told afterwards survives a failover. `create`, `reconfigure`, `delete`, `swap` and
        `move` wait by themselves.
        """

    def watch(self, watcher: Watcher, signals: Collection[Signal]) -> None:
        """For all sessions at once. The watcher hears these signals, and `unknown`."""

    def close(self) -> None: ...

    # Sessions

    def create(self, head: Head, max_sessions: int) -> Created:
        """`max_sessions` is for the head's tenant."""

    def head(self, session: str) -> Head | None: ...

    def heads(self, tenant: str, before_rank: str | None, limit: int) -> list[Head]:
        """Newest first."""

    def reconfigure(self, session: str, expected: bytes, config: bytes, ttl_s: float | None) -> bool:
        """Only if the config is still `expected`. It signals `news`. Raises SessionGone."""

    def touch(self, session: str) -> None:
        """Restarts the time to live, as appends and commits do."""

    def count_rejected_frame(self, session: str) -> None: ...

    def delete(self, session: str) -> None: ...

    def delete_expired(self, limit: int) -> int: ...

    def purge(self) -> None:
        """Has the store's files rewritten, if a commit has erased something since they last were."""

    # Tables

    def get(self, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]: ...

    def keys(self, session: str, table: Table) -> list[str]: ...

    def items(self, session: str, table: Table) -> dict[str, bytes]: ...

    def swap(self, session: str, key: str, expected: bytes | None, new: bytes | None) -> bool:
        """Compare and set in `Table.DOCUMENTS`, with None for absent. Raises SessionGone."""

    def freeze(self, session: str, tables: Collection[Table]) -> Frozen:
        """Raises SessionGone."""

    def stage(self, session: str, writes: Writes) -> None:
        """Fills the tables of a session that is yet to be created. They expire if it never is."""

    # The inbox

    def append(self, session: str, entry: Entry, caps: Caps) -> Appended:
        """Checks, stores, and marks the session ready. Raises SessionGone."""

    def claim(self, lease_s: float, skip_tenants: Collection[str] = ()) -> Lease | None:
        """The session, of any other tenant, that has longest been ready with no live lease."""

    def renew(self, mapper: str, leases: Collection[Lease], lease_s: float) -> set[Lease]:
        """Returns those that are lost. It also lists the mapper as alive for `lease_s`."""

    def mappers(self) -> dict[str, int]:
        """How many leases each live mapper holds."""

    def release(self, lease: Lease) -> None:
        """The session stays ready while it has inputs, or anything in `Table.VIEWS`."""

    def fetch(self, lease: Lease, max_inputs: int, max_bytes: int) -> tuple[Head, list[Waiting]]:
        """The oldest inputs, at least one if any wait, counted as an attempt. Raises LeaseLost."""

    def commit(self, lease: Lease, commit: Commit) -> int:
        """Writes, advances and drops what was consumed; returns how many still wait. Raises LeaseLost."""

    # Upkeep. Commits ask for it, and so does the deletion of a session that may have blobs.

    def request_upkeep(self, rank: str) -> None: ...

    def claim_upkeep(self, lease_s: float, limit: int) -> list[Upkeep]: ...

    def finish_upkeep(self, upkeep: Upkeep) -> None:
        """Unless more has been asked for since it was claimed."""

    def move(self, session: str, expected: Writes, writes: Writes) -> bool:
        """Writes only if `expected` holds, with None for absent, and all that it deletes is there.

        It needs no lease, so it is for entries that the fold never rewrites. Raises SessionGone.
        """
