"""From a path to a recording: find its format, then settle what the format leaves open."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Protocol

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Frame
from chronostream_client.recordings.conventions import GOOD_AGREEMENT, settle
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.formats import (
    bag,
    datasets,
    folder,
    record3d,
    scanner_app,
    stray_scanner,
    tum,
    video,
)
from chronostream_client.recordings.odometry import follow_odometry
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.placing import at_origin, follow_file, stands_still
from chronostream_client.recordings.recording import Z_UP, Recording
from chronostream_client.recordings.up import describe_direction, estimate_up
from chronostream_client.recordings.views import (
    PosedDepth,
    agreement,
    median_depth_m,
    moving_pairs,
    sample_frames,
    views_of,
)


class Reader(Protocol):
    def recognises(self, files: Files) -> bool: ...

    def read(self, files: Files, options: Options) -> Recording: ...


READERS: dict[str, Reader] = {
    "record3d": record3d,
    "stray-scanner": stray_scanner,
    "3d-scanner-app": scanner_app,
    "tum": tum,
    "scannet": datasets.ScanNet(),
    "7-scenes": datasets.SevenScenes(),
    "replica": datasets.Replica(),
    "bag": bag,
    "video": video,
    "folder": folder,
}
"""The most particular first."""

_HOME_MADE = ("tum", "folder")
"""People write these layouts themselves, with conventions of their own."""
_READ_POSE_FILES = (*_HOME_MADE, "replica")
_USUAL_DEPTH_M = (0.2, 15.0)
_FRAMES_SEARCHED, _FRAMES_CHECKED, _FRAMES_TRACKED_FOR_UP = 6000, 600, 60


def open_recording(path: str | Path, options: Options | None = None) -> Recording:
    """A folder, a zip, a bag, a video, or "webcam". Raises `RecordingError`, with the fix."""
    options = options or Options()
    with ExitStack() as resources:
        webcam = video.webcam_number(str(path))
        if webcam is None:
            files = Files(Path(path).expanduser(), resources)
            recording = _reader(files, options).read(files, options)
        else:
            recording = video.read_webcam(webcam)
        _warn_of_unused(recording, options)
        _thin(recording, options)
        _settle_geometry(recording, options)
        recording.resources = resources.pop_all()
    return recording


def _reader(files: Files, options: Options) -> Reader:
    if options.format and options.format not in READERS:
        raise RecordingError(f"--format {options.format} is unknown. Choose from {', '.join(READERS)}")
    if options.format:
        return READERS[options.format]
    for reader in READERS.values():
        if reader.recognises(files):
            return reader
    raise RecordingError(
        f"{files.path} is no known kind of recording: it holds no pictures, video or bag. "
        "If it is an archive, and not a zip, unpack it first"
    )


def _warn_of_unused(recording: Recording, options: Options) -> None:
    if options.intrinsics and recording.format in ("record3d", "3d-scanner-app", "realsense"):
        recording.warnings.append("--intrinsics is not used: the recording has the device's own")
    if options.fps and recording.format in ("tum", "ros", "realsense", "webcam"):
        recording.warnings.append("--fps is not used: the recording has its own times")


def _thin(recording: Recording, options: Options) -> None:
    loaders, stop = recording.loaders, options.max_frames and options.max_frames * options.every
    recording.loaders = lambda: islice(loaders(), 0, stop, options.every)
    if recording.count is not None:
        recording.count = len(range(recording.count)[: stop : options.every])


def _settle_geometry(recording: Recording, options: Options) -> None:
    if recording.sample(lambda _: False, 1)[0].depth is None:
        recording.up = options.up or recording.up or Z_UP
        recording.warnings.append("there is no depth, so no objects will be mapped: only a model can answer")
        return
    guessed_poses = recording.format in _HOME_MADE and recording.posed
    if options.poses not in (None, "fixed", "odometry") and recording.format not in _READ_POSE_FILES:
        follow_file(recording, options.poses or "", options.pose_columns)
        recording.posed, recording.up, guessed_poses = True, None, True
    # A video or a bag must be read through to be sampled, so one that leaves little open is searched less.
    frames = sample_frames(recording, within=_FRAMES_CHECKED if recording.up else _FRAMES_SEARCHED)
    reading = settle(recording, frames, options, guessed_poses=guessed_poses)
    recording.adapt(reading)
    frames = [reading(frame) for frame in frames]
    own_poses = recording.posed and options.poses not in ("fixed", "odometry")
    views = views_of(frames if own_poses else _supply_poses(recording, frames, options))
    if not options.up and not (own_poses and recording.up):
        recording.up, basis = estimate_up(views, snap=own_poses)
        recording.assumed["--up"] = f"up is {describe_direction(recording.up)}, judging by {basis}"
    recording.up = options.up or recording.up
    _check(recording, views)


def _supply_poses(recording: Recording, frames: list[Frame], options: Options) -> list[Frame]:
    """Returns a sample of the frames, with their new poses."""
    fixed = options.poses == "fixed" or (options.poses is None and stands_still(frames))
    if options.poses is None:
        recording.assumed["--poses"] = "there are no poses, " + (
            "and the camera stands still" if fixed else "so they come from odometry, which drifts"
        )
    if fixed:
        recording.adapt(at_origin)
        return [at_origin(frame) for frame in frames]
    follow_odometry(recording)
    return sample_frames(recording, within=_FRAMES_TRACKED_FOR_UP)


def _check(recording: Recording, views: list[PosedDepth]) -> None:
    recording.depth_m = median_depth_m(views)
    recording.agreement = agreement(views, moving_pairs(views))
    if recording.depth_m is None:
        recording.warnings.append("the depth pictures hold no readings")
    elif not _USUAL_DEPTH_M[0] < recording.depth_m < _USUAL_DEPTH_M[1]:
        recording.warnings.append(
            f"the median depth is {recording.depth_m:.3g} m. If not, give --depth-scale"
        )
    if recording.agreement is not None and recording.agreement < GOOD_AGREEMENT:
        recording.warnings.append(
            f"depth and poses disagree: only {recording.agreement:.0%} of points line up between frames. "
            "Check --axes, --invert-poses, --depth-scale and --intrinsics"
        )
