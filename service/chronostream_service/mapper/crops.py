"""The picture of one object that an image-text model is shown."""

import math

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Mask, RgbImage
from chronostream_memory.graph.inputs import Detection

SIDE_PX = 224
MARGIN = 0.15
"""On each side, as a share of the object's length. More gives context, and lends it its neighbours' names."""

_ENLARGED_BLUR_PX = 0.7
_BEYOND_THE_PICTURE = (128, 128, 128)
_RIM_SHARE = 0.08  # Of a mask's side. JPEG smears colour this far in.
_PLAIN_SHARE, _PLAIN_TINT = 0.85, 0.085  # That share of a plain thing's pixels are this near its median tint.
_TOO_DARK = 25  # Anything this dark looks plain.
_MOST_SAMPLES = 1024
_GREY = 10  # Added to each channel, since the tint of a dark pixel is noise.


def mask_of(detection: Detection, shape: tuple[int, ...]) -> Mask:
    """At the picture's size, from its box if it has no mask."""
    if detection.mask is not None:
        return cv2.resize(detection.mask.astype(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
    x0, y0, x1, y1 = (max(0.0, side) for side in detection.box or (0, 0, 0, 0))
    mask = np.zeros(shape[:2], np.bool_)
    mask[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)] = True
    return mask


def crop(rgb: RgbImage, mask: Mask, roll_deg: float) -> RgbImage:
    """Square and upright, with the object in the middle. Its surroundings stay: fading them did not help."""
    hull = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    turn = cv2.getRotationMatrix2D((0, 0), roll_deg, 1.0)
    corners = hull.reshape(-1, 2) @ turn[:, :2].T
    low, high = corners.min(axis=0), corners.max(axis=0)
    zoom = SIDE_PX / ((1 + 2 * MARGIN) * (float(np.max(high - low)) + 1))
    warp = np.column_stack([zoom * turn[:, :2], (SIDE_PX - 1 - zoom * (low + high)) / 2])
    # Shrinking would alias, and enlarging would turn the sensor's noise into a texture.
    blur_px = _ENLARGED_BLUR_PX if zoom > 2 else 0.4 / zoom
    source = cv2.GaussianBlur(rgb, (0, 0), blur_px)
    size = SIDE_PX, SIDE_PX
    picture = cv2.warpAffine(source, warp, size, flags=cv2.INTER_CUBIC, borderValue=_BEYOND_THE_PICTURE)
    return np.asarray(picture, np.uint8)


def inner_pixels(rgb: RgbImage, mask: Mask) -> RgbImage:
    """A sample, away from the rim, which is blurred with what lies behind."""
    side_px = 1 + 2 * max(1, round(_RIM_SHARE * math.sqrt(np.count_nonzero(mask))))
    inner = cv2.erode(mask.view(np.uint8), np.ones((side_px, side_px), np.uint8)) > 0
    pixels: RgbImage = rgb[inner if inner.any() else mask]
    return pixels[:: 1 + len(pixels) // _MOST_SAMPLES]


def is_plain(pixels: RgbImage) -> bool:
    """Whether they are of one colour, however shaded."""
    samples = pixels.astype(np.float32) + _GREY
    tints = samples / samples.sum(axis=1, keepdims=True)
    gaps = np.abs(tints - np.median(tints, axis=0)).sum(axis=1)
    return bool(np.mean(gaps < _PLAIN_TINT) >= _PLAIN_SHARE and np.median(pixels.max(axis=1)) > _TOO_DARK)
