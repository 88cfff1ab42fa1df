"""Readings that compare: things with each other, and now with then."""

from typing import Any

from chronostream_memory.language.grammar.attachment import ON_THE_SIDE
from chronostream_memory.language.grammar.lexicon import Degree
from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.things import Mention, head_of, place_of
from chronostream_memory.language.references import ME, Description, Pick, Place
from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.readings.measuring import FRONTED
from chronostream_memory.questions.language.readings.predicates import dated, one_of, predicates
from chronostream_memory.questions.operations import Compare, Find, Motion, Operation, Trend


def _degree(clause: Clause) -> Degree:
    """The scale asked about, whether by an adjective, by "more", or by "see first"."""
    if more := clause.take("MORE"):
        clause.allow("THERE", "ANYWHERE", "of")
        if clause.sight() or clause.mine("HAVE"):
            clause.allow("HAVE", "EVER")
        return Degree("count", more.value)
    side = clause.peek("CONDITION")
    if side and side.text in ON_THE_SIDE and clause.has("or"):
        return Degree("rightward", clause.use(side).value.test == "right")
    if not clause.has("DEGREE") and (see := clause.sight()):
        is_late = clause.need("FIRST", "LAST", "EARLIER", "LATER").kind in ("LAST", "LATER")
        clause.allow("HAVE", "EVER", "ANYWHERE")
        return Degree("last_seen" if clause.said("LAST") and see.value != "first" else "first_seen", is_late)
    degree: Degree = clause.need("DEGREE").value
    if degree.by == "speed":
        clause.take("MOVE", "MOVING")
    if degree.by != "distance":
        return degree
    clause.allow("AWAY")
    clause.take("ENDS", value="surfaces")
    clause.take("ALONG", value="line")
    return degree._replace(by="floor_distance") if clause.take("ALONG", value="floor") else degree


def _anchor(clause: Clause, degree: Degree) -> Place:
    return clause.place("TO", "FROM", default=ME) if degree.by.endswith("distance") else ME


def _compare(degree: Degree, things: list[Any], to: Place, answer: Any = "first") -> Operation:
    require(all(isinstance(thing, Description) or (thing == ME and degree.by == "speed") for thing in things))
    require(len(things) == len(set(things)))
    fronted = {bool(head_of(thing) & FRONTED) for thing in things}
    if degree.by == "width" and any(fronted):
        require(all(fronted))
        degree = degree._replace(by="length")
    return Compare(objects=tuple(things), by=degree.by, descending=degree.descending, to=to, answer=answer)


def than(clause: Clause) -> Operation:
    """As in "is the cup nearer than the plate", and "did I see the cup before the plate"."""
    in_turn = clause.peek("EARLIER", "LATER")
    other = clause.take("THAN", "THAN_TO") or (in_turn and clause.use(clause.following(in_turn)))
    if not other or other.kind not in ("THAN", "THAN_TO", "THING"):
        raise Mismatch
    answer = "difference" if clause.take("HOW_MUCH") else "holds"
    degree = _degree(clause)
    first, to = clause.place("THING", "ME"), _anchor(clause, degree)
    # "Am I nearer to A than to B" compares A and B.
    if other.kind == "THAN_TO" or (first == ME and to != ME):
        first, to = to, first
    return _compare(degree, [first, place_of(other)], to, answer)


def nearer_to_which(clause: Clause) -> Operation:
    """As in "is the cup nearer to the sink or the sofa"."""
    degree = _degree(clause)
    subject, first = clause.need("THING", "ME"), clause.need("TO", "FROM")
    require(degree.by.endswith("distance") and clause.index(subject) < clause.index(first))
    require(clause.following(first) is clause.need("or"))
    return _compare(degree, [place_of(first), clause.place("THING", "TO", "FROM")], place_of(subject))


