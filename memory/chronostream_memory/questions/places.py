"""From a place, as it was asked for, to somewhere in the map."""

from typing import TYPE_CHECKING

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.geometry.poses import transform
from chronostream_memory.questions import conditions, room_names, selection, wording
from chronostream_memory.questions.answer import Unanswerable, unknown
from chronostream_memory.questions.bearings import signed_deg
from chronostream_memory.questions.floor_plan import floor_plan, is_tabletop, needed_plan
from chronostream_memory.questions.naming import bare, singulars
from chronostream_memory.questions.references import ME, Condition, Description, Pick, Place, Stood
from chronostream_memory.questions.spot import Spot, point
from chronostream_memory.questions.standpoint import observer_at
from chronostream_memory.questions.wording import listed, position

if TYPE_CHECKING:
    from chronostream_memory.questions.scene import Scene

_GROUND_SIDE_M = 1e4


def resolve(scene: "Scene", place: Place) -> list[Spot]:
    """One spot, or one for each object that fits."""
    if isinstance(place, tuple):
        return [Spot(position(place), point(vec3(transform(scene.map_from_client, place))))]
    if isinstance(place, Stood):
        then = observer_at(scene, scene.me.camera.camera, scene.moment(place.stood_at))
        return [Spot("the place where you stood", point(then.position))]
    if place == ME:
        return [Spot("you", point(scene.me.position), is_me=True)]
    asked = Description(noun=place) if isinstance(place, str) else place
    if asked.noun and not (asked.color or asked.among or scene.matches(asked.noun, missing=True).objects):
        noun = bare(asked.noun)
        if asked == Description(noun=asked.noun):
            if ground := _ground(scene, noun):
                return [ground]
            if room := room_names.find(scene, noun):
                return [_room_spot(room)]
        elif parts := _rooms(scene, noun):
            return _narrowed(scene, parts, asked)
        if parts := _doorways(scene, noun):
            return _narrowed(scene, parts, asked)
    return [Spot.of(thing) for thing in scene.things(place)]


def only(scene: "Scene", place: Place) -> Spot:
    spots = scene.spots(place)
    if len(spots) > 1 and spots[0].thing is None:
        raise Unanswerable("ambiguous", f"Which do you mean: {listed((spot.name for spot in spots), 'or')}?")
    if len(spots) > 1 and isinstance(place, str | Description):
        selection.only(scene, place, [spot.thing for spot in spots if spot.thing])
    return spots[0]


def _narrowed(scene: "Scene", spots: list[Spot], asked: Description) -> list[Spot]:
    """A description applied to parts of the map: "the nearest doorway", "the room that contains the bed"."""
    barred = [spot for other in asked.besides for spot in scene.spots(other)]
    spots = [spot for spot in spots if spot not in barred]
    for rule in asked.conditions:
        spots = [spot for spot, holds in zip(spots, _hold(scene, spots, rule), strict=True) if holds]
    if pick := asked.pick:
        spots = sorted(spots, key=lambda spot: _rank(scene, spot, pick), reverse=pick.descending)
        spots = spots[pick.nth - 1 : pick.nth]
    if not spots:
        raise unknown(f"I haven't mapped {wording.asked(asked)}.")
    return spots


def _hold(scene: "Scene", spots: list[Spot], rule: Condition) -> list[bool]:
    if rule.test not in ("contains", "supports"):
        return conditions.hold(scene, spots, rule)
    rooms = {room.number for held in scene.spots(rule.to) if (room := room_names.room_at(scene, held))}
    return [(spot.room in rooms) != rule.negated for spot in spots]


def _rank(scene: "Scene", spot: Spot, pick: Pick) -> float:
    if pick.by in ("distance", "floor_distance"):
        return floor_gap_m(spot.box, scene.spot(pick.to).box)
    if pick.by == "rightward":
        return signed_deg(scene.me.bearing_deg(spot.box.center))
    if spot.room is not None and pick.by in ("first_seen", "longest", "footprint", "volume"):
        return spot.room if pick.by == "first_seen" else room_names.room_of(scene, spot).area_m2
    if spot.room is None and pick.by == "first_seen":
        return 0.0  # Doorways are listed in the order of their rooms.
    if spot.room is None and pick.by in ("width", "length", "longest", "footprint", "volume"):
        return needed_plan(scene.now).passage_m(spot.box.center) or 0.0
    raise unknown(f"I can't order parts of the map by `{pick.by}`.")


def _room_spot(room: room_names.Room) -> Spot:
    return Spot(room.name, point(room.center), room=room.number)


def _rooms(scene: "Scene", noun: str) -> list[Spot]:
    if "room" not in singulars(noun) or floor_plan(scene.now) is None or is_tabletop(scene.now):
        return []
    return [_room_spot(room) for room in scene.rooms]


def _doorways(scene: "Scene", noun: str) -> list[Spot]:
    plan = floor_plan(scene.now) if singulars(noun) & {"door", "doorway"} else None
    if plan is None:
        return []
    names = {room.cells: room.name for room in scene.rooms}
    order = list(names)
    return [
        Spot(
            f"the doorway between {listed(map(names.__getitem__, door.rooms))}",
            point((*door.center, plan.ground_z_m)),
        )
        for door in sorted(plan.doorways, key=lambda door: sorted(map(order.index, door.rooms)))
    ]


def _ground(scene: "Scene", noun: str) -> Spot | None:
    ground = scene.now.ground
    names = ("table", "tabletop", "desk", "ground") if is_tabletop(scene.now) else ("floor", "ground")
    if ground is None or noun not in names:
        return None
    x, y = ground.outline[0] if ground.outline else (0.0, 0.0)
    return Spot(f"the {noun}", Box((x, y, ground.z_m), (_GROUND_SIDE_M, _GROUND_SIDE_M, 0.0)), is_ground=True)
