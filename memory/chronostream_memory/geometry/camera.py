"""The pinhole camera, in OpenCV's axes: x right, y down, z ahead."""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Points


class Intrinsics(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Whole pixel coordinates are pixel centres."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    def resized(self, width: int, height: int) -> "Intrinsics":
        """The same picture at another size."""
        x, y = width / self.width, height / self.height
        return Intrinsics(
            self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5, width, height
        )

    def project(self, points_camera: Points) -> Floats:
        """N×2 pixels (column, row). Only meaningful for points ahead of the camera."""
        z = np.maximum(points_camera[..., 2:], 1e-6)
        pixels: Floats = points_camera[..., :2] / z * (self.fx, self.fy) + (self.cx, self.cy)
        return pixels

    def unproject(self, columns: ArrayLike, rows: ArrayLike, depth_m: ArrayLike) -> Points:
        z = np.asarray(depth_m)
        x = (np.asarray(columns) - self.cx) / self.fx * z
        y = (np.asarray(rows) - self.cy) / self.fy * z
        return np.stack([x, y, z], axis=-1)
