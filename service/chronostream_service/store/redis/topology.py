"""Which server is a key's primary, by redis-py's three kinds of client."""

import time
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias
from urllib.parse import parse_qs, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import MovedError
from redis.retry import Retry

from chronostream_service.store.values import StoreError

TIMEOUT_S = 5.0
MAX_CONNECTIONS = 1024
"""To each server. A thread holds one at a time, and a process has fewer threads."""
READ_BYTES = 256 * 1024
"""A usual frame arrives in one read."""
SENTINEL_PORT = 26379
UNWATCHED_REPLICA_S = 60.0
"""With no Cluster or Sentinel to say that a replica has failed, it counts as alive for this long."""

Ask: TypeAlias = Callable[..., Any]
"""Runs a command on one server."""


class Topology(Protocol):
    def pool(self, key: str) -> redis.ConnectionPool:
        """Of connections to the primary that has this key."""

    def refresh(self, moved: MovedError | None = None) -> None:
        """Looks again who the primaries are."""

    def may_be_replaced(self, ask: Ask, address: tuple[str, int], last_replica_at: float) -> bool:
        """For a primary with no replica in step: whether one that lacks its writes could take its place.

        `last_replica_at` is when it was last seen with one, by `time.monotonic`.
        """

    def close(self) -> None: ...


def discover(url: str) -> Topology:
    """Raises redis-py's errors, and StoreError for a bad URL."""
    try:
        if urlsplit(url).scheme.endswith("+sentinel"):
            return _Sentinel(url)
        pool = redis.ConnectionPool.from_url(url, retry=_no_retry(), **_options())
    except ValueError:
        raise StoreError(
            "The store's URL is not one of Redis. Give redis://HOST:PORT, or redis+sentinel://HOST:PORT,…/NAME."
        ) from None
    info: Any = redis.Redis(connection_pool=pool).info()
    if info.get("redis_mode", info.get("server_mode")) == "sentinel":
        raise StoreError("The store's URL is a Sentinel's. Give it as redis+sentinel://HOST:PORT,…/NAME.")
    if not info.get("cluster_enabled"):
        return _Server(pool)
    pool.disconnect()
    return _Cluster(url)


class _Server(Topology):
    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool

    def pool(self, key: str) -> redis.ConnectionPool:
        return self._pool

    def refresh(self, moved: MovedError | None = None) -> None:
        pass

    def may_be_replaced(self, ask: Ask, address: tuple[str, int], last_replica_at: float) -> bool:
        return time.monotonic() - last_replica_at < UNWATCHED_REPLICA_S

    def close(self) -> None:
        self._pool.disconnect()


class _Cluster(Topology):
    def __init__(self, url: str) -> None:
        # The URL's host is asked again at each refresh, since it may be a name that outlives every address.
        self._cluster: Any = redis.RedisCluster.from_url(
            url, require_full_coverage=False, dynamic_startup_nodes=False, **_options()
        )

    def pool(self, key: str) -> redis.ConnectionPool:
        node = self._cluster.nodes_manager.get_node_from_slot(self._cluster.keyslot(key))
        pool: redis.ConnectionPool = self._cluster.get_redis_connection(node).connection_pool
        return pool

    def refresh(self, moved: MovedError | None = None) -> None:
        if moved:
            self._cluster.nodes_manager.move_slot(moved)
        else:
            self._cluster.nodes_manager.initialize(disconnect_startup_nodes_pools=False)

    def may_be_replaced(self, ask: Ask, address: tuple[str, int], last_replica_at: float) -> bool:
        replicas = ask("CLUSTER", "REPLICAS", ask("CLUSTER", "MYID"))
        return any(b"fail" not in line.split()[2].split(b",") for line in replicas)

    def close(self) -> None:
        self._cluster.close()


class _Sentinel(Topology):
    def __init__(self, url: str) -> None:
        """redis[s]+sentinel://[[USER]:PASSWORD@]HOST[:PORT],…/NAME[/DATABASE][?sentinel_password=…]"""
        parts = urlsplit(url)
        credentials, _, hosts = parts.netloc.rpartition("@")
        username, _, password = (unquote(part) or None for part in credentials.partition(":"))
        self._name, _, database = unquote(parts.path).strip("/").partition("/")
        addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
        if not self._name or not all(address.hostname for address in addresses):
            raise ValueError("a host or the name is missing")
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        tls: dict[str, Any] = {name: value for name, value in query.items() if name.startswith("ssl_")}
        options = _options()
        if parts.scheme.startswith("rediss"):
            options.update(tls, ssl=True)
        self._sentinel: Any = redis.Sentinel(
            [(address.hostname or "", address.port or SENTINEL_PORT) for address in addresses],
            sentinel_kwargs=options | {"password": query.get("sentinel_password")},
        )
        self._primary = self._sentinel.master_for(
            self._name,
            username=username,
            password=password,
            db=int(database or 0),
            retry=_no_retry(),
            **options,
        )

    def pool(self, key: str) -> redis.ConnectionPool:
        pool: redis.ConnectionPool = self._primary.connection_pool
        return pool

    def refresh(self, moved: MovedError | None = None) -> None:
        self._primary.connection_pool.get_master_address()

    def may_be_replaced(self, ask: Ask, address: tuple[str, int], last_replica_at: float) -> bool:
        is_deposed = self._primary.connection_pool.get_master_address() != address
        return is_deposed or bool(self._sentinel.discover_slaves(self._name))

    def close(self) -> None:
        self._primary.close()
        self._sentinel.close()


def _options() -> dict[str, Any]:
    return {
        "max_connections": MAX_CONNECTIONS,
        "socket_timeout": TIMEOUT_S,
        "socket_connect_timeout": TIMEOUT_S,
        "socket_read_size": READ_BYTES,
        "protocol": 2,
    }


def _no_retry() -> Retry:
    return Retry(NoBackoff(), 0)
