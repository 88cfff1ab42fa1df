"""The units that a number can be asked for in."""

import math
from typing import Literal, TypeAlias

Unit: TypeAlias = Literal[
    "m", "cm", "mm", "km", "in", "ft", "yd",
    "m2", "cm2", "ft2",
    "m3", "cm3", "l", "ft3",
    "s", "min", "h",
    "degrees", "radians",
    "m/s", "cm/s", "km/h", "mph", "ft/s",
    "degrees/s",
]  # fmt: skip

_FOOT_M = 0.3048

SCALES: dict[Unit, tuple[Unit, float]] = {
    "m": ("m", 1.0),
    "cm": ("m", 0.01),
    "mm": ("m", 0.001),
    "km": ("m", 1000.0),
    "in": ("m", _FOOT_M / 12),
    "ft": ("m", _FOOT_M),
    "yd": ("m", _FOOT_M * 3),
    "m2": ("m2", 1.0),
    "cm2": ("m2", 1e-4),
    "ft2": ("m2", _FOOT_M**2),
    "m3": ("m3", 1.0),
    "cm3": ("m3", 1e-6),
    "l": ("m3", 1e-3),
    "ft3": ("m3", _FOOT_M**3),
    "s": ("s", 1.0),
    "min": ("s", 60.0),
    "h": ("s", 3600.0),
    "degrees": ("degrees", 1.0),
    "radians": ("degrees", 180 / math.pi),
    "m/s": ("m/s", 1.0),
    "cm/s": ("m/s", 0.01),
    "km/h": ("m/s", 1 / 3.6),
    "mph": ("m/s", 5280 * _FOOT_M / 3600),
    "ft/s": ("m/s", _FOOT_M),
    "degrees/s": ("degrees/s", 1.0),
}
"""For each unit, the default unit of its kind and how many of those it is."""


def convert(amount: float, unit: Unit, into: Unit) -> float | None:
    """None if the two measure different kinds of thing."""
    (kind, scale), (other_kind, other_scale) = SCALES[unit], SCALES[into]
    return amount * scale / other_scale if kind == other_kind else None
