"""UCS-Bench: multiple choice at moments of long first-person videos."""

import re
from functools import reduce

from msgspec import Struct

from chronostream_lab.evaluation import scoring
from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.dataset import Dataset
from chronostream_lab.evaluation.exam import Clip, Option, Question, lettered


class _Row(Struct):
    """Of a video's own file, or of `questions.jsonl`, which names the time and the answer otherwise.

    Its evidence is never read: it may end after the question, and the service must find its own.
    """

    video_uid: str
    question: str
    options: dict[str, str | int | float | None] | list[str | int | float]
    qid: str | int = ""
    answer_label: str = ""
    answer_idx: int | None = None
    question_timestamps: str | float | None = None
    query_timestamp: float | None = None
    category: str = ""
    dimension: str = "no category"
    subcategory: str = ""

    def __post_init__(self) -> None:
        _question(self)


def seconds(timestamp: str | float) -> float:
    """Of HH:MM:SS, MM:SS or plain seconds. Some of the published ones end in a colon."""
    text = str(timestamp).replace("\N{FULLWIDTH COLON}", ":").replace(" ", "").strip(":")
    if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d*)?", text):
        raise ValueError(f"`question_timestamps` is {timestamp!r}, and should be HH:MM:SS")
    return reduce(lambda total, part: 60 * total + float(part), text.split(":"), 0.0)


def load(dataset: Dataset) -> list[Clip]:
    rows = dataset.rows(_Row, r".*[-_]mcq\.json", r"questions\.jsonl?", several=True)
    return dataset.clips((f"{_video_uid(row)}.mp4", _question(row)) for row in rows)


def _video_uid(row: _Row) -> str:
    """Some rows give the name of their file of questions."""
    return re.sub(r"[-_]+mcq$", "", row.video_uid.strip(), flags=re.IGNORECASE)


def _question(row: _Row) -> Question:
    timestamp = row.query_timestamp if row.question_timestamps is None else row.question_timestamps
    if timestamp is None:
        raise ValueError("it needs `question_timestamps` or `query_timestamp`")
    t, options, category = seconds(timestamp), _options(row), row.category or row.dimension
    if not (truth := row.answer_label.strip().upper()):
        if row.answer_idx is None or not 0 <= row.answer_idx < len(options):
            raise ValueError("it needs `answer_label`, or an `answer_idx` that counts its options from 0")
        truth = options[row.answer_idx].label
    name = str(row.qid) or _video_uid(row)
    return Question(name, row.question, truth, category, row.subcategory or category, options, t)


def _options(row: _Row) -> tuple[Option, ...]:
    if isinstance(row.options, list):
        listed = lettered(row.options)
        return tuple(Option(label, re.sub(rf"^{label}[.)]\s*", "", text)) for label, text, _ in listed)
    given = (Option(label, str(text)) for label, text in row.options.items() if text not in (None, ""))
    return tuple(sorted(given))


def letter_in(reply: str) -> str | None:
    """As the authors' own evaluator reads it: after "answer", or else the first capital that stands alone."""
    patterns = r"\banswer\s*[:\N{FULLWIDTH COLON}]?\s*(?-i:([A-E]))\b", r"\b(?-i:([A-E]))\b"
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
