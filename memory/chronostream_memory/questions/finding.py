"""What an operation has found, before units, bounds and options are applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from chronostream_memory.graph.model import Object
from chronostream_memory.language.units import Unit
from chronostream_memory.language.wording import sentence
from chronostream_memory.questions.answer import Value


@dataclass(frozen=True, slots=True)
class Finding:
    text: str
    value: Value
    unit: Unit | None = None
    """The default unit of its kind."""
    details: Mapping[str, object] = field(default_factory=dict)
    things: Sequence[Object] | None = None
    """The objects that the value names, for options that are captions."""
    ordered: bool = False
    bearing_deg: float | None = None
    """For options that are directions: from ahead, or from north if `compass`."""
    compass: bool = False
    elapsed_s: float | None = None
    """For a `t`, which options give from the session's start."""
    phrases: Sequence[tuple[str, Object]] = ()
    """Other true things to say of a place, for options such as "on the table"."""
    rooms: Sequence[int] | None = None
    turns: Sequence[str] | None = None

    def saying(self, text: str) -> "Finding":
        return replace(self, text=text)

    def with_details(self, details: Mapping[str, object]) -> "Finding":
        return replace(self, details=details)


def yes_or_no(truth: bool, reason: str) -> Finding:
    return Finding(sentence(f"{'yes' if truth else 'no'}, {reason}"), bool(truth))
