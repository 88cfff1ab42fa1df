"""The episode format: turns in time order, each adding frames, a question and its native target. No I/O."""

import itertools
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from chronostream_memory.language.units import SCALES
from chronostream_service.reasoning.layout import Form

Family: TypeAlias = Literal["categorical", "numeric", "trajectory"]
"""The first two are single turns, and together the paper's preservation family."""
Kind: TypeAlias = Literal["categorical", "metric", "temporal"]

FAMILIES: tuple[Family, ...] = ("categorical", "numeric", "trajectory")
KINDS: tuple[Kind, ...] = ("categorical", "metric", "temporal")

_Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=1e9)]
_Whole: TypeAlias = Annotated[int, Meta(ge=0, lt=10**9)]
_Text: TypeAlias = Annotated[str, Meta(pattern=r"\S")]


class _Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Frame(_Record, frozen=True):
    t: _Seconds
    """From the episode's origin, as are all its times."""
    image: _Text
    camera: str | None = None


class Target(_Record, frozen=True):
    """One of these, and a `unit` with a number."""

    option: _Whole | None = None
    yes: bool | None = None
    number: Annotated[float, Meta(gt=-1e9, lt=1e9)] | None = None
    count: _Whole | None = None
    time: _Seconds | None = None
    index: _Whole | None = None
    text: _Text | None = None
    unit: _Text | None = None

    def __post_init__(self) -> None:
        if len(self._given()) != 1:
            raise ValueError(f"give exactly one of {', '.join(_FORMS)}")
        if self.unit and self.number is None:
            raise ValueError("only a number has a unit")

    @property
    def value(self) -> bool | float | str:
        value: bool | float | str = getattr(self, self._given()[0])
        return value

    @property
    def form(self) -> Form:
        return Form("number", self.unit) if self.unit else _FORMS[self._given()[0]]

    @property
    def kind(self) -> Kind:
        is_duration = any(unit == self.unit and scale[0] == "s" for unit, scale in SCALES.items())
        if is_duration or self.time is not None or self.index is not None:
            return "temporal"
        return "categorical" if self.number is None and self.count is None else "metric"

    def _given(self) -> list[str]:
        return [name for name in _FORMS if getattr(self, name) is not None]


_FORMS = {
    "option": Form("option"),
    "yes": Form("boolean"),
    "number": Form("number"),
    "count": Form("integer"),
    "time": Form("time"),
    "index": Form("integer"),
    "text": Form("text"),
}


class Turn(_Record, frozen=True):
    t: _Seconds
    """When the question is asked."""
    question: _Text
    frames: tuple[Frame, ...] = ()
    """Those that are new in this turn."""
    options: tuple[str, ...] = ()
    answer: Target | None = None
    scored: bool = True
    """A turn that is not scored stays in the context and carries no loss."""
    force: bool = False
    """The prompt does not offer "unknown"."""

    def __post_init__(self) -> None:
        answer = self.answer
        if late := [frame for frame in self.frames if frame.t > self.t]:
            raise ValueError(
                f"the turn at {self.t} s can see a later frame, at {late[0].t} s. Move it to a later turn"
            )
        if answer is None:
            if self.scored:
                raise ValueError('give the turn an answer, or "scored": false')
        elif (answer.option is not None or self.options) and answer.option not in range(len(self.options)):
            raise ValueError(f"the answer must be one of the turn's {len(self.options)} options, from 0")
        elif answer.time is not None and answer.time > self.t:
            raise ValueError(f"the answer, {answer.time} s, is later than the turn, at {self.t} s")


class Episode(_Record, frozen=True):
    format: Literal[1]
    scene: _Text
    """No scene is both trained and validated on."""
    family: Family
    turns: tuple[Turn, ...]
    weight: Annotated[float, Meta(gt=0, le=1e9)] = 1.0
    """Of each scored turn, against the others of its family."""
    system: str | None = None

    def __post_init__(self) -> None:
        if not self.targets:
            raise ValueError("no turn is scored")
        if not self.turns[0].frames:
            raise ValueError("the first turn has no frame")
        if self.family != "trajectory" and len(self.turns) > 1:
            raise ValueError(f'a {self.family} episode has one turn. With more, its family is "trajectory"')
        for number, (before, turn) in enumerate(itertools.pairwise(self.turns), 2):
            if turn.t < before.t:
                raise ValueError(
                    f"turn {number} is at {turn.t} s, so it can see the later turn at {before.t} s. "
                    "Put the turns in time order"
                )
        times = [frame.t for turn in self.turns for frame in turn.frames]
        if times != sorted(times):
            raise ValueError("the frames are not in time order. A turn lists only those that are new in it")

    @property
    def targets(self) -> list[Target]:
        """Of the scored turns."""
        return [turn.answer for turn in self.turns if turn.scored and turn.answer]
