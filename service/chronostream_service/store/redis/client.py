"""Commands to a partition's primary, with redis-py's errors as the store's, and a lasting subscription."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import redis
from redis.exceptions import AskError, MovedError, RedisClusterException, TryAgainError

from chronostream_service.store.redis import topology
from chronostream_service.store.redis.keys import PARTITIONS, shared_key
from chronostream_service.store.redis.replicas import Replicas
from chronostream_service.store.values import StoreError, StoreFull

RESHARDING_WAIT_S = 5.0
"""How long a command waits for its slot to finish moving."""
RETRY_S = 0.05
REFRESH_EVERY_S = 0.25
SLOW_SHARD_S = 1.5
"""A survey does without a shard that takes longer, so that the leases on the others are renewed in time."""
SURVEY_THREADS = 64
RESUBSCRIBE_S = 0.5

Argument: TypeAlias = str | bytes | int | float
Command: TypeAlias = Sequence[Argument]

_ERRORS = redis.RedisError, RedisClusterException
_CLOSED_UNDERFOOT = OSError, ValueError, AttributeError
"""What a blocked read raises when its pool is closed, as it is once its node has left the cluster."""
_REDIRECTS = MovedError, AskError, TryAgainError


@dataclass
class _Pin:
    """A thread's connection for a `replicated` block, from its first reply on."""

    partition: int
    connection: Any = None
    resources: ExitStack = field(default_factory=ExitStack)


class RedisClient:
    """Safe from any thread. It repeats only what Redis has turned away: a write must not happen twice."""

    def __init__(self, url: str) -> None:
        self._closed = threading.Event()
        self._local = threading.local()
        self._refreshing = threading.Lock()
        self._surveyors = futures.ThreadPoolExecutor(SURVEY_THREADS, "survey")
        self.is_disturbed = False
        """Set by each failure or redirection, after which signals may have been lost."""
        try:
            self._topology = topology.discover(url)
        except _ERRORS as error:
            raise _as_store_error(error) from None
        self._replicas = Replicas(self._topology)
        self.database = self._pool(0).connection_kwargs.get("db", 0)

    def _pool(self, partition: int) -> redis.ConnectionPool:
        return self._topology.pool(shared_key(partition, ""))

    @contextmanager
    def _store_errors(self) -> Iterator[None]:
        try:
            yield
        except _ERRORS as error:
            failure = _as_store_error(error)
            if not isinstance(failure, StoreFull):
                self._refresh_soon()
            raise failure from None

    def _refresh_soon(self) -> None:
        """On another thread, since the node that is asked may be one that hangs."""

        def refresh() -> None:
            try:
                with suppress(*_ERRORS):
                    self._topology.refresh()
                self._closed.wait(REFRESH_EVERY_S)
            finally:
                self._refreshing.release()

        self.is_disturbed = True
        if self._refreshing.acquire(blocking=False):
            threading.Thread(target=refresh, name="topology", daemon=True).start()

    def run(self, partition: int, *command: Argument) -> Any:
        return self._call(partition, [command])

    def run_untagged(self, command: str, key: str, *arguments: Argument) -> Any:
        """For a key that is in no partition."""
        with self._store_errors(), _borrowed(self._topology.pool(key)) as connection:
            return _ask(connection, command, key, *arguments)

    def attempt(self, partition: int, *command: Argument) -> str | None:
        """Gives Redis's refusal, if there is one."""
        with self._store_errors(), _borrowed(self._pool(partition)) as connection:
            (reply,) = _exchange(connection, [command])
        return str(reply) if isinstance(reply, Exception) else None

    def transact(self, partition: int, *commands: Command) -> list[Any]:
        replies: list[Any] = self._call(partition, [("MULTI",), *commands, ("EXEC",)])
        with self._store_errors():
            return _raising(replies)

    def _call(self, partition: int, commands: Sequence[Command]) -> Any:
        """Gives the last reply."""
        pin: _Pin | None = getattr(self._local, "pin", None)
        pin = pin if pin and pin.partition == partition else None
        deadline = time.monotonic() + RESHARDING_WAIT_S
        with self._store_errors():
            if pin and pin.connection:
                return _raising(_exchange(pin.connection, commands))[-1]
            while True:
                try:
                    with ExitStack() as resources:
                        connection = resources.enter_context(_borrowed(self._pool(partition)))
                        reply = _raising(_exchange(connection, commands))[-1]
                        if pin:
                            pin.connection, pin.resources = connection, resources.pop_all()
                        return reply
                except _REDIRECTS as redirect:
                    if time.monotonic() > deadline:
                        raise
                    self._follow(redirect)

    def _follow(self, redirect: redis.ResponseError) -> None:
        self.is_disturbed = True
        if isinstance(redirect, MovedError):
            self._topology.refresh(redirect)
        # A script's keys are only sure to be on one shard once their slot has moved whole.
        time.sleep(RETRY_S)

    @contextmanager
    def replicated(self, partition: int) -> Iterator[None]:
        """All of the block's commands go over one connection, so a failover within it cannot pass unseen."""
        if getattr(self._local, "pin", None):
            yield
            return
        pin = self._local.pin = _Pin(partition)
        try:
            yield
            if connection := pin.connection:
                with self._store_errors():
                    totals = shared_key(partition, "totals")
                    self._replicas.wait(partial(_ask, connection), _address(connection), totals)
        finally:
            self._local.pin = None
            pin.resources.close()

    def primaries(self) -> list[int]:
        """A partition on each."""
        with self._store_errors():
            return [partitions[0] for partitions in self._by_pool(range(PARTITIONS)).values()]

    def observe_replicas(self, partition: int) -> None:
        with self._store_errors(), _borrowed(self._pool(partition)) as connection:
            self._replicas.are_awaited(partial(_ask, connection), _address(connection))

    def gather(self, commands: Mapping[int, Command]) -> dict[int, Any]:
        """Runs a command that may be repeated in each of these partitions."""
        replies = self.survey(commands)
        return replies | {each: self.run(each, *commands[each]) for each in commands.keys() - replies.keys()}

    def survey(self, commands: Mapping[int, Command]) -> dict[int, Any]:
        """Likewise, but it leaves out the partitions that do not answer, unless none does."""
        with self._store_errors():
            shards = [
                partial(_pipeline, pool, {each: commands[each] for each in partitions})
                for pool, partitions in self._by_pool(list(commands)).items()
            ]
            replies = shards[0]() if len(shards) == 1 else self._side_by_side(shards)
            for moved in (reply for reply in replies.values() if isinstance(reply, MovedError)):
                self._topology.refresh(moved)
            failures = {each: reply for each, reply in replies.items() if isinstance(reply, Exception)}
            if (
                failures
                and len(failures) == len(replies)
                and not isinstance(failures[min(failures)], _REDIRECTS)
            ):
                raise failures[min(failures)]
        if failures or len(replies) < len(commands):
            self._refresh_soon()
        return {each: reply for each, reply in replies.items() if each not in failures}

    def _side_by_side(self, shards: Sequence[Callable[[], dict[int, Any]]]) -> dict[int, Any]:
        asked = [self._surveyors.submit(shard) for shard in shards]
        done, late = futures.wait(asked, SLOW_SHARD_S)
        if not done:  # Then it is this process that is slow.
            done, late = futures.wait(asked, topology.TIMEOUT_S)
        for future in late:
            future.cancel()
        return {each: reply for future in done for each, reply in future.result().items()}

    def _by_pool(self, partitions: Sequence[int]) -> dict[redis.ConnectionPool, list[int]]:
        grouped = defaultdict(list)
        for partition in partitions:
            grouped[self._pool(partition)].append(partition)
        return grouped

    def subscribe(self, channels: Sequence[str], hear: Callable[[bytes | None], None]) -> None:
        """`hear` is given each message on a thread of its own, and None where some may have been missed."""

        def stay_subscribed() -> None:
            while not self._closed.is_set():
                try:
                    self._listen(channels, hear)
                except (*_ERRORS, *_CLOSED_UNDERFOOT):
                    if not self._closed.wait(RESUBSCRIBE_S):
                        self._refresh_soon()

        threading.Thread(target=stay_subscribed, name="signals", daemon=True).start()

    def _listen(self, channels: Sequence[str], hear: Callable[[bytes | None], None]) -> None:
        # A cluster hands each message to all of its nodes, so any one will do.
        server: Any = redis.Redis(connection_pool=self._pool(0))
        with server.pubsub() as subscription:
            subscription.subscribe(*channels)
            while not self._closed.is_set():
                if (message := subscription.get_message(timeout=topology.TIMEOUT_S)) is None:
                    subscription.ping()
                    if (message := subscription.get_message(timeout=topology.TIMEOUT_S)) is None:
                        return  # The connection has died without closing.
                if message["type"] == "message":
                    hear(message["data"])
                elif message["type"] == "subscribe" and message["data"] == len(channels):
                    hear(None)

    def close(self) -> None:
        self._closed.set()
        self._surveyors.shutdown(wait=False, cancel_futures=True)
        self._topology.close()


