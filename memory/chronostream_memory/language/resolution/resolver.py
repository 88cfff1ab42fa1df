"""The one resolver: from a reference to the objects, the place or the time that it means.

References nest (the cup on the table nearest where I stood at lunch), and all of that recursion is here.
The modules beside this one judge what has been resolved already.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.model import Object
from chronostream_memory.language import names, wording
from chronostream_memory.language.bearings import COMPASS_DEG
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.names import Matches
from chronostream_memory.language.nouns import TOWERS
from chronostream_memory.language.references import (
    ANAPHORS,
    ME,
    BeforeMove,
    Compass,
    Condition,
    Description,
    Moment,
    Place,
    Standpoint,
    Stood,
    Thing,
    Vector,
    WhenSeen,
)
from chronostream_memory.language.resolution import conditions, map_parts, moments, telling_apart
from chronostream_memory.language.resolution.picks import picked
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.resolution.stacks import towers
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.language.resolution.viewpoint import Viewpoint, heading_of

MAX_LOOKUPS = 2000
"""Of things and places, in one request. Descriptions nest, so their cost could otherwise multiply."""

_OF_THE_PAST = frozenset({"missing", "seen", "new", "moved"})


@dataclass(eq=False)
class Resolver(Surroundings):
    """Each method raises `Unanswerable` where the memory cannot tell."""

    observer: str | Standpoint | None = None
    north: Vector | Compass | None = None
    nameable: frozenset[str] = frozenset()
    """The labels that the session's perception could give."""
    referents: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The ids that "it", "them" and the other `ANAPHORS` stand for."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._matches: dict[tuple[Thing, bool], Matches] = {}
        self._me: Viewpoint | None = None

    def at(self, t: float) -> Self:
        return self if t >= self.t else replace(self, past=moments.Until(self.past, t, self.past.snapshot(t)))

    # Things

    def matches(self, thing: Thing, *, missing: bool = False) -> Matches:
        """Every object that fits; those that have gone only if asked for."""
        if (thing, missing) not in self._matches:
            self.cited.lookups += 1
            if self.cited.lookups > MAX_LOOKUPS:
                raise Unanswerable("unsupported", "That describes too many things at once. Ask it in parts.")
            self._matches[thing, missing] = self._select(Description.of(thing), missing)
        return self._matches[thing, missing]

    def counted(self, thing: Thing, *, missing: bool = False) -> list[Object]:
        """Every object that fits; none only where that is a sure answer."""
        matches = self.matches(thing, missing=missing)
        if matches.objects and matches.by_likeness:
            raise unknown(telling_apart.likeness(thing, matches.objects))
        if not matches.objects and not matches.certain:
            raise self._not_seen(thing, certain=False)
        return matches.objects

    def ever(self, thing: Thing) -> list[Object]:
        """At least one object, of those that are there and those that have gone."""
        matches = self.matches(thing, missing=True)
        exact = [] if matches.by_likeness else matches.objects
        return exact or self.things(thing, missing=True)

    def things(self, thing: Thing, *, missing: bool = False) -> list[Object]:
        """At least one object. With `missing`, those that have gone will do if there is no other."""
        matches = self.matches(thing)
        if matches.by_likeness and matches.objects:
            self.cited.notes[telling_apart.likeness(thing, matches.objects)] = None
        if found := [each for each in matches.objects if missing or each.state != "missing"]:
            return found
        gone = self.matches(thing, missing=True).objects
        if gone and missing:
            return gone
        raise telling_apart.gone(self, gone) if gone else self._not_seen(thing, matches.certain)

    def thing(self, thing: Thing, *, missing: bool = False) -> Object:
        found = telling_apart.only(self, thing, self.things(thing, missing=missing))
        self.cite(found)
        return found

    def _select(self, asked: Description, missing: bool) -> Matches:
        matches = self._named(asked)
        found, certain = matches.objects, matches.certain and self._has_looked()
        if not missing and not any(rule.test in _OF_THE_PAST for rule in asked.conditions):
            found = [each for each in found if each.state != "missing"]
        if asked.among:
            allowed = self._ids(asked.among)
            found = [each for each in found if each.id in allowed]
            certain = certain and all(self.matches(each, missing=True).certain for each in asked.among)
        if asked.besides:
            barred = self._ids(asked.besides)
            found = [each for each in found if each.id not in barred]
        for rule in asked.conditions:
            found = self.passing(found, rule) if found else found
        if asked.pick and found:
            found = picked(self, found, asked.pick, self.anchors(asked.pick.by, asked.pick.to))
        return Matches(found, certain, matches.by_likeness)

    def _named(self, asked: Description) -> Matches:
        noun = asked.noun or "object"
        if noun in ANAPHORS:
            if noun not in self.referents:
                raise Unanswerable("unsupported", f'It is not clear what "{noun}" means. Name the object.')
            return Matches(list(filter(None, map(self.now.get, self.referents[noun]))))
        matches = names.match(self.now, noun, self.nameable)
        if noun in TOWERS and not matches.objects:
            return Matches(telling_apart.only_tower(towers(self.now)))
        if not asked.color:
            return matches
        written = names.match(self.now, f"{asked.color} {noun}")
        return written if written.objects else names.with_color(matches, asked.color)

    def _ids(self, things: Sequence[Thing]) -> set[str]:
        return {each.id for thing in things for each in self.matches(thing, missing=True).objects}

    def _has_looked(self) -> bool:
        """What is perceived in colour alone never becomes an object, so there no object proves nothing."""
        in_colour_alone = bool(self.now.labels or self.nameable) and not self.now.tiles
        return bool(self.now.objects) or (self.now.keyframe_t is not None and not in_colour_alone)

    def _not_seen(self, thing: Thing, certain: bool) -> Unanswerable:
        if not certain and not self._has_looked():
            return unknown("I can't tell: nothing has been perceived yet.")
        return telling_apart.not_seen(thing, certain)

    # Conditions

    def passing(self, things: Sequence[Object], rule: Condition) -> list[Object]:
        results = self.hold([Spot.of(thing) for thing in things], rule)
        return [thing for thing, result in zip(things, results, strict=True) if result]

    def hold(self, subjects: Sequence[Spot], rule: Condition) -> list[bool]:
        """For each subject. Against several instances ("on a table"), one is enough."""
        if rule.test in conditions.STATES:
            return conditions.in_state(self, subjects, rule, self.since(rule.since))
        if rule.test == "same_room" and rule.to == ME and not self.rooms.several:
            return [not rule.negated] * len(subjects)
        other = None if rule.other is None else self.spot(rule.other)
        return conditions.related(self, subjects, rule, self.spots(rule.to), other)

    def anchors(self, by: str, to: Place) -> list[Spot]:
        """Where a measure is taken from, if it is a distance."""
        spots = self.spots(to) if by.endswith("distance") else []
        return [self.use(spots[0])] if len(spots) == 1 else spots

    # Places

    def spots(self, place: Place) -> list[Spot]:
        """One spot, or one for each object that fits."""
        if isinstance(place, tuple):
            return [Spot(wording.position(place), point(vec3(transform(self.map_from_client, place))))]
        if isinstance(place, Stood):
            then = self.observer_at(self.moment(place.stood_at))
            return [Spot("the place where you stood", point(then.position))]
        if place == ME:
            return [Spot("you", point(self.me.position), is_me=True)]
        asked = Description.of(place)
        if asked.noun and not (asked.color or asked.among or self.matches(asked.noun, missing=True).objects):
            is_bare = asked == Description(noun=asked.noun)
            if parts := map_parts.named(self, names.bare(asked.noun), is_bare):
                return self._narrowed(parts, asked)
        return [Spot.of(thing) for thing in self.things(place)]

    def spot(self, place: Place) -> Spot:
        spots = self.spots(place)
        if len(spots) > 1 and spots[0].thing is None:
            choices = wording.listed((spot.name for spot in spots), "or")
            raise Unanswerable("ambiguous", f"Which do you mean: {choices}?")
        if len(spots) > 1 and isinstance(place, str | Description):
            telling_apart.only(self, place, [spot.thing for spot in spots if spot.thing])
        return self.use(spots[0])

    def _narrowed(self, parts: list[Spot], asked: Description) -> list[Spot]:
        """A description of parts of the map: "the nearest doorway", "the room that contains the bed"."""
        barred = [spot for other in asked.besides for spot in self.spots(other)]
        parts = [part for part in parts if part not in barred]
        for rule in asked.conditions:
            parts = [part for part, holds in zip(parts, self.hold(parts, rule), strict=True) if holds]
        if asked.pick:
            parts = map_parts.picked(self, parts, asked.pick, self.anchors(asked.pick.by, asked.pick.to))
        if not parts:
            raise unknown(f"I haven't mapped {wording.asked(asked)}.")
        return parts

    # Times

    def moment(self, moment: Moment) -> float:
        if isinstance(moment, WhenSeen):
            things = self.ever(moment.of)
            first = moment.sighting == "first"
            return (
                min(each.first_seen for each in things) if first else max(each.last_seen for each in things)
            )
        if isinstance(moment, BeforeMove):
            thing = self.thing(moment.before_move_of, missing=True)
            if not (ends := [rest.until for rest in thing.rests if rest.until is not None]):
                raise unknown(f"I haven't seen {wording.the(thing)} move.")
            return ends[-1]
        return moments.resolve(self.now, moment)

    def since(self, moment: Moment | None) -> float:
        """What is later than this `t` is within the period."""
        if moment is None:
            return -math.inf
        t = self.moment(moment)
        # The start takes in the first frame. A mark comes after that frame, even one with the very same `t`.
        return t if t > self.started_t or moments.is_marked(self.now, moment) else -math.inf

    # The viewpoint

    @property
    def me(self) -> Viewpoint:
        if self._me is None:
            self._take_standpoint()
        assert self._me is not None
        return self._me

    def _take_standpoint(self) -> None:
        """Step by step, so that "the nearest door" is nearest to the step before."""
        asked = self.observer if isinstance(self.observer, Standpoint) else Standpoint(camera=self.observer)
        self._stand(Viewpoint.of_camera(self.now, asked.camera))
        if asked.at is not None:
            then = self.observer_at(self.moment(asked.at))
            self._stand(Viewpoint(then.position, then.heading_deg, then, imagined=True))
        if asked.position is not None:
            spot = self.spot(asked.position)
            self._stand(replace(self.me, at=spot.box.center, imagined=True, beside=spot.thing))
        if asked.forward is not None:
            self._stand(self.me.turned_to(self._heading_of_client(asked.forward)))
        elif asked.back_to is not None:
            self._stand(self.me.turned_to(self._heading_to(asked.back_to) + 180))
        elif isinstance(asked.facing, str) and asked.facing in COMPASS_DEG:
            self._stand(self.me.turned_to(self.north_deg - COMPASS_DEG[asked.facing]))
        elif asked.facing is not None:
            self._stand(self.me.turned_to(self._heading_to(asked.facing)))
        for move in asked.moves:
            self._stand(self.me.stepped(move))
            if move.to is not None:
                spot, heading_deg = self.spot(move.to), self._heading_to(move.to)
                at = (*spot.box.center[:2], self.me.position[2])
                self._stand(replace(self.me, at=at, facing_deg=heading_deg, beside=spot.thing))

    def _stand(self, viewpoint: Viewpoint) -> None:
        self._me = viewpoint
        self._matches.clear()

    def _heading_to(self, place: Place) -> float:
        spot, start = self.spot(place), self.me.position
        if spot.thing and spot.thing is self.me.beside:
            # "At the sink, facing the sink": one stands on the room's side of it.
            start = vec3(np.mean([thing.box.center for thing in self.now.objects.values()], axis=0))
        return heading_of(np.subtract(spot.box.center, start).tolist())

    def _heading_of_client(self, direction: Vector) -> float:
        return heading_of((self.map_from_client[:3, :3] @ direction).tolist())

    @functools.cached_property
    def north_deg(self) -> float:
        given = self.north
        if isinstance(given, Compass):
            if given.object is None:
                return self.me.heading_deg + COMPASS_DEG[given.point]
            offset = np.subtract(self.spot(given.object).box.center, self.spot(given.of).box.center)
            return heading_of(offset.tolist()) + COMPASS_DEG[given.point]
        if given is not None:
            return self._heading_of_client(given)
        if "north" in self.now.marks:
            return self.observer_at(self.now.marks["north"]).heading_deg
        raise unknown('I don\'t know where north is. Give `north`, or send a mark "north" while facing it.')
