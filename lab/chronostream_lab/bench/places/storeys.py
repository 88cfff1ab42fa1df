"""A walk through a two-storey home, and then questions about its floors, rooms and routes."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.places.visits import Track
from chronostream_lab.sim import REALISTIC, Sensor, Shot, World
from chronostream_lab.sim.camera import Solids, look_along
from chronostream_lab.sim.head import heading_to, wrap
from chronostream_lab.sim.house import HALL, House, build_house
from chronostream_lab.sim.rays import BOX, CYLINDER
from chronostream_lab.sim.rooms import EYE_HEIGHT_M, GAZE_RAD, HEADSET
from chronostream_memory import History, Memory
from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Object
from chronostream_memory.questions import registry
from chronostream_memory.questions.answer import Answer

FRAME_S, STEP_M, TURN_RAD = 0.4, 0.35, math.radians(22)
DESCENDING_GAZE_RAD = math.radians(-40)
QUESTIONS = 12
"""Of each kind, in each home."""
MATCH_M, AREA_TOLERANCE = 0.15, 0.1
ARRIVAL_M, MAX_DETOUR = 0.6, 1.1
"""A route ends this near its goal, and is at most this many times the walk through the rooms' middles."""
BODY_RADIUS_M, BODY_HEIGHTS_M, FOOTING_M = 0.08, (0.55, 1.5), 0.3


def run(seeds: Sequence[int], track: Track) -> list[Figure]:
    results: dict[str, list[bool]] = {"floors": [], "rooms": [], "routes": []}
    for seed in track(seeds):
        exam = Exam(seed)
        for kind, answers in (("floors", exam.floors()), ("rooms", exam.rooms()), ("routes", exam.routes())):
            results[kind] += [is_right for is_right, _ in answers]
    return [
        Figure(f"{kind} right", 100 * float(np.mean(each)), len(each), at_least=95)
        for kind, each in results.items()
    ]


def tour(house: House, world: World, start_floor: int, seed: int) -> Iterator[Shot]:
    """From the far room of one floor to that of the other, with a full turn in each room."""
    sensor = Sensor(world, np.eye(4), REALISTIC, seed, HEADSET)
    for pose in _poses(_spine(house)[:: -1 if start_floor else 1], house):
        sensor.world_from_camera = pose
        yield sensor.capture()
        world.settle(FRAME_S)


def _spine(house: House) -> Floats:
    """A clear line from the middle of the far room downstairs to that of the far room upstairs."""
    halves = []
    for floor, home in enumerate(house.floors):
        spots = [home.way(1, HALL)[1], *home.way(HALL, 1)[1:], *home.way(1, 2)]
        halves.append(np.column_stack([spots, np.full(len(spots), floor * house.storey_m)]))
    return np.vstack([halves[0][::-1], house.stair_path, halves[1]])


def _poses(path: Floats, house: House) -> Iterator[Pose]:
    middles = [room.center[:2] for room in house.floors[0].rooms[1:]]
    heading_rad = heading_to(path[0], path[1])
    for start, end in itertools.pairwise([*path, path[-1]]):
        length_m = math.dist(start, end)
        looks_round = any(
            math.dist(start[:2], at) < 0.01 for at in (*middles, *house.stair_path[[0, -1], :2])
        )
        turn_rad = (wrap(heading_to(start, end) - heading_rad) if length_m else 0.0) + math.tau * looks_round
        gaze_rad = DESCENDING_GAZE_RAD if end[2] < start[2] else GAZE_RAD
        for share in np.linspace(0, 1, math.ceil(abs(turn_rad) / TURN_RAD) + 1)[1:]:
            yield look_along(np.add(start, (0, 0, EYE_HEIGHT_M)), heading_rad + share * turn_rad, GAZE_RAD)
        heading_rad += turn_rad
        for feet in np.linspace(start, end, math.ceil(length_m / STEP_M) + 1)[1:]:
            yield look_along(np.add(feet, (0, 0, EYE_HEIGHT_M)), heading_rad, gaze_rad)


