"""Keeping the client's poses and the map together through jumps and drift that nobody announced.

What changes here is `client_from_map`, and only by a shift and a turn about the vertical, since
a tracker knows gravity even when it is lost.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3, vec3
from chronostream_memory.geometry.depth_test import THROUGH
from chronostream_memory.geometry.poses import angle_between_deg, make_pose
from chronostream_memory.geometry.surfaces import as_surface
from chronostream_memory.graph.appearance import appearance_gap
from chronostream_memory.graph.model import Observer
from chronostream_memory.graph.profiles import LATE_FRAME
from chronostream_memory.tracking.depth_view import DepthTest, DepthView, Tests
from chronostream_memory.tracking.shapes import offset_pose
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState
from chronostream_memory.tracking.state.track import Track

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
JUMPED = "The pose jumped with no `correction` message. Send one when your tracker relocalises."

# Shares of a surface, and residuals. Stricter ones miss more jumps and drift, and undo fewer true moves.
_PREDICTION_S = 0.5  # A camera's motion is carried forward no longer than this.
_PREDICTION_ERROR = 0.4  # Of the predicted motion: a pose may differ from it by this much, and be no jump.
_JUMP_DISAGREES = 0.2  # A jump is sought where this much disagrees,
_JUMP_OUTSIDE = 0.7  # or this much has left the picture;
_BARE_DISAGREES = 0.6  # with no objects in view, this much must disagree,
_BARE_JUMPS = 4  # and the jump be this many times the least.
_STRAYED = 0.7  # Of the jump: a fit that ends so far from it is of something else.
_JUMP_RESIDUAL = 0.28  # The most that undoing a jump may leave, with what a step takes out of the picture,
_JUMP_GAIN = 0.15  # and the least that it must gain.
_JITTER_RESIDUAL = 0.35
_MAX_JITTER = 2.5  # In a box's wander, as are the next four.
_DRIFTED = 0.4  # A larger mean offset is drift.
_EXACT = 0.05  # Poses that jitter less are better than our fit.
_MIN_DRIFT = 0.6
_ELSEWHERE = 1.5  # A camera so far from where it saw a thing may have drifted.
_MAX_MEAN_FRAMES = 12
_MIN_MEAN_FRAMES = 3
_OFF_THROUGH = 0.05  # A landmark is off its place with this much seen through,
_OFF_SHOWN = 0.3  # or this little on show.
_MOST_OFF = 0.6  # Drift is sought where this share of landmarks is off,
_DRIFT_RESIDUAL = 0.1  # and the residual is over this.
_TURN_STEP_RAD = 0.02
_BETTER_RATIO = 0.6  # A correction cuts a landmark's residual to this share,
_BETTER_GAIN = 0.03  # less this,
_MOST_BETTER = 0.7  # for this share of them.
_FOUND_AGAIN = 0.4  # A landmark with this much in agreement has been found again.
_HOME_DEG = 1.5
_LEAST_OVERLAP = 0.2
_UNREADABLE = 0.7  # A thing with more hidden or blank is no landmark.
_MAX_PAIRS = 16
_MAX_STARTS = 12


def correct_jump(state: FoldState, camera: CameraState, view: DepthView, observer: Observer) -> bool:
    """Re-anchors where the depth fits the pose that the camera was heading for, and not the one reported."""
    before, profile = camera.observer, state.profile
    if before is None or camera.recent is None:
        return False
    elapsed_s = min(max(observer.t - before.t, 0.0), _PREDICTION_S)
    expected = vec3(p + v * elapsed_s for p, v in zip(before.position, before.velocity_mps, strict=True))
    turn_rad = math.radians(observer.heading_deg - before.heading_deg - before.turn_rate_dps * elapsed_s)
    start = np.array([*np.subtract(observer.position, expected), turn_rad])
    # The faster the camera was going, the less the prediction is worth.
    heading_for = np.array([*before.velocity_mps, math.radians(before.turn_rate_dps)]) * elapsed_s
    least_m = profile.mapping.jump_m + _PREDICTION_ERROR * _length_m(state, heading_for)
    if _length_m(state, start) < least_m:
        return False
    background = DepthView.recalled(camera.recent, view).surface()
    probes = [_probe(track.surface) for track in _in_sight(state, view)]
    # A bare table looks the same after a shift along it, so the objects weigh as much as all the rest.
    background[:, 3] = max(len(probes), 1) / max(len(background), 1)
    sample = np.concatenate([background, *probes])
    test, reported = view.test(sample), view.residual(sample)
    # Leaving the picture contradicts nothing, unless known objects turn up where the camera was heading.
    if test.through + test.nearer < _JUMP_DISAGREES and not (probes and test.outside > _JUMP_OUTSIDE):
        return False
    # A floor fits any pose that is level with it, so the background alone must object more strongly.
    if not probes and (
        test.through + test.nearer < _BARE_DISAGREES or _length_m(state, start) < _BARE_JUMPS * least_m
    ):
        return False
    step_m = min(profile.mapping.jump_m, math.dist(expected, before.position) + profile.motion.still_m / 8)
    offset, left = view.align(sample, expected, start, np.array([step_m, step_m, step_m, step_m / 2]))
    strayed = _length_m(state, offset - start) > _STRAYED * _length_m(state, start)
    if (
        left > min(_JUMP_RESIDUAL, reported / 2, reported - _JUMP_GAIN)
        or strayed
        or _length_m(state, offset) < least_m
    ):
        return False
    _shift(state, expected, offset, jumped=True)
    return True


def trust(state: FoldState, camera: CameraState, view: DepthView) -> DepthView | None:
    """The view, with wider margins the less it agrees with the last frame; None if it contradicts it."""
    coarse, recent = view.coarse(_SAMPLES), camera.recent
    strain = 0.0
    if recent and recent.map_from_camera != coarse.map_from_camera:
        then, now = DepthView.recalled(recent, view), DepthView.recalled(coarse, view)
        turned_rad = math.radians(angle_between_deg(then.map_from_camera, view.map_from_camera))
        if math.dist(then.position, view.position) + turned_rad > state.profile.mapping.jump_m:
            strain = max(_share_seen_through(then, view), _share_seen_through(now, then))
    if recent and strain > CONTRADICTED:
        if view.t - recent.t <= max(DISTRUST_S, LATE_FRAME * camera.frame_gap_s):
            return None
        camera.adrift_since = view.t
        state.warn("pose_jump", JUMPED)
    camera.recent = coarse
    return view.widened(1 + min(strain, CONTRADICTED) / STRAINED / 2) if strain > STRAINED else view


def steady(state: FoldState, camera: CameraState, view: DepthView) -> DepthView:
    """The view with its pose's jitter taken out, by laying it on the things that were in sight last time.

    A fixed camera loses only what differs from the running mean, so that the map settles where the poses have
    it on average. For a camera that has moved, that mean is drift.
    """
    seen = _in_sight(state, view)
    if len(seen) < 2 or not state.profile.mapping.removes_jitter:
        return view
    still_m = state.profile.motion.still_m
    sample = np.concatenate([_probe(track.surface) for track in seen])
    steps = np.array([still_m, still_m, still_m / 2, 0.0]) / 2
    offset, left = view.align(sample, view.position, np.append(camera.mean_offset_m, 0), steps)
    jitter_m = offset[:3] - camera.mean_offset_m
    if left > _JITTER_RESIDUAL or math.hypot(*jitter_m) > _MAX_JITTER * still_m:
        return view
    camera.jitter_fits += 1
    travelled = all(_seen_from_elsewhere(state, track, view) for track in seen)
    # Drift builds up by the second, so at a low frame rate the mean must be over fewer frames.
    frames = (
        min(_MAX_MEAN_FRAMES, max(_MIN_MEAN_FRAMES, _DRIFT_WINDOW_S / max(camera.frame_gap_s, 1e-3)))
        if travelled
        else _MAX_MEAN_FRAMES
    )
    camera.mean_offset_m = vec3(camera.mean_offset_m + jitter_m / min(camera.jitter_fits, frames))
    # Exact poses are better than our fit, whose own noise is about a millimetre.
    camera.jitter_m += (math.dist(view.position, camera.posed_at or view.position) - camera.jitter_m) / 4
    camera.posed_at = view.position
    steadied = view.seen_from(make_pose(-offset[:3]) @ view.map_from_camera)
    if (
        travelled
        and camera.jitter_fits > _STEADY_AFTER
        and math.hypot(*camera.mean_offset_m) > _DRIFTED * still_m
    ):
        _shift(state, view.position, offset, jumped=False)
        camera.mean_offset_m = (0.0, 0.0, 0.0)
        return steadied
    if camera.jitter_m < _EXACT * still_m:
        return view
    return steadied.seen_from(make_pose(camera.mean_offset_m) @ steadied.map_from_camera)


def correct_drift(
    state: FoldState,
    camera: CameraState,
    view: DepthView,
    tests: Tests,
    seen: Sequence[Sighting],
) -> DepthView | None:
    """The re-anchored view, where the objects have all shifted alike: it is the pose that moved."""
    adrift = camera.adrift_since is not None
    landmarks = _landmarks(state, view, tests, adrift)
    off = sum(
        tests[track.number].through > _OFF_THROUGH or tests[track.number].shown < _OFF_SHOWN
        for track in landmarks
    )
    if camera.jitter_fits < _STEADY_AFTER and state.profile.mapping.removes_jitter and not adrift:
        return None  # Drift cannot yet be told from jitter.
    if len(landmarks) < 2 or (off < _MOST_OFF * len(landmarks) and not seen):
        return None
    probes = [
        _probe(track.surface if adrift else _on_show(view, track, tests[track.number])) for track in landmarks
    ]
    sample, pivot = np.concatenate(probes), vec3(np.mean([track.box.center for track in landmarks], axis=0))
    if view.residual(sample) < _DRIFT_RESIDUAL:
        return None
    step_m = state.profile.contact_m
    starts = [
        np.zeros(4),
        *_starts(state, landmarks, seen if adrift or off == len(landmarks) > 2 else (), pivot),
    ]
    steps = np.array([step_m, step_m, step_m / 2, _TURN_STEP_RAD])
    offset, _ = min((view.align(sample, pivot, start, steps) for start in starts), key=lambda fit: fit[1])
    if _length_m(state, offset) < _MIN_DRIFT * state.profile.motion.still_m:
        return None
    corrected = view.seen_from(np.linalg.inv(offset_pose(pivot, offset)) @ view.map_from_camera)
    better = sum(
        corrected.residual(probe) < _BETTER_RATIO * view.residual(probe) - _BETTER_GAIN for probe in probes
    )
    if better < max(2, _MOST_BETTER * len(probes)):
        return None
    camera.adrift_since, camera.mean_offset_m = None, (0.0, 0.0, 0.0)
    _shift(state, pivot, offset, jumped=adrift)
    return corrected


def is_adrift(state: FoldState, camera: CameraState, view: DepthView, tests: Tests) -> bool:
    """Whether, since a jump, the objects in view still disagree with the depth."""
    if camera.adrift_since is None:
        return False
    landmarks = _landmarks(state, view, tests, adrift=True)
    agreeing = sum(
        tests[track.number].agrees > _FOUND_AGAIN > 4 * tests[track.number].through for track in landmarks
    )
    if agreeing > len(landmarks) / 2 or view.t - camera.adrift_since > ADRIFT_S or not state.tracks:
        camera.adrift_since = None
    return camera.adrift_since is not None and bool(landmarks)


def _shift(state: FoldState, pivot: Vec3, offset: Floats, jumped: bool) -> None:
    client_from_map = state.origin.client_from_map.matrix @ offset_pose(pivot, offset)
    declared = state.origin.declared_from_map.matrix
    point = np.array([*pivot, 1.0])
    home = math.dist(client_from_map @ point, declared @ point) < state.profile.mapping.jump_m / 2
    home &= jumped and angle_between_deg(client_from_map, declared) < _HOME_DEG
    # A glitch that has passed leaves no trace of our two estimates of it.
    state.move_client_frame(declared if home else client_from_map)
    if jumped:
        state.change.voids_actions = True
        state.warn("pose_jump", JUMPED)


def _length_m(state: FoldState, offset: Floats) -> float:
    return math.hypot(*offset[:3]) + abs(float(offset[3])) * state.profile.sensor.range_m / 4


def _share_seen_through(source: DepthView, other: DepthView) -> float:
    test = other.test(source.surface())
    return test.through / max(test.through + test.shown + test.nearer, _LEAST_OVERLAP)


def _is_landmark(track: Track) -> bool:
    return track.confirmed and track.plainly_at_rest


def _in_sight(state: FoldState, view: DepthView) -> list[Track]:
    return [
        t for t in state.active() if _is_landmark(t) and t.visibility.views.get(view.camera) == "visible"
    ][:_PROBES]


def _landmarks(state: FoldState, view: DepthView, tests: Tests, adrift: bool) -> list[Track]:
    """Things in frame that stand on their own, and were placed from another pose than this one."""

    def serves(track: Track, test: DepthTest) -> bool:
        if not _is_landmark(track) or track.presence.carrier or test.outside > 1 / 2:
            return False
        return adrift or (_seen_from_elsewhere(state, track, view) and test.nearer + test.blank < _UNREADABLE)

    return [state.tracks[n] for n, test in sorted(tests.items()) if serves(state.tracks[n], test)][:_PROBES]


def _seen_from_elsewhere(state: FoldState, track: Track, view: DepthView) -> bool:
    """A camera that reports the pose it always had cannot have drifted."""
    return (
        track.visibility.seen_from is not None
        and math.dist(track.visibility.seen_from, view.position) > _ELSEWHERE * state.profile.motion.still_m
    )


def _on_show(view: DepthView, track: Track, test: DepthTest) -> Floats:
    """Its points less those well hidden, whether by another thing or by its own near side."""
    gap_m = np.abs(test.measured - track.surface[:, :3]).max(axis=1)
    near = gap_m < 3 * view.margin_m(math.dist(track.box.center, view.position))
    shown: Floats = track.surface[(test.classes == THROUGH) | near]
    return shown


def _probe(surface: Floats) -> Floats:
    """A few points that weigh 1 together."""
    some = surface[:: len(surface) // _PROBE_POINTS + 1, :3]
    return as_surface(some, 1 / max(len(some), 1))


def _starts(state: FoldState, landmarks: list[Track], seen: Sequence[Sighting], pivot: Vec3) -> list[Floats]:
    """Offsets that would lay two landmarks on two sightings of their kinds."""
    pairs = [
        (np.array(track.box.center), np.array(sighting.box.center))
        for track in landmarks
        for sighting in seen
        if track.label == sighting.label and appearance_gap(state.profile, track, sighting) < 1
    ][:_MAX_PAIRS]
    starts = []
    for (a, to_a), (b, to_b) in combinations(pairs, 2):
        old, new = b - a, to_b - to_a
        apart_m = math.hypot(*old[:2])
        if apart_m > state.profile.motion.min_move_m > abs(apart_m - math.hypot(*new[:2])):
            turn = np.array([0, 0, 0, math.atan2(new[1], new[0]) - math.atan2(old[1], old[0])])
            pose = offset_pose(pivot, turn)
            starts.append(turn + np.append((to_a + to_b) / 2 - pose[:3, :3] @ (a + b) / 2 - pose[:3, 3], 0))
    return starts[:_MAX_STARTS]
