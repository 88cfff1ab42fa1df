"""Models learn from upright pictures, and cameras are held any way round."""

from dataclasses import replace

import numpy as np

from chronostream_memory.geometry.arrays import RgbImage, Vec3
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.perceiver import roll_deg


def quarter_turns(frame: Frame, up: Vec3) -> int:
    """How many anticlockwise quarter turns bring the frame's picture nearest to upright."""
    return round(roll_deg(frame, up) / 90) % 4


def turned(rgb: RgbImage, turns: int) -> RgbImage:
    return np.rot90(rgb, turns).copy()


def turned_back(detection: Detection, turns: int, turned_shape: tuple[int, ...]) -> Detection:
    """A detection in the turned picture, in the pixels of the original."""
    height, width = turned_shape[:2]
    box, mask = detection.box, detection.mask
    if box is not None:
        for _ in range(turns):
            box = (height - box[3], box[0], height - box[1], box[2])
            height, width = width, height
    if mask is not None:
        mask = np.ascontiguousarray(np.rot90(mask, -turns))
    return replace(detection, box=box, mask=mask)
