"""Floor area, rooms, routes and passages."""

import itertools

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.language import wording
from chronostream_memory.language.bearings import word_for
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.resolution.rooms import Room, needed_plan
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.wording import be, listed, sentence
from chronostream_memory.mapping.floor_plan import FloorPlan, is_tabletop
from chronostream_memory.questions import routes
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Area, Passage, Rooms, Route

TRAVELLER_M = 0.4
TABLETOP_TRAVELLER_M = 0.05


def area(inquiry: Inquiry, op: Area) -> Finding:
    plan = needed_plan(inquiry.past, inquiry.now)
    room = None if op.room is None else inquiry.rooms.of(inquiry.spot(op.room))
    area_m2 = plan.area_m2(plan.indoors if room is None else plan.rooms == room.cells, free=op.free)
    floor = f"{inquiry.say(area_m2, 'm2')} of {'free floor' if op.free else 'floor'}"
    return Finding(f"I have mapped {floor}{f' in {room.name}' if room else ''}.", area_m2, "m2")


def rooms(inquiry: Inquiry, op: Rooms) -> Finding:
    plan = needed_plan(inquiry.past, inquiry.now)
    if not inquiry.rooms.all:
        raise unknown("I haven't mapped enough floor to make out a room.")
    by_cells = {room.cells: room for room in inquiry.rooms.all}
    links: dict[Room, set[Room]] = {room: set() for room in inquiry.rooms.all}
    for doorway in plan.doorways:
        first, second = (by_cells[cells] for cells in doorway.rooms)
        links[first].add(second)
        links[second].add(first)
    found = _about_rooms(
        inquiry, op, {room: sorted(near, key=lambda r: r.number) for room, near in links.items()}
    )
    described = [
        {
            "id": room.id,
            "kind": room.kind,
            "center": inquiry.to_client(room.center),
            "area_m2": round(room.area_m2, 2),
            "neighbors": sorted(other.id for other in links[room]),
        }
        for room in inquiry.rooms.all
    ]
    return found.with_details({"rooms": described})


def _about_rooms(inquiry: Inquiry, op: Rooms, links: dict[Room, list[Room]]) -> Finding:
    if op.answer in ("count", "list"):
        sized = listed(f"{room.name} of {inquiry.say(room.area_m2, 'm2')}" for room in links)
        text = f"I have mapped {wording.counted(len(links), 'room')}: {sized}."
        return Finding(text, len(links)) if op.answer == "count" else _naming(text, list(links))
    if op.answer in ("largest", "smallest"):
        room = (max if op.answer == "largest" else min)(links, key=lambda room: room.area_m2)
        return _naming(f"The {op.answer} is {room.name}, at {inquiry.say(room.area_m2, 'm2')}.", room)
    spot = inquiry.spot(op.place)
    room = inquiry.rooms.of(spot)
    if op.answer == "which":
        return _naming(sentence(f"{be(spot.name)} in {room.name}"), room)
    if op.answer == "neighbors":
        others = listed(other.name for other in links[room]) or "no other room that I have mapped"
        return _naming(sentence(f"{room.name} opens onto {others}"), links[room])
    if op.to is None:
        raise Unanswerable("unsupported", f"`{op.answer}` needs `to`, a place in the other room.")
    goal = inquiry.rooms.of(inquiry.spot(op.to))
    way = _rooms_on_the_way(links, room, goal)
    if goal == room:
        text = f"both are in {room.name}"
    elif way is None:
        text = f"I have seen no way from {room.name} to {goal.name}"
    else:
        through = f"through {listed(other.name for other in way)}" if way else "directly"
        text = f"{room.name} leads to {goal.name} {through}"
    if op.answer == "connected":
        return yes_or_no(way == [], text)
    if way is None:
        raise unknown(sentence(text))
    return _naming(sentence(text), way)


def _naming(text: str, rooms: Room | list[Room]) -> Finding:
    if isinstance(rooms, Room):
        return Finding(text, rooms.id, rooms=[rooms.number])
    return Finding(text, [room.id for room in rooms], rooms=[room.number for room in rooms])


def _rooms_on_the_way(links: dict[Room, list[Room]], start: Room, goal: Room) -> list[Room] | None:
    ways, queue = {start: [start]}, [start]
    for room in queue:
        for other in links[room]:
            if other not in ways:
                ways[other] = [*ways[room], other]
                queue.append(other)
    return ways[goal][1:-1] if goal in ways else None


