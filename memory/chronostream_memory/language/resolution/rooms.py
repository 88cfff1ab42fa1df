"""The rooms of the floor plan, as people refer to them."""

import functools
import re
from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.names import named
from chronostream_memory.language.nouns import ROOMS
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.wording import listed
from chronostream_memory.mapping.floor_plan import FloorPlan, floor_plan, is_tabletop

HALLWAY = "hallway"
_OTHER_WORDS = {"corridor": HALLWAY, "hall": HALLWAY, "lounge": "living room", "study": "office"}
_NUMBERED = re.compile(r"room (\d{1,6})")
_HALLWAY_WIDTH_M, _HALLWAY_LENGTHS = 2.0, 2.5


@dataclass(frozen=True, slots=True)
class Room:
    number: int
    """From 1, in the order entered; rooms only looked into come last."""
    cells: int
    """Its value in `FloorPlan.rooms`."""
    center: Vec3
    area_m2: float
    kind: str | None

    @property
    def id(self) -> str:
        return f"room {self.number}"

    @property
    def name(self) -> str:
        return f"the {self.kind} ({self.id})" if self.kind else self.id


class Survey:
    """The rooms at one moment. The floor plan is read only once they are asked for."""

    def __init__(self, past: Past) -> None:
        self._past = past

    @functools.cached_property
    def all(self) -> list[Room]:
        return _surveyed(self._past)

    @property
    def mapped(self) -> bool:
        return not is_tabletop(self._past) and floor_plan(self._past) is not None

    @property
    def several(self) -> bool:
        return self.mapped and bool(needed_plan(self._past).rooms.max() > 1)

    def named(self, noun: str) -> Room | None:
        """None if these are no words for one room."""
        kind, numbered = _OTHER_WORDS.get(noun, noun), _NUMBERED.fullmatch(noun)
        if not (numbered or kind in ROOMS or kind == HALLWAY) or not self.mapped:
            return None
        found = [room for room in self.all if noun == room.id or kind == room.kind]
        if len(found) > 1:
            choices = listed((room.id for room in found), "or")
            raise Unanswerable("ambiguous", f"Which {noun} do you mean: {choices}?")
        if not found:
            known = f" I know {listed(room.name for room in self.all)}." if self.all else ""
            raise unknown(f"I haven't recognised {noun if numbered else f'any {noun}'}.{known}")
        return found[0]

    def at(self, spot: Spot) -> Room | None:
        cells = needed_plan(self._past).room_at(spot.box.center)
        return next((room for room in self.all if room.cells == cells), None)

    def of(self, spot: Spot) -> Room:
        if room := self.at(spot):
            return room
        raise unknown(f"I haven't mapped a room around {spot.name}.")


def _surveyed(past: Past) -> list[Room]:
    plan = needed_plan(past)
    shapes = _shapes(plan)
    observer = past.now.observer
    trail = [step.position for step in past.trail(observer.camera)] if observer else []
    entered = dict.fromkeys([*rooms_along(plan, trail), *shapes])
    votes: dict[int | None, dict[str, int]] = {}
    for kind, contents in ROOMS.items():
        for noun in contents:
            for cells in {plan.room_at(thing.box.center) for thing in named(past.now, noun)}:
                tally = votes.setdefault(cells, {})
                tally[kind] = tally.get(kind, 0) + 1
    rooms = []
    for number, cells in enumerate(filter(None, entered), 1):
        center, area_m2, narrow = shapes[cells]
        tally = votes.get(cells, {})
        likeliest = max(tally, key=tally.__getitem__, default=HALLWAY if narrow else None)
        rooms.append(Room(number, cells, center, area_m2, likeliest))
    return rooms


def needed_plan(past: Past, now: Snapshot | None = None) -> FloorPlan:
    plan = floor_plan(past, now)
    if plan is None or not plan.indoors.any():
        raise unknown("I have no map yet: that takes frames with depth and a pose that show the floor.")
    return plan


def rooms_along(plan: FloorPlan, points: list[Vec3]) -> list[int]:
    cells = np.clip(plan.cells(np.reshape(points, (-1, 3))), 0, np.array(plan.rooms.shape) - 1)
    return list(plan.rooms[tuple(cells.T)].tolist())


@functools.lru_cache(8)
def _shapes(plan: FloorPlan) -> dict[int, tuple[Vec3, float, bool]]:
    """Each room's middle, its area, and whether it is long and narrow."""
    shapes = {}
    for number in range(1, int(plan.rooms.max()) + 1):
        floor = plan.rooms == number
        cells = np.argwhere(floor)
        x, y = plan.centers(cells[np.hypot(*(cells - cells.mean(axis=0)).T).argmin()]).tolist()
        area_m2, width_m = plan.area_m2(floor), 2 * float(plan.openness_m[floor].max())
        narrow = width_m <= _HALLWAY_WIDTH_M and area_m2 >= _HALLWAY_LENGTHS * width_m**2
        shapes[number] = (x, y, plan.ground_z_m), area_m2, narrow
    return shapes
