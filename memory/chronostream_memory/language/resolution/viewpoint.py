"""Where "me" stands and faces: a camera, a given pose, or an imagined one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.graph.model import Object, Observer
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.bearings import bearing_deg
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.references import Move
from chronostream_memory.language.wording import listed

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

    @classmethod
    def of_camera(cls, now: Snapshot, name: str | None) -> "Viewpoint":
        """By default, of the session's first camera."""
        if name is not None and name not in now.observers:
            known = f" The cameras are {listed(map(repr, now.observers))}." if now.observers else ""
            raise unknown(f"No camera named {name!r} has sent a pose.{known}")
        observer = now.observer if name is None else now.observers[name]
        return cls(observer.position, observer.heading_deg, observer) if observer else cls()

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

    def turned_to(self, heading_deg: float) -> "Viewpoint":
        return replace(self, facing_deg=heading_deg, imagined=True)

    def stepped(self, move: Move) -> "Viewpoint":
        """After the move's turn and steps."""
        me = (
            self.turned_to(self.heading_deg - move.turn_deg)
            if move.turn_deg
            else replace(self, imagined=True)
        )
        if not (move.forward_m or move.right_m):
            return me
        cos, sin = math.cos(math.radians(me.heading_deg)), math.sin(math.radians(me.heading_deg))
        step = (move.forward_m * cos + move.right_m * sin, move.forward_m * sin - move.right_m * cos, 0)
        return replace(me, at=vec3(np.add(me.position, step)), beside=None)


def heading_of(offset: Sequence[float]) -> float:
    if math.hypot(offset[0], offset[1]) < NO_DIRECTION_M:
        raise unknown("That gives no direction over the floor: it is the same spot, or straight up or down.")
    return math.degrees(math.atan2(offset[1], offset[0]))
