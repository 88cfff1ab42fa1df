"""A set of pixels with their points, measured in a level frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_service.perception.geometric.colors import is_paint, saturation
from chronostream_service.perception.geometric.fits import Outline
from chronostream_service.perception.geometric.foreground import LOW_M, Cue
from chronostream_service.perception.geometric.view import View

_MOST_POINTS, _FEW_POINTS = 600, 64


@dataclass(frozen=True)
class Cloud:
    """A view's pixels in reading order, in a frame with z up and the camera at its origin."""

    view: View
    points: Points
    normals: Floats
    depth_m: Floats
    """0 where there is no reading to trust."""
    noise_m: Floats
    cues: Ints
    levels_m: list[float]
    """The heights of the level surfaces in view."""

    def places(self, pixels: Ints) -> Ints:
        """N×2 rows and columns."""
        return self._places.take(pixels, axis=0)

    @cached_property
    def _places(self) -> Ints:
        return np.ascontiguousarray(np.indices(self.view.depth_m.shape, np.int32).reshape(2, -1).T)

    def solidity(self, pixels: Ints) -> float:
        """The share of their convex hull, in the picture, that some pixels fill."""
        hull = cv2.convexHull(self.places(pixels))
        return len(pixels) / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1)


class Piece:
    """Whatever is in metres needs `is_measured`."""

    def __init__(self, pixels: Ints, cloud: Cloud) -> None:
        self.pixels, self.cloud = pixels, cloud
        cues, is_read = cloud.cues.take(pixels), cloud.depth_m.take(pixels) > 0
        self.shares: list[float] = (np.bincount(cues, minlength=len(Cue)) / max(len(pixels), 1)).tolist()
        """Of its pixels, by cue."""
        self.is_table = self.shares[Cue.TOP] > 0
        read, solid = pixels[is_read], pixels[is_read & (cues == Cue.SOLID.value)]
        self.is_measured = len(read) >= max(8, min(40, 0.15 * len(pixels)))
        # Round a solid, a reading that lies in the surface behind is depth that has missed its outline.
        read = solid if 2 * len(solid) > len(read) else read
        self._stride = 1 + len(read) // _MOST_POINTS
        if self.is_measured:
            self._measure(read[:: self._stride])

    def _measure(self, sample: Ints) -> None:
        cloud, depths_m = self.cloud, self.cloud.depth_m[sample]
        near_m, far_m = np.sort(depths_m)[[len(sample) // 8, -1 - len(sample) // 8]].tolist()
        depth_m = (near_m + far_m) / 2
        # A few have the depth of something well behind it, or in front.
        sample = sample[np.abs(depths_m - depth_m) < 1.5 * (far_m - near_m) + 0.02 * far_m]
        self.points, self.few_pixels = (
            cloud.points.take(sample, axis=0),
            sample[:: 1 + len(sample) // _FEW_POINTS],
        )
        self.few_points, self.few_normals = (
            each.take(self.few_pixels, axis=0) for each in (cloud.points, cloud.normals)
        )
        self.pixel_m = depth_m / cloud.view.intrinsics.fx
        self.noise_m = 0.4 * float(cloud.noise_m[sample].sum()) / len(sample)
        """Of a height, after smoothing."""
        self.tolerance_m = 0.0015 + max(2.5 * self.noise_m, 0.6 * self.pixel_m)
        """Heights on one level face stay within this of their middle."""
        self.slack_m = 2 * self.tolerance_m + self.pixel_m
        """How far two measures of one length may differ."""
        self._heights_m = heights_m = np.sort(self.points[:, 2])
        start = int(heights_m.searchsorted(heights_m[-1 - len(sample) // 50] - 1.5 * self.tolerance_m))
        self.top_m: float = heights_m.item((start + len(sample)) // 2)
        """The middle of its highest layer, so that noise does not add to it."""
        self.bottom_m: float = heights_m.item(len(sample) // 50)
        self.middle_m: float = heights_m.item(len(sample) // 2)
        self.height_m = self.top_m - self.bottom_m
        below_m = [each for each in cloud.levels_m if each < self.bottom_m + LOW_M]
        self.support_m = max(below_m, default=self.bottom_m)
        """The height of the nearest level surface below it, or else of its own bottom."""
        self.is_standing = bool(below_m) and self.bottom_m - self.support_m < LOW_M + self.slack_m
        self.is_low = bool(below_m) and self.top_m - self.support_m < LOW_M + self.tolerance_m
        self.footprint = Outline(self.points)
        self.size_m = max(self.footprint.length_m, self.height_m)

    def joined(self, other: "Piece") -> "Piece":
        return Piece(np.concatenate([self.pixels, other.pixels]), self.cloud)

    def part(self, chosen: Mask) -> "Piece":
        return Piece(self.pixels[chosen], self.cloud)

    @cached_property
    def places(self) -> Ints:
        return self.cloud.places(self.pixels)

    @cached_property
    def thickness_px(self) -> float:
        """The width of the largest disc that fits in its silhouette."""
        top, left, height, width = cv2.boundingRect(self.places)
        silhouette = np.zeros((height + 2, width + 2), np.uint8)
        silhouette[self.places[:, 0] + 1 - top, self.places[:, 1] + 1 - left] = 1
        return 2 * float(cv2.distanceTransform(silhouette, cv2.DIST_L2, 3).max()) - 0.5

    @property
    def thickness_m(self) -> float:
        return float(self.thickness_px * self.pixel_m)

    @property
    def is_cut_off(self) -> bool:
        """By the edge of the picture."""
        (top, left, height, width), lens = cv2.boundingRect(self.places), self.cloud.view.intrinsics
        return min(top, left, lens.height - top - height, lens.width - left - width) <= 2

    @cached_property
    def _colors(self) -> Floats:
        """In a small piece, without the blended pixels along its outline."""
        some = self.pixels[:: 1 + len(self.pixels) // 200]
        if len(self.pixels) < 2000:
            some = some[self.cloud.view.even.take(some).argsort()[len(some) // 2 :]]
        return self.cloud.view.colors.reshape(3, -1).take(some, axis=1)

    @cached_property
    def color(self) -> Floats:
        return np.sort(self._colors)[:, self._colors.shape[1] // 2]

    @cached_property
    def tint_spread(self) -> float:
        """How far from its middle tint most of it stays."""
        return float(np.sort(saturation(self._colors - self.color[:, None]))[self._colors.shape[1] * 7 // 10])

    @cached_property
    def is_painted(self) -> bool:
        return bool(is_paint(self.color, self.tint_spread))

    def on_top(self, points: Points) -> Floats:
        """Where the rays of some points meet its highest layer: x and y that depth noise does not fray."""
        # A ray that runs nearly along the layer would meet it anywhere.
        is_grazing = -self.top_m < 0.15 * math.hypot(*self.footprint.center) + 2 * self.tolerance_m
        return points[:, :2] if is_grazing else points[:, :2] * (self.top_m / points[:, 2:])

    @cached_property
    def crown(self) -> Floats:
        return self.on_top(self.points[np.abs(self.points[:, 2] - self.top_m) <= self.tolerance_m])

    @cached_property
    def top(self) -> Outline:
        return Outline(self.crown)

    @property
    def top_pixel_m2(self) -> float:
        """How much of its top one pixel sees."""
        return float(
            self.pixel_m**2 / max(0.2, abs(self.top_m) / math.hypot(*self.footprint.center, self.top_m, 1e-6))
        )

    @cached_property
    def has_lid(self) -> bool:
        """Its highest layer is a face and no mere edge: it outweighs the next, and fills its outline."""
        limits_m = [self.top_m + side * self.tolerance_m for side in (-3, -1, 1)]
        low, middle, high = self._heights_m.searchsorted(limits_m).tolist()
        area_m2 = (high - middle) * self._stride * self.top_pixel_m2
        return bool(
            high - middle > 1.7 * (middle - low) and area_m2 > 0.4 * self.top.length_m * self.top.width_m
        )

    @property
    def is_body(self) -> bool:
        return self.height_m > LOW_M and self.has_lid
