"""Upright boxes, one at a time or as rows of an array. A top-down gripper needs no richer shape."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.boxes import Box

X, Y, HALF_X, HALF_Y, YAW, BOTTOM, TOP = range(7)

GRAZE_M = 0.003
"""Heights that overlap by less than this are taken to touch: depth cannot tell the two apart."""
ELONGATED = 1.25


class Prism(NamedTuple):
    x: float
    y: float
    half_x: float
    half_y: float
    yaw: float
    bottom: float
    top: float

    @classmethod
    def around(cls, box: Box) -> "Prism":
        """The least upright box that holds `box`, turned to its most level side."""
        axes = box.axes
        level = axes[:, int(np.argmin(np.abs(axes[2]).round(3)))]
        yaw = math.atan2(level[1], level[0])
        half_x, half_y = np.abs(_turn(yaw).T @ axes[:2]) @ box.size / 2
        return cls(*box.center[:2], float(half_x), float(half_y), yaw, box.bottom_m, box.top_m)

    @property
    def xy(self) -> Floats:
        return np.array([self.x, self.y])

    @property
    def center(self) -> Vec3:
        return self.x, self.y, (self.bottom + self.top) / 2

    @property
    def height_m(self) -> float:
        return self.top - self.bottom

    @property
    def width_m(self) -> float:
        """Its shorter side, seen from above."""
        return 2 * min(self.half_x, self.half_y)

    @property
    def length_m(self) -> float:
        return 2 * max(self.half_x, self.half_y)

    @property
    def radius_m(self) -> float:
        return math.hypot(self.half_x, self.half_y)

    @property
    def elongated(self) -> bool:
        return self.length_m > ELONGATED * self.width_m

    @property
    def long_yaw(self) -> float:
        """The heading of its longer side."""
        return self.yaw if self.half_x >= self.half_y else self.yaw + math.pi / 2

    @property
    def box(self) -> Box:
        return Box.upright(self.center, (2 * self.half_x, 2 * self.half_y, self.height_m), self.yaw)

    def local(self, xy: ArrayLike) -> Floats:
        local: Floats = (np.asarray(xy) - self.xy) @ _turn(self.yaw)
        return local

    def world(self, local_xy: ArrayLike) -> Floats:
        xy: Floats = np.asarray(local_xy) @ _turn(self.yaw).T + self.xy
        return xy

    def spans(self, xy: ArrayLike, margin_m: float = 0.0) -> bool:
        """Whether a point lies over it, at least `margin_m` from the edge."""
        along, across = np.abs(self.local(xy))
        return bool(along <= self.half_x - margin_m and across <= self.half_y - margin_m)

    def halves_along(self, yaw: float) -> Floats:
        """Half its extent along a heading, and across it."""
        halves: Floats = np.abs(_turn(self.yaw - yaw)) @ (self.half_x, self.half_y)
        return halves

    def copies(self, xy: ArrayLike, yaw: ArrayLike, bottom_m: float) -> Floats:
        """Rows of it, stood at other places."""
        places = np.atleast_2d(np.asarray(xy))
        rows = np.tile(
            np.array(self._replace(bottom=bottom_m, top=bottom_m + self.height_m)), (len(places), 1)
        )
        rows[:, :2], rows[:, YAW] = places, yaw
        return rows


def as_rows(prisms: Iterable[Prism]) -> Floats:
    return np.array(list(prisms), dtype=np.float64).reshape(-1, 7)


def plan_gaps(first: Floats, second: Floats) -> Floats:
    """N×M gaps seen from above, by separating axes. Negative: how deep they overlap."""
    a, b = first[:, None, :], second[None, :, :]
    dx, dy = b[..., X] - a[..., X], b[..., Y] - a[..., Y]
    cos_a, sin_a, cos_b, sin_b = (
        np.cos(a[..., YAW]),
        np.sin(a[..., YAW]),
        np.cos(b[..., YAW]),
        np.sin(b[..., YAW]),
    )
    cos, sin = np.abs(cos_a * cos_b + sin_a * sin_b), np.abs(sin_a * cos_b - cos_a * sin_b)

    def on_axes_of(p: Floats, q: Floats, cos_p: Floats, sin_p: Floats) -> Floats:
        along = np.abs(dx * cos_p + dy * sin_p) - p[..., HALF_X] - q[..., HALF_X] * cos - q[..., HALF_Y] * sin
        across = (
            np.abs(dy * cos_p - dx * sin_p) - p[..., HALF_Y] - q[..., HALF_X] * sin - q[..., HALF_Y] * cos
        )
        widest: Floats = np.maximum(along, across)
        return widest

    gap: Floats = np.maximum(on_axes_of(a, b, cos_a, sin_a), on_axes_of(b, a, cos_b, sin_b))
    return gap


def gaps(first: Floats, second: Floats) -> Floats:
    """As `plan_gaps`, but infinite where one passes over the other."""
    shared_m = np.minimum(first[:, None, TOP], second[None, :, TOP]) - np.maximum(
        first[:, None, BOTTOM], second[None, :, BOTTOM]
    )
    return np.where(shared_m > GRAZE_M, plan_gaps(first, second), np.inf)


def gap_between(first: Prism, second: Prism) -> float:
    return float(plan_gaps(as_rows([first]), as_rows([second]))[0, 0])


def least_turn(angle_rad: float, period_rad: float) -> float:
    """The smallest turn that equals `angle_rad` for a shape that repeats every `period_rad`."""
    return math.remainder(angle_rad, period_rad)


def heading(yaw: float) -> Floats:
    return np.array([math.cos(yaw), math.sin(yaw)])


def _turn(yaw: float) -> Floats:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin], [sin, cos]])
