"""Top-down grasps: across a side that fits, turned to the object, and clear of its neighbours."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import clearances_m, heading
from chronostream_memory.language.resolution.stacks import FLAT_M
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.refusals import RefusedError, cm
from chronostream_memory.planning.workcell import Body, Obstacles, Workcell

TIP_M = 0.005
"""How far a fingertip is taken to reach below the gripper's origin."""
WRIST_M = 0.25
"""How far above the fingers the hand and wrist need the same room as the palm."""
PALM_GAP_M = 0.006
LEAST_BITE_M = 0.012
TOUCH_M = 0.001
LEAST_OBSERVED = 0.25
"""With less of it measured, a box can be out by more than the fingers' clearance."""
ROOMY_M = 0.012
"""More clearance than this is no better."""

# The costs of a grasp, which only rank it against others.
_TOUCHING_COST, _WIDER_SIDE_COST, _OFF_CENTRE_COST, _OTHER_DEPTH_COST = 3.0, 2.0, 2.0, 0.7
_SAME_SIDES_COST, _SAME_GRASP_COST = 2.5, 20.0
_CLEARING_COST_PER_M = 10
_DEPTH_STEP_M, _SAME_DEPTH_M, _SAME_SHIFT_M = 0.01, 0.004, 0.003


class Grip(NamedTuple):
    """Where the fingers close on a body."""

    x: float
    y: float
    z: float
    closing_rad: float
    width_m: float
    depth_m: float
    """Below the body's top."""
    shift_m: float
    """From its middle, across the closing direction."""
    cost: float


def check_fits_hand(body: Body, hand: Hand) -> None:
    if body.box.width_m > hand.max_width_m:
        raise RefusedError(
            "too_wide",
            f"{body} is too wide for the gripper: {cm(body.box.width_m)} across its narrower side, "
            f"and the gripper opens to {cm(hand.max_width_m)}.",
        )
    if body.thing.observed < LEAST_OBSERVED:
        fix = "Show it from another side, or send its `box3d`."
        raise RefusedError("no_grasp", f"{body} gives too little depth: its box is only an estimate. {fix}")
    if body.thing.box.leans:
        raise RefusedError("no_grasp", f"{body} is tilted, and is grasped only when it stands or lies level.")
    if body.box.height_m < FLAT_M / 2:
        raise RefusedError("no_grasp", f"{body} lies too flat to grasp from above.")


def free_grips(cell: Workcell, body: Body, tried: Sequence[tuple[float, float, float]] = ()) -> list[Grip]:
    """Best first. Any that is like one `tried` comes after those that are not."""
    check_fits_hand(body, cell.hand)
    grips = _grips(cell, body)
    grips = [grip for grip, ok in zip(grips, cell.reaches(np.array(grips)[:, :3]), strict=True) if ok]
    if not grips:
        raise RefusedError("out_of_reach", f"{body} is outside the robot's workspace.")
    obstacles = Obstacles(
        cell.near(body.box.xy), but=[body, *cell.pile_on(body), *cell.covers_of(body), *cell.covered_by(body)]
    )
    room_m = hand_gaps(cell.hand, np.array(grips), obstacles.rows)
    least_m = room_m.min(axis=1, initial=ROOMY_M)
    if not (least_m > TOUCH_M).any():
        blockers = fewest_blockers(obstacles, room_m <= TOUCH_M)
        raise RefusedError("no_grasp", f"the gripper cannot get at {body} past {listed(blockers)}.", blockers)
    ranked = [
        grip._replace(
            cost=grip.cost + clearance_cost(clear_m) + sum(_repeat_cost(grip, earlier) for earlier in tried)
        )
        for grip, clear_m in zip(grips, least_m.tolist(), strict=True)
        if clear_m > TOUCH_M
    ]
    return sorted(ranked, key=lambda grip: grip.cost)


