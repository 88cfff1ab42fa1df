"""A real lens's pictures, as a pinhole camera would have taken them. The server uses this too."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from chronostream_client import pictures
from chronostream_client.camera import Intrinsics
from chronostream_client.frames import Detection, Frame
from chronostream_client.pictures import Pixels

_POINTS_AN_EDGE = 9


class Straightener:
    """Removes distortion, and turns over what a negative focal length has turned.

    Pictures may be of any size, and keep it. They keep their focal length too, so a wide lens loses its rim.
    """

    def __init__(self, lens: Intrinsics) -> None:
        self._lens = lens
        self._sources: dict[tuple[int, ...], tuple[Pixels, Pixels]] = {}

    def color(self, rgb: Pixels) -> Pixels:
        return self._remapped(rgb, cv2.INTER_LINEAR)

    def readings(self, picture: Pixels) -> Pixels:
        """Depth or a mask, by the nearest pixel: a blend of two depths is a surface that is not there."""
        if picture.dtype == np.bool_:
            return self._remapped(picture.view(np.uint8), cv2.INTER_NEAREST).view(np.bool_)
        return self._remapped(picture, cv2.INTER_NEAREST)

    def box(self, box: ArrayLike, width: int, height: int) -> tuple[float, float, float, float]:
        """Of a picture of this size. Its corners lie on the edges of pixels, and not on their centres."""
        lens, (x0, y0, x1, y1) = self._lens.resized(width, height), np.asarray(box, np.float64) - 0.5
        grid = np.dstack(
            np.meshgrid(np.linspace(x0, x1, _POINTS_AN_EDGE), np.linspace(y0, y1, _POINTS_AN_EDGE))
        )
        pinhole = lens.pinhole
        pixels = lens.rays(grid.reshape(-1, 2)) * (pinhole.fx, pinhole.fy) + (pinhole.cx, pinhole.cy) + 0.5
        pixels = np.nan_to_num(pixels).clip(0, (width, height))
        x0, y0, x1, y1 = np.append(pixels.min(axis=0), pixels.max(axis=0)).tolist()
        return x0, y0, x1, y1

    def _remapped(self, picture: Pixels, interpolation: int) -> Pixels:
        if self._lens.is_pinhole:
            return picture
        if (shape := picture.shape[:2]) not in self._sources:
            lens = self._lens.for_picture(picture)
            make = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
            self._sources[shape] = make(
                lens.matrix, lens.coefficients, np.eye(3), lens.pinhole.matrix, shape[::-1], cv2.CV_32FC1
            )
        return cv2.remap(picture, *self._sources[shape], interpolation)


def straightened(frame: Frame) -> Frame:
    """The same frame from pinhole cameras."""
    depth_lens, view_lens = frame.intrinsics, frame.color_intrinsics or frame.intrinsics
    if frame.depth is not None and depth_lens and not depth_lens.is_pinhole:
        over_depth = Straightener(depth_lens)
        confidence = None if frame.confidence is None else over_depth.readings(frame.confidence != 0)
        frame = replace(frame, depth=over_depth.readings(frame.depth), confidence=confidence)
    if view_lens and not view_lens.is_pinhole:
        frame = _with_straight_view(frame, Straightener(view_lens))
    return replace(
        frame,
        intrinsics=depth_lens and depth_lens.pinhole,
        color_intrinsics=frame.color_intrinsics and frame.color_intrinsics.pinhole,
    )


def _with_straight_view(frame: Frame, straightener: Straightener) -> Frame:
    color = pictures.decode_rgb(frame.color) if isinstance(frame.color, bytes) else frame.color
    if (view := frame.depth if color is None else color) is None:
        return frame
    height, width = view.shape[:2]

    def straight(found: Detection) -> Detection:
        return replace(
            found,
            box=None if found.box is None else straightener.box(found.box, width, height),
            mask=None if found.mask is None else straightener.readings(found.mask != 0),
        )

    return replace(
        frame,
        color=None if color is None else straightener.color(color),
        ignore=None if frame.ignore is None else straightener.readings(frame.ignore != 0),
        detections=frame.detections and [straight(found) for found in frame.detections],
    )
