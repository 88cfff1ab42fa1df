"""A pose that the gripper passes through."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Pose, QuaternionXYZW, Vec3, vec3
from chronostream_memory.geometry.poses import make_pose, quaternion_xyzw, yaw_quaternion
from chronostream_memory.planning.planner import Stored

_DOWN = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
"""The gripper's axes as it points down and closes along x."""


class Waypoint(Stored, frozen=True):
    position: Vec3
    closing_rad: float
    """The heading along which the fingers close."""
    closed: bool = False
    roll_rad: float = 0.0
    """Then about its own x, which lifts one finger above the other."""
    pitch_rad: float = 0.0
    """Then about its own y, which tips the approach up from straight down."""

    @classmethod
    def of(cls, pose: Pose, *, closed: bool = False) -> "Waypoint":
        x, y, z = pose[:3, 1].tolist()
        closing_rad, roll_rad = math.atan2(y, x), -math.atan2(z, math.hypot(x, y))
        left = cls((0.0, 0.0, 0.0), closing_rad, roll_rad=roll_rad).pose[:3, :3].T @ pose[:3, 2]
        return cls(vec3(pose[:3, 3]), closing_rad, closed, roll_rad, math.atan2(left[0], left[2]))

    @property
    def pose(self) -> Pose:
        pose = make_pose(self.position, yaw_quaternion(self.closing_rad))
        pose[:3, :3] = pose[:3, :3] @ _DOWN @ _about(0, self.roll_rad) @ _about(1, self.pitch_rad)
        return pose

    @property
    def quaternion_xyzw(self) -> QuaternionXYZW:
        """+z is the approach, and the fingers close along y."""
        return quaternion_xyzw(self.pose)


def _about(axis: int, angle_rad: float) -> Floats:
    half = np.append(np.eye(3)[axis] * math.sin(angle_rad / 2), math.cos(angle_rad / 2))
    return make_pose((0, 0, 0), half)[:3, :3]
