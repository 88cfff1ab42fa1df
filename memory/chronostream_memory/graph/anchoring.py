"""Keeping the client's poses and the map together through jumps and drift that nobody announced.

The map never moves. What changes is `client_from_map`, and only by a shift and a turn about the vertical,
since a tracker knows gravity even when it is lost.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3, vec3
from chronostream_memory.geometry.depth_test import THROUGH
from chronostream_memory.geometry.poses import angle_between_deg, make_pose
from chronostream_memory.geometry.surfaces import as_surface
from chronostream_memory.graph.appearance import color_gap
from chronostream_memory.graph.ledger import Camera
from chronostream_memory.graph.model import Observer
from chronostream_memory.graph.scene import Scene
from chronostream_memory.graph.shapes import nudge_pose
from chronostream_memory.graph.sightings import Sighting
from chronostream_memory.graph.track import Track
from chronostream_memory.graph.view import Look, View

CONTRADICTED = 0.35
"""A frame that sees through this share of the last one's surfaces is no evidence."""
STRAINED = 0.08
"""From this share on, its margins are widened."""
DISTRUST_S = 1.0
"""After this long the new poses are the truth, and the map must be found again from them."""
ADRIFT_S = 10.0
"""The longest that the search for the map may hold up the memory."""

_SAMPLES = 500
_STEADY_AFTER = 4
_DRIFT_WINDOW_S = 0.6
_PROBES, _PROBE_POINTS = 12, 24
_JUMP = "The pose jumped with no `correction` message. Send one when your tracker relocalises."


def mend_jump(scene: Scene, camera: Camera, view: View, observer: Observer) -> bool:
    """Re-anchors where the depth fits the pose that the camera was heading for, and not the one reported."""
    before, profile = camera.observer, scene.profile
    if before is None or camera.recent is None:
        return False
    elapsed_s = min(max(observer.t - before.t, 0.0), 0.5)
    expected = vec3(p + v * elapsed_s for p, v in zip(before.position, before.velocity_mps, strict=True))
    turn_rad = math.radians(observer.heading_deg - before.heading_deg - before.turn_rate_dps * elapsed_s)
    start = np.array([*np.subtract(observer.position, expected), turn_rad])
    # The faster the camera was going, the less the prediction is worth.
    heading_for = np.array([*before.velocity_mps, math.radians(before.turn_rate_dps)]) * elapsed_s
    least_m = profile.jump_m + _length_m(scene, heading_for)
    if _length_m(scene, start) < least_m:
        return False
    background = View.recalled(camera.recent, view).surface()
    probes = [_probe(track.surface) for track in _in_sight(scene, view)]
    # A bare table looks the same after a shift along it, so the objects weigh as much as all the rest.
    background[:, 3] = max(len(probes), 1) / max(len(background), 1)
    sample = np.concatenate([background, *probes])
    look, reported = view.look(sample), view.misfit(sample)
    # Leaving the picture contradicts nothing, unless known objects turn up where the camera was heading.
    if look.through + look.nearer < 0.2 and not (probes and look.outside > 0.7):
        return False
    # A floor fits any pose that is level with it, so the background alone must object more strongly.
    if not probes and (look.through + look.nearer < 0.6 or _length_m(scene, start) < 4 * least_m):
        return False
    step_m = min(profile.jump_m, math.dist(expected, before.position) + profile.still_m / 8)
    nudge, left = view.best_nudge(sample, expected, start, np.array([step_m, step_m, step_m, step_m / 2]))
    strayed = _length_m(scene, nudge - start) > 0.7 * _length_m(scene, start)
    if left > min(0.22, 0.5 * reported, reported - 0.15) or strayed or _length_m(scene, nudge) < least_m:
        return False
    _shift(scene, expected, nudge, jumped=True)
    return True


def trust(scene: Scene, camera: Camera, view: View) -> View | None:
    """The view, with wider margins the less it agrees with the last frame; None if it contradicts it."""
    glance, recent = view.glance(_SAMPLES), camera.recent
    strain = 0.0
    if recent and recent.map_from_camera != glance.map_from_camera:
        then, now = View.recalled(recent, view), View.recalled(glance, view)
        turned_rad = math.radians(angle_between_deg(then.map_from_camera, view.map_from_camera))
        if math.dist(then.position, view.position) + turned_rad > scene.profile.jump_m:
            strain = max(_share_seen_through(then, view), _share_seen_through(now, then))
    if recent and strain > CONTRADICTED:
        if view.t - recent.t <= max(DISTRUST_S, 1.5 * camera.frame_gap_s):
            return None
        camera.adrift_since = view.t
        scene.warn("pose_jump", _JUMP)
    camera.recent = glance
    return view.widened(1 + min(strain, CONTRADICTED) / STRAINED / 2) if strain > STRAINED else view


