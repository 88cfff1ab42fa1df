"""Readings that say something of things: where, which, how many, whether."""

from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.places import INVERSES, negated
from chronostream_memory.questions.language.things import ANY, Mention, place_of
from chronostream_memory.questions.naming import bare, singulars
from chronostream_memory.questions.nouns import KINDS
from chronostream_memory.questions.operations import Check, Count, Describe, Exists, Find, Operation, Where
from chronostream_memory.questions.references import ME, Bound, Condition, Description, Pick, Sighting

_OF_HISTORY = ("seen", "new", "moved")
_CONTAINERS = {*KINDS["container"], "drawer", "bag", "bucket", "crate", "sink", "can"}


def predicates(clause: Clause) -> list[Condition]:
    """All that the clause says of its subject."""
    conditions = _verbs(clause)
    while phrase := clause.take("CONDITION"):
        conditions.append(phrase.value)
    for _ in conditions[1:]:
        clause.take("and", "but")
    if len(conditions) == 1 and clause.take("NOT"):
        conditions = [negated(conditions[0])]
    if any(condition.test in _OF_HISTORY for condition in conditions):
        since = clause.since()
        clause.allow("HAVE", "been")
        return [c.model_copy(update={"since": since}) if c.test in _OF_HISTORY else c for c in conditions]
    if any(condition.test == "missing" for condition in conditions):
        clause.allow("HAVE", "been")
    if not any(condition.negated for condition in conditions):
        clause.allow("STILL")
    return conditions


def _verbs(clause: Clause) -> list[Condition]:
    if see := clause.take("SEE"):
        clause.allow("ME")
        if see.value == "first":
            return [Condition(test="new")]
        if clause.has("DURING", "SINCE") and clause.take("FIRST"):
            return [Condition(test="new")]
        if clause.has("AT") or (see.value == "present" and not clause.is_past):
            clause.allow("CAN")
            return [Condition(test="in_view")]
        clause.allow("EARLIER")
        return [Condition(test="seen")]
    if clause.has("ME") and (verb := clause.take("REACH", "HOLD", "FACE")):
        clause.allow("ME", "CAN" if verb.kind == "REACH" else "")
        return [Condition(test={"REACH": "in_reach", "HOLD": "held", "FACE": "in_view"}[verb.kind])]
    if clause.take("MOVE", value="displacement"):
        return [Condition(test="moved")]
    return [Condition(test="moving")] if clause.take("MOVING") else []


def _gap(clause: Clause) -> Condition | None:
    """A relation whose object is what is asked for: "what is the cup on", "which box has the ball in it"."""
    if not clause.has("THING") or not clause.has("RELATION", "WAY", "HIDDEN_BY"):
        return None
    relation = clause.need("RELATION", "WAY", "HIDDEN_BY")
    clause.allow("of", "HAVE")
    test = "hides" if relation.kind == "HIDDEN_BY" else INVERSES.get(relation.value)
    require(test)
    return Condition(test=test, to=clause.place("THING"))


def _possession(clause: Clause, subject: Mention) -> Condition | None:
    """ "Which box has the ball in it", where "it" is the box."""
    if not clause.has("HAVE") or not clause.has("THING"):
        return None
    clause.need("HAVE")
    load = clause.mention("THING").description
    if not load.conditions:
        return Condition(test="contains" if _is_container(subject) else "supports", to=load)
    *others, last = load.conditions
    require(last.to == subject.description and last.test in INVERSES and not last.negated)
    return Condition(test=INVERSES[last.test], to=load.model_copy(update={"conditions": tuple(others)}))


def _is_container(thing: Mention) -> bool:
    return bool(singulars(bare(thing.description.noun or "thing").split()[-1]) & _CONTAINERS)


def candidates(clause: Clause, *joined_by: str) -> Mention:
    """The things to choose from, as one: those that the clause lists, or else its options."""
    things = clause.mentions(*joined_by) or [ANY]
    offered = [phrase.value for phrase in clause.setting.offered if phrase.kind == "THING"]
    if len(things) > 1:
        return ANY.narrowed(among=tuple(thing.description for thing in things))
    return things[0].narrowed(among=tuple(thing.description for thing in offered))


