"""OVO-S-Bench: multiple choice about a video's prefix, at four levels."""

import base64
import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Annotated

from msgspec import Meta, Struct

from chronostream_lab.evaluation import scoring
from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.dataset import ANY_TABLE, Dataset
from chronostream_lab.evaluation.exam import Clip, Option, Question

_PICTURE = re.compile(r"data:image/[\w.+-]+;base64,", re.IGNORECASE)
_TAIL_CHARS = 300


class _Row(Struct, dict=True):
    id: str | int
    video_path: str
    level: int
    task_subcategory: str
    question: str
    options: list[tuple[str, str | None] | dict[str, str | None]] | dict[str, str | None]
    """Label and content: as pairs, as Parquet's map in either of its forms, or as an object."""
    query_times: Annotated[list[Annotated[float, Meta(ge=0)]], Meta(min_length=1)]
    answers: Annotated[list[str], Meta(min_length=1)]

    def __post_init__(self) -> None:
        entries = self.options.items() if isinstance(self.options, dict) else self.options
        pairs = [tuple(entry.values()) if isinstance(entry, dict) else entry for entry in entries]
        self.choices = tuple(_option(str(label), content) for label, content in pairs if content)


def _option(label: str, content: str) -> Option:
    if picture := _PICTURE.match(content):
        return Option(label.strip(), "", base64.b64decode(content[picture.end() :]))
    return Option(label.strip(), content)


def load(dataset: Dataset) -> list[Clip]:
    rows = dataset.rows(_Row, r"ovo_s_bench\.parquet", *ANY_TABLE)
    return dataset.clips((row.video_path, question) for row in rows for question in _questions(row))


def _questions(row: _Row) -> Iterator[Question]:
    """Each query time is a question, with the answer of the same place. The last answer serves the rest."""
    for index, t in enumerate(row.query_times):
        truth = row.answers[min(index, len(row.answers) - 1)].strip().upper()
        part = f"level {row.level}"
        yield Question(f"{row.id}_q{index}", row.question, truth, part, row.task_subcategory, row.choices, t)


def letter_in(reply: str) -> str | None:
    """The official order of tries. It knows no letter after E, though a question may have seven options."""
    said = reply.rpartition("</think>")[2].strip()
    tail = said[-_TAIL_CHARS:]
    return scoring.first_found(
        (r"(?:answer|final)[:\s]+([A-E])\b", tail),
        (r"<answer>\s*([A-E])\b", tail),
        (r"\b([A-E])\s*\.?\s*$", tail),
        (r"<\|begin_of_box\|>\s*([A-E])", tail),
        (r"^([A-E])\b", said),
        (r"(?:answer|choice|option)s?[:\s]+([A-E])\b", said),
        (r"[(\[]\s*([A-E])\s*[)\]]", said),
    )


def summarise(marked: Sequence[scoring.Marked]) -> scoring.Scores:
    figures, levels = scoring.pooled(marked)
    figures["mean_of_levels"] = fmean(levels.values())
    figures["mean_of_subtypes"] = fmean(scoring.by_type(marked).values())
    figures["overall_with_every_letter"] = fmean(
        score if choice is None else question.options[choice].label.upper() == question.truth
        for question, score, choice in marked
    )
    return scoring.Scores(figures, levels)


BENCHMARK = Benchmark(
    title="OVO-S-Bench",
    load=load,
    reply=scoring.as_letter,
    mark=lambda question, reply: float(letter_in(reply) == question.truth),
    summarise=summarise,
    failure_score=None,
    max_frames=128,
    published={
        "mean_of_levels": {
            "Qwen3-VL-32B": 48.8,
            "Qwen3-VL-235B": 53.6,
            "Gemini-3.1-Pro": 59.2,
            "people": 86.6,
        },
        "mean_of_subtypes": {
            "Qwen3-VL-8B": 48.98,
            "ChronoReplay": 53.89,
            "ChronoReplay with its router": 57.98,
        },
    },
)
