"""Readings that compare: things with each other, and now with then."""

from chronostream_memory.questions.language.clause import Clause, require
from chronostream_memory.questions.language.cues import Degree
from chronostream_memory.questions.language.readings.selecting import candidates, predicates
from chronostream_memory.questions.language.things import Mention, place_of
from chronostream_memory.questions.operations import Compare, Find, Motion, Operation, Trend
from chronostream_memory.questions.references import ME, Description, Pick, Place


def _degree(clause: Clause) -> Degree:
    """The scale asked about, whether by an adjective, by "more", or by "see first"."""
    if more := clause.take("MORE"):
        clause.allow("THERE", "ANYWHERE", "of")
        if clause.take("SEE", "HAVE"):
            clause.allow("ME", "SEE", "HAVE", "EVER")
        return Degree("count", more.value)
    if see := clause.take("SEE"):
        end = clause.need("FIRST", "LAST", "EARLIER", "LATER")
        clause.allow("ME", "HAVE", "EVER", "ANYWHERE")
        by_last = end.kind == "LAST" and see.value != "first"
        return Degree("last_seen" if by_last else "first_seen", end.kind in ("LAST", "LATER"))
    degree: Degree = clause.need("DEGREE").value
    if degree.by == "distance":
        clause.allow("AWAY")
        clause.take("ENDS", value="surfaces")
        clause.take("ALONG", value="line")
        if clause.take("ALONG", value="floor"):
            return degree._replace(by="floor_distance")
    return degree


def _anchor(clause: Clause, degree: Degree) -> Place:
    return clause.place("TO", "FROM", default=ME) if degree.by.endswith("distance") else ME


def _offered(clause: Clause) -> list[Mention]:
    return [phrase.value for phrase in clause.setting.offered if phrase.kind == "THING"]


def than(clause: Clause) -> Operation:
    """ "Is the cup nearer than the plate", "how much taller is it", "did I see the cup before the plate"."""
    by_sighting = clause.has("SEE") and clause.has("EARLIER", "LATER") and not clause.has("or")
    require(clause.has("THAN", "THAN_TO") or by_sighting)
    difference = clause.take("HOW_MUCH")
    degree = _degree(clause)
    first = clause.place("THING", "ME")
    to = _anchor(clause, degree)
    other = clause.need("THAN", "THAN_TO", "THING" if by_sighting else "THAN")
    second = place_of(other)
    # "Am I nearer to A than to B" compares A and B.
    if other.kind == "THAN_TO" or (first == ME and to != ME):
        first, to = to, first
    require(
        all(
            isinstance(each, Description) or (each == ME and degree.by == "speed") for each in (first, second)
        )
    )
    answer = "difference" if difference else "holds"
    return Compare(objects=(first, second), by=degree.by, descending=degree.descending, to=to, answer=answer)


def nearer_to_which(clause: Clause) -> Operation:
    """ "Is the cup nearer to the sink or the sofa"."""
    degree = _degree(clause)
    require(degree.by.endswith("distance") and not clause.has("WHAT", "WHICH"))
    subject, first = clause.need("THING", "ME"), clause.need("TO", "FROM")
    require(clause.comes_before(subject, first) and clause.following(first).kind == "or")
    clause.need("or")
    second = clause.place("THING", "TO", "FROM")
    return Compare(
        objects=(place_of(first), second), by=degree.by, descending=degree.descending, to=place_of(subject)
    )


