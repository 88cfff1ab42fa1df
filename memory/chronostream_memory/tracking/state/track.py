"""What the fold keeps about one object, beyond what it publishes."""

import msgspec
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.colors import COLOR_NAMES, color_name
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import NAMELESS, Object, Relation, Rest, State, Token
from chronostream_memory.graph.spans import Spans

MAX_RESTS = 16
MAX_ALIASES = 64
MAX_LABELS = 8

_NAMED_WITHOUT_COLOR = frozenset({"person", "man", "woman", "child", "people"})


class Departure(msgspec.Struct):
    """A displacement under way."""

    origin: Box | None
    """None for a thing first seen in motion."""
    left: float
    """When it was last known to be at the origin."""
    noticed: float
    watched: bool
    fixes: list[tuple[float, Vec3]]
    """Its latest few positions."""
    still_since: float
    still_at: Vec3
    path_m: float = 0.0
    first_at: Vec3 | None = None
    """Where its present run of sightings began."""
    carrier: str | None = None
    carrier_at: Vec3 | None = None
    rode: bool = False
    """It was taken to travel unseen with its carrier, for as far as counts as a move."""


class Track(msgspec.Struct, omit_defaults=True):
    number: int
    box: Box
    first_seen: float
    sighted: float
    """When a detection last matched it."""
    present: float
    """When it was last seen to be where its box says."""
    surface: np.ndarray = msgspec.field(default_factory=lambda: np.zeros((0, 4), np.float32))
    voxel_m: float = 0.0
    whole_size: Vec3 | None = None
    """Its size at its last rest, which completes a partial view after a move."""
    basin_m: float = 0.0
    vouched: bool = False
    """The client gave its box."""

    votes: dict[str, float] = {}
    rgb: Vec3 | None = None
    given_name: str | None = None
    hint: str | None = None
    """The client's own track id."""
    aliases: tuple[str, ...] = ()

    confirmed: bool = False
    sightings: int = 0
    evidence: float = 0.0
    """The sum of its sightings' scores."""
    chances: int = 0
    """Keyframes that showed its place."""
    rest_sightings: int = 0
    apart: dict[str, int] = {}
    """Touching neighbours: how much more often they were detected as two things than as one."""

    spans: Spans = Spans(b"")
    tokens: tuple[Token, ...] = ()
    rests: tuple[Rest, ...] = ()
    relations: tuple[Relation, ...] = ()
    carrier: str | None = None
    """What it would travel with."""
    enclosed: bool = False
    """Whether it is shut in or under that carrier."""

    state: State = "visible"
    views: dict[str, State] = {}
    """What each camera that has it in frame sees."""
    odometer_m: float = 0.0
    """How far the cameras had travelled when it was last seen."""
    seen_from: Vec3 | None = None
    """The camera's position when it came to this rest."""
    hidden_by: str | None = None
    hidden_since: float | None = None
    told_hidden: bool = False

    inferred: bool = False
    departure: Departure | None = None
    velocity_mps: Vec3 | None = None
    offset_since: float | None = None
    """Since when it has seemed shifted, by too little to be sure."""
    empty_since: float | None = None
    empty_keyframes: int = 0
    supplanted: bool = False
    """Something of another colour fills its place, so agreeing depth proves nothing."""
    vacated: bool = False
    """Its place has been proved empty."""
    missing: bool = False
    gripper_from_box: Transform | None = None

    @property
    def id(self) -> str:
        return f"o{self.number}"

    @property
    def label(self) -> str:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def color(self) -> str | None:
        said = next((word for word in self.label.lower().split() if word in COLOR_NAMES), None)
        return said or (color_name(self.rgb) if self.rgb else None)

    @property
    def name(self) -> str:
        return self.given_name or self._described(self.color)

    @property
    def upright(self) -> Box:
        return levelled(self.box)

    @property
    def held(self) -> bool:
        return self.gripper_from_box is not None

    @property
    def gone(self) -> bool:
        return self.vacated or self.missing

    @property
    def plainly_at_rest(self) -> bool:
        """Its place comes from depth, and nothing puts that place in doubt."""
        return not (
            self.departure or self.vacated or self.missing or self.inferred or self.vouched or self.enclosed
        )

    @property
    def is_a_scrap(self) -> bool:
        """Whether its box is nearly all guesswork, as when depth catches only a rail of a black chair."""
        _, width_m, height_m = self.box.size
        return not self.vouched and max(width_m, float(np.ptp(self.surface[:, 2]))) < 0.35 * height_m

    @property
    def points(self) -> Floats:
        return self.surface[:, :3]

    def vote(self, label: str, weight: float) -> None:
        self.votes[label] = self.votes.get(label, 0.0) + weight
        if len(self.votes) > MAX_LABELS:
            del self.votes[min(self.votes, key=self.votes.__getitem__)]

    def share_of(self, label: str) -> float:
        """From 0 to 1. What was too hidden to be named may prove to be anything."""
        votes = self.votes
        if label not in votes and NAMELESS not in votes:
            return 0.0
        most = max(votes.values())
        return max(votes.get(label, 0.0) / most, 0.5 if votes.get(NAMELESS) == most else 0.0)

    def published(self) -> Object:
        color = self.color
        return Object(
            id=self.id,
            label=self.label,
            name=self.given_name or self._described(color),
            state=self.state,
            box=self.box,
            first_seen=self.first_seen,
            spans=self.spans,
            tokens=self.tokens,
            rests=self.rests,
            relations=self.relations,
            hidden_by=self.hidden_by if self.state == "occluded" else None,
            inferred=self.inferred,
            belief=1.0 if self.vouched else round(1 - 0.5 / (1 + self.sightings), 3),
            aliases=self.aliases,
            color=color,
            rgb=(round(self.rgb[0]), round(self.rgb[1]), round(self.rgb[2])) if self.rgb else None,
            named=self.given_name is not None,
            velocity_mps=self.velocity_mps,
            basin_m=self.basin_m,
        )

    def _described(self, color: str | None) -> str:
        label = self.label
        plain = color is None or color in label.lower().split() or label.lower() in _NAMED_WITHOUT_COLOR
        return label if plain else f"{color} {label}"


def number_of(object_id: str) -> int:
    return int(object_id[1:])
