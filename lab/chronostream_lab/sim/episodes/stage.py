"""What an episode plays on: a world, a camera, and whoever moves things."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from chronostream_lab.sim import tabletop
from chronostream_lab.sim.faults import Faults
from chronostream_lab.sim.gripper import Gripper
from chronostream_lab.sim.hand import Hand, hand
from chronostream_lab.sim.head import Head
from chronostream_lab.sim.motion import Motion, wait
from chronostream_lab.sim.rooms import HEADSET, Home
from chronostream_lab.sim.sensor import Sensor
from chronostream_lab.sim.things import Thing
from chronostream_lab.sim.world import World
from chronostream_memory.geometry.arrays import Pose, Vec3

OPENING_S, PAUSE_S, CLOSING_S = 2.5, 2.0, 3.0
FAR_AWAY = (-3.0, 0.0, 0.0)
"""On the floor behind the table's camera."""


@dataclass
class Declared:
    """An action that the client tells the memory of."""

    id: str
    object: str
    start_t: float
    end_t: float = math.inf


@dataclass
class Stage:
    profile: Literal["room", "tabletop"]
    world: World
    head: Head
    rng: np.random.Generator
    hands: Sequence[Hand] = ()
    gripper: Gripper | None = None
    actions: list[Declared] = field(default_factory=list)
    side_camera: Sensor | None = None
    """A second view. What counts as seen is still judged from the head."""

    @property
    def held(self) -> frozenset[str]:
        holders: list[Hand | Gripper] = [*self.hands, *([self.gripper] if self.gripper else [])]
        return frozenset(id for holder in holders if (id := holder.held))

    def declare(self, id: str, motion: Motion) -> Motion:
        """Perform a motion as a declared action on a thing."""
        action = Declared(f"action {len(self.actions) + 1}", id, self.world.t)
        self.actions.append(action)
        yield from motion
        action.end_t = self.world.t

    def spot(self, id: str, distance_m: float, clear_way: bool = False) -> Vec3:
        """A free place on the table that far from a thing, or the nearest to that which can be found."""
        thing = self.world.now(id)
        others = [self.world.now(other.id) for other in self.world.objects if other.id != id]
        others = [
            other for other in others if math.dist(other.position[:2], thing.position[:2]) > thing.reach_m
        ]
        low, high = (
            np.add(tabletop.WORK_AREA[0], thing.reach_m),
            np.subtract(tabletop.WORK_AREA[1], thing.reach_m),
        )
        for spread in np.linspace(0, 1, 400).tolist():
            angle, length_m = (
                self.rng.uniform(0, math.tau),
                distance_m * 4 ** (spread * self.rng.uniform(-1, 1)),
            )
            end = thing.position[:2] + length_m * np.array([math.cos(angle), math.sin(angle)])
            way = np.linspace(thing.position[:2], end, 12)[1 if clear_way else -1 :]
            if np.all((low <= end) & (end <= high)) and all(
                np.linalg.norm(way - other.position[:2], axis=1).min() > thing.reach_m + other.reach_m + 0.005
                for other in others
            ):
                return float(end[0]), float(end[1]), tabletop.TABLE_Z_M
        return thing.position

    def top_of(self, id: str) -> Vec3:
        box = self.world.box(id)
        return box.center[0], box.center[1], box.top_m

    def while_looking_away(self, deed: Motion) -> Motion:
        angle = self.rng.choice([-1, 1]) * math.radians(self.rng.uniform(95, 115))
        yield from self.head.turn(angle, math.radians(90))
        yield from deed
        yield from self.head.turn(-angle, math.radians(90))

    def put(self, id: str, position: Vec3, yaw_rad: float | None = None) -> Motion:
        """Move a thing with no hand at all, which is fair only where nobody can see."""
        yield from wait(0.3)
        self.world.place(id, position, self.rng.uniform(-math.pi, math.pi) if yaw_rad is None else yaw_rad)
        yield from wait(0.3)


@dataclass(frozen=True)
class Episode:
    stage: Stage
    plot: Motion

    def script(self) -> Motion:
        """The plot, between a still opening and a still close."""
        yield from wait(OPENING_S)
        yield from self.plot
        yield from wait(CLOSING_S)


@dataclass(frozen=True)
class Director:
    """Builds stages for one seed."""

    rng: np.random.Generator
    faults: Faults

    def table(self, things: Sequence[Thing], camera: Pose | None = None, gripper: bool = False) -> Stage:
        """With two hands, or else the gripper. Half of the cameras are on a tripod."""
        sides = () if gripper else ("right", "left")
        rigs = [Gripper.rig] if gripper else [Hand.rig(side) for side in sides]
        world = World([*tabletop.table(), *things, *map(hand, sides)], *rigs)
        if camera is None:
            camera = tabletop.front_camera(*self.rng.uniform((-12, 0.52, 0.46), (12, 0.62, 0.56)))
        head = Head(self.camera(world, camera), steady=self.rng.random() < 0.5)
        hands = [Hand(world, side) for side in sides]
        return Stage("tabletop", world, head, self.rng, hands, Gripper(world) if gripper else None)

    def home(self, home: Home, camera: Pose) -> Stage:
        world = World(home.things)
        return Stage("room", world, Head(Sensor(world, camera, self.faults, self._seed(), HEADSET)), self.rng)

    def camera(self, world: World, pose: Pose) -> Sensor:
        return Sensor(world, pose, self.faults, self._seed())

    def _seed(self) -> int:
        return int(self.rng.integers(2**31))
