"""Masks and boxes."""

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Mask
from chronostream_memory.geometry.masks import bounds
from chronostream_memory.graph.inputs import PixelBox


def resized_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """The same view at the size of an image of `shape`."""
    if mask.shape == shape[:2]:
        return mask
    size = (shape[1], shape[0])
    return np.asarray(cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT), bool)


def box_of(mask: Mask) -> PixelBox:
    left, top, right, bottom = map(float, bounds(mask))
    return left, top, right, bottom


def box_overlap(first: PixelBox, second: PixelBox) -> float:
    """Intersection over union."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return width * height / (areas - width * height)
