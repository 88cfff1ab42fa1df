"""What one clause asks of the scene."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from chronostream_memory.graph import kinds
from chronostream_memory.graph.history import Past
from chronostream_memory.language.references import IT, THEM
from chronostream_memory.language.resolution.stacks import stacks
from chronostream_memory.language.setting import Embed
from chronostream_memory.language.wording import listed, sentence
from chronostream_memory.planning import layouts
from chronostream_memory.planning.arrangements import relations_of, restoring
from chronostream_memory.planning.bodies import Body, measured
from chronostream_memory.planning.goals import DeclinedError, GoalError, Step, UnboundError
from chronostream_memory.planning.instructions.declined import POURING
from chronostream_memory.planning.instructions.destinations import SAY_WHERE, TABLEWARE, Destinations
from chronostream_memory.planning.instructions.reference import (
    Binder,
    Discourse,
    by_color,
    is_table,
    is_tower,
)
from chronostream_memory.planning.instructions.syntax import (
    Back,
    Command,
    Destination,
    Free,
    Hold,
    LineUp,
    Put,
    Stack,
    Swap,
    Take,
    Things,
)
from chronostream_memory.planning.planner import RESTORE_TOLERANCE_M, Condition
from chronostream_memory.planning.workcell import Workcell

_POURED_FROM = ("bottle", "can", "kettle", "jug", "carton", "pitcher", "teapot")


@dataclass
class Reading:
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
    _taken: Take | None = None

    def __post_init__(self) -> None:
        self._binder = Binder(self.past, self.cell, self.discourse, self.embed)
        self._before = [condition for step in self.earlier for condition in step.conditions or ()]
        self._places = Destinations(self.text, self._binder, self._before)

    def follow(self, command: Command) -> None:
        self.in_hand = []
        match command:
            case Put():
                self._put(command)
            case Hold():
                self._hold(command)
            case LineUp():
                self._line_up(command)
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
        if any(condition.subject in condition.references for condition in self.conditions):
            raise UnboundError(f'"{self.text}" would put something on, in or by itself.')

    def unfinished(self) -> Step:
        """For things picked up that the next clause leaves in the hand."""
        assert self._taken is not None
        if self._taken.otherwise == "unclear":
            raise GoalError(
                f'"{self.text}" could say which thing to lift, or where it is to be. '
                'Say "pick up" or "put", or hold it "over" a thing or "at" a point.'
            )
        lying_out = [body for body in self.in_hand if not self._is_on_something(body)]
        if self._taken.otherwise == "hold" or (self._taken.otherwise == "either" and lying_out):
            return Step(self.text, tuple(Condition(body.id, "held") for body in self.in_hand))
        if lying_out:
            raise DeclinedError(
                f'"{self.text}" does not say where {listed(lying_out)} should go. {SAY_WHERE}'
            )
        return Step(self.text, tuple(self._places.aside(body) for body in self.in_hand))

    def _subjects(self, command: Command, unfit: Callable[[Body], bool] | None = None) -> list[Body]:
        if [each.description.noun for each in command.things] not in ([IT], [THEM]):
            self.discourse.in_order = len(command.things) > 1
            self.discourse.as_one = any(each.every and not each.description.noun for each in command.things)
        return self._binder.bodies(command.things, unfit=unfit, to_move=True)

    def _foreseen(self, things: Things) -> list[Body]:
        """What a later phrase of the clause will mean, as far as that can be told before its turn."""
        with contextlib.suppress(GoalError):
            if all(each.definite for each in things) and not by_color(things):
                return Binder(self.past, self.cell, copy.copy(self.discourse), self.embed).bodies(things)
        return []

    def _put(self, put: Put) -> None:
        place = put.place
        whole = place and place.relation not in ("table", "away") and not by_color(place.targets)
        if whole and is_tower(put.things) and not put.turnings:
            self._stack(Stack(put.things, "as_before", place))
            return
        there = self._foreseen(place.targets) if place else []
        # "Put a block in the tray" means one that is not there yet.
        named = subjects = self._subjects(put, lambda body: body in there or self._places.is_at(body, there))
        if place and place.targets and not by_color(place.targets) and not is_table(place.targets):
            targets = self._binder.bodies(place.targets, hollow=place.relation == "inside")
            # "Put the blocks on the red block" means the others.
            subjects = [body for body in named if body not in targets] or named
        self.conditions += self._places.place_all(subjects, place) if place else []
        self.conditions += [each for body in subjects for each in self._places.turned(body, put.turnings)]
        hidden = [
            self.cell.bodies[name]
            for condition in self.conditions
            if condition.relation == "covers"
            for name in condition.targets
        ]
        self.discourse.last = hidden or subjects

    def _hold(self, hold: Hold) -> None:
        bodies = self.discourse.last = self._subjects(hold)
        for body in bodies:
            self.conditions += [
                self._places.lifted(body, hold.place),
                *self._places.turned(body, hold.turnings),
            ]

    def _line_up(self, line: LineUp) -> None:
        bodies = self._subjects(line)
        if len(bodies) < 2:
            raise UnboundError(f'"{self.text}" names only {bodies[0]}, and a row needs two.')
        if line.order in ("by_size", "by_size_rising"):
            bodies = sorted(bodies, key=lambda body: body.box.volume_m3, reverse=line.order == "by_size")
        elif not self.discourse.in_order:
            bodies = layouts.left_to_right(self.cell, bodies)
        elif line.order == "downward":
            bodies = bodies[::-1]
        self.conditions += layouts.row(self.cell, bodies)
        self.discourse.last = bodies

    def _stack(self, stack: Stack) -> None:
        bodies = self._subjects(stack)
        if stack.place and (by_color(stack.place.targets) or stack.place.relation in ("under", "covers")):
            raise UnboundError(f'"{self.text}" does not give one place for the tower.')
        bodies = self._bottom_up(stack, bodies)
        if len(bodies) < 2 and not stack.place:
            raise UnboundError(f'"{self.text}" names only {bodies[0]}. Say what it is to go on.')
        if stack.place:
            self.conditions += self._places.placed(bodies[0], stack.place, alone=True)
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
        sources = self._foreseen(take.source)
        bodies = self._subjects(take, lambda body: bool(sources) and not self._places.is_at(body, sources))
        if take.source and not is_table(take.source):
            sources = self._binder.bodies(take.source)
            there = [body for body in bodies if self._places.is_at(body, sources)]
            is_counted = len(take.things) > 1 or take.things[0].number
            if not there or (there != bodies and is_counted):
                elsewhere = listed(body for body in bodies if body not in there)
                raise UnboundError(sentence(f"{elsewhere} is not on, in or over {listed(sources)}"))
            bodies = there
        self.in_hand, self._taken, self.discourse.last = bodies, take, bodies

    def _is_on_something(self, body: Body) -> bool:
        """Whether to put it down on the table would be to take it off, out or away."""
        assert self._taken is not None
        if is_table(self._taken.source):
            return False
        if sent := self._places.sent(body):
            below = [
                self.cell.bodies[name] for name in sent.targets if sent.relation in ("on", "inside", "covers")
            ]
        else:
            below = [*self.cell.supports(body), *self.cell.covered_by(body)]
        if sources := self._foreseen(self._taken.source):
            return not any(source.furniture for source in sources)
        return not all(other.furniture for other in below)

    def _free(self, free: Free) -> None:
        is_the_ground = is_table(free.things) and not self._places.tables(free.things)
        bodies = [] if is_the_ground else self._binder.bodies(free.things)
        kept = [*bodies, *self._foreseen(free.place.targets if free.place else ())]
        over = [
            other
            for other in self.cell.bodies.values()
            if other not in kept
            and (self._places.is_at(other, bodies) or (is_the_ground and self._lies_out(other)))
        ]
        if free.place is None and (is_the_ground or any(body.furniture for body in bodies)):
            raise DeclinedError(
                f'"{self.text}" does not say where the things should go. Say where, as in '
                '"clear the table into the bin".'
            )
        if not over and (free.place or free.verb == "empty"):
            self._check_seen_empty(bodies)
        # To clear a plate or a can that has nothing on it is to take it away.
        loose = [body for body in bodies if not _is_for_putting_things_on(body)]
        if loose and not over and not self.earlier and free.verb != "uncover":
            raise UnboundError(
                f"Nothing has been seen on {listed(loose)} to take off. To move it, say where to."
            )
        self.conditions += self._places.place_all(over, free.place or Destination("table"))
        self.discourse.last, self.discourse.open_ended = bodies, True

    def _lies_out(self, body: Body) -> bool:
        return not body.furniture and layouts.stands_on_the_ground(self.cell, body)

    def _check_seen_empty(self, bodies: Sequence[Body]) -> None:
        """What holds no object may still be full: of water, or of what its lid hides."""
        for body in bodies:
            if kinds.is_cup(body.thing.label) or kinds.noun(body.thing.label) in _POURED_FROM:
                raise DeclinedError(f"No object has been seen in {body}. {POURING}")
            if not (body.thing.basin_m or body.flat or body.furniture) and measured(body.thing):
                raise UnboundError(f"The inside of {body} has not been seen, and opening it is not possible.")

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
            raise GoalError(
                f'"{self.text}" does not say back to when. Say "as it was at the start", or name a mark.'
            )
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


def _is_for_putting_things_on(body: Body) -> bool:
    is_dish = kinds.noun(body.thing.label) in TABLEWARE or kinds.is_cup(body.thing.label)
    return bool(body.basin_m or body.flat or body.furniture) and not is_dish
