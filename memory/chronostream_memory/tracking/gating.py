"""Whether a sighting could be an object that has left its place, and how likely that is."""

import math

import numpy as np

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.graph.appearance import appearance_gap, recognition_gap, size_ratio
from chronostream_memory.graph.profiles import LATE_FRAME, WATCHED_GAP_S
from chronostream_memory.tracking import existence, hints
from chronostream_memory.tracking.depth_view import CLEAR, DepthTest, DepthView, Tests
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import POSSIBLE_LABEL, Track

# Wider gates follow more moves, and take more look-alikes for each other.
_WITHIN = 0.8  # With this share of a sighting in its box, a thing has not gone on.
_DOUBT = 0.3  # With less of its surface on show, or more seen through, a thing may have left.
_SHOWN = 0.5  # With more, it is probably still there.
_STOPPED = 0.6  # And with this much, a moving thing has stopped.
_FAR_GAP = 0.8  # The appearance gap allowed away from the expected place,
_RELABELLED_GAP = 0.6  # and under another label.
_MIN_CLOSE_RATIO = 0.3  # A sighting's size over the object's, at the expected place,
_MIN_RATIO = 0.6  # and away from it.
_MAX_RATIO = 1.6
_GROUND_PATCH = 0.3  # A sighting lower than this share of the least side is ground,
_GROUND_NOISE_M = 0.002  # less this noise.
_SAME_SIZE = 0.3
_LABEL_WEIGHT = 0.7
_HIDES_SHARE = 0.4  # A thing that steps forward hides this much of its place,
_HIDES_RATIO = 0.75  # is this near its own size,
_HIDES_TOUCHING = 0.25  # and is this much of what stands in front.
_SWERVE = 0.35  # The cost of an unknown heading. Going straight on costs 0, and turning back four times this.
_SLOWED = 0.4  # It may have gone only this share of the way that its velocity says.
_WATCHED_FRAMES = 3.5  # Frame gaps for which a thing stays watched.


