"""The rooms and floors of the map, as people refer to them."""

import functools
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from cachetools import LRUCache, cached

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import NUMBERED_ROOM, Object, RoomName
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.names import bare, named
from chronostream_memory.language.nouns import ROOMS
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.wording import listed
from chronostream_memory.mapping.building import Building, RoomKey, building
from chronostream_memory.mapping.storeys import Storeys, is_tabletop, storeys

Way: TypeAlias = Literal["upstairs", "downstairs"]
WAYS: tuple[Way, ...] = ("upstairs", "downstairs")

HALLWAY = "hallway"
OPEN_PLAN_M2 = 30.0
SAME_PART_M = 2.0
"""Two names that were given nearer together than this are for one place, and the later holds."""

OTHER_WORDS = {"corridor": HALLWAY, "hall": HALLWAY, "lounge": "living room", "study": "office"}
OTHER_WORDS |= dict.fromkeys(("washroom", "restroom"), "bathroom")
_OPEN_PLAN = {"kitchen": ROOMS["kitchen"], "living room": ["couch"], "dining room": ["dining table"]}
"""What marks each part of an open plan."""
_CACHED_NAMES = 4096
_UNDERFOOT_M = 2.0
"""A camera sees no floor nearer than about this, so it may stand so far outside the room that it maps."""


@dataclass(frozen=True, slots=True)
class Room:
    number: int
    """From 1, in the order entered; rooms only looked into come last."""
    key: RoomKey
    center: Vec3
    area_m2: float
    kind: str | None
    """The name that the user gave it, or else what its contents suggest."""
    is_reached: bool
    """False where no way in has been seen: it may be a reflection, or lie behind glass."""
    parts: Mapping[str, Vec3] = field(default_factory=dict, compare=False)
    """The places of an open plan, by name."""

    @property
    def id(self) -> str:
        return f"room {self.number}"

    @property
    def name(self) -> str:
        return f"the {self.kind} ({self.id})" if self.kind else self.id

    @property
    def spot(self) -> Spot:
        return Spot(self.name, point(self.center), room=self.number)

    def part_at(self, position: Sequence[float]) -> str | None:
        """None unless it is shared between several."""
        if len(self.parts) < 2:
            return None
        return min(self.parts, key=lambda part: math.dist(self.parts[part][:2], position[:2]))

    def spot_of(self, part: str) -> Spot:
        if part not in self.parts:
            return self.spot
        name = self.name if len(self.parts) < 2 else f"the {part} part of {self.id}"
        return Spot(name, point(self.parts[part]), room=self.number, part=part)


