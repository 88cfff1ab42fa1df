"""ViSTR-Bench: two-way questions about short clips of things that move."""

import re

from msgspec import Struct

from chronostream_lab.evaluation import scoring
from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.dataset import ANY_TABLE, Dataset
from chronostream_lab.evaluation.exam import Clip, Question, lettered

_QUOTED = r"[\"'“]([^\"'“”]+?)[.,]?[\"'”]"
_LAST_WORDS = re.compile(rf"(?:{_QUOTED} or {_QUOTED}|([\w-]+),? or ([\w-]+))\W*$")


class _Row(Struct):
    id: str | int
    video: str
    answer: str
    direct_prompting: str = ""
    question: str = ""
    """It takes the place of `direct_prompting`."""
    options: list[str] = []
    dimension: str = "no dimension"
    task: str = ""

    def __post_init__(self) -> None:
        self.question = self.question or self.direct_prompting
        if not self.question:
            raise ValueError("it needs `question` or `direct_prompting`")
        if not self.options and (named := _LAST_WORDS.search(self.question)):
            self.options = [words for words in named.groups() if words]
        if not self.options:
            raise ValueError("it needs `options`, or a question that ends by naming them")
        names = {_plain(name): option.text for option in lettered(self.options) for name in option[:2]}
        if _plain(self.answer) not in names:
            raise ValueError(f"`answer` is {self.answer!r}, which is none of {self.options}")
        self.answer = names[_plain(self.answer)]


def _plain(words: str) -> str:
    return words.strip().rstrip(".").casefold()


def load(dataset: Dataset) -> list[Clip]:
    return dataset.clips((row.video, _question(row)) for row in dataset.rows(_Row, r"data\.json", *ANY_TABLE))


def _question(row: _Row) -> Question:
    type = row.task or row.dimension
    return Question(str(row.id), row.question, row.answer, row.dimension, type, lettered(row.options))


BENCHMARK = Benchmark(
    title="ViSTR-Bench",
    load=load,
    reply=scoring.as_words,
    mark=lambda question, reply: float(_plain(reply) == _plain(question.truth)),
    summarise=scoring.pooled,
    failure_score=0.0,
    max_frames=16,
    published={
        "overall": {
            "Qwen3.5-27B-thinking, on the full set": 55.0,
            "the commoner answer, on the full set": 57.9,
            "GPT-5.4-thinking, on the full set": 62.0,
            "the best on the public half": 62.2,
            "people, on the full set": 91.0,
        }
    },
    caveat="ViSTR-Bench's field names and its reading of replies are unconfirmed. --field sets the names.",
)
