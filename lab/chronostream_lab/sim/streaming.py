"""Sending what the simulator's devices report to a service, through the Python client."""

import msgspec
import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.frames import Detection, Frame
from chronostream_client.session import Session
from chronostream_lab.sim.gripper import Gripper
from chronostream_lab.sim.sensor import Shot

MILLIMETRE = 0.001


def client_frame(
    shot: Shot, *, detections: bool = False, keyframe: bool = False, blind_to: str = ""
) -> Frame:
    """With `detections` it carries the simulator's masks. Otherwise the server must look for itself.

    `blind_to` is a label that the detector does not know.
    """
    found = (
        [
            Detection(d.label, score=d.score, track=d.track, box=d.box, mask=d.mask)
            for d in shot.detections
            if d.label != blind_to
        ]
        if detections
        else None
    )
    return Frame(
        shot.t,
        pose=np.asarray(shot.world_from_camera, np.float64),
        axes="opencv",
        color=shot.rgb,
        depth=np.rint(shot.depth_m / MILLIMETRE).astype(np.uint16),
        depth_scale_m=MILLIMETRE,
        intrinsics=Intrinsics(**msgspec.structs.asdict(shot.intrinsics)),
        detections=found,
        ignore=shot.ignore,
        keyframe=keyframe,
    )


def send(
    session: Session,
    shot: Shot,
    gripper: Gripper | None = None,
    *,
    detections: bool = False,
    keyframe: bool = False,
    blind_to: str = "",
) -> None:
    """A frame, after the gripper's `robot` message if there is a gripper."""
    if gripper:
        robot = gripper.report()
        session.robot(
            robot.t, robot.world_from_gripper, robot.width_m, holding=robot.holding, spheres=robot.spheres
        )
    session.send(client_frame(shot, detections=detections, keyframe=keyframe, blind_to=blind_to))
