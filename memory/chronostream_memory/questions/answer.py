"""What an operation gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from chronostream_memory.language.units import Unit

AnswerStatus: TypeAlias = Literal["answered", "unknown", "ambiguous", "unsupported"]
Value: TypeAlias = bool | int | float | str | list[float] | list[str] | None


@dataclass(frozen=True, slots=True)
class Evidence:
    objects: tuple[str, ...] = ()
    events: tuple[int, ...] = ()
    frames: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Answer:
    """Only an `answered` one has a `value` or a `choice`. Positions are in the client's frame."""

    status: AnswerStatus
    text: str
    value: Value = None
    unit: Unit | None = None
    choice: int | None = None
    evidence: Evidence = Evidence()
    details: Mapping[str, object] = field(default_factory=dict)
    """What one value cannot hold, as plain JSON: every match of a search, a route's waypoints."""
    about: tuple[str, ...] = ()
    """The ids that "it" or "them" would mean in a question that follows."""
