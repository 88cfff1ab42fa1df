"""One displacement, from rest to rest: noticing it, following it, and recording it as one `moved`."""

import math

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.model import Rest
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking import causes, registration, shapes
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import MAX_RESTS, Departure, Track

HOVER_S = 4.0
"""A thing that stops in mid-air is being held, and is at rest only after this long."""
_VELOCITY_WINDOW_S = 0.55
_CREEP_S = 0.95
"""A slight shift that lasts this long is real."""


def depart(state: FoldState, track: Track, t: float) -> Departure:
    """Opens a displacement, unless one is under way. Call it before the box changes."""
    if track.departure is None:
        rested = track.confirmed or track.rest_sightings > 1
        noticed = t if track.empty_since is None else track.empty_since
        carrier = state.get(track.carrier)
        carrier_rest = carrier and (carrier.departure.origin if carrier.departure else carrier.box)
        track.whole_size = track.whole_size if track.inferred and track.whole_size else track.upright.size
        track.departure = Departure(
            origin=track.box if rested else None,
            left=t if track.enclosed and not track.gone else track.present,
            noticed=noticed,
            watched=noticed - track.present <= WATCHED_GAP_S and not track.missing,
            fixes=[(track.present, track.box.center)],
            still_since=t,
            still_at=track.box.center,
            carrier=track.carrier,
            carrier_at=carrier_rest.center if carrier_rest else None,
        )
        state.publish(track)
    return track.departure


def fix(state: FoldState, track: Track, t: float) -> None:
    """Notes where a moving object now is."""
    departure, center = track.departure, track.box.center
    assert departure is not None
    if math.dist(center, departure.still_at) > state.profile.still_m:
        if departure.first_at is None or t - departure.fixes[-1][0] > WATCHED_GAP_S or track.inferred:
            departure.first_at = center
        # A box wanders as more of the thing comes into view, so only a longer run shows it in motion.
        departure.watched |= (
            math.dist(center, departure.first_at) > state.profile.min_move_m + track.box.radius_m / 2
        )
        departure.path_m += math.dist(center, departure.still_at)
        departure.still_since, departure.still_at = t, center
    earlier = [old for old in departure.fixes if 0 < t - old[0] <= _VELOCITY_WINDOW_S] or departure.fixes[-1:]
    departure.fixes = [*earlier[-8:], (t, center)]
    then, place = earlier[0]
    moving = 0 < t - then <= WATCHED_GAP_S and math.dist(center, place) > state.profile.still_m / 2
    track.velocity_mps = (
        vec3((a - b) / (t - then) for a, b in zip(center, place, strict=True)) if moving else None
    )
    state.publish(track)


def found(state: FoldState, track: Track) -> None:
    """It has been seen, so every doubt about it ends."""
    track.told_hidden |= track.missing
    track.empty_since, track.empty_keyframes = None, 0
    track.vacated = track.missing = track.supplanted = track.inferred = False
    state.publish(track)


def follow(state: FoldState, view: DepthView, track: Track, sighting: Sighting, test: DepthTest) -> None:
    """Moves an object to a sighting of it."""
    if track.held and math.dist(sighting.box.center, track.box.center) < 2 * track.box.radius_m:
        return  # The gripper knows better than a view of what shows between its fingers.
    track.gripper_from_box = None
    if track.departure and registration.has_stopped(state, view, track, sighting, test):
        found(state, track)
        shapes.refine(state, view, track, sighting, None, None)
        fix(state, track, view.t)
        return
    carrier = state.get(track.carrier)
    leeway_m = max(carrier.box.radius_m if carrier else 0.0, 2 * track.box.radius_m)
    only_guessed = (
        track.inferred and not track.departure and math.dist(sighting.box.center, track.box.center) < leeway_m
    )
    was_inferred = track.inferred
    if not only_guessed:
        depart(state, track, view.t)
    found(state, track)
    if track.vouched:
        shapes.carry(state, track, make_pose(registration.towards(track, sighting)[:3]))
    elif registration.is_whole(state, track, sighting) or not (
        registration.fit_to(state, view, track, sighting) or registration.take_in(state, track, sighting)
    ):
        shapes.restart(state, view, track, sighting)
    if track.departure:
        if was_inferred:
            track.departure.fixes = [(view.t, track.box.center)]
        fix(state, track, view.t)


