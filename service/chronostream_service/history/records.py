"""Resuming a session's fold from its records."""

from chronostream_memory import Memory
from chronostream_memory.mapping.tile_cache import TILE_RECORD
from chronostream_service.config import SessionConfig
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table

RECORDS_A_CALL = 1024


def load_memory(store: Store, session: str, config: SessionConfig, max_objects: int) -> Memory:
    """The surface map's tiles stay in the store until a camera comes near them."""
    keys, records = [key for key in store.keys(session, Table.RECORDS) if not key.startswith(TILE_RECORD)], {}
    for first in range(0, len(keys), RECORDS_A_CALL):
        batch = keys[first : first + RECORDS_A_CALL]
        found = zip(batch, store.get(session, Table.RECORDS, batch), strict=True)
        records.update({key: data for key, data in found if data})
    return Memory(
        config.profile,
        config.up,
        records=records,
        fetch=lambda keys: store.get(session, Table.RECORDS, keys),
        max_objects=max_objects,
    )
