"""The store of a deployment. Its atomic steps are in scripts.lua."""

import dataclasses
import heapq
import logging
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from importlib.resources import files
from itertools import chain
from typing import Any, cast

from chronostream_service.store.blobs import Blobs
from chronostream_service.store.interface import Store, Watcher
from chronostream_service.store.redis import format_1
from chronostream_service.store.redis.client import Argument, Command, RedisClient
from chronostream_service.store.redis.keys import (
    FORMAT_KEY,
    PARTITIONS,
    PREFIX,
    partition_of,
    script_keys,
    session_key,
    shared_key,
    tenant_key,
)
from chronostream_service.store.redis.replicas import parse_info
from chronostream_service.store.values import (
    FORMAT_VERSION,
    STAGING_S,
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
    SessionGone,
    Signal,
    StoreError,
    Table,
    Upkeep,
    Waiting,
    Writes,
    format_error,
    session_of,
)

WATCH_EVERY_S = 1.0
"""So the backlog of other partitions, which an append is checked against, may be this old."""
CACHED_TENANCIES = 16_384
RIVALS = 2
"""A claim looks at this many sessions in each partition, since other mappers may be quicker."""

_MAPPERS = shared_key(0, "mappers")
_TABLE_NUMBERS = {table: number for number, table in enumerate(Table)}
_COUNTS = ("appended", "applied", "stored_bytes", "frames_stored", "frames_rejected", "attempts", "commits")

log = logging.getLogger(__name__)


