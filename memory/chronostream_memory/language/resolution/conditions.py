"""What is true of an object: its relations, its side, its state."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from chronostream_memory.geometry import contact, footprints
from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.geometry.gaps import gaps_m
from chronostream_memory.graph.model import MAX_ENCLOSURES, Object, RelationType
from chronostream_memory.language.bearings import ANGLES_DEG, COMPASS_DEG, bearing_deg, lies_toward
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.names import color_of, is_a, structure_of
from chronostream_memory.language.references import Condition
from chronostream_memory.language.resolution import degrees, floors, measures, pairing, sight
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.preemption import yield_point, yielding

TOUCHING_M = 0.02
TRUE_OF_THE_MISSING = frozenset({"in_view", "hidden", "missing", "held", "seen", "new", "moved"})
"""The tests that need no position."""

OF_CONTACT = frozenset({"on", "supports", "covers"})
"""The tests that boxes can miss: a pillow on a bed is within the box of the bed."""

STATES = TRUE_OF_THE_MISSING | {"upstairs", "downstairs", "moving", "alone", "upright", "lying", "tilted"}
"""The tests that are against no place."""

HOLDS = 0.5
"""The degree from which a graded relation is true."""
PLAIN = 0.8
"""The least fit of what the graph itself has as on, inside or covering."""
_SET_INTO_TOPS = ("sink", "hob", "cooktop")
_PAIRS_AT_ONCE = 20_000


def related(
    around: Surroundings,
    subjects: Sequence[Spot],
    rule: Condition,
    anchors: Sequence[Spot],
    others: Sequence[Spot],
) -> list[bool]:
    """`anchors` and `others` are what the rule's places stand for. One will do, unless it gives a count."""
    counts, undecided = [0] * len(subjects), np.ones(len(subjects), bool)
    ends = _Ends(others)
    for anchor, places in pairing.strictly(around, subjects, rule, anchors, undecided):
        places = _comparable(around, rule, subjects, places, anchor)
        judged = [subjects[i] for i in places]
        if not places:
            passed = []
        else:
            passed = ends.flank(judged, anchor) if others else _against(around, judged, rule, anchor)
        if anchor.thing and (len(anchors) == 1 or any(passed)):
            around.cite(anchor.thing)
        for index in itertools.compress(places, passed):
            counts[index] += 1
            undecided[index] = counts[index] <= (rule.count or 0)
    itself = [len(anchors) == 1 and _same(subject, anchors[0]) for subject in subjects]
    return [
        (count == (rule.count or 1)) != rule.negated and not same
        for count, same in zip(counts, itself, strict=True)
    ]


def fits(
    around: Surroundings,
    subjects: Sequence[Spot],
    rule: Condition,
    anchors: Sequence[Spot],
    others: Sequence[Spot],
    *,
    nearer_first: bool,
) -> Floats:
    """As `related`, but by degree."""
    found: list[list[float]] = [[0.0] * (2 + min(rule.count or 0, len(anchors))) for _ in subjects]
    ends = [[others[each] for each in near] for near in pairing.nearest(subjects, others)] if others else []
    for anchor, places in pairing.by_degree(subjects, rule, anchors):
        judged = [subjects[i] for i in places]
        if others:
            row = [_fit_between(subjects[i], anchor, ends[i]) for i in yielding(places)]
        else:
            row = _fits_against(around, judged, rule, anchor, nearer_first and not rule.negated)
        by_place = dict(zip(places, row, strict=True))
        for index in _comparable(around, rule, subjects, places, anchor):
            found[index].append(by_place[index])
    rank = min(rule.count or 1, len(anchors) + 1)
    best, next_best = np.array([sorted(own, reverse=True)[rank - 1 : rank + 1] for own in found]).T
    fit: Floats = best * (1 - PLAIN * next_best) if rule.count else best
    if max(len(anchors), len(others)) > pairing.FEW and (rule.negated or not nearer_first):
        # It may hold against an anchor that was too far away to be judged.
        plainly = rule.model_copy(update={"negated": False})
        fit = np.maximum(fit, HOLDS * np.array(related(around, subjects, plainly, anchors, others)))
    return 1 - np.minimum(1.0, fit / degrees.LOOSE) if rule.negated else fit


