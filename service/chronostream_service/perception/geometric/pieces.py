"""A set of pixels with their points, measured in the frame of the support beneath them."""

import math
from functools import cached_property

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_memory.geometry.compiled import kernel
from chronostream_service.perception.geometric.outlines import Outline
from chronostream_service.perception.geometric.supports import Support

_MOST_HEIGHTS = 4096


class Piece:
    def __init__(
        self, pixels: Ints, points: Points, support: Support, color: Floats, pixel_m: float, noise_m: float
    ) -> None:
        self.pixels = pixels
        """N×2: row and column in the view."""
        self.points, self.support, self.color, self.pixel_m = points, support, color, pixel_m
        self.noise_m = noise_m
        """Of a height."""
        self.tolerance_m = 0.0015 + max(2.5 * noise_m, 0.6 * pixel_m)
        """Heights on one level face stay within this of their middle."""
        self._heights_m = heights_m = points[:: 1 + len(points) // _MOST_HEIGHTS, 2].copy()
        heights_m.sort()
        count = len(heights_m)
        self.bottom_m: float = heights_m.item(count // 100)
        start = heights_m.searchsorted(heights_m[-1 - count // 50] - 1.5 * self.tolerance_m)
        self.top_m: float = heights_m.item((int(start) + count) // 2)
        """The middle of its highest layer, so that noise does not add to it."""

    def part(self, chosen: Mask) -> "Piece":
        indices = chosen.nonzero()[0]
        return self._with(self.pixels.take(indices, axis=0), self.points.take(indices, axis=0))

    def joined(self, other: "Piece") -> "Piece":
        pixels = np.concatenate([self.pixels, other.pixels])
        return self._with(pixels, np.concatenate([self.points, other.points]))

    def _with(self, pixels: Ints, points: Points) -> "Piece":
        return Piece(pixels, points, self.support, self.color, self.pixel_m, self.noise_m)

    @cached_property
    def footprint(self) -> Outline:
        return Outline(self.points)

    @cached_property
    def crown(self) -> Floats:
        """Where the rays of its highest layer meet that layer: an outline that depth noise does not fray."""
        crown = np.empty((len(self.points), 2), np.float32)
        return crown[: _crown(self.points, self.top_m, self.tolerance_m, *self.support.eye, crown)]

    @cached_property
    def top(self) -> Outline:
        return Outline(self.crown)

    @cached_property
    def has_lid(self) -> bool:
        """Its highest layer is a face and no mere edge: it outweighs the next, and fills its outline."""
        limits_m = np.array([self.top_m + side * self.tolerance_m for side in (-3, -1, 1)], np.float32)
        low, middle, high = self._heights_m.searchsorted(limits_m).tolist()
        if high - middle <= 1.7 * (middle - low):
            return False
        area_m2 = len(self.crown) * self.pixel_m * self.row_gap_m
        return area_m2 > 0.4 * self.top.length_m * self.top.width_m

    @cached_property
    def row_gap_m(self) -> float:
        """How far apart neighbouring rays land on a level face, along the line of sight."""
        eye, point = self.support.eye, self.points[0].tolist()
        return self.pixel_m / max(0.2, abs(eye[2] - float(point[2])) / math.dist(eye, point))


@kernel
def _crown(
    points: Points, top_m: float, tolerance_m: float, eye_x: float, eye_y: float, eye_z: float, crown: Floats
) -> int:
    count, grazing = 0, False
    for index in range(len(points)):
        if abs(points[index, 2] - top_m) > tolerance_m:
            continue
        x, y = points[index, 0] - eye_x, points[index, 1] - eye_y
        if count == 0:
            # A ray that runs nearly along the layer would meet it anywhere.
            grazing = eye_z - top_m < 0.15 * math.sqrt(x * x + y * y)
        scale = 1.0 if grazing else (top_m - eye_z) / (points[index, 2] - eye_z)
        crown[count, 0], crown[count, 1] = eye_x + x * scale, eye_y + y * scale
        count += 1
    return count
