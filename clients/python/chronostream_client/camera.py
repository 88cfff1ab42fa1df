"""A camera's intrinsics."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from chronostream_client.errors import InputError
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats

_FISHEYE_TERMS, _MOST_TERMS = 4, 14


@dataclass(frozen=True)
class Intrinsics:
    """In pixels of a picture that is `width` by `height`. Whole coordinates are pixel centres.

    A negative `fy` means that the rows run upwards, and a negative `fx` that the columns run to the left.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()
    """In OpenCV's order: k1, k2, p1, p2, k3 and so on, or k1 to k4 for a fisheye. Those left out are 0."""
    fisheye: bool = False
    """OpenCV's fisheye model, which ROS calls equidistant."""

    def __post_init__(self) -> None:
        terms = np.asarray(self.distortion, dtype=np.float64).ravel()  # OpenCV gives a row of a matrix.
        object.__setattr__(self, "distortion", tuple(np.trim_zeros(terms, "b").tolist()))
        if len(self.distortion) > (most := _FISHEYE_TERMS if self.fisheye else _MOST_TERMS):
            raise InputError(f"this lens model has {most} terms of distortion, not {len(self.distortion)}")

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

    @property
    def coefficients(self) -> Floats:
        """The distortion, at the full length that OpenCV takes."""
        missing = (_FISHEYE_TERMS if self.fisheye else _MOST_TERMS) - len(self.distortion)
        return np.array([*self.distortion, *[0.0] * missing])

    @property
    def is_pinhole(self) -> bool:
        return self.fx > 0 and self.fy > 0 and not self.distortion and not self.fisheye

    @property
    def pinhole(self) -> "Intrinsics":
        """The camera of this one's straightened pictures."""
        cx = self.cx if self.fx > 0 else self.width - 1 - self.cx
        cy = self.cy if self.fy > 0 else self.height - 1 - self.cy
        return Intrinsics(abs(self.fx), abs(self.fy), cx, cy, self.width, self.height)

    def for_picture(self, picture: Pixels) -> "Intrinsics":
        """The same view, at this picture's size."""
        return self.resized(picture.shape[1], picture.shape[0])

    def resized(self, width: int, height: int) -> "Intrinsics":
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy, width=width, height=height)

    def has_shape_of(self, picture: Pixels) -> bool:
        """Whether the picture can be this view at another size, give or take rounding."""
        height, width = picture.shape[:2]
        return bool(abs(width * self.height / (height * self.width) - 1) < 0.02)

    def rays(self, pixels: Floats) -> Floats:
        """For each column and row, the x and y at which its ray is 1 m ahead."""
        bent: Floats = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if not self.distortion and not self.fisheye:
            return bent
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        return np.reshape(undistort(bent.reshape(-1, 1, 2), np.eye(3), self.coefficients), pixels.shape)

    def along_axis(self, ranges: Pixels) -> Pixels:
        """Depth, as float32, from distances along each pixel's ray."""
        squares = np.square(self._grid_rays(1), dtype=np.float32)
        depth: Pixels = ranges.astype(np.float32) / np.sqrt(1 + squares[..., 0] + squares[..., 1])
        return depth

    def points(self, depth_m: Pixels, stride: int = 1) -> Floats:
        """Rows × columns × 3, in OpenCV's camera axes. A pixel with no reading gives the origin."""
        ahead_m = depth_m[::stride, ::stride, None]
        return np.dstack([self._grid_rays(stride) * ahead_m, ahead_m])

    def look_up(self, picture: Pixels, points: Floats) -> Pixels:
        """A pinhole camera's picture at each of N camera-frame points, and 0 for those out of view."""
        ahead = np.maximum(points[:, 2], 1e-6)
        columns = np.rint(points[:, 0] / ahead * self.fx + self.cx)
        rows = np.rint(points[:, 1] / ahead * self.fy + self.cy)
        seen = (
            (points[:, 2] > 0) & (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        )
        values = np.zeros((len(points), *picture.shape[2:]), picture.dtype)
        values[seen] = picture[rows[seen].astype(int), columns[seen].astype(int)]
        return values

    def _grid_rays(self, stride: int) -> Floats:
        columns, rows = (np.arange(0, side, stride, dtype=np.float64) for side in (self.width, self.height))
        return self.rays(np.dstack(np.meshgrid(columns, rows)))
