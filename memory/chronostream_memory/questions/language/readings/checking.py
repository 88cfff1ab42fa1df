"""Readings whose answer is yes or no."""

from chronostream_memory.language.grammar.attachment import negated
from chronostream_memory.language.grammar.things import ANY, Mention
from chronostream_memory.language.references import ME, Bound, Condition, Description
from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.readings.predicates import (
    OF_HISTORY,
    dated,
    holding,
    one_of,
    possession,
    predicates,
    qualified,
)
from chronostream_memory.questions.operations import Check, Count, Exists, Operation

_NONE = Bound(test="=", value=0)
_OF_EXISTENCE = ("THERE", "SEE", "KNOW", "ANYWHERE", "HERE", "COLOR", "BOUND")


def _subject(clause: Clause) -> Mention:
    subject = clause.peek("THING")
    if subject is None:
        raise Mismatch
    # "Isn't the cup on the table?" has no plain yes or no.
    denial = clause.peek("NOT")
    require(denial is None or clause.index(denial) > clause.index(subject))
    mention: Mention = subject.value
    return mention


def whether(clause: Clause) -> Operation:
    """Of a thing that the asker takes to be there: "is the cup on the table"."""
    subject = _subject(clause)
    require((subject.definite or clause.whole[1].kind != "THING") and not subject.every)
    require(subject.definite or (subject.description.noun and not subject.article))
    require(not clause.has(*_OF_EXISTENCE))
    clause.need("THING")
    if clause.has("HAVE") and clause.has("THING") and clause.said("DO"):
        # "Does the door have a window" asks about a part.
        require(_is_of_contents(clause, subject))
        return Check(object=subject.description, conditions=(possession(clause, subject.description),))
    conditions = dated(clause, predicates(clause))
    require(conditions)
    clause.allow("STILL")
    return Check(object=subject.description, conditions=conditions)


def _is_of_contents(clause: Clause, holder: Mention) -> bool:
    load = clause.peek("THING")
    return holding(holder.description) == "inside" or bool(load and load.value.description.conditions)


def whether_left(clause: Clause) -> Operation:
    """As in "did I leave my keys in the bedroom", which asks where they are."""
    verb = clause.mine("LEAVE")
    require(verb and verb.text in ("leave", "left") and clause.is_past and not clause.is_timed)
    thing, place = clause.thing("THING"), clause.condition("on", "inside", "under", "near", "same_room")
    if place is None:
        raise Mismatch
    return Check(object=thing, conditions=(place,))


def whether_i(clause: Clause) -> Operation:
    me = clause.need("ME")
    require(not clause.has("THING", "NOT") and clause.whole[clause.index(me) - 1].kind in ("IS", ".", "WILL"))
    conditions = predicates(clause)
    require(conditions and not any(rule.test in OF_HISTORY for rule in conditions))
    return Check(object=ME, conditions=tuple(conditions))


def whether_any(clause: Clause) -> Operation:
    """Of a thing that may not be there: "is there a cup on the table", "have you seen my keys"."""
    subject = _subject(clause)
    require(not subject.every)
    if clause.has("ROOM") and clause.take("HAVE"):
        clause.need("ROOM")
    else:
        said = clause.has(*_OF_EXISTENCE) or (clause.has("HAVE") and clause.has("ME"))
        acts = clause.has("CONDITION", "MOVE", "MOVING", "HOLD", "REACH", "FACE")
        require(said or subject.article == "any" or (acts and not subject.definite))
        clause.allow("get")
    kinds = clause.mentions("or")
    require(len(kinds) == 1 or not any(kind.description.conditions for kind in kinds))
    require(len(kinds) == 1 or clause.said("or"))
    subject = one_of(kinds)
    if subject.description.pick:
        subject = ANY.narrowed(among=(subject.description,))
    bound = clause.bound(None) or (
        Bound(test="=", value=clause.value("NUMBER")) if clause.has("NUMBER") else None
    )
    found = qualified(clause, subject)
    return Count(object=found, bound=bound) if bound else Exists(object=found)


def whether_most(clause: Clause) -> Operation:
    """As in "is the lamp the tallest thing"."""
    subject, extreme = clause.thing("THING"), clause.thing("THING")
    require(extreme.pick and not subject.pick and not subject.among and clause.whole[1].kind == "IS")
    clause.allow("ANYWHERE", "HERE")
    return Exists(object=subject.model_copy(update={"among": (extreme,)}))


def whether_room_has(clause: Clause) -> Operation:
    clause.need("ROOM")
    rule = clause.condition("contains")
    if rule is None or not isinstance(rule.to, Description):
        raise Mismatch
    return Exists(object=rule.to)


def whether_all(clause: Clause) -> Operation:
    """All are so if none is not."""
    things = _subject(clause)
    clause.need("THING")
    conditions = dated(clause, predicates(clause))
    require(things.every and len(conditions) == 1 and conditions[0].test not in ("seen", "new"))
    return Count(object=things.narrowed(negated(conditions[0])).description, bound=_NONE)


def whether_empty(clause: Clause) -> Operation:
    """Of a surface only: a cup that holds no objects may still be full."""
    clause.need("EMPTY")
    holder = clause.thing("THING")
    require(holding(holder) == "on" or (holder.noun or "").endswith(("box", "tray", "basket", "crate")))
    require(
        holding(holder) == "inside"
        or (holder.noun or "").endswith(("table", "desk", "shelf", "counter", "pad"))
    )
    return Count(object=Description(conditions=(Condition(test=holding(holder), to=holder),)), bound=_NONE)


def whether_mutual(clause: Clause) -> Operation:
    """As in "are the cup and the plate next to each other"."""
    relation = clause.need("RELATION", "SAME_ROOM")
    require(relation.value in ("near", "touching", "same_room"))
    clause.allow("EACH_OTHER", "TOGETHER")
    first, _, second = clause.place("THING", "ME"), clause.need("and"), clause.place("THING", "ME")
    return Check(object=first, conditions=(Condition(test=relation.value, to=second),))
