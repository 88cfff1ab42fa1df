"""The fold's tiles: those lately used are at hand, and the rest stay in the caller's store."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from cachetools import LRUCache

from chronostream_memory.geometry.arrays import Ints
from chronostream_memory.graph import codec
from chronostream_memory.graph.model import TileKey
from chronostream_memory.mapping.tiles import BLANK, Tiles, compress, decompress

Fetch: TypeAlias = Callable[[Sequence[str]], Sequence[bytes | None]]
"""Reads back records that have been taken."""

TILE_RECORD = "voxels/"
"""How the keys of the records that may be left to `Fetch` begin."""
CACHED_TILES = 384
"""3.5 MB: what a camera sees of the few submaps that overlap it."""

_KEYS_RECORD = "tile_keys/"


class TileCache:
    def __init__(self, records: Mapping[str, bytes], fetch: Fetch | None) -> None:
        self._fetch = fetch
        self._keys: dict[int, Ints] = {
            int(name.removeprefix(_KEYS_RECORD)): codec.decode(data, np.ndarray)
            for name, data in records.items()
            if name.startswith(_KEYS_RECORD)
        }
        self._held = {name: data for name, data in records.items() if name.startswith(TILE_RECORD)}
        """The records that could not be fetched again."""
        self._recent: LRUCache[TileKey, bytes] = LRUCache(CACHED_TILES)
        self._unsaved: dict[str, bytes | None] = {}

    def keys(self, submap: int) -> Ints:
        return self._keys.get(submap, np.zeros((0, 3), np.int32))

    def tiles(self, submap: int, keys: Ints) -> Tiles:
        """Blank where the submap has none."""
        wanted: list[TileKey] = [(submap, x, y, z) for x, y, z in keys.tolist()]
        existing = [key for key, has in zip(wanted, self._has(submap, keys), strict=True) if has]
        found = {key: tile for key in existing if (tile := self._recent.get(key))}
        absent = {_record(key): key for key in existing if key not in found}
        stored = {name: self._held.get(name) for name in absent}
        if self._fetch and (far := [name for name, data in stored.items() if data is None]):
            stored.update(zip(far, self._fetch(far), strict=True))
        for name, key in absent.items():
            found[key] = self._recent[key] = decompress(codec.decode(stored[name] or b"", bytes))
        return Tiles.of(keys.astype(np.int64), [found.get(key, BLANK) for key in wanted])

    def put(self, submap: int, tiles: Tiles) -> dict[TileKey, bytes]:
        """Gives them as they are stored."""
        if len(new := tiles.keys[~self._has(submap, tiles.keys)]):
            self._keys[submap] = np.concatenate([self.keys(submap), new.astype(np.int32)])
            self._unsaved[f"{_KEYS_RECORD}{submap}"] = codec.encode(self._keys[submap])
        stored = {}
        for (x, y, z), row in zip(tiles.keys.tolist(), tiles.rows, strict=True):
            key = (submap, x, y, z)
            self._recent[key] = tile = row.tobytes()
            stored[key] = compress(tile)
            self._held[_record(key)] = self._unsaved[_record(key)] = codec.encode(stored[key])
        return stored

    def take_records(self) -> dict[str, bytes | None]:
        unsaved, self._unsaved = self._unsaved, {}
        if self._fetch:
            self._held.clear()
        return unsaved

    def _has(self, submap: int, keys: Ints) -> np.ndarray:
        own = set(map(tuple, self.keys(submap).tolist()))
        return np.array([tuple(key) in own for key in keys.tolist()], bool)


def _record(key: TileKey) -> str:
    return TILE_RECORD + ",".join(map(str, key))
