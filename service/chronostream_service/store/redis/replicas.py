"""Waiting until a replica has what a primary has."""

import logging
import math
import time

from chronostream_service.store.redis.topology import Ask, Topology
from chronostream_service.store.values import StoreError

WAIT_S = 4.0
"""Less than a socket's timeout."""

# WAIT covers what was replicated up to its own connection's last write, so there has to be one.
_WRITE = "#!lua flags=allow-oom\nredis.call('HINCRBY', KEYS[1], 'waits', 1)"

log = logging.getLogger(__name__)


def parse_info(reply: bytes) -> dict[str, str]:
    pairs = (line.partition(":") for line in reply.decode(errors="replace").splitlines())
    return {name: value for name, _, value in pairs}


class Replicas:
    """A primary goes on alone once every replica is known to have failed, and until one is in step again.

    A replica that is only slow or cut off is waited for, since it could be promoted.
    """

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._accompanied_at: dict[str, float] = {}
        """By replication id, which is new at each promotion and restart."""
        self._alone: set[str] = set()

    def are_awaited(self, ask: Ask, address: tuple[str, int]) -> bool:
        info = parse_info(ask("INFO", "replication"))
        if info.get("role") != "master":
            raise StoreError("Redis is a read-only replica. Give the store's URL as that of its primary.")
        id = info.get("master_replid", "")
        if any("state=online" in value for value in info.values()):
            self._accompanied_at[id] = time.monotonic()
            self._alone.discard(id)
        elif id not in self._alone and not self._topology.may_be_replaced(
            ask, address, self._accompanied_at.get(id, -math.inf)
        ):
            self._alone.add(id)
            if id in self._accompanied_at:
                log.warning("Redis at %s:%d has lost its replicas. Acks now rest on it alone.", *address)
        return id not in self._alone

    def wait(self, ask: Ask, address: tuple[str, int], totals_key: str) -> None:
        if self.are_awaited(ask, address):
            ask("EVAL", _WRITE, 1, totals_key)
            if not ask("WAIT", 1, round(WAIT_S * 1000)):
                raise StoreError(
                    f"No replica of Redis has confirmed its writes within {WAIT_S:g} s. Check the replicas."
                )
