"""The native form in which a question wants its answer, and the structured output that enforces it."""

import re
from collections.abc import Sequence

from chronostream_memory.language.grammar.amounts import numbers_and_units
from chronostream_memory.language.units import SCALES, Unit
from chronostream_service.reasoning.chat import Json, Shape
from chronostream_service.reasoning.layout import UNKNOWN, Form, lettered

_UNIT_CHARS = 40

_AUXILIARY = r"(?:is|are|am|was|were|do|does|did|has|have|had|can|could|will|would|should)(?:n['’]t)?"
_YES_OR_NO = re.compile(rf"(?:^|[.,:;!] ){_AUXILIARY}\b[^.?]*(?:\?|$)")
_OPEN = re.compile(r"\b(?:what|which|who|where|why|how|describe|explain|tell|list|name|(?<!yes )or)\b")
_WHAT_IS = r"\b(?:what(?:['’]s| is| was)|estimate) the (?:\w+ ){0,2}"
_MEASURES: tuple[tuple[str, Unit], ...] = (
    (rf"\bhow (?:fast|quickly)\b|{_WHAT_IS}(?:speed|velocity)\b", "m/s"),
    (rf"\bwhat angle\b|\bhow (?:far|much) \w+ (?:i|you|we) turn|{_WHAT_IS}(?:angle|bearing)\b", "degrees"),
    (
        r"\bhow (?:much time|long (?:ago|until|before|after|since|did|does|has|have|will|was i|were you))\b",
        "s",
    ),
    (rf"{_WHAT_IS}(?:area|size of (?:this|the) room)\b|\bhow (?:big|large) is (?:this|the) room\b", "m2"),
    (rf"{_WHAT_IS}volume\b", "m3"),
    (r"\bhow (?:far|close|long|wide|tall|high|deep|thick|big|large)\b", "m"),
    (rf"{_WHAT_IS}(?:distance|length|width|height|depth|size|diameter)\b", "m"),
)
_WHEN = r"\b(?:when|what time) (?:did|was|were|had|have|has)\b"
_TURN_NUMBER = re.compile(r"\((?:the )?(?:(?:index|number) of the turn|turn (?:index|number))\)")
_STATES_UNIT = re.compile(r"(?:\(|\banswer |\b(?:direction|heading|rotation),? )in\b")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')
"""A caption's own words say nothing of the answer."""
_OTHER_INTERROGATIVE = re.compile(r"\b(?:which|who|where|why|what(?! time| turn| angle)|describe)\b")

_DIGITS = r"[0-9]{1,9}(\.[0-9]{1,3})?"


def form_of(question: str, has_options: bool = False) -> Form:
    """Read from the wording. What is not plainly one of the other forms is text."""
    if has_options:
        return Form("option")
    text = _QUOTED.sub("it", " ".join(question.lower().split()))
    if (asked := _YES_OR_NO.search(text)) and not _OPEN.search(text[: asked.end()]):
        return Form("boolean")
    if count := _leading(r"\bhow many\b", text):
        unit = unit_at(text, count.end())
        return Form("number", unit) if unit else Form("integer")
    if _leading(r"\b(?:which|what) turn\b", text) or _TURN_NUMBER.search(text):
        return Form("integer")
    for pattern, default in _MEASURES:
        if _leading(pattern, text):
            named = (unit_at(text, match.end()) for match in re.finditer(r"\bin\b", text))
            return Form("number", next((unit for unit in named if unit), default))
    if _leading(_WHEN, text):
        return Form("time")
    stated = (unit_at(text, match.end()) for match in _STATES_UNIT.finditer(text))
    return next((Form("number", unit) for unit in stated if unit), Form("text"))


def unit_at(text: str, start: int) -> Unit | None:
    """The unit that is written there, after a number."""
    following = numbers_and_units(f"1 {text[start : start + _UNIT_CHARS]}")[1]
    return following.value if following.kind == "UNIT" else None


def unit_of(form: Form) -> Unit | None:
    return next((unit for unit in SCALES if unit == form.unit), None)


def is_metric(form: Form) -> bool:
    """Whether the true answer takes depth or poses. Times come from the frames' own clock."""
    unit = unit_of(form)
    return unit is not None and SCALES[unit][0] != "s"


def shape_of(form: Form, options: Sequence[str], force: bool) -> Shape | None:
    """Admits what `write_answer` writes. Free text has no shape."""
    escape = [] if force else [UNKNOWN]
    if form.kind == "text":
        return None
    if form.kind in ("option", "boolean"):
        words = [letter for letter, _ in lettered(options)] if form.kind == "option" else ["yes", "no"]
        return Shape(_wrapped({"type": "string", "enum": words + escape}), {"choice": words + escape})
    pattern = {
        "integer": "[0-9]{1,9}",
        "time": f"{_DIGITS} s",
        "number": f"-?{_DIGITS} {form.unit or ''}".strip(),
    }[form.kind]
    # As text, since a JSON number's digits cannot be limited, and a model may repeat one to the end.
    regex = "|".join([pattern, *escape])
    return Shape(_wrapped({"type": "string", "pattern": f"^({regex})$"}), {"regex": regex})


def _leading(pattern: str, text: str) -> re.Match[str] | None:
    """The match, unless the sentence asks something else first: "which sign says how far it is"."""
    match = re.search(pattern, text)
    if match and _OTHER_INTERROGATIVE.search(re.split(r"[.?!] ", text[: match.start()])[-1]):
        return None
    return match


def _wrapped(value: Json) -> Json:
    return object_schema({"answer": value})


def object_schema(properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
