"""Plots on the table."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_lab.sim import tabletop
from chronostream_lab.sim.episodes.stage import FAR_AWAY, PAUSE_S, Director, Episode, Stage
from chronostream_lab.sim.gripper import Waypoint
from chronostream_lab.sim.motion import Motion, in_turn, together, wait
from chronostream_lab.sim.tabletop import TABLE_Z_M, cube, scatter
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.arrays import Vec3

PAINTS = ("red", "green", "blue", "yellow", "purple", "orange", "pink")
SHORTEST_MOVE_M, LONGEST_MOVE_M = 0.025, 0.4
CLEAR_OF_ALL_M = 0.1
"""A lift that passes over anything that stands on the table alone."""


def still(director: Director) -> Episode:
    """The camera goes round a crowded table."""
    rng = director.rng
    red, green, blue, yellow, purple, *_ = _paints(rng)
    things = scatter(
        rng, [cube(red), cube(green), tabletop.tray(blue), *_clutter(rng, (yellow, purple))], 0.02
    )
    things += [
        *tabletop.tower(things[0], cube(yellow), cube(purple))[1:],
        cube(blue).at(*things[2].position[:2], TABLE_Z_M + 0.005),
    ]
    start, end = rng.choice([-1, 1]) * rng.uniform((40, -90), (90, -40))
    stage = director.table(things, tabletop.front_camera(start))
    return Episode(stage, _orbit(stage, start, end, rng.uniform(-0.12, 0.15)))


def viewpoint(director: Director) -> Episode:
    """The camera goes to where a book hides a block, and on to where it does not."""
    rng = director.rng
    paints = _paints(rng)
    pair = [
        cube(paints[0]).at(0.06, 0, TABLE_Z_M, rng.uniform(-1, 1)),
        tabletop.screen(paints[1]).at(-0.04, 0, TABLE_Z_M),
    ]
    side = rng.choice([-75, 75])
    stage = director.table(
        [*pair, *scatter(rng, _clutter(rng, paints[2:4]), avoid=pair)], tabletop.front_camera(side)
    )
    return Episode(
        stage, in_turn(_orbit(stage, side, 0), wait(PAUSE_S), _orbit(stage, 0, rng.choice([-75, 75])))
    )


def look_away(director: Director) -> Episode:
    """The table leaves the view, and comes back unchanged."""
    stage = director.table(_blocks_and_clutter(director.rng))
    return Episode(stage, stage.while_looking_away(wait(director.rng.uniform(0.5, 4))))


def occlusion(director: Director) -> Episode:
    """A book is slid in front of a block, and away again."""
    rng = director.rng
    paints, x, side = _paints(rng), rng.uniform(0.03, 0.12), rng.choice([-1, 1])
    book = tabletop.screen(paints[1])
    way = [book.at(x - 0.09, side * y, TABLE_Z_M) for y in (0.19, 0.1, 0.0)]
    block = cube(paints[0]).at(x, 0, TABLE_Z_M, rng.uniform(-1, 1))
    others = scatter(rng, [cube(paint) for paint in paints[2:5]], 0.01, avoid=[block, *way])
    stage = director.table([block, way[0], *others])
    return Episode(stage, _one_by_one(*(_move(stage, book.id, stop.position) for stop in (way[2], way[0]))))


def move(director: Director) -> Episode:
    """In plain view, one thing is slid and another lifted, perhaps on to a block."""
    rng = director.rng
    things = _blocks_and_clutter(rng)
    stage = director.table(things)

    def plot() -> Motion:
        slid = things[rng.integers(len(things))].id
        yield from _move(stage, slid, stage.spot(slid, _any_length(rng), clear_way=True))
        yield from wait(PAUSE_S)
        to = stage.top_of(things[1].id) if rng.random() < 0.4 else stage.spot(things[0].id, _any_length(rng))
        yield from _move(stage, things[0].id, to, CLEAR_OF_ALL_M, rng.uniform(-1, 1))

    return Episode(stage, plot())


def unwatched(director: Director) -> Episode:
    """A thing is moved while the camera looks away."""
    things = _blocks_and_clutter(director.rng)
    stage, id = director.table(things), things[director.rng.integers(len(things))].id
    return Episode(stage, stage.while_looking_away(stage.put(id, stage.spot(id, _any_length(director.rng)))))


def twins(director: Director) -> Episode:
    """Of three identical blocks, one moves, a second takes its place, and the third moves unwatched."""
    rng = director.rng
    paint, other, *_ = _paints(rng)
    things = scatter(rng, [*(cube(paint).called(f"twin {n}") for n in (1, 2, 3)), cube(other)])
    stage = director.table(things)

    def plot() -> Motion:
        yield from _move(stage, "twin 1", stage.spot("twin 1", rng.uniform(0.08, 0.3)), CLEAR_OF_ALL_M)
        yield from _move(stage, "twin 2", things[0].position, CLEAR_OF_ALL_M)
        yield from wait(PAUSE_S)
        yield from stage.while_looking_away(stage.put("twin 3", stage.spot("twin 3", rng.uniform(0.08, 0.3))))

    return Episode(stage, plot())


def shell_game(director: Director) -> Episode:
    """A block goes under one of three identical cups, the cups swap places, and it is shown again."""
    game = ShellGame(director, *_paints(director.rng)[:2])
    return Episode(
        game.stage, _one_by_one(game.hide(), game.shuffle(int(director.rng.integers(2, 4))), game.reveal())
    )


class ShellGame:
    SPACING_M = 0.15

    def __init__(self, director: Director, block_color: str, cup_color: str) -> None:
        rng = director.rng
        self._x, self._loaded = rng.uniform(-0.04, 0.02), int(rng.integers(3))
        self._cups = [f"cup {n}" for n in (1, 2, 3)]
        self._cover = self._cups[self._loaded]
        self.block = cube(block_color, 0.035).at(*self._place(self._loaded), rng.uniform(-1, 1))
        cups = [
            tabletop.cup(cup_color).called(id).at(*self._place(slot, behind=slot == self._loaded))
            for slot, id in enumerate(self._cups)
        ]
        self.stage = director.table([self.block, *cups])

    def hide(self) -> Motion:
        return _move(self.stage, self._cover, self._place(self._loaded), lift_m=0.06)

    def shuffle(self, swaps: int) -> Motion:
        """The first swap and the last move the block, which never ends where it began."""
        rng, hands = self.stage.rng, self.stage.hands
        for swap in range(swaps):
            first = self._cups.index(self._cover) if swap in (0, swaps - 1) else int(rng.integers(3))
            barred = {first, self._loaded} if swap == swaps - 1 else {first}
            slots = sorted((first, int(rng.choice([slot for slot in range(3) if slot not in barred]))))
            bow_m = rng.choice([-1, 1]) * 0.055 * (slots[1] - slots[0])
            yield from wait(rng.choice([0.0, PAUSE_S]) if swap else 0.0)
            yield from together(
                *(hand.grasp(self._cups[slot]) for hand, slot in zip(hands, slots, strict=True))
            )
            places = [self._place(slot) for slot in reversed(slots)]
            yield from together(
                *(hand.carry(to, bow_m=bow_m) for hand, to in zip(hands, places, strict=True))
            )
            yield from together(*(hand.release() for hand in hands))
            self._cups[slots[0]], self._cups[slots[1]] = self._cups[slots[1]], self._cups[slots[0]]
        yield from together(*(hand.withdraw() for hand in hands))

    def reveal(self) -> Motion:
        yield from _move(
            self.stage, self._cover, self._place(self._cups.index(self._cover), behind=True), 0.06
        )

    def _place(self, slot: int, behind: bool = False) -> Vec3:
        return self._x + 0.12 * behind, (slot - 1) * self.SPACING_M, TABLE_Z_M


def container(director: Director) -> Episode:
    """A block is put in a tray or a deep cup, carried in it, and taken out."""
    rng = director.rng
    paints = _paints(rng)
    holder = (
        tabletop.tray(paints[1])
        if rng.random() < 0.4
        else tabletop.cup(paints[1], height_m=0.11, upside_down=False)
    )
    block, *others = scatter(rng, [cube(paints[0], 0.035), holder, *_clutter(rng, paints[2:4])], 0.04)
    stage = director.table([block, *others])

    def plot() -> Motion:
        x, y, rim = stage.top_of(holder.id)
        yield from _move(stage, block.id, (x, y, max(rim - 0.04, TABLE_Z_M + 0.006)), lift_m=0.09)
        yield from wait(PAUSE_S / 2)
        yield from _move(stage, holder.id, stage.spot(holder.id, rng.uniform(0.12, 0.3)), CLEAR_OF_ALL_M)
        yield from wait(PAUSE_S / 2)
        yield from _move(stage, block.id, stage.spot(block.id, rng.uniform(0.15, 0.25)), lift_m=0.16)

    return Episode(stage, plot())


def removal(director: Director) -> Episode:
    """A hand takes a thing off the table."""
    things = _blocks_and_clutter(director.rng)
    stage, id = director.table(things), things[director.rng.integers(len(things))].id
    hand, away = stage.hands[0], (0.0, director.rng.choice([-0.7, 0.7]), TABLE_Z_M + 0.15)
    return Episode(stage, in_turn(hand.move(id, away, lift_m=0.03), stage.put(id, FAR_AWAY), hand.withdraw()))


def covered_removal(director: Director) -> Episode:
    """A block is covered, and taken while the camera looks away. The cover is lifted on nothing."""
    rng = director.rng
    paints = _paints(rng)
    block, box, *others = scatter(
        rng, [cube(paints[0]), tabletop.cover_box(paints[1]), *_clutter(rng, paints[2:4])], 0.05
    )
    stage = director.table([block, box, *others])
    return Episode(
        stage,
        _one_by_one(
            _move(stage, box.id, block.position, CLEAR_OF_ALL_M),
            stage.while_looking_away(stage.put(block.id, FAR_AWAY)),
            _move(stage, box.id, box.position, CLEAR_OF_ALL_M),
        ),
    )


def action(director: Director) -> Episode:
    """The gripper moves a block, as a declared action. Later something else shoves another."""
    rng = director.rng
    things = scatter(rng, [cube(paint) for paint in _paints(rng)[:4]], 0.06)
    stage, (picked, base, shoved, _) = director.table(things, gripper=True), (thing.id for thing in things)

    def plot() -> Motion:
        to = stage.top_of(base) if rng.random() < 0.5 else stage.spot(picked, rng.uniform(0.1, 0.3))
        yield from stage.declare(picked, _pick_and_place(stage, picked, to, lift_m=0.12))
        yield from wait(PAUSE_S * 1.5)
        stage.world.shove(
            shoved, np.subtract(stage.spot(shoved, 0.07, clear_way=True), stage.world.now(shoved).position)
        )

    return Episode(stage, plot())


def collision(director: Director) -> Episode:
    """During a declared action, the gripper drags its block into another."""
    rng = director.rng
    paints, angle = _paints(rng), rng.uniform(-math.pi, math.pi)
    way = [
        (0.02 + s * math.cos(angle), s * math.sin(angle), TABLE_Z_M)
        for s in (-0.11, 0, rng.uniform(0, 0.06), 0.12)
    ]
    picked, struck = (
        cube(paints[0]).at(*way[0], angle),
        cube(paints[1]).at(*way[1], angle + rng.uniform(-0.2, 0.2)),
    )
    others = scatter(
        rng, [cube(paint) for paint in paints[2:4]], 0.06, avoid=[picked.at(*stop) for stop in way]
    )
    stage = director.table([picked, struck, *others], gripper=True)
    return Episode(stage, stage.declare(picked.id, _pick_and_place(stage, picked.id, way[2], lift_m=0.008)))


def block_row(director: Director) -> Episode:
    """The camera goes round five identical blocks that all but touch."""
    rng = director.rng
    paint, *others = _paints(rng)
    yaw_rad, pitch_m = rng.uniform(-math.pi, math.pi), 0.04 + rng.uniform(0.002, 0.01)
    row = [
        cube(paint)
        .called(f"twin {n + 3}")
        .at(n * pitch_m * math.cos(yaw_rad), n * pitch_m * math.sin(yaw_rad), TABLE_Z_M, yaw_rad)
        for n in range(-2, 3)
    ]
    start, end = rng.choice([-1, 1]) * rng.uniform((30, -70), (70, -30))
    things = [*row, *scatter(rng, _clutter(rng, others[:2]), avoid=row)]
    stage = director.table(things, tabletop.front_camera(start))
    return Episode(stage, _orbit(stage, start, end))


def dark(director: Director) -> Episode:
    """The camera swings past three black things, and then one of them is lifted to a new place."""
    rng = director.rng
    things = scatter(rng, [cube("black", 0.05), *_clutter(rng, ["black"] * 2), *map(cube, _paints(rng)[:2])])
    start = rng.choice([-40, 40])
    stage, id = director.table(things, tabletop.front_camera(start)), things[0].id
    to = stage.spot(id, rng.uniform(0.1, 0.3))
    return Episode(stage, _one_by_one(_orbit(stage, start, 0), _move(stage, id, to, CLEAR_OF_ALL_M)))


def two_cameras(director: Director) -> Episode:
    """A still table, seen from the front and from one side by cameras that were calibrated apart."""
    rng = director.rng
    stage = director.table(_blocks_and_clutter(rng))
    pose = tabletop.front_camera(rng.choice([-1, 1]) * rng.uniform(60, 150))
    stage.side_camera = director.camera(stage.world, pose)
    return Episode(stage, wait(2 * PAUSE_S))


def _paints(rng: np.random.Generator) -> list[str]:
    return [str(paint) for paint in rng.permutation(PAINTS)]


def _clutter(rng: np.random.Generator, paints: Sequence[str]) -> list[Thing]:
    makers = (tabletop.can, tabletop.ball, tabletop.long_block, tabletop.cover_box, tabletop.cup)
    return [makers[index](paint) for index, paint in zip(rng.permutation(len(makers)), paints, strict=False)]


def _blocks_and_clutter(rng: np.random.Generator) -> list[Thing]:
    paints = _paints(rng)
    return scatter(
        rng, [*(cube(paint, rng.uniform(0.035, 0.05)) for paint in paints[:3]), *_clutter(rng, paints[3:5])]
    )


def _any_length(rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(SHORTEST_MOVE_M), math.log(LONGEST_MOVE_M)))


def _one_by_one(first: Motion, *rest: Motion) -> Motion:
    yield from first
    for motion in rest:
        yield from wait(PAUSE_S)
        yield from motion


def _move(stage: Stage, id: str, to: Vec3, lift_m: float = 0.0, turn_rad: float = 0.0) -> Motion:
    return in_turn(stage.hands[0].move(id, to, lift_m, turn_rad=turn_rad), stage.hands[0].withdraw())


def _orbit(stage: Stage, start_deg: float, end_deg: float, rise_m: float = 0.0) -> Motion:
    return stage.head.track(
        lambda share: tabletop.front_camera(
            start_deg + share * (end_deg - start_deg), height_m=0.5 + share * rise_m
        ),
        abs(end_deg - start_deg) / 25,
    )


def _pick_and_place(stage: Stage, id: str, to: Vec3, lift_m: float) -> Motion:
    assert stage.gripper
    box = stage.world.box(id)
    down = (math.cos(box.yaw_rad / 2), math.sin(box.yaw_rad / 2), 0.0, 0.0)
    start, end = np.subtract(box.center, (0, 0, 0.005)), np.add(to, (0, 0, box.size[2] / 2 - 0.004))
    stops = [
        (start, 0.12, "open"),
        (start, 0, "closed"),
        (start, lift_m, "closed"),
        (end, lift_m, "closed"),
        (end, 0, "open"),
    ]
    yield from stage.gripper.follow(
        Waypoint((x, y, z + up), down, fingers) for (x, y, z), up, fingers in stops
    )
    yield from stage.gripper.home()
