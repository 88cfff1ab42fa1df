"""Stray Scanner: a video, with a depth picture and a line of odometry for each of its frames."""

from collections.abc import Iterator
from functools import partial

import cv2

from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.recordings.calibration import Lens, find_lens
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.formats.video import capturing, grabbed_rgb
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_confidence, read_depth, shrunk
from chronostream_client.recordings.pose_files import PoseRow, read_poses
from chronostream_client.recordings.recording import Y_UP, Recording

_FPS = 60.0
_MAX_COLOR_SIDE = 960
"""Still nearly four times as fine as the depth, and a quarter of the work of the full picture."""


def recognises(files: Files) -> bool:
    return bool(files.find("odometry.csv") and files.find("rgb.mp4"))


def read(files: Files, options: Options) -> Recording:
    odometry, video = files.find("odometry.csv"), files.find("rgb.mp4")
    lens = find_lens(files, options, "camera_matrix.csv")
    if not (odometry and video and lens):
        raise RecordingError(
            f"{files.path} needs odometry.csv, rgb.mp4 and camera_matrix.csv. Export it again"
        )
    # A phone without LiDAR writes "nan" for every pose.
    listed = read_poses(odometry, options.pose_columns, all_may_be_lost=True).rows
    rows = {place if row.frame is None else row.frame: row for place, row in enumerate(listed)}
    posed = any(row.pose is not None for row in listed) and not options.poses
    depths, confidences = (files.numbered(rf"{kind}/(\d+)\.(?:png|npy)") for kind in ("depth", "confidence"))
    path, count = files.on_disk(video), max(rows.keys() | depths.keys()) + 1

    def load(number: int, capture: cv2.VideoCapture) -> Frame:
        row = rows.get(number, PoseRow(None))
        if number not in rows or (posed and row.pose is None):
            raise Skip("lost pose")
        if depths and number not in depths:
            raise Skip("missing depth")
        rgb = grabbed_rgb(capture)
        own_lens = Lens(row.lens, odometry.name) if row.lens and not options.intrinsics else lens
        return Frame(
            number / (options.fps or _FPS) if row.t is None or options.fps else row.t,
            pose=row.pose if posed else None,
            axes="opencv",  # The app has turned ARKit's camera already.
            color=shrunk(rgb, _MAX_COLOR_SIDE),
            depth=read_depth(depths[number]) if depths else None,
            depth_scale_m=0.001,
            intrinsics=own_lens.fitted(rgb),
            confidence=read_confidence(confidences[number]) if depths and number in confidences else None,
        )

    def loaders() -> Iterator[Loader]:
        with capturing(path) as capture:
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # Depth and poses are of the sensor as it lies.
            for number in range(count):
                yield partial(load, number, capture) if capture.grab() else _no_picture

    found = [f"poses from {odometry.name}"] if posed else []
    return Recording("stray-scanner", loaders, count, posed, Y_UP if posed else None, found)


def _no_picture() -> Frame:
    raise Skip("missing colour")
