"""Places that are no objects: the ground, walls, corners, rooms and doorways."""

from collections.abc import Sequence

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.language.bearings import signed_deg
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.names import singulars
from chronostream_memory.language.nouns import MIDDLE, TABLES
from chronostream_memory.language.references import Pick
from chronostream_memory.language.resolution import rooms
from chronostream_memory.language.resolution.rooms import needed_plan
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.language.wording import listed
from chronostream_memory.mapping.floor_plan import floor_plan, is_tabletop

_GROUND_SIDE_M = 1e4
CORNER_M = 0.8
"""Within this of where two walls meet, a thing is in the corner."""


def named(around: Surroundings, noun: str, is_bare: bool) -> list[Spot]:
    """`is_bare`: nothing more is said of it, so that "the room" is this one."""
    if is_bare and (ground := _ground(around, noun)):
        return [ground]
    if noun in (MIDDLE, "corner", "corners", "wall", "walls"):
        return _of_layout(around, noun)
    if is_bare and (room := around.rooms.named(noun)):
        return [_room_spot(room)]
    if "room" not in singulars(noun) or not around.rooms.mapped:
        return _doorways(around, noun)
    if is_bare and noun == "room":
        return [_room_spot(around.rooms.of(Spot("you", point(around.me.position))))]
    return [] if is_bare else [_room_spot(room) for room in around.rooms.all]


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
        return needed_plan(around.past, around.now).passage_m(spot.box.center) or 0.0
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


def _room_spot(room: rooms.Room) -> Spot:
    return Spot(room.name, point(room.center), room=room.number)


def _doorways(around: Surroundings, noun: str) -> list[Spot]:
    plan = floor_plan(around.past, around.now) if singulars(noun) & {"door", "doorway"} else None
    if plan is None:
        return []
    names = {room.cells: room.name for room in around.rooms.all}
    order = list(names)
    return [
        Spot(
            f"the doorway between {listed(map(names.__getitem__, door.rooms))}",
            point((*door.center, plan.ground_z_m)),
        )
        for door in sorted(plan.doorways, key=lambda door: sorted(map(order.index, door.rooms)))
    ]


def _ground(around: Surroundings, noun: str) -> Spot | None:
    ground = around.now.ground
    names = TABLES if is_tabletop(around.past) or not around.now.has_surfaces else ("floor", "ground")
    if ground is None or noun not in names:
        return None
    x, y = ground.outline[0] if ground.outline else (0.0, 0.0)
    return Spot(f"the {noun}", Box((x, y, ground.z_m), (_GROUND_SIDE_M, _GROUND_SIDE_M, 0.0)), is_ground=True)
