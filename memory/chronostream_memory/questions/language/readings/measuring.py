"""Readings that measure: distances, sizes, and whether one thing fits another."""

from typing import Any

from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.things import Mention, head_of, place_of
from chronostream_memory.language.nouns import word_set
from chronostream_memory.language.references import ME, Bound, Description, Pick, Place, Stood
from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.readings.predicates import holding
from chronostream_memory.questions.operations import Distance, Fits, Operation, Passage, Size, Travel

FRONTED = word_set("""
    tv television monitor screen door window sofa couch mirror picture painting poster whiteboard bookshelf
    bookcase shelf cabinet wardrobe closet dresser radiator keyboard laptop microwave bench piano
""")
"""Things with a front, whose width is their longer side."""

_OPENINGS = {"doorway", "passage", "passageway", "corridor", "hallway", "hall", "aisle", "opening"}
_ENDS = ("THING", "ME", "MY", "OF", "FROM", "TO", "FORMERLY", "VERSUS")


def distance(clause: Clause) -> Operation:
    bound = clause.bound("m")
    asked = clause.take("DISTANCE") or clause.take("HOW_MUCH", value="m")
    require(asked or (bound and clause.has("AWAY")))
    clause.allow("WHAT", "FIND", "AWAY", "THERE", "DISTANCE", "'s", "STAND")
    between = clause.value("ENDS")
    clause.take("ENDS", value=between)
    first, second = _ends(clause)
    if first == ME and isinstance(second, Stood):
        clause.take("ALONG", value="line")
        return Travel(since=second.stood_at, bound=bound)
    return Distance(
        object=_nearest_to(first, second),
        to=_nearest_to(second, first),
        between=between or "surfaces",
        along=clause.value("ALONG", default="line"),
        closest=between == "surfaces",
        bound=bound,
    )


def _ends(clause: Clause) -> tuple[Place, Place]:
    """A thing first, and the observer where only one end is named."""
    phrases = [clause.use(phrase) for phrase in clause.left if phrase.kind in _ENDS]
    pair = clause.condition("between")
    # In "how far is it from A to B", "it" stands for nothing.
    if pair or len(phrases) > 2 or (len(phrases) == 2 and clause.has("IT")):
        phrases = [phrase for phrase in phrases if not (phrase.kind == "THING" and phrase.value.pronoun)]
    if pair or any(phrase.kind == "TO" for phrase in phrases):
        clause.allow("IT")
    require(not any(isinstance(phrase.value, Mention) and phrase.value.every for phrase in phrases))
    ends = [ME if phrase.kind == "MY" else place_of(phrase) for phrase in phrases]
    if pair:
        ends += [pair.to, pair.other or ME]
    elif _is_mutual(clause):
        ends = ends if len(ends) != 1 else _both(phrases[0])
        clause.allow("and")
    elif not any(phrase.text.startswith("how") for phrase in clause.whole):
        clause.allow("and")
    require(1 <= len(ends) <= 2 and any(end != ME for end in ends))
    first, second = (*ends, ME)[:2]
    return (
        (second, first)
        if isinstance(first, Stood) or (first == ME and not isinstance(second, Stood))
        else (first, second)
    )


def _is_mutual(clause: Clause) -> bool:
    if clause.take("between") or clause.take("EACH_OTHER"):
        clause.allow("from", "to")
        return True
    return any(phrase.text.endswith("apart") for phrase in clause.whole)


def _both(phrase: Phrase) -> list[Place]:
    """As in "between the two chairs"."""
    require(
        isinstance(phrase.value, Mention) and phrase.value.number == 2 and not phrase.value.description.pick
    )
    return [phrase.value.narrowed(pick=Pick(nth=nth)).description for nth in (1, 2)]


def _nearest_to(place: Place, other: Place) -> Place:
    """In "from the table to the nearest chair", the chair is nearest to the table."""
    if not isinstance(place, Description) or (isinstance(other, Description) and other.pick):
        return place
    if place.pick is None or place.pick.by != "distance" or "to" in place.pick.model_fields_set:
        return place
    return place.model_copy(update={"pick": place.pick.model_copy(update={"to": other})})


def size(clause: Clause) -> Operation:
    bound = clause.bound("m")
    if degree := clause.value("DEGREE"):
        clause.need("than")
        amount = clause.need("AMOUNT").value
        require(degree.by in ("height", "length", "width", "top", "volume") and amount.unit == "m")
        dimension = "longest" if degree.by == "volume" else degree.by
        bound = Bound(test=">" if degree.descending else "<", value=amount.size)
    else:
        dimension = _dimension(clause, bounded=bound is not None)
    if dimension in ("top", "height") and clause.take("OFF_FLOOR"):
        dimension = "bottom"
    clause.allow("WHAT", "FIND", "'s", "HAVE")
    thing = clause.place("THING", "OF", "ME")
    require(thing != ME or dimension in ("top", "bottom"))
    if dimension == "width" and head_of(thing) & FRONTED:
        dimension = "length"
    return Size(object=thing, dimension="width" if dimension == "depth" else dimension, bound=bound)


