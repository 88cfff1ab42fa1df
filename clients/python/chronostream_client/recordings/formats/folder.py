"""A plain folder of numbered pictures, perhaps with depth, poses, times and intrinsics beside them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Frame
from chronostream_client.recordings import calibration, clocks
from chronostream_client.recordings.calibration import find_lens, read_lens, told_lens
from chronostream_client.recordings.clocks import Timeline
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import COLOR_ENDINGS, DEPTH_ENDINGS, read_photo
from chronostream_client.recordings.pose_files import PoseFile, PoseRow, read_pose
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.series import (
    Series,
    color_series,
    confidence_series,
    depth_series,
    natural_order,
    series,
)
from chronostream_client.recordings.shots import (
    Rig,
    Shot,
    find_pose_file,
    find_unread_poses,
    note_poses,
    recording_of,
)
from chronostream_client.recordings.tables import read_table
from chronostream_client.trajectory import nearest_time

_POSE_FILE = r"((cam(era)?[-_]?)?(poses?|traj(ectory)?)|groundtruth|gt|odometry)\.(txt|csv|tsv|log)"
_OTHER_POSE_FILES = (
    r"[^/]*_camera_poses\.txt",
    r"(?!.*(scan_poses|obj|imu|joint|gripper))[^/]*(poses|traj|trajectory|groundtruth)\.(txt|csv|tsv|log|npy)",
    r"[^/]*\.tum",
)
"""The first is RTAB-Map's, which may have the robot's and the lidar's beside it."""
_LENS_FILES = rf".*(calib|intrinsic|camera_?info).*\.({calibration.ENDINGS})"
_TIMES_FILE = r"(times|timestamps?)\.(txt|csv|tsv)"
_PAIRED_WITHIN_S = 0.04


def recognises(files: Files) -> bool:
    return files.first(rf".*\.({COLOR_ENDINGS}|{DEPTH_ENDINGS})") is not None


def read(files: Files, options: Options) -> Recording:
    depths = depth_series(files)
    if not depths:
        return _photos(files, options)
    colors, numbers = color_series(files), sorted(depths)
    timeline = clocks.by_names(numbers, options)
    if timeline:
        colors = _paired_in_time(colors, numbers, timeline, options)
    else:
        numbers = sorted(depths.keys() | colors.keys())
        timeline = _listed_times(files, numbers, options)

    pose_file, pose_files = _find_poses(files, len(numbers), options)
    rows = _rows(pose_file, numbers, timeline, options) if pose_file else _own_rows(pose_files, numbers)
    timeline = None if options.fps else timeline or _row_times(rows, pose_file)
    timeline = timeline or clocks.by_rate(numbers, [row.pose for row in rows], options)
    confidences, lenses = confidence_series(files), _own_lenses(files, numbers)
    shots = [
        Shot(t, colors.get(number), depths.get(number), row.pose, confidences.get(number), lenses.get(number))
        for number, t, row in zip(numbers, timeline.times_s, rows, strict=True)
    ]
    if pose_file and lenses and not pose_file.file.name.lower().endswith("camera_poses.txt"):
        shots = _at_the_camera(shots, next(iter(lenses.values())))
    lens = told_lens(files, options) if lenses else find_lens(files, options)
    rig = Rig(lens, posed=bool(pose_file or pose_files), conventions="unknown")
    recording = recording_of("folder", files, shots, rig, options)
    recording.assumed |= timeline.assumed
    if pose_file:
        note_poses(recording, pose_file)
    return recording


def _find_poses(files: Files, pictures: int, options: Options) -> tuple[PoseFile | None, Series]:
    """One file of them all, or else a file for each picture."""
    if (pose_file := find_pose_file(files, options, _POSE_FILE)) or options.poses:
        return pose_file, {}
    each = series(files, r".*pose.*\.(txt|csv|npy)", prefer="pose")
    return (
        (None, each)
        if len(each) >= min(pictures, 2)
        else (find_pose_file(files, options, *_OTHER_POSE_FILES), {})
    )


def _own_lenses(files: Files, numbers: list[float]) -> Series:
    """Where each picture has a calibration of its own, as RTAB-Map's do."""
    try:
        lenses = series(files, _LENS_FILES)
    except RecordingError:  # Numbered cameras, then, and not frames.
        return {}
    return lenses if 2 * len(lenses.keys() & set(numbers)) > len(numbers) else {}


