"""Scores a perceiver's own masks. The service keeps none, so the perceiver is called directly."""

from collections.abc import Sequence

import numpy as np

from chronostream_client.pictures import Pixels
from chronostream_lab.bench.real.scoring import Tally
from chronostream_lab.bench.real.stills import MIN_IOU, Still
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Frame
from chronostream_service.perceiver import Perceiver


def perceive_masks(perceiver: Perceiver, still: Still) -> list[Pixels]:
    rgb, depth_m, k = still.frame.rgb(), still.frame.depth_m(), still.frame.intrinsics
    assert rgb is not None and depth_m is not None and k is not None
    intrinsics = Intrinsics(k.fx, k.fy, k.cx, k.cy, k.width, k.height)
    frame = Frame(0.0, still.frame.pose, Depth(depth_m, intrinsics), Color(rgb))
    masks = []
    for detection in perceiver.perceive(frame, (0, 0, 1), ()):
        if detection.mask is not None:
            masks.append(detection.mask)
        elif detection.box:
            x0, y0, x1, y1 = (max(0, round(value)) for value in detection.box)
            masks.append(np.zeros(depth_m.shape, bool))
            masks[-1][y0:y1, x0:x1] = True
    return masks


def score_masks(tally: Tally, masks: Sequence[Pixels], still: Still) -> None:
    """Over the labelled pixels. A mask that lies mostly outside them is not scored."""
    missed = list(still.things)
    for whole in masks:
        mask = whole & still.labelled
        found = next((thing for thing in missed if _iou(mask, thing.outline) > MIN_IOU), None)
        if found:
            missed.remove(found)
        if found or 2 * np.count_nonzero(mask) >= np.count_nonzero(whole):
            tally.count("masks' precision", found is not None)
    for thing in still.things:
        tally.count("masks' recall", thing not in missed)


def _iou(one: Pixels, other: Pixels) -> float:
    return float(np.count_nonzero(one & other) / np.count_nonzero(one | other))
