"""The one prompt layout, for serving and for training. No I/O.

A conversation is a ChronoReplay episode: each turn adds its new frames, a question and an answer after all
that came before, so one turn's prompt is a prefix of the next. A picture is any type but `str`, and passes
through untouched.
"""

import json
import re
import string
from collections.abc import Iterator, Sequence
from typing import Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct

PictureT = TypeVar("PictureT")

SYSTEM = (
    "You answer questions about a place that a camera is moving through. Its frames come in order, each "
    "after its time in seconds. The last frame is now, and 'I' and 'you' both mean the camera. Answer in "
    "the form asked for, with nothing added."
)
UNKNOWN = "unknown"
MAX_NAME_CHARS = 200

FormKind: TypeAlias = Literal["option", "boolean", "integer", "number", "time", "text"]


class Form(Struct, frozen=True):
    """The native form of an answer."""

    kind: FormKind = "text"
    unit: str | None = None
    """Of a `number`, which carries its sign."""


class Shot(Struct, Generic[PictureT], frozen=True):
    seconds: float
    """Since the first input of the session or episode."""
    picture: PictureT
    camera: str | None = None
    """Only where there are several."""


class Option(Struct, Generic[PictureT], frozen=True):
    text: str = ""
    picture: PictureT | None = None


class Call(Struct, frozen=True):
    """A tool that the model called, with its arguments and result as JSON text."""

    id: str
    name: str
    arguments: str
    result: str = ""


class Turn(Struct, Generic[PictureT], frozen=True):
    question: str
    shots: tuple[Shot[PictureT], ...] = ()
    """The frames that are new in this turn, oldest first."""
    options: tuple[Option[PictureT], ...] = ()
    form: Form = Form()
    force: bool = False
    """The model may not answer "unknown"."""
    memory: tuple[str | PictureT, ...] = ()
    """What the graph adds. Its text is trusted, so whoever writes it passes names through `quoted`."""
    rounds: tuple[tuple[Call, ...], ...] = ()
    answer: str | None = None
    """As `write_answer` gives it. None for the turn being asked."""


class Message(Struct, Generic[PictureT], frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    parts: tuple[str | PictureT, ...] = ()
    calls: tuple[Call, ...] = ()
    """Those that an assistant makes, or the one that a tool answers."""


def lay_out(turns: Sequence[Turn[PictureT]], system: str | None = None) -> list[Message[PictureT]]:
    messages: list[Message[PictureT]] = [Message("system", (SYSTEM if system is None else defused(system),))]
    for turn in turns:
        messages.append(Message("user", tuple(_asking(turn))))
        for calls in turn.rounds:
            messages.append(Message("assistant", calls=calls))
            messages += [Message("tool", (defused(call.result),), (call,)) for call in calls]
        if turn.answer is not None:
            messages.append(Message("assistant", (defused(turn.answer),)))
    return messages


def write_answer(form: Form, value: bool | float | str | None, options: Sequence[str] = ()) -> str:
    """A target as the model should say it. An option's value is its index, and a time's is in seconds."""
    if value is None:
        return UNKNOWN
    match form.kind:
        case "option":
            return lettered(options)[int(value)][0]
        case "boolean":
            return "yes" if value else "no"
        case "integer":
            return str(int(value))
        case "number" | "time":
            digits = f"{round(float(value), 3) + 0.0:.3f}".rstrip("0").rstrip(".")
            return f"{digits} {'s' if form.kind == 'time' else form.unit or ''}".strip()
    return str(value)


def instruction(form: Form, force: bool) -> str:
    how = {
        "option": "Answer with the option's letter",
        "boolean": "Answer yes or no",
        "integer": "Answer with a whole number",
        "number": f"Answer with a number in {form.unit}" if form.unit else "Answer with a number",
        "time": "Answer with a time in seconds, as the frames are timed",
        "text": "Answer briefly",
    }[form.kind]
    return f"{how}." if force else f"{how}. If you cannot tell, say {UNKNOWN}."


def lettered(options: Sequence[str]) -> list[tuple[str, str]]:
    """Each option's letter and text. Options that all carry letters of their own keep them."""
    own = [match for text in options if (match := _OWN_LETTER.fullmatch(text.strip()))]
    if len({match[1].upper() for match in own}) == len(options):
        return [(match[1].upper(), match[2] or "") for match in own]
    capitals = string.ascii_uppercase
    return [(capitals[i % 26] * (i // 26 + 1), text.strip()) for i, text in enumerate(options)]


def defused(text: str) -> str:
    """Text in which no chat template can find one of its control tokens, such as `<|im_end|>` or `[INST]`."""
    text = re.sub(r"<(?=[^\s\d=])", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", text)
    text = re.sub(r"\[(/?[A-Z_]{3,})\]", r"(\1)", text)
    return text.encode(errors="replace").decode()


def one_line(text: str) -> str:
    """Users' text that cannot start a line of its own."""
    return defused(" ".join("".join(c if c.isprintable() else " " for c in text).split()))


def quoted(name: str) -> str:
    """Users' text that cannot leave its quotation marks."""
    return json.dumps(one_line(name[:MAX_NAME_CHARS]), ensure_ascii=False)


_OWN_LETTER = re.compile(r"\(?([A-Za-z])[.):](?:\s+(.*))?", re.DOTALL)


def _asking(turn: Turn[PictureT]) -> Iterator[str | PictureT]:
    for shot in turn.shots:
        yield f"[{shot.seconds:.2f} s{f', camera {quoted(shot.camera)}' if shot.camera else ''}]"
        yield shot.picture
    yield from turn.memory
    text = f"\nQuestion: {one_line(turn.question)}"
    labels = lettered([option.text for option in turn.options])
    for (letter, words), option in zip(labels, turn.options, strict=True):
        text += f"\n{letter}. {one_line(words)}".rstrip()
        if option.picture is not None:
            yield text
            yield option.picture
            text = ""
    yield f"{text}\n{instruction(turn.form, turn.force)}"
