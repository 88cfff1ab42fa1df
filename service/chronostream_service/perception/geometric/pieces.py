"""A set of pixels with their points, measured in the frame of the support beneath them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_service.perception.geometric.supports import Support

_MOST_POINTS = 700


@dataclass(frozen=True)
class Outline:
    """The convex hull of some points seen from above, and the smallest rectangle round it."""

    hull: Floats
    center: Floats
    length_m: float
    width_m: float
    along: Floats
    """The unit direction of its length."""
    diameter_m: float
    is_round: bool

    @classmethod
    def of(cls, xy: Floats | Ints) -> "Outline":
        hull = cv2.convexHull(np.ascontiguousarray(xy[:: 1 + len(xy) // _MOST_POINTS], np.float32))
        center, (length, width), angle_deg = cv2.minAreaRect(hull)
        if length < width:
            length, width, angle_deg = width, length, angle_deg + 90
        area = cv2.contourArea(hull)
        # A disc fills 79% of its rectangle, and a square 64% of its circle.
        radius = cv2.minEnclosingCircle(hull)[1]
        is_round = area > 0.76 * math.pi * radius**2 and area < 0.855 * length * width
        along = np.array([math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))])
        return cls(
            np.asarray(hull, np.float32)[:, 0], np.array(center), length, width, along, 2 * radius, is_round
        )

    def inset_m(self, xy: Floats) -> Floats:
        """How far inside the rectangle each point is."""
        offsets = np.abs((xy - self.center) @ np.array([self.along, (-self.along[1], self.along[0])]).T)
        return np.asarray(np.minimum(self.length_m / 2 - offsets[:, 0], self.width_m / 2 - offsets[:, 1]))


@dataclass(frozen=True)
class Piece:
    pixels: Ints
    """N×2: row and column in the view."""
    points: Points
    support: Support
    color: Floats
    pixel_m: float
    noise_m: float
    """Of a height."""

    def part(self, chosen: Mask) -> "Piece":
        return replace(
            self, pixels=self.pixels.compress(chosen, axis=0), points=self.points.compress(chosen, axis=0)
        )

    def joined(self, other: "Piece") -> "Piece":
        pixels, points = (
            np.concatenate([self.pixels, other.pixels]),
            np.concatenate([self.points, other.points]),
        )
        return replace(self, pixels=pixels, points=points)

    @property
    def tolerance_m(self) -> float:
        """Heights on one level face stay within this of their middle."""
        return 0.0015 + max(2.5 * self.noise_m, 0.6 * self.pixel_m)

    @cached_property
    def heights_m(self) -> Floats:
        """Sorted."""
        return np.sort(self.points[:, 2])

    @property
    def bottom_m(self) -> float:
        return float(self.heights_m[len(self.heights_m) // 100])

    @cached_property
    def top_m(self) -> float:
        """The middle of its highest layer, so that noise does not add to it."""
        highest = self.heights_m[-1 - len(self.heights_m) // 50]
        start = int(np.searchsorted(self.heights_m, highest - 1.5 * self.tolerance_m))
        return float(self.heights_m[(start + len(self.heights_m)) // 2])

    @cached_property
    def footprint(self) -> Outline:
        return Outline.of(self.points[:, :2])

    @cached_property
    def crown(self) -> Floats:
        """Where the rays of its highest layer meet that layer: an outline that depth noise does not fray."""
        eye = self.support.eye
        layer = self.points.compress(np.abs(self.points[:, 2] - self.top_m) <= self.tolerance_m, axis=0) - eye
        if eye[2] - self.top_m < 0.15 * math.hypot(*layer[0, :2]):
            return np.asarray(eye[:2] + layer[:, :2])
        return np.asarray(eye[:2] + layer[:, :2] * ((self.top_m - eye[2]) / layer[:, 2:]))

    @cached_property
    def top(self) -> Outline:
        return Outline.of(self.crown)

    @cached_property
    def has_lid(self) -> bool:
        """Its highest layer is a face and no mere edge: it outweighs the next, and fills its outline."""
        low, high = np.searchsorted(self.heights_m, self.top_m - np.array([3, 1]) * self.tolerance_m)
        area_m2 = len(self.crown) * self.pixel_m * self.row_gap_m
        return bool(
            len(self.crown) > 1.7 * (high - low) and area_m2 > 0.4 * self.top.length_m * self.top.width_m
        )

    @property
    def row_gap_m(self) -> float:
        """How far apart neighbouring rays land on a level face, along the line of sight."""
        sight = self.support.eye - self.points[0]
        return self.pixel_m / max(0.2, abs(float(sight[2])) / math.hypot(*sight))