class Survey:
    """At one moment. The map is read only once something needs it."""

    def __init__(self, past: Past) -> None:
        self._past = past

    @functools.cached_property
    def _building(self) -> Building | None:
        return building(self._past)

    @property
    def building(self) -> Building:
        if self._building is None or not any(plan.indoors.any() for plan in self._building.plans):
            raise unknown("I have no map yet: that takes frames with depth and a pose that show the floor.")
        return self._building

    @property
    def mapped(self) -> bool:
        return not is_tabletop(self._past) and self._building is not None

    # Floors

    @functools.cached_property
    def storeys(self) -> Storeys:
        """Enough to place what the memory holds. `building.storeys` also has floors with nothing on them."""
        return storeys(self._past)

    def floor_of(self, spot: Spot) -> int:
        return self.storeys.floor_at(spot.box.center[2])

    def ground_z_m(self, z_m: float) -> float | None:
        """Of the floor that a height is on."""
        return self.storeys.heights_m[self.storeys.floor_at(z_m)] if self.storeys.heights_m else None

    def way(self, start: Sequence[float], end: Sequence[float]) -> Way | None:
        """None on one floor."""
        first, last = self.storeys.floor_at(start[2]), self.storeys.floor_at(end[2])
        return None if first == last else "upstairs" if last > first else "downstairs"

    def floors_toward(self, way: Way, position: Sequence[float]) -> list[int]:
        """Nearest first. On the top floor, upstairs is where one is."""
        known = storeys(self._past, surveyed=True)
        if not known.several:
            raise unknown(
                f"I have mapped {'only one' if known.heights_m else 'no'} floor, so I know no {way}."
            )
        own = known.floor_at(position[2])
        beyond = range(own + 1, len(known.heights_m)) if way == "upstairs" else range(own - 1, -1, -1)
        return list(beyond) or [own]

    # Rooms

    @functools.cached_property
    def all(self) -> list[Room]:
        built, now = self.building, self._past.now
        entered = _entered(self._past, now, built)
        underfoot = (built.room_at(each.position, _UNDERFOOT_M) for each in now.observers.values())
        reached = built.reached_from([*entered, *filter(None, underfoot)] or list(built.shapes))
        contents = self._contents()
        rooms = []
        for number, key in enumerate(dict.fromkeys([*entered, *built.shapes]), 1):
            shape, names = built.shapes[key], self._given_names[key]
            votes = Counter({kind: len(contents[key].keys() & nouns) for kind, nouns in ROOMS.items()})
            guess = next(iter((+votes).most_common(1)), (HALLWAY if shape.is_narrow else None,))[0]
            parts = _parts(contents[key], names, shape.area_m2)
            whole = [name for name, position in names.items() if position is None or len(parts) < 2]
            kind = whole[-1] if whole else None if len(parts) > 1 else guess
            parts = {name: built.nearest_in(key, position) for name, position in parts.items()}
            rooms.append(Room(number, key, shape.center, shape.area_m2, kind, key in reached, parts))
        return rooms

    @property
    def several(self) -> bool:
        return self.mapped and len(self.building.shapes) > 1

    def called(self, noun: str) -> list[Spot] | None:
        """The rooms and parts of rooms that go by these words. None if they are no words for one."""
        given = {bare(each.name) for each in self._past.now.room_names}
        kind = noun if noun in given else OTHER_WORDS.get(noun, noun)
        numbered = NUMBERED_ROOM.fullmatch(noun)
        if not (numbered or kind in ROOMS or kind == HALLWAY or kind in given) or not self.mapped:
            return None
        rooms = [room for room in self.all if noun == room.id or kind == room.kind or kind in room.parts]
        if kind in given:
            rooms = [room for room in rooms if kind in self._given_names[room.key]] or rooms
        if not rooms:
            known = f" I know {listed(room.name for room in self.all)}." if self.all else ""
            raise unknown(f"I haven't recognised {noun if numbered else f'any {noun}'}.{known}")
        return [room.spot_of(kind) for room in rooms]

    def named(self, noun: str) -> Room | None:
        """None if these are no words for one room."""
        spots = self.called(noun)
        if spots and len(spots) > 1:
            choices = listed((f"room {spot.room}" for spot in spots), "or")
            raise Unanswerable("ambiguous", f"Which {noun} do you mean: {choices}?")
        return self.of(spots[0]) if spots else None

    def at(self, spot: Spot) -> Room | None:
        if spot.room is not None:
            return self.all[spot.room - 1]
        key = self.building.room_at(spot.box.center)
        return next((room for room in self.all if room.key == key), None)

    def of(self, spot: Spot) -> Room:
        if room := self.at(spot):
            return room
        raise unknown(f"I haven't mapped a room around {spot.name}.")

    def holds(self, place: Spot, spot: Spot) -> bool:
        """Whether a spot is in a room, or in a part of one."""
        room = self.of(place)
        return self.at(spot) == room and (
            not place.part or room.part_at(spot.box.center) in (None, place.part)
        )

    def _contents(self) -> dict[RoomKey | None, dict[str, list[Vec3]]]:
        """In each room, where the things are that give rooms their names."""
        contents: dict[RoomKey | None, dict[str, list[Vec3]]] = defaultdict(dict)
        for _, noun, thing in telltales(self._past.now):
            contents[self.building.room_at(thing.box.center)].setdefault(noun, []).append(thing.box.center)
        return contents

    @functools.cached_property
    def _given_names(self) -> dict[RoomKey | None, dict[str, Vec3 | None]]:
        """In each room, oldest first, with the place that was named; None where the whole room was."""
        names: dict[RoomKey | None, dict[str, Vec3 | None]] = defaultdict(dict)
        for given in self._past.now.room_names:
            if position := self._named_position(given):
                own = names[self.building.room_at(position, _UNDERFOOT_M)]
                for name, earlier in list(own.items()):
                    if (given.room and not earlier) or (
                        earlier and math.dist(earlier, position) < SAME_PART_M
                    ):
                        del own[name]
                own[bare(given.name)] = None if given.room else position
        return names

    def _named_position(self, given: RoomName) -> Vec3 | None:
        """It is kept in a submap's frame, and so follows the map through an alignment or a loop closure."""
        submap = self._past.now.submaps.get(given.submap)
        if submap is None:
            return None
        position = (
            _numbered_room(given, self._past.snapshot(given.t), self._past) if given.room else given.position
        )
        return position and vec3(transform(submap.map_from_submap.matrix, position))


def telltales(now: Snapshot) -> list[tuple[str, str, Object]]:
    """The things that give rooms their names, each with the kind of room and the noun that it counts as."""
    found = [
        (kind, noun, thing) for kind, nouns in ROOMS.items() for noun in nouns for thing in named(now, noun)
    ]
    kinds = Counter(id for _, id in {(kind, thing.id) for kind, _, thing in found})
    # A plain table may be a desk or a dining table, and so tells nothing.
    return [(kind, noun, thing) for kind, noun, thing in found if thing.label == noun or kinds[thing.id] == 1]


def _entered(past: Past, moment: Snapshot, built: Building) -> list[RoomKey]:
    """By any camera, in order."""
    steps = [step for camera in moment.observers for step in past.trail(camera)]
    steps = sorted((step for step in steps if step.t <= (moment.as_of or 0.0)), key=lambda step: step.t)
    return list(dict.fromkeys(filter(None, built.rooms_along([step.position for step in steps]))))


@cached(
    LRUCache(_CACHED_NAMES), key=lambda given, then, _: (given, *then.submaps.values()), lock=threading.Lock()
)
def _numbered_room(given: RoomName, then: Snapshot, past: Past) -> Vec3 | None:
    """The middle of the room that had the number when it was named, in the name's submap."""
    built = building(past, then)
    if built is None or given.room is None or given.submap not in then.submaps:
        return None
    keys = list(dict.fromkeys([*_entered(past, then, built), *built.shapes]))
    if given.room > len(keys):
        return None
    submap_from_map = invert(then.submaps[given.submap].map_from_submap.matrix)
    return vec3(transform(submap_from_map, built.shapes[keys[given.room - 1]].center))


def _parts(
    contents: Mapping[str, list[Vec3]], given: Mapping[str, Vec3 | None], area_m2: float
) -> dict[str, Vec3]:
    placed = {name: position for name, position in given.items() if position}
    found = {
        kind: vec3(np.median(positions, axis=0))
        for kind, nouns in _OPEN_PLAN.items()
        if (positions := [position for noun in nouns for position in contents.get(noun, ())])
    }
    if area_m2 < OPEN_PLAN_M2 and not {"kitchen", "living room"} <= found.keys():
        return placed if len(placed) > 1 else {}
    unnamed = {
        kind: position
        for kind, position in found.items()
        if all(math.dist(position[:2], other[:2]) >= SAME_PART_M for other in placed.values())
    }
    return unnamed | placed
