"""Compares a session's objects, events and answers with the truth."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from chronostream_client.wire.graph import Event, ObjectDetail
from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.real.truth import Thing, Truth, accepted_names

CONFIDENT = 0.9
NAME_PREFERENCE = 0.25
"""Added to the IoU, to settle which of two things in one place an object stands for."""

Ask: TypeAlias = Callable[[str], Answer]


@dataclass
class Tally:
    """Counts over any number of scenes, and a line for each fault."""

    counts: Counter[str] = field(default_factory=Counter)
    out_of: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    scene: str = ""

    def count(self, figure: str, happened: bool) -> None:
        self.counts[figure] += happened
        self.out_of[figure] += 1

    def fault(self, text: str) -> None:
        self.faults.append(f"{self.scene}: {text}")

    def percent(
        self, name: str, *, per: str | None = None, at_least: float | None = None, below: float | None = None
    ) -> list[Figure]:
        """No figure where there was nothing to count. `per` names another figure whose total is the base."""
        total = self.out_of[per or name]
        return [Figure(name, 100 * self.counts[name] / total, total, at_least, below)] if total else []

    def number(self, name: str, *, below: float | None = None) -> list[Figure]:
        return [Figure(f"{name} (count)", self.counts[name], self.out_of[name], below=below)]


def match(objects: Sequence[ObjectDetail], things: Sequence[Thing]) -> dict[Thing, ObjectDetail]:
    """One to one."""
    gain = np.zeros((len(things), len(objects)))
    for row, thing in enumerate(things):
        for column, candidate in enumerate(objects):
            if overlap := thing.overlap(candidate):
                gain[row, column] = overlap + NAME_PREFERENCE * thing.accepts(candidate.label)
    pairs = zip(*linear_sum_assignment(gain, maximize=True), strict=True)
    return {things[row]: objects[column] for row, column in pairs if gain[row, column]}


def score_objects(tally: Tally, objects: Sequence[ObjectDetail], truth: Truth) -> dict[Thing, ObjectDetail]:
    matches = match(objects, truth.things)
    for thing in (thing for thing in truth.things if thing.required):
        found = matches.get(thing)
        named = found is not None and thing.accepts(found.label)
        tally.count("found", found is not None)
        tally.count("named", named)
        if not named:
            tally.fault(
                f"the {thing.kind} is taken for {describe(found)}" if found else f"missed a {thing.kind}"
            )
    real = {found.id for found in matches.values()}
    absent_labels = frozenset().union(*map(accepted_names, truth.absent))
    for candidate in objects:
        tally.count("labelled as a thing that is absent", candidate.label in absent_labels)
        if candidate.label in absent_labels:
            tally.fault(f"there is no {candidate.label}, but it lists {describe(candidate)}")
        is_real = candidate.id in real
        if not is_real and truth.is_unlisted(candidate):
            continue
        tally.count("duplicates and phantoms", not is_real)
        if candidate.confidence >= CONFIDENT:
            tally.count("confident objects that are real", is_real)
        if not is_real:
            host = next((thing for thing in truth.things if thing.holds(candidate.box.center)), None)
            tally.count("duplicates" if host else "phantoms", True)
            tally.fault(f"{f'duplicate in a {host.kind}' if host else 'phantom'}: {describe(candidate)}")
    return matches


def score_events(tally: Tally, events: Sequence[Event], truth: Truth) -> None:
    """Nothing moves in these scenes, but for a person who shifts in his seat."""
    for event in events:
        places = [place for place in (event.position, event.from_) if place]
        is_excused = any(thing.moves and thing.holds(place) for thing in truth.things for place in places)
        is_false = event.type in ("moved", "missing") and not is_excused
        tally.count("false moves", is_false)
        if is_false:
            tally.fault(f"false at {event.t:.1f} s: {event.text}")


def score_answers(tally: Tally, ask: Ask, truth: Truth) -> None:
    for kind in dict.fromkeys(thing.kind for thing in truth.things if thing.required):
        exists = ask(f"Is there any {kind}?")
        tally.count("wrongly denied", exists.value is False)
        if exists.value is False:
            tally.fault(f"denied the {kind}: {exists.text}")
        # With several of a kind, "which one?" is a right reply, and says nothing of where they are.
        fitting = [thing for thing in truth.things if thing.accepts(kind)]
        if sum(thing.kind == kind for thing in fitting) == 1:
            _score_where(tally, ask(f"Where is the {kind}?"), kind, fitting)
    for kind in truth.absent:
        exists = ask(f"Is there any {kind}?")
        tally.count("wrongly affirmed", exists.value is True)
        if exists.value is True:
            tally.fault(f"affirmed a {kind}: {exists.text}")


def _score_where(tally: Tally, answer: Answer, kind: str, fitting: Sequence[Thing]) -> None:
    if answer.status == "ambiguous" and len(fitting) > 1:
        return
    located = False
    match answer.value:
        case [float(x), float(y), float(z)]:
            located = any(thing.holds((x, y, z)) for thing in fitting if thing.kind == kind)
            # A marker is a pen too: that is not the thing meant, and not a wrong answer either.
            tally.count("located wrongly", not any(thing.holds((x, y, z)) for thing in fitting))
        case _:
            tally.count("located wrongly", answer.status == "answered")
    tally.count("located", located)
    if not located:
        tally.fault(f"did not locate the {kind} ({answer.status}): {answer.text}")


def describe(candidate: ObjectDetail) -> str:
    center = ", ".join(f"{value:.2f}" for value in candidate.box.center)
    size = "×".join(f"{value:.2f}" for value in candidate.box.size)
    return f"{candidate.id} ({candidate.label}, {candidate.confidence:.2f}), {size} m at {center}"
