"""What each clause asks of the scene, and how the clauses fall into steps."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from chronostream_memory.graph.history import Past
from chronostream_memory.planning.arrangements import relations_of, restoring
from chronostream_memory.planning.conditions import SIDES, describe, directive_for, viewer_heading_rad
from chronostream_memory.planning.goals import GoalError, Step, UnboundError
from chronostream_memory.planning.instructions.grammar import parse
from chronostream_memory.planning.instructions.reference import Mentions, Resolver, is_table
from chronostream_memory.planning.instructions.syntax import (
    Back,
    Clause,
    Command,
    Free,
    Noun,
    Place,
    Pronoun,
    Put,
    Stack,
    Swap,
    Take,
    Tower,
)
from chronostream_memory.planning.planner import RESTORE_TOLERANCE_M, Condition, Placing
from chronostream_memory.planning.workcell import Body, Workcell, listed
from chronostream_memory.questions.language.names import Names


def compile_instruction(
    text: str, past: Past, scene: Workcell, earlier: Sequence[Step] = (), asked_t: float | None = None
) -> list[Step]:
    """`earlier` are the steps of the same task that come before it. "Back" means as at `asked_t`, or now."""
    steps: list[Step] = []
    mentions = Mentions()
    lifted: _Reading | None = None
    for clause in parse(text, Names.of(past.now)):
        reading = _choose(clause, past, scene, [*earlier, *steps], mentions, asked_t)
        mentions = reading.mentions
        if lifted and not {body.id for body in lifted.in_hand} <= {
            wish.subject for wish in reading.conditions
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
    building = all(wish.relation in ("on", "inside") and not wish.position for wish in (*first, *second))
    return building and not {wish.subject for wish in first} & {wish.subject for wish in second}


def _left_in_place(steps: Sequence[Step], conditions: Sequence[Condition]) -> list[Condition]:
    """What has just been put somewhere is to be hidden there, and not wherever a cover fits best."""
    moved = {wish.subject for wish in conditions}
    hidden = {name for wish in conditions if wish.relation == "covers" for name in wish.targets} - moved
    before = (steps[-1].conditions or ()) if steps else ()
    return [
        wish
        for wish in before
        if wish.subject in hidden and wish.relation == "on" and moved.isdisjoint(wish.targets)
    ]


def _choose(
    clause: Clause,
    past: Past,
    scene: Workcell,
    earlier: Sequence[Step],
    mentions: Mentions,
    asked_t: float | None,
) -> "_Reading":
    """The one meaning that the scene allows."""
    meanings: dict[frozenset[Condition], _Reading] = {}
    errors = []
    for commands in clause.readings:
        reading = _Reading(clause.text, past, scene, earlier, mentions.copy(), asked_t)
        try:
            for command in commands:
                reading.follow(command)
        except GoalError as error:
            errors.append(error)
        else:
            meanings.setdefault(frozenset(reading.conditions), reading)
    if not meanings:
        raise min(
            errors, key=lambda error: "Nothing called" in str(error) or "fits the instruction" in str(error)
        )
    if len(meanings) > 1:
        ways = (
            listed(describe(past.now, directive_for(wish)) for wish in r.conditions)
            for r in meanings.values()
            if r.conditions
        )
        raise UnboundError(f'"{clause.text}" is ambiguous: it could mean {"; or ".join(ways)}. Reword it.')
    return next(iter(meanings.values()))


@dataclass
class _Reading:
    text: str
    past: Past
    scene: Workcell
    earlier: Sequence[Step]
    mentions: Mentions
    asked_t: float | None
    conditions: list[Condition] = field(default_factory=list)
    in_hand: list[Body] = field(default_factory=list)
    """Picked up, with the next clause perhaps to say where they go."""
    may_go_anywhere: bool = False

    def __post_init__(self) -> None:
        self._resolver = Resolver(self.past, self.scene, self.mentions)
        self._before = [wish for step in self.earlier for wish in step.conditions or ()]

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
        if any(wish.subject in wish.targets for wish in self.conditions):
            raise UnboundError(f'"{self.text}" would put something on, in or by itself.')

    def put_down(self) -> Step:
        if not self.may_go_anywhere:
            raise GoalError(
                f'"{self.text}" does not say where it is to go. One action both picks and places.'
            )
        return Step(self.text, tuple(self._aside(body) for body in self.in_hand))

    def _subjects(self, command: Command) -> list[Body]:
        if command.things != (Pronoun(plural=True),):
            self.mentions.in_order = len(command.things) > 1
        return self._resolver.things(command.things)

    def _put(self, put: Put) -> None:
        if (
            put.things == (Tower(),)
            and put.place.relation in ("on", "to", "inside")
            and not _by_color(put.place)
        ):
            self._stack(Stack(put.things, "as_before", put.place))
            return
        named = self._subjects(put)
        subjects = named
        if put.place.targets and not _by_color(put.place) and not is_table(put.place.targets):
            targets = self._resolver.things(put.place.targets, hollow=put.place.relation == "inside")
            # "Put the blocks on the red block" means the others.
            subjects = [body for body in named if body not in targets] or named
        for body in subjects:
            self.conditions += self._placed(body, put.place, alone=len(subjects) == 1)
        hidden = [
            self.scene.bodies[name]
            for wish in self.conditions
            if wish.relation == "covers"
            for name in wish.targets
        ]
        self.mentions.last = hidden or subjects

    def _placed(self, body: Body, place: Place, *, alone: bool) -> list[Condition]:
        relation = place.relation
        if relation == "table" or (relation in ("on", "to") and is_table(place.targets)):
            return [Condition(body.id, "aside")]
        if relation == "aside":
            return [self._aside(body)]
        if not place.targets:
            targets = self._hidden_by(body)
            if not targets:
                raise GoalError(f'"{self.text}" does not say to that side of what. Name an object.')
        elif place.targets == (Tower(),):
            tower = [other for other in self._resolver.tower() if other is not body]
            targets = tower[-1:] if relation in ("on", "to") else tower[:1]
        else:
            targets = self._resolver.things(place.targets, hollow=relation == "inside", color_of=body)
        if relation == "under":
            if len(targets) > 1:
                raise UnboundError(f'"{self.text}" names several covers. Name one.')
            return [Condition(targets[0].id, "covers", (body.id,))]
        if len(targets) > 1 and (
            relation in ("inside", "to") or (relation == "on" and (len(targets) > 2 or not alone))
        ):
            raise UnboundError(f'"{self.text}" does not say which of {listed(targets)} {body} should go to.')
        placing: Placing = ("inside" if targets[0].basin_m else "on") if relation == "to" else relation
        self.mentions.restacked |= placing == "on" and not (targets[0].flat or targets[0].basin_m)
        facing = viewer_heading_rad(self.scene.now) if placing in SIDES else 0.0
        return [Condition(body.id, placing, (target.id,), heading_rad=facing) for target in targets]

    def _stack(self, stack: Stack) -> None:
        bodies = self._subjects(stack)
        if stack.place and (_by_color(stack.place) or stack.place.relation in ("under", "covers")):
            raise UnboundError(f'"{self.text}" does not give one place for the tower.')
        bodies = self._bottom_up(stack, bodies)
        if len(bodies) < 2 and not stack.place:
            raise UnboundError(f'"{self.text}" names only {bodies[0]}. Say what it is to go on.')
        if stack.place:
            self.conditions += self._placed(bodies[0], stack.place, alone=True)
        self.conditions += [
            Condition(upper.id, "on", (lower.id,)) for lower, upper in itertools.pairwise(bodies)
        ]
        self.mentions.last, self.mentions.restacked = bodies, True

    def _bottom_up(self, stack: Stack, bodies: list[Body]) -> list[Body]:
        order = stack.order
        if order == "as_before" or (order in (None, "reversed") and not self.mentions.in_order):
            with contextlib.suppress(UnboundError):
                if len(tower := self._resolver.tower(bodies)) == len(bodies):
                    return tower[::-1] if order == "reversed" else tower
            if order:
                raise UnboundError(f'"{self.text}" speaks of an order, and they did not stand in one tower.')
            order = "by_size"  # Any order would meet the goal, and this is the steadiest.
        if order == "by_size":
            return sorted(bodies, key=lambda body: -body.box.width_m * body.box.length_m)
        return bodies[::-1] if order in ("downward", "reversed") else bodies

    def _take(self, take: Take) -> None:
        bodies = self._subjects(take)
        if take.source and not is_table(take.source):
            sources = self._resolver.things(take.source)
            there = [body for body in bodies if self._is_at(body, sources)]
            if not there or (there != bodies and len(take.things) > 1):
                elsewhere = listed(body for body in bodies if body not in there).capitalize()
                raise UnboundError(f"{elsewhere} is not on, in or over {listed(sources)}.")
            bodies = there
        self.in_hand, self.may_go_anywhere, self.mentions.last = bodies, take.to_table, bodies

    def _is_at(self, body: Body, sources: Sequence[Body]) -> bool:
        if sent := [wish for wish in self._before if wish.subject == body.id]:
            return any(source.id in sent[-1].targets for source in sources)
        return any(
            source in (*self.scene.column_under(body)[1:], *self.scene.covered_by(body)) for source in sources
        )

    def _free(self, free: Free) -> None:
        bodies = self.mentions.last = self._resolver.things(free.things)
        over = [
            other
            for other in self.scene.bodies.values()
            if other not in bodies and self._is_at(other, bodies)
        ]
        self.conditions += [Condition(other.id, "aside") for other in over]

    def _swap(self, swap: Swap) -> None:
        pair = self.mentions.last = self._subjects(swap)
        if len(pair) != 2 or any(wish.subject in (pair[0].id, pair[1].id) for wish in self._before):
            raise UnboundError(f'"{self.text}" needs two objects that the task has not yet moved.')
        ids = {name: name for name in self.scene.bodies} | {pair[0].id: pair[1].id, pair[1].id: pair[0].id}
        for body in dict.fromkeys([*pair, *self.scene.pile_on(pair[0]), *self.scene.pile_on(pair[1])]):
            height_m = self.scene.bodies[ids[body.id]].box.height_m
            position = (*body.box.center[:2], self.scene.foot_m(body) + height_m / 2)
            for wish in relations_of(self.scene, body, ids):
                self.conditions.append(replace(wish, position=position) if wish.relation == "at" else wish)

    def _back(self, back: Back) -> None:
        now = self.past.now
        if back.mark is None and not self.earlier:
            raise GoalError(f'"{self.text}" does not say back to when. Name a mark, or use a `restore` goal.')
        begun_t = now.as_of if self.asked_t is None else self.asked_t
        t = begun_t if back.mark is None else now.marks.get(back.mark, now.started)
        assert t is not None
        everything = back.things in ((), (Noun("objects", count="all"),))
        bodies = [] if everything else self._subjects(back)
        self.conditions += restoring(
            self.past,
            t,
            None if everything else [b.id for b in bodies],
            RESTORE_TOLERANCE_M,
            latecomers=back.mark is None,
        )
        self.mentions.last, self.mentions.restacked = bodies, not everything and self.mentions.restacked

    def _aside(self, body: Body) -> Condition:
        """Off whatever it is on, and away from where it stands."""
        moved = any(wish.subject == body.id for wish in self._before)
        return Condition(body.id, "aside", position=None if moved else body.box.center)

    def _hidden_by(self, cover: Body) -> list[Body]:
        return [other for other in self.scene.bodies.values() if self._covers(cover, other)][:1]

    def _covers(self, cover: Body, other: Body) -> bool:
        sent = [wish for wish in self._before if wish.subject == cover.id]
        return (
            (sent[-1].relation == "covers" and other.id in sent[-1].targets)
            if sent
            else other in self.scene.covered_by(cover)
        )


def _by_color(place: Place) -> bool:
    return any(isinstance(target, Noun) and target.matching for target in place.targets)
