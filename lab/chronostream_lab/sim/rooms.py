"""Homes: up to three furnished rooms, joined by doorways. The floor is at z = 0."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from chronostream_lab.sim import furniture
from chronostream_lab.sim.camera import look_along, pinhole
from chronostream_lab.sim.things import Part, Thing, slab
from chronostream_memory.geometry.arrays import Floats, Pose, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import make_pose, transform, yaw_quaternion

WALL_M, SLAB_M, CEILING_M = 0.12, 0.1, 2.5
DOORWAY_HEIGHT_M = 2.05
EYE_HEIGHT_M, GAZE_RAD = 1.5, math.radians(-19)
HEADSET = pinhole(320, 240, 75.0)
HUB_M, LANE_M = 1.05, 0.6
"""Furniture stays this far from a room's middle, and from the lines that join it to its doorways."""

FURNISHINGS = (
    ("couch", "cabinet", "table", "chair", "chair", "plant", "lamp", "basket"),
    ("bed", "desk", "bookshelf", "chair", "suitcase", "plant", "backpack"),
    ("table", "refrigerator", "cabinet", "chair", "chair", "trash can"),
)
_SMALL_THINGS = ("cup", "cup", "cup", "bottle", "bottle", "laptop", "vase", "box", "tv")
_SURFACES = ("table", "desk", "cabinet")


@dataclass(frozen=True)
class Doorway:
    rooms: tuple[int, int]
    box: Box
    """The opening: through the wall along its x, and as wide as its y."""


@dataclass
class Home:
    rooms: list[Box]
    """Each room's inside."""
    doorways: list[Doorway]
    things: list[Thing] = field(default_factory=list)
    relations: list[tuple[str, str, str]] = field(default_factory=list)
    """Such as ("cup 1", "on", "table 1")."""

    def room_of(self, point: ArrayLike) -> int:
        return int(np.argmin([math.dist(room.nearest_to(point), np.asarray(point)) for room in self.rooms]))

    def standing(self, spot: ArrayLike, heading_rad: float) -> Pose:
        """A headset's pose above a spot on the floor."""
        return look_along((*np.asarray(spot)[:2], EYE_HEIGHT_M), heading_rad, GAZE_RAD)

    def way(self, start: int, end: int) -> list[Floats]:
        """Spots on a clear line from the middle of one room to that of a neighbour, the first left out."""
        doorway = next(doorway for doorway in self.doorways if {start, end} == set(doorway.rooms))
        through = doorway.box.axes[:2, 0] * (0.5 if doorway.rooms[0] == start else -0.5)
        middle = np.array(doorway.box.center[:2])
        return [middle - through, middle + through, np.array(self.rooms[end].center[:2])]

    def is_clear(self, thing: Thing, gap_m: float) -> bool:
        """Whether a placed thing would stand off the lanes, and `gap_m` from the other objects."""
        box = placed_box(thing)
        hubs = np.array([room.center[:2] for room in self.rooms])
        lanes = [
            np.linspace(hubs[a], self.way(a, b)[0], 12)
            for door in self.doorways
            for a, b in (door.rooms, door.rooms[::-1])
        ]
        if _floor_gap_m(box, hubs) < HUB_M or any(_floor_gap_m(box, lane) < LANE_M for lane in lanes):
            return False
        return all(_apart(box, placed_box(other), gap_m) for other in self.things if other.is_object)

    def by_a_wall(self, thing: Thing, room: int, rng: np.random.Generator) -> Thing | None:
        """The thing at a free place in the room, with its back to a wall."""
        box, (depth, length, _) = self.rooms[room], thing.size
        for _ in range(60):
            side = int(rng.integers(4))
            across, along = box.size[side % 2] / 2, box.size[1 - side % 2] / 2
            slide = along - length / 2 - 0.15
            spot = (depth / 2 + rng.uniform(0.06, 0.2) - across, rng.uniform(-slide, slide), 0.0)
            yaw = box.yaw_rad + side * math.pi / 2
            world_from_wall = make_pose((*box.center[:2], 0), yaw_quaternion(yaw))
            placed = thing.at(*vec3(transform(world_from_wall, spot)), yaw)
            if self.is_clear(placed, 0.25):
                return placed
        return None

    def on_top(self, thing: Thing, surface: Thing, rng: np.random.Generator) -> Thing | None:
        """The thing at a free place on a piece of furniture."""
        slack = (np.array(surface.size[:2]) - thing.size[:2]) / 2 - 0.03
        others = [other for other in self.things if other.is_object and other.position[2] > 0]
        for _ in range(20 if slack.min() > 0 else 0):
            spot = transform(_frame(surface), (*rng.uniform(-slack, slack), surface.size[2]))
            placed = thing.at(*vec3(spot), surface.yaw_rad)
            if all(_apart(placed_box(placed), placed_box(other), 0.12) for other in others):
                return placed
        return None

    def add(self, thing: Thing) -> Thing:
        """Take a thing in, under an id such as "chair 2"."""
        number = Counter(other.label for other in self.things)[thing.label] + 1
        self.things.append(thing.called(f"{thing.label} {number}"))
        return self.things[-1]


def placed_box(thing: Thing) -> Box:
    return thing.bounds.transformed(_frame(thing))


