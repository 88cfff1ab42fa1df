"""Which furnishings are listed: those that are proved, still there, and not known better as regions."""

import math

from msgspec.structs import replace

from chronostream_memory.geometry import footprints, panels
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.tracking import existence, lifecycle, shapes
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.furnishings import placing, survey
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track
from chronostream_memory.vocabulary import KINDS, NOUNS
from chronostream_memory.vocabulary.furnishings import GLAZED, IN_SECTIONS

_EMPTY_SURVEYS, _MISSES = 2, 8  # In a row: with its place seen empty; or with depth that cannot tell.
_CROWDED = 0.65  # Of their width: two things on the floor cannot stand closer.
_PAD_M = 0.1  # Boxes are compared with this much round them, since a panel has no bulk.
_SAME_SPACE, _VERY_SPACE = 0.3, 0.55  # Of two boxes together: for like labels, and for any.
_WITHIN = 0.7  # Of the smaller box.
_UNSEEN = 1.0  # Of the smaller of two sections: what the rectangle round them may add.
_SURE_NAME, _RIVAL_LABEL = 0.4, 0.6
_ALIKE = (*IN_SECTIONS, frozenset({"chair", "armchair", "stool"}), frozenset(KINDS["light"]))


def review(state: FoldState, view: DepthView) -> None:
    """After each keyframe, since names may have come, and regions been confirmed."""
    tracks = {*survey.in_view(state, view), *(each for each in state.active() if each.identity.furnishing)}
    for track in sorted(tracks, key=lambda each: (-each.identity.evidence, each.number)):
        if track.number in state.tracks and not track.dismissed:
            _take_in_neighbours(state, track)
            judge(state, track)


def is_needed(state: FoldState, track: Track) -> bool:
    """Whether a furnishing adds anything to the regions, and so is worth naming."""
    return _known_as(state, track) is None


def is_part_of_one(state: FoldState, region: Track) -> bool:
    """Whether a region is a listed furnishing over again, or a piece of it. What lies on one is neither."""
    for track in state.around(region, _PAD_M):
        if track.identity.furnishing and track.confirmed and not track.gone:
            iou, within = _overlap(region.box, track.box)
            # The dark of a door is part of it, whatever it is taken for.
            is_dark = placing.mount_of(track) == "wall" and not existence.is_measured(region)
            is_alike = is_dark or _are_alike(track, region)
            if iou > _SAME_SPACE:
                is_part = region.name_score < _SURE_NAME or (is_alike and not existence.is_measured(region))
            else:
                is_part = is_alike and within > _WITHIN
            if is_part:
                return True
    return False


def judge(state: FoldState, track: Track) -> None:
    is_disowned = track.confirmed and track.published_label == NAMELESS and not track.identity.given_name
    if is_disowned or existence.is_a_phantom(track):
        lifecycle.evict(state, track)
    elif track.presence.empty_keyframes >= _EMPTY_SURVEYS or track.identity.misses >= _MISSES:
        track.see_empty(state.t, keyframe=False)
        track.vacate()
    elif region := _known_as(state, track):
        if track.confirmed:
            lifecycle.merge(state, region, track)
    elif track.candidate and existence.is_proved(state, track):
        if not track.shape.spread:
            _refit(track, placing.front_of(track))
        lifecycle.confirm(state, track)


def _known_as(state: FoldState, track: Track) -> Track | None:
    """A measured region with a sure name that fills the same space. That can be followed as it moves."""
    for other in state.around(track, _PAD_M):
        is_a_region = other.confirmed and not (other.identity.furnishing or other.gone)
        is_sure = other.name_score >= _SURE_NAME and existence.is_established(state, other)
        if is_a_region and is_sure and existence.is_measured(other) and _is_held_by(track, other):
            return other
    return None


def _take_in_neighbours(state: FoldState, track: Track) -> None:
    mount = placing.mount_of(track)
    for other in state.around(track, _PAD_M):
        if not other.identity.furnishing or other.dismissed or placing.mount_of(other) != mount:
            continue
        if other.identity.evidence > track.identity.evidence:
            continue
        whole = None if mount == "floor" else _joined(track, other)
        if mount == "floor":
            is_one = math.dist(track.box.center[:2], other.box.center[:2]) < _CROWDED * track.box.size[0]
        else:
            is_one = whole is not None or _is_held_by(other, track)
        if not is_one:
            continue
        if whole:
            _refit(track, whole)
        if other.confirmed and track.candidate:
            lifecycle.confirm(state, track)
        if other.confirmed or whole:
            lifecycle.merge(state, track, other)
        else:
            state.remove(other)


def _joined(first: Track, second: Track) -> Box | None:
    """The front of which they are two sections, if they are."""
    labels = {first.published_label, second.published_label}
    one, other = placing.front_of(first), placing.front_of(second)
    if not (any(labels <= each for each in IN_SECTIONS) and panels.are_coplanar(one, other)):
        return None
    both = panels.joined(one, other)
    areas_m2 = panels.area_m2(one), panels.area_m2(other)
    # A window is one rectangle, however little of it has been seen. A tall cupboard and a low one are two.
    is_filled = labels <= GLAZED or panels.area_m2(both) - sum(areas_m2) < _UNSEEN * min(areas_m2)
    is_filled |= abs(one.top_m - other.top_m) < 2 * _PAD_M
    is_of_a_size = max(both.size) <= max(NOUNS[label].length_m[1] for label in labels)
    return both if is_filled and is_of_a_size and _overlap(one, other)[0] else None


def _refit(track: Track, front: Box) -> None:
    box = placing.body_of(track, front)
    track.reshape(replace(track.shape, box=box), shapes.interior(box))
    track.refit_rest(box)


def _is_held_by(track: Track, other: Track) -> bool:
    iou, within = _overlap(track.box, other.box)
    return iou > _VERY_SPACE or (_are_alike(track, other) and (iou > _SAME_SPACE or within > _WITHIN))


def _are_alike(first: Track, second: Track) -> bool:
    labels = {first.published_label, second.published_label}
    is_voted = first.share_of(second.published_label) > _RIVAL_LABEL
    return len(labels) == 1 or is_voted or any(labels <= each for each in _ALIKE)


def _overlap(part: Box, other: Box) -> tuple[float, float]:
    """The share of both that they have in common, and the share of the first."""
    one, two = (
        Box.upright(box.center, [side + 2 * _PAD_M for side in box.size], box.yaw_rad)
        for box in map(footprints.levelled, (part, other))
    )
    shared_m3 = footprints.shared_volume_m3(one, two)
    return shared_m3 / (one.volume_m3 + two.volume_m3 - shared_m3), shared_m3 / one.volume_m3
