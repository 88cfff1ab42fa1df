"""From a path to a recording: find its format, then settle what the format leaves open."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Protocol

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Frame
from chronostream_client.poses import Vec3
from chronostream_client.recordings.axes import mirror
from chronostream_client.recordings.conventions import settle
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.formats import (
    arkitscenes,
    bag,
    bop,
    colmap,
    datasets,
    folder,
    nerfstudio,
    polycam,
    realsense,
    record3d,
    scanner_app,
    stray_scanner,
    tum,
    video,
)
from chronostream_client.recordings.odometry import follow_odometry
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.placing import at_origin, follow_file
from chronostream_client.recordings.reading import told_reading
from chronostream_client.recordings.recording import Z_UP, Recording
from chronostream_client.recordings.stillness import stands_still
from chronostream_client.recordings.up import describe_direction, estimate_up, up_as_held
from chronostream_client.recordings.views import (
    GOOD_AGREEMENT,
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
    "polycam": polycam,
    "arkitscenes": arkitscenes,
    "bop": bop,
    "tum": tum,
    "icl-nuim": datasets.IclNuim(),
    "scannet": datasets.ScanNet(),
    "7-scenes": datasets.SevenScenes(),
    "replica": datasets.Replica(),
    "nerfstudio": nerfstudio,
    "colmap": colmap,
    "bag": bag,
    "video": video,
    "folder": folder,
}
"""The most particular first."""

_USUAL_DEPTH_M = (0.2, 15.0)
_FRAMES_SEARCHED, _FRAMES_CHECKED, _FRAMES_TRACKED_FOR_UP = 6000, 600, 60


def open_recording(path: str | Path, options: Options | None = None) -> Recording:
    """A folder, a zip, a bag, a video, "webcam" or "realsense". Raises `RecordingError`, with the fix."""
    options = options or Options()
    with ExitStack() as resources:
        if (webcam := video.webcam_number(str(path))) is not None:
            recording = video.read_webcam(webcam)
        elif (serial := realsense.serial_number(str(path))) is not None:
            recording = realsense.read_camera(serial, resources)
        else:
            files = Files(Path(path).expanduser(), resources)
            recording = _reader(files, options).read(files, options)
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
    format, own_lens = recording.format, ("record3d", "3d-scanner-app", "realsense")
    in_one_file = (*own_lens, "stray-scanner", "ros", "video", "webcam", "images")
    own_times = ("tum", "arkitscenes", "ros", "realsense", "webcam")
    for unused, warning in (
        (
            options.intrinsics and format in own_lens,
            "--intrinsics is not used: the recording has the device's own",
        ),
        (
            options.calibration and format in own_lens,
            "--calibration is not used: the recording has the device's own",
        ),
        (options.fps and format in own_times, "--fps is not used: the recording has its own times"),
        (options.masks not in (None, "none") and format in in_one_file, f"--masks is not used with {format}"),
        (
            options.distortion is not None
            and format == "ros"
            and not (options.intrinsics or options.calibration),
            "CameraInfo's distortion is removed whatever --distortion says. Give --intrinsics too",
        ),
    ):
        if unused:
            recording.warnings.append(warning)


def _thin(recording: Recording, options: Options) -> None:
    loaders, stop = recording.loaders, options.max_frames and options.max_frames * options.every
    recording.loaders = lambda: islice(loaders(), 0, stop, options.every)
    if recording.count is not None:
        recording.count = len(range(recording.count)[: stop : options.every])


def _settle_geometry(recording: Recording, options: Options) -> None:
    if recording.sample(lambda _: False, 1)[0].depth is None:
        _settle_colour_alone(recording, options)
        return
    if options.poses in ("fixed", "odometry"):
        recording.posed = False
    elif options.poses and not recording.posed:
        follow_file(recording, options)
    # A video or a bag must be read through to be sampled, so one that leaves little open is searched less.
    frames = sample_frames(recording, within=_FRAMES_CHECKED if recording.up else _FRAMES_SEARCHED)
    reading = settle(recording, frames, options)
    recording.adapt(reading)
    frames = [reading(frame) for frame in frames]
    views = views_of(frames if recording.posed else _supply_poses(recording, frames, options))
    if options.up:
        recording.up = _mirrored(options.up, reading.axes if recording.posed else None)
    elif not (recording.posed and recording.up):
        recording.up, basis = estimate_up(views, snap=recording.posed)
        recording.assumed["--up"] = f"up is {describe_direction(recording.up)}, judging by {basis}"
    _check(recording, views)


def _settle_colour_alone(recording: Recording, options: Options) -> None:
    recording.warnings.append("there is no depth, so no objects will be mapped: only a model can answer")
    if recording.posed:
        reading = told_reading(recording, options, None)
        recording.adapt(reading)
        recording.up = _mirrored(options.up, reading.axes) if options.up else recording.up
    if recording.posed and not recording.up:
        frames = sample_frames(recording, within=_FRAMES_SEARCHED)
        recording.up = up_as_held(
            [frame.in_opencv_axes(frame.pose) for frame in frames if frame.pose is not None]
        )
        recording.assumed["--up"] = (
            f"up is {describe_direction(recording.up)}, judging by the way the camera was held"
        )
    recording.up = recording.up or options.up or Z_UP


def _mirrored(up: Vec3, axes: str | None) -> Vec3:
    """The user's `up` is in the poses' own world."""
    x, y, z = (mirror(axes or "opencv")[:3, :3] @ up).tolist()
    return x, y, z


def _supply_poses(recording: Recording, frames: list[Frame], options: Options) -> list[Frame]:
    """Returns a sample of the frames, with their new poses."""
    is_camera = recording.count is None  # It may be picked up at any time.
    fixed = options.poses == "fixed" or (options.poses is None and not is_camera and stands_still(frames))
    if options.poses is None and (unread := recording.unread_poses):
        problem = f"{unread} seems to hold poses, which are not read"
        if not fixed and recording.conventions != "fixed":
            raise RecordingError(
                f"{problem}. Give --poses FILE with a table of them, or a COLMAP model as text, "
                "or --poses odometry to do without"
            )
        recording.warnings.append(f"{problem}. To use them, give --poses FILE with a table of them")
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
