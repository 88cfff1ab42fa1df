"""Building the surface map: which submap a camera adds to, and what its depth writes there."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.poses import Transform, invert, transform
from chronostream_memory.graph.model import Submap, TileKey
from chronostream_memory.mapping import fusion
from chronostream_memory.mapping.fusion import Scan
from chronostream_memory.mapping.surface_map import FREE, SurfaceMap
from chronostream_memory.mapping.tile_cache import TileCache
from chronostream_memory.mapping.tiles import Tiles, decompress, digest
from chronostream_memory.tracking.state.atlas import SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState

RADIUS_VOXELS = 50
"""So far from where a submap began, a camera goes on in another. Less holds less drift, and stores more."""
TIE_VOXELS = 160
"""After so much travel, a camera's poses may have drifted from a submap that it has left."""
CROWD = 6
"""Where so many submaps began, a camera adds to one of them, though it is not known to agree with it."""
UNTIED_VARIANCE_M2 = 100.0

_CLEARANCE_VOXELS = 2 * np.array([(0, 0, 0), *np.eye(3), *-np.eye(3)])


class Submaps:
    def __init__(self, state: FoldState, tiles: TileCache) -> None:
        self._state, self._atlas, self._tiles = state, state.atlas, tiles
        self.voxel_m = state.profile.mapping.cell_m

    def surfaces(self, submaps: Iterable[SubmapState]) -> SurfaceMap:
        return SurfaceMap([each.submap for each in submaps], self._tiles)

    def near(self, map: int, point: Vec3, radius_m: float) -> list[SubmapState]:
        """Those that began within a radius, nearest first."""
        found = [(math.dist(each.center, point), each.id, each) for each in self._atlas.submaps_of(map)]
        return [each for distance_m, _, each in sorted(found) if distance_m < radius_m]

    def in_view(self, scan: Scan) -> list[SubmapState]:
        x, y, z = scan.map_from_camera[:3, 3].tolist()
        reach_m = 2 * self._state.profile.sensor.range_m + RADIUS_VOXELS * self.voxel_m
        near = self.near(self._state.origin.map, (x, y, z), reach_m)
        return [each for each in near if len(self._seen(scan, each))]

    def is_tied(self, submap: int | None) -> bool:
        return submap in self._state.origin.tied

    def tie(self, submaps: Iterable[SubmapState]) -> None:
        """The current origin's poses agree with these."""
        for each in submaps:
            self._state.origin.tied[each.id] = each.odometer_m = self._state.ledger.odometer_m
            self._atlas.touch("submap", each.id)

    def untie_distant(self) -> None:
        origin, since_m = self._state.origin, self._state.ledger.odometer_m - TIE_VOXELS * self.voxel_m
        origin.tied = {id: at_m for id, at_m in origin.tied.items() if at_m > since_m}

    def lie_round_a_loop(self, submaps: Sequence[SubmapState]) -> bool:
        """Whether these were left long ago, and no link of the pose graph joins them to the tied ones."""
        tied, since_m = self._state.origin.tied, self._state.ledger.odometer_m - TIE_VOXELS * self.voxel_m
        neighbours = {id for each in tied for id in self._atlas.submaps[each].links}
        return bool(tied) and not any(
            each.odometer_m > since_m or each.id in neighbours or tied.keys() & each.links for each in submaps
        )

    def link(self, first: int, second: int, variance_m2: float) -> None:
        if first != second:
            links = self._atlas.submaps[max(first, second)].links
            links[min(first, second)] = min(variance_m2, links.get(min(first, second), math.inf))
            self._atlas.touch("submap", max(first, second))

    def choose(self, camera: CameraState, position: Vec3, t: float, *, apart: bool) -> SubmapState:
        """The submap that a camera is to add to. `apart`: its pose is in doubt, so it goes back to none."""
        origin, radius_m = self._state.origin, RADIUS_VOXELS * self.voxel_m
        last = origin.submap if camera.submap is None else camera.submap
        near = self.near(origin.map, position, radius_m)
        usable = [each for each in near if self.is_tied(each.id) and (each.id == last or not apart)] or (
            near if len(near) >= CROWD and not apart else []
        )
        chosen = next((each for each in usable if each.id == last), usable[0] if usable else None)
        if chosen is None:
            chosen = self.begin(
                Submap(len(self._atlas.submaps), origin.map, Transform(), self.voxel_m), position, t
            )
            if origin.last_break:
                origin.last_break.submaps.append(chosen.id)
        if last is not None and last != chosen.id:
            drift_m = self._state.profile.sensor.drift_per_m * radius_m
            self.link(last, chosen.id, drift_m**2 if self.is_tied(last) else UNTIED_VARIANCE_M2)
        camera.submap = origin.submap = chosen.id
        chosen.last_t = max(chosen.last_t, t)
        self.tie([chosen])
        return chosen

    def begin(self, submap: Submap, anchor: Vec3, t: float) -> SubmapState:
        begun = self._atlas.submaps[submap.id] = SubmapState(
            submap, anchor, t, t, self._state.ledger.odometer_m
        )
        self.revise(begun, submap)
        return begun

    def revise(self, own: SubmapState, submap: Submap) -> None:
        own.submap, change = submap, self._state.change
        change.submaps = (*(each for each in change.submaps if each.id != submap.id), submap)
        self._atlas.touch("submap", submap.id)

    def fuse(self, scan: Scan, into: SubmapState, overlapping: Iterable[SubmapState]) -> int:
        """Adds a scan to one submap, and takes what it sees through out of others. Counts the new tiles."""
        pose = invert(into.submap.map_from_submap.matrix)
        before = self._tiles.tiles(into.id, scan.keys(pose, self.voxel_m))
        fusion.fuse(scan, after := before.copy(), pose, self.voxel_m)
        if self._state.postdates(into.last_t):  # A late scan fills only what is unknown.
            known = before.occupied | before.free
            after.occupied[:] = before.occupied | (after.occupied & ~known)
            after.free[:] = before.free | (after.free & ~known)
        written = self.write(into, after[fusion.has_news(before, after)])
        for other in overlapping:
            if other is not into and not self._state.postdates(other.last_t):
                before = self._tiles.tiles(other.id, self._seen(scan, other))
                fusion.carve(
                    scan, after := before.copy(), invert(other.submap.map_from_submap.matrix), self.voxel_m
                )
                self.write(other, after[fusion.has_losses(before, after)])
        return written

    def outdate(self, older: Sequence[SubmapState], newer: SurfaceMap) -> None:
        """Takes out of some submaps what a newer map has seen through."""
        for own in older:
            tiles = self._tiles.tiles(own.id, self._tiles.keys(own.id))
            cells, before = tiles.cells(tiles.occupied), tiles.copy()
            points = transform(own.submap.map_from_submap.matrix, (cells + 0.5) * self.voxel_m)
            suspect = newer.states(points) == FREE
            around = newer.states(points[suspect] + _CLEARANCE_VOXELS[:, None] * self.voxel_m)
            tiles.set(cells[suspect][(around.reshape(len(_CLEARANCE_VOXELS), -1) == FREE).all(axis=0)], FREE)
            self.write(own, tiles[fusion.has_losses(before, tiles)])

    def overwrite(self, stored: Mapping[TileKey, bytes]) -> None:
        for (submap, *key), data in sorted(stored.items()):
            self.write(self._atlas.submaps[submap], Tiles.of(np.array([key]), [decompress(data)]))

    def write(self, own: SubmapState, tiles: Tiles) -> int:
        if stored := self._tiles.put(own.id, tiles):
            self._state.change.voxels += tuple(stored.items())
            self.revise(own, replace(own.submap, digest=digest(own.submap.digest, stored.values())))
        return len(stored)

    def _seen(self, scan: Scan, own: SubmapState) -> np.ndarray:
        keys = self._tiles.keys(own.id)
        return keys[scan.sees(keys, invert(own.submap.map_from_submap.matrix), self.voxel_m)]
