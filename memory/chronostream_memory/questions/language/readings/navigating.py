"""Readings of the map: areas, rooms, routes, and what stands in the way."""

from typing import Any

from chronostream_memory.language.grammar.things import Mention, head_of, is_room
from chronostream_memory.language.references import ME, Condition, Description, Move, Place, Standpoint
from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.operations import Area, Blockers, Check, Floors, Operation, Rooms, Route

_WHOLE = {"place", "space", "map", "house", "home", "apartment", "flat", "building", "floor", "scene"}
_RELATED_ROOMS = {"near": "neighbors", "between": "between", "contains": "which"}


def _is_whole(place: Place) -> bool:
    return any(
        place == Description(noun=f"{word}{noun}")
        for word in ("", "whole ", "entire ")
        for noun in head_of(place) & _WHOLE
    )


def _storey(clause: Clause) -> Any:
    rule = clause.condition("upstairs", "downstairs")
    require(rule is None or not rule.negated)
    return rule and rule.test


def floors(clause: Clause) -> Operation:
    if clause.take("WHICH_FLOOR"):
        clause.allow_stranded()
        clause.allow("STAND")
        return Floors(answer="which", place=clause.place("THING", "ME"))
    clause.need("COUNT")
    clause.need("FLOORS")
    clause.allow("THERE", "ANYWHERE", "HERE", "TOTAL", "EVER", "WHAT", "HAVE")
    if rule := clause.condition("inside"):
        require(_is_whole(rule.to))
    require(not clause.has("THING") or _is_whole(clause.thing()))
    if clause.take("SEE", "KNOW"):
        clause.allow("ME")
    return Floors()


def area(clause: Clause) -> Operation:
    asked = clause.take("AREA") or clause.take("HOW_MUCH", value="m2")
    require(clause.take("DIMENSION", value="longest") or asked or clause.take("FIND", value="measure"))
    whole, free = clause.take("WHOLE_MAP"), bool(clause.take("FREE"))
    clause.allow("WHAT", "FIND", "TOTAL", "THERE", "of", "'s", "AREA")
    if clause.take("KNOW", "SEE", "MOVE"):
        clause.allow("ME", "been")
    clause.allow("HAVE", "EVER")
    if here := clause.take("ROOM", "ANYWHERE", "HERE"):
        return Area(room=ME if here.text == "this room" and not whole else None, free=free)
    if clause.has("ROOM_OF"):
        return Area(room=clause.place("ROOM_OF"), free=free)
    if rule := clause.condition("inside", "same_room"):
        return Area(room=rule.to, free=free)
    if not clause.has("THING", "OF"):
        require(asked)
        return Area(floor=_storey(clause), free=free)
    place = clause.place("THING", "OF")
    require(is_room(place) or _is_whole(place))
    return Area(room=place if is_room(place) else None, free=free)


def rooms(clause: Clause) -> Operation:
    room = clause.need("ROOM")
    asked = clause.need("COUNT") if clause.has("COUNT") else clause.need("WHAT")
    floor = _storey(clause)
    require(not floor or not clause.has("THING", "CONNECT", "CONDITION", "RELATION", "ROOM_OF", "this"))
    if room.text == "this room":
        require(asked.kind == "WHAT")
        return Rooms(answer="which")
    if clause.has("ROOM_OF", "ROOM", "IT") and asked.kind == "WHAT" and clause.take("RELATION", value="near"):
        return Rooms(answer="neighbors", place=_room(clause))
    if asked.kind == "COUNT" or not clause.has(
        "THING", "TO", "this", "DEGREE", "CONNECT", "CONDITION", "RELATION"
    ):
        clause.allow("THERE", "ANYWHERE", "HERE", "TOTAL", "EVER", "WHAT", "HAVE")
        require(not clause.has("THING") or _is_whole(clause.thing()))
        if clause.take("SEE", "KNOW"):
            clause.allow("ME")
        return Rooms(answer="count" if asked.kind == "COUNT" else "list", floor=floor)
    if degree := clause.value("DEGREE"):
        require(degree.by == "volume")
        return Rooms(answer="largest" if degree.descending else "smallest", floor=floor)
    if clause.take("CONNECT"):
        clause.allow("to", "with")
        return Rooms(answer="neighbors", place=_room(clause))
    if rule := clause.condition(*_RELATED_ROOMS):
        require(rule.test != "near" or is_room(rule.to))
        answer: Any = _RELATED_ROOMS[rule.test]
        return Rooms(answer=answer, place=rule.to, to=rule.other)
    if clause.take("this"):
        return Rooms(answer="which")
    require(clause.take("RELATION", value="inside") or clause.take("HAVE") or clause.said("LOCATED"))
    clause.allow("STAND")
    return Rooms(answer="which", place=clause.place("THING", "ME"))


def _room(clause: Clause) -> Place:
    room = clause.need("HERE", "ROOM", "ROOM_OF", "THING", "TO", "ME", "IT")
    require(room.kind != "IT" or room.text == "this one")
    place: Place = getattr(room.value, "description", ME)
    return place


def connected(clause: Clause) -> Operation:
    verb = clause.need("CONNECT")
    known_by_contents = clause.has("ROOM_OF")
    first = _room(clause)
    clause.take("and", "with", "to")
    second = _room(clause)
    clause.allow("EACH_OTHER", "to")
    if known_by_contents or all(place == ME or is_room(place) for place in (first, second)):
        return Rooms(answer="connected", place=first, to=second)
    require(verb.text == "adjacent")
    return Check(object=first, conditions=(Condition(test="near", to=second),))


