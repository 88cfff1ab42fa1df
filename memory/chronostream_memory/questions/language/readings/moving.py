"""Readings of movement: how far and which way something has gone, and how it moves now."""

from chronostream_memory.questions.language.clause import Clause, require
from chronostream_memory.questions.language.readings.measuring import form_of
from chronostream_memory.questions.operations import Motion, Operation, Sense, Travel
from chronostream_memory.questions.references import ME, Bound, Place

_SENSES: dict[str, Sense] = {"right": "clockwise", "left": "counterclockwise"}


def _mover(clause: Clause) -> Place:
    clause.allow("'s")
    return ME if clause.take("ME", "MY") else clause.place("THING", "OF", default=ME)


def travel(clause: Clause) -> Operation:
    verb = clause.need("MOVE")
    bound = clause.bound("m")
    mover = _mover(clause)
    from_a_place = clause.has("FROM")
    since = clause.since()
    clause.allow("HAVE", "been")
    if clause.has("DIRECTION", "WAYS"):
        clause.take("DIRECTION", value=None)
        ways = clause.value("WAYS")
        return Travel(object=mover, since=since, measure="direction", form=form_of(ways) if ways else "eight")
    asked = (
        clause.take("DISTANCE") or clause.take("HOW_MUCH", value="m") or clause.take("HOW_MUCH", value=None)
    )
    is_noun = verb.text.endswith(("displacement", "length", "odometry", "path", "trajectory"))
    if not (asked or bound or is_noun):
        require(mover == ME and clause.is_past)
        bound = Bound(test=">", value=0.1)
    clause.allow("WHAT", "AWAY")
    measure = "path" if clause.take("TOTAL") else verb.value
    if clause.take("ALONG", value="line") or from_a_place:
        measure = "displacement"
    return Travel(object=mover, since=since, measure=measure, bound=bound)


def turn(clause: Clause) -> Operation:
    clause.need("TURN", value="past")
    clause.need("ME", "MY", "HEADING")
    clause.allow("HAVE", "WHAT")
    since, side = clause.since(), clause.condition(*_SENSES)
    require(side is None or side.to == ME)
    sense = _SENSES[side.test] if side else clause.value("SENSE")
    if (
        clause.take("HOW_MUCH", value="degrees")
        or clause.take("HOW_MUCH", value=None)
        or clause.take("DISTANCE")
    ):
        return Travel(since=since, measure="turn", sense=sense)
    if clause.take("DIRECTION", value="degrees"):
        return Travel(since=since, measure="turn", sense=sense)
    if sense:
        return Travel(since=since, measure="turn", sense=sense, bound=Bound(test="<", value=180))
    asked = [
        clause.take("DIRECTION", value=None),
        clause.take("SENSES") or clause.take("WAYS", value=set(_SENSES)),
    ]
    require(any(asked))
    return Travel(since=since, measure="sense")


def turning(clause: Clause) -> Operation:
    clause.need("TURN", value="present")
    clause.need("ME")
    if clause.take("SPEED"):
        return Motion(measure="turn_rate")
    asked = [
        clause.take("DIRECTION", value=None),
        clause.take("SENSES") or clause.take("WAYS", value=set(_SENSES)),
    ]
    require(any(asked))
    return Motion(measure="turning")


def speed(clause: Clause) -> Operation:
    require(clause.take("SPEED") or clause.take("HOW_MUCH", value="m/s"))
    require(not clause.is_past or clause.is_timed)
    clause.take("MOVING", "MOVE")
    clause.allow("WHAT")
    require(clause.has("ME", "MY", "THING", "OF"))
    return Motion(object=_mover(clause), measure="speed")


def motion(clause: Clause) -> Operation:
    clause.need("MOVING")
    require(clause.has("ME", "THING"))
    mover = _mover(clause)
    if clause.take("or"):
        require(clause.need("CONDITION").value.test == "moving")
        return Motion(object=mover, measure="state")
    asked, ways = clause.take("DIRECTION", value=None) or clause.take("WHERE"), clause.value("WAYS")
    require(asked or ways)
    clause.take("RELATION", value="inside")
    return Motion(object=mover, measure="direction", form=form_of(ways) if ways else "eight")


def contact(clause: Clause) -> Operation:
    verb = clause.need("CONTACT", "REACH", "GET_TO")
    asked = clause.take("HOW_SOON") or (clause.has("WILL") and clause.take("WHEN", value="time"))
    require(asked or "time" in verb.text)
    clause.allow("WILL", "WHAT")
    if between := clause.condition("between"):
        return Motion(object=between.to, measure="contact", to=between.other or ME)
    first = clause.place("THING", "ME")
    second = clause.place("THING", "ME", "TO", default=ME)
    mover, to = (second, first) if first == ME else (first, second)
    require(mover != ME)
    return Motion(object=mover, measure="contact", to=to)
