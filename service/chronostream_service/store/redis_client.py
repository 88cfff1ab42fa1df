"""redis-py as the store uses it: its settings, its errors as the store's, and a lasting subscription."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from chronostream_service.store.values import StoreError, StoreFull

TIMEOUT_S = 5.0
MAX_CONNECTIONS = 128
READ_BYTES = 256 * 1024
"""A usual frame arrives in one read."""
RESUBSCRIBE_S = 0.5


class RedisClient:
    """Safe from any thread. It never retries: only a caller knows whether its write may happen twice."""

    def __init__(self, url: str) -> None:
        try:
            pool = redis.BlockingConnectionPool.from_url(
                url,
                max_connections=MAX_CONNECTIONS,
                timeout=TIMEOUT_S,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                socket_read_size=READ_BYTES,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
        except ValueError:
            raise StoreError("The store's URL is not one of Redis. Give redis://HOST:PORT.") from None
        options = pool.connection_kwargs
        self.address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        self.database = options.get("db", 0)
        self._redis: Any = redis.Redis.from_pool(pool)
        self._closed = threading.Event()

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        """Gives the `redis.Redis`, and raises StoreError in place of its errors."""
        try:
            yield self._redis
        except redis.RedisError as error:
            # The second is how Redis refuses a transaction that it had room to queue.
            if isinstance(error, redis.OutOfMemoryError) or "because of: OOM" in str(error):
                raise StoreFull("Redis is full. Delete sessions, or raise its maxmemory.") from error
            # A pipeline quotes the command that failed, which may hold a client's data.
            cause = str(error).rpartition("of pipeline caused error: ")[2].rstrip(".")
            raise StoreError(
                f"Redis at {self.address} cannot be used ({cause}). Check that it is running, and the "
                "store's URL."
            ) from None

    def subscribe(self, channels: Sequence[str], hear: Callable[[bytes | None], None]) -> None:
        """`hear` is given each message on a thread of its own, and None where some may have been missed."""

        def stay_subscribed() -> None:
            while not self._closed.is_set():
                try:
                    self._listen(channels, hear)
                # Closing the pool under a blocked read surfaces as any of these.
                except (redis.RedisError, OSError, ValueError, AttributeError):
                    self._closed.wait(RESUBSCRIBE_S)

        threading.Thread(target=stay_subscribed, name="signals", daemon=True).start()

    def _listen(self, channels: Sequence[str], hear: Callable[[bytes | None], None]) -> None:
        with self._redis.pubsub() as subscription:
            subscription.subscribe(*channels)
            while not self._closed.is_set():
                if (message := subscription.get_message(timeout=TIMEOUT_S)) is None:
                    subscription.ping()
                    if (message := subscription.get_message(timeout=TIMEOUT_S)) is None:
                        return  # The connection has died without closing.
                if message["type"] == "message":
                    hear(message["data"])
                elif message["type"] == "subscribe" and message["data"] == len(channels):
                    hear(None)

    def close(self) -> None:
        self._closed.set()
        self._redis.close()
