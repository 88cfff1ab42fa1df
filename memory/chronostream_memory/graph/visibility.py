"""Each object's state, who hides it, and the `occluded` and `reappeared` events."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.depth_test import sample_in_front
from chronostream_memory.geometry.surfaces import share_within
from chronostream_memory.graph import causes, spans
from chronostream_memory.graph.model import Relation, State
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.graph.scene import Scene
from chronostream_memory.graph.track import Track
from chronostream_memory.graph.view import Look, View

SILENT_CAMERA_S = 3.0
"""A camera that has sent nothing for this long no longer vouches for what it saw."""


def observe(scene: Scene, view: View, track: Track, look: Look | None) -> None:
    """Notes what one camera's depth shows of an object."""
    state = _state_in(track, look, track.views.get(view.camera, "out_of_view"))
    if state == "occluded" and look and (track.hidden_by is None or track.enclosed or look.nearer > 0):
        _name_the_hider(scene, view, track, look)
    in_sight = look is not None and (
        look.sighted or (state == "visible" and look.shown > 0.05 and not look.empty)
    )
    if in_sight and look and look.through < 0.1:
        track.odometer_m = scene.ledger.odometer_m
        scene.save_presence(track)
        if track.seen_from is None:
            track.seen_from = view.position
            scene.save(track)
    report(scene, track, view.camera, view.t, state, in_sight)


def report(scene: Scene, track: Track, camera: str, t: float, state: State, in_sight: bool) -> None:
    """Combines one camera's word with the others'."""
    if state != track.views.get(camera, "out_of_view"):
        if state == "out_of_view":
            del track.views[camera]
        else:
            track.views[camera] = state
        scene.save(track)
    if in_sight:
        _extend_span(scene, track, t)
    overall: State = state if state in ("visible", "out_of_view") else "occluded"
    for name, said in track.views.items():
        if (
            name != camera
            and overall != "visible"
            and t - (scene.cameras[name].frame_t or t) < SILENT_CAMERA_S
        ):
            overall = "visible" if said == "visible" else "occluded"
    set_state(scene, track, "held" if track.held else overall)


def set_state(scene: Scene, track: Track, state: State) -> None:
    if state != track.state:
        track.state = state
        scene.publish(track)


def announce(scene: Scene, view: View, track: Track) -> None:
    """Emits the events of hiding, once it has lasted, and of showing again."""
    if track.state == "occluded" and track.empty_since is None:
        if track.hidden_since is None:
            track.hidden_since = view.t
            scene.save(track)
        if not track.told_hidden and view.t - track.hidden_since >= scene.profile.hidden_s:
            track.told_hidden = True
            scene.save(track)
            hider = scene.get(track.hidden_by)
            cause = causes.of_hiding(scene, hider, track.hidden_since, _camera_moved(scene, view, track))
            where = f" {_preposition(track, hider)} the {hider.name}" if hider else ""
            scene.emit("occluded", f"The {track.name} became hidden{where}.", track, cause)
        return
    if track.hidden_since is not None:
        track.hidden_since = None
        scene.save(track)
    if track.state == "visible" and track.told_hidden and spans.last_end(track.spans) == view.t:
        track.told_hidden = False
        scene.save(track)
        cause = causes.of_hiding(scene, scene.get(track.hidden_by), view.t, _camera_moved(scene, view, track))
        scene.emit(
            "reappeared",
            f"The {track.name} came into sight again.",
            track,
            cause if track.hidden_by else None,
        )
    if track.state == "visible" and track.hidden_by is not None:
        track.hidden_by = None
        scene.save(track)


def _preposition(track: Track, hider: Track) -> str:
    if not track.enclosed:
        return "behind"
    return "under" if Relation("covers", hider.id, track.id) in hider.relations else "in"


def _state_in(track: Track, look: Look | None, before: State) -> State:
    if look is None or (look.outside > 0.9 and not look.sighted):
        return "out_of_view"
    if look.sighted:
        return "visible"
    if track.enclosed and (look.shown < 0.6 or track.inferred):
        return "occluded"
    # The bar is higher for coming into sight than for staying in it, so that an edge does not flicker.
    if look.shown >= (0.1 if before == "visible" else 0.25) and not track.supplanted:
        return before if look.empty or (track.inferred and look.agrees < 0.7) else "visible"
    if look.nearer > max(look.through, 0.5 * look.blank, look.outside):
        return "occluded"
    return "out_of_view" if look.outside > 0.5 else before


def _extend_span(scene: Scene, track: Track, t: float) -> None:
    end = spans.last_end(track.spans)
    watched = t - end <= WATCHED_GAP_S or any(
        t - end <= 1.5 * camera.frame_gap_s for camera in scene.cameras.values()
    )
    if watched and track.state in ("visible", "held"):
        track.spans = spans.ending_at(track.spans, max(end, t))
        scene.save_presence(track)
        if track.confirmed:
            scene.change.seen, scene.change.seen_t = (*scene.change.seen, track.id), t
    else:
        track.spans = spans.packed([*spans.unpacked(track.spans), (t, t)])
        scene.publish(track)


def _name_the_hider(scene: Scene, view: View, track: Track, look: Look) -> None:
    hider = track.carrier if track.enclosed else None
    if hider is None:
        in_front = sample_in_front(look.classes, look.measured, view.position)
        hider = _owner_of(scene, track, in_front) if len(in_front) else None
    if hider != track.hidden_by and (hider or not track.told_hidden):
        track.hidden_by = hider
        scene.publish(track)


def _owner_of(scene: Scene, track: Track, surface: Floats) -> str | None:
    x, y, z, _ = np.sort(surface, axis=0)[len(surface) // 2].tolist()
    best, most = None, 0.3
    for other in scene.near((x, y, z), 2 * scene.profile.contact_m):
        if other is not track and other.confirmed and not other.gone:
            share = share_within(surface, other.box, scene.profile.contact_m) - 0.01 * other.box.radius_m
            if share > most:
                best, most = other.id, share
    return best


def _camera_moved(scene: Scene, view: View, track: Track) -> bool:
    observer = scene.cameras[view.camera].observer
    if track.seen_from is None or observer is None:
        return observer is not None and math.hypot(*observer.velocity_mps) > scene.profile.still_m * 4
    return math.dist(track.seen_from, view.position) > 4 * scene.profile.still_m
