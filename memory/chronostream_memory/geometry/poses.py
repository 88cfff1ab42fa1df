"""Rigid transforms."""

import math

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Points, Pose, QuaternionXYZW, Vec3, vec3

NO_ROTATION: QuaternionXYZW = (0.0, 0.0, 0.0, 1.0)
_IDENTITY = np.eye(4)


def rotation_matrix(quaternion_xyzw: ArrayLike) -> Floats:
    # Written out because SciPy's Rotation costs ten times as much, for each object of each frame.
    x, y, z, w = np.asarray(quaternion_xyzw, dtype=np.float64).tolist()
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )


def quaternion_xyzw(rotation: Floats) -> QuaternionXYZW:
    """The unit quaternion of a rotation matrix (or of a pose's), with w not negative."""
    (a, b, c), (d, e, f), (g, h, i) = rotation[:3, :3].tolist()
    multiples = [
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    ]
    x, y, z, w = multiples[max(range(4), key=lambda row: multiples[row][row])]
    norm = math.copysign(math.hypot(x, y, z, w), w)
    return x / norm, y / norm, z / norm, w / norm


def yaw_quaternion(yaw_rad: float) -> QuaternionXYZW:
    """A turn about +z, anticlockwise seen from above."""
    return 0.0, 0.0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)


def make_pose(position: ArrayLike, quaternion: ArrayLike = NO_ROTATION) -> Pose:
    pose = _IDENTITY.copy()
    pose[:3, :3] = rotation_matrix(quaternion)
    pose[:3, 3] = position
    return pose


def level_pose(shift_m: Floats, yaw_rad: float, pivot: Floats) -> Pose:
    """A turn about the vertical through `pivot`, and then a shift."""
    pose = make_pose((0, 0, 0), yaw_quaternion(yaw_rad))
    pose[:3, 3] = pivot + shift_m - pose[:3, :3] @ pivot
    return pose


def invert(a_from_b: Pose) -> Pose:
    b_from_a = _IDENTITY.copy()
    b_from_a[:3, :3] = a_from_b[:3, :3].T
    b_from_a[:3, 3] = -b_from_a[:3, :3] @ a_from_b[:3, 3]
    return b_from_a


def transform(a_from_b: Pose, points_b: ArrayLike) -> Points:
    """One point or many, from frame b into frame a."""
    points_a: Points = np.asarray(points_b) @ a_from_b[:3, :3].T + a_from_b[:3, 3]
    return points_a


def angle_between_deg(first: Pose, second: Pose) -> float:
    """How far one pose is turned from the other, about any axis."""
    cosine = (float(np.vdot(first[:3, :3], second[:3, :3])) - 1) / 2
    return math.degrees(math.acos(max(-1.0, min(1.0, cosine))))


def upright_from_world(up: ArrayLike) -> Pose:
    """The smallest rotation that takes `up` to +z."""
    x, y, z = np.asarray(up, dtype=np.float64) / np.linalg.norm(np.asarray(up, dtype=np.float64))
    upside_down = z < -1 + 1e-9
    return make_pose((0, 0, 0), (1, 0, 0, 0) if upside_down else (y, -x, 0, 1 + z))


class Transform(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A rigid transform as a value that can be stored and compared."""

    position: Vec3 = (0.0, 0.0, 0.0)
    quaternion_xyzw: QuaternionXYZW = NO_ROTATION

    @classmethod
    def of(cls, pose: Pose) -> "Transform":
        return cls(vec3(pose[:3, 3].tolist()), quaternion_xyzw(pose))

    @property
    def matrix(self) -> Pose:
        return make_pose(self.position, self.quaternion_xyzw)
