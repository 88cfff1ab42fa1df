"""Places that are no objects: the ground, walls, corners, floors, rooms, doorways and stairs."""

import math
from collections.abc import Sequence

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.language.bearings import signed_deg
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.names import singulars
from chronostream_memory.language.nouns import MIDDLE, TABLES
from chronostream_memory.language.references import Pick
from chronostream_memory.language.resolution.rooms import WAYS
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.language.wording import listed
from chronostream_memory.mapping.storeys import is_tabletop

_GROUND_SIDE_M = 1e4
CORNER_M = 0.8
"""Within this of where two walls meet, a thing is in the corner."""
_STAIRS = {"stair", "staircase", "stairway", "stairwell"}


def named(around: Surroundings, noun: str, is_bare: bool) -> list[Spot]:
    """`is_bare`: nothing more is said of it, so that "the room" is this one."""
    if is_bare and (ground := _ground(around, noun)):
        return [ground]
    if noun in (MIDDLE, "corner", "corners", "wall", "walls"):
        return _of_layout(around, noun)
    if is_bare and (floor := _floor(around, noun)):
        return [floor]
    if (found := around.rooms.called(noun)) is not None:
        return found
    if "room" not in singulars(noun) or not around.rooms.mapped:
        return _openings(around, noun)
    if is_bare and noun == "room":
        return [around.rooms.of(Spot("you", point(around.me.position))).spot]
    return [] if is_bare else [room.spot for room in around.rooms.all if room.is_reached]


def picked(around: Surroundings, parts: list[Spot], pick: Pick, anchors: Sequence[Spot]) -> list[Spot]:
    ordered = sorted(parts, key=lambda part: _rank(around, part, pick, anchors), reverse=pick.descending)
    return pick.of(ordered)


def _rank(around: Surroundings, spot: Spot, pick: Pick, anchors: Sequence[Spot]) -> float:
    if pick.by in ("distance", "floor_distance"):
        return min(floor_gap_m(spot.box, anchor.box) for anchor in anchors)
    if pick.by == "rightward":
        return signed_deg(around.me.bearing_deg(spot.box.center))
    if spot.room is not None and pick.by in ("first_seen", "longest", "footprint", "volume"):
        return spot.room if pick.by == "first_seen" else around.rooms.of(spot).area_m2
    if spot.room is None and pick.by == "first_seen":
        return 0.0  # Doorways are listed in the order of their rooms.
    if spot.room is None and pick.by in ("width", "length", "longest", "footprint", "volume"):
        return around.rooms.building.plan_at(spot.box.center).passage_m(spot.box.center) or 0.0
    raise unknown(f"I can't order parts of the map by `{pick.by}`.")


def _of_layout(around: Surroundings, noun: str) -> list[Spot]:
    if around.rooms.several:
        raise unknown(f"I can't tell the {noun} of one room from those of the others.")
    layout = around.layout
    if noun == MIDDLE:
        return [Spot(f"the {MIDDLE}", point(layout.outline.center), reach_m=layout.outline.width_m / 4)]
    if noun.startswith("corner"):
        return [Spot("a corner", point(corner), reach_m=CORNER_M) for corner in layout.corners]
    around.cited.notes["I take the walls to stand at the edge of the floor that I have seen"] = None
    return [Spot("a wall", wall, is_wall=True) for wall in layout.walls]


def _floor(around: Surroundings, noun: str) -> Spot | None:
    """Upstairs or downstairs as a place: where one arrives on that floor."""
    way = next((way for way in WAYS if way == noun), None)
    if way is None:
        return None
    floor = around.rooms.floors_toward(way, around.me.position)[0]
    built = around.rooms.building
    links = [link for link in built.openings if [key.floor for key in link.rooms].count(floor) == 1]
    x, y, _ = min(
        (link.center for link in links),
        key=lambda at: math.dist(at, around.me.position),
        default=around.me.position,
    )
    return Spot(f"the floor {noun}", point((x, y, built.storeys.heights_m[floor])), floor=floor)


def _openings(around: Surroundings, noun: str) -> list[Spot]:
    wants_doors = bool(singulars(noun) & {"door", "doorway"})
    if not (wants_doors or singulars(noun) & _STAIRS) or not around.rooms.mapped:
        return []
    built = around.rooms.building
    if not wants_doors:
        floor = built.storeys.floor_at(around.me.position[2])
        return [
            Spot("the stairs", point(foot))
            for foot in built.plans[floor].stair_ends(built.storeys.heights_m[floor])
        ]
    names = {room.key: room.name for room in around.rooms.all}
    order = list(names)
    return [
        Spot(f"the doorway between {listed(map(names.__getitem__, door.rooms))}", point(door.center))
        for door in sorted(built.openings, key=lambda door: sorted(map(order.index, door.rooms)))
        if door.is_doorway
    ]


def _ground(around: Surroundings, noun: str) -> Spot | None:
    """Of the observer's floor."""
    ground = around.now.ground
    names = TABLES if is_tabletop(around.past) or not around.now.has_surfaces else ("floor", "ground")
    if ground is None or noun not in names:
        return None
    x, y = ground.outline[0] if ground.outline else (0.0, 0.0)
    z_m = around.rooms.ground_z_m(around.me.at[2]) if around.me.at else None
    box = Box((x, y, ground.z_m if z_m is None else z_m), (_GROUND_SIDE_M, _GROUND_SIDE_M, 0.0))
    return Spot(f"the {noun}", box, is_ground=True)
