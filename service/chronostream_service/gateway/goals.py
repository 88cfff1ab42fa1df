"""A request's goal and robot as the planner takes them. Images are pixel work: keep it off the event loop."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np

from chronostream_client.wire import tasks as wire
from chronostream_memory import Memory
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.planning.goals import (
    MAX_STEPS,
    Goal,
    Instruction,
    Picture,
    Relations,
    Restore,
    Wanted,
)
from chronostream_memory.planning.planner import RESTORE_TOLERANCE_M, Hand
from chronostream_service.access.session import SessionAccess
from chronostream_service.decoding.inputs import decode_box, decode_whole
from chronostream_service.decoding.messages import check_frame
from chronostream_service.perceiver import PerceptionError
from chronostream_service.problems import ProblemError

MAX_IMAGES = 8
KEPT_SIDE_PX = 448


def hand_of(robot: wire.RobotSpec | None) -> Hand:
    robot = robot or wire.RobotSpec()
    workspace = (robot.workspace.min, robot.workspace.max) if robot.workspace else None
    return Hand(
        **robot.model_dump(exclude={"workspace", "keep_out", "approaches"}),
        workspace=workspace,
        keep_out=tuple(map(decode_box, robot.keep_out)),
        approaches=tuple(dict.fromkeys(robot.approaches)),
    )


def in_turn(goal: wire.Goal) -> list[wire.Goal]:
    """With nested `steps` laid end to end."""
    goals = list(_leaves(goal))
    if len(goals) > MAX_STEPS or sum(each.image is not None for each in goals) > MAX_IMAGES:
        detail = f"goal.steps: a task may have {MAX_STEPS} steps, {MAX_IMAGES} of them images. Split it up."
        raise ProblemError(413, "too_large", detail)
    return goals


def goal_of(goal: wire.Goal, session: SessionAccess, now: Snapshot) -> Goal:
    if goal.instruction is not None:
        return Instruction(goal.instruction)
    if goal.relations is not None:
        return Relations(
            tuple(Wanted(each.type, **each.model_dump(exclude={"type"})) for each in goal.relations)
        )
    if goal.image is not None:
        return _picture(goal.image, session, now)
    assert goal.restore is not None
    t = session.time_of(goal.restore, "goal.restore") if isinstance(goal.restore, str) else goal.restore
    return Restore(t, tuple(goal.objects) if goal.objects else None, goal.tolerance_m or RESTORE_TOLERANCE_M)


def _leaves(goal: wire.Goal) -> Iterator[wire.Goal]:
    if goal.steps is None:
        yield goal
    for step in goal.steps or ():
        yield from _leaves(step)


def _picture(image: wire.GoalImage, session: SessionAccess, now: Snapshot) -> Picture:
    check_frame(image, session.gateway.settings)
    frame, detections = decode_whole(image)
    assert frame.color is not None
    rgb = frame.color.rgb
    scale = min(1.0, KEPT_SIDE_PX / max(rgb.shape[:2]))
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    small = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    if frame.depth or any(found.box3d for found in detections or ()):
        return Picture(small, _lifted(_posed(frame, now), detections, session))
    pose = None if frame.world_from_camera is None else Transform.of(frame.world_from_camera)
    return Picture(small, None, pose, frame.color.intrinsics)


def _posed(frame: Frame, now: Snapshot) -> Frame:
    if frame.world_from_camera is not None or frame.depth is None:
        return frame
    if now.observer is None:
        detail = "goal.image.pose: the session has no camera to take it from. Give one, or stream a frame."
        raise ProblemError(422, "invalid_goal", detail)
    return dataclasses.replace(
        frame, world_from_camera=now.client_from_map.matrix @ now.observer.map_from_camera.matrix
    )


def _lifted(frame: Frame, detections: list[Detection] | None, session: SessionAccess) -> Snapshot:
    config, perceivers = session.config, session.gateway.perceivers
    if detections is None:
        try:
            perceiver = perceivers.get(config.perception) or perceivers.get("geometric")
            assert perceiver is not None
            detections = perceiver.perceive(frame, config.up, config.phrases)
        except PerceptionError as error:
            raise ProblemError(503, "perception_unavailable", f"goal.image: {error}") from error
    # There is no second frame to confirm them, so each detection is taken at its word.
    certain = [dataclasses.replace(found, score=None) for found in detections]
    seen = Snapshot().after([Memory(config.profile, config.up).apply(frame, certain)])
    return Snapshot(client_from_map=seen.client_from_map, objects=seen.objects)
