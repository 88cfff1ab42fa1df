"""Readings of direction."""

from collections.abc import Collection

from chronostream_memory.language.bearings import DirectionForm
from chronostream_memory.language.references import ME, Stood
from chronostream_memory.questions.language.clause import Clause, require
from chronostream_memory.questions.language.suppositions import COMPASS_POINTS
from chronostream_memory.questions.operations import Direction, Operation, SameSide, Sense

_SENSES: dict[str, Sense] = {"right": "clockwise", "left": "counterclockwise"}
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


def offered_form(clause: Clause) -> DirectionForm | None:
    """The coarsest set of directions that has all those that the question offers."""
    ways: Collection[str] | None = clause.value("WAYS")
    return next((form for form, own in _FORMS.items() if own.issuperset(ways)), "eight") if ways else None


def sense_of(clause: Clause) -> Sense | None:
    """Clockwise, or to the right."""
    side = clause.condition(*_SENSES)
    require(side is None or side.to == ME)
    return _SENSES[side.test] if side else clause.value("SENSE")


def direction(clause: Clause) -> Operation:
    asked = [phrase.value for _ in range(2) if (phrase := clause.take("DIRECTION"))]
    in_degrees = clause.take("HOW_MUCH", value="degrees") or clause.peek("UNIT", value="degrees")
    form = offered_form(clause) or ("degrees" if in_degrees else next(filter(None, asked), None))
    if _asks_how_to_turn(clause):
        form = form or ("degrees" if clause.take("HOW_MUCH", "DISTANCE") else "side" if asked else None)
    # Once a question has a standpoint of its own, "where" asks for a direction from it.
    is_relative = clause.take("WHERE") and (clause.supposed or clause.has("VERSUS", "FROM"))
    require(asked or form or is_relative)
    sense = sense_of(clause) if form == "degrees" or clause.has("SENSE") else None
    clause.allow("WHAT", "FIND", "'s")
    clause.allow_stranded()
    if not clause.has("THING", "TO", "OF") and (point := clause.condition(*COMPASS_POINTS)):
        require(point.to == ME)
        return Direction(object=point.test, form=form or "eight", sense=sense)
    target = clause.place("THING") if clause.has("THING") else clause.place("TO", "OF", "FORMERLY", "ME")
    of = clause.place("FROM", "VERSUS", "OF", default=ME)
    clause.take("TO", value=ME)
    # "Compared to turn 2" is a time, and "from where I was at turn 2" a place.
    require(target != of and not (isinstance(of, Stood) and clause.said("VERSUS")))
    usual: DirectionForm = "degrees" if sense else "compass" if clause.compass else "eight"
    return Direction(object=target, of=of, form=form or usual, sense=sense)


def _asks_how_to_turn(clause: Clause) -> bool:
    """As in "which way should I turn to face the door"."""
    if not clause.has("TURN") or not clause.has("MUST", "WILL", "FACE") or clause.is_past:
        return False
    clause.allow("TURN", "ME", "MUST", "WILL", "to", "FACE", "SEE")
    return True


def heading(clause: Clause) -> Operation:
    require(clause.take("HEADING") or (clause.mine("FACE") and clause.has("DIRECTION", "WAYS", "WHERE")))
    asked = clause.value("DIRECTION", "WHERE")
    clause.allow("WHAT")
    clause.allow_stranded()
    in_degrees = clause.has("UNIT") or asked == "degrees"
    return Direction(form="degrees" if in_degrees else offered_form(clause) or "compass")


def same_side(clause: Clause) -> Operation:
    clause.need("SAME_SIDE")
    clause.allow("WHAT")
    if clause.take("NUMBER", value=2):
        clause.allow("of")
    things = [clause.mention(), clause.mention()] if clause.take("as") else clause.mentions("and")
    require(len(things) > 1)
    return SameSide(objects=tuple(thing.description for thing in things))