def _comparable(
    around: Surroundings, rule: Condition, subjects: Sequence[Spot], places: list[int], anchor: Spot
) -> list[int]:
    return [
        i
        for i in yielding(places)
        if not (_same(subjects[i], anchor) or floors.are_parted(around, rule, subjects[i], anchor))
    ]


def _fit_between(subject: Spot, anchor: Spot, ends: Sequence[Spot]) -> float:
    apart = (end for end in ends if not (_same(end, anchor) or _same(end, subject)))
    return max((degrees.between(subject.box, anchor.box, end.box) for end in apart), default=0.0)


def _fits_against(
    around: Surroundings, subjects: Sequence[Spot], rule: Condition, anchor: Spot, nearer_first: bool
) -> list[float]:
    if not subjects:
        return []
    judge = None if anchor.is_ground else degrees.judge(around, rule, anchor)
    if judge is None:
        return list(map(float, _against(around, subjects, rule, anchor)))
    stated = _PLACEMENTS.get(rule.test) if rule.test not in ("above", "below", "under") else None
    return [
        max(judge(pair), PLAIN * bool(stated and stated(pair.subject, anchor)), _lies_within(pair, rule))
        * (degrees.prominence(rule, pair) if nearer_first else 1.0)
        for pair in degrees.pairs(subjects, anchor)
    ]


def _lies_within(pair: degrees.Pair, rule: Condition) -> float:
    """To people, shoes are "on" the rack that they are in."""
    subject, anchor = pair.subject, pair.anchor
    if rule.test != "on" or anchor.thing is None or pair.gap_m > 0 or structure_of(anchor.thing):
        return 0.0
    is_within = (
        anchor.box.distance_m(subject.box.center) < 1e-9 and subject.box.radius_m < anchor.box.radius_m
    )
    return degrees.LOOSE / 2 if is_within or _related(subject, "inside", anchor) else 0.0


def _same(first: Spot, second: Spot) -> bool:
    return first.thing is not None and second.thing is not None and first.thing.id == second.thing.id


def in_state(around: Surroundings, subjects: Sequence[Spot], rule: Condition, since_t: float) -> list[bool]:
    if rule.test == "alone":
        return [(degree >= HOLDS) != rule.negated for degree in solitudes(around, subjects)]
    if rule.test == "in_view":
        return [seen != rule.negated for seen in sight.in_view(around, list(map(_object, subjects)))]
    events = around.events if rule.test == "moved" else ()
    moves = {event.object: event for event in events if event.type == "moved" and event.t > since_t}

    def holds(spot: Spot) -> bool:
        if rule.test == "upstairs" or rule.test == "downstairs":
            return floors.lies(around, spot, rule.test)
        if rule.test == "moving":
            return math.hypot(*measures.velocity_mps(around, spot)) >= measures.STILL_MPS
        thing = _object(spot)
        match rule.test:
            case "seen" | "new":
                return (thing.last_seen if rule.test == "seen" else thing.first_seen) > since_t
            case "upright" | "lying" | "tilted":
                if thing.posture is None:
                    raise unknown(f"I can't tell which way up {spot.name} is.")
                return thing.posture == rule.test
            case "moved":
                own = [moves[name].id for name in (thing.id, *thing.aliases) if name in moves]
                around.cited.events.update(dict.fromkeys(own))
                # A move that is still under way has no event yet.
                return bool(own) or math.hypot(*thing.velocity_mps or ()) >= measures.STILL_MPS
        return thing.state == rule.test.replace("hidden", "occluded")

    return [holds(subject) != rule.negated for subject in yielding(subjects)]


def solitudes(around: Surroundings, subjects: Sequence[Spot]) -> list[float]:
    by_label: defaultdict[str, tuple[list[Spot], list[Spot]]] = defaultdict(lambda: ([], []))
    for spot in subjects:
        by_label[_object(spot).label][0].append(spot)
    for thing in yielding(around.now.objects.values()):
        if thing.label in by_label and thing.state != "missing":
            by_label[thing.label][1].append(Spot.of(thing))
    found = {
        _object(spot).id: degrees.alone(spot, [likes[i] for i in near if not _same(likes[i], spot)])
        for asked, likes in by_label.values()
        for spot, near in yielding(zip(asked, pairing.nearest(asked, likes), strict=True))
    }
    return [found[_object(spot).id] for spot in subjects]


def _object(spot: Spot) -> Object:
    if spot.thing is None:
        raise unknown(f"I can only tell that of an object, not of {spot.name}.")
    return spot.thing


