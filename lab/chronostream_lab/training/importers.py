"""Records as episodes: our own, ChronoReplay's rows and episodes, and OST-Bench's rows. No I/O.

The other shapes have no clock, so their frames are timed a second apart.
"""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chronostream_lab.training.episode import Episode, Frame, Target, Turn
from chronostream_lab.training.errors import TrainingError
from chronostream_service.reasoning.forms import form_of, unit_at
from chronostream_service.reasoning.layout import lettered

_Said: TypeAlias = str | int | float | None

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)")
_OPTION_LINE = re.compile(r"\s*\(?([A-Z])[.):]\s+(.*)")


class Record(NamedTuple):
    place: str
    fields: dict[str, Any]


class _Block(Struct):
    type: Literal["text", "image"]
    text: str = ""
    image: str = ""


class _Message(Struct):
    role: Literal["system", "user", "assistant"]
    content: str | list[_Block]

    @property
    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.type == "text")


class _Row(Struct):
    scene_id: str | int
    family: Literal["categorical", "numeric"]
    messages: list[_Message]


class _Round(Struct):
    image_paths: list[str]
    prompt: str
    answer: _Said = None
    type: str | None = None
    option: list[str | int] | None = None


class _Dialogue(Struct):
    scan_id: str
    user_message: list[_Round]
    system_prompt: str | None = None


class _OstRow(Struct):
    scan_id: str
    turn_id: int
    new_observations: list[str]
    user_message: str = ""
    origin_question: str | None = None
    system_prompt: str | None = None
    answer: _Said = None
    type: str | None = None
    option: list[str | int] | None = None


def as_episodes(records: Iterable[Record]) -> Iterator[tuple[str, Episode]]:
    """Each with its place. A record's fields tell its shape."""
    records = list(records)
    views = Counter(_question_of(record) for record in records if "messages" in record.fields)
    scans: dict[str, list[tuple[str, _OstRow]]] = defaultdict(list)
    for record in records:
        place, fields = record
        with _blaming(place):
            if "messages" in fields:
                yield place, _checked(_row(msgspec.convert(fields, _Row), 1 / views[_question_of(record)]))
            elif "turn_id" in fields:
                row = msgspec.convert(fields, _OstRow, strict=False)
                scans[row.scan_id].append((place, row))
            elif "scan_id" in fields:
                dialogue = msgspec.convert(fields, _Dialogue)
                yield from _dialogue(dialogue, [place] * len(dialogue.user_message))
            elif fields.get("format") == 1:
                yield place, msgspec.convert(fields, Episode)
            else:
                raise ValueError('it needs "format": 1, which is the only format that this version reads')
    for rows in scans.values():
        yield from _scan(sorted(rows, key=lambda entry: entry[1].turn_id))


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.ValidationError) as error:
        raise TrainingError(f"{place}: {error}") from error


def _checked(episode: Episode) -> Episode:
    """The bounds on a struct's fields hold only when it is decoded."""
    return msgspec.convert(msgspec.to_builtins(episode), Episode)


def _question_of(record: Record) -> str:
    """The views of one question share its weight."""
    shared = record.fields.get("semantic_id")
    return record.place if shared is None else f"{record.fields.get('family')} {shared}"


def _row(row: _Row, weight: float) -> Episode:
    *system, user, assistant = row.messages if len(row.messages) > 1 else [_Message("system", "")] * 2
    if [message.role for message in (*system, user, assistant)][bool(system) :] != ["user", "assistant"]:
        raise ValueError(
            "a row has one user message and then one assistant message, after any system message"
        )
    question, options = _without_options(user.text)
    frames = _frames([block.image for block in user.blocks if block.type == "image"], 0)
    said = assistant.text.strip()
    answer = _amount(said, question) if row.family == "numeric" and not options else _chosen(said, options)
    turn = Turn(max(0, len(frames) - 1), question, frames, options, answer, force=True)
    return Episode(1, str(row.scene_id), row.family, (turn,), weight, system[0].text if system else None)


