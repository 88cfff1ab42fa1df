"""A frame's dealings with the map: whether its pose is believed, what it adds, and where it really is.

A camera is *tied* to the submaps that its poses are known to agree with. Travel unties it by degrees, and a
break in its poses at once. When others come into view, the frame is compared with them, and they are tied if
it agrees. If not, their objects are shielded from it until a loop is closed, or the poses prove to be of a
new origin, or the world to have changed.
"""

import math

from chronostream_memory.geometry.arrays import Pose, RgbImage, Vec3
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import Observer
from chronostream_memory.mapping import (
    anchoring,
    cameras,
    loop_closure,
    origins,
    reconciling,
    relocalization,
    relocation,
)
from chronostream_memory.mapping.consistency import CONTRADICTED, Consistency, Patches
from chronostream_memory.mapping.fusion import Scan
from chronostream_memory.mapping.local_maps import LocalMaps
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.atlas import Break, Doubt, Search, SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState
from chronostream_memory.tracking.state.track import Track
from chronostream_memory.tracking.visibility import SILENT_CAMERA_S

PAUSE_S = 3.0
"""A camera that is elsewhere after so long a silence may have been restarted."""
LEAP_JUMPS, LEAP_DEG = 2.0, 60.0
"""A pose that is so far from the predicted one, beyond the predicted motion itself, is a break too."""
BREAK_RANGES = 5.0
"""A break that so much travel has neither confirmed nor refuted is forgotten."""
LOOP_EVERY_S = 1.0
SPLIT_AFTER_S = 2.0
"""Of contradiction after a break, which a loop's closure may yet explain."""
UNSURE_S, STRAINED_S = 2.0, 6.0
"""The longest that objects are shielded: from frames that fit loosely, and from frames that do not fit."""
MAX_COMPARED = 4
MAX_EVENTS_SINCE_BREAK = 64
LOOSE_VARIANCE_M2 = 0.1**2


