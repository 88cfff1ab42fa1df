"""Conditions for places that a goal measures out: so far to one side, between, in a row, on the table."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Floats, vec3
from chronostream_memory.geometry.footprints import as_rows, bearing_rad, heading, level_gaps_m, placed
from chronostream_memory.graph import kinds
from chronostream_memory.language import names
from chronostream_memory.language.wording import length, listed, sentence
from chronostream_memory.planning.anchors import floor_at_m, gap_between_m, reach_m
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.conditions import SIDES, viewer_heading_rad
from chronostream_memory.planning.goals import GoalError, UnboundError
from chronostream_memory.planning.parking import on_plane
from chronostream_memory.planning.planner import RESTORE_TOLERANCE_M, Anchor, Condition, Placing
from chronostream_memory.planning.workcell import SupportPlane, Workcell

FINEST_M = 0.008
"""No place is judged more finely: depth could not confirm it."""
SHORTEST_MOVE_M = 0.015
ROW_GAP_M = 0.035
"""Room for a finger between neighbours."""
ROW_TOLERANCE_M = 0.015
HOVER_M = 0.05
"""Between a thing that is held over another, and that other."""
_ROW_SHIFTS_M = np.arange(-12, 13) * 0.03
_SAME_LEVEL_M = 0.015
_OVERHEAD_M = 0.2
"""A camera this near to being over a thing is on no side of it."""
_FLOORS = ("floor", "ground")
_LARGEST_TABLE_M = 2.5


def side_rad(cell: Workcell, side: str) -> float:
    return viewer_heading_rad(cell.now) + SIDES[side]


def shifted(cell: Workcell, body: Body, start: Floats, way_rad: float, distance_m: float) -> Condition:
    xy = start + distance_m * heading(way_rad)
    position = vec3((*xy, floor_at_m(cell, body, xy) + body.box.height_m / 2))
    return Condition(body.id, "at", position=position, tolerance_m=tolerance_m(distance_m))


def apart(body: Body, target: Body, way_rad: float | None, gap_m: float) -> Condition:
    """With so much room between the two. With no heading, on the side where it is now."""
    way_rad = bearing_rad(target.box, body.box) if way_rad is None else way_rad
    offset = heading(way_rad) * (reach_m(target.box, way_rad) + gap_m + reach_m(body.box, way_rad))
    anchor = Anchor((target.id,), vec3((*offset, 0.0)))
    return Condition(body.id, "at", tolerance_m=tolerance_m(gap_m), anchor=anchor)


def between(body: Body, first: Body, second: Body) -> Condition:
    if (gap_m := gap_between_m(first.box, second.box)) < body.box.width_m:
        raise UnboundError(
            sentence(f"{body} does not fit between {first} and {second}, {length(max(gap_m, 0.0))} apart")
        )
    return Condition(body.id, "at", anchor=Anchor((first.id, second.id)))


def over(body: Body, target: Body, gap_m: float | None) -> Condition:
    return Condition(body.id, "held", anchor=Anchor((target.id,), (0.0, 0.0, gap_m or HOVER_M)))


def on_part_of(body: Body, target: Body, way_rad: float | None) -> Condition | None:
    """On or in its middle, or that half of it. None: it has no room for the body to be clearly there."""
    relation: Placing = "inside" if target.basin_m else "on"
    if way_rad is None:
        return Condition(body.id, relation, (target.id,), anchor=Anchor((target.id,)))
    half_m = reach_m(target.area, way_rad)
    off_m = min(half_m / 2, target.area.width_m / 2 - body.box.length_m / 2 - FINEST_M)
    if off_m < SHORTEST_MOVE_M:
        return None
    anchor = Anchor((target.id,), vec3((*heading(way_rad) * off_m, 0.0)))
    return Condition(body.id, relation, (target.id,), tolerance_m=0.8 * off_m, anchor=anchor)


def facing(
    cell: Workcell, subject: str, part: str | None, target: str | None, away: bool = False
) -> Condition:
    """With no target, the viewer: the first camera, where it is now."""
    viewer = cell.now.observer
    if target is not None:
        return Condition(subject, "facing", part=part, anchor=Anchor((target,), away=away))
    xy = cell.now.objects[subject].box.xy
    if viewer and math.dist(viewer.position[:2], xy) > _OVERHEAD_M:
        return Condition(subject, "facing", part=part, anchor=Anchor((), viewer.position, away))
    return Condition(
        subject, "facing", part=part, heading_rad=side_rad(cell, "behind" if away else "in_front_of")
    )


def row(cell: Workcell, bodies: Sequence[Body]) -> list[Condition]:
    """From the viewer's left to right, on the nearest stretch of table that is free."""
    return _in_line(cell, bodies, cell.plane_under(bodies[0]))


