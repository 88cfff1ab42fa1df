"""Round trips to one Redis.

redis-py opens the connections and parses the replies. Its client and pool are left out: their bookkeeping
costs several times the CPU of a call, and every frame makes three calls.
"""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from chronostream_service.store.values import StoreError, StoreFull

TIMEOUT_S = 5.0
MAX_CONNECTIONS = 128
READ_BYTES = 256 * 1024
"""A usual frame arrives in one read."""
RESUBSCRIBE_S = 0.5

Argument: TypeAlias = str | bytes | int | float
Command: TypeAlias = tuple[Argument, ...]

_pack = cast(Callable[[Command], bytes], hiredis.pack_command)


class Link:
    """Safe from any thread. It never retries: only a caller knows whether its write may happen twice."""

    def __init__(self, url: str) -> None:
        try:
            self._settings = redis.ConnectionPool.from_url(
                url,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                socket_read_size=READ_BYTES,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
        except ValueError:
            raise StoreError("The store's URL is not one of Redis. Give redis://HOST:PORT.") from None
        options = self._settings.connection_kwargs
        self.address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        self.database = options.get("db", 0)
        self._opened: list[Any] = []
        self._idle: list[Any] = []
        # A semaphore, in effect. `threading`'s own is written in Python, and many times slower.
        self._permits: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(MAX_CONNECTIONS):
            self._permits.put(None)
        self._closed = threading.Event()

    def call(self, *command: Argument) -> Any:
        return self.pipeline(command)[0]

    def transaction(self, *commands: Command) -> list[Any]:
        """Nothing comes between them. One that fails does not undo the others."""
        replies: list[Any] = self.pipeline(("MULTI",), *commands, ("EXEC",))[-1]
        for reply in replies:
            if isinstance(reply, redis.RedisError):
                raise self._failure(reply) from reply
        return replies

    def pipeline(self, *commands: Command) -> list[Any]:
        """Their replies, in one round trip."""
        try:
            self._permits.get(timeout=TIMEOUT_S)
        except queue.Empty:
            raise self._failure(f"all {MAX_CONNECTIONS} connections are busy") from None
        try:
            return self._exchange(self._idle_connection(), commands)
        except redis.RedisError as error:
            raise self._failure(error) from error
        finally:
            self._permits.put(None)

    def _idle_connection(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_connection()

    def _new_connection(self) -> Any:
        self._opened.append(connection := self._settings.connection_class(**self._settings.connection_kwargs))
        return connection

    def _exchange(self, connection: Any, commands: Sequence[Command]) -> list[Any]:
        try:
            connection.connect()
            if _is_spoilt(connection):
                connection.disconnect()
            connection.send_packed_command([b"".join(map(_pack, commands))])
            return [connection.read_response() for _ in commands]
        except BaseException:
            connection.disconnect()  # A reply left unread would be taken for the next caller's.
            raise
        finally:
            self._idle.append(connection)

    def _failure(self, cause: redis.RedisError | str) -> StoreError:
        # The second is how Redis refuses a transaction that it had room to queue.
        if isinstance(cause, redis.OutOfMemoryError) or "because of: OOM" in str(cause):
            return StoreFull("Redis is full. Delete sessions, or raise its maxmemory.")
        return StoreError(
            f"Redis at {self.address} cannot be used ({str(cause).rstrip('.')}). "
            "Check that it is running, and the store's URL."
        )

    def subscribe(self, channels: Sequence[str], hear: Callable[[bytes | None], None]) -> None:
        """`hear` is given each message on a thread of its own, and None where some may have been missed."""
        arguments = self._new_connection(), channels, hear
        threading.Thread(target=self._stay_subscribed, args=arguments, name="signals", daemon=True).start()

    def _stay_subscribed(
        self, connection: Any, channels: Sequence[str], hear: Callable[[bytes | None], None]
    ) -> None:
        while not self._closed.is_set():
            try:
                connection.send_command("SUBSCRIBE", *channels)
                for _ in channels:
                    connection.read_response()
                hear(None)
                self._listen(connection, hear)
            # Closing the connection under a blocked read surfaces as any of these.
            except (redis.RedisError, OSError, ValueError, AttributeError):
                self._closed.wait(RESUBSCRIBE_S)
            finally:
                connection.disconnect()

    def _listen(self, connection: Any, hear: Callable[[bytes | None], None]) -> None:
        while not self._closed.is_set():
            try:
                reply = connection.read_response(disconnect_on_error=False)
            except redis.TimeoutError:
                # If this goes unanswered too, the connection has died without a word.
                connection.send_command("PING")
                reply = connection.read_response()
            if reply[0] == b"message":
                hear(reply[2])

    def close(self) -> None:
        self._closed.set()
        for connection in self._opened:
            connection.disconnect()


def _is_spoilt(connection: Any) -> bool:
    """Whether Redis has closed it, or spoken on it, since it was last used."""
    try:
        return bool(connection.can_read())
    except redis.RedisError:
        return True
