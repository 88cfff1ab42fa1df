"""Places seen empty: the object went into hiding, or it is missing."""

import math

import numpy as np

from chronostream_memory.geometry import contact, footprints, surfaces
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.depth_test import OUTSIDE
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.appearance import color_gap
from chronostream_memory.graph.model import Relation
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking import causes, motion, shapes
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track


def test_depth(state: FoldState, view: DepthView, track: Track) -> DepthTest:
    """The depth test of one object, allowing for the drift gathered since it was last seen."""
    profile, box = state.profile, track.upright
    slack_m = min(profile.max_drift_m, profile.drift_per_m * (state.ledger.odometer_m - track.odometer_m))
    test = view.test(track.surface, box, slack_m)
    if profile.name == "room" and test.empty and not (track.departure or track.vouched):
        # Poses in a room are good to a hand's breadth, and a thing that fits so near its place has not left.
        sample = np.ascontiguousarray(track.surface[test.classes != OUTSIDE][::3])
        steps = np.array([1.0, 1.0, 0.5, 0.0]) * profile.contact_m
        offset, _ = view.align(sample, box.center, np.zeros(4), steps)
        if math.hypot(*offset[:2]) < 0.6 * profile.min_move_m and abs(offset[2]) < min(
            profile.contact_m, box.size[2] / 4
        ):
            beside = view.test(
                surfaces.transformed(track.surface, make_pose(offset[:3])), box.shifted(offset[:3])
            )
            if beside.agrees > 2 * beside.through and beside.agrees > 0.5 * test.through:
                return beside
    return test


def weigh(
    state: FoldState, view: DepthView, track: Track, tests: dict[int, DepthTest], keyframe: bool
) -> None:
    """Takes one frame's evidence on whether an object is still at its place."""
    test = tests[track.number]
    if test.sighted or track.held:
        return
    empty = (track.supplanted and test.shown > 0.5) or (
        test.empty and not (track.vouched and test.agrees > 0.02)
    )
    if empty and _carrier_is_unaccounted_for(state, track, tests):
        return
    # At a container's mouth its wall agrees with whatever was there, so only a detection holds a thing up.
    sinking = (
        keyframe and track.departure and track.carrier and view.t - track.sighted >= state.profile.absent_s
    )
    if sinking and motion.hovers(state, track):
        _went_into_hiding(state, view, track, tests)
    elif not empty:
        if (
            test.shown >= 0.25
            and test.through < 0.25 * test.shown
            and not (track.enclosed or track.supplanted)
        ):
            _stays(state, view, track, test)
        elif keyframe and track.departure and track.confirmed and not track.inferred and test.shown < 0.1:
            _went_into_hiding(state, view, track, tests)
    else:
        _seen_empty(state, view, track, tests, keyframe)


def _seen_empty(
    state: FoldState, view: DepthView, track: Track, tests: dict[int, DepthTest], keyframe: bool
) -> None:
    state.save(track)
    track.empty_keyframes += keyframe
    if track.empty_since is None:
        track.empty_since = view.t
    elif view.t - track.empty_since >= state.profile.absent_s and not track.vacated:
        track.vacated = True
        state.save(track)
    if track.vacated and track.is_a_scrap and not track.departure:
        state.remove(track)
    elif keyframe and track.confirmed and track.vacated:
        _went_into_hiding(state, view, track, tests)


def conclude(state: FoldState, track: Track) -> None:
    """Declares an object missing once perception has had time to find it elsewhere."""
    if not track.vacated or track.empty_since is None:
        return
    waited_s, missing_s = state.t - track.empty_since, state.profile.missing_s
    if waited_s < (missing_s if track.empty_keyframes >= 2 else 2 * missing_s):
        return
    if not track.confirmed:
        state.remove(track)
        return
    if waited_s < 3 * missing_s and any(_may_be(state, track, other) for other in state.active()):
        return
    if waited_s < motion.HOVER_S * 4 and any(
        a.object == track.id and a.end is None for a in state.ledger.actions
    ):
        return  # In the gripper, most likely, where no camera sees it.
    departure = motion.depart(state, track, state.t)
    track.inferred, track.velocity_mps, track.views = False, None, {}
    track.vacated, track.missing, track.state = False, True, "missing"
    causes.record(state, "missing", f"The {track.name} went missing", track, departure)
    departure.watched = departure.rode = False
    state.place(track, track.box)


