"""The store of a deployment. Its atomic steps are in scripts.lua."""

import dataclasses
import logging
import secrets
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from itertools import chain
from typing import Any, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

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

TIMEOUT_S = 5.0
MAX_CONNECTIONS = 128
RESUBSCRIBE_S = 0.5

_PREFIX = "chronostream:"
_SHARED_KEYS = [_PREFIX + name for name in ("due", "leases", "expiries", "totals", "mappers")]
_SESSION_PARTS = ("head", "inbox", "stamps", *Table)
_TABLE_NUMBERS = {table: number for number, table in enumerate(Table)}
_COUNTS = ("appended", "applied", "stored_bytes", "frames_stored", "frames_rejected", "attempts")

log = logging.getLogger(__name__)


class RedisStore(Store):
    def __init__(self, url: str) -> None:
        try:
            # No retries here: only a caller knows whether its write may safely happen twice.
            pool = redis.BlockingConnectionPool.from_url(
                url,
                max_connections=MAX_CONNECTIONS,
                timeout=TIMEOUT_S,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
        except ValueError:
            raise StoreError("The store's URL is not one of Redis. Give redis://HOST:PORT.") from None
        self._redis: Any = redis.Redis.from_pool(pool)
        options = pool.connection_kwargs
        self._address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        # Channels, unlike keys, are shared by all of a server's databases.
        self._channel = f"{_PREFIX}signals:{options.get('db', 0)}"
        self._scripts: dict[str, Any] = {
            name: self._redis.register_script(text) for name, text in _read_scripts()
        }
        self._watchers: list[Watcher] = []
        self._closed = threading.Event()
        self._check_server()

    def _check_server(self) -> None:
        with self._errors():
            if (found := self._redis.get(_PREFIX + "format")) is None:
                self._redis.set(_PREFIX + "format", FORMAT_VERSION, nx=True)
            elif found != b"%d" % FORMAT_VERSION:
                raise format_error(found.decode(errors="replace"))
            info = self._redis.info()
        if int(str(info["redis_version"]).partition(".")[0]) < 7:
            raise StoreError(f"Redis at {self._address} is version {info['redis_version']}. Use 7 or later.")
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            log.warning("Redis may evict parts of sessions. Set its maxmemory-policy to noeviction.")
        if not info.get("aof_enabled", True):
            log.warning("Redis will lose recent inputs if it restarts. Set its appendonly to yes.")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except redis.OutOfMemoryError as error:
            raise StoreFull("Redis is full. Delete sessions, or raise its maxmemory.") from error
        except redis.RedisError as error:
            raise StoreError(
                f"Redis at {self._address} cannot be used ({str(error).rstrip('.')}). "
                "Check that it is running, and the store's URL."
            ) from error

    def _run(self, script: str, session: str, *arguments: object, tenant: str | None = None) -> Any:
        keys = _SHARED_KEYS + [_key(session, part) for part in _SESSION_PARTS if session]
        if tenant is not None:
            keys.append(_tenant_key(tenant))
        with self._errors():
            reply = self._scripts[script](keys, (self._channel, session, *arguments))
        if reply == b"gone":
            raise SessionGone(session)
        if reply == b"lost":
            raise LeaseLost(session)
        return reply

    def ping(self) -> None:
        with self._errors():
            self._redis.ping()

    def watch(self, watcher: Watcher) -> None:
        self._watchers.append(watcher)
        if len(self._watchers) == 1:
            threading.Thread(target=self._subscribe, name="signals", daemon=True).start()

    def _subscribe(self) -> None:
        while not self._closed.is_set():
            try:
                with self._redis.pubsub() as subscription:
                    subscription.subscribe(self._channel)
                    self._listen(subscription)
            # Closing the pool under a blocked read surfaces as any of these.
            except (redis.RedisError, OSError, ValueError, AttributeError):
                self._closed.wait(RESUBSCRIBE_S)

    def _listen(self, subscription: Any) -> None:
        pinged = False
        while not self._closed.is_set():
            message = subscription.get_message(timeout=TIMEOUT_S)
            if message is None and pinged:
                return  # The connection died without a word.
            if pinged := message is None:
                subscription.ping()
            elif message["type"] != "pong":
                text = message["data"].decode() if message["type"] == "message" else "unknown "
                signal, _, session = text.partition(" ")
                for watcher in self._watchers:
                    watcher(cast(Signal, signal), session)

    def close(self) -> None:
        self._closed.set()
        self._redis.close()

    def create(self, head: Head, max_sessions: int) -> Created:
        fields = {name: _optional(value) for name, value in dataclasses.asdict(head).items()}
        pairs = chain.from_iterable(fields.items())
        reply = self._run("create", head.id, head.rank, max_sessions, *pairs, tenant=head.tenant)
        return cast(Created, reply.decode())

    def head(self, session: str) -> Head | None:
        with self._errors():
            fields = self._redis.hgetall(_key(session, "head"))
        return _head(fields) if fields else None

    def heads(self, tenant: str, before_rank: str | None, limit: int) -> list[Head]:
        with self._errors():
            start = f"({before_rank}" if before_rank else "+"
            pipeline = self._redis.pipeline(transaction=False)
            for rank in self._redis.zrevrangebylex(_tenant_key(tenant), start, "-", 0, limit):
                pipeline.hgetall(_key(rank.decode().partition("-")[2], "head"))
            return [_head(fields) for fields in pipeline.execute() if fields]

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

    def get(self, session: str, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        with self._errors():
            return self._redis.hmget(_key(session, table), keys) if keys else []

    def keys(self, session: str, table: Table) -> list[str]:
        with self._errors():
            return [key.decode() for key in self._redis.hkeys(_key(session, table))]

    def items(self, session: str, table: Table) -> dict[str, bytes]:
        with self._errors():
            return _with_text_keys(self._redis.hgetall(_key(session, table)))

    def swap(self, session: str, key: str, expected: bytes | None, new: bytes | None) -> bool:
        return bool(self._run("swap", session, key, *_flagged(expected), *_flagged(new)))

    def freeze(self, session: str, tables: Collection[Table]) -> Frozen:
        with self._errors():
            transaction = self._redis.pipeline().lrange(_key(session, "inbox"), 0, -1)
            for part in ("head", *tables):
                transaction.hgetall(_key(session, part))
            inbox, head, *contents = transaction.execute()
        if not head:
            raise SessionGone(session)
        return Frozen(_head(head), dict(zip(tables, map(_with_text_keys, contents), strict=True)), inbox)

    def stage(self, session: str, writes: Writes) -> None:
        self._run("stage", session, STAGING_S, *_flattened(writes))

    def append(self, session: str, entry: Entry, caps: Caps) -> Appended:
        about = map(_optional, (entry.run, entry.seq, entry.t, entry.name, int(entry.is_frame)))
        limits = caps.inbox_bytes, caps.all_inboxes_bytes, caps.stored_bytes, caps.behind_s, caps.ahead_s
        return cast(Appended, self._run("append", session, entry.data, *about, *limits).decode())

    def claim(self, lease_s: float) -> Lease | None:
        token = secrets.token_hex(8)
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
        fields, received = self._run("fetch", lease.session, lease.token, max_inputs, max_bytes)
        # Apart from the script, which would copy every input into Lua. The commit's fence covers the gap.
        with self._errors():
            inputs = (
                self._redis.lrange(_key(lease.session, "inbox"), 0, len(received) - 1) if received else []
            )
        waiting = [Waiting(data, int(stamp)) for data, stamp in zip(inputs, received, strict=False)]
        return _head(dict(zip(fields[::2], fields[1::2], strict=True))), waiting

    def commit(self, lease: Lease, commit: Commit) -> int:
        fence = lease.token, commit.expected_applied, commit.consumed, commit.last_received_us
        state = commit.progress, commit.attempts, "news" if commit.has_news else "applied"
        return int(self._run("commit", lease.session, *fence, *state, *_flattened(commit.writes)))


def _read_scripts() -> Iterator[tuple[str, str]]:
    prelude, *sections = (files(__package__) / "scripts.lua").read_text("utf-8").split("\n--- ")
    for section in sections:
        title, _, body = section.partition("\n")
        name, _, flags = title.partition(" ")
        yield name, f"#!lua{flags and ' flags=' + flags}\n{prelude}\n{body}"


def _key(session: str, part: str) -> str:
    return f"{_PREFIX}{{{session}}}:{part}"


def _tenant_key(tenant: str) -> str:
    return f"{_PREFIX}tenant:{tenant}"


def _optional(value: object) -> object:
    return "" if value is None else value


def _flagged(value: bytes | None) -> tuple[int, bytes]:
    return int(value is not None), value or b""


def _flattened(writes: Writes) -> Iterator[object]:
    for (table, key), value in writes.items():
        yield from (_TABLE_NUMBERS[table], key, *_flagged(value))


def _with_text_keys(fields: Mapping[bytes, bytes]) -> dict[str, bytes]:
    return {key.decode(): value for key, value in fields.items()}


def _head(fields: Mapping[bytes, bytes]) -> Head:
    return Head(
        id=fields[b"id"].decode(),
        tenant=fields[b"tenant"].decode(),
        created_at=float(fields[b"created_at"]),
        config=fields[b"config"],
        ttl_s=float(fields[b"ttl_s"]) if fields[b"ttl_s"] else None,
        progress=fields[b"progress"],
        clock=float(fields[b"clock"]) if fields[b"clock"] else None,
        **{name: int(fields[name.encode()]) for name in _COUNTS},
    )
