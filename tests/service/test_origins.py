"""Origins, through the server and the Python client."""

import numpy as np
import pytest

from chronostream_client import Box3D, Detection, Frame, NotFound, Session
from chronostream_memory.geometry.poses import make_pose, transform, yaw_quaternion

TURNED = make_pose((5, 1, 0), yaw_quaternion(np.pi / 2))
THINGS = {"bed": (0, 0, 0.3), "desk": (2, 1, 0.4), "sofa": (-1, 2.5, 0.4), "lamp": (1, -2, 0.8)}


def frame(t, device, by):
    found = [
        Detection(label, box3d=Box3D(center=tuple(transform(by, at)), size=(0.6, 0.6, 0.6)))
        for label, at in THINGS.items()
    ]
    stands = make_pose((0, -3, 1) if device == "robot" else (3, 0, 1.5), (-0.5, 0.5, -0.5, 0.5))
    return Frame(t, pose=by @ stands, axes="opencv", detections=found, camera=device, origin=device)


def test_each_device_is_answered_in_its_own_frame_once_it_is_aligned(start_server):
    with Session.create(start_server(), perception="client", pace="every_frame") as session:
        session.send(frame(0, "robot", np.eye(4)))
        session.send(frame(1, "glasses", TURNED))
        apart = session.graph(origin="glasses")
        assert [(each.name, each.aligned) for each in apart.origins] == [("glasses", True), ("robot", False)]
        assert {thing.id for thing in apart.objects}.isdisjoint(thing.id for thing in session.graph().objects)
        assert [warning.code for warning in session.info().warnings] == ["not_localized"]
        assert session.ask("Where is the robot?", observer="glasses").status == "unknown"

        for t in range(2, 10):
            session.send(frame(t, "glasses", TURNED))
        assert len(session.events(type="localized")) == 1 and not session.settle().warnings
        assert len(session.graph().objects) == 4 == len(session.graph(at=1).objects)
        desk = pytest.approx(transform(TURNED, THINGS["desk"]), abs=1e-3)
        assert session.ask("Where is the desk?", observer="glasses").value == desk
        assert session.query("where", object="desk", origin="glasses").value == desk
        assert session.ask("Where is the desk?").value == pytest.approx(THINGS["desk"], abs=1e-3)
        robot = session.ask("Where is the robot?", observer="glasses")
        assert robot.value == pytest.approx(transform(TURNED, (0, -3, 1)), abs=1e-3)

        session.correct(make_pose((1, 0, 0)), origin="robot")
        assert session.ask("Where is the desk?", origin="glasses").value == desk
        assert session.ask("Where is the desk?").value == pytest.approx((3, 1, 0.4), abs=1e-3)
        with pytest.raises(NotFound, match="no origin 'phone'"):
            session.graph(origin="phone")
