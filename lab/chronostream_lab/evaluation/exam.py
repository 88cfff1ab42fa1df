"""What every benchmark comes to: clips to stream, and questions to ask on the way."""

import string
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple


class Option(NamedTuple):
    label: str
    text: str
    image: bytes | None = None


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    truth: str
    part: str
    """Its row in the table."""
    type: str
    """The finest kind that the benchmark tells apart."""
    options: tuple[Option, ...] = ()
    t: float | None = None
    """Nothing later may be seen. None is the end of the clip."""


@dataclass(frozen=True)
class Video:
    path: Path


@dataclass(frozen=True)
class Dialogue:
    """Pictures that come in turns. They have no clock, so they are timed a second apart, as in training."""

    turns: tuple[tuple[Path, ...], ...]
    system: str | None
    scan: Path | None = None
    """The recording that they were taken from, where its depth and poses are to be used."""


@dataclass(frozen=True)
class Missing:
    name: str


@dataclass(frozen=True)
class Clip:
    name: str
    media: Video | Dialogue | Missing
    questions: tuple[Question, ...]


def lettered(texts: Iterable[object]) -> tuple[Option, ...]:
    return tuple(Option(label, str(text)) for label, text in zip(string.ascii_uppercase, texts, strict=False))


def turn_ends(sizes: Iterable[int]) -> list[float]:
    """The time of each turn's last picture, from how many each has."""
    return [total - 1.0 for total in accumulate(sizes)]
