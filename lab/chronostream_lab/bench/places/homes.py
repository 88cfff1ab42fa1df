"""Simulated homes as they are on a later day, their look-alikes, and walks through them."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from chronostream_lab.sim import furniture
from chronostream_lab.sim.episodes.stage import Director
from chronostream_lab.sim.faults import REALISTIC
from chronostream_lab.sim.motion import Motion, wait
from chronostream_lab.sim.rooms import HUB_M, Home, build_home
from chronostream_lab.sim.sensor import Shot
from chronostream_lab.sim.things import Thing

FPS = 3
ROOMS = 2
SWEEP_RADPS = math.radians(40)
CHANGED_SHARE = 0.2
LEAST_MOVE_M = 0.8
LOOK_ALIKES = ("another home", "same walls", "same layout")

_NEW_ON_THE_FLOOR = ("stool", "cart")
"""No home has these, so a new thing is never the twin of one that has gone, which would be a move."""
_SURFACES = ("table", "desk", "cabinet")


@dataclass
class Changes:
    moved: list[tuple[Thing, Thing]] = field(default_factory=list)
    added: list[Thing] = field(default_factory=list)
    gone: list[Thing] = field(default_factory=list)


def walk(home: Home, rng: np.random.Generator, rooms: list[int]) -> list[Shot]:
    """A full turn in each of these rooms, from a spot and a heading that differ every time."""
    angles = rng.uniform(0, math.tau, len(rooms))
    offsets = rng.uniform(0.2, HUB_M - 0.3) * np.column_stack([np.cos(angles), np.sin(angles)])
    spots = [home.rooms[room].center[:2] + offset for room, offset in zip(rooms, offsets, strict=True)]
    stage = Director(rng, REALISTIC).home(home, home.standing(spots[0], rng.uniform(-math.pi, math.pi)))

    def script() -> Motion:
        for place, room in enumerate(rooms):
            for spot in [*home.way(rooms[place - 1], room)[:2], spots[place]] if place else ():
                yield from stage.head.walk_to(spot)
            yield from wait(0.7)
            yield from stage.head.turn(rng.choice([-1, 1]) * math.tau, SWEEP_RADPS)
        yield from wait(3)

    return [stage.head.capture() for _ in stage.world.play(script(), FPS)]


def a_day_later(home: Home, rng: np.random.Generator) -> tuple[Home, Changes]:
    """A fifth of its things are moved, added or gone. What carries or holds another thing stays."""
    later, changes = replace(home, things=list(home.things)), Changes()
    objects = [thing for thing in home.things if thing.is_object]
    hosts = {host for _, _, host in home.relations}
    loose = [objects[index] for index in rng.permutation(len(objects)) if objects[index].id not in hosts]
    kinds = rng.permutation(["moved", "added", "gone"])
    for turn, thing in enumerate(loose[: round(CHANGED_SHARE * len(objects))]):
        room = home.room_of(thing.position)
        if kinds[turn % 3] == "added":
            if new := later.by_a_wall(furniture.make(str(rng.choice(_NEW_ON_THE_FLOOR)), rng), room, rng):
                later.things.append(new.called(f"new {new.label} {turn}"))
                changes.added.append(later.things[-1])
            continue
        place = _elsewhere(later, thing, room, rng) if kinds[turn % 3] == "moved" else None
        later.things.remove(thing)
        if place:
            later.things.append(place)
            changes.moved.append((thing, place))
        else:
            changes.gone.append(thing)
    return later, changes


def look_alike(home: Home, kind: str, rng: np.random.Generator) -> Home:
    """`same walls` has the same things in other places. `same layout` is the next room of a hotel: the same
    kinds of furniture within a hand's breadth of the same places, in other colours and sizes."""
    if kind == "another home":
        return build_home(rng, len(home.rooms))
    other = replace(home, things=[thing for thing in home.things if not thing.is_object], relations=[])
    for thing in home.things:
        if not thing.is_object or thing.position[2] > 0:
            continue
        if kind == "same layout":
            x, y = thing.position[:2] + rng.uniform(-0.1, 0.1, 2)
            other.add(furniture.make(thing.label, rng).at(x, y, 0.0, thing.yaw_rad))
        elif placed := other.by_a_wall(thing, home.room_of(thing.position), rng):
            other.add(placed)
    for thing in home.things:
        if thing.is_object and thing.position[2] > 0 and (placed := _on_some_surface(other, thing, rng)):
            other.add(placed)
    return other


def _elsewhere(home: Home, thing: Thing, room: int, rng: np.random.Generator) -> Thing | None:
    for _ in range(10):
        placed = (
            _on_some_surface(home, thing, rng) if thing.position[2] > 0 else home.by_a_wall(thing, room, rng)
        )
        if placed and math.dist(placed.position, thing.position) > LEAST_MOVE_M:
            return placed
    return None


def _on_some_surface(home: Home, thing: Thing, rng: np.random.Generator) -> Thing | None:
    surfaces = [other for other in home.things if other.label in _SURFACES]
    return home.on_top(thing, surfaces[rng.integers(len(surfaces))], rng) if surfaces else None
