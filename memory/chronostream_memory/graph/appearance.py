"""Whether two things look alike."""

import math

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box


def color_gap(first: Vec3 | None, second: Vec3 | None) -> float:
    """About 0.1 between the lit and shaded sides of one thing, and over 0.25 between two named colours."""
    if first is None or second is None:
        return 0.0
    # The added grey keeps the hue of a dark pixel, which is mostly noise, from counting.
    a, b = sum(first) + 45, sum(second) + 45
    hue = sum(abs((x + 15) / a - (y + 15) / b) for x, y in zip(first, second, strict=True))
    return math.hypot(hue, 0.22 * math.log(a / b))


def size_ratio(first: Box | Vec3, second: Box | Vec3) -> float:
    """The first's diagonal over the second's."""
    diagonals = [math.hypot(*(box.size if isinstance(box, Box) else box)) + 1e-3 for box in (first, second)]
    return diagonals[0] / diagonals[1]
