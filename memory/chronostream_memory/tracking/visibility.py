"""Each object's state, who hides it, and the `occluded` and `reappeared` events."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.depth_test import sample_in_front
from chronostream_memory.geometry.surfaces import share_within
from chronostream_memory.graph import spans
from chronostream_memory.graph.model import Relation, State
from chronostream_memory.graph.profiles import LATE_FRAME, WATCHED_GAP_S
from chronostream_memory.tracking import causes
from chronostream_memory.tracking.depth_view import CLEAR, DepthTest, DepthView
from chronostream_memory.tracking.presence import FOUND
from chronostream_memory.tracking.relations import SHOWN_THROUGH_A_WALL
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

SILENT_CAMERA_S = 3.0
"""A camera that has sent nothing for this long no longer counts."""

# Shares of a surface. Higher ones call a thing hidden sooner.
_IN_SIGHT = 0.05  # Enough to lengthen its span in sight.
_OUTSIDE = 0.9  # With more outside the picture, nothing else counts.
_STAYS_VISIBLE = 0.1  # The bar for staying in sight is lower
_BECOMES_VISIBLE = 0.25  # than for coming into it, so that an edge does not flicker.
_HIDER_SHARE = 0.3  # Of what stands in front, this much must lie in the hider's box.
_SMALLER_FIRST = 0.01  # A metre of radius costs this much of that share.
_CAMERA_MOVED = 4  # A camera has moved beyond this many times a box's wander.


def observe(state: FoldState, view: DepthView, track: Track, test: DepthTest | None) -> None:
    """Notes what one camera's depth shows of an object."""
    seen_as = _state_in(track, test, track.visibility.views.get(view.camera, "out_of_view"))
    if (
        seen_as == "occluded"
        and test
        and (track.visibility.hidden_by is None or track.presence.enclosed or test.nearer > 0)
    ):
        _name_the_hider(state, view, track, test)
    in_sight = test is not None and (
        test.sighted or (seen_as == "visible" and test.shown > _IN_SIGHT and not test.empty)
    )
    if in_sight and test and test.through < CLEAR:
        track.see_from(view.position, state.ledger.odometer_m)
    report(state, track, view.camera, view.t, seen_as, in_sight)


def report(state: FoldState, track: Track, camera: str, t: float, seen_as: State, in_sight: bool) -> None:
    """Combines one camera's word with the others'."""
    track.show_to(camera, seen_as)
    if in_sight:
        _extend_span(state, track, t)
    overall: State = seen_as if seen_as in ("visible", "out_of_view") else "occluded"
    for name, said in track.visibility.views.items():
        if (
            name != camera
            and overall != "visible"
            and t - (state.cameras[name].frame_t or t) < SILENT_CAMERA_S
        ):
            overall = "visible" if said == "visible" else "occluded"
    track.show("held" if track.held else overall)


def announce(state: FoldState, view: DepthView, track: Track) -> None:
    """Emits the events of hiding, once it has lasted, and of showing again."""
    was, hider = track.visibility, state.get(track.visibility.hidden_by)
    if was.state == "occluded" and track.presence.place == "occupied":
        since = view.t if was.hidden_since is None else was.hidden_since
        track.hide_since(since)
        if not was.told_hidden and view.t - since >= state.profile.motion.hidden_s:
            track.tell_hidden(True)
            cause = causes.of_hiding(state, hider, since, _camera_moved(state, view, track))
            where = f" {_preposition(track, hider)} {hider.called()}" if hider else ""
            state.emit("occluded", f"{track.called(opening=True)} became hidden{where}.", track, cause)
        return
    track.hide_since(None)
    if was.state != "visible":
        return
    if was.told_hidden and spans.last_end(was.spans) == view.t:
        track.tell_hidden(False)
        cause = causes.of_hiding(state, hider, view.t, _camera_moved(state, view, track))
        text = f"{track.called(opening=True)} came into sight again."
        state.emit("reappeared", text, track, cause if was.hidden_by else None)
    track.hide_behind(None)


def _preposition(track: Track, hider: Track) -> str:
    if not track.presence.enclosed:
        return "behind"
    return "under" if Relation("covers", hider.id, track.id) in hider.presence.relations else "in"


def _state_in(track: Track, test: DepthTest | None, before: State) -> State:
    if test is None or (test.outside > _OUTSIDE and not test.sighted):
        return "out_of_view"
    if test.sighted:
        return "visible"
    if track.presence.enclosed and (test.shown < SHOWN_THROUGH_A_WALL or track.presence.inferred):
        return "occluded"
    if (
        test.shown >= (_STAYS_VISIBLE if before == "visible" else _BECOMES_VISIBLE)
        and not track.presence.supplanted
    ):
        return before if test.empty or (track.presence.inferred and test.agrees < FOUND) else "visible"
    if test.nearer > max(test.through, test.blank / 2, test.outside):
        return "occluded"
    return "out_of_view" if test.outside > 1 / 2 else before


def _extend_span(state: FoldState, track: Track, t: float) -> None:
    end = spans.last_end(track.visibility.spans)
    watched = t - end <= WATCHED_GAP_S or any(
        t - end <= LATE_FRAME * camera.frame_gap_s for camera in state.cameras.values()
    )
    if watched and track.visibility.state in ("visible", "held"):
        track.extend_span(max(end, t))
        if track.confirmed:
            state.change.seen, state.change.seen_t = (*state.change.seen, track.id), t
    else:
        track.start_span(t)


def _name_the_hider(state: FoldState, view: DepthView, track: Track, test: DepthTest) -> None:
    hider = track.presence.carrier if track.presence.enclosed else None
    if hider is None:
        in_front = sample_in_front(test.classes, test.measured, view.position)
        hider = _owner_of(state, track, in_front) if len(in_front) else None
    if hider or not track.visibility.told_hidden:
        track.hide_behind(hider)


def _owner_of(state: FoldState, track: Track, surface: Floats) -> str | None:
    x, y, z, _ = np.sort(surface, axis=0)[len(surface) // 2].tolist()
    best, most = None, _HIDER_SHARE
    for other in state.near((x, y, z), 2 * state.profile.contact_m):
        if other is not track and other.confirmed and not other.gone:
            share = (
                share_within(surface, other.box, state.profile.contact_m)
                - _SMALLER_FIRST * other.box.radius_m
            )
            if share > most:
                best, most = other.id, share
    return best


def _camera_moved(state: FoldState, view: DepthView, track: Track) -> bool:
    observer = state.cameras[view.camera].observer
    if track.visibility.seen_from is None or observer is None:
        return (
            observer is not None
            and math.hypot(*observer.velocity_mps) > _CAMERA_MOVED * state.profile.motion.still_m
        )
    return math.dist(track.visibility.seen_from, view.position) > _CAMERA_MOVED * state.profile.motion.still_m
