"""Every threshold of the scoring. docs/benchmarks/memory.md says what they mean."""

from dataclasses import dataclass

SAMPLES_PER_S = 10
"""The truth is sampled at this rate, whatever the memory is fed."""
GRACE_S = 1.5
"""Evidence must last this long before a conclusion is due, and the conclusion may take as long again."""
GRACE = round(GRACE_S * SAMPLES_PER_S)
HALT = SAMPLES_PER_S // 2
"""A stop this long on the way may be taken for a rest."""

CLEAR_PIXELS, UNSEEN_PIXELS = 60, 5
CLEAR_SHARE = 0.5
CLEAR_RANGE_M = 5.0
WATCHED_SHARE = 0.8
HIDDEN_TOLERANCE_M = 0.03
CAMERA_MOVED_M, CAMERA_TURNED_DEG = 0.03, 3.0


@dataclass(frozen=True)
class Scale:
    margin_m: float
    """A believed centre may lie this far outside the true box."""
    must_move_m: float
    """A displacement of this length must be reported."""
    may_move_m: float
    """One shorter than this must not be."""
    see_through_m: float
    """Depth this far behind a surface shows that the surface is gone."""


SCALES = {"tabletop": Scale(0.02, 0.02, 0.005, 0.01), "room": Scale(0.15, 0.25, 0.03, 0.1)}
