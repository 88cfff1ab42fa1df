"""One frame's way through the fold."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Mask, Points
from chronostream_memory.geometry.depth_test import AGREES, FLUSH
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph import (
    absence,
    anchoring,
    cameras,
    conventions,
    keyframes,
    relations,
    repair,
    sightings,
    visibility,
    vouched,
)
from chronostream_memory.graph.appearance import color_gap
from chronostream_memory.graph.association import Association
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.model import Glimpse, Keyframe, Observer
from chronostream_memory.graph.scene import Scene
from chronostream_memory.graph.sightings import Sighting
from chronostream_memory.graph.track import Track
from chronostream_memory.graph.view import Look, View

MAX_LABELS = 1000


class FrameStep:
    def __init__(self, scene: Scene, frame: Frame, detections: Sequence[Detection] | None) -> None:
        self._scene, self._frame = scene, frame
        self._is_keyframe, self._detections = detections is not None, detections or ()
        self._outlines = [sightings.outline(detection, frame) for detection in self._detections]
        self._camera = scene.camera(frame.camera)
        self._looks: dict[int, Look] = {}

    def run(self) -> None:
        scene, frame, camera = self._scene, self._frame, self._camera
        if camera.frame_t is not None and frame.t > camera.frame_t:
            camera.frame_gap_s = frame.t - camera.frame_t
        camera.frame_t = frame.t
        view = self._locate()
        owners = vouched.admit(scene, frame, self._detections)
        view, seen = self._examine(view) if view else (None, [])
        if view:
            cameras.sweep(scene, camera, view)
            for track in owners.values():
                self._looks.setdefault(track.number, view.look(track.surface, track.upright)).sighted = True
            if self._is_keyframe:
                owners |= self._associate(view, seen)
        if self._is_keyframe:
            self._note_keyframe(view, owners)
        relations.carry_riders(scene, self._looks, frame.t)
        if view:
            self._judge(view, found_any=bool(owners))
        else:
            self._without_depth(owners)

    def _locate(self) -> View | None:
        """Moves the camera, and gives its view unless the pose is in doubt."""
        scene, frame, camera = self._scene, self._frame, self._camera
        pose = frame.pose
        if pose is None and frame.depth and not frame.tracking_lost and camera.observer is None:
            mend = "Send a pose; a fixed camera may repeat one."
            scene.warn("no_pose", f"Frames have depth but no pose, so nothing can be placed. {mend}")
        if pose is None or frame.tracking_lost:
            return None
        scene.warn("no_pose", None)
        observer = cameras.observer_at(camera, frame, scene.map_from_client @ pose, scene.profile)
        view = View.of(frame, scene.map_from_client, scene.profile, camera.picture_from_depth)
        if view:
            camera.picture_from_depth = view.picture_from_depth
            conventions.check(scene, camera, view, pose)
            if anchoring.mend_jump(scene, camera, view, observer):
                view = view.seen_from(scene.map_from_client @ pose)
                observer = cameras.observer_at(camera, frame, view.map_from_camera, scene.profile)
            view = anchoring.trust(scene, camera, anchoring.steady(scene, camera, view).smeared_by(observer))
        cameras.move(scene, camera, observer)
        return view

    def _examine(self, view: View) -> tuple[View | None, list[Sighting]]:
        """Tests the known objects and lifts the detections; again, if that shows the pose to have drifted."""
        scene, camera = self._scene, self._camera
        seen = self._look(view)
        if mended := anchoring.mend_drift(scene, camera, view, self._looks, seen):
            view = mended
            cameras.reseat(scene, camera, view)
            seen = self._look(view)
        if anchoring.is_adrift(scene, camera, view, self._looks):
            self._looks = {}
            return None, []
        if self._is_keyframe and self._frame.color and scene.profile.name == "tabletop":
            for number, look in self._looks.items():
                self._check_color(view, scene.tracks[number], look)
        return view, seen

    def _look(self, view: View) -> list[Sighting]:
        scene = self._scene
        self._looks = {t.number: absence.test(scene, view, t) for t in scene.in_view(view) if not t.missing}
        return sightings.lift(scene, view, self._frame, self._detections, self._outlines)

    def _check_color(self, view: View, track: Track, look: Look) -> None:
        """Depth cannot tell whether a flat thing is still there, but its colour can."""
        assert self._frame.color
        if not track.rgb or not (track.supplanted or look.flush > 0.5 > 5 * look.agrees):
            return
        shown = look.measured[(look.classes == AGREES) | (look.classes == FLUSH)]
        if len(shown) < 0.3 * len(look.classes):
            return
        rgb, (sx, ox, sy, oy) = self._frame.color.rgb, view.picture_from_depth
        pixels = view.intrinsics.project(transform(invert(view.map_from_camera), shown)) * (sx, sy) + (ox, oy)
        columns, rows = (np.clip(pixels, 0, 0.9999) * (rgb.shape[1], rgb.shape[0])).astype(np.intp).T
        seen = sightings.color_of(rgb[rows, columns])
        track.supplanted = (
            sum(seen) > 60 and color_gap(seen, track.rgb) > 1.3 * self._scene.profile.color_tolerance
        )
        self._scene.save(track)

    def _associate(self, view: View, seen: list[Sighting]) -> dict[int, Track]:
        scene = self._scene
        association = Association(scene, view, self._looks)
        association.run(seen)
        if self._camera.keyframes == 0:
            # So that one picture is enough to start with. Later keyframes can still take these back.
            for track, sighting in association.fresh:
                if sighting.certain:
                    repair.confirm(scene, track)
        return association.owners

    def _note_keyframe(self, view: View | None, owners: dict[int, Track]) -> None:
        scene, frame, ledger = self._scene, self._frame, self._scene.ledger
        self._camera.keyframe_t = frame.t
        if view:
            self._camera.keyframes += 1
            scene.keep_keyframe(frame.camera, view.glance(keyframes.GLANCE_SAMPLES))
        if ledger.look_after is not None and frame.t >= ledger.look_after:
            ledger.look_after = None
        glimpses = tuple(
            Glimpse(detection.label, box, owners[index].id if index in owners else None, detection.score)
            for index, (detection, box) in enumerate(zip(self._detections, self._outlines, strict=True))
            if box
        )
        scene.change.keyframe = Keyframe(float(frame.t), frame.camera, frame.number, glimpses)
        new = sorted({detection.label for detection in self._detections}.difference(ledger.labels))
        scene.change.labels = tuple(new[: MAX_LABELS - len(ledger.labels)])
        ledger.labels += scene.change.labels

    def _judge(self, view: View, found_any: bool) -> None:
        scene, looks = self._scene, self._looks
        for track in scene.changed():
            if track.inferred and track.number not in looks:
                looks[track.number] = view.look(track.surface, track.upright)
        for number in sorted(looks):
            absence.weigh(scene, view, scene.tracks[number], looks, self._is_keyframe)
        for number in looks.keys() - scene.tracks.keys():
            del looks[number]
        if self._is_keyframe:
            repair.review(scene, view, looks, found_any)
        else:
            repair.reunite(scene, looks)
        for track in scene.active():
            absence.conclude(scene, track)
        relations.update(scene, looks)
        in_frame = {track.number for track in scene.active() if view.camera in track.views}
        for number in sorted((in_frame | looks.keys()) & scene.tracks.keys()):
            track = scene.tracks[number]
            if track.missing:
                continue
            visibility.observe(scene, view, track, looks.get(number))
            if track.confirmed:
                visibility.announce(scene, view, track)

    def _without_depth(self, vouched_for: dict[int, Track]) -> None:
        """With no depth a frame shows only what the client vouches for, and what has left the picture."""
        scene, frame, observer = self._scene, self._frame, self._camera.observer
        seen = {track.number for track in vouched_for.values()}
        for track in vouched_for.values():
            visibility.report(scene, track, frame.camera, frame.t, "visible", in_sight=True)
        watched = [
            track for track in scene.active() if frame.camera in track.views and track.number not in seen
        ]
        framed = _in_frame(watched, observer) if observer and watched else [True] * len(watched)
        for track, in_frame in zip(watched, framed, strict=True):
            if not in_frame or (track.vouched and self._is_keyframe):
                visibility.report(scene, track, frame.camera, frame.t, "out_of_view", in_sight=False)
        relations.update(scene, {})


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
