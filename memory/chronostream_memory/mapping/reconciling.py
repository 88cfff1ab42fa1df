"""After an alignment: what both sides saw becomes one, and what the newer side saw to be gone is gone."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry import surfaces
from chronostream_memory.graph.appearance import appearance_gap, size_ratio
from chronostream_memory.mapping.landmarks import MIN_OBSERVED
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, SurfaceMap
from chronostream_memory.tracking import lifecycle, visibility
from chronostream_memory.tracking.assignment import assign
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

SHARED_SURFACE = 0.4
"""Of either's surface: two tracks that share less, and are not concentric, are two things."""
MAX_APPEARANCE_GAP = 1.3
"""More than within one visit, since the light or the camera may be another."""
GLAZED, STILL_THERE = 0.35, 0.12
"""Shares of a surface: with more in free space, and less on a surface, its place is empty."""

_SIZE_RATIO = 1.7
_AROUND_VOXELS = np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1)])


def merge_doubles(state: FoldState, moved: Sequence[Track]) -> None:
    """Among the tracks that have just been moved and their new neighbours."""
    arrivals = {track.number for track in moved}
    pairs = {
        (min(track.number, other.number), max(track.number, other.number)): cost
        for track in moved
        for other in state.around(track, 2 * state.profile.contact_m)
        if other.number not in arrivals or other.presence.submap != track.presence.submap
        if (cost := _cost(state, track, other)) is not None
    }
    older, newer = (sorted({pair[end] for pair in pairs}) for end in (0, 1))
    for pair in assign(older, newer, lambda first, second: pairs.get((first, second))):
        if state.tracks.keys() >= set(pair):
            keep, drop = sorted((state.tracks[n] for n in pair), key=lambda t: (t.candidate, t.number))
            for camera, seen_as in drop.visibility.views.items():
                visibility.report(state, keep, camera, state.t, seen_as, in_sight=False)
            keep.see_occupied()
            lifecycle.merge(state, keep, drop)


def vacate_seen_through(
    state: FoldState, tracks: Sequence[Track], newer: SurfaceMap, suspected: bool = False
) -> None:
    """The tracker then finds each of these elsewhere, or declares it missing.

    `suspected`: a frame has shown each place empty, so the map need only bear that out.
    """
    for track in tracks:
        if not (track.confirmed and track.plainly_at_rest and track.shape.observed >= MIN_OBSERVED):
            continue
        points = track.surface[:, :3]
        states = newer.states(points + _AROUND_VOXELS[:, None] * newer.voxel_m).reshape(
            len(_AROUND_VOXELS), -1
        )
        # What lies next to its support agrees with the support.
        raised = points[:, 2] > track.box.bottom_m + 1.5 * newer.voxel_m
        through, there = (states == FREE).all(axis=0), (states[0] == OCCUPIED) & raised
        borne_out = suspected and (states[0] == FREE).mean() > max(GLAZED, 2 * there.mean())
        if borne_out or (through.mean() > GLAZED and there.mean() < STILL_THERE):
            track.see_empty(state.t, keyframe=True)
            track.vacate()


def _cost(state: FoldState, first: Track, second: Track) -> float | None:
    gap, profile = appearance_gap(state.profile, first, second), state.profile
    if first.gone or second.gone or gap > MAX_APPEARANCE_GAP:
        return None
    kin = max(first.share_of(second.label), second.share_of(first.label)) > SAME_LABEL
    same_size = 1 / _SIZE_RATIO < size_ratio(first.box, second.box) < _SIZE_RATIO
    radius_m = max(1.5 * profile.contact_m, first.shape.voxel_m, second.shape.voxel_m)
    shares = surfaces.touching(first.surface, second.surface, radius_m)[:2]
    apart_m = math.dist(first.box.center, second.box.center)
    concentric = same_size and apart_m < profile.contact_m + min(first.box.radius_m, second.box.radius_m) / 2
    if (kin and (concentric or max(shares) > SHARED_SURFACE)) or (
        concentric and min(shares) > SHARED_SURFACE
    ):
        return gap - sum(shares) - kin - concentric
    return None
