"""UCS-Bench: multiple choice at moments of long first-person videos."""

import re
from functools import reduce

from msgspec import Struct

from chronostream_lab.evaluation import scoring
from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.dataset import Dataset
from chronostream_lab.evaluation.exam import Clip, Option, Question


class _Row(Struct):
    """Its evidence is never read: it may end after the question, and the service must find its own."""

    qid: str | int
    video_uid: str
    question: str
    options: dict[str, str | int | float | None]
    answer_label: str
    question_timestamps: str | float
    category: str = "no category"
    subcategory: str = ""

    def __post_init__(self) -> None:
        seconds(self.question_timestamps)


def seconds(timestamp: str | float) -> float:
    """Of HH:MM:SS, MM:SS or plain seconds. Some of the published ones end in a colon."""
    text = str(timestamp).replace("\N{FULLWIDTH COLON}", ":").replace(" ", "").strip(":")
    if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d*)?", text):
        raise ValueError(f"`question_timestamps` is {timestamp!r}, and should be HH:MM:SS")
    return reduce(lambda total, part: 60 * total + float(part), text.split(":"), 0.0)


def load(dataset: Dataset) -> list[Clip]:
    rows = dataset.rows(_Row, r".*-mcq\.json", r"questions\.jsonl?", several=True)
    return dataset.clips((f"{row.video_uid}.mp4", _question(row)) for row in rows)


def _question(row: _Row) -> Question:
    options = sorted(
        Option(label, str(text)) for label, text in row.options.items() if text not in (None, "")
    )
    truth, t = row.answer_label.strip().upper(), seconds(row.question_timestamps)
    return Question(
        str(row.qid), row.question, truth, row.category, row.subcategory or row.category, tuple(options), t
    )


def letter_in(reply: str) -> str | None:
    """The baseline scripts' order of tries. The last takes any capital from A to E, even inside a word."""
    patterns = r"answer\s*:\s*([A-E])\b", r"\(([A-E])\)", r"answer is\s*([A-E])\b", r"(?-i:([A-E]))"
    return scoring.first_found(*((pattern, reply) for pattern in patterns))


BENCHMARK = Benchmark(
    title="UCS-Bench",
    load=load,
    reply=scoring.as_letter,
    mark=lambda question, reply: float(letter_in(reply) == question.truth),
    summarise=scoring.pooled,
    failure_score=0.0,
    max_frames=64,
    fps=1.0,
    published={"overall": {"Qwen3-VL-8B, on 128 frames": 45.33, "ChronoReplay, on 128 frames": 52.77}},
)
