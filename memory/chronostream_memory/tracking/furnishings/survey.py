"""One picture's furnishings: which track each is, and which of the known ones it should have shown."""

import math
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import pictures
from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.appearance import Appearance
from chronostream_memory.graph.inputs import Detection, PixelBox
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import capacity, existence, shapes
from chronostream_memory.tracking.assignment import assign
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.furnishings import placing
from chronostream_memory.tracking.furnishings.placing import Fit
from chronostream_memory.tracking.sightings import token_of_box
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState
from chronostream_memory.tracking.state.track import Track
from chronostream_memory.vocabulary.furnishings import GLAZED, MOUNTS

# A track that is well founded, a detection that is sure, and one of the track's own label, win a close call.
_MOST_FOR_EVIDENCE, _FOR_SCORE, _FOR_LABEL = 2.0, 4.0, 2.0
_NEAREST_M = 0.5
# A detector should find what fills so much of the picture, is so much within it, and is no more hidden.
_LARGE, _FRAMED, _HIDDEN = 0.03, 0.6, 0.6
_EMPTY = 0.85  # The share of its box that is seen through. Much of a chair's always is.
_SHOWN = 0.25  # With so much of it on show, its place is not empty after all.
_SAME_SIDE = math.cos(math.radians(12))
_COLOR_SIGHTINGS, _STILL_SIGHTINGS = 8, 3


def in_view(state: FoldState, view: DepthView) -> list[Track]:
    return [t for t in state.where(view.slots_in_view) if t.identity.furnishing and not t.missing]


def take(
    state: FoldState,
    view: DepthView,
    rgb: RgbImage,
    found: Mapping[int, tuple[Detection, PixelBox]],
    frame: int | None,
    *,
    is_new_view: bool,
) -> dict[int, Track]:
    """The track of each detection, by its index. Each comes with its box as fractions of the picture.

    In the same view a detector repeats its mistakes, so there only its sure findings count, and no miss.
    """
    if (floor_m := state.ground_z_m) is None:
        return {}
    places = {
        index: place
        for index, (detection, box) in found.items()
        if is_new_view or (detection.score or 1.0) >= existence.SURE_FURNISHING
        if (place := placing.place(view, detection.label, np.array(box), floor_m))
    }
    known = in_view(state, view)
    fits = {
        (index, track): fit
        for index, place in yielding(places.items())
        for track in known
        if placing.mount_of(track) == MOUNTS[found[index][0].label]
        and _is_ahead(view, track)
        and (fit := place.fit(track, found[index][0].score or 1.0))
    }

    def cost(index: int, track: Track) -> float | None:
        if (fit := fits.get((index, track))) is None:
            return None
        detection = found[index][0]
        favour = min(track.identity.evidence, _MOST_FOR_EVIDENCE) + _FOR_SCORE * (detection.score or 1.0)
        return fit.cost - favour - _FOR_LABEL * track.share_of(detection.label)

    owners = dict(assign(list(places), known, cost))
    for index, track in owners.items():
        _sight(state, view, rgb, track, *found[index], fits[index, track], frame)
    for track in known:
        if track not in owners.values():
            _miss(view, track, is_new_view)
    fitting = {index for index, _ in fits}
    for index, place in places.items():
        if index not in fitting and place.first and capacity.make_room(state):
            owners[index] = track = state.add(place.first.box, view.t)
            track.furnish()
            _sight(state, view, rgb, track, *found[index], place.first, frame)
    return {index: track for index, track in owners.items() if track.number in state.tracks}


def test_depth(view: DepthView, track: Track) -> DepthTest:
    test = view.test(track.surface, track.box)
    test.sighted = track.presence.sighted == view.t
    return test


def is_in_question(view: DepthView, camera: CameraState, track: Track) -> bool:
    """Whether another survey of the same view would tell more: it is newly found, or has gone."""
    if track.candidate:
        identity = track.identity
        is_sure = identity.evidence >= existence.SURE_FURNISHING * identity.sightings
        return (
            is_sure and track.presence.sighted == camera.surveyed_t and identity.sightings < _STILL_SIGHTINGS
        )
    return track.confirmed and not track.gone and _seems_gone(track, test_depth(view, track))


def _was_found_from_here(view: DepthView, track: Track) -> bool:
    """From other sides, a table may hide all that tells a chair."""
    towards = np.subtract(view.position, track.box.center)
    return bool((np.array(track.identity.viewpoints) @ towards > _SAME_SIDE * np.linalg.norm(towards)).any())


def _is_ahead(view: DepthView, track: Track) -> bool:
    return bool(view.picture.depths_m(np.array(track.box.center)) > _NEAREST_M)


def _seems_gone(track: Track, test: DepthTest) -> bool:
    return test.through > _EMPTY and track.published_label not in GLAZED


def _sight(
    state: FoldState,
    view: DepthView,
    rgb: RgbImage,
    track: Track,
    detection: Detection,
    box: PixelBox,
    fit: Fit,
    frame: int | None,
) -> None:
    score = detection.score or 1.0
    color, observed = placing.look_of(view, rgb, np.array(box), fit.box, is_standing=bool(fit.spread))
    track.find()
    track.sight(view.t, replace(token_of_box(view.t, fit.box, frame), box=box), score, region=True)
    rate = 1 / min(track.identity.sightings, _COLOR_SIGHTINGS)
    track.describe({detection.label: score}, track.appearance.blended(Appearance(color), rate))
    observed = track.shape.observed + rate * (observed - track.shape.observed)
    shape = replace(track.shape, box=fit.box, spread=fit.spread, observed=observed)
    track.reshape(shape, shapes.interior(fit.box))
    track.refit_rest(fit.box)
    track.count_chance()
    track.count_misses(0)
    existence.note_viewpoint(view, track)


def _miss(view: DepthView, track: Track, is_new_view: bool) -> None:
    test, outline = test_depth(view, track), view.picture.outline(track.box.corners())
    if _seems_gone(track, test):
        track.see_empty(view.t, keyframe=True)
    elif test.shown > _SHOWN and not track.gone:
        track.see_occupied()
    is_framed = pictures.area(outline.clip(0, 1)) > max(_LARGE, _FRAMED * pictures.area(outline))
    is_a_chance = is_new_view and is_framed and _is_ahead(view, track) and test.nearer < _HIDDEN
    if is_a_chance and (track.candidate or _was_found_from_here(view, track)):
        track.count_chance()
        track.count_misses(track.identity.misses + 1)
