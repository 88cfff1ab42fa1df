"""Routes, in words and as waypoints."""

import itertools
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.language.bearings import word_for
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.wording import sentence
from chronostream_memory.mapping.building import Building
from chronostream_memory.mapping.storeys import is_tabletop
from chronostream_memory.questions import routes
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Route
from chronostream_memory.questions.routes import Leg, Stretch

TRAVELLER_M = 0.4
TABLETOP_TRAVELLER_M = 0.05
SLOPE_M = 0.3
"""A leg that rises so far with no stairs is a ramp."""


def route(inquiry: Inquiry, op: Route) -> Finding:
    me = inquiry.me
    stops = [Spot.of(me.beside) if me.beside else inquiry.spot("me"), *map(inquiry.spot, (*op.via, op.to))]
    goal = stops[-1].name
    if op.direct:
        if op.answer == "width":
            raise Unanswerable("unsupported", "A `direct` route uses no map, and so has no `width`.")
        if any(inquiry.rooms.way(stops[0].box.center, stop.box.center) for stop in stops):
            raise unknown(f"There is no direct way to {goal}: it leads to another floor.")
        corners = np.array([(*stop.box.center[:2], me.position[2]) for stop in stops])
        return _told(inquiry, op, [Stretch(corners, 0)], goal, None)
    built = inquiry.rooms.building
    usual_m = TABLETOP_TRAVELLER_M if is_tabletop(inquiry.past) else TRAVELLER_M
    width_m = usual_m if op.width_m is None else op.width_m
    walk = _walk(built, stops, width_m, op.step_free)
    if walk is None:
        if op.step_free and _walk(built, stops, width_m, False):
            raise unknown(f"The only way to {goal} that I have mapped has stairs.")
        if op.answer == "whether" and _walk(built, stops, 0.0, op.step_free):
            return yes_or_no(False, f"the way to {goal} is narrower than {inquiry.say(width_m, 'm')}")
        raise unknown(f"I haven't mapped a way to {goal} that is {inquiry.say(width_m, 'm')} wide.")
    if op.answer == "width":
        return _narrowest(inquiry, built, walk, goal)
    return _told(
        inquiry, op, routes.joined(walk, stops[0].box, _target(stops[-1])), goal, built.raster.cell_m
    )


def _target(stop: Spot) -> Box | int:
    return stop.box if stop.floor is None else stop.floor


def _walk(built: Building, stops: Sequence[Spot], width_m: float, step_free: bool) -> list[Stretch] | None:
    walk: list[Stretch] = []
    for first, second in itertools.pairwise(stops):
        start = point(tuple(walk[-1].corners[-1])) if walk else first.box
        part = routes.shortest(built, start, _target(second), width_m, step_free)
        if part is None:
            return None
        walk += part
    return walk


def _told(inquiry: Inquiry, op: Route, walk: Sequence[Stretch], goal: str, cell_m: float | None) -> Finding:
    legs, corners = routes.legs(walk, inquiry.me.facing_deg, cell_m), routes.waypoints(walk)
    least_deg, length_m = routes.TURN_DEG if cell_m else 0.0, routes.length_m(corners)
    turns = [word_for(leg.turn_deg, "three") for leg in legs if abs(leg.turn_deg) > least_deg]
    steps = ", then ".join(_step(inquiry, leg) for leg in legs) or "stay where you are"
    if len(legs) == 1 and op.answer != "length":
        text = sentence(f"{steps} to reach {goal}")
    else:
        text = f"{sentence(steps)} That is {inquiry.say(length_m, 'm')} to {goal}."
    details = {
        "length_m": round(length_m, 3),
        "turns": turns,
        "waypoints": [inquiry.to_client(corner) for corner in corners.tolist()],
        "stairs": any(each.on_stairs for each in walk),
    }
    match op.answer:
        case "length":
            return Finding(text, length_m, "m", details)
        case "turns":
            return Finding(text, turns, None, details, turns=turns)
        case "first_turn":
            return Finding(text, turns[0] if turns else "front", None, details, turns=turns[:1])
        case "turn_count":
            return Finding(text, len(turns), None, details)
        case "whether":
            return Finding(f"Yes. {text}", True, None, details)
    return Finding(text, text, None, details, turns=turns)


def _step(inquiry: Inquiry, leg: Leg) -> str:
    onward, way = (
        f"go {inquiry.say(round(leg.length_m, 1) or leg.length_m, 'm')}",
        "up" if leg.rise_m > 0 else "down",
    )
    is_level = not leg.on_stairs and abs(leg.rise_m) < SLOPE_M
    if not is_level:
        onward = f"go {way} the stairs" if leg.on_stairs else f"{onward} {way} the slope"
    if abs(leg.turn_deg) < routes.TURN_DEG:
        return f"{onward} ahead" if is_level else onward
    word = word_for(leg.turn_deg, "three")
    return (
        f"turn around and {onward}"
        if word == "back"
        else f"turn {abs(leg.turn_deg):.0f}° {word} and {onward}"
    )


def _narrowest(inquiry: Inquiry, built: Building, walk: Sequence[Stretch], goal: str) -> Finding:
    width_m = routes.narrowest_m(built, walk)
    if width_m is None:
        raise unknown(f"The way to {goal} is open: I have mapped no narrow place on it.")
    return Finding(f"The way to {goal} is {inquiry.say(width_m, 'm')} wide at its narrowest.", width_m, "m")
