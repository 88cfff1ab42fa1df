"""Readings that measure: distances, directions and sizes."""

from collections.abc import Collection

from chronostream_memory.questions.language.clause import Clause, Mismatch, require
from chronostream_memory.questions.language.suppositions import COMPASS_POINTS
from chronostream_memory.questions.language.things import Mention, place_of
from chronostream_memory.questions.naming import bare, singulars
from chronostream_memory.questions.operations import (
    Direction,
    DirectionForm,
    Distance,
    Fits,
    Operation,
    Passage,
    SameSide,
    Size,
    Travel,
)
from chronostream_memory.questions.references import ME, Bound, Description, Dimension, Pick, Place, Stood

_FORMS: dict[DirectionForm, set[str]] = {
    "side": {"left", "right"},
    "front_back": {"front", "back"},
    "vertical": {"above", "below"},
    "three": {"left", "right", "back"},
    "four": {"left", "right", "front", "back"},
    "quadrant": {"front-left", "front-right", "back-left", "back-right"},
    "compass_four": {"north", "east", "south", "west"},
    "compass": set(COMPASS_POINTS),
}
_WIDE_IN_FRONT = set(
    """tv television monitor screen door window sofa couch mirror picture painting poster whiteboard bookshelf
    bookcase shelf cabinet wardrobe closet dresser radiator keyboard laptop microwave bench piano curtain""".split()
)
"""Things with a front, whose width is their longer side."""


def form_of(ways: Collection[str]) -> DirectionForm:
    """The coarsest set of directions that has all of these."""
    return next((form for form, own in _FORMS.items() if own.issuperset(ways)), "eight")


def distance(clause: Clause) -> Operation:
    bound = clause.bound("m")
    asked = clause.take("DISTANCE") or clause.take("HOW_MUCH", value="m")
    require(asked or (bound and clause.has("AWAY")))
    clause.allow("WHAT", "FIND", "AWAY", "THERE", "DISTANCE", "IT", "'s", "STAND")
    ends = clause.take("ENDS")
    while ends and clause.take("ENDS", value=ends.value):
        pass
    along = clause.value("ALONG")
    first, second, indefinite = _ends(clause)
    if first == ME and isinstance(second, Stood):
        return Travel(since=second.stood_at, bound=bound)
    return Distance(
        object=_nearest_to(first, second),
        to=_nearest_to(second, first),
        between=ends.value if ends else "surfaces",
        along=along or "line",
        closest=indefinite or (ends is not None and ends.value == "surfaces"),
        bound=bound,
    )


def _ends(clause: Clause) -> tuple[Place, Place, bool]:
    if between := clause.condition("between"):
        ends, indefinite = [between.to, between.other or ME], False
        # "It" in "how far is it between them" stands for nothing.
        clause.phrases = [p for p in clause.phrases if not (p.kind == "THING" and p.value.pronoun)]
    else:
        clause.allow("between")
        phrases = []
        while phrase := clause.take("THING", "ME", "MY", "OF", "FROM", "TO", "FORMERLY", "VERSUS"):
            phrases.append(phrase)
        if len(phrases) > 2:
            phrases = [p for p in phrases if not (p.kind == "THING" and p.value.pronoun)]
        mentions = [phrase.value for phrase in phrases if isinstance(phrase.value, Mention)]
        indefinite = any(not mention.definite and mention.description.noun is None for mention in mentions)
        ends = [ME if phrase.kind == "MY" else place_of(phrase) for phrase in phrases]
        is_pair = any(p.kind == "between" or p.text in ("apart", "how far apart") for p in clause.whole)
        if len(ends) == 1 and is_pair:
            require(mentions and mentions[0].number == 2)
            return (
                mentions[0].narrowed(pick=Pick()).description,
                mentions[0].narrowed(pick=Pick(nth=2)).description,
                False,
            )
        require(not any(mention.every for mention in mentions))
        require(
            len(ends) == 1
            or is_pair
            or not clause.has("and")
            or clause.has("FROM")
            or not any(p.kind in ("FROM", "TO") for p in phrases)
            and not any(p.text.startswith("how") for p in clause.whole if p.kind == "DISTANCE")
        )
        clause.allow("and")
    require(1 <= len(ends) <= 2 and ends != [ME] and ends != [ME, ME])
    first, second = (*ends, ME)[:2]
    if isinstance(first, Stood) or (first == ME and not isinstance(second, Stood)):
        first, second = second, first
    return first, second, indefinite


def _nearest_to(place: Place, other: Place) -> Place:
    """In "from the table to the nearest chair", the chair is nearest to the table."""
    pick = place.pick if isinstance(place, Description) else None
    if (
        not isinstance(place, Description)
        or pick is None
        or pick.by != "distance"
        or "to" in pick.model_fields_set
    ):
        return place
    if isinstance(other, Description) and other.pick:
        return place
    return place.model_copy(update={"pick": pick.model_copy(update={"to": other})})


