"""Whether two things look alike."""

import math
from colorsys import rgb_to_hsv
from functools import lru_cache
from typing import Protocol

import msgspec
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.embeddings import Embedding, similarities
from chronostream_memory.graph.profiles import Profile

OTHER_COLOR = 1.3  # An appearance gap that not even the same place outweighs.
_NAMED_COLORS_APART = 0.25  # More finds a moved thing in another light, and takes strangers for each other.
_OTHER_LOOK = 0.73  # A cosine. In a real office, 1 in 20 views of one thing fell below, and half of others.
_SAME_HEIGHT = 0.8  # Views of a tall thing show the same bands if their heights are in this ratio.
_BRIGHTNESS_WEIGHT = 0.22  # More tells black from grey, and a shaded side from a lit one.
_HUE_WEIGHT = 5  # More tells yellow from orange, and is fooled by tinted light.
_VIVID = 0.4  # The saturation from which a hue counts.
_BRIGHT = 80  # The brightness from which it counts in full.
_GREY = 15  # Added to each channel, so that the tint of a dark pixel, which is noise, does not count.


class Bands(msgspec.Struct, frozen=True, array_like=True):
    """The colours of a tall thing's upper and lower parts."""

    height_m: float
    upper: Vec3
    lower: Vec3

    def spans_as_much_as(self, other: "Bands") -> bool:
        return self.height_m > _SAME_HEIGHT * other.height_m


class Appearance(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a thing looks like. It is stored by field name, so a new cue needs only a default."""

    rgb: Vec3 | None = None
    bands: Bands | None = None
    embedding: Embedding | None = None  # Of its best views. Only naming changes it.

    def blended(self, other: "Appearance", rate: float) -> "Appearance":
        """After one more view, which weighs `rate`."""
        rgb = _mixed(self.rgb, other.rgb, rate) if self.rgb and other.rgb else self.rgb or other.rgb
        own, its = self.bands, other.bands
        if own and its and its.spans_as_much_as(own):
            rate = rate if own.spans_as_much_as(its) else 1.0
            height_m = own.height_m + rate * (its.height_m - own.height_m)
            own = Bands(height_m, _mixed(own.upper, its.upper, rate), _mixed(own.lower, its.lower, rate))
        return replace(self, rgb=rgb, bands=own or its)


class Seen(Protocol):
    @property
    def appearance(self) -> Appearance: ...


def appearance_gap(profile: Profile, first: Seen, second: Seen) -> float:
    """Under 1, they may be one thing. This is lenient, for where their places agree."""
    one, other = first.appearance, second.appearance
    gap, by_bands = color_gap(one.rgb, other.rgb), _bands_gap(one.bands, other.bands)
    return (gap if by_bands is None else min(gap, by_bands)) / profile.identity.color_tolerance


def recognition_gap(profile: Profile, first: Seen, second: Seen) -> float:
    """As `appearance_gap`, for where looks are all that there is to go on: every cue must agree."""
    one, other = first.appearance, second.appearance
    if (
        one.embedding
        and other.embedding
        and 0 <= similarities(one.embedding, [other.embedding])[0] < _OTHER_LOOK
    ):
        return math.inf
    gap = _bands_gap(one.bands, other.bands)
    gap = color_gap(one.rgb, other.rgb) if gap is None else gap
    return gap / min(profile.identity.color_tolerance, _NAMED_COLORS_APART)


def _bands_gap(one: Bands | None, other: Bands | None) -> float | None:
    if one and other and one.spans_as_much_as(other) and other.spans_as_much_as(one):
        return max(color_gap(one.upper, other.upper), color_gap(one.lower, other.lower))
    return None


def _mixed(old: Vec3, new: Vec3, rate: float) -> Vec3:
    return vec3(a + rate * (b - a) for a, b in zip(old, new, strict=True))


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
