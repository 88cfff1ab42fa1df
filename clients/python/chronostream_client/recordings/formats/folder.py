"""A plain folder of numbered pictures, perhaps with depth, poses, times and intrinsics beside them."""

import math
import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Frame
from chronostream_client.poses import Floats, turn_deg
from chronostream_client.recordings.calibration import find_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import COLOR_ENDINGS, DEPTH_ENDINGS, read_photo
from chronostream_client.recordings.pose_files import PoseFile, PoseRow, read_pose
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import Rig, Shot, find_pose_file, note_poses, recording_of
from chronostream_client.recordings.tables import read_table, seconds
from chronostream_client.trajectory import nearest_time

_POSE_FILE = r"((cam(era)?[-_]?)?(poses?|traj(ectory)?)|groundtruth|gt|odometry)\.(txt|csv|tsv|log)"
_TIMES_FILE = r"(times|timestamps?)\.(txt|csv|tsv)"
_CONFIDENCE = r"conf(idence)?s?(?![a-z])"
_NOT_COLOR = rf"depth|{_CONFIDENCE}|mask|label|seg(?![a-z])|segm|semantic|instance|normal|thumb|preview"
_LEAST_TIME = 1e8
_PAIRED_WITHIN_S = 0.04
_USUAL_RATES = (2, 3, 5, 10, 15, 30)
_WALK_M_PER_S, _TURN_DEG_PER_S = 0.3, 20.0

Series = dict[float, File]
"""Files by the number in their names, which may be a time."""


def recognises(files: Files) -> bool:
    return files.first(rf".*\.({COLOR_ENDINGS}|{DEPTH_ENDINGS})") is not None


def read(files: Files, options: Options) -> Recording:
    depths = _series(files, rf"(?!.*{_CONFIDENCE}).*depth.*\.({DEPTH_ENDINGS})", prefer="raw|aligned")
    if not depths:
        return _photos(files, options)
    colors = _series(files, rf"(?!.*({_NOT_COLOR})).*\.({COLOR_ENDINGS})", "rgb|colou?r|image|frame")
    named_by_time = any(number % 1 or number > _LEAST_TIME for number in depths)
    colors = _paired_in_time(colors, depths) if named_by_time else colors
    numbers = sorted(depths.keys() | colors.keys())
    times = (
        [seconds(number) for number in numbers] if named_by_time else _listed_times(files, numbers, options)
    )

    pose_file = find_pose_file(files, options, _POSE_FILE)
    pose_files = {} if pose_file or options.poses else _series(files, r".*pose.*\.(txt|csv)", "pose")
    rows = _rows(pose_file, numbers, times, options) if pose_file else _own_rows(pose_files, numbers)
    times = None if options.fps else times or _row_times(rows)
    fps = options.fps or _likely_fps(rows)
    confidences = _series(files, rf".*{_CONFIDENCE}.*\.(png|npy)", "conf")
    shots = [
        Shot(t, colors.get(number), depths.get(number), row.pose, confidences.get(number))
        for number, t, row in zip(numbers, times or _even_times(numbers, fps), rows, strict=True)
    ]
    rig = Rig(find_lens(files, options), posed=bool(pose_file or pose_files))
    recording = recording_of("folder", shots, rig, options)
    if not times and not options.fps:
        recording.assumed["--fps"] = f"{fps:g} frames a second, as no times are given"
    if pose_file:
        note_poses(recording, pose_file)
    return recording


def _series(files: Files, pattern: str, prefer: str) -> Series:
    """Files of one kind share all of their name but the number. Of several kinds, the likeliest."""
    kinds: dict[str, Series] = {}
    for match, file in files.matching(pattern):
        if parts := re.fullmatch(r"(.*?)(\d+(?:\.\d+)?)([^\d/]*)\.\w+", match[0]):
            kinds.setdefault(f"{parts[1]}N{parts[3]}", {})[float(parts[2])] = file
    most = max(map(len, kinds.values()), default=0)
    names = [name for name, series in kinds.items() if len(series) * 4 >= most]
    names = [name for name in names if re.search(prefer, name)] or names
    if len(names) > 1:
        raise RecordingError(
            f"{files.path} holds more than one series ({names[0]} and {names[1]}). "
            "Name the folder of one recording, or move the other series out of it"
        )
    return kinds[names[0]] if names else {}