def _stays(state: FoldState, view: DepthView, track: Track, test: DepthTest) -> None:
    if (track.vacated and test.agrees < 0.5) or _may_be_a_twin(state, view, track):
        return
    if track.empty_since is not None or track.empty_keyframes or track.vacated:
        track.empty_since, track.empty_keyframes, track.vacated = None, 0, False
        state.save(track)
    if test.shown > 1.5 * (test.through + test.blank) and (test.through < 0.06 or not track.departure):
        track.present = max(track.present, view.t)
        state.save_presence(track)
    if track.inferred and test.agrees > 0.7 and test.through < 0.03:
        motion.found(state, track)


def _may_be_a_twin(state: FoldState, view: DepthView, track: Track) -> bool:
    """A place just seen empty is filled again. Only a keyframe can tell that from a look-alike's arrival."""
    return (
        track.empty_since is not None
        and view.t - track.empty_since < WATCHED_GAP_S
        and any(
            other is not track and other.velocity_mps and _looks_like(state, track, other)
            for other in state.active()
        )
    )


def _carrier_is_unaccounted_for(state: FoldState, track: Track, tests: dict[int, DepthTest]) -> bool:
    """Between keyframes a carrier moves on with its load, and both their places look empty."""
    carrier = state.get(track.carrier)
    test = tests.get(carrier.number) if carrier else None
    return track.enclosed and test is not None and not test.sighted and test.through > 0.06


def _may_be(state: FoldState, track: Track, other: Track) -> bool:
    return not other.confirmed and other.first_seen >= track.present and _looks_like(state, track, other)


def _looks_like(state: FoldState, track: Track, other: Track) -> bool:
    alike = color_gap(track.rgb, other.rgb) < state.profile.color_tolerance
    return alike and track.share_of(other.label) > 0.3


def _went_into_hiding(state: FoldState, view: DepthView, track: Track, tests: dict[int, DepthTest]) -> None:
    """Puts an object that vanished while watched where it could have gone without being seen."""
    if view.t - track.present > 2 * WATCHED_GAP_S and not track.enclosed:
        return
    for place, container in _hiding_places(state, track):
        offset = make_pose(np.subtract(place, track.box.center))
        test = view.test(surfaces.transformed(track.surface, offset))
        if test.through > 0.1 or (container is None and test.nearer < 0.7):
            continue
        from_above = container is not None and track.box.bottom_m > container.box.center[2]
        departure = motion.depart(state, track, view.t)
        shapes.carry(state, track, offset)
        track.empty_since, track.vacated, track.supplanted, track.inferred = None, False, False, True
        if container and from_above:
            track.relations = (Relation("inside", track.id, container.id),)
        elif container and container.departure and len(departure.fixes) == 1:
            departure.carrier, departure.carrier_at = container.id, departure.still_at
        motion.fix(state, track, view.t)
        track.velocity_mps, tests[track.number] = None, test
        return


def _hiding_places(state: FoldState, track: Track) -> list[tuple[Vec3, Track | None]]:
    box, contact_m = track.upright, state.profile.contact_m
    velocity = np.array(track.velocity_mps or (0.0, 0.0, 0.0))
    path = [vec3(box.center + velocity * seconds) for seconds in (0.0, 0.1, 0.2, 0.35, 0.5)]
    places: list[tuple[float, Vec3, Track | None]] = []
    for other in state.around(track, state.profile.max_speed_mps * 0.3):
        outer = other.upright
        if not other.confirmed or other.gone or not contact.has_room_for(outer, box, contact_m):
            continue
        if outer.size[2] + contact_m < box.size[2] or box.top_m < outer.bottom_m:
            continue
        if state.profile.name == "room" and shapes.is_furniture(other):
            continue  # Its box is roomy, but holds nothing.
        if track.departure and (not track.inferred or track.carrier == other.id):  # It came to the container.
            gap_m = min(footprints.beyond_m(outer, place) for place in path)
        elif other.departure and box.bottom_m - 2 * contact_m < outer.bottom_m < box.center[2]:
            # A cover came to it along the same surface, and went on.
            trail = [place for _, place in other.departure.fixes]
            gap_m = causes.distance_to_segment_m(box.center, trail[0], trail[-1]) - outer.size[1] / 2
        else:
            continue
        if gap_m < box.size[1] / 4:
            z_m = min(box.center[2], outer.bottom_m + box.size[2] / 2)
            places.append((gap_m, (*outer.center[:2], z_m), other))
    places.sort(key=lambda place: place[0])
    lowest_m = -math.inf if state.ground_z_m is None else state.ground_z_m + box.size[2] / 2 - contact_m
    # A box that only wandered has a velocity too.
    under_way = track.velocity_mps and track.departure and track.departure.path_m > state.profile.min_move_m
    behind = [(place, None) for place in path[1:] if under_way and place[2] > lowest_m]
    return [*((place, container) for _, place, container in places), *behind]
