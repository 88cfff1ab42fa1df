"""The one resolver: from a reference to the objects, the place or the time that it means.

References nest (the cup on the table nearest where I stood at lunch), and all of that recursion is here.
The modules beside this one judge what has been resolved already.
"""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from chronostream_memory.geometry.arrays import Floats, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.model import Object
from chronostream_memory.language import names, wording
from chronostream_memory.language.bearings import COMPASS_DEG, apart_deg
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.names import Matches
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
from chronostream_memory.language.resolution import (
    absence,
    conditions,
    devices,
    map_parts,
    moments,
    salience,
    telling_apart,
)
from chronostream_memory.language.resolution.candidates import Candidates
from chronostream_memory.language.resolution.picks import degrees_of_rank, picked
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.language.resolution.viewpoint import Viewpoint, heading_of
from chronostream_memory.preemption import yield_point, yielding

MAX_LOOKUPS = 2000
"""Of things and places, in one request. Descriptions nest, so their cost could otherwise multiply."""

_SAME_WAY_DEG = 30.0
"""To face "the window", it does not matter which of several that lie within this of each other."""


@dataclass(eq=False)
class Resolver(Surroundings):
    """Each method raises `Unanswerable` where the memory cannot tell."""

    observer: str | Standpoint | None = None
    north: Vector | Compass | None = None
    lenient: bool = False
    """Whether a word for a thing's look may go unchecked. The reply then says so."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._matches: dict[tuple[Thing, bool], Matches] = {}
        self._ranked: dict[tuple[Description, bool], dict[str, float]] = {}
        self._candidates = Candidates(self, lenient=self.lenient)
        self._me: Viewpoint | None = None

    def at(self, t: float) -> Self:
        if t >= self.t:
            return self
        setting = replace(self.setting, today_t=self.today_t)
        return replace(
            self, past=moments.Until(self.past, t, self.past.snapshot(t)), setting=setting, until_t=t
        )

    # Things

    def matches(self, thing: Thing, *, missing: bool = False) -> Matches:
        """Every object that fits; those that have gone only if asked for."""
        if (thing, missing) not in self._matches:
            self._count_lookup()
            self._matches[thing, missing] = self._select(Description.of(thing), missing)
        return self._matches[thing, missing]

    def ever(self, thing: Thing) -> list[Object]:
        """At least one object, of those that are there and those that have gone."""
        matches = self.matches(thing, missing=True)
        exact = [] if matches.by_likeness else matches.objects
        return exact or self.things(thing, missing=True)

    def things(self, thing: Thing, *, missing: bool = False) -> list[Object]:
        """At least one object. With `missing`, those that have gone will do if there is no other."""
        matches = self.matches(thing)
        if matches.faint and matches.objects:
            self.cite(*matches.objects)
            raise unknown(telling_apart.likeness(thing, matches.objects))
        if matches.by_likeness and matches.objects:
            self.cited.notes[telling_apart.likeness(thing, matches.objects)] = None
        meant = self.meant(thing) if Description.of(thing).is_singular else matches.objects
        if found := [each for each in meant or self.meant(thing) if missing or each.state != "missing"]:
            return found
        gone = self.matches(thing, missing=True).objects
        if gone and missing:
            return gone
        raise (
            telling_apart.gone(self, gone)
            if gone
            else self.doubt(thing, matches) or telling_apart.not_seen(thing)
        )

    def thing(self, thing: Thing, *, missing: bool = False) -> Object:
        found = telling_apart.only(self, thing, self.things(thing, missing=missing))
        self.cite(found)
        return found

    def meant(self, thing: Thing) -> list[Object]:
        """What stands out as fitting, and any rivals that fit nearly as well, best first."""
        asked = self._candidates.with_parts_named(Description.of(thing))
        if not asked.conditions:
            return self.matches(asked).objects
        found = self._standing_out(asked)
        # In "the bag on the couch nearest the door" it may be the bag that is nearest.
        if len(found) != 1 and (raised := asked.raised()):
            with contextlib.suppress(Unanswerable):
                if len(other := self._standing_out(raised)) == 1 and (not found or other[0] in found):
                    return other
        return found

    def fits(self, asked: Description, *, nearer_first: bool = True) -> dict[str, float]:
        """By id, how well each thing of that kind meets the conditions, from 0 to 1."""
        if (asked, nearer_first) not in self._ranked:
            self._count_lookup()
            things = self._of_kind(asked, missing=False).objects
            fit = np.ones(len(things))
            for rule in asked.conditions if things else ():
                fit *= self._fit(things, rule, nearer_first)
            self._ranked[asked, nearer_first] = {
                each.id: value for each, value in zip(things, fit.tolist(), strict=True)
            }
        return self._ranked[asked, nearer_first]

    def _standing_out(self, asked: Description) -> list[Object]:
        strictly = self.matches(asked.model_copy(update={"pick": None})).objects
        fits = self.fits(asked, nearer_first=asked.pick is None)
        found = salience.standing_out(self.now, asked, fits, self.fits(asked, nearer_first=False), strictly)
        if asked.pick and found:
            found = picked(self, found, asked.pick, self.anchors(asked.pick.by, asked.pick.to))
        return found

    def _count_lookup(self) -> None:
        yield_point()
        self.cited.lookups += 1
        if self.cited.lookups > MAX_LOOKUPS:
            raise Unanswerable("unsupported", "That describes too many things at once. Ask it in parts.")

    def _select(self, asked: Description, missing: bool) -> Matches:
        asked = self._candidates.with_parts_named(asked)
        matches = self._of_kind(asked, missing)
        found = matches.objects
        for rule in asked.conditions:
            found = self.passing(found, rule) if found else found
        if asked.pick and found:
            found = picked(self, found, asked.pick, self.anchors(asked.pick.by, asked.pick.to))
        return replace(matches, objects=found)

    def _of_kind(self, asked: Description, missing: bool) -> Matches:
        """What fits the description but for its conditions and its pick."""
        matches = self._candidates.of(asked, missing)
        found, certain = matches.objects, matches.certain
        if asked.among:
            allowed = self._ids(asked.among)
            found = [each for each in found if each.id in allowed]
            certain = certain and all(self.matches(each, missing=True).certain for each in asked.among)
        if asked.besides:
            barred = self._ids(asked.besides)
            found = [each for each in found if each.id not in barred]
        return replace(matches, objects=found, certain=certain)

    def _ids(self, things: Sequence[Thing]) -> set[str]:
        return {each.id for thing in things for each in self.matches(thing, missing=True).objects}

    def doubt(self, thing: Thing, matches: Matches) -> Unanswerable | None:
        """Why it cannot be said that there is none, if it cannot."""
        asked = Description.of(thing)
        if not self.matches(asked.noun or "object", missing=True).objects:
            self.cited.unseen = wording.noun_of(asked) if asked.noun else None
        elif any(rule.test in conditions.STATES for rule in asked.conditions) or asked.noun in ANAPHORS:
            return None  # That none of the cups has moved is known of each of them.
        places = [rule.to for rule in asked.conditions if rule.test == "on" and not rule.negated]
        supports = self.spots(places[0]) if places and self.setting.may_miss else []
        return absence.doubt(self, asked, matches.certain, supports)

    # Conditions

    def passing(self, things: Sequence[Object], rule: Condition) -> list[Object]:
        results = self.hold([Spot.of(thing) for thing in yielding(things)], rule)
        return [thing for thing, result in zip(things, results, strict=True) if result]

    def hold(self, subjects: Sequence[Spot], rule: Condition) -> list[bool]:
        """For each subject. Against several instances ("on a table"), one is enough."""
        if rule.test in conditions.STATES:
            return conditions.in_state(self, subjects, rule, self.since(rule.since))
        if (
            rule.test == "same_room"
            and rule.to == ME
            and not (self.rooms.several or self.rooms.storeys.several)
        ):
            return [not rule.negated] * len(subjects)
        if rule.pick:
            things = [each.thing for each in subjects if each.thing]
            anchors = self.anchors(rule.pick.by, rule.pick.to)
            best = {thing.id for thing in picked(self, things, rule.pick, anchors)}
            return [bool(each.thing and each.thing.id in best) != rule.negated for each in subjects]
        return conditions.related(self, subjects, rule, *self._places_of(rule))

    def _fit(self, things: list[Object], rule: Condition, nearer_first: bool) -> Floats:
        subjects = [Spot.of(thing) for thing in yielding(things)]
        if rule.pick:
            fit = np.array(degrees_of_rank(self, things, rule.pick, self.anchors(rule.pick.by, rule.pick.to)))
        elif rule.test == "alone":
            fit = np.array(conditions.solitudes(self, subjects))
        elif rule.test in (*conditions.STATES, "same_room"):
            return np.array(self.hold(subjects, rule), dtype=float)
        else:
            return conditions.fits(self, subjects, rule, *self._places_of(rule), nearer_first=nearer_first)
        return 1 - fit if rule.negated else fit

    def _places_of(self, rule: Condition) -> tuple[list[Spot], list[Spot]]:
        return self.spots(rule.to), [] if rule.other is None else self.spots(rule.other)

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
            if is_bare and (device := devices.named(self, names.bare(asked.noun))):
                return device
            if parts := map_parts.named(self, names.bare(asked.noun), is_bare):
                return self._narrowed(parts, asked)
        return [Spot.of(thing) for thing in yielding(self.things(place))]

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
        return moments.resolve(self, moment)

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
        self._ranked.clear()

    def _heading_to(self, place: Place) -> float:
        """To one thing, or to a group: "facing the beds"."""
        spots = self.spots(place)
        boxes = [spot.box for spot in spots]
        if len(spots) > 1 and isinstance(place, str | Description) and Description.of(place).is_singular:
            headings_deg = [self._heading_to_boxes([box]) for box in boxes]
            if any(apart_deg(headings_deg[0], other) > _SAME_WAY_DEG for other in headings_deg):
                self.spot(place)
        for spot in spots:
            self.use(spot)
        if spots[0].thing and spots[0].thing is self.me.beside:
            # "At the sink, facing the sink": one stands on the room's side of it.
            start = np.mean([thing.box.center for thing in self.now.objects.values()], axis=0)
            return heading_of(np.subtract(boxes[0].center, start).tolist())
        return self._heading_to_boxes(boxes)

    def _heading_to_boxes(self, boxes: Sequence[Box]) -> float:
        if self.me.at is None:
            return self.layout.heading_to_face(boxes)
        return heading_of((np.mean([box.center for box in boxes], axis=0) - self.me.at).tolist())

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