def _against(around: Surroundings, subjects: Sequence[Spot], rule: Condition, anchor: Spot) -> list[bool]:
    test = rule.test
    if test == "same_floor":
        return [around.rooms.floor_of(subject) == around.rooms.floor_of(anchor) for subject in subjects]
    if test == "inside" and anchor.room is not None:
        return [around.rooms.holds(anchor, subject) for subject in subjects]
    if test == "on" and anchor.is_ground and around.rooms.storeys.several:
        return [_on(subject, floors.ground_under(around, subject, anchor)) for subject in subjects]
    if test == "same_room":
        room = around.rooms.of(anchor)
        return [around.rooms.at(subject) == room for subject in subjects]
    if test in ("contains", "supports") and subjects[0].room is not None:
        around_it = around.rooms.at(anchor)
        return [around_it is not None and subject.room == around_it.number for subject in subjects]
    if _is_by_degree(subjects, rule, anchor) and (judge := degrees.judge(around, rule, anchor)):
        return [judge(pair) >= HOLDS for pair in degrees.pairs(subjects, anchor)]
    if test in ("near", "touching", "in_reach"):
        limits_m = [_limit_m(subject, anchor, rule) for subject in yielding(subjects)]
        gaps = gaps_m([subject.box for subject in subjects], anchor.box, exact_to_m=max(limits_m))
        return list((gaps <= np.array(limits_m) + 1e-9).tolist())
    if test in ANGLES_DEG:
        bearing = bearings_from(around, anchor, compass=test in COMPASS_DEG)
        return [
            lies_toward(bearing(each.box), test) and not _is_held_by(each, anchor)
            for each in yielding(subjects)
        ]
    if test in ("approaching", "receding"):
        sign = 1 if test == "approaching" else -1
        return [sign * measures.closing_mps(around, each, anchor) >= measures.STILL_MPS for each in subjects]
    return [_PLACEMENTS[test](subject, anchor) for subject in yielding(subjects)]


def _is_by_degree(subjects: Sequence[Spot], rule: Condition, anchor: Spot) -> bool:
    """Where centres and the graph's relations say little: a wall is long, and nothing rests on it."""
    if rule.directly or rule.test in ("bearing", "with", "opposite", "middle", "end"):
        return True
    if rule.test == "supports" and all(each.thing and structure_of(each.thing) for each in subjects):
        return True
    if rule.test in ANGLES_DEG:
        return all(each.is_wall or (each.thing and structure_of(each.thing)) for each in subjects)
    if (
        rule.test == "on"
        and degrees.is_upright_panel(anchor.box)
        and not any(_is_held_by(s, anchor) for s in subjects)
    ):
        return True
    is_built = anchor.is_wall or bool(anchor.thing and structure_of(anchor.thing))
    return (is_built and rule.test in ("on", "inside", "touching")) or anchor.reach_m is not None


def _is_held_by(subject: Spot, anchor: Spot) -> bool:
    """What is on or in a thing is to no side of it."""
    return _related(subject, "on", anchor) or _related(subject, "inside", anchor)


def _limit_m(subject: Spot, anchor: Spot, rule: Condition) -> float:
    if rule.within_m is not None:
        return rule.within_m
    if rule.test != "near":
        return degrees.REACH_M if rule.test == "in_reach" else TOUCHING_M
    return degrees.near_limit_m(subject, anchor)


def bearings_from(around: Surroundings, anchor: Spot, *, compass: bool = False) -> Callable[[Box], float]:
    """Left and right of another thing are as the observer sees it, and its front is toward the observer."""
    x, y, _ = anchor.box.center
    mirrored = not compass and not anchor.is_me
    heading_deg = (
        around.heading_toward(anchor.box)
        if mirrored
        else around.north_deg
        if compass
        else around.me.heading_deg
    )

    def bearing(box: Box) -> float:
        angle_deg = bearing_deg((box.center[0] - x, box.center[1] - y), heading_deg)
        return (180 - angle_deg) % 360 if mirrored else angle_deg

    return bearing


