"""What the benchmarks' rules share."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from chronostream_client.wire.questions import Answer
from chronostream_lab.evaluation.exam import Question


class Marked(NamedTuple):
    question: Question
    score: float
    choice: int | None = None


class Scores(NamedTuple):
    """From 0 to 1."""

    figures: dict[str, float]
    """The official one is `overall`."""
    parts: dict[str, float]


def means(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    by_name = defaultdict(list)
    for name, score in scores:
        by_name[name].append(score)
    return {name: fmean(each) for name, each in sorted(by_name.items())}


def by_type(marked: Iterable[Marked]) -> dict[str, float]:
    return means((each.question.type, each.score) for each in marked)


def pooled(marked: Sequence[Marked]) -> Scores:
    """Every question weighs the same."""
    parts = means((each.question.part, each.score) for each in marked)
    return Scores({"overall": fmean(each.score for each in marked)}, parts)


def over_parts(parts: Mapping[str, float]) -> Scores:
    """Every part weighs the same."""
    return Scores({"overall": fmean(parts.values())}, dict(parts))


def relative_error(estimate: float, truth: float) -> float:
    return abs(estimate - truth) / abs(truth) if truth else (0.0 if estimate == 0 else math.inf)


def as_number(text: str) -> float:
    """NaN, which is within no tolerance, unless the text is a number and nothing else."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def first_found(*searches: tuple[str, str]) -> str | None:
    """The group of the first pattern that is found in its text, as a capital."""
    matches = (re.search(pattern, text, re.IGNORECASE) for pattern, text in searches)
    return next((match[1].upper() for match in matches if match), None)


def as_letter(question: Question, answer: Answer) -> str | None:
    """The chosen option's letter, or a bare number. Words that the service could not read pass as said."""
    if answer.choice is not None:
        return question.options[answer.choice].label
    if isinstance(answer.value, int | float) and not isinstance(answer.value, bool) and not question.options:
        return f"{answer.value:.12g}"
    return answer.raw


def as_words(question: Question, answer: Answer) -> str | None:
    """As `as_letter`, but the chosen option's text."""
    return as_letter(question, answer) if answer.choice is None else question.options[answer.choice].text
