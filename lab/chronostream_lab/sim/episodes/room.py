"""Plots in rooms."""

import math

import numpy as np

from chronostream_lab.sim import furniture
from chronostream_lab.sim.episodes.stage import PAUSE_S, Director, Episode
from chronostream_lab.sim.head import heading_to, stroll, wrap
from chronostream_lab.sim.motion import Motion, in_turn, wait
from chronostream_lab.sim.rooms import HUB_M, Home, build_home
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.arrays import Floats, Pose

LOOKING_RADPS = math.radians(32)
GLANCING_RADPS = math.radians(90)


def room_still(director: Director) -> Episode:
    """A look round one room, and a walk into the next."""
    rng = director.rng
    home = build_home(rng, 2)
    hub, way, sweep = home.rooms[0].center[:2], home.way(0, 1), rng.choice([-1, 1]) * rng.uniform(2.2, 3.2)
    stage = director.home(home, home.standing(hub, heading_to(hub, way[0]) - sweep))
    head = stage.head
    return Episode(
        stage, in_turn(head.turn(sweep, LOOKING_RADPS), *map(head.walk_to, way), head.turn(sweep / 2))
    )


def room_move(director: Director) -> Episode:
    """A thing is moved behind the camera, which then sees its old and new places in either order."""
    rng = director.rng
    while True:
        home = build_home(rng)
        thing = furniture.make(str(rng.choice(["suitcase", "backpack", "chair", "box"])), rng, "puppet")
        old, new = home.by_a_wall(thing, 0, rng), home.by_a_wall(thing, 0, rng)
        if old and new and math.dist(old.position, new.position) > 0.4:
            break
    hub, id = home.rooms[0].center[:2], home.add(old).id
    facing = heading_to(hub, old.position)
    stage = director.home(home, home.standing(hub, facing))
    between = wrap(heading_to(hub, new.position) - facing)
    away = -math.copysign(min(math.pi - abs(between) / 2, 1.75), between)

    def plot() -> Motion:
        yield from stage.head.turn(away, GLANCING_RADPS)
        yield from stage.put(id, new.position, new.yaw_rad)
        first, second = (old, new) if rng.random() < 0.5 else (new, old)
        yield from stage.head.face(first.position, GLANCING_RADPS)
        yield from wait(PAUSE_S * 1.5)
        yield from stage.head.face(second.position, GLANCING_RADPS)

    return Episode(stage, plot())


def person(director: Director) -> Episode:
    """Someone crosses the room in front of the furniture, waits, and walks on."""
    rng = director.rng
    home, wearer = _home_with_standing_room(rng)
    hub = np.array(home.rooms[0].center[:2])
    facing = heading_to(wearer.position, hub)
    angles = (
        facing
        + rng.choice([-1, 1]) * np.array([math.pi / 2, -math.pi / 2, math.pi / 4])
        + rng.uniform(-0.4, 0.4, 3)
    )
    start, *stops = hub + (HUB_M - 0.3) * np.column_stack([np.cos(angles), np.sin(angles)])
    id = home.add(
        furniture.make("person", rng, "puppet").at(start[0], start[1], 0.0, rng.uniform(-math.pi, math.pi))
    ).id
    stage = director.home(home, home.standing(wearer.position, facing))
    first, second = (stroll(stage.world, id, stop, rng.uniform(0.6, 1.2)) for stop in stops)
    return Episode(stage, in_turn(first, wait(PAUSE_S * 1.25), second))


def chair_row(director: Director) -> Episode:
    """A walk along six identical chairs that stand side by side, and a look back."""
    rng = director.rng
    home = build_home(rng)
    home.things = [thing for thing in home.things if not thing.is_object]
    room, chair, pitch_m = home.rooms[0], furniture.make("chair", rng), rng.uniform(0.47, 0.6)

    def spot(x: float, y: float) -> Floats:
        place: Floats = room.center[:2] + room.axes[:2, :2] @ (x, y)
        return place

    for n in range(6):
        x, y = spot(-1.5, (n - 2.5) * pitch_m)
        home.add(chair.at(x, y, 0.0, room.yaw_rad + rng.uniform(-0.04, 0.04)))
    start = spot(0.9, -1.6)
    stage = director.home(home, home.standing(start, heading_to(start, spot(-1.5, -1.0))))

    def pose_at(share: float) -> Pose:
        eye = spot(0.9 - 0.4 * share, 3.2 * share - 1.6)
        return home.standing(eye, heading_to(eye, spot(-1.5, 2 * share - 1.0)))

    return Episode(stage, in_turn(stage.head.track(pose_at, 6.0), stage.head.face(spot(-1.5, 0.0))))


def _home_with_standing_room(rng: np.random.Generator) -> tuple[Home, Thing]:
    while True:
        home = build_home(rng)
        if wearer := home.by_a_wall(furniture.make("person", rng), 0, rng):
            return home, wearer
