"""The shape of the depth: its noise, points and normals, and where it steps or folds inwards."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_service.perception.geometric.images import dilated, masked_mean

_STEP_PX = 3.0
"""A change of depth of this many pixel widths, beyond the slope and the noise, is a full step."""
_STEEPEST_PX = 12.0
"""No surface that returns depth falls away faster, in pixel widths a pixel."""
_CREASE = math.sin(math.radians(28))
"""A point that lies this steeply in front of a neighbour's tangent plane makes a full crease."""
_NOISE_LEVELS_PX = (0.2, 0.5, 0.9, 1.4, 2.0)
"""At each of these, in pixel widths, normals are averaged one pixel farther."""
_LEAST_NOISE_SHARE = 2e-4


@dataclass(frozen=True)
class Relief:
    depth_m: DepthImage
    """Smoothed, and without flying pixels."""
    noise_m: DepthImage
    """The standard deviation of each reading."""
    normals: Floats
    """3×H×W in the camera's frame, towards the camera."""
    lens: Intrinsics
    reach_px: int
    """How far each normal is averaged."""

    def points(self) -> Floats:
        """3×H×W in the camera's frame."""
        across, down = _rays(self.lens)
        return np.stack([across * self.depth_m, down * self.depth_m, self.depth_m])

    def filled(self, holes: Ints, sources: Ints) -> "Relief":
        """With readings copied into some pixels. A copy is as unsure as a gentle slope makes it."""
        depth_m, noise_m, normals = self.depth_m.copy(), self.noise_m.copy(), self.normals.copy()
        depth_m.put(holes, depth_m.take(sources))
        noise_m.put(holes, noise_m.take(sources) + 0.7 * depth_m.take(sources) / self.lens.fx)
        normals.reshape(3, -1)[:, holes] = normals.reshape(3, -1).take(sources, axis=1)
        return replace(self, depth_m=depth_m, noise_m=noise_m, normals=normals)

    def cuts(self, axis: int) -> tuple[Floats, Floats]:
        """From 0 to 1, between each pixel and the next: a step, and a step or an inward crease."""
        step = np.minimum(steps_along(self.depth_m, self.noise_m, self.lens, axis), 1)
        reach_px = max(2, self.reach_px)
        (start, end), (first, last) = (
            [np.roll(image, shift, axis + 1) for shift in (reach_px, -1 - reach_px)]
            for image in (self.points(), self.normals)
        )
        chord = end - start
        rise_m = np.maximum(_dot(chord, first), -_dot(chord, last))
        # A crease that is measured across a step is that step, seen from a distance.
        known = (start[2] > 0) & (end[2] > 0) & (dilated(step, reach_px, axis) < 1)
        crease = known * rise_m / (_CREASE * np.sqrt(_dot(chord, chord)) + 1e-9)
        return step, np.clip(crease, np.maximum(step, 0.8 * dilated(step, 1, axis)), 1)


def relief_of(depth_m: DepthImage, lens: Intrinsics) -> Relief:
    """It works on inverse depth, which is linear across a plane, so that averages leave slopes unbiased."""
    noise_m, measured = _noise_m(depth_m), depth_m > 0
    steps = [steps_along(depth_m, noise_m, lens, axis) > 1 for axis in (0, 1)]
    for axis, step in enumerate(steps):
        is_between = (np.roll(depth_m, 1, axis) > depth_m) != (np.roll(depth_m, -1, axis) > depth_m)
        measured &= ~(step & np.roll(step, 1, axis) & is_between)
    inverse = measured / np.maximum(depth_m, 1e-6)
    noise_px = float(np.median((noise_m * inverse)[measured][::64])) * lens.fx if measured.any() else 0.0
    reach_px = 1 + int(np.searchsorted(_NOISE_LEVELS_PX, noise_px))

    def slope(axis: int) -> Floats:
        joined = (measured & np.roll(measured, -1, axis) & ~steps[axis]).astype(np.float32)
        change, window = (np.roll(inverse, -1, axis) - inverse) * joined, (2 * reach_px + 1,) * 2
        total, count = (cv2.blur(each + np.roll(each, 1, axis), window) for each in (change, joined))
        return np.asarray(total / np.maximum(count, 1e-4))

    (across, down), x, y = _rays(lens), slope(1) * lens.fx, slope(0) * lens.fy
    mean = masked_mean(inverse, measured, 3)
    normals = np.stack([x, y, mean - x * across - y * down])
    normals /= -np.sqrt(_dot(normals, normals)) - 1e-9
    smooth_m = 1 / np.maximum(mean, 1e-6)
    smooth_m = np.where(np.abs(smooth_m - depth_m) < 2.5 * noise_m, smooth_m, depth_m) * measured
    return Relief(np.asarray(smooth_m, np.float32), noise_m, normals, lens, reach_px)


def steps_along(depth_m: DepthImage, noise_m: DepthImage, lens: Intrinsics, axis: int) -> Floats:
    """Between each pixel and the next: 1 or more where one surface ends in front of another."""
    following_m, pixel_m = np.roll(depth_m, -1, axis), depth_m / np.float32(lens.fx)
    change_m = np.abs(following_m - depth_m) * ((depth_m > 0) & (following_m > 0))
    slope_m = np.minimum(np.roll(change_m, 1, axis), np.roll(change_m, -1, axis))
    excess_m = change_m - np.minimum(slope_m, _STEEPEST_PX * pixel_m)
    return np.asarray(np.maximum(excess_m, 0) / (_STEP_PX * pixel_m + 4 * noise_m + 1e-6))


def _rays(lens: Intrinsics) -> tuple[Floats, Floats]:
    """The camera's x in each column and its y in each row, at a depth of 1."""
    across, down = (np.arange(lens.width) - lens.cx) / lens.fx, (np.arange(lens.height) - lens.cy) / lens.fy
    return across.astype(np.float32), down.astype(np.float32)[:, None]


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("kij,kij->ij", first, second))


def _noise_m(depth_m: DepthImage) -> DepthImage:
    """A power of the depth, fitted to the near and the far half of the picture.

    It is measured three pixels apart, since most cameras smooth their depth and neighbours err alike.
    """
    left, middle, right = (depth_m[::4, start : start - 6 or None : 3] for start in (0, 3, 6))
    read = (left > 0) & (middle > 0) & (right > 0) if depth_m.shape[1] > 6 else np.zeros(0, bool)
    if read.sum() < 8:
        return depth_m * np.float32(_LEAST_NOISE_SHARE)
    depths_m = middle[read]
    bends_m = np.abs(1 / left[read] + 1 / right[read] - 2 / depths_m) * depths_m**2
    halves = np.argsort(depths_m)[: len(depths_m) // 2 * 2].reshape(2, -1)
    near_m, far_m = np.median(depths_m[halves], axis=1)
    near, far = np.median(bends_m[halves], axis=1) * 1.48 / math.sqrt(6) + _LEAST_NOISE_SHARE * near_m
    power = np.clip(math.log(far / near) / math.log(far_m / near_m + 1e-3), 1, 2)
    return np.asarray(near * (depth_m / near_m) ** np.float32(power), np.float32)
