"""Tasks and actions as the wire has them, in the client's frame."""

import time
from typing import get_args

from chronostream_client.wire import tasks as wire
from chronostream_memory.geometry.arrays import QuaternionXYZW, Vec3, vec3
from chronostream_memory.geometry.poses import Transform, make_pose, transform
from chronostream_memory.planning.task import Action, Task
from chronostream_memory.planning.waypoints import Waypoint
from chronostream_service.access.session import Read
from chronostream_service.gateway.replies import WireConverter

_RELATIONS: dict[str, wire.RelationType] = {name: name for name in get_args(wire.RelationType)}


def next_reply(task: Task, read: Read) -> wire.Next:
    if (action := task.open) and not task.verdict:
        why = action.move.directive.why or f"Next, {action.description}."
        return wire.Next(**read.fields, status="action", reason=why, action=_action(action), look_at=None)
    assert task.verdict is not None
    look_at = task.verdict.look_at and WireConverter(read.past.now).point(task.verdict.look_at)
    return wire.Next(
        **read.fields, status=task.verdict.status, reason=task.verdict.reason, action=None, look_at=look_at
    )


def task_info(task: Task) -> wire.TaskInfo:
    verdict = task.verdict
    return wire.TaskInfo(
        id=task.id,
        status=verdict.status if verdict else "action" if task.open else "observe" if task.issued else "new",
        reason=verdict and verdict.reason,
        planner=task.planner,
        max_attempts=task.max_attempts,
        steps=[
            wire.TaskStep(text=step.wording, done=n < task.steps_done) for n, step in enumerate(task.steps)
        ],
        action=task.open and _action(task.open),
        attempts=[
            wire.AttemptInfo(
                action=a.action,
                object=a.directive.object,
                t=a.t,
                status=a.outcome,
                reason=a.reason,
                achieved=a.achieved,
            )
            for a in task.attempts
        ],
    )


def _action(action: Action) -> wire.Action:
    move, directive, client_from_map = action.move, action.move.directive, action.client_from_map.matrix

    def pose(way: Waypoint) -> tuple[Vec3, QuaternionXYZW]:
        moved = Transform.of(client_from_map @ make_pose(way.position, way.quaternion_xyzw))
        return moved.position, moved.quaternion_xyzw

    grasp, release = pose(move.grasp), pose(move.release)
    targets = [] if directive.relation == "aside" else list(directive.targets)
    return wire.Action(
        id=action.id,
        object=directive.object,
        relation=_RELATIONS.get(directive.relation, "at"),
        target=next(iter(targets), None),
        targets=targets,
        position=vec3(transform(client_from_map, move.end.center)),
        description=action.description,
        grasp=wire.Grasp(
            position=grasp[0], quaternion_xyzw=grasp[1], width_m=move.width_m, opening_m=move.opening_m
        ),
        release=wire.GripperPose(position=release[0], quaternion_xyzw=release[1]),
        waypoints=[
            wire.Waypoint(position=position, quaternion_xyzw=turn, gripper="closed" if way.closed else "open")
            for way, (position, turn) in zip(move.waypoints, map(pose, move.waypoints), strict=True)
        ],
        planner=action.planner,
        as_of=action.as_of,
        expires_in_s=max(0.0, action.expires_at - time.time()) if action.started_t is None else None,
        started_t=action.started_t,
        holds=move.waypoints[-1].closed,
    )
