"""The planner that needs no model: a depth-first search back from the goal, guided by the verifier.

It gives only the first move and starts afresh from each observation, so a slip or a shove is no special case.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.footprints import as_rows, level_gaps_m
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.conditions import SIDES, describe, directive_for, holds
from chronostream_memory.planning.grasping import check_fits_hand
from chronostream_memory.planning.hands import palm_half_width_m
from chronostream_memory.planning.placement import check_shapes, resting_places
from chronostream_memory.planning.planner import ATTITUDES, Condition, Directive, Refusal, Situation, Verdict
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.verifier import Move, Verifier, present
from chronostream_memory.planning.workcell import Workcell

MAX_DIRECTIVES_TRIED = 200
LEAST_SHIFT_M = 0.012
_FIXED = ("covers", "on", "inside", "at")
_PRECEDENCE = ("held", *_FIXED, "beside", *SIDES, "aside", *ATTITUDES)
"""Of a subject's conditions, the one that fixes its place most closely leads."""


class SearchPlanner:
    name: Literal["search"] = "search"

    def __init__(self, verifier: Verifier | None = None) -> None:
        """`verifier` is the caller's own, for the situation that it is about to put: they share work."""
        self._verifier = verifier

    def propose(self, situation: Situation) -> Directive | Verdict:
        if situation.conditions is None:
            return Verdict("blocked", "The search planner needs a goal that compiles to relations.")
        verifier = self._verifier or Verifier(situation)
        cell = verifier.cell
        unmet = [each for each in situation.conditions if not holds(cell, each)]
        if not unmet:
            return Verdict("done", "Every condition holds.")
        try:
            for condition in unmet:
                _check_possible(cell, condition)
        except RefusedError as refused:
            return Verdict("blocked", refused.reason)
        found = _Search(verifier, unmet).first_move()
        if not isinstance(found, Refusal):
            return found
        return Verdict("observe" if found.code == "unseen" else "blocked", found.reason, found.look_at)


def _check_possible(cell: Workcell, condition: Condition) -> None:
    """So that nothing is taken apart for a goal that could never be finished."""
    body, targets = present(cell, condition.subject), [present(cell, name) for name in condition.targets]
    for name in condition.references:
        present(cell, name)
    check_fits_hand(cell, body)
    if not any(target.nameless for target in targets):  # Other moves may yet show its shape.
        check_shapes(body, condition, targets)
    if not cell.reaches(np.array([body.box.center, (*body.box.center[:2], body.box.top_m)])).any():
        raise RefusedError("out_of_reach", f"{body} is outside the robot's workspace.")


