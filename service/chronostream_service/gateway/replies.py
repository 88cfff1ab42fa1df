"""The memory's values as the wire has them: out of the map frame, into the client's."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from chronostream_client.wire import graph as wire
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import Event, Object, Observer, Token
from chronostream_memory.graph.origins import moved_token
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.storeys import Storeys

NEIGHBOURS = 3


class WireConverter:
    def __init__(self, now: Snapshot) -> None:
        self._now = now
        self._pose = now.client_from_map.matrix
        self._rotation = self._pose[:3, :3]
        self._is_same_frame = now.client_from_map == Transform()

    def point(self, point: Vec3) -> Vec3:
        return point if self._is_same_frame else vec3(self._rotation @ point + self._pose[:3, 3])

    def direction(self, vector: ArrayLike) -> Vec3:
        return vec3(self._rotation @ np.asarray(vector))

    def box(self, box: Box) -> wire.ObjectBox:
        box = box if self._is_same_frame else box.transformed(self._pose)
        return wire.ObjectBox(center=box.center, size=box.size, quaternion_xyzw=box.quaternion_xyzw)

    def _shape(self, token: Token) -> wire.Shape:
        token = token if self._is_same_frame else moved_token(token, self._pose)
        return wire.Shape(mean=token.mean, std=token.std, min=token.min, max=token.max)

    def token(self, token: Token) -> wire.Token:
        cells = np.flatnonzero(np.unpackbits(np.frombuffer(token.cells, np.uint8))).tolist()
        center, shape = self.point(token.center), self._shape(token)
        return wire.Token(
            t=token.t, center=center, shape=shape, frame=token.frame, box=token.box, cells=cells
        )

    def object(self, thing: Object, storeys: Storeys) -> wire.Object:
        return wire.Object(
            id=thing.id,
            label=thing.label,
            name=thing.name,
            state=thing.state,
            hidden_by=thing.hidden_by,
            inferred=thing.inferred,
            confidence=self._now.confidence(thing),
            first_seen=thing.first_seen,
            last_seen=thing.last_seen,
            labels=[
                wire.LabelScore(label=label, score=score)
                for label, score in thing.labels or ((thing.label, 1.0),)
            ],
            aliases=list(thing.aliases),
            tracks=dict(thing.tracks),
            box=self.box(thing.box),
            center=self.point(thing.center),
            shape=self._shape(thing.tokens[-1] if thing.tokens else _token_of(thing.box)),
            velocity=thing.velocity_mps and self.direction(thing.velocity_mps),
            rgb=thing.rgb,
            observed=thing.observed,
            posture=thing.posture,
            floor=storeys.floor_at(thing.box.center[2]),
        )

    def observer(self, observer: Observer) -> wire.Observer:
        forward = self.direction(observer.map_from_camera.matrix[:3, 2])
        position = self.point(observer.position)
        return wire.Observer(
            camera=observer.camera, t=observer.t, position=position, forward=forward, origin=observer.origin
        )

    def origins(self) -> list[wire.Origin]:
        now = self._now
        cameras = [*now.observers.values(), *now.elsewhere.values()]
        return [
            wire.Origin(
                name=name,
                aligned=origin.map == now.map,
                cameras=[each.camera for each in cameras if each.origin == name],
            )
            for name, origin in now.origins.items()
        ]

    def event(self, event: Event) -> wire.Event:
        cause = event.cause
        return wire.Event(
            id=event.id,
            t=event.t,
            type=event.type,
            object=event.object,
            position=event.position and self.point(event.position),
            from_=event.origin and self.point(event.origin),
            cause=cause and wire.Cause(kind=cause.kind, action=cause.action, object=cause.object),
            text=event.text,
            inferred=event.inferred,
        )


def _token_of(box: Box) -> Token:
    """For an object that is known by its box alone: the statistics of the solid box."""
    corners = box.corners()
    std = vec3(corners.std(axis=0) / np.sqrt(3))
    return Token(0.0, box.center, box.center, std, vec3(corners.min(axis=0)), vec3(corners.max(axis=0)))


def edges(objects: Mapping[str, Vec3], *, every_pair: bool) -> Iterator[wire.Edge]:
    """Each pair once, from the older object. Otherwise, those where one is among the other's nearest."""
    if len(objects) < 2:
        return
    ids, centers = list(objects), np.array(list(objects.values()))
    if every_pair or len(objects) <= NEIGHBOURS + 1:
        pairs = np.transpose(np.triu_indices(len(objects), 1))
    else:
        from scipy.spatial import KDTree  # It takes a third of a second to import.

        nearest = KDTree(centers).query(centers, NEIGHBOURS + 1)[1]
        pairs = np.column_stack([np.repeat(np.arange(len(objects)), NEIGHBOURS + 1), nearest.ravel()])
        pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    offsets = centers[pairs[:, 1]] - centers[pairs[:, 0]]
    for (first, second), offset in zip(pairs, offsets, strict=True):
        yield wire.Edge(
            from_=ids[first], to=ids[second], distance=math.hypot(*offset), offset=offset.tolist()
        )