class Exam:
    """Odd seeds start upstairs. Each question yields whether it was answered rightly, and the reply."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self.house = house = build_house(self._rng)
        world = World(house.things)
        memory, history = Memory("room"), History()
        for shot in tour(house, world, seed % 2, seed):
            history.append(memory.apply(shot.frame(), shot.detections))
        self.past: Past = history.at()
        self._own_floor = 1 - seed % 2
        self._known = [
            (thing, world.box(true.id))
            for true in world.objects
            for thing in self.past.now.objects.values()
            if thing.label == true.label and math.dist(thing.box.center, world.box(true.id).center) < MATCH_M
        ]
        solids = Solids.of(world)
        halves_m = np.where(solids.kinds[:, None] == BOX, solids.sizes, _round_halves_m(solids))
        self._solids = solids._replace(sizes=halves_m)

    def floors(self) -> Iterator[tuple[bool, str]]:
        yield self._is(2, "floors")
        for thing, box in self._some():
            floor = self._room_of(box)[0]
            yield self._is(floor, "floors", answer="which", place=thing.id)
            yield self._is(floor == 1, "check", object=thing.id, conditions=[{"test": "upstairs"}])
            where = self._ask("where", object=thing.id).text
            yield (["downstairs", "upstairs"][floor] in where) == (floor != self._own_floor), where

    def rooms(self) -> Iterator[tuple[bool, str]]:
        yield self._is(6, "rooms")
        yield from (self._is(3, "rooms", floor=floor) for floor in range(2))
        for (thing, box), (other, other_box) in zip(self._some(), self._some(), strict=True):
            place, other_place = self._room_of(box), self._room_of(other_box)
            room, area = self.house.floors[0].rooms[place[1]], self._ask("area", room=thing.id)
            is_measured = (
                isinstance(area.value, float)
                and abs(area.value / (room.size[0] * room.size[1]) - 1) < AREA_TOLERANCE
            )
            yield is_measured, area.text
            if thing is not other:
                yield self._is(
                    place == other_place,
                    "check",
                    object=thing.id,
                    conditions=[{"test": "same_room", "to": other.id}],
                )
            if place != other_place:
                yield self._is(
                    place[0] == other_place[0], "rooms", answer="connected", place=thing.id, to=other.id
                )

    def routes(self) -> Iterator[tuple[bool, str]]:
        spine = _spine(self.house)
        for thing, box in self._some():
            start = int(self._rng.choice([0, 3, len(spine) - 4, len(spine) - 1]))
            observer = {"position": np.add(spine[start], (0, 0, EYE_HEIGHT_M)).tolist(), "forward": [1, 0, 0]}
            answer = self._ask("route", to=thing.id, observer=observer)
            if answer.status != "answered":
                yield False, answer.text
                continue
            floor, room = self._room_of(box)
            middle = (*self.house.floors[floor].rooms[room].center[:2], floor * self.house.storey_m)
            first, last = sorted((start, int(np.linalg.norm(spine - middle, axis=1).argmin())))
            longest_m = MAX_DETOUR * (
                _length_m(spine[first : last + 1]) + math.dist(middle[:2], box.center[:2])
            )
            way = np.array(answer.details["waypoints"])
            checks = {
                "arrives": self.house.floor_of(way[-1, 2]) == floor
                and box.distance_m((*way[-1, :2], box.center[2])) < ARRIVAL_M,
                "is short": _length_m(way) <= longest_m,
                "can be walked": self.is_walkable(way[:-1]),
                "tells of the stairs": ("stairs" in answer.text)
                == (self.house.floor_of(spine[start, 2]) != floor),
            }
            yield all(checks.values()), f"{answer.text} {checks}"

    def is_walkable(self, way: Floats) -> bool:
        """Everywhere along it there is something underfoot, and nothing where the body is."""
        steps = [np.linspace(a, b, math.ceil(math.dist(a, b) / 0.05) + 1) for a, b in itertools.pairwise(way)]
        feet = np.vstack([way[:1], *steps])
        rises = [self._gaps_m(feet + np.array([0, 0, z_m])).min() for z_m in np.linspace(*BODY_HEIGHTS_M, 8)]
        return bool(self._gaps_m(feet).max() < FOOTING_M and min(rises) > BODY_RADIUS_M)

    def _gaps_m(self, points: Floats) -> Floats:
        """From each point to the nearest solid."""
        local = np.einsum("psi,sij->psj", points[:, None] - self._solids.centers, self._solids.rotations)
        gaps_m: Floats = np.linalg.norm(np.maximum(np.abs(local) - self._solids.sizes, 0), axis=2).min(axis=1)
        return gaps_m

    def _some(self) -> list[tuple[Object, Box]]:
        return [self._known[index] for index in self._rng.permutation(len(self._known))[:QUESTIONS]]

    def _room_of(self, box: Box) -> tuple[int, int]:
        return self.house.floor_of(box.center[2]), self.house.floors[0].room_of((*box.center[:2], 1.0))

    def _ask(self, op: str, **arguments: object) -> Answer:
        return registry.run(registry.parse({"op": op, **arguments}), self.past)

    def _is(self, expected: object, op: str, **arguments: object) -> tuple[bool, str]:
        answer = self._ask(op, **arguments)
        return answer.value == expected, answer.text


def _round_halves_m(solids: Solids) -> Floats:
    """Of the box round each sphere, cylinder or capsule."""
    radius_m, half_length_m = solids.sizes[:, 0], solids.sizes[:, 1]
    return np.column_stack([radius_m, radius_m, half_length_m + radius_m * (solids.kinds != CYLINDER)])


def _length_m(corners: Floats) -> float:
    return float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())
