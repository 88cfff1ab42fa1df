"""Numbers, units and amounts: "two and a half feet", "in centimetres", "how many degrees"."""

from typing import NamedTuple

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.tokens import tokenize
from chronostream_memory.language.units import SCALES, Unit

STEP_M = 0.7


class Amount(NamedTuple):
    """In the default unit of its kind: metres, seconds, degrees and so on."""

    size: float
    unit: Unit


NUMBERS, AMOUNTS = Layer(), Layer()

_METER, _CENTIMETER, _FOOT = "(m|meter|meters)", "(cm|cms|centimeter|centimeters)", "(ft|foot|feet)"
_SECOND, _SQUARE = "(s|sec|secs|second|seconds)", "(square|sq [.])"
NUMBERS.words(
    "UNIT",
    {
        "m": _METER,
        "cm": _CENTIMETER,
        "mm": "mm|millimeter|millimeters",
        "km": "km|kilometer|kilometers",
        "in": "inch|inches",
        "ft": _FOOT,
        "yd": "yd|yard|yards",
        "m2": f"m2|sqm|{_SQUARE} {_METER}|{_METER} (squared|square)",
        "cm2": f"cm2|{_SQUARE} {_CENTIMETER}",
        "ft2": f"ft2|sqft|{_SQUARE} {_FOOT}",
        "m3": f"m3|cubic {_METER}",
        "cm3": f"cm3|cubic {_CENTIMETER}",
        "l": "liter|liters",
        "ft3": f"ft3|cubic {_FOOT}",
        "s": "s|sec|secs|seconds",
        "min": "mins|minute|minutes",
        "h": "hr|hrs|hour|hours",
        "degrees": "deg|degs|degree|degrees",
        "radians": "rad|radian|radians",
        "m/s": f"mps|{_METER} (per|a) {_SECOND}",
        "cm/s": f"{_CENTIMETER} (per|a) {_SECOND}",
        "km/h": "kph|kmh|(km|kilometers) (per|an) hour",
        "mph": "mph|miles (per|an) hour",
        "ft/s": f"{_FOOT} (per|a) {_SECOND}",
        "degrees/s": f"(deg|degrees) (per|a|or) {_SECOND}",
    },
)
NUMBERS.word("UNIT", "s", "(NUMBER|one|a) > second / (ago|mark|in|into|earlier|back|or|to|.|,)")
NUMBERS.word("UNIT", "min", "(NUMBER|one|a) > min")
NUMBERS.word("UNIT", "h", "NUMBER > h")
NUMBERS.word("UNIT", "l", "NUMBER > l")
NUMBERS.word("UNIT", "in", "NUMBER > in / (.|,|wide|tall|long|high)")
NUMBERS.words("NUMBER", {0.5: "half [of] (a|an)|a half", 2.0: "a couple [of]", 1.5: "one and a half"})


@NUMBERS.rule("NUMBER (NUMBER|one)")
def _tens_and_ones(match: Match) -> list[Phrase] | None:
    tens, ones = match[0].value, match[1].value or 1.0
    spelled = match[0].text.isalpha() and match[1].text.isalpha()
    return match.to("NUMBER", tens + ones) if spelled and tens >= 20 and ones < 10 else None


@NUMBERS.rule("(NUMBER|one|a) hundred [[and] NUMBER]")
def _hundreds(match: Match) -> list[Phrase]:
    return match.to("NUMBER", (match[0].value or 1.0) * 100 + (match[-1].value or 0.0))


@NUMBERS.rule("NUMBER and a half")
def _and_a_half(match: Match) -> list[Phrase]:
    return match.to("NUMBER", match[0].value + 0.5)


_HOW_MUCH = "[about|around|roughly|approximately] (NUMBER|one|a|an)"


@AMOUNTS.rule(f"{_HOW_MUCH} UNIT", "NUMBER UNIT [and] NUMBER UNIT")
def _amount(match: Match) -> list[Phrase] | None:
    """Also in two parts, as in "1 minute 20 seconds"; but "3 m 2 cm" falls, and "3 m and 5 m" does not."""
    numbers, scales = match.values("NUMBER") or [1.0], [SCALES[unit] for unit in match.values("UNIT")]
    (kind, first), (last_kind, last) = scales[0], scales[-1]
    if len(scales) > 1 and (kind != last_kind or first <= last):
        return None
    return match.to(
        "AMOUNT", Amount(sum(n * scale for n, (_, scale) in zip(numbers, scales, strict=False)), kind)
    )


@AMOUNTS.rule(f"{_HOW_MUCH} (step|steps|pace|paces)")
def _steps(match: Match) -> list[Phrase]:
    return match.to("AMOUNT", Amount(match.value("NUMBER", default=1.0) * STEP_M, "m"))


@AMOUNTS.rule("[measured|expressed|given] in [units of] UNIT")
def _in_unit(match: Match) -> list[Phrase]:
    return match.to("UNIT", match.value("UNIT"))


@AMOUNTS.rule("[by|at] how (many|much) UNIT")
def _how_many_units(match: Match) -> list[Phrase]:
    unit = match.value("UNIT")
    return [Phrase("HOW_MUCH", match.text, SCALES[unit][0]), Phrase("UNIT", "", unit)]


def numbers_and_units(text: str) -> list[Phrase]:
    """Of any short text, such as an option or a model's reply. It ends in a full stop."""
    return NUMBERS.rewrite([*tokenize(text.replace("^", "")), Phrase(".", "")])
