"""What relations and measures are judged in: the past up to one moment, from one viewpoint."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from chronostream_memory.geometry.arrays import Pose, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Event, Object, Observer
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import calendar, wording
from chronostream_memory.language.bearings import apart_deg
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.resolution import rooms
from chronostream_memory.language.resolution.layout import Layout
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.viewpoint import Viewpoint
from chronostream_memory.language.setting import Setting

_AHEAD_DEG = 60.0
_BRIEF_S = 3600.0


@dataclass
class Citations:
    """What a request has used, however it has moved about in time."""

    objects: dict[str, Object] = field(default_factory=dict)
    located: dict[str, Object] = field(default_factory=dict)
    """The objects on whose present position the answer rests."""
    events: dict[int, None] = field(default_factory=dict)
    frames: dict[int, None] = field(default_factory=dict)
    """Beside those in which the objects were last detected."""
    unseen: str | None = None
    """The noun that no object answered to."""
    notes: dict[str, None] = field(default_factory=dict)
    """Assumptions that the reply must own up to."""
    lookups: int = 0


@dataclass(eq=False)
class Surroundings(ABC):
    past: Past
    client_from_map: Pose
    """The client's frame as it is now, whichever moment is asked about."""
    setting: Setting = field(default_factory=Setting)
    until_t: float | None = None
    """The moment asked about, where that is not the latest. Nothing may have come in just then."""
    cited: Citations = field(default_factory=Citations)

    def __post_init__(self) -> None:
        self.now = self.past.now
        self.t, self.started_t = self.until_t or self.now.as_of or 0.0, self.now.started or 0.0
        self.today_t = self.setting.today_t or self.t

    @property
    @abstractmethod
    def me(self) -> Viewpoint: ...

    @property
    @abstractmethod
    def north_deg(self) -> float:
        """The heading of north in the map."""

    @functools.cached_property
    def events(self) -> Sequence[Event]:
        return self.past.events()

    @functools.cached_property
    def trail(self) -> Sequence[Observer]:
        """Of the camera asked about, up to where it is now."""
        return [*self.past.trail(self.me.camera.camera), self.me.camera]

    @functools.cached_property
    def rooms(self) -> rooms.Survey:
        return rooms.Survey(self.past)

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self.now)

    def heading_toward(self, *boxes: Box) -> float:
        """In which the observer sees these, turning if need be. With no observer, as from within the room."""
        me = self.me
        if me.facing_deg is None:
            heading_deg = self.layout.heading_to_face(boxes)
            self.cited.notes["I take the sides as seen from within the room"] = None
            return heading_deg
        off_deg = 0.0 if me.at is None else me.bearing_deg(boxes[0].center)
        return me.facing_deg - off_deg * (apart_deg(off_deg, 0) > _AHEAD_DEG)

    @functools.cached_property
    def map_from_client(self) -> Pose:
        return invert(self.client_from_map)

    def to_client(self, point: Sequence[float]) -> list[float]:
        return [round(value, 4) + 0.0 for value in vec3(transform(self.client_from_map, point))]

    def observer_at(self, t: float) -> Observer:
        """The camera's pose at `t`; its first, for a `t` before that."""
        camera = self.me.camera.camera
        return self.past.snapshot(kept(self.now, t)).observers.get(camera) or self.past.trail(camera)[0]

    def cite(self, *things: Object, located: bool = False) -> None:
        for thing in things:
            self.cited.objects.setdefault(thing.id, thing)
            if located:
                self.cited.located[thing.id] = thing

    def cite_events(self, *events: Event) -> None:
        self.cited.events.update(dict.fromkeys(event.id for event in events))
        self.cite(*filter(None, (self.now.get(event.object) for event in events if event.object)))

    def use(self, spot: Spot) -> Spot:
        if spot.thing:
            self.cite(spot.thing, located=True)
        return spot

    @property
    def is_brief(self) -> bool:
        """Whether the session is so short that seconds matter."""
        return self.t - self.started_t < _BRIEF_S

    def say_clock(self, t: float) -> str:
        """On the calendar where `t` is Unix time, and otherwise from the session's start."""
        if calendar.is_unix(t):
            return calendar.say(t, self.today_t, self.setting.timezone, seconds=self.is_brief)
        return f"at {wording.clock(t - self.started_t)}"

    def say_time(self, t: float) -> str:
        ago_s = (self.today_t if calendar.is_unix(t) else self.t) - t
        return f"{self.say_clock(t)} ({f'{wording.duration(ago_s)} ago' if ago_s >= 0.05 else 'just now'})"


def kept(now: Snapshot, t: float) -> float:
    """The same `t`, unless a rolling window has passed it. A snapshot of it would then be a later one."""
    if now.kept_from is not None and t < now.kept_from:
        raise unknown("That is further back than this session keeps its history.")
    return t
