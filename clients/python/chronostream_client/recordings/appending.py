"""A recording as a further visit to a session that exists."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.poses import Floats, Vec3, pose_from
from chronostream_client.wire.sessions import SessionInfo

UNIX_FROM_S = 1e9
PAUSE_S = 10.0
"""Between the session's last input and a recording whose clock has no meaning there."""


def appended(frames: Iterable[Frame], up: Vec3, info: SessionInfo, origin: str) -> Iterator[Frame]:
    """In an origin of their own, with the session's `up`, and on its clock."""
    session_from_world = _turn(np.array(up, float), np.array(info.up, float))
    offset_s, prefix = None, ""
    for frame in frames:
        if offset_s is None:
            dated = info.as_of is None or min(frame.t, info.as_of) >= UNIX_FROM_S
            offset_s = 0.0 if dated else (info.as_of or 0.0) + PAUSE_S - frame.t
            # A camera's own clock may not go back, so an earlier recording is of another camera.
            prefix = f"{origin}/" if dated and frame.t < (info.as_of or 0.0) else ""
        yield dataclasses.replace(
            frame,
            t=frame.t + offset_s,
            camera=prefix + frame.camera,
            origin=origin,
            pose=None if frame.pose is None else session_from_world @ frame.pose,
            depth_pose=None if frame.depth_pose is None else session_from_world @ frame.depth_pose,
        )


def _turn(start: Floats, end: Floats) -> Floats:
    """A rotation that takes one direction to another."""
    start, end = start / np.linalg.norm(start), end / np.linalg.norm(end)
    quaternion = np.append(np.cross(start, end), 1 + start @ end)
    if np.allclose(quaternion, 0):  # Opposite: half a turn about any axis across them.
        quaternion[:3] = np.cross(start, np.eye(3)[np.abs(start).argmin()])
    return pose_from((0, 0, 0), quaternion_xyzw=quaternion / np.linalg.norm(quaternion))
