"""A side that only its print tells from the others, through the server and the real image-text model."""

import math

import cv2
import numpy as np
import pytest

from chronostream_client import Frame, Intrinsics, Session
from chronostream_memory.geometry import camera
from chronostream_memory.geometry.poses import invert, make_pose, transform, yaw_quaternion
from chronostream_memory.planning.sides import standing_out
from chronostream_service.embedded import embedded_server
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support import needs
from tests.support.studio import looking, render

needs.module("onnxruntime")

LENS = (450.0, 450.0, 239.5, 179.5, 480, 360)
POSE = looking((0.45, 0, 0.38), (0, 0, 0.05))
SIZE = (0.045, 0.07, 0.14)


def barcode():
    bars = np.repeat(np.arange(44) % 2 * 235 + 10, np.random.default_rng(0).integers(2, 7, 44))
    picture = np.full((200, len(bars) + 20, 3), 245, np.uint8)
    picture[20:150, 10:-10] = bars[:, None]
    return cv2.putText(picture, "4 00638 1333", (10, 182), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (0, 0, 0), 2)


def turned(yaw_deg):
    return make_pose((0, 0, 0), yaw_quaternion(math.radians(yaw_deg)))


def yaw_deg(pose):
    return math.degrees(math.atan2(pose[1, 0], pose[0, 0]))


def show(session, t, world_from_box):
    """A blue box with a barcode on its +x side. The camera is at 0°."""
    lens, pose = camera.Intrinsics(*LENS), invert(world_from_box) @ POSE
    depth_m, owner = render([((0, 0, SIZE[2] / 2), SIZE)], pose, lens)
    rgb = np.where(owner[..., None] < 0, (170, 140, 105), (50, 90, 190)).astype(np.uint8)
    if pose[0, 3] > SIZE[0]:
        art = cv2.resize(barcode(), (80, 80), interpolation=cv2.INTER_AREA)
        corners = [(SIZE[0] / 2, y, z) for y, z in ((-0.03, 0.09), (0.03, 0.09), (0.03, 0.03), (-0.03, 0.03))]
        pixels = lens.project(transform(invert(pose), corners)).astype(np.float32)
        warp = cv2.getPerspectiveTransform(np.float32([(0, 0), (80, 0), (80, 80), (0, 80)]), pixels)
        cv2.warpPerspective(art, warp, rgb.shape[1::-1], rgb, borderMode=cv2.BORDER_TRANSPARENT)
    view = {"color": rgb, "depth": depth_m, "depth_scale_m": 1.0, "intrinsics": Intrinsics(*LENS)}
    for later_s in (0, 0.5, 1, 1.5):
        session.send(Frame(t + later_s, pose=POSE, axes="opencv", **view))


@pytest.fixture(scope="module")
def url():
    model = PerceptionSettings.model_fields["embedding_model"].default
    with embedded_server(perceivers=Perceivers(PerceptionSettings(embedding_model=model))) as url:
        yield url


@pytest.fixture
def session(url):
    with Session.create(url, profile="tabletop", perception="open", pace="every_frame") as session:
        yield session


def carry_out(session, task, t, world_from_box, *, slips=False):
    action = session.next_action(task.id).action
    session.start_action(action.id, t=t)
    session.finish_action(action.id, "succeeded", t=t + 1)
    grasp, release = (
        make_pose(each.position, each.quaternion_xyzw) for each in (action.grasp, action.release)
    )
    moved = world_from_box if slips else release @ invert(grasp) @ world_from_box
    show(session, t + 2, moved)
    return moved


def test_a_barcode_is_turned_to_face_me_and_a_slip_is_seen(session):
    show(session, 0, turned(50))
    task = session.create_task("turn o1 so that its barcode faces me")
    carry_out(session, task, 2, turned(50), slips=True)
    assert abs(yaw_deg(carry_out(session, task, 6, turned(50)))) < 15
    assert session.next_action(task.id).status == "done"
    assert "its shape or its look" in session.preview("turn o1 so that its zipper faces me").reason


def test_a_barcode_that_is_turned_away_points_as_it_was_left_and_is_lost_to_another_task(session):
    show(session, 0, turned(30))
    task = session.create_task("turn o1 so that its barcode faces away from me")
    assert abs(yaw_deg(carry_out(session, task, 2, turned(30)))) > 165
    assert session.next_action(task.id).status == "done"
    assert session.preview("turn o1 so that its barcode faces me").status == "blocked"


@pytest.mark.parametrize(
    ("scores", "heading_deg", "rough"),
    [
        ((-3, 5, 6, 5, -3), 0, False),
        ((-3, -3, -3, 5, 4), 60, True),
        ((5, -3, -3, -3, 5), None, None),
        ((1, 1, 2, 1, 1), None, None),
    ],
    ids=["in the middle", "going on out of sight", "in two places", "nowhere clearly"],
)
def test_a_part_of_a_round_thing_is_placed_only_as_well_as_it_was_seen(scores, heading_deg, rough):
    ways = np.array([(math.cos(rad), math.sin(rad), 0) for rad in np.radians(np.arange(-60, 300, 30))])
    part = standing_out(ways[:5], np.array(scores, float), ways[5:])
    found = (round(math.degrees(math.atan2(part.way[1], part.way[0]))), part.rough) if part else (None, None)
    assert found == (heading_deg, rough)
