"""What a user may tell of a recording that does not say it itself."""

import math
from dataclasses import dataclass
from typing import Literal

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Axes, Vec3


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is a flag of `chronostream stream`. None leaves it to be found."""

    format: str | None = None
    depth_scale_m: float | None = None
    intrinsics: tuple[float, ...] | None = None
    """fx, fy, cx, cy; then width and height, where they are for another size than the pictures'."""
    axes: Axes | None = None
    up: Vec3 | None = None
    fps: float | None = None
    poses: str | None = None
    """"fixed", "odometry", or a file of poses."""
    pose_columns: str | None = None
    """Such as "t x y z qw qx qy qz". Any other word marks a column to leave out."""
    pose_rows: Literal["order", "number"] | None = None
    """Whether the nth pose is of the nth picture, or of the picture numbered n."""
    invert_poses: bool | None = None
    """The file holds camera-from-world."""
    color_topic: str | None = None
    depth_topic: str | None = None
    world_frame: str | None = None
    every: int = 1
    max_frames: int | None = None

    def __post_init__(self) -> None:
        amounts = {
            "--depth-scale": self.depth_scale_m,
            "--fps": self.fps,
            "--every": self.every,
            "--max-frames": self.max_frames,
        }
        for flag, amount in amounts.items():
            if amount is not None and not 0 < amount < math.inf:
                raise RecordingError(f"{flag} must be above 0, not {amount}")
        if self.intrinsics and (len(self.intrinsics) not in (4, 6) or not min(self.intrinsics) > 0):
            raise RecordingError("--intrinsics takes fx,fy,cx,cy or fx,fy,cx,cy,width,height, all above 0")
        if self.up and not 0 < math.hypot(*self.up) < math.inf:
            raise RecordingError("--up must be a direction, such as +z or 0,1,0")