class _Ends:
    """The second places of "between"."""

    def __init__(self, spots: Sequence[Spot]) -> None:
        self._xy = np.array([spot.box.center[:2] for spot in spots])
        self._places = {spot.thing.id: place for place, spot in enumerate(spots) if spot.thing}

    def flank(self, subjects: Sequence[Spot], anchor: Spot) -> list[bool]:
        """Whether each lies between the anchor and one of these."""
        spans = self._xy - anchor.box.xy
        spans_m2 = (spans**2).sum(axis=1)
        step, found = max(1, _PAIRS_AT_ONCE // len(spans)), list[bool]()
        for some in (subjects[first : first + step] for first in range(0, len(subjects), step)):
            yield_point()
            offsets = np.array([each.box.center[:2] for each in some]) - anchor.box.xy
            # Both are multiplied by the span's length.
            along, aside = offsets @ spans.T, abs(offsets[:, ::-1] * (-1, 1) @ spans.T)
            slack = np.outer([min(each.box.size) / 2 for each in some], np.sqrt(spans_m2))
            lies: Mask = (along > 0) & (along < spans_m2) & (aside <= np.maximum(spans_m2 / 4, slack))
            for row, each in zip(lies, some, strict=True):
                if each.thing and each.thing.id in self._places:
                    row[self._places[each.thing.id]] = False
            found += np.asarray(lies.any(axis=1)).tolist()
        return found


def _related(subject: Spot, kind: RelationType, anchor: Spot) -> bool:
    if subject.thing is None or anchor.thing is None:
        return False
    names = (anchor.thing.id, *anchor.thing.aliases)
    own = [relation.object for relation in subject.thing.relations if relation.type == kind]
    if any(name in own for name in names):
        return True
    # Of a deep nest only the ends are listed. Between them, the boxes tell.
    is_deep = kind == "inside" and len(own) >= MAX_ENCLOSURES // 2
    return is_deep and contact.is_covered(levelled(subject.box), levelled(anchor.box), 0.0)


def _on(subject: Spot, anchor: Spot) -> bool:
    if not anchor.is_ground or subject.thing is None:
        return _related(subject, "on", anchor) or _is_set_into(subject, anchor)
    supported = any(relation.type != "covers" for relation in subject.thing.relations)
    return not supported and contact.is_on_ground(subject.box, anchor.box.top_m)


def _is_set_into(subject: Spot, anchor: Spot) -> bool:
    """People say that a sink is "on" the counter that it is set into."""
    if not (subject.thing and anchor.thing and _is_built_in(subject.thing.label)):
        return False
    is_flush = abs(subject.box.top_m - anchor.box.top_m) < max(subject.box.height_m, TOUCHING_M)
    return (
        is_flush
        and subject.box.radius_m < anchor.box.radius_m
        and footprints.spans(levelled(anchor.box), subject.box.center)
    )


@functools.lru_cache(1024)
def _is_built_in(label: str) -> bool:
    return any(is_a(label, each) for each in _SET_INTO_TOPS)


def _under(subject: Spot, anchor: Spot) -> bool:
    if _related(anchor, "covers", subject) or _on(anchor, subject):
        return True
    held_by_it = _is_held_by(subject, anchor)
    return (
        not held_by_it and subject.box.top_m < anchor.box.top_m and contact.in_line(subject.box, anchor.box)
    )


def _above(subject: Spot, anchor: Spot) -> bool:
    if subject.thing is None or anchor.thing is None:
        return subject.box.center[2] > anchor.box.center[2]
    return subject.box.center[2] > anchor.box.top_m and contact.in_line(subject.box, anchor.box)


def _hides(subject: Spot, anchor: Spot) -> bool:
    return subject.thing is not None and _object(anchor).hidden_by == subject.thing.id


def _same_color(subject: Spot, anchor: Spot) -> bool:
    if (color := color_of(_object(anchor))) is None:
        raise unknown(f"The colour of {anchor.name} is not known.")
    return color_of(_object(subject)) == color


_PLACEMENTS: dict[str, Callable[[Spot, Spot], bool]] = {
    "on": _on,
    "supports": lambda subject, anchor: _on(anchor, subject),
    "inside": lambda subject, anchor: _related(subject, "inside", anchor),
    "contains": lambda subject, anchor: _related(anchor, "inside", subject),
    "covers": lambda subject, anchor: _related(subject, "covers", anchor),
    "under": _under,
    "hides": _hides,
    "same_color": _same_color,
    "above": _above,
    "below": lambda subject, anchor: _above(anchor, subject) or _under(subject, anchor),
}
