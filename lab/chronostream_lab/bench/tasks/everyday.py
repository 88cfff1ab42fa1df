"""Tasks that need more than a grasp from above: things in the way, a shelf, and six kinds of turn."""

import math
from collections.abc import Callable

import numpy as np

from chronostream_lab.bench.tasks import judge
from chronostream_lab.bench.tasks.trial import Trial
from chronostream_lab.sim import World
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.things import Thing, post, slab

UNNAMED = "clutter"
"""The label of what no detector reports."""
TARGET_PERCENT = 90
GAP_M = 0.07
NEAR_AREA = ((-0.16, -0.24), (0.16, 0.24))
SHELF_X_M, SHELF_Z_M = 0.2, top.TABLE_Z_M + 0.05
"""The middle of its board, and the board's top."""


def past_bottles(rng: np.random.Generator) -> Trial:
    """Tall thin things that have no name stand between the block and its tray, and next to each."""
    side, x = rng.choice((-1, 1)), rng.uniform(-0.08, 0.08, 3)
    block = top.cube("red").at(x[0], 0.18 * side, top.TABLE_Z_M, rng.uniform(0, math.pi))
    tray = top.tray("blue").at(x[1], -0.17 * side, top.TABLE_Z_M, rng.uniform(0, math.pi))
    angle = rng.uniform(-math.pi / 2, math.pi / 2)
    spots = [(x[:2].mean(), 0.0), (x[0] + 0.075 * math.cos(angle), 0.18 * side + 0.075 * math.sin(angle))]
    bottles = [
        Thing(f"bottle {n}", UNNAMED, "green", (post(0.035, rng.uniform(0.12, 0.2)),)).at(
            *spot, top.TABLE_Z_M
        )
        for n, spot in enumerate(spots)
    ]
    return Trial(
        [block, tray, *bottles],
        "put the red block in the tray",
        1,
        lambda world: judge.lies_in(world, block, tray),
        bystanders=bottles,
    )


def over_a_wall(rng: np.random.Generator) -> Trial:
    side, x = rng.choice((-1, 1)), rng.uniform(-0.1, 0.1, 2)
    wall = Thing("divider", UNNAMED, "gray", (slab((0.4, 0.015, rng.uniform(0.1, 0.18))),), "scenery")
    wall = wall.at(0.03, 0.0, top.TABLE_Z_M, rng.uniform(-0.1, 0.1))
    red, green = (
        top.cube(color).at(along, across * rng.uniform(0.1, 0.2), top.TABLE_Z_M, rng.uniform(0, math.pi))
        for color, along, across in (("red", x[0], side), ("green", x[1], -side))
    )
    goal = "put the red block on the green block"
    return Trial(
        [red, green, wall], goal, 1, lambda world: judge.rests_on(world, red, green), bystanders=[wall]
    )


def out_of_a_shelf(rng: np.random.Generator) -> Trial:
    shelf = _shelf(rng)
    can = top.can("red").at(
        SHELF_X_M - rng.uniform(0, 0.03), shelf.position[1] + rng.uniform(-0.06, 0.06), SHELF_Z_M
    )
    pad = top.pad("blue").at(rng.uniform(-0.14, -0.08), rng.uniform(-0.2, 0.2), top.TABLE_Z_M)

    def succeeded(world: World) -> bool:
        return judge.rests_on(world, can, pad) and judge.rise(world, can) > judge.UPRIGHT

    return Trial([can, pad, shelf], "put the red thing on the pad", 1, succeeded, bystanders=[shelf])


def into_a_shelf(rng: np.random.Generator) -> Trial:
    shelf = _shelf(rng)
    can = top.can("red").at(rng.uniform(-0.14, -0.06), rng.uniform(-0.2, 0.2), top.TABLE_Z_M)
    place = (SHELF_X_M - 0.02, shelf.position[1] + rng.uniform(-0.05, 0.05), SHELF_Z_M)

    def succeeded(world: World) -> bool:
        return judge.in_place(world, can.at(*place)) and judge.rise(world, can) > judge.UPRIGHT

    goal = "put the red thing at ({:.3f}, {:.3f}, {:.3f})".format(*place)
    return Trial([can, shelf], goal, 1, succeeded, bystanders=[shelf])


