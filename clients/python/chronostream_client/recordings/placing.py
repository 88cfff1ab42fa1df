"""Poses for frames that have none of their own: a fixed camera, a trajectory from elsewhere, or odometry."""

from dataclasses import replace
from functools import partial

import numpy as np

from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame
from chronostream_client.poses import Floats, inverse
from chronostream_client.recordings.files import File
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.pose_files import read_poses
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import note_poses

_FRAMES_TIMED = 3


def placed(world_from_camera: Floats, frame: Frame) -> Frame:
    """Of the poses that the frame had, only the depth camera's place beside the colour camera stays."""
    depth_pose = None
    if frame.pose is not None and frame.depth_pose is not None:
        camera_from_depth = inverse(frame.in_opencv_axes(frame.pose)) @ frame.in_opencv_axes(frame.depth_pose)
        depth_pose = world_from_camera @ camera_from_depth
    return replace(frame, pose=world_from_camera, depth_pose=depth_pose, axes="opencv")


at_origin = partial(placed, np.eye(4))


def follow_file(recording: Recording, options: Options) -> None:
    path = options.poses or ""
    poses = read_poses(File.at(path), options.pose_columns, options.time_unit)
    if not poses.is_timed:
        raise RecordingError(
            f"{path} has no times to match the frames by. Name its columns with --pose-columns"
        )
    trajectory = poses.trajectory([frame.t for frame in recording.sample(lambda _: True, _FRAMES_TIMED)])

    def place(frame: Frame) -> Frame:
        pose = trajectory.at(frame.t)
        if pose is None:
            raise Skip("lost pose", f"{path} has no pose near t={frame.t:.3f}")
        return placed(pose, frame)

    recording.adapt(place)
    recording.posed, recording.up, recording.conventions = True, None, "unknown"
    recording.usual_axes, recording.pose_unit = None, "metres"
    note_poses(recording, poses)