def steady(scene: Scene, camera: Camera, view: View) -> View:
    """The view with its pose's jitter taken out, by laying it on the things that were in sight last time.

    A fixed camera loses only what differs from the running mean, so that the map settles where the poses have
    it on average. For a camera that has moved, that mean is drift.
    """
    seen = _in_sight(scene, view)
    if len(seen) < 2 or scene.profile.name != "tabletop":
        return view
    still_m = scene.profile.still_m
    sample = np.concatenate([_probe(track.surface) for track in seen])
    steps = np.array([still_m, still_m, still_m / 2, 0.0]) / 2
    nudge, left = view.best_nudge(sample, view.position, np.append(camera.mean_nudge_m, 0), steps)
    jitter_m = nudge[:3] - camera.mean_nudge_m
    if left > 0.35 or math.hypot(*jitter_m) > 2.5 * still_m:
        return view
    camera.nudges += 1
    travelled = all(_seen_from_elsewhere(scene, track, view) for track in seen)
    # Drift builds up by the second, so at a low frame rate the mean must be over fewer frames.
    frames = min(12, max(3, _DRIFT_WINDOW_S / max(camera.frame_gap_s, 1e-3))) if travelled else 12
    camera.mean_nudge_m = vec3(camera.mean_nudge_m + jitter_m / min(camera.nudges, frames))
    # Exact poses are better than our fit, whose own noise is about a millimetre.
    camera.jitter_m += (math.dist(view.position, camera.posed_at or view.position) - camera.jitter_m) / 4
    camera.posed_at = view.position
    steadied = view.seen_from(make_pose(-nudge[:3]) @ view.map_from_camera)
    if travelled and camera.nudges > _STEADY_AFTER and math.hypot(*camera.mean_nudge_m) > 0.4 * still_m:
        _shift(scene, view.position, nudge, jumped=False)
        camera.mean_nudge_m = (0.0, 0.0, 0.0)
        return steadied
    if camera.jitter_m < still_m / 20:
        return view
    return steadied.seen_from(make_pose(camera.mean_nudge_m) @ steadied.map_from_camera)


def mend_drift(
    scene: Scene, camera: Camera, view: View, looks: dict[int, Look], seen: Sequence[Sighting]
) -> View | None:
    """The re-anchored view, where the objects have all shifted alike: it is the pose that moved."""
    adrift = camera.adrift_since is not None
    landmarks = _landmarks(scene, view, looks, adrift)
    off = sum(looks[track.number].through > 0.05 or looks[track.number].shown < 0.3 for track in landmarks)
    if camera.nudges < _STEADY_AFTER and scene.profile.name == "tabletop" and not adrift:
        return None  # Drift cannot yet be told from jitter.
    if len(landmarks) < 2 or (off < 0.6 * len(landmarks) and not seen):
        return None
    probes = [
        _probe(track.surface if adrift else _on_show(view, track, looks[track.number])) for track in landmarks
    ]
    sample, pivot = np.concatenate(probes), vec3(np.mean([track.box.center for track in landmarks], axis=0))
    if view.misfit(sample) < 0.1:
        return None
    step_m = scene.profile.contact_m
    starts = [
        np.zeros(4),
        *_starts(scene, landmarks, seen if adrift or off == len(landmarks) > 2 else (), pivot),
    ]
    steps = np.array([step_m, step_m, step_m / 2, 0.02])
    nudge, _ = min((view.best_nudge(sample, pivot, start, steps) for start in starts), key=lambda fit: fit[1])
    if _length_m(scene, nudge) < 0.6 * scene.profile.still_m:
        return None
    mended = view.seen_from(np.linalg.inv(nudge_pose(pivot, nudge)) @ view.map_from_camera)
    better = sum(mended.misfit(probe) < 0.6 * view.misfit(probe) - 0.03 for probe in probes)
    if better < max(2, 0.7 * len(probes)):
        return None
    camera.adrift_since, camera.mean_nudge_m = None, (0.0, 0.0, 0.0)
    _shift(scene, pivot, nudge, jumped=adrift)
    return mended


