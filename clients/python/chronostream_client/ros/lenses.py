"""`sensor_msgs` CameraInfo: intrinsics, and the removal of distortion."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from chronostream_client import pictures
from chronostream_client.camera import Intrinsics
from chronostream_client.pictures import Pixels
from chronostream_client.ros.images import Message


@dataclass(frozen=True)
class RosLens:
    intrinsics: Intrinsics
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @classmethod
    def of(cls, info: Message, *, rectified: bool) -> "RosLens | None":
        """None for a camera that is not calibrated. `rectified` is of the pictures that go with it."""
        k, p, d = (np.array(getattr(info, name if hasattr(info, name) else name.upper())) for name in "kpd")
        matrix = p.reshape(3, 4)[:, :3] if rectified and p[0] else k.reshape(3, 3)
        if not matrix[0, 0] > 0 or not info.width or not info.height:
            return None
        # Binning needs nothing more: it shows in the picture's size, to which intrinsics are rescaled.
        intrinsics = Intrinsics(
            float(matrix[0, 0]),
            float(matrix[1, 1]),
            float(matrix[0, 2] - info.roi.x_offset),
            float(matrix[1, 2] - info.roi.y_offset),
            int(info.roi.width or info.width),
            int(info.roi.height or info.height),
        )
        fisheye = any(word in info.distortion_model.lower() for word in ("equidistant", "fisheye", "kannala"))
        distorted = not rectified and (d.any() or fisheye)
        return cls(intrinsics, tuple(d.tolist()) if distorted else (), fisheye)

    def straight_color(self, color: Pixels | bytes) -> Pixels | bytes:
        if not self.distortion:
            return color
        return self._remap(
            pictures.decode_rgb(color) if isinstance(color, bytes) else color, cv2.INTER_LINEAR
        )

    def straight_depth(self, depth: Pixels) -> Pixels:
        """By the nearest pixel, since a blend of two depths is a surface that is not there."""
        return self._remap(depth, cv2.INTER_NEAREST) if self.distortion else depth

    def _remap(self, picture: Pixels, interpolation: int) -> Pixels:
        columns, rows = _sources(self.intrinsics.for_picture(picture), self.distortion, self.fisheye)
        return cv2.remap(picture, columns, rows, interpolation)


@lru_cache(maxsize=8)
def _sources(intrinsics: Intrinsics, distortion: tuple[float, ...], fisheye: bool) -> tuple[Pixels, Pixels]:
    k, size = intrinsics.matrix, (intrinsics.width, intrinsics.height)
    coefficients = np.array([*distortion, *[0.0] * 14])
    if fisheye:
        return cv2.fisheye.initUndistortRectifyMap(k, coefficients[:4], np.eye(3), k, size, cv2.CV_32FC1)
    return cv2.initUndistortRectifyMap(k, coefficients[:14], np.eye(3), k, size, cv2.CV_32FC1)
