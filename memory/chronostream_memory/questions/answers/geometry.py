"""Sizes, distances, directions and comparisons."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import floor_gap_m, gap_ends, gap_m, vertical_gap_m
from chronostream_memory.graph.model import Object
from chronostream_memory.language import wording
from chronostream_memory.language.bearings import COMPASS_DEG, DirectionForm, word_for
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.references import ME, Description, Place, Thing
from chronostream_memory.language.resolution import conditions, measures, telling_apart
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.resolution.viewpoint import heading_of
from chronostream_memory.language.wording import be, listed, sentence, the, toward
from chronostream_memory.preemption import yielding
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Compare, Direction, Distance, SameSide, Sense, Size

_SIZES = {
    "longest": "{} along its longest side",
    "shortest": "{} along its shortest side",
    "length": "{} long",
    "width": "{} wide",
    "height": "{} high",
    "footprint": "{} in area",
    "volume": "{} in volume",
    "top": "{} above the ground at the top",
    "bottom": "{} off the ground",
}
_GAPS: dict[str, Callable[[Box, Box], float]] = {
    "line": gap_m,
    "floor": floor_gap_m,
    "vertical": vertical_gap_m,
}
_AXES = {"line": slice(3), "floor": slice(2), "vertical": slice(2, 3)}
_TIE_M = 1e-9
_BY_COMPASS = ("compass", "compass_four", "degrees")
_FROM_AHEAD = ("four", "three", "side", "front_back", "quadrant", "clock", "degrees")
WELL_OBSERVED = 0.75
_TIE = 1e-9


def size(inquiry: Inquiry, op: Size) -> Finding:
    over_ground = op.dimension in ("top", "bottom")
    if over_ground or not isinstance(op.object, str | Description) or op.object == ME:
        spot = inquiry.spot(op.object)
    elif inquiry.matches(op.object, missing=True).objects:
        spot = Spot.of(inquiry.thing(op.object, missing=True))
    else:
        spot = inquiry.spot(op.object)
    if spot.thing is None and not over_ground:
        raise unknown(f"I know the sizes of objects, not of {spot.name}.")
    value = measures.dimension(spot.box, op.dimension)
    if over_ground:
        if (ground_z_m := inquiry.rooms.ground_z_m(spot.box.center[2])) is None:
            raise unknown("I haven't seen the ground yet, so I can't tell heights above it.")
        value = max(0.0, value - ground_z_m)
    unit = measures.UNITS.get(op.dimension) or "m"
    text = f"{be(spot.name)} {_SIZES[op.dimension].format(inquiry.say(value, unit))}"
    if spot.thing and spot.thing.observed < WELL_OBSERVED:
        inquiry.cited.notes["that is an estimate: depth showed only a part of it"] = None
    if op.dimension == "longest":
        text += f": {inquiry.say_size(spot.box)}"
    return Finding(sentence(text), value, unit)


def distance(inquiry: Inquiry, op: Distance) -> Finding:
    def solids(first: Spot, second: Spot) -> tuple[Box, Box]:
        if op.between == "centers" and not (first.is_ground or second.is_ground):
            return point(first.box.center), point(second.box.center)
        return first.box, second.box

    def measure(first: Spot, second: Spot) -> float:
        return _GAPS[op.along](*solids(first, second))

    firsts, seconds = inquiry.spots(op.object), inquiry.spots(op.to)
    two_of_a_kind = len(firsts) == 2 and firsts == seconds
    # Which of two things that tie is "the nearest" makes no difference to how far it is.
    if op.closest or two_of_a_kind or _is_tie(op.object, firsts, seconds) or _is_tie(op.to, seconds, firsts):
        first, second = _nearest_pair(firsts, seconds, op.along, measure)
    else:
        first, second = inquiry.spot(op.object), inquiry.spot(op.to)
    if first.is_me:
        first, second = second, first
    value = measure(inquiry.use(first), inquiry.use(second))
    how = {"line": "", "floor": ", over the floor", "vertical": ", in height"}[op.along]
    how += ", centre to centre" if op.between == "centers" else ""
    if not (first.is_ground or second.is_ground) and (
        way := inquiry.rooms.way(second.box.center, first.box.center)
    ):
        how += f", but {way}"
    text = sentence(f"{be(first.name)} {inquiry.say(value, 'm')} from {second.name}{how}")
    ends = gap_ends(*solids(first, second), op.along)
    return Finding(text, value, "m", {"ends": [inquiry.to_client(end) for end in ends]})


def _is_tie(place: Place, spots: list[Spot], others: list[Spot]) -> bool:
    is_picked = isinstance(place, Description) and place.pick and place.pick.by in measures.DISTANCES
    return bool(is_picked) and len(spots) > 1 and len(others) == 1


def _nearest_pair(
    firsts: list[Spot], seconds: list[Spot], along: str, measure: Callable[[Spot, Spot], float]
) -> tuple[Spot, Spot]:
    """Found without measuring the pairs that are plainly farther apart."""
    axes = _AXES[along]

    def reach_m(spot: Spot) -> float:
        return spot.box.height_m / 2 if along == "vertical" else spot.box.radius_m

    centers = np.array([first.box.center[axes] for first in firsts]).T.copy()
    reaches_m = np.array([reach_m(first) for first in firsts])
    best, best_m = (firsts[0], seconds[0]), math.inf
    for second in yielding(seconds):
        offsets = centers - np.array(second.box.center[axes])[:, None]
        least_m = np.maximum(np.sqrt((offsets**2).sum(axis=0)) - reaches_m - reach_m(second), 0.0)
        hopeful = np.flatnonzero(least_m < best_m)
        for place in yielding(hopeful[np.argsort(least_m[hopeful], kind="stable")].tolist()):
            if least_m[place] >= best_m - _TIE_M:
                break
            if (first := firsts[place]) != second and (apart_m := measure(first, second)) < best_m:
                best, best_m = (first, second), apart_m
    return best


def direction(inquiry: Inquiry, op: Direction) -> Finding:
    if op.object is None:
        bearing_deg = (inquiry.north_deg - inquiry.me.heading_deg) % 360
        found = worded(inquiry, bearing_deg, op.form if op.form in _BY_COMPASS else "compass", op.sense, True)
        return found.saying(
            f"You are facing {word_for(bearing_deg, 'compass')}, {bearing_deg:.0f}° from north."
        )
    if isinstance(op.object, str) and op.object in COMPASS_DEG and not inquiry.matches(op.object).objects:
        bearing_deg = (inquiry.me.heading_deg - inquiry.north_deg + COMPASS_DEG[op.object]) % 360
        found = worded(inquiry, bearing_deg, op.form if op.form in _FROM_AHEAD else "eight", op.sense, False)
        return found.saying(sentence(f"{op.object} is {toward(word_for(bearing_deg))}"))
    anchor = inquiry.spot(op.of)
    spot = _any_that_way(inquiry, op, anchor) or inquiry.spot(op.object)
    if op.form == "vertical":
        word = "above" if spot.box.center[2] > anchor.box.center[2] else "below"
        return Finding(sentence(f"{be(spot.name)} {toward(word, anchor.name)}"), word)
    if way := inquiry.rooms.way(anchor.box.center, spot.box.center):
        text = sentence(f"{be(spot.name)} {way}" + ("" if anchor.is_me else f" from {anchor.name}"))
        if op.form == "degrees":
            raise unknown(f"{text} I give no bearing between floors.")
        return Finding(text, way)
    heading_of(np.subtract(spot.box.center, anchor.box.center).tolist())
    compass = op.form.startswith("compass") or inquiry.offers_compass
    bearing_deg = conditions.bearings_from(inquiry, anchor, compass=compass)(spot.box)
    found = worded(inquiry, bearing_deg, op.form, op.sense, compass)
    if op.form == "degrees":
        start = "north" if compass else "straight ahead"
        return found.saying(sentence(f"{be(spot.name)} {found.text} from {start}"))
    return found.saying(sentence(f"{be(spot.name)} {toward(found.text, anchor.name)}"))


def _any_that_way(inquiry: Inquiry, op: Direction, anchor: Spot) -> Spot | None:
    """Where all of a kind lie the same way, it does not matter which is meant."""
    spots = inquiry.spots(op.object or ME)
    if len(spots) < 2 or op.form in ("degrees", "vertical", *_BY_COMPASS):
        return None
    bearing = conditions.bearings_from(inquiry, anchor)
    if len({word_for(bearing(spot.box), op.form) for spot in spots}) > 1:
        return None
    inquiry.cite(*(spot.thing for spot in spots if spot.thing))
    return inquiry.use(min(spots, key=lambda spot: math.dist(spot.box.center, anchor.box.center)))


def worded(
    inquiry: Inquiry, bearing_deg: float, form: DirectionForm, sense: Sense | None, compass: bool
) -> Finding:
    """A bearing in the form asked for. The text is the bare direction."""
    details = {"bearing_deg": round(bearing_deg, 2)}
    if form == "degrees":
        angle_deg = -bearing_deg % 360 if sense == "counterclockwise" else bearing_deg
        text = f"{inquiry.say(angle_deg, 'degrees')} {sense or 'clockwise'}"
        return Finding(text, angle_deg, "degrees", details, bearing_deg=bearing_deg, compass=compass)
    word = word_for(bearing_deg, "compass" if compass and form not in _BY_COMPASS else form)
    return Finding(word, word, None, details, bearing_deg=bearing_deg, compass=compass)


def same_side(inquiry: Inquiry, op: SameSide) -> Finding:
    if op.form in ("degrees", "vertical"):
        raise unknown(f"The form `{op.form}` has no sides.")
    bearing = conditions.bearings_from(inquiry, inquiry.spot(ME), compass=op.form.startswith("compass"))
    sides: dict[str, list[Object]] = {}
    for thing in map(inquiry.thing, op.objects):
        inquiry.cite(thing, located=True)
        sides.setdefault(word_for(bearing(thing.box), op.form), []).append(thing)
    facts = "; ".join(
        f"{be(listed(map(the, things)), many=len(things) > 1)} {toward(side)}"
        for side, things in sides.items()
    )
    if len(op.objects) == 2:
        return yes_or_no(len(sides) == 1, facts)
    most = max(sides.values(), key=len)
    if len(most) < 2:
        raise unknown(sentence(f"no two share a side: {facts}"))
    return Finding(sentence(facts), [thing.id for thing in most], things=most)


def compare(inquiry: Inquiry, op: Compare) -> Finding:
    if op.by == "count":
        return _compare_counts(inquiry, op)
    entries = _entries(inquiry, op)
    sign = -1 if op.descending else 1
    ranked = sorted(entries, key=lambda entry: sign * entry[1])
    things = [thing for thing, _ in ranked]
    of_time = op.by in ("first_seen", "last_seen")
    inquiry.cite(*things, located=op.by in (*measures.DISTANCES, "rightward"))
    unit = measures.UNITS.get(op.by) or "m"

    def say(value: float) -> str:
        return inquiry.say_clock(value).removeprefix("at ") if of_time else inquiry.say(value, unit)

    spoken = ranked[: wording.MAX_SPOKEN]
    namesakes = len({thing.name for thing, _ in spoken}) < len(spoken)
    said = [
        f"{telling_apart.which(inquiry, thing) if namesakes else the(thing)} ({say(value)})"
        for thing, value in spoken
    ]
    extreme = wording.extreme(op.by, op.descending)
    facts = f"the {extreme} is {', then '.join(said)}"
    details = {"objects": [thing.id for thing in things], "values": [value for _, value in ranked]}
    if op.answer == "holds":
        return yes_or_no(all(sign * (b - a) > _TIE for (_, a), (_, b) in itertools.pairwise(entries)), facts)
    if op.answer == "order":
        return Finding(sentence(facts), [thing.id for thing in things], None, details, things, ordered=True)
    lead = abs(ranked[1][1] - ranked[0][1]) if len(ranked) > 1 else 0.0
    if op.answer == "difference":
        return Finding(f"They differ by {inquiry.say(lead, unit)}: {facts}.", lead, unit, details)
    if op.by == "speed" and not any(value for _, value in ranked):
        raise unknown("None of them is moving.")
    if op.by == "distance" and op.to == ME and inquiry.me.observer is None and len(op.objects) > 1:
        _require_same_over_the_floor(inquiry, op, things[0], facts)
    level = [thing for thing, value in ranked if abs(value - ranked[0][1]) <= _TIE]
    return Finding(sentence(facts), things[0].id, None, details, level)


def _require_same_over_the_floor(inquiry: Inquiry, op: Compare, first: Object, facts: str) -> None:
    """A given pose stands for a person, to whom a mat underfoot is nearer than a lamp at arm's length."""
    entries = _entries(inquiry, op.model_copy(update={"by": "floor_distance"}))
    level = (max if op.descending else min)(entries, key=lambda entry: entry[1])[0]
    if level.label != first.label:
        text = f"from the eyes {facts}, but over the floor it is {the(level)}"
        raise Unanswerable("ambiguous", sentence(text), (first.id, level.id))


