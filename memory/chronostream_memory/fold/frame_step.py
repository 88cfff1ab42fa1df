"""One frame's way through the fold."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.fold import keyframes
from chronostream_memory.geometry.arrays import Mask, Points
from chronostream_memory.geometry.poses import Transform, invert, transform
from chronostream_memory.graph.inputs import Detection, Frame, PixelBox
from chronostream_memory.graph.model import Glimpse, Keyframe, Observer
from chronostream_memory.graph.naming import Namer
from chronostream_memory.mapping import anchoring, breaks, calibration, cameras, conventions
from chronostream_memory.mapping.localizer import Localizer
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import (
    arm,
    colors,
    given_boxes,
    late,
    lifecycle,
    mirrors,
    naming,
    presence,
    relations,
    sightings,
    visibility,
)
from chronostream_memory.tracking.association import Association
from chronostream_memory.tracking.depth_view import DepthView, Tests
from chronostream_memory.tracking.furnishings import listing, survey
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

MAX_LABELS = 1000


class FrameStep:
    def __init__(
        self,
        state: FoldState,
        localizer: Localizer,
        frame: Frame,
        detections: Sequence[Detection] | None,
        namer: Namer | None,
    ) -> None:
        self._state, self._localizer, self._frame, self._namer = state, localizer, frame, namer
        self._is_keyframe, self._detections = detections is not None, detections or ()
        self._outlines = [sightings.outline(detection, frame) for detection in yielding(self._detections)]
        self._camera = state.camera(frame.camera)
        self._tests: Tests = {}

    def run(self) -> None:
        self._frame = calibration.calibrated(self._state, self._frame)
        state, frame, camera = self._state, self._frame, self._camera
        if camera.frame_t is None:
            camera.started = frame.t
        elif frame.t > camera.frame_t:
            camera.frame_gap_s = frame.t - camera.frame_t
        camera.frame_t = frame.t
        view = self._locate()
        owners = given_boxes.admit(state, frame, self._detections)
        view, seen = self._examine(view) if view else (None, [])
        if view:
            owners = {index: track for index, track in owners.items() if track.number in state.tracks}
            for track in yielding(owners.values()):
                self._tests.setdefault(track.number, view.test(track.surface, track.upright)).sighted = True
            if self._is_keyframe:
                owners |= self._associate(view, seen)
        if self._is_keyframe:
            self._note_keyframe(view, owners)
        relations.carry_riders(state, self._tests, frame.t)
        if view:
            self._weigh(view, owners)
            self._observe(view)
        else:
            self._without_depth(owners)

    def _locate(self) -> DepthView | None:
        """Moves the camera, and gives its view unless the pose is in doubt."""
        state, frame, camera = self._state, self._frame, self._camera
        pose = frame.pose
        if pose is None and frame.depth and not frame.tracking_lost and camera.observer is None:
            fix = "Send a pose; a fixed camera may repeat one."
            state.warn("no_pose", f"Frames have depth but no pose, so nothing can be placed. {fix}")
        if pose is None or frame.tracking_lost:
            return None
        state.warn("no_pose", None)
        observer = cameras.observer_at(state, camera, frame, state.map_from_client @ pose)
        view = DepthView.of(frame, state.map_from_client, state.profile, camera.picture_from_depth)
        if view:
            camera.picture_from_depth = view.picture_from_depth
            conventions.check(state, camera, view, pose)
            if anchoring.correct_jump(state, camera, view, observer):
                view = view.seen_from(state.map_from_client @ pose)
                observer = cameras.observer_at(state, camera, frame, view.map_from_camera)
            breaks.watch(state, camera, observer)
            view = anchoring.trust(state, camera, anchoring.steady(state, camera, view).smeared_by(observer))
            if camera.adrift_since == frame.t:
                breaks.note_leap(state, camera, frame.t, 0.0)
        cameras.move(state, camera, observer)
        if view:
            # A move is about to be planned on it, so the surface map must not lag behind.
            look_after = state.ledger.look_after
            is_awaited = frame.keyframe or (look_after is not None and frame.t >= look_after)
            self._localizer.check(view, is_urgent=is_awaited)
        return view

    def _examine(self, view: DepthView) -> tuple[DepthView | None, list[Sighting]]:
        """Tests the known objects and lifts the detections; again, if that shows the pose to have drifted."""
        state, camera = self._state, self._camera
        view = mirrors.covered(state, view)
        seen = self._test_and_lift(view)
        if mirrors.discover(state, view, seen):
            view = mirrors.covered(state, view)
            seen = self._test_and_lift(view)
        if seen and (calibrated := calibration.refine(state, camera, view, seen)):
            view = calibrated
            cameras.reseat(state, camera, view)
            seen = self._test_and_lift(view)
        by_objects = not self._localizer.awaits_closure()
        if by_objects and (corrected := anchoring.correct_drift(state, camera, view, self._tests, seen)):
            self._localizer.follow(corrected.map_from_camera @ invert(view.map_from_camera), self._tests)
            view = corrected
            cameras.reseat(state, camera, view)
            seen = self._test_and_lift(view)
        self._localizer.sweep(view)
        if anchoring.is_adrift(state, camera, view, self._tests):
            self._tests = {}
            return None, []
        self._tests = self._localizer.believed(self._tests)
        if self._is_keyframe and self._frame.color and state.profile.identity.checks_color:
            for number, test in self._tests.items():
                colors.check_flat(state, view, self._frame.color.rgb, state.tracks[number], test)
        return view, seen

    def _test_and_lift(self, view: DepthView) -> list[Sighting]:
        state = self._state
        self._tests = {
            t.number: presence.test_depth(state, view, t)
            for t in yielding(state.where(view.slots_in_view))
            if not (t.missing or t.identity.furnishing)
        }
        seen = self._current(view, sightings.lift(state, view, self._frame, self._detections, self._outlines))
        return arm.without_arm(state, view, mirrors.without_reflections(state, view, seen))

    def _current(self, view: DepthView, seen: list[Sighting]) -> list[Sighting]:
        """Less those of things that have been seen since."""
        stale = late.superseded(self._state, [(sighting.label, sighting.box) for sighting in seen])
        return [sighting for place, sighting in enumerate(seen) if place not in stale]

    def _viewer(self, view: DepthView) -> Observer | None:
        return self._camera.observer

    def _associate(self, view: DepthView, seen: list[Sighting]) -> dict[int, Track]:
        state = self._state
        if self._frame.color:
            colors.add_bands(state, view, self._frame.color.rgb, seen)
            colors.discount_featureless(state, view, self._frame.color.rgb, seen)
        association = Association(state, view, self._tests, seen, [each.mask for each in self._detections])
        association.run()
        # So that one picture is enough to start with. Later keyframes can still take these back.
        first = self._camera.keyframes == 0
        starting = [track for sighting, track in association.fresh if first and sighting.certain]
        owners = association.owners | self._survey(view)
        self._ask_names(view, owners, starting)
        for track in starting:
            if track.candidate:
                lifecycle.confirm(state, track)
        return owners

    def _ask_names(self, view: DepthView, owners: dict[int, Track], starting: Sequence[Track] = ()) -> None:
        if self._namer and (observer := self._viewer(view)):
            shown = owners, self._detections, self._outlines
            naming.ask(self._state, self._namer, observer, *shown, starting=starting)

    def _survey(self, view: DepthView) -> dict[int, Track]:
        state, frame, camera = self._state, self._frame, self._camera
        if not (frame.surveyed and frame.color):
            return {}
        is_new_view = keyframes.is_new_to_survey(camera, view.map_from_camera)
        camera.surveyed_t = frame.t
        if is_new_view:
            camera.surveyed_from = Transform.of(view.map_from_camera)
        pairs = enumerate(zip(self._detections, self._outlines, strict=True))
        found = {index: (each, box) for index, (each, box) in pairs if each.furnishing and box}
        owners = survey.take(state, view, frame.color.rgb, found, frame.number, is_new_view=is_new_view)
        for number in self._tests.keys() - state.tracks.keys():  # It gave way.
            del self._tests[number]
        return owners

    def _note_keyframe(self, view: DepthView | None, owners: dict[int, Track]) -> None:
        state, frame, ledger = self._state, self._frame, self._state.ledger
        self._camera.keyframe_t = frame.t
        if view:
            self._camera.keyframes += 1
            state.keep_keyframe(frame.camera, view.coarse(keyframes.COARSE_SAMPLES))
        if ledger.look_after is not None and frame.t >= ledger.look_after:
            ledger.look_after = None
        self._record_keyframe(owners)

    def _record_keyframe(self, owners: dict[int, Track]) -> None:
        state, frame, ledger = self._state, self._frame, self._state.ledger
        glimpses = tuple(
            _glimpse(detection, box, owners.get(index))
            for index, (detection, box) in enumerate(zip(self._detections, self._outlines, strict=True))
            # Much of what a survey finds is not there.
            if box and (not detection.furnishing or (index in owners and owners[index].confirmed))
        )
        state.change.keyframe = Keyframe(float(frame.t), frame.camera, frame.number, glimpses)
        new = sorted({each.label for each in self._detections if not each.furnishing} - set(ledger.labels))
        state.change.labels = tuple(new[: MAX_LABELS - len(ledger.labels)])
        ledger.labels += state.change.labels

    def _weigh(self, view: DepthView, owners: dict[int, Track]) -> None:
        state, tests = self._state, self._tests
        for track in state.changed():
            if track.presence.inferred and track.number in state.were and track.number not in tests:
                tests[track.number] = view.test(track.surface, track.upright)
        for number in yielding(sorted(tests)):
            presence.weigh(state, view, state.tracks[number], tests, self._is_keyframe)
        for number in tests.keys() - state.tracks.keys():
            del tests[number]
        if self._is_keyframe:
            unproved = {n: t for n, t in owners.items() if not naming.is_lasting(state, t)}
            lifecycle.review(state, view, tests, found_any=bool(owners))
            self._ask_names(view, unproved)  # This very view may have proved them.
            lifecycle.decide(state, tests)
            listing.review(state, view)
            naming.conclude(state, tests)
        else:
            lifecycle.reunite(state, tests)
        for track in state.active():
            presence.conclude(state, track)
        relations.update(state, tests)

    def _observe(self, view: DepthView) -> None:
        state, tests = self._state, self._tests
        tests = tests | {
            track.number: survey.test_depth(view, track) for track in survey.in_view(state, view)
        }
        in_frame = {track.number for track in state.active() if view.camera in track.visibility.views}
        for number in yielding(sorted((in_frame | tests.keys()) & state.tracks.keys())):
            track = state.tracks[number]
            if track.missing:
                continue
            visibility.observe(state, view, track, tests.get(number))
            if track.confirmed:
                visibility.announce(state, view, track)

    def _without_depth(self, given: dict[int, Track]) -> None:
        """With no depth a frame shows only what the client gives, and what has left the picture."""
        state, frame, observer = self._state, self._frame, self._camera.observer
        seen = {track.number for track in given.values()}
        for track in yielding(given.values()):
            visibility.report(state, track, frame.camera, frame.t, "visible", in_sight=True)
        watched = [
            track
            for track in state.active()
            if frame.camera in track.visibility.views and track.number not in seen
        ]
        framed = _in_frame(watched, observer) if observer and watched else [True] * len(watched)
        for track, in_frame in yielding(zip(watched, framed, strict=True)):
            if not in_frame or (track.shape.given and self._is_keyframe):
                visibility.report(state, track, frame.camera, frame.t, "out_of_view", in_sight=False)
        relations.update(state, {})


def _glimpse(detection: Detection, box: PixelBox, owner: Track | None) -> Glimpse:
    label = owner.published_label if owner and owner.labels else detection.label
    return Glimpse(label, box, owner.id if owner else None, detection.score)


def _in_frame(tracks: list[Track], observer: Observer) -> list[bool]:
    """Whether the centre or a corner of each is in the picture, or ahead of a camera with no intrinsics."""
    camera_from_map, lens = invert(observer.map_from_camera.matrix), observer.intrinsics

    def shown(points: Points) -> Mask:
        points = transform(camera_from_map, points)
        inside: Mask = points[:, 2] > 0
        if lens:
            pixels = lens.project(points)
            inside &= ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=1)
        return inside

    centers = shown(np.array([track.box.center for track in tracks])).tolist()
    return [
        center or bool(shown(track.box.corners()).any())
        for track, center in zip(tracks, centers, strict=True)
    ]
