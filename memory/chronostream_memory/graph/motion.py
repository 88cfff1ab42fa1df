"""One displacement, from rest to rest: noticing it, following it, and recording it as one `moved`."""

import math

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph import causes, fitting, shapes
from chronostream_memory.graph.model import Rest
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.graph.scene import Scene
from chronostream_memory.graph.sightings import Sighting
from chronostream_memory.graph.track import MAX_RESTS, Departure, Track
from chronostream_memory.graph.view import Look, View

HOVER_S = 4.0
"""A thing that stops in mid-air is being held, and is at rest only after this long."""
_VELOCITY_WINDOW_S = 0.55
_CREEP_S = 0.95
"""A slight shift that lasts this long is real."""


def depart(scene: Scene, track: Track, t: float) -> Departure:
    """Opens a displacement, unless one is under way. Call it before the box changes."""
    if track.departure is None:
        rested = track.confirmed or track.rest_sightings > 1
        noticed = t if track.empty_since is None else track.empty_since
        carrier = scene.get(track.carrier)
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
        scene.publish(track)
    return track.departure


def fix(scene: Scene, track: Track, t: float) -> None:
    """Notes where a moving object now is."""
    departure, center = track.departure, track.box.center
    assert departure is not None
    if math.dist(center, departure.still_at) > scene.profile.still_m:
        if departure.first_at is None or t - departure.fixes[-1][0] > WATCHED_GAP_S or track.inferred:
            departure.first_at = center
        # A box wanders as more of the thing comes into view, so only a longer run shows it in motion.
        departure.watched |= (
            math.dist(center, departure.first_at) > scene.profile.min_move_m + track.box.radius_m / 2
        )
        departure.path_m += math.dist(center, departure.still_at)
        departure.still_since, departure.still_at = t, center
    earlier = [old for old in departure.fixes if 0 < t - old[0] <= _VELOCITY_WINDOW_S] or departure.fixes[-1:]
    departure.fixes = [*earlier[-8:], (t, center)]
    then, place = earlier[0]
    moving = 0 < t - then <= WATCHED_GAP_S and math.dist(center, place) > scene.profile.still_m / 2
    track.velocity_mps = (
        vec3((a - b) / (t - then) for a, b in zip(center, place, strict=True)) if moving else None
    )
    scene.publish(track)


def found(scene: Scene, track: Track) -> None:
    """It has been seen, so every doubt about it ends."""
    track.told_hidden |= track.missing
    track.empty_since, track.empty_keyframes = None, 0
    track.vacated = track.missing = track.supplanted = track.inferred = False
    scene.publish(track)


def follow(scene: Scene, view: View, track: Track, sighting: Sighting, look: Look) -> None:
    """Moves an object to a sighting of it."""
    if track.held and math.dist(sighting.box.center, track.box.center) < 2 * track.box.radius_m:
        return  # The gripper knows better than a view of what shows between its fingers.
    track.gripper_from_box = None
    if track.departure and fitting.has_stopped(scene, view, track, sighting, look):
        found(scene, track)
        shapes.refine(scene, view, track, sighting, None, None)
        fix(scene, track, view.t)
        return
    carrier = scene.get(track.carrier)
    leeway_m = max(carrier.box.radius_m if carrier else 0.0, 2 * track.box.radius_m)
    only_guessed = (
        track.inferred and not track.departure and math.dist(sighting.box.center, track.box.center) < leeway_m
    )
    was_inferred = track.inferred
    if not only_guessed:
        depart(scene, track, view.t)
    found(scene, track)
    if track.vouched:
        shapes.carry(scene, track, make_pose(fitting.towards(track, sighting)[:3]))
    elif fitting.is_whole(scene, track, sighting) or not (
        fitting.fit_to(scene, view, track, sighting) or fitting.take_in(scene, track, sighting)
    ):
        shapes.restart(scene, view, track, sighting)
    if track.departure:
        if was_inferred:
            track.departure.fixes = [(view.t, track.box.center)]
        fix(scene, track, view.t)


