"""Whether a camera that reports no poses stands still, however many people walk past it."""

import cv2
import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.pictures import Pixels

_GRID = (64, 48)
_BACKGROUND_QUANTILE = 0.9
_NOISE, _IN_FRONT, _DEPTH_EDGE = 0.03, 0.12, 0.15
"""Shares of the background's depth."""
_GREY_EDGE = 25.0
_FEWEST_EDGES, _EDGES_KEPT = 8, 0.5
_UNCHANGED = 0.8
"""Of the pixels where nothing stands in front."""
_LEAST_SHOWN, _USUALLY_SHOWN = 0.05, 0.25
_MOSTLY, _NEARLY_ALWAYS = 0.65, 0.85
"""Shares of the frames."""


def stands_still(frames: list[Frame]) -> bool:
    """Passers-by hide some of the background and leave the rest. A move changes all of it a little."""
    depths = {frame: depth_m for frame in frames if (depth_m := frame.depth_m()) is not None}
    depths_m = np.array([cv2.resize(m, _GRID, interpolation=cv2.INTER_NEAREST) for m in depths.values()])
    measured = np.mean(depths_m > 0, axis=0) > _NEARLY_ALWAYS
    if len(depths_m) < 2 or not measured.any():
        return len(depths_m) < 2 or not depths_m.any()
    background_m = np.sort(depths_m, axis=0)[round(_BACKGROUND_QUANTILE * (len(depths_m) - 1))]
    unhidden = measured & (depths_m > (1 - _IN_FRONT) * background_m)
    unchanged = measured & (np.abs(depths_m - background_m) < _NOISE * background_m)
    # To a robot the floor looks the same from everywhere, so what lies beyond it must show as well.
    far_shown = unchanged[:, measured & (background_m >= np.median(background_m[measured]))].mean(axis=1)
    is_still = (unchanged.sum(axis=(1, 2)) >= _UNCHANGED * unhidden.sum(axis=(1, 2))) & (
        far_shown > _LEAST_SHOWN
    )
    if is_still.mean() < _NEARLY_ALWAYS or np.median(far_shown) < _USUALLY_SHOWN:
        return False
    # Along a wall or over a table most depth stays as it is too, but outlines and patterns do not.
    nearest_around_m = cv2.erode(
        np.where(measured, background_m, np.float32(np.inf)), np.ones((3, 3), np.uint8)
    )
    in_the_open = measured & (depths_m > (1 - _IN_FRONT) * nearest_around_m)
    logs = np.log(np.where(in_the_open, depths_m, np.nan))
    if not _edges_stay(logs, np.log(np.where(measured, background_m, np.nan)), _DEPTH_EDGE):
        return False
    greys = np.array([_grey(frame) for frame in depths])
    usual = np.where(unchanged.mean(axis=0) > _MOSTLY, np.median(greys, axis=0), np.nan)
    return _edges_stay(np.where(in_the_open, greys, np.nan), usual, _GREY_EDGE)


def _grey(frame: Frame) -> Pixels:
    if (rgb := frame.rgb()) is None:
        return np.full(_GRID[::-1], np.nan)
    grey: Pixels = cv2.resize(rgb, _GRID, interpolation=cv2.INTER_AREA).mean(axis=2)
    return grey


def _edges_stay(pictures: Pixels, usual: Pixels, least_step: float) -> bool:
    """Across and down apart, since a move along an edge leaves it where it was. NaN is hidden."""
    for axis in (0, 1):
        steps = np.diff(usual, axis=axis)
        edges = np.abs(steps) > least_step
        shares = np.diff(pictures, axis=axis + 1)[:, edges] / steps[edges]
        seen = shares[np.isfinite(shares)]
        if len(seen) >= _FEWEST_EDGES * len(pictures) and np.mean(seen > 0.5) < _EDGES_KEPT:
            return False
    return True
