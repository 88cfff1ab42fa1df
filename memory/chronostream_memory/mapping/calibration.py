"""Bringing cameras that watch the same things into agreement, where their calibration is a little off.

The camera that started first is taken to be right. Each other one gets a shift in its own frame, which suits
a fixed camera and one on a wrist alike.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.appearance import appearance_gap
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking import registration
from chronostream_memory.tracking.assignment import assign
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

_MAX_ERROR = 5  # In contact distances. More corrects worse rigs, and pairs a thing with its neighbour.
_SAME_SIDE = 0.25  # A sighting whose sides differ by more is a partial view, and says little of the centre.
_LARGEST = 20  # In contact distances. Two cameras see different parts of anything larger, as of a bin.
_MEAN_OF = 10  # Keyframes. More is steadier, and lags an error that changes with the arm's pose.


def calibrated(state: FoldState, frame: Frame) -> Frame:
    camera = state.cameras.get(frame.camera)
    if camera is None or not camera.calibration_fits or frame.pose is None:
        return frame
    shift, depth = make_pose(camera.calibration_m), frame.depth
    if depth and depth.world_from_camera is not None:
        depth = dataclasses.replace(depth, world_from_camera=depth.world_from_camera @ shift)
    return dataclasses.replace(frame, world_from_camera=frame.pose @ shift, depth=depth)


def refine(
    state: FoldState, camera: CameraState, view: DepthView, seen: Sequence[Sighting]
) -> DepthView | None:
    """Takes one keyframe's evidence. Gives the view anew if that has shifted it by enough to matter."""
    camera.has_sighted = True
    reference = _reference(state, view)
    if reference == view.camera or not state.profile.motion.exact_poses:
        return None
    watched = [
        t for t in state.active() if t.plainly_at_rest and t.visibility.views.get(reference) == "visible"
    ]
    pairs = assign(seen, watched, lambda sighting, track: _distance_m(state, sighting, track))
    if len(pairs) < (2 if camera.calibration_fits else 1):  # One thing alone may have begun to move.
        return None
    camera.calibration_fits += 1
    error_m = np.median([registration.towards(track, sighting)[:3] for sighting, track in pairs], axis=0)
    step_m = view.map_from_camera[:3, :3].T @ -error_m / min(camera.calibration_fits, _MEAN_OF)
    camera.calibration_m = vec3(camera.calibration_m + step_m)
    _warn(state, reference)
    still_m = state.profile.motion.still_m
    return (
        view.seen_from(view.map_from_camera @ make_pose(step_m))
        if math.hypot(*step_m) > still_m / 4
        else None
    )


def _reference(state: FoldState, view: DepthView) -> str:
    """One that has placed nothing would leave another to be compared with its own earlier views."""
    live = [
        (camera.started, name)
        for name, camera in state.cameras.items()
        if camera.has_sighted and view.t - (camera.frame_t or 0) <= WATCHED_GAP_S
    ]
    return min(live, default=(0.0, view.camera))[1]


def _distance_m(state: FoldState, sighting: Sighting, track: Track) -> float | None:
    contact_m = state.profile.contact_m
    distance_m = math.hypot(*registration.towards(track, sighting)[:3])
    if distance_m > _MAX_ERROR * contact_m or track.share_of(sighting.label) < SAME_LABEL:
        return None
    if track.box.length_m > _LARGEST * contact_m:
        return None
    sides = zip(sighting.box.size[:2], track.upright.size[:2], strict=True)
    whole = all(abs(seen - known) < _SAME_SIDE * known for seen, known in sides)
    return distance_m if whole and appearance_gap(state.profile, sighting, track) < 1 else None


def _warn(state: FoldState, reference: str) -> None:
    error_m, name = max((math.hypot(*camera.calibration_m), name) for name, camera in state.cameras.items())
    if error_m > state.profile.motion.still_m and "camera_misaligned" not in state.ledger.notices:
        state.warn(
            "camera_misaligned",
            f"Camera {name!r} puts things about {error_m * 1000:.0f} mm from where {reference!r} does. "
            f"The memory goes by {reference!r}. Calibrate both cameras' poses again.",
        )
    elif error_m < state.profile.motion.still_m / 2:
        state.warn("camera_misaligned", None)
