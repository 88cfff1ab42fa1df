"""What a release stored, kept as files, and put back into an empty store."""

from pathlib import Path

import msgpack
import redis
import zstandard

FOLDER = Path(__file__).parent
SQLITE_FILE = "chronostream.sqlite3"


def save(path, value):
    path.write_bytes(zstandard.compress(msgpack.packb(value), 19))


def load(path):
    return msgpack.unpackb(zstandard.decompress(path.read_bytes()))


def dump(settings):
    """Redis is dumped key by key, since an RDB file opens only in its own version of Redis or a later one."""
    if "data" in settings:
        return {path.name: path.read_bytes() for path in settings["data"].glob(SQLITE_FILE + "*")}
    with redis.Redis.from_url(settings["store"], protocol=2) as client:
        readers = {
            b"string": client.get,
            b"hash": client.hgetall,
            b"list": lambda key: client.lrange(key, 0, -1),
            b"zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)),
        }
        return [(key, client.type(key), readers[client.type(key)](key)) for key in sorted(client.keys())]


def restore(settings, contents):
    if "data" in settings:
        settings["data"].mkdir()
        for name, data in contents.items():
            (settings["data"] / name).write_bytes(data)
        return
    with redis.Redis.from_url(settings["store"], protocol=2) as client:
        writers = {
            b"string": client.set,
            b"hash": lambda key, fields: client.hset(key, mapping=fields),
            b"list": lambda key, entries: client.rpush(key, *entries),
            b"zset": client.zadd,
        }
        for key, kind, value in contents:
            writers[kind](key, value)
