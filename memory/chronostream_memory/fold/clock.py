"""The session's clock: the latest `t`, unless that proves to have been a stray."""

from msgspec.structs import replace

from chronostream_memory.graph.inputs import Frame, Input, Untimed
from chronostream_memory.graph.profiles import CLOCK_LEAP_S, CLOCK_SKEW_S
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState, Leap

MAX_REWINDS = 1000
"""A history lists them. After so many, a stray keeps the clock, and true frames count as late."""


def advance(state: FoldState, input: Input) -> None:
    if isinstance(input, Untimed):
        return
    ledger, t = state.ledger, float(input.t)
    name = input.camera if isinstance(input, Frame) else None
    camera = state.cameras.get(name) if name else None
    goes_back = camera is not None and camera.frame_t is not None and t < camera.frame_t - CLOCK_SKEW_S
    if name and goes_back:
        _redate(state, name, t)
    clock, leap = ledger.clock, ledger.leap
    if clock is None or t > clock + CLOCK_LEAP_S:
        ledger.clock, ledger.leap = t, leap if leap and name is None else Leap(clock, name)
    elif t > clock - CLOCK_LEAP_S:
        # A mark takes its time from the last frame by default, so only a frame can second a leap.
        ledger.clock, ledger.leap = max(t, clock), None if name else leap
    elif leap and name and _refutes(leap, name, t, clock) and ledger.rewinds < MAX_REWINDS:
        ledger.clock, ledger.leap = t if leap.before is None else max(t, leap.before), None
        ledger.rewinds += 1


def _refutes(leap: Leap, camera: str, t: float, clock: float) -> bool:
    """Another camera's earlier frame may merely be late, so only the camera that leapt can take it back."""
    return leap.camera in (None, camera) and (leap.before is None or t < (leap.before + clock) / 2)


def _redate(state: FoldState, name: str, t: float) -> None:
    """A camera's last frame had a stray time. What it showed is kept, as of now."""
    camera = state.camera(name)
    stray_t = camera.frame_t
    assert stray_t is not None
    for track in state.of_all_maps():
        if track.latest_evidence >= stray_t - CLOCK_SKEW_S:
            track.redate(t)
    for id, submap in state.atlas.submaps.items():
        if submap.last_t == stray_t:
            submap.first_t, submap.last_t = min(submap.first_t, t), t
            state.atlas.touch("submap", id)
    if origin := state.atlas.origins.get(camera.origin):
        origin.used_t = min(origin.used_t, t)
        state.atlas.touch("origin", origin.name)
        if origin.last_break and origin.last_break.t == stray_t:
            origin.last_break.t = t
        if origin.doubt and origin.doubt.since == stray_t:
            origin.doubt.since = t
    _redate_camera(camera, t)
    if (leap := state.ledger.leap) and leap.camera == name:
        state.change.revised += tuple(replace(event, t=t) for event in leap.events)


def _redate_camera(camera: CameraState, t: float) -> None:
    camera.frame_t, camera.frame_gap_s, camera.keyframe_t = t, 0.0, None
    camera.recent = camera.baseline = camera.adrift_since = None
    camera.mapped_t, camera.checked_t = min(camera.mapped_t, t), min(camera.checked_t, t)
    camera.started, camera.live_since = min(camera.started, t), min(camera.live_since, t)
    camera.observer = camera.observer and replace(camera.observer, t=t)


def note_events(state: FoldState, input: Input) -> None:
    """Those of a frame that leapt are kept, to be dated again if it was a stray."""
    leap = state.ledger.leap
    if leap and isinstance(input, Frame) and leap.camera == input.camera:
        leap.events = state.change.events
