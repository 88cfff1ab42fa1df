"""OpenCV's picture operations, for masks too and with types."""

from functools import cached_property
from typing import Any, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask

Image = TypeVar("Image", bound=NDArray[Any])


def dilated(image: Image, radius_px: int, axis: int | None = None) -> Image:
    return _morphed(image, cv2.MORPH_DILATE, radius_px, axis)


def eroded(image: Image, radius_px: int) -> Image:
    return _morphed(image, cv2.MORPH_ERODE, radius_px)


def opened(image: Image, radius_px: int) -> Image:
    return _morphed(image, cv2.MORPH_OPEN, radius_px)


def closed(image: Image, radius_px: int) -> Image:
    return _morphed(image, cv2.MORPH_CLOSE, radius_px)


def resized(image: Image, shape: tuple[int, ...], interpolation: int) -> Image:
    return cast(Image, cv2.resize(image, (shape[1], shape[0]), interpolation=interpolation))


def nearest(mask: Mask) -> Ints:
    """For each pixel, the flat index of the nearest one in a mask, which must not be empty."""
    outside = (~mask).view(np.uint8)
    ranks = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return np.flatnonzero(mask).take(np.asarray(ranks, np.intp) - 1)


def masked_mean(image: Floats, mask: Mask, window_px: int) -> Floats:
    """The mean of the masked pixels round each pixel, or 0 where there are none."""
    weights, window = mask.astype(np.float32), (window_px, window_px)
    return np.asarray(cv2.blur(image * weights, window) / np.maximum(cv2.blur(weights, window), 1e-4))


class Blobs:
    """The connected parts of a mask. Blob 0 is everything else, and has no size."""

    def __init__(self, mask: Mask) -> None:
        count, numbers = cv2.connectedComponents(mask.view(np.uint8))
        self.numbers, self._pixels = np.asarray(numbers, np.int32), np.flatnonzero(mask)
        self._owners = self.numbers.take(self._pixels).astype(np.intp)
        self.sizes = np.bincount(self._owners, minlength=count)

    @cached_property
    def bounds(self) -> Ints:
        """2×2×N: the first and the last, row and column."""
        bounds = np.zeros((2, 2, len(self.sizes)), np.intp)
        bounds[0, :, 1:] = self.numbers.size
        for axis, places in enumerate(np.divmod(self._pixels, self.numbers.shape[1])):
            np.minimum.at(bounds[0, axis], self._owners, places)
            np.maximum.at(bounds[1, axis], self._owners, places)
        return bounds

    def window(self, blob: int, margin_px: int = 0) -> tuple[slice, ...]:
        return tuple(slice(max(0, a - margin_px), b + 1 + margin_px) for a, b in self.bounds[..., blob].T)

    def sum(self, image: NDArray[Any]) -> Floats:
        return np.bincount(self._owners, image.take(self._pixels), len(self.sizes)).astype(float)

    def mask(self, chosen: Mask) -> Mask:
        mask = np.zeros(self.numbers.shape, bool)
        mask.put(self._pixels, chosen.take(self._owners))
        return mask


def _morphed(image: Image, operation: int, radius_px: int, axis: int | None = None) -> Image:
    kernel = np.ones([2 * radius_px + 1 if axis in (None, each) else 1 for each in (0, 1)], np.uint8)
    source = image.view(np.uint8) if image.dtype == bool else image
    return cast(Image, cv2.morphologyEx(source, operation, kernel).view(image.dtype))
