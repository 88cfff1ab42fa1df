"""Colour and depth of one view, pixel for pixel, as Open3D wants them."""

from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.lenses import straightened
from chronostream_client.pictures import Pixels
from chronostream_client.poses import inverse, moved
from chronostream_client.recordings.views import PosedDepth


@dataclass(frozen=True, eq=False)
class PosedRgbd:
    view: PosedDepth
    rgb: Pixels | None

    @classmethod
    def of(cls, frame: Frame, max_width: int) -> "PosedRgbd | None":
        frame = straightened(frame)
        view, rgb = PosedDepth.of(frame), frame.rgb()
        if view is None or frame.pose is None:
            return None
        height, width = view.depth_m.shape
        if width > max_width:
            size = max_width, round(height * max_width / width)
            depth_m = cv2.resize(view.depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
            view = PosedDepth(view.pose, depth_m, view.intrinsics.for_picture(depth_m))
        if rgb is None:
            return cls(view, None)
        if frame.color_intrinsics is None and frame.depth_pose is None:
            return cls(view, cv2.resize(rgb, view.depth_m.shape[::-1], interpolation=cv2.INTER_AREA))
        color_from_depth = inverse(frame.in_opencv_axes(frame.pose)) @ view.pose
        points = moved(color_from_depth, view.intrinsics.points(view.depth_m).reshape(-1, 3))
        colors = (frame.color_intrinsics or view.intrinsics).for_picture(rgb).look_up(rgb, points)
        return cls(view, np.ascontiguousarray(colors.reshape(*view.depth_m.shape, 3)))
