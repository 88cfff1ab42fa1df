"""Cutting the pieces that are matched out of the maps."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.model import NAMELESS, Object
from chronostream_memory.mapping.matching import LocalMap
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.mapping.surfels import Surfels
from chronostream_memory.tracking.state.atlas import SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

SOURCE_RANGES, TARGET_RANGES = 1.3, 2.0
"""How far each side reaches from its centre, in ranges of the sensor."""
MAX_REACH_VOXELS = 240
CACHED_TARGETS = 3

_STOREY_RANGES = 0.25


@dataclass(frozen=True)
class Window:
    """A part of a map, on one storey."""

    map: int
    center: Vec3
    submaps: Sequence[SubmapState]
    tracks: Sequence[Track]


class LocalMaps:
    def __init__(self, state: FoldState, submaps: Submaps) -> None:
        self._state, self._submaps, self._range_m = state, submaps, state.profile.sensor.range_m
        self._targets: LRUCache[Hashable, Surfels | None] = LRUCache(CACHED_TARGETS)

    def window(self, map: int, center: Vec3, among: Sequence[SubmapState], rest: bool = True) -> Window:
        """Of some submaps and their objects; with `rest`, of the objects that belong to no submap too."""
        reach_m, ids = TARGET_RANGES * self._range_m, {each.id for each in among}
        tracks = [
            track
            for track in self._state.near(center, reach_m, map)
            if track.confirmed and not (track.gone or track.departure or track.presence.inferred)
            if track.presence.submap in ids or (rest and track.presence.submap is None)
        ]
        return Window(
            map, center, [each for each in among if self._within(each.center, center, reach_m)], tracks
        )

    def windows(self, map: int, among: Sequence[SubmapState]) -> list[Window]:
        """Enough to cover a map, the latest visited first."""
        places = [each.center for each in sorted(among, key=lambda each: -each.last_t)]
        centers: list[Vec3] = []
        for place in places or [track.box.center for track in self._state.everything(map)]:
            if not any(self._within(place, center, self._range_m) for center in centers):
                centers.append(place)
        return [self.window(map, center, among) for center in centers]

    def source(self, window: Window) -> LocalMap:
        return LocalMap(np.array(window.center), self._surfels(window, SOURCE_RANGES), _objects(window))

    def target(self, window: Window) -> LocalMap:
        key = window.center, tuple(each.submap for each in window.submaps)
        if key not in self._targets:
            self._targets[key] = self._surfels(window, TARGET_RANGES)
        return LocalMap(np.array(window.center), self._targets[key], _objects(window))

    def release(self) -> None:
        self._targets.clear()

    def _surfels(self, window: Window, ranges: float) -> Surfels | None:
        surfaces = self._submaps.surfaces(window.submaps)
        reach_m = np.minimum(
            np.array([ranges, ranges, 0.6]) * self._range_m, MAX_REACH_VOXELS * self._submaps.voxel_m
        )
        return Surfels.of(surfaces, np.array(window.center), reach_m) if surfaces else None

    def _within(self, point: Vec3, center: Vec3, radius_m: float) -> bool:
        x, y, z = (abs(a - b) for a, b in zip(point, center, strict=True))
        return max(x, y) < radius_m and z < _STOREY_RANGES * self._range_m


def resemblance(first: Window, second: Window) -> int:
    """How many objects of a kind and colour they have in common."""
    kinds = (Counter((track.label, track.color) for track in each.tracks) for each in (first, second))
    return (next(kinds) & next(kinds)).total()


def _objects(window: Window) -> list[Object]:
    """A region's shape word changes with the viewpoint, so it is no name to match by."""
    things = ((track.published(), track.identity.region and not track.labels) for track in window.tracks)
    return [replace(thing, label=NAMELESS) if is_a_shape else thing for thing, is_a_shape in things]
