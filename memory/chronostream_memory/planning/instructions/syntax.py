"""What an instruction says, before its words are tied to objects."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.language.grammar.things import Mention
from chronostream_memory.planning.planner import Attitude, Placing, Side

Order: TypeAlias = Literal["upward", "downward", "as_before", "reversed", "by_size", "by_size_rising"]
Things: TypeAlias = tuple[Mention, ...]


@dataclass(frozen=True)
class Destination:
    relation: Placing | Literal["under", "to", "table", "away", "between", "part", "toward", "from", "up"]
    """`to` is in or on, as the target allows. `part` is one side of the target, or else its middle."""
    targets: Things = ()
    distance_m: float | None = None
    """With `toward`, a negative one leads away."""
    point: Vec3 | None = None
    """For `at`, in the client's frame."""
    side: Side | None = None
    or_beside: bool = False
    """For `part`: "the left side of" may also be the table there, which "the left half of" cannot."""


@dataclass(frozen=True)
class Turning:
    relation: Attitude | Literal["over"]
    implied: bool = False
    """By the verb alone. "Lay the cube on the pad" asks nothing of a thing that is the same any way up."""
    part: str | None = None
    aim: Things | Side | None = None
    """For `facing`. None: the viewer."""
    away: bool = False


@dataclass(frozen=True)
class Put:
    things: Things
    place: Destination | None
    """None: they are only turned."""
    turnings: tuple[Turning, ...] = ()


@dataclass(frozen=True)
class Hold:
    things: Things
    place: Destination | None = None
    turnings: tuple[Turning, ...] = ()


@dataclass(frozen=True)
class LineUp:
    things: Things
    order: Order | None = None
    """`upward` is from left to right."""


@dataclass(frozen=True)
class Stack:
    things: Things
    order: Order | None = None
    place: Destination | None = None


@dataclass(frozen=True)
class Take:
    """Off or out of something. The next clause may say where they go."""

    things: Things
    source: Things = ()
    otherwise: Literal["put_down", "hold", "either", "unclear"] = "put_down"
    """`unclear`: in "get the mug next to the plate", the place may say which mug, or where it is to be."""


@dataclass(frozen=True)
class Free:
    """Take away whatever is over, on or in these."""

    things: Things
    place: Destination | None = None
    verb: Literal["uncover", "clear", "empty"] = "uncover"


@dataclass(frozen=True)
class Swap:
    things: Things


@dataclass(frozen=True)
class Back:
    things: Things = ()
    """None named: everything."""
    mark: str | None = None
    """None: as when the task began. Empty: as when the session began."""


Command: TypeAlias = Put | Hold | LineUp | Stack | Take | Free | Swap | Back


@dataclass(frozen=True)
class Clause:
    text: str
    readings: tuple[tuple[Command, ...], ...]
    after: bool
    """It was said to follow the clause before, rather than to go with it."""
