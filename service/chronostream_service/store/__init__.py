"""Where everything is kept: Redis for a deployment, SQLite for one process."""

from chronostream_service.settings import Settings
from chronostream_service.store.interface import Store


def open_store(settings: Settings) -> Store:
    """Raises StoreError with the cause and the fix."""
    if settings.store:
        from chronostream_service.store.redis import RedisStore

        return RedisStore(settings.store.get_secret_value())
    from chronostream_service.store.sqlite import SqliteStore

    return SqliteStore(settings.data / "chronostream.sqlite3")
