"""What a crash of Redis can lose."""

import random
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import redis

from chronostream_lab.bench.processes import RedisServer
from chronostream_service.settings import GIB, KIB
from chronostream_service.store.redis.store import RedisStore
from chronostream_service.store.values import Caps, Entry, Head, StoreError

INPUT_BYTES = 20 * KIB
INPUTS_PER_SECOND = 240
SYNC_TIMEOUT_MS = 4000

_CAPS = Caps(GIB, GIB, GIB)


@dataclass(frozen=True)
class Durability:
    appendfsync: str
    crashes: int
    acknowledged: int
    lost_to_kill: int
    """Acknowledged inputs that were gone after `kill -9` and a restart."""
    unsynced_s: float | None
    """The longest that a write took to reach the disk, which a power cut would lose. Needs Redis 7.2."""


def measure_durability(program: str, folder: Path, appendfsync: str, crashes: int, seed: int) -> Durability:
    rng, acknowledged, lost, waits_s = random.Random(seed), 0, 0, []
    (folder := folder / f"redis-{appendfsync}").mkdir()
    with RedisServer(program, folder, appendfsync) as server, closing(RedisStore(server.url)) as store:
        for crash in range(crashes):
            writer = _Writer(store, f"crash{crash}")
            writer.start()
            waits_s += [_sync_wait_s(server.url) for _ in range(2)]
            time.sleep(rng.uniform(0.1, 1.0))
            server.kill()
            writer.join()
            server.restart()
            head = store.head(writer.session)
            acknowledged += writer.acknowledged
            lost += max(0, writer.acknowledged - (head.appended if head else 0))
            store.delete(writer.session)
    unsynced_s = max((round(wait_s, 3) for wait_s in waits_s if wait_s is not None), default=None)
    return Durability(appendfsync, crashes, acknowledged, lost, unsynced_s)


class _Writer(threading.Thread):
    """Appends until the store fails."""

    def __init__(self, store: RedisStore, session: str) -> None:
        super().__init__(daemon=True)
        self.session = session
        self.acknowledged = 0
        self._store = store
        store.create(Head(session, "chaos", time.time(), b""), max_sessions=10)

    def run(self) -> None:
        with suppress(StoreError):
            while self._store.append(self.session, Entry(bytes(INPUT_BYTES)), _CAPS) == "stored":
                self.acknowledged += 1
                time.sleep(1 / INPUTS_PER_SECOND)


def _sync_wait_s(url: str) -> float | None:
    with redis.Redis.from_url(url, single_connection_client=True) as client, suppress(redis.ResponseError):
        client.incr("probe")
        acknowledged_at = time.monotonic()
        client.waitaof(1, 0, SYNC_TIMEOUT_MS)
        return time.monotonic() - acknowledged_at
    return None
