"""Level 4: the map. These are asked once every room has been looked round."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from chronostream_lab.bench.questions.walks.moment import Moment, clockwise_deg, need
from chronostream_lab.bench.questions.walks.question import (
    Asker,
    Question,
    choice,
    estimate,
    exactly,
    sector,
    yes_or_no,
)
from chronostream_lab.bench.questions.walks.tour import Tour
from chronostream_memory.geometry.arrays import Floats, Points
from chronostream_memory.geometry.boxes import Box

CELL_M, TRAVELLER_RADIUS_M = 0.08, 0.2
COMPASS = ("north", "east", "south", "west")


def _room(now: Moment, thing: int) -> int:
    return now.tour.home.room_of(now.box(thing).center)


def _area_m2(room: Box) -> float:
    return room.size[0] * room.size[1]


def _floor_area(now: Moment) -> Question:
    text = now.say("What is the total floor area?", "How many square meters of floor have I mapped?")
    return estimate(text, sum(map(_area_m2, now.tour.home.rooms)))


def _room_area(now: Moment) -> Question:
    home, thing = now.tour.home, now.one_of(now.named)
    if now.rng.random() < 0.3:
        return estimate(
            "How big is this room, in square meters?", _area_m2(home.rooms[home.room_of(now.position)])
        )
    return estimate(
        f"What is the area of the room with the {now.caption(thing)}?",
        _area_m2(home.rooms[_room(now, thing)]),
    )


def _room_count(now: Moment) -> Question:
    return exactly(
        now.say("How many rooms are there?", "How many rooms have I seen?"), len(now.tour.home.rooms)
    )


def _same_room(now: Moment) -> Question:
    pair = now.some_of(now.named, 2)
    first, second = map(now.caption, pair)
    return yes_or_no(
        f"Are the {first} and the {second} in the same room?", _room(now, pair[0]) == _room(now, pair[1])
    )


def _connection(now: Moment) -> Question:
    pair, truth = now.some_of(now.named, 2), bool(now.rng.random() < 0.5)
    rooms = {_room(now, thing) for thing in pair}
    need(len(rooms) == 2 and any(rooms == set(door.rooms) for door in now.tour.home.doorways) == truth)
    first, second = map(now.caption, pair)
    return yes_or_no(f"Does the room with the {first} connect directly to the room with the {second}?", truth)


def _route(now: Moment) -> tuple[int, Points]:
    """A piece of furniture in another room, and the shortest way to touch it."""
    here = now.tour.home.room_of(now.position)
    thing = now.one_of([i for i in now.named if _room(now, i) != here and now.box(i).bottom_m < 0.01])
    spots, lengths_m, previous = _shortest_ways(now.tour, now.frame)
    beside = _off_floor_m(now.box(thing), spots) <= TRAVELLER_RADIUS_M + 1.5 * CELL_M
    way = [int(np.argmin(np.where(beside, lengths_m, np.inf)))]
    need(beside[way[0]] and np.isfinite(lengths_m[way[0]]))
    while previous[way[-1]] >= 0:
        way.append(previous[way[-1]])
    return thing, spots[way[::-1]]


def _route_length(now: Moment) -> Question:
    thing, way = _route(now)
    name = now.caption(thing)
    text = now.say(
        f"How long is the route to the {name}?", f"How far do I have to walk to get to the {name}?"
    )
    return estimate(text, float(np.linalg.norm(np.diff(way, axis=0), axis=1).sum()))


def _first_turn(now: Moment) -> Question:
    thing, way = _route(now)
    bearing_deg = clockwise_deg(
        now.heading_rad, way[np.argmax(np.linalg.norm(way - way[0], axis=1) > 1.5)] - way[0]
    )
    ways = ("go straight", "turn right", "turn back", "turn left")
    return choice(
        f"Which way do I turn first to get to the {now.caption(thing)}?",
        ways,
        sector(bearing_deg, 4, -45, 20),
    )


def _compass(now: Moment) -> Question:
    """North comes with the request, or in the question itself."""
    pair = now.some_of(now.named, 2)
    first, second = map(now.caption, pair)
    offset = np.subtract(now.box(pair[0]).center, now.box(pair[1]).center)[:2]
    need(math.hypot(*offset) > 1.5)
    if now.rng.random() < 0.5:
        text = f"If I am facing north, in which compass direction is the {first} from the {second}?"
        return choice(text, COMPASS, sector(clockwise_deg(now.heading_rad, offset), 4, -45, 10))
    north_rad = now.rng.uniform(0, math.tau)
    text = f"Is the {first} north, east, south or west of the {second}?"
    question = choice(text, COMPASS, sector(clockwise_deg(north_rad, offset), 4, -45, 10))
    return replace(question, north=(math.cos(north_rad), math.sin(north_rad), 0.0))


def _off_floor_m(box: Box, spots: Points) -> Floats:
    """Each spot's distance from a box's footprint."""
    distances_m: Floats = np.linalg.norm((box.nearest_to(spots) - spots)[:, :2], axis=1)
    return distances_m


@lru_cache(maxsize=1)
def _shortest_ways(tour: Tour, frame: int) -> tuple[Points, Floats, list[int]]:
    """The spots where a traveller fits, how far each is from the camera, and the spot before each."""
    now, home = Moment(tour, frame), tour.home
    corners = np.concatenate([room.corners() for room in home.rooms])
    xs, ys = (np.arange(corners[:, axis].min(), corners[:, axis].max(), CELL_M) for axis in (0, 1))
    grid = np.stack(np.meshgrid(xs, ys, [0.5]), axis=-1).reshape(-1, 3)
    walkable = [(room, (-1, -1)) for room in home.rooms] + [(door.box, (1.5, -1)) for door in home.doorways]
    free = np.any(
        [
            np.all(
                np.abs(box.local(grid)[:, :2])
                <= np.divide(box.size[:2], 2) + np.multiply(grow, TRAVELLER_RADIUS_M),
                axis=1,
            )
            for box, grow in walkable
        ],
        axis=0,
    )
    for index in range(len(tour.objects)):
        free &= _off_floor_m(now.box(index), grid) >= TRAVELLER_RADIUS_M
    spots = grid[free]
    # Steps of up to three cells give 32 headings, so a way is within 1% of the straight lines' length.
    steps = KDTree(spots).query_pairs(3.7 * CELL_M, output_type="ndarray").T
    graph = coo_array(
        (np.linalg.norm(spots[steps[0]] - spots[steps[1]], axis=1), tuple(steps)), (len(spots),) * 2
    )
    start = np.argmin(np.linalg.norm(spots[:, :2] - now.position[:2], axis=1))
    lengths_m, previous = dijkstra(graph, directed=False, indices=start, return_predecessors=True)
    return spots, lengths_m, previous.tolist()


ASKERS: dict[str, Asker] = {
    "floor area": _floor_area,
    "room area": _room_area,
    "number of rooms": _room_count,
    "same room": _same_room,
    "rooms' connections": _connection,
    "route length": _route_length,
    "route's first turn": _first_turn,
    "compass direction": _compass,
}
