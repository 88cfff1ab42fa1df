"""Which frames are worth running perception on. The choice depends on content alone."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.depth_test import THROUGH
from chronostream_memory.geometry.poses import angle_between_deg
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.mapping import calibration, cameras
from chronostream_memory.tracking import mirrors
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.furnishings import survey
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState, CoarseDepth
from chronostream_memory.tracking.state.track import Track

COARSE_SAMPLES = 4800
COLOR_ONLY_S = 1.0
_SURVEY_GAP_S, _SURVEY_STEP_M, _SURVEY_TURN_DEG = 0.45, 0.2, 10.0  # Less finds more, and runs a model more.


def is_due(state: FoldState, frame: Frame, *, routine: bool) -> bool:
    camera, profile = state.cameras.get(frame.camera), state.profile
    if frame.keyframe:
        return True
    if frame.tracking_lost and frame.depth:
        return False
    if camera is None or camera.keyframe_t is None:
        return True
    look_after, waited_s = state.ledger.look_after, frame.t - camera.keyframe_t
    if look_after is not None and frame.t >= look_after:
        return True
    if routine and waited_s >= profile.keyframes.max_gap_s:
        return True
    if waited_s < profile.keyframes.min_gap_s:
        return False
    if frame.depth and any(
        is_unsettled(state, track) and frame.camera in track.visibility.views for track in state.active()
    ):
        return True
    view = DepthView.of(
        calibration.calibrated(state, frame), state.map_from_client, profile, camera.picture_from_depth
    )
    if view is None:
        return waited_s >= COLOR_ONLY_S
    return is_new_view(state, camera, state.keyframes.get(frame.camera), view)


def is_new_view(state: FoldState, camera: CameraState, last: CoarseDepth | None, view: DepthView) -> bool:
    """Whether the camera has moved since that one, or something in front of it has."""
    profile = state.profile
    if last is None or cameras.has_moved(last.map_from_camera, view.map_from_camera, profile):
        return True
    view = mirrors.covered(state, view.smeared_by(camera.observer) if camera.observer else view)
    then, now = DepthView.recalled(last, view), DepthView.recalled(view.coarse(COARSE_SAMPLES), view)
    return max(_seen_through(then, view), _seen_through(now, then)) >= profile.keyframes.changed_samples


def is_due_a_survey(state: FoldState, frame: Frame) -> bool:
    """Whether a keyframe should be searched for furnishings too. In a still scene, it soon is not."""
    camera, profile = state.cameras.get(frame.camera, CameraState()), state.profile
    if not profile.shapes.furniture or state.ground_z_m is None:
        return False
    if camera.surveyed_from and 0 <= frame.t - camera.surveyed_t < _SURVEY_GAP_S:
        return False
    view = DepthView.of(frame, state.map_from_client, profile, camera.picture_from_depth)
    return view is not None and (
        is_new_to_survey(camera, view.map_from_camera)
        or any(survey.is_in_question(view, camera, track) for track in survey.in_view(state, view))
    )


def is_new_to_survey(camera: CameraState, map_from_camera: Pose) -> bool:
    last = camera.surveyed_from
    return (
        last is None
        or math.dist(last.position, map_from_camera[:3, 3]) >= _SURVEY_STEP_M
        or angle_between_deg(last.matrix, map_from_camera) >= _SURVEY_TURN_DEG
    )


def is_eventful(state: FoldState) -> bool:
    """Whether something is on the move, or an action's result is yet to be seen."""
    return state.ledger.look_after is not None or any(t.departure and not t.missing for t in state.active())


def is_unsettled(state: FoldState, track: Track) -> bool:
    """Whether more keyframes would decide something about it."""
    if track.identity.furnishing:  # A survey is too dear to hurry.
        return False
    if track.candidate:
        return track.visibility.state == "visible" and track.identity.chances <= track.identity.sightings + 1
    return not track.missing and (
        track.departure is not None
        or (track.presence.empty_since is not None and bool(track.visibility.views))
    )


def _seen_through(source: DepthView, other: DepthView) -> int:
    """How many of one view's points the other sees past: they have gone since, or had not come yet."""
    return int(np.count_nonzero(other.test(source.surface()).classes == THROUGH))
