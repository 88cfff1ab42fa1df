"""What an instruction says, before its words are tied to objects."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from chronostream_memory.language.grammar.things import Mention
from chronostream_memory.planning.planner import Placing

Order: TypeAlias = Literal["upward", "downward", "as_before", "reversed", "by_size"]
Things: TypeAlias = tuple[Mention, ...]


@dataclass(frozen=True)
class Destination:
    relation: Placing | Literal["under", "to", "table"]
    """`to` is in or on, as the target allows."""
    targets: Things = ()


@dataclass(frozen=True)
class Put:
    things: Things
    place: Destination


@dataclass(frozen=True)
class Stack:
    things: Things
    order: Order | None = None
    place: Destination | None = None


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
