"""How much of each sighting lies on each resting track, and how much of the track it takes in."""

from collections.abc import Iterable

import msgspec

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Mask
from chronostream_memory.geometry.depth_test import share_on_show
from chronostream_memory.tracking.depth_view import Tests
from chronostream_memory.tracking.sightings import VOXEL_REACH, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

ON_IT = 0.6  # With this share of a surface on another, it is that surface. Less joins more neighbours.
_TOUCH = 0.8  # Points this many contact distances apart are the same point: it absorbs the pose's error.


class Overlap(msgspec.Struct):
    known: float  # The share of the sighting that lies on the track's surface.
    covered: float  # The share of the track's surface on show that the sighting takes in.
    again: Mask  # Those points of the track's.


class Overlaps:
    def __init__(self, state: FoldState, tests: Tests, sightings: Iterable[Sighting]) -> None:
        self._found: dict[int, dict[Track, Overlap]] = {}
        self._best: dict[Track, tuple[float, Sighting]] = {}
        contact_m = state.profile.contact_m
        for sighting in sightings:
            found = self._found[id(sighting)] = {}
            for track in state.near(sighting.box.center, sighting.box.radius_m + contact_m):
                test = tests.get(track.number)
                if test is None or test.empty or track.departure or track.presence.inferred:
                    continue
                reach_m = max(_TOUCH * contact_m, VOXEL_REACH * max(track.shape.voxel_m, sighting.voxel_m))
                known, _, again = surfaces.touching(sighting.surface, track.surface, reach_m)
                found[track] = overlap = Overlap(known, share_on_show(test.classes, again), again)
                if track not in self._best or known + overlap.covered > self._best[track][0]:
                    self._best[track] = known + overlap.covered, sighting

    def of(self, sighting: Sighting) -> dict[Track, Overlap]:
        """For each resting track near it, by number."""
        return self._found[id(sighting)]

    def best_for(self, track: Track) -> Sighting:
        return self._best[track][1]

    def tracks(self) -> list[Track]:
        return sorted({track for found in self._found.values() for track in found}, key=lambda t: t.number)
