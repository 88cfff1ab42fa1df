"""How a request refers to a thing, a place, a time and a standpoint. Vectors are in the client's frame."""

from typing import Annotated, Literal, Self, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

T = TypeVar("T")

ME = "me"
"""The observer, wherever a place may stand."""

IT, THEM, AFOREMENTIONED = ANAPHORS = ("it", "them", "aforementioned")
"""Nouns for what was spoken of before: the last thing, the last things, and all so far."""

MAX_LISTED = 32
MAX_COORDINATE_M = 1e9

Words: TypeAlias = Annotated[str, Field(min_length=1, max_length=256)]
Coordinate: TypeAlias = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Metres: TypeAlias = Annotated[float, Field(ge=0, le=MAX_COORDINATE_M)]
Vector: TypeAlias = tuple[Coordinate, Coordinate, Coordinate]

Dimension: TypeAlias = Literal[
    "longest", "shortest", "length", "width", "height", "footprint", "volume", "top", "bottom"
]
"""`length` and `width` are the longer and shorter level side. `top` and `bottom` are over the ground."""

Measure: TypeAlias = (
    Dimension
    | Literal["distance", "floor_distance", "rightward", "level", "speed", "first_seen", "last_seen", "count"]
)
"""What things are ordered by. `rightward` runs from the observer's left to right, `level` up a stack, and
`count` is of instances."""

CompassPoint: TypeAlias = Literal[
    "north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"
]
Side: TypeAlias = Literal[
    "left", "right", "front", "back", "front-left", "front-right", "back-left", "back-right"
]
Placement: TypeAlias = Literal[
    "on",
    "inside",
    "under",
    "supports",
    "contains",
    "covers",
    "hides",
    "above",
    "below",
    "near",
    "touching",
    "between",
    "same_room",
    "same_color",
]
Status: TypeAlias = Literal[
    "in_view",
    "in_reach",
    "hidden",
    "missing",
    "held",
    "moving",
    "approaching",
    "receding",
    "seen",
    "new",
    "moved",
]


class Reference(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Elapsed(Reference):
    """A time counted from the session's first input, as in "at 0:12"."""

    elapsed_s: float = Field(ge=0)


class Ago(Reference):
    """A time counted back from the moment asked about."""

    ago_s: float = Field(ge=0)


class TurnEdge(Reference):
    """The start or end of a turn. The mark "turn 2" ends the second turn."""

    turn: int
    """From 1; or 0 for the current turn and -1 for the one before it."""
    edge: Literal["start", "end"] = "end"


class WhenSeen(Reference):
    """When a thing was first or last seen."""

    sighting: Literal["first", "last"]
    of: "Thing"


class BeforeMove(Reference):
    """The last moment of a thing's previous rest."""

    before_move_of: "Thing"


Moment: TypeAlias = (
    Annotated[float, Field(strict=True)] | Words | Elapsed | Ago | TurnEdge | WhenSeen | BeforeMove
)
"""A `t`, a mark's name, or one of the forms above."""


class Condition(Reference):
    """Something that is true or false of an object."""

    test: Placement | Side | CompassPoint | Status
    to: "Place" = ME
    """What the test is against: on the table, left of me, approaching the door, inside the kitchen."""
    other: "Place | None" = None
    """The second place of `between`."""
    within_m: Metres | None = None
    """The limit for `near` and `in_reach`."""
    since: Moment | None = None
    """For `seen`, `new` (first seen) and `moved`; by default the start."""
    negated: bool = False

    @model_validator(mode="after")
    def _between_two(self) -> Self:
        if (self.test == "between") != (self.other is not None):
            raise ValueError("`other` goes with the test `between`, and with no other test")
        return self


class Pick(Reference):
    """One of several matches: the nearest, the biggest, the second."""

    by: Measure = "first_seen"
    to: "Place" = ME
    """Where distances are measured from."""
    descending: bool = False
    nth: Annotated[int, Field(ge=1)] | Literal["middle"] = 1
    count: int = Field(1, ge=1)
    """How many, from the `nth` on."""

    def of(self, ordered: list[T]) -> list[T]:
        if self.nth == "middle":
            return ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
        return ordered[self.nth - 1 : self.nth - 1 + self.count]


class Description(Reference):
    """The objects that fit every part given. With no part, every object."""

    noun: Words | None = None
    """An id, a name or a label, in everyday words, singular or plural."""
    color: Words | None = None
    among: tuple["Thing", ...] = Field((), max_length=MAX_LISTED)
    """Only these."""
    besides: tuple["Thing", ...] = Field((), max_length=MAX_LISTED)
    """Not these."""
    conditions: tuple[Condition, ...] = Field((), max_length=MAX_LISTED)
    pick: Pick | None = None

    @classmethod
    def of(cls, thing: "Thing") -> "Description":
        return cls(noun=thing) if isinstance(thing, str) else thing


Thing: TypeAlias = Words | Description
"""An id, a name in plain words ("red block"), or a description."""


class Stood(Reference):
    """Where the camera was at some moment."""

    stood_at: Moment


Place: TypeAlias = Thing | Vector | Stood
"""A thing, "me", a room ("room 2", "kitchen"), a position, or where the camera once was."""


class Move(Reference):
    """An imagined move: first the turn, then the steps, then the walk to a place."""

    turn_deg: float = Field(0.0, ge=-3600, le=3600)
    """Clockwise, which is to the right."""
    forward_m: Coordinate = 0.0
    right_m: Coordinate = 0.0
    to: Place | None = None
    """Walk straight there, and end up facing the way walked."""


class Standpoint(Reference):
    """Where "me" stands and faces. What is left out is taken from the camera."""

    camera: Words | None = None
    at: Moment | None = None
    """Where the camera stood then; the objects stay as they are."""
    position: Place | None = None
    forward: Vector | None = None
    facing: Place | CompassPoint | None = None
    back_to: Place | None = None
    moves: tuple[Move, ...] = Field((), max_length=MAX_LISTED)

    @model_validator(mode="after")
    def _one_heading(self) -> Self:
        if sum(way is not None for way in (self.forward, self.facing, self.back_to)) > 1:
            raise ValueError("give only one of `forward`, `facing` and `back_to`")
        return self


class Compass(Reference):
    """North, from a known direction: `object` lies to the `point` of `of`. With no object, I face it."""

    point: CompassPoint = "north"
    object: Place | None = None
    of: Place = ME


class Bound(Reference):
    """Turns a number into yes or no: more than 3 chairs, at most 2 m. In the operation's `unit`."""

    test: Literal["<", "<=", "=", ">=", ">"]
    value: float
