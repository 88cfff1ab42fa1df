"""Whether a sighting could be an object that has left its place, and how likely that is."""

import math

import numpy as np

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.graph.appearance import color_gap, size_ratio
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track


class Gating:
    def __init__(self, state: FoldState, view: DepthView, tests: dict[int, DepthTest]) -> None:
        self._state, self._view, self._tests = state, view, tests

    def may_have_left(self, track: Track) -> bool:
        if track.departure or track.held or track.inferred:
            return True
        test = self._tests.get(track.number)
        fresh = self._view.t - track.present <= self._watch_s()
        return (
            test is not None
            and fresh
            and (_is_emptied(track, test) or test.shown < 0.3 or test.through > 0.3)
        )

    def is_contested(self, sighting: Sighting, track: Track) -> bool:
        """Whether what fills a place that was seen empty could be a look-alike that was on the move."""
        return (
            track.empty_since is not None
            and self.may_have_left(track)
            and any(
                other is not track
                and (other.velocity_mps or other.empty_since is not None)
                and self.cost(sighting, other) is not None
                for other in self._state.active()
            )
        )

    def cost(self, sighting: Sighting, track: Track) -> float | None:
        profile, test = self._state.profile, self._tests.get(track.number)
        gap = color_gap(sighting.rgb, track.rgb) / profile.color_tolerance
        ratio = size_ratio(sighting.box, track.whole_size or track.box)
        label = track.share_of(sighting.label)
        distance_m = min(math.dist(sighting.box.center, place) for place in self._expected(track))
        span_m = track.box.radius_m + profile.contact_m
        close = distance_m < span_m
        if gap > (1 if close else 0.8) or not (0.3 if close else 0.6) < ratio < 1.6:
            return None
        ground_m = self._state.ground_z_m
        if ground_m is not None and sighting.box.top_m - ground_m < 0.3 * min(track.box.size) - 0.002:
            return None  # A patch of the ground.
        if label < 0.1:  # A wrong label is forgiven where all else agrees.
            expected = track.departure is not None and distance_m < span_m / 2
            alike = sighting.rgb is not None and 0.7 < ratio < 1.3 and not self._was_there(sighting)
            if gap > 0.6 or not (expected or alike):
                return None
        hinted = sighting.hint is not None and sighting.hint == track.hint
        hinted &= test is None or test.shown < 0.5
        if not hinted and distance_m > self._reach_m(sighting, track, test, span_m):
            return None
        cost = math.log1p((distance_m / (2 * span_m)) ** 2) + gap + abs(math.log(ratio)) + 0.7 * (1 - label)
        proved = track.departure or _is_emptied(track, test)
        return cost + self._swerve(track, sighting) + (not proved) + (not track.confirmed) - 5 * hinted

    def _reach_m(self, sighting: Sighting, track: Track, test: DepthTest | None, span_m: float) -> float:
        """How far from where it is expected an object may turn up, and still be taken for itself at once."""
        elapsed_s = self._view.t - track.present
        travel_m = self._state.profile.max_speed_mps * min(elapsed_s, WATCHED_GAP_S)
        if _is_emptied(track, test):
            if track.inferred or track.held:
                return math.inf
            if elapsed_s > self._watch_s():
                return 2 * span_m  # Farther off, it must first be confirmed as a newcomer.
            if self._was_there(sighting):
                return 2 * span_m
            return math.inf if track.confirmed and not track.velocity_mps else 2 * span_m + travel_m
        container = self._state.get(track.carrier)
        if (
            track.inferred
            and container
            and container.basin_m
            and sighting.box.bottom_m > container.box.center[2]
        ):
            return 2 * span_m + 4 * container.box.radius_m  # It is being lifted out.
        if track.inferred or track.held:
            return 2 * span_m + (0.0 if track.enclosed or self._was_there(sighting) else travel_m)
        if track.departure:
            stopped = test is not None and test.shown > 0.6 and test.through < 0.1
            return span_m / 2 if stopped else span_m + travel_m / 2
        if test is None or not self.arrived(sighting):
            return 0.0
        # Its place is not empty but hidden, which only a step towards the camera explains.
        hides = test.nearer > 0.4 and size_ratio(sighting.box, track.box) > 0.75 and _hides(sighting, test)
        return 2 * span_m + travel_m / 3 if hides else span_m if test.through > 0.3 else 0.0

    def _before(self, sighting: Sighting) -> DepthTest | None:
        """What the last keyframe saw where the sighting now is."""
        if sighting.before is None and (last := self._state.keyframes.get(self._view.camera)):
            sighting.before = DepthView.recalled(last, self._view).test(sighting.surface, sighting.box)
        return sighting.before

    def arrived(self, sighting: Sighting) -> bool:
        before = self._before(sighting)
        return before is not None and before.through > max(0.1, 0.3 * before.agrees)

    def _was_there(self, sighting: Sighting) -> bool:
        before = self._before(sighting)
        return before is not None and before.shown > 0.5 and before.through < 0.1

    def _swerve(self, track: Track, sighting: Sighting) -> float:
        """From 0 to 1.4: things that pass each other between two frames are told apart by their headings."""
        still_m = self._state.profile.still_m
        if track.held or track.inferred:
            return 0.35
        back = math.dist(sighting.box.center, track.box.center) < track.box.size[1] / 2
        if back and track.empty_since is not None:
            return 1.4  # It would have had to go and come back.
        if track.velocity_mps is None:
            return 0.35
        (vx, vy, _), (x, y, _), (to_x, to_y, _) = track.velocity_mps, track.box.center, sighting.box.center
        speed_mps, step_m = math.hypot(vx, vy), math.hypot(to_x - x, to_y - y)
        cosine = (vx * (to_x - x) + vy * (to_y - y)) / max(speed_mps * step_m, 1e-9)
        return 0.35 + min(1.0, speed_mps / (2 * still_m), step_m / (4 * still_m)) * (0.35 - 0.7 * cosine)

    def _expected(self, track: Track) -> list[Vec3]:
        """The places where it might be by now."""
        places = [track.box.center]
        if track.velocity_mps and not (track.held or track.inferred):
            ahead = np.multiply(track.velocity_mps, min(self._view.t - track.present, WATCHED_GAP_S))
            test = self._tests.get(track.number)
            shares = (0.0, 1.0) if test and test.shown > 0.5 else (0.4, 1.0)
            places = [vec3(track.box.center + share * ahead) for share in shares]
        if track.inferred and track.departure and track.departure.origin:
            places.append(track.departure.origin.center)
        for action in self._state.ledger.actions:
            if action.object == track.id and action.release and not action.explained:
                places.append(action.release.center)
        return places

    def _watch_s(self) -> float:
        """At a low frame rate, two missed detections do not end the watch."""
        gap_s = self._state.cameras[self._view.camera].frame_gap_s
        return max(WATCHED_GAP_S, 1.5 * gap_s, min(3.5 * gap_s, 1.5 * WATCHED_GAP_S))


def _is_emptied(track: Track, test: DepthTest | None) -> bool:
    return (
        track.supplanted or track.gone or track.empty_since is not None or (test is not None and test.empty)
    )


def _hides(sighting: Sighting, test: DepthTest) -> bool:
    return (
        surfaces.touching(surfaces.as_surface(test.measured), sighting.surface, 2 * sighting.voxel_m)[0]
        > 0.25
    )
