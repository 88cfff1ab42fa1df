"""The TUM RGB-D layout: lists of timed pictures, and a trajectory at a rate of its own."""

import math
import re

from chronostream_client.errors import RecordingError
from chronostream_client.recordings import clocks
from chronostream_client.recordings.calibration import Lens, find_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import (
    Rig,
    Shot,
    find_pose_file,
    note_poses,
    note_published,
    recording_of,
)
from chronostream_client.recordings.tables import read_table
from chronostream_client.trajectory import nearest_time

_LENSES = {
    "1": (517.3, 516.5, 318.6, 255.3, 640, 480),
    "2": (520.9, 521.0, 325.1, 249.7, 640, 480),
    "3": (535.4, 539.2, 320.1, 247.6, 640, 480),
}
_KINECT = Lens((525.0, 525.0, 319.5, 239.5, 640, 480), "a Kinect")
_LIST = r"\.(txt|csv|tsv)"
_PAIRED_WITHIN_S = 0.04


def recognises(files: Files) -> bool:
    return bool(files.first("rgb" + _LIST) and files.first("depth" + _LIST))


def read(files: Files, options: Options) -> Recording:
    (colors, _), (depths, assumed) = _listed(files, "rgb", options), _listed(files, "depth", options)
    poses = find_pose_file(files, options, "groundtruth" + _LIST)
    if poses and not poses.is_timed:
        raise RecordingError(f"{poses.file.name} has no times. Name its columns with --pose-columns")
    trajectory = poses.trajectory(list(depths)) if poses else None
    color_times = sorted(colors)
    shots = []
    for t, depth in sorted(depths.items()):
        paired = nearest_time(color_times, t, _PAIRED_WITHIN_S)
        color = None if paired is None else colors[color_times[paired]]
        shots.append(Shot(t, color, depth, trajectory.at(t) if trajectory else None))
    lens = find_lens(files, options) or _published_lens(files)
    rig = Rig(lens or _KINECT, 1 / 5000, posed=poses is not None)
    recording = recording_of("tum", files, shots, rig, options)
    recording.assumed |= assumed
    if lens is None:
        note_published(recording, _KINECT)
    if poses:
        note_poses(recording, poses)
    return recording


def _listed(files: Files, kind: str, options: Options) -> tuple[dict[float, File | None], dict[str, str]]:
    """The pictures by their seconds, and what was assumed of those."""
    listing = files.first(kind + _LIST)
    if listing is None:
        raise RecordingError(f"{files.path} has no {kind}.txt, which the TUM layout needs")
    pictures, table = {}, read_table(listing)
    timeline = clocks.stamped(
        [row.number(0) for row in table.rows], options.time_unit, "".join(table.header[:1])
    )
    for row, t in zip(table.rows, timeline.times_s, strict=True):
        if len(row.cells) < 2 or not math.isfinite(t):
            raise row.error("a time and a file name are needed. Fix or remove the line")
        name = " ".join(row.cells[1:])
        pictures[t] = files.listed(name) or files.find(f"{kind}/{name}")
    return pictures, timeline.assumed


def _published_lens(files: Files) -> Lens | None:
    """The lists' comments name the sequence too, so a renamed folder keeps its calibration."""
    listing = files.first("rgb" + _LIST)
    clues = f"{listing.text()[:500]} {listing.name}" if listing else ""
    camera = re.search(r"(?:freiburg|\bfr)([123])(?!\d)", clues, re.IGNORECASE)
    return Lens(_LENSES[camera[1]], f"TUM's calibration of freiburg{camera[1]}") if camera else None
