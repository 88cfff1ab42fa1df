"""Options that are written into the question: "… A. left B. right", "Options: left, right"."""

import re
import string

_LETTER = re.compile(r"(?:(?<=\s)|^)\(?([A-Ha-h])[.):]\s+")
_HEADING = re.compile(r"\b(?:options|choices|choose (?:from|one of|between))\b\s*:", re.IGNORECASE)
_BREAK = re.compile(r"\s*(?:[,;|/\n]|\bor\b)\s*")
_TRIM = " \t\r\n,;.'\"[]"


def split_options(text: str) -> tuple[str, list[str]]:
    """The question without its options, and the options."""
    marks = list(_LETTER.finditer(text))
    letters = "".join(mark[1].lower() for mark in marks)
    marks = marks[letters.rfind("a") :] if "ab" in letters else []
    if marks and string.ascii_lowercase.startswith(letters[-len(marks) :]):
        starts = [mark.start() for mark in marks[1:]]
        last, _, after = text[marks[-1].end() :].partition("\n")
        options = [text[mark.end() : end] for mark, end in zip(marks, starts, strict=False)] + [last]
        question = _HEADING.sub("", text[: marks[0].start()])
        return f"{question}\n{after}", [
            option.strip(_TRIM).removesuffix(" or").strip(_TRIM) for option in options
        ]
    if heading := _HEADING.search(text):
        listed, _, after = text[heading.end() :].strip().partition("\n")
        options = [option.strip(_TRIM) for option in _BREAK.split(listed) if option.strip(_TRIM)]
        if len(options) > 1:
            return f"{text[: heading.start()]}\n{after}", options
    return text, []
