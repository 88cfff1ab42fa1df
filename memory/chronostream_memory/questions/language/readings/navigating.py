"""Readings of the map: areas, rooms, routes, and what stands in the way."""

from chronostream_memory.questions.language.clause import Clause, require
from chronostream_memory.questions.language.things import place_of
from chronostream_memory.questions.naming import bare
from chronostream_memory.questions.nouns import ROOMS
from chronostream_memory.questions.operations import Area, Blockers, Check, Operation, Rooms, Route
from chronostream_memory.questions.references import ME, Condition, Description, Move, Place, Standpoint

_WHOLE = {"place", "space", "map", "house", "home", "apartment", "flat", "building", "floor", "scene"}


def _noun(place: Place) -> str:
    return bare(place.noun or "") if isinstance(place, Description) else ""


def _is_room(place: Place) -> bool:
    return _noun(place) in ROOMS or "room" in _noun(place).split()


def area(clause: Clause) -> Operation:
    asked = clause.take("AREA") or clause.take("HOW_MUCH", value="m2")
    sized = clause.take("DIMENSION", value="longest")
    require(asked or sized)
    whole, free = clause.take("WHOLE_MAP"), bool(clause.take("FREE"))
    clause.allow("WHAT", "FIND", "TOTAL", "THERE", "of", "'s", "AREA", "HERE")
    if clause.take("KNOW", "SEE", "MOVE"):
        clause.allow("ME", "been")
    clause.allow("HAVE", "EVER")
    if here := clause.take("ROOM", "ANYWHERE"):
        return Area(room=ME if here.text == "this room" and not whole else None, free=free)
    if rule := clause.condition("inside", "same_room"):
        return Area(room=rule.to, free=free)
    if not clause.has("THING", "OF"):
        require(asked)
        return Area(free=free)
    place = clause.place("THING", "OF")
    require(_is_room(place) or _noun(place) in _WHOLE)
    return Area(room=place if _is_room(place) else None, free=free)


def rooms(clause: Clause) -> Operation:
    clause.need("ROOM")
    if clause.take("COUNT"):
        clause.allow("THERE", "ANYWHERE", "HERE", "TOTAL", "EVER", "WHAT", "HAVE")
        if clause.take("SEE", "KNOW", "VISIT"):
            clause.allow("ME")
        return Rooms(answer="count")
    clause.need("WHAT")
    if degree := clause.value("DEGREE"):
        require(degree.by == "volume")
        return Rooms(answer="largest" if degree.descending else "smallest")
    if clause.take("CONNECT"):
        here = clause.take("HERE", "ROOM")
        clause.allow("to", "with")
        return Rooms(answer="neighbors", place=ME if here else clause.place("TO", "THING"))
    if rule := clause.condition("near", "between", "contains"):
        answer = {"near": "neighbors", "between": "between", "contains": "which"}[rule.test]
        require(rule.test != "near" or _is_room(rule.to))
        return Rooms(answer=answer, place=rule.to, to=rule.other)
    if clause.take("THERE", "KNOW", "SEE") or not clause.has("THING", "ME", "this"):
        clause.allow("ME", "HAVE", "EVER", "ANYWHERE")
        return Rooms(answer="list")
    clause.take("RELATION", value="inside") or clause.take("HAVE")
    clause.allow("STAND")
    return Rooms(answer="which", place=ME if clause.take("this") else clause.place("THING", "ME"))


def connected(clause: Clause) -> Operation:
    same_room = clause.need("CONNECT", "SAME_ROOM").kind == "SAME_ROOM"
    first = ME if clause.take("ROOM") else clause.place("THING", "ME")
    clause.take("and", "with", "to")
    second = ME if clause.take("ROOM") else clause.place("THING", "TO", "ME")
    if same_room:
        return Check(object=first, conditions=(Condition(test="same_room", to=second),))
    if not all(place == ME or _is_room(place) for place in (first, second)):
        require("adjacent" in (phrase.text for phrase in clause.whole))
        return Check(object=first, conditions=(Condition(test="near", to=second),))
    return Rooms(answer="connected", place=first, to=second)