def _qualified(clause: Clause, subject: Mention) -> Mention:
    """The subject, narrowed by whatever the clause says of it."""
    conditions = predicates(clause)
    require(subject.description.pick is None or not conditions)
    subject = subject.narrowed(*conditions)
    if clause.has("COLOR") and subject.description.color is None:
        subject = subject.narrowed(color=clause.value("COLOR"))
    if clause.take("EXCEPT"):
        subject = subject.narrowed(besides=(clause.place("THING"),))
    if clause.take("KNOW") or (clause.has("ME") and clause.take("HAVE")):
        clause.allow("ME", "HAVE", "EVER")
    clause.allow("THERE", "ANYWHERE", "HERE")
    return subject


def where(clause: Clause) -> Operation:
    require(clause.has("WHERE", "FIND", "LOST"))
    asked = clause.take("WHERE")
    clause.allow("FIND", "LOST", "WHAT", "ANYWHERE", "CAN" if asked else "", "again")
    seen = None
    if verb := clause.take("SEE", "LEAVE"):
        clause.allow("ME", "HAVE")
        seen = "first" if clause.take("FIRST") or verb.value == "first" else "last"
        seen = None if verb.kind == "LEAVE" else seen
    seen = "last" if clause.take("LAST") else seen
    if not clause.has("THING", "OF"):
        require(asked and not seen and not verb)
        me = clause.need("ME", "MY")
        clause.allow("STAND")
        return Where(object=ME if me else "")
    thing = clause.mention()
    require(asked or not thing.every)
    if clause.take("MOVE"):
        clause.allow("to", "HAVE", "been")
    if (at := clause.take("AT")) and isinstance(at.value, Sighting) and at.value.of == thing.description:
        return Where(object=thing.description, seen=at.value.sighting)
    clause.allow("'s", "STAND")
    return Where(object=thing.description, seen=seen, at=at.value if at else None)


def where_i_was(clause: Clause) -> Operation:
    clause.allow("WHAT")
    return Where(object=ME, at=clause.need("FORMERLY").value.stood_at)


def count(clause: Clause) -> Operation:
    clause.need("COUNT")
    clause.allow("WHAT", "TOTAL", "FIND", "EVER" if not clause.has("CONDITION") else "")
    subject = clause.mention("THING", "OF")
    if clause.has("THING") and clause.has("HAVE") and not clause.has("and", "or"):
        subject = _held_by(clause, subject)
    elif clause.has("and", "or") and clause.has("THING"):
        kinds = [subject, *clause.mentions("and", "or")]
        clause.need("and", "or")
        # What follows the last kind might be said of it alone, or of all.
        require(not any(kind.description.conditions for kind in kinds))
        subject = ANY.narrowed(among=tuple(kind.description for kind in kinds))
    require(subject.description.pick is None)
    return Count(object=_qualified(clause, subject).description)


def _held_by(clause: Clause, load: Mention) -> Mention:
    """ "How many cups does the table have on it". Without "on it" they may be its parts, like legs."""
    clause.need("HAVE")
    holder = clause.place("THING")
    relation = clause.condition("on", "inside", "under")
    if relation is None or relation.to != holder:
        raise Mismatch
    return load.narrowed(relation)


def find(clause: Clause) -> Operation:
    require(clause.has("WHAT", "WHICH", "FIND", "WHO"))
    lists = clause.take("FIND") or any(
        p.kind == "WHAT" and p.text not in ("what", "which") for p in clause.whole
    )
    person = clause.take("WHO")
    clause.allow("WHAT")
    asked = clause.take("WHICH")
    gap = _gap(clause) or (_possession(clause, asked.value) if asked else None)
    if asked:
        clause.phrases.insert(0, asked)
    subject = Mention.named("person") if person else candidates(clause, "or", "and")
    exists = clause.has("THERE", "ANYWHERE", "HERE", "KNOW")
    found = _qualified(clause, subject.narrowed(gap) if gap else subject).description
    require(
        found.conditions
        or found.pick
        or found.color
        or exists
        or (lists and not subject.is_anything)
        or subject.every
    )
    return Find(object=found)


def first_or_last_seen(clause: Clause) -> Operation:
    """ "What did I see first", "what was the last thing that moved"."""
    see = clause.need("SEE")
    clause.need("WHAT", "WHICH") if not clause.has("WHICH") else None
    clause.allow("ME", "HAVE", "that", "EVER")
    subject = candidates(clause, "or")
    pick = subject.description.pick
    require(pick is None or pick.by == "first_seen")
    last = pick.descending if pick else clause.need("FIRST", "LAST").kind == "LAST"
    by = "last_seen" if last and see.value != "first" else "first_seen"
    return Find(
        object=subject.narrowed(pick=Pick(by=by, descending=last, nth=pick.nth if pick else 1)).description
    )


