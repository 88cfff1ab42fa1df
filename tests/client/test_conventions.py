"""What a folder leaves unsaid is worked out from its depth, or else asked for."""

from dataclasses import replace

import numpy as np
import pytest

from chronostream_client import RecordingError, pose_from
from chronostream_client.recordings import Options, open_recording
from tests.support import needs, rooms
from tests.support import recording_writers as writers
from tests.support.recording_writers import OPENGL, ROS_BODY, in_units, line, quaternion, save

ROOM = rooms.captures(rooms.arc(6))


@pytest.fixture(scope="module")
def office():
    """A real walk, in a world with y up."""
    with open_recording(needs.shared("recordings/hololens-office"), Options(max_frames=10)) as recording:
        return writers.shrunk(recording, 4)


def written(root, scene, change=lambda pose: pose, roll=0):
    poses = (change(capture.pose) for capture in scene)
    text = "".join(line(*pose[:3, 3], *np.roll(quaternion(pose), roll)) for pose in poses)
    save(writers.folder(root, scene) / "poses.txt", text)
    return root


def assert_geometry(root, scene, options=None, within_m=0.002):
    with open_recording(root, options) as recording:
        for frame, capture in zip(recording, scene, strict=True):
            assert np.allclose(frame.in_opencv_axes(frame.pose), capture.pose, atol=within_m)
            assert np.abs(frame.depth_m() - capture.depth_m).max() < 0.002
    assert recording.warnings == []
    return recording


CONVENTIONS = {
    "OpenGL's axes": (lambda pose: pose @ OPENGL, 0),
    "ROS's body axes": (lambda pose: pose @ ROS_BODY, 0),
    "Unity's axes": (lambda pose: writers.MIRROR_Z @ pose @ writers.Y_UP_AXES, 0),
    "camera-from-world": (np.linalg.inv, 0),
    "w x y z": (lambda pose: pose, 1),
    "poses are in millimetres": (lambda pose: in_units(pose, 1000), 0),
}


@pytest.mark.parametrize("said", CONVENTIONS)
def test_a_real_walks_convention_is_found_and_told(said, office, tmp_path):
    recording = assert_geometry(written(tmp_path, office, *CONVENTIONS[said]), office)

    assert said in " ".join(recording.assumed.values())


def test_depth_in_another_unit_or_along_the_ray_is_found_and_told(office, tmp_path):
    (height, width), k = office[0].depth_m.shape, office[0].k
    x, y = np.meshgrid((np.arange(width) - k[0, 2]) / k[0, 0], (np.arange(height) - k[1, 2]) / k[1, 1])
    for number, capture in enumerate(office):
        save(tmp_path / f"far/{number:05d}.png", capture.depth(5000 * np.sqrt(1 + x**2 + y**2)))
    root = written(tmp_path / "scan", office)
    for picture in tmp_path.glob("far/*"):
        picture.replace(root / "depth" / picture.name)

    assumed = assert_geometry(root, office).assumed

    assert "1/5000" in assumed["--depth-scale"] and "ray" in assumed["--depth-along"]


def test_one_picture_shows_that_its_depth_is_along_the_ray(tmp_path):
    ranges_m = ROOM[0].depth_m * np.linalg.norm(rooms.rays(), axis=-1)
    writers.folder(tmp_path, [replace(ROOM[0], depth_m=ranges_m)])

    assert_geometry(tmp_path, ROOM[:1])
    with open_recording(tmp_path, Options(depth_along="axis")) as recording:
        assert np.allclose(next(iter(recording)).depth_m(), ranges_m, atol=0.001)


def test_a_left_handed_world_is_mirrored_and_the_users_up_with_it(tmp_path):
    written(tmp_path, ROOM, writers.left_handed)
    save(tmp_path / "K.txt", rooms.K @ np.diag([1, -1, 1]))
    y_up = [replace(capture, pose=writers.Y_UP_FROM_Z_UP @ capture.pose) for capture in ROOM]

    assert assert_geometry(tmp_path, y_up).up == (0, 1, 0)
    assert assert_geometry(tmp_path, y_up, Options(axes="unity", up=(0, 4, 3))).up == (0, 4, -3)


def test_unitys_own_matrix_is_a_reflection(tmp_path):
    poses = (writers.left_handed(capture.pose) @ writers.MIRROR_Z for capture in ROOM)
    save(writers.folder(tmp_path, ROOM) / "poses.txt", "".join(line(*pose.ravel()) for pose in poses))

    assert_geometry(tmp_path, [replace(each, pose=writers.Y_UP_FROM_Z_UP @ each.pose) for each in ROOM])


def test_rare_axes_are_named_and_not_guessed(tmp_path):
    written(tmp_path, ROOM, lambda pose: pose @ np.diag([-1, -1, 1, 1]))

    with pytest.raises(RecordingError, match="--axes luf --no-invert-poses"):
        open_recording(tmp_path)
    assert_geometry(tmp_path, ROOM, Options(axes="luf"))


def test_a_tie_stops_and_names_the_flags(tmp_path):
    """Along a bare wall, left looks like right."""
    scene = [
        replace(ROOM[0], pose=np.eye(4) + np.eye(4, k=3) * n / 5, depth_m=np.full((120, 160), 2.0))
        for n in range(4)
    ]

    with pytest.raises(RecordingError, match=r"more than one way.*--axes opencv --no-invert-poses"):
        open_recording(written(tmp_path, scene))
    assert_geometry(tmp_path, scene, Options(axes="opencv"))


