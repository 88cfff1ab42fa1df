"""The planner that needs no model: a depth-first search back from the goal, guided by the verifier.

It gives only the first move and starts afresh from each observation, so a slip or a shove is no special case.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from chronostream_memory.planning.conditions import SIDES, describe, directive_for, holds
from chronostream_memory.planning.grasps import (
    TOUCH_M,
    check_fits_hand,
    free_grips,
    hand_gaps,
    palm_half_width_m,
)
from chronostream_memory.planning.placement import check_shapes, resting_places
from chronostream_memory.planning.planner import Condition, Directive, Refusal, Situation, Verdict
from chronostream_memory.planning.prisms import Prism, as_rows, gap_between
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.scene import Body, Scene
from chronostream_memory.planning.verifier import Move, Verifier, present

MAX_DIRECTIVES_TRIED = 200
NUDGE_M = 0.012
_PRECEDENCE = ("covers", "on", "inside", "at")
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
        scene = verifier.scene
        unmet = [wish for wish in situation.conditions if not holds(scene, wish)]
        if not unmet:
            return Verdict("done", "Every condition holds.")
        try:
            for wish in unmet:
                _check_possible(scene, wish)
        except RefusedError as refused:
            return Verdict("blocked", refused.reason)
        found = _Search(verifier, unmet).first_move()
        return Verdict("blocked", found.reason) if isinstance(found, Refusal) else found


def _check_possible(scene: Scene, wish: Condition) -> None:
    """So that nothing is taken apart for a goal that could never be finished."""
    body, targets = present(scene, wish.subject), [present(scene, name) for name in wish.targets]
    check_fits_hand(body, scene.hand)
    if not any(target.nameless for target in targets):  # Other moves may yet show its shape.
        check_shapes(body, wish, targets)
    if not scene.reaches(np.array([body.prism.center, (body.prism.x, body.prism.y, body.prism.top)])).any():
        raise RefusedError("out_of_reach", f"{body} is outside the robot's workspace.")


class _Search:
    def __init__(self, verifier: Verifier, unmet: Sequence[Condition]) -> None:
        self._verify, self._verified = verifier.verify, verifier.results
        self._scene, self._unmet = verifier.scene, unmet
        self._goal = verifier.situation.conditions or ()
        self._wishes: dict[str, list[Condition]] = {}
        for wish in self._goal:
            self._wishes.setdefault(wish.subject, []).append(wish)
        self._dead_ends: dict[Directive, Refusal] = {}
        self._moving = self._must_move()

    def first_move(self) -> Directive | Refusal:
        """A move that puts something in its final place if there is one, or else one that clears the way."""
        aims = list(self._aims())
        for directive in aims:
            move = self._verify(directive)
            if isinstance(move, Move) and not self._hemmed_in_by(move):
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
        moving = self._with_dependants([wish.subject for wish in self._unmet])
        for wish in self._unmet:
            if wish.relation in _PRECEDENCE and not set(wish.targets) & set(moving):
                strangers = [name for name in self._occupants(wish) if name not in self._wishes]
                moving = self._with_dependants([*moving, *strangers])
        return moving

    def _with_dependants(self, names: Sequence[str]) -> list[str]:
        moving = list(dict.fromkeys(names))
        for name in moving:
            body = self._scene.bodies[name]
            above = [other.id for other in (*self._scene.riders(body), *self._scene.covers_of(body))]
            after = [wish.subject for wish in self._goal if name in wish.targets and wish.relation != "aside"]
            moving += [other for other in dict.fromkeys(above + after) if other not in moving]
        return moving

    def _occupants(self, wish: Condition) -> tuple[str, ...]:
        try:
            resting_places(self._scene, self._scene.bodies[wish.subject], wish, self._goal)
        except RefusedError as refused:
            return refused.blockers
        return ()

    def _aims(self) -> Iterator[Directive]:
        ready = [directive for name in self._moving if (directive := self._final_move(name))]
        yield from ready
        if not ready:
            wanting = {wish.subject for wish in self._unmet}
            yield from (self._aside(name, None) for name in self._moving if name not in wanting)
            # "A left of B" with "B right of A": neither is ready, and moving either settles both.
            loose = [wish for wish in self._unmet if wish.relation in (*SIDES, "beside")]
            yield from (self._directive(wish) for wish in loose or self._unmet[:1])

    def _final_move(self, name: str) -> Directive | None:
        """The move to its place in the goal, once all that its place depends on has settled."""
        wishes = self._wishes.get(name, [])
        firm = [wish for wish in wishes if wish.relation != "aside"]
        if not wishes or any(target in self._moving for wish in firm for target in wish.targets):
            return None
        if name in self._moving and not any(wish in self._unmet for wish in wishes):
            return None
        rank = {relation: index for index, relation in enumerate(_PRECEDENCE)}
        return self._directive(min(firm or wishes, key=lambda wish: rank.get(wish.relation, len(rank))))

    def _towards(self, directive: Directive, chain: tuple[Directive, ...]) -> Directive | Refusal:
        """This move, or the first of those that make it possible. `chain` holds the moves that wait."""
        if directive in self._dead_ends:
            return self._dead_ends[directive]
        result, chain = self._verify(directive), (*chain, directive)
        leaving = {waiting.object for waiting in chain if waiting.relation == "aside"}
        if isinstance(result, Move):
            first = (
                self._out_of_the_way(body.id, directive, chain)
                for body in self._hemmed_in_by(result)
                if body.id not in leaving
            )
            return next((found for found in first if isinstance(found, Directive)), directive)
        refusal = result
        for name in sorted(result.blockers, key=lambda name: -self._scene.bodies[name].prism.top):
            if name in leaving or len(self._verified) > MAX_DIRECTIVES_TRIED:
                continue
            settled = name in self._wishes and name not in self._moving
            if settled and result.code not in ("no_grasp", "not_clear"):
                found: Directive | Refusal | None = self._nudge(name)
            else:
                found = self._out_of_the_way(name, directive, chain)
            if isinstance(found, Directive):
                return found
            if found:
                refusal = replace(result, reason=f"{result.reason} {found.reason}")
        self._dead_ends[directive] = refusal
        return refusal

    def _out_of_the_way(
        self, name: str, waiting: Directive, chain: tuple[Directive, ...]
    ) -> Directive | Refusal:
        final = self._final_move(name) if name in self._moving else None
        if final and isinstance(move := self._verify(final), Move) and not self._hemmed_in_by(move):
            return final
        return self._towards(self._aside(name, waiting), chain)

    def _nudge(self, name: str) -> Directive | None:
        """What meets its conditions may meet them as well a little to one side, and so make room."""
        directive = self._final_move(name)
        move = self._verify(directive) if directive else None
        shifted = (
            isinstance(move, Move)
            and np.linalg.norm(self._scene.bodies[name].prism.xy - move.end.center[:2]) > NUDGE_M
        )
        return directive if shifted else None

    def _hemmed_in_by(self, move: Move) -> list[Body]:
        """What has yet to move, and could not be grasped after this."""
        scene, end = self._scene, Prism.around(move.end)
        reach_m = palm_half_width_m(scene.hand) + TOUCH_M
        waiting = (scene.bodies[name] for name in self._moving if name != move.directive.object)
        return [
            body
            for body in waiting
            if body.id not in move.directive.targets
            and gap_between(end, body.prism) < reach_m
            and _shuts_in(scene, end, body)
        ]

    def _directive(self, wish: Condition) -> Directive:
        return directive_for(wish, f"The goal wants {describe(self._scene.now, directive_for(wish))}.")

    def _aside(self, name: str, waiting: Directive | None) -> Directive:
        if waiting is None:
            return Directive(name, "aside", why="It is in the goal's way.")
        clear_of = (waiting.object,) if waiting.object != name else ()
        return Directive(
            name, "aside", clear_of, why=f"It is in the way of {self._scene.bodies[waiting.object]}."
        )


def _shuts_in(scene: Scene, newcomer: Prism, body: Body) -> bool:
    try:
        grips = free_grips(scene, body)
    except RefusedError:
        return True
    return bool((hand_gaps(scene.hand, np.array(grips), as_rows([newcomer])) <= TOUCH_M).all())
