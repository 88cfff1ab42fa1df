"""What a clause says of its subject, as conditions on it."""

from chronostream_memory.language.bearings import ANGLES_DEG
from chronostream_memory.language.grammar.attachment import INVERSES, negated
from chronostream_memory.language.grammar.things import ANY, Mention
from chronostream_memory.language.names import bare, singulars
from chronostream_memory.language.nouns import KINDS
from chronostream_memory.language.references import Condition, Description, Placement
from chronostream_memory.questions.language.clause import Clause, Mismatch, require

OF_HISTORY = ("seen", "new", "moved")

_STOPPED = Condition(test="moving", negated=True)
_CONTAINERS = {*KINDS["container"], "drawer", "bag", "backpack", "bucket", "crate", "sink", "can", "cabinet"}


def predicates(clause: Clause) -> list[Condition]:
    conditions = _of_verb(clause)
    moves = any(rule.test in ("moved", "moving") for rule in conditions)
    while rule := clause.value("CONDITION"):
        # "Moving left" is the way it goes, and not the side it is on.
        require(not (moves and rule.test in ANGLES_DEG))
        conditions.append(rule)
    for _ in conditions[1:]:
        clause.take("and", "but")
    if len(conditions) == 1 and clause.take("NOT"):
        conditions = [negated(conditions[0])]
    if any(rule.test in (*OF_HISTORY, "missing") for rule in conditions):
        clause.allow("HAVE", "been", "get")
    if conditions == [_STOPPED]:
        clause.allow("HAVE")
    if not any(rule.negated for rule in conditions):
        clause.allow("STILL")
    return conditions


def dated(clause: Clause, conditions: list[Condition]) -> tuple[Condition, ...]:
    """Gives the clause's "since" to the conditions that look back."""
    if not any(rule.test in OF_HISTORY for rule in conditions):
        return tuple(conditions)
    since = {"since": clause.since()}
    # What has not been seen yet is not in the memory of that moment, so the answer would always be none.
    is_unseen = any(rule.negated and rule.test in ("seen", "new") for rule in conditions)
    require(since["since"] is not None or not (is_unseen and clause.said("SEE")))
    # Everything was new once.
    require(
        since["since"] is not None or clause.said("SEE") or all(rule.test != "new" for rule in conditions)
    )
    return tuple(dict.fromkeys(r.model_copy(update=since) if r.test in OF_HISTORY else r for r in conditions))


def _of_verb(clause: Clause) -> list[Condition]:
    if see := clause.sight():
        if see.value == "first" or (clause.has("DURING", "SINCE") and clause.has("FIRST")):
            require(not clause.has("AT"))
            if clause.has("DURING", "SINCE"):
                clause.allow("FIRST")
            return [Condition(test="new")]
        if (clause.has("AT") and not clause.has("HAVE")) or (see.value == "present" and not clause.is_past):
            clause.allow("CAN")
            return [Condition(test="in_view")]
        clause.allow("EARLIER")
        return [Condition(test="seen")]
    if clause.mine("REACH"):
        clause.need("CAN")
        return [Condition(test="in_reach")]
    if clause.mine("HOLD"):
        return [Condition(test="held")]
    if clause.mine("FACE"):
        return [Condition(test="front"), Condition(test="in_view")]
    if clause.take("MOVE", value="displacement"):
        require(clause.is_past or not clause.said("DO"))
        clause.allow("SOMEONE")
        return [Condition(test="moved")]
    return [Condition(test="moving")] if clause.take("MOVING") else []


def qualified(clause: Clause, subject: Mention) -> Description:
    """The subject, narrowed by whatever the clause says of it."""
    said = predicates(clause)
    require(subject.description.pick is None or not said)
    parts: dict[str, object] = {"conditions": dated(clause, [*subject.description.conditions, *said])}
    if clause.has("COLOR") and subject.description.color is None:
        parts["color"] = clause.value("COLOR")
    if clause.has("BESIDES"):
        clause.allow("else")
        parts["besides"] = (clause.thing("BESIDES"),)
    if clause.mine("KNOW", "HAVE") or clause.take("KNOW") or (clause.has("ME") and clause.take("HAVE")):
        clause.allow("ME", "HAVE", "EVER", "get")
    clause.allow("THERE", "ANYWHERE", "HERE")
    return subject.description.model_copy(update=parts)


def one_of(things: list[Mention]) -> Mention:
    """Whichever of several things; with none, anything."""
    if len(things) < 2:
        return things[0] if things else ANY
    return ANY.narrowed(among=tuple(thing.description for thing in things))


def holding(holder: Description) -> Placement:
    """How a thing holds others, where the question does not say."""
    head = bare(holder.noun or "thing").split()[-1]
    return "inside" if singulars(head) & _CONTAINERS else "on"


def possession(clause: Clause, holder: Description) -> Condition:
    """What the holder has, in "which box has the ball in it"."""
    clause.need("HAVE")
    load = clause.thing("THING")
    if not load.conditions:
        return Condition(test=INVERSES[holding(holder)], to=load)
    *others, last = load.conditions
    if last.to not in (holder, load.model_copy(update={"conditions": ()})) or last.test not in INVERSES:
        raise Mismatch
    require(not last.negated)
    return Condition(test=INVERSES[last.test], to=load.model_copy(update={"conditions": tuple(others)}))
