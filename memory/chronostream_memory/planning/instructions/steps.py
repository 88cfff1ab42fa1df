"""How an instruction's clauses fall into steps."""

import copy
from collections.abc import Sequence

from msgspec.structs import replace

from chronostream_memory.graph.history import Past
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.setting import Embed
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.conditions import describe, directive_for
from chronostream_memory.planning.goals import GoalError, Instruction, Step, UnboundError, UnseenError
from chronostream_memory.planning.instructions.grammar import parse
from chronostream_memory.planning.instructions.meaning import Reading
from chronostream_memory.planning.instructions.reference import Discourse
from chronostream_memory.planning.instructions.syntax import Clause
from chronostream_memory.planning.planner import ATTITUDES, Condition
from chronostream_memory.planning.workcell import Workcell


def compile_instruction(
    text: str,
    past: Past,
    cell: Workcell,
    earlier: Sequence[Step] = (),
    asked_t: float | None = None,
    embed: Embed | None = None,
    first_seen: Snapshot | None = None,
) -> list[Step]:
    """`earlier` are the steps of the same task that come before it. "Back" means as at `asked_t`, or now.

    What `first_seen` lacks can be meant only as one of "all" or "the blocks".
    """
    steps: list[Step] = []
    in_hand = [body for body in cell.bodies.values() if body.thing.state == "held"]
    discourse = Discourse(in_hand, first_seen=first_seen)
    lifted: Reading | None = None
    for clause in parse(text, Names.of(past.now)):
        reading = _choose(clause, past, cell, [*earlier, *steps], discourse, asked_t, embed)
        discourse = reading.discourse
        if lifted and not _carries_on(lifted, reading):
            steps.append(lifted.unfinished())
        lifted = reading if reading.in_hand else None
        if lifted:
            continue
        if steps and not clause.after and _go_together(steps[-1].conditions or (), reading.conditions):
            last = steps.pop()
            steps.append(
                Step(f"{last.wording} and {clause.text}", (*(last.conditions or ()), *reading.conditions))
            )
        else:
            steps.append(Step(clause.text, (*_left_in_place(steps, reading.conditions), *reading.conditions)))
    steps += [lifted.unfinished()] if lifted else []
    if not discourse.open_ended:
        return steps
    return [replace(step, open_ended=Instruction(text), nth=nth) for nth, step in enumerate(steps)]


def _carries_on(lifted: Reading, reading: Reading) -> bool:
    """Whether a clause says what becomes of all that was picked up. "Everything" takes in where it goes."""
    taken = {body.id for body in lifted.in_hand}
    told = {each.subject for each in reading.conditions} | {body.id for body in reading.in_hand}
    targets = {name for each in reading.conditions for name in each.targets}
    return bool(taken & told) and taken <= told | targets


def _go_together(first: Sequence[Condition], second: Sequence[Condition]) -> bool:
    """So that "put A on B and put B on C" is one tower, and not A on B for a while."""
    passing = any(each.relation in ("aside", "covers", "held") or each.stood for each in (*first, *second))
    moved = {each.subject for each in second if each.relation not in ATTITUDES}
    # "Put A left of B and move B" means left of where B stood.
    passing |= any(each.relation not in ("on", "inside") and moved & set(each.references) for each in first)
    return not passing and set(map(_settles, first)).isdisjoint(map(_settles, second))


def _settles(condition: Condition) -> tuple[str, str]:
    """A thing has one place, one way up and one heading."""
    relation = condition.relation
    return (
        condition.subject,
        relation if relation == "facing" else "way up" if relation in ATTITUDES else "place",
    )


def _left_in_place(steps: Sequence[Step], conditions: Sequence[Condition]) -> list[Condition]:
    """What has just been put somewhere is to be hidden there, and not wherever a cover fits best."""
    moved = {condition.subject for condition in conditions}
    hidden = {
        name for condition in conditions if condition.relation == "covers" for name in condition.targets
    } - moved
    before = (steps[-1].conditions or ()) if steps else ()
    return [
        condition
        for condition in before
        if condition.subject in hidden and condition.relation == "on" and moved.isdisjoint(condition.targets)
    ]


def _choose(
    clause: Clause,
    past: Past,
    cell: Workcell,
    earlier: Sequence[Step],
    discourse: Discourse,
    asked_t: float | None,
    embed: Embed | None,
) -> Reading:
    """The one meaning that the scene allows."""
    meanings: dict[frozenset[Condition], Reading] = {}
    errors = []
    for commands in clause.readings:
        reading = Reading(clause.text, past, cell, earlier, copy.copy(discourse), asked_t, embed)
        try:
            for command in commands:
                reading.follow(command)
        except GoalError as error:
            errors.append(error)
        else:
            meanings.setdefault(frozenset(reading.conditions), reading)
    if not meanings:
        # A reading whose things are all there, and that fails for another reason, is the likelier one.
        raise min(errors, key=lambda error: isinstance(error, UnseenError))
    if len(meanings) > 1:
        ways = (
            listed(describe(past.now, directive_for(condition)) for condition in r.conditions)
            for r in meanings.values()
            if r.conditions
        )
        raise UnboundError(f'"{clause.text}" is ambiguous: it could mean {"; or ".join(ways)}. Reword it.')
    return next(iter(meanings.values()))