def most(clause: Clause) -> Operation:
    """As in "which is taller, the lamp or the plant", and "which chair is nearest the door"."""
    require(clause.take("WHAT") or clause.has("WHICH", "or"))
    adjective = clause.peek("DEGREE")
    degree = _degree(clause)
    to = _bare_anchor(clause, adjective) if adjective and degree.by.endswith("distance") else None
    to = to or _anchor(clause, degree)
    nth = int(clause.value("ORDINAL", default=1))
    things = clause.mentions("or", "and")
    clause.allow("ANYWHERE", "HERE")
    if len(things) > 1 and nth == 1:
        return _compare(degree, [thing.description for thing in things], to)
    subject = one_of(things)
    require(subject.description.pick is None and degree.by != "count")
    # In "what did the dog see first" the dog is not what is asked for.
    require(subject.is_anything or clause.said("WHICH") or not clause.said("DO"))
    pick = Pick(by=degree.by, descending=degree.descending, to=to, nth=nth)
    return Find(object=subject.narrowed(*dated(clause, predicates(clause)), pick=pick).description)


def _bare_anchor(clause: Clause, adjective: Phrase) -> Place | None:
    """What distances are from in "nearest the door", and in "which chair is the lamp nearest to"."""
    after, before = clause.following(adjective), clause.whole[clause.index(adjective) - 1]
    # In "which is closer the sofa or the bed" a comma is missing.
    if after.kind in ("THING", "ME") and clause.following(after).kind != "or":
        return place_of(clause.use(after))
    if after.kind in ("to", "from") and before.kind in ("THING", "ME"):
        clause.use(after)
        return place_of(clause.use(before))
    return None


def the_most(clause: Clause) -> Operation:
    """With no verb, as in "nearest chair?"."""
    thing = clause.thing("THING")
    require(thing.pick and not clause.said("IS", "DO"))
    return Find(object=thing)


def order(clause: Clause) -> Operation:
    clause.need("ORDER")
    clause.allow("WHAT", "WILL", "ORDER", "EVER", "HAVE", "of", "from")
    clause.allow_stranded()
    clause.take("RELATION", value="near")
    if clause.sight():
        clause.allow("FIRST", "to", "LAST", "IT")
        degree = Degree("first_seen", False)
    elif clause.has("DEGREE"):
        degree = _degree(clause)
        if clause.take("to"):
            opposite = clause.need("DEGREE").value
            require(opposite.descending != degree.descending and degree.by.endswith(opposite.by))
        clause.allow("FIRST", "DISTANCE", "DIMENSION")
    else:
        clause.need("DISTANCE")
        degree = Degree("distance", False)
    to = _anchor(clause, degree)
    things = clause.mentions("and")
    require(things)
    return _compare(degree, [thing.description for thing in things], to, "order")


def trend(clause: Clause) -> Operation:
    """As in "am I closer to the door than at the start", and "is the ball getting closer or farther"."""
    expect, others = _tendency(clause)
    clause.allow("HAVE", "MOVE", "MOVING", "get", "AWAY")
    since = clause.since() or (clause.value("UNTIL") if clause.is_past else None)
    subject = clause.place("ME", "THING")
    if clause.has("TO", "FROM"):
        others.append(clause.place("TO", "FROM"))
        clause.allow("and")
    others += [thing.description for thing in clause.mentions("and")]
    others = [other for other in others if other not in (ME, Description())]
    require(others if subject == ME else len(others) < 2)
    objects, to = (others, ME) if subject == ME else ([subject], others[0] if others else ME)
    if since is not None:
        return Trend(objects=tuple(objects), to=to, since=since, expect=expect)
    mover = objects[0]
    if expect or len(objects) > 1 or clause.is_past or not isinstance(mover, Description):
        raise Mismatch
    return Motion(object=mover, measure="approach", to=to)


def _tendency(clause: Clause) -> tuple[Any, list[Place]]:
    """Closer, farther, or None where the question offers both; and what it has named with them."""
    if rule := clause.condition("approaching", "receding"):
        if not clause.take("or"):
            return "closer" if rule.test == "approaching" else "farther", [rule.to]
        other = clause.condition("approaching", "receding")
        require(other or clause.take("DEGREE", "AWAY"))
        return None, list(dict.fromkeys([rule.to, other.to if other else ME]))
    if clause.take("TREND"):
        return None, []
    degree = clause.need("DEGREE").value
    require(degree.by == "distance" and not degree.superlative)
    if clause.take("or"):
        require(clause.need("DEGREE").value == degree._replace(descending=not degree.descending))
        places = [
            place_of(clause.use(phrase))
            for phrase in clause.left
            if isinstance(phrase.value, Mention) and phrase.kind in ("TO", "FROM")
        ]
        require(len(set(places)) < 2)
        return None, places[:1]
    return "farther" if degree.descending else "closer", []
