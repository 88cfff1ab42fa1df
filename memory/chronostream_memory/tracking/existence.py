"""Whether a track is a real thing, by how often it is detected when it could be."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

# Higher values give fewer phantoms, and miss more of what a detector finds only at times.
_CHANCE, _REGION_CHANCE = 0.6, 0.3  # A keyframe that shows this much of its surface should have detected it.
_FAIR_SHARE = 0.4  # A candidate must be detected at this share of its chances.
_SURE_SCORE, _LEAST_SCORE = 0.65, 0.2  # Below these mean scores it needs twice the sightings, and then more.
_PHANTOM_CHANCES, _PHANTOM_SHARE = 5, 0.25  # It is dropped below that share of so many chances.
_DOUBTED_CHANCES, _DOUBTED_SHARE = 10, 0.27  # And a confirmed region likewise.
_LEAST_RAD = 0.04  # A segmenter finds nothing that looks smaller.
_VIEWPOINT_DEG, _MOST_VIEWPOINTS = (
    12,
    6,
)  # A detector repeats its mistakes until the view has changed so much.
_RECURS = (
    (3, 4, 0.4),
    (2, 5, 0.65),
    (1, 10, 0.9),
)  # For a region: viewpoints, sightings, share of its chances.
_NAMED, _LARGE_M = 0.7, 0.25  # A region named so surely, with two sides so long, need not recur.
_MEASURED = 0.6  # With less of its outline in the depth, only a name confirms a region.
# For a furnishing: viewpoints, the sum of its scores, their mean, and the share of its chances.
_STANDING_PROOFS = ((2, 0.9, 0.2, 0.4), (4, 2.0, 0.15, 0.5))
_PANEL_PROOFS = ((1, 0.33, 0.1, 0.4),)  # Depth bears out a panel's place.
_DOUBTED_FURNISHING = 0.4
SURE_FURNISHING = 0.3  # A score that needs no second viewpoint, and counts again in the same view.
_FURNISHING_NAMED = 0.4  # The image-text model must agree that it is one.
_GUESSWORK = 0.2
_ESTABLISHED = 2  # Times the sightings that confirm it.


def count_chance(state: FoldState, view: DepthView, track: Track, test: DepthTest, found_any: bool) -> None:
    if track.identity.region:
        distance_m = math.dist(track.box.center, view.position)
        missed = test.shown > _REGION_CHANCE and 2 * track.box.radius_m > _LEAST_RAD * distance_m
    else:
        missed = test.shown > _CHANCE
    if not track.shape.given and (test.sighted or (missed and (found_any or not track.confirmed))):
        track.count_chance()
    if test.sighted and not test.shared:
        note_viewpoint(view, track)


def note_viewpoint(view: DepthView, track: Track) -> None:
    if len(known := track.identity.viewpoints) < _MOST_VIEWPOINTS:
        towards = np.subtract(view.position, track.box.center)
        towards /= max(float(np.linalg.norm(towards)), 1e-6)
        if all(towards @ direction < math.cos(math.radians(_VIEWPOINT_DEG)) for direction in known):
            track.add_viewpoint(vec3(towards))


def is_proved(state: FoldState, track: Track) -> bool:
    """Whether a candidate has the evidence to be confirmed."""
    if track.identity.furnishing:
        return _is_often_surveyed(track) and track.name_score >= _FURNISHING_NAMED
    if is_loose(state, track):
        is_named = track.name_score >= _NAMED and is_worth_naming(state, track)
        return is_named or (is_measured(track) and _recurs(track))
    return _is_often_detected(state, track)


def is_worth_naming(state: FoldState, track: Track) -> bool:
    """Whether a candidate is proved, or would be by a sure name."""
    if track.identity.furnishing:
        return _is_often_surveyed(track)
    if not is_loose(state, track):
        return _is_often_detected(state, track)
    return _recurs(track) or (
        min(sorted(track.box.size)[1:]) >= _LARGE_M and _is_often_detected(state, track)
    )


def is_measured(track: Track) -> bool:
    return track.shape.observed >= _MEASURED


def may_hold(whole: Track, part: Track) -> bool:
    """A box that is guesswork swallows nothing that was measured."""
    return whole.shape.observed >= _GUESSWORK or not is_measured(part)


def is_loose(state: FoldState, track: Track) -> bool:
    """Regions in coarse depth."""
    return track.identity.region and not state.profile.motion.exact_poses


def _is_often_detected(state: FoldState, track: Track) -> bool:
    identity, limits = track.identity, state.profile.identity
    flat = min(track.box.size) < state.profile.contact_m
    needed = limits.confirm_sightings + flat * limits.flat_extra_sightings
    sure = identity.evidence >= _SURE_SCORE * needed
    sure |= identity.sightings >= 2 * needed and identity.evidence >= _LEAST_SCORE * identity.sightings
    return sure and identity.sightings >= max(needed, _FAIR_SHARE * identity.chances)


def _is_often_surveyed(track: Track) -> bool:
    identity = track.identity
    is_sure = identity.evidence >= SURE_FURNISHING * identity.sightings
    return any(
        identity.sightings >= max(2, share * identity.chances)
        and identity.evidence >= max(evidence, score * identity.sightings)
        and (is_sure or len(identity.viewpoints) >= viewpoints)
        for viewpoints, evidence, score, share in (_STANDING_PROOFS if track.shape.spread else _PANEL_PROOFS)
    )


def _recurs(track: Track) -> bool:
    """Scraps of walls, leaves and glare come and go with the view. Few views must agree well."""
    identity = track.identity
    return identity.evidence >= _LEAST_SCORE * identity.sightings and any(
        len(identity.viewpoints) >= viewpoints
        and identity.sightings >= max(sightings, share * identity.chances)
        for viewpoints, sightings, share in _RECURS
    )


def is_a_phantom(track: Track) -> bool:
    sightings, chances = track.identity.sightings, track.identity.chances
    if track.shape.given or track.dismissed or track.identity.given_name or track.identity.given_label:
        return False
    if track.candidate or sightings == 1:
        return chances >= _PHANTOM_CHANCES and sightings < _PHANTOM_SHARE * chances
    share = _DOUBTED_FURNISHING if track.identity.furnishing else _DOUBTED_SHARE
    return track.identity.region and chances >= _DOUBTED_CHANCES and sightings < share * chances


def is_established(state: FoldState, track: Track) -> bool:
    """Whether it is known well enough to be said to have moved or gone, and not just to be dropped."""
    identity = track.identity
    if not is_loose(state, track) or identity.given_name or identity.given_label:
        return True
    return not identity.furnishing and identity.sightings >= max(
        _ESTABLISHED * state.profile.identity.confirm_sightings, identity.chances / 2
    )
