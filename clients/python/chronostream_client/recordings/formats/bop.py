"""One scene of a data set in BOP's layout. Its lengths are millimetres."""

from dataclasses import replace
from typing import Any

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Floats, inverse
from chronostream_client.recordings import clocks
from chronostream_client.recordings.calibration import lens_of, told_lens
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.pose_files import matrix_pose
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import Rig, Shot, recording_of
from chronostream_client.recordings.tables import numbers_in


def recognises(files: Files) -> bool:
    return files.first(r"(.*/)?scene_camera\.json") is not None


def read(files: Files, options: Options) -> Recording:
    scenes = list(files.matching(r"(.*/|)scene_camera\.json"))
    if len(scenes) != 1:
        example = f", such as {scenes[0][0][1]}" if scenes else ""
        raise RecordingError(f"{files.path} holds {len(scenes)} BOP scenes. Name the folder of one{example}")
    ((match, file),) = scenes
    cameras = {
        int(key): value for key, value in file.json().items() if key.isdecimal() and isinstance(value, dict)
    }
    if not cameras:
        raise RecordingError(f"{file.name} should give a camera for each picture's number")
    colors, depths = (
        {
            int(found[2]): picture
            for found, picture in files.matching(rf"(.*/|){kind}/(\d+)\.(?:png|jpe?g|tiff?)")
            if found[1] == match[1]
        }
        for kind in ("(?:rgb|gray)", "depth")
    )
    numbers = sorted(cameras)
    poses = [_pose(cameras[number]) for number in numbers]
    lenses = [lens_of(cameras[number], file.name) for number in numbers]
    scales = {lens.depth_scale or 1.0 for lens in lenses}
    if len(scales) > 1 and not options.depth_scale_m:
        raise RecordingError(
            f"{file.name} gives more than one depth_scale. Give the right one, in metres, with --depth-scale"
        )
    timeline = clocks.by_rate(numbers, poses, options)
    shots = [
        Shot(t, colors.get(number), depths.get(number), pose, lens=lens)
        for t, number, pose, lens in zip(timeline.times_s, numbers, poses, lenses, strict=True)
    ]
    posed = any(pose is not None for pose in poses) and not options.poses
    options = replace(options, depth_scale_m=options.depth_scale_m or scales.pop() / 1000)
    recording = recording_of(
        "bop", files, shots, Rig(told_lens(files, options), posed=posed, conventions="fixed"), options
    )
    recording.assumed |= timeline.assumed
    recording.unread_poses = None  # Those of scene_gt.json are the objects'.
    if posed:
        recording.found.append(f"poses from {file.name}")
    return recording


def _pose(camera: dict[str, Any]) -> Floats | None:
    rotation, shift_mm = numbers_in(camera.get("cam_R_w2c")), numbers_in(camera.get("cam_t_w2c"))
    if (len(rotation), len(shift_mm)) != (9, 3):
        return None
    camera_from_world = matrix_pose(
        np.column_stack([np.reshape(rotation, (3, 3)), np.divide(shift_mm, 1000)]).ravel().tolist()
    )
    return None if camera_from_world is None else inverse(camera_from_world)