def build_home(rng: np.random.Generator, room_count: int = 1) -> Home:
    """Turned at random in the world, so that no wall lies along an axis."""
    if not 1 <= room_count <= len(FURNISHINGS):
        raise ValueError(f"a home has 1 to {len(FURNISHINGS)} rooms, not {room_count}")
    home = floor_plan(rng, room_count)
    home.things += [shell(home, room) for room in range(room_count)]
    furnish(
        home,
        {room: FURNISHINGS[kind] for room, kind in enumerate(rng.permutation(len(FURNISHINGS))[:room_count])},
        rng,
    )
    return home


def furnish(home: Home, labels_by_room: Mapping[int, Sequence[str]], rng: np.random.Generator) -> None:
    """With what fits of these, and small things on and in them."""
    for room, labels in labels_by_room.items():
        for label in labels:
            if placed := home.by_a_wall(furniture.make(label, rng), room, rng):
                home.add(placed)
    small_things = [str(label) for label in rng.permutation(_SMALL_THINGS)]
    for host in list(home.things):
        if host.label == "basket":
            ball = furniture.make("ball", rng).at(*host.position[:2], furniture.BASKET_FLOOR_M)
            home.relations.append((home.add(ball).id, "inside", host.id))
        for _ in range(min(int(rng.integers(1, 3)), len(small_things)) if host.label in _SURFACES else 0):
            if placed := home.on_top(furniture.make(small_things.pop(), rng), host, rng):
                home.relations.append((home.add(placed).id, "on", host.id))


def floor_plan(rng: np.random.Generator, room_count: int) -> Home:
    """A chain of rooms on a grid: straight on, or round a corner."""
    cells = [(0, 0), (1, 0), [(2, 0), (1, 1), (1, -1)][rng.integers(3)]][:room_count]
    edges = [np.concatenate([[0], rng.uniform(4.2, 5.4, 3).cumsum()]) for _ in "xy"]
    world_from_plan = make_pose((*rng.uniform(-3, 3, 2), 0), yaw_quaternion(rng.uniform(-math.pi, math.pi)))
    rooms, doorways = [], []
    for column, row in cells:
        (x0, x1), (y0, y1) = edges[0][column : column + 2], edges[1][row + 1 : row + 3]
        size = (x1 - x0 - WALL_M, y1 - y0 - WALL_M, CEILING_M)
        rooms.append(Box.upright(((x0 + x1) / 2, (y0 + y1) / 2, CEILING_M / 2), size))
    for index in range(1, room_count):
        step = np.subtract(cells[index], cells[index - 1])
        room = rooms[index - 1]
        middle = room.center[:2] + step * (np.array(room.size[:2]) + WALL_M) / 2
        middle += step[::-1] * rng.uniform(-1.1, 1.1)
        size = (WALL_M, rng.uniform(0.85, 1.05), DOORWAY_HEIGHT_M)
        opening = Box.upright((*middle, DOORWAY_HEIGHT_M / 2), size, math.atan2(step[1], step[0]))
        doorways.append(Doorway((index - 1, index), opening.transformed(world_from_plan)))
    return Home([room.transformed(world_from_plan) for room in rooms], doorways)


def shell(home: Home, index: int) -> Thing:
    """A room's floor, its ceiling, and its half of each wall, in that order."""
    room = home.rooms[index]
    length, width = room.size[0] + WALL_M, room.size[1] + WALL_M
    parts = [
        slab((length, width, SLAB_M), z=-SLAB_M, color="wood"),
        slab((length, width, SLAB_M), z=CEILING_M),
    ]
    for side in range(4):
        parts += _wall(room, side, [door.box for door in home.doorways if index in door.rooms])
    walls = Thing(f"room {index + 1}", "room", "plaster", tuple(parts), "scenery")
    return walls.at(*room.center[:2], 0.0, room.yaw_rad)


def _wall(room: Box, side: int, openings: list[Box]) -> list[Part]:
    axis, sign = side % 2, 1 - 2 * (side // 2)
    out, end = sign * (room.size[axis] + WALL_M / 2) / 2, (room.size[1 - axis] + WALL_M) / 2
    pieces = [(-end, end, 0.0)]
    for opening in openings:
        middle, half = room.local(opening.center), opening.size[1] / 2
        if abs(middle[axis] - out) < WALL_M:
            near, far = middle[1 - axis] - half, middle[1 - axis] + half
            pieces = [(-end, near, 0.0), (near, far, DOORWAY_HEIGHT_M), (far, end, 0.0)]
    if axis == 0:
        return [slab((WALL_M / 2, b - a, CEILING_M - z), out, (a + b) / 2, z) for a, b, z in pieces]
    return [slab((b - a, WALL_M / 2, CEILING_M - z), (a + b) / 2, out, z) for a, b, z in pieces]


def _frame(thing: Thing) -> Pose:
    return make_pose(thing.position, yaw_quaternion(thing.yaw_rad))


def _floor_gap_m(box: Box, spots: Floats) -> float:
    points = np.column_stack([spots, np.full(len(spots), box.center[2])])
    return float(np.linalg.norm(box.nearest_to(points) - points, axis=1).min())


def _apart(first: Box, second: Box, gap_m: float) -> bool:
    """Whether the footprints lie `gap_m` apart along one of the first's sides."""
    corners, half = first.local(second.corners())[:, :2], np.array(first.size[:2]) / 2
    return bool(np.maximum(corners.min(axis=0) - half, -half - corners.max(axis=0)).max() >= gap_m)
