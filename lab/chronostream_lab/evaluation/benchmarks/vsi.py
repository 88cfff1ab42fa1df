"""VSI-Bench: choices and estimates about a room, after the whole of its video."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from chronostream_lab.evaluation import scoring
from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.dataset import ANY_TABLE, Dataset
from chronostream_lab.evaluation.exam import Clip, Option, Question
from chronostream_service.reasoning.layout import lettered

_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)


class _Row(Struct):
    id: str | int
    scene_name: str | int
    question_type: str
    question: str
    ground_truth: str | int | float
    options: list[str] = []


def load(dataset: Dataset) -> list[Clip]:
    rows = dataset.rows(_Row, r"test\.jsonl", r"test-\d+-of-\d+\.parquet", *ANY_TABLE)
    return dataset.clips((f"{row.scene_name}.mp4", _question(row)) for row in rows)


def _question(row: _Row) -> Question:
    options = tuple(Option(*pair) for pair in lettered(row.options))
    type = row.question_type
    return Question(str(row.id), row.question, str(row.ground_truth), _task_of(type), type, options)


def _task_of(type: str) -> str:
    return re.sub("_(easy|medium|hard)$", "", type)


def mark(question: Question, reply: str) -> float:
    """Only the first word counts, less a final full stop."""
    said = reply.split(" ")[0].rstrip(".").strip()
    if question.options:
        return float(said.lower() == question.truth.lower())
    return estimate_score(scoring.as_number(said), scoring.as_number(question.truth))


def estimate_score(estimate: float, truth: float) -> float:
    """The share of ten tolerances, from 50% to 5%, that the relative error is at or below."""
    return float(np.mean(scoring.relative_error(estimate, truth) <= _TOLERANCES))


def summarise(marked: Sequence[scoring.Marked]) -> scoring.Scores:
    """The three levels of direction are averaged into one of the eight tasks."""
    types = scoring.by_type(marked)
    return scoring.over_parts(scoring.means((_task_of(type), score) for type, score in types.items()))


BENCHMARK = Benchmark(
    title="VSI-Bench",
    load=load,
    reply=scoring.as_letter,
    mark=mark,
    summarise=summarise,
    failure_score=0.0,
    max_frames=32,
    published={"overall": {"Qwen3-VL-8B": 57.9, "Cog3DMap-8B": 65.1, "Cambrian-S-7B": 67.5, "SSR 7B": 73.9}},
)
