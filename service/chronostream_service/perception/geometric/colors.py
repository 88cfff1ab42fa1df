"""Colours as tint and brightness, so that light and paint can be told apart.

A tint is a colour with its brightness divided out: its angle is the hue and its length the saturation.
Shading and shadows leave it almost unchanged.
"""

import math

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask, RgbImage

DARK = 60.0
"""Below this brightness a hue is mostly noise, so tints fade."""
VIVID = 0.3
"""The least saturation of a paint whose hue can be trusted."""
PLAIN = 0.09
"""The most that the tint of one paint spreads."""
_SAME_TINT, _SAME_BRIGHTNESS = 0.14, 1.0
_SAME_HUE_RAD, _SAME_SATURATION = math.radians(12), 0.25


def colors_of(rgb: RgbImage) -> Floats:
    """3×H×W: the two parts of the tint, and the logarithm of the brightness."""
    red, green, blue = (channel.astype(np.float32) for channel in cv2.split(rgb))
    brightness = np.maximum(np.maximum(red, green), blue)
    scale = 1 / np.maximum(brightness, DARK)
    tint = (red - (green + blue) / 2) * scale, math.sqrt(0.75) * (green - blue) * scale
    return np.stack([*tint, np.log(brightness + DARK / 4)])


def saturation(colors: Floats) -> Floats:
    return np.asarray(np.sqrt(colors[0] * colors[0] + colors[1] * colors[1]))


def is_paint(color: Floats, tint_spread: Floats | float) -> Mask:
    """One vivid colour. The more saturated it is, the more noise spreads its tint."""
    vividness = saturation(color)
    return np.asarray((vividness > VIVID) & (tint_spread < np.maximum(0.75 * PLAIN, 0.16 * vividness)))


def color_gap(first: Floats, second: Floats) -> Floats:
    """Below 1, two colours could be one paint in different light."""
    gap = first - second
    by_tint = np.maximum(saturation(gap) / _SAME_TINT, np.abs(gap[2]) / _SAME_BRIGHTNESS)
    one, other = saturation(first), saturation(second)
    hue_rad = np.arctan2(
        first[0] * second[1] - first[1] * second[0], first[0] * second[0] + first[1] * second[1]
    )
    by_hue = np.maximum(np.abs(hue_rad) / _SAME_HUE_RAD, np.abs(one - other) / _SAME_SATURATION)
    return np.asarray(np.where(np.minimum(one, other) > VIVID, np.minimum(by_hue, by_tint), by_tint))
