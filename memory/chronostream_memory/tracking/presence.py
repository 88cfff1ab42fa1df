"""Whether an object is still at its place. If not, it went into hiding, or it is missing."""

import math

import numpy as np

from chronostream_memory.geometry import contact, footprints, surfaces
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.depth_test import OUTSIDE
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph import kinds
from chronostream_memory.graph.appearance import appearance_gap
from chronostream_memory.graph.model import Relation
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking import blanks, causes, existence, lifecycle, motion, shapes, walls
from chronostream_memory.tracking.depth_view import CLEAR, TRACE, DepthTest, DepthView, Tests
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

# Shares of a surface. Higher ones hold on to a belief for longer, true or not.
_STAYS = 0.25  # This much on show keeps a place occupied,
_RETURNED = 0.5  # and this much fills one that was proved empty, or shows that another colour has it.
FOUND, _FOUND_THROUGH = 0.7, 0.03  # An inferred place is seen to be right.
_GIVEN_STAYS = 0.02  # A client's box is mostly air, so any agreement keeps it.
_HIDDEN = 0.7  # A place in the open hides a thing if this much of it lies behind something.
_SHOWN_OVER_REST = 1.5  # What is on show must outweigh holes and gaps by this much to date its presence.
_SCRAP = 0.35  # A box with less of its height measured is guesswork, as for the rail of a black chair.

_EMPTY_KEYFRAMES = 2  # With fewer, perception has had no chance to find it, and the wait is doubled.
_LOOKALIKE_WAITS = 3  # A candidate that looks like it holds off `missing` for this many waits.
_ACTION_WAIT_S = 16.0  # So does an open action on it: it is in the gripper, where no camera sees it.
_LOOKAHEAD_S = (0.0, 0.1, 0.2, 0.35, 0.5)  # Where along its path a vanished thing is sought.
_CONTAINER_REACH_S = 0.3  # Containers are sought as far as the fastest thing goes in this time.


def test_depth(state: FoldState, view: DepthView, track: Track) -> DepthTest:
    """The depth test of one object, allowing for the drift gathered since it was last seen."""
    profile, box = state.profile, track.upright
    drift_m = profile.sensor.drift_per_m * (state.ledger.odometer_m - track.visibility.odometer_m)
    test = view.test(track.surface, box, min(profile.sensor.max_drift_m, drift_m))
    test = walls.discounted(state, view, track, blanks.reweighed(state, view, track, test))
    if profile.motion.exact_poses or not test.empty or track.departure or track.shape.given:
        return test
    # Such poses are good to a hand's breadth, and a thing that fits so near its place has not left.
    sample = np.ascontiguousarray(track.surface[test.classes != OUTSIDE][::3])
    offset, _ = view.align(sample, box.center, np.zeros(4), np.array([1, 1, 0.5, 0]) * profile.contact_m)
    level = abs(offset[2]) < min(profile.contact_m, box.size[2] / 4)
    if level and math.hypot(*offset[:2]) < motion.SLIGHT * profile.motion.min_move_m:
        shifted = surfaces.transformed(track.surface, make_pose(offset[:3]))
        beside = view.test(shifted, box.shifted(offset[:3]))
        if beside.agrees > max(2 * beside.through, test.through / 2):
            return beside
    return test


def weigh(state: FoldState, view: DepthView, track: Track, tests: Tests, keyframe: bool) -> None:
    """Takes one frame's evidence on whether an object is still at its place."""
    test, presence = tests[track.number], track.presence
    if test.sighted or track.held or track.dismissed:
        return
    empty = test.empty and not (track.shape.given and test.agrees > _GIVEN_STAYS)
    empty |= presence.supplanted and test.shown > _RETURNED
    if empty and _carrier_is_unaccounted_for(state, track, tests):
        return
    # At a container's mouth its wall agrees with whatever was there, so only a detection holds a thing up.
    undetected = keyframe and view.t - presence.sighted >= state.profile.motion.absent_s
    if undetected and track.departure and presence.carrier and motion.hovers(state, track):
        _went_into_hiding(state, view, track, tests)
    elif empty:
        _seen_empty(state, view, track, tests, keyframe)
    elif (
        test.shown >= _STAYS
        and test.through < test.shown / 4
        and not (presence.enclosed or presence.supplanted)
    ):
        _stays(state, view, track, test)
    elif keyframe and track.departure and track.confirmed and not presence.inferred and test.shown < CLEAR:
        _went_into_hiding(state, view, track, tests)


def conclude(state: FoldState, track: Track) -> None:
    """Declares an object missing once perception has had time to find it elsewhere."""
    presence, missing_s = track.presence, state.profile.motion.missing_s
    if presence.place != "vacated" or presence.empty_since is None:
        return
    waited_s = state.t - presence.empty_since
    if waited_s < (missing_s if presence.empty_keyframes >= _EMPTY_KEYFRAMES else 2 * missing_s):
        return
    if not (track.confirmed and existence.is_established(state, track)):
        lifecycle.evict(state, track)
        return
    if waited_s < _LOOKALIKE_WAITS * missing_s and any(_may_be(state, track, t) for t in state.active()):
        return
    if waited_s < _ACTION_WAIT_S and any(a.end is None for a in state.ledger.actions_on(track.id)):
        return
    departure = motion.depart(state, track, state.t)
    track.lose()
    causes.record(state, "missing", f"{track.called(opening=True)} went missing", track, departure)
    track.revise_departure(watched=False, rode=False)