class Localizer:
    """One for each frame."""

    def __init__(
        self, state: FoldState, submaps: Submaps, local_maps: LocalMaps, name: str, picture: RgbImage | None
    ) -> None:
        self._state, self._submaps, self._local_maps = state, submaps, local_maps
        self._name, self._camera, self._picture = name, state.cameras[name], picture
        self._origin = state.origin
        self._scan: Scan | None = None
        self._checked: DepthView | None = None
        self._in_view: list[SubmapState] = []
        self._strained: list[SubmapState] = []

    def watch_for_break(self, observer: Observer) -> None:
        """Before the camera is moved there."""
        before, profile = self._camera.observer, self._state.profile
        if before is None or self._camera.mapped_from is None or observer.t < before.t:
            return
        elapsed_s = observer.t - before.t
        if elapsed_s > PAUSE_S:
            self._camera.live_since = observer.t
            if cameras.has_moved(before.map_from_camera, observer.map_from_camera.matrix, profile):
                self.note_break(observer.t, 0.0)
            return
        expected = [p + v * elapsed_s for p, v in zip(before.position, before.velocity_mps, strict=True)]
        leap_m, turn_deg = math.dist(expected, observer.position), before.turn_rate_dps * elapsed_s
        slack = max(1.0, 2 * elapsed_s)
        if leap_m > slack * LEAP_JUMPS * profile.mapping.jump_m + math.dist(expected, before.position) or abs(
            observer.heading_deg - before.heading_deg - turn_deg
        ) > slack * LEAP_DEG + abs(turn_deg):
            self.note_break(observer.t, leap_m)

    def note_break(self, t: float, leap_m: float) -> None:
        origin, last = self._origin, self._origin.last_break
        if last and t - last.t <= PAUSE_S:
            last.leap_m = max(last.leap_m, leap_m)
            return
        origin.last_break = Break(t, self._state.ledger.odometer_m, leap_m)
        origin.tied, origin.doubt, origin.search, self._camera.mapped_from = {}, None, Search(), None

    def check(self, view: DepthView) -> None:
        """Compares a view that is to be mapped with the submaps in it that the camera is not tied to."""
        state, origin, submaps = self._state, self._origin, self._submaps
        if not cameras.sweep_is_due(self._camera, view, state.profile, self._picture is not None):
            return
        self._scan, self._checked = Scan.of(view, submaps.voxel_m, self._picture), view
        self._in_view = submaps.in_view(self._scan)
        submaps.untie_distant()
        last = origin.last_break
        if last and state.ledger.odometer_m - last.odometer_m > BREAK_RANGES * state.profile.sensor.range_m:
            origin.last_break = last = None
        untied = [
            each
            for each in self._in_view
            if not submaps.is_tied(each.id) and not (last and each.id in last.submaps)
        ]
        patches = Patches.of(view, submaps.voxel_m, state.profile.motion.exact_poses) if untied else None
        found = [
            (each, patches.compare(submaps.surfaces([each]))) for each in untied[:MAX_COMPARED] if patches
        ]
        self._judge(view.t, [(each, consistency) for each, consistency in found if consistency.overlaps])

    def shields(self, track: Track) -> bool:
        """Whether the frame is no evidence that an object has left its place."""
        doubt = self._origin.doubt
        return doubt is not None and doubt.shields and not self._submaps.is_tied(track.presence.submap)

    def follow(self, correction: Pose) -> None:
        """Known objects have shown where the camera is, so what it has mapped since a break goes with it."""
        state, last = self._state, self._origin.last_break
        if last:
            map = self._origin.map
            moved = relocation.move_submaps(
                state, self._submaps, map, dict.fromkeys(last.submaps, correction), map
            )
            reconciling.merge_doubles(state, moved)
        self._trust(self._in_view)

    def sweep(self, view: DepthView) -> None:
        """Adds the view to the ground and the surface map, if it is due."""
        state, camera, origin, scan = self._state, self._camera, self._origin, self._scan
        if scan is None:
            return
        if view is not self._checked:
            scan = Scan.of(view, self._submaps.voxel_m, self._picture)
        camera.mapped_from, camera.mapped_t = Transform.of(view.map_from_camera), view.t
        camera.colored_from = camera.colored_from if self._picture is None else camera.mapped_from
        if not len(scan.hits):
            return
        shielded = origin.doubt is not None and origin.doubt.shields
        if not (origin.last_break and state.ground_z_m is not None):
            cameras.find_ground(state, view)
        into = self._submaps.choose(camera, view.position, view.t, apart=shielded)
        believed = [each for each in self._in_view if self._submaps.is_tied(each.id) or not shielded]
        origin.search.news += self._submaps.fuse(scan, into, believed)

    def align(self, t: float) -> None:
        """Last of all: closes a loop, or splits off a new origin, or finds one's place."""
        state, origin, observer = self._state, self._origin, self._camera.observer
        origin.search.news += sum(event.type == "appeared" for event in state.change.events)
        if last := origin.last_break:
            last.events = [*last.events, *state.change.events][-MAX_EVENTS_SINCE_BREAK:]
        position = observer.position if observer and observer.map == origin.map else self._middle()
        if self._strained and origin.doubt and origin.submap is not None:
            self._resolve(origin.doubt, position, t)
        elif found := relocalization.attempt(state, self._local_maps, position):
            map, map_from_own = found
            if map == origin.map:
                assert origin.last_break
                if not self._is_alone(t):
                    return
                self._split(origin.last_break)
            origins.merge(state, self._submaps, map, map_from_own)
            self._camera.adrift_since, self._camera.mapped_from = None, None

    def _judge(self, t: float, found: list[tuple[SubmapState, Consistency]]) -> None:
        origin = self._origin
        strained = [(each, consistency) for each, consistency in found if consistency.strained]
        if not strained and any(consistency.confirms for _, consistency in found):
            self._trust([each for each, _ in found])
        elif not found:
            origin.doubt = origin.doubt if origin.last_break else None
        elif strained or not origin.last_break:
            doubt = origin.doubt = origin.doubt or Doubt(t)
            doubt.shields, self._strained = True, [each for each, _ in found] if strained else []
            worst = max((consistency for _, consistency in found), key=lambda each: each.conflict)
            doubt.conflict = max(doubt.conflict, worst.conflict if worst.is_extensive else 0.0)
            if not strained and t - doubt.since > UNSURE_S:
                self._trust([each for each, _ in found])
        elif origin.doubt:
            origin.doubt.shields = t - origin.doubt.since < STRAINED_S

    def _resolve(self, doubt: Doubt, position: Vec3, t: float) -> None:
        state, last = self._state, self._origin.last_break
        if doubt.loop_t is None or t - doubt.loop_t >= LOOP_EVERY_S:
            doubt.loop_t = t
            if loop_closure.close(state, self._submaps, self._local_maps, position, self._strained):
                self._camera.adrift_since = None
                if last and last.leap_m:
                    state.warn("pose_jump", anchoring.JUMPED)
                self._trust([])
                return
        if (
            last
            and last.submaps
            and doubt.conflict > CONTRADICTED
            and t - doubt.since >= SPLIT_AFTER_S
            and self._is_alone(t)
        ):
            self._split(last)
        elif t - doubt.since > STRAINED_S:
            self._trust(self._strained)

    def _split(self, last: Break) -> None:
        origins.split(self._state, self._submaps, self._name, last)
        self._camera.adrift_since, self._camera.mapped_from = None, None
        self._state.warn("pose_jump", None)

    def _trust(self, submaps: list[SubmapState]) -> None:
        origin = self._origin
        if submaps and origin.submap is not None:
            self._submaps.link(origin.submap, submaps[0].id, LOOSE_VARIANCE_M2)
        self._submaps.tie(submaps)
        origin.last_break, origin.doubt, self._strained = None, None, []

    def _is_alone(self, t: float) -> bool:
        """Another camera that is streaming in the same origin shows that the origin has not changed."""
        return not any(
            each is not self._camera
            and each.origin == self._origin.name
            and _is_live(each, self._origin.last_break, t)
            for each in self._state.cameras.values()
        )

    def _middle(self) -> Vec3:
        """Of what an origin with no poses has reported last."""
        tracks = self._state.active() or self._state.everything()
        return tracks[-1].box.center if tracks else (0.0, 0.0, 0.0)


def _is_live(camera: CameraState, last: Break | None, t: float) -> bool:
    return (
        camera.frame_t is not None
        and t - camera.frame_t < SILENT_CAMERA_S
        and last is not None
        and camera.live_since < last.t - PAUSE_S
    )
