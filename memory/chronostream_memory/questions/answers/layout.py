"""Floors, floor area, rooms and passages."""

from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.language import wording
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.resolution.rooms import Room, Way
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.wording import be, listed, sentence
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Area, Floors, Passage, Rooms


def floors(inquiry: Inquiry, op: Floors) -> Finding:
    storeys = inquiry.rooms.building.storeys
    count = len(storeys.heights_m)
    details = {
        "floors": [
            {"floor": n, "height_m": round(z_m - storeys.heights_m[0], 2)}
            for n, z_m in enumerate(storeys.heights_m)
        ]
    }
    if op.answer == "count":
        return Finding(f"I have mapped {wording.counted(count, 'floor')}.", count, details=details)
    spot = inquiry.spot(op.place)
    floor = storeys.floor_at(spot.box.center[2])
    way = inquiry.rooms.way(inquiry.me.at, spot.box.center) if inquiry.me.at else None
    if count == 1:
        where = "on the one floor that I have mapped"
    else:
        rank = "lowest" if floor == 0 else "highest" if floor == count - 1 else None
        where = f"on floor {floor}, " + (
            f"the {rank} of the {count} that I have mapped" if rank else "counted from 0"
        )
    return Finding(sentence(f"{be(spot.name)} {f'{way}, ' if way else ''}{where}"), floor, details=details)


def _floors_asked(inquiry: Inquiry, floor: int | Way | None) -> tuple[list[int], str]:
    """Their numbers, and words for them that start with a space."""
    count = len(inquiry.rooms.building.plans)
    if floor is None:
        return list(range(count)), f" on {count} floors" if count > 1 else ""
    if isinstance(floor, str):
        return inquiry.rooms.floors_toward(floor, inquiry.me.position), f" {floor}"
    if floor >= count:
        raise unknown(
            f"I have mapped {wording.counted(count, 'floor')}, numbered from 0, and so no floor {floor}."
        )
    return [floor], f" on floor {floor}"


def area(inquiry: Inquiry, op: Area) -> Finding:
    plans = inquiry.rooms.building.plans
    if op.room is None:
        numbers, where = _floors_asked(inquiry, op.floor)
        area_m2 = sum(plans[floor].area_m2(plans[floor].indoors, free=op.free) for floor in numbers)
    else:
        spot = inquiry.spot(op.room)
        room = inquiry.rooms.of(spot)
        plan, where = plans[room.key.floor], f" in {room.name}"
        area_m2 = plan.area_m2(plan.rooms == room.key.cells, free=op.free)
        if spot.part and len(room.parts) > 1:
            where += f", of which the {spot.part} is a part"
    return Finding(
        f"I have mapped {inquiry.say(area_m2, 'm2')} of {'free floor' if op.free else 'floor'}{where}.",
        area_m2,
        "m2",
    )


def rooms(inquiry: Inquiry, op: Rooms) -> Finding:
    if not inquiry.rooms.all:
        raise unknown("I haven't mapped enough floor to make out a room.")
    by_key = {room.key: room for room in inquiry.rooms.all}
    links: dict[Room, set[Room]] = {room: set() for room in inquiry.rooms.all}
    for opening in inquiry.rooms.building.openings:
        first, second = (by_key[key] for key in opening.rooms)
        links[first].add(second)
        links[second].add(first)
    found = _about_rooms(
        inquiry, op, {room: sorted(near, key=lambda r: r.number) for room, near in links.items()}
    )
    described = [
        {
            "id": room.id,
            "kind": room.kind,
            "floor": room.key.floor,
            "center": inquiry.to_client(room.center),
            "area_m2": round(room.area_m2, 2),
            "neighbors": sorted(other.id for other in links[room]),
            "parts": {name: inquiry.to_client(center) for name, center in room.parts.items()},
        }
        for room in inquiry.rooms.all
        if room.is_reached
    ]
    return found.with_details({"rooms": described})


def _all_rooms(inquiry: Inquiry, op: Rooms) -> Finding:
    numbers, where = _floors_asked(inquiry, op.floor)
    there = [room for room in inquiry.rooms.all if room.key.floor in numbers]
    reached = [room for room in there if room.is_reached]
    if not reached:
        raise unknown(f"I haven't been in any room{where}.")
    if op.answer in ("largest", "smallest"):
        room = (max if op.answer == "largest" else min)(reached, key=lambda room: room.area_m2)
        return _naming(f"The {op.answer} is {room.name}, at {inquiry.say(room.area_m2, 'm2')}.", room)
    sized = listed(f"{room.name} of {inquiry.say(room.area_m2, 'm2')}" for room in reached)
    text = f"I have mapped {wording.counted(len(reached), 'room')}{where}: {sized}."
    if len(there) > len(reached):
        spaces = wording.counted(len(there) - len(reached), "space")
        text += f" I also saw {spaces} with no way in, perhaps behind glass or in a mirror."
    return Finding(text, len(reached)) if op.answer == "count" else _naming(text, reached)


def _about_rooms(inquiry: Inquiry, op: Rooms, links: dict[Room, list[Room]]) -> Finding:
    if op.answer in ("count", "list", "largest", "smallest"):
        return _all_rooms(inquiry, op)
    spot = inquiry.spot(op.place)
    room = inquiry.rooms.of(spot)
    if op.answer == "which":
        way = inquiry.rooms.way(inquiry.me.at, room.center) if inquiry.me.at else None
        within = room.spot_of(room.part_at(spot.box.center) or "").name
        return _naming(sentence(f"{be(spot.name)} {f'{way}, ' if way else ''}in {within}"), room)
    if op.answer == "neighbors":
        others = listed(other.name for other in links[room]) or "no other room that I have mapped"
        return _naming(sentence(f"{room.name} opens onto {others}"), links[room])
    if op.to is None:
        raise Unanswerable("unsupported", f"`{op.answer}` needs `to`, a place in the other room.")
    goal = inquiry.rooms.of(inquiry.spot(op.to))
    passed = _rooms_on_the_way(links, room, goal)
    if goal == room:
        text = f"both are in {room.name}"
    elif passed is None:
        text = f"I have seen no way from {room.name} to {goal.name}"
    else:
        through = f"through {listed(other.name for other in passed)}" if passed else "directly"
        text = f"{room.name} leads to {goal.name} {through}"
    if op.answer == "connected":
        return yes_or_no(passed == [], text)
    if passed is None:
        raise unknown(sentence(text))
    return _naming(sentence(text), passed)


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
    built, places = inquiry.rooms.building, [spot.box.center]
    if other:
        pair = {inquiry.rooms.of(each).key for each in (spot, other)}
        places = [way.center for way in built.openings if set(way.rooms) == pair]
    width_m = max(filter(None, (built.plan_at(place).passage_m(place) for place in places)), default=None)
    if width_m is None:
        raise unknown("I haven't mapped a passage there, with something on either side.")
    return width_m