def adjoining(clause: Clause) -> Operation:
    """As in "is the bathroom next to the bedroom"."""
    room, rule = clause.place("THING"), clause.condition("near")
    if rule is None or not (is_room(room) and is_room(rule.to)):
        raise Mismatch
    return Rooms(answer="connected", place=room, to=rule.to)


def route(clause: Clause) -> Operation:
    asked, wanted = clause.take("ROUTE"), clause.take("WANT")
    # Going somewhere is a route only where it lies ahead: "how far must I walk", not "how far did I get".
    modal = clause.take("MUST", "WILL", "CAN")
    going = [clause.take("GET_TO"), clause.take("TO_REACH"), clause.take("MOVE", value="path")]
    require((asked or wanted or (any(going) and (modal or going[1]))) and not clause.is_past)
    # In "how far can the trolley go" the trolley is not where to go.
    thing, verb = clause.peek("THING"), next(filter(None, going), None)
    require(not (thing and verb) or clause.index(thing) > clause.index(verb))
    answer = _route_answer(clause) or (asked.value if asked else "directions" if wanted else None)
    if answer is None:
        require(modal and modal.kind == "CAN")
        answer = "whether"
    clause.allow("WHAT", "FIND", "ME", "to", "ROUTE", "REACH", "IT", "of", "MUST", "TAKE")
    clause.take("RELATION", value="on")
    storey, step_free = _storey(clause), bool(clause.take("STEP_FREE"))
    to: Place
    if storey and not clause.has("TO", "THING"):
        start, to = clause.place("FROM", default=ME), Description(noun=storey)
    elif between := clause.condition("between"):
        start, to = between.to, between.other or ME
    else:
        start, to = clause.place("FROM", default=ME), clause.place("TO", "THING", "FORMERLY", "ROOM_OF")
        if storey:  # As in "take me upstairs to the bed".
            if not isinstance(to, Description):
                raise Mismatch
            to = Mention(to).narrowed(Condition(test=storey)).description
    via = (clause.place("VIA"),) if clause.has("VIA") else ()
    return Route(
        to=to,
        via=via,
        observer=None if start == ME else Standpoint(position=start),
        answer=answer,
        step_free=step_free,
    )


def _route_answer(clause: Clause) -> Any:
    if clause.take("DISTANCE", "HOW_LONG") or clause.take("HOW_MUCH", value="m"):
        require(not clause.has("TAKE"))
        return "length"
    if dimension := clause.take("DIMENSION"):
        require(dimension.value in ("length", "width"))
        return dimension.value
    if clause.take("TURN"):
        clause.allow("THERE")
        if clause.take("COUNT", "HOW_OFTEN"):
            return "turn_count"
        asked = [clause.take("DIRECTION"), clause.take("WAYS"), clause.take("FIRST")]
        return "first_turn" if any(asked) else "turns"
    if clause.take("DIRECTION", value=None):
        return "directions"
    return "whether" if clause.take("THERE") else None


def whether_way_is_clear(clause: Clause) -> Operation:
    way = clause.need("DIRECTION", "ROUTE")
    require(way.text in ("the way", "the path", "the route") and clause.need("EMPTY").text == "clear")
    require(clause.whole[1][::2] == ("IS", "present"))
    return Route(to=clause.place("TO"), answer="whether")


def fill_in_turns(clause: Clause) -> Operation:
    """A list of steps such as "go forward until the door", with blanks for the turns between them."""
    require(clause.has("BLANK"))
    clause.need("WANT")
    destination = clause.place("THING")
    walked: list[Move] = []
    stops: list[Place] = []
    blanks = 0
    while step := clause.take("BLANK", "ONWARD"):
        require(blanks == len(stops) if step.kind == "BLANK" else blanks > len(stops) or not blanks)
        if step.kind == "BLANK":
            blanks += 1
        elif blanks:
            stops.append(clause.place("THING"))
        else:
            walked.append(Move(to=clause.place("THING")))
    *via, last = stops if blanks == len(stops) else [*stops, destination]
    require(head_of(last) & head_of(destination))
    return Route(
        to=destination, via=tuple(via), direct=True, answer="turns", observer=Standpoint(moves=tuple(walked))
    )


def blockers(clause: Clause) -> Operation:
    blocked, purpose = clause.take("BLOCK"), clause.take("TO_FREE", "TO_REACH")
    cleared = clause.take("CLEAR_AWAY") or clause.take("MOVE", value="displacement")
    require(blocked or (purpose and cleared))
    clause.allow("MUST", "WILL", "ME", "THERE", "AWAY")
    answer: Any = "count" if clause.take("COUNT") else "order" if clause.has("WHAT", "WHICH") else "whether"
    clause.allow("WHAT")
    things = [clause.use(phrase) for phrase in clause.left if phrase.kind in ("THING", "WHICH")]
    targets = [phrase for phrase in things if not phrase.value.is_anything]
    require(len(targets) == 1 and targets[0].kind == "THING")
    if blocked and blocked.text.endswith("ed"):
        agent = clause.condition("near")
        require(agent is None or agent.to == Description())
        clause.take("RELATION", value="near")
    else:
        # "What is the cup blocking" asks the reverse.
        require(clause.index(targets[0]) > clause.index(purpose or blocked or targets[0]))
    if answer == "order" and clause.take("FIRST"):
        answer = "first"
    return Blockers(object=targets[0].value.description, answer=answer)
