"""What an instruction says, before its words are tied to objects."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from chronostream_memory.planning.planner import Placing
from chronostream_memory.questions.references import Description

Rank: TypeAlias = Literal[
    "top", "bottom", "middle", "leftmost", "rightmost", "nearest", "farthest", "largest", "smallest", "long"
]
Order: TypeAlias = Literal["upward", "downward", "as_before", "reversed", "by_size"]


@dataclass(frozen=True)
class Noun:
    words: str
    """A label, a name, an id or a bare colour."""
    count: int | Literal["all", "any"] | None = None
    """None: one, or all if the word is plural."""
    rank: Rank | None = None
    nth: int = 1
    other: bool = False
    """Not any that the instruction has named so far."""
    matching: bool = False
    """Of the colour of whatever is being put there."""
    where: "Place | None" = None
    besides: "Things" = ()


@dataclass(frozen=True)
class Pronoun:
    plural: bool


@dataclass(frozen=True)
class Tower:
    pass


@dataclass(frozen=True)
class Described:
    """One object, picked out as a question would do it: "the block nearest the tray"."""

    text: str
    description: Description


Things: TypeAlias = tuple[Noun | Pronoun | Tower | Described, ...]


@dataclass(frozen=True)
class Place:
    relation: Placing | Literal["under", "to", "table"]
    """`to` is in or on, as the target allows."""
    targets: Things = ()


@dataclass(frozen=True)
class Put:
    things: Things
    place: Place


@dataclass(frozen=True)
class Stack:
    things: Things
    order: Order | None = None
    place: Place | None = None


@dataclass(frozen=True)
class Take:
    """Off or out of something. It needs somewhere to go unless `to_table`."""

    things: Things
    source: Things = ()
    to_table: bool = True


@dataclass(frozen=True)
class Free:
    """Take away whatever is over, on or in these."""

    things: Things


@dataclass(frozen=True)
class Swap:
    things: Things


@dataclass(frozen=True)
class Back:
    things: Things = ()
    """None named: everything."""
    mark: str | None = None
    """None: as when the task began. Empty: as when the session began."""


Command: TypeAlias = Put | Stack | Take | Free | Swap | Back


@dataclass(frozen=True)
class Clause:
    text: str
    readings: tuple[tuple[Command, ...], ...]
    after: bool
    """It was said to follow the clause before, rather than to go with it."""
