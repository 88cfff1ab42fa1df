"""Which frames are worth running perception on. The choice depends on content alone."""

import numpy as np

from chronostream_memory.geometry.depth_test import THROUGH
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.mapping import calibration, cameras
from chronostream_memory.tracking import mirrors
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

COARSE_SAMPLES = 4800
_COLOR_ONLY_S = 1.0


def is_due(state: FoldState, frame: Frame) -> bool:
    camera, profile = state.cameras.get(frame.camera), state.profile
    if frame.keyframe:
        return True
    if frame.tracking_lost and frame.depth:
        return False
    if camera is None or camera.keyframe_t is None:
        return True
    look_after, waited_s = state.ledger.look_after, frame.t - camera.keyframe_t
    if (look_after is not None and frame.t >= look_after) or waited_s >= profile.keyframes.max_gap_s:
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
        return waited_s >= _COLOR_ONLY_S
    last = state.keyframes.get(frame.camera)
    if last is None or cameras.has_moved(last.map_from_camera, view.map_from_camera, profile):
        return True
    view = mirrors.covered(state, view.smeared_by(camera.observer) if camera.observer else view)
    then, now = DepthView.recalled(last, view), DepthView.recalled(view.coarse(COARSE_SAMPLES), view)
    return max(_seen_through(then, view), _seen_through(now, then)) >= profile.keyframes.changed_samples


def is_unsettled(state: FoldState, track: Track) -> bool:
    """Whether more keyframes would decide something about it."""
    if track.candidate:
        return track.visibility.state == "visible" and track.identity.chances <= track.identity.sightings + 1
    return not track.missing and (
        track.departure is not None
        or (track.presence.empty_since is not None and bool(track.visibility.views))
    )


def _seen_through(source: DepthView, other: DepthView) -> int:
    """How many of one view's points the other sees past: they have gone since, or had not come yet."""
    return int(np.count_nonzero(other.test(source.surface()).classes == THROUGH))
