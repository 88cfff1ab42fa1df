"""Identity as evidence grows: confirming candidates, dropping phantoms, merging what proves to be one."""

import math

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.box_fitting import fit_box
from chronostream_memory.graph import kinds
from chronostream_memory.graph.appearance import appearance_gap, recognition_gap, size_ratio
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.tracking import existence, hints, motion, relations, separation, shapes
from chronostream_memory.tracking.assignment import assign
from chronostream_memory.tracking.depth_view import DepthView, Tests
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import Action
from chronostream_memory.tracking.state.track import Track
from chronostream_memory.vocabulary import NOUNS

MAX_CANDIDATES = 128

# Merging. Lower values leave fewer duplicates, and join more neighbours.
_ON_IT, _SAME_SURFACE, _WITHIN = 0.6, 0.65, 0.8  # Shares: of one surface, of both, of one in the other's box.
_TOUCH = 0.6  # Points this many contact distances apart are the same point.
_MIN_RATIO, _MIN_EARLY_RATIO, _MAX_RATIO = 0.6, 0.5, 1.7  # Sizes of a thing found again, over its old size.
_SURE_NAME = 0.4  # A model's score, for both a part and its whole.
_EARLY_SIGHTINGS = 3
_DISTANCE_WEIGHT = 0.2


def confirm(state: FoldState, track: Track) -> None:
    track.confirm()
    state.rebind(track)
    state.emit("appeared", f"{track.called(opening=True)} appeared.", track)


def dismiss(state: FoldState, track: Track) -> None:
    """It is no real thing. It leaves the graph, and the same evidence does not bring it back."""
    listed = track.confirmed
    track.dismiss()
    if listed:
        state.change.removed += (track.id,)
        _let_go_of(state, track)


def evict(state: FoldState, *tracks: Track) -> None:
    for track in tracks:
        state.remove(track)
    if listed := [track for track in tracks if track.confirmed]:
        _let_go_of(state, *listed)


def _let_go_of(state: FoldState, *tracks: Track) -> None:
    ids = {id for track in tracks for id in (track.id, *track.identity.aliases)}
    for other in state.everything():
        if other.visibility.hidden_by in ids:
            other.hide_behind(None)
    relations.update(state, {})


def review(state: FoldState, view: DepthView, tests: Tests, found_any: bool) -> None:
    """Runs after each keyframe's association."""
    for number, test in sorted(tests.items()):
        existence.count_chance(state, view, state.tracks[number], test, found_any)
    for number, test in sorted(tests.items()):
        if test.sighted and number in state.tracks:
            _merge_duplicates(state, view, state.tracks[number], tests)
    reunite(state, tests)


def decide(state: FoldState, tests: Tests) -> None:
    """After `review`: which candidates are confirmed, and which tracks were never there."""
    for number, test in sorted(tests.items()):
        track = state.tracks[number]
        if track.candidate and test.sighted and existence.is_proved(state, track):
            confirm(state, track)
        elif existence.is_a_phantom(track):
            evict(state, track)
            del tests[number]
    for furnishing in (False, True):  # So that neither kind crowds out the other.
        candidates = [t for t in state.active() if t.candidate and t.identity.furnishing == furnishing]
        for track in sorted(candidates, key=lambda track: -track.presence.sighted)[MAX_CANDIDATES:]:
            state.remove(track)


def reunite(state: FoldState, tests: Tests) -> None:
    """Merges an object whose place proved empty with a look-alike that was first seen afterwards."""
    _replace_guesses(state, tests)
    active = state.active()
    emptied = [track for track in active if track.presence.place != "occupied" and track.confirmed]
    if not (gone := emptied + state.missing()):
        return
    actions = (action for track in gone for action in state.ledger.actions_on(track.id))
    starts = [action.start for action in actions if action.start is not None]
    earliest = min([*starts, *(_alone_until(state, track) for track in gone)])
    newcomers = [
        track
        for track in (state.everything() if any(track.gone for track in emptied) else active)
        if track.presence.place == "occupied" and track.identity.first_seen > earliest
        if track.confirmed
        or (track.candidate and track.identity.sightings > 1 and existence.is_established(state, track))
    ]
    reunions = assign(gone, newcomers, lambda old, new: _cost_of_reunion(state, old, new))
    for old, new in reunions:
        move_into(state, old, new, tests)
    if reunions:
        relations.carry_riders(state, tests, state.t, [old for old, _ in reunions])


