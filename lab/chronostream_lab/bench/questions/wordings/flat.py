"""The scripted scene: forty seconds in a flat of two rooms. x is east, y is north and z is up.

The observer looks round the living room, visits the bedroom and comes back. Meanwhile the red mug is moved
and the bottle is taken away. At the end a ball is rolling and a robot vacuum is creeping along.
"""

from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3

ORIGIN_T = 5000.0
"""The `t` of the first frame. Every other time here counts from it."""
END_S, FRAMES_PER_SECOND = 40.0, 4
TIDIED_S, SET_OFF_S = 20.0, 36.0
TURN_ENDS_S = {1: 4.0, 2: 10.0, 3: 25.0, 4: END_S}
MARKS_S = {f"turn {turn}": s for turn, s in TURN_ENDS_S.items()} | {"before tidying": 11.0, "lunch": 15.0}

EYE_HEIGHT_M, PITCH_DEG, FIELD_OF_VIEW_DEG = 1.5, -25.0, 90.0
LENGTH_M, WIDTH_M, WALL_M, CEILING_M = 10.0, 5.0, 0.1, 2.5
PARTITION_X_M, DOORWAY_Y_M = 6.0, (2.3, 3.3)
FRAME_TIMES_S = [n / FRAMES_PER_SECOND for n in range(int(END_S * FRAMES_PER_SECOND) + 1)]


class Item(NamedTuple):
    label: str
    base: Vec3
    """The middle of its underside, at the start."""
    size: Vec3


ITEMS = {
    "couch": Item("couch", (2.0, 4.5, 0), (2.1, 0.9, 0.85)),
    "pillow": Item("pillow", (1.6, 4.3, 0.85), (0.45, 0.4, 0.15)),
    "lamp": Item("lamp", (0.4, 4.5, 0), (0.35, 0.35, 1.6)),
    "plant": Item("plant", (0.35, 2.25, 0), (0.4, 0.4, 1.0)),
    "table": Item("table", (2.4, 1.1, 0), (1.6, 0.8, 0.75)),
    "west chair": Item("chair", (1.2, 1.1, 0), (0.45, 0.45, 0.9)),
    "east chair": Item("chair", (3.7, 1.1, 0), (0.45, 0.45, 0.9)),
    "laptop": Item("laptop", (1.95, 1.2, 0.75), (0.34, 0.24, 0.04)),
    "blue mug": Item("blue mug", (2.4, 1.3, 0.75), (0.1, 0.1, 0.12)),
    "red mug": Item("red mug", (2.95, 1.3, 0.75), (0.1, 0.1, 0.12)),
    "bottle": Item("bottle", (2.7, 1.0, 0.75), (0.12, 0.12, 0.3)),
    "backpack": Item("backpack", (2.4, 1.3, 0), (0.35, 0.25, 0.45)),
    "cabinet": Item("cabinet", (5.0, 0.35, 0), (1.3, 0.5, 0.9)),
    "tv": Item("tv", (5.25, 0.25, 0.9), (0.7, 0.1, 0.45)),
    "refrigerator": Item("refrigerator", (5.5, 4.55, 0), (0.7, 0.7, 1.85)),
    "ball": Item("ball", (3.4, 2.25, 0), (0.22, 0.22, 0.22)),
    "vacuum": Item("vacuum", (1.0, 3.5, 0), (0.34, 0.34, 0.1)),
    "bed": Item("bed", (8.9, 4.1, 0), (2.0, 1.6, 0.55)),
    "suitcase": Item("suitcase", (6.9, 4.5, 0), (0.5, 0.3, 0.7)),
    "desk": Item("desk", (8.6, 0.45, 0), (1.3, 0.7, 0.72)),
    "desk chair": Item("chair", (9.4, 1.4, 0), (0.45, 0.45, 0.9)),
    "book": Item("book", (8.3, 0.55, 0.72), (0.26, 0.2, 0.06)),
    "phone": Item("phone", (8.3, 0.55, 0.78), (0.15, 0.08, 0.02)),
    "keys": Item("keys", (8.9, 0.6, 0.72), (0.09, 0.06, 0.03)),
    "basket": Item("basket", (6.8, 0.6, 0), (0.55, 0.5, 0.4)),
    "towel": Item("towel", (6.8, 0.6, 0.02), (0.3, 0.3, 0.3)),
}
VELOCITIES_MPS = {"ball": (-0.4, 0.0, 0.0), "vacuum": (0.2, 0.0, 0.0)}
_RED_MUG_ON_CABINET = (4.55, 0.45, 0.9)

_WALK = np.array(
    [
        # seconds, x, y, heading in degrees anticlockwise from east
        (0, 1.5, 2.8, 90),
        (3, 1.5, 2.8, 180),
        (4, 1.5, 2.8, 180),
        (9, 1.5, 2.8, 300),
        (10, 1.5, 2.8, 300),
        (12, 1.5, 2.8, 360),
        (18, 8.0, 2.8, 360),
        (20.5, 8.0, 2.8, 480),
        (24.5, 8.0, 2.8, 240),
        (25, 8.0, 2.8, 240),
        (26, 8.0, 2.8, 180),
        (30, 4.5, 2.8, 180),
        (32, 4.5, 2.8, 290),
        (35, 4.5, 2.8, 70),
        (37, 4.5, 2.8, 180),
    ]
)


def eye(s: float) -> Floats:
    return np.array([*(np.interp(s, _WALK[:, 0], _WALK[:, axis]) for axis in (1, 2)), EYE_HEIGHT_M])


def heading_deg(s: float) -> float:
    return float(np.interp(s, _WALK[:, 0], _WALK[:, 3]))


def present(s: float) -> list[str]:
    return [key for key in ITEMS if key != "bottle" or s < TIDIED_S]


def center(key: str, s: float = END_S) -> Floats:
    item = ITEMS[key]
    base = _RED_MUG_ON_CABINET if key == "red mug" and s >= TIDIED_S else item.base
    drift = np.multiply(VELOCITIES_MPS.get(key, (0, 0, 0)), max(0.0, s - SET_OFF_S))
    return np.asarray(base + drift + (0, 0, item.size[2] / 2))


def in_bedroom(point: Floats) -> bool:
    return bool(point[0] > PARTITION_X_M)


def detected(s: float) -> list[str]:
    """What the client reports: the things of its own room whose centres are in its field of view."""
    here, found = eye(s), []
    for key in present(s):
        x, y, _ = center(key, s) - here
        off_deg = (np.degrees(np.arctan2(y, x)) - heading_deg(s) + 180) % 360 - 180
        if abs(off_deg) <= FIELD_OF_VIEW_DEG / 2 and in_bedroom(center(key, s)) == in_bedroom(here):
            found.append(key)
    return found
