"""A frame's depth, colour and `ignore` mask on one pixel grid, with the depth cleaned."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Mask, RgbImage
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import invert
from chronostream_memory.graph.inputs import Depth, Frame
from chronostream_service.perception.pixels import resized_mask

MOST_PIXELS = 1280 * 720
_STEEPEST_SLOPE = 4.0
"""Depth may change by this many pixel widths from one pixel to the next on one surface."""


@dataclass(frozen=True)
class View:
    """It looks through the colour camera, where there is one, because masks are in that camera's pixels."""

    depth_m: DepthImage
    rgb: RgbImage | None
    ignored: Mask
    unread: Mask
    """Where the sensor gave nothing. Any other pixel with no depth here had a reading, and a wrong one."""
    intrinsics: Intrinsics
    step: float
    """Neighbours on one surface differ in depth by less than this share of it."""
    picture: Intrinsics
    """Of the masks."""

    def halved(self) -> "View":
        """Every other row and column. Averages would blend what lies on the two sides of an edge."""
        depth_m = self.depth_m[::2, ::2].copy()
        ignored, unread = self.ignored[::2, ::2].copy(), self.unread[::2, ::2].copy()
        rgb = None if self.rgb is None else self.rgb[::2].take(np.arange(0, self.rgb.shape[1], 2), axis=1)
        lens, (height, width) = self.intrinsics, depth_m.shape
        half = Intrinsics(lens.fx / 2, lens.fy / 2, lens.cx / 2, lens.cy / 2, width, height)
        return View(depth_m, rgb, ignored, unread, half, self.step + _STEEPEST_SLOPE / lens.fx, self.picture)

    def rays(self) -> tuple[Floats, Floats]:
        """The camera's x in each column and its y in each row, at a depth of 1."""
        lens = self.intrinsics
        across, down = (
            (np.arange(lens.width) - lens.cx) / lens.fx,
            (np.arange(lens.height) - lens.cy) / lens.fy,
        )
        return across.astype(np.float32), down.astype(np.float32)


def view_of(frame: Frame, depth: Depth) -> View:
    rgb = frame.color.rgb if frame.color else None
    mask_shape = (depth.depth_m if rgb is None else rgb).shape[:2]
    depth_m, intrinsics = _registered(frame, depth)
    if rgb is not None and mask_shape != depth_m.shape:
        rgb = np.asarray(cv2.resize(rgb, depth_m.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)
    ignored = np.zeros(depth_m.shape, bool)
    if frame.ignore is not None:
        ignored |= resized_mask(frame.ignore, depth_m.shape)
        depth_m = depth_m * ~ignored
    unread = depth_m == 0
    noise = _noise_share(depth_m)
    step = _STEEPEST_SLOPE / intrinsics.fx + 3 * noise
    # Each pass costs a pixel of sharpness, so there are only as many as the noise needs.
    for _ in range(min(3, 1 + int(noise * intrinsics.fx * 1.5))):
        rough_m, depth_m = depth_m, depth_m.copy()
        _smooth(rough_m, np.float32(max(2.5 / intrinsics.fx, 7 * noise)), np.float32(2 * step), depth_m)
    return View(depth_m, rgb, ignored, unread, intrinsics, step, intrinsics.resized(*mask_shape[::-1]))


def _registered(frame: Frame, depth: Depth) -> tuple[DepthImage, Intrinsics]:
    """The depth as the colour camera would see it, no finer than either camera."""
    source = depth.intrinsics
    camera = frame.color.intrinsics if frame.color and frame.color.intrinsics else None
    full = camera or source
    scale = min(1.0, source.fx / full.fx, math.sqrt(MOST_PIXELS / (full.width * full.height)))
    target = full.resized(max(1, round(full.width * scale)), max(1, round(full.height * scale)))
    if camera and depth.world_from_camera is not None and frame.world_from_camera is not None:
        color_from_depth = invert(frame.world_from_camera) @ depth.world_from_camera
        if not np.allclose(color_from_depth, np.eye(4), atol=1e-4):
            moved = np.zeros((target.height, target.width), np.float32)
            _reproject(depth.depth_m, _lens(source), color_from_depth, _lens(target), moved)
            return moved, target
    if np.allclose(_lens(source), _lens(target)) and depth.depth_m.shape == (target.height, target.width):
        return depth.depth_m, source
    x, y = target.fx / source.fx, target.fy / source.fy
    warp = np.array([[x, 0, target.cx - x * source.cx], [0, y, target.cy - y * source.cy]])
    warped = cv2.warpAffine(depth.depth_m, warp, (target.width, target.height), flags=cv2.INTER_NEAREST)
    return np.asarray(warped, np.float32), target


def _lens(intrinsics: Intrinsics) -> Floats:
    return np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy], np.float64)


def _noise_share(depth_m: DepthImage) -> float:
    """The noise from pixel to pixel, as a share of the depth."""
    left, middle, right = (depth_m[::8, start : start - 2 or None : 4].copy() for start in range(3))
    valid = (left > 0) & (middle > 0) & (right > 0)
    if not valid.any():
        return 0.0
    bends = np.sort(np.abs(left + right - 2 * middle)[valid] / middle[valid])
    return float(bends[len(bends) // 2] + bends[(len(bends) - 1) // 2]) / 2 * 1.48 / math.sqrt(6)


@kernel
def _smooth(depth_m: DepthImage, bend: np.float32, span: np.float32, smooth: DepthImage) -> None:
    """Averages each pixel with those pairs of opposite neighbours that lie in line with it.

    Pairs leave slopes unbiased and edges sharp. A flying pixel has no pair in line, and is dropped.
    """
    height, width = depth_m.shape
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    for row in range(1, height - 1):
        above, level, below, out = depth_m[row - 1], depth_m[row], depth_m[row + 1], smooth[row]
        for left in range(width - 2):
            here = level[left + 1]
            total, count = here, one
            for first, second in (
                (level[left], level[left + 2]),
                (above[left + 1], below[left + 1]),
                (above[left], below[left + 2]),
                (above[left + 2], below[left]),
            ):
                in_line = (abs(first + second - two * here) < bend * here) & (
                    abs(first - second) < span * here
                )
                total += first + second if in_line else zero
                count += two if in_line else zero
            out[left + 1] = total / count if count > one else zero


@kernel
def _reproject(depth_m: DepthImage, source: Floats, pose: Floats, target: Floats, out: DepthImage) -> None:
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            z = depth_m[row, column]
            x, y = (column - source[2]) / source[0] * z, (row - source[3]) / source[1] * z
            ahead = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
            if z <= 0 or ahead < 0.01:
                continue
            u = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3]) / ahead * target[0] + target[
                2
            ]
            v = (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3]) / ahead * target[1] + target[
                3
            ]
            # A little wider than a pixel, so that a stretched surface does not crack.
            for i in range(max(0, round(v - 0.1)), min(out.shape[0], round(v + 0.1) + 1)):
                for j in range(max(0, round(u - 0.1)), min(out.shape[1], round(u + 0.1) + 1)):
                    if out[i, j] == 0 or ahead < out[i, j]:
                        out[i, j] = ahead
