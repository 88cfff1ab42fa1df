"""Cuts a view into patches: stretches of one surface, one colour and one brightness.

A tint is a colour with its brightness divided out: a vector whose angle is the hue and whose length is the
saturation. Shading and shadows leave it almost unchanged.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, RgbImage
from chronostream_memory.geometry.compiled import kernel, subroutine
from chronostream_service.perception.geometric.supports import NO_DEPTH, RAISED, Support
from chronostream_service.perception.geometric.view import View

DARK = 60.0
"""Below this brightness a hue is mostly noise, so tints fade."""
_TINT_RANGE = 0.13
_BRIGHTNESS_RANGE = 0.2
_LEAST_PIXELS = 5
_RELIEF_M = 0.001
_FRINGE_PX = 3
"""How far a patch reaches into the blended pixels around it."""

_FREE, _DISSOLVED, _BARRED = 0, -1, -2


@dataclass(frozen=True)
class Patches:
    """Patch 0 stands for the pixels that are in none."""

    image: NDArray[np.int32]
    kinds: Ints
    colors: Floats
    """N×3: the tint's two parts, and the brightness."""
    counts: Floats
    rise_m: Floats
    depth_m: Floats
    bounds: Ints
    """N×4: first row, first column, last row, last column."""
    sizes: Ints
    """Its pixels in `image`, which are those of `counts` and its fringe."""


