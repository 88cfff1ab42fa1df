"""One displacement, from rest to rest: noticing it, following it, and recording it as one `moved`."""

import math

from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.model import Rest
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.tracking import causes, registration, shapes
from chronostream_memory.tracking.depth_view import CLEAR, TRACE, DepthTest, DepthView
from chronostream_memory.tracking.samples import WELL_OBSERVED
from chronostream_memory.tracking.sightings import Sighting, is_cut_off
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.parts import Departure
from chronostream_memory.tracking.state.track import Track

SLIGHT = 0.6  # Of the shortest move. A lesser shift may be noise; lower notices sooner, and more falsely.
_CREEP_S = 0.95  # A slight shift that lasts this long is real.
_HALF_HIDDEN = 0.4  # With this much hidden, a thing always seems offset, and fits better once slid out.
_EXTENDED = 0.15  # The share of a sighting that must lie outside its box, in what was open air.
_LEFT_OVER = 0.3  # With this much of its old shape in open air at its new place, it has changed shape.
_HOVER_S = 4.0  # A thing that stops in mid-air is being held, and is at rest only after this long.
_VELOCITY_WINDOW_S, _MAX_FIXES = 0.55, 9  # Longer is smoother, and lags in a turn.
_SLOW_SETTLES = 3  # A slow mover must stay put for up to this many times as long.


def depart(state: FoldState, track: Track, t: float) -> Departure:
    """Opens a displacement, unless one is under way. Call it before the box changes."""
    if track.departure:
        return track.departure
    presence, carrier = track.presence, state.get(track.presence.carrier)
    noticed = t if presence.empty_since is None else presence.empty_since
    carrier_rest = carrier and (carrier.departure.origin if carrier.departure else carrier.box)
    departure = Departure(
        origin=track.box if track.confirmed or track.shape.rest_sightings > 1 else None,
        left=t if presence.enclosed and not track.gone else presence.present,
        noticed=noticed,
        watched=noticed - presence.present <= WATCHED_GAP_S and not track.missing,
        fixes=((presence.present, track.box.center),),
        still_since=t,
        still_at=track.box.center,
        carrier=presence.carrier,
        carrier_at=carrier_rest.center if carrier_rest else None,
        submap=presence.submap,
    )
    track.depart(departure)
    return departure


def add_fix(state: FoldState, track: Track, t: float) -> None:
    """Notes where a moving object now is."""
    departure, center, limits = track.departure, track.box.center, state.profile.motion
    assert departure is not None
    state.rebind(track)
    if (step_m := math.dist(center, departure.still_at)) > limits.still_m:
        interrupted = t - departure.fixes[-1][0] > WATCHED_GAP_S or track.presence.inferred
        first_at = center if interrupted else departure.first_at or center
        # A box wanders as more of the thing comes into view, so only a longer run shows it in motion.
        ran = math.dist(center, first_at) > limits.min_move_m + track.box.radius_m / 2
        track.revise_departure(first_at=first_at, watched=departure.watched or ran)
        track.revise_departure(path_m=departure.path_m + step_m, still_since=t, still_at=center)
    earlier = [old for old in departure.fixes if 0 < t - old[0] <= _VELOCITY_WINDOW_S] or departure.fixes[-1:]
    track.revise_departure(fixes=(*earlier, (t, center))[-_MAX_FIXES:])
    then, place = earlier[0]
    moving = 0 < t - then <= WATCHED_GAP_S and math.dist(center, place) > limits.still_m / 2
    track.move_at(vec3((a - b) / (t - then) for a, b in zip(center, place, strict=True)) if moving else None)


