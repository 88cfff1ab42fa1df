"""Poses for frames that have none of their own: a fixed camera, a trajectory from elsewhere, or odometry."""

from dataclasses import replace
from functools import partial

import numpy as np

from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame
from chronostream_client.poses import Floats, inverse
from chronostream_client.recordings.files import File
from chronostream_client.recordings.pose_files import read_poses
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import note_poses
from chronostream_client.recordings.views import agreement, views_of

_STILL_SHARE = 0.7


def placed(world_from_camera: Floats, frame: Frame) -> Frame:
    """Of the poses that the frame had, only the depth camera's place beside the colour camera stays."""
    depth_pose = None
    if frame.pose is not None and frame.depth_pose is not None:
        camera_from_depth = inverse(frame.in_opencv_axes(frame.pose)) @ frame.in_opencv_axes(frame.depth_pose)
        depth_pose = world_from_camera @ camera_from_depth
    return replace(frame, pose=world_from_camera, depth_pose=depth_pose, axes="opencv")


at_origin = partial(placed, np.eye(4))


def stands_still(frames: list[Frame]) -> bool:
    """Whether most of the first frame's depth stays as it was, throughout."""
    views = views_of([at_origin(frame) for frame in frames])
    shares = [agreement(views, [(0, later)]) for later in range(1, len(views))]
    return not shares or bool(np.quantile([share or 0.0 for share in shares], 0.25) > _STILL_SHARE)


def follow_file(recording: Recording, path: str, columns: str | None) -> None:
    poses = read_poses(File.at(path), columns)
    if all(row.t is None for row in poses.rows):
        raise RecordingError(
            f"{path} has no times to match the frames by. Name its columns with --pose-columns"
        )
    trajectory = poses.trajectory()

    def place(frame: Frame) -> Frame:
        pose = trajectory.at(frame.t)
        if pose is None:
            raise Skip("lost pose", f"{path} has no pose near t={frame.t:.3f}")
        return placed(pose, frame)

    recording.adapt(place)
    note_poses(recording, poses)