def slid(
    state: FoldState, view: DepthView, track: Track, sighting: Sighting, test: DepthTest, advanced: bool
) -> bool:
    """Whether a sighting that overlaps the old place shows a shift, and so must not be fused."""
    profile = state.profile
    if profile.name == "room":
        doubted = test.through >= max(0.1, test.blank, 0.25 * test.agrees)
    else:
        # What is half hidden always seems offset, and fits better once it is slid out from behind.
        doubted = test.through >= 0.06 or (
            test.nearer < 0.4 and registration.is_offset(state, track, sighting)
        )
    offset = registration.shift(state, view, track, sighting) if doubted or advanced else None
    travel_m = 0.0 if offset is None else registration.travel_m(track, offset, test)
    slight = travel_m < 0.6 * profile.min_move_m
    if (
        offset is None
        or travel_m < 0.4 * profile.still_m
        or (slight and (profile.name == "room" or track.rest_sightings < 2))
    ):
        track.offset_since = None
        return False
    # Fusing a creep bit by bit would carry the surface along, and the move would never show.
    track.offset_since = view.t if track.offset_since is None else track.offset_since
    if slight and view.t - track.offset_since < _CREEP_S:
        return True
    departure = depart(state, track, view.t)
    departure.left, track.offset_since = min(departure.left, track.offset_since), None
    if registration.is_whole(state, track, sighting):
        shapes.restart(state, view, track, sighting)
    else:
        shapes.carry(state, track, shapes.offset_pose(track.box.center, offset))
    fix(state, track, view.t)
    return True


def settle(state: FoldState, track: Track) -> None:
    """Ends a displacement once the object has been seen to stay put."""
    departure, profile = track.departure, state.profile
    if departure is None or track.held or track.gone or track.empty_since is not None:
        return
    carrier = state.get(track.carrier)
    if carrier and carrier.departure and departure.carrier == carrier.id:
        return
    still_s = (state.t if track.inferred or track.vouched else track.present) - departure.still_since
    needed_s = HOVER_S if hovers(state, track) else profile.settle_s
    if track.inferred:
        needed_s = 0.0 if carrier and departure.carrier == carrier.id else 2 * needed_s
    elif departure.watched and departure.origin:
        # The slower a thing came, the longer it takes to tell that it has stopped.
        speed_mps = departure.path_m / max(departure.still_since - departure.left, 1e-3)
        needed_s = max(needed_s, min(3 * profile.settle_s, 3 * profile.still_m / max(speed_mps, 1e-6)))
    # A client that vouches for the box after its own action's outcome has said where it ended.
    told = track.vouched and any(
        action.object == track.id and action.end is not None and departure.left <= action.end <= track.sighted
        for action in state.ledger.actions
    )
    if told or still_s >= needed_s:
        _arrive(state, track, departure)


def _arrive(state: FoldState, track: Track, departure: Departure) -> None:
    origin, box = departure.origin, track.box
    track.departure = track.velocity_mps = track.seen_from = None
    state.publish(track)
    if not track.confirmed:
        return
    if origin is None or not _displaced(state, track, departure):
        track.rests = (
            *track.rests[:-1],
            Rest(track.rests[-1].since if track.rests else departure.still_since, None, box),
        )
        return
    ended = [replace(rest, until=departure.left) for rest in track.rests[-1:]]
    track.rests = (*track.rests[:-1], *ended, Rest(departure.still_since, None, box))[-MAX_RESTS:]
    distance_m = math.dist(origin.center, box.center)
    how_far = f"{distance_m * 100:.0f} cm" if distance_m < 1 else f"{distance_m:.1f} m"
    causes.record(state, "moved", f"The {track.name} moved {how_far}", track, departure)


def _displaced(state: FoldState, track: Track, departure: Departure) -> bool:
    """A centre also shifts when more or less of a thing is seen, by up to half the change in its size."""
    origin, box = departure.origin, track.box
    assert origin is not None
    resized_m = math.dist(sorted(origin.size[:2]), sorted(box.size[:2]))
    return math.dist(origin.center, box.center) - resized_m / 2 >= state.profile.min_move_m


def hovers(state: FoldState, track: Track) -> bool:
    carrier, floor_m = state.get(track.carrier), state.ground_z_m
    if carrier and carrier.basin_m:
        floor_m = carrier.box.top_m - carrier.basin_m
    elif track.relations or carrier:
        return False
    if state.profile.name != "tabletop" or floor_m is None or track.vouched:
        return False
    return track.box.bottom_m - floor_m > 2 * state.profile.contact_m