def _at_the_camera(shots: list[Shot], lens: File) -> list[Shot]:
    """RTAB-Map's plain poses are the robot's, and its calibration says where on the robot the camera is."""
    body_from_camera = read_lens(lens).body_from_camera
    if body_from_camera is None:
        return shots
    return [
        shot
        if shot.pose is None or isinstance(shot.pose, File)
        else replace(shot, pose=shot.pose @ body_from_camera)
        for shot in shots
    ]


def _paired_in_time(colors: Series, numbers: list[float], timeline: Timeline, options: Options) -> Series:
    own = sorted(colors)
    times_s = clocks.stamped(own, options.time_unit).times_s
    nearest = (nearest_time(times_s, t, _PAIRED_WITHIN_S) for t in timeline.times_s)
    return {
        number: colors[own[index]]
        for number, index in zip(numbers, nearest, strict=True)
        if index is not None
    }


def _listed_times(files: Files, numbers: list[float], options: Options) -> Timeline | None:
    file = None if options.fps else files.first(_TIMES_FILE)
    if file is None:
        return None
    table = read_table(file)
    column = next(
        (index for index, name in enumerate(table.header) if "time" in name), min(table.width, 2) - 1
    )
    stamps = [row.number(min(column, len(row.cells) - 1)) for row in table.rows]
    places = _places(file, len(stamps), numbers, options)
    if max(places) >= len(stamps) or not all(math.isfinite(stamps[place]) for place in places):
        raise RecordingError(f"{file.name} lacks the time of some pictures. Fix it, or give --fps")
    timeline = clocks.stamped(stamps, options.time_unit, table.header[column] if table.header else "")
    return replace(timeline, times_s=[timeline.times_s[place] for place in places])


def _rows(
    poses: PoseFile, numbers: list[float], timeline: Timeline | None, options: Options
) -> list[PoseRow]:
    """The pose of each picture."""
    if timeline and not options.pose_rows and poses.is_timed:
        trajectory = poses.trajectory(timeline.times_s)
        return [PoseRow(trajectory.at(t)) for t in timeline.times_s]
    by_frame = {float(row.frame): row for row in poses.rows if row.frame is not None}
    in_order = len(poses.rows) == len(numbers) and not by_frame.keys() >= set(numbers)
    if by_frame and not in_order and options.pose_rows != "order":
        return [by_frame.get(number, PoseRow(None)) for number in numbers]
    places = _places(poses.file, len(poses.rows), numbers, options)
    return [poses.rows[place] if place < len(poses.rows) else PoseRow(None) for place in places]


def _own_rows(pose_files: Series, numbers: list[float]) -> list[PoseRow]:
    return [PoseRow(read_pose(pose_files[number]) if number in pose_files else None) for number in numbers]


def _places(file: File, row_count: int, numbers: list[float], options: Options) -> Sequence[int]:
    """Which row belongs to each picture, where the rows do not say."""
    if options.pose_rows == "number":
        return [int(number) for number in numbers]
    if options.pose_rows == "order" or row_count == len(numbers):
        return range(len(numbers))
    steps = clocks.steps_of(numbers)
    if steps[-1] + 1 == row_count:
        return steps  # Pictures are missing, but their neighbours' numbers show where.
    if numbers[0] == 0 and numbers[-1] < row_count:
        return [int(number) for number in numbers]
    raise RecordingError(
        f"{file.name} has {row_count} rows for {len(numbers)} pictures, numbered {numbers[0]:.0f} to "
        f"{numbers[-1]:.0f}. Give --pose-rows order if line 1 is of the first picture and so on, "
        "or --pose-rows number if it is of picture 0"
    )


def _row_times(rows: list[PoseRow], poses: PoseFile | None) -> Timeline | None:
    """A row without a time has no pose either, so its frame is skipped whatever time it gets."""
    return Timeline([row.t or 0.0 for row in rows], poses.assumed) if poses and poses.is_timed else None


def _photos(files: Files, options: Options) -> Recording:
    photos = sorted(files.matching(rf".*\.({COLOR_ENDINGS})"), key=lambda found: natural_order(found[0][0]))
    timeline = clocks.by_rate(range(len(photos) or 1), [], options)

    def load(index: int) -> Frame:
        return Frame(timeline.times_s[index], color=read_photo(photos[index][1]))

    recording = Recording(
        "images", lambda: (partial(load, n) for n in range(len(photos))), len(photos), False
    )
    recording.assumed |= timeline.assumed
    if poses := find_unread_poses(files):
        recording.warnings.append(f'{poses} is not used: no numbered picture has "depth" in its path')
    return recording