def _entries(inquiry: Inquiry, op: Compare) -> list[tuple[Object, float]]:
    """One object and its value for each thing compared."""
    kinds = [_valued(inquiry, thing, op) for thing in op.objects]
    if len(kinds) == 1:
        return kinds[0]
    if op.by in measures.DISTANCES or op.by == "first_seen":
        return [min(kind, key=lambda entry: entry[1]) for kind in kinds]
    if op.by in ("last_seen", "speed"):
        return [max(kind, key=lambda entry: entry[1]) for kind in kinds]
    for asked, kind in zip(op.objects, kinds, strict=True):
        telling_apart.only(inquiry, asked, [thing for thing, _ in kind])
    return [kind[0] for kind in kinds]


def _valued(inquiry: Inquiry, asked: Thing, op: Compare) -> list[tuple[Object, float]]:
    anchors = inquiry.anchors(op.by, op.to)
    if op.by in ("first_seen", "last_seen"):
        things = inquiry.ever(asked)
    elif op.by in measures.DISTANCES:
        things = inquiry.things(asked)
        things = measures.without_anchor(inquiry, things, anchors) or things
    else:
        things = inquiry.things(asked, missing=op.by not in ("rightward", "speed"))
    values = measures.of(
        inquiry, things, op.by, anchors, exact_within_m=0 if len(op.objects) > 1 else math.inf
    )
    return list(zip(things, values, strict=True))


def _compare_counts(inquiry: Inquiry, op: Compare) -> Finding:
    counts = []
    for asked in op.objects:
        found = inquiry.counted(asked)
        inquiry.cite(*found)
        counts.append((wording.noun_of(asked), len(found)))
    sign = -1 if op.descending else 1
    ranked = sorted(counts, key=lambda entry: sign * entry[1])
    tallies = [wording.counted(number, wording.singular(noun)) for noun, number in ranked]
    facts = f"there {'is' if ranked[0][1] == 1 else 'are'} {listed(tallies)}"
    lead = abs(ranked[1][1] - ranked[0][1]) if len(ranked) > 1 else 0
    match op.answer:
        case "holds":
            return yes_or_no(all(sign * (b - a) > 0 for (_, a), (_, b) in itertools.pairwise(counts)), facts)
        case "order":
            return Finding(sentence(facts), [noun for noun, _ in ranked], ordered=True)
        case "difference":
            return Finding(sentence(facts), lead)
    return Finding(sentence(facts), ranked[0][0] if lead or len(ranked) == 1 else "same")
