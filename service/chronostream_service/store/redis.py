"""The store of a deployment. Its atomic steps are in scripts.lua."""

import dataclasses
import logging
import secrets
from collections.abc import Collection, Iterator, Sequence
from importlib.resources import files
from itertools import chain
from typing import Any, TypeAlias, cast

from redis import ResponseError

from chronostream_service.store.interface import Store, Watcher
from chronostream_service.store.redis_client import RedisClient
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
    Table,
    Waiting,
    Writes,
    format_error,
)

Argument: TypeAlias = str | bytes | int | float

_PREFIX = "chronostream:"
_SHARED_KEYS = tuple(_PREFIX + name for name in ("due", "leases", "expiries", "totals", "mappers"))
_SESSION_PARTS = ("head", "inbox", "stamps", *Table)
_TABLE_NUMBERS = {table: number for number, table in enumerate(Table)}
_COUNTS = ("appended", "applied", "stored_bytes", "frames_stored", "frames_rejected", "attempts")

log = logging.getLogger(__name__)


class RedisStore(Store):
    def __init__(self, url: str) -> None:
        self._client = RedisClient(url)
        # Channels, unlike keys, are shared by all of a server's databases.
        self._channels = f"{_PREFIX}signals:{self._client.database}:"
        self._holder = secrets.token_hex(8)
        """It begins the token of each lease claimed here, which tells an append whom to wake."""
        self._scripts = dict(_read_scripts())
        self._check_server()

    def _check_server(self) -> None:
        with self._client() as redis:
            if (found := redis.get(_PREFIX + "format")) is None:
                redis.set(_PREFIX + "format", FORMAT_VERSION, nx=True)
            elif found != b"%d" % FORMAT_VERSION:
                raise format_error(found.decode(errors="replace"))
            info = redis.info()
        if int((version := str(info["redis_version"])).partition(".")[0]) < 7:
            raise StoreError(f"Redis at {self._client.address} is version {version}. Use 7 or later.")
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            log.warning("Redis may evict parts of sessions. Set its maxmemory-policy to noeviction.")
        if info.get("aof_enabled") == 0:
            log.warning("Redis will lose recent inputs if it restarts. Set its appendonly to yes.")

    def _script(
        self, name: str, session: str, *arguments: Argument, tenant: str | None = None
    ) -> tuple[Argument, ...]:
        """For `eval`. Sent whole, since Redis may have forgotten its hash, which fails a transaction."""
        keys = _keys(session) if tenant is None else (*_keys(session), _tenant_key(tenant))
        return self._scripts[name], len(keys), *keys, self._channels, session, *arguments

    def _run(self, name: str, session: str, *arguments: Argument, tenant: str | None = None) -> Any:
        with self._client() as redis:
            return _checked(redis.eval(*self._script(name, session, *arguments, tenant=tenant)), session)

    def ping(self) -> None:
        with self._client() as redis:
            redis.ping()

    def watch(self, watcher: Watcher, signals: Collection[Signal]) -> None:
        def hear(message: bytes | None) -> None:
            signal, _, session = (message or b"unknown").decode().partition(" ")
            watcher(cast(Signal, signal), session)

        names = [self._holder if signal == "input" else signal for signal in signals]
        self._client.subscribe([self._channels + name for name in names], hear)

    def close(self) -> None:
        self._client.close()

    def create(self, head: Head, max_sessions: int) -> Created:
        fields = {name: _optional(value) for name, value in dataclasses.asdict(head).items()}
        pairs = chain.from_iterable(fields.items())
        reply = self._run("create", head.id, head.rank, max_sessions, *pairs, tenant=head.tenant)
        return cast(Created, reply.decode())

    def head(self, session: str) -> Head | None:
        with self._client() as redis:
            fields = redis.hgetall(_key(session, "head"))
        return _head(fields) if fields else None

    def heads(self, tenant: str, before_rank: str | None, limit: int) -> list[Head]:
        start = f"({before_rank}" if before_rank else "+"
        with self._client() as redis, redis.pipeline(transaction=False) as reads:
            for rank in redis.zrevrangebylex(_tenant_key(tenant), start, "-", 0, limit):
                reads.hgetall(_key(rank.decode().partition("-")[2], "head"))
            return [_head(fields) for fields in reads.execute() if fields]

    def reconfigure(self, session: str, expected: bytes, config: bytes, ttl_s: float | None) -> bool:
        return bool(self._run("reconfigure", session, expected, config, _optional(ttl_s)))

    def touch(self, session: str) -> None:
        self._run("touch", session)

    def count_rejected_frame(self, session: str) -> None:
        self._run("count_rejected_frame", session)

    def delete(self, session: str) -> None:
        self._delete(session, only_expired=False)

    def _delete(self, session: str, *, only_expired: bool) -> int:
        head = self.head(session)
        rank, tenant = (head.rank, head.tenant) if head else ("", "")
        return int(self._run("delete", session, rank, int(only_expired), tenant=tenant))

    def delete_expired(self, limit: int) -> int:
        expired = self._run("expired", "", limit)
        return sum(self._delete(session.decode(), only_expired=True) for session in expired)

    def purge(self) -> None:
        """Redis rewrites its append-only file in the background, from what it holds when this returns."""
        with self._client() as redis:
            erasures, purged = redis.hmget(_PREFIX + "totals", "erasures", "purged")
            if erasures == purged:
                return
            try:
                if redis.info("persistence").get("aof_enabled"):
                    redis.bgrewriteaof()
            except ResponseError as error:
                if "in progress" in str(error):  # That one may have begun before the erasure.
                    return
                log.warning(
                    "Redis's append-only file keeps what was forgotten until it is rewritten: %s", error
                )
        self._run("purged", "", erasures)

    def get(self, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        with self._client() as redis:
            return redis.hmget(_key(session, table), keys) if keys else []

    def keys(self, session: str, table: Table) -> list[str]:
        with self._client() as redis:
            return [key.decode() for key in redis.hkeys(_key(session, table))]

    def items(self, session: str, table: Table) -> dict[str, bytes]:
        with self._client() as redis:
            return _with_text_keys(redis.hgetall(_key(session, table)))

    def swap(self, session: str, key: str, expected: bytes | None, new: bytes | None) -> bool:
        return bool(self._run("swap", session, key, *_flagged(expected), *_flagged(new)))

    def freeze(self, session: str, tables: Collection[Table]) -> Frozen:
        with self._client() as redis, redis.pipeline() as transaction:
            for part in ("head", *tables):
                transaction.hgetall(_key(session, part))
            head, *contents, inbox = transaction.lrange(_key(session, "inbox"), 0, -1).execute()
        if not head:
            raise SessionGone(session)
        return Frozen(_head(head), dict(zip(tables, map(_with_text_keys, contents), strict=True)), inbox)

    def stage(self, session: str, writes: Writes) -> None:
        self._run("stage", session, STAGING_S, *_flattened(writes))

    def append(self, session: str, entry: Entry, caps: Caps) -> Appended:
        flags, pairs = (
            (entry.is_frame, entry.sets_clock_back),
            (entry.mark or ("", ""), entry.note or ("", "")),
        )
        about = *map(_optional, (entry.run, entry.seq, entry.t)), *map(int, flags), *pairs[0], *pairs[1]
        limits = caps.inbox_bytes, caps.all_inboxes_bytes, caps.stored_bytes
        # Lua would copy and hash the whole input, so it is pushed first and the script takes it back or not.
        with self._client() as redis, redis.pipeline() as transaction:
            transaction.rpush(_key(session, "inbox"), entry.data)
            transaction.eval(*self._script("append", session, len(entry.data), *about, *limits))
            _, outcome = transaction.execute()
        return cast(Appended, _checked(outcome, session).decode())

    def claim(self, lease_s: float) -> Lease | None:
        token = f"{self._holder}.{secrets.token_hex(8)}"
        session = self._run("claim", "", token, lease_s)
        return Lease(session.decode(), token) if session else None

    def renew(self, mapper: str, leases: Collection[Lease], lease_s: float) -> set[Lease]:
        pairs = chain.from_iterable((lease.session, lease.token) for lease in leases)
        lost = {token.decode() for token in self._run("renew", "", mapper, lease_s, *pairs)}
        return {lease for lease in leases if lease.token in lost}

    def mappers(self) -> dict[str, int]:
        return {name.decode(): leases for name, leases in self._run("mappers", "")}

    def release(self, lease: Lease) -> None:
        self._run("release", lease.session, lease.token)

    def fetch(self, lease: Lease, max_inputs: int, max_bytes: int) -> tuple[Head, list[Waiting]]:
        # The inputs are read apart from the script, to spare Lua. The commit's fence covers the gap.
        inbox = _key(lease.session, "inbox")
        script = self._script("fetch", lease.session, lease.token, max_inputs, max_bytes)
        with self._client() as redis, redis.pipeline(transaction=False) as reads:
            reply, inputs = reads.eval(*script).lrange(inbox, 0, 0).execute()
            pairs, received = _checked(reply, lease.session)
            if inputs and len(received) > 1:
                inputs += redis.lrange(inbox, 1, len(received) - 1)
        waiting = [Waiting(data, int(stamp)) for data, stamp in zip(inputs, received, strict=False)]
        return _head(dict(zip(pairs[::2], pairs[1::2], strict=True))), waiting

    def commit(self, lease: Lease, commit: Commit) -> int:
        fence = lease.token, commit.expected_applied, commit.consumed, commit.last_received_us
        state = commit.progress, commit.attempts, commit.signal
        return int(self._run("commit", lease.session, *fence, *state, *_flattened(commit.writes)))


def _read_scripts() -> Iterator[tuple[str, bytes]]:
    prelude, *sections = (files(__package__) / "scripts.lua").read_text("utf-8").split("\n--- ")
    for section in sections:
        title, _, body = section.partition("\n")
        name, _, flags = title.partition(" ")
        yield name, f"#!lua{flags and ' flags=' + flags}\n{prelude}\n{body}".encode()


def _checked(reply: Any, session: str) -> Any:
    if reply == b"gone":
        raise SessionGone(session)
    if reply == b"lost":
        raise LeaseLost(session)
    return reply


def _keys(session: str) -> tuple[str, ...]:
    return *_SHARED_KEYS, *(_key(session, part) for part in _SESSION_PARTS if session)


def _key(session: str, part: str) -> str:
    return f"{_PREFIX}{{{session}}}:{part}"


def _tenant_key(tenant: str) -> str:
    return f"{_PREFIX}tenant:{tenant}"


def _optional(value: Argument | None) -> Argument:
    return "" if value is None else value


def _flagged(value: bytes | None) -> tuple[int, bytes]:
    return int(value is not None), value or b""


def _flattened(writes: Writes) -> Iterator[Argument]:
    for (table, key), value in writes.items():
        yield from (_TABLE_NUMBERS[table], key, *_flagged(value))


def _with_text_keys(stored: dict[bytes, bytes]) -> dict[str, bytes]:
    return {key.decode(): value for key, value in stored.items()}


def _head(stored: dict[bytes, bytes]) -> Head:
    fields = _with_text_keys(stored)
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
