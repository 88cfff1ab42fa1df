"""Taking format 1's one origin, its ground and its floor map into the atlas."""

from collections.abc import Mapping

import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.codec import decode
from chronostream_memory.graph.inputs import MAIN
from chronostream_memory.graph.model import Ground
from chronostream_memory.mapping.format_1 import FloorMap
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.mapping.tiles import SIDE
from chronostream_memory.tracking.state.atlas import OriginState
from chronostream_memory.tracking.state.fold_state import FoldState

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
    return {key: data for key, data in records.items() if key == "ledger" or key.startswith("tile/")}


def migrate(state: FoldState, submaps: Submaps, records: Mapping[str, bytes]) -> None:
    """As part of an input's change, since readers are to hear of it."""
    atlas, old = state.atlas, decode(records["ledger"], _Ledger)
    origin = atlas.origins[MAIN] = OriginState(
        MAIN, atlas.add_map(), old.client_from_map, old.declared_from_map
    )
    atlas.maps[0].ground, atlas.maps[0].ground_weight, state.change.ground = (
        old.ground,
        old.ground_weight,
        old.ground,
    )
    origin.placed = bool(state.tracks or state.cameras or state.ledger.gripper)
    atlas.touch("origin", MAIN)
    state.enter(origin)
    state.publish_origins()
    tiles = {}
    for key, data in records.items():
        if key != "ledger":
            x, y = key.removeprefix("tile/").split(",")
            tiles[int(x), int(y)] = decode(data, bytes)
            atlas.discard(key)
    if not (tiles and old.ground):
        return
    floor = FloorMap(tiles, old.ground.z_m)
    keys, voxel_m = floor.keys(0), floor.submap.voxel_m
    _, groups = np.unique(keys[:, :2] // _SUBMAP_TILES, axis=0, return_inverse=True)
    for id in range(groups.max() + 1):
        own = keys[groups == id]
        middle = (own[:, :2].mean(axis=0) + 0.5) * SIDE * voxel_m
        begun = submaps.begin(
            replace(floor.submap, id=id), vec3([*middle, old.ground.z_m + SIDE * voxel_m]), state.t
        )
        begun.odometer_m = 0.0
        submaps.write(begun, floor.tiles(0, own))
        submaps.link(0, id, _RIGID_M2)
