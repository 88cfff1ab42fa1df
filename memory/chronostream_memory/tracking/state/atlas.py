"""Where everything lies: the origins, the maps that they are in, and the submaps of each."""

from collections.abc import Mapping

import msgspec

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.poses import Transform, transform
from chronostream_memory.graph.codec import decode, encode
from chronostream_memory.graph.model import Event, Ground, Merger, Origin, Submap


class Match(msgspec.Struct):
    """The one alignment that nothing refutes, which waits for more evidence."""

    t: float
    """Since when."""
    map: int
    map_from_own: Transform
    at: Vec3
    score: float


class Search(msgspec.Struct, omit_defaults=True):
    """For where an origin lies in the other maps."""

    attempts: int = 0
    t: float | None = None
    """Of the last attempt."""
    news: int = 0
    """Tiles and objects that the origin has added since."""
    match: Match | None = None
    next_s: float | None = None
    """The wait for the next attempt, where the match promises enough to hasten it."""


class Break(msgspec.Struct):
    """The poses leapt or paused, so they may be in another frame until the map confirms them."""

    t: float
    odometer_m: float
    leap_m: float
    fits: bool = False
    """Whether a frame since has lain on the map, if only as one wall lies on another."""
    submaps: list[int] = []
    """Those begun since."""
    events: list[Event] = []
    """The latest since, whose places are then in that other frame too."""


class Doubt(msgspec.Struct):
    """Submaps that are not tied are in view, and have not been seen to agree."""

    since: float
    shields: bool = True
    """Whether their objects are shielded from the camera."""
    suspect: bool = False
    """Whether most of what has been mapped lately conflicts with them."""
    loop_t: float | None = None
    """Of the last attempt to close a loop."""


class OriginState(msgspec.Struct, omit_defaults=True):
    name: str
    map: int
    client_from_map: Transform
    declared_from_map: Transform
    """As the client's own corrections have it, without ours of its jumps and drift."""
    used_t: float = 0.0
    placed: bool = False
    """Whether it has given a position yet."""
    submap: int | None = None
    """The one that it last added to."""
    tied: dict[int, float] = {}
    """The submaps that its poses are known to agree with, and the odometer when that was last so."""
    last_break: Break | None = None
    """Until it is confirmed."""
    doubt: Doubt | None = None
    search: Search = msgspec.field(default_factory=Search)

    def published(self) -> Origin:
        return Origin(self.name, self.map, self.client_from_map)


class SubmapState(msgspec.Struct):
    submap: Submap
    anchor: Vec3
    """Where the camera stood when it began, in its own frame."""
    first_t: float
    last_t: float
    odometer_m: float
    """When a camera was last known to agree with it."""
    links: dict[int, float] = {}
    """The pose graph: for each older neighbour, the variance of their relative position in square metres."""

    @property
    def id(self) -> int:
        return self.submap.id

    @property
    def center(self) -> Vec3:
        """Its anchor, in the map frame."""
        x, y, z = transform(self.submap.map_from_submap.matrix, self.anchor).tolist()
        return x, y, z


class MapState(msgspec.Struct):
    ground: Ground | None = None
    ground_weight: float = 0.0
    merger: Merger | None = None
    """Once it is part of another."""


class Atlas:
    """Whoever changes a part names it to `touch`."""

    def __init__(self, records: Mapping[str, bytes]) -> None:
        self.origins: dict[str, OriginState] = {}
        self.submaps: dict[int, SubmapState] = {}
        self.maps: dict[int, MapState] = {}
        for key, data in records.items():
            kind, _, name = key.partition("/")
            if kind == "origin":
                self.origins[name] = decode(data, OriginState)
            elif kind == "submap":
                self.submaps[int(name)] = decode(data, SubmapState)
            elif kind == "map":
                self.maps[int(name)] = decode(data, MapState)
        self.submaps, self.maps = dict(sorted(self.submaps.items())), dict(sorted(self.maps.items()))
        self._unsaved: set[tuple[str, str | int]] = set()
        self._discarded: list[str] = []

    def add_map(self) -> int:
        self.maps[map := len(self.maps)] = MapState()
        self.touch("map", map)
        return map

    def submaps_of(self, map: int) -> list[SubmapState]:
        return [each for each in self.submaps.values() if each.submap.map == map]

    def touch(self, kind: str, name: str | int) -> None:
        self._unsaved.add((kind, name))

    def discard(self, key: str) -> None:
        """A record of an older format."""
        self._discarded.append(key)

    def take_records(self) -> dict[str, bytes | None]:
        unsaved, self._unsaved = self._unsaved, set()
        records: dict[str, bytes | None] = dict.fromkeys(self._discarded)
        self._discarded = []
        for kind, name in unsaved:
            numbered = self.submaps if kind == "submap" else self.maps
            part = self.origins.get(name) if isinstance(name, str) else numbered[name]
            records[f"{kind}/{name}"] = encode(part) if part else None
        return records
