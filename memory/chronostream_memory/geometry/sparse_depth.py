"""Depth that is read at scattered pixels, as projected LiDAR is, made dense."""

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import DepthImage

MAX_SPACING_PX = 48
_PROBE_STRIDE = 7
"""A prime, so that the probes do not keep step with scan lines."""
_SPARSE_SHARE = 0.4
"""Of the readings, those beside a hole. The holes of a dense sensor are patches, with far less edge."""
_SATURATED = 0.15
"""Of the fastest growth. Patches grown round the readings have met once they gain less than this."""


def densified(depth_m: DepthImage) -> tuple[DepthImage, int]:
    """Each pixel takes the nearest reading, as far as readings lie apart. Also gives that reach, in pixels.

    Larger holes stay holes. Dense depth comes back as it is, with a reach of 0.
    """
    if not _is_sparse(depth_m):
        return depth_m, 0
    unread = depth_m <= 0
    away_px, nearest = cv2.distanceTransformWithLabels(
        unread.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    most = MAX_SPACING_PX // 2
    growth = np.bincount(np.ceil(away_px).astype(np.intp).ravel(), minlength=most + 1)[1 : most + 1]
    met = np.flatnonzero(growth < _SATURATED * np.maximum.accumulate(growth))
    reach_px = int(met[0]) + 1 if len(met) else most
    filled_m: DepthImage = depth_m[~unread][nearest.astype(np.intp) - 1] * (away_px <= reach_px)
    return filled_m, reach_px


def _is_sparse(depth_m: DepthImage) -> bool:
    step = _PROBE_STRIDE
    read = depth_m[:-1:step, :-1:step] > 0
    beside_a_hole = read & ((depth_m[1::step, :-1:step] <= 0) | (depth_m[:-1:step, 1::step] <= 0))
    if not read.any():  # Every reading may lie between the probes.
        return bool(depth_m.any())
    return bool(np.count_nonzero(beside_a_hole) > _SPARSE_SHARE * np.count_nonzero(read))
