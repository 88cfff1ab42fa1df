"""What one operation sees: the past up to its moment, its standpoint, and the evidence that it has used."""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from chronostream_memory.geometry.arrays import Pose, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Event, Keyframe, Object, Observer
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.questions import (
    moments,
    option_words,
    places,
    room_names,
    selection,
    standpoint,
    wording,
)
from chronostream_memory.questions.answer import Evidence, Unanswerable, unknown
from chronostream_memory.questions.naming import Matches
from chronostream_memory.questions.operations import Operation
from chronostream_memory.questions.options import option_texts
from chronostream_memory.questions.references import Moment, Place, Thing
from chronostream_memory.questions.spot import Spot
from chronostream_memory.questions.units import Unit, convert

MAX_FRAMES_CITED = 16
MAX_LOOKUPS = 2000
"""Of things and places, in one operation. Descriptions nest, so their cost could otherwise multiply."""


@dataclass(frozen=True)
class _Until:
    """A past cut short."""

    whole: Past
    t: float
    now: Snapshot

    def snapshot(self, t: float) -> Snapshot:
        return self.now if t >= self.t else self.whole.snapshot(t)

    def events(self) -> Sequence[Event]:
        return [event for event in self.whole.events() if event.t <= self.t]

    def keyframes(self) -> Sequence[Keyframe]:
        return [keyframe for keyframe in self.whole.keyframes() if keyframe.t <= self.t]

    def trail(self, camera: str) -> Sequence[Observer]:
        trail = self.whole.trail(camera)
        return trail[: bisect.bisect_right(trail, self.t, key=lambda observer: observer.t)]


