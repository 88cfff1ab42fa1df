"""A RealSense camera that is plugged in, through its SDK."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.recording import Recording

_SOURCE = re.compile(r"realsense(?::(\w+))?")
_WAIT_MS = 10_000
_WARM_UP_FRAMES = 10
"""The first are too dark or too bright, and their depth is full of holes."""


def serial_number(source: str) -> str | None:
    """Empty for whichever camera there is, and None for a source that is no camera."""
    match = _SOURCE.fullmatch(source)
    return match[1] or "" if match and not Path(source).is_dir() else None


def read_camera(serial: str, resources: ExitStack) -> Recording:
    rs = require("pyrealsense2", "realsense")
    config, pipeline = rs.config(), rs.pipeline()
    config.enable_stream(rs.stream.depth)
    config.enable_stream(rs.stream.color)
    with _translated("the RealSense camera cannot be started"):
        if serial:
            plugged = [device.get_info(rs.camera_info.serial_number) for device in rs.context().devices]
            if serial not in plugged:
                raise RecordingError(
                    f"there is no RealSense {serial}. Plugged in: {', '.join(plugged) or 'none'}"
                )
            config.enable_device(serial)
        profile = pipeline.start(config)
        resources.callback(pipeline.stop)
        device = profile.get_device()
        name = " ".join(device.get_info(info) for info in (rs.camera_info.name, rs.camera_info.serial_number))
        depth, color = (
            profile.get_stream(kind).as_video_stream_profile() for kind in (rs.stream.depth, rs.stream.color)
        )
        lens, color_lens = _intrinsics(depth.intrinsics, name), _intrinsics(color.intrinsics, name)
        if color.format() != rs.format.rgb8:
            raise RecordingError(f"{name} gives its colour as {color.format().name}, and not as RGB")
        scale_m = float(f"{device.first_depth_sensor().get_depth_scale():.6g}")
        placed = depth.get_extrinsics_to(color)
        for _ in range(_WARM_UP_FRAMES):
            pipeline.wait_for_frames(_WAIT_MS)
    color_from_depth = np.eye(4)
    color_from_depth[:3] = np.column_stack(
        [np.reshape(placed.rotation, (3, 3), order="F"), placed.translation]
    )

    def load(t: float, frames: Any) -> Frame:
        depth_frame, color_frame = frames.get_depth_frame(), frames.get_color_frame()
        if not depth_frame or not color_frame:
            raise Skip("missing colour" if depth_frame else "missing depth")
        # The pixels are copied, since the SDK has few buffers and stops when none is free.
        return Frame(
            t,
            pose=np.eye(4),
            axes="opencv",
            color=np.array(color_frame.get_data()),
            depth=np.array(depth_frame.get_data()),
            depth_scale_m=scale_m,
            intrinsics=lens,
            color_intrinsics=color_lens,
            depth_pose=color_from_depth,
        )

    def loaders() -> Iterator[Loader]:
        while True:
            with _translated(f"{name} has stopped"):
                frames = pipeline.wait_for_frames(_WAIT_MS)
            yield partial(load, time.time(), frames)

    return Recording("realsense", loaders, None, posed=False, found=[f"the camera {name}"])


def _intrinsics(k: Any, name: str) -> Intrinsics:
    """The SDK's three kinds of Brown-Conrady all project as OpenCV's model does, to within a hair."""
    if k.model.name == "ftheta":
        raise RecordingError(f"{name} has an F-theta lens, which cannot be straightened")
    fisheye = k.model.name == "kannala_brandt4"
    distortion = () if k.model.name == "none" else tuple(k.coeffs[: 4 if fisheye else 5])
    return Intrinsics(k.fx, k.fy, k.ppx, k.ppy, k.width, k.height, distortion, fisheye)


@contextmanager
def _translated(problem: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RecordingError(
            f"{problem} ({str(error).strip()}). See that it is on a USB 3 port, that no other program is "
            "using it, and on Linux that librealsense's udev rules are installed"
        ) from error
