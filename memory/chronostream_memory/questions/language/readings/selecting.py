"""Readings that pick things out: where, which, how many, what colour."""

from typing import Any

from chronostream_memory.language.bearings import ANGLES_DEG
from chronostream_memory.language.grammar.attachment import INVERSES
from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.things import Mention, head_of, is_room
from chronostream_memory.language.grammar.times import START
from chronostream_memory.language.references import ME, Condition, Description, Pick, WhenSeen
from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.readings.predicates import one_of, possession, qualified
from chronostream_memory.questions.operations import Count, Describe, Find, Operation, Where

_ANY_HOLDER = ("surface", "container")


def _seeks(asked: Phrase) -> bool:
    """To measure, check or compare a thing is not to look for it."""
    return asked.kind != "FIND" or bool(asked.value == "seek")


def where(clause: Clause) -> Operation:
    asked = clause.need("WHERE") if clause.has("WHERE") else clause.need("FIND", "LOST")
    require(_seeks(asked))
    clause.allow("WHERE", "FIND", "LOST", "WHAT", "ANYWHERE", "again", "'s", "STAND", "IT", "might", "PARKED")
    clause.allow_stranded()
    if not clause.has("THING", "OF"):
        require(asked.kind == "WHERE" and clause.take("ME", "MY"))
        return Where(object=ME)
    mention = clause.mention()
    if (rule := clause.peek("CONDITION")) and rule.text == "gone":
        clause.use(rule)
        clause.allow("HAVE", "to")
    elif rule and clause.following(asked) is rule:
        mention = mention.narrowed(clause.use(rule).value)
    require(asked.kind == "WHERE" or not mention.every)
    thing, seen = mention.description, _sighting(clause)
    if clause.mine("LEAVE") or ((clause.is_past or clause.said("'s")) and clause.take("MOVE", "get")):
        clause.allow("to", "HAVE", "been")
    if clause.is_timed:
        clause.allow("HAVE", "been")
    at = clause.value("AT")
    if at == START and seen is None:
        return Where(object=thing, seen="first")
    if isinstance(at, WhenSeen) and at.of == thing:
        return Where(object=thing, seen=at.sighting)
    return Where(object=thing, seen=seen, at=at)


def _sighting(clause: Clause) -> Any:
    if clause.take("USUALLY"):
        require(not clause.is_timed)
        return "usually"
    see = clause.sight()
    if see:
        clause.allow("HAVE", "CAN")
    if see and (clause.take("FIRST") or see.value == "first"):
        return "first"
    return "last" if clause.take("LAST") or see else None


def where_i_was(clause: Clause) -> Operation:
    clause.allow("WHAT")
    if clause.take("MY_SPOT"):
        return Where(object=ME)
    return Where(object=ME, at=clause.need("FORMERLY").value.stood_at)


def count(clause: Clause) -> Operation:
    if not clause.take("COUNT"):
        asked = clause.following(clause.need("HOW_MUCH", value=None))
        require(asked.kind == "THING" and (asked.value.description.noun or "").endswith("s"))
    clause.allow("WHAT", "TOTAL", "FIND")
    if clause.has("HAVE") and not clause.has("and", "or") and sum(p.kind == "THING" for p in clause.left) > 1:
        subject = _held(clause)
    else:
        kinds = clause.mentions("and", "or")
        # What follows the last of several kinds might be said of it alone, or of all.
        require(len(kinds) == 1 or (kinds and not any(kind.description.conditions for kind in kinds)))
        subject = one_of(kinds)
    require(subject.description.pick is None)
    if not subject.description.conditions and not clause.has("CONDITION"):
        clause.allow("EVER")
    if (room := clause.peek("ROOM")) and clause.following(room).kind == "HAVE":
        clause.allow("ROOM", "HAVE")
    if bound := clause.peek("BOUND", value="multiple") and clause.bound(None):
        clause.allow("CAN")
    answer: Any = "parity" if clause.take("PARITY") else "number"
    return Count(object=qualified(clause, subject), answer=answer, bound=bound)


def _held(clause: Clause) -> Mention:
    """As in "how many cups does the table have on it". Without "on it" they may be parts, like legs."""
    clause.need("HAVE")
    load, holder = clause.mention(), clause.thing()
    if is_room(holder):
        return load.narrowed(Condition(test="inside", to=holder))
    relation = clause.condition("on", "inside", "under")
    if relation is None or relation.to != holder:
        raise Mismatch
    return load.narrowed(relation)


