"""The conversions that the bag reader and the node share."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from chronostream_client import InputError, RecordingError, pose_from
from chronostream_client.lenses import Straightener
from chronostream_client.recordings import Options, open_recording
from chronostream_client.ros.images import color_of, depth_of
from chronostream_client.ros.lenses import intrinsics_of
from chronostream_client.ros.rvl import decode_rvl
from chronostream_client.ros.topics import CAMERA_INFO, IMAGES, CameraTopics, choose_topics
from chronostream_client.ros.transforms import TransformTree
from tests.support import bag_writers as ros
from tests.support import needs

needs.module("rosbags")

DEPTH_M = np.array([[0, 0.5, 1.25], [2.0, 0, 4.0]], np.float32)
DEPTH_MM = (DEPTH_M * 1000).astype(np.uint16)


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_gives_back_any_depth(depth):
    assert np.array_equal(decode_rvl(ros.rvl(depth), depth.shape[1], depth.shape[0]), depth)


@given(st.binary(max_size=40))
def test_rvl_refuses_rubbish_or_decodes_it(data):
    try:
        assert decode_rvl(data, 3, 2).shape == (2, 3)
    except InputError as error:
        assert "RVL" in str(error)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (ros.image(1, DEPTH_MM, "16UC1", padding=2), DEPTH_MM),
        (ros.image(1, DEPTH_MM.astype(">u2"), "mono16"), DEPTH_MM),
        (ros.image(1, DEPTH_M, "32FC1"), DEPTH_M),
        *(
            (ros.compressed_depth(1, depth, codec), depth)
            for depth in (DEPTH_M, DEPTH_MM)
            for codec in ("png", "rvl", "")
        ),
    ],
)
def test_each_encoding_of_depth(fields, expected):
    depth = depth_of(ros.message(*fields))

    assert depth.dtype == expected.dtype
    assert np.allclose(depth, expected, atol=0.002)


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", np.full((4, 4, 3), (200, 100, 50))),
        ("bgra8", np.full((4, 4, 4), (50, 100, 200, 255))),
        ("bayer_rggb8", np.tile([[200, 100], [100, 50]], (2, 2))),
        ("bayer_gbrg8", np.tile([[100, 50], [200, 100]], (2, 2))),
    ],
)
def test_each_encoding_of_colour(encoding, pixels):
    assert color_of(ros.message(*ros.image(1, pixels.astype(np.uint8), encoding)))[1, 1].tolist() == [
        200,
        100,
        50,
    ]


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_distortion_is_removed(model, tabletop_walk):
    capture, point = tabletop_walk[0], np.array([[[0.35, -0.25, 1.0]]])
    coefficients = np.array([-0.3, 0.1, 0.002, -0.001])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    column, row = (
        project(point, np.zeros(3), np.zeros(3), capture.k, coefficients)[0].ravel().round().astype(int)
    )
    depth = cv2.circle(np.zeros((240, 320), np.uint16), (column, row), 2, 1000, -1)
    info = ros.message(*ros.camera_info(1, capture, coefficients, model))

    lens = intrinsics_of(info, rectified=False)
    points = lens.pinhole.points(Straightener(lens).readings(depth) / 1000)

    assert np.allclose(points[points[..., 2] > 0].mean(axis=0), point, atol=0.004)
    assert intrinsics_of(info, rectified=True).is_pinhole


def test_tf_interpolates_and_never_guesses_far():
    tree = TransformTree()
    tree.add("base", "camera", pose_from((1, 0, 0)))
    tree.add("/odom", "base", pose_from((0, 0, 0)), t=10.0)
    tree.add("/odom", "base", pose_from((0, 2, 0), quaternion_xyzw=(0, 0, 0.5**0.5, 0.5**0.5)), t=11.0)

    assert np.allclose(tree.lookup("odom", "camera", 10.5)[:3, 3], (0.5**0.5, 1 + 0.5**0.5, 0))
    assert tree.lookup("odom", "camera", 11.5) is None
    assert tree.lookup("map", "camera", 10.5) is None


def topic_types(*topics):
    return {topic: CAMERA_INFO if topic.endswith("info") else IMAGES[0] for topic in topics}


# A driver's namespace; the colour, depth and infos to choose; and the rest of what it publishes.
DRIVERS = {
    "RealSense": (
        "/camera/camera",
        "color/image_raw aligned_depth_to_color/image_raw "
        "color/camera_info aligned_depth_to_color/camera_info",
        "depth/image_rect_raw depth/camera_info infra1/image_rect_raw aligned_depth_to_infra1/image_raw",
    ),
    "RealSense, with one info": (
        "/camera",
        "color/image_raw aligned_depth_to_color/image_raw color/camera_info color/camera_info",
        "depth/image_rect_raw depth/camera_info",
    ),
    "OAK": (
        "/oak",
        "rgb/image_rect stereo/image_raw rgb/camera_info stereo/camera_info",
        "rgb/image_raw rgb/preview/image_raw rgb/preview/camera_info nn/passthrough/image_raw",
    ),
    "OAK, with its grey cameras": (
        "/oak",
        "rgb/image_raw stereo/image_raw rgb/camera_info stereo/camera_info",
        "left/image_rect left/camera_info right/image_rect right/camera_info",
    ),
    "ZED": (
        "/zed/zed_node",
        "left/image_rect_color depth/depth_registered left/camera_info depth/camera_info",
        "left/image_rect_gray left_raw/image_raw_color right/image_rect_color right_raw/image_raw_color "
        "rgb/image_rect_color rgb_raw/image_raw_color stereo/image_rect_color stereo_raw/image_raw_color "
        "left_raw/camera_info rgb/camera_info confidence/confidence_map",
    ),
    "ZED, from wrapper 5.1": (
        "/zed/zed_node",
        "rgb/color/rect/image depth/depth_registered "
        "rgb/color/rect/image/camera_info depth/depth_registered/camera_info",
        "rgb/color/rect/camera_info rgb/color/raw/image rgb/gray/rect/image stereo/color/rect/image "
        "depth/camera_info",
    ),
    "Orbbec": (
        "/camera",
        "color/image_raw depth/image_raw color/camera_info depth/camera_info",
        "depth/image_unaligned depth_to_color/image_raw left_ir/image_raw ir/image_raw ir/camera_info",
    ),
    "Azure Kinect": (
        "/k4a",
        "rgb/image_raw depth_to_rgb/image_raw rgb/camera_info depth_to_rgb/camera_info",
        "depth/image_raw ir/image_raw rgb_to_depth/image_raw",
    ),
    "Gazebo": ("/rgbd_camera", "image depth_image camera_info camera_info", ""),
    "named for depth": ("/depth_cam", "image_raw depth/image_raw camera_info depth/camera_info", ""),
}


def with_transports(types):
    """As image_transport offers them under each image, whatever it holds."""
    images = [topic for topic, kind in types.items() if kind == IMAGES[0]]
    offered = ("compressed", "compressedDepth", "zstd")
    return types | {f"{topic}/{transport}": IMAGES[1] for topic in images for transport in offered}


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_topics_of_common_drivers_are_found(driver):
    camera, *lists = DRIVERS[driver]
    chosen, others = ([f"{camera}/{topic}" for topic in topics.split()] for topics in lists)
    types = topic_types(*chosen, *others, "/rear/image_raw")
    live = with_transports(types)
    recorded = {topic: kind for topic, kind in live.items() if kind != IMAGES[0]}

    assert choose_topics(types) == choose_topics(live) == CameraTopics(*chosen)
    assert choose_topics(recorded) == CameraTopics(
        f"{chosen[0]}/compressed", f"{chosen[1]}/compressedDepth", *chosen[2:]
    )


def test_a_transport_makes_depth_only_of_a_stream_that_has_no_other():
    colour_alone = with_transports(topic_types("/oakd/rgb/preview/image_raw"))
    unnamed = topic_types("/cam/rgb/image/compressed", "/cam/image/compressedDepth")

    assert choose_topics(colour_alone) == CameraTopics("/oakd/rgb/preview/image_raw", None, None, None)
    assert choose_topics(unnamed).depth == "/cam/image/compressedDepth"


def test_two_cameras_need_a_flag_for_one_topic():
    types = topic_types(
        *(f"/{camera}/{kind}/image_raw" for camera in ("head", "wrist") for kind in ("color", "depth"))
    )

    with pytest.raises(RecordingError, match=r"several cameras.*--depth-topic"):
        choose_topics(types)
    assert choose_topics(types, depth="wrist/depth/image_raw").color == "/wrist/color/image_raw"
    assert choose_topics(types, color="/head/color/image_raw").depth == "/head/depth/image_raw"


@pytest.fixture
def robot(tabletop_walk):
    return list(ros.robot_messages(tabletop_walk[:4], ros.raw_pictures))


def test_another_world_frame(robot, tabletop_walk, tmp_path):
    path = ros.write_bag(tmp_path / "bag", robot, compression="FILE")

    with open_recording(path, Options(world_frame="odom")) as recording:
        assert np.allclose(ros.MAP_FROM_ODOM @ next(iter(recording)).pose, tabletop_walk[0].pose)
    with pytest.raises(RecordingError, match=r"leads through: .*base_link, odom, map"):
        open_recording(path, Options(world_frame="mop"))


@pytest.mark.parametrize(("plugin", "compression"), [("SQLITE3", "FILE"), ("MCAP", "MESSAGE")])
def test_a_compressed_bag_is_read_from_a_zip_of_its_folder(robot, tmp_path, plugin, compression):
    ros.write_bag(tmp_path / "Run 1", robot, plugin, compression)

    with open_recording(shutil.make_archive(tmp_path / "run", "zip", tmp_path, "Run 1")) as recording:
        assert [frame.t - ros.UNIX_TIME for frame in recording] == [0, 0.5, 1, 1.5]


def test_frames_from_before_tf_began_are_skipped(robot, tmp_path):
    late = [entry for entry in robot if entry[0] != "/tf" or entry[1] > ros.UNIX_TIME + 0.5]

    with open_recording(ros.write_bag(tmp_path / "late.bag", late)) as recording:
        assert (len(list(recording)), recording.skipped) == (3, {"lost pose": 1})


def test_a_split_bag_is_read_in_order(robot, tmp_path):
    ros.write_bag(tmp_path / "run_9.bag", robot[:15])
    ros.write_bag(tmp_path / "run_10.bag", robot[15:])

    with open_recording(tmp_path) as recording:
        assert [frame.t - ros.UNIX_TIME for frame in recording] == [0, 0.5, 1, 1.5]


def test_odometry_messages_stand_in_for_tf(robot, tabletop_walk, tmp_path):
    messages = [entry for entry in robot if entry[0] != "/tf"]
    for capture in tabletop_walk[:4]:
        t, place = (
            ros.UNIX_TIME + capture.t,
            ros.transform(capture.pose @ np.linalg.inv(ros.BODY_FROM_OPTICAL)),
        )
        pose = {"pose": {"position": place["translation"], "orientation": place["rotation"]}}
        fields = {"header": ros.header(t, "odom"), "child_frame_id": "base_link", "pose": pose}
        messages.append(("/odom", t, ("nav_msgs/msg/Odometry", fields)))

    with open_recording(ros.write_bag(tmp_path / "wheels.bag", messages)) as recording:
        assert np.allclose(
            [frame.pose for frame in recording], [capture.pose for capture in tabletop_walk[:4]]
        )


def test_a_bare_camera_in_ros_has_no_poses(tabletop_walk, tmp_path):
    still = [replace(tabletop_walk[0], t=t) for t in (0, 1)]
    messages = [entry for entry in ros.robot_messages(still, ros.raw_pictures) if "tf" not in entry[0]]
    messages.append(
        ("/tf_static", ros.UNIX_TIME, ros.tf(0, ("camera_link", ros.OPTICAL, ros.BODY_FROM_OPTICAL)))
    )

    with open_recording(ros.write_bag(tmp_path / "desk.bag", messages)) as recording:
        assert "stands still" in recording.assumed["--poses"]


def test_an_mcap_of_ros_1_messages(robot, tmp_path):
    needs.module("mcap")
    from mcap.writer import Writer

    with (tmp_path / "converted.mcap").open("wb") as stream:
        writer, channels = Writer(stream), {}
        writer.start("ros1")
        for topic, t, (kind, fields) in robot:
            if topic not in channels:
                schema = writer.register_schema(kind.replace("/msg", ""), "ros1msg", b"")
                channels[topic] = writer.register_channel(topic, "ros1", schema)
            data = ros.types(True).serialize_ros1(ros.message(kind, fields, True), kind)
            writer.add_message(channels[topic], round(t * 1e9), bytes(data), 0)
        writer.finish()

    with open_recording(tmp_path / "converted.mcap") as recording:
        assert len(list(recording)) == 4


def test_a_cut_bag_names_the_fix(robot, tmp_path):
    path = ros.write_bag(tmp_path / "cut.bag", robot)
    path.write_bytes(path.read_bytes()[:100_000])

    with pytest.raises(RecordingError, match=r"cut\.bag cannot be read.*reindex"):
        open_recording(path)