def _scan(rows: Sequence[tuple[str, _OstRow]]) -> Iterator[tuple[str, Episode]]:
    first = rows[0][1]
    for expected, (place, row) in enumerate(rows, min(first.turn_id, 1)):
        if row.turn_id != expected:
            raise TrainingError(f"{place}: {row.scan_id} has turn {row.turn_id} where {expected} is due")
    rounds = [
        _Round(
            row.new_observations, row.origin_question or row.user_message, row.answer, row.type, row.option
        )
        for _, row in rows
    ]
    yield from _dialogue(_Dialogue(first.scan_id, rounds, first.system_prompt), [place for place, _ in rows])


def _dialogue(dialogue: _Dialogue, places: Sequence[str]) -> Iterator[tuple[str, Episode]]:
    """None, if no turn is scored."""
    turns: list[Turn] = []
    for place, round in zip(places, dialogue.user_message, strict=True):
        with _blaming(place):
            turns.append(_turn(round, sum(len(turn.frames) for turn in turns)))
    if any(turn.scored for turn in turns):
        with _blaming(places[0]):
            episode = Episode(1, dialogue.scan_id, "trajectory", tuple(turns), system=dialogue.system_prompt)
            yield places[0], _checked(episode)


def _turn(round: _Round, earlier_frames: int) -> Turn:
    frames = _frames(round.image_paths, earlier_frames)
    t, said = (
        max(0, earlier_frames + len(frames) - 1),
        "" if round.answer is None else str(round.answer).strip(),
    )
    turn = Turn(t, round.prompt.strip() or "Look at these frames.", frames, scored=False, force=True)
    if round.type is None or round.type.startswith("None"):
        return replace(turn, answer=Target(text=said) if said else None)
    options: tuple[str, ...] = ()
    if "Estimation" in round.type:
        answer = _amount(
            said, round.prompt, "degrees" if re.search("orientation|direction", round.type) else "m"
        )
    elif "Counting" in round.type:
        answer = Target(count=_whole(said))
    elif "Temporal" in round.type:
        answer = Target(index=_whole(said))
    else:
        options = tuple(map(str, round.option or ()))
        answer = _chosen(said, options)
    return replace(turn, options=options, answer=answer, scored=True)


def _frames(paths: Sequence[str], earlier: int) -> tuple[Frame, ...]:
    return tuple(Frame(t, path) for t, path in enumerate(paths, earlier))


def _without_options(text: str) -> tuple[str, tuple[str, ...]]:
    """Lines lettered from A are options."""
    lines: list[str] = []
    options: list[str] = []
    for line in text.splitlines():
        match = _OPTION_LINE.fullmatch(line)
        if match and string.ascii_uppercase.index(match[1]) == len(options):
            options.append(match[2])
        else:
            lines.append(line)
    return ("\n".join(lines), tuple(options)) if len(options) > 1 else (text, ())


def _chosen(said: str, options: Sequence[str]) -> Target:
    plain = said.casefold().rstrip(".")
    if not options:
        return Target(yes=plain == "yes") if plain in ("yes", "no") else Target(text=said)
    for spelling in ("{text}", "{letter}", "({letter})", "{letter}. {text}"):
        for index, (letter, text) in enumerate(lettered(options)):
            if spelling.format(letter=letter, text=text).casefold().rstrip(".") == plain:
                return Target(option=index)
    raise ValueError(f"the answer {said!r} is none of its options")


def _amount(said: str, question: str, unit: str | None = None) -> Target:
    """The unit is the answer's own, or else the one given, or else the one that the question asks for."""
    if not (number := _NUMBER.match(said)):
        raise ValueError(f"the answer {said!r} is not a number")
    written = unit_at(said, number.end()) or said[number.end() :].strip(" .")
    value, form = float(number[0]), form_of(question)
    if form.kind == "integer" and not (written or unit):
        return Target(count=_whole(number[0]))
    return Target(number=value, unit=written or unit or form.unit)


def _whole(said: str) -> int:
    if not re.fullmatch(r"\d+(\.0*)?", said):
        raise ValueError(f"the answer {said!r} is not a whole number")
    return int(float(said))
