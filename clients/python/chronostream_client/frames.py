"""What a camera captured at one moment."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from chronostream_client import pictures
from chronostream_client.camera import Intrinsics
from chronostream_client.errors import InputError
from chronostream_client.pictures import Pixels
from chronostream_client.poses import FLIP_CAMERA, Axes, Floats

DepthAlong: TypeAlias = Literal["axis", "ray"]

_NO_READING = 65535


@dataclass(frozen=True, eq=False)
class Box3D:
    """A box in the world, in metres."""

    center: ArrayLike
    size: ArrayLike
    quaternion_xyzw: ArrayLike = (0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Detection:
    """`box` (x0, y0, x1, y1) and `mask` are in colour pixels, or depth pixels if there is no colour."""

    label: str
    _: KW_ONLY
    score: float | None = None
    track: str | int | None = None
    box: ArrayLike | None = None
    mask: Pixels | None = None
    box3d: Box3D | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    t: float
    """Capture time in seconds, from any origin."""
    _: KW_ONLY
    pose: Floats | None = None
    """World-from-camera, 4×4."""
    axes: Axes | None = None
    """The pose's camera axes. "opencv": y down and z ahead. "opengl": y up and z behind."""
    color: Pixels | bytes | None = None
    """RGB, RGBA or grey bytes as an array, or a JPEG or PNG."""
    depth: Pixels | None = None
    """As uint16 or floats. 0, 65535, NaN and infinity mean no reading."""
    depth_scale_m: float | None = None
    """Metres in one unit of `depth`."""
    depth_along: DepthAlong = "axis"
    """"axis": the distance ahead of the camera's plane. "ray": the distance from the lens."""
    intrinsics: Intrinsics | None = None
    """The depth's, or the colour's if there is no depth. They may be for another size of the picture."""
    color_intrinsics: Intrinsics | None = None
    """Only where colour is not registered to the depth."""
    depth_pose: Floats | None = None
    """Only where depth was taken from elsewhere than `pose`."""
    confidence: Pixels | None = None
    """Over the depth: 0 or False means distrust."""
    detections: Sequence[Detection] | None = None
    """Even an empty list makes this a keyframe, and skips the server's perception."""
    ignore: Pixels | None = None
    """A mask of the robot, or of the wearer's hands."""
    camera: str = "main"
    keyframe: bool = False
    tracking: Literal["ok", "lost"] = "ok"
    origin: str = "main"
    """Names the tracker's world frame. Give a new name whenever the tracker starts afresh."""

    def __post_init__(self) -> None:
        for name, pose in (("pose", self.pose), ("depth_pose", self.depth_pose)):
            if pose is not None and np.shape(pose) != (4, 4):
                raise InputError(f"{name} must be 4×4, not {np.shape(pose)}. pose_from() takes a quaternion")
            if pose is not None and self.axes not in ("opencv", "opengl"):
                raise InputError('a pose needs axes="opencv" (y down, z ahead) or "opengl" (y up, z behind)')
        arrays = {"depth": self.depth, "confidence": self.confidence, "ignore": self.ignore}
        for name, value in (
            arrays if isinstance(self.color, bytes) else arrays | {"color": self.color}
        ).items():
            if value is not None and not isinstance(value, np.ndarray):
                raise InputError(
                    f"{name} must be a numpy array, not a {type(value).__name__}: use np.asarray"
                )
        if isinstance(self.color, np.ndarray):
            _check_color(self.color)
        if self.depth is not None:
            self._check_depth(self.depth)

    def rgb(self) -> Pixels | None:
        if isinstance(self.color, bytes):
            return pictures.decode_rgb(self.color)
        if self.color is None:
            return None
        return np.dstack([self.color] * 3) if self.color.ndim == 2 else self.color[..., :3]

    def depth_m(self) -> Pixels | None:
        """Along the optical axis, as float32, with 0 for every reading that is missing or distrusted."""
        if self.depth is None or self.depth_scale_m is None:
            return None
        raw = self.depth.astype(np.float32)
        valid = np.isfinite(raw) & (raw > 0) & (raw != _NO_READING)
        if self.confidence is not None:
            valid &= self.confidence != 0
        depth_m = np.where(valid, raw * np.float32(self.depth_scale_m), np.float32(0))
        if self.depth_along == "ray" and self.intrinsics:
            return self.intrinsics.for_picture(depth_m).along_axis(depth_m)
        return depth_m

    def in_opencv_axes(self, pose: Floats) -> Floats:
        """`pose` or `depth_pose`, for a camera with y down and z ahead."""
        return np.asarray(pose) @ FLIP_CAMERA if self.axes == "opengl" else np.asarray(pose)

    def _check_depth(self, depth: Pixels) -> None:
        if depth.ndim != 2 or not depth.size or (depth.dtype.kind != "f" and depth.dtype.name != "uint16"):
            raise InputError(
                f"depth must be rows × columns of uint16 or floats, not {depth.shape} {depth.dtype}"
            )
        if self.depth_scale_m is None:
            raise InputError("depth needs depth_scale_m: 0.001 for millimetres, 1.0 for metres")
        if self.depth_along not in ("axis", "ray"):
            raise InputError(f'depth_along is "axis" or "ray", not {self.depth_along!r}')
        if self.intrinsics is None:
            raise InputError("depth needs intrinsics=Intrinsics(fx, fy, cx, cy, width, height)")
        if not self.intrinsics.has_shape_of(depth):
            raise InputError(
                f"depth is {depth.shape[1]}×{depth.shape[0]}, but the intrinsics are for another shape, "
                f"{self.intrinsics.width}×{self.intrinsics.height}. Give the depth camera's own"
            )
        if self.confidence is not None and self.confidence.shape != depth.shape:
            raise InputError(f"confidence is {self.confidence.shape}, but depth is {depth.shape}")


def _check_color(color: Pixels) -> None:
    if color.dtype != np.uint8 or not color.size or color.ndim < 2 or color.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"color must be rows × columns × 3 of uint8, not {color.shape} {color.dtype}")


Loader: TypeAlias = Callable[[], Frame]
"""Reads one frame's pixels. It is valid until the next loader is taken, so a video need not seek."""
