"""Readings of the past: when, for how long, what changed and why."""

from typing import Any

from chronostream_memory.graph.model import EventType
from chronostream_memory.language.references import ME, Condition, Description, Pick, Place
from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.readings.predicates import OF_HISTORY, one_of, predicates
from chronostream_memory.questions.operations import Changes, Operation, Visits, When

_EVENTS: dict[str, EventType] = {"missing": "missing", "hidden": "occluded"}


def _end_asked(clause: Clause, default: str) -> Any:
    end = clause.take("FIRST", "LAST")
    return end.kind.lower() if end else default


def _things(clause: Clause) -> tuple[Description, ...]:
    things = clause.mentions("and")
    require(things and not any(thing.is_anything for thing in things))
    return tuple(thing.description for thing in things)


def when(clause: Clause) -> Operation:
    require(clause.has("WHEN") or (clause.whole[1].kind in ("FIRST", "LAST") and clause.has("SEE")))
    answer = clause.value("WHEN", default="time")
    clause.allow_stranded()
    answer = "turn" if clause.take("AS_TURN") else answer
    require(clause.is_past or clause.has("SEE") or clause.whole[1].text == "since when")
    clause.take("HOW_MUCH", value="s")
    clause.take("WHEN", value="time")
    clause.allow("WHAT", "HAVE", "that", "IT", "TOGETHER")
    if degree := clause.value("DEGREE"):
        require(degree.by == "distance" and clause.take("ME"))
        clause.allow("AWAY", "get", "MOVE")
        thing = clause.thing("TO", "FROM", "THING")
        extreme: Any = "farthest" if degree.descending else "nearest"
        return When(objects=(thing,), event=extreme, since=clause.since(), answer=answer)
    event, conditions = _event(clause)
    first = any(p.kind == "SEE" and p.value == "first" for p in clause.whole) or (event, answer) == (
        "seen",
        "turn",
    )
    which = _end_asked(clause, "first" if first else "last")
    return When(
        objects=_things(clause),
        event=event,
        which=which,
        conditions=conditions,
        since=clause.since(),
        answer=answer,
    )


def _event(clause: Clause) -> tuple[Any, tuple[Condition, ...]]:
    if clause.sight():
        clause.allow("CAN")
        return "seen", ()
    clause.allow("get")
    if clause.take("MOVE", value="displacement"):
        clause.allow("SOMEONE")
        return "moved", ()
    if state := clause.condition("in_view", *_EVENTS):
        return _EVENTS.get(state.test, "seen"), ()
    # "When did it stop" asks for the start of a rest, and not for the last moment of one.
    require(not any(phrase.text.startswith(("stopped", "come to")) for phrase in clause.left))
    conditions = predicates(clause)
    require(conditions and not any(rule.test in OF_HISTORY for rule in conditions))
    return "holds", tuple(conditions)


def whether_together(clause: Clause) -> Operation:
    clause.need("TOGETHER")
    require(clause.is_past and (clause.sight() or clause.condition("in_view")))
    clause.allow("HAVE", "been", "EARLIER")
    return When(objects=_things(clause), since=clause.since(), answer="whether")


def whether_ever(clause: Clause) -> Operation:
    """As in "was the cup ever on the table"."""
    require(clause.is_past and not clause.is_timed and not clause.has("SEE", "MOVE", "NOT", "STILL"))
    conditions = tuple(predicates(clause))
    require(
        conditions and not any(rule.negated or rule.test in ("missing", *OF_HISTORY) for rule in conditions)
    )
    clause.allow("HAVE", "been", "EARLIER")
    return When(
        objects=_things(clause), event="holds", conditions=conditions, since=clause.since(), answer="whether"
    )


def how_long_seen(clause: Clause) -> Operation:
    require(clause.take("HOW_LONG") or clause.take("HOW_MUCH", value="s"))
    if state := clause.condition(*_EVENTS):
        clause.allow("HAVE", "been", "for")
        event: Any = _EVENTS[state.test]
        return When(objects=(clause.thing(),), event=event, answer="duration")
    if [phrase.text for phrase in clause.left[-2:]] == ["been", "there"]:
        clause.allow("HAVE", "been", "THERE", "for")
        return When(objects=(clause.thing(),), event="moved", answer="duration")
    require(clause.sight() or clause.condition("in_view"))
    clause.allow("HAVE", "been", "TOTAL", "for", "CAN")
    return When(objects=(clause.thing(),), since=clause.since(), answer="duration")


