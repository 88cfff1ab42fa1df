"""Level 3: how things would be."""

import math

import numpy as np

from chronostream_lab.bench.questions.walks.moment import Moment, clockwise_deg, need
from chronostream_lab.bench.questions.walks.present import among_strangers, resting
from chronostream_lab.bench.questions.walks.question import (
    QUADRANTS,
    Asker,
    Question,
    choice,
    estimate,
    is_right,
    quadrant,
    sector,
    yes_or_no,
)
from chronostream_lab.sim.head import heading_to

CLEAR_FIT = 1.2
"""Whether a thing fits is asked only if it is this many times too large or too small."""


def _standpoint(now: Moment) -> Question:
    things = now.some_of(now.named, 3)
    stand, faced, asked = (np.array(now.box(thing).center[:2]) for thing in things)
    need(min(math.dist(stand, faced), math.dist(stand, asked)) > 1.2)
    bearing_deg = clockwise_deg(heading_to(stand, faced), asked - stand)
    a, b, c = map(now.caption, things)
    if now.rng.random() < 0.5:
        text = f"Standing by the {a} and facing the {b}, is the {c} on my left or my right?"
        return choice(text, ("left", "right"), is_right(bearing_deg))
    return choice(
        f"If I stood at the {a} facing the {b}, which way would the {c} be?", QUADRANTS, quadrant(bearing_deg)
    )


def _after_turning(now: Moment) -> Question:
    thing = now.one_of(now.named)
    words, turn_deg = now.one_of(
        [("left", -90), ("right", 90), ("around", 180), ("45 degrees to the right", 45)]
    )
    text = f"If I turn {words}, which direction will the {now.caption(thing)} be in?"
    return choice(
        text, ("front", "right", "back", "left"), sector(now.bearing_deg(thing) - turn_deg, 4, -45, 10)
    )


def _after_stepping(now: Moment) -> Question:
    thing, step_m = now.one_of(now.named), now.one_of([1, 2, 3])
    words, way_deg = now.one_of([("forward", 0), ("back", 180), ("to my right", 90)])
    way_rad = now.heading_rad - math.radians(way_deg)
    there = now.position + step_m * np.array([math.cos(way_rad), math.sin(way_rad), 0])
    distance_m = float(np.linalg.norm(now.cloud(thing) - there, axis=1).min())
    need(distance_m > 1)
    return estimate(
        f"If I step {step_m} m {words}, how far will I be from the {now.caption(thing)}?", distance_m
    )


def _fits_through(now: Moment) -> Question:
    need(now.tour.home.room_of(now.position) > 0)
    width_m = now.one_of([0.5, 0.6, 0.7, 1.3, 1.5, 1.8])
    widths_m = [doorway.box.size[1] for doorway in now.tour.home.doorways]
    need(width_m * CLEAR_FIT <= min(widths_m) or width_m >= CLEAR_FIT * max(widths_m))
    return yes_or_no(
        f"Will something {width_m} m wide fit through the nearest doorway?", width_m < min(widths_m)
    )


def _fits_on(now: Moment) -> Question:
    host = now.one_of([thing for thing in now.named if now.label(thing) in ("table", "desk", "cabinet")])
    load = now.one_of([thing for thing in now.named if thing != host])
    load_sides, host_sides = (np.sort(now.box(thing).size[:2]) for thing in (load, host))
    ratio = float(np.max(load_sides / host_sides))
    # Things already stand there, so only a load with room to spare surely fits.
    need(ratio < 0.5 or ratio > CLEAR_FIT)
    return yes_or_no(f"Would the {now.caption(load)} fit on the {now.caption(host)}?", ratio < 1)


def _blocker(now: Moment) -> Question:
    load, host = resting(now, "on")
    need([now.index(b) for _, _, b in now.tour.home.relations].count(host) == 1)
    name = now.caption(host)
    text = now.say(
        f"What must be moved to free the {name}?", f"What do I have to move before I can pick up the {name}?"
    )
    return among_strangers(now, text, load, host)


ASKERS: dict[str, Asker] = {
    "another standpoint": _standpoint,
    "after turning": _after_turning,
    "after stepping": _after_stepping,
    "fits through": _fits_through,
    "fits on": _fits_on,
    "what must be moved": _blocker,
}
