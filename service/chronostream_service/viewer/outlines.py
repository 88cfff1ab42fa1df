"""The outlines of a retained keyframe's masks."""

from collections.abc import Iterator

import cv2
import numpy as np

from chronostream_client.wire.base import Reply
from chronostream_memory.graph.inputs import PixelBox
from chronostream_service.history.frames import RetainedDetection, RetainedKeyframe

MAX_RINGS = 16


class Outline(Reply):
    """One detection. Its rings' corners are fractions of the picture's width and height."""

    label: str
    object: str | None
    rings: list[list[tuple[float, float]]]


def outlines(keyframe: RetainedKeyframe) -> Iterator[Outline]:
    # Glimpses are in the order of the detections, less those that have no place in the picture.
    placed = [found for found in keyframe.detections if found.box or any(found.mask_bits)]
    glimpses = keyframe.summary.glimpses if keyframe.summary else ()
    for index, glimpse in enumerate(glimpses):
        found = placed[index] if len(placed) == len(glimpses) else None
        yield Outline(label=glimpse.label, object=glimpse.object, rings=_rings(found, glimpse.box))


def _rings(found: RetainedDetection | None, box: PixelBox) -> list[list[tuple[float, float]]]:
    if found is None or (mask := found.mask) is None:
        x0, y0, x1, y1 = box
        return [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:MAX_RINGS]
    corners = (cv2.approxPolyDP(contour, max(mask.shape) / 400, True)[:, 0] for contour in largest)
    return [((ring + 0.5) / mask.shape[::-1]).round(4).tolist() for ring in corners]
