"""Identity as evidence grows: confirming candidates, dropping ghosts, merging what proves to be one."""

import math

from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.graph import spans
from chronostream_memory.graph.appearance import color_gap, size_ratio
from chronostream_memory.graph.model import Rest
from chronostream_memory.graph.profiles import TOKEN_WINDOW
from chronostream_memory.tracking import motion, relations, shapes
from chronostream_memory.tracking.association import assign
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import MAX_ALIASES, Track

FAIR_SHARE = 0.4
"""Of the keyframes that show its place, a candidate must be detected in this many."""
SURE_SCORE = 0.65
"""With a lower mean score, it needs more sightings."""
MAX_CANDIDATES = 128
_MOST_APART, _MOST_NEIGHBOURS = 12, 16


def confirm(state: FoldState, track: Track) -> None:
    track.confirmed = True
    track.rests = (Rest(track.first_seen, None, track.box),)
    if track.departure and track.departure.origin is None:
        track.rests = ()
    state.place(track, track.box)
    state.emit("appeared", f"The {track.name} appeared.", track)


def review(state: FoldState, view: DepthView, tests: dict[int, DepthTest], found_any: bool) -> None:
    """Runs after each keyframe's association."""
    for number, test in sorted(tests.items()):
        track = state.tracks.get(number)
        if (
            track
            and not track.vouched
            and (test.sighted or (test.shown > 0.6 and (found_any or not track.confirmed)))
        ):
            track.chances += 1
            state.save(track)
    for number, test in sorted(tests.items()):
        if test.sighted and not test.shared and number in state.tracks:
            _merge_duplicates(state, view, state.tracks[number], tests)
    reunite(state, tests)
    for number, test in sorted(tests.items()):
        track = state.tracks.get(number)
        if track is None or track.vouched:
            continue
        share = track.sightings / max(track.chances, 1)
        if not track.confirmed and test.sighted and _is_proved(state, track):
            confirm(state, track)
        elif track.chances >= 5 and share < 0.25 and (not track.confirmed or track.sightings == 1):
            state.remove(track)
    candidates = [track for track in state.active() if not track.confirmed]
    for track in sorted(candidates, key=lambda track: -track.sighted)[MAX_CANDIDATES:]:
        state.remove(track)


def reunite(state: FoldState, tests: dict[int, DepthTest]) -> None:
    """Merges an object whose place proved empty with a look-alike that was first seen afterwards."""
    active = state.active()
    vacated = [track for track in active if track.empty_since is not None and track.confirmed]
    missing = state.missing()
    if not vacated and not missing:
        return
    newcomers = [
        track
        for track in (state.everything() if any(track.vacated for track in vacated) else active)
        if not track.gone and (track.confirmed or track.sightings >= 2) and track.empty_since is None
    ]
    gone = vacated + missing
    earliest = min(_alone_until(state, track) for track in gone)
    newcomers = [track for track in newcomers if track.first_seen > earliest]
    reunions = assign(gone, newcomers, lambda old, new: _cost_of_reunion(state, old, new))
    for old, new in reunions:
        _move_into(state, old, new)
        if test := tests.pop(new.number, None):
            tests[old.number] = test
        else:
            tests.pop(old.number, None)
    if reunions:
        relations.carry_riders(state, tests, state.t, [old for old, _ in reunions])


def _is_proved(state: FoldState, track: Track) -> bool:
    profile = state.profile
    # Any patch of a table has depth that agrees with itself, so a flat thing needs one sighting more.
    needed = profile.confirm_sightings + (
        profile.name == "tabletop" and min(track.box.size) < profile.contact_m
    )
    sure = track.evidence >= SURE_SCORE * needed or track.sightings >= 2 * needed
    return sure and track.sightings >= max(needed, FAIR_SHARE * track.chances)


def _alone_until(state: FoldState, track: Track) -> float:
    """A look-alike first seen by then is another object."""
    if track.departure and track.departure.watched and not track.missing:
        return min(track.departure.left, _surely_there(state, track))  # In a fast move, one can seem two.
    return _surely_there(state, track)


def _surely_there(state: FoldState, track: Track) -> float:
    """Whatever pushes a thing away fills its place for a moment, and depth cannot tell them apart."""
    return min(track.present, max(track.sighted, track.present - 2 * state.profile.absent_s))


def _cost_of_reunion(state: FoldState, old: Track, new: Track) -> float | None:
    came_later = new.first_seen > _alone_until(state, old) and new.sighted > old.sighted
    if not came_later or (new.confirmed and not old.gone):
        return None
    gap = color_gap(old.rgb, new.rgb) / state.profile.color_tolerance
    ratio = size_ratio(new.box, old.whole_size or old.box)
    label = max(old.share_of(new.label), new.share_of(old.label))
    if gap > 1 or label < 0.3 or not (0.6 if new.sightings > 3 else 0.5) < ratio < 1.7:
        return None
    hinted = old.hint is not None and old.hint == new.hint
    distance = math.log1p(math.dist(old.box.center, new.box.center) / state.profile.min_move_m)
    return gap + abs(math.log(ratio)) + 0.2 * distance + old.missing - 5 * hinted