@contextmanager
def _borrowed(pool: redis.ConnectionPool) -> Iterator[Any]:
    connection = pool.get_connection()
    try:
        yield connection
    finally:
        pool.release(connection)


def _exchange(connection: Any, commands: Sequence[Command]) -> list[Any]:
    """Redis's refusals are among the replies."""
    if not connection.is_connected:  # redis-py would connect anew, and perhaps to another primary.
        raise redis.ConnectionError("the connection was lost")
    packed = connection.pack_commands(commands)
    try:
        connection.send_packed_command(packed, check_health=False)
        return [_reply(connection) for _ in commands]
    except BaseException as error:
        connection.disconnect()  # Replies may still be on their way.
        if isinstance(error, _CLOSED_UNDERFOOT):
            raise redis.ConnectionError("the connection was closed") from error
        raise


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as refusal:
        return refusal


def _pipeline(pool: redis.ConnectionPool, commands: Mapping[int, Command]) -> dict[int, Any]:
    try:
        with _borrowed(pool) as connection:
            return dict(zip(commands, _exchange(connection, list(commands.values())), strict=True))
    except redis.RedisError as error:
        return dict.fromkeys(commands, error)


def _ask(connection: Any, *command: Argument) -> Any:
    return _raising(_exchange(connection, [command]))[0]


def _address(connection: Any) -> tuple[str, int]:
    return getattr(connection, "host", ""), getattr(connection, "port", 0)


def _raising(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return replies


def _as_store_error(error: Exception) -> StoreError:
    # The second is how Redis refuses a transaction that it had room to queue.
    if isinstance(error, redis.OutOfMemoryError) or "because of: OOM" in str(error):
        return StoreFull("Redis is full. Delete sessions, or raise its maxmemory.")
    if isinstance(error, _REDIRECTS):
        return StoreError("Redis is moving this session to another shard. Try again.")
    return StoreError(
        f"Redis cannot be used ({str(error).rstrip('.')}). Check that it is running, and the store's URL."
    )
