"""Where everything is kept: Redis for a deployment, SQLite for one process, and blobs beside either."""

from chronostream_service.settings import Settings
from chronostream_service.store.blobs import open_blobs
from chronostream_service.store.interface import Store


def open_store(settings: Settings) -> Store:
    """Raises StoreError with the cause and the fix."""
    blobs = open_blobs(settings.blobs) if settings.blobs else None
    if settings.store:
        from chronostream_service.store.redis.store import RedisStore

        return RedisStore(settings.store.get_secret_value(), blobs)
    from chronostream_service.store.sqlite.store import SqliteStore

    return SqliteStore(settings.data / "chronostream.sqlite3", blobs)
