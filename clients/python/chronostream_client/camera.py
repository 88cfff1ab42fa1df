"""The pinhole camera."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats


@dataclass(frozen=True)
class Intrinsics:
    """In pixels of a picture that is `width` by `height`. Whole coordinates are pixel centres."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, *, width: int, height: int) -> "Intrinsics":
        """From a 3×3 or 4×4 camera matrix. Its zeros tell whether it is written by rows or by columns."""
        values = np.asarray(matrix, dtype=np.float64)
        k = values.reshape((4, 4) if values.size == 16 else (3, 3))
        k = k.T if k[2, 0] or k[2, 1] else k
        return cls(float(k[0, 0]), float(k[1, 1]), float(k[0, 2]), float(k[1, 2]), width, height)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=np.float64)

    def for_picture(self, picture: Pixels) -> "Intrinsics":
        """The same view, at this picture's size."""
        height, width = picture.shape[:2]
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        centre = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(self.fx * across, self.fy * down, *centre, width, height)

    def has_shape_of(self, picture: Pixels) -> bool:
        """Whether the picture can be this view at another size, give or take rounding."""
        height, width = picture.shape[:2]
        return bool(abs(width * self.height / (height * self.width) - 1) < 0.02)

    def points(self, depth_m: Pixels, stride: int = 1) -> Floats:
        """Rows × columns × 3, in OpenCV's camera axes. A pixel with no reading gives the origin."""
        rows, columns = np.mgrid[: self.height : stride, : self.width : stride]
        rays = np.dstack([(columns - self.cx) / self.fx, (rows - self.cy) / self.fy, np.ones(rows.shape)])
        points: Floats = rays * depth_m[::stride, ::stride, None]
        return points

    def look_up(self, picture: Pixels, points: Floats) -> Pixels:
        """The picture's value at each of N camera-frame points, and 0 for those out of view."""
        ahead = np.maximum(points[:, 2], 1e-6)
        columns = np.rint(points[:, 0] / ahead * self.fx + self.cx)
        rows = np.rint(points[:, 1] / ahead * self.fy + self.cy)
        seen = (
            (points[:, 2] > 0) & (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        )
        values = np.zeros((len(points), *picture.shape[2:]), picture.dtype)
        values[seen] = picture[rows[seen].astype(int), columns[seen].astype(int)]
        return values
