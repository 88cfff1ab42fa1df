"""Everyday words for colours."""

import bisect
import colorsys

import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import RgbImage, Vec3, vec3

COLOR_NAMES = (
    *("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink"),
    *("brown", "white", "gray", "black"),
)

_HUE_ENDS_DEG = (14, 43, 72, 165, 197, 256, 312, 342, 361)
_HUE_NAMES = ("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "red")
_MOST_PIXELS = 512
_DARK_CHROMA = 0.115  # A dark pixel's tint up to this is the sensor's noise, or the light's colour.
_WHITE_PERCENTILE, _CLIPPED = 98, 254
_MOST_GAIN = 1.2  # A scene's brightest part is not always white, so only a mild cast is believed.
_CASTS = ((0.8, 1.0, 1.3), (1.2, 1.0, 0.8), (1.0, 0.88, 1.0), (1.0, 1.12, 1.0))


def color_name(rgb: ArrayLike) -> str:
    """One of `COLOR_NAMES` for one 8-bit colour, or for the pixels (N×3) of one object.

    Pass the pixels where there are any: only their well-lit part tells brown from shaded orange, or
    gray from shaded white.
    """
    red, green, blue = rgb if isinstance(rgb, tuple) and isinstance(rgb[0], float) else lit_color(rgb)
    hue, saturation, value = colorsys.rgb_to_hsv(red / 255, green / 255, blue / 255)
    if value < 0.12 or (value < 0.25 and saturation * value < _DARK_CHROMA):
        return "black"
    if saturation < 0.2:
        return "white" if value > 0.68 else "gray"
    name = _HUE_NAMES[bisect.bisect_right(_HUE_ENDS_DEG, hue * 360)]
    if name == "orange" and (value < 0.42 or (value < 0.7 and saturation < 0.78) or saturation < 0.45):
        return "brown"
    if name == "red" and saturation < 0.5:
        return "pink" if value > 0.6 else "brown"
    return name


def color_in_light(pixels: RgbImage, picture: RgbImage) -> str:
    """As `color_name`, allowing for the light that the whole picture shows: its cast, and its glints."""
    samples = picture[::8, ::8].reshape(-1, 3)
    unclipped = samples[samples.max(axis=1) < _CLIPPED]
    white = np.percentile(unclipped, _WHITE_PERCENTILE, axis=0) + 1 if len(unclipped) else np.ones(3)
    balanced = np.minimum(pixels * np.minimum(white.max() / white, _MOST_GAIN), 255)
    # A black thing's better-lit quarter is all reflection.
    return "black" if color_name(np.median(balanced, axis=0)) == "black" else color_name(balanced)


def names_under_a_cast(rgb: Vec3) -> set[str]:
    """What something that shows this colour might be called, were the light's own tint taken away."""
    return {color_name(vec3(np.minimum(np.multiply(rgb, gains), 255).tolist())) for gains in _CASTS}


def lit_color(rgb: ArrayLike) -> Vec3:
    """The median tint of some pixels, as bright as their better-lit quarter."""
    pixels = np.asarray(rgb).reshape(-1, 3)
    colors = pixels[:: 1 + len(pixels) // _MOST_PIXELS].astype(np.float32)
    brightness = colors.max(axis=1, initial=1)
    tints, count = np.sort(colors.T / brightness), len(colors)
    return vec3((tints[:, count // 2] * np.sort(brightness)[count * 3 // 4]).tolist())
