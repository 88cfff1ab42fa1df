"""Naming each object from its few best views, so that the cost follows the objects and not the frames."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.graph import kinds
from chronostream_memory.graph.appearance import appearance_gap, size_ratio
from chronostream_memory.graph.embeddings import SAME_LOOK, similarities
from chronostream_memory.graph.inputs import Detection, PixelBox
from chronostream_memory.graph.model import NAMELESS, Observer
from chronostream_memory.graph.naming import Namer, Naming, NamingRequest, Viewpoint
from chronostream_memory.tracking import existence, labelling, lifecycle
from chronostream_memory.tracking.depth_view import Tests
from chronostream_memory.tracking.furnishings import listing, placing
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.recognition import Recognition
from chronostream_memory.tracking.state.track import Track
from chronostream_memory.vocabulary import NOUNS

# Another view is asked for if it is much better, or if it is about as good, from elsewhere, and still needed.
_MUCH_BETTER, _MOST_VIEWS = 1.8, 6
_AS_GOOD, _ELSEWHERE_DEG, _USUAL_VIEWS, _SURE_SCORE = 0.8, 25.0, 3, 0.6

_SHARP_SHARE = 0.25  # Beyond this share of the picture's side, more pixels show the model no more.
_EDGE = 0.01
_CUT_WORTH = 0.6
_BLUR_DPS = 90.0  # A camera that turns this fast halves a view's worth.

_LEAST_WHOLE_M, _FRAGMENT_SHARE = 0.6, 0.6
_FLAT_M, _FLAT_IF_UNMEASURED_M, _TALLER = 0.015, 0.025, 2.0
_ALL_ROUND = 4  # A region that stands out from so many viewpoints is no mere part of a couch.

_SAME_SIZE = 1.5
_CLEARLY_CLOSER = 0.02  # In cosine, than anything else that it might be.


def ask(
    state: FoldState,
    namer: Namer,
    observer: Observer,
    owners: Mapping[int, Track],
    detections: Sequence[Detection],
    outlines: Sequence[PixelBox | None],
    *,
    starting: Sequence[Track],
) -> None:
    """After a keyframe's association. `starting` are about to be confirmed, whatever their evidence."""
    requests: dict[str, NamingRequest] = {}
    for index, track in sorted(owners.items()):
        if track.number not in state.tracks or (track.dismissed and not track.is_background):
            continue
        _relabel(state, track)
        lasts = track in starting or is_lasting(state, track)
        lasts = lasts and (not track.identity.furnishing or listing.is_needed(state, track))
        if lasts and (outline := outlines[index]):
            seen = _viewpoint(track, observer, detections[index], outline)
            rival = requests.get(track.id)
            if _is_wanted(track, seen) and (rival is None or seen.quality > rival.viewpoint.quality):
                again = track.identity.recognition is not None
                requests[track.id] = NamingRequest(track.id, index, seen, max(track.box.size), again)
    for naming in namer(list(requests.values())) if requests else ():
        take(state, naming)


def is_lasting(state: FoldState, track: Track) -> bool:
    return not track.candidate or existence.is_worth_naming(state, track)


def take(state: FoldState, naming: Naming) -> None:
    """An answer may come late, when its object has been merged or is gone."""
    if track := state.get(naming.object) or state.find(naming.object):
        track.recognise(Recognition.of(naming), naming.embedding)
        _relabel(state, track)


def take_between_frames(state: FoldState, naming: Naming) -> None:
    """A candidate may have lacked only this, and the camera may never come back to it."""
    track = state.get(naming.object)
    seers = (each for each in state.atlas.origins.values() if track and track.presence.submap in each.tied)
    if origin := next(seers, None):
        state.enter(origin)
    take(state, naming)
    if origin and track and track.candidate and not track.gone:
        if track.identity.furnishing:
            listing.judge(state, track)
        elif existence.is_proved(state, track):
            lifecycle.confirm(state, track)
    conclude(state, {})


def conclude(state: FoldState, tests: Tests) -> None:
    """Acts on what the current input has taught about objects' looks."""
    for number in sorted(state.embedded):
        if (track := state.tracks.get(number)) is None or not track.confirmed:
            continue
        _relabel(state, track)
        is_free = not (track.identity.given_name or track.identity.furnishing)
        if track.confirmed and is_free and (old := _known_as(state, track)):
            lifecycle.move_into(state, old, track, tests)


def _relabel(state: FoldState, track: Track) -> None:
    if (recognition := track.identity.recognition) is None:
        return
    was_background = track.is_background
    if track.identity.furnishing:
        shown = track.box if track.shape.spread else placing.front_of(track)
        recognition = labelling.weighed_as_furnishing(recognition, shown, track.identity.votes)
    else:
        recognition = labelling.weighed(recognition, track.box, track.label, seated=_is_seated(state, track))
        track.relabel(recognition)
        is_a_fragment = recognition.labels and _is_a_fragment(state, track, recognition.labels[0][0])
        if is_a_fragment or _is_a_skirt(state, track) or listing.is_part_of_one(state, track):
            recognition = replace(recognition, background=True)
    track.relabel(recognition)
    if track.is_background and not track.dismissed:
        lifecycle.dismiss(state, track)
    elif was_background and track.dismissed and not track.is_background:
        track.reinstate()