def _seen_empty(state: FoldState, view: DepthView, track: Track, tests: Tests, keyframe: bool) -> None:
    since = track.presence.empty_since
    track.see_empty(view.t, keyframe)
    if since is not None and view.t - since >= state.profile.motion.absent_s:
        track.vacate()
    if track.gone and _is_a_scrap(track) and not track.departure:
        lifecycle.evict(state, track)
    elif keyframe and track.confirmed and track.gone and existence.is_established(state, track):
        _went_into_hiding(state, view, track, tests)


def _is_a_scrap(track: Track) -> bool:
    _, width_m, height_m = track.box.size
    return not track.shape.given and max(width_m, float(np.ptp(track.surface[:, 2]))) < _SCRAP * height_m


def _stays(state: FoldState, view: DepthView, track: Track, test: DepthTest) -> None:
    if (track.gone and test.agrees < _RETURNED) or _may_be_a_twin(state, view, track):
        return
    track.see_occupied()
    in_place = test.through < TRACE or not track.departure
    if in_place and test.shown > _SHOWN_OVER_REST * (test.through + test.blank):
        track.stay(view.t)
    if track.presence.inferred and test.agrees > FOUND and test.through < _FOUND_THROUGH:
        track.find()


def _may_be_a_twin(state: FoldState, view: DepthView, track: Track) -> bool:
    """A place just seen empty is filled again. Only a keyframe can tell that from a look-alike's arrival."""
    since = track.presence.empty_since
    if since is None or view.t - since >= WATCHED_GAP_S:
        return False
    movers = (other for other in state.active() if other is not track and other.presence.velocity_mps)
    return any(_looks_like(state, track, other) for other in movers)


def _carrier_is_unaccounted_for(state: FoldState, track: Track, tests: Tests) -> bool:
    """Between keyframes a carrier moves on with its load, and both their places look empty."""
    carrier = state.get(track.presence.carrier)
    test = tests.get(carrier.number) if carrier else None
    return track.presence.enclosed and test is not None and not test.sighted and test.through > TRACE


def _may_be(state: FoldState, track: Track, other: Track) -> bool:
    came_later = other.identity.first_seen >= track.presence.present
    return other.candidate and came_later and _looks_like(state, track, other)


def _looks_like(state: FoldState, track: Track, other: Track) -> bool:
    return appearance_gap(state.profile, track, other) < 1 and track.share_of(other.label) > SAME_LABEL


def _went_into_hiding(state: FoldState, view: DepthView, track: Track, tests: Tests) -> None:
    """Puts an object that vanished while watched where it could have gone without being seen."""
    if view.t - track.presence.present > 2 * WATCHED_GAP_S and not track.presence.enclosed:
        return
    for place, container in _hiding_places(state, track):
        offset = make_pose(np.subtract(place, track.box.center))
        test = view.test(surfaces.transformed(track.surface, offset))
        if test.through > CLEAR or (container is None and test.nearer < _HIDDEN):
            continue
        from_above = container is not None and track.box.bottom_m > container.box.center[2]
        departure = motion.depart(state, track, view.t)
        shapes.carry(track, offset)
        track.infer()
        if container and from_above:
            track.relate((Relation("inside", track.id, container.id),))
        elif container and container.departure and len(departure.fixes) == 1:
            track.revise_departure(carrier=container.id, carrier_at=departure.still_at)
        motion.add_fix(state, track, view.t)
        track.move_at(None)
        tests[track.number] = test
        return


def _paused_at_the_mouth(track: Track, container: Track) -> bool:
    """Held there for a moment, it passes for being at rest on the rim."""
    presence, label = track.presence, container.published_label
    just_came = len(presence.rests) > 1 and presence.present - presence.rests[-1].since < WATCHED_GAP_S
    return just_came and presence.carrier == container.id and (kinds.is_cup(label) or kinds.is_open(label))


def _hiding_places(state: FoldState, track: Track) -> list[tuple[Vec3, Track | None]]:
    box, presence, profile, contact_m = track.upright, track.presence, state.profile, state.profile.contact_m
    velocity = np.array(presence.velocity_mps or (0.0, 0.0, 0.0))
    path = [vec3(box.center + velocity * seconds) for seconds in _LOOKAHEAD_S]
    places: list[tuple[float, Vec3, Track | None]] = []
    for other in state.around(track, profile.identity.max_speed_mps * _CONTAINER_REACH_S):
        outer = other.upright
        if not other.confirmed or other.gone or not contact.has_room_for(outer, box, contact_m):
            continue
        if outer.size[2] + contact_m < box.size[2] or box.top_m < outer.bottom_m:
            continue
        if profile.shapes.furniture and kinds.is_furniture(other.published_label):
            continue  # Its box is roomy, but holds nothing.
        came = track.departure and (not presence.inferred or presence.carrier == other.id)
        if came or _paused_at_the_mouth(track, other):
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
    far = track.departure and track.departure.path_m > profile.motion.min_move_m
    behind = [(place, None) for place in path[1:] if presence.velocity_mps and far and place[2] > lowest_m]
    return [*((place, container) for _, place, container in places), *behind]