def is_adrift(scene: Scene, camera: Camera, view: View, looks: dict[int, Look]) -> bool:
    """Whether, since a jump, the objects in view still disagree with the depth."""
    if camera.adrift_since is None:
        return False
    landmarks = _landmarks(scene, view, looks, adrift=True)
    agreeing = sum(looks[track.number].agrees > 0.4 > 4 * looks[track.number].through for track in landmarks)
    if agreeing > len(landmarks) / 2 or view.t - camera.adrift_since > ADRIFT_S or not scene.tracks:
        camera.adrift_since = None
    return camera.adrift_since is not None and bool(landmarks)


def _shift(scene: Scene, pivot: Vec3, nudge: Floats, jumped: bool) -> None:
    client_from_map = scene.ledger.client_from_map.matrix @ nudge_pose(pivot, nudge)
    declared = scene.ledger.declared_from_map.matrix
    point = np.array([*pivot, 1.0])
    home = math.dist(client_from_map @ point, declared @ point) < scene.profile.jump_m / 2
    home &= jumped and angle_between_deg(client_from_map, declared) < 1.5
    # A glitch that has passed leaves no trace of our two estimates of it.
    scene.move_client_frame(declared if home else client_from_map)
    if jumped:
        scene.change.voids_actions = True
        scene.warn("pose_jump", _JUMP)


def _length_m(scene: Scene, nudge: Floats) -> float:
    return math.hypot(*nudge[:3]) + abs(float(nudge[3])) * scene.profile.range_m / 4


def _share_seen_through(source: View, other: View) -> float:
    look = other.look(source.surface())
    return look.through / max(look.through + look.shown + look.nearer, 0.2)


def _is_landmark(track: Track) -> bool:
    return track.confirmed and track.plainly_at_rest


def _in_sight(scene: Scene, view: View) -> list[Track]:
    return [t for t in scene.active() if _is_landmark(t) and t.views.get(view.camera) == "visible"][:_PROBES]


def _landmarks(scene: Scene, view: View, looks: dict[int, Look], adrift: bool) -> list[Track]:
    """Things in frame that stand on their own, and were placed from another pose than this one."""

    def serves(track: Track, look: Look) -> bool:
        if not _is_landmark(track) or track.carrier or look.outside > 0.5:
            return False
        return adrift or (_seen_from_elsewhere(scene, track, view) and look.nearer + look.blank < 0.7)

    return [scene.tracks[n] for n, look in sorted(looks.items()) if serves(scene.tracks[n], look)][:_PROBES]


def _seen_from_elsewhere(scene: Scene, track: Track, view: View) -> bool:
    """A camera that reports the pose it always had cannot have drifted."""
    return (
        track.seen_from is not None
        and math.dist(track.seen_from, view.position) > 1.5 * scene.profile.still_m
    )


def _on_show(view: View, track: Track, look: Look) -> Floats:
    """Its points less those well hidden, whether by another thing or by its own near side."""
    gap_m = np.abs(look.measured - track.points).max(axis=1)
    near = gap_m < 3 * view.margin_m(math.dist(track.box.center, view.position))
    shown: Floats = track.surface[(look.classes == THROUGH) | near]
    return shown


def _probe(surface: Floats) -> Floats:
    """A few points that weigh 1 together."""
    some = surface[:: len(surface) // _PROBE_POINTS + 1, :3]
    return as_surface(some, 1 / max(len(some), 1))


def _starts(scene: Scene, landmarks: list[Track], seen: Sequence[Sighting], pivot: Vec3) -> list[Floats]:
    """Nudges that would lay two landmarks on two sightings of their kinds."""
    pairs = [
        (np.array(track.box.center), np.array(sighting.box.center))
        for track in landmarks
        for sighting in seen
        if track.label == sighting.label
        and color_gap(track.rgb, sighting.rgb) < scene.profile.color_tolerance
    ][:16]
    starts = []
    for (a, to_a), (b, to_b) in combinations(pairs, 2):
        old, new = b - a, to_b - to_a
        apart_m = math.hypot(*old[:2])
        if apart_m > scene.profile.min_move_m > abs(apart_m - math.hypot(*new[:2])):
            turn = np.array([0, 0, 0, math.atan2(new[1], new[0]) - math.atan2(old[1], old[0])])
            pose = nudge_pose(pivot, turn)
            starts.append(turn + np.append((to_a + to_b) / 2 - pose[:3, :3] @ (a + b) / 2 - pose[:3, 3], 0))
    return starts[:12]
