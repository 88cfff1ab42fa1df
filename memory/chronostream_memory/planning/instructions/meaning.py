"""What each clause asks of the scene, and how the clauses fall into steps."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from chronostream_memory.graph.history import Past
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.references import THEM
from chronostream_memory.language.resolution.stacks import stacks
from chronostream_memory.language.setting import Embed
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.arrangements import relations_of, restoring
from chronostream_memory.planning.conditions import SIDES, describe, directive_for, viewer_heading_rad
from chronostream_memory.planning.goals import GoalError, Step, UnboundError, UnseenError
from chronostream_memory.planning.instructions.grammar import parse
from chronostream_memory.planning.instructions.reference import (
    Binder,
    Discourse,
    by_color,
    is_table,
    is_tower,
)
from chronostream_memory.planning.instructions.syntax import (
    Back,
    Clause,
    Command,
    Destination,
    Free,
    Put,
    Stack,
    Swap,
    Take,
)
from chronostream_memory.planning.planner import RESTORE_TOLERANCE_M, Condition, Placing
from chronostream_memory.planning.workcell import Body, Workcell


def compile_instruction(
    text: str,
    past: Past,
    cell: Workcell,
    earlier: Sequence[Step] = (),
    asked_t: float | None = None,
    embed: Embed | None = None,
) -> list[Step]:
    """`earlier` are the steps of the same task that come before it. "Back" means as at `asked_t`, or now."""
    steps: list[Step] = []
    discourse = Discourse()
    lifted: _Reading | None = None
    for clause in parse(text, Names.of(past.now)):
        reading = _choose(clause, past, cell, [*earlier, *steps], discourse, asked_t, embed)
        discourse = reading.discourse
        if lifted and not {body.id for body in lifted.in_hand} <= {
            condition.subject for condition in reading.conditions
        }:
            steps.append(lifted.put_down())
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
    return [*steps, lifted.put_down()] if lifted else steps


def _go_together(first: Sequence[Condition], second: Sequence[Condition]) -> bool:
    """So that "put A on B and put B on C" is one tower, and not A on B for a while."""
    building = all(
        condition.relation in ("on", "inside") and not condition.position for condition in (*first, *second)
    )
    return building and not {condition.subject for condition in first} & {
        condition.subject for condition in second
    }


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
) -> "_Reading":
    """The one meaning that the scene allows."""
    meanings: dict[frozenset[Condition], _Reading] = {}
    errors = []
    for commands in clause.readings:
        reading = _Reading(clause.text, past, cell, earlier, copy.copy(discourse), asked_t, embed)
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


@dataclass
class _Reading:
    text: str
    past: Past
    cell: Workcell
    earlier: Sequence[Step]
    discourse: Discourse
    asked_t: float | None
    embed: Embed | None
    conditions: list[Condition] = field(default_factory=list)
    in_hand: list[Body] = field(default_factory=list)
    """Picked up, with the next clause perhaps to say where they go."""
    may_go_anywhere: bool = False

    def __post_init__(self) -> None:
        self._binder = Binder(self.past, self.cell, self.discourse, self.embed)
        self._before = [condition for step in self.earlier for condition in step.conditions or ()]

    def follow(self, command: Command) -> None:
        self.in_hand = []
        match command:
            case Put():
                self._put(command)
            case Stack():
                self._stack(command)
            case Take():
                self._take(command)
            case Free():
                self._free(command)
            case Swap():
                self._swap(command)
            case Back():
                self._back(command)
        if any(condition.subject in condition.targets for condition in self.conditions):
            raise UnboundError(f'"{self.text}" would put something on, in or by itself.')

    def put_down(self) -> Step:
        if not self.may_go_anywhere:
            raise GoalError(
                f'"{self.text}" does not say where it is to go. One action both picks and places.'
            )
        return Step(self.text, tuple(self._aside(body) for body in self.in_hand))

    def _subjects(self, command: Command) -> list[Body]:
        if [each.description.noun for each in command.things] != [THEM]:
            self.discourse.in_order = len(command.things) > 1
        return self._binder.bodies(command.things)

    def _put(self, put: Put) -> None:
        if (
            is_tower(put.things)
            and put.place.relation in ("on", "to", "inside")
            and not by_color(put.place.targets)
        ):
            self._stack(Stack(put.things, "as_before", put.place))
            return
        named = self._subjects(put)
        subjects = named
        if put.place.targets and not by_color(put.place.targets) and not is_table(put.place.targets):
            targets = self._binder.bodies(put.place.targets, hollow=put.place.relation == "inside")
            # "Put the blocks on the red block" means the others.
            subjects = [body for body in named if body not in targets] or named
        for body in subjects:
            self.conditions += self._placed(body, put.place, alone=len(subjects) == 1)
        hidden = [
            self.cell.bodies[name]
            for condition in self.conditions
            if condition.relation == "covers"
            for name in condition.targets
        ]
        self.discourse.last = hidden or subjects

    def _placed(self, body: Body, place: Destination, *, alone: bool) -> list[Condition]:
        relation = place.relation
        if relation == "table" or (relation in ("on", "to") and is_table(place.targets)):
            return [Condition(body.id, "aside")]
        if relation == "aside":
            return [self._aside(body)]
        if not place.targets:
            targets = self._hidden_by(body)
            if not targets:
                raise GoalError(f'"{self.text}" does not say to that side of what. Name an object.')
        elif is_tower(place.targets):
            tower = [other for other in self._binder.bodies(place.targets) if other is not body]
            targets = tower[-1:] if relation in ("on", "to") else tower[:1]
        else:
            targets = self._binder.bodies(place.targets, hollow=relation == "inside", load=body)
        if relation == "under":
            if len(targets) > 1:
                raise UnboundError(f'"{self.text}" names several covers. Name one.')
            return [Condition(targets[0].id, "covers", (body.id,))]
        if len(targets) > 1 and (
            relation in ("inside", "to") or (relation == "on" and (len(targets) > 2 or not alone))
        ):
            raise UnboundError(f'"{self.text}" does not say which of {listed(targets)} {body} should go to.')
        placing: Placing = ("inside" if targets[0].basin_m else "on") if relation == "to" else relation
        self.discourse.restacked |= placing == "on" and not (targets[0].flat or targets[0].basin_m)
        facing = viewer_heading_rad(self.cell.now) if placing in SIDES else 0.0
        return [Condition(body.id, placing, (target.id,), heading_rad=facing) for target in targets]

    def _stack(self, stack: Stack) -> None:
        bodies = self._subjects(stack)
        if stack.place and (by_color(stack.place.targets) or stack.place.relation in ("under", "covers")):
            raise UnboundError(f'"{self.text}" does not give one place for the tower.')
        bodies = self._bottom_up(stack, bodies)
        if len(bodies) < 2 and not stack.place:
            raise UnboundError(f'"{self.text}" names only {bodies[0]}. Say what it is to go on.')
        if stack.place:
            self.conditions += self._placed(bodies[0], stack.place, alone=True)
        self.conditions += [
            Condition(upper.id, "on", (lower.id,)) for lower, upper in itertools.pairwise(bodies)
        ]
        self.discourse.last, self.discourse.restacked = bodies, True

    def _bottom_up(self, stack: Stack, bodies: list[Body]) -> list[Body]:
        order = stack.order
        if order == "as_before" or (order in (None, "reversed") and not self.discourse.in_order):
            by_id = {body.id: body for body in bodies}
            for tower in stacks([body.thing for body in bodies]):
                if len(tower) == len(bodies):
                    return [by_id[thing.id] for thing in (tower[::-1] if order == "reversed" else tower)]
            if order:
                raise UnboundError(f'"{self.text}" speaks of an order, and they did not stand in one tower.')
            order = "by_size"  # Any order would meet the goal, and this is the steadiest.
        if order == "by_size":
            return sorted(bodies, key=lambda body: -body.box.width_m * body.box.length_m)
        return bodies[::-1] if order in ("downward", "reversed") else bodies

    def _take(self, take: Take) -> None:
        bodies = self._subjects(take)
        if take.source and not is_table(take.source):
            sources = self._binder.bodies(take.source)
            there = [body for body in bodies if self._is_at(body, sources)]
            if not there or (there != bodies and len(take.things) > 1):
                elsewhere = listed(body for body in bodies if body not in there).capitalize()
                raise UnboundError(f"{elsewhere} is not on, in or over {listed(sources)}.")
            bodies = there
        self.in_hand, self.may_go_anywhere, self.discourse.last = bodies, take.to_table, bodies

    def _is_at(self, body: Body, sources: Sequence[Body]) -> bool:
        if sent := [condition for condition in self._before if condition.subject == body.id]:
            return any(source.id in sent[-1].targets for source in sources)
        return any(
            source in (*self.cell.column_under(body)[1:], *self.cell.covered_by(body)) for source in sources
        )

    def _free(self, free: Free) -> None:
        bodies = self.discourse.last = self._binder.bodies(free.things)
        over = [
            other for other in self.cell.bodies.values() if other not in bodies and self._is_at(other, bodies)
        ]
        self.conditions += [Condition(other.id, "aside") for other in over]

    def _swap(self, swap: Swap) -> None:
        pair = self.discourse.last = self._subjects(swap)
        if len(pair) != 2 or any(condition.subject in (pair[0].id, pair[1].id) for condition in self._before):
            raise UnboundError(f'"{self.text}" needs two objects that the task has not yet moved.')
        ids = {name: name for name in self.cell.bodies} | {pair[0].id: pair[1].id, pair[1].id: pair[0].id}
        for body in dict.fromkeys([*pair, *self.cell.pile_on(pair[0]), *self.cell.pile_on(pair[1])]):
            height_m = self.cell.bodies[ids[body.id]].box.height_m
            position = (*body.box.center[:2], self.cell.foot_m(body) + height_m / 2)
            for condition in relations_of(self.cell, body, ids):
                self.conditions.append(
                    replace(condition, position=position) if condition.relation == "at" else condition
                )

    def _back(self, back: Back) -> None:
        now = self.past.now
        if back.mark is None and not self.earlier:
            raise GoalError(f'"{self.text}" does not say back to when. Name a mark, or use a `restore` goal.')
        begun_t = now.as_of if self.asked_t is None else self.asked_t
        t = begun_t if back.mark is None else now.marks.get(back.mark, now.started)
        assert t is not None
        everything = all(each.every and each.is_anything for each in back.things)
        bodies = [] if everything else self._subjects(back)
        self.conditions += restoring(
            self.past,
            t,
            None if everything else [b.id for b in bodies],
            RESTORE_TOLERANCE_M,
            latecomers=back.mark is None,
        )
        self.discourse.last, self.discourse.restacked = bodies, not everything and self.discourse.restacked

    def _aside(self, body: Body) -> Condition:
        """Off whatever it is on, and away from where it stands."""
        moved = any(condition.subject == body.id for condition in self._before)
        return Condition(body.id, "aside", position=None if moved else body.box.center)

    def _hidden_by(self, cover: Body) -> list[Body]:
        return [other for other in self.cell.bodies.values() if self._covers(cover, other)][:1]

    def _covers(self, cover: Body, other: Body) -> bool:
        sent = [condition for condition in self._before if condition.subject == cover.id]
        return (
            (sent[-1].relation == "covers" and other.id in sent[-1].targets)
            if sent
            else other in self.cell.covered_by(cover)
        )