def follow(state: FoldState, view: DepthView, track: Track, sighting: Sighting, test: DepthTest) -> None:
    """Moves an object to a sighting of it."""
    distance_m = math.dist(sighting.box.center, track.box.center)
    if track.held and _stayed_behind(state, track, sighting):
        track.anchor()
        track.show("visible")
    elif track.held and distance_m < 2 * track.box.radius_m:
        return  # The gripper knows better than a view of what shows between its fingers.
    track.grip(None)
    if track.departure and registration.has_stopped(state, view, track, sighting, test):
        track.find()
        shapes.refine(state, view, track, sighting, None, None)
        add_fix(state, track, view.t)
        return
    carrier, was_inferred = state.get(track.presence.carrier), track.presence.inferred
    leeway_m = max(carrier.box.radius_m if carrier else 0.0, 2 * track.box.radius_m)
    if not (was_inferred and distance_m < leeway_m):  # A guess that proves a little off is no move.
        depart(state, track, view.t)
    track.find()
    whole = registration.is_whole(state, track, sighting) or registration.is_toppled(track, sighting, test)
    if track.shape.given:
        shapes.carry(track, make_pose(registration.towards(track, sighting)[:3]))
    elif whole or not (
        registration.fit_to(state, view, track, sighting) or registration.take_in(track, sighting)
    ):
        shapes.restart(state, view, track, sighting)
    elif (
        track.departure
        and not is_cut_off(sighting)
        and view.test(track.surface, track.upright).through > _LEFT_OVER
    ):
        _deform(state, view, track, sighting)
    if track.departure:
        if was_inferred:
            track.revise_departure(fixes=((view.t, track.box.center),))
        add_fix(state, track, view.t)


def extended(
    state: FoldState, view: DepthView, track: Track, sighting: Sighting, before: DepthTest | None
) -> bool:
    """Whether it has pushed into open air with no rigid motion to explain it, as a drawer or a door does.

    `before` is what the last keyframe saw where the sighting now is.
    """
    if before is None or before.through < _EXTENDED or track.shape.rest_sightings < 2:
        return False
    outside = 1 - surfaces.share_within(sighting.surface, track.box, state.profile.contact_m)
    if not state.profile.motion.exact_poses or outside < _EXTENDED:
        return False
    depart(state, track, view.t)
    _deform(state, view, track, sighting)
    add_fix(state, track, view.t)
    return True


def _deform(state: FoldState, view: DepthView, track: Track, sighting: Sighting) -> None:
    """Its old surface says nothing of its new one."""
    track.revise_departure(deformed=True)
    shapes.restart(state, view, track, sighting)


def _stayed_behind(state: FoldState, track: Track, sighting: Sighting) -> bool:
    """Whether a held thing is seen whole where it rested, as when the gripper only has its handle."""
    origin = track.departure.origin if track.departure else None
    if origin is None or not registration.is_whole(state, track, sighting):
        return False
    pulled_m = math.dist(origin.center, track.box.center)
    stayed = math.dist(origin.center, sighting.box.center) < pulled_m / 4
    return stayed and pulled_m > 2 * state.profile.motion.min_move_m


def slid(
    state: FoldState, view: DepthView, track: Track, sighting: Sighting, test: DepthTest, advanced: bool
) -> bool:
    """Whether a sighting that overlaps the old place shows a shift, and so must not be fused."""
    if registration.is_toppled(track, sighting, test):
        depart(state, track, view.t)
        shapes.restart(state, view, track, sighting)
        add_fix(state, track, view.t)
        return True
    limits = state.profile.motion
    if limits.exact_poses:
        doubted = test.through >= TRACE
        doubted |= test.nearer < _HALF_HIDDEN and registration.is_offset(state, track, sighting)
    else:
        doubted = test.through >= max(CLEAR, test.blank, test.agrees / 4)
    offset = registration.shift(state, view, track, sighting) if doubted or advanced else None
    travel_m = 0.0 if offset is None else registration.travel_m(track, offset, test)
    slight = travel_m < SLIGHT * limits.min_move_m
    noise = slight and (not limits.exact_poses or track.shape.rest_sightings < 2)
    if offset is None or noise or travel_m < registration.FIT_NOISE * limits.still_m:
        track.seem_offset(None)
        return False
    # Fusing a creep bit by bit would carry the surface along, and the move would never show.
    since = view.t if track.presence.offset_since is None else track.presence.offset_since
    if slight and view.t - since < _CREEP_S:
        track.seem_offset(since)
        return True
    track.revise_departure(left=min(depart(state, track, view.t).left, since))
    track.seem_offset(None)
    if registration.is_whole(state, track, sighting):
        shapes.restart(state, view, track, sighting)
    else:
        shapes.carry(track, shapes.offset_pose(track.box.center, offset))
    add_fix(state, track, view.t)
    return True


