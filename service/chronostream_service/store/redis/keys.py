"""The names of the keys.

A script may touch only one slot of a cluster, and an append must both store an input and list its session as
ready. So sessions are hashed into partitions. Each partition is one slot, with its own lists of what is
ready, leased and due to expire.
"""

from itertools import count

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from chronostream_service.store.values import Table

PREFIX = "chronostream:"
FORMAT_KEY = PREFIX + "format"
PARTITIONS = 64
"""A mapper looks through all of them for work, so there are few. It is part of the stored format."""

SHARED_PARTS = ("due", "leases", "expiries", "totals", "upkeep")
SESSION_PARTS = ("head", "inbox", "stamps", *Table)


def partition_of(text: str) -> int:
    slot: int = key_slot(text.encode())
    return slot * PARTITIONS // REDIS_CLUSTER_HASH_SLOTS


def _evenly_spread_tags() -> list[str]:
    """Shards own ranges of slots, so with a tag in each range they get even shares of the partitions."""
    tags: dict[int, str] = {}
    candidates = (f"p{number}" for number in count())
    while len(tags) < PARTITIONS:
        tags.setdefault(partition_of(tag := next(candidates)), tag)
    return [tags[partition] for partition in range(PARTITIONS)]


_TAGS = _evenly_spread_tags()


def shared_key(partition: int, part: str) -> str:
    return f"{PREFIX}{{{_TAGS[partition]}}}:{part}"


def session_key(session: str, part: str) -> str:
    return shared_key(partition_of(session), f"session:{session}:{part}")


def tenant_key(partition: int, tenant: str) -> str:
    return shared_key(partition, f"tenant:{tenant}")


def script_keys(partition: int, session: str) -> list[str]:
    """In the order that scripts.lua takes them. With no session, the partition's alone."""
    own = [f"session:{session}:{part}" for part in SESSION_PARTS if session]
    return [shared_key(partition, part) for part in (*SHARED_PARTS, *own)]