def direction(clause: Clause) -> Operation:
    asked, ways = clause.take("DIRECTION"), clause.value("WAYS")
    in_degrees = clause.take("HOW_MUCH", value="degrees") or clause.has("UNIT")
    offered = [phrase.value for phrase in clause.setting.offered if phrase.kind == "CONDITION"]
    if clause.take("WHERE") and not (asked or ways or in_degrees):
        offers_ways = offered and all(rule.to == ME for rule in offered)
        require(
            clause.setting.supposed or clause.setting.compass or clause.has("VERSUS", "FROM") or offers_ways
        )
    else:
        require(asked or ways or in_degrees)
    named = [phrase.value for phrase in (asked, clause.take("DIRECTION")) if phrase and phrase.value]
    sense = clause.value("SENSE")
    form = form_of(ways) if ways else "degrees" if in_degrees or sense else named[0] if named else None
    form = _turning(clause) or form if form is None else (_turning(clause), form)[1]
    clause.allow("WHAT", "FIND", "'s")
    clause.take("RELATION", value="on") or clause.take("RELATION", value="inside") or clause.take(
        "RELATION", value="near"
    )
    if not clause.has("THING", "TO", "OF") and (point := clause.condition(*COMPASS_POINTS)):
        require(point.to == ME)
        return Direction(object=point.test, form=form or "eight", sense=sense)
    target = clause.place("THING") if clause.has("THING") else clause.place("TO", "OF", "FORMERLY", "ME")
    of = clause.place("FROM", "VERSUS", "OF", default=ME)
    require(target != of)
    return Direction(
        object=target, of=of, form=form or ("compass" if clause.setting.compass else "eight"), sense=sense
    )


def _turning(clause: Clause) -> DirectionForm | None:
    """ "Which way should I turn to face the door", "which way do I look for it"."""
    if not clause.has("TURN") or not (clause.has("FACE", "TO") or clause.has("SEE")):
        return None
    clause.allow("TURN", "ME", "MUST", "WILL", "to", "FACE", "SEE")
    return "side"


def heading(clause: Clause) -> Operation:
    if not clause.take("HEADING"):
        clause.need("ME")
        clause.need("FACE")
        require(clause.has("DIRECTION", "WAYS", "WHERE"))
    asked, ways = clause.take("DIRECTION", "WHERE"), clause.value("WAYS")
    clause.allow("WHAT")
    in_degrees = clause.has("UNIT") or (asked and asked.value == "degrees")
    return Direction(form="degrees" if in_degrees else form_of(ways) if ways else "compass")


def same_side(clause: Clause) -> Operation:
    clause.need("SAME_SIDE")
    clause.allow("WHAT", "as", "NUMBER")
    things = clause.mentions("and")
    require(len(things) > 1)
    return SameSide(objects=tuple(thing.description for thing in things))


def _dimension(asked: str, thing: Place) -> Dimension:
    noun = thing.noun if isinstance(thing, Description) else None
    if asked == "width" and noun and singulars(bare(noun).split()[-1]) & _WIDE_IN_FRONT:
        return "length"
    return "width" if asked == "depth" else asked  # type: ignore[return-value]


def size(clause: Clause) -> Operation:
    bound = clause.bound("m")
    if clause.take("HOW_LONG"):
        require(not clause.is_past)
        asked = "length"
    elif clause.has("EXTENT"):
        require(bound or clause.take("HOW_MUCH", value="m"))
        asked = clause.value("EXTENT")
    elif clause.take("OCCUPY"):
        clause.need("AREA")
        asked = "footprint"
    elif degree := clause.value("DEGREE"):
        clause.need("than")
        amount = clause.need("AMOUNT").value
        require(degree.by in ("height", "length", "width", "top", "volume") and amount.unit == "m")
        asked = "longest" if degree.by == "volume" else degree.by
        bound = Bound(test=">" if degree.descending else "<", value=amount.size)
    else:
        asked = clause.need("DIMENSION").value
        clause.take("HOW_MUCH", value="m")
    if asked in ("top", "height") and clause.take("OFF_FLOOR"):
        asked = "bottom"
    clause.allow("WHAT", "FIND", "'s", "HAVE")
    thing = clause.place("THING", "OF", "ME")
    require(thing != ME or asked in ("top", "bottom"))
    return Size(object=thing, dimension=_dimension(asked, thing), bound=bound)


def passage(clause: Clause) -> Operation:
    opening = clause.need("GAP", "CORRIDOR")
    asked = clause.take("DIMENSION", "HOW_MUCH")
    require(asked.value in ("width", "longest", "m") if asked else opening.kind == "GAP")
    clause.allow("WHAT", "FIND", "THERE", "of", "HERE", "EXTENT")
    if between := clause.condition("between"):
        return Passage(place=between.to, other=between.other)
    if near := clause.condition("near"):
        return Passage(place=near.to)
    return Passage(place="doorway" if "doorway" in opening.text else ME)


def fits(clause: Clause) -> Operation:
    if clause.take("ROOM_FOR"):
        clause.allow("THERE", "to", "FIT")
    elif not clause.take("FIT"):
        clause.need("CAN")
        clause.need("LEAVE")
    clause.allow("CAN", "WILL")
    size_m = []
    while amount := clause.value("AMOUNT"):
        require(amount.unit == "m" and clause.value("EXTENT", default="width") == "width" and not size_m)
        size_m.append(amount.size)
        clause.allow("a")
    clause.allow("ME" if clause.has("THING") else "")
    thing = clause.place("THING", "ME")
    require(
        not isinstance(thing, Description)
        or not thing.conditions
        or clause.has("CONDITION", "THROUGH", "through")
    )
    parts = {"size_m": tuple(size_m)} if size_m else {"object": thing}
    if clause.take("through"):
        opening = clause.take("GAP", "CORRIDOR")
        if not clause.has("CONDITION"):
            require(opening and "doorway" in opening.text)
            return Fits(way="through", target="doorway", **parts)
    if clause.has("THROUGH"):
        return Fits(way="through", target=clause.place("THROUGH"), **parts)
    if clause.has("GAP"):
        clause.take("RELATION", value="inside")
        clause.need("GAP")
    room = clause.condition("on", "inside", "under", "between")
    if room is None:
        raise Mismatch
    return Fits(way=room.test, target=room.to, other=room.other, **parts)
