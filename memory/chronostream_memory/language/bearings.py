"""Bearings, in degrees clockwise from straight ahead, and the words for them."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from chronostream_memory.language.references import CompassPoint

DirectionForm: TypeAlias = Literal[
    "eight",
    "four",
    "three",
    "side",
    "front_back",
    "quadrant",
    "clock",
    "degrees",
    "compass",
    "compass_four",
    "vertical",
]
"""`four` is front, right, back, left; `three` leaves out front; `side` is left or right."""

_EIGHT = ("front", "front-right", "right", "back-right", "back", "back-left", "left", "front-left")

SIDES_DEG: dict[str, float] = {word: 45.0 * index for index, word in enumerate(_EIGHT)}
COMPASS_DEG: dict[str, float] = {word: 45.0 * index for index, word in enumerate(get_args(CompassPoint))}
ANGLES_DEG = SIDES_DEG | COMPASS_DEG

# On a boundary the earlier word wins, which puts 135° at the back.
_WORDS: dict[DirectionForm, Sequence[str]] = {
    "eight": _EIGHT,
    "four": ("back", "front", "right", "left"),
    "three": ("back", "right", "left"),
    "side": ("right", "left"),
    "front_back": ("back", "front"),
    "quadrant": _EIGHT[1::2],
    "compass": tuple(COMPASS_DEG),
    "compass_four": tuple(COMPASS_DEG)[::2],
}


def bearing_deg(offset: Sequence[float], heading_deg: float) -> float:
    """Of an offset in the map, for one whose heading is anticlockwise from +x."""
    return round(heading_deg - math.degrees(math.atan2(offset[1], offset[0])), 9) % 360


def apart_deg(first_deg: float, second_deg: float) -> float:
    return abs(signed_deg(first_deg - second_deg))


def signed_deg(angle_deg: float) -> float:
    """From -180 to 180."""
    return (angle_deg + 180) % 360 - 180


def word_for(bearing: float, form: DirectionForm = "eight") -> str:
    if form == "clock":
        return f"{round(bearing / 30) % 12 or 12} o'clock"
    return min(_WORDS[form], key=lambda word: apart_deg(bearing, ANGLES_DEG[word]))


def lies_toward(bearing: float, word: str) -> bool:
    """Yes or no: a main direction takes half of the circle, and one between them a quarter."""
    off_deg = apart_deg(bearing, ANGLES_DEG[word])
    return off_deg <= 90 if word == "back" else off_deg < (45 if "-" in word else 90)
