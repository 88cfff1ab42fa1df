"""Everyday words for colours."""

import bisect
import colorsys

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.compiled import kernel

COLOR_NAMES = (
    *("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink"),
    *("brown", "white", "gray", "black"),
)

_HUE_ENDS_DEG = (14, 43, 72, 165, 197, 256, 312, 342, 361)
_HUE_NAMES = ("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "red")
_MOST_PIXELS = 512


def color_name(rgb: ArrayLike) -> str:
    """One of `COLOR_NAMES` for one 8-bit colour, or for the pixels (N×3) of one object.

    Pass the pixels where there are any: only their well-lit part tells brown from shaded orange, or
    gray from shaded white.
    """
    red, green, blue = rgb if isinstance(rgb, tuple) and isinstance(rgb[0], float) else lit_color(rgb)
    hue, saturation, value = colorsys.rgb_to_hsv(red / 255, green / 255, blue / 255)
    if value < 0.12 or (value < 0.25 and saturation < 0.45):
        return "black"
    if saturation < 0.2:
        return "white" if value > 0.68 else "gray"
    name = _HUE_NAMES[bisect.bisect_right(_HUE_ENDS_DEG, hue * 360)]
    if name == "orange" and (value < 0.42 or (value < 0.7 and saturation < 0.78) or saturation < 0.45):
        return "brown"
    if name == "red" and saturation < 0.5:
        return "pink" if value > 0.6 else "brown"
    return name


def lit_color(rgb: ArrayLike) -> tuple[float, float, float]:
    """The median tint of some pixels, as bright as their better-lit quarter."""
    pixels = np.asarray(rgb).reshape(-1, 3)
    table = _tints_and_brightness(np.array(pixels[:: 1 + len(pixels) // _MOST_PIXELS], np.float32, order="C"))
    table.sort()
    count = table.shape[1]
    red, green, blue = (table[:3, count // 2] * table[3, count * 3 // 4]).tolist()
    return red, green, blue


@kernel
def _tints_and_brightness(pixels: Floats) -> Floats:
    table = np.empty((4, len(pixels)), np.float32)
    for i in range(len(pixels)):
        table[3, i] = max(pixels[i, 0], pixels[i, 1], pixels[i, 2], np.float32(1))
        for channel in range(3):
            table[channel, i] = pixels[i, channel] / table[3, i]
    return table
