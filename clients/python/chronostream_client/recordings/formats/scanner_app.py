"""3D Scanner App's "All Data" export: JSON and depth for every frame, and colour for some."""

from functools import partial

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame
from chronostream_client.poses import Floats
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_color, read_confidence, read_depth, read_rgb
from chronostream_client.recordings.pose_files import matrix_pose
from chronostream_client.recordings.recording import Y_UP, Recording

_FPS = 10.0
_SENSOR_SIZE = (1920, 1440)


def recognises(files: Files) -> bool:
    described = files.first(r"frame_\d+\.json")
    return described is not None and bool(files.find("info.json") or "cameraPoseARFrame" in described.text())


def read(files: Files, options: Options) -> Recording:
    described = files.numbered(r"frame_(\d+)\.json")
    optimised = files.numbered(r"optimized_poses/frame_(\d+)\.json")
    if optimised.keys() >= described.keys():  # A mixture of the two would jump back and forth.
        described = optimised
    colors, confidences = files.numbered(r"frame_(\d+)\.jpe?g"), files.numbered(r"conf_(\d+)\.png")
    depths = files.numbered(r"frame_(\d+)\.exr") | files.numbered(r"depth_(\d+)\.png")
    size = _picture_size(colors)

    def load(number: int) -> Frame:
        if number not in described:
            raise Skip("lost pose")
        if number not in (depths or colors):
            raise Skip("missing depth" if depths else "missing colour")
        t, pose, intrinsics = _description(described[number], size)
        depth = read_depth(depths[number]) if depths else None
        return Frame(
            number / (options.fps or _FPS) if t is None or options.fps else t,
            pose=pose,
            axes="opengl",
            color=read_color(colors[number]) if number in colors else None,
            depth=depth,
            depth_scale_m=1.0 if depth is not None and depth.dtype.kind == "f" else 0.001,
            intrinsics=intrinsics,
            confidence=read_confidence(confidences[number]) if depths and number in confidences else None,
        )

    numbers = sorted(described.keys() | depths.keys())
    found = [f"colour in {len(colors)} of the frames"]
    found += ["poses from optimized_poses"] if described is optimised else []
    return Recording(
        "3d-scanner-app",
        lambda: (partial(load, n) for n in numbers),
        len(numbers),
        not options.poses,
        Y_UP,
        found,
    )


def _picture_size(colors: dict[int, File]) -> tuple[int, int]:
    for file in colors.values():
        try:
            height, width = read_rgb(file).shape[:2]
        except Skip:
            continue
        return width, height
    return _SENSOR_SIZE


def _description(file: File, size: tuple[int, int]) -> tuple[float | None, Floats, Intrinsics]:
    try:
        fields = file.json()
        pose = matrix_pose(np.array(fields["cameraPoseARFrame"], dtype=np.float64).ravel().tolist())
        intrinsics = Intrinsics.from_matrix(fields["intrinsics"], width=size[0], height=size[1])
        t = float(fields["time"]) if "time" in fields else None
    except (RecordingError, KeyError, TypeError, ValueError) as error:
        raise Skip("lost pose", f"{file.name} gives no pose and intrinsics: {error}") from error
    if pose is None:
        raise Skip("lost pose")
    if (
        abs(intrinsics.cx / size[0] - 0.5) > 0.15
    ):  # The pictures were shrunk after the intrinsics were written.
        intrinsics = Intrinsics.from_matrix(
            fields["intrinsics"], width=_SENSOR_SIZE[0], height=_SENSOR_SIZE[1]
        )
    return t, pose, intrinsics
