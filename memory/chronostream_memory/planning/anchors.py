"""Places and headings that a goal gives by other things, worked out from where those now stand."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Floats, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import bearing_rad, halves_m, heading, spans
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.planner import Anchor, Condition
from chronostream_memory.planning.workcell import Workcell


def anchored(cell: Workcell, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Places first, since the way to face depends on where a thing is going."""
    placed = [each if each.relation == "facing" else _placed(cell, each) for each in conditions]
    return tuple(_aimed(cell, each, placed) if each.relation == "facing" else each for each in placed)


def reach_m(box: Box, way_rad: float) -> float:
    """From its middle to its farthest edge along a heading."""
    return float(halves_m(box, box.yaw_rad - way_rad)[0])


def gap_between_m(first: Box, second: Box) -> float:
    way_rad = bearing_rad(first, second)
    return math.dist(first.xy, second.xy) - reach_m(first, way_rad) - reach_m(second, way_rad)


def floor_at_m(cell: Workcell, body: Body, xy: Floats) -> float:
    """Of what carries a body, the highest part that also lies under a point."""
    column = cell.column_under(body)
    carried = itertools.pairwise(column)
    upper = next((upper for upper, lower in carried if spans(lower.area, xy)), column[-1])
    return cell.foot_m(upper)


def _placed(cell: Workcell, condition: Condition) -> Condition:
    anchor, body = condition.anchor, cell.bodies.get(condition.subject)
    if anchor is None or body is None or (xy := _point(cell, anchor)) is None:
        return condition
    base = cell.bodies[anchor.objects[0]]
    floor_m = floor_at_m(cell, base, xy) if condition.relation == "at" else base.box.top_m
    return replace(condition, position=vec3((*xy, floor_m + anchor.offset_m[2] + body.box.height_m / 2)))


def _aimed(cell: Workcell, condition: Condition, goal: Sequence[Condition]) -> Condition:
    anchor, body = condition.anchor, cell.bodies.get(condition.subject)
    if anchor is None or body is None or (xy := _point(cell, anchor)) is None:
        return condition
    dx, dy = xy - _destination(cell, body, goal)
    return replace(condition, heading_rad=math.atan2(dy, dx) + math.pi * anchor.away)


def _point(cell: Workcell, anchor: Anchor) -> Floats | None:
    if any(name not in cell.bodies for name in anchor.objects):
        return None
    boxes, offset = [cell.bodies[name].box for name in anchor.objects], np.array(anchor.offset_m[:2])
    if len(boxes) == 2:
        way_rad = bearing_rad(*boxes)
        return boxes[0].xy + heading(way_rad) * (reach_m(boxes[0], way_rad) + gap_between_m(*boxes) / 2)
    return boxes[0].xy + offset if boxes else offset


def _destination(cell: Workcell, body: Body, goal: Sequence[Condition]) -> Floats:
    for each in goal:
        if each.subject == body.id and each.position and each.relation != "aside":
            return np.array(each.position[:2])
        if each.subject == body.id and each.relation in ("on", "inside") and each.targets[0] in cell.bodies:
            target = cell.bodies[each.targets[0]]
            return body.box.xy if target in cell.supports(body) else target.box.xy
    return body.box.xy
