"""From a place, as it was asked for, to somewhere in the map."""

from typing import TYPE_CHECKING

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import transform
from chronostream_memory.questions import room_names, selection
from chronostream_memory.questions.answer import Unanswerable
from chronostream_memory.questions.floor_plan import floor_plan, is_tabletop
from chronostream_memory.questions.naming import bare
from chronostream_memory.questions.references import ME, Description, Place, Stood, Thing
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
    words = just_words(place)
    if words and not scene.matches(place, missing=True).objects:
        if ground := _ground(scene, bare(words)):
            return [ground]
        if room := room_names.find(scene, bare(words)):
            return [Spot(room.name, point(room.center), room=room.number)]
        if doorways := _doorways(scene, bare(words)):
            return doorways
    return [Spot.of(thing) for thing in scene.things(place)]


def only(scene: "Scene", place: Place) -> Spot:
    spots = scene.spots(place)
    if len(spots) > 1 and spots[0].thing is None:
        raise Unanswerable("ambiguous", f"Which do you mean: {listed((spot.name for spot in spots), 'or')}?")
    if len(spots) > 1 and isinstance(place, str | Description):
        selection.only(scene, place, [spot.thing for spot in spots if spot.thing])
    return spots[0]


def just_words(thing: Thing) -> str | None:
    if isinstance(thing, str):
        return thing
    qualified = thing.color or thing.among or thing.besides or thing.conditions or thing.pick
    return None if qualified else thing.noun


def _doorways(scene: "Scene", noun: str) -> list[Spot]:
    plan = floor_plan(scene.now) if noun in ("door", "doorway") else None
    if plan is None:
        return []
    names = {room.cells: room.name for room in scene.rooms}
    return [
        Spot(
            f"the doorway between {listed(map(names.__getitem__, door.rooms))}",
            point((*door.center, plan.ground_z_m)),
        )
        for door in plan.doorways
    ]


def _ground(scene: "Scene", noun: str) -> Spot | None:
    ground = scene.now.ground
    names = ("table", "tabletop", "desk", "ground") if is_tabletop(scene.now) else ("floor", "ground")
    if ground is None or noun not in names:
        return None
    x, y = ground.outline[0] if ground.outline else (0.0, 0.0)
    return Spot(f"the {noun}", Box((x, y, ground.z_m), (_GROUND_SIDE_M, _GROUND_SIDE_M, 0.0)), is_ground=True)
