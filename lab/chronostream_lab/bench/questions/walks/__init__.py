"""Simulated walks: RGB-D goes in through the API, and English questions are marked against the truth."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from chronostream_client.arguments import Question as Details
from chronostream_client.session import Session
from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.questions.figure import Figure
from chronostream_lab.bench.questions.walks.exam import GROUPS, LEVEL_4, OST, Item, draw_exam
from chronostream_lab.bench.questions.walks.tour import Tour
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
            by_type = _means((each.item.type, each.mark) for each in own)
            score = _ost_overall(by_type) if group == OST else fmean(by_type.values())
            found.append(Figure(group, 100 * score, len(own), LEVEL_4_TARGET if group == LEVEL_4 else None))
    return [Figure("overall", fmean(figure.value for figure in found), len(marked), OVERALL_TARGET), *found]


def _ost_overall(by_type: dict[str, float]) -> float:
    """Numbered variants make a subtype, and subtypes one of 8 groups, such as "Agent_state(Judgement)"."""
    by_subtype = _means((re.sub(r"\d", "", type), score) for type, score in by_type.items())
    return fmean(
        _means((re.sub(r"-\w+\(", "(", subtype), score) for subtype, score in by_subtype.items()).values()
    )


def _means(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    by_name = defaultdict(list)
    for name, score in scores:
        by_name[name].append(score)
    return {name: fmean(each) for name, each in by_name.items()}
