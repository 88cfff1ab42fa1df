"""A video file or a webcam: colour alone, which the server keeps for a vision model to see."""

import itertools
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.pictures import Pixels
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import shrunk
from chronostream_client.recordings.recording import Recording

_SILENT = 0
VIDEO_FILE = r".*\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|m2ts|mts|wmv)"
_FFMPEG_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_WEBCAM = re.compile(r"webcam(?::(\d+))?|/dev/video(\d+)")


def recognises(files: Files) -> bool:
    return files.first(VIDEO_FILE) is not None and files.first(r".*\d\.(png|jpe?g)") is None


def read(files: Files, options: Options) -> Recording:
    videos = [file for _, file in files.matching(VIDEO_FILE)]
    if len(videos) != 1:
        raise RecordingError(f"{files.path} holds {len(videos)} videos. Name one file")
    path = files.on_disk(videos[0])
    with capturing(path) as capture:
        count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))

    def loaders() -> Iterator[Loader]:
        with capturing(path) as capture:
            for t in grab_times(capture, options.fps):
                yield partial(_frame, t, capture)

    return Recording("video", loaders, max(count, 1), posed=False)


def webcam_number(source: str) -> int | None:
    match = _WEBCAM.fullmatch(source)
    return int(match[1] or match[2] or 0) if match and not Path(source).is_dir() else None


def read_webcam(number: int) -> Recording:
    def loaders() -> Iterator[Loader]:
        with capturing(number) as capture:
            while capture.grab():
                yield partial(_frame, time.time(), capture)

    return Recording("webcam", loaders, None, posed=False)


@contextmanager
def capturing(source: Path | int, *, uncut: bool = False) -> Iterator[cv2.VideoCapture]:
    """`uncut` gives every frame that is stored, even those that the file's edit list leaves out."""
    logs: Any = getattr(cv2.utils, "logging", cv2)  # ROS 2 Humble's OpenCV 4.11 has it at the top.
    level = logs.setLogLevel(_SILENT)  # We say it in one line.
    with _ignoring_edit_lists() if uncut else nullcontext():
        capture = cv2.VideoCapture(source if isinstance(source, int) else str(source.absolute()))
    logs.setLogLevel(level)
    try:
        if not capture.isOpened():
            raise RecordingError(
                f"there is no webcam {source}, or it is in use. Try another, such as webcam:{source + 1}"
                if isinstance(source, int)
                else f"{source} cannot be played: it is cut short, or not a video"
            )
        yield capture
    finally:
        capture.release()


@contextmanager
def _ignoring_edit_lists() -> Iterator[None]:
    """The environment is the only way that OpenCV offers to give FFmpeg an option."""
    before = os.environ.get(_FFMPEG_OPTIONS)
    os.environ[_FFMPEG_OPTIONS] = "ignore_editlist;1"
    try:
        yield
    finally:
        del os.environ[_FFMPEG_OPTIONS]
        os.environ.update({} if before is None else {_FFMPEG_OPTIONS: before})


def uncut_count(path: Path) -> int:
    """OpenCV 4.11 counts the frame that an edit list leaves out, but cannot be made to give it."""
    with capturing(path, uncut=True) as capture:
        stored = round(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        if cv2.getVersionMajor() >= 5:
            return stored
        capture.set(cv2.CAP_PROP_POS_FRAMES, stored - 1)
        return stored if capture.grab() else stored - 1


def grab_times(capture: cv2.VideoCapture, fps: float | None = None) -> Iterator[float]:
    """Grabs each frame in turn, and gives its time: by the file's own clock, unless `fps` is given."""
    own_fps = capture.get(cv2.CAP_PROP_FPS)
    for index in itertools.takewhile(lambda _: capture.grab(), itertools.count()):
        stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # A phone's rate varies with the light.
        yield stamp_s if stamp_s > 0 and not fps else index / (fps or own_fps or 30)


def grabbed_rgb(capture: cv2.VideoCapture) -> Pixels:
    decoded, bgr = capture.retrieve()
    if not decoded:
        raise Skip("missing colour")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _frame(t: float, capture: cv2.VideoCapture) -> Frame:
    return Frame(t, color=shrunk(grabbed_rgb(capture)))