def test_readings_that_come_to_the_same_are_no_tie(tmp_path):
    """A level camera on wheels moves just as its mirror image under the floor does."""
    scene = rooms.captures([rooms.looking((n / 6, -2.5 + n * n / 40, 0.8), (0, 0, 0.8)) for n in range(6)])

    assert_geometry(written(tmp_path, scene), scene)


@pytest.mark.parametrize("seed", range(3))
def test_a_jittering_pose_does_not_make_another_reading_win(seed, tmp_path):
    noise = np.random.default_rng(seed)
    shakes = (
        pose_from(noise.normal(0, 0.003, 3), quaternion_xyzw=[*noise.normal(0, 0.001, 3), 1])
        for _ in range(8)
    )
    scene = [replace(ROOM[2], pose=ROOM[2].pose @ shake) for shake in shakes]

    assert_geometry(written(tmp_path, scene), scene)


def test_poses_of_no_known_unit_stop_a_folder_and_are_measured_for_colmap(office, tmp_path):
    with pytest.raises(RecordingError, match=r"--pose-scale 2\.[67]"):
        open_recording(written(tmp_path / "scan", office, lambda pose: in_units(pose, 0.37)))
    assert_geometry(tmp_path / "scan", office, Options(pose_scale_m=1 / 0.37))

    # A fifth is also what depth in TUM's unit would look like.
    with open_recording(writers.colmap(tmp_path / "model", office, per_metre=0.2)) as recording:
        first, *_, last = recording
    walked_m = np.linalg.norm(office[-1].pose[:3, 3] - office[0].pose[:3, 3])
    assert np.linalg.norm(last.pose[:3, 3] - first.pose[:3, 3]) == pytest.approx(walked_m, rel=0.03)
    assert last.depth_scale_m == 0.001


def test_a_model_with_no_depth_has_no_metres_until_it_is_told(tmp_path):
    for picture in writers.colmap(tmp_path, ROOM, per_metre=4).glob("depth/*"):
        picture.unlink()

    with open_recording(tmp_path) as bare, open_recording(tmp_path, Options(pose_scale_m=0.25)) as told:
        assert [frame.pose for frame in bare] == [None] * 6 and "--pose-scale" in bare.warnings[0]
        assert np.allclose([frame.pose for frame in told], [capture.pose for capture in ROOM], atol=1e-4)
    assert told.up[2] > 0.999


def test_a_wrong_flag_is_obeyed_with_a_warning(tmp_path):
    options = Options(axes="opengl", invert_poses=False, depth_scale_m=0.1)

    with open_recording(written(tmp_path, ROOM), options) as recording:
        frame = next(iter(recording))

    assert np.allclose(frame.in_opencv_axes(frame.pose), ROOM[0].pose @ OPENGL, atol=1e-4)
    assert "give --depth-scale" in " ".join(recording.warnings)


def test_poses_that_lag_their_pictures_are_called_out(office, tmp_path):
    lagging = [replace(late, pose=early.pose) for early, late in zip(office, office[4:], strict=False)]

    with pytest.raises(RecordingError, match="--axes"):
        open_recording(writers.folder(tmp_path, lagging))
    with open_recording(tmp_path, Options(axes="opencv")) as recording:
        assert "depth and poses disagree" in recording.warnings[0]


CLOCKS = {
    "ns, 3 hours after boot": (10_800 * 10**9, 2 * 10**8),
    "ns, 25 minutes after boot, which is also Unix ms": (1_500 * 10**9, 2 * 10**8),
    "µs, 45 hours after boot": (162_000 * 10**6, 200_000),
    "µs, from 0": (0, 200_000),
    "Unix ms": (1_700_000_000_000, 200),
    "Unix ns": (1_700_000_000 * 10**9, 2 * 10**8),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_times_in_any_unit_come_out_in_seconds(clock, tmp_path):
    start, step = CLOCKS[clock]
    for picture in list(writers.folder(tmp_path, ROOM[:3]).glob("*/*.png")):
        picture.rename(picture.with_stem(str(start + int(picture.stem) * step)))
    rows = (line(str(start + n * step), *capture.pose.ravel()) for n, capture in enumerate(ROOM[:3]))
    save(tmp_path / "poses.txt", "".join(rows))

    with open_recording(tmp_path) as recording:
        times = [frame.t for frame in recording]

    assert np.diff(times) == pytest.approx([0.2, 0.2], abs=1e-5) and "--time-unit" in recording.assumed


def test_a_time_lapse_and_a_fast_tracker_keep_their_units(tmp_path):
    writers.folder(tmp_path, ROOM[:2])
    save(tmp_path / "times.txt", "1700000000\n1700000060\n")
    with open_recording(tmp_path) as recording:
        assert [frame.t for frame in recording] == [1_700_000_000, 1_700_000_060]

    save(tmp_path / "times.txt", "7000.5\n7200.5\n")
    ticks = (line(7000.5 + 5 * n, *ROOM[n // 40].pose.ravel()) for n in range(80))
    save(tmp_path / "poses.txt", "".join(ticks))
    assert_geometry(tmp_path, ROOM[:2])
