"""The room that a parallel gripper takes up. Its origin is between the fingertips, and +z is the approach."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.cuboids import AXES, CENTER, HALF, Cuboids
from chronostream_memory.planning.planner import Hand

TIP_M = 0.005
"""How far a fingertip is taken to reach beyond the origin."""
PALM_M, WRIST_M = 0.06, 0.25
"""From the roots of the fingers: the palm's depth, and how far back the wrist needs the same room."""
SPAN, PALM, WRIST, LEFT, RIGHT = range(5)
"""The parts: the open fingers with all between them, the palm, the wrist, and each finger."""
OUTER, SOLID = slice(SPAN, LEFT), slice(PALM, None)
"""What must miss other things, and what must miss the thing that is grasped."""
_TOP_DEG, _SIDE_DEG = 30, 60
"""From straight down: within the first an approach is from the top, and beyond the second from the side."""
_UPWARD_DEG = 100


def parts(hand: Hand, openings_m: Floats) -> Cuboids:
    """N×5×5×3: in the gripper's own frame, for each of N openings."""
    length_m, half_width_m = hand.finger_length_m, hand.finger_width_m / 2
    cuboids = np.zeros((len(openings_m), 5, 5, 3))
    cuboids[:, :, AXES] = np.eye(3)
    cuboids[:, [SPAN, LEFT, RIGHT], CENTER, 2] = (TIP_M - length_m) / 2
    cuboids[:, [SPAN, LEFT, RIGHT], HALF] = half_width_m, hand.finger_thickness_m / 2, (length_m + TIP_M) / 2
    cuboids[:, SPAN, HALF, 1] = openings_m / 2 + hand.finger_thickness_m
    cuboids[:, [LEFT, RIGHT], CENTER, 1] = np.outer(openings_m + hand.finger_thickness_m, (0.5, -0.5))
    for part, start_m, end_m in ((PALM, 0.0, PALM_M), (WRIST, PALM_M, WRIST_M)):
        cuboids[:, part, CENTER, 2] = -length_m - (start_m + end_m) / 2
        cuboids[:, part, HALF] = hand.palm_thickness_m / 2, palm_half_width_m(hand), (end_m - start_m) / 2
    return cuboids


def palm_half_width_m(hand: Hand) -> float:
    return max((hand.palm_width_m or 0.0) / 2, hand.max_width_m / 2 + hand.finger_thickness_m)


def reach_m(hand: Hand) -> float:
    """From the origin to the farthest corner."""
    return math.hypot(hand.finger_length_m + WRIST_M, palm_half_width_m(hand), hand.palm_thickness_m / 2)


def standoff_m(hand: Hand) -> float:
    """The least way back that takes the fingers clear of what they held."""
    return hand.finger_length_m + TIP_M


def tilts_rad(poses: Floats) -> Floats:
    """Of each approach, from straight down."""
    return np.asarray(np.arccos(np.clip(-poses[:, 2, 2], -1, 1)))


def may_approach(hand: Hand, poses: Floats) -> Mask:
    """An approach at an angle needs both `top` and `side`. None comes from below."""
    tilts = tilts_rad(poses)
    least = 0 if "top" in hand.approaches else math.radians(_SIDE_DEG)
    return np.asarray(
        (tilts >= least) & (tilts <= math.radians(_UPWARD_DEG if "side" in hand.approaches else _TOP_DEG))
    )
