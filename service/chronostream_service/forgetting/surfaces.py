"""The surface map's history, without the places and the times that are erased."""

from typing import cast

from msgspec.structs import replace

from chronostream_memory.graph.model import Observer, TileKey
from chronostream_memory.graph.snapshot import Change, FloorTileKey
from chronostream_memory.mapping.format_1 import FloorMap
from chronostream_memory.mapping.tiles import BLANK, SIDE, compress, digest, erased
from chronostream_service.forgetting.survey import Survey


class SurfaceRedactor:
    """Give it every change, in order. `salt` is unique to the request."""

    def __init__(self, survey: Survey, salt: str) -> None:
        self._survey, self._erasure, self._salt = survey, survey.erasure, salt.encode()
        self._submaps = dict(survey.submaps)
        self._told: dict[TileKey, bytes] = {}
        self.differing: dict[TileKey, bytes] = {}
        """The tiles that the redacted history now has otherwise than the true one."""
        self._told_floor: dict[FloorTileKey, bytes] = {}
        self.differing_floor: dict[FloorTileKey, bytes] = {}
        """Format 1's tiles that were last written in an erased time, as they were before it."""

    def redact(self, change: Change, observer: Observer | None = None) -> Change:
        """`observer` is the true change's. It dates a late frame, which is behind the clock."""
        # A region is given in the present frame, so each submap is taken where it lies last.
        for submap in change.submaps:
            self._submaps.setdefault(submap.id, submap)
        t = observer.t if observer else -float("inf") if change.clock is None else change.clock
        voxels = []
        for key, version in change.voxels:
            true = cast(bytes, version)
            if (left := self._left(key, true, t)) is None:
                self.differing[key] = self._told.get(key) or compress(BLANK)
                continue
            voxels.append((key, left))
            self._told[key] = self.differing[key] = left
            if left == true:
                del self.differing[key]
        for floor_key, data in change.tiles:
            if self._erasure.covers(t):
                self.differing_floor[floor_key] = self._told_floor.get(floor_key, b"")
            else:
                self._told_floor[floor_key] = data
                self.differing_floor.pop(floor_key, None)
        return replace(
            change,
            voxels=tuple(voxels),
            # Readers' caches are keyed by the digest, and other sessions may share the true one.
            submaps=tuple(replace(each, digest=digest(each.digest, [self._salt])) for each in change.submaps),
            tiles=tuple(tile for tile in change.tiles if not self._reaches_floor_tile(*tile, t)),
        )

    def _left(self, key: TileKey, data: bytes, t: float) -> bytes | None:
        submap = self._submaps[key[0]]
        return (
            None if self._erasure.covers(t) else erased(data, key, submap, self._survey.places(submap.map, t))
        )

    def _reaches_floor_tile(self, key: FloorTileKey, data: bytes, t: float) -> bool:
        """Format 1's tiles go whole."""
        side_m = SIDE * FloorMap({key: data}, 0.0).submap.voxel_m
        corners = (box.corners()[:, :2] // side_m for box in self._survey.places(0, t))
        return self._erasure.covers(t) or any(
            ((each.min(axis=0) <= key) & (key <= each.max(axis=0))).all() for each in corners
        )
