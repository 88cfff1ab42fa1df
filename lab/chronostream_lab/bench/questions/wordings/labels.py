"""A wording, and the kinds of answer that it can expect."""

import math
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

from chronostream_client.wire.questions import Answer


@dataclass(frozen=True)
class Near:
    value: float
    tolerance: float

    def per(self, unit: float) -> "Near":
        """The same in a unit of this size: 0.01 for centimetres."""
        return Near(self.value / unit, self.tolerance / unit)


@dataclass(frozen=True)
class Spot:
    position: tuple[float, ...]


@dataclass(frozen=True)
class Things:
    """Any one of these keys of the flat's items, or a list of them all."""

    keys: tuple[str, ...]


@dataclass(frozen=True)
class Order:
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Saying:
    """A reply with no fixed form of value, whose text must have all these words."""

    words: tuple[str, ...]


@dataclass(frozen=True)
class Choice:
    index: int


Label: TypeAlias = bool | int | str | frozenset[str] | Near | Spot | Things | Order | Saying | Choice


@dataclass(frozen=True)
class Wording:
    text: str
    label: Label | None
    """None where the memory cannot know, so that every answer is wrong."""
    options: tuple[str, ...] = ()

    @property
    def held_out(self) -> bool:
        """The half that must never be used to fix the grammar or the operations."""
        return zlib.crc32(self.text.encode()) % 2 == 1

    def accepts(self, answer: Answer, ids: Mapping[str, str]) -> bool:
        value = answer.value
        match self.label:
            case bool(truth):
                return value is truth
            case int(count):
                return _is_number(value) and value == count
            case str(word):
                return value == word
            case frozenset() as words:
                return str(value) in words
            case Near(number, tolerance):
                return _is_number(value) and math.isclose(value, number, abs_tol=tolerance)
            case Spot(position):
                return _is_position(value) and math.dist(value, position) < 0.1
            case Things(keys):
                wanted = sorted(ids[key] for key in keys)
                return sorted(map(str, value)) == wanted if isinstance(value, list) else value in wanted
            case Order(keys):
                return value == [ids[key] for key in keys]
            case Saying(words):
                return all(word in answer.text.lower() for word in words)
            case Choice(index):
                return answer.choice == index
        return False


def choose(text: str, options: str, right: str | int | Near | Things | None) -> Wording:
    """`options` are parted by " | ". The right one has the number nearest to `right`, or its words."""
    texts = tuple(options.split(" | "))
    if right is None:
        return Wording(text, None, texts)
    if isinstance(right, Near):
        errors = [abs(float(re.findall(r"\d+\.?\d*", option)[0]) - right.value) for option in texts]
        return Wording(text, Choice(errors.index(min(errors))), texts)
    words = right.keys[0] if isinstance(right, Things) else str(right)
    (index,) = (i for i, option in enumerate(texts) if re.search(rf"\b{re.escape(words)}\b", option, re.I))
    return Wording(text, Choice(index), texts)


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_position(value: object) -> TypeGuard[list[float]]:
    return isinstance(value, list) and len(value) == 3 and all(map(_is_number, value))
