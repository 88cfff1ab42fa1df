"""Every format gives back the scene that was written in it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from chronostream_client import Detection, RecordingError, Session
from chronostream_client.recordings import Options, open_recording
from tests.support import bag_writers, needs
from tests.support import recording_writers as writers

FORMATS = {
    writers.folder: "folder",
    writers.folder_zip: "folder",
    writers.tum: "tum",
    writers.scannet: "scannet",
    writers.scannet_from_cpp: "scannet",
    writers.seven_scenes: "7-scenes",
    writers.replica: "replica",
    writers.stray_scanner: "stray-scanner",
    writers.record3d: "record3d",
    writers.record3d_exr: "record3d",
    writers.scanner_app: "3d-scanner-app",
    writers.polycam: "polycam",
    writers.arkitscenes: "arkitscenes",
    writers.nerfstudio: "nerfstudio",
    writers.colmap: "colmap",
    writers.bop: "bop",
    writers.icl_nuim: "icl-nuim",
    writers.rtabmap: "folder",
    writers.rtabmap_robot_poses: "folder",
    bag_writers.ros1_bag: "ros",
    bag_writers.ros2_bag: "ros",
    bag_writers.mcap: "ros",
    bag_writers.realsense_bag: "realsense",
}
Y_UP = ("stray-scanner", "record3d", "3d-scanner-app", "polycam", "icl-nuim")
FURNITURE = {"couch": ((1.7, -1, -0.9), (0.6, 0.4, 0.9)), "table": ((-0.8, -0.8, -2.15), (0.5, 0.2, 0.5))}
"""Model-labelled places in the office: a centre, and how far it reaches each way."""

each_format = pytest.mark.parametrize("write", FORMATS, ids=lambda write: write.__name__)


@pytest.fixture(scope="module", autouse=True)
def _libraries():
    for name in ("lzfse", "OpenEXR", "rosbags", "mcap"):
        needs.module(name)


def opened(write, root, scene):
    """With no options, except that a RealSense bag holds no poses and is given them in a file."""
    path = write(root / "scène à moi", scene)
    if write is not bag_writers.realsense_bag:
        return open_recording(path)
    lines = (
        writers.line(capture.t, *capture.pose[:3, 3], *writers.quaternion(capture.pose)) for capture in scene
    )
    writers.save(root / "slam.txt", "".join(lines))
    return open_recording(path, Options(poses=str(root / "slam.txt")))


def world_from_scene(recording):
    return writers.Y_UP_FROM_Z_UP if recording.format in Y_UP else np.eye(4)


@each_format
def test_frames_come_back_as_they_were_captured(write, tabletop_walk, tmp_path):
    with opened(write, tmp_path, tabletop_walk) as recording:
        frames = list(recording)

    assert (recording.format, recording.count, recording.warnings) == (FORMATS[write], 10, [])
    assert recording.up == tuple(world_from_scene(recording)[:3, 2])
    assert recording.agreement > 0.9
    for frame, capture in zip(frames, tabletop_walk, strict=True):
        assert frame.t - frames[0].t == pytest.approx(capture.t, abs=1e-3)
        expected_pose = world_from_scene(recording) @ capture.pose
        assert np.allclose(frame.in_opencv_axes(frame.pose), expected_pose, atol=1e-4)
        assert np.allclose(frame.intrinsics.for_picture(frame.depth).matrix, capture.k, atol=1e-3)
        assert np.abs(frame.depth_m() - capture.depth_m)[capture.depth_m < 3].max() < 0.001
        step = len(frame.rgb()) // len(capture.rgb)
        assert np.abs(frame.rgb()[::step, ::step] - capture.rgb.astype(int)).mean() < 4


@pytest.fixture(scope="module")
def office():
    """Eight real frames in a world with z up, and for each a mask of what lies in each piece's place."""
    with open_recording(needs.shared("recordings/hololens-office")) as recording:
        frames = recording.sample(lambda index: index > 160, 169)[1:]
    scene, masks = writers.shrunk(frames, 3), []
    for capture in scene:
        rows, columns = np.indices(capture.depth_m.shape)
        rays = np.dstack([columns, rows, np.ones(rows.shape)]) @ np.linalg.inv(capture.k).T
        points = rays * capture.depth_m[..., None] @ capture.pose[:3, :3].T + capture.pose[:3, 3]
        masks.append(
            {name: (np.abs(points - at) < reach).all(axis=2) for name, (at, reach) in FURNITURE.items()}
        )
    return [replace(capture, pose=writers.Y_UP_FROM_Z_UP.T @ capture.pose) for capture in scene], masks