def settle(state: FoldState) -> None:
    """Ends displacements. A load settles after its carrier, so that one frame can end both."""
    moving = [track for track in state.active() if track.departure]
    for track in sorted(moving, key=lambda track: (track.presence.carrier is not None, track.box.bottom_m)):
        if track.departure and _has_settled(state, track, track.departure):
            _arrive(state, track, track.departure)


def _has_settled(state: FoldState, track: Track, departure: Departure) -> bool:
    presence, limits, carrier = track.presence, state.profile.motion, state.get(track.presence.carrier)
    riding = carrier is not None and departure.carrier == carrier.id
    if track.held or presence.place != "occupied" or (riding and carrier and carrier.departure):
        return False
    if _may_be_drift(state, track, departure):
        return False
    still_s = (
        state.t if presence.inferred or track.shape.given else presence.present
    ) - departure.still_since
    needed_s = _HOVER_S if hovers(state, track) else limits.settle_s
    if presence.inferred:
        needed_s = 0.0 if riding else 2 * needed_s
    elif departure.watched and departure.origin:
        # The slower a thing came, the longer it takes to tell that it has stopped.
        speed_mps = departure.path_m / max(departure.still_since - departure.left, 1e-3)
        needed_s = max(needed_s, _SLOW_SETTLES * min(limits.settle_s, limits.still_m / max(speed_mps, 1e-6)))
    # A client that gives the box after its own action's outcome has said where it ended.
    ends = (a.end for a in state.ledger.actions_on(track.id) if a.end is not None)
    told = track.shape.given and any(departure.left <= end <= presence.sighted for end in ends)
    return told or still_s >= needed_s


def _may_be_drift(state: FoldState, track: Track, departure: Departure) -> bool:
    """Its two places were measured in different submaps, and a loop's closure may yet bring them together."""
    doubt = state.origin.doubt
    if doubt is None or not doubt.shields or departure.submap == track.presence.submap:
        return False
    return not state.ledger.actions_on(track.id)


def _arrive(state: FoldState, track: Track, departure: Departure) -> None:
    origin, box, rests = departure.origin, track.box, track.presence.rests
    if not track.confirmed:
        track.arrive(rests)
    elif origin is None or not _displaced(state, track, departure):
        track.arrive((*rests[:-1], Rest(rests[-1].since if rests else departure.still_since, None, box)))
    else:
        ended = [replace(rest, until=departure.left) for rest in rests[-1:]]
        track.arrive((*rests[:-1], *ended, Rest(departure.still_since, None, box)))
        distance_m = math.dist(origin.center, box.center)
        how_far = f"{distance_m * 100:.0f} cm" if distance_m < 1 else f"{distance_m:.1f} m"
        text = f"{track.called(opening=True)} moved {how_far}"
        if shapes.has_toppled(origin, box):
            text += " and fell over" if box.height_m < origin.height_m else " and was stood up"
        causes.record(state, "moved", text, track, departure)


def _displaced(state: FoldState, track: Track, departure: Departure) -> bool:
    """A centre also shifts when more or less of a thing is seen, by up to half the change in its size."""
    origin, box = departure.origin, track.box
    assert origin is not None
    if track.shape.observed >= WELL_OBSERVED and shapes.has_toppled(origin, box):
        return True
    resized_m = 0.0 if departure.deformed else math.dist(sorted(origin.size[:2]), sorted(box.size[:2]))
    return math.dist(origin.center, box.center) - resized_m / 2 >= state.profile.motion.min_move_m


def hovers(state: FoldState, track: Track) -> bool:
    carrier, floor_m = state.get(track.presence.carrier), state.ground_z_m
    if carrier and carrier.shape.basin_m:
        floor_m = carrier.box.top_m - carrier.shape.basin_m
    elif track.presence.relations or carrier:
        return False
    if not state.profile.motion.detects_hovering or floor_m is None or track.shape.given:
        return False
    return track.box.bottom_m - floor_m > 2 * state.profile.contact_m
