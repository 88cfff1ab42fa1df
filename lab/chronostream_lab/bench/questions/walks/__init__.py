"""Simulated walks: RGB-D goes in through the API, and English questions are marked against the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from chronostream_client.arguments import Question as Details
from chronostream_client.session import Session
from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.questions.walks.exam import GROUPS, LEVEL_4, OST, Item, draw_exam
from chronostream_lab.bench.questions.walks.tour import Tour
from chronostream_lab.evaluation.benchmarks.ost import group_scores
from chronostream_lab.evaluation.scoring import means
from chronostream_lab.sim import furniture, streaming

OVERALL_TARGET, LEVEL_4_TARGET = 90, 85


@dataclass(frozen=True)
class Marked:
    item: Item
    answer: Answer

    @property
    def mark(self) -> float:
        return self.item.question.mark(self.answer)


def run(url: str, seeds: Sequence[int], progress: Callable[[float], None]) -> list[Figure]:
    marked: list[Marked] = []
    for done, seed in enumerate(seeds, 1):
        marked += sit_exam(url, seed)
        progress(done / len(seeds))
    return figures(marked)


def sit_exam(url: str, seed: int) -> list[Marked]:
    """Stream one tour into a new session, ask its questions, and delete the session."""
    tour = Tour(seed)
    with Session.create(url, perception="client", pace="every_frame", vocabulary=furniture.LABELS) as session:
        try:
            stream(tour, session)
            return [Marked(item, ask(session, item)) for item in draw_exam(tour)]
        finally:
            session.delete()


def stream(tour: Tour, session: Session) -> None:
    for happening in tour.play():
        if isinstance(happening, str):
            session.mark(happening)
        else:
            streaming.send(session, happening, detections=True)
    session.settle()


def ask(session: Session, item: Item) -> Answer:
    details: Details = {"at": item.at, "engine": "geometry"}
    if item.question.options:
        details["options"] = item.question.options
    if item.question.north:
        details["north"] = item.question.north
    return session.ask(item.question.text, **details)


def figures(marked: Sequence[Marked]) -> list[Figure]:
    """Every type weighs the same in its group, and every group in the whole."""
    found = []
    for group in GROUPS:
        if own := [each for each in marked if each.item.group == group]:
            by_type = means((each.item.type, each.mark) for each in own)
            score = fmean((group_scores(by_type) if group == OST else by_type).values())
            found.append(Figure(group, 100 * score, len(own), LEVEL_4_TARGET if group == LEVEL_4 else None))
    return [Figure("overall", fmean(figure.value for figure in found), len(marked), OVERALL_TARGET), *found]
