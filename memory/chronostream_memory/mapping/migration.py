"""Taking format 1's one origin, its ground, its floor map and its retained keyframes into the atlas."""

from collections.abc import Iterable, Mapping

import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Ints, vec3
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.codec import decode, encode
from chronostream_memory.graph.inputs import MAIN, Frame
from chronostream_memory.graph.model import Ground
from chronostream_memory.graph.profiles import Profile
from chronostream_memory.graph.snapshot import FloorTileKey
from chronostream_memory.mapping import fusion
from chronostream_memory.mapping.format_1 import FloorMap
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.mapping.tiles import BLANK, SIDE, Tiles
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.atlas import OriginState
from chronostream_memory.tracking.state.fold_state import FoldState

_FLOOR_RECORD = "tile/"
_SUBMAP_TILES = 4
_RIGID_M2 = 1e-6


class _Ledger(msgspec.Struct):
    client_from_map: Transform
    declared_from_map: Transform
    ground: Ground | None = None
    ground_weight: float = 0.0


def unmigrated(records: Mapping[str, bytes]) -> dict[str, bytes]:
    """The records that `migrate` needs. None, once it has run."""
    if records.get("ledger", b"")[:1] != b"\x01":
        return {}
    return {key: data for key, data in records.items() if key == "ledger" or key.startswith(_FLOOR_RECORD)}


def floor_records(tiles: Mapping[FloorTileKey, bytes]) -> dict[str, bytes]:
    """Records that put these tiles in place of the floor map's own. An empty tile is none."""
    return {f"{_FLOOR_RECORD}{x},{y}": encode(data) for (x, y), data in tiles.items()}


def migrate(
    state: FoldState, submaps: Submaps, records: Mapping[str, bytes], keyframes: Iterable[Frame]
) -> None:
    """As part of an input's change, since readers are to hear of it."""
    old = decode(records["ledger"], _Ledger)
    _take_origin(state, old)
    tiles = {}
    for key, data in records.items():
        if key != "ledger":
            x, y = key.removeprefix(_FLOOR_RECORD).split(",")
            state.atlas.discard(key)
            if tile := decode(data, bytes):
                tiles[int(x), int(y)] = tile
    if tiles and old.ground:
        _take_surfaces(state, submaps, FloorMap(tiles, old.ground.z_m), _Replay(keyframes, state.profile))


def _take_origin(state: FoldState, old: _Ledger) -> None:
    atlas = state.atlas
    origin = OriginState(MAIN, atlas.add_map(), old.client_from_map, old.declared_from_map)
    origin.placed = bool(state.tracks or state.cameras or state.ledger.gripper)
    atlas.origins[MAIN] = origin
    atlas.maps[0].ground = state.change.ground = old.ground
    atlas.maps[0].ground_weight = old.ground_weight
    atlas.touch("origin", MAIN)
    state.enter(origin)
    state.publish_origins()


class _Replay:
    """What some keyframes show, fused in the map frame."""

    def __init__(self, keyframes: Iterable[Frame], profile: Profile) -> None:
        self._tiles: dict[tuple[int, ...], bytes] = {}
        voxel_m, in_place = profile.mapping.cell_m, np.eye(4)
        for frame in yielding(keyframes):
            if view := DepthView.of(frame, in_place, profile, None):
                scan = fusion.Scan.of(view, voxel_m, frame.color.rgb if frame.color else None)
                fusion.fuse(scan, tiles := self.tiles(scan.keys(in_place, voxel_m)), in_place, voxel_m)
                for key, row in zip(tiles.keys.tolist(), tiles.rows, strict=True):
                    if (tile := row.tobytes()) != BLANK:
                        self._tiles[tuple(key)] = tile

    def keys(self) -> Ints:
        return np.array(list(self._tiles), np.int64).reshape(-1, 3)

    def tiles(self, keys: Ints) -> Tiles:
        return Tiles.of(keys, [self._tiles.get(tuple(key), BLANK) for key in keys.tolist()])


def _take_surfaces(state: FoldState, submaps: Submaps, floor: FloorMap, replay: _Replay) -> None:
    assert state.ground_z_m is not None
    keys, tile_m = np.unique(np.concatenate([floor.keys(0), replay.keys()]), axis=0), SIDE * submaps.voxel_m
    _, groups = np.unique(keys[:, :2] // _SUBMAP_TILES, axis=0, return_inverse=True)
    for id in range(groups.max() + 1):
        own = keys[groups == id]
        anchor = vec3([*(own[:, :2].mean(axis=0) + 0.5) * tile_m, state.ground_z_m + tile_m])
        begun = submaps.begin(replace(floor.submap, id=id), anchor, state.t)
        begun.odometer_m = 0.0
        submaps.write(begun, _combined(floor, replay.tiles(own)))
        submaps.link(0, id, _RIGID_M2)


def _combined(floor_map: FloorMap, seen: Tiles) -> Tiles:
    """Keyframes have the colours, the finer surfaces and the true free space, but may have been thinned out.
    The floor map took in every frame, so it has the last word on what came and what went. Its free space is
    a guess, which could refute a right alignment, so it is kept only where no keyframe saw any."""
    floor = floor_map.tiles(0, seen.keys)
    gone = seen.occupied & floor_map.vacant(seen.keys) & ~fusion.dilated(floor.occupied)
    fine = seen.occupied & ~gone
    seen.occupied[:] = fine | (floor.occupied & ~fusion.dilated(fine))
    guessed = np.where(seen.free == 0, floor.free, floor.free & gone)
    seen.free[:] = (seen.free | guessed) & ~seen.occupied
    return seen
