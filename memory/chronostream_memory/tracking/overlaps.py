"""How much of each sighting lies on each resting track, and how much of the track it takes in."""

from collections.abc import Iterable, Sequence

import msgspec

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Ints, Mask
from chronostream_memory.geometry.depth_test import NEARER, OUTSIDE, share_on_show
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking.depth_view import DepthView, Tests
from chronostream_memory.tracking.sightings import VOXEL_REACH, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

ON_IT = 0.6  # With this share of a surface on another, it is that surface. Less joins more neighbours.
ALL_ON_IT = 0.85  # And with this share, whatever its label.
_LEAST_IN_SIGHT = 0.2  # Of its surface: taking in less of a thing is not taking it all in.
_TOUCH = 0.8  # Points this many contact distances apart are the same point: it absorbs the pose's error.


class Overlap(msgspec.Struct):
    known: float  # The share of the sighting that lies on the track's surface.
    covered: float  # The share of the track's surface on show that the sighting takes in.
    again: Mask  # Those points of the track's.


class Overlaps:
    def __init__(
        self,
        state: FoldState,
        view: DepthView,
        tests: Tests,
        sightings: Iterable[Sighting],
        masks: Sequence[Mask | None],
    ) -> None:
        self._found: dict[int, dict[Track, Overlap]] = {}
        self._best: dict[Track, tuple[float, Sighting]] = {}
        contact_m = state.profile.contact_m
        for sighting in yielding(sightings):
            found = self._found[id(sighting)] = {}
            for track in state.near(sighting.box.center, sighting.box.radius_m + contact_m):
                test = tests.get(track.number)
                if test is None or test.empty or track.departure or track.presence.inferred:
                    continue
                reach_m = max(_TOUCH * contact_m, VOXEL_REACH * max(track.shape.voxel_m, sighting.voxel_m))
                known, _, again = surfaces.touching(sighting.surface, track.surface, reach_m)
                covered, mask = share_on_show(test.classes, again), masks[sighting.detections[0]]
                if known and sighting.region and track.identity.region and mask is not None:
                    covered, again = _under_mask(view, track, test.classes, mask, again, contact_m)
                found[track] = overlap = Overlap(known, covered, again)
                if track not in self._best or known + overlap.covered > self._best[track][0]:
                    self._best[track] = known + overlap.covered, sighting

    def of(self, sighting: Sighting) -> dict[Track, Overlap]:
        """For each resting track near it, by number."""
        return self._found[id(sighting)]

    def best_for(self, track: Track) -> Sighting:
        return self._best[track][1]

    def tracks(self) -> list[Track]:
        return sorted({track for found in self._found.values() for track in found}, key=lambda t: t.number)


def _under_mask(
    view: DepthView, track: Track, classes: Ints, mask: Mask, near: Mask, contact_m: float
) -> tuple[float, Mask]:
    """A large thing's points are far apart, so that much is near them. The mask says which are its own."""
    in_sight = (classes != OUTSIDE) & (classes != NEARER)
    again = near & in_sight
    if track.shape.voxel_m > _TOUCH * contact_m / 2:
        again &= mask[view.pixels_of(track.surface[:, :3], mask.shape)]
    return int(again.sum()) / max(int(in_sight.sum()), _LEAST_IN_SIGHT * len(classes)), again
