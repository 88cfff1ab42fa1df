"""Views that went by unperceived: which are worth keeping, and what they add once they are perceived.

Their poses were folded when they came. Now they add only objects, and overrule nothing that is newer.
"""

import math

import msgspec
from msgspec.structs import replace

from chronostream_memory.fold import keyframes
from chronostream_memory.fold.frame_step import FrameStep
from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.poses import Transform, invert
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.graph.model import Observer
from chronostream_memory.mapping import calibration, cameras
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import existence, lifecycle, mirrors
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.overlaps import ON_IT
from chronostream_memory.tracking.sightings import VOXEL_REACH, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CoarseDepth
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

REPEATS = 4
"""After a new view so many more of it are worth having, since a thing is confirmed by several sightings."""
_LEAST_RATIO = 0.5


class Bookmark(msgspec.Struct, frozen=True):
    """Where a frame's world lay. It is tied to a submap, so that it follows a closed loop or an alignment."""

    origin: str
    submap: int | None
    anchor_from_client: Transform
    """The anchor is that submap, or the map where there is none."""

    @classmethod
    def here(cls, state: FoldState) -> "Bookmark":
        origin = state.origin
        if origin.submap is None or origin.submap not in state.atlas.submaps:
            return cls(origin.name, None, Transform.of(state.map_from_client))
        submap_from_map = invert(state.atlas.submaps[origin.submap].submap.map_from_submap.matrix)
        return cls(origin.name, origin.submap, Transform.of(submap_from_map @ state.map_from_client))

    def enter(self, state: FoldState) -> Pose | None:
        """Makes its map the current one, and gives map-from-client. None if no origin is in that map now."""
        named = state.atlas.origins.get(self.origin)
        anchor = None if self.submap is None else state.atlas.submaps.get(self.submap)
        if anchor is None:
            if named is None:
                return None
            state.enter(named)
            return self.anchor_from_client.matrix if self.submap is None else state.map_from_client
        for origin in (named, *state.atlas.origins.values()):
            if origin and origin.map == anchor.submap.map:
                state.enter(origin)
                return anchor.submap.map_from_submap.matrix @ self.anchor_from_client.matrix
        return None


class _Last(msgspec.Struct, frozen=True):
    t: float
    view: CoarseDepth | None
    """The latest that was unlike the one before."""
    repeats: int


class Sieve:
    """Knows each camera's last view that was perceived or kept. It is no part of the fold's state.

    It is told of a frame once that has been folded.
    """

    def __init__(self, state: FoldState) -> None:
        self._state = state
        self._last: dict[str, _Last] = {}

    def note_perceived(self, camera: str, t: float) -> None:
        state = self._state
        unsettled = any(keyframes.is_unsettled(state, track) for track in state.active())
        self._last[camera] = _Last(t, state.keyframes.get(camera), REPEATS * unsettled)

    def is_too_soon(self, camera: str, t: float) -> bool:
        last = self._last.get(camera)
        return last is not None and 0 <= t - last.t < self._state.profile.keyframes.min_gap_s

    def keeps(self, frame: Frame) -> Bookmark | None:
        """None for a view that adds nothing, or whose pose is in doubt."""
        state, camera = self._state, self._state.cameras[frame.camera]
        last = self._last.get(frame.camera, _Last(-math.inf, None, 0))
        view = DepthView.of(frame, state.map_from_client, state.profile, camera.picture_from_depth)
        if view is None:
            is_due = (
                not (frame.depth and frame.tracking_lost)
                and not 0 <= frame.t - last.t < keyframes.COLOR_ONLY_S
            )
            kept = replace(last, t=frame.t) if is_due or frame.keyframe else None
        elif camera.adrift_since is not None:
            kept = None
        elif keyframes.is_new_view(state, camera, last.view, view):
            kept = _Last(frame.t, view.coarse(keyframes.COARSE_SAMPLES), REPEATS)
        else:
            kept = (
                _Last(frame.t, last.view, max(0, last.repeats - 1))
                if last.repeats or frame.keyframe
                else None
            )
        if kept is None:
            return None
        self._last[frame.camera] = kept
        return Bookmark.here(state)


class HindsightStep(FrameStep):
    """Run it while the state hides every track that has newer evidence."""

    def recall(self, map_from_client: Pose) -> None:
        state, camera = self._state, self._camera
        self._frame = frame = calibration.calibrated(state, self._frame)
        self._seconded: dict[int, Track] = {}
        owners: dict[int, Track] = {}
        if frame.pose is not None and not frame.tracking_lost:
            state.change.past_observer = cameras.observer_at(
                state, camera, frame, map_from_client @ frame.pose
            )
        if view := DepthView.of(frame, map_from_client, state.profile, camera.picture_from_depth):
            view = mirrors.covered(state, view)
            owners = self._associate(view, self._test_and_lift(view))
            camera.keyframes += 1
        self._record_keyframe(self._seconded | owners)
        if view:
            self._weigh(view, owners)
        for track in state.changed():
            if not (track.visibility.views or track.held):  # The camera's next frame tells if it is in view.
                track.show("out_of_view")

    def _viewer(self, view: DepthView) -> Observer | None:
        return self._state.change.past_observer

    def _current(self, view: DepthView, seen: list[Sighting]) -> list[Sighting]:
        """Also less what the camera has since seen through. What it has only glimpsed since gains weight."""
        state = self._state
        new = []
        for sighting in yielding(seen):
            track = next((t for t in state.newer_near(sighting.box) if _lies_on(state, sighting, t)), None)
            if track is None:
                new.append(sighting)
            elif track.candidate and track not in self._seconded.values():
                self._second(view, track, sighting)
        seen, since = super()._current(view, new), state.keyframes.get(view.camera)
        if since is None or since.t <= view.t or self._camera.map != state.origin.map:
            return seen
        later = DepthView.recalled(since, view)
        return [sighting for sighting in seen if not later.test(sighting.surface, sighting.box).empty]

    def _second(self, view: DepthView, track: Track, sighting: Sighting) -> None:
        sighted_t, present_t = track.presence.sighted, track.presence.present
        track.sight(max(sighted_t, view.t), sighting.token, max(sighting.votes.values()), sighting.region)
        track.stay(present_t)
        track.backdate(view.t)
        test = view.test(track.surface, track.upright)
        test.sighted = True
        existence.count_chance(self._state, view, track, test, found_any=True)
        self._seconded.update(dict.fromkeys(sighting.detections, track))
        if existence.is_proved(self._state, track):
            lifecycle.confirm(self._state, track)


def _lies_on(state: FoldState, sighting: Sighting, track: Track) -> bool:
    """A book lies on the surface of its table, and is not that."""
    if track.share_of(sighting.label) <= SAME_LABEL and size_ratio(sighting.box, track.box) < _LEAST_RATIO:
        return False
    reach_m = max(state.profile.contact_m, VOXEL_REACH * max(track.shape.voxel_m, sighting.voxel_m))
    return surfaces.touching(sighting.surface, track.surface, reach_m)[0] > ON_IT