def slid(scene: Scene, view: View, track: Track, sighting: Sighting, look: Look, advanced: bool) -> bool:
    """Whether a sighting that overlaps the old place shows a shift, and so must not be fused."""
    profile = scene.profile
    if profile.name == "room":
        doubted = look.through >= max(0.1, look.blank, 0.25 * look.agrees)
    else:
        # What is half hidden always seems offset, and fits better once it is slid out from behind.
        doubted = look.through >= 0.06 or (look.nearer < 0.4 and fitting.is_offset(scene, track, sighting))
    nudge = fitting.shift(scene, view, track, sighting) if doubted or advanced else None
    travel_m = 0.0 if nudge is None else fitting.travel_m(track, nudge, look)
    slight = travel_m < 0.6 * profile.min_move_m
    if (
        nudge is None
        or travel_m < 0.4 * profile.still_m
        or (slight and (profile.name == "room" or track.rest_sightings < 2))
    ):
        track.offset_since = None
        return False
    # Fusing a creep bit by bit would carry the surface along, and the move would never show.
    track.offset_since = view.t if track.offset_since is None else track.offset_since
    if slight and view.t - track.offset_since < _CREEP_S:
        return True
    departure = depart(scene, track, view.t)
    departure.left, track.offset_since = min(departure.left, track.offset_since), None
    if fitting.is_whole(scene, track, sighting):
        shapes.restart(scene, view, track, sighting)
    else:
        shapes.carry(scene, track, shapes.nudge_pose(track.box.center, nudge))
    fix(scene, track, view.t)
    return True


def settle(scene: Scene, track: Track) -> None:
    """Ends a displacement once the object has been seen to stay put."""
    departure, profile = track.departure, scene.profile
    if departure is None or track.held or track.gone or track.empty_since is not None:
        return
    carrier = scene.get(track.carrier)
    if carrier and carrier.departure and departure.carrier == carrier.id:
        return
    still_s = (scene.t if track.inferred or track.vouched else track.present) - departure.still_since
    needed_s = HOVER_S if hovers(scene, track) else profile.settle_s
    if track.inferred:
        needed_s = 0.0 if carrier and departure.carrier == carrier.id else 2 * needed_s
    elif departure.watched and departure.origin:
        # The slower a thing came, the longer it takes to tell that it has stopped.
        speed_mps = departure.path_m / max(departure.still_since - departure.left, 1e-3)
        needed_s = max(needed_s, min(3 * profile.settle_s, 3 * profile.still_m / max(speed_mps, 1e-6)))
    # A client that vouches for the box after its own action's outcome has said where it ended.
    told = track.vouched and any(
        action.object == track.id and action.end is not None and departure.left <= action.end <= track.sighted
        for action in scene.ledger.actions
    )
    if told or still_s >= needed_s:
        _arrive(scene, track, departure)


def _arrive(scene: Scene, track: Track, departure: Departure) -> None:
    origin, box = departure.origin, track.box
    track.departure = track.velocity_mps = track.seen_from = None
    scene.publish(track)
    if not track.confirmed:
        return
    if origin is None or not _displaced(scene, track, departure):
        track.rests = (
            *track.rests[:-1],
            Rest(track.rests[-1].since if track.rests else departure.still_since, None, box),
        )
        return
    ended = [replace(rest, until=departure.left) for rest in track.rests[-1:]]
    track.rests = (*track.rests[:-1], *ended, Rest(departure.still_since, None, box))[-MAX_RESTS:]
    distance_m = math.dist(origin.center, box.center)
    how_far = f"{distance_m * 100:.0f} cm" if distance_m < 1 else f"{distance_m:.1f} m"
    causes.record(scene, "moved", f"The {track.name} moved {how_far}", track, departure)


def _displaced(scene: Scene, track: Track, departure: Departure) -> bool:
    """A centre also shifts when more or less of a thing is seen, by up to half the change in its size."""
    origin, box = departure.origin, track.box
    assert origin is not None
    resized_m = math.dist(sorted(origin.size[:2]), sorted(box.size[:2]))
    return math.dist(origin.center, box.center) - resized_m / 2 >= scene.profile.min_move_m


def hovers(scene: Scene, track: Track) -> bool:
    carrier, floor_m = scene.get(track.carrier), scene.ground_z_m
    if carrier and carrier.basin_m:
        floor_m = carrier.box.top_m - carrier.basin_m
    elif track.relations or carrier:
        return False
    if scene.profile.name != "tabletop" or floor_m is None or track.vouched:
        return False
    return track.box.bottom_m - floor_m > 2 * scene.profile.contact_m
