"""Breaks in a camera's poses, after which they may be in another frame."""

import math

from chronostream_memory.graph.model import Observer
from chronostream_memory.mapping import cameras
from chronostream_memory.tracking.state.atlas import Break, Search
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState
from chronostream_memory.tracking.visibility import SILENT_CAMERA_S

PAUSE_S = 3.0
"""A camera that is elsewhere after so long a silence may have been restarted."""
LEAP_JUMPS, LEAP_DEG = 2.0, 60.0
"""A pose that is so far from the predicted one, beyond the predicted motion itself, is a break too."""
BREAK_RANGES = 5.0
"""A break that so much travel has neither confirmed nor refuted is forgotten."""
MAX_EVENTS = 64

_USUAL_GAP_S = 0.5
_WALKING_RANGES_PER_S = 0.3


def watch(state: FoldState, camera: CameraState, observer: Observer) -> None:
    """Before the camera is moved there."""
    before, profile = camera.observer, state.profile
    if before is None or camera.recent is None or observer.t < before.t:
        return
    if (elapsed_s := observer.t - before.t) > PAUSE_S:
        camera.live_since = observer.t
        if cameras.has_moved(before.map_from_camera, observer.map_from_camera.matrix, profile):
            _begin(state, camera, observer.t, 0.0)
        return
    expected = [p + v * elapsed_s for p, v in zip(before.position, before.velocity_mps, strict=True)]
    leap_m, turn_deg = math.dist(expected, observer.position), before.turn_rate_dps * elapsed_s
    slack = max(1.0, elapsed_s / _USUAL_GAP_S)
    step_m = math.dist(expected, before.position)
    if before.t == camera.started:  # One pose gives no velocity, and the camera may be under way.
        step_m = _WALKING_RANGES_PER_S * profile.sensor.range_m * elapsed_s
    leapt = leap_m > slack * LEAP_JUMPS * profile.mapping.jump_m + step_m
    spun = abs(observer.heading_deg - before.heading_deg - turn_deg) > slack * LEAP_DEG + abs(turn_deg)
    if leapt or spun:
        note_leap(state, camera, observer.t, leap_m)


def note_leap(state: FoldState, camera: CameraState, t: float, leap_m: float) -> None:
    """It is part of the last break, unless that has since been seen to fit the map."""
    last = state.origin.last_break
    if last and (not last.fits or t - last.t <= PAUSE_S):
        last.leap_m = max(last.leap_m, leap_m)
    else:
        _begin(state, camera, t, leap_m)


def keep_up(state: FoldState) -> None:
    """At the end of a frame."""
    if last := state.origin.last_break:
        last.events = [*last.events, *state.change.events][-MAX_EVENTS:]
        if state.ledger.odometer_m - last.odometer_m > BREAK_RANGES * state.profile.sensor.range_m:
            state.origin.last_break = None


def is_of_the_origin(state: FoldState, camera: CameraState, last: Break) -> bool:
    """Not if another camera has streamed on through it in the same origin."""
    return not any(
        other is not camera
        and other.origin == state.origin.name
        and other.live_since < last.t - PAUSE_S
        and state.t - (other.frame_t or 0.0) < SILENT_CAMERA_S
        for other in state.cameras.values()
    )


def _begin(state: FoldState, camera: CameraState, t: float, leap_m: float) -> None:
    origin = state.origin
    origin.last_break = Break(t, state.ledger.odometer_m, leap_m)
    origin.tied, origin.doubt, origin.search, camera.mapped_from = {}, None, Search(), None
