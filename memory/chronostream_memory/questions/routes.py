"""The shortest way over the mapped floors, and the stairs and ramps between them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.language.bearings import signed_deg
from chronostream_memory.mapping.building import Building
from chronostream_memory.mapping.floor_plan import FloorPlan
from chronostream_memory.mapping.rasters import distance_from, pieces_of
from chronostream_memory.mapping.spreading import spread

TURN_DEG = 30.0
"""A smaller bend is not worth a word."""
CLIMB_M = 0.12
"""Nor is a smaller rise."""

_APPROACH_CELLS = 30
_POCKET_AREA = 200
"""A scrap of floor this small, in voxels, shut in behind furniture, is no place to start or end."""
_SLACK_CELLS = 4
_THROUGH_WALL = 12.0
_STAIRS_COST = 1.5
_WIGGLE_CELLS = 5
_LAST_STEP_CELLS = 10
"""So near to the goal, nobody needs to be told to turn."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """A part of a route that is all on stairs, or all off them, in one floor's plan."""

    corners: Floats
    """N×3, on the ground."""
    floor: int
    on_stairs: bool = False


@dataclass(frozen=True, slots=True)
class Leg:
    turn_deg: float
    """Before setting off, clockwise."""
    length_m: float
    rise_m: float = 0.0
    on_stairs: bool = False


def shortest(
    built: Building, start: Box, goal: Box | int, width_m: float, step_free: bool
) -> list[Stretch] | None:
    """From one footprint to another, or to a floor, for a round traveller. None if the map has no way."""
    passable = np.stack([_passable(plan, width_m, step_free) for plan in built.plans])
    first, last = _ends(built, passable, start), _ends(built, passable, goal)
    if not first.any() or not last.any():
        return None
    # The plans are searched as one grid. Each has a blank border, so only links lead from one to the next.
    stairs, rows = np.stack([plan.stairs for plan in built.plans]), (-1, passable.shape[2])
    cost = np.where(passable, np.where(stairs, _STAIRS_COST, 1.0), np.inf)
    links = [
        np.flatnonzero(shared & passable[floor] & passable[floor + 1])[:, None]
        + shared.size * np.array([floor, floor + 1])
        for floor, shared in enumerate(built.shared)
    ]
    _, before, cell = spread(
        cost.reshape(rows), first.reshape(rows), last.reshape(rows), np.vstack(links) if links else None
    )
    path = []
    while cell >= 0:
        path.append(cell)
        cell = int(before[cell])
    if not path:
        return None
    stretches = []
    steps = np.column_stack(np.unravel_index(path[::-1], passable.shape)).tolist()
    for (floor, on_stairs), run in itertools.groupby(
        steps, lambda step: (step[0], bool(stairs[tuple(step)]))
    ):
        cells = _pulled_taut(passable[floor] & (stairs[floor] == on_stairs), np.array(list(run))[:, 1:])
        stretches.append(
            Stretch(np.array([built.plans[floor].point(cell) for cell in cells]), floor, on_stairs)
        )
    return stretches


def joined(stretches: Sequence[Stretch], start: Box, goal: Box | int) -> list[Stretch]:
    """With no gaps: each starts where the last ended, and the whole runs from footprint to footprint."""

    def beside(box: Box, corner: Floats) -> Floats:
        return np.append(box.nearest_to((*corner[:2], box.center[2]))[:2], corner[2])

    starts = [beside(start, stretches[0].corners[0]), *(each.corners[-1] for each in stretches[:-1])]
    whole = [
        Stretch(np.vstack([first, each.corners]), each.floor, each.on_stairs)
        for first, each in zip(starts, stretches, strict=True)
    ]
    if isinstance(goal, Box):
        last = whole.pop()
        whole.append(
            Stretch(np.vstack([last.corners, beside(goal, last.corners[-1])]), last.floor, last.on_stairs)
        )
    return whole


def _passable(plan: FloorPlan, width_m: float, step_free: bool) -> Mask:
    clear = plan.walkable & (plan.clearance_m >= max(width_m - plan.cell_m, 2 * plan.cell_m) / 2)
    if step_free:
        clear &= distance_from(plan.stairs) * plan.cell_m >= width_m / 2
    return pieces_of(clear, plan.raster.area(_POCKET_AREA)) > 0


def _ends(built: Building, passable: Mask, place: Box | int) -> Mask:
    ends = np.zeros_like(passable)
    if isinstance(place, Box):
        floor = built.storeys.floor_at(place.center[2])
        ends[floor] = _approaches(built.plans[floor], passable[floor], place)
    else:
        plan = built.plans[place]
        ends[place] = (
            passable[place] & plan.indoors & (np.abs(plan.z_m - built.storeys.heights_m[place]) < CLIMB_M)
        )
    return ends