def changes(clause: Clause) -> Operation:
    types: tuple[EventType, ...] = ()
    if not clause.take("CHANGE", "HAPPEN"):
        require(clause.has("SINCE", "DURING", "AFTER") and clause.condition("missing"))
        types = ("missing",)
    lists = clause.take("WHAT", "DESCRIBE", "FIND") or clause.has("WHICH")
    clause.allow("HAVE", "ANYWHERE", "HERE", "THERE", "been", "any", "with", "about")
    if lists:
        clause.allow("RECENTLY")
    if clause.has("TO") and clause.has("THING"):
        require(clause.mention("THING").is_anything)
    thing = (
        clause.mention("THING", "WHICH", "TO", "OF")
        if clause.has("THING", "WHICH", "TO", "OF")
        else one_of([])
    )
    require(thing.is_anything or not clause.said("WHICH"))
    return Changes(
        object=None if thing.is_anything else thing.description,
        since=clause.since(),
        types=types,
        answer="summary" if lists else "whether",
    )


def _happening(clause: Clause) -> tuple[EventType, ...]:
    clause.allow("HAVE", "been", "get")
    if clause.take("MOVE", value="displacement") or clause.take("PUSH"):
        return ("moved",)
    if clause.has("NOT") and clause.mine("SEE"):
        clause.allow("NOT", "CAN", "STILL")
        return ("occluded", "missing")
    if state := clause.condition(*_EVENTS):
        return (_EVENTS[state.test],)
    raise Mismatch


def cause(clause: Clause) -> Operation:
    if not clause.take("WHY"):
        # "What moved the cup" has the cup after its verb, and "what did the cup move" before.
        clause.need("WHO", "WHAT")
        verb = clause.peek("MOVE", "PUSH")
        require(verb and clause.following(verb).kind == "THING")
    types = _happening(clause)
    clause.allow("WHAT", "to", "'s", "FOR")
    return Changes(object=clause.thing(), types=types, since=clause.since(), answer="cause")


def how_often_moved(clause: Clause) -> Operation:
    clause.need("HOW_OFTEN")
    types = _happening(clause)
    clause.allow("WHAT")
    return Changes(object=clause.thing(), types=types, since=clause.since(), answer="count")


def last_moved(clause: Clause) -> Operation:
    """As in "what moved last", and "what was the last thing to move"."""
    require(clause.take("WHAT") or clause.has("WHICH"))
    clause.need("MOVE", value="displacement")
    clause.allow("that", "to", "HAVE", "been")
    thing = one_of(clause.mentions()).description
    require(
        thing == Description(pick=Pick(descending=True)) or (thing == Description() and clause.take("LAST"))
    )
    return Changes(types=("moved",), since=clause.since(), answer="object")


def origin(clause: Clause) -> Operation:
    clause.need("WHERE")
    require(clause.take("ORIGIN", "EARLIER") or (clause.take("MOVE") and clause.take("from")))
    return Changes(object=clause.thing(), types=("moved",), answer="origin")


def visits(clause: Clause) -> Operation:
    again = clause.mine("REVISIT")
    if not again and not clause.mine("VISIT", "been"):
        require(clause.is_past and clause.has("WHEN", "HOW_OFTEN", "EVER", "EARLIER") and clause.take("ME"))
        clause.allow("GET_TO")
    clause.allow("HAVE", "been", "STAND", "that")
    place = _visited(clause)
    if clause.take("HOW_OFTEN"):
        answer: Any = "count"
    elif clause.take("WHEN", value="time"):
        answer = _end_asked(clause, "last")
    else:
        again = again or clause.take("twice", "again")
        clause.allow("EARLIER")
        answer = "again" if again and place != ME else "whether"
    return Visits(place=place, since=clause.since(), answer=answer)


def _visited(clause: Clause) -> Place:
    if clause.take("HERE", "ROOM"):
        return ME
    if rule := clause.condition("near", "inside", "same_room"):
        return rule.to
    return clause.place("THING", "TO", "FORMERLY")