class Gating:
    def __init__(self, state: FoldState, view: DepthView, tests: Tests) -> None:
        self._state, self._view, self._tests = state, view, tests

    def may_have_left(self, track: Track) -> bool:
        if track.departure or track.held or track.presence.inferred:
            return True
        test = self._tests.get(track.number)
        if self._releases(track) and _is_emptied(track, test):  # An arm may hide it all the way.
            return True
        # A scrap that was never listed has no name to be known by, and would pass for any other scrap.
        is_a_scrap = track.candidate and existence.is_loose(self._state, track)
        if is_a_scrap or not existence.is_established(self._state, track):
            return False
        fresh = self._view.t - track.presence.present <= self._watch_s()
        return (
            test is not None
            and not track.dismissed
            and fresh
            and (_is_emptied(track, test) or test.shown < _DOUBT or test.through > _DOUBT)
        )

    def is_contested(self, sighting: Sighting, track: Track) -> bool:
        """Whether what fills a place that was seen empty could be a look-alike that was on the move."""
        return (
            track.presence.empty_since is not None
            and self.may_have_left(track)
            and any(
                other is not track
                and (other.presence.velocity_mps or other.presence.empty_since is not None)
                and self.cost(sighting, other) is not None
                for other in self._state.active()
            )
        )

    def cost(self, sighting: Sighting, track: Track) -> float | None:
        profile, test = self._state.profile, self._tests.get(track.number)
        gap = appearance_gap(profile, sighting, track)
        ratio = size_ratio(sighting.box, track.shape.whole_size or track.box)
        label = track.share_of(sighting.label)
        distance_m = min(math.dist(sighting.box.center, place) for place in self._expected(track))
        span_m = track.box.radius_m + profile.contact_m
        if (
            distance_m < span_m
            and surfaces.share_within(sighting.surface, track.box, profile.contact_m) > _WITHIN
        ):
            distance_m = min(distance_m, span_m / 3)  # A part's centre is not the whole's.
        close = distance_m < span_m
        if (
            gap > (1 if close else _FAR_GAP)
            or not (_MIN_CLOSE_RATIO if close else _MIN_RATIO) < ratio < _MAX_RATIO
        ):
            return None
        followed = close and self._view.t - track.presence.present <= self._watch_s()
        if not followed and recognition_gap(profile, sighting, track) > 1:
            return None
        ground_m = self._state.ground_z_m
        if (
            ground_m is not None
            and sighting.box.top_m - ground_m < _GROUND_PATCH * min(track.box.size) - _GROUND_NOISE_M
        ):
            return None  # A patch of the ground.
        if label < POSSIBLE_LABEL:  # A wrong label is forgiven where all else agrees.
            expected = track.departure is not None and distance_m < span_m / 2
            alike = sighting.appearance.rgb and abs(ratio - 1) < _SAME_SIZE and not self._was_there(sighting)
            if gap > _RELABELLED_GAP or not (expected or alike):
                return None
        hinted = hints.is_hinted(track, self._view.camera, sighting.hint, self._view.t)
        hinted &= test is None or test.shown < _SHOWN
        reach_m = self._reach_m(sighting, track, test, span_m)
        if hinted and not hints.is_counter(sighting.hint or "") and not self._was_there(sighting):
            reach_m = max(
                reach_m, span_m + profile.identity.max_speed_mps * (self._view.t - track.presence.present)
            )
        if distance_m > reach_m:
            return None
        cost = (
            math.log1p((distance_m / (2 * span_m)) ** 2)
            + gap
            + abs(math.log(ratio))
            + _LABEL_WEIGHT * (1 - label)
        )
        proved = track.departure or _is_emptied(track, test)
        return (
            cost + self._swerve(track, sighting) + (not proved) + (not track.confirmed) - hints.BONUS * hinted
        )

    def _reach_m(self, sighting: Sighting, track: Track, test: DepthTest | None, span_m: float) -> float:
        """How far from where it is expected an object may turn up, and still be taken for itself at once."""
        elapsed_s = self._view.t - track.presence.present
        travel_m = self._state.profile.identity.max_speed_mps * min(elapsed_s, WATCHED_GAP_S)
        if _is_emptied(track, test):
            if track.presence.inferred or track.held:
                return math.inf
            if elapsed_s > self._watch_s():
                return 2 * span_m  # Farther off, it must first be confirmed as a newcomer.
            if self._was_there(sighting):
                return 2 * span_m
            return math.inf if track.confirmed and not track.presence.velocity_mps else 2 * span_m + travel_m
        container = self._state.get(track.presence.carrier)
        if (
            track.presence.inferred
            and container
            and container.shape.basin_m
            and sighting.box.bottom_m > container.box.center[2]
        ):
            return 2 * span_m + 4 * container.box.radius_m  # It is being lifted out.
        if track.presence.inferred or track.held:
            return 2 * span_m + (0.0 if track.presence.enclosed or self._was_there(sighting) else travel_m)
        if track.departure:
            stopped = test is not None and test.shown > _STOPPED and test.through < CLEAR
            return span_m / 2 if stopped else span_m + travel_m / 2
        if test is None or not self.arrived(sighting):
            return 0.0
        # Its place is not empty but hidden, which only a step towards the camera explains.
        hides = (
            test.nearer > _HIDES_SHARE
            and size_ratio(sighting.box, track.box) > _HIDES_RATIO
            and _hides(sighting, test)
        )
        return 2 * span_m + travel_m / 3 if hides else span_m if test.through > _DOUBT else 0.0

    def before(self, sighting: Sighting) -> DepthTest | None:
        """What the last keyframe saw where the sighting now is."""
        if sighting.before is None and (last := self._state.keyframes.get(self._view.camera)):
            sighting.before = DepthView.recalled(last, self._view).test(sighting.surface, sighting.box)
        return sighting.before

    def arrived(self, sighting: Sighting) -> bool:
        before = self.before(sighting)
        return before is not None and before.through > max(CLEAR, _DOUBT * before.agrees)

    def _was_there(self, sighting: Sighting) -> bool:
        before = self.before(sighting)
        return before is not None and before.shown > _SHOWN and before.through < CLEAR

    def _swerve(self, track: Track, sighting: Sighting) -> float:
        """Things that pass each other between two frames are told apart by their headings."""
        still_m = self._state.profile.motion.still_m
        if track.held or track.presence.inferred:
            return _SWERVE
        back = math.dist(sighting.box.center, track.box.center) < track.box.size[1] / 2
        if back and track.presence.empty_since is not None:
            return 4 * _SWERVE  # It would have had to go and come back.
        if track.presence.velocity_mps is None:
            return _SWERVE
        (vx, vy, _), (x, y, _), (to_x, to_y, _) = (
            track.presence.velocity_mps,
            track.box.center,
            sighting.box.center,
        )
        speed_mps, step_m = math.hypot(vx, vy), math.hypot(to_x - x, to_y - y)
        cosine = (vx * (to_x - x) + vy * (to_y - y)) / max(speed_mps * step_m, 1e-9)
        return _SWERVE + min(1.0, speed_mps / (2 * still_m), step_m / (4 * still_m)) * _SWERVE * (
            1 - 2 * cosine
        )

    def _expected(self, track: Track) -> list[Vec3]:
        """The places where it might be by now."""
        places = [track.box.center]
        if track.presence.velocity_mps and not (track.held or track.presence.inferred):
            ahead = np.multiply(
                track.presence.velocity_mps, min(self._view.t - track.presence.present, WATCHED_GAP_S)
            )
            test = self._tests.get(track.number)
            shares = (0.0, 1.0) if test and test.shown > _SHOWN else (_SLOWED, 1.0)
            places = [vec3(track.box.center + share * ahead) for share in shares]
        if track.presence.inferred and track.departure and track.departure.origin:
            places.append(track.departure.origin.center)
        return places + self._releases(track)

    def _releases(self, track: Track) -> list[Vec3]:
        """Where actions whose moves have yet to be seen were to put it."""
        actions = self._state.ledger.actions_on(track.id)
        return [each.release.center for each in actions if each.release and not each.explained]

    def _watch_s(self) -> float:
        """At a low frame rate, two missed detections do not end the watch."""
        gap_s = self._state.cameras[self._view.camera].frame_gap_s
        return max(
            WATCHED_GAP_S, LATE_FRAME * gap_s, min(_WATCHED_FRAMES * gap_s, LATE_FRAME * WATCHED_GAP_S)
        )


def _is_emptied(track: Track, test: DepthTest | None) -> bool:
    return (
        track.presence.supplanted or track.presence.place != "occupied" or (test is not None and test.empty)
    )


def _hides(sighting: Sighting, test: DepthTest) -> bool:
    return (
        surfaces.touching(surfaces.as_surface(test.measured), sighting.surface, 2 * sighting.voxel_m)[0]
        > _HIDES_TOUCHING
    )
