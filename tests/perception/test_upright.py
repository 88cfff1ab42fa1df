import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose, yaw_quaternion
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.perception.pixels import box_of
from chronostream_service.perception.upright import quarter_turns, turned, turned_back
from tests.support.tabletop_pictures import RED, UP, Slab, looking_from, picture


@pytest.mark.parametrize("roll_deg", [0, 30, 80, 180, 250])
def test_a_thing_in_the_air_ends_above_the_middle_however_the_camera_is_rolled(roll_deg):
    pose = looking_from((0, -0.6, 0.2)) @ make_pose((0, 0, 0), yaw_quaternion(np.radians(roll_deg)))
    frame, names = picture([Slab("high", RED, (0, 0, 0.12))], pose=pose)
    upright = turned(names == "high", quarter_turns(frame, UP))
    rise, aside = np.array(upright.shape) / 2 - np.argwhere(upright).mean(axis=0)
    assert rise > abs(aside)


def test_a_camera_with_no_pose_or_that_looks_straight_down_is_left_alone():
    assert quarter_turns(Frame(0.0), UP) == 0
    assert quarter_turns(Frame(0.0, make_pose((0, 0, 1), (1, 0, 0.02, 0))), UP) == 0


@pytest.mark.parametrize("turns", range(4))
def test_boxes_and_masks_come_back_to_where_they_were(turns):
    mask = np.zeros((30, 50), bool)
    mask[4:9, 11:40] = True
    seen = turned(mask, turns)
    back = turned_back(Detection("bar", box=box_of(seen), mask=seen), turns, seen.shape)
    assert back.box == (11, 4, 40, 9)
    assert np.array_equal(back.mask, mask)
