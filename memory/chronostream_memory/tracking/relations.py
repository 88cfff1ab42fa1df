"""`on`, `inside` and `covers`, and things that travel unseen with whatever holds them."""

import math

import numpy as np

from chronostream_memory.geometry import contact, footprints
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph import kinds
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.graph.model import MAX_ENCLOSURES, Relation, RelationType
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import motion, shapes
from chronostream_memory.tracking.depth_view import CLEAR, DepthTest, Tests
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.spatial_index import Sphere
from chronostream_memory.tracking.state.track import Track

SHOWN_THROUGH_A_WALL = 0.6
"""A cover's wall can lie within the depth margin of what it hides, so this much of that must agree."""
_NEW_COVER_SIGHTINGS = 6  # A cover seen less often may just have been put there.
_COVER_RATIO = 1.2  # A cover is this much larger than what it hides.
_NESTED = 0.9  # Of a footprint: a client's box with this much in another is in or under it.
_BORNE = 0.2  # The share of the smaller footprint that bears the load.
_SHELVED = 0.3  # Of its holder's volume: a smaller thing within its box is on a seat or shelf.
_SEAT_HEIGHT, _TABLE_HEIGHT = 0.25, 0.5  # Of its box: what starts lower is under a seat, or a table.
_TABLE_TOP_M = 0.7
_TRAY_HEIGHT = 6  # In contact distances: a lower thing that another sticks out of is a tray.


def carry_riders(state: FoldState, tests: Tests, t: float, found_again: list[Track] | None = None) -> None:
    """Moves what was not itself seen along with its carrier: with any that moved, or those `found_again`."""
    before = state.were
    movers = [track for track in found_again or state.changed() if track.number in before and track.departure]
    carried: set[int] = set()
    for carrier in yielding(movers):  # It grows, since a rider may have riders.
        old, new = before[carrier.number], carrier.box
        for rider in state.near(old.center, 2 * old.radius_m):
            if rider.presence.carrier != carrier.id or rider.number in carried or rider.held or rider.missing:
                continue
            test = tests.get(rider.number)
            if found_again and not rider.presence.enclosed:
                continue  # It is in plain sight somewhere, and will be found again itself.
            walled_in = (
                rider.presence.enclosed
                and footprints.beyond_m(carrier.upright, rider.box.center) < rider.box.size[1] / 2
            )
            if test and (test.sighted or (test.agrees > 1 / 2 and test.through < CLEAR and not walled_in)):
                continue
            offset = np.subtract(new.center, old.center)
            if _covered_by(rider, carrier):
                if new.bottom_m > rider.box.center[2]:
                    continue  # Lifted off.
                offset[2] = 0.0
            else:
                offset[2] = new.top_m - old.top_m
            riding = rider.departure is not None and rider.departure.carrier == carrier.id
            if math.hypot(*offset) < (
                1e-6 if riding or not rider.departure else state.profile.motion.still_m
            ) or (rider.shape.given and rider.presence.sighted == t):
                continue
            motion.depart(state, rider, t)
            rider.infer()
            shapes.carry(rider, make_pose(offset))
            motion.add_fix(state, rider, t)
            far = rider.departure and rider.departure.path_m > 2 * state.profile.motion.min_move_m
            if far and rider.presence.enclosed:
                rider.revise_departure(rode=True)
            tests.pop(rider.number, None)
            carried.add(rider.number)
            movers.append(rider)


def update(state: FoldState, tests: Tests) -> None:
    """Works relations out again around every box that has changed."""
    contact_m = state.profile.contact_m
    spheres: list[Sphere] = []
    for number, old in state.were.items():
        now = state.tracks[number].box if number in state.tracks else old
        for box in (now, old) if math.dist(now.center, old.center) > contact_m else (now,):
            spheres.append((*box.center, box.radius_m + contact_m))
    affected = {track.number: track for track in state.near_any(spheres)}
    found: dict[int, list[Relation]] = {}
    for number, track in yielding(sorted(affected.items())):
        holders = _holders(state, track, tests.get(number)) if track.confirmed and not track.missing else []
        found[number] = [Relation(kind, track.id, other.id) for kind, other in holders if kind != "covers"]
        shut = [
            other for kind, other in holders if kind != "on" and (kind == "covers" or _sunk(track, other))
        ]
        carrier = shut[0] if shut else holders[0][1] if len(holders) == 1 else None
        track.ride(carrier.id if carrier else None, bool(shut))
        for kind, cover in holders:
            if kind == "covers":
                affected.setdefault(cover.number, cover)
                found.setdefault(-cover.number, []).append(Relation("covers", cover.id, track.id))
    for number, track in yielding(sorted(affected.items())):
        kept = [
            relation
            for relation in track.presence.relations
            if (
                number not in found
                if relation.type != "covers"
                else (other := state.get(relation.object)) is not None and other.number not in found
            )
        ]
        relations = (*found.get(number, ()), *found.get(-number, ()), *kept)
        if set(relations) != set(track.presence.relations):
            track.relate(relations)


def _covered_by(track: Track, cover: Track) -> bool:
    return Relation("covers", cover.id, track.id) in cover.presence.relations


def _sunk(track: Track, container: Track) -> bool:
    return track.visibility.state != "visible" and track.box.top_m < container.box.top_m