def hand_gaps(hand: Hand, poses: Floats, obstacles: Floats) -> Floats:
    """N×M: how far the open hand stays from each obstacle, coming down to each x, y, z and heading."""
    x, y, z, closing = poses[:, :4].T
    half_span_m = hand.max_width_m / 2 + hand.finger_thickness_m
    palm_m = z + hand.finger_length_m
    fingers = (half_span_m, hand.finger_width_m / 2, closing, z - TIP_M, palm_m)
    palm = (palm_half_width_m(hand), hand.palm_thickness_m / 2, closing, palm_m, palm_m + WRIST_M)
    rows = np.concatenate([np.stack(np.broadcast_arrays(x, y, *part), axis=1) for part in (fingers, palm)])
    least: Floats = clearances_m(rows, obstacles).reshape(2, len(poses), len(obstacles)).min(axis=0)
    return least


def palm_half_width_m(hand: Hand) -> float:
    return max((hand.palm_width_m or 0.0) / 2, hand.max_width_m / 2 + hand.finger_thickness_m)


def clearance_cost(clearance_m: float) -> float:
    """Of passing close to something: 0 with room to spare."""
    return _TOUCHING_COST * (1 - min(clearance_m, ROOMY_M) / ROOMY_M)


def fewest_blockers(obstacles: Obstacles, hits: Mask) -> list[Body]:
    """Of several ways (rows) that each hit something, the bodies in the way that is easiest to clear."""
    ways = [obstacles.owners(hit) for hit in hits]
    return min(ways, key=lambda bodies: sum(1 + _CLEARING_COST_PER_M * body.box.width_m for body in bodies))


def _grips(cell: Workcell, body: Body) -> list[Grip]:
    box, hand = body.box, cell.hand
    x_m, y_m, _ = box.size
    sides = [(box.yaw_rad, x_m, y_m), (box.yaw_rad + math.pi / 2, y_m, x_m)]
    grips = []
    for closing_rad, width_m, across_m in sides:
        if width_m > hand.max_width_m:
            continue
        # The narrower side leaves the most room for error; a square's two sides are equally good.
        cost = _WIDER_SIDE_COST * (width_m - box.width_m) / hand.max_width_m
        cost += clearance_cost(hand.max_width_m - width_m)
        for depth_rank, depth_m in enumerate(_depths_m(box, cell.foot_m(body), hand)):
            for shift_m in (0.0, across_m / 8, -across_m / 8):
                x, y = box.xy + shift_m * heading(closing_rad + math.pi / 2)
                rank = cost + _OTHER_DEPTH_COST * depth_rank + (_OFF_CENTRE_COST if shift_m else 0.0)
                grips.append(Grip(x, y, box.top_m - depth_m, closing_rad, width_m, depth_m, shift_m, rank))
    return grips


def _depths_m(box: Box, foot_m: float, hand: Hand) -> list[float]:
    """At the middle if the fingers are long enough; then higher, to pass a rim; then lower."""
    height_m = box.top_m - foot_m
    deepest_m = min(hand.finger_length_m - PALM_GAP_M, max(height_m - 2 * TIP_M, height_m / 2))
    middle_m = min(height_m / 2, deepest_m)
    depths_m = [middle_m]
    for other_m in (max(LEAST_BITE_M, middle_m - _DEPTH_STEP_M), min(deepest_m, middle_m + _DEPTH_STEP_M)):
        if abs(other_m - middle_m) > _SAME_DEPTH_M and other_m <= deepest_m:
            depths_m.append(other_m)
    return depths_m


def _repeat_cost(grip: Grip, earlier: tuple[float, float, float]) -> float:
    closing_rad, depth_m, shift_m = earlier
    if abs(math.remainder(grip.closing_rad - closing_rad, math.pi)) > math.pi / 4:
        return 0.0
    same = (
        abs(grip.depth_m - depth_m) < _SAME_DEPTH_M and abs(abs(grip.shift_m) - abs(shift_m)) < _SAME_SHIFT_M
    )
    return _SAME_GRASP_COST if same else _SAME_SIDES_COST
