"""Readings of the past: when, for how long, what changed and why."""

from chronostream_memory.graph.model import EventType
from chronostream_memory.questions.language.clause import Clause, require
from chronostream_memory.questions.language.readings.selecting import predicates
from chronostream_memory.questions.operations import Changes, Operation, Visits, When
from chronostream_memory.questions.references import ME, Place

_EVENTS: dict[str, EventType] = {"missing": "missing", "hidden": "occluded"}


def _time_asked(clause: Clause) -> str:
    """Whether the answer is a time, a turn, or how long ago."""
    asked: str = clause.need("WHEN").value
    clause.take("HOW_MUCH", value="s")
    clause.allow("WHAT", "HAVE", "that", "IT")
    clause.take("WHEN", value="time")
    return "turn" if clause.take("AS_TURN") else asked


def _end_asked(clause: Clause, default: str) -> str:
    end = clause.take("FIRST", "LAST")
    return end.kind.lower() if end else default


def when(clause: Clause) -> Operation:
    answer = _time_asked(clause)
    conditions, which = [], "last"
    if see := clause.take("SEE"):
        clause.allow("ME", "TOGETHER", "CAN")
        event, which = "seen", "first" if see.value == "first" or answer == "turn" else "last"
    elif clause.take("MOVE", value="displacement"):
        event = "moved"
    elif degree := clause.value("DEGREE"):
        require(degree.by == "distance")
        clause.need("ME")
        clause.allow("AWAY")
        event = "farthest" if degree.descending else "nearest"
        return When(
            objects=(clause.place("TO", "FROM", "THING"),), event=event, since=clause.since(), answer=answer
        )
    elif state := clause.condition("missing", "hidden", "in_view"):
        clause.allow("TOGETHER", "MOVE", "get", "become")
        event = _EVENTS.get(state.test, "seen")
    else:
        event, conditions = "holds", predicates(clause)
        require(conditions)
    things = clause.mentions("and")
    require(things and not clause.has("WILL") and (clause.is_past or see))
    objects = tuple(thing.description for thing in things)
    which = _end_asked(clause, which)
    return When(
        objects=objects,
        event=event,
        which=which,
        conditions=tuple(conditions),
        since=clause.since(),
        answer=answer,
    )


def whether_ever(clause: Clause) -> Operation:
    """ "Have I seen the cup and the plate together", "was the cup ever on the table"."""
    together = clause.take("TOGETHER")
    if together:
        require(clause.take("SEE") or clause.condition("in_view"))
        require(clause.is_past)
        conditions = []
    else:
        require(clause.is_past and not clause.is_timed and not clause.has("SEE", "MOVE", "THERE", "NOT"))
        conditions = predicates(clause)
        require(
            conditions
            and not any(rule.negated or rule.test in ("missing", "new", "moved") for rule in conditions)
        )
    clause.allow("ME" if together else "", "HAVE", "been", "EARLIER")
    things = clause.mentions("and")
    require(things and not any(thing.is_anything for thing in things))
    objects, event = tuple(thing.description for thing in things), "seen" if together else "holds"
    return When(
        objects=objects, event=event, conditions=tuple(conditions), since=clause.since(), answer="whether"
    )


def how_long_seen(clause: Clause) -> Operation:
    require(clause.take("HOW_LONG") or clause.take("HOW_MUCH", value="s"))
    require(clause.take("SEE") or clause.condition("in_view"))
    clause.allow("ME", "HAVE", "been", "TOTAL", "for", "CAN")
    return When(objects=(clause.mention().description,), since=clause.since(), answer="duration")


def changes(clause: Clause) -> Operation:
    clause.need("CHANGE", "HAPPEN")
    asked = clause.take("WHAT", "DESCRIBE", "FIND")
    thing = clause.take("THING", "WHICH", "TO", "OF")
    subject = clause.take("with") and clause.need("THING")
    thing = thing or subject or None
    anything = thing is None or (thing.value != ME and thing.value.is_anything)
    require(anything or (thing and thing.value != ME and thing.kind != "WHICH"))
    lists = asked or (thing and thing.kind == "WHICH")
    clause.allow("HAVE", "ANYWHERE", "HERE", "THERE", "been", "any", "RECENTLY" if lists else "")
    described = None if anything or thing is None else thing.value.description
    return Changes(object=described, since=clause.since(), answer="summary" if lists else "whether")


def _happening(clause: Clause) -> tuple[EventType, ...]:
    if clause.take("MOVE", value="displacement") or clause.take("PUSH"):
        return ("moved",)
    if clause.has("SEE"):
        for kind in ("SEE", "NOT", "ME"):
            clause.need(kind)
        clause.allow("CAN", "STILL")
        return ("occluded", "missing")
    state = clause.condition(*_EVENTS)
    require(state)
    return (_EVENTS[state.test],) if state else ()


def cause(clause: Clause) -> Operation:
    if not clause.take("WHY"):
        # "What moved the cup" has the cup after its verb, and "what did the cup move" before.
        clause.need("WHO", "WHAT")
        verb = next((phrase for phrase in clause.phrases if phrase.kind in ("MOVE", "PUSH")), None)
        require(verb and clause.following(verb).kind == "THING" and not clause.has("or"))
    types = _happening(clause)
    clause.allow("WHAT", "HAVE", "been", "to", "get", "'s")
    return Changes(object=clause.mention().description, types=types, since=clause.since(), answer="cause")


def how_often_moved(clause: Clause) -> Operation:
    clause.need("HOW_OFTEN")
    types = _happening(clause)
    clause.allow("WHAT", "HAVE", "been", "get")
    return Changes(object=clause.mention().description, types=types, since=clause.since(), answer="count")


def origin(clause: Clause) -> Operation:
    clause.need("WHERE")
    if clause.take("MOVE"):
        clause.need("from")
    else:
        clause.need("ORIGIN", "EARLIER")
    return Changes(object=clause.mention().description, types=("moved",), answer="origin")


def visits(clause: Clause) -> Operation:
    again = clause.take("REVISIT")
    verb = again or clause.take("VISIT", "been", "GET_TO")
    require(verb or (clause.is_past and clause.has("WHEN", "HOW_OFTEN", "EVER", "EARLIER")))
    clause.need("ME")
    clause.allow("HAVE", "been", "STAND")
    place = _visited(clause)
    if clause.take("HOW_OFTEN"):
        answer = "count"
    elif clause.take("WHEN", value="time"):
        answer = _end_asked(clause, "last")
    else:
        require(clause.is_past or again)
        again = again or clause.take("twice", "again")
        clause.allow("EARLIER")
        answer = "again" if again and place != ME else "whether"
    return Visits(place=place, since=clause.since(), answer=answer)


def _visited(clause: Clause) -> Place:
    if clause.take("HERE") or clause.take("ROOM"):
        return ME
    if rule := clause.condition("near", "inside", "same_room"):
        return rule.to
    return clause.place("THING", "TO")
