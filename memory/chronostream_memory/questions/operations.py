"""The operations and their arguments. Docstrings here are published as the schema's descriptions."""

from collections.abc import Iterable
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, model_validator

from chronostream_memory.graph.model import EventType
from chronostream_memory.language.bearings import DirectionForm
from chronostream_memory.language.references import (
    MAX_LISTED,
    ME,
    Bound,
    Compass,
    Condition,
    Description,
    Dimension,
    Measure,
    Metres,
    Moment,
    Place,
    Reference,
    Standpoint,
    Thing,
    Vector,
    Words,
)
from chronostream_memory.language.units import Unit

MAX_NESTING = 24

Sense: TypeAlias = Literal["clockwise", "counterclockwise"]


class Operation(Reference):
    op: str
    at: Moment | None = None
    """The moment asked about; by default the latest."""
    observer: Words | Standpoint | None = None
    """Who "me" is: a camera's name or a standpoint; by default the first camera."""
    north: Vector | Compass | None = None
    """For compass directions; by default the way the camera faced at a mark named "north"."""
    unit: Unit | None = None
    """For a number; by default metres, seconds and degrees."""
    bound: Bound | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_too_deep(cls, given: object) -> object:
        level = [given]
        for _ in range(MAX_NESTING):
            level = [inner for outer in level for inner in _contents(outer)]
        if level:
            raise ValueError(f"it is nested more than {MAX_NESTING} deep; ask it in parts, and use the ids")
        return given


def _contents(value: object) -> Iterable[object]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()


class Where(Operation):
    """Where an object is, or where it was first or last seen. Gives a position."""

    op: Literal["where"] = "where"
    object: Place
    seen: Literal["first", "last", "usually"] | None = None
    """`usually` is where it has most often been put down."""


class Find(Operation):
    """Which objects fit a description: what is on, in or under a thing, in view, nearest. Gives an id."""

    op: Literal["find"] = "find"
    object: Thing = Field(default_factory=Description)
    answer: Literal["all", "best"] = "all"
    """`all` lists whatever fits, best first. `best` gives what stands out, or is ambiguous."""


class Count(Operation):
    """How many objects fit a description."""

    op: Literal["count"] = "count"
    object: Thing = Field(default_factory=Description)
    answer: Literal["number", "parity"] = "number"
    """`parity` is "odd" or "even"."""


class Exists(Operation):
    """Whether any object fits a description."""

    op: Literal["exists"] = "exists"
    object: Thing


class Check(Operation):
    """Whether a known object meets every condition: on the table, in view, in reach, to my left, moving."""

    op: Literal["check"] = "check"
    object: Place
    conditions: tuple[Condition, ...] = Field(min_length=1, max_length=MAX_LISTED)


class Describe(Operation):
    """An object's name, label, colour or state. Gives a word."""

    op: Literal["describe"] = "describe"
    object: Thing
    attribute: Literal["name", "label", "color", "state"] = "name"


class Size(Operation):
    """An object's size, by default its longest side, or its height over the ground."""

    op: Literal["size"] = "size"
    object: Place
    dimension: Dimension = "longest"


class Distance(Operation):
    """The distance between two things, or from the observer; by default between nearest surfaces, in 3D."""

    op: Literal["distance"] = "distance"
    object: Place
    to: Place = ME
    between: Literal["surfaces", "centers"] = "surfaces"
    along: Literal["line", "floor", "vertical"] = "line"
    closest: bool = False
    """Of several instances take the nearest pair, where otherwise the question is ambiguous."""


class Direction(Operation):
    """The direction to a thing's centre, as a word, a clock hour or a bearing. With no object, the facing."""

    op: Literal["direction"] = "direction"
    object: Place | None = None
    of: Place = ME
    """Where the direction is taken from. Left and right stay the observer's."""
    form: DirectionForm = "eight"
    sense: Sense | None = None
    """For `degrees`: from 0 to 360 in this sense. By default clockwise."""


class SameSide(Operation):
    """Whether two things are on the same side of the observer; of more than two, which share a side."""

    op: Literal["same_side"] = "same_side"
    objects: tuple[Thing, ...] = Field(min_length=2, max_length=MAX_LISTED)
    form: DirectionForm = "side"


class Compare(Operation):
    """Orders things by distance, size, speed, number or first sighting. Of a kind, the nearest counts."""

    op: Literal["compare"] = "compare"
    objects: tuple[Thing, ...] = Field(min_length=1, max_length=MAX_LISTED)
    """A single entry is taken apart into its instances."""
    by: Measure
    to: Place = ME
    """Where distances are measured from."""
    descending: bool = False
    answer: Literal["first", "order", "holds", "difference"] = "first"
    """The first one's id; the ids in order; whether they stand in order as given; or the first's lead."""


class When(Operation):
    """When things were first or last seen, seen together, moved, were nearest, or met some conditions."""

    op: Literal["when"] = "when"
    objects: tuple[Thing, ...] = Field(min_length=1, max_length=MAX_LISTED)
    """With several, it must be true of all at once (or within one turn, if a turn is asked for)."""
    event: Literal["seen", "moved", "missing", "occluded", "nearest", "farthest", "holds"] = "seen"
    which: Literal["first", "last"] = "last"
    conditions: tuple[Condition, ...] = Field((), max_length=MAX_LISTED)
    """For `holds`. If a turn is asked for, they are tested at each turn's end."""
    since: Moment | None = None
    answer: Literal["time", "turn", "ago", "whether", "duration"] = "time"
    """`duration` is how long they have been in sight, in all; or for how long now `missing`, `occluded`,
    or at rest since it `moved`."""