def route(inquiry: Inquiry, op: Route) -> Finding:
    me = inquiry.me
    stops = [Spot.of(me.beside) if me.beside else inquiry.spot("me"), *map(inquiry.spot, (*op.via, op.to))]
    goal = stops[-1].name
    if op.direct:
        corners = shown = np.array([stop.box.center[:2] for stop in stops])
        z_m = me.position[2]
    else:
        plan = needed_plan(inquiry.past, inquiry.now)
        usual_m = TABLETOP_TRAVELLER_M if is_tabletop(inquiry.past) else TRAVELLER_M
        width_m = usual_m if op.width_m is None else op.width_m
        parts = _walk(plan, stops, width_m)
        if parts is None:
            if op.answer == "whether" and _walk(plan, stops, 0.0) is not None:
                return yes_or_no(False, f"the way to {goal} is narrower than {inquiry.say(width_m, 'm')}")
            raise unknown(f"I haven't mapped a way to {goal} that is {inquiry.say(width_m, 'm')} wide.")
        if op.answer == "width":
            return _narrowest(inquiry, plan, parts, goal)
        corners, z_m = np.vstack(parts), plan.ground_z_m
        shown = np.vstack([routes.simplified(plan, part) for part in parts])
    least_deg = 0.0 if op.direct else routes.TURN_DEG
    legs, length_m = routes.legs(shown, me.facing_deg, least_deg), routes.length_m(corners)
    turns = [word_for(leg.turn_deg, "three") for leg in legs if abs(leg.turn_deg) > least_deg]
    steps = ", then ".join(_step(inquiry, leg) for leg in legs) or "stay where you are"
    if len(legs) == 1 and op.answer != "length":
        text = sentence(f"{steps} to reach {goal}")
    else:
        text = f"{sentence(steps)} That is {inquiry.say(length_m, 'm')} to {goal}."
    waypoints = [inquiry.to_client((x, y, z_m)) for x, y in corners.tolist()]
    details = {"length_m": round(length_m, 3), "turns": turns, "waypoints": waypoints}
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
        case "width":
            raise Unanswerable("unsupported", "A `direct` route uses no map, and so has no `width`.")
    return Finding(text, text, None, details, turns=turns)


def _walk(plan: FloorPlan, stops: list[Spot], width_m: float) -> list[Floats] | None:
    parts: list[Floats] = []
    for first, second in itertools.pairwise(stops):
        start = point((parts[-1][-2][0], parts[-1][-2][1], 0.0)) if parts else first.box
        part = routes.shortest(plan, start, second.box, width_m)
        if part is None:
            return None
        parts = [*parts[:-1], *(earlier[:-1] for earlier in parts[-1:]), part]
    return parts


def _step(inquiry: Inquiry, leg: routes.Leg) -> str:
    onward = f"go {inquiry.say(round(leg.length_m, 1) or leg.length_m, 'm')}"
    if abs(leg.turn_deg) < routes.TURN_DEG:
        return f"{onward} ahead"
    word = word_for(leg.turn_deg, "three")
    return (
        f"turn around and {onward}"
        if word == "back"
        else f"turn {abs(leg.turn_deg):.0f}° {word} and {onward}"
    )


def _narrowest(inquiry: Inquiry, plan: FloorPlan, parts: list[Floats], goal: str) -> Finding:
    width_m = min(filter(None, (routes.narrowest_m(plan, part) for part in parts)), default=None)
    if width_m is None:
        raise unknown(f"The way to {goal} is open: I have mapped no narrow place on it.")
    return Finding(f"The way to {goal} is {inquiry.say(width_m, 'm')} wide at its narrowest.", width_m, "m")


def passage(inquiry: Inquiry, op: Passage) -> Finding:
    spot, other = inquiry.spot(op.place), None if op.other is None else inquiry.spot(op.other)
    width_m = opening_m(inquiry, spot, other)
    where = f"between {spot.name} and {other.name}" if other else "here" if spot.is_me else f"at {spot.name}"
    return Finding(f"The way {where} is {inquiry.say(width_m, 'm')} wide.", width_m, "m")


def opening_m(inquiry: Inquiry, spot: Spot, other: Spot | None) -> float:
    """The width of a door, of the gap between two things, of a doorway between rooms, or at a point."""
    if other is None and spot.thing:
        return spot.box.length_m
    if other and spot.room is None and other.room is None:
        return floor_gap_m(spot.box, other.box)
    plan = needed_plan(inquiry.past, inquiry.now)
    places = [spot.box.center[:2]]
    if other:
        pair = {inquiry.rooms.of(each).cells for each in (spot, other)}
        places = [doorway.center for doorway in plan.doorways if set(doorway.rooms) == pair]
    width_m = max(filter(None, map(plan.passage_m, places)), default=None)
    if width_m is None:
        raise unknown("I haven't mapped a passage there, with something on either side.")
    return width_m