def _dimension(clause: Clause, bounded: bool) -> Any:
    if clause.take("HOW_LONG"):
        require(not clause.is_past)
        return "length"
    if clause.has("EXTENT"):
        require(bounded or clause.take("HOW_MUCH", value="m"))
        return clause.value("EXTENT")
    if clause.take("OCCUPY"):
        clause.need("AREA")
        return "footprint"
    clause.take("HOW_MUCH", value="m")
    if not clause.has("DIMENSION") and clause.take("FIND", value="measure"):
        return "longest"
    return clause.need("DIMENSION").value


def passage(clause: Clause) -> Operation:
    gap = clause.take("GAP")
    asked = clause.take("DIMENSION", "HOW_MUCH")
    require(asked.value in ("width", "m") or (gap and asked.value == "longest") if asked else gap)
    clause.allow("WHAT", "FIND", "THERE", "of", "HERE", "EXTENT")
    if gap is None:
        opening = clause.mention()
        require(head_of(opening.description) & _OPENINGS)
        rule = next(iter(opening.description.conditions), None)
        if rule is None or rule.test != "between" or len(opening.description.conditions) > 1:
            return Passage(place=ME if opening.article == "this" and not rule else opening.description)
    elif clause.has("FROM") and clause.has("TO"):
        return Passage(place=clause.place("FROM"), other=clause.place("TO"))
    else:
        rule = clause.condition("between", "near")
    return Passage(place=rule.to, other=rule.other) if rule else Passage()


def fits(clause: Clause) -> Operation:
    if clause.take("ROOM_FOR"):
        clause.allow("THERE", "to", "FIT", "HAVE")
        thing = clause.place("FOR")
    else:
        require(clause.take("FIT") or _could_be_put(clause))
        clause.allow("CAN", "WILL", "ENOUGH", "to", "get")
        if clause.has("THING"):
            clause.allow("ME")
        thing = clause.place("THING", "ME")
    size_m: tuple[float, ...] = ()
    if amount := clause.value("AMOUNT"):
        require(amount.unit == "m" and clause.value("EXTENT", default="width") == "width")
        # The width stands in for "a cart", but not for anything that says more.
        noun = thing.noun if isinstance(thing, Description) else None
        require(thing == ME or (thing == Description(noun=noun) and " " not in (noun or "")))
        clause.allow("a", "that")
        thing, size_m = ME, (amount.size,)
    if not isinstance(thing, Description | str):
        raise Mismatch
    way, target, other = _room(clause)
    return Fits(object=thing, size_m=size_m, way=way, target=target, other=other)


def _could_be_put(clause: Clause) -> bool:
    """As in "can I put it on the shelf", "can we get the bed through" and "could the box go under it"."""
    if not clause.has("CAN"):
        return False
    if clause.mine("LEAVE"):
        return True
    if clause.has("ME"):
        return clause.has("THING") and clause.has("THROUGH") and bool(clause.mine("get", "MOVE", "TAKE"))
    verb = clause.take("MOVE")
    return verb is not None and verb.text == "go"


def _room(clause: Clause) -> tuple[Any, Place, Place | None]:
    """What something is to fit, and how."""
    if clause.has("THROUGH"):
        return "through", clause.place("THROUGH"), None
    if clause.take("GAP"):
        require(clause.take("through") or clause.take("RELATION", value="inside"))
    clause.allow("through")
    if rule := clause.condition("on", "inside", "under", "between"):
        return rule.test, rule.to, rule.other
    raise Mismatch


def big_enough(clause: Clause) -> Operation:
    """As in "is the door wide enough for the sofa"."""
    enough = clause.need("ENOUGH")
    require(enough.text.split()[0] not in ("small", "narrow"))
    clause.allow("to", "FIT", "through")
    thing = clause.place("FOR", default=ME)
    if not isinstance(thing, Description | str):
        raise Mismatch
    if clause.take("GAP") and (gap := clause.condition("between")):
        return Fits(object=thing, way="between", target=gap.to, other=gap.other)
    target = clause.thing("THING")
    if head_of(target) & {"door", *_OPENINGS}:
        return Fits(object=thing, way="through", target=target)
    require(enough.text.split()[0] in ("big", "large") and thing != ME)
    way: Any = holding(target)
    return Fits(object=thing, way=way, target=target)