def whether(clause: Clause) -> Operation:
    denial = next((phrase for phrase in clause.whole if phrase.kind == "NOT"), None)
    subject = clause.need("THING", "ME") if not clause.has("THING") else clause.need("THING")
    # "Isn't the cup on the table?" has no plain yes or no.
    require(denial is None or not any(p is subject for p in clause.whole[clause.whole.index(denial) :]))
    if subject.kind == "ME":
        conditions = predicates(clause)
        require(conditions and not any(condition.test in _OF_HISTORY for condition in conditions))
        return Check(object=ME, conditions=tuple(conditions))
    mention = subject.value
    if mention.every:
        return _whether_all(clause, mention)
    if clause.has("HAVE") and clause.has("THING"):
        holds = _possession(clause, mention)
        require(
            holds
            and clause.whole.index(subject)
            and any(p.kind == "CONDITION" for p in clause.whole) is False
        )
        return Check(object=mention.description, conditions=(holds,))
    if mention.definite and not clause.has("THERE", "COLOR", "KNOW", "ANYWHERE", "HERE"):
        asks_if_seen = clause.has("SEE")
        conditions = predicates(clause)
        require(conditions)
        if not asks_if_seen:
            return Check(object=mention.description, conditions=tuple(conditions))
        clause.allow("ANYWHERE")
        return Exists(object=Description(among=(mention.description,), conditions=tuple(conditions)))
    return _whether_any(clause, mention)


def _whether_any(clause: Clause, mention: Mention) -> Operation:
    said = clause.has(
        "THERE", "CONDITION", "SEE", "KNOW", "ANYWHERE", "HERE", "COLOR", "MOVE", "MOVING", "HOLD"
    )
    require(
        said
        or clause.has("REACH")
        or (clause.has("HAVE") and clause.has("ME"))
        or clause.whole[1].text.startswith("any ")
    )
    if clause.has("or") and clause.has("THING"):
        kinds = [mention, *clause.mentions("or")]
        clause.need("or")
        require(not any(kind.description.conditions for kind in kinds))
        mention = ANY.narrowed(among=tuple(kind.description for kind in kinds))
    bound = clause.bound(None)
    if bound is None and (number := clause.take("NUMBER")):
        bound = Bound(test="=", value=number.value)
    if mention.description.pick:
        mention = ANY.narrowed(among=(mention.description,))
    found = _qualified(clause, mention).description
    return Count(object=found, bound=bound) if bound else Exists(object=found)


def _whether_all(clause: Clause, things: Mention) -> Operation:
    conditions = predicates(clause)
    require(len(conditions) == 1 and things.number is None and conditions[0].test not in ("seen", "new"))
    return Count(object=things.narrowed(negated(conditions[0])).description, bound=Bound(test="=", value=0))


def whether_empty(clause: Clause) -> Operation:
    clause.need("EMPTY")
    holder = clause.mention("THING")
    load = Condition(test="inside" if _is_container(holder) else "on", to=holder.description)
    return Count(object=Description(conditions=(load,)), bound=Bound(test="=", value=0))


def which_place(clause: Clause) -> Operation:
    """ "Is the cup on the table or on the shelf", "is the ball in the box or the bowl"."""
    clause.need("or")
    thing, first = clause.place("THING"), clause.condition(*INVERSES)
    if first is None or first.to == ME:
        raise Mismatch
    second = clause.condition(first.test)
    other = second.to if second else place_of(clause.need("THING"))
    held = Condition(test=INVERSES[first.test], to=thing)
    return Find(object=Description(among=(first.to, other), conditions=(held,)))


def describe(clause: Clause) -> Operation:
    if clause.take("COLOR") and clause.take("or"):
        clause.need("COLOR")
        return Describe(object=clause.mention().description, attribute="color")
    require(not any(phrase.kind == "COLOR" for phrase in clause.whole))
    asked = clause.need("COLOR_OF", "STATE_OF", "DESCRIBE")
    clause.allow("WHAT", "'s", "HAVE")
    attribute = {"COLOR_OF": "color", "STATE_OF": "state", "DESCRIBE": "name"}[asked.kind]
    return Describe(object=clause.mention().description, attribute=attribute)
