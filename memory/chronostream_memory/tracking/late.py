"""Late evidence, which tells of its own time and never overrules what has been seen since.

While a late input is folded, `FoldState` hides the tracks with newer evidence. So that it does not take
them for new things, its detections of them are dropped here.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.spatial_index import SpatialIndex
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

_SIZE_RATIO = 1.7  # Two boxes whose diagonals differ by more are not one whole thing.
_SAME_PLACE = 0.6  # Of the larger radius.


def superseded(state: FoldState, found: Sequence[tuple[str, Box]]) -> set[int]:
    """The places, among an input's labels and boxes, of those that have been seen again since."""
    if state.late_t is None or not found:
        return set()
    newer = [track for track in state.everything() if state.is_newer(track)]
    places = [(track, box) for track in newer for box in (track.box, *(r.box for r in track.presence.rests))]
    index = SpatialIndex()
    for number, (_, place) in yielding(enumerate(places)):
        index.put(number, place)
    known = {
        position
        for position, (label, box) in yielding(enumerate(found))
        if any(_was_at(state, *places[each], label, box) for each in index.near(box.center, box.radius_m))
    }
    counts = Counter(label for label, _ in found)
    kin: defaultdict[str, list[Track]] = defaultdict(list)
    for track in yielding(newer):
        votes = track.identity.votes
        for label in counts if NAMELESS in votes else votes:
            kin[label] += [track] * (track.share_of(label) > SAME_LABEL)
    for position, (label, box) in enumerate(found):
        # The only one of its kind then, and the only one since, is one thing that has moved.
        if label != NAMELESS and counts[label] == len(kin[label]) == 1:
            came_later = kin[label][0].identity.first_seen > state.late_t
            known |= {position} if came_later and _is_as_large(box, kin[label][0].box) else set()
    return known


def _was_at(state: FoldState, track: Track, place: Box, label: str, box: Box) -> bool:
    apart_m = math.dist(box.center, place.center)
    if _is_as_large(box, place) and apart_m < _SAME_PLACE * max(box.radius_m, place.radius_m):
        return True
    is_a_part = math.dist(place.nearest_to(box.center), box.center) <= state.profile.contact_m
    return is_a_part and track.share_of(label) > SAME_LABEL


def _is_as_large(first: Box, second: Box) -> bool:
    return 1 / _SIZE_RATIO < size_ratio(first, second) < _SIZE_RATIO
