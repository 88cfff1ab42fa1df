"""Where everything is kept: Redis for a deployment, SQLite for one process."""

from pathlib import Path

from chronostream_service.store.interface import Store


def open_store(redis_url: str | None, data_dir: Path) -> Store:
    """Raises StoreError with the cause and the mend."""
    if redis_url:
        from chronostream_service.store.redis import RedisStore

        return RedisStore(redis_url)
    from chronostream_service.store.sqlite import SqliteStore

    return SqliteStore(data_dir / "chronostream.sqlite3")
