"""RGB-D with no poses."""

import numpy as np

from chronostream_client.recordings import Options, open_recording
from chronostream_client.recordings.drift import measure_drift
from tests.support import needs
from tests.support import recording_writers as writers


def test_a_still_camera_is_fixed_and_the_table_gives_up(tabletop_walk, tmp_path):
    (writers.folder(tmp_path, tabletop_walk[:1] * 4) / "poses.txt").unlink()

    with open_recording(tmp_path) as recording:
        assert [frame.pose.tolist() for frame in recording] == [np.eye(4).tolist()] * 4

    assert "stands still" in recording.assumed["--poses"]
    assert recording.up @ tabletop_walk[0].pose[2, :3] > np.cos(np.radians(1))


def test_a_moving_camera_is_tracked(tabletop_walk, tmp_path):
    needs.module("open3d")
    (writers.folder(tmp_path, tabletop_walk[:5]) / "poses.txt").unlink()

    with open_recording(tmp_path) as recording:
        poses = [tabletop_walk[0].pose @ frame.pose for frame in recording]

    assert "odometry" in recording.assumed["--poses"]
    for pose, capture in zip(poses, tabletop_walk[:5], strict=True):
        assert np.linalg.norm(pose[:3, 3] - capture.pose[:3, 3]) < 0.05


def test_a_covered_lens_costs_its_own_frame_alone(tabletop_walk, tmp_path):
    needs.module("open3d")
    writers.folder(tmp_path, tabletop_walk[:1] * 3)
    writers.save(tmp_path / "depth/00001.png", np.zeros((240, 320), np.uint16))

    with open_recording(tmp_path, Options(poses="odometry")) as recording:
        assert [frame.t for frame in recording] == [0.0, 1.0]

    assert recording.skipped == {"lost pose": 1}


def test_odometry_follows_the_fast_turns_of_a_real_recording():
    needs.module("open3d")

    drift = measure_drift(needs.shared("recordings/rgbd_dataset_freiburg1_rpy"), max_frames=30)

    assert drift.tracked == drift.frames == 30
    assert drift.ate_rmse_m < 0.05 and drift.rotation_rmse_deg < 8