def left_to_right(cell: Workcell, bodies: Sequence[Body]) -> list[Body]:
    return sorted(bodies, key=lambda body: float(body.box.xy @ heading(side_rad(cell, "right_of"))))


def on_the_table(cell: Workcell, body: Body, noun: str) -> Condition:
    """A table top is seldom an object: it is the ground, unless that is a room's floor."""
    tables = tables_called(cell, noun)
    if any(table in cell.column_under(body) for table in tables):
        return Condition(body.id, "aside")
    if len(tables) > 1:
        raise UnboundError(f'"{noun}" could mean {listed(tables, "or")}. Say which, as in "the nearest".')
    if tables:
        return Condition(body.id, "on", (tables[0].id,))
    ground = cell.now.ground
    if (noun in _FLOORS) != _ground_is_a_floor(cell):
        raise UnboundError(f"No {noun} has been seen to put {body} on.")
    if ground is None or body.thing.state == "held" or stands_on_the_ground(cell, body):
        return Condition(body.id, "aside")
    outline = np.array(ground.outline) if len(ground.outline) > 2 else None
    return _in_line(cell, [body], SupportPlane(ground.z_m, outline))[0]


def tables_called(cell: Workcell, noun: str) -> list[Body]:
    bodies = (cell.bodies.get(thing.id) for thing in names.named(cell.now, noun))
    return [body for body in bodies if body and body.furniture]


def stands_on_the_ground(cell: Workcell, body: Body) -> bool:
    ground, column = cell.now.ground, cell.column_under(body)
    base = next((upper for upper, lower in itertools.pairwise(column) if lower.furniture), column[-1])
    return ground is None or abs(cell.foot_m(base) - ground.z_m) < _SAME_LEVEL_M


def _ground_is_a_floor(cell: Workcell) -> bool:
    if (ground := cell.now.ground) is None or not ground.outline:
        return False
    furnished = any(
        kinds.is_furniture(body.thing.label) and body.furniture and body.box.top_m > ground.z_m + 0.3
        for body in cell.bodies.values()
    )
    return furnished or bool(np.ptp(ground.outline, axis=0).min() > _LARGEST_TABLE_M)


def _in_line(cell: Workcell, bodies: Sequence[Body], plane: SupportPlane) -> list[Condition]:
    way_rad = side_rad(cell, "right_of")
    widths_m = np.array([2 * reach_m(body.box, way_rad) + ROW_GAP_M for body in bodies])
    offsets = np.outer(np.cumsum(widths_m) - (widths_m + widths_m.sum()) / 2, heading(way_rad))
    shifts = np.stack(np.meshgrid(_ROW_SHIFTS_M, _ROW_SHIFTS_M), axis=-1).reshape(-1, 2)
    middles = np.mean([body.box.xy for body in bodies], axis=0) + shifts[np.argsort(np.hypot(*shifts.T))]
    others = as_rows(
        other.box
        for other in cell.near(middles[0], widths_m.sum() + _ROW_SHIFTS_M[-1])
        if other not in bodies and other.box.top_m > plane.z_m + _SAME_LEVEL_M * other.furniture
    )
    heights_m = [plane.z_m + body.box.height_m / 2 for body in bodies]
    for body, offset, z_m in zip(bodies, offsets, heights_m, strict=True):
        xy = middles + offset
        gaps_m = level_gaps_m(placed(body.box, xy, body.box.yaw_rad, plane.z_m), others)
        free = (gaps_m > ROW_GAP_M).all(axis=1) & on_plane(plane, xy, body.box.length_m)
        middles = middles[free & cell.reaches(np.column_stack([xy, np.full(len(xy), z_m)]))]
        if not len(middles):
            raise UnboundError(
                f"No free stretch of the table has been seen that would take {listed(bodies)}."
            )
    return [
        Condition(body.id, "at", position=vec3((*middles[0] + offset, z_m)), tolerance_m=ROW_TOLERANCE_M)
        for body, offset, z_m in zip(bodies, offsets, heights_m, strict=True)
    ]


def tolerance_m(distance_m: float) -> float:
    if not SHORTEST_MOVE_M <= distance_m < math.inf:
        raise GoalError(f"A distance of less than {length(SHORTEST_MOVE_M)} is too fine to be seen.")
    return min(RESTORE_TOLERANCE_M, max(FINEST_M, distance_m / 5))
