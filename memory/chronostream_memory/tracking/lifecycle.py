"""Identity as evidence grows: confirming candidates, dropping phantoms, merging what proves to be one."""

import math

from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.graph.appearance import appearance_gap, recognition_gap, size_ratio
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.tracking import hints, motion, relations, separation, shapes
from chronostream_memory.tracking.assignment import assign
from chronostream_memory.tracking.depth_view import DepthView, Tests
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

MAX_CANDIDATES = 128

# Confirming. Higher values give fewer phantoms, and miss more of what a detector finds only at times.
_CHANCE = 0.6  # A keyframe that shows this much of its surface should have detected it.
_FAIR_SHARE = 0.4  # A candidate must be detected at this share of its chances.
_SURE_SCORE = 0.65  # With a lower mean score, it needs twice the sightings.
_PHANTOM_CHANCES, _PHANTOM_SHARE = 5, 0.25  # It is dropped below that share of so many chances.

# Merging. Lower values leave fewer duplicates, and join more neighbours.
_ON_IT, _SAME_SURFACE, _WITHIN = 0.6, 0.65, 0.8  # Shares: of one surface, of both, of one in the other's box.
_TOUCH = 0.6  # Points this many contact distances apart are the same point.
_MIN_RATIO, _MIN_EARLY_RATIO, _MAX_RATIO = 0.6, 0.5, 1.7  # Sizes of a thing found again, over its old size.
_EARLY_SIGHTINGS = 3
_DISTANCE_WEIGHT = 0.2


def confirm(state: FoldState, track: Track) -> None:
    track.confirm()
    state.emit("appeared", f"{track.called(opening=True)} appeared.", track)


def dismiss(state: FoldState, track: Track) -> None:
    """It is no real thing. It leaves the graph, and the same evidence does not bring it back."""
    listed = track.confirmed
    track.dismiss()
    if listed:
        state.change.removed += (track.id,)
        _let_go_of(state, track)


def evict(state: FoldState, track: Track) -> None:
    state.remove(track)
    if track.confirmed:
        _let_go_of(state, track)


def _let_go_of(state: FoldState, track: Track) -> None:
    for other in state.everything():
        if other.visibility.hidden_by in (track.id, *track.identity.aliases):
            other.hide_behind(None)
    relations.update(state, {})


def is_proved(state: FoldState, track: Track) -> bool:
    """Whether a candidate has the evidence to be confirmed."""
    identity, limits = track.identity, state.profile.identity
    flat = min(track.box.size) < state.profile.contact_m
    needed = limits.confirm_sightings + flat * limits.flat_extra_sightings
    sure = identity.evidence >= _SURE_SCORE * needed or identity.sightings >= 2 * needed
    return sure and identity.sightings >= max(needed, _FAIR_SHARE * identity.chances)


def review(state: FoldState, view: DepthView, tests: Tests, found_any: bool) -> None:
    """Runs after each keyframe's association."""
    for number, test in sorted(tests.items()):
        track = state.tracks[number]
        missed = test.shown > _CHANCE and (found_any or not track.confirmed)
        if not track.shape.given and (test.sighted or missed):
            track.count_chance()
    for number, test in sorted(tests.items()):
        if test.sighted and number in state.tracks:
            _merge_duplicates(state, view, state.tracks[number], tests)
    reunite(state, tests)
    for number, test in sorted(tests.items()):
        track = state.tracks[number]
        if not track.shape.given and track.candidate and test.sighted and is_proved(state, track):
            confirm(state, track)
        elif not track.shape.given and _is_a_phantom(track):
            state.remove(track)
    candidates = [track for track in state.active() if track.candidate]
    for track in sorted(candidates, key=lambda track: -track.presence.sighted)[MAX_CANDIDATES:]:
        state.remove(track)


def _is_a_phantom(track: Track) -> bool:
    sightings, chances = track.identity.sightings, track.identity.chances
    seldom = chances >= _PHANTOM_CHANCES and sightings < _PHANTOM_SHARE * chances
    return seldom and (track.candidate or (track.confirmed and sightings == 1))


def reunite(state: FoldState, tests: Tests) -> None:
    """Merges an object whose place proved empty with a look-alike that was first seen afterwards."""
    active = state.active()
    emptied = [track for track in active if track.presence.place != "occupied" and track.confirmed]
    if not (gone := emptied + state.missing()):
        return
    earliest = min(_alone_until(state, track) for track in gone)
    newcomers = [
        track
        for track in (state.everything() if any(track.gone for track in emptied) else active)
        if track.presence.place == "occupied" and track.identity.first_seen > earliest
        if track.confirmed or (track.candidate and track.identity.sightings > 1)
    ]
    reunions = assign(gone, newcomers, lambda old, new: _cost_of_reunion(state, old, new))
    for old, new in reunions:
        move_into(state, old, new, tests)
    if reunions:
        relations.carry_riders(state, tests, state.t, [old for old, _ in reunions])


def move_into(state: FoldState, old: Track, new: Track, tests: Tests) -> None:
    """Takes a newer track for an older one that has moved there."""
    first_seen, rests = new.identity.first_seen, new.presence.rests
    departure, arrived = motion.depart(state, old, first_seen), rests[-1].since if rests else first_seen
    old.revise_departure(
        noticed=first_seen if old.missing else min(departure.noticed, first_seen),
        still_since=new.departure.still_since if new.departure else arrived,
        still_at=new.box.center,
        fixes=new.departure.fixes if new.departure else ((new.presence.present, new.box.center),),
    )
    old.move_into(new)
    merge(state, old, new, same_place=False)
    if new.confirmed and not new.departure:
        old.stay(state.t)  # It has long been seen to stay put.
    tests.pop(old.number, None)
    if test := tests.pop(new.number, None):
        tests[old.number] = test


