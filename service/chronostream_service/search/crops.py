"""Retained pictures, and the parts of them that show one thing."""

import math
from collections.abc import Collection
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.inputs import PixelBox
from chronostream_memory.graph.model import Glimpse
from chronostream_service.decoding.inputs import decode_picture
from chronostream_service.history.frames import Frames
from chronostream_service.reasoning.focus import area
from chronostream_service.reasoning.pictures import in_pixels

MAX_SIDE_PX = 1280
QUAD_SIDE_PX = 224
_GREY = 128
WHOLE: PixelBox = (0.0, 0.0, 1.0, 1.0)


class Window(NamedTuple):
    frame: int
    box: PixelBox = WHOLE
    """As fractions of the picture's width and height."""

    def of(self, rgb: RgbImage, margin: float = 0.0) -> RgbImage:
        """`margin` is for each side, as a share of the longer one."""
        x0, y0, x1, y1 = in_pixels(self.box, rgb)
        margin_px = round(margin * max(x1 - x0, y1 - y0))
        return rgb[max(0, y0 - margin_px) : y1 + margin_px, max(0, x0 - margin_px) : x1 + margin_px]


class Quad(NamedTuple):
    """A rectangle of the world, as one picture shows it."""

    frame: int
    corners: tuple[float, ...]
    """x and y of each, clockwise from its top left, as fractions of the picture's width and height."""
    proportions: float
    """Its width over its height."""

    @property
    def area(self) -> float:
        return float(cv2.contourArea(np.reshape(self.corners, (4, 2)).astype(np.float32)))

    def of(self, rgb: RgbImage) -> RgbImage:
        """Seen square on, in the middle of a grey square."""
        source = np.reshape(self.corners, (4, 2)) * rgb.shape[1::-1] - 0.5
        long_px = max(round(math.sqrt(self.area * rgb.shape[0] * rgb.shape[1])), QUAD_SIDE_PX)
        width, height = (
            max(1, round(long_px * min(1, each))) for each in (self.proportions, 1 / self.proportions)
        )
        target = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
        warp = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
        square = np.full((long_px, long_px, 3), _GREY, np.uint8)
        left, top = (long_px - width) // 2, (long_px - height) // 2
        square[top : top + height, left : left + width] = cv2.warpPerspective(
            rgb, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        return square


def read_rgb(frames: Frames, number: int) -> NDArray[np.uint8] | None:
    """As stored, which is how masks and poses describe it: a browser would turn it by its EXIF. Blocks."""
    if (picture := frames.pictures([number])[0]) is None:
        return None
    rgb = decode_picture(picture, "color.data", cv2.IMREAD_COLOR_RGB)
    if (scale := MAX_SIDE_PX / max(rgb.shape)) >= 1:
        return rgb
    size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def best_crops(past: Past, retained: Collection[int]) -> dict[str, Window]:
    """By object: its place in the retained keyframe that shows it best."""
    owners = {id: thing.id for thing in past.now.objects.values() for id in (*thing.aliases, thing.id)}
    best: dict[str, tuple[float, Window]] = {}
    for keyframe in past.keyframes():
        if keyframe.number is not None and keyframe.number in retained:
            for glimpse in keyframe.glimpses:
                if id := owners.get(glimpse.object or ""):
                    rated = clarity(glimpse), Window(keyframe.number, glimpse.box)
                    best[id] = max(best.get(id, rated), rated)
    return {id: crop for id, (_, crop) in best.items()}


def clarity(glimpse: Glimpse) -> float:
    """Large, sure, and not cut off by the picture's edge."""
    return area(glimpse) * (glimpse.score or 1.0) / 4.0 ** cut_sides(glimpse.box)


def cut_sides(box: PixelBox) -> int:
    return sum(not 0.01 < edge < 0.99 for edge in box)
