"""One video of ARKitScenes, from its raw or its 3DOD download. Pictures are named by their seconds."""

import cv2
import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.poses import inverse
from chronostream_client.recordings.calibration import told_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.recording import Z_UP, Recording
from chronostream_client.recordings.series import series
from chronostream_client.recordings.shots import Rig, Shot, recording_of
from chronostream_client.recordings.tables import read_table
from chronostream_client.trajectory import Trajectory, nearest_time

_TRAJECTORY = r"(.*/)?lowres_wide\.traj"
_SAME_FRAME_S = 0.005
"""One frame's files are rounded to the millisecond, and not all the same way."""


def recognises(files: Files) -> bool:
    return files.first(_TRAJECTORY) is not None


def read(files: Files, options: Options) -> Recording:
    found = [file for _, file in files.matching(_TRAJECTORY)]
    if len(found) != 1:
        raise RecordingError(
            f"{files.path} holds {len(found)} of ARKitScenes' videos. Name the folder of one"
        )
    trajectory = _trajectory(found[0])
    depths = series(files, r"(.*/)?lowres_depth/.*\.png")
    if not depths:
        raise RecordingError(f"{files.path} has no lowres_depth. Download that asset too")
    times = sorted(depths)

    def at_those_times(folder: str, ending: str) -> list[File | None]:
        timed = series(files, rf"(.*/)?{folder}/.*\.{ending}")
        own = sorted(timed)
        return [None if (n := nearest_time(own, t, _SAME_FRAME_S)) is None else timed[own[n]] for t in times]

    # The VGA pictures are the same camera's, with far more to recognise things by.
    colors = zip(at_those_times("vga_wide", "png"), at_those_times("lowres_wide", "png"), strict=True)
    confidences, lenses = (
        at_those_times("confidence", "png"),
        at_those_times("lowres_wide_intrinsics", "pincam"),
    )
    shots = [
        Shot(t, finer or coarser, depths[t], trajectory.at(t), confidence, lens)
        for t, (finer, coarser), confidence, lens in zip(times, colors, confidences, lenses, strict=True)
    ]
    rig = Rig(told_lens(files, options), posed=not options.poses, conventions="fixed")
    recording = recording_of("arkitscenes", files, shots, rig, options)
    if rig.posed:
        recording.found.append(f"poses from {found[0].name}")
        recording.up = Z_UP
    return recording


def _trajectory(file: File) -> Trajectory:
    """Each line is a time, then camera-from-world as an axis times its angle, and a shift."""
    trajectory = Trajectory()
    for row in read_table(file).rows:
        if len(row.cells) != 7:
            raise row.error(f"{len(row.cells)} values, not a time, a rotation's three and a position's three")
        t, *values = row.numbers()
        if np.isfinite([t, *values]).all():
            camera_from_world = np.eye(4)
            camera_from_world[:3] = np.column_stack([cv2.Rodrigues(np.array(values[:3]))[0], values[3:]])
            trajectory.add(t, inverse(camera_from_world))
    return trajectory
