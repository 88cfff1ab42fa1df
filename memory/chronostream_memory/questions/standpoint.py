"""Where "me" stands and faces: a camera, a given pose, or an imagined one. And where north is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.graph.model import Object, Observer
from chronostream_memory.questions.answer import unknown
from chronostream_memory.questions.bearings import COMPASS_DEG, bearing_deg
from chronostream_memory.questions.references import Compass, Move, Place, Standpoint, Vector
from chronostream_memory.questions.wording import listed

if TYPE_CHECKING:
    from chronostream_memory.questions.scene import Scene

NO_DIRECTION_M = 1e-6
_NO_POSE = "I don't know where you are: no frame has had a pose. Stream one, or give an `observer`."


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """Either part may be unknown, which matters only to a question that needs it."""

    at: Vec3 | None = None
    facing_deg: float | None = None
    observer: Observer | None = None
    imagined: bool = False
    beside: Object | None = None
    """What it stands by."""

    @property
    def position(self) -> Vec3:
        if self.at is None:
            raise unknown(_NO_POSE)
        return self.at

    @property
    def heading_deg(self) -> float:
        """Anticlockwise from the map's +x."""
        if self.facing_deg is None:
            raise unknown("I don't know which way you face. Say what you are facing, or give an `observer`.")
        return self.facing_deg

    @property
    def camera(self) -> Observer:
        if self.observer is None:
            raise unknown(_NO_POSE)
        return self.observer

    def bearing_deg(self, point: Sequence[float]) -> float:
        x, y, _ = self.position
        return bearing_deg((point[0] - x, point[1] - y), self.heading_deg)


def heading_of(offset: Sequence[float]) -> float:
    if math.hypot(offset[0], offset[1]) < NO_DIRECTION_M:
        raise unknown("That gives no direction over the floor: it is the same spot, or straight up or down.")
    return math.degrees(math.atan2(offset[1], offset[0]))


def observer_at(scene: "Scene", camera: str, t: float) -> Observer:
    """A camera's pose at `t`; its first, for a `t` before that."""
    then = scene.past.snapshot(t).observers.get(camera)
    return then or scene.past.trail(camera)[0]


def settle(scene: "Scene", given: str | Standpoint | None) -> None:
    """Puts the scene's "me" there, step by step, so that "the nearest door" is nearest to the step before."""
    asked = given if isinstance(given, Standpoint) else Standpoint(camera=given)
    observer = _camera(scene, asked.camera)
    scene.stand(Viewpoint(observer.position, observer.heading_deg, observer) if observer else Viewpoint())
    if asked.at is not None:
        then = observer_at(scene, scene.me.camera.camera, scene.moment(asked.at))
        scene.stand(Viewpoint(then.position, then.heading_deg, then, imagined=True))
    if asked.position is not None:
        spot = scene.spot(asked.position)
        scene.stand(replace(scene.me, at=spot.box.center, imagined=True, beside=spot.thing))
    if (facing_deg := _facing_deg(scene, asked)) is not None:
        scene.stand(replace(scene.me, facing_deg=facing_deg, imagined=True))
    for move in asked.moves:
        scene.stand(_moved(scene, move))


def _camera(scene: "Scene", name: str | None) -> Observer | None:
    cameras = scene.now.observers
    if name is not None and name not in cameras:
        known = f" The cameras are {listed(map(repr, cameras))}." if cameras else ""
        raise unknown(f"No camera named {name!r} has sent a pose.{known}")
    return scene.now.observer if name is None else cameras[name]


def _facing_deg(scene: "Scene", asked: Standpoint) -> float | None:
    if asked.forward is not None:
        return _heading_of_client(scene, asked.forward)
    if asked.back_to is not None:
        return _heading_to(scene, asked.back_to) + 180
    if isinstance(asked.facing, str) and asked.facing in COMPASS_DEG:
        return scene.north_deg - COMPASS_DEG[asked.facing]
    return None if asked.facing is None else _heading_to(scene, asked.facing)


def _heading_to(scene: "Scene", place: Place) -> float:
    spot, start = scene.spot(place), scene.me.position
    if spot.thing and spot.thing is scene.me.beside:
        # "At the sink, facing the sink": one stands on the room's side of it.
        start = vec3(np.mean([thing.box.center for thing in scene.now.objects.values()], axis=0))
    return heading_of(np.subtract(spot.box.center, start).tolist())


def _heading_of_client(scene: "Scene", direction: Vector) -> float:
    return heading_of((scene.map_from_client[:3, :3] @ direction).tolist())


def _moved(scene: "Scene", move: Move) -> Viewpoint:
    me = replace(scene.me, imagined=True)
    if move.turn_deg:
        me = replace(me, facing_deg=me.heading_deg - move.turn_deg)
    if move.forward_m or move.right_m:
        cos, sin = math.cos(math.radians(me.heading_deg)), math.sin(math.radians(me.heading_deg))
        step = (move.forward_m * cos + move.right_m * sin, move.forward_m * sin - move.right_m * cos, 0)
        me = replace(me, at=vec3(np.add(me.position, step)), beside=None)
    if move.to is not None:
        scene.stand(me)
        spot = scene.spot(move.to)
        x, y, _ = spot.box.center
        me = replace(me, at=(x, y, me.position[2]), facing_deg=_heading_to(scene, move.to), beside=spot.thing)
    return me


def north_deg(scene: "Scene") -> float:
    given = scene.inquiry.operation.north
    if isinstance(given, Compass):
        if given.object is None:
            return scene.me.heading_deg + COMPASS_DEG[given.point]
        offset = np.subtract(scene.spot(given.object).box.center, scene.spot(given.of).box.center)
        return heading_of(offset.tolist()) + COMPASS_DEG[given.point]
    if given is not None:
        return _heading_of_client(scene, given)
    if "north" in scene.now.marks:
        return observer_at(scene, scene.me.camera.camera, scene.now.marks["north"]).heading_deg
    raise unknown('I don\'t know where north is. Give `north`, or send a mark "north" while facing it.')
