"""What a scene is made of: rigid things, each a few primitive solids."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import QuaternionXYZW, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import NO_ROTATION, make_pose, yaw_quaternion

Shape: TypeAlias = Literal["box", "sphere", "cylinder", "capsule"]
Role: TypeAlias = Literal["loose", "fixed", "puppet", "scenery", "hand"]
"""Physics moves a `loose` thing and a script a `puppet`. `scenery` and a `hand` are not objects."""

COLORS: dict[str, tuple[int, int, int]] = {
    "red": (205, 35, 35),
    "green": (40, 165, 60),
    "blue": (40, 80, 210),
    "yellow": (235, 210, 40),
    "purple": (135, 55, 180),
    "orange": (240, 130, 25),
    "pink": (245, 140, 185),
    "brown": (120, 78, 42),
    "white": (238, 238, 235),
    "gray": (128, 128, 130),
    "black": (32, 32, 35),
    "wood": (190, 172, 145),
    "plaster": (212, 210, 202),
    "skin": (205, 155, 125),
}


@dataclass(frozen=True)
class Part:
    """A solid in its thing's frame. `size` is its full extent; a round one's axis is its z."""

    shape: Shape
    size: Vec3
    center: Vec3
    quaternion_xyzw: QuaternionXYZW = NO_ROTATION
    color: str | None = None
    """None: its thing's."""


@dataclass(frozen=True)
class Thing:
    """Its frame's origin is the middle of its base."""

    id: str
    label: str
    color: str
    parts: tuple[Part, ...]
    role: Role = "loose"
    mass_kg: float = 0.05
    position: Vec3 = (0.0, 0.0, 0.0)
    yaw_rad: float = 0.0
    up: Vec3 = (0.0, 0.0, 1.0)
    """Where its own top points, in its frame."""

    def at(self, x: float, y: float, z: float, yaw_rad: float = 0.0) -> "Thing":
        return replace(self, position=(float(x), float(y), float(z)), yaw_rad=float(yaw_rad))

    def on(self, support: "Thing", yaw_rad: float | None = None) -> "Thing":
        x, y, z = support.position
        return self.at(x, y, z + support.size[2], support.yaw_rad if yaw_rad is None else yaw_rad)

    def tipped(self, angle_deg: float) -> "Thing":
        """Turned about its y axis, and set down again."""
        turn = make_pose((0, 0, 0), (0, math.sin(half := math.radians(angle_deg) / 2), 0, math.cos(half)))
        whole = self.bounds.transformed(turn)
        turn[:3, 3] = np.subtract((0, 0, whole.height_m / 2), whole.center)
        boxes = (Box(part.center, part.size, part.quaternion_xyzw).transformed(turn) for part in self.parts)
        parts = tuple(
            replace(part, center=box.center, quaternion_xyzw=box.quaternion_xyzw)
            for part, box in zip(self.parts, boxes, strict=True)
        )
        return replace(self, parts=parts, up=vec3(turn[:3, :3] @ self.up))

    def called(self, id: str) -> "Thing":
        """A twin: the same in all but its true identity."""
        return replace(self, id=id)

    @property
    def is_object(self) -> bool:
        return self.role not in ("scenery", "hand")

    @cached_property
    def bounds(self) -> Box:
        """In its own frame."""
        corners = np.concatenate([Box(p.center, p.size, p.quaternion_xyzw).corners() for p in self.parts])
        low, high = corners.min(axis=0), corners.max(axis=0)
        return Box.upright((low + high) / 2, high - low)

    @property
    def size(self) -> Vec3:
        return self.bounds.size

    @property
    def reach_m(self) -> float:
        """The radius of a circle round its footprint."""
        return math.hypot(*self.size[:2]) / 2


def slab(size: Vec3, x: float = 0.0, y: float = 0.0, z: float = 0.0, color: str | None = None) -> Part:
    """A box whose base is at `z`."""
    return Part("box", size, (x, y, z + size[2] / 2), color=color)


def post(
    diameter_m: float,
    height_m: float,
    x: float = 0.0,
    y: float = 0.0,
    z: float = 0.0,
    color: str | None = None,
) -> Part:
    """An upright cylinder whose base is at `z`."""
    return Part("cylinder", (diameter_m, diameter_m, height_m), (x, y, z + height_m / 2), color=color)


def square_walls(size: Vec3, wall_m: float) -> tuple[Part, ...]:
    length, width, height = size
    return (
        *(slab((wall_m, width, height), x=side * (length - wall_m) / 2) for side in (-1, 1)),
        *(slab((length - 2 * wall_m, wall_m, height), y=side * (width - wall_m) / 2) for side in (-1, 1)),
    )


def round_walls(diameter_m: float, height_m: float, wall_m: float, staves: int = 12) -> tuple[Part, ...]:
    """A tube, as staves: MuJoCo collides convex solids only."""
    size = (wall_m, diameter_m * math.tan(math.pi / staves), height_m)
    radius_m = (diameter_m - wall_m) / 2
    return tuple(
        Part("box", size, (radius_m * math.cos(a), radius_m * math.sin(a), height_m / 2), yaw_quaternion(a))
        for a in np.linspace(0, math.tau, staves, endpoint=False).tolist()
    )
