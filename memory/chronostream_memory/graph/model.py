"""What the memory believes, as immutable values.

Every position here is in the frame of a *map*, with z up. A session has one, and one more for each origin
that is not aligned yet. `Snapshot.client_from_map` leads back to the client's world.

These values are stored as arrays in field order, so a new field goes last and has a default.
"""

import re
from typing import Literal, TypeAlias

import msgspec

from chronostream_memory.geometry.arrays import Vec2, Vec3
from chronostream_memory.geometry.boxes import ELONGATED, Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph import kinds
from chronostream_memory.graph.inputs import MAIN, PixelBox
from chronostream_memory.graph.spans import Spans, last_end

State: TypeAlias = Literal["visible", "occluded", "out_of_view", "held", "missing"]
RelationType: TypeAlias = Literal["on", "inside", "covers"]
Posture: TypeAlias = Literal["upright", "lying", "tilted"]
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

TileKey: TypeAlias = tuple[int, int, int, int]
"""A submap's id, and a tile's place in it."""
TileVersion: TypeAlias = bytes | int
"""A tile's voxels, or the number under which a store keeps them. `Past.tiles` reads both."""

UNPERCEIVED = "views_unperceived"
"""A notice's code."""
MAX_ENCLOSURES = 8
"""So many of what a thing is inside or covered by are its relations: half the tightest, half the loosest."""
NAMELESS = "object"
"""The label of a thing that perception cannot name."""
GRID_CELLS = 16
_LYING = 1.5
"""The length, over the height, of a thing that lies."""
_DETERMINERS = ("the", "a", "an", "our", "your", "his", "her", "their", "this", "that")
NUMBERED_ROOM = re.compile(r"room ([1-9]\d{0,5})")


class Value(msgspec.Struct, frozen=True, array_like=True, gc=False):
    pass


class Token(Value, frozen=True):
    """RoboStream's spatio-temporal fusion token: one sighting of one object."""

    t: float
    center: Vec3
    """The coordinate-wise median of the points seen."""
    mean: Vec3
    std: Vec3
    min: Vec3
    max: Vec3
    frame: int | None = None
    cells: bytes = b""
    """The cells of a 16×16 grid over that frame that the mask covers: `np.packbits`, row by row."""
    box: PixelBox | None = None
    """As fractions of the picture's width and height."""


class Rest(Value, frozen=True):
    """A place where an object stayed. `until` is None while it is still there."""

    since: float
    until: float | None
    box: Box


class Relation(Value, frozen=True):
    type: RelationType
    subject: str
    object: str


class Object(Value, frozen=True):
    id: str
    label: str
    name: str
    """The name a client gave it, or else its colour and label."""
    state: State
    box: Box
    first_seen: float
    spans: Spans
    tokens: tuple[Token, ...] = ()
    rests: tuple[Rest, ...] = ()
    """The latest ones, oldest first. Earlier ones stand in the `moved` events."""
    relations: tuple[Relation, ...] = ()
    """Those of which it is the subject."""
    hidden_by: str | None = None
    inferred: bool = False
    belief: float = 1.0
    """Confidence when last seen; `Snapshot.confidence` gives it for now."""
    aliases: tuple[str, ...] = ()
    color: str | None = None
    rgb: tuple[int, int, int] | None = None
    named: bool = False
    """Whether a client gave the name."""
    velocity_mps: Vec3 | None = None
    """None at rest."""
    basin_m: float = 0.0
    """How far the middle of its top lies below its rim: 0 for a block, nearly its height for a tray."""
    tracks: tuple[tuple[str, str], ...] = ()
    """Each camera's name, and the id that its client's tracker now gives this object."""
    labels: tuple[tuple[str, float], ...] = ()
    """What an image-text model takes it for, with each one's chance, best first."""
    observed: float = 1.0
    """How much of its shape rests on measured depth, or on a client's box. The rest is an estimate."""
    declared: bool = False
    """Whether a client gave the box."""
    map: int = 0

    @property
    def posture(self) -> Posture | None:
        """None for a shape that is much the same either way up, as a ball or a cube is."""
        box = self.box
        if box.leans:
            return "tilted"
        if self.basin_m or kinds.is_low(self.label) or box.height_m > ELONGATED * box.width_m:
            return "upright"
        return "lying" if box.length_m > _LYING * box.height_m else None

    @property
    def last_seen(self) -> float:
        return last_end(self.spans)

    @property
    def center(self) -> Vec3:
        """The latest token's centre. `box.center` is the better estimate of the whole object."""
        return self.tokens[-1].center if self.tokens else self.box.center


