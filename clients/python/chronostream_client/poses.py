"""Rigid transforms as 4×4 arrays."""

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Vec3: TypeAlias = tuple[float, float, float]
Axes: TypeAlias = Literal["opencv", "opengl"]

FLIP_CAMERA: Floats = np.diag([1.0, -1.0, -1.0, 1.0])
"""On the right of a pose, this changes OpenGL's camera axes to OpenCV's, and back."""

_RIGID_TOLERANCE = 0.01


def pose_from(position: ArrayLike, *, quaternion_xyzw: ArrayLike = (0, 0, 0, 1)) -> Floats:
    """A 4×4 pose. A quaternion that is not of unit length gives a pose that is not rigid."""
    x, y, z, w = np.asarray(quaternion_xyzw, dtype=np.float64).tolist()
    pose = np.eye(4)
    pose[:3, :3] = [
        [w * w + x * x - y * y - z * z, 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), w * w - x * x + y * y - z * z, 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), w * w - x * x - y * y + z * z],
    ]
    squared_norm = x * x + y * y + z * z + w * w
    if abs(squared_norm - 1) < 4 * _RIGID_TOLERANCE:  # Text files round their quaternions.
        pose[:3, :3] /= squared_norm
    pose[:3, 3] = position
    return pose


def quaternion_of(pose: Floats) -> Floats:
    """x, y, z, w of the nearest rotation, by Bar-Itzhack's eigenvector method."""
    rotation = pose[:3, :3]
    form = np.empty((4, 4))
    form[3, 3] = np.trace(rotation)
    form[:3, :3] = rotation + rotation.T - form[3, 3] * np.eye(3)
    form[3, :3] = form[:3, 3] = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)]
    quaternion: Floats = np.linalg.eigh(form)[1][:, -1]
    return quaternion * math.copysign(1.0, quaternion[3])


def is_rigid(pose: Floats) -> bool:
    rotation = pose[:3, :3]
    return bool(
        np.isfinite(pose).all()
        and np.abs(rotation @ rotation.T - np.eye(3)).max() <= _RIGID_TOLERANCE
        and np.abs(pose[3] - (0, 0, 0, 1)).max() <= _RIGID_TOLERANCE
        and np.linalg.det(rotation) > 0
    )


def inverse(a_from_b: Floats) -> Floats:
    b_from_a = np.eye(4)
    b_from_a[:3, :3] = a_from_b[:3, :3].T
    b_from_a[:3, 3] = -b_from_a[:3, :3] @ a_from_b[:3, 3]
    return b_from_a


def moved(a_from_b: Floats, points_b: Floats) -> Floats:
    return points_b @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def between(first: Floats, second: Floats, share: float) -> Floats:
    """The pose `share` of the way from one to the other. For nearby poses: the turn's speed is not even."""
    start, end = quaternion_of(first), quaternion_of(second)
    quaternion = (1 - share) * start + share * math.copysign(1.0, start @ end) * end
    position = (1 - share) * first[:3, 3] + share * second[:3, 3]
    return pose_from(position, quaternion_xyzw=quaternion / np.linalg.norm(quaternion))


def turn_deg(first: Floats, second: Floats) -> float:
    cosine = (np.sum(first[:3, :3] * second[:3, :3]) - 1) / 2
    return math.degrees(math.acos(np.clip(cosine, -1, 1)))