def find_patches(view: View, supports: list[Support], kinds: NDArray[np.int8], rise_m: DepthImage) -> Patches:
    rgb = view.rgb if view.rgb is not None else _relief(view, supports, kinds, rise_m)
    colors = np.empty((kinds.size, 3), np.float32)
    _colors(np.require(rgb, requirements=("C", "W")).reshape(-1), colors.reshape(-1))
    image = np.zeros(kinds.shape, np.int32)
    image[view.ignored] = _BARRED
    # A barred border spares the loops every test of bounds.
    image[[0, -1]] = image[:, [0, -1]] = _BARRED
    pixels = (image.reshape(-1), view.depth_m.reshape(-1), colors, kinds.shape[1], np.float32(view.step))
    table = np.empty((kinds.size // _LEAST_PIXELS + 2, 7), np.float32)
    table[0] = 0
    stack, reached_m = np.empty(kinds.size, np.uint32), np.empty(kinds.size, np.float32)
    first_few = np.empty(_LEAST_PIXELS, np.uint32)
    table = table[: _grow(*pixels, kinds.reshape(-1), rise_m.reshape(-1), stack, reached_m, first_few, table)]
    loose = np.flatnonzero((image == _FREE) | (image == _DISSOLVED))
    _claim_fringes(*pixels, table, loose, np.empty(len(loose), np.int32))
    bounds, sizes = np.zeros((len(table), 4), int), np.zeros(len(table), int)
    bounds[:, :2] = image.size
    _measure(image, bounds, sizes)
    kind, count, rise, depth = table[:, 3:].T
    return Patches(image, kind.astype(int), table[:, :3].copy(), count, rise, depth, bounds, sizes)


def _relief(view: View, supports: list[Support], kinds: NDArray[np.int8], rise_m: DepthImage) -> RgbImage:
    """Stands in for a missing picture: bright where the averaged depth lies above the top support."""
    window = (2 * round(view.intrinsics.fx / 150) + 3,) * 2
    least_m = np.maximum(_RELIEF_M, view.depth_m * (1.3 * supports[0].noise))
    in_plane = cv2.blur((kinds == 0).astype(np.float32), window)
    proud = ((cv2.blur(rise_m, window) > least_m * in_plane) & (kinds <= 0)) | (kinds == RAISED)
    return np.asarray(cv2.cvtColor(proud.view(np.uint8) * 100 + 100, cv2.COLOR_GRAY2RGB), np.uint8)


@kernel
def _measure(image: NDArray[np.int32], bounds: Ints, sizes: Ints) -> None:
    """Gives patch 0 the pixels that are in no other, and finds the bounds and sizes of the rest."""
    for row in range(image.shape[0]):
        line, start = image[row], 0
        for column in range(len(line)):
            line[column] = max(line[column], 0)
        for column in range(len(line)):
            label = line[start]
            if line[column] != label:
                bounds[label, 0], bounds[label, 1] = min(bounds[label, 0], row), min(bounds[label, 1], start)
                bounds[label, 2], bounds[label, 3] = row, max(bounds[label, 3], column - 1)
                sizes[label] += column - start
                start = column


@kernel
def _colors(rgb: RgbImage, colors: Floats) -> None:
    for pixel in range(len(rgb) // 3):
        red, green, blue = (
            np.float32(rgb[3 * pixel]),
            np.float32(rgb[3 * pixel + 1]),
            np.float32(rgb[3 * pixel + 2]),
        )
        brightness = max(red, green, blue)
        scale = np.float32(1) / max(brightness, np.float32(DARK))
        colors[3 * pixel] = (red - np.float32(0.5) * (green + blue)) * scale
        colors[3 * pixel + 1] = np.float32(math.sqrt(0.75)) * (green - blue) * scale
        colors[3 * pixel + 2] = brightness


@kernel
def _grow(
    image: Ints,
    depth_m: Floats,
    colors: Floats,
    width: int,
    step: np.float32,
    kinds: Ints,
    rise_m: Floats,
    stack: Ints,
    reached_m: Floats,
    first_few: Ints,
    table: Floats,
) -> int:
    """Floods from each even spot, and returns how many rows of `table` that fills.

    A row is a patch: colour (3), kind, pixels, mean rise, mean depth.
    A pixel is compared with the patch's mean and not with its neighbour, so no blurred edge leads across.
    """
    label = 1
    for seed in range(len(image)):
        if image[seed] != _FREE or depth_m[seed] == 0 or not _is_even(seed, depth_m, colors, width, step):
            continue
        kind, image[seed], stack[0], reached_m[0] = kinds[seed], label, seed, depth_m[seed]
        x = y = brightness = brightness_range = np.float32(0)
        sum_x = sum_y = sum_brightness = sum_rise = sum_depth = 0.0
        size, waiting = 0, np.uint32(1)
        while waiting:
            waiting = np.uint32(waiting - 1)
            pixel, z = stack[waiting], reached_m[waiting]
            sum_x, sum_y = sum_x + colors[pixel, 0], sum_y + colors[pixel, 1]
            sum_brightness += colors[pixel, 2]
            sum_rise, sum_depth = sum_rise + rise_m[pixel], sum_depth + z
            if size < _LEAST_PIXELS:
                first_few[size] = pixel
            size += 1
            if size < 16 or size & 15 == 0:
                x, y, brightness = (
                    np.float32(sum_x / size),
                    np.float32(sum_y / size),
                    np.float32(sum_brightness / size),
                )
                brightness_range = np.float32(_BRIGHTNESS_RANGE * max(sum_brightness / size, DARK))
            for offset in (-width, width, -1, 1):
                near = np.uint32(pixel + offset)
                if image[near] != _FREE:
                    continue
                # Colour alone leads through a hole, and the last depth that was read leads out of it.
                hole = kinds[near] == NO_DEPTH
                if (
                    (hole | ((kinds[near] == kind) & (abs(depth_m[near] - z) < step * z)))
                    & ((colors[near, 0] - x) ** 2 + (colors[near, 1] - y) ** 2 < np.float32(_TINT_RANGE**2))
                    & (abs(colors[near, 2] - brightness) < brightness_range)
                ):
                    image[near], stack[waiting], reached_m[waiting] = (
                        label,
                        near,
                        z if hole else depth_m[near],
                    )
                    waiting = np.uint32(waiting + 1)
        if size < _LEAST_PIXELS:
            for index in range(size):
                image[first_few[index]] = _DISSOLVED
            continue
        table[label, 0], table[label, 1], table[label, 2], table[label, 3] = x, y, brightness, kind
        table[label, 4], table[label, 5], table[label, 6] = size, sum_rise / size, sum_depth / size
        label += 1
    return label


@subroutine
def _is_even(pixel: int, depth_m: Floats, colors: Floats, width: int, step: np.float32) -> bool:
    z = depth_m[pixel]
    for near in (pixel + 1, pixel - 1, pixel + width, pixel - width):
        tint_gap = (colors[near, 0] - colors[pixel, 0]) ** 2 + (colors[near, 1] - colors[pixel, 1]) ** 2
        if abs(depth_m[near] - z) >= step * z or tint_gap > _TINT_RANGE**2:
            return False
    return True


@kernel
def _claim_fringes(
    image: Ints,
    depth_m: Floats,
    colors: Floats,
    width: int,
    step: np.float32,
    table: Floats,
    loose: Ints,
    claims: Ints,
) -> None:
    """Gives each loose pixel to the touching patch of the nearest colour, the surest pixels first."""
    count = len(loose)
    for turn in range(2 * _FRINGE_PX):
        for index in range(count):
            pixel = np.uint32(loose[index])
            best, z, claim = 0.25**2 if turn < _FRINGE_PX else 0.6**2, depth_m[pixel], np.int32(0)
            for offset in (1, -1, width, -width):
                near = np.uint32(pixel + offset)
                patch = image[near]
                if patch <= 0 or (z > 0 and abs(depth_m[near] - z) >= step * z):
                    continue
                gap = (colors[pixel, 0] - table[patch, 0]) ** 2 + (colors[pixel, 1] - table[patch, 1]) ** 2
                gap += ((colors[pixel, 2] - table[patch, 2]) / 512) ** 2
                if gap < best:
                    best, claim = gap, patch
            claims[index] = claim
        unclaimed = 0
        for index in range(count):
            if claims[index]:
                image[loose[index]] = claims[index]
            else:
                loose[unclaimed] = loose[index]
                unclaimed += 1
        count = unclaimed
