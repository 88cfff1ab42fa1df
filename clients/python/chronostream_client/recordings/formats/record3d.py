"""Record3D: an `.r3d` file, or the app's export as EXR and JPEG."""

from functools import partial
from typing import Any

import numpy as np
import pydantic

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame
from chronostream_client.pictures import Pixels
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_color, read_depth, reading
from chronostream_client.recordings.pose_files import quaternion_pose
from chronostream_client.recordings.recording import Y_UP, Recording

_DEPTH = r"(?:rgbd|depth)/(\d+)\.(?:depth|exr)"


class _Metadata(pydantic.BaseModel):
    w: pydantic.PositiveInt
    h: pydantic.PositiveInt
    dw: int | None = None
    dh: int | None = None
    k: list[float] = pydantic.Field(alias="K", min_length=9, max_length=9)
    fps: pydantic.PositiveFloat = 30.0
    poses: list[list[float]] = []
    """qx, qy, qz, qw, x, y, z."""
    times: list[float] = pydantic.Field([], alias="frameTimestamps")
    lenses: list[tuple[float, float, float, float]] = pydantic.Field([], alias="perFrameIntrinsicCoeffs")


def recognises(files: Files) -> bool:
    return bool(files.find("metadata", "metadata.json") and files.first(_DEPTH))


def read(files: Files, options: Options) -> Recording:
    metadata = _read_metadata(files)
    colors, depths = files.numbered(r"rgbd?/(\d+)\.jpe?g"), files.numbered(_DEPTH)
    confidences = files.numbered(r"rgbd/(\d+)\.conf")
    # The front camera is not tracked, and then every pose is the same.
    posed = any(pose != metadata.poses[0] for pose in metadata.poses) and not options.poses

    def load(number: int) -> Frame:
        if number not in depths or number not in colors:
            raise Skip("missing colour" if number in depths else "missing depth")
        values = metadata.poses[number] if posed and number < len(metadata.poses) else []
        pose = quaternion_pose(values[4:], values[:4]) if len(values) == 7 else None
        if posed and pose is None:
            raise Skip("lost pose")
        file, timed = depths[number], number < len(metadata.times) and not options.fps
        return Frame(
            metadata.times[number] if timed else number / (options.fps or metadata.fps),
            pose=pose,
            axes="opengl",
            color=read_color(colors[number]),
            depth=read_depth(file) if file.suffix == ".exr" else _unpacked(file, "<f4", metadata),
            depth_scale_m=1.0,
            intrinsics=_intrinsics(metadata, number),
            confidence=_unpacked(confidences[number], "u1", metadata) if number in confidences else None,
        )

    numbers = sorted(colors.keys() | depths.keys())
    return Recording(
        "record3d", lambda: (partial(load, n) for n in numbers), len(numbers), posed, Y_UP if posed else None
    )


def _read_metadata(files: Files) -> _Metadata:
    file = files.find("metadata", "metadata.json")
    if file is None:
        raise RecordingError(f"{files.path} has no `metadata` file. Export it again")
    try:
        return _Metadata.model_validate(file.json())
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise RecordingError(
            f"{file.name}: {problem['loc'][0]}: {problem['msg']}. Export it again"
        ) from error


def _intrinsics(metadata: _Metadata, number: int) -> Intrinsics:
    if number < len(metadata.lenses):
        return Intrinsics(*metadata.lenses[number], metadata.w, metadata.h)
    return Intrinsics.from_matrix(metadata.k, width=metadata.w, height=metadata.h)


def _unpacked(file: File, dtype: str, metadata: _Metadata) -> Pixels:
    lzfse: Any = require("lzfse", "recordings")
    with reading(file, lzfse.error) as data:
        values = np.frombuffer(lzfse.decompress(data), dtype)
        # Early versions leave the depth's size out, but its shape is the colour's.
        height = metadata.dh or round((values.size * metadata.h / metadata.w) ** 0.5)
        return values.reshape(height, metadata.dw or -1)