def most(clause: Clause) -> Operation:
    """ "Which is taller, the lamp or the plant", "which chair is nearest the door"."""
    degree_word = next((phrase for phrase in clause.phrases if phrase.kind == "DEGREE"), None)
    degree = _degree(clause)
    require(clause.has("WHAT", "WHICH", "or"))
    clause.allow("WHAT", "one")
    to = _anchor(clause, degree)
    if degree_word and degree.by.endswith("distance") and to == ME:
        after = clause.following(degree_word)
        if after.kind in ("THING", "ME") and after.text != "one" and not clause.has("TO", "FROM"):
            clause.phrases.remove(after)
            to = place_of(after)
        elif clause.take("to", "from"):
            # "Which chair is the lamp nearest to?"
            subject = next(
                (
                    p
                    for p in reversed(clause.phrases)
                    if p.kind in ("THING", "ME") and clause.comes_before(p, degree_word)
                ),
                None,
            )
            require(subject)
            clause.phrases.remove(subject)
            to = place_of(subject)
    nth = 2 if clause.take("second") else int(clause.value("ORDINAL", default=1))
    things = clause.mentions("or", "and")
    if not things or things[0].is_anything:
        things = _offered(clause) or things
    if len(things) > 1 and nth == 1:
        return Compare(
            objects=tuple(t.description for t in things), by=degree.by, descending=degree.descending, to=to
        )
    require(len(things) < 2 and degree.by != "count")
    subject = things[0] if things else candidates(clause)
    require(
        subject.description.pick is None
        and not (subject.definite and subject.description.noun and not degree_word)
    )
    clause.allow("ANYWHERE", "HERE")
    pick = Pick(by=degree.by, descending=degree.descending, to=to, nth=nth)
    return Find(object=subject.narrowed(*predicates(clause), pick=pick).description)


def the_most(clause: Clause) -> Operation:
    """With no verb: "nearest chair?"."""
    subject = clause.mention("THING")
    require(subject.description.pick and not any(phrase.kind in ("IS", "DO") for phrase in clause.whole))
    return Find(object=subject.description)


def order(clause: Clause) -> Operation:
    clause.need("ORDER")
    clause.allow("WHAT", "WILL", "ORDER", "EVER", "HAVE", "of", "from")
    clause.take("RELATION", value="near")
    if clause.take("SEE"):
        clause.allow("ME", "FIRST")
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
    objects = tuple(thing.description for thing in things)
    return Compare(objects=objects, by=degree.by, descending=degree.descending, to=to, answer="order")


def trend(clause: Clause) -> Operation:
    """ "Am I closer to the door than at the start", "is the ball getting closer or farther"."""
    expect = None
    if rule := clause.condition("approaching", "receding"):
        # "Getting closer to or farther from", which the lexicon split.
        either = clause.take("or") and (
            clause.condition("approaching", "receding") or clause.need("DEGREE", "AWAY")
        )
        expect = None if either else "closer" if rule.test == "approaching" else "farther"
        if isinstance(either, type(rule)) and either.to != ME:
            rule = either
        things = [] if rule.to == ME else [rule.to]
    elif clause.take("TREND"):
        things = []
    else:
        degree = clause.need("DEGREE").value
        require(degree.by == "distance" and not degree.superlative)
        things, expect = [], "farther" if degree.descending else "closer"
    clause.allow("HAVE", "MOVE", "MOVING", "get", "getting", "got", "gotten", "AWAY")
    since = clause.since() or (clause.value("UNTIL") if clause.is_past else None)
    subject = (
        clause.place("ME")
        if clause.has("ME") and not clause.has("THING") or clause.has("ME") and clause.has("TO", "FROM")
        else clause.place("THING")
    )
    if anchor := clause.take("TO", "FROM"):
        clause.phrases.insert(
            0, anchor._replace(kind="OF") if anchor.value != ME else anchor._replace(kind="the")
        )
        clause.take("the")
    things += [thing.description for thing in clause.mentions("and")]
    objects, to = (things, ME) if subject == ME else ([subject], things[0] if things else ME)
    require(objects and (subject == ME or len(things) < 2))
    if since is None:
        require(expect is None and len(objects) == 1 and not clause.is_past)
        return Motion(object=objects[0], measure="approach", to=to)
    return Trend(objects=tuple(objects), to=to, since=since, expect=expect)
