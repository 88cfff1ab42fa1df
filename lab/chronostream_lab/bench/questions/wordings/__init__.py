"""Model-labelled wordings, written without sight of the grammar, and asked about one scripted scene."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from chronostream_client import Session
from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.questions.wordings import beyond, filming, out_of_scope, past, present
from chronostream_lab.bench.questions.wordings.labels import Wording

IN_SCOPE = (*present.WORDINGS, *past.WORDINGS, *beyond.WHAT_IF, *beyond.MAP, *beyond.MOTION)
OUT_OF_SCOPE = tuple(out_of_scope.WORDINGS)


class Outcome(NamedTuple):
    wording: Wording
    in_scope: bool
    answer: Answer
    wrong: bool


def run(url: str, progress: Callable[[float], None]) -> list[Figure]:
    outcomes = ask_all(url, progress)
    return [*score(outcomes), *score([o for o in outcomes if o.wording.held_out], "held-out half: ")]


def ask_all(url: str, progress: Callable[[float], None]) -> list[Outcome]:
    outcomes = []
    wordings = (*IN_SCOPE, *OUT_OF_SCOPE)
    with Session.create(url, perception="client", pace="every_frame") as session:
        ids = filming.stream(session)
        for done, wording in enumerate(wordings, 1):
            answer = session.ask(wording.text, options=wording.options, north=(0, 1, 0), engine="geometry")
            wrong = answer.status == "answered" and not wording.accepts(answer, ids)
            outcomes.append(Outcome(wording, done <= len(IN_SCOPE), answer, wrong))
            progress(done / len(wordings))
        session.delete()
    return outcomes


def score(outcomes: Sequence[Outcome], prefix: str = "") -> list[Figure]:
    answered = [o.answer.status == "answered" for o in outcomes if o.in_scope]
    return [
        Figure(f"{prefix}in scope, answered", 100 * fmean(answered), len(answered), at_least=90),
        Figure(f"{prefix}answered wrongly", 100 * fmean(o.wrong for o in outcomes), len(outcomes), below=1),
    ]
