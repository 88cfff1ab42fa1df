"""The memory, as the server reports it: wholly in the client frame that held at the moment read."""

from typing import Literal, TypeAlias

from pydantic import Field, SkipValidation

from chronostream_client.wire.base import Reading, Reply

Point: TypeAlias = tuple[float, float, float]
State: TypeAlias = Literal["visible", "occluded", "out_of_view", "held", "missing"]
RelationType: TypeAlias = Literal["on", "inside", "covers"]
EventType: TypeAlias = Literal[
    "appeared",
    "moved",
    "occluded",
    "reappeared",
    "missing",
    "merged",
    "action_started",
    "action_finished",
    "subtask_done",
    "localized",
]
CauseKind: TypeAlias = Literal["action", "collision", "carried", "external", "unobserved", "viewpoint"]


class ObjectBox(Reply):
    """`size` is the full length along each of the box's own axes."""

    center: Point
    size: Point
    quaternion_xyzw: tuple[float, float, float, float]


class Shape(Reply):
    """The points of one sighting, along each world axis."""

    mean: Point
    std: Point
    min: Point
    max: Point


class LabelScore(Reply):
    label: str
    score: float


class Object(Reply):
    id: str
    label: str
    name: str
    state: State
    hidden_by: str | None
    inferred: bool
    """Whether its place was reasoned out, and not seen."""
    confidence: float
    first_seen: float
    last_seen: float
    aliases: list[str]
    """Ids that were merged into this one. They still lead here."""
    tracks: dict[str, str] = Field(default_factory=dict)
    """By camera, the `track` that its detections now carry."""
    box: ObjectBox
    """The best estimate of the whole object."""
    center: Point
    """The median of the latest sighting's points."""
    shape: Shape
    velocity: Point | None = None
    """In metres a second; null at rest."""
    rgb: tuple[int, int, int] | None = None
    labels: list[LabelScore] = Field(default_factory=list)
    """What it may be, best first."""
    observed: float = 1.0
    """From 0 to 1: how much of its shape rests on measured depth. The rest is estimated from its outline."""
    posture: Literal["upright", "lying", "tilted"] | None = None
    """Null for a shape that is much the same either way up."""
    floor: int = 0
    """Its storey, counted from the lowest that is mapped."""


class Token(Reply):
    """One sighting."""

    t: float
    center: Point
    shape: Shape
    frame: int | None
    """The retained frame that showed it."""
    box: tuple[float, float, float, float] | None
    """Its place in that frame: x0, y0, x1, y1, as fractions of the width and height."""
    cells: list[int]
    """The cells of a 16×16 grid over that frame that it covers, numbered row by row."""


class Rest(Reply):
    """A place where an object stayed. `until` is null while it is still there."""

    since: float
    until: float | None
    box: ObjectBox


class ObjectDetail(Reading, Object):
    tokens: list[Token]
    rests: list[Rest]


class Relation(Reply):
    type: RelationType
    subject: str
    object: str


class Edge(Reply):
    """Centre to centre. `offset` leads from `from` to `to`."""

    from_: str = Field(alias="from")
    to: str
    distance: float
    offset: Point


class Observer(Reply):
    camera: str
    t: float
    position: Point
    forward: Point
    origin: str = "main"
    """The one that it last used."""


class Origin(Reply):
    name: str
    aligned: bool
    """Whether it shares a map with the reply's origin. If not, read with `origin=` for what it has seen."""
    cameras: list[str]


class Graph(Reading):
    origin: str = "main"
    """The one whose frame this is in."""
    origins: list[Origin] = Field(default_factory=list)
    observer: Observer | None
    observers: list[Observer] = Field(default_factory=list)
    """Every camera that is aligned."""
    objects: list[Object]
    relations: list[Relation]
    edges: list[Edge]
    marks: dict[str, float] = Field(default_factory=dict)


class Cause(Reply):
    kind: SkipValidation[CauseKind]
    action: str | None
    object: str | None


class Event(Reply):
    id: int
    t: float
    """When it was concluded."""
    type: SkipValidation[EventType]
    object: str | None
    position: Point | None
    from_: Point | None = Field(alias="from")
    cause: Cause | None
    text: str
    inferred: bool = False


class EventPage(Reading):
    events: list[Event]
    cursor: int
    """The next call's `after`."""
    more: bool


class RetainedFrame(Reply):
    number: int
    """Its picture is at `frames/{number}.jpg`."""
    t: float
    camera: str
    keyframe: bool


class FramePage(Reading):
    frames: list[RetainedFrame]
    cursor: int
    """The next call's `after`."""
    more: bool
