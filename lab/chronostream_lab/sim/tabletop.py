"""The table, its camera, and the things that lie on it. +x is away from the camera and +y to its left."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_lab.sim.camera import look_at
from chronostream_lab.sim.things import Part, Thing, post, round_walls, slab, square_walls
from chronostream_memory.geometry.arrays import Pose, Vec2, Vec3

TABLE_Z_M = 0.75
WORK_AREA: tuple[Vec2, Vec2] = ((-0.19, -0.3), (0.23, 0.3))
"""The corners of the part of the table that the front camera sees whole."""
WALL_M = 0.003
MAX_LAYOUTS = 500


def table() -> list[Thing]:
    """The scenery: a table, the floor and a wall behind."""
    legs = [slab((0.05, 0.05, 0.71), x, y) for x in (-0.4, 0.5) for y in (-0.7, 0.7)]
    top = slab((1.1, 1.6, 0.04), x=0.05, z=TABLE_Z_M - 0.04)
    return [
        Thing("table", "table", "wood", (top, *legs), "scenery"),
        Thing("floor", "floor", "gray", (slab((8, 8, 0.1), z=-0.1),), "scenery"),
        Thing("wall", "wall", "plaster", (slab((0.1, 8, 2.6), x=2.0),), "scenery"),
    ]


def front_camera(azimuth_deg: float = 0.0, distance_m: float = 0.55, height_m: float = 0.5) -> Pose:
    """A view of the work area from `height_m` above the table, swung round it by `azimuth_deg`."""
    azimuth = math.radians(azimuth_deg)
    eye = (-distance_m * math.cos(azimuth), -distance_m * math.sin(azimuth), TABLE_Z_M + height_m)
    return look_at(eye, (0.0, 0.0, TABLE_Z_M + 0.04))


def cube(color: str, side_m: float = 0.04) -> Thing:
    return Thing(f"{color} block", "block", color, (slab((side_m, side_m, side_m)),))


def long_block(color: str, size: Vec3 = (0.16, 0.04, 0.025)) -> Thing:
    return Thing(f"{color} long block", "block", color, (slab(size),), mass_kg=0.08)


def ball(color: str, diameter_m: float = 0.045) -> Thing:
    solid = Part("sphere", (diameter_m, diameter_m, diameter_m), (0, 0, diameter_m / 2))
    return Thing(f"{color} ball", "ball", color, (solid,))


def can(color: str, diameter_m: float = 0.05, height_m: float = 0.08) -> Thing:
    return Thing(f"{color} can", "can", color, (post(diameter_m, height_m),), mass_kg=0.1)


def pad(color: str, side_m: float = 0.09, thickness_m: float = 0.004) -> Thing:
    return Thing(f"{color} pad", "pad", color, (slab((side_m, side_m, thickness_m)),), "fixed")


def tray(color: str, size: Vec3 = (0.13, 0.13, 0.022)) -> Thing:
    parts = (slab((size[0] - 0.002, size[1] - 0.002, 0.005)), *square_walls(size, 0.005))
    return Thing(f"{color} tray", "tray", color, parts, mass_kg=0.25)


def cover_box(color: str, size: Vec3 = (0.07, 0.07, 0.06)) -> Thing:
    """Open below. By default it fits the gripper, and covers a 4 cm cube at any yaw."""
    lid = slab((size[0] - 0.002, size[1] - 0.002, WALL_M), z=size[2] - WALL_M)
    return Thing(f"{color} box", "box", color, (lid, *square_walls(size, WALL_M)))


def cup(color: str, diameter_m: float = 0.078, height_m: float = 0.08, upside_down: bool = True) -> Thing:
    base = post(diameter_m - 0.002, WALL_M, z=height_m - WALL_M if upside_down else 0.0)
    return Thing(f"{color} cup", "cup", color, (base, *round_walls(diameter_m, height_m, WALL_M)))


def mug(color: str, diameter_m: float = 0.065, height_m: float = 0.085) -> Thing:
    """Its handle is toward +x."""
    x = diameter_m / 2
    struts = [slab((0.03, 0.012, 0.008), x + 0.013, z=z * height_m) for z in (0.2, 0.75)]
    grip = slab((0.008, 0.012, 0.55 * height_m + 0.008), x + 0.03, z=0.2 * height_m)
    body = cup(color, diameter_m, height_m, upside_down=False)
    return Thing(f"{color} mug", "mug", color, (*body.parts, *struts, grip), mass_kg=0.15)


def screen(color: str, size: Vec3 = (0.05, 0.18, 0.17)) -> Thing:
    """A standing book, large enough to hide things behind."""
    return Thing(f"{color} book", "book", color, (slab(size),), mass_kg=0.4)


def tower(base: Thing, *above: Thing) -> list[Thing]:
    """`base`, which has its place already, and the others stacked on it."""
    stack = [base]
    for thing in above:
        stack.append(thing.on(stack[-1]))
    return stack


def scatter(
    rng: np.random.Generator,
    things: Sequence[Thing],
    gap_m: float = 0.03,
    area: tuple[Vec2, Vec2] = WORK_AREA,
    avoid: Sequence[Thing] = (),
) -> list[Thing]:
    """The things, in order, at random places and yaws on the table, `gap_m` clear of each other."""
    largest_first = sorted(things, key=lambda thing: -thing.reach_m)
    for _ in range(MAX_LAYOUTS):
        placed: dict[str, Thing] = {}
        for thing in largest_first:
            spot = free_spot(rng, thing.reach_m, [*avoid, *placed.values()], gap_m, area)
            if spot is None:
                break
            placed[thing.id] = thing.at(*spot, TABLE_Z_M, rng.uniform(-math.pi, math.pi))
        else:
            return [placed[thing.id] for thing in things]
    raise ValueError(f"{len(things)} things do not fit {gap_m} m apart: use fewer, or a smaller gap_m")


def free_spot(
    rng: np.random.Generator,
    reach_m: float,
    avoid: Sequence[Thing],
    gap_m: float = 0.03,
    area: tuple[Vec2, Vec2] = WORK_AREA,
) -> Vec2 | None:
    """A random centre for a circle that lies within the area and clear of the things to avoid."""
    spots = rng.uniform(np.add(area[0], reach_m), np.subtract(area[1], reach_m), (200, 2))
    for other in avoid:
        spots = spots[np.linalg.norm(spots - other.position[:2], axis=1) >= reach_m + other.reach_m + gap_m]
    return (float(spots[0, 0]), float(spots[0, 1])) if len(spots) else None