def _holders(state: FoldState, track: Track, test: DepthTest | None) -> list[tuple[RelationType, Track]]:
    """What it is inside, covered by or on, the tightest first."""
    if track.held or kinds.is_structure(track.published_label):
        return []
    box, reach_m = track.upright, track.box.radius_m + state.profile.contact_m
    area_m2 = footprints.area_m2(box)
    found = [
        (kind, other)
        for other, shared_m2 in state.holding(box, reach_m, contact.REST_GAP * state.profile.contact_m)
        if other is not track and other.confirmed and not other.missing
        if (kind := _relation(state, track, other, shared_m2 / area_m2, test))
    ]
    found.sort(key=lambda pair: pair[1].box.volume_m3)
    midway = [pair for pair in found if pair[0] != "on"][MAX_ENCLOSURES // 2 : -MAX_ENCLOSURES // 2]
    found = [pair for pair in found if pair not in midway]
    if any(kind == "on" and kinds.is_table(other.published_label) for kind, other in found):
        found = [
            pair for pair in found if not kinds.is_seat(pair[1].published_label)
        ]  # That is tucked in below.
    # It stands on the highest of the things under it: on the pad, and not on the tray under the pad.
    highest_m = max((other.box.top_m for kind, other in found if kind == "on"), default=0.0)
    level_m = min(highest_m, track.box.bottom_m) - state.profile.contact_m
    return [(kind, other) for kind, other in found if kind != "on" or other.box.top_m >= level_m]


def _relation(
    state: FoldState, track: Track, other: Track, share: float, test: DepthTest | None
) -> RelationType | None:
    """`share` is how much of its footprint the other's takes in."""
    contact_m, box, outer = state.profile.contact_m, track.upright, other.upright
    if contact.is_on(box, outer, contact_m):
        return "on" if _bears(state, other, track, share) else None
    if not contact.is_inside(box, outer, contact_m):
        return None
    if _covered_by(track, other) and not (test and test.sighted):
        return "covers"
    if kinds.is_support(other.published_label):
        return "on" if _is_carried(track, other, contact_m) and not other.departure else None
    if kinds.is_solid(other.published_label):
        return None
    if other.shape.basin_m or Relation("inside", track.id, other.id) in track.presence.relations:
        return "inside"
    if track.shape.given or other.shape.given:
        return _as_given(track, other, share, contact_m)
    under_its_top = contact.is_covered(box, outer, contact_m)
    same_floor = box.bottom_m < outer.bottom_m + contact_m
    stayed = not track.departure and state.profile.shapes.fine_depth
    if under_its_top and (same_floor or stayed) and _was_put_over(other, track, test):
        return "covers"
    if not same_floor:  # On a seat or a shelf, below the top of what holds it.
        return "on" if box.volume_m3 < _SHELVED * outer.volume_m3 and not other.departure else None
    return "inside" if not under_its_top and contact_m < outer.size[2] < _TRAY_HEIGHT * contact_m else None


def _bears(state: FoldState, below: Track, above: Track, share: float) -> bool:
    """`share` is of the upper footprint. A block bears a long beam, but no sheet, and no stool a table."""
    breadth = footprints.area_m2(above.upright) / footprints.area_m2(below.upright)
    flat = above.upright.size[2] < state.profile.contact_m
    widest = 1 if flat else state.profile.shapes.max_overhang
    free = not below.held and below.presence.carrier != above.id
    return free and breadth < widest and share * max(breadth, 1) > _BORNE


def _is_carried(track: Track, support: Track, contact_m: float) -> bool:
    """Whether what stands within a support's box is on it. Otherwise it is tucked under, or stands close."""
    box, outer = track.upright, support.upright
    raised_m = box.bottom_m - outer.bottom_m
    if outer.height_m < _TRAY_HEIGHT * contact_m and not contact.is_covered(box, outer, contact_m):
        return True  # A rug, or the floor itself.
    if kinds.is_furniture(track.published_label) or box.volume_m3 > _SHELVED * outer.volume_m3:
        return False
    if kinds.is_table(
        support.published_label
    ):  # Its box is higher than its top where it has a back or a tap.
        clears_its_top = box.top_m > min(outer.top_m - contact_m, outer.bottom_m + _TABLE_TOP_M)
        return clears_its_top and raised_m > _TABLE_HEIGHT * outer.height_m
    return raised_m > (_SEAT_HEIGHT * outer.height_m if kinds.is_seat(support.published_label) else contact_m)


def _as_given(track: Track, other: Track, share: float, contact_m: float) -> RelationType | None:
    """From nested boxes and a label, where a client gave one and no surface shows an opening."""
    box, outer, label = track.upright, other.upright, other.label
    raised_m = box.bottom_m - outer.bottom_m
    if kinds.is_furniture(track.published_label) and raised_m < _SEAT_HEIGHT * outer.height_m:
        return None
    if contact.is_covered(box, outer, contact_m) and share > _NESTED:
        return (
            "covers"
            if raised_m < contact_m / 4 and not (kinds.is_enclosure(label) or kinds.is_open(label))
            else "inside"
        )
    sticks_out = box.top_m > outer.top_m and share > _NESTED and (kinds.is_open(label) or kinds.is_cup(label))
    if sticks_out or (box.bottom_m < outer.center[2] and outer.size[2] < box.size[2]):
        return "inside"
    return "on" if raised_m > contact_m and box.top_m > outer.top_m else None


def _was_put_over(cover: Track, track: Track, test: DepthTest | None) -> bool:
    on_show = (
        test.sighted or test.shown > SHOWN_THROUGH_A_WALL if test else track.visibility.state == "visible"
    )
    # A chair tucked under a table is out of sight too, but nothing has been put over it.
    came = (
        cover.departure
        or track.departure
        or (
            cover.identity.first_seen > track.presence.sighted
            and cover.identity.sightings < _NEW_COVER_SIGHTINGS
        )
    )
    # A thing of its own size has pushed it away.
    larger = size_ratio(cover.box, track.box) > _COVER_RATIO
    return bool(came) and larger and not on_show and track.visibility.state != "out_of_view"