def _move_into(state: FoldState, old: Track, new: Track) -> None:
    departure = motion.depart(state, old, new.first_seen)
    departure.noticed = min(departure.noticed, new.first_seen) if not old.missing else new.first_seen
    departure.still_since = (
        new.departure.still_since if new.departure else new.rests[-1].since if new.rests else new.first_seen
    )
    departure.still_at = new.box.center
    departure.fixes = new.departure.fixes if new.departure else [(new.present, new.box.center)]
    motion.found(state, old)
    old.voxel_m, old.rest_sightings, old.velocity_mps = new.voxel_m, new.rest_sightings, new.velocity_mps
    old.views, old.state, old.odometer_m, old.inferred = new.views, new.state, new.odometer_m, new.inferred
    old.vouched, old.gripper_from_box = new.vouched, new.gripper_from_box
    state.place(old, new.box, new.surface)
    _retire(state, old, new)
    if new.confirmed and not new.departure:
        old.present = state.t  # It has long been seen to stay put.


def _merge_duplicates(state: FoldState, view: DepthView, track: Track, tests: dict[int, DepthTest]) -> None:
    if not track.plainly_at_rest:
        return
    for other in state.around(track, state.profile.contact_m):
        if not other.plainly_at_rest:
            continue
        other_test = tests.get(other.number)
        together = other_test is not None and other_test.sighted
        if together and other.number < track.number:
            continue  # This pair has had its turn.
        if _are_one(state, track, other, together):
            keep, drop = sorted((track, other), key=lambda t: (not t.confirmed, t.number))
            shapes.absorb(state, view, keep, drop)
            keep.chances = max(keep.chances, drop.chances)
            _retire(state, keep, drop, same_place=True)
            tests.pop(drop.number, None)
            tests[keep.number] = view.test(keep.surface, keep.upright)
            tests[keep.number].sighted = True
            if keep is not track:
                return


def _are_one(state: FoldState, first: Track, second: Track, together: bool) -> bool:
    profile = state.profile
    kin = first.share_of(second.label) > 0.3 or second.share_of(first.label) > 0.3
    if not kin and not (
        math.dist(first.box.center, second.box.center) <= min(first.box.radius_m, second.box.radius_m)
        and 0.5 < size_ratio(first.box, second.box) < 2
    ):
        return False
    if color_gap(first.rgb, second.rgb) > profile.color_tolerance:
        return False
    radius_m = max(0.6 * profile.contact_m, first.voxel_m, second.voxel_m)
    shares = surfaces.touching(first.surface, second.surface, radius_m)[:2]
    if not kin:
        return min(shares) > 0.65
    if not together and any(
        _lies_within(state, part, whole) for part, whole in ((first, second), (second, first))
    ):
        return True
    if together and max(shares) < 0.6:
        for one, another in ((first, second), (second, first)):
            one.apart[another.id] = min(_MOST_APART, one.apart.pop(another.id, 0) + 1)
            one.apart = dict(list(one.apart.items())[-_MOST_NEIGHBOURS:])
            state.save(one)
        return False
    if first.apart.get(second.id, 0) > 2:
        return min(shares) > 0.65
    return max(shares) > 0.6


def _lies_within(state: FoldState, part: Track, whole: Track) -> bool:
    """Two solid things cannot share their space."""
    if whole.basin_m or part.box.volume_m3 > whole.box.volume_m3:
        return False
    return surfaces.share_within(part.surface, whole.box, 0.6 * state.profile.contact_m) > 0.8


def _retire(state: FoldState, keep: Track, drop: Track, same_place: bool = False) -> None:
    """Hands one track's evidence, names and dependants to another."""
    for label, weight in drop.votes.items():
        keep.vote(label, weight)
    at_once = same_place and keep.first_seen == drop.first_seen
    keep.sightings = max(keep.sightings, drop.sightings) if at_once else keep.sightings + drop.sightings
    keep.chances, keep.evidence = max(keep.chances, keep.sightings), max(keep.evidence, drop.evidence)
    keep.first_seen = min(keep.first_seen, drop.first_seen)
    keep.sighted, keep.present = max(keep.sighted, drop.sighted), max(keep.present, drop.present)
    keep.spans = spans.packed(spans.unpacked(keep.spans) + spans.unpacked(drop.spans))
    keep.tokens = tuple(sorted(keep.tokens + drop.tokens, key=lambda token: token.t))[-TOKEN_WINDOW:]
    keep.given_name, keep.hint = keep.given_name or drop.given_name, drop.hint or keep.hint
    keep.aliases = (*keep.aliases, *drop.aliases, *([drop.id] if drop.confirmed else []))[-MAX_ALIASES:]
    for other in state.around(drop, 2 * state.profile.contact_m):
        if drop.id in (other.carrier, other.hidden_by):
            other.carrier = keep.id if other.carrier == drop.id else other.carrier
            other.hidden_by = keep.id if other.hidden_by == drop.id else other.hidden_by
            state.publish(other)
    for action in state.ledger.actions:
        action.object = keep.id if action.object == drop.id else action.object
    if keyframe := state.change.keyframe:
        glimpses = tuple(replace(g, object=keep.id) if g.object == drop.id else g for g in keyframe.glimpses)
        state.change.keyframe = replace(keyframe, glimpses=glimpses)
    state.remove(drop)
    state.publish(keep)
    if drop.confirmed:
        state.emit("merged", f"The {drop.name} ({drop.id}) proved to be the {keep.name} ({keep.id}).", keep)
