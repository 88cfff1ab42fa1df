"""Reads a model's words as a native value. Many servers ignore structured output, so nothing is assumed."""

import json
import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from chronostream_memory.language.units import convert
from chronostream_service.reasoning.forms import unit_at, unit_of
from chronostream_service.reasoning.layout import Form, lettered


class Unusable(ValueError):
    """The words are not one clear answer in the form asked for."""


_CANNOT_TELL = re.compile(
    r"(?:sorry,? |unfortunately,? )?(?:unknown(?:\W*$|[.,:;])|(?:i |it is |it's |i am |i'm )?"
    r"(?:cannot|can't|can not|do not|don't|unable to|not possible to|impossible to) "
    r"(?:tell|know|determine|say))",
    re.I,
)
_VERDICT = re.compile(r"(?:\b(?:answer|choice|option)(?: is:?|:)|\\boxed\{|<answer>)\s*", re.I)
_NEGATION = re.compile(r"\b(?:not|never|neither|no|cannot)\b|n['’]t\b", re.I)
# A bare capital is not enough: "A chair" is not option A.
_MARKED_LETTER = re.compile(r"(?:^|\s)\(?([A-Z]+)(?:[.):]|(?=\n| because))|[Oo]ption ([A-Z]+)\b")
_CLOSING_LETTER = re.compile(r"(?:[^\sA-Z][,:.]|['’]s|\b(?:is|be|so|say|choose|pick|therefore)) ([A-Z])$")
_HEDGE = re.compile(r"\bor\b|(?:\bnot|\bcannot|n['’]t)(?: be| say| choose| pick)? (?:option )?\(?[A-Z]\b")
_NUMBER = re.compile(
    r"(?<![\w.^#-])[-+]?(?:\d{1,3}(?:,\d{3})+|\d{1,12}|(?=\.\d))(?:\.\d+)?(?!\d)|(?<=\d-)\d+"
)
_CLOCK = re.compile(r"\b(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:\.\d+)?)\b")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_BIG = re.compile(r"\b(?:\w+ty|\w+teen|hundred|thousand|half|quarter|dozen|no one)\b", re.I)


def read_answer(
    text: str, form: Form, options: Sequence[str] = (), cut_off: bool = False
) -> bool | int | float | str | None:
    """The inverse of `write_answer`. None where the model says that it cannot tell."""
    said = _bare(text)
    if form.kind == "option" and (exact := _exact_option(said, options)) is not None:
        return exact
    if _CANNOT_TELL.match(said):
        return None
    if form.kind == "text":
        return _sentences(said, cut_off)
    if verdicts := list(_VERDICT.finditer(said)):
        said = re.split(r"</answer>|\}|\n", said[verdicts[-1].end() :])[0].strip()
    if form.kind == "option":
        return _option(said, options, cut_off)
    if form.kind == "boolean":
        return _boolean(said)
    if cut_off and not re.search(r"[.!]\s", said):
        raise Unusable("it was cut off")
    return _amount(said, form)


def read_json(text: str) -> dict[str, Any]:
    """The last JSON object in a reply, whatever prose or fences stand round it."""
    text, found, position = _without_thoughts(text), None, 0
    while (position := text.find("{", position)) >= 0:
        try:
            found, position = json.JSONDecoder().raw_decode(text, position)
        except (ValueError, RecursionError):
            position += 1
    if not isinstance(found, dict):
        raise Unusable("it holds no JSON object")
    return found


def _without_thoughts(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0]


def _bare(text: str) -> str:
    text = re.sub(r"```\w*|\*\*|`", "", _without_thoughts(text)).replace("\N{MINUS SIGN}", "-").strip()
    if "<tool_call>" in text:
        raise Unusable("it is a tool call that the server did not parse")
    if not text.startswith("{") and '"answer"' not in text:
        return text
    fields = read_json(text)
    answer = fields.get("answer", fields.get("choice", fields.get("value")))
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if not isinstance(answer, str | int | float):
        raise Unusable("its JSON holds no answer")
    return f"{answer} {fields.get('unit') or ''}".strip()


def _sentences(said: str, cut_off: bool) -> str:
    if cut_off:
        said = said[: max((end.end() for end in re.finditer(r"[.!?](?=\s)", said)), default=0)]
    if not re.search(r"\w", said):
        raise Unusable("it was cut off" if cut_off else "it is empty")
    return said


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).strip(" .!\"'()[]")


def _exact_option(said: str, options: Sequence[str]) -> int | None:
    for column in zip(*lettered(options), strict=True):
        matches = [index for index, text in enumerate(column) if _plain(said) == _plain(text) != ""]
        if len(matches) == 1:
            return matches[0]
    return None


def _option(said: str, options: Sequence[str], cut_off: bool) -> int:
    if (exact := _exact_option(said, options)) is not None:
        return exact
    letters, texts = zip(*lettered(options), strict=True)
    # An option's own words may hold a capital, as "vitamin C" does.
    rest = reduce(lambda rest, text: rest.replace(text, "…") if " " in text else rest, texts, said)
    marked = [*_MARKED_LETTER.finditer(rest), *(() if cut_off else _CLOSING_LETTER.finditer(rest))]
    if named := {match[1] or match[2] for match in marked} & set(letters):
        chosen = {letters.index(letter) for letter in named}
        after = _exact_option(said.partition(" ")[2], options)
        chosen |= set() if after is None else {after}
        if _HEDGE.search(rest.replace(texts[min(chosen)], "")):
            chosen = set()
    else:
        chosen = set() if cut_off else _mentioned(said, texts)
    if len(chosen) != 1:
        raise Unusable("it does not name one option")
    return chosen.pop()


def _mentioned(said: str, texts: Sequence[str]) -> set[int]:
    """Longest first, so that "front-left" is not also "left"."""
    rest, found = _plain(said), set()
    for index in sorted(range(len(texts)), key=lambda index: -len(texts[index])):
        words = re.escape(_plain(texts[index]))
        rest, count = re.subn(rf"(?<![\w.-]){words}(?![\w-]|\.\d)", " ", rest) if words else (rest, 0)
        found |= {index} if count else set()
    return set() if _NEGATION.search(rest) else found


def _boolean(said: str) -> bool:
    word = re.match(r"\W*(yes|true|false|no)\s*(?:$|[.,;:!\n—-])", said, re.I)
    if not word:
        raise Unusable("it is neither yes nor no")
    return word[1].lower() in ("yes", "true")


def _amount(said: str, form: Form) -> int | float:
    if form.kind == "time":
        said = _CLOCK.sub(lambda t: f"{int(t[1] or 0) * 3600 + int(t[2]) * 60 + float(t[3])} s", said)
    if not _NUMBER.search(said) and not _BIG.search(said):
        for amount, word in enumerate(_SMALL.split()):
            said = re.sub(rf"\b{word}\b", str(amount), said, flags=re.I)
    numbers = list(_NUMBER.finditer(said))
    if len(numbers) != 1 or _NEGATION.search(said) or re.search(r"\d[eE][-+]?\d", said):
        raise Unusable("it does not hold one number")
    value = float(numbers[0][0].replace(",", ""))
    if form.kind == "integer":
        if value < 0 or not value.is_integer():
            raise Unusable("it is not a whole number")
        return int(value)
    given, wanted = unit_at(said, numbers[0].end()), "s" if form.kind == "time" else unit_of(form)
    converted = convert(value, given, wanted) if given and wanted and given != wanted else value
    if converted is None:
        raise Unusable(f"{given} is not a unit of what was asked")
    return converted
