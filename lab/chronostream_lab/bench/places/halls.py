"""Larger places than a home: a ring round a core, and an aisle of any length."""

import math

import numpy as np

from chronostream_lab.sim import furniture
from chronostream_lab.sim.camera import look_along
from chronostream_lab.sim.faults import REALISTIC
from chronostream_lab.sim.rooms import CEILING_M, EYE_HEIGHT_M, GAZE_RAD, HEADSET
from chronostream_lab.sim.sensor import Sensor, Shot
from chronostream_lab.sim.things import Thing, slab
from chronostream_lab.sim.world import World
from chronostream_memory.geometry.arrays import Pose

RING_M, CORE_M, LAP_RADIUS_M = 9.0, 3.2, 2.9
AISLE_M, BAY_M = 3.0, 2.5

_KINDS = ("chair", "plant", "suitcase", "cabinet", "table", "stool", "cart", "bookshelf", "refrigerator")


def ring(rng: np.random.Generator) -> World:
    """Two things stand by each outer wall."""
    parts = [slab((RING_M, RING_M, 0.1), z=-0.1, color="wood"), slab((CORE_M, CORE_M, CEILING_M))]
    for side in (-RING_M / 2, RING_M / 2):
        parts += [slab((0.1, RING_M, CEILING_M), x=side), slab((RING_M, 0.1, CEILING_M), y=side)]
    things = [Thing("hall", "room", "plaster", tuple(parts), "scenery")]
    for place, label in enumerate(rng.permutation(_KINDS)[:8]):
        turn, along = place // 2 * math.pi / 2, (place % 2 * 2 - 1) * rng.uniform(1.0, 2.6)
        out = RING_M / 2 - 0.6
        x, y = out * math.cos(turn) - along * math.sin(turn), out * math.sin(turn) + along * math.cos(turn)
        things.append(furniture.make(str(label), rng).at(x, y, 0.0, turn + math.pi))
    return World(things)


def on_the_lap(share: float) -> Pose:
    angle = math.tau * share
    eye = (LAP_RADIUS_M * math.cos(angle), LAP_RADIUS_M * math.sin(angle), EYE_HEIGHT_M)
    return look_along(eye, angle + math.pi / 2, GAZE_RAD)


def aisle(rng: np.random.Generator, length_m: float) -> World:
    """Along +x, with one thing in each bay, on alternate sides."""
    size, middle = length_m + 10, length_m / 2
    parts = [slab((size, AISLE_M, 0.1), middle, z=-0.1, color="wood")]
    parts += [slab((size, 0.1, CEILING_M), middle, side * AISLE_M / 2) for side in (-1, 1)]
    things = [Thing("hall", "room", "plaster", tuple(parts), "scenery")]
    for bay in range(round(length_m / BAY_M) + 2):
        side, thing = bay % 2 * 2 - 1, furniture.make(str(rng.choice(_KINDS)), rng)
        things.append(
            thing.at(bay * BAY_M, side * (AISLE_M / 2 - 0.55), 0.0, -side * math.pi / 2).called(
                f"{thing.label} {bay}"
            )
        )
    return World(things)


def shoot(world: World, pose: Pose, t: float, seed: int) -> Shot:
    view = Sensor(world, pose, REALISTIC, seed, HEADSET).capture().truth
    return Shot(t, view, REALISTIC, seed)
