"""OST-Bench: a dialogue for each room, whose every turn adds a few pictures and asks about all so far."""

import bisect
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

from msgspec import Meta, Struct

from chronostream_client.wire.questions import Answer
from chronostream_lab.evaluation import scoring
from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.dataset import ANY_TABLE, Dataset
from chronostream_lab.evaluation.errors import EvaluationError
from chronostream_lab.evaluation.exam import Clip, Dialogue, Missing, Question, lettered, turn_ends

_SCORED = re.compile("Estimation|Judgement|Counting|Temporal-loc")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_TOLERANCES = [1 - (0.5 + 0.05 * step) for step in range(10)]
"""Worked out in this order, they round as the official ones do, which decides an error of just 10%."""


class _Row(Struct):
    scan_id: str
    turn_id: int
    new_observations: Annotated[list[str], Meta(min_length=1)]
    type: str = "None"
    system_prompt: str = ""
    origin_question: str = ""
    answer: str | int | float = ""
    option: list[str | int] = []

    def __post_init__(self) -> None:
        if _SCORED.search(self.type) and (not self.origin_question.strip() or self.answer == ""):
            raise ValueError("a scored turn needs `origin_question` and `answer`")
        if "Judgement" in self.type and not self.option:
            raise ValueError("a judgement needs `option`")


@dataclass(frozen=True)
class _Turn(Question):
    ends_s: tuple[float, ...] = ()
    """Of each turn of its dialogue."""


def load(dataset: Dataset) -> list[Clip]:
    """With scans, only the dialogues that have one."""
    by_scan = defaultdict(list)
    for row in dataset.rows(_Row, r"ost_bench\.json", *ANY_TABLE):
        by_scan[row.scan_id].append(row)
    chosen = [scan for scan in by_scan if not dataset.scans or (dataset.scans / scan).is_dir()]
    if not chosen:
        raise EvaluationError(
            f"--scans: {dataset.scans} holds no folder named for a scan, such as {min(by_scan)}"
        )
    clips = [_clip(dataset, scan, sorted(by_scan[scan], key=lambda row: row.turn_id)) for scan in chosen]
    return [clip for clip in clips if clip.questions]


def _clip(dataset: Dataset, scan: str, rows: Sequence[_Row]) -> Clip:
    numbers = [row.turn_id for row in rows]
    if numbers not in (list(range(1, len(rows) + 1)), list(range(len(rows)))):
        raise EvaluationError(f"{scan} has the turns {numbers}: keep a dialogue's rows whole, from its first")
    ends_s = tuple(turn_ends(len(row.new_observations) for row in rows))
    questions = tuple(
        _Turn(
            f"{scan}/{row.turn_id}",
            row.origin_question,
            str(row.answer).replace('"', ""),
            group_of(row.type),
            row.type,
            lettered(row.option) if "Judgement" in row.type else (),
            end_s,
            ends_s,
        )
        for row, end_s in zip(rows, ends_s, strict=True)
        if _SCORED.search(row.type)
    )
    names = [name for row in rows for name in row.new_observations]
    paths = {name: path for name in names if (path := dataset.find(name))}
    if absent := [name for name in names if name not in paths]:
        return Clip(scan, Missing(absent[0]), questions)
    turns = tuple(tuple(paths[name] for name in row.new_observations) for row in rows)
    return Clip(
        scan, Dialogue(turns, _system(rows[0], ends_s), dataset.scans and dataset.scans / scan), questions
    )


def _system(first: _Row, ends_s: Sequence[float]) -> str:
    """The model gets no turn that has no question, or that geometry answers, so it is told their ends."""
    ends = ", ".join(f"turn {number} at {end_s:.0f} s" for number, end_s in enumerate(ends_s, 1))
    return f"{first.system_prompt}\nEach image comes after its time. The turns end: {ends}.".strip()


def reply(question: Question, answer: Answer) -> str | None:
    """An option goes by its text, since a letter would be matched as if it were one. A unit would score 0."""
    is_time = answer.unit == "s" and "Temporal-loc" in question.type
    if is_time and isinstance(question, _Turn) and isinstance(answer.value, int | float):
        return str(bisect.bisect_left(question.ends_s, answer.value) + 1)
    return scoring.as_words(question, answer)


def mark(question: Question, reply: str) -> float | None:
    if not reply:
        return None
    said = _answer_in(reply)
    if "Estimation" in question.type:
        return estimate_score(scoring.as_number(said), scoring.as_number(question.truth))
    if "Judgement" in question.type:
        # Of equals the first wins, so "clockwise" is read as a "counterclockwise" that is listed before it.
        nearest = max(question.options, key=lambda option: _shared_length(said, option.text))
        return float(nearest.text == question.truth)
    return float(_whole_number(said) == scoring.as_number(question.truth))


def estimate_score(estimate: float, truth: float) -> float:
    """The share of ten tolerances, from 50% to 5%, that the relative error is strictly below."""
    return fmean(scoring.relative_error(estimate, truth) < tolerance for tolerance in _TOLERANCES)


def _answer_in(reply: str) -> str:
    text = reply.replace("'", '"')
    if "answer" in text and "reason" in text:
        between = re.search(r'"answer":(.*?)(?:"reason"|$)', text, re.MULTILINE)
        between = between or re.search(r"answer:(.*?)(?:reason|$)", text, re.MULTILINE)
        text = between[1].strip().strip(",").strip() if between else ""
    return text.strip('"')


def _whole_number(said: str) -> int | None:
    """A number's name counts even inside another word: "none" is one."""
    if named := [number for number, word in enumerate(_NUMBER_WORDS) if word in said.lower()]:
        return named[0]
    return int(said) if re.fullmatch(r"\s*[-+]?\d{1,9}\s*", said) else None


def _shared_length(first: str, second: str) -> int:
    """Of the longest common subsequence."""
    second = second.strip().lower()
    lengths = [0] * (len(second) + 1)
    for character in first.strip().lower():
        before = lengths.copy()
        for index, other in enumerate(second):
            lengths[index + 1] = (
                before[index] + 1 if character == other else max(before[index + 1], lengths[index])
            )
    return lengths[-1]


def group_of(type: str) -> str:
    """One of eight, such as "Agent_state(Judgement)"."""
    return re.sub(r"-\w+(?=\()|\d", "", type)


def group_scores(by_type: Mapping[str, float]) -> dict[str, float]:
    """Numbered variants are averaged into a subtype first, and subtypes into a group."""
    by_subtype = scoring.means((re.sub(r"\d", "", type), score) for type, score in by_type.items())
    return scoring.means((group_of(subtype), score) for subtype, score in by_subtype.items())


def summarise(marked: Sequence[scoring.Marked]) -> scoring.Scores:
    scores = scoring.over_parts(group_scores(scoring.by_type(marked)))
    exact = scoring.means(
        (question.type, score if choice is None else question.options[choice].text == question.truth)
        for question, score, choice in marked
    )
    scores.figures["overall_by_exact_choice"] = fmean(group_scores(exact).values())
    return scores


BENCHMARK = Benchmark(
    title="OST-Bench",
    load=load,
    reply=reply,
    mark=mark,
    summarise=summarise,
    failure_score=None,
    frames="all",
    max_frames=64,
    published={
        "overall": {
            "Qwen3-VL-8B, on ChronoReplay's scenes": 50.52,
            "GPT-4.1": 53.40,
            "Gemini-2.0-Flash-Thinking": 54.25,
            "ChronoReplay, on its own scenes": 63.93,
            "people": 84.05,
        }
    },
)