class Changes(Operation):
    """What changed since a moment, or what happened to one thing and why."""

    op: Literal["changes"] = "changes"
    object: Thing | None = None
    since: Moment | None = None
    types: tuple[EventType, ...] = Field((), max_length=MAX_LISTED)
    answer: Literal["summary", "cause", "object", "count", "whether", "origin"] = "summary"
    """`cause`, `object` and `origin` (where it came from) are those of the latest such event."""


class Travel(Operation):
    """How far and which way the observer or a thing has gone since a moment, and how it has turned."""

    op: Literal["travel"] = "travel"
    object: Thing = ME
    since: Moment | None = None
    measure: Literal["displacement", "path", "direction", "turn", "sense", "rise"] = "displacement"
    """The observer's `displacement` is over the floor, and its `direction` is as it faced back then."""
    form: DirectionForm = "eight"
    sense: Sense | None = None
    """For `turn`: from 0 to 360 in this sense. By default the smaller angle."""


class Trend(Operation):
    """Whether things are closer or farther than at an earlier moment. Gives a word, or one for each."""

    op: Literal["trend"] = "trend"
    objects: tuple[Place, ...] = Field(min_length=1, max_length=MAX_LISTED)
    to: Place = ME
    since: Moment | None = None
    expect: Literal["closer", "farther"] | None = None
    """Makes it a question of yes or no."""


class Visits(Operation):
    """Whether, how often and when the observer has been at a place. For "me": here, before now."""

    op: Literal["visits"] = "visits"
    place: Place = ME
    since: Moment | None = None
    answer: Literal["whether", "again", "count", "first", "last"] = "whether"
    """`again` is whether it has been there more than once."""


class Fits(Operation):
    """Whether a thing, the observer or a given size fits through, on, inside, under or between things."""

    op: Literal["fits"] = "fits"
    object: Thing = ME
    size_m: tuple[Metres, ...] = Field((), max_length=3)
    """In place of an object: a width, and then perhaps a length and a height."""
    way: Literal["through", "on", "inside", "under", "between"]
    target: Place
    other: Place | None = None
    """The second side of a gap."""


class Blockers(Operation):
    """What must be moved to free a thing, in the order of moving. Gives a list of ids."""

    op: Literal["blockers"] = "blockers"
    object: Thing
    answer: Literal["order", "first", "count", "whether"] = "order"


class Floors(Operation):
    """How many floors are mapped, or which one a place is on. They are numbered from 0, the lowest."""

    op: Literal["floors"] = "floors"
    answer: Literal["count", "which"] = "count"
    place: Place = ME


Floor: TypeAlias = Annotated[int, Field(ge=0)] | Literal["upstairs", "downstairs"]


class Area(Operation):
    """The floor area mapped so far, or that of the room in which a place lies."""

    op: Literal["area"] = "area"
    room: Place | None = None
    floor: Floor | None = None
    free: bool = False
    """Leave out the floor under furniture."""


class Rooms(Operation):
    """The rooms mapped so far: how many, which one a place is in, and how they connect."""

    op: Literal["rooms"] = "rooms"
    answer: Literal["count", "list", "which", "neighbors", "connected", "between", "largest", "smallest"] = (
        "count"
    )
    """`connected` is by one doorway; `between` lists the rooms passed on the way."""
    place: Place = ME
    to: Place | None = None
    floor: Floor | None = None
    """For `count`, `list`, `largest` and `smallest`; by default all floors."""


class Route(Operation):
    """The shortest way over the mapped floors and stairs to a place, with its turns and length."""

    op: Literal["route"] = "route"
    to: Place
    via: tuple[Place, ...] = Field((), max_length=8)
    width_m: Metres | None = None
    """Of the traveller; by default 0.4."""
    step_free: bool = False
    """Take ramps but no stairs, as wheels must."""
    direct: bool = False
    """Go straight from each place to the next, without the map."""
    answer: Literal["directions", "length", "turns", "first_turn", "turn_count", "whether", "width"] = (
        "directions"
    )
    """`width` is that of the narrowest point."""


class Passage(Operation):
    """The width of the free way at a place or doorway, or between two things or rooms."""

    op: Literal["passage"] = "passage"
    place: Place = ME
    other: Place | None = None


class Motion(Operation):
    """How a thing or the observer is moving right now."""

    op: Literal["motion"] = "motion"
    object: Thing = ME
    measure: Literal["state", "speed", "direction", "approach", "contact", "turning", "turn_rate"] = "state"
    """`state` is "moving" or "still"; `approach` is "approaching" or "receding"; `contact` is a time."""
    to: Place = ME
    form: DirectionForm = "eight"


AnyOperation: TypeAlias = Annotated[
    Where
    | Find
    | Count
    | Exists
    | Check
    | Describe
    | Size
    | Distance
    | Direction
    | SameSide
    | Compare
    | When
    | Changes
    | Travel
    | Trend
    | Visits
    | Fits
    | Blockers
    | Floors
    | Area
    | Rooms
    | Route
    | Passage
    | Motion,
    Field(discriminator="op"),
]
