"""Stray Scanner: a video, with a depth picture and a line of odometry for each of its frames."""

from collections.abc import Iterator
from functools import partial

import cv2

from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.recordings.calibration import Lens, find_lens
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.formats.video import capturing, grab_times, grabbed_rgb, uncut_count
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_confidence, read_depth, shrunk
from chronostream_client.recordings.pose_files import PoseRow, read_poses
from chronostream_client.recordings.recording import Y_UP, Recording
from chronostream_client.trajectory import nearest_time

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
    listed = read_poses(odometry, options.pose_columns, "s", all_may_be_lost=True).rows
    rows = {place if row.frame is None else row.frame: row for place, row in enumerate(listed)}
    posed = any(row.pose is not None for row in listed) and not options.poses
    depths, confidences = (files.numbered(rf"{kind}/(\d+)\.(?:png|npy)") for kind in ("depth", "confidence"))
    path, count = files.on_disk(video), max(rows.keys() | depths.keys()) + 1
    stored = uncut_count(path)

    def load(number: int, capture: cv2.VideoCapture) -> Frame:
        row = rows.get(number, PoseRow(None))
        if number not in rows or (posed and row.pose is None):
            raise Skip("lost pose")
        if depths and number not in depths:
            raise Skip("missing depth")
        rgb = grabbed_rgb(capture)
        own_lens = (
            Lens(row.lens, odometry.name)
            if row.lens and not (options.intrinsics or options.calibration)
            else lens
        )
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
        # The app stamps its first picture before 0, where a player leaves it out.
        with capturing(path, uncut=True) as capture:
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # Depth and poses are of the sensor as it lies.
            pictured, shown = _frames_pictured(capture, stored, rows, count), -1
            for number in range(count):
                while shown < number:
                    shown = next(pictured, count)
                yield partial(load, number, capture) if shown == number else _no_picture

    found = [f"poses from {odometry.name}"] if posed else []
    return Recording("stray-scanner", loaders, count, posed, Y_UP if posed else None, found)


def _frames_pictured(
    capture: cv2.VideoCapture, stored: int, rows: dict[int, PoseRow], count: int
) -> Iterator[int]:
    """Grabs each picture in turn, and gives the number of its frame."""
    grabbed = grab_times(capture)
    timed = sorted((row.t, number) for number, row in rows.items() if row.t is not None)
    times = [t for t, _ in timed]
    # The video's clock counts ARKit's frames, and falls behind when it drops some. So order comes first.
    if stored >= count or len(times) < 2:
        return (number for number, _ in enumerate(grabbed))
    step_s, lasts_s = (
        (times[-1] - times[0]) / (len(times) - 1),
        stored / (capture.get(cv2.CAP_PROP_FPS) or _FPS),
    )
    if stored == count - 1 and lasts_s < (count - 0.5) * step_s:  # A copy made through a player.
        return (number for number, _ in enumerate(grabbed, start=1))
    nearest = (nearest_time(times, times[0] + video_s, step_s / 2) for video_s in grabbed)
    return (timed[index][1] for index in nearest if index is not None)


def _no_picture() -> Frame:
    raise Skip("missing colour")