def boxes_in_memory(recording, masks, url):
    settings = {"up": recording.up, "perception": "client", "pace": "every_frame"}
    with recording, Session.create(url, **settings) as session:
        for frame, shown in zip(recording, masks, strict=True):
            color = cv2.resize(frame.rgb(), frame.depth.shape[::-1], interpolation=cv2.INTER_AREA)
            found = [Detection(name, score=0.9, mask=mask) for name, mask in shown.items() if mask.any()]
            session.send(replace(frame, color=color, detections=found))
        assert session.settle().warnings == recording.warnings == []
        rotation = world_from_scene(recording)[:3, :3]
        return {
            thing.label: np.array([*(thing.box.center @ rotation), *sorted(thing.box.size)])
            for thing in session.graph().objects
        }


@pytest.fixture(scope="module")
def reference_boxes(office, server_url, tmp_path_factory):
    scene, masks = office
    boxes = boxes_in_memory(
        opened(writers.folder, tmp_path_factory.mktemp("reference"), scene), masks, server_url
    )
    assert boxes.keys() == FURNITURE.keys()
    return boxes


@each_format
def test_real_frames_give_the_same_graph_in_every_format(
    write, office, reference_boxes, server_url, tmp_path
):
    boxes = boxes_in_memory(opened(write, tmp_path, office[0]), office[1], server_url)

    assert boxes.keys() == reference_boxes.keys()
    for name, box in boxes.items():
        assert np.linalg.norm((box - reference_boxes[name])[:3]) < 0.04, name
        assert np.abs(box - reference_boxes[name])[3:].max() < 0.04, name


def test_stray_scanners_colour_is_of_its_own_frame_with_any_opencv(tabletop_walk, tmp_path):
    with open_recording(writers.stray_scanner(tmp_path, tabletop_walk[:5])) as recording:
        colors = {frame.t - 5000: frame.rgb()[::2, ::2] for frame in recording}

    for capture in tabletop_walk[1:5]:
        assert np.abs(colors[capture.t] - capture.rgb.astype(int)).mean() < 4


@pytest.mark.parametrize("kept", [slice(1, 5), slice(0, 5, 2)], ids=["without the first", "at half the rate"])
def test_a_copy_of_stray_scanners_video_is_paired_by_time(kept, tabletop_walk, tmp_path):
    writers.stray_scanner(tmp_path, tabletop_walk[:5])
    pictures = [writers.doubled(capture)[0] for capture in tabletop_walk[kept]]
    writers.save_video(tmp_path / "rgb.mp4", pictures, writers.FPS / (kept.step or 1))

    with open_recording(tmp_path) as recording:
        for frame, capture in zip(recording, tabletop_walk[kept], strict=True):
            assert frame.t == 5000 + capture.t
            assert np.abs(frame.rgb()[::2, ::2] - capture.rgb.astype(int)).mean() < 4

    assert recording.skipped == {"missing colour": 5 - len(pictures)}


@pytest.mark.parametrize("write", [writers.stray_scanner, bag_writers.ros2_bag])
def test_a_zip_works_where_a_library_needs_a_real_file(write, tabletop_walk, tmp_path):
    with open_recording(writers.zipped(write(tmp_path / "scan", tabletop_walk))) as recording:
        assert len(list(recording)) == 10


@pytest.mark.parametrize(
    ("name", "format", "count", "up"),
    [
        ("hololens-office", "folder", 187, (0, 1, 0)),
        ("rgbd_dataset_freiburg1_rpy", "tum", 91, (0, 0, 1)),
        ("iphone-3dscannerapp", "3d-scanner-app", 12, (0, 1, 0)),
        ("apc-shelf", "folder", 15, (0, 0, 1)),
        ("realsense-bag", "realsense", 2, (0, -1, 0)),
    ],
)
def test_real_recordings_open_with_no_options(name, format, count, up):
    with open_recording(needs.shared(f"recordings/{name}")) as recording:
        assert (recording.format, recording.count, recording.warnings) == (format, count, [])
        assert np.dot(recording.up, up) > 0.99


