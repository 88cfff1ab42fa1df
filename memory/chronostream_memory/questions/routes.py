"""The shortest way over the mapped floor."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.language.bearings import signed_deg
from chronostream_memory.mapping.floor_plan import FloorPlan, pieces_of
from chronostream_memory.mapping.spreading import spread

TURN_DEG = 30.0
"""A smaller bend is not worth a word."""

_APPROACH_CELLS = 30
_POCKET_CELLS = 200
"""A scrap of floor this small, shut in behind furniture, is no place to start or end."""
_SLACK_CELLS = 4
_THROUGH_WALL = 12.0
_WIGGLE_CELLS = 5


@dataclass(frozen=True, slots=True)
class Leg:
    turn_deg: float
    """Before setting off, clockwise."""
    length_m: float


def shortest(plan: FloorPlan, start: Box, goal: Box, width_m: float) -> Floats | None:
    """N×2 corners from one footprint to another, for a round traveller. None if the map has no way."""
    passable = plan.indoors & (plan.clearance_m >= max(width_m - plan.cell_m, 2 * plan.cell_m) / 2)
    passable = pieces_of(passable, _POCKET_CELLS) > 0
    first, last = _approaches(plan, passable, start), _approaches(plan, passable, goal)
    if not first.any() or not last.any():
        return None
    _, before, cell = spread(np.where(passable, 1.0, np.inf), first, last)
    cells = []
    while cell >= 0:
        cells.append(divmod(cell, passable.shape[1]))
        cell = int(before[cell])
    if not cells:
        return None
    corners = plan.centers(_pulled_taut(passable, np.array(cells[::-1])))
    ends = [box.nearest_to((*corners[end], box.center[2]))[:2] for box, end in ((start, 0), (goal, -1))]
    return np.vstack([ends[0], corners, ends[1]])


def _approaches(plan: FloorPlan, passable: Mask, box: Box) -> Mask:
    """The passable cells next to a thing, on its own side of any wall."""
    corners, found = plan.cells(box.corners()), np.zeros_like(passable)
    low = np.maximum(corners.min(axis=0) - _APPROACH_CELLS, 0)
    high = np.clip(corners.max(axis=0) + _APPROACH_CELLS + 1, 0, passable.shape)
    if (high <= low).any() or np.abs(corners).max() > np.iinfo(np.int16).max:
        return found
    window = slice(low[0], high[0]), slice(low[1], high[1])
    footprint = np.zeros(passable[window].shape, np.uint8)
    cv2.fillConvexPoly(footprint, cv2.convexHull((corners - low)[:, ::-1].astype(np.int32)), 1)
    if not footprint.any():
        # It lies just off the map: a camera never sees the floor that it stands on.
        footprint[tuple(np.clip(corners[0] - low, 0, high - low - 1))] = 1
    away, _, _ = spread(np.where(plan.walls[window], _THROUGH_WALL, 1.0), footprint > 0)
    away[~passable[window]] = np.inf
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


def simplified(plan: FloorPlan, corners: Floats) -> Floats:
    """Without the wiggles that nobody would mention."""
    local = (corners - corners[0]).astype(np.float32)
    kept: Floats = cv2.approxPolyDP(local, _WIGGLE_CELLS * plan.cell_m, False).reshape(-1, 2) + corners[0]
    return kept if len(kept) > 1 else corners[[0, -1]]


def legs(corners: Floats, heading_deg: float | None, least_turn_deg: float) -> list[Leg]:
    """With no heading, the first leg needs no turn."""
    found: list[Leg] = []
    for x, y in np.diff(corners, axis=0).tolist():
        if not (x or y):
            continue
        onward_deg = math.degrees(math.atan2(y, x))
        turn_deg = 0.0 if heading_deg is None else signed_deg(heading_deg - onward_deg)
        if found and abs(turn_deg) <= least_turn_deg:
            found[-1] = Leg(found[-1].turn_deg, found[-1].length_m + math.hypot(x, y))
        else:
            found.append(Leg(turn_deg, math.hypot(x, y)))
        heading_deg = onward_deg
    return found


def length_m(corners: Floats) -> float:
    return float(np.hypot(*np.diff(corners, axis=0).T).sum())


def narrowest_m(plan: FloorPlan, corners: Floats) -> float | None:
    """None if the whole way is in the open."""
    points: list[Sequence[float]] = []
    for first, second in itertools.pairwise(corners[1:-1]):
        points += np.linspace(
            first, second, math.ceil(math.dist(first, second) / plan.cell_m / 3) + 1
        ).tolist()
    return min(filter(None, map(plan.passage_m, points)), default=None)
