"""Each device's conventions under its name, so that its own numbers can be sent as they come."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chronostream_client.errors import InputError
from chronostream_client.frames import Frame
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Axes, Floats, Vec3

_MIRROR_Z = np.diag([1.0, 1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Preset:
    axes: Axes
    up: Vec3
    """For `Session.create`."""
    integer_scale_m: float | None = 0.001
    """Of uint16 depth; None where the device must be asked. Floating-point depth is in metres."""
    least_confidence: int = 1
    column_major: bool = False
    """Of a pose given as a flat list."""
    left_handed: bool = False
    """The session's world is then the device's with z negated."""
    bottom_up: bool = False
    """The first row of the device's arrays is the picture's lowest."""

    def frame(self, t: float, **fields: Any) -> Frame:
        """Takes `Frame`'s fields, less `axes`. A pose may also be the device's own 16 numbers."""
        for name in ("pose", "depth_pose"):
            if fields.get(name) is not None:
                fields[name] = self.pose(fields[name])
        for name in ("color", "depth", "confidence", "ignore"):
            if self.bottom_up and isinstance(fields.get(name), np.ndarray):
                fields[name] = np.ascontiguousarray(fields[name][::-1])
        if fields.get("confidence") is not None:
            fields["confidence"] = fields["confidence"] >= self.least_confidence
        if fields.get("depth") is not None and fields.get("depth_scale_m") is None:
            fields["depth_scale_m"] = self._scale_m(fields["depth"])
        return Frame(t, axes=self.axes, **fields)

    def pose(self, device_pose: ArrayLike) -> Floats:
        """A pose of the device's, in the session's world."""
        if np.size(device_pose) != 16:
            raise InputError(
                f"a pose is 16 numbers, not {np.size(device_pose)}. pose_from() takes a quaternion"
            )
        matrix = np.asarray(device_pose, dtype=np.float64)
        matrix = matrix.reshape((4, 4), order="F" if self.column_major else "C")
        return _MIRROR_Z @ matrix @ _MIRROR_Z if self.left_handed else matrix

    def position(self, position: ArrayLike) -> Vec3:
        """A position in a reply as the device has it, or the other way round."""
        x, y, z = np.asarray(position, dtype=np.float64).tolist()
        return x, y, -z if self.left_handed else z

    def _scale_m(self, depth: Pixels) -> float:
        if depth.dtype.kind == "f":
            return 1.0
        if self.integer_scale_m is None:
            raise InputError("give depth_scale_m: it differs between models, and get_depth_scale() tells it")
        return self.integer_scale_m


ARKIT = Preset("opengl", (0.0, 1.0, 0.0), column_major=True)
ARCORE = Preset("opengl", (0.0, 1.0, 0.0), least_confidence=128, column_major=True)
UNITY = Preset("opengl", (0.0, 1.0, 0.0), column_major=True, left_handed=True, bottom_up=True)
ROS = Preset("opencv", (0.0, 0.0, 1.0))
REALSENSE = Preset("opencv", (0.0, -1.0, 0.0), integer_scale_m=None)
"""Its `up` is that of a level camera at the origin. On a robot, give the robot's."""
