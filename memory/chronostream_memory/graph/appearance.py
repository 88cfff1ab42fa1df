"""Whether two things look alike."""

import math
from colorsys import rgb_to_hsv
from functools import lru_cache

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box


def color_gap(first: Vec3 | None, second: Vec3 | None) -> float:
    """About 0.1 between the lit and shaded sides of one thing, and over 0.25 between two named colours."""
    if first is None or second is None:
        return 0.0
    (red_a, green_a, blue_a, total_a, hue_a, trust_a) = _traits(*first)
    (red_b, green_b, blue_b, total_b, hue_b, trust_b) = _traits(*second)
    tint = abs(red_a - red_b) + abs(green_a - green_b) + abs(blue_a - blue_b)
    # Vivid colours keep their hue in any light, so yellow and orange can be told apart where greys cannot.
    hue_gap = 5 * abs((hue_a - hue_b + 0.5) % 1 - 0.5) * min(trust_a, trust_b)
    return max(math.hypot(tint, 0.22 * math.log(total_a / total_b)), hue_gap)


@lru_cache(maxsize=1024)
def _traits(red: float, green: float, blue: float) -> tuple[float, float, float, float, float, float]:
    """Each channel's share, their total, the hue, and how far the hue can be trusted."""
    # The added grey keeps the tint of a dark pixel, which is mostly noise, from counting.
    total = red + green + blue + 45
    hue, vivid, bright = rgb_to_hsv(red, green, blue)
    trust = min(1.0, 5 * (vivid - 0.4), bright / 80)
    return (red + 15) / total, (green + 15) / total, (blue + 15) / total, total, hue, trust


def size_ratio(first: Box | Vec3, second: Box | Vec3) -> float:
    """The first's diagonal over the second's."""
    above = first.size if isinstance(first, Box) else first
    below = second.size if isinstance(second, Box) else second
    return (math.hypot(*above) + 1e-3) / (math.hypot(*below) + 1e-3)
