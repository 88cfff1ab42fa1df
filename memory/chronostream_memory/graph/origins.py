"""The memory as one origin has it: the map that it is in, and nothing of the others."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Pose, Vec3, vec3
from chronostream_memory.geometry.poses import Transform, transform
from chronostream_memory.graph.model import Event, Ground, Keyframe, Object, Observer, Origin, Token
from chronostream_memory.graph.snapshot import Snapshot


class UnknownOrigin(LookupError):
    pass


class Asker(NamedTuple):
    """Whose frame a read is in: the first of these that is given, or else the session's first camera's."""

    origin: str | None = None
    camera: str | None = None
    robot: bool = False


FIRST_CAMERA = Asker()


class Perspective:
    """What of a session can be told in one origin's frame, as things stand at `now`."""

    def __init__(self, now: Snapshot, asker: Asker) -> None:
        if (origin := asker.origin) is None:
            device = now.gripper if asker.robot else now.observers.get(asker.camera or "")
            origin = device.origin if device and device.origin in now.origins else now.origin
        elif origin not in now.origins and origin != now.origin:
            known = ", ".join(map(repr, now.origins or [now.origin]))
            raise UnknownOrigin(f"At that moment the session has no origin {origin!r}. Use one of: {known}.")
        self._now = now
        self._origin = now.origins.get(origin) or Origin(origin, 0, now.client_from_map)
        self._sees_all = len(now.origins) < 2 and not now.merged
        own = (each for each in now.merged.values() if each.into == self._origin.map)
        self._poses = {self._origin.map: None, **{each.map: each.into_from_map.matrix for each in own}}
        """This map from each that has been merged into it; None for itself."""

    def events(self, events: Sequence[Event]) -> Sequence[Event]:
        return events if self._sees_all else [told for event in events if (told := self._event(event))]

    def keyframes(self, keyframes: Sequence[Keyframe]) -> Sequence[Keyframe]:
        return keyframes if self._sees_all else [each for each in keyframes if each.map in self._poses]

    def trail(self, trail: Sequence[Observer]) -> Sequence[Observer]:
        return (
            trail if self._sees_all else [self._observer(each) for each in trail if each.map in self._poses]
        )

    def pose_of(self, map: int) -> Pose | None:
        """This map from another. None unless that is this one, or has been merged into it."""
        pose = self._poses.get(map)
        return np.eye(4) if map == self._origin.map else pose

    def _event(self, event: Event) -> Event | None:
        # An object may have proved to be of another map than the one that it was first seen in.
        thing = self._now.objects.get(event.object or "")
        if (thing.map if thing else event.map) not in self._poses:
            return None
        if event.map == self._origin.map:
            return event
        pose = self._poses.get(event.map)
        position, origin = (
            p if p is None or pose is None else _point(pose, p) for p in (event.position, event.origin)
        )
        return replace(event, position=position, origin=origin)

    def _observer(self, observer: Observer) -> Observer:
        pose = self._poses[observer.map]
        return observer if pose is None else moved_observer(observer, pose, self._origin.map)

    def snapshot(self, whole: Snapshot) -> Snapshot:
        """Of `now` or earlier."""
        if self._sees_all:
            return whole
        poses, own = self._poses, self._origin.map
        objects = {}
        for id, thing in whole.objects.items():
            if thing.map == own:
                objects[id] = thing
            elif (pose := poses.get(thing.map)) is not None and not self._was_a_double(id, whole):
                objects[id] = _moved_object(thing, pose)
        submaps = {
            id: submap
            if (pose := poses[submap.map]) is None
            else replace(submap, map_from_submap=Transform.of(pose @ submap.map_from_submap.matrix))
            for id, submap in whole.submaps.items()
            if submap.map in poses
        }
        return replace(
            whole,
            origin=self._origin.name,
            client_from_map=self._origin.client_from_map,
            objects=objects,
            observers={name: self._observer(o) for name, o in whole.observers.items() if o.map in poses},
            elsewhere={name: o for name, o in whole.observers.items() if o.map not in poses},
            gripper=whole.gripper if whole.gripper and whole.gripper.map == own else None,
            ground=whole.ground if whole.ground and whole.ground.map == own else whole.grounds.get(own),
            embeddings={id: each for id, each in whole.embeddings.items() if id in objects},
            submaps=submaps,
            apart=0
            if whole.home in poses
            else sum(thing.map not in poses for thing in whole.objects.values()),
        )

    def _was_a_double(self, id: str, then: Snapshot) -> bool:
        """Whether it has proved to be an object that was already known then."""
        return self._survivors.get(id) in then.objects

    @functools.cached_property
    def _survivors(self) -> dict[str, str]:
        return {alias: thing.id for thing in self._now.objects.values() for alias in thing.aliases}


def moved_observer(observer: Observer, new_from_old: Pose, map: int) -> Observer:
    return replace(
        observer,
        map=map,
        map_from_camera=Transform.of(new_from_old @ observer.map_from_camera.matrix),
        heading_deg=observer.heading_deg + math.degrees(math.atan2(new_from_old[1, 0], new_from_old[0, 0])),
        velocity_mps=vec3(new_from_old[:3, :3] @ observer.velocity_mps),
    )


def moved_token(token: Token, new_from_old: Pose) -> Token:
    """Its extremes become outer bounds, unless the turn is by a right angle."""
    rotation, middle = new_from_old[:3, :3], transform(new_from_old, np.add(token.min, token.max) / 2)
    half = np.abs(rotation) @ np.subtract(token.max, token.min) / 2
    return replace(
        token,
        center=_point(new_from_old, token.center),
        mean=_point(new_from_old, token.mean),
        std=vec3(np.sqrt(rotation**2 @ np.square(token.std))),
        min=vec3(middle - half),
        max=vec3(middle + half),
    )


def moved_ground(ground: Ground, new_from_old: Pose, map: int) -> Ground:
    outline = transform(new_from_old, [(x, y, ground.z_m) for x, y in ground.outline]).tolist()
    return Ground(outline[0][2], tuple((x, y) for x, y, _ in outline), map)


def _moved_object(thing: Object, new_from_old: Pose) -> Object:
    return replace(
        thing,
        box=thing.box.transformed(new_from_old),
        tokens=tuple(moved_token(token, new_from_old) for token in thing.tokens),
        rests=tuple(replace(rest, box=rest.box.transformed(new_from_old)) for rest in thing.rests),
        velocity_mps=thing.velocity_mps and vec3(new_from_old[:3, :3] @ thing.velocity_mps),
    )


def _point(new_from_old: Pose, point: Vec3) -> Vec3:
    return vec3(transform(new_from_old, point))
