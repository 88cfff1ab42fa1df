"""Readings of movement: how far and which way something has gone, and how it moves now."""

from chronostream_memory.language.references import ME, Bound, Condition, Stood, Thing
from chronostream_memory.questions.language.clause import Clause, require
from chronostream_memory.questions.language.readings.pointing import offered_form, sense_of
from chronostream_memory.questions.operations import Motion, Operation, Travel

_MOVED_AT_ALL = Bound(test=">", value=0.1)
_BACK_THERE = Bound(test="<", value=1.0)
_LESS_THAN_HALF_A_TURN = Bound(test="<", value=180)


def _mover(clause: Clause) -> Thing:
    clause.allow("'s")
    if clause.take("ME", "MY") or not clause.has("THING", "OF"):
        return ME
    return clause.thing()


def travel(clause: Clause) -> Operation:
    verb = clause.need("MOVE", "TRACK")
    require(verb.kind == "TRACK" or clause.is_past or not clause.said("IS", "DO"))
    bound, mover, from_a_place = clause.bound("m"), _mover(clause), clause.has("FROM")
    since = clause.since()
    clause.allow("HAVE", "been", "WHAT")
    if clause.has("DIRECTION", "WAYS"):
        clause.take("DIRECTION", value=None)
        return Travel(object=mover, since=since, measure="direction", form=offered_form(clause) or "eight")
    asked = clause.take("DISTANCE", "HOW_LONG" if verb.kind == "TRACK" else "") or _how_much(clause, "m")
    if not (asked or bound or verb.kind == "TRACK"):
        require(
            mover == ME and clause.said("ME") and not clause.said("WHAT") and verb.value == "displacement"
        )
        bound = _MOVED_AT_ALL
    clause.allow("AWAY")
    measure = "path" if clause.take("TOTAL") else verb.value
    if clause.take("ALONG", value="line") or from_a_place:
        measure = "displacement"
    return Travel(object=mover, since=since, measure=measure, bound=bound)


def _how_much(clause: Clause, unit: str) -> bool:
    return bool(clause.take("HOW_MUCH", value=unit) or clause.take("HOW_MUCH", value=None))


def back_there(clause: Clause) -> Operation:
    """As in "am I back where I started"."""
    clause.need("ME")
    clause.condition("back")
    clause.allow("REVISIT", "HAVE")
    near = clause.condition("near")
    place = near.to if near else clause.place("FORMERLY", "TO")
    require(isinstance(place, Stood) and clause.said("IS", "REVISIT"))
    return Travel(since=getattr(place, "stood_at", None), bound=_BACK_THERE)


def _offers_senses(clause: Clause) -> bool:
    asked = clause.take("DIRECTION", value=None)
    return bool(clause.take("SENSES") or clause.take("WAYS", value={"left", "right"}) or asked)


def turn(clause: Clause) -> Operation:
    require(clause.take("TURN", value="past") or (clause.has("HEADING") and clause.take("CHANGE")))
    require(clause.take("ME", "MY", "HEADING") or clause.has("SINCE"))
    require(clause.is_past or not clause.said("DO"))
    clause.allow("HAVE", "WHAT")
    since, sense = clause.since(), sense_of(clause)
    is_noun = any(phrase.text == "rotation" for phrase in clause.whole)
    if (
        is_noun
        or _how_much(clause, "degrees")
        or clause.take("DISTANCE")
        or clause.take("DIRECTION", value="degrees")
    ):
        return Travel(since=since, measure="turn", sense=sense)
    if sense:
        return Travel(since=since, measure="turn", sense=sense, bound=_LESS_THAN_HALF_A_TURN)
    require(_offers_senses(clause))
    return Travel(since=since, measure="sense")


def turning(clause: Clause) -> Operation:
    clause.need("TURN", value="present")
    clause.need("ME")
    if clause.take("SPEED"):
        return Motion(measure="turn_rate")
    require(_offers_senses(clause))
    return Motion(measure="turning")


def speed(clause: Clause) -> Operation:
    require(clause.take("SPEED") or clause.take("HOW_MUCH", value="m/s"))
    require(not clause.is_past or clause.is_timed)
    clause.take("MOVING", "MOVE")
    clause.allow_stranded()
    clause.allow("WHAT")
    return Motion(object=_mover(clause), measure="speed")


def motion(clause: Clause) -> Operation:
    require(clause.has("ME", "THING") and (not clause.is_past or clause.is_timed))
    require(clause.take("MOVING") or clause.condition("moving"))
    mover = _mover(clause)
    if clause.take("or"):
        require(clause.need("CONDITION").value == Condition(test="moving", negated=True))
        return Motion(object=mover, measure="state")
    asked, form = clause.take("DIRECTION", value=None), offered_form(clause)
    require(asked or form)
    clause.allow_stranded()
    return Motion(object=mover, measure="direction", form=form or "eight")


def contact(clause: Clause) -> Operation:
    verb = clause.need("CONTACT", "REACH", "GET_TO")
    asked = clause.take("HOW_SOON")
    if not asked and clause.has("WILL"):
        asked = clause.take("WHEN", value="time") or clause.take("HOW_MUCH", value="s")
        clause.allow_stranded()
    require(asked or "time" in verb.text)
    clause.allow("WILL", "WHAT")
    clause.take("HOW_MUCH", value="s")
    if between := clause.condition("between"):
        ends = [between.to, between.other or ME]
    else:
        ends = [clause.place("THING", "ME"), clause.place("THING", "ME", "TO", default=ME)]
    mover, to = sorted(ends, key=lambda end: end == ME)
    require(mover != ME)
    return Motion.model_validate({"object": mover, "measure": "contact", "to": to})
