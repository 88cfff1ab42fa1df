"""Late evidence, which tells of its own time and never overrules what has been seen since.

While a late input is folded, `FoldState` hides the tracks with newer evidence. So that it does not take
them for new things, its detections of them are dropped here.
"""

import math
from collections.abc import Sequence

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

_SIZE_RATIO = 1.7  # Two boxes whose diagonals differ by more are not one whole thing.
_SAME_PLACE = 0.6  # Of the larger radius.


def superseded(state: FoldState, found: Sequence[tuple[str, Box]]) -> set[int]:
    """The places, among an input's labels and boxes, of those that have been seen again since."""
    if state.late_t is None or not found:
        return set()
    newer = [track for track in state.everything() if state.is_newer(track)]
    known = {
        index
        for index, (label, box) in enumerate(found)
        if any(_was_at(state, track, label, box) for track in newer)
    }
    labels = [label for label, _ in found]
    for index, (label, box) in enumerate(found):
        # The only one of its kind then, and the only one since, is one thing that has moved.
        kin = [track for track in newer if track.share_of(label) > SAME_LABEL]
        if label != NAMELESS and labels.count(label) == len(kin) == 1:
            came_later = kin[0].identity.first_seen > state.late_t
            known |= {index} if came_later and _is_as_large(box, kin[0].box) else set()
    return known


def _was_at(state: FoldState, track: Track, label: str, box: Box) -> bool:
    for place in (track.box, *(rest.box for rest in track.presence.rests)):
        apart_m = math.dist(box.center, place.center)
        if apart_m > place.radius_m + box.radius_m:
            continue
        if _is_as_large(box, place) and apart_m < _SAME_PLACE * max(box.radius_m, place.radius_m):
            return True
        is_a_part = math.dist(place.nearest_to(box.center), box.center) <= state.profile.contact_m
        if is_a_part and track.share_of(label) > SAME_LABEL:
            return True
    return False


def _is_as_large(first: Box, second: Box) -> bool:
    return 1 / _SIZE_RATIO < size_ratio(first, second) < _SIZE_RATIO
