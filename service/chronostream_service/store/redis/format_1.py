"""Moving the sessions of format 1, which had one set of shared keys, into partitions.

Keys are renamed, so nothing is copied. Each session moves in one script, so the migration may be interrupted,
and several processes may run it at once.
"""

from collections.abc import Iterator

from chronostream_service.store.redis.client import RedisClient
from chronostream_service.store.redis.keys import PREFIX, partition_of, session_key, shared_key, tenant_key
from chronostream_service.store.values import session_of

_PARTS = "head inbox stamps runs names documents records tail pages frame_index frames".split()  # noqa: SIM905
_DUE, _LEASES, _EXPIRIES, _TOTALS, _MAPPERS = (
    PREFIX + name for name in ("due", "leases", "expiries", "totals", "mappers")
)
_TENANTS = PREFIX + "tenant:"
_SCAN_KEYS = 10_000

_MOVE = """#!lua flags=allow-oom
local old_expiries, old_index, expiries, index, due, totals, old_head, head = unpack(KEYS, 1, 8)
local session, rank = unpack(ARGV)
local expiry, is_whole = redis.call('ZSCORE', old_expiries, session), redis.call('EXISTS', old_head) == 1
for i = 7, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
end
if expiry then redis.call('ZADD', expiries, expiry, session) end
redis.call('ZREM', old_expiries, session)
redis.call('ZREM', old_index, rank)
if not is_whole then return end
local tenant, waiting = unpack(redis.call('HMGET', head, 'tenant', 'inbox_bytes'))
redis.call('HSET', head, 'rank', rank, 'commits', 0)
redis.call('ZADD', index, 0, rank)
if (tonumber(waiting) or 0) > 0 then
  redis.call('ZADD', due, 0, session .. ' ' .. tenant)
  redis.call('HINCRBY', totals, 'backlog', waiting)
  redis.call('HINCRBY', totals, 'backlog:' .. tenant, waiting)
end
"""


def migrate(client: RedisClient) -> None:
    """For a single server, which is all that format 1 ran on."""
    for tenant in _tenants(client):
        for rank in client.run(0, "ZRANGE", _TENANTS + tenant, 0, -1):
            _move(client, session_of(rank.decode()), rank.decode(), tenant)
    for unfinished_import in client.run(0, "ZRANGE", _EXPIRIES, 0, -1):
        _move(client, unfinished_import.decode(), "", "")
    client.run(0, "UNLINK", _DUE, _LEASES, _TOTALS, _MAPPERS)


def has_sessions(client: RedisClient) -> bool:
    return any(_tenants(client, partition) for partition in client.primaries())


def _tenants(client: RedisClient, partition: int = 0) -> set[str]:
    def scan() -> Iterator[bytes]:
        cursor = None
        while cursor != b"0":
            cursor, keys = client.run(
                partition, "SCAN", cursor or 0, "MATCH", _TENANTS + "*", "COUNT", _SCAN_KEYS
            )
            yield from keys

    return {key.decode().removeprefix(_TENANTS) for key in scan()}


def _move(client: RedisClient, session: str, rank: str, tenant: str) -> None:
    partition = partition_of(session)
    keys = [_EXPIRIES, _TENANTS + tenant, shared_key(partition, "expiries"), tenant_key(partition, tenant)]
    keys += shared_key(partition, "due"), shared_key(partition, "totals")
    for part in _PARTS:
        keys += f"{PREFIX}{{{session}}}:{part}", session_key(session, part)
    client.run(0, "EVAL", _MOVE, len(keys), *keys, session, rank)
