"""How a few hundred points fit a rectangle, a sphere, a circle or the corner of a cuboid."""

import math
from functools import cached_property

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Points

_HEADINGS_RAD = np.radians(np.arange(0, 180, 5)).reshape(2, -1, 1)
"""For each of two faces at a right angle."""


class Outline:
    """The convex hull of some points' x and y, and the smallest rectangle round it."""

    def __init__(self, points: Floats) -> None:
        self.hull = np.asarray(cv2.convexHull(np.ascontiguousarray(points[:, :2], np.float32))).reshape(-1, 2)
        self.center, sides_m, heading_deg = cv2.minAreaRect(self.hull)
        self.width_m, self.length_m = sorted(sides_m)
        self._heading_rad = math.radians(heading_deg + 90 * (sides_m[0] < sides_m[1]))

    @property
    def area_m2(self) -> float:
        return cv2.contourArea(self.hull)

    @cached_property
    def diameter_m(self) -> float:
        return 2 * cv2.minEnclosingCircle(self.hull)[1]

    @property
    def is_round(self) -> bool:
        # A disc fills 79% of its rectangle, and a square 64% of its circle.
        return 0.76 * math.pi * self.diameter_m**2 / 4 < self.area_m2 < 0.855 * self.length_m * self.width_m

    def inset_m(self, points: Floats) -> Floats:
        """How far inside the rectangle each point is."""
        cos, sin = math.cos(self._heading_rad), math.sin(self._heading_rad)
        x, y = points[:, 0] - self.center[0], points[:, 1] - self.center[1]
        along_m, across_m = np.abs(cos * x + sin * y), np.abs(cos * y - sin * x)
        return np.asarray(np.minimum(self.length_m / 2 - along_m, self.width_m / 2 - across_m))


def round_fit(points: Points, axes: int) -> tuple[float, float]:
    """The radius of the best circle (2 axes) or sphere (3), and the points' mean distance from it."""
    offsets = (points[:, :axes] - points[:, :axes].mean(axis=0)).astype(np.float64)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    center = np.linalg.solve(offsets.T @ offsets + 1e-12 * np.eye(axes), offsets.T @ squares / 2)
    radius_m = float(np.sqrt(squares.mean() + center @ center))
    return radius_m, float(np.abs(np.linalg.norm(offsets - center, axis=1) - radius_m).mean())


def corner_error_m(points: Points) -> float:
    """The points' mean distance from the best two upright faces at a right angle that face the origin."""
    reach_m = _along_headings(points)
    reach_m *= np.where(reach_m.mean(axis=2, keepdims=True) < 0, -1, 1)
    rank = len(points) * 13 // 100
    faces_m = np.partition(reach_m, rank, axis=2)[..., rank, None]
    return float(np.abs(reach_m - faces_m).min(axis=0).mean(axis=1).min())


def section_m(points: Points) -> tuple[float, float]:
    """A cuboid's width and length, less the outer hundredths of its points."""
    reach_m, trim = np.sort(_along_headings(points)), len(points) // 100
    sides_m = reach_m[..., -1 - trim] - reach_m[..., trim]
    # Of the rectangles round two visible faces, the one along them has the shortest diagonal.
    width_m, length_m = sorted(sides_m[:, np.hypot(*sides_m).argmin()].tolist())
    return width_m, length_m


def _along_headings(points: Points) -> Floats:
    cos, sin = (each(_HEADINGS_RAD).astype(np.float32) for each in (np.cos, np.sin))
    return np.asarray(cos * points[:, 0] + sin * points[:, 1])