class _Search:
    def __init__(self, verifier: Verifier, unmet: Sequence[Condition]) -> None:
        self._verify, self._verified = verifier.verify, verifier.results
        self._shuts_in = verifier.shuts_in
        self._cell, self._unmet = verifier.cell, unmet
        self._goal = verifier.situation.conditions or ()
        self._conditions: dict[str, list[Condition]] = {}
        for condition in self._goal:
            self._conditions.setdefault(condition.subject, []).append(condition)
        self._dead_ends: dict[Directive, Refusal] = {}
        self._moving = self._must_move()

    def first_move(self) -> Directive | Refusal:
        """A move that puts something in its final place if there is one, or else one that clears the way."""
        aims = list(self._aims())
        for directive in aims:
            move = self._verify(directive)
            if isinstance(move, Move) and not self._blocked_by(move):
                return directive
        refusals = []
        for directive in aims:
            found = self._towards(directive, ())
            if isinstance(found, Directive):
                return found
            refusals.append(found)
        return refusals[0]

    def _must_move(self) -> list[str]:
        """What is out of place, what depends on that, and what stands where something else belongs."""
        moving = self._with_dependants([each.subject for each in self._unmet])
        for condition in self._unmet:
            if condition.relation in _FIXED and not set(condition.references) & set(moving):
                strangers = [name for name in self._occupants(condition) if name not in self._conditions]
                moving = self._with_dependants([*moving, *strangers])
        return moving

    def _with_dependants(self, names: Sequence[str]) -> list[str]:
        moving = list(dict.fromkeys(names))
        for name in moving:
            body = self._cell.bodies[name]
            above = [other.id for other in (*self._cell.riders(body), *self._cell.covers_of(body))]
            after = [
                condition.subject
                for condition in self._goal
                if name in condition.references and condition.relation != "aside"
            ]
            moving += [other for other in dict.fromkeys(above + after) if other not in moving]
        return moving

    def _occupants(self, condition: Condition) -> tuple[str, ...]:
        try:
            resting_places(self._cell, self._cell.bodies[condition.subject], condition, self._goal)
        except RefusedError as refused:
            return refused.blockers
        return ()

    def _aims(self) -> Iterator[Directive]:
        ready = [directive for name in self._moving if (directive := self._final_move(name))]
        yield from ready
        if not ready:
            wanting = {each.subject for each in self._unmet}
            yield from (self._aside(name, None) for name in self._moving if name not in wanting)
            # "A left of B" with "B right of A": neither is ready, and moving either settles both.
            loose = [each for each in self._unmet if each.relation in (*SIDES, "beside")]
            yield from (self._directive(each) for each in loose or self._unmet[:1])

    def _final_move(self, name: str) -> Directive | None:
        """The move to its place in the goal, once all that its place depends on has settled."""
        conditions = self._conditions.get(name, [])
        firm = [each for each in conditions if each.relation != "aside"]
        if not conditions or any(target in self._moving for each in firm for target in each.references):
            return None
        if name in self._moving and not any(each in self._unmet for each in conditions):
            return None
        # What is on the table already, and need only be turned, is turned where it is.
        leads = [each for each in conditions if each in self._unmet or each in firm] or conditions
        return self._directive(min(leads, key=lambda condition: _PRECEDENCE.index(condition.relation)))

    def _towards(self, directive: Directive, chain: tuple[Directive, ...]) -> Directive | Refusal:
        """This move, or the first of those that make it possible. `chain` holds the moves that wait."""
        if directive in self._dead_ends:
            return self._dead_ends[directive]
        result, chain = self._verify(directive), (*chain, directive)
        leaving = {waiting.object for waiting in chain if waiting.relation == "aside"}
        if isinstance(result, Move):
            first = (
                self._out_of_the_way(body.id, directive, chain)
                for body in self._blocked_by(result)
                if body.id not in leaving
            )
            return next((found for found in first if isinstance(found, Directive)), directive)
        refusal = result
        for name in sorted(result.blockers, key=lambda name: -self._cell.bodies[name].box.top_m):
            is_fixture = self._cell.is_vast(self._cell.bodies[name]) and name not in self._conditions
            if is_fixture or name in leaving or len(self._verified) > MAX_DIRECTIVES_TRIED:
                continue
            settled = name in self._conditions and name not in self._moving
            if settled and result.code not in ("no_grasp", "not_clear"):
                found: Directive | Refusal | None = self._shift(name)
            else:
                found = self._out_of_the_way(name, directive, chain)
            if isinstance(found, Directive):
                return found
            if found and result.code != "unseen" and result.reason not in found.reason:
                refusal = replace(result, reason=f"{result.reason} {found.reason}")
        self._dead_ends[directive] = refusal
        return refusal

    def _out_of_the_way(
        self, name: str, waiting: Directive, chain: tuple[Directive, ...]
    ) -> Directive | Refusal:
        final = self._final_move(name) if name in self._moving else None
        if final and isinstance(move := self._verify(final), Move) and not self._blocked_by(move):
            return final
        return self._towards(self._aside(name, waiting), chain)

    def _shift(self, name: str) -> Directive | None:
        """What meets its conditions may meet them as well a little to one side, and so make room."""
        directive = self._final_move(name)
        move = self._verify(directive) if directive else None
        shifted = (
            isinstance(move, Move)
            and np.linalg.norm(self._cell.bodies[name].box.xy - move.end.center[:2]) > LEAST_SHIFT_M
        )
        return directive if shifted else None

    def _blocked_by(self, move: Move) -> list[Body]:
        """What has yet to move, and could not be grasped after this."""
        cell, end = self._cell, move.end
        reach_m = palm_half_width_m(cell.hand) + cell.hand.clearance_m
        waiting = (cell.bodies[name] for name in self._moving if name != move.directive.object)
        return [
            body
            for body in waiting
            if body.id not in move.directive.targets
            and level_gaps_m(as_rows([end]), as_rows([body.box])).item() < reach_m
            and self._shuts_in(end, body)
        ]

    def _directive(self, condition: Condition) -> Directive:
        return directive_for(
            condition, f"The goal wants {describe(self._cell.now, directive_for(condition))}."
        )

    def _aside(self, name: str, waiting: Directive | None) -> Directive:
        if waiting is None:
            return Directive(name, "aside", why="It is in the goal's way.")
        clear_of = (waiting.object,) if waiting.object != name else ()
        return Directive(
            name, "aside", clear_of, why=f"It is in the way of {self._cell.bodies[waiting.object]}."
        )