def route(clause: Clause) -> Operation:
    asked, going = clause.take("ROUTE"), clause.take("GET_TO", "WANT")
    must = clause.take("MUST", "WILL")
    going = going or (must and clause.take("MOVE", value="path")) or None
    require(asked or going)
    answer = _route_answer(clause, asked.value if asked else None)
    if answer == "directions" and not asked and not clause.take("DIRECTION", value=None):
        require(going and going.kind == "WANT" or clause.take("CAN"))
        answer = "directions" if going and going.kind == "WANT" else "whether"
    clause.allow("WHAT", "FIND", "ME", "to", "ROUTE", "GET_TO", "REACH", "IT", "take", "of", "MOVE")
    if between := clause.condition("between"):
        return Route(to=between.other or ME, observer=Standpoint(position=between.to), answer=answer)
    start = clause.place("FROM", default=ME)
    via = (clause.place("VIA"),) if clause.has("VIA") else ()
    to = clause.place("TO", "THING", "FORMERLY")
    return Route(to=to, via=via, observer=None if start == ME else Standpoint(position=start), answer=answer)


def _route_answer(clause: Clause, default: str | None) -> str:
    if clause.take("DISTANCE", "HOW_LONG") or clause.take("HOW_MUCH", value="m"):
        require("take" not in (phrase.kind for phrase in clause.phrases))
        return "length"
    if clause.take("DIMENSION", value="length"):
        return "length"
    if clause.take("DIMENSION", value="width"):
        return "width"
    if clause.take("TURN"):
        clause.allow("THERE", "make", "take")
        if clause.take("COUNT", "HOW_OFTEN"):
            return "turn_count"
        clause.take("DIRECTION", value=None) or clause.take("WAYS")
        return "first_turn" if clause.take("FIRST") else "turns"
    return "whether" if clause.take("THERE") else default or "directions"


def fill_in_turns(clause: Clause) -> Operation:
    """A list of steps, "go forward until the door", with blanks for the turns between them."""
    require(clause.has("BLANK"))
    clause.need("WANT")
    destination = clause.place("THING")
    walked: list[Move] = []
    stops: list[Place] = []
    blanks = 0
    while step := clause.take("BLANK", "ONWARD"):
        if step.kind == "BLANK":
            require(blanks == len(stops))
            blanks += 1
        elif blanks:
            require(blanks > len(stops))
            stops.append(place_of(clause.need("THING")))
        else:
            walked.append(Move(to=clause.place("THING")))
    *via, to = stops if blanks == len(stops) else [*stops, destination]
    observer = Standpoint(moves=tuple(walked))
    return Route(to=to, via=tuple(via), direct=True, answer="turns", observer=observer)


def blockers(clause: Clause) -> Operation:
    blocked = clause.take("BLOCK")
    if blocked is None:
        clause.need("TO_FREE")
        clause.need("MOVE", "CLEAR_AWAY")
    else:
        clause.allow("TO_FREE")
    clause.allow("MUST", "WILL", "ME", "CLEAR_AWAY", "THERE")
    answer = "count" if clause.take("COUNT") else "order" if clause.take("WHAT", "WHICH") else "whether"
    things = [phrase for phrase in clause.phrases if phrase.kind == "THING"]
    for phrase in things[:-1]:
        require(phrase.value.is_anything)
        clause.phrases.remove(phrase)
    require(all(phrase.value.is_anything for phrase in clause.whole if phrase.kind == "WHICH"))
    target = clause.need("THING")
    # "What is the cup blocking" asks the reverse.
    require(blocked is None or blocked.text.endswith("ed") == clause.comes_before(target, blocked))
    if answer == "order" and clause.take("FIRST"):
        answer = "first"
    return Blockers(object=target.value.description, answer=answer)
