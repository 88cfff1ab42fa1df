"""Seeded tabletops that are hard to segment, and the ways in which cameras differ."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from chronostream_lab.sim import REALISTIC, Sensor, Shot, Thing, World, pinhole, tabletop
from chronostream_lab.sim.things import COLORS
from chronostream_lab.sim.world import SCENERY
from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.inputs import Color, Depth, Frame

_PAINTS = ("red", "green", "blue", "yellow", "purple", "orange", "pink")


def _towers(rng: np.random.Generator, paints: list[str]) -> list[Thing]:
    side_m = rng.uniform(0.035, 0.05)
    cubes = [tabletop.cube(paint, side_m) for paint in paints]
    first, second, bar = tabletop.scatter(rng, [*cubes[:2], tabletop.long_block(paints[6])])
    stack = [first]
    for cube in cubes[2:5]:
        stack.append(cube.on(stack[-1], stack[-1].yaw_rad + rng.normal(0, 0.1)))
    return [*stack, second, cubes[5].on(second), bar]


def _containers(rng: np.random.Generator, paints: list[str]) -> list[Thing]:
    """One block of each pair has the colour of what it stands on."""
    bases = [
        *map(tabletop.tray, paints[:2]),
        *(tabletop.pad(paint, thickness_m=0.002) for paint in paints[2:4]),
    ]
    things = tabletop.scatter(rng, bases, gap_m=0.01)
    for base, paint in zip(things[:], (paints[0], paints[4], paints[2], paints[5]), strict=True):
        x, y = base.position[:2] + rng.uniform(-0.012, 0.012, 2)
        floor_m = tabletop.TABLE_Z_M + min(base.size[2], 0.005)
        things.append(tabletop.cube(paint).at(x, y, floor_m, rng.uniform(0, math.pi)))
    return things


def _twins(rng: np.random.Generator, paints: list[str]) -> list[Thing]:
    """A tower of one colour, a pair that touches out of line, and a pair a finger apart."""
    cubes = [tabletop.cube(paint) for paint in paints[:3]]
    things = tabletop.scatter(rng, cubes, gap_m=0.11)
    things.append(cubes[0].called("twin 0").on(things[0]))
    for index, (ahead_m, aside_m) in ((1, (0.0405, 0.015)), (2, (0.055, 0.0))):
        (x, y, z), yaw = things[index].position, things[index].yaw_rad
        x, y = (
            x + ahead_m * math.cos(yaw) - aside_m * math.sin(yaw),
            y + ahead_m * math.sin(yaw) + aside_m * math.cos(yaw),
        )
        things.append(cubes[index].called(f"twin {index}").at(x, y, z, yaw))
    return things


def _shapes(rng: np.random.Generator, paints: list[str]) -> list[Thing]:
    things = [
        tabletop.cover_box(paints[0]),
        tabletop.cup(paints[1]),
        tabletop.cup(paints[2], upside_down=False),
        tabletop.ball(paints[3]),
        replace(tabletop.can(paints[4]), label="cylinder"),
        tabletop.cube("white"),
        tabletop.cube("black"),
        tabletop.pad(paints[5], thickness_m=0.002),
    ]
    return tabletop.scatter(rng, things, gap_m=0.01)


SCENES: dict[str, Callable[[np.random.Generator, list[str]], list[Thing]]] = {
    "towers": _towers,
    "containers": _containers,
    "twins": _twins,
    "shapes": _shapes,
}


@dataclass(frozen=True)
class Rig:
    width: int = 640
    height: int = 480
    noise: float = 1.0
    """Times the simulator's usual depth noise."""
    shaded: bool = True
    chequered: bool = False
    """Squares of light and shadow on the table, and the picture saved as JPEG."""
    color: bool = True
    coarse_depth: bool = False
    """Depth at half the size, with intrinsics of its own."""


RIGS = {
    "VGA": Rig(),
    "320×240": Rig(320, 240),
    "720p": Rig(1280, 720),
    "3× depth noise": Rig(noise=3),
    "flat colours, no noise": Rig(320, 240, noise=0, shaded=False),
    "chequered table, JPEG": Rig(chequered=True),
    "half-size depth": Rig(coarse_depth=True),
    "no colour": Rig(color=False),
}


def capture(scene: str, rig: Rig, seed: int) -> tuple[Frame, Shot]:
    """The table's colour and the camera's place are random too."""
    rng = np.random.default_rng(seed)
    things = SCENES[scene](rng, [str(paint) for paint in rng.permutation(_PAINTS)])
    table, *room = tabletop.table()
    table = replace(
        table, color=str(rng.choice(["wood", "brown", "white", "gray", "black", "green", "blue"]))
    )
    pose = tabletop.front_camera(rng.uniform(-60, 60), rng.uniform(0.45, 0.75), rng.uniform(0.4, 0.7))
    faults = replace(
        REALISTIC, noise_m=REALISTIC.noise_m * rig.noise, noise_per_m2=REALISTIC.noise_per_m2 * rig.noise
    )
    shot = Sensor(
        World([table, *room, *things]), pose, faults, seed, pinhole(rig.width, rig.height)
    ).capture()
    depth = Depth(shot.depth_m, shot.intrinsics)
    if rig.coarse_depth:
        lens = shot.intrinsics.resized(rig.width // 2, rig.height // 2)
        depth = Depth(Sensor(shot.truth.world, pose, faults, seed, lens).capture().depth_m, lens)
    color = Color(_picture(shot, rig), shot.intrinsics) if rig.color else None
    return Frame(0.0, shot.world_from_camera, depth, color), shot


def _picture(shot: Shot, rig: Rig) -> RgbImage:
    owners, rgb = shot.truth.owners, shot.rgb
    if not rig.shaded:
        paints = np.array([COLORS[thing.color] for thing in shot.truth.world.objects], np.uint8)
        return np.where((owners >= 0)[..., None], paints[np.maximum(owners, 0)], shot.truth.rgb)
    if rig.chequered:
        rows, columns = np.indices(owners.shape)
        dark = (owners == SCENERY) & ((rows // 45 + columns // 70) % 2 == 0)
        jpeg = cv2.imencode(".jpg", np.where(dark[..., None], rgb // 2, rgb), (cv2.IMWRITE_JPEG_QUALITY, 85))[
            1
        ]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    return rgb
