"""Level 1: how things are now."""

import math

from chronostream_lab.bench.questions.walks.moment import Moment, need
from chronostream_lab.bench.questions.walks.question import (
    QUADRANTS,
    Asker,
    Question,
    choice,
    clearly_least,
    clearly_most,
    estimate,
    is_right,
    quadrant,
    sector,
    yes_or_no,
)

SURELY_IN_REACH_M, SURELY_OUT_OF_REACH_M = 0.85, 1.5


def _size(now: Moment) -> Question:
    thing = now.one_of(now.named)
    name, longest_m = now.caption(thing), max(now.box(thing).size)
    if now.rng.random() < 0.5:
        return estimate(f"What is the longest dimension of the {name}, in centimeters?", 100 * longest_m)
    return estimate(f"how big is the {name}", longest_m)


def _height(now: Moment) -> Question:
    thing = now.one_of(now.named)
    name = now.caption(thing)
    return estimate(
        now.say(f"How tall is the {name}?", f"What's the height of the {name}?"), now.box(thing).size[2]
    )


def _gap(now: Moment) -> Question:
    pair = now.some_of(now.named, 2)
    (first, second), gap_m = map(now.caption, pair), now.gap_m(*pair)
    need(gap_m >= 0.5)
    return estimate(
        now.say(
            f"How far is the {first} from the {second}?", f"distance between the {first} and the {second}"
        ),
        gap_m,
    )


def _center_distance(now: Moment) -> Question:
    pair = now.some_of(now.named, 2)
    first, second = map(now.caption, pair)
    distance_m = math.dist(*(now.box(thing).center for thing in pair))
    need(distance_m >= 0.5)
    return estimate(f"How far apart are the {first} and the {second}, centre to centre?", distance_m)


def _floor_distance(now: Moment) -> Question:
    thing = now.one_of(now.named)
    distance_m = now.distance_m(thing, on_floor=True)
    need(distance_m >= 0.5)
    return estimate(
        f"How far am I from the {now.caption(thing)} along the floor, in feet?", distance_m / 0.3048
    )


def _bearing(now: Moment) -> Question:
    thing = now.one_of(now.named)
    bearing_deg = now.bearing_deg(thing)
    need(30 <= bearing_deg <= 170)
    return estimate(f"What is the bearing of the {now.caption(thing)}, in degrees?", bearing_deg)


def _side(now: Moment) -> Question:
    thing = now.one_of(now.named)
    side = now.say("left", "right")
    return yes_or_no(
        f"Is the {now.caption(thing)} on my {side}?", is_right(now.bearing_deg(thing)) == (side == "right")
    )


def _quadrant(now: Moment) -> Question:
    thing = now.one_of(now.named)
    return choice(
        f"Which way is the {now.caption(thing)} from me?", QUADRANTS, quadrant(now.bearing_deg(thing))
    )


def _clock(now: Moment) -> Question:
    thing = now.one_of(now.named)
    hours = [f"{hour} o'clock" for hour in range(1, 13)]
    return choice(
        f"At what o'clock is the {now.caption(thing)}?", hours, sector(now.bearing_deg(thing), 12, 15, 6)
    )


def _in_view(now: Moment) -> Question:
    sight, truth = now.tour.sight, bool(now.rng.random() < 0.5)
    fits = sight.clear[now.frame] if truth else ~now.glimpsed(range(now.frame - 1, now.frame + 1))
    name = now.caption(now.one_of([thing for thing in now.named if fits[thing]]))
    return yes_or_no(now.say(f"Can I see the {name} right now?", f"Is the {name} in view?"), truth)


def _in_reach(now: Moment) -> Question:
    thing = min(now.some_of(now.named, 4), key=now.distance_m)
    truth = now.distance_m(thing) <= SURELY_IN_REACH_M
    need(truth or now.distance_m(thing, on_floor=True) >= SURELY_OUT_OF_REACH_M)
    return yes_or_no(f"Is the {now.caption(thing)} within my reach?", truth)


def resting(now: Moment, relation: str) -> tuple[int, int]:
    """A well-seen thing, and the named piece of furniture that it is on or inside."""
    pairs = [(now.index(a), now.index(b)) for a, kind, b in now.tour.home.relations if kind == relation]
    return now.one_of([(load, host) for load, host in pairs if load in now.well_seen and host in now.named])


def among_strangers(now: Moment, text: str, right: int, host: int) -> Question:
    """The wrong options are of kinds that have nothing to do with the host."""
    ids = {a for a, _, b in now.tour.home.relations if now.index(b) == host}
    near = {now.label(index) for index in (host, *map(now.index, ids))}
    wrong = now.some_of(sorted({now.label(index) for index in now.well_seen} - near), 3)
    options = now.some_of([now.label(right), *wrong], 4)
    return choice(text, options, options.index(now.label(right)))


def _on(now: Moment) -> Question:
    load, host = resting(now, "on")
    return among_strangers(now, f"What is on the {now.caption(host)}?", load, host)


def _inside(now: Moment) -> Question:
    load, host = resting(now, "inside")
    return among_strangers(now, f"What's in the {now.caption(host)}?", load, host)


def _under(now: Moment) -> Question:
    load, host = resting(now, "on")
    need(load in now.named)
    return among_strangers(now, f"What is under the {now.caption(load)}?", host, host)


def _nearest(now: Moment) -> Question:
    anchor, *things = now.some_of(now.named, 4)
    word, pick = now.one_of([("nearest to", clearly_least), ("farthest from", clearly_most)])
    a, b, c = names = [now.label(thing) for thing in things]
    text = f"Which is {word} the {now.caption(anchor)}: the {a}, the {b} or the {c}?"
    return choice(text, names, pick([now.gap_m(anchor, thing) for thing in things]))


def _comparison(now: Moment) -> Question:
    pair = now.some_of(now.named, 2)
    first, second = map(now.caption, pair)
    return yes_or_no(
        f"Is the {first} taller than the {second}?", clearly_most([now.box(i).size[2] for i in pair]) == 0
    )


ASKERS: dict[str, Asker] = {
    "size": _size,
    "height": _height,
    "distance between surfaces": _gap,
    "distance between centres": _center_distance,
    "distance on the floor": _floor_distance,
    "bearing": _bearing,
    "side": _side,
    "quadrant": _quadrant,
    "clock direction": _clock,
    "in view": _in_view,
    "in reach": _in_reach,
    "what is on": _on,
    "what is in": _inside,
    "what is under": _under,
    "nearest and farthest": _nearest,
    "comparison": _comparison,
}
