"""Moves over HTTP, through the Python client, among things that only depth shows."""

import math

import numpy as np
import pytest
from msgspec.structs import asdict

from chronostream_client import Conflict, Detection, Frame, Intrinsics, Session
from chronostream_client.wire.tasks import RobotSpec
from chronostream_lab.bench.moves.judge import Judged, Scene
from tests.support.solids import GROUND, LENS, shoot, standing
from tests.support.studio import looking

POSE = looking((-0.5, 0, 0.55), (0, 0, 0.05))
BLOCK = standing("block", 0, -0.15, (0.04, 0.04, 0.04))
POST = standing(None, 0, 0, (0.05, 0.05, 0.2), form="can")


def to(*position):
    return {"relations": [{"type": "at", "subject": "block", "position": position}]}


ACROSS = to(0, 0.15, 0.02)


def show(session, t, *solids):
    """Streams a second of them, and gives their raw readings."""
    depth_m, _, found = shoot([GROUND, *solids], POSE)
    lens, detections = (
        Intrinsics(**asdict(LENS)),
        [Detection(d.label, mask=d.mask) for d in found],
    )
    for later_s in (0, 0.25, 0.5, 0.75):
        session.send(
            Frame(
                t + later_s,
                pose=POSE,
                axes="opencv",
                depth=depth_m,
                depth_scale_m=1.0,
                intrinsics=lens,
                detections=detections,
            )
        )
    points = lens.points(depth_m).reshape(-1, 3) @ POSE[:3, :3].T + POSE[:3, 3]
    return Scene(points, 0.0, points[:, 2] > 0.005), found[0].mask.ravel()


def strikes(readings, action):
    return Judged(*readings, action, RobotSpec()).strikes()


@pytest.fixture(scope="module")
def posted(server_url):
    """A session, its readings, and an action that was issued before the post was stood in its way."""
    with Session.create(server_url, profile="tabletop", perception="client", pace="every_frame") as session:
        show(session, 0, BLOCK)
        task = session.create_task(ACROSS, action_ttl_s=3600)
        earlier = session.next_action(task.id).action
        yield session, show(session, 1, BLOCK, POST), task, earlier


def test_a_thing_with_no_name_that_comes_after_next_stops_the_start_and_is_then_avoided(posted):
    session, readings, task, earlier = posted
    assert strikes(readings, earlier)
    with pytest.raises(Conflict, match="come into its way"):
        session.start_action(earlier.id)
    assert not strikes(readings, session.next_action(task.id).action)
    assert [thing.label for thing in session.graph().objects] == ["block"]


def test_a_place_that_was_never_seen_is_asked_for(posted):
    reply = posted[0].preview(to(-0.1, 0.9, 0.02))
    assert reply.status == "observe" and math.dist(reply.look_at, (-0.1, 0.9, 0.02)) < 0.05


def test_an_unreachable_grasp_is_followed_by_another_that_is_as_safe(posted):
    session, readings, *_ = posted
    task = session.create_task(ACROSS)
    first = session.next_action(task.id).action
    session.finish_action(first.id, "unreachable")
    second = session.next_action(task.id).action
    assert abs(np.dot(first.grasp.quaternion_xyzw, second.grasp.quaternion_xyzw)) < 0.98
    assert not strikes(readings, second)


def test_it_is_among_the_obstacles_only_from_when_it_came(posted):
    region = {"min": (-0.05, -0.05, 0.05), "max": (0.05, 0.05, 0.3)}
    assert not posted[0].obstacles(region=region, at=0.75).centers
    assert np.max(posted[0].obstacles(region=region).centers, axis=0)[2] == pytest.approx(0.2, abs=0.015)