def _paired_in_time(colors: Series, depths: Series) -> Series:
    numbers = sorted(colors)
    times = [seconds(number) for number in numbers]
    nearest = {number: nearest_time(times, seconds(number), _PAIRED_WITHIN_S) for number in depths}
    return {number: colors[numbers[index]] for number, index in nearest.items() if index is not None}


def _listed_times(files: Files, numbers: list[float], options: Options) -> list[float] | None:
    file = None if options.fps else files.first(_TIMES_FILE)
    if file is None:
        return None
    table = read_table(file)
    column = next(
        (index for index, name in enumerate(table.header) if "time" in name), min(table.width, 2) - 1
    )
    heading = table.header[column] if table.header else ""
    times = [seconds(row.number(min(column, len(row.cells) - 1)), heading) for row in table.rows]
    places = _places(file, len(times), numbers, options)
    if max(places) >= len(times) or not all(math.isfinite(times[place]) for place in places):
        raise RecordingError(f"{file.name} lacks the time of some pictures. Fix it, or give --fps")
    return [times[place] for place in places]


def _rows(
    poses: PoseFile, numbers: list[float], times: list[float] | None, options: Options
) -> list[PoseRow]:
    """The pose of each picture."""
    if times and not options.pose_rows and any(row.t is not None for row in poses.rows):
        trajectory = poses.trajectory()
        return [PoseRow(trajectory.at(t)) for t in times]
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
    steps = _steps(numbers)
    if steps[-1] + 1 == row_count:
        return steps  # Pictures are missing, but their neighbours' numbers show where.
    if numbers[0] == 0 and numbers[-1] < row_count:
        return [int(number) for number in numbers]
    raise RecordingError(
        f"{file.name} has {row_count} rows for {len(numbers)} pictures, numbered {numbers[0]:.0f} to "
        f"{numbers[-1]:.0f}. Give --pose-rows order if line 1 is of the first picture and so on, "
        "or --pose-rows number if it is of picture 0"
    )


def _steps(numbers: list[float]) -> list[int]:
    offsets = [round(number - numbers[0]) for number in numbers]
    step = math.gcd(*offsets) or 1
    return [offset // step for offset in offsets]


def _even_times(numbers: list[float], fps: float) -> list[float]:
    steps = _steps(numbers)
    evenly_numbered = steps[-1] < 2 * len(steps)
    return [step / fps for step in (steps if evenly_numbered else range(len(steps)))]


def _row_times(rows: list[PoseRow]) -> list[float] | None:
    """A row without a time has no pose either, so its frame is skipped whatever time it gets."""
    return [row.t or 0.0 for row in rows] if any(row.t is not None for row in rows) else None


def _likely_fps(rows: list[PoseRow]) -> float:
    """The rate at which this path is an ordinary walk. In doubt, a slow guess is the safer one."""
    poses: list[Floats] = [row.pose for row in rows if row.pose is not None]
    intervals_s = [
        max(float(np.linalg.norm(a[:3, 3] - b[:3, 3])) / _WALK_M_PER_S, turn_deg(a, b) / _TURN_DEG_PER_S)
        for a, b in pairwise(poses)
    ]
    interval_s = float(np.median(intervals_s)) if intervals_s else 0.0
    fitting = [fps for fps in _USUAL_RATES if fps * interval_s <= 1]
    return max(fitting) if fitting and interval_s > 0.005 else _USUAL_RATES[0]


def _photos(files: Files, options: Options) -> Recording:
    def natural(key: str) -> list[str]:
        return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", key)]

    photos = sorted(files.matching(rf".*\.({COLOR_ENDINGS})"), key=lambda found: natural(found[0][0]))
    fps = options.fps or _USUAL_RATES[0]

    def load(index: int) -> Frame:
        return Frame(index / fps, color=read_photo(photos[index][1]))

    recording = Recording(
        "images", lambda: (partial(load, n) for n in range(len(photos))), len(photos), False
    )
    if not options.fps:
        recording.assumed["--fps"] = f"{fps:g} frames a second, as no times are given"
    if poses := files.first(_POSE_FILE):
        recording.warnings.append(f'{poses.name} is not used: no numbered picture has "depth" in its path')
    return recording
