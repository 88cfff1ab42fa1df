"""What is true in the simulator. None of this reaches the service, and none of it uses the planner's code."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from chronostream_lab.sim import World
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.arrays import Floats

CONTACT_M = 0.004
IN_PLACE_M = 0.02
UNDISTURBED_M = 0.005
UPRIGHT, LYING = math.cos(math.radians(10)), math.sin(math.radians(10))
"""Limits on `rise`."""
FACING_RAD = math.radians(30)


def rests_on(world: World, upper: Thing, lower: Thing) -> bool:
    a, b = world.box(upper.id), world.box(lower.id)
    return abs(a.bottom_m - b.top_m) < CONTACT_M and _over(world, upper, lower)


def is_tower(world: World, things: Sequence[Thing]) -> bool:
    return all(rests_on(world, upper, lower) for lower, upper in itertools.pairwise(things))


def spans(world: World, beam: Thing, pier: Thing) -> bool:
    a, b = world.box(beam.id), world.box(pier.id)
    top = (*b.center[:2], a.center[2])
    return abs(a.bottom_m - b.top_m) < CONTACT_M and math.dist(a.nearest_to(top), top) < pier.size[0] / 4


def lies_in(world: World, thing: Thing, tray: Thing) -> bool:
    return _over(world, thing, tray) and world.box(thing.id).bottom_m < world.box(tray.id).top_m - CONTACT_M


def hides(world: World, cover: Thing, thing: Thing) -> bool:
    """The cover is down all round it."""
    outer, inner = world.box(cover.id), world.box(thing.id)
    enclosed = (np.abs(outer.local(inner.corners())[:, :2]) < np.array(outer.size[:2]) / 2).all()
    return bool(enclosed) and outer.bottom_m < inner.bottom_m + CONTACT_M


def in_place(world: World, thing: Thing, within_m: float = IN_PLACE_M) -> bool:
    """Where it was at the start."""
    x, y, z = thing.position
    return math.dist(world.box(thing.id).center, (x, y, z + thing.size[2] / 2)) <= within_m


def rise(world: World, thing: Thing) -> float:
    """How far its own top points up: 1 upright, 0 lying, and -1 upside down."""
    return float(world.pose(thing.id)[2, :3] @ thing.up)


def points_at(world: World, thing: Thing, point: Floats) -> bool:
    """With its x axis, seen from above."""
    pose = world.pose(thing.id)
    dx, dy, _ = point - pose[:3, 3]
    return abs(math.remainder(math.atan2(dy, dx) - math.atan2(pose[1, 0], pose[0, 0]), math.tau)) < FACING_RAD


def undisturbed(world: World, thing: Thing) -> bool:
    return (
        math.dist(world.pose(thing.id)[:3, 3], thing.position) < UNDISTURBED_M
        and rise(world, thing) > UPRIGHT
    )


def _over(world: World, upper: Thing, lower: Thing) -> bool:
    box = world.box(lower.id)
    point = (*world.box(upper.id).center[:2], box.center[2])
    return math.dist(box.nearest_to(point), point) < 1e-4