def stand_up(rng: np.random.Generator) -> Trial:
    return _turn(rng, _carton().tipped(90), "stand the red thing up", lambda rise: abs(rise) > judge.UPRIGHT)


def upside_down(rng: np.random.Generator) -> Trial:
    return _turn(rng, _cup(), "turn the red thing upside down", lambda rise: rise < -judge.UPRIGHT)


def right_way_up(rng: np.random.Generator) -> Trial:
    return _turn(rng, _cup().tipped(90), "stand the red thing upright", lambda rise: rise > judge.UPRIGHT)


def lay_on_the_pad(rng: np.random.Generator) -> Trial:
    carton, pad, block = top.scatter(
        rng, [_carton(), top.pad("blue", 0.14), top.cube("green")], GAP_M, NEAR_AREA
    )

    def succeeded(world: World) -> bool:
        return judge.rests_on(world, carton, pad) and abs(judge.rise(world, carton)) < judge.LYING

    return Trial([carton, pad, block], "lay the red thing on the pad", 1, succeeded, bystanders=[block])


def handle_to_me(rng: np.random.Generator) -> Trial:
    """The handle starts to one side, where the camera can see it."""
    mug, block = top.scatter(rng, [top.mug("red"), top.cube("green")], GAP_M, NEAR_AREA)
    mug = mug.at(*mug.position, rng.choice((-1, 1)) * math.radians(rng.uniform(60, 110)))
    return Trial(
        [mug, block],
        "turn the red thing so that its handle faces me",
        1,
        lambda world: (
            judge.rise(world, mug) > judge.UPRIGHT and judge.points_at(world, mug, top.front_camera()[:3, 3])
        ),
        bystanders=[block],
    )


def restore_toppled(rng: np.random.Generator) -> Trial:
    carton, block = top.scatter(rng, [_carton(), top.cube("green")], 2 * GAP_M, NEAR_AREA)
    way_rad = rng.uniform(0, math.tau)

    def succeeded(world: World) -> bool:
        return judge.in_place(world, carton) and abs(judge.rise(world, carton)) > judge.UPRIGHT

    return Trial(
        [carton, block],
        "put everything back as it was at the start",
        1,
        succeeded,
        bystanders=[block],
        mishap=lambda world: world.topple(carton.id, way_rad),
    )


def _turn(rng: np.random.Generator, thing: Thing, goal: str, is_right: Callable[[float], bool]) -> Trial:
    thing, block = top.scatter(rng, [thing, top.cube("green")], GAP_M, NEAR_AREA)

    def succeeded(world: World) -> bool:
        on_the_table = abs(world.box(thing.id).bottom_m - top.TABLE_Z_M) < 3 * judge.CONTACT_M
        return on_the_table and is_right(judge.rise(world, thing))

    return Trial([thing, block], goal, 1, succeeded, bystanders=[block])


def _carton() -> Thing:
    return Thing("red carton", "carton", "red", (slab((0.05, 0.05, 0.11)),), mass_kg=0.1)


def _cup() -> Thing:
    return top.cup("red", 0.062, 0.09, upside_down=False)


def _shelf(rng: np.random.Generator) -> Thing:
    """One bay, open toward the camera, with a roof too low for a grasp from above."""
    depth, width, rise, bay = 0.14, 0.3, SHELF_Z_M - top.TABLE_Z_M, rng.uniform(0.17, 0.2)
    parts = (
        slab((depth, width, rise)),
        slab((depth, width, 0.012), z=rise + bay),
        slab((0.012, width, bay), x=(depth - 0.012) / 2, z=rise),
        *(slab((depth, 0.012, bay), y=side * (width - 0.012) / 2, z=rise) for side in (-1, 1)),
    )
    return Thing("shelf", UNNAMED, "plaster", parts, "scenery").at(
        SHELF_X_M, rng.uniform(-0.1, 0.1), top.TABLE_Z_M
    )


TASKS: dict[str, Callable[[np.random.Generator], Trial]] = {
    task.__name__: task
    for task in (
        *(past_bottles, over_a_wall, out_of_a_shelf, into_a_shelf),
        *(stand_up, lay_on_the_pad, upside_down, right_way_up, handle_to_me, restore_toppled),
    )
}
