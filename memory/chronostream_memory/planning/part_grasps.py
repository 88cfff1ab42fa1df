"""Grasps on a part of a body: its rim, its handle, or a place where it is narrow."""

import math

import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Mask, Points
from chronostream_memory.planning.bodies import WALL_M, Body
from chronostream_memory.planning.grasps import (
    HANDLE_COST,
    OFF_LINE_M,
    OTHER_DEPTH_COST,
    PALM_GAP_M,
    Grasps,
    clearance_cost,
    grasps_at,
    joined,
)
from chronostream_memory.planning.hands import TIP_M
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.shapes import Round
from chronostream_memory.planning.workcell import Workcell

_RIM_COST = 3.0
_RIM_TILTS_DEG, _RIM_BITES_M = (0, 30, 60, 85), (0.025, 0.012, 0.006)
_MOST_ANCHORS, _HEADINGS = 24, 12
_FRICTION_RAD = math.radians(25)
_SLENDER = 1.8
"""A thing this many times as long as wide may be bent or forked, and then its box's middle is in the air."""
_DOWN = np.array([0.0, 0.0, -1.0])


def is_irregular(body: Body, points: Points, hand: Hand) -> bool:
    """Whether it lies, and the middle of its box is not the place to hold it."""
    box = body.box
    if not body.own_box.is_level or box.height_m > box.length_m:
        return False
    if box.width_m > hand.max_width_m:
        return True
    along_m, across_m = (
        footprints.heading(box.long_yaw_rad + turn) @ (points[:, :2] - box.xy).T for turn in (0, math.pi / 2)
    )
    waist_m = across_m[np.abs(along_m) <= hand.finger_width_m]
    return box.length_m > _SLENDER * box.width_m and not (
        len(waist_m) and abs(waist_m.min() + waist_m.max()) / 2 < OFF_LINE_M
    )


def pinches(cell: Workcell, body: Body, part: Points, cost: float) -> Grasps:
    """From above, at places along a part, each across the way in which the part is narrowest there."""
    assert cell.surfaces is not None
    hand, voxel_m, foot_m = cell.hand, cell.surfaces.voxel_m, cell.foot_m(body)
    part = part[np.argsort(-part[:, 2], kind="stable")]
    _, highest = np.unique(np.floor(part[:, :2] / voxel_m), axis=0, return_index=True)
    tops = part[highest]
    anchors = tops[:: len(tops) // _MOST_ANCHORS + 1]
    turns = cuboids.yaw_turns(np.arange(_HEADINGS) * math.pi / _HEADINGS)
    along_m, across_m, _ = np.moveaxis((tops - anchors[:, None])[:, None] @ turns, -1, 0)
    gripped = (np.abs(across_m) <= hand.finger_width_m / 2 + voxel_m / 2) & (
        np.abs(along_m) <= hand.max_width_m * 1.5
    )
    low_m, high_m = np.where(gripped, along_m, 0).min(axis=2), np.where(gripped, along_m, 0).max(axis=2)
    each, best = np.arange(len(anchors)), (high_m - low_m).argmin(axis=1)
    widths_m, closings = (high_m - low_m)[each, best] + voxel_m / 2, turns[best, :, 0]
    origins = anchors + closings * ((high_m + low_m)[each, best] / 2)[:, None]
    top_m = np.minimum(np.where(gripped[each, best], tops[:, 2], -np.inf).max(axis=1), body.box.top_m)
    origins[:, 2] = np.maximum((top_m + foot_m) / 2, top_m + voxel_m / 2 + PALM_GAP_M - hand.finger_length_m)
    costs = cost + clearance_cost(hand.max_width_m - widths_m)
    fits = (widths_m <= hand.max_width_m - voxel_m) & ~_tapers(
        along_m[each, best], across_m[each, best], hand
    )
    return grasps_at(origins, _DOWN, closings, widths_m, costs)[fits]


def _tapers(along_m: Floats, across_m: Floats, hand: Hand) -> Mask:
    """Whether each pinch is on a wedge, as a corner or the edge of a disc is, and would squeeze it out."""
    widths_m = []
    for side in (-1, 0, 1):
        strip = np.abs(across_m - side * hand.finger_width_m) <= hand.finger_width_m / 2
        strip &= np.abs(along_m) <= hand.max_width_m * 1.5
        ends_m = np.where(strip, along_m, -np.inf).max(axis=1) - np.where(strip, along_m, np.inf).min(axis=1)
        widths_m.append(ends_m.clip(0))
    before_m, here_m, after_m = widths_m
    flare_m = 2 * hand.finger_width_m * math.tan(_FRICTION_RAD)
    return np.asarray(
        (np.maximum(before_m, after_m) > here_m + flare_m) & (np.minimum(before_m, after_m) < here_m)
    )


def along_handle(circle: Round, hand: Hand) -> Grasps:
    """Towards the body, level or from above at an angle, with the fingers on the handle's two sides."""
    middle = circle.handle.mean(axis=0)
    out = np.append(middle[:2] - circle.xy, 0.0) / math.dist(middle[:2], circle.xy)
    closing = np.cross(out, _DOWN)
    approaches = np.array([-out, (_DOWN - out) / math.sqrt(2)])
    width_m = float(np.ptp(circle.handle @ closing)) + WALL_M
    grasps = grasps_at(np.array([middle, middle]), approaches, closing, width_m, HANDLE_COST)
    return grasps[grasps.widths_m < hand.max_width_m]


def on_rim(body: Body, circle: Round | None, hollow_m: float, hand: Hand) -> Grasps:
    """One finger inside and one outside. A wall that flares, as a bowl's does, is followed down its slope."""
    box = body.box
    yaws_rad = box.yaw_rad + np.arange(0, 8, 1 if circle else 2) * math.pi / 4
    outs = cuboids.yaw_turns(yaws_rad)[:, :, 0]
    middle, reach_m = (
        (circle.xy, circle.radius_m) if circle else (box.xy, np.tile(footprints.halves_m(box), 2))
    )
    rims = np.append(middle, box.top_m) + outs * np.reshape(reach_m - WALL_M / 2, (-1, 1))
    groups = []
    for tilt_rad in np.radians(_RIM_TILTS_DEG if circle else (0,)).tolist():
        approaches = math.cos(tilt_rad) * _DOWN - math.sin(tilt_rad) * outs
        closings = math.cos(tilt_rad) * outs + math.sin(tilt_rad) * _DOWN
        for rank, bite_m in enumerate(_RIM_BITES_M):
            if (
                bite_m * math.cos(tilt_rad) + TIP_M <= hollow_m
                and bite_m + PALM_GAP_M <= hand.finger_length_m
            ):
                cost = _RIM_COST + 2 * OTHER_DEPTH_COST * rank
                groups.append(grasps_at(rims + bite_m * approaches, approaches, closings, WALL_M, cost))
    return joined(groups)
