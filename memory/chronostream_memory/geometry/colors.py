"""Everyday words for colours."""

import bisect
import colorsys

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Vec3, vec3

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


def lit_color(rgb: ArrayLike) -> Vec3:
    """The median tint of some pixels, as bright as their better-lit quarter."""
    pixels = np.asarray(rgb).reshape(-1, 3)
    colors = pixels[:: 1 + len(pixels) // _MOST_PIXELS].astype(np.float32)
    brightness = colors.max(axis=1, initial=1)
    tints, count = np.sort(colors.T / brightness), len(colors)
    return vec3((tints[:, count // 2] * np.sort(brightness)[count * 3 // 4]).tolist())
