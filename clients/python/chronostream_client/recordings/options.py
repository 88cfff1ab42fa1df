"""What a user may tell of a recording that does not say it itself."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from chronostream_client.errors import RecordingError
from chronostream_client.frames import DepthAlong
from chronostream_client.poses import Vec3
from chronostream_client.recordings.axes import from_opencv

TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is a flag of `chronostream stream`. None leaves it to be found."""

    format: str | None = None
    depth_scale_m: float | None = None
    depth_along: DepthAlong | None = None
    intrinsics: tuple[float, ...] | None = None
    """fx, fy, cx, cy; then width and height, where they are for another size than the pictures'."""
    calibration: str | None = None
    """A file of intrinsics."""
    distortion: tuple[float, ...] | None = None
    """In OpenCV's order. Empty: the pictures have none, whatever their calibration says."""
    fisheye: bool = False
    axes: str | None = None
    """opencv, opengl, ros, unity, ned or unreal; or where x, y and z point, as in "luf"."""
    up: Vec3 | None = None
    fps: float | None = None
    time_unit: TimeUnit | None = None
    poses: str | None = None
    """"fixed", "odometry", or a file of poses."""
    pose_columns: str | None = None
    """Such as "t x y z qw qx qy qz". Any other word marks a column to leave out."""
    pose_rows: Literal["order", "number"] | None = None
    """Whether the nth pose is of the nth picture, or of the picture numbered n."""
    invert_poses: bool | None = None
    """The file holds camera-from-world."""
    pose_scale_m: float | None = None
    masks: str | None = None
    """A folder of pictures of instance ids, or "none"."""
    color_topic: str | None = None
    depth_topic: str | None = None
    world_frame: str | None = None
    every: int = 1
    max_frames: int | None = None

    def __post_init__(self) -> None:
        amounts = {
            "--depth-scale": self.depth_scale_m,
            "--pose-scale": self.pose_scale_m,
            "--fps": self.fps,
            "--every": self.every,
            "--max-frames": self.max_frames,
        }
        for flag, amount in amounts.items():
            if amount is not None and not 0 < amount < math.inf:
                raise RecordingError(f"{flag} must be above 0, not {amount}")
        k = self.intrinsics
        if k and (
            len(k) not in (4, 6) or not all(0 < value < math.inf for value in (*map(abs, k[:2]), *k[2:]))
        ):
            raise RecordingError("--intrinsics takes fx,fy,cx,cy or fx,fy,cx,cy,width,height, in pixels")
        if (terms := self.distortion) and (
            len(terms) > (4 if self.fisheye else 14) or not math.isfinite(sum(terms))
        ):
            raise RecordingError("--distortion takes k1,k2,p1,p2,k3 and so on, or k1,k2,k3,k4 with --fisheye")
        if self.axes is not None:
            from_opencv(self.axes)
        if self.up and not 0 < math.hypot(*self.up) < math.inf:
            raise RecordingError("--up must be a direction, such as +z or 0,1,0")