def _is_seated(state: FoldState, track: Track) -> bool:
    """Whether it is a thing of its own on a seat, whose name it would borrow from the rest of its crop."""
    return len(track.identity.viewpoints) >= _ALL_ROUND and any(
        other.confirmed
        and kinds.is_seat(other.published_label)
        and max(other.box.size) > max(track.box.size) / _FRAGMENT_SHARE
        and other.box.distance_m(track.box.center) < state.profile.contact_m
        for other in state.around(track, 0.0)
    )


def _is_a_fragment(state: FoldState, track: Track, label: str) -> bool:
    """Leaves within a plant are that plant. A box within a box is another, so containers have none."""
    noun, length_m = NOUNS.get(label), max(track.box.size)
    return bool(noun and "container" not in noun.kinds) and any(
        other.confirmed
        and not other.gone
        and other.published_label == label
        and existence.may_hold(other, track)
        and max(other.box.size) > max(_LEAST_WHOLE_M, length_m / _FRAGMENT_SHARE)
        and other.box.distance_m(track.box.center) < state.profile.contact_m
        for other in state.around(track, 0.0)
    )


def _is_a_skirt(state: FoldState, track: Track) -> bool:
    """A flat patch at the foot of a tall thing, which only borrows its name: its reflection, or its base."""
    noun, box = NOUNS.get(track.published_label), track.upright
    if noun is None or track.label not in (NAMELESS, "pad") or not track.identity.region:
        return False
    is_flat = box.height_m < (_FLAT_M if existence.is_measured(track) else _FLAT_IF_UNMEASURED_M)
    cannot_be_flat = noun.stance is not None or (noun.bulk == "solid" and "container" not in noun.kinds)
    contact_m = state.profile.contact_m
    return (
        is_flat
        and cannot_be_flat
        and any(
            other.confirmed
            and not other.gone
            and other.published_label == noun.label
            and other.box.height_m > _TALLER * box.height_m
            and footprints.shared_area_m2(box, other.upright) > 0
            and box.bottom_m - contact_m < other.box.bottom_m < box.top_m + other.box.height_m / 2
            for other in state.around(track, box.radius_m)
        )
    )


def _known_as(state: FoldState, new: Track) -> Track | None:
    """A thing that the user has named is one of a kind, so its look is enough to know it elsewhere."""
    if not new.appearance.embedding:
        return None
    earlier = [
        track
        for track in state.everything()
        if track.confirmed and track.appearance.embedding and track is not new
    ]
    if not any(track.identity.given_name for track in earlier):
        return None
    looks = [track.appearance.embedding for track in earlier if track.appearance.embedding]
    cosines = similarities(new.appearance.embedding, looks)
    best, *others = np.argsort(-cosines, kind="stable").tolist()
    old = earlier[best]
    # Where the session holds a twin, the look is not one of a kind.
    alone = not others or cosines[others[0]] < min(SAME_LOOK, cosines[best] - _CLEARLY_CLOSER)
    could_have_moved = old.presence.present < new.identity.first_seen and not old.held
    alike = (
        cosines[best] >= SAME_LOOK
        and appearance_gap(state.profile, old, new) < 1
        and 1 / _SAME_SIZE < size_ratio(old.box, new.box) < _SAME_SIZE
    )
    return old if old.identity.given_name and alone and could_have_moved and alike else None


def _viewpoint(track: Track, observer: Observer, detection: Detection, outline: PixelBox) -> Viewpoint:
    x0, y0, x1, y1 = outline
    mask = detection.mask
    side = math.sqrt((x1 - x0) * (y1 - y0) if mask is None else np.count_nonzero(mask) / mask.size)
    towards = np.subtract(observer.position, track.box.center)
    distance_m = max(float(np.linalg.norm(towards)), 1e-3)
    whole = min(x0, y0, 1 - x1, 1 - y1) > _EDGE
    # How much of the thing is on show, and how finely.
    quality = side * distance_m * min(1.0, side / _SHARP_SHARE)
    quality *= (1.0 if whole else _CUT_WORTH) / (1 + abs(observer.turn_rate_dps) / _BLUR_DPS)
    return Viewpoint(max(quality, 1e-6), vec3(towards / distance_m), whole)


def _is_wanted(track: Track, seen: Viewpoint) -> bool:
    if (known := track.identity.recognition) is None:
        return True
    if seen.quality >= _MUCH_BETTER * known.best.quality:
        return known.views < _MOST_VIEWS
    unsure = (
        known.logits and not known.background and not (known.labels and known.labels[0][1] >= _SURE_SCORE)
    )
    cosine = max(float(np.dot(seen.direction, other.direction)) for other in (known.best, known.latest))
    return (
        bool(unsure or track.identity.given_name)
        and known.views < _USUAL_VIEWS
        and seen.quality >= _AS_GOOD * known.best.quality
        and cosine < math.cos(math.radians(_ELSEWHERE_DEG))
    )
