"""Whether two things look alike."""

import math
from colorsys import rgb_to_hsv
from functools import lru_cache
from typing import Protocol

import msgspec
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.profiles import Profile

_BRIGHTNESS_WEIGHT = 0.22  # More tells black from grey, and a shaded side from a lit one.
_HUE_WEIGHT = 5  # More tells yellow from orange, and is fooled by tinted light.
_VIVID = 0.4  # The saturation from which a hue counts.
_BRIGHT = 80  # The brightness from which it counts in full.
_GREY = 15  # Added to each channel, so that the tint of a dark pixel, which is noise, does not count.


class Appearance(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a thing looks like. It is stored by field name, so a new cue needs only a default."""

    rgb: Vec3 | None = None
    embedding: Embedding | None = None  # Of its best views. Only naming changes it.

    def blended(self, other: "Appearance", rate: float) -> "Appearance":
        """After one more view, which weighs `rate`."""
        if not (self.rgb and other.rgb):
            return replace(self, rgb=self.rgb or other.rgb)
        return replace(self, rgb=vec3(a + rate * (b - a) for a, b in zip(self.rgb, other.rgb, strict=True)))


class Seen(Protocol):
    @property
    def appearance(self) -> Appearance: ...


def appearance_gap(profile: Profile, first: Seen, second: Seen) -> float:
    """Under 1, they may be one thing."""
    return color_gap(first.appearance.rgb, second.appearance.rgb) / profile.identity.color_tolerance


def color_gap(first: Vec3 | None, second: Vec3 | None) -> float:
    """About 0.1 between the lit and shaded sides of one thing, and over 0.25 between two named colours."""
    if first is None or second is None:
        return 0.0
    (red_a, green_a, blue_a, total_a, hue_a, trust_a) = _traits(*first)
    (red_b, green_b, blue_b, total_b, hue_b, trust_b) = _traits(*second)
    tint = abs(red_a - red_b) + abs(green_a - green_b) + abs(blue_a - blue_b)
    # Vivid colours keep their hue in any light, so yellow and orange can be told apart where greys cannot.
    hue_gap = _HUE_WEIGHT * abs((hue_a - hue_b + 0.5) % 1 - 0.5) * min(trust_a, trust_b)
    return max(math.hypot(tint, _BRIGHTNESS_WEIGHT * math.log(total_a / total_b)), hue_gap)


@lru_cache(maxsize=1024)
def _traits(red: float, green: float, blue: float) -> tuple[float, float, float, float, float, float]:
    """Each channel's share, their total, the hue, and how far the hue can be trusted."""
    total = red + green + blue + 3 * _GREY
    hue, vivid, bright = rgb_to_hsv(red, green, blue)
    trust = min(1.0, 5 * (vivid - _VIVID), bright / _BRIGHT)
    return (red + _GREY) / total, (green + _GREY) / total, (blue + _GREY) / total, total, hue, trust


def size_ratio(first: Box | Vec3, second: Box | Vec3) -> float:
    """The first's diagonal over the second's."""
    above = first.size if isinstance(first, Box) else first
    below = second.size if isinstance(second, Box) else second
    return (math.hypot(*above) + 1e-3) / (math.hypot(*below) + 1e-3)
