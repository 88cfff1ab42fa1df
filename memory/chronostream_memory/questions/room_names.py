"""The rooms of the floor plan, as people refer to them."""

import functools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.questions.answer import Unanswerable, unknown
from chronostream_memory.questions.floor_plan import FloorPlan, floor_plan, is_tabletop, needed_plan
from chronostream_memory.questions.naming import named
from chronostream_memory.questions.nouns import ROOMS
from chronostream_memory.questions.spot import Spot
from chronostream_memory.questions.wording import listed

if TYPE_CHECKING:
    from chronostream_memory.questions.scene import Scene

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


def survey(scene: "Scene") -> list[Room]:
    plan = needed_plan(scene.now)
    shapes = _shapes(plan)
    observer = scene.now.observer
    trail = [step.position for step in scene.past.trail(observer.camera)] if observer else []
    entered = dict.fromkeys([*rooms_along(plan, trail), *shapes])
    votes: dict[int | None, dict[str, int]] = {}
    for kind, contents in ROOMS.items():
        for noun in contents:
            for cells in {plan.room_at(thing.box.center) for thing in named(scene.now, noun)}:
                tally = votes.setdefault(cells, {})
                tally[kind] = tally.get(kind, 0) + 1
    rooms = []
    for number, cells in enumerate(filter(None, entered), 1):
        center, area_m2, narrow = shapes[cells]
        tally = votes.get(cells, {})
        likeliest = max(tally, key=tally.__getitem__, default=HALLWAY if narrow else None)
        rooms.append(Room(number, cells, center, area_m2, likeliest))
    return rooms


def has_several(scene: "Scene") -> bool:
    plan = None if is_tabletop(scene.now) else floor_plan(scene.now)
    return plan is not None and bool(plan.rooms.max() > 1)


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


def find(scene: "Scene", noun: str) -> Room | None:
    """None if these are no words for a room."""
    kind, numbered = _OTHER_WORDS.get(noun, noun), _NUMBERED.fullmatch(noun)
    is_room = numbered or kind in ROOMS or kind in (HALLWAY, "room")
    if not is_room or floor_plan(scene.now) is None or is_tabletop(scene.now):
        return None
    if kind == "room":
        return room_of(scene, scene.spot("me"))
    found = [room for room in scene.rooms if noun == room.id or kind == room.kind]
    if len(found) > 1:
        raise Unanswerable("ambiguous", f"Which {noun} do you mean: {listed((r.id for r in found), 'or')}?")
    if not found:
        known = f" I know {listed(room.name for room in scene.rooms)}." if scene.rooms else ""
        raise unknown(f"I haven't recognised {noun if numbered else f'any {noun}'}.{known}")
    return found[0]


def room_at(scene: "Scene", spot: Spot) -> Room | None:
    cells = needed_plan(scene.now).room_at(spot.box.center)
    return next((room for room in scene.rooms if room.cells == cells), None)


def room_of(scene: "Scene", spot: Spot) -> Room:
    if room := room_at(scene, spot):
        return room
    raise unknown(f"I haven't mapped a room around {spot.name}.")