@dataclass
class Inquiry:
    """What stays the same however an operation moves about in time."""

    operation: Operation
    options: Sequence[str]
    nameable: frozenset[str]
    client_from_map: Pose
    objects: dict[str, Object] = field(default_factory=dict)
    located: dict[str, Object] = field(default_factory=dict)
    """The objects on whose present position the answer rests."""
    events: dict[int, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    """Assumptions that the reply must own up to."""
    lookups: int = 0

    def evidence(self) -> Evidence:
        tokens = (thing.tokens[-1] for thing in self.objects.values() if thing.tokens)
        frames = dict.fromkeys(token.frame for token in tokens if token.frame is not None)
        return Evidence(tuple(self.objects), tuple(self.events), tuple(frames)[:MAX_FRAMES_CITED])


class Scene:
    """Resolves references. Each method raises `Unanswerable` where the memory cannot."""

    def __init__(self, past: Past, inquiry: Inquiry) -> None:
        self.past, self.now, self.inquiry = past, past.now, inquiry
        self.t = self.now.as_of or 0.0
        self._matches: dict[tuple[Thing, bool], Matches] = {}
        self._standpoint: standpoint.Viewpoint | None = None

    def at(self, t: float) -> "Scene":
        return self if t >= self.t else Scene(_Until(self.past, t, self.past.snapshot(t)), self.inquiry)

    @property
    def me(self) -> standpoint.Viewpoint:
        if self._standpoint is None:
            standpoint.settle(self, self.inquiry.operation.observer)
        assert self._standpoint is not None
        return self._standpoint

    def stand(self, viewpoint: standpoint.Viewpoint) -> None:
        self._standpoint = viewpoint
        self._matches.clear()

    @functools.cached_property
    def north_deg(self) -> float:
        """The heading of north in the map."""
        return standpoint.north_deg(self)

    @functools.cached_property
    def events(self) -> Sequence[Event]:
        return self.past.events()

    @functools.cached_property
    def trail(self) -> Sequence[Observer]:
        """Of the camera asked about, up to where it is now."""
        return [*self.past.trail(self.me.camera.camera), self.me.camera]

    @functools.cached_property
    def rooms(self) -> list[room_names.Room]:
        return room_names.survey(self)

    @property
    def offers_compass(self) -> bool:
        return option_words.is_compass(option_texts(self.inquiry.options))

    def box_at(self, thing: Object, t: float) -> Box:
        return moments.box_at(self, thing, t)

    def moment(self, moment: Moment) -> float:
        return moments.resolve(self, moment)

    def since(self, moment: Moment | None) -> float:
        """What is later than this `t` is within the period."""
        if moment is None:
            return -float("inf")
        t = self.moment(moment)
        # The start takes in the first frame. A mark comes after that frame, even one with the very same `t`.
        return t if t > (self.now.started or 0.0) or moments.is_marked(self.now, moment) else -float("inf")

    def matches(self, thing: Thing, *, missing: bool = False) -> Matches:
        """Every object that fits; those that have gone only if asked for."""
        if (thing, missing) not in self._matches:
            self.inquiry.lookups += 1
            if self.inquiry.lookups > MAX_LOOKUPS:
                raise Unanswerable("unsupported", "That describes too many things at once. Ask it in parts.")
            self._matches[thing, missing] = selection.select(self, thing, missing)
        return self._matches[thing, missing]

    def counted(self, thing: Thing, *, missing: bool = False) -> list[Object]:
        """Every object that fits; none only where that is a sure answer."""
        matches = self.matches(thing, missing=missing)
        if matches.objects and matches.by_likeness:
            raise unknown(selection.likeness(thing, matches.objects))
        if not matches.objects and not matches.certain:
            raise selection.not_seen(self, thing, certain=False)
        return matches.objects

    def ever(self, thing: Thing) -> list[Object]:
        """At least one object, of those that are there and those that have gone."""
        matches = self.matches(thing, missing=True)
        exact = [] if matches.by_likeness else matches.objects
        return exact or self.things(thing, missing=True)

    def things(self, thing: Thing, *, missing: bool = False) -> list[Object]:
        """At least one object. With `missing`, those that have gone will do if there is no other."""
        return selection.some(self, thing, missing)

    def thing(self, thing: Thing, *, missing: bool = False) -> Object:
        found = selection.only(self, thing, self.things(thing, missing=missing))
        self.cite(found)
        return found

    def spots(self, place: Place) -> list[Spot]:
        return places.resolve(self, place)

    def spot(self, place: Place) -> Spot:
        return self.use(places.only(self, place))

    def use(self, spot: Spot) -> Spot:
        if spot.thing:
            self.cite(spot.thing, located=True)
        return spot

    def cite(self, *things: Object, located: bool = False) -> None:
        for thing in things:
            self.inquiry.objects.setdefault(thing.id, thing)
            if located:
                self.inquiry.located[thing.id] = thing

    def cite_events(self, *events: Event) -> None:
        self.inquiry.events.update(dict.fromkeys(event.id for event in events))
        self.cite(*filter(None, (self.now.get(event.object) for event in events if event.object)))

    def to_client(self, point: Sequence[float]) -> list[float]:
        return [round(value, 4) + 0.0 for value in vec3(transform(self.inquiry.client_from_map, point))]

    @functools.cached_property
    def map_from_client(self) -> Pose:
        return invert(self.inquiry.client_from_map)

    def say(self, value: float, unit: Unit) -> str:
        """A quantity in the unit asked for."""
        asked = self.inquiry.operation.unit
        converted = convert(value, unit, asked) if asked else None
        if asked and converted is not None:
            return wording.amount(converted, asked)
        return wording.length(value) if unit == "m" else wording.amount(value, unit)

    def say_size(self, box: Box) -> str:
        shorter, longer = (self.say(side_m, "m") for side_m in (box.width_m, box.length_m))
        return f"{longer} by {shorter}, and {self.say(box.height_m, 'm')} high"

    def say_time(self, t: float) -> str:
        ago = f"{wording.duration(self.t - t)} ago" if self.t - t >= 0.05 else "just now"
        return f"at {wording.clock(t - (self.now.started or 0.0))} ({ago})"
