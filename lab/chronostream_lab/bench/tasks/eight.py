"""The tasks of RoboStream's long-horizon table. The paper gives no sizes or tolerances, so these are ours."""

import functools
import math
from collections.abc import Callable

import numpy as np

from chronostream_lab.bench.tasks import judge
from chronostream_lab.bench.tasks.trial import Trial
from chronostream_lab.sim import World
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.things import Thing

COLORS = ("red", "green", "blue", "yellow", "purple")
GAP_M = 0.03
STAYS_WITHIN_M = 0.03


def bridge(rng: np.random.Generator) -> Trial:
    beam = top.long_block("orange")
    site, *loose = top.scatter(rng, [beam.called("site"), beam, top.cube("green"), top.cube("yellow")], GAP_M)
    half_m = rng.uniform(0.05, 0.06)
    red, blue = (
        _along(top.cube(color), site, side * half_m, top.TABLE_Z_M)
        for color, side in (("red", -1), ("blue", 1))
    )
    beam, green, yellow = loose
    left, right = top.tower(red, green), top.tower(blue, yellow)
    goal = [*left, *right, _along(beam, site, 0.0, top.TABLE_Z_M + 2 * red.size[2])]

    def succeeded(world: World) -> bool:
        return all(
            judge.is_tower(world, pier) and judge.spans(world, beam, pier[-1]) for pier in (left, right)
        )

    return Trial([red, blue, *loose], goal, 3, succeeded)


def containers(rng: np.random.Generator, height: int, contents: dict[str, tuple[str, ...]]) -> Trial:
    base, *trays = top.scatter(rng, [top.cube("red"), *map(top.tray, contents)], GAP_M)
    tower = top.tower(base, *map(top.cube, COLORS[1:height]))
    sorted_out = [
        (tray, _along(top.cube(color), tray, 0.056 * (index - (len(colors) - 1) / 2), top.TABLE_Z_M + 0.005))
        for tray, colors in zip(trays, contents.values(), strict=True)
        for index, color in enumerate(colors)
    ]

    def succeeded(world: World) -> bool:
        in_trays = all(judge.lies_in(world, block, tray) for tray, block in sorted_out)
        return in_trays and judge.in_place(world, base, STAYS_WITHIN_M)

    return Trial([*tower, *trays], [base, *trays, *(block for _, block in sorted_out)], height - 1, succeeded)


def stack(rng: np.random.Generator, height: int) -> Trial:
    cubes = top.scatter(rng, [top.cube(color) for color in COLORS[:height]], GAP_M)
    return Trial(cubes, top.tower(*cubes), height - 1, functools.partial(judge.is_tower, things=cubes))


def unstack_then_stack(rng: np.random.Generator) -> Trial:
    small_trays = [top.tray(color, (0.1, 0.1, 0.02)) for color in COLORS[:4]]
    base, pad, *trays = top.scatter(rng, [top.cube("red"), top.pad("pink"), *small_trays], GAP_M / 2)
    tower = top.tower(base, *map(top.cube, COLORS[1:4]))
    return Trial(
        [*tower, pad, *trays],
        "put each block in the tray of its colour, then rebuild the tower on the pad",
        8,
        lambda world: judge.is_tower(world, [pad, *tower]),
        lambda world: all(
            judge.lies_in(world, block, tray) for block, tray in zip(tower, trays, strict=True)
        ),
    )


def cover(rng: np.random.Generator, colors: tuple[str, ...], end: str) -> Trial:
    base, box, pad = top.scatter(rng, [top.cube(colors[0]), top.cover_box("orange"), top.pad("pink")], GAP_M)
    tower = top.tower(base, *map(top.cube, colors[1:]))
    hidden = tower[-1] if end == "top" else base
    return Trial(
        [*tower, box, pad],
        f"move the {end} block to the pad and hide it under the box, then put everything back",
        4 if end == "top" else 2 * len(tower) + 2,
        lambda world: (
            judge.is_tower(world, tower) and all(judge.in_place(world, each) for each in (*tower, box))
        ),
        lambda world: judge.rests_on(world, hidden, pad) and judge.hides(world, box, hidden),
    )


def _along(thing: Thing, site: Thing, offset_m: float, z_m: float) -> Thing:
    x, y, _ = site.position
    return thing.at(
        x + offset_m * math.cos(site.yaw_rad), y + offset_m * math.sin(site.yaw_rad), z_m, site.yaw_rad
    )


TASKS: dict[str, Callable[[np.random.Generator], Trial]] = {
    "bridge": bridge,
    "cover_top": lambda rng: cover(rng, ("green", "red"), "top"),
    "cover_bottom": lambda rng: cover(rng, ("blue", "green", "red"), "bottom"),
    "containers": lambda rng: containers(rng, 3, {"yellow": ("blue",), "purple": ("green",)}),
    "containers_hard": lambda rng: containers(
        rng, 5, {"yellow": ("yellow", "blue"), "purple": ("purple", "green")}
    ),
    "stack_five": lambda rng: stack(rng, 5),
    "stack_three": lambda rng: stack(rng, 3),
    "unstack_then_stack": unstack_then_stack,
}
