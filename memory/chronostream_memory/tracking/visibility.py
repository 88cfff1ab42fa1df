"""Each object's state, who hides it, and the `occluded` and `reappeared` events."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.depth_test import sample_in_front
from chronostream_memory.geometry.surfaces import share_within
from chronostream_memory.graph import spans
from chronostream_memory.graph.model import Relation, State
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking import causes
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

SILENT_CAMERA_S = 3.0
"""A camera that has sent nothing for this long no longer vouches for what it saw."""


def observe(state: FoldState, view: DepthView, track: Track, test: DepthTest | None) -> None:
    """Notes what one camera's depth shows of an object."""
    seen_as = _state_in(track, test, track.views.get(view.camera, "out_of_view"))
    if seen_as == "occluded" and test and (track.hidden_by is None or track.enclosed or test.nearer > 0):
        _name_the_hider(state, view, track, test)
    in_sight = test is not None and (
        test.sighted or (seen_as == "visible" and test.shown > 0.05 and not test.empty)
    )
    if in_sight and test and test.through < 0.1:
        track.odometer_m = state.ledger.odometer_m
        state.save_presence(track)
        if track.seen_from is None:
            track.seen_from = view.position
            state.save(track)
    report(state, track, view.camera, view.t, seen_as, in_sight)


def report(state: FoldState, track: Track, camera: str, t: float, seen_as: State, in_sight: bool) -> None:
    """Combines one camera's word with the others'."""
    if seen_as != track.views.get(camera, "out_of_view"):
        if seen_as == "out_of_view":
            del track.views[camera]
        else:
            track.views[camera] = seen_as
        state.save(track)
    if in_sight:
        _extend_span(state, track, t)
    overall: State = seen_as if seen_as in ("visible", "out_of_view") else "occluded"
    for name, said in track.views.items():
        if (
            name != camera
            and overall != "visible"
            and t - (state.cameras[name].frame_t or t) < SILENT_CAMERA_S
        ):
            overall = "visible" if said == "visible" else "occluded"
    set_state(state, track, "held" if track.held else overall)


def set_state(state: FoldState, track: Track, seen_as: State) -> None:
    if seen_as != track.state:
        track.state = seen_as
        state.publish(track)


def announce(state: FoldState, view: DepthView, track: Track) -> None:
    """Emits the events of hiding, once it has lasted, and of showing again."""
    if track.state == "occluded" and track.empty_since is None:
        if track.hidden_since is None:
            track.hidden_since = view.t
            state.save(track)
        if not track.told_hidden and view.t - track.hidden_since >= state.profile.hidden_s:
            track.told_hidden = True
            state.save(track)
            hider = state.get(track.hidden_by)
            cause = causes.of_hiding(state, hider, track.hidden_since, _camera_moved(state, view, track))
            where = f" {_preposition(track, hider)} the {hider.name}" if hider else ""
            state.emit("occluded", f"The {track.name} became hidden{where}.", track, cause)
        return
    if track.hidden_since is not None:
        track.hidden_since = None
        state.save(track)
    if track.state == "visible" and track.told_hidden and spans.last_end(track.spans) == view.t:
        track.told_hidden = False
        state.save(track)
        cause = causes.of_hiding(state, state.get(track.hidden_by), view.t, _camera_moved(state, view, track))
        state.emit(
            "reappeared",
            f"The {track.name} came into sight again.",
            track,
            cause if track.hidden_by else None,
        )
    if track.state == "visible" and track.hidden_by is not None:
        track.hidden_by = None
        state.save(track)


def _preposition(track: Track, hider: Track) -> str:
    if not track.enclosed:
        return "behind"
    return "under" if Relation("covers", hider.id, track.id) in hider.relations else "in"


def _state_in(track: Track, test: DepthTest | None, before: State) -> State:
    if test is None or (test.outside > 0.9 and not test.sighted):
        return "out_of_view"
    if test.sighted:
        return "visible"
    if track.enclosed and (test.shown < 0.6 or track.inferred):
        return "occluded"
    # The bar is higher for coming into sight than for staying in it, so that an edge does not flicker.
    if test.shown >= (0.1 if before == "visible" else 0.25) and not track.supplanted:
        return before if test.empty or (track.inferred and test.agrees < 0.7) else "visible"
    if test.nearer > max(test.through, 0.5 * test.blank, test.outside):
        return "occluded"
    return "out_of_view" if test.outside > 0.5 else before


def _extend_span(state: FoldState, track: Track, t: float) -> None:
    end = spans.last_end(track.spans)
    watched = t - end <= WATCHED_GAP_S or any(
        t - end <= 1.5 * camera.frame_gap_s for camera in state.cameras.values()
    )
    if watched and track.state in ("visible", "held"):
        track.spans = spans.ending_at(track.spans, max(end, t))
        state.save_presence(track)
        if track.confirmed:
            state.change.seen, state.change.seen_t = (*state.change.seen, track.id), t
    else:
        track.spans = spans.packed([*spans.unpacked(track.spans), (t, t)])
        state.publish(track)


def _name_the_hider(state: FoldState, view: DepthView, track: Track, test: DepthTest) -> None:
    hider = track.carrier if track.enclosed else None
    if hider is None:
        in_front = sample_in_front(test.classes, test.measured, view.position)
        hider = _owner_of(state, track, in_front) if len(in_front) else None
    if hider != track.hidden_by and (hider or not track.told_hidden):
        track.hidden_by = hider
        state.publish(track)


def _owner_of(state: FoldState, track: Track, surface: Floats) -> str | None:
    x, y, z, _ = np.sort(surface, axis=0)[len(surface) // 2].tolist()
    best, most = None, 0.3
    for other in state.near((x, y, z), 2 * state.profile.contact_m):
        if other is not track and other.confirmed and not other.gone:
            share = share_within(surface, other.box, state.profile.contact_m) - 0.01 * other.box.radius_m
            if share > most:
                best, most = other.id, share
    return best


def _camera_moved(state: FoldState, view: DepthView, track: Track) -> bool:
    observer = state.cameras[view.camera].observer
    if track.seen_from is None or observer is None:
        return observer is not None and math.hypot(*observer.velocity_mps) > state.profile.still_m * 4
    return math.dist(track.seen_from, view.position) > 4 * state.profile.still_m
