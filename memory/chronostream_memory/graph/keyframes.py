"""Which frames are worth running perception on. The choice depends on content alone."""

import numpy as np

from chronostream_memory.geometry.depth_test import THROUGH
from chronostream_memory.graph import cameras
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.graph.scene import Scene
from chronostream_memory.graph.track import Track
from chronostream_memory.graph.view import View

GLANCE_SAMPLES = 4800
_CHANGED_SAMPLES = {"tabletop": 4, "room": 30}
_COLOR_ONLY_S = 1.0


def is_due(scene: Scene, frame: Frame) -> bool:
    camera, profile = scene.cameras.get(frame.camera), scene.profile
    if frame.keyframe:
        return True
    if frame.tracking_lost and frame.depth:
        return False
    if camera is None or camera.keyframe_t is None:
        return True
    look_after, waited_s = scene.ledger.look_after, frame.t - camera.keyframe_t
    if (look_after is not None and frame.t >= look_after) or waited_s >= profile.keyframe_max_s:
        return True
    if waited_s < profile.keyframe_min_s:
        return False
    if frame.depth and any(
        is_unsettled(scene, track) and frame.camera in track.views for track in scene.active()
    ):
        return True
    view = View.of(frame, scene.map_from_client, profile, camera.picture_from_depth)
    if view is None:
        return waited_s >= _COLOR_ONLY_S
    last = scene.keyframes.get(frame.camera)
    if last is None or cameras.has_moved(last.map_from_camera, view.map_from_camera, profile):
        return True
    view = view.smeared_by(camera.observer) if camera.observer else view
    then, now = View.recalled(last, view), View.recalled(view.glance(GLANCE_SAMPLES), view)
    return max(_seen_through(then, view), _seen_through(now, then)) >= _CHANGED_SAMPLES[profile.name]


def is_unsettled(scene: Scene, track: Track) -> bool:
    """Whether more keyframes would decide something about it."""
    if not track.confirmed:
        return track.state == "visible" and track.chances <= track.sightings + 1
    return not track.missing and (
        track.departure is not None or (track.empty_since is not None and bool(track.views))
    )


def _seen_through(source: View, other: View) -> int:
    """How many of one view's points the other sees past: they have gone since, or had not come yet."""
    return int(np.count_nonzero(other.look(source.surface()).classes == THROUGH))
