"""How a request refers to a thing, a place, a time and a standpoint. Vectors are in the client's frame."""

import datetime
from typing import Annotated, Literal, Self, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from chronostream_memory.language.names import is_plural
from chronostream_memory.language.nouns import TOWERS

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
    | Literal[
        "distance",
        "floor_distance",
        "rightward",
        "forward",
        "level",
        "speed",
        "first_seen",
        "last_seen",
        "count",
    ]
)
"""What things are ordered by. `rightward` runs from the observer's left to right, `forward` away from the
observer, `level` up a stack, and `count` is of instances."""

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
    "with",
    "opposite",
    "middle",
    "end",
    "same_room",
    "same_floor",
    "same_color",
]
Status: TypeAlias = Literal[
    "in_view",
    "in_reach",
    "upstairs",
    "downstairs",
    "hidden",
    "missing",
    "held",
    "moving",
    "approaching",
    "receding",
    "seen",
    "new",
    "moved",
    "alone",
    "upright",
    "lying",
    "tilted",
]


class Reference(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Elapsed(Reference):
    """A time counted from the session's first input, as in "at 0:12"."""

    elapsed_s: float = Field(ge=0)
    written: Annotated[str, Field(pattern=r"^\d{1,3}(:\d\d){1,2}(\.\d{1,6})?$")] | None = None
    """As in "17:30": where `t` is Unix time and the session spans that time of day, it means that instead."""


class Calendar(Reference):
    """A day, a time of day or both, in the session's time zone. `t` must be Unix time."""

    days_ago: int | None = Field(None, ge=0, le=36500)
    date: Words | None = None
    """In place of `days_ago`: "2024-03-31", "March 3" or "Monday"."""
    time: datetime.time | None = None
    """With no day, the last time that it was so. With no time, the day's end or `edge`."""
    edge: Literal["start", "end"] | None = None
    """That it bounds a period, which may reach beyond the memory."""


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
    Annotated[float, Field(strict=True)] | Words | Elapsed | Calendar | Ago | TurnEdge | WhenSeen | BeforeMove
)
"""A `t`, a mark's name, or one of the forms above."""


class Condition(Reference):
    """Something that is true or false of an object."""

    test: Placement | Side | CompassPoint | Status | Literal["bearing", "ranks"]
    to: "Place" = ME
    """What the test is against: on the table, left of me, approaching the door, inside the kitchen."""
    other: "Place | None" = None
    """The second place of `between`."""
    within_m: Metres | None = None
    """The limit for `near` and `in_reach`."""
    since: Moment | None = None
    """For `seen`, `new` (first seen) and `moved`; by default the start."""
    negated: bool = False
    directly: bool = False
    """For a direction: squarely that way."""
    count: int | None = Field(None, ge=1)
    """Against just so many of the things that `to` means, as in "with two monitors"."""
    bearing_deg: float | None = Field(None, ge=0, le=360)
    """For `bearing`: clockwise from the way the observer faces, so 90 is three o'clock."""
    pick: "Pick | None" = None
    """For `ranks`: a second superlative, as in "nearest the door and farthest from the window"."""

    @model_validator(mode="after")
    def _has_its_parts(self) -> Self:
        for test, part in {"between": "other", "bearing": "bearing_deg", "ranks": "pick"}.items():
            if (self.test == test) != (getattr(self, part) is not None):
                raise ValueError(f"`{part}` goes with the test `{test}`, and with no other test")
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

    @property
    def is_singular(self) -> bool:
        return self.noun is not None and not is_plural(self.noun) and self.noun not in (*TOWERS, THEM)

    def without_tests(self) -> "Description":
        return self.model_copy(update={"conditions": (), "pick": None})

    def raised(self) -> "Description | None":
        """With what is last said of its last anchor said of itself instead, if anything is."""
        *others, rule = self.conditions
        if (
            not isinstance(anchor := rule.to, Description)
            or rule.other
            or not (anchor.pick or anchor.conditions)
        ):
            return None
        left: dict[str, object]
        if anchor.pick:
            moved, left = Condition(test="ranks", pick=anchor.pick), {"pick": None}
        else:
            moved, left = anchor.conditions[-1], {"conditions": anchor.conditions[:-1]}
        rule = rule.model_copy(update={"to": anchor.model_copy(update=left)})
        return self.model_copy(update={"conditions": (*others, rule, moved)})

    def lowered(self) -> "Description | None":
        """With a side of mine that follows a bare place said of that place: "on the bed to my right"."""
        if len(self.conditions) < 2:
            return None
        *others, rule, side = self.conditions
        place, is_a_side = rule.to, side.test in (*get_args(Side), "bearing") and side.to == ME
        if not (is_a_side and isinstance(place, Description) and place.is_singular):
            return None
        if place.conditions or place.pick or rule.other or rule.negated or side.negated:
            return None
        rule = rule.model_copy(update={"to": place.model_copy(update={"conditions": (side,)})})
        return self.model_copy(update={"conditions": (*others, rule)})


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

    test: Literal["<", "<=", "=", ">=", ">", "multiple"]
    value: float
