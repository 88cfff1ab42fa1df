"""A frame's depth, colour and `ignore` mask on one small pixel grid, and the way back to masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, RgbImage
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.geometry.sparse_depth import densified
from chronostream_memory.graph.inputs import Depth, Frame
from chronostream_service.perception.geometric.colors import colors_of
from chronostream_service.perception.geometric.images import closed, dilated, eroded, resized
from chronostream_service.perception.pixels import resized_mask

_MOST_PIXELS = 110_000
"""A larger picture is shrunk by a whole factor: VGA to 320×240. Depth is seldom sharper than that."""
_EVEN_TINT, _GRADUAL = 0.18, 0.14
_LEVELS_A_PIXEL = 24.0
"""A step of one pixel in the view counts for as much as this difference in colour, summed over channels."""
_EDGE_SHARE = 0.01
"""Readings that spread by more than this share of their depth lie on two surfaces, and are not averaged."""


@dataclass(frozen=True)
class View:
    """It looks through the colour camera, where there is one, because masks are in that camera's pixels."""

    depth_m: DepthImage
    rgb: RgbImage
    """Plain gray where the frame has no colour."""
    colors: Floats
    """3×H×W: see `colors_of`."""
    even: Floats
    """From 1 down to 0 on the edges between tints, where blur and JPEG blend colours."""
    gradual: Mask
    """Off every edge, of tint or of brightness."""
    ignored: Mask
    intrinsics: Intrinsics
    picture: Intrinsics
    """Of the masks."""


def view_of(frame: Frame, depth: Depth) -> View:
    own_lens = frame.color.intrinsics if frame.color else None
    depth_m, lens = _registered(frame, depth, own_lens) if own_lens else (depth.depth_m, depth.intrinsics)
    depth_m, reach_px = densified(depth_m)
    factor = max(math.ceil(math.sqrt(depth_m.size / _MOST_PIXELS)), reach_px // 2)
    small = lens.resized(max(1, lens.width // factor), max(1, lens.height // factor))
    shape = small.height, small.width
    ignored = np.zeros(shape, bool)
    if frame.ignore is not None:
        ignored = resized(frame.ignore.astype(np.float32), shape, cv2.INTER_AREA) > 0
    if frame.color:
        rgb = resized(frame.color.rgb, shape, cv2.INTER_AREA)
        picture = lens.resized(*frame.color.rgb.shape[1::-1])
    else:
        rgb, picture = np.full((*shape, 3), 128, np.uint8), lens
    colors = colors_of(rgb)
    x, y, light = (dilated(each, 1) - eroded(each, 1) for each in colors)
    even, gradual = 1 / (1 + ((x + y) / _EVEN_TINT) ** 4), x + y + light < _GRADUAL
    return View(_shrunk(depth_m, shape) * ~ignored, rgb, colors, even, gradual, ignored, small, picture)


def masks_of(things: Sequence[Ints], view: View, frame: Frame) -> list[Mask]:
    """From flat indices of the view's pixels. The picture's own colours say where a coarse outline runs."""
    coarse, shape = np.zeros(view.depth_m.shape, np.uint16), (view.picture.height, view.picture.width)
    for number, pixels in enumerate(things, 1):
        coarse.put(pixels, number)
    owners = resized(coarse, shape, cv2.INTER_NEAREST_EXACT)
    if frame.color and things and shape[0] > len(coarse):
        outlines = resized_mask(dilated(coarse, 1) != eroded(coarse, 1), shape)
        rows, columns = np.divmod(np.flatnonzero(outlines), shape[1])
        owners[rows, columns] = coarse.take(_likest(view, frame.color.rgb[rows, columns], rows, columns))
    if frame.ignore is not None:
        owners = owners * ~resized_mask(frame.ignore, shape)
    return [owners == number for number in range(1, len(things) + 1)]


def _likest(view: View, rgb: Ints, rows: Ints, columns: Ints) -> Ints:
    """Of the four pixels of the view round each pixel of the picture, the nearest in place and in colour."""
    lens, picture = view.intrinsics, view.picture
    y = np.clip((rows + 0.5) * lens.height / picture.height - 0.5, 0, lens.height - 1)
    x = np.clip((columns + 0.5) * lens.width / picture.width - 0.5, 0, lens.width - 1)
    ys = np.array([np.floor(y), np.floor(y), np.ceil(y), np.ceil(y)])
    xs = np.array([np.floor(x), np.ceil(x), np.floor(x), np.ceil(x)])
    corners = (ys * lens.width + xs).astype(int)
    red, green, blue = np.abs(view.rgb.reshape(-1, 3).take(corners, axis=0) - rgb.astype(np.int16)).T
    gaps = (red + green + blue).T + _LEVELS_A_PIXEL * (abs(y - ys) + abs(x - xs))
    return np.asarray(corners[gaps.argmin(axis=0), np.arange(len(rows))])


def _registered(frame: Frame, depth: Depth, camera: Intrinsics) -> tuple[DepthImage, Intrinsics]:
    """The depth as the colour camera would see it, no finer than either camera."""
    source = depth.intrinsics
    scale = min(1.0, source.fx / camera.fx)
    lens = camera.resized(max(1, round(camera.width * scale)), max(1, round(camera.height * scale)))
    if depth.world_from_camera is not None and frame.world_from_camera is not None:
        color_from_depth = invert(frame.world_from_camera) @ depth.world_from_camera
        if not np.allclose(color_from_depth, np.eye(4), atol=1e-4):
            rows, columns = depth.depth_m.nonzero()
            points = source.unproject(columns, rows, depth.depth_m[rows, columns])
            return _rendered(transform(color_from_depth, points), lens), lens
    if lens == source:
        return depth.depth_m, source
    x, y = lens.fx / source.fx, lens.fy / source.fy
    warp = np.array([[x, 0, lens.cx - x * source.cx], [0, y, lens.cy - y * source.cy]])
    warped = cv2.warpAffine(depth.depth_m, warp, (lens.width, lens.height), flags=cv2.INTER_NEAREST)
    return np.asarray(warped, np.float32), lens


def _rendered(points: Floats, lens: Intrinsics) -> DepthImage:
    columns, rows = np.rint(lens.project(points)).T
    seen = (points[:, 2] > 0) & (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
    depth_m = np.full(lens.height * lens.width, np.inf, np.float32)
    pixels = (rows * lens.width + columns)[seen].astype(int)
    np.minimum.at(depth_m, pixels, points[seen, 2].astype(np.float32))
    return np.nan_to_num(depth_m, posinf=0).reshape(lens.height, lens.width)


def _shrunk(depth_m: DepthImage, shape: tuple[int, int]) -> DepthImage:
    """With its cracks filled: depth that was reprojected from a coarser camera is full of them."""
    if depth_m.shape != shape:
        read, total, squares = (
            resized(each, shape, cv2.INTER_AREA)
            for each in ((depth_m > 0).astype(np.float32), depth_m, depth_m * depth_m)
        )
        mean_m = total / np.maximum(read, 1e-6)
        on_edge = squares > read * mean_m * mean_m * (1 + _EDGE_SHARE**2)
        depth_m = np.where(on_edge, resized(depth_m, shape, cv2.INTER_NEAREST), mean_m)
    filling_m = closed(depth_m, 1)
    # Between two surfaces a crack stays open, since either could own it.
    smooth = dilated(depth_m, 1) - eroded(np.where(depth_m > 0, depth_m, np.inf), 1) < 0.05 * filling_m
    return np.where((depth_m == 0) & smooth, filling_m, depth_m)
