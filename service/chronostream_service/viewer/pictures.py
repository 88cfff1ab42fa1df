"""A retained picture as the page shows it, the outlines of its masks, and an object's crop."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_client.wire.base import Reply
from chronostream_memory.graph.inputs import PixelBox
from chronostream_memory.graph.model import Glimpse, Object
from chronostream_service.decoding.inputs import decode_picture
from chronostream_service.history.frames import Frames, RetainedDetection, RetainedKeyframe
from chronostream_service.history.past import StoredPast
from chronostream_service.reasoning.focus import area
from chronostream_service.reasoning.pictures import in_pixels

MAX_SIDE_PX = 1280
MAX_RINGS = 16
CROP_MARGIN = 0.2
"""On each side, as a share of the object's longer side."""


class Outline(Reply):
    """One detection. Its rings' corners are fractions of the picture's width and height."""

    label: str
    object: str | None
    rings: list[list[tuple[float, float]]]


def read_rgb(frames: Frames, number: int) -> NDArray[np.uint8] | None:
    """As stored, which is how masks and poses describe it: a browser would turn it by its EXIF. Blocks."""
    if (picture := frames.pictures([number])[0]) is None:
        return None
    rgb = decode_picture(picture, "color.data", cv2.IMREAD_COLOR_RGB)
    if (scale := MAX_SIDE_PX / max(rgb.shape)) >= 1:
        return rgb
    size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def outlines(keyframe: RetainedKeyframe) -> Iterator[Outline]:
    # Glimpses are in the order of the detections, less those that have no place in the picture.
    placed = (found for found in keyframe.detections if found.box or any(found.mask_bits))
    for glimpse in keyframe.summary.glimpses if keyframe.summary else ():
        found = next((found for found in placed if found.label == glimpse.label), None)
        yield Outline(label=glimpse.label, object=glimpse.object, rings=_rings(found, glimpse.box))


def _rings(found: RetainedDetection | None, box: PixelBox) -> list[list[tuple[float, float]]]:
    if found is None or (mask := found.mask) is None:
        x0, y0, x1, y1 = box
        return [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:MAX_RINGS]
    corners = (cv2.approxPolyDP(contour, max(mask.shape) / 400, True)[:, 0] for contour in largest)
    return [((ring + 0.5) / mask.shape[::-1]).round(4).tolist() for ring in corners]


def crop(past: StoredPast, frames: Frames, thing: Object) -> NDArray[np.uint8] | None:
    """From the retained keyframe that shows it best. Blocks."""
    ids, retained = {thing.id, *thing.aliases}, {entry.number for entry in past.frames()}
    sightings = [
        (_clarity(glimpse), keyframe.number, glimpse.box)
        for keyframe in past.keyframes()
        if keyframe.number is not None and keyframe.number in retained
        for glimpse in keyframe.glimpses
        if glimpse.object in ids
    ]
    if not sightings:
        return None
    _, number, box = max(sightings)
    if (rgb := read_rgb(frames, number)) is None:
        return None
    x0, y0, x1, y1 = in_pixels(box, rgb)
    margin_px = round(CROP_MARGIN * max(x1 - x0, y1 - y0))
    return rgb[max(0, y0 - margin_px) : y1 + margin_px, max(0, x0 - margin_px) : x1 + margin_px]


def _clarity(glimpse: Glimpse) -> float:
    """Large, sure, and not cut off by the picture's edge."""
    cut_sides = sum(not 0.01 < edge < 0.99 for edge in glimpse.box)
    return area(glimpse) * (glimpse.score or 1.0) / 4.0**cut_sides