def definite(name: str, named: bool) -> str:
    """A name as it stands in a sentence: "the cup", "your keys", "Anna's mug". `named`: a client gave it."""
    first, _, rest = name.partition(" ")
    if first.casefold() == "my" and rest:
        return f"your {rest}"
    return name if named and (name[:1].isupper() or first in _DETERMINERS) else f"the {name}"


class Cause(Value, frozen=True):
    kind: CauseKind
    action: str | None = None
    object: str | None = None


class Event(Value, frozen=True):
    id: int
    """Rises from 1, with no gaps."""
    t: float
    type: EventType
    text: str
    object: str | None = None
    position: Vec3 | None = None
    origin: Vec3 | None = None
    """Where a moved object came from."""
    cause: Cause | None = None
    inferred: bool = False
    map: int = 0


class Observer(Value, frozen=True):
    """A camera at one moment."""

    camera: str
    t: float
    map_from_camera: Transform
    """OpenCV axes."""
    heading_deg: float
    """Its facing on the floor, anticlockwise from +x and never wrapped: differences are net turns."""
    path_m: float = 0.0
    """How far it has travelled over the floor, less jitter."""
    velocity_mps: Vec3 = (0.0, 0.0, 0.0)
    turn_rate_dps: float = 0.0
    intrinsics: Intrinsics | None = None
    origin: str = MAIN
    map: int = 0

    @property
    def position(self) -> Vec3:
        return self.map_from_camera.position


class Gripper(Value, frozen=True):
    t: float
    map_from_gripper: Transform
    width_m: float
    holding: str | None = None
    origin: str = MAIN
    map: int = 0


class Ground(Value, frozen=True):
    """The floor of a room or the top of a table, as far as it has been seen."""

    z_m: float
    outline: tuple[Vec2, ...]
    """Convex, anticlockwise."""
    map: int = 0


class Glimpse(Value, frozen=True):
    """One detection in one keyframe. It needs no depth."""

    label: str
    box: PixelBox
    """As fractions of the picture's width and height."""
    object: str | None = None
    """Perhaps a candidate that was never confirmed, or an alias by now: look it up with `Snapshot.get`."""
    score: float | None = None


class Keyframe(Value, frozen=True):
    t: float
    camera: str
    number: int | None
    glimpses: tuple[Glimpse, ...]
    map: int = 0


class Notice(Value, frozen=True):
    """A warning for the client, naming the likely fix."""

    code: str
    message: str


class Origin(Value, frozen=True):
    """A tracker's world frame, and where it lies."""

    name: str
    map: int
    client_from_map: Transform


class Merger(Value, frozen=True):
    """A map that has become part of another."""

    map: int
    into: int
    into_from_map: Transform


class Submap(Value, frozen=True):
    """A rigid piece of the surface map. It is level, as the map is."""

    id: int
    map: int
    map_from_submap: Transform
    voxel_m: float
    digest: int = 0
    """Of everything ever written to its tiles."""


class RoomName(Value, frozen=True):
    """What a user called a room, or the part of one where they stood."""

    name: str
    t: float
    submap: int
    position: Vec3
    """Of the camera, in the submap's frame."""
    room: int | None = None
    """The number that the room had then, if it was named by that."""
