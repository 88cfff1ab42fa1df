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
STAND_S = 4.0
"""A pose must be the only one left for this long, since the first corner of a look-alike may fit. Twice as
long, if an object speaks against it."""
GROWTH, SOON_S = 1.05, 0.5
"""One that has stood, and gains this much evidence at each attempt, is tried again so soon."""


def attempt(state: FoldState, local_maps: LocalMaps, position: Vec3) -> tuple[int, Pose] | None:
    """A map, and its frame from the current one's, once they have stood through several attempts."""
    origin, atlas, search = state.origin, state.atlas, state.origin.search
    begun = origin.last_break.submaps if origin.last_break else []
    if (len(atlas.maps) == 1 and not begun) or not (search.news or search.next_s):
        return None
    in_use = origins.maps_in_use(state)
    lost = bool(begun) or origin.map != min(in_use, default=origin.map)
    every_s = search.next_s or (EVERY_S if lost and search.attempts < EAGER_ATTEMPTS else LATER_EVERY_S)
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
    found = _best(state, local_maps, here, _chosen(windows, here, search.match, search.attempts))
    earlier, search.match, search.next_s = search.match, None, None
    if found is None or not _stands(state, earlier, *found, position):
        return None
    local_maps.release()
    return found[0].map, found[1].target_from_source


def _stands(
    state: FoldState, earlier: Match | None, window: Window, evidence: Evidence, position: Vec3
) -> bool:
    """Whether it is to be believed. If not yet, it is noted, with when to try it again."""
    search, pose, voxel_m = state.origin.search, evidence.target_from_source, state.profile.mapping.cell_m
    if earlier and not (
        earlier.map == window.map
        and matching.same_pose(earlier.map_from_own.matrix, pose, np.array(position), voxel_m)
    ):
        earlier = None
    since = earlier.t if earlier else state.t
    has_stood = state.t - since >= STAND_S * (2 if evidence.objects.conflict else 1)
    if has_stood and evidence.distinctive:
        return True
    search.match = Match(since, window.map, Transform.of(pose), vec3(window.center), evidence.score)
    if evidence.distinctive:
        search.next_s = EVERY_S
    elif earlier and evidence.score > GROWTH * earlier.score > 0:
        search.next_s = SOON_S if has_stood and evidence.constrained else EVERY_S
    return False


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
    """In the oldest map where one is distinctive, or else where there is one at all.

    A map's windows are rivals, but two maps may both hold the place.
    """
    source, fallback = local_maps.source(here) if windows else None, None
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
        chosen = next((pair for pair in found if pair[1] is best), None)
        if best and best.distinctive:
            return chosen
        fallback = fallback or chosen
    return fallback