class RedisStore(Store):
    def __init__(self, url: str, blobs: Blobs | None = None) -> None:
        self.blobs = blobs
        self._client = RedisClient(url)
        # Channels, unlike keys, are shared by all of a server's databases.
        self._channels = f"{PREFIX}signals:{self._client.database}:"
        self._holder = secrets.token_hex(8)
        """It begins the token of each lease claimed here, which tells an append whom to wake."""
        self._scripts = dict(_read_scripts())
        self._due_script = _source("due.lua")
        self._totals: list[dict[str, int]] = [{} for _ in range(PARTITIONS)]
        self._tenant_of = lru_cache(CACHED_TENANCIES)(self._read_tenant)
        self._watchers: list[Watcher] = []
        self._closed = threading.Event()
        try:
            self._check_servers()
        except StoreError:
            self._client.close()
            raise
        threading.Thread(target=self._watch_servers, name="redis", daemon=True).start()

    def _check_servers(self) -> None:
        infos = [parse_info(self._client.run(partition, "INFO")) for partition in self._client.primaries()]
        if old := [
            info["redis_version"] for info in infos if int(info["redis_version"].partition(".")[0]) < 7
        ]:
            raise StoreError(f"Redis is version {old[0]}. Use 7 or later.")
        if any(info.get("maxmemory_policy", "noeviction") != "noeviction" for info in infos):
            log.warning("Redis may evict parts of sessions. Set its maxmemory-policy to noeviction.")
        if any(info.get("aof_enabled") == "0" for info in infos):
            log.warning("Redis will lose recent inputs if it restarts. Set its appendonly to yes.")
        found = self._client.run_untagged("GET", FORMAT_KEY)
        if found not in (None, b"1", b"%d" % FORMAT_VERSION):
            raise format_error(found.decode(errors="replace"))
        if found == b"1" and infos[0].get("cluster_enabled") != "1":
            format_1.migrate(self._client)
        elif found == b"1" and format_1.has_sessions(self._client):
            raise StoreError(
                "This cluster holds sessions of release 0.1. Start this release once on the single Redis "
                "that they came from, and then import its keys into an empty cluster."
            )
        if found != b"%d" % FORMAT_VERSION:
            self._client.run_untagged("SET", FORMAT_KEY, FORMAT_VERSION)

    def _watch_servers(self) -> None:
        while not self._closed.is_set():
            with suppress(StoreError, RuntimeError):  # The second: its threads have been shut down.
                known = list(self._totals)
                totals = self._client.survey(
                    _everywhere(lambda each: ("HGETALL", shared_key(each, "totals")))
                )
                for partition, pairs in totals.items():
                    if self._totals[partition] is known[partition]:  # An append's word is newer.
                        self._totals[partition] = {name: int(value) for name, value in _fields(pairs).items()}
                for partition in self._client.primaries():
                    if partition in totals:
                        self._client.observe_replicas(partition)
                if self._client.is_disturbed and len(totals) == PARTITIONS:
                    self._client.is_disturbed = False
                    for watcher in self._watchers:
                        watcher("unknown", "")
            self._closed.wait(WATCH_EVERY_S)

    def _script(self, name: str, of: str | int, *arguments: Argument, key: str | None = None) -> Command:
        """`of` a session, or a whole partition. It is sent whole, since Redis may have forgotten its hash."""
        session = of if isinstance(of, str) else ""
        keys = script_keys(_partition(of), session) + ([key] if key else [])
        return "EVAL", self._scripts[name], len(keys), *keys, self._channels, session, *arguments

    def _run(self, name: str, of: str | int, *arguments: Argument, key: str | None = None) -> Any:
        return _checked(
            self._client.run(_partition(of), *self._script(name, of, *arguments, key=key)), str(of)
        )

    def _read(self, command: str, session: str, part: str, *arguments: Argument) -> Any:
        return self._client.run(partition_of(session), command, session_key(session, part), *arguments)

    def _due(self, part: str, limit: int, skip_tenants: Collection[str] = ()) -> list[str]:
        """The longest due first, with up to `limit` from each partition."""
        found = self._client.survey(
            _everywhere(
                lambda each: ("EVAL", self._due_script, 1, shared_key(each, part), limit, *skip_tenants)
            )
        )
        timed = sorted(
            (float(since), member.decode()) for since, member in chain.from_iterable(found.values())
        )
        return [member for _, member in timed]

    def ping(self, *, write: bool = True) -> None:
        if not write:
            self._client.survey(_everywhere(lambda each: ("EXISTS", shared_key(each, "totals"))))
            return
        for partition in self._client.primaries():
            with self._client.replicated(partition):
                self._run("probe", partition)

    def replicated(self, session: str) -> AbstractContextManager[None]:
        return self._client.replicated(partition_of(session))

    def watch(self, watcher: Watcher, signals: Collection[Signal]) -> None:
        def hear(message: bytes | None) -> None:
            signal, _, session = (message or b"unknown").decode().partition(" ")
            watcher(cast(Signal, signal), session)

        names = [self._holder if signal == "input" else signal for signal in signals]
        self._client.subscribe([self._channels + name for name in names], hear)
        self._watchers.append(watcher)

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def create(self, head: Head, max_sessions: int) -> Created:
        fields = {name: _optional(value) for name, value in dataclasses.asdict(head).items()}
        partition, pairs = partition_of(head.id), chain.from_iterable(fields.items())
        counts = self._client.survey(_everywhere(lambda each: ("ZCARD", tenant_key(each, head.tenant))))
        room = max_sessions - sum(count for each, count in counts.items() if each != partition)
        with self.replicated(head.id):
            reply = self._run(
                "create", head.id, head.rank, room, *pairs, key=tenant_key(partition, head.tenant)
            )
        return cast(Created, reply.decode())

    def head(self, session: str) -> Head | None:
        return _head(pairs) if (pairs := self._read("HGETALL", session, "head")) else None

    def _read_tenant(self, session: str) -> str:
        if (tenant := self._read("HGET", session, "head", "tenant")) is None:
            raise SessionGone(session)
        return cast(bytes, tenant).decode()

    def heads(self, tenant: str, before_rank: str | None, limit: int) -> list[Head]:
        page = f"({before_rank}" if before_rank else "+", "-", "LIMIT", 0, limit
        found = self._client.gather(
            _everywhere(lambda each: ("ZREVRANGEBYLEX", tenant_key(each, tenant), *page))
        )
        ranks = heapq.nlargest(limit, chain.from_iterable(found.values()))
        return [head for rank in ranks if (head := self.head(session_of(rank.decode())))]

    def reconfigure(self, session: str, expected: bytes, config: bytes, ttl_s: float | None) -> bool:
        with self.replicated(session):
            return bool(self._run("reconfigure", session, expected, config, _optional(ttl_s)))

    def touch(self, session: str) -> None:
        self._run("touch", session)

    def count_rejected_frame(self, session: str) -> None:
        self._run("count_rejected_frame", session)

    def delete(self, session: str) -> None:
        with self.replicated(session):
            self._delete(session, only_expired=False)

    def _delete(self, session: str, *, only_expired: bool) -> int:
        head = self.head(session)
        index = tenant_key(partition_of(session), head.tenant if head else "")
        return int(self._run("delete", session, _TABLE_NUMBERS[Table.SHELF], int(only_expired), key=index))

    def delete_expired(self, limit: int) -> int:
        return sum(
            self._delete(session, only_expired=True) for session in self._due("expiries", limit)[:limit]
        )

    def purge(self) -> None:
        """Redis rewrites its append-only file in the background, from what it holds when this returns."""
        read = self._client.survey(
            _everywhere(lambda each: ("HMGET", shared_key(each, "totals"), "erasures", "purged"))
        )
        for partition, (erasures, purged) in read.items():
            if erasures != purged and self._rewrite_log(partition):
                self._run("purged", partition, erasures)

    def _rewrite_log(self, partition: int) -> bool:
        """False where it must be asked for again."""
        if parse_info(self._client.run(partition, "INFO", "persistence")).get("aof_enabled") == "1":
            refusal = self._client.attempt(partition, "BGREWRITEAOF")
            if refusal and "in progress" in refusal:  # That one may have begun before the erasure.
                return False
            if refusal:
                log.warning(
                    "Redis's append-only file keeps what was forgotten until it is rewritten: %s", refusal
                )
        return True

    def get(self, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        return self._read("HMGET", session, table, *keys) if keys else []

    def keys(self, session: str, table: Table) -> list[str]:
        return [key.decode() for key in self._read("HKEYS", session, table)]

    def items(self, session: str, table: Table) -> dict[str, bytes]:
        return _fields(self._read("HGETALL", session, table))

    def swap(self, session: str, key: str, expected: bytes | None, new: bytes | None) -> bool:
        with self.replicated(session):
            return bool(self._run("swap", session, key, *_flagged(expected), *_flagged(new)))

    def freeze(self, session: str, tables: Collection[Table]) -> Frozen:
        reads = [("HGETALL", session_key(session, part)) for part in ("head", *tables)]
        read_inbox = "LRANGE", session_key(session, "inbox"), 0, -1
        head, *contents, inbox = self._client.transact(partition_of(session), *reads, read_inbox)
        if not head:
            raise SessionGone(session)
        return Frozen(_head(head), dict(zip(tables, map(_fields, contents), strict=True)), inbox)

    def stage(self, session: str, writes: Writes) -> None:
        with self.replicated(session):
            self._run("stage", session, STAGING_S, *_flattened(writes))

    def append(self, session: str, entry: Entry, caps: Caps) -> Appended:
        flags, pairs = (
            (entry.is_frame, entry.sets_clock_back),
            (entry.mark or ("", ""), entry.note or ("", "")),
        )
        about = *map(_optional, (entry.run, entry.seq, entry.t)), *map(int, flags), *pairs[0], *pairs[1]
        partition, backlogs = partition_of(session), ("backlog", f"backlog:{self._tenant_of(session)}")
        others = self._totals[:partition] + self._totals[partition + 1 :]
        everyones, tenants = (sum(totals.get(name, 0) for totals in others) for name in backlogs)
        limits = (
            caps.inbox_bytes,
            caps.stored_bytes,
            caps.all_inboxes_bytes - everyones,
            caps.tenant_inboxes_bytes - tenants,
            2 * caps.tenant_inboxes_bytes - tenants,
        )
        # Lua would copy and hash the whole input, so it is pushed first and the script takes it back or not.
        _, outcome = self._client.transact(
            partition,
            ("RPUSH", session_key(session, "inbox"), entry.data),
            self._script("append", session, len(entry.data), *about, *limits),
        )
        if isinstance(outcome, bytes):
            return cast(Appended, _checked(outcome, session).decode())
        self._totals[partition] = self._totals[partition] | dict(zip(backlogs, outcome, strict=True))
        return "stored"

    def claim(self, lease_s: float, skip_tenants: Collection[str] = ()) -> Lease | None:
        token = f"{self._holder}.{secrets.token_hex(8)}"
        for session, _, tenant in (
            member.partition(" ") for member in self._due("due", RIVALS, skip_tenants)
        ):
            if self._run("claim", session, token, lease_s):
                return Lease(session, token, tenant)
        return None

    def renew(self, mapper: str, leases: Collection[Lease], lease_s: float) -> set[Lease]:
        held: defaultdict[int, list[str]] = defaultdict(list)
        for lease in leases:
            held[partition_of(lease.session)] += lease.session, lease.token, lease.tenant
        replies = self._client.survey(
            {each: self._script("renew", each, lease_s, *held[each]) for each in held}
        )
        lost = {token.decode() for token in chain.from_iterable(replies.values())}
        self._run("list_mapper", 0, mapper, lease_s, len(leases) - len(lost), key=_MAPPERS)
        return {lease for lease in leases if lease.token in lost}

    def mappers(self) -> dict[str, int]:
        return {name.decode(): leases for name, leases in self._run("mappers", 0, key=_MAPPERS)}

    def release(self, lease: Lease) -> None:
        self._run("release", lease.session, lease.token)

    def fetch(self, lease: Lease, max_inputs: int, max_bytes: int) -> tuple[Head, list[Waiting]]:
        # The inputs are read apart from the script, to spare Lua. The commit's fence covers the gap.
        reply, inputs = self._client.transact(
            partition_of(lease.session),
            self._script("fetch", lease.session, lease.token, max_inputs, max_bytes),
            ("LRANGE", session_key(lease.session, "inbox"), 0, 0),
        )
        pairs, received = _checked(reply, lease.session)
        if len(received) > 1:
            inputs += self._read("LRANGE", lease.session, "inbox", 1, len(received) - 1)
        return _head(pairs), [
            Waiting(data, int(stamp)) for data, stamp in zip(inputs, received, strict=False)
        ]

    def commit(self, lease: Lease, commit: Commit) -> int:
        fence = lease.token, commit.expected_commits, commit.consumed, commit.last_received_us
        state = commit.progress, commit.attempts, commit.signal, UPKEEP_DELAY_S if commit.needs_upkeep else ""
        return int(self._run("commit", lease.session, *fence, *state, *_flattened(commit.writes)))

    def request_upkeep(self, rank: str) -> None:
        self._run("request_upkeep", partition_of(session_of(rank)), rank)

    def claim_upkeep(self, lease_s: float, limit: int) -> list[Upkeep]:
        return [
            Upkeep(rank, float(until))
            for rank in self._due("upkeep", limit)[:limit]
            if (until := self._run("claim_upkeep", partition_of(session_of(rank)), rank, lease_s))
        ]

    def finish_upkeep(self, upkeep: Upkeep) -> None:
        self._run("finish_upkeep", partition_of(upkeep.session), upkeep.rank, upkeep.until)

    def move(self, session: str, expected: Writes, writes: Writes) -> bool:
        with self.replicated(session):
            return bool(self._run("move", session, len(expected), *_flattened(expected), *_flattened(writes)))


def _source(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _read_scripts() -> Iterator[tuple[str, bytes]]:
    prelude, *sections = _source("scripts.lua").split("\n--- ")
    for section in sections:
        title, _, body = section.partition("\n")
        name, _, flags = title.partition(" ")
        yield name, f"#!lua{flags and ' flags=' + flags}\n{prelude}\n{body}".encode()


def _everywhere(command: Callable[[int], Command]) -> dict[int, Command]:
    return {partition: command(partition) for partition in range(PARTITIONS)}


def _partition(of: str | int) -> int:
    return partition_of(of) if isinstance(of, str) else of


def _checked(reply: Any, session: str) -> Any:
    if reply == b"gone":
        raise SessionGone(session)
    if reply == b"lost":
        raise LeaseLost(session)
    return reply


def _optional(value: Argument | None) -> Argument:
    return "" if value is None else value


def _flagged(value: bytes | None) -> tuple[int, bytes]:
    return int(value is not None), value or b""


def _flattened(writes: Writes) -> Iterator[Argument]:
    for (table, key), value in writes.items():
        yield from (_TABLE_NUMBERS[table], key, *_flagged(value))


def _fields(pairs: Sequence[bytes]) -> dict[str, bytes]:
    return {name.decode(): value for name, value in zip(pairs[::2], pairs[1::2], strict=True)}


def _head(pairs: Sequence[bytes]) -> Head:
    fields = _fields(pairs)
    return Head(
        id=fields["id"].decode(),
        tenant=fields["tenant"].decode(),
        created_at=float(fields["created_at"]),
        config=fields["config"],
        ttl_s=float(fields["ttl_s"]) if fields["ttl_s"] else None,
        progress=fields["progress"],
        clock=float(fields["clock"]) if fields["clock"] else None,
        **{name: int(fields[name]) for name in _COUNTS},
    )
