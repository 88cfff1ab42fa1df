"""Whether two things look alike."""

import math
from colorsys import rgb_to_hsv

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box


def color_gap(first: Vec3 | None, second: Vec3 | None) -> float:
    """About 0.1 between the lit and shaded sides of one thing, and over 0.25 between two named colours."""
    if first is None or second is None:
        return 0.0
    # The added grey keeps the tint of a dark pixel, which is mostly noise, from counting.
    a, b = sum(first) + 45, sum(second) + 45
    tint = sum(abs((x + 15) / a - (y + 15) / b) for x, y in zip(first, second, strict=True))
    return max(math.hypot(tint, 0.22 * math.log(a / b)), _hue_gap(first, second))


def _hue_gap(first: Vec3, second: Vec3) -> float:
    """Vivid colours keep their hue in any light, so yellow and orange can be told apart where greys cannot."""
    (hue_a, vivid_a, bright_a), (hue_b, vivid_b, bright_b) = rgb_to_hsv(*first), rgb_to_hsv(*second)
    trust = min(1.0, 5 * (min(vivid_a, vivid_b) - 0.4), min(bright_a, bright_b) / 80)
    return 5 * abs((hue_a - hue_b + 0.5) % 1 - 0.5) * trust


def size_ratio(first: Box | Vec3, second: Box | Vec3) -> float:
    """The first's diagonal over the second's."""
    diagonals = [math.hypot(*(box.size if isinstance(box, Box) else box)) + 1e-3 for box in (first, second)]
    return diagonals[0] / diagonals[1]
