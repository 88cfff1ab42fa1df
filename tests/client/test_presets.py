"""Each preset puts a point where the device itself would say that it is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from chronostream_client import ARCORE, ARKIT, REALSENSE, ROS, UNITY, InputError, Intrinsics, pose_from
from chronostream_client.poses import between, quaternion_of
from chronostream_client.recordings.views import PosedDepth

LENS = Intrinsics(2, 2, 1, 1, 3, 3)
TOP_RIGHT = np.array([[0, 0, 2000], [0, 0, 0], [0, 0, 0]], np.uint16)
"""One reading: 2 m ahead, 1 m to the right and 1 m up."""

rotations = st.integers(0, 10_000).map(lambda seed: Rotation.random(None, seed))


def world_point(frame):
    view = PosedDepth.of(frame)
    (point,) = view.grid()[view.depth_m > 0]
    return view.pose[:3, :3] @ point + view.pose[:3, 3]


@given(rotation=rotations)
@pytest.mark.parametrize(
    ("preset", "in_camera", "order", "rows"),
    [
        (ARKIT, (1, 1, -2), "F", 1),
        (ARCORE, (1, 1, -2), "F", 1),
        (UNITY, (1, 1, 2), "F", -1),
        (ROS, (1, -1, 2), "C", 1),
    ],
)
def test_a_reading_lands_where_the_device_has_it(preset, in_camera, order, rows, rotation):
    pose = pose_from((3, 4, 5), quaternion_xyzw=rotation.as_quat())

    for given_pose in (pose, pose.ravel(order).tolist()):
        frame = preset.frame(0.0, pose=given_pose, depth=TOP_RIGHT[::rows], intrinsics=LENS)

        assert np.linalg.det(frame.pose) == pytest.approx(1)
        assert np.allclose(
            preset.position(world_point(frame)), rotation.apply(in_camera) + pose[:3, 3], atol=1e-5
        )


def test_confidence_is_read_on_each_devices_scale():
    levels = np.full((3, 3), 2, np.uint8)

    assert ARKIT.frame(0.0, depth=TOP_RIGHT, intrinsics=LENS, confidence=levels).depth_m().any()
    assert not ARCORE.frame(0.0, depth=TOP_RIGHT, intrinsics=LENS, confidence=levels).depth_m().any()


def test_a_realsenses_unit_is_never_guessed():
    with pytest.raises(InputError, match="get_depth_scale"):
        REALSENSE.frame(0.0, depth=TOP_RIGHT, intrinsics=LENS)


@given(first=rotations, second=rotations)
def test_quaternions_agree_with_scipys(first, second):
    start, end = (pose_from((0, 0, 0), quaternion_xyzw=rotation.as_quat()) for rotation in (first, second))

    assert np.allclose(start[:3, :3], first.as_matrix())
    assert np.allclose(quaternion_of(start), first.as_quat() * np.sign(first.as_quat()[3]))
    assert np.allclose(
        between(start, end, 0.5)[:3, :3], Rotation.concatenate([first, second]).mean().as_matrix()
    )
