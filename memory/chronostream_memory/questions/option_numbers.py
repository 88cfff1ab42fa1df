"""The numbers in options: "2.5 m", "1 to 2 feet", "more than three", "the 2nd turn", "0:12"."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from chronostream_memory.language.grammar.amounts import numbers_and_units
from chronostream_memory.language.units import Unit, convert
from chronostream_memory.questions.finding import Finding

TOLERANCE = 0.3
"""How far, as a share of the larger, a measure may be from the nearest option."""

_SLACK: dict[Unit, float] = {"m": 0.02, "s": 1.0, "degrees": 10.0, "m/s": 0.05}
_COUNTS = {"none": 0, "never": 0, "one": 1, "once": 1, "first": 1, "twice": 2, "second": 2}
_BELOW = re.compile(r"\b(?:less|fewer|under|below|within|most|up to|shorter|smaller|closer)\b|[<≤]")
_ABOVE = re.compile(r"\b(?:more|over|above|beyond|least|greater|longer|larger|f[au]rther)\b|[>≥+]")
_INCLUSIVE = re.compile(r"\b(?:at|or|within|up to)\b|[≤≥+]")


@dataclass(frozen=True, slots=True)
class _Range:
    low: float
    high: float

    def off(self, value: float) -> float:
        return max(self.low - value, value - self.high, 0.0)


def nearest(finding: Finding, texts: Sequence[str]) -> int | None:
    """A count must be met exactly, and a measure nearly."""
    assert isinstance(finding.value, int | float)
    values = [finding.value] if finding.elapsed_s is None else [finding.elapsed_s, finding.value]
    ranges = [_range(text, finding.unit) for text in texts]
    for value in values:
        offs = sorted((each.off(value), each.high - each.low, i) for i, each in enumerate(ranges) if each)
        if not offs or (len(offs) > 1 and offs[0][:2] == offs[1][:2]):
            continue
        off, _, index = offs[0]
        if off <= _allowed(finding, value):
            return index
    return None


def _allowed(finding: Finding, value: float) -> float:
    if finding.unit is None:
        return 0.0
    slack = next(filter(None, (convert(size, unit, finding.unit) for unit, size in _SLACK.items())), 0.0)
    is_timestamp = finding.elapsed_s is not None and value != finding.elapsed_s
    return slack if is_timestamp else max(slack, TOLERANCE * abs(value))


def _range(text: str, unit: Unit | None) -> _Range | None:
    words, phrases = text.casefold(), numbers_and_units(text)
    found = [
        (_COUNTS.get(phrase.kind, phrase.value), after.value if after.kind == "UNIT" else None)
        for phrase, after in itertools.pairwise(phrases)
        if phrase.kind in ("NUMBER", "ORDINAL", "CLOCK")
        or (phrase.kind in _COUNTS and not re.search(r"\d", text))
    ]
    if not 1 <= len(found) <= 2:
        return None
    units, numbers = [own for _, own in found], []
    for value, own in found:
        given = own or units[-1]
        converted = convert(value, given, unit) if given and unit else None if given else value
        if converted is None:
            return None
        numbers.append(converted)
    if len(numbers) == 2:
        is_sum = units[0] and units[0] != units[1] and numbers[0] > numbers[1]
        return _Range(sum(numbers), sum(numbers)) if is_sum else _Range(min(numbers), max(numbers))
    step = 0 if _INCLUSIVE.search(words) or unit else 1
    if _BELOW.search(words):
        return _Range(-math.inf, numbers[0] - step)
    return _Range(numbers[0] + step, math.inf) if _ABOVE.search(words) else _Range(numbers[0], numbers[0])