def _approaches(plan: FloorPlan, passable: Mask, box: Box) -> Mask:
    """The passable cells next to a thing, on its own side of any wall."""
    corners, found = plan.raster.cells(box.corners()), np.zeros_like(passable)
    low = np.maximum(corners.min(axis=0) - _APPROACH_CELLS, 0)
    high = np.clip(corners.max(axis=0) + _APPROACH_CELLS + 1, 0, passable.shape)
    if (high <= low).any() or np.abs(corners - low).max() > np.iinfo(np.int16).max:
        return found
    window = slice(low[0], high[0]), slice(low[1], high[1])
    footprint = np.zeros(passable[window].shape, np.uint8)
    cv2.fillConvexPoly(footprint, cv2.convexHull((corners - low)[:, ::-1].astype(np.int32)), 1)
    if not footprint.any():
        # It lies just off the map: a camera never sees the floor that it stands on.
        footprint[tuple(np.clip(corners[0] - low, 0, high - low - 1))] = 1
    away, _, _ = spread(np.where(plan.walls[window] | plan.drops[window], _THROUGH_WALL, 1.0), footprint > 0)
    # Nor is a thing reached from the stairs that pass over it.
    away[~passable[window] | (plan.stairs[window] & (plan.z_m[window] > box.top_m))] = np.inf
    if np.isfinite(away.min()):
        found[window] = away <= away.min() + (_SLACK_CELLS if any(box.size) else 0)
    return found


def _pulled_taut(passable: Mask, cells: Ints) -> Ints:
    def in_sight(first: int, second: int) -> bool:
        share = np.arange(second - first + 1)[:, None] / (second - first)
        line = np.rint(cells[first] + share * (cells[second] - cells[first])).astype(np.int64)
        return bool(passable[line[:, 0], line[:, 1]].all())

    kept = [0]
    while kept[-1] < len(cells) - 1:
        seen, hidden = kept[-1] + 1, len(cells)
        probe = hidden - 1
        while hidden - seen > 1:
            seen, hidden = (probe, hidden) if in_sight(kept[-1], probe) else (seen, probe)
            probe = (seen + hidden) // 2
        kept.append(seen)
    return cells[kept]


def legs(stretches: Sequence[Stretch], heading_deg: float | None, cell_m: float | None) -> list[Leg]:
    """With no heading, the first leg needs no turn. With no `cell_m`, every corner is a turn."""
    found: list[Leg] = []
    least_deg = TURN_DEG if cell_m else 0.0
    for on_stairs, corners in _runs(stretches):
        for index, (x, y, z) in enumerate(np.diff(_simplified(corners, cell_m), axis=0).tolist()):
            if not (x or y):
                continue
            onward_deg = math.degrees(math.atan2(y, x))
            turn_deg = 0.0 if heading_deg is None else signed_deg(heading_deg - onward_deg)
            leg = Leg(turn_deg, math.hypot(x, y, z), z, on_stairs)
            if found and index and (on_stairs or abs(turn_deg) <= least_deg):
                last = found.pop()
                leg = Leg(last.turn_deg, last.length_m + leg.length_m, last.rise_m + z, on_stairs)
            found.append(leg)
            heading_deg = onward_deg
    if (
        cell_m
        and len(found) > 1
        and found[-1].length_m < _LAST_STEP_CELLS * cell_m
        and not found[-1].on_stairs
    ):
        step, last = found.pop(), found.pop()
        found.append(replace(last, length_m=last.length_m + step.length_m))
    return found


def _runs(stretches: Sequence[Stretch]) -> list[tuple[bool, Floats]]:
    """On and off the stairs in turn. To skirt the foot of a stair is not to take it."""
    runs = [
        (on_stairs, np.vstack([each.corners for each in run]))
        for on_stairs, run in itertools.groupby(stretches, lambda each: each.on_stairs)
    ]
    climbs = itertools.groupby(
        runs, lambda run: bool(run[0] and abs(run[1][-1, 2] - run[1][0, 2]) >= CLIMB_M)
    )
    return [(on_stairs, np.vstack([corners for _, corners in run])) for on_stairs, run in climbs]


def _simplified(corners: Floats, cell_m: float | None) -> Floats:
    """Without the wiggles that nobody would mention."""
    if cell_m is None:
        return corners
    local = (corners - corners[0])[:, :2].astype(np.float32)
    kept = cv2.approxPolyDP(local, _WIGGLE_CELLS * cell_m, False).reshape(-1, 2)
    inner = [int((local == point).all(axis=1).argmax()) for point in kept[1:-1]]
    return corners[[0, *inner, -1]]


def waypoints(stretches: Sequence[Stretch]) -> Floats:
    corners = np.vstack([each.corners for each in stretches])
    distinct: Floats = corners[np.concatenate([[True], np.diff(corners, axis=0).any(axis=1)])]
    return distinct


def length_m(corners: Floats) -> float:
    return float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())


def narrowest_m(built: Building, stretches: Sequence[Stretch]) -> float | None:
    """None if the whole way is in the open."""
    widths_m = (
        built.plans[each.floor].passage_m(point)
        for each in stretches
        for first, second in itertools.pairwise(each.corners)
        for point in np.linspace(
            first, second, math.ceil(math.dist(first, second) / built.raster.cell_m / 3) + 1
        ).tolist()
    )
    return min(filter(None, widths_m), default=None)
