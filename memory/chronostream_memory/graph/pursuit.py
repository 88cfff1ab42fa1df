"""Whether a sighting could be an object that has left its place, and how likely that is."""

import math

import numpy as np

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.graph.appearance import color_gap, size_ratio
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.graph.scene import Scene
from chronostream_memory.graph.sightings import Sighting
from chronostream_memory.graph.track import Track
from chronostream_memory.graph.view import Look, View


class Pursuit:
    def __init__(self, scene: Scene, view: View, looks: dict[int, Look]) -> None:
        self._scene, self._view, self._looks = scene, view, looks

    def may_have_left(self, track: Track) -> bool:
        if track.departure or track.held or track.inferred:
            return True
        look = self._looks.get(track.number)
        fresh = self._view.t - track.present <= self._watch_s()
        return (
            look is not None
            and fresh
            and (_is_emptied(track, look) or look.shown < 0.3 or look.through > 0.3)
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
                for other in self._scene.active()
            )
        )

    def cost(self, sighting: Sighting, track: Track) -> float | None:
        profile, look = self._scene.profile, self._looks.get(track.number)
        gap = color_gap(sighting.rgb, track.rgb) / profile.color_tolerance
        ratio = size_ratio(sighting.box, track.whole_size or track.box)
        label = track.share_of(sighting.label)
        distance_m = min(math.dist(sighting.box.center, place) for place in self._expected(track))
        span_m = track.box.radius_m + profile.contact_m
        close = distance_m < span_m
        if gap > (1 if close else 0.8) or not (0.3 if close else 0.6) < ratio < 1.6:
            return None
        ground_m = self._scene.ground_z_m
        if ground_m is not None and sighting.box.top_m - ground_m < 0.3 * min(track.box.size) - 0.002:
            return None  # A patch of the ground.
        if label < 0.1:  # A wrong label is forgiven where all else agrees.
            expected = track.departure is not None and distance_m < span_m / 2
            alike = sighting.rgb is not None and 0.7 < ratio < 1.3 and not self._was_there(sighting)
            if gap > 0.6 or not (expected or alike):
                return None
        hinted = sighting.hint is not None and sighting.hint == track.hint
        hinted &= look is None or look.shown < 0.5
        if not hinted and distance_m > self._reach_m(sighting, track, look, span_m):
            return None
        cost = math.log1p((distance_m / (2 * span_m)) ** 2) + gap + abs(math.log(ratio)) + 0.7 * (1 - label)
        proved = track.departure or _is_emptied(track, look)
        return cost + self._swerve(track, sighting) + (not proved) + (not track.confirmed) - 5 * hinted

    def _reach_m(self, sighting: Sighting, track: Track, look: Look | None, span_m: float) -> float:
        """How far from where it is expected an object may turn up, and still be taken for itself at once."""
        elapsed_s = self._view.t - track.present
        travel_m = self._scene.profile.max_speed_mps * min(elapsed_s, WATCHED_GAP_S)
        if _is_emptied(track, look):
            if track.inferred or track.held:
                return math.inf
            if elapsed_s > self._watch_s():
                return 2 * span_m  # Farther off, it must first be confirmed as a newcomer.
            if self._was_there(sighting):
                return 2 * span_m
            return math.inf if track.confirmed and not track.velocity_mps else 2 * span_m + travel_m
        container = self._scene.get(track.carrier)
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
            stopped = look is not None and look.shown > 0.6 and look.through < 0.1
            return span_m / 2 if stopped else span_m + travel_m / 2
        if look is None or not self.arrived(sighting):
            return 0.0
        # Its place is not empty but hidden, which only a step towards the camera explains.
        hides = look.nearer > 0.4 and size_ratio(sighting.box, track.box) > 0.75 and _hides(sighting, look)
        return 2 * span_m + travel_m / 3 if hides else span_m if look.through > 0.3 else 0.0

    def _before(self, sighting: Sighting) -> Look | None:
        """What the last keyframe saw where the sighting now is."""
        if sighting.before is None and (last := self._scene.keyframes.get(self._view.camera)):
            sighting.before = View.recalled(last, self._view).look(sighting.surface, sighting.box)
        return sighting.before

    def arrived(self, sighting: Sighting) -> bool:
        before = self._before(sighting)
        return before is not None and before.through > max(0.1, 0.3 * before.agrees)

    def _was_there(self, sighting: Sighting) -> bool:
        before = self._before(sighting)
        return before is not None and before.shown > 0.5 and before.through < 0.1

    def _swerve(self, track: Track, sighting: Sighting) -> float:
        """From 0 to 1.4: things that pass each other between two frames are told apart by their headings."""
        still_m = self._scene.profile.still_m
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
            look = self._looks.get(track.number)
            shares = (0.0, 1.0) if look and look.shown > 0.5 else (0.4, 1.0)
            places = [vec3(track.box.center + share * ahead) for share in shares]
        if track.inferred and track.departure and track.departure.origin:
            places.append(track.departure.origin.center)
        for action in self._scene.ledger.actions:
            if action.object == track.id and action.release and not action.explained:
                places.append(action.release.center)
        return places

    def _watch_s(self) -> float:
        """At a low frame rate, two missed detections do not end the watch."""
        gap_s = self._scene.cameras[self._view.camera].frame_gap_s
        return max(WATCHED_GAP_S, 1.5 * gap_s, min(3.5 * gap_s, 1.5 * WATCHED_GAP_S))


def _is_emptied(track: Track, look: Look | None) -> bool:
    return (
        track.supplanted or track.gone or track.empty_since is not None or (look is not None and look.empty)
    )


def _hides(sighting: Sighting, look: Look) -> bool:
    return (
        surfaces.touching(surfaces.as_surface(look.measured), sighting.surface, 2 * sighting.voxel_m)[0]
        > 0.25
    )