def test_a_realsense_bag_keeps_its_two_cameras_apart():
    with open_recording(needs.shared("recordings/realsense-bag")) as recording:
        frame = next(iter(recording))

    assert (round(frame.intrinsics.fx), round(frame.color_intrinsics.fx)) == (390, 613)
    # On a D435 the colour camera is 15 mm to the left of the depth's origin.
    assert (np.linalg.inv(frame.depth_pose) @ frame.pose)[0, 3] == pytest.approx(-0.015, abs=0.002)


def test_data_sets_without_a_calibration_file_get_the_published_one(tabletop_walk, tmp_path):
    writers.seven_scenes(tmp_path / "chess", tabletop_walk[:1]).joinpath("camera-intrinsics.txt").unlink()
    tum = writers.tum(tmp_path / "rgbd_dataset_freiburg3_long", tabletop_walk[:1])
    tum.joinpath("calibration.txt").unlink()

    with open_recording(tmp_path / "chess") as chess, open_recording(tum) as office:
        assert [(frame.intrinsics.fx, frame.color_intrinsics.fx) for frame in chess] == [(585, 525)]
        assert [frame.intrinsics.fx for frame in office] == [535.4]
        assert "7-Scenes" in chess.assumed["--intrinsics"] and chess.found == []


@pytest.mark.parametrize("name", ["seq-01/camera-intrinsics.txt", "depthIntrinsics.txt", "cam_K.txt"])
@pytest.mark.parametrize("opened_at", ["", "seq-01"])
def test_7_scenes_names_with_a_calibration_of_their_own(name, opened_at, tabletop_walk, tmp_path):
    writers.seven_scenes(tmp_path, tabletop_walk[:1]).joinpath("camera-intrinsics.txt").rename(
        tmp_path / name
    )

    with open_recording(tmp_path / opened_at) as recording:
        (frame,) = recording

    assert np.allclose(frame.intrinsics.matrix, tabletop_walk[0].k) and frame.color_intrinsics is None


def test_icl_nuims_frame_numbers_may_be_saved_as_floats(tabletop_walk, tmp_path):
    poses = writers.icl_nuim(tmp_path, tabletop_walk[:3]) / "livingRoom2.gt.freiburg"
    np.savetxt(poses, np.loadtxt(poses))

    with open_recording(tmp_path) as recording:
        assert [frame.pose[1, 3] for frame in recording] == pytest.approx(
            [c.pose[2, 3] for c in tabletop_walk[:3]]
        )


def test_low_confidence_is_no_reading(tabletop_walk, tmp_path):
    levels = np.tile(np.array([0, 1, 2, 2], np.uint8), (240, 80))
    writers.save(writers.scanner_app(tmp_path, tabletop_walk[:1]) / "conf_00000.png", levels)

    with open_recording(tmp_path) as recording:
        (frame,) = recording

    assert np.array_equal(frame.depth_m() > 0, (levels > 0) & (frame.depth > 0))


def test_a_video_and_photos_are_colour_alone(tabletop_walk, tmp_path):
    writers.save_video(tmp_path / "WALK.MP4", [capture.rgb for capture in tabletop_walk])
    for number, capture in enumerate(tabletop_walk, start=5):
        writers.save(tmp_path / f"photos/IMG_{number}.JPG", capture.rgb)

    for path in (tmp_path / "WALK.MP4", tmp_path / "photos"):
        with open_recording(path) as recording:
            assert "no depth" in recording.warnings[0]
            for frame, capture in zip(recording, tabletop_walk, strict=True):
                assert (frame.t, frame.pose, frame.depth) == (pytest.approx(capture.t), None, None)
                assert np.abs(frame.rgb() - capture.rgb.astype(int)).mean() < 4


def test_a_webcam_gives_frames_on_the_wall_clock(tabletop_walk, tmp_path, monkeypatch):
    writers.save_video(tmp_path / "0.mp4", [capture.rgb for capture in tabletop_walk])
    real_capture = writers.cv2.VideoCapture
    monkeypatch.setattr(
        writers.cv2, "VideoCapture", lambda number: real_capture(str(tmp_path / f"{number}.mp4"))
    )

    with open_recording("webcam", Options(every=2)) as recording:
        times = [frame.t for frame in recording]

    assert recording.count is None
    assert len(times) == 5 and min(times) > writers.UNIX_TIME
    with pytest.raises(RecordingError, match="no webcam 3"):
        open_recording("webcam:3")
