"""The four parts of a track. They are immutable, so a track changes only by its transitions.

They are stored by field name: a new field needs only a default.
"""

import math
from typing import Literal, TypeAlias

import msgspec

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.appearance import Appearance
from chronostream_memory.graph.model import Relation, Rest, State, Token
from chronostream_memory.graph.spans import Spans
from chronostream_memory.tracking.state.recognition import Recognition

Status: TypeAlias = Literal["candidate", "confirmed", "dismissed"]
"""A dismissed track is no real thing. It is kept, unpublished, to take up the evidence that made it."""
Place: TypeAlias = Literal["occupied", "empty", "vacated", "missing"]
"""A track's place: not in doubt; seen empty; proved empty; proved empty, with the thing found nowhere."""


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Identity(Part, frozen=True):
    """What it is, and the evidence that it is anything."""

    first_seen: float
    status: Status = "candidate"
    sightings: int = 0
    evidence: float = 0.0  # The sum of its sightings' scores.
    chances: int = 0  # Keyframes that showed its place.
    viewpoints: tuple[Vec3, ...] = ()  # Directions, well apart, from which it has been detected.
    region: bool = False  # Only class-agnostic regions have shown it.
    furnishing: bool = False  # Only surveys have shown it, so its box is an estimate, and it has no surface.
    misses: int = 0  # Surveys in a row that should have shown it.
    votes: dict[str, float] = {}
    appearance: Appearance = Appearance()
    recognition: Recognition | None = None
    tokens: tuple[Token, ...] = ()
    given_name: str | None = None
    given_label: str | None = None
    labelled: float = -math.inf  # When a client last gave either.
    hints: dict[str, str] = {}  # The client's own track ids, by camera.
    heir_to: int | None = None  # The track that last had its id.
    aliases: tuple[str, ...] = ()
    apart: dict[str, int] = {}  # By neighbour: votes that they are two things, less votes that they are one.
    splits: int = 0  # Likewise, that it is itself two things.
    voted: float = -math.inf  # When a view last cast such a vote.


class Shape(Part, frozen=True):
    box: Box
    given: bool = False  # The client gave the box.
    voxel_m: float = 0.0
    rest_sightings: int = 0  # Those fused at this resting place.
    whole_size: Vec3 | None = None  # Its size at its last rest, which completes a partial view after a move.
    basin_m: float = 0.0
    observed: float = 1.0  # The share of its outline that had depth, in a whole view.
    estimated_from: Vec3 | None = None  # The camera's position when the rest was estimated.
    spread: tuple[float, ...] = ()  # The covariance of a furnishing on the floor: see `geometry.standing`.


class Departure(Part, frozen=True):
    """A displacement under way."""

    origin: Box | None  # None for a thing first seen in motion.
    left: float  # When it was last known to be at the origin.
    noticed: float
    watched: bool
    fixes: tuple[tuple[float, Vec3], ...]  # Its latest few positions.
    still_since: float
    still_at: Vec3
    path_m: float = 0.0
    first_at: Vec3 | None = None  # Where its present run of sightings began.
    carrier: str | None = None
    carrier_at: Vec3 | None = None
    deformed: bool = False  # Its shape was seen to change, so a change in its size is no change of view.
    rode: bool = False  # It was taken to travel unseen with its carrier, for as far as counts as a move.
    submap: int | None = None  # What its origin moves with when a loop is closed.


class Presence(Part, frozen=True):
    """Whether it is where its box says, how it moves, and what holds it."""

    sighted: float  # When a detection last matched it.
    present: float  # When it was last seen to be where its box says.
    place: Place = "occupied"
    empty_since: float | None = None
    empty_keyframes: int = 0
    supplanted: bool = False  # Something of another colour fills its place, so agreeing depth proves nothing.
    inferred: bool = False
    departure: Departure | None = None
    velocity_mps: Vec3 | None = None
    offset_since: float | None = None  # Since when it has seemed shifted, by too little to be sure.
    gripper_from_box: Transform | None = None
    anchored: bool = False  # It stayed put when the gripper that seemed to hold it moved away.
    rests: tuple[Rest, ...] = ()
    relations: tuple[Relation, ...] = ()
    carrier: str | None = None  # What it would travel with.
    enclosed: bool = False  # Whether it is shut in or under that carrier.
    map: int = 0
    submap: int | None = None  # What it moves with when a loop is closed.


class Visibility(Part, frozen=True):
    """What the cameras see of it."""

    spans: Spans
    odometer_m: float = 0.0  # How far the cameras had travelled when it was last seen.
    state: State = "visible"
    views: dict[str, State] = {}  # What each camera that has it in frame sees.
    seen_from: Vec3 | None = None  # The camera's position when it came to this rest.
    hidden_by: str | None = None
    hidden_since: float | None = None
    told_hidden: bool = False  # An event has said so, and a `reappeared` is owed.
