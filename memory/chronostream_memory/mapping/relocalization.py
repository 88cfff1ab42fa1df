"""Finding where an origin lies in another map, or where it has got to after a break in its poses."""

import numpy as np

from chronostream_memory.geometry.arrays import Pose, Vec3, vec3
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.mapping import matching, origins
from chronostream_memory.mapping.local_maps import LocalMaps, Window, resemblance
from chronostream_memory.mapping.verification import Evidence
from chronostream_memory.tracking.state.atlas import Match
from chronostream_memory.tracking.state.fold_state import FoldState

EVERY_S = 1.5
EAGER_ATTEMPTS, LATER_EVERY_S = 12, 10.0
"""An attempt costs a few tenths of a second, and a place that is new never matches."""
LIKELIEST_WINDOWS = 2
"""Each attempt tries these, and one of the rest in turn, so that its cost does not grow with the map."""
GROWTH = 1.1
"""A second match counts if it has this much more evidence than the first,"""
PATIENCE_S = 4.0
"""or if the first has stood for this long."""


def attempt(state: FoldState, local_maps: LocalMaps, position: Vec3) -> tuple[int, Pose] | None:
    """A map, and its frame from the current one's, once two attempts have agreed on them."""
    origin, atlas, search = state.origin, state.atlas, state.origin.search
    begun = origin.last_break.submaps if origin.last_break else []
    if (len(atlas.maps) == 1 and not begun) or not (search.news or search.match):
        return None
    in_use = origins.maps_in_use(state)
    lost = bool(begun) or origin.map != min(in_use, default=origin.map)
    every_s = EVERY_S if search.match or (lost and search.attempts < EAGER_ATTEMPTS) else LATER_EVERY_S
    search.t = state.t if search.t is None else search.t
    if state.t - search.t < every_s:
        return None
    search.t, search.news, search.attempts = state.t, 0, search.attempts + 1

    own = atlas.submaps_of(origin.map)
    if begun:
        here = local_maps.window(origin.map, position, [each for each in own if each.id in begun], rest=False)
        windows = local_maps.windows(origin.map, [each for each in own if each.id not in begun])
    else:
        here = local_maps.window(origin.map, position, own)
        windows = [
            w for map in in_use if map != origin.map for w in local_maps.windows(map, atlas.submaps_of(map))
        ]
    first, found = (
        search.match,
        _best(state, local_maps, here, _chosen(windows, here, search.match, search.attempts)),
    )
    search.match = None
    if found is None:
        return None
    window, evidence = found
    pose, voxel_m = evidence.target_from_source, state.profile.mapping.cell_m
    if not (
        first
        and first.map == window.map
        and matching.same_pose(first.map_from_own.matrix, pose, np.array(position), voxel_m)
    ):
        search.match = Match(state.t, window.map, Transform.of(pose), vec3(window.center), evidence.score)
    elif evidence.score < GROWTH * first.score and state.t - first.t < PATIENCE_S:
        search.match = first
    else:
        local_maps.release()
        return window.map, pose
    return None


def _chosen(windows: list[Window], here: Window, match: Match | None, turn: int) -> list[Window]:
    def rank(window: Window) -> tuple[bool, int]:
        return not (match and (match.map, match.at) == (window.map, window.center)), -resemblance(
            here, window
        )

    ranked = sorted(windows, key=rank)
    rest = ranked[LIKELIEST_WINDOWS:]
    return ranked[:LIKELIEST_WINDOWS] + ([rest[turn % len(rest)]] if rest else [])


def _best(
    state: FoldState, local_maps: LocalMaps, here: Window, windows: list[Window]
) -> tuple[Window, Evidence] | None:
    """In the oldest map that has one. A map's windows are rivals, but two maps may both hold the place."""
    source = local_maps.source(here) if windows else None
    for map in sorted({window.map for window in windows}):
        assert source
        found = [
            (window, evidence)
            for window in windows
            if window.map == map
            for evidence in matching.candidates(
                source, local_maps.target(window), state.profile.mapping.cell_m
            )
        ]
        best = matching.sole_best([evidence for _, evidence in found], source, state.profile.mapping.cell_m)
        if best and best.distinctive:
            return next(pair for pair in found if pair[1] is best)
    return None
