"""A question, its true answer, and how a reply is marked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.questions.walks.moment import Moment, need
from chronostream_lab.evaluation.benchmarks.ost import estimate_score
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box

CLEAR_RATIO = 1.4
"""OST-Bench compares two amounts only if one is this many times the other."""
PLACE_TOLERANCE_M = 0.15
QUADRANTS = ("front-right", "rear-right", "rear-left", "front-left")


@dataclass(frozen=True)
class Question:
    text: str
    truth: str
    mark: Callable[[Answer], float]
    """From 0 to 1. An answer that abstains has no value and no choice, and gets 0."""
    options: tuple[str, ...] = ()
    north: Vec3 | None = None


Asker: TypeAlias = Callable[[Moment], Question]
"""Draws a question of one type, or raises `Unfit`."""


def choice(text: str, options: Sequence[str], right: int) -> Question:
    return Question(text, options[right], lambda answer: float(answer.choice == right), tuple(options))


def yes_or_no(text: str, truth: bool) -> Question:
    return choice(text, ("Yes", "No"), 0 if truth else 1)


def exactly(text: str, truth: int | str) -> Question:
    return Question(text, str(truth), lambda answer: float(answer.value == truth))


def estimate(text: str, truth: float) -> Question:
    """Marked by OST-Bench's rule."""
    return Question(text, f"{truth:.2f}", lambda answer: estimate_score(_number(answer), truth))


def between(text: str, low: float, high: float) -> Question:
    return Question(text, f"{low:.1f} to {high:.1f}", lambda answer: float(low <= _number(answer) <= high))


def place(text: str, truth: Box) -> Question:
    def mark(answer: Answer) -> float:
        if not isinstance(answer.value, list) or [type(value) for value in answer.value] != [float] * 3:
            return 0.0
        position = np.array(answer.value)
        return float(math.dist(truth.nearest_to(position), position) <= PLACE_TOLERANCE_M)

    return Question(text, str(np.round(truth.center, 2).tolist()), mark)


def clearly_least(amounts: Sequence[float]) -> int:
    least, second = sorted(amounts)[:2]
    need(second >= CLEAR_RATIO * least and second > least)
    return list(amounts).index(least)


def clearly_most(amounts: Sequence[float]) -> int:
    return clearly_least([1 / max(amount, 1e-6) for amount in amounts])


def is_right(bearing_deg: float) -> bool:
    need(20 <= abs(bearing_deg) <= 160)
    return bearing_deg > 0


def sector(bearing_deg: float, count: int, first_edge_deg: float, margin_deg: float) -> int:
    """Which of `count` equal sectors a bearing is well inside, going clockwise from the first edge."""
    width_deg = 360 / count
    index, inside_deg = divmod((bearing_deg - first_edge_deg) % 360, width_deg)
    need(margin_deg <= inside_deg <= width_deg - margin_deg)
    return int(index)


def quadrant(bearing_deg: float) -> int:
    return sector(bearing_deg, 4, 0, 10)


def _number(answer: Answer) -> float:
    value = answer.value
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
