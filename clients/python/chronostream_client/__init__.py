"""The Python client: stream frames into a session, and ask it questions."""

from chronostream_client.async_session import AsyncSession
from chronostream_client.camera import Intrinsics
from chronostream_client.errors import (
    ApiError,
    ChronostreamError,
    Conflict,
    InputError,
    NotFound,
    RecordingError,
    Rejected,
    ServerUnreachable,
    Unauthorized,
    Unavailable,
)
from chronostream_client.frames import Box3D, Detection, Frame
from chronostream_client.poses import pose_from
from chronostream_client.presets import ARCORE, ARKIT, REALSENSE, ROS, UNITY
from chronostream_client.session import Session

__all__ = [
    "ARCORE",
    "ARKIT",
    "REALSENSE",
    "ROS",
    "UNITY",
    "ApiError",
    "AsyncSession",
    "Box3D",
    "ChronostreamError",
    "Conflict",
    "Detection",
    "Frame",
    "InputError",
    "Intrinsics",
    "NotFound",
    "RecordingError",
    "Rejected",
    "ServerUnreachable",
    "Session",
    "Unauthorized",
    "Unavailable",
    "pose_from",
]