def _replace_guesses(state: FoldState, tests: Tests) -> None:
    """A look-alike that turns up in the very space where a thing was inferred to be is that thing."""
    for old in state.active():
        if not (old.presence.inferred and old.confirmed) or old.number not in state.tracks:
            continue
        for new in state.near(old.box.center, 0.0):
            later = new.identity.first_seen >= old.presence.sighted and new.identity.sightings > 1
            alike = separation.are_kin(old, new) and recognition_gap(state.profile, old, new) < 1
            alike &= _MIN_RATIO < size_ratio(new.box, old.box) < _MAX_RATIO
            there = math.dist(old.box.center, new.box.center) < old.box.radius_m
            if new is not old and new.plainly_at_rest and not new.dismissed and later and alike and there:
                move_into(state, old, new, tests)
                break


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


def _was_put_there(action: Action, new: Track) -> bool:
    """Fingers may cut a load in two in the picture, so that half of it seems a newcomer."""
    if action.start is None or action.release is None:
        return False
    is_during = action.start < new.identity.first_seen <= (math.inf if action.end is None else action.end)
    return is_during and math.dist(new.box.center, action.release.center) < new.box.radius_m / 2


def _cost_of_reunion(state: FoldState, old: Track, new: Track) -> float | None:
    if old.identity.furnishing or new.identity.furnishing:
        return None
    follows = new.identity.first_seen > _alone_until(state, old) and existence.is_established(state, old)
    follows = follows or any(_was_put_there(action, new) for action in state.ledger.actions_on(old.id))
    if not follows or new.presence.sighted <= old.presence.sighted or (new.confirmed and not old.gone):
        return None
    last = state.origin.last_break
    if last and not last.fits and new.presence.submap in last.submaps and old.presence.present < last.t:
        return None  # It may be another building.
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
            if keep.confirmed and drop.candidate and existence.is_loose(state, drop):
                state.remove(drop)  # It may be one view's mistake, so it adds nothing.
                tests.pop(drop.number, None)
                if drop is track:
                    return
                continue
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
    if votes <= separation.ONE_THING and not _are_both_whole(first, second):
        return True
    if first.identity.region and second.identity.region:
        return _are_one_region(state, first, second, together)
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


def _are_one_region(state: FoldState, first: Track, second: Track, together: bool) -> bool:
    """One that lies within another may be a thing of its own, and the larger may be one view's mistake."""
    part, whole = sorted((first, second), key=lambda track: track.box.radius_m)
    if _is_a_part(state, part, whole):
        return True
    if together or not 1 / _MAX_RATIO < size_ratio(first.box, second.box) < _MAX_RATIO:
        return False
    radius_m = max(_TOUCH * state.profile.contact_m, first.shape.voxel_m, second.shape.voxel_m)
    return min(surfaces.touching(first.surface, second.surface, radius_m)[:2]) > _ON_IT


def _are_both_whole(first: Track, second: Track) -> bool:
    """Whether each has a sure name, and the size of such a thing."""
    nouns = [(NOUNS.get(track.published_label), track) for track in (first, second)]
    return all(n and t.name_score >= _SURE_NAME and max(t.box.size) >= n.length_m[0] for n, t in nouns)


def _is_a_part(state: FoldState, part: Track, whole: Track) -> bool:
    """Whether a model gives both one name, and together they are no larger than such a thing is."""
    noun = NOUNS.get(whole.published_label)
    is_sure = min(part.name_score, whole.name_score) >= _SURE_NAME
    if noun is None or not (is_sure and existence.may_hold(whole, part)):
        return False
    contact_m = state.profile.contact_m
    if kinds.is_table(noun.label):  # A desk is a table too. What rises above one is on it.
        if not kinds.is_table(part.published_label) or part.box.top_m > whole.box.top_m + contact_m:
            return False
    elif part.published_label != noun.label:
        return False
    nested = surfaces.share_within(part.surface, whole.box, contact_m) > _ON_IT
    scrap = max(part.box.size) < max(noun.length_m[0], max(whole.box.size) / 2)
    if not (nested or (scrap and surfaces.touching(part.surface, whole.surface, 2 * contact_m)[0])):
        return False
    both = fit_box(np.concatenate([part.surface, whole.surface]))
    return max(both.size) <= max(noun.length_m[1], *whole.box.size) + contact_m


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
