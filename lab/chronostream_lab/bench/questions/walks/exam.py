"""Draws a tour's questions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from chronostream_lab.bench.questions.walks import layout, ost, past, present, traffic, what_if
from chronostream_lab.bench.questions.walks.moment import Moment, Unfit
from chronostream_lab.bench.questions.walks.question import Asker, Question
from chronostream_lab.bench.questions.walks.tour import TRAFFIC, Tour

PER_TYPE, MAX_DRAWS = 3, 150
OST, LEVEL_4 = "OST-Bench types", "level 4, map"
GROUPS: dict[str, dict[str, Asker]] = {
    OST: ost.ASKERS,
    "level 1, now": present.ASKERS,
    "level 2, past": past.ASKERS,
    "level 3, what if": what_if.ASKERS,
    LEVEL_4: layout.ASKERS,
    "motion": traffic.ASKERS,
}


@dataclass(frozen=True)
class Item:
    group: str
    type: str
    at: str | float
    question: Question


def draw_exam(tour: Tour) -> Iterator[Item]:
    """Up to `PER_TYPE` different questions of each type, from a tour that has been played."""
    turns = [Moment(tour, f"turn {turn}") for turn in range(1, tour.turns + 1)]
    still = turns[: tour.still_turns]
    frames = [Moment(tour, frame) for frame in range(len(tour.witness.samples))]
    moments = {
        "level 2, past": turns,
        LEVEL_4: still[-1:],
        "motion": frames + [Moment(tour, TRAFFIC)] * len(frames),
    }
    for group, askers in GROUPS.items():
        for type, asker in askers.items():
            for at, question in _draw(asker, moments.get(group, still)):
                yield Item(group, type, at, question)


def _draw(asker: Asker, moments: Sequence[Moment]) -> list[tuple[str | float, Question]]:
    drawn: dict[tuple[str | float, str], Question] = {}
    for _ in range(MAX_DRAWS):
        with suppress(Unfit):
            now = moments[int(moments[0].rng.integers(len(moments)))]
            question = asker(now)
            drawn[now.at, question.text] = question
        if len(drawn) == PER_TYPE:
            break
    return [(at, question) for (at, _), question in drawn.items()]