def find(clause: Clause) -> Operation:
    asked = clause.peek("WHICH") or clause.need("WHAT", "FIND", "WHO")
    require(_seeks(asked) or clause.has("WHAT"))
    lists = asked.kind == "FIND" or (asked.kind == "WHAT" and asked.text not in ("what", "which"))
    clause.allow("WHAT", "FIND")
    relation = _stranded(clause) or _had(clause)
    things = [Mention.named("person")] if asked.kind == "WHO" else clause.mentions("or", "and")
    subject = one_of(things)
    # In "what did the dog move" the dog is not what is asked for.
    require(lists or asked.kind != "WHAT" or len(things) != 1 or subject.is_anything or not clause.said("DO"))
    if relation:
        subject = (one_of([]) if subject.description.noun in _ANY_HOLDER else subject).narrowed(relation)
    everything = subject.every or clause.has("THERE", "ANYWHERE", "HERE", "KNOW") or (lists and things)
    found = qualified(clause, subject)
    require(everything or found.conditions or found.pick or found.color)
    require(not (found.pick and found.pick.by == "first_seen" and found.conditions and clause.is_past))
    is_one = not subject.every and not subject.plural and not lists and not _asks_for_several(clause)
    return Find(object=found, answer="best" if is_one and any(map(_is_graded, found.conditions)) else "all")


def _asks_for_several(clause: Clause) -> bool:
    return any(phrase.text in ("are", "were") for phrase in clause.whole[:3]) and not clause.said("ME")


def _is_graded(rule: Condition) -> bool:
    """ "What is around me" asks for all of it."""
    is_near = rule.test == "near" and rule.to != ME and rule.within_m is None
    is_near |= (
        rule.test in ("on", "touching")
        and "wall" in head_of(rule.to)
        and bool(getattr(rule.to, "conditions", ()))
    )
    return not rule.negated and (
        is_near or rule.test in (*ANGLES_DEG, "bearing", "opposite", "between", "above", "below")
    )


def surroundings(clause: Clause) -> Operation:
    """As in "describe the room"."""
    require(clause.need("DESCRIBE").text == "describe" and not clause.need("ROOM").text.endswith("rooms"))
    return Find(object=Description(conditions=(Condition(test="same_room"),)))


def _stranded(clause: Clause) -> Condition | None:
    """A relation whose object is what is asked for, as in "what is the cup on"."""
    if not clause.has("THING") or not (relation := clause.stranded("RELATION", "WAY", "HIDDEN_BY")):
        return None
    clause.use(relation)
    clause.allow("of")
    if relation.kind == "HIDDEN_BY":
        return Condition(test="hides", to=clause.thing("THING"))
    require(relation.value in INVERSES)
    return Condition(test=INVERSES[relation.value], to=clause.thing("THING"))


def _had(clause: Clause) -> Condition | None:
    which, have = clause.peek("WHICH"), clause.peek("HAVE")
    if which and have and clause.following(have).kind == "THING":
        return possession(clause, which.value.description)
    return None


def first_or_last_seen(clause: Clause) -> Operation:
    """As in "what was the last thing you saw"."""
    see = clause.sight()
    if see is None or not (clause.take("WHAT") or clause.has("WHICH")):
        raise Mismatch
    clause.allow("HAVE", "that", "to", "EVER")
    subject = one_of(clause.mentions("or"))
    pick = subject.description.pick
    if pick is None or pick.by != "first_seen":
        raise Mismatch
    by_last = pick.descending and see.value != "first"
    pick = Pick(by="last_seen" if by_last else "first_seen", descending=pick.descending, nth=pick.nth)
    return Find(object=subject.narrowed(pick=pick).description)


def which_place(clause: Clause) -> Operation:
    """As in "is the cup on the table or on the shelf", and "is the ball in the box or the bowl"."""
    clause.need("or")
    thing, first = clause.thing("THING"), clause.condition(*INVERSES)
    if first is None:
        raise Mismatch
    second = clause.condition(first.test)
    holders = (first.to, second.to if second else clause.thing("THING"))
    among = tuple(holder for holder in holders if isinstance(holder, Description))
    require(len(among) == 2)
    return Find(object=Description(among=among, conditions=(Condition(test=INVERSES[first.test], to=thing),)))


def describe(clause: Clause) -> Operation:
    clause.allow("WHAT", "'s", "HAVE")
    if clause.has("COLOR"):
        clause.allow("COLOR_OF")
        for kind in ("COLOR", "or", "COLOR"):
            clause.need(kind)
        return Describe(object=clause.thing(), attribute="color")
    return Describe(attribute=clause.need("COLOR_OF", "DESCRIBE").value, object=clause.thing())
