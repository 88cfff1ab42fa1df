"""RGB-D with no poses."""

import json
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from chronostream_client import RecordingError
from chronostream_client.recordings import Options, open_recording
from chronostream_client.recordings.drift import measure_drift
from chronostream_client.recordings.stillness import stands_still
from tests.support import needs, rooms
from tests.support import recording_writers as writers


def test_a_still_camera_is_fixed_and_the_table_gives_up(tabletop_walk, tmp_path):
    (writers.folder(tmp_path, tabletop_walk[:1] * 4) / "poses.txt").unlink()

    with open_recording(tmp_path) as recording:
        assert [frame.pose.tolist() for frame in recording] == [np.eye(4).tolist()] * 4

    assert "stands still" in recording.assumed["--poses"]
    assert recording.up @ tabletop_walk[0].pose[2, :3] > np.cos(np.radians(1))


def test_passers_by_do_not_make_a_fixed_camera_a_moving_one(tmp_path):
    pose, noise = rooms.arc(3)[1], np.random.default_rng(0)
    scene = []
    for number, x in enumerate(np.linspace(-0.6, 0.6, 12)):
        people = [((x, -1.3, 0.85), (0.5, 0.3, 1.7)), ((-2 * x, -0.7, 0.85), (0.5, 0.3, 1.7))]
        depth_m, owner = rooms.cast(pose, rooms.rays(), people)
        depth_m = depth_m + noise.normal(0, 0.002, depth_m.shape) * depth_m**2
        scene.append(writers.Capture(number / 2, pose, rooms.COLORS[owner], depth_m, rooms.K))
    (writers.folder(tmp_path, scene) / "poses.txt").unlink()

    with open_recording(tmp_path) as recording:
        assert [frame.pose.tolist() for frame in recording] == [np.eye(4).tolist()] * 12


@pytest.mark.parametrize(
    "path",
    [
        [((0, -2.5 + 0.1 * n, 0.4), (0, 9, -3)) for n in range(12)],
        [((0, -2.5, 1.2), (max(n - 7, 0) / 4, 0, 0.4)) for n in range(12)],
        [((0.03 * n, -2.5, 1.2), (0.06 * n, 0, 0.4)) for n in range(12)],
    ],
    ids=["a robot that sees mostly floor", "turned late", "a slow drift"],
)
def test_a_camera_that_moves_little_is_not_fixed(path, tmp_path):
    writers.folder(tmp_path, rooms.captures([rooms.looking(*step) for step in path]))

    with open_recording(tmp_path, Options(poses="fixed")) as recording:
        assert not stands_still(list(recording))


@pytest.mark.parametrize("name", ["slam/cameras.json", "colmap/sparse/0/images.bin", "head_pose_log.dat.csv"])
def test_poses_that_cannot_be_read_are_not_passed_over(name, tmp_path):
    (writers.folder(tmp_path, rooms.captures(rooms.arc(3))) / "poses.txt").unlink()
    writers.save(tmp_path / name, "{}")

    with pytest.raises(RecordingError, match=f"{name} seems to hold poses.*--poses odometry"):
        open_recording(tmp_path)


def test_a_plugged_in_realsense_streams(server_url, monkeypatch):
    """The SDK plays a real recording in the camera's place."""
    needs.module("open3d")
    needs.module("pyrealsense2")
    import pyrealsense2

    from chronostream_cli.stream import app

    (bag,) = needs.shared("recordings/realsense-bag").glob("*.bag")
    with pytest.raises(RecordingError, match="no RealSense 123"):
        open_recording("realsense:123")

    class Playing(pyrealsense2.pipeline):
        """The SDK now and then fails to loop so short a recording, so its first frames are given again."""

        def start(self, config):
            config.enable_device_from_file(str(bag), repeat_playback=True)
            for _ in range(5):
                profile = super().start(config)
                arrived, self.frames = self.try_wait_for_frames(10_000)
                if arrived:
                    self.frames.keep()
                    return profile
                self.stop()
            pytest.fail("the SDK played no frame")

        def wait_for_frames(self, timeout_ms):
            return self.frames

    monkeypatch.setattr(pyrealsense2, "pipeline", Playing)
    with open_recording("realsense", Options(poses="fixed")) as camera, open_recording(bag) as recorded:
        live, same = next(iter(camera)), list(recorded)
    flags = ["--url", server_url, "--perception", "none", "--max-frames", "4"]
    streamed = CliRunner().invoke(app, ["realsense", *flags], catch_exceptions=False)
    assert streamed.exit_code == 0, streamed.output
    result = json.loads(streamed.stdout)

    assert abs(live.t - time.time()) < 300 and live.depth_scale_m == 0.001
    assert any(np.array_equal(live.depth, frame.depth) for frame in same)
    assert any(np.array_equal(live.rgb(), frame.rgb()) for frame in same)
    assert np.allclose(live.depth_pose, same[0].depth_pose, atol=1e-4)
    assert np.allclose(live.color_intrinsics.matrix, same[0].color_intrinsics.matrix, atol=1e-3)
    assert result["frames"]["applied"] + result["frames"]["dropped"] == 4
    assert "odometry" in result["assumed"]["--poses"] and result["up"][1] < -0.99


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
