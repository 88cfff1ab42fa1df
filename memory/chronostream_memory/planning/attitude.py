"""Which way up a body is and which way its parts point, and the turns that would change that."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats, Pose, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import (
    make_pose,
    rotation_matrix,
    transform,
    upright_from_world,
    yaw_quaternion,
)
from chronostream_memory.planning.bodies import Axis, Body
from chronostream_memory.planning.parts import own_axis, part_direction
from chronostream_memory.planning.planner import ATTITUDES, Condition
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.shapes import round_of
from chronostream_memory.planning.workcell import Workcell

STANDING_RAD, LYING_RAD, FACING_RAD = math.radians(20), math.radians(25), math.radians(25)
"""How far from upright, from level, and from its heading a thing may be."""
MOST_SLENDER = 8.0
"""Height over width, beyond which a thing that is stood up would fall."""
_HEADSTAND_COST, _SLENDER_COST = 6.0, 0.5
_LEAST_LEVEL = 0.5
"""Of a part's direction. With less of it level, it points up or down and faces nowhere."""


class Turning(NamedTuple):
    """A way to turn a body so that another of its sides is down."""

    pose: Pose
    """From where it is to where `body` is."""
    body: Body
    yaw_rad: float | None
    """What its box's heading must be, for a part to face the right way."""
    cost: float

    @property
    def rotation(self) -> Floats:
        """With the turn to that heading."""
        yaw_rad = 0.0 if self.yaw_rad is None else self.yaw_rad - self.body.box.yaw_rad
        return np.asarray(rotation_matrix(yaw_quaternion(yaw_rad)) @ self.pose[:3, :3])


def posture(cell: Workcell, body: Body) -> Literal["upright", "lying", "upside_down"] | None:
    """None where it is tilted, or is much the same either way up."""
    axis = own_axis(cell, body)
    postures: tuple[Literal["upright", "lying", "upside_down"], ...] = ("upright", "upside_down", "lying")
    return next((each for each in postures if axis and _stands(axis, axis.way, each)), None)


def meets(cell: Workcell, body: Body, condition: Condition) -> bool:
    """Raises RefusedError where that cannot be told."""
    if condition.relation == "facing":
        part = part_direction(cell, body, condition.part)
        return _faces(part, condition) and not part.rough
    axis = _told_axis(cell, body, condition)
    return _stands(axis, axis.way, condition.relation)


def attitudes_wanted(goal: Sequence[Condition], body: Body) -> list[Condition]:
    return [each for each in goal if each.subject == body.id and each.relation in ATTITUDES]


def turnings(cell: Workcell, body: Body, wanted: Sequence[Condition]) -> list[Turning]:
    """Best first. With nothing wanted, it stays as it is; or, if it leans, is set on the nearest side."""
    box = body.own_box
    ups = sorted((side * axis for axis in box.axes.T for side in (1, -1)), key=lambda up: -up[2])
    facing = next((each for each in wanted if each.relation == "facing"), None)
    part = part_direction(cell, body, facing.part) if facing else None
    if facing and part and part.rough and _faces(part, facing):
        reason = f"the {facing.part or 'front'} of {body} is at the edge of what was seen. Show that side."
        raise RefusedError("unseen", reason, look_at=vec3(body.box.center + part.way * body.box.width_m / 2))
    stances = [(each.relation, _told_axis(cell, body, each)) for each in wanted if each is not facing]
    found = []
    for up in ups:
        turn = upright_from_world(up)[:3, :3]
        if not all(_stands(axis, turn @ axis.way, relation) for relation, axis in stances):
            continue
        if part and np.linalg.norm((turn @ part.way)[:2]) < _LEAST_LEVEL:
            continue
        pose, other = _turned(cell, body, turn)
        slender = other.box.height_m / max(other.box.width_m, 1e-6)
        if other is not body and slender > MOST_SLENDER:
            continue
        yaw_rad = None
        if facing and part:
            yaw_rad = other.box.yaw_rad + _turn_to_face_rad(part._replace(way=turn @ part.way), facing)
        headstand = any(relation == "upright" and (turn @ axis.way)[2] < 0 for relation, axis in stances)
        cost = math.acos(np.clip(up[2], -1, 1)) + _SLENDER_COST * slender + _HEADSTAND_COST * headstand
        if other is body:
            return [Turning(pose, body, yaw_rad, 0.0)]
        found.append(Turning(pose, other, yaw_rad, cost))
    if not found:
        raise RefusedError("unstable", f"{body} would not stay that way up: it is too thin to stand.")
    return sorted(found, key=lambda turning: turning.cost)


def spun_in_place(cell: Workcell, body: Body, turning: Turning) -> Floats:
    """One row, or none: a round body turned about its own axis, which a handle puts off its box's middle."""
    if turning.body is not body or body is cell.held or not (circle := round_of(cell, body)):
        return footprints.as_rows([])
    xy = circle.xy + turning.rotation[:2, :2] @ (body.box.xy - circle.xy)
    return footprints.placed(body.box, xy, body.box.yaw_rad, cell.foot_m(body))


def _turned(cell: Workcell, body: Body, turn: Floats) -> tuple[Pose, Body]:
    """It stands where it stood."""
    if np.allclose(turn, np.eye(3)):
        return np.eye(4), body
    own, foot_m = cell.extent(body), cell.foot_m(body)
    pose = make_pose((0, 0, 0))
    pose[:3, :3] = turn
    level = footprints.levelled(own.transformed(pose))
    pose[:3, 3] = (*own.center[:2], foot_m + level.height_m / 2) - turn @ own.center
    box = Box(vec3(transform(pose, own.center)), level.size, level.quaternion_xyzw)
    return pose, Body(replace(body.thing, box=box, basin_m=0.0), box, 0.0)


def _told_axis(cell: Workcell, body: Body, condition: Condition) -> Axis:
    axis = own_axis(cell, body)
    if axis is None:
        raise RefusedError(
            "does_not_fit", f"which way up {body} is cannot be told: it is much the same all round."
        )
    if not axis.signed and (
        condition.relation == "upside_down" or (axis.vessel and condition.relation == "upright")
    ):
        raise RefusedError(
            "does_not_fit", f"which end of {body} is its top cannot be told from what was seen."
        )
    return axis


def _stands(axis: Axis, way: Floats, relation: str) -> bool:
    rise = way[2] if axis.signed else abs(way[2])
    if relation == "lying":
        # A plate or a bowl that is laid somewhere is put down flat.
        return bool(rise > math.cos(STANDING_RAD) if axis.low else abs(rise) < math.sin(LYING_RAD))
    return bool((rise if relation == "upright" else -rise) > math.cos(STANDING_RAD))


def _faces(part: Axis, condition: Condition) -> bool:
    off_rad = abs(_turn_to_face_rad(part, condition))
    return bool(np.linalg.norm(part.way[:2]) >= _LEAST_LEVEL and off_rad <= FACING_RAD)


def _turn_to_face_rad(part: Axis, condition: Condition) -> float:
    heading_rad = math.atan2(part.way[1], part.way[0])
    return math.remainder(condition.heading_rad - heading_rad, math.tau if part.signed else math.pi)