def _alone_until(state: FoldState, track: Track) -> float:
    """A look-alike first seen by then is another object."""
    present, departure = track.presence.present, track.departure
    # Whatever pushes a thing away fills its place for a moment, and depth cannot tell them apart.
    surely_there = min(present, max(track.presence.sighted, present - 2 * state.profile.motion.absent_s))
    if departure and departure.watched and not track.missing:
        return min(departure.left, surely_there)  # In a fast move, one can seem two.
    return surely_there


def _cost_of_reunion(state: FoldState, old: Track, new: Track) -> float | None:
    later = new.identity.first_seen > _alone_until(state, old) and new.presence.sighted > old.presence.sighted
    if not later or (new.confirmed and not old.gone):
        return None
    gap, ratio = (
        recognition_gap(state.profile, old, new),
        size_ratio(new.box, old.shape.whole_size or old.box),
    )
    min_ratio = _MIN_RATIO if new.identity.sightings > _EARLY_SIGHTINGS else _MIN_EARLY_RATIO
    if gap > 1 or not separation.are_kin(old, new) or not min_ratio < ratio < _MAX_RATIO:
        return None
    hinted = new.identity.heir_to == old.number
    distance = math.log1p(math.dist(old.box.center, new.box.center) / state.profile.motion.min_move_m)
    return gap + abs(math.log(ratio)) + _DISTANCE_WEIGHT * distance + old.missing - hints.BONUS * hinted


def _merge_duplicates(state: FoldState, view: DepthView, track: Track, tests: Tests) -> None:
    for other in state.around(track, state.profile.contact_m) if track.plainly_at_rest else ():
        together = other.number in tests and tests[other.number].sighted
        if not other.plainly_at_rest or (together and other.number < track.number):  # A pair has one turn.
            continue
        if track.dismissed != other.dismissed and (track.confirmed or other.confirmed):
            continue
        if _are_one(state, track, other, together):
            keep, drop = sorted((track, other), key=lambda t: (t.candidate, t.number))
            shapes.absorb(state, view, keep, drop)
            if appearance_gap(state.profile, keep, drop) > 1:  # The next view of the whole will say.
                keep.describe({}, replace(keep.appearance, rgb=None, bands=None))
            merge(state, keep, drop)
            tests.pop(drop.number, None)
            tests[keep.number] = view.test(keep.surface, keep.upright)
            tests[keep.number].sighted = True
            if keep is not track:
                return


def _are_one(state: FoldState, first: Track, second: Track, together: bool) -> bool:
    kin, pairs = separation.are_kin(first, second), ((first, second), (second, first))
    votes = separation.votes_apart(first, second)
    if votes <= separation.ONE_THING:
        return True
    concentric = math.dist(first.box.center, second.box.center) <= min(
        first.box.radius_m, second.box.radius_m
    )
    if not kin and not (concentric and 1 / 2 < size_ratio(first.box, second.box) < 2):
        return False
    if appearance_gap(state.profile, first, second) > 1:
        return False
    radius_m = max(_TOUCH * state.profile.contact_m, first.shape.voxel_m, second.shape.voxel_m)
    shares = surfaces.touching(first.surface, second.surface, radius_m)[:2]
    if not kin:
        return min(shares) > _SAME_SURFACE
    nested = not together and any(_lies_within(state, *pair) for pair in pairs)
    if votes > 0:  # The two may still have grown into one space, in views that showed only one.
        labelled = NAMELESS not in (first.label, second.label)
        return (nested and labelled and votes < separation.FOR_GOOD) or (
            not together and min(shares) > _WITHIN
        )
    return nested or max(shares) > _ON_IT


def _lies_within(state: FoldState, part: Track, whole: Track) -> bool:
    """Two solid things cannot share their space."""
    if whole.shape.basin_m or part.box.volume_m3 > whole.box.volume_m3:
        return False
    return surfaces.share_within(part.surface, whole.box, _TOUCH * state.profile.contact_m) > _WITHIN


def merge(state: FoldState, keep: Track, drop: Track, same_place: bool = True) -> None:
    """Hands one track's evidence, names and dependants to another, whose shape stays as it is."""
    keep.merge(drop, same_place)
    for other in state.around(drop, 2 * state.profile.contact_m):
        if other.presence.carrier == drop.id:
            other.ride(keep.id, other.presence.enclosed)
        if other.visibility.hidden_by == drop.id:
            other.hide_behind(keep.id)
    for action in state.ledger.actions:
        action.object = keep.id if action.object == drop.id else action.object
    if keyframe := state.change.keyframe:
        glimpses = tuple(replace(g, object=keep.id) if g.object == drop.id else g for g in keyframe.glimpses)
        state.change.keyframe = replace(keyframe, glimpses=glimpses)
    state.remove(drop)
    if drop.confirmed:
        state.emit(
            "merged",
            f"{drop.called(opening=True)} ({drop.id}) proved to be {keep.called()} ({keep.id}).",
            keep,
        )
