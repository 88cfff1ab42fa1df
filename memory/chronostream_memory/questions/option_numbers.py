"""The numbers in options: "2.5 m", "1 to 2 feet", "more than three", "the 2nd turn", "0:12"."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from chronostream_memory.questions.finding import Finding
from chronostream_memory.questions.units import Unit, convert

TOLERANCE = 0.3
"""How far, as a share of the larger, a measure may be from the nearest option."""

_SLACK: dict[Unit, float] = {"m": 0.02, "s": 1.0, "degrees": 10.0, "m/s": 0.05}
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty",
    "none first second third fourth fifth sixth seventh eighth ninth tenth",
    "never once twice",
)
_WORDS = {word: str(number) for row in _NUMBER_WORDS for number, word in enumerate(row.split())}
_METRE, _FOOT = r"(?:m|met(?:er|re)s?)", r"(?:ft|feet|foot)"
_UNITS: dict[Unit, str] = {
    "m2": rf"m\^?[2²]|(?:square|sq\.?) ?{_METRE}",
    "ft2": rf"ft\^?[2²]|(?:square|sq\.?) ?{_FOOT}",
    "cm2": r"cm\^?[2²]|(?:square|sq\.?) ?(?:cm|centimet\w+)",
    "m3": rf"m\^?[3³]|cubic {_METRE}",
    "l": r"l|lit(?:er|re)s?",
    "m/s": rf"m/s|{_METRE} (?:per|a) second",
    "cm/s": r"cm/s",
    "km/h": r"km/h|kph",
    "mph": r"mph",
    "mm": r"mm|millimet\w+",
    "cm": r"cm|centimet\w+",
    "km": r"km|kilomet\w+",
    "m": _METRE,
    "in": r"inch(?:es)?|in(?! \w)|\"",
    "ft": _FOOT,
    "yd": r"yd|yards?",
    "s": r"s|secs?|seconds?",
    "min": r"mins?|minutes?",
    "h": r"h|hours?",
    "degrees": r"°|deg(?:rees?)?",
    "radians": r"rad(?:ians?)?",
}
_UNIT = re.compile("|".join(f"({spellings})(?![a-z])" for spellings in _UNITS.values()))
_NUMBER = re.compile(r"(?<![\w.^])(\d+(?::\d\d){1,2}|\d{1,3}(?:,\d{3})+|\d*[.,]\d+|\d+) ?")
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
    words = text.casefold().replace("half a", "0.5")
    if not re.search(r"\d", words):
        # In "one second" the second word is a unit.
        words = re.sub(r"(?<=\w) second\b(?! (?:turn|time))", " s", words) if unit else words
        words = re.sub(r"[a-z]+", lambda word: _WORDS.get(word[0], word[0]), words)
    found = list(_NUMBER.finditer(words))
    if not 1 <= len(found) <= 2:
        return None
    units = [_unit_at(words, number.end()) for number in found]
    numbers = []
    for number, own in zip(found, units, strict=True):
        given, value = own or units[-1], _number(number[1])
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


def _unit_at(words: str, start: int) -> Unit | None:
    found = _UNIT.match(words, start)
    return list(_UNITS)[found.lastindex - 1] if found and found.lastindex else None


def _number(digits: str) -> float:
    if ":" in digits:
        return float(sum(int(part) * 60**place for place, part in enumerate(reversed(digits.split(":")))))
    thousands = re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+", digits)
    return float(digits.replace(",", "" if thousands else "."))
