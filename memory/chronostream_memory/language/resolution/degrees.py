"""How well a relation fits, from 0 to 1. "Next to" and "behind" are matters of degree.

Lengths are relative to the things' own sizes, so the same words serve on a table top and in a room.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import gaps_m, vertical_gap_m
from chronostream_memory.language.bearings import COMPASS_DEG, SIDES_DEG
from chronostream_memory.language.names import structure_of
from chronostream_memory.language.references import Condition
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.preemption import yielding

REACH_M = 1.0
NEAR_ME_M = 1.5
NEAR_M = (0.1, 1.0)
"""Things are near within the size of the larger, kept between these limits."""
SPREAD_DEG, DIRECT_SPREAD_DEG = 38.0, 25.0
"""This far off its line, a direction fits by 1/e."""
LOOSE = 0.6
"""The fit of what is true only loosely, as of a pen "on the desk" that lies on a book there."""
UNORIENTED = 0.4
"""Which way a thing faces is not known, so with no observer any side of it may be its front."""
_PANEL_M = 1.0


class Pair(NamedTuple):
    subject: Spot
    anchor: Spot
    gap_m: float
    scale_m: float
    """Within which the two are near."""

    @property
    def converse(self) -> "Pair":
        return self._replace(subject=self.anchor, anchor=self.subject)

    def within(self, share: float, length_m: float | None = None) -> float:
        """A half where the gap, or another length, is that share of the scale."""
        return 1 / (1 + ((self.gap_m if length_m is None else length_m) / (share * self.scale_m)) ** 2)


def near_limit_m(subject: Spot, anchor: Spot) -> float:
    if subject.thing is None or anchor.thing is None:
        return (
            NEAR_ME_M
            if subject.is_me or anchor.is_me or anchor.reach_m is None
            else max(anchor.reach_m, NEAR_M[0])
        )
    return min(max(*subject.box.size, *anchor.box.size, NEAR_M[0]), NEAR_M[1])


def pairs(subjects: Sequence[Spot], anchor: Spot) -> Iterator[Pair]:
    """The observer and a corner reach from the floor up, so gaps to them are level."""
    boxes = [subject.box for subject in subjects]
    if any(anchor.box.size):
        gaps = gaps_m(boxes, anchor.box).tolist()
    else:
        gaps = [box.distance_m((*anchor.box.center[:2], box.center[2])) for box in yielding(boxes)]
    for each, gap_m in yielding(zip(subjects, gaps, strict=True)):
        yield Pair(each, anchor, gap_m, near_limit_m(each, anchor))


def judge(around: Surroundings, rule: Condition, anchor: Spot) -> Callable[[Pair], float] | None:
    """None for a test that is simply true or false."""
    if rule.within_m is not None or anchor.room is not None:
        return None
    if rule.test not in (*SIDES_DEG, *COMPASS_DEG, "bearing", "opposite"):
        return _DEGREES.get(rule.test)
    spread_deg = DIRECT_SPREAD_DEG if rule.directly or rule.test == "bearing" else SPREAD_DEG
    way_deg = _way_deg(around, rule, anchor)
    if rule.test == "opposite":
        return lambda pair: _toward(pair, way_deg, spread_deg) * (1 - pair.within(0.3))
    if rule.test in ("front", "back") and not anchor.is_me and around.me.at is None:
        return lambda pair: max(_toward(pair, way_deg, spread_deg), UNORIENTED * _near(pair))
    return lambda pair: _toward(pair, way_deg, spread_deg)


def prominence(rule: Condition, pair: Pair) -> float:
    """Of two things that lie the same way, the nearer is the one meant."""
    is_direction = rule.test in (*SIDES_DEG, *COMPASS_DEG, "bearing", "opposite", "above", "below")
    return 1 / (1 + pair.gap_m / (pair.scale_m / 2)) ** 1.5 if is_direction else 1.0


def _way_deg(around: Surroundings, rule: Condition, anchor: Spot) -> float:
    """The heading, in the map, in which the rule looks from its anchor."""
    if rule.test in COMPASS_DEG:
        return around.north_deg - COMPASS_DEG[rule.test]
    if rule.bearing_deg is not None:
        return around.me.heading_deg - rule.bearing_deg
    side_deg = SIDES_DEG.get(rule.test, 0.0)
    if anchor.is_me:
        return around.me.heading_deg - side_deg
    if rule.test == "opposite":
        return around.layout.heading_to_face([anchor.box]) + 180
    return around.heading_toward(anchor.box) - (180 - side_deg)


def _toward(pair: Pair, way_deg: float, spread_deg: float) -> float:
    subject, anchor, way_rad = pair.subject.box, pair.anchor.box, math.radians(way_deg)
    (along_m, across_m), (own_m, wide_m), (deep_m, broad_m) = (
        footprints.to_local(Box.upright(anchor.center, (0, 0, 0), way_rad), subject.xy),
        *(footprints.halves_m(box, box.yaw_rad - way_rad) for box in (subject, anchor)),
    )
    if _on(pair) >= LOOSE / 2:  # The pillow "on the left of the bed" may lie on it.
        return LOOSE * LOOSE * min(max(2 * along_m / max(deep_m, 1e-9), 0.0), 1.0)
    # A wall that runs beside me is not in front of me, however far ahead its middle is.
    lead_m = along_m - deep_m / 2 - own_m * (1.0 if _is_wall(pair.subject) else 0.5)
    aside_m = max(0.0, abs(across_m) - wide_m - broad_m) + max(0.0, abs(across_m) - max(wide_m, broad_m)) / 2
    if pair.anchor.thing:
        aside_m += vertical_gap_m(subject, anchor) / 2
    return math.exp(-((math.degrees(math.atan2(aside_m, lead_m)) / spread_deg) ** 2))


def _is_wall(spot: Spot) -> bool:
    return spot.is_wall or (spot.thing is not None and structure_of(spot.thing) == "wall")


def _overlap(pair: Pair) -> float:
    """The share of the smaller footprint that lies over the other."""
    if pair.subject.box.radius_m * pair.anchor.box.radius_m == 0:
        return 0.0
    first, second = footprints.levelled(pair.subject.box), footprints.levelled(pair.anchor.box)
    smaller_m2 = min(footprints.area_m2(first), footprints.area_m2(second))
    return footprints.shared_area_m2(first, second) / max(smaller_m2, 1e-9)


def _near(pair: Pair) -> float:
    """What is on or under a thing is hardly next to it."""
    is_stacked = max(_on(pair), _on(pair.converse)) >= LOOSE / 2 and not _is_wall(pair.anchor)
    return pair.within(0.5) * (LOOSE if is_stacked else 1.0)


def _on(pair: Pair) -> float:
    subject, anchor = pair.subject.box, pair.anchor.box
    if (
        pair.anchor.thing is None
        or pair.subject.thing is None
        or _is_wall(pair.anchor)
        or pair.gap_m > pair.scale_m / 4
    ):
        return 0.0
    if structure_of(pair.anchor.thing) == "floor":
        return pair.within(0.15, max(0.0, subject.bottom_m - anchor.center[2] - pair.scale_m / 10))
    # The box of a bed or a shelf takes in what lies on it.
    is_raised = (
        subject.bottom_m > anchor.bottom_m + anchor.height_m / 5
        and subject.center[2] > anchor.center[2] - anchor.height_m / 4
    )
    is_larger = footprints.area_m2(subject) > 3 * footprints.area_m2(anchor)
    return LOOSE * min(1.0, 1.5 * _overlap(pair)) * pair.within(0.15) if is_raised and not is_larger else 0.0


def is_upright_panel(box: Box) -> bool:
    """As a door is."""
    return min(box.height_m, 2 * box.length_m) > 3 * box.width_m > 0 and box.height_m > _PANEL_M


def _on_or_hung(pair: Pair) -> float:
    """A thing is "on the wall" or "on the door" from the side."""
    subject, anchor = pair.subject.box, pair.anchor.box
    if not (_is_wall(pair.anchor) or is_upright_panel(anchor)):
        return _on(pair)
    is_raised = subject.bottom_m > anchor.bottom_m + anchor.height_m / 6
    is_slim = subject.width_m < max(pair.scale_m, subject.length_m) / 2
    is_within = _is_wall(pair.anchor) or subject.radius_m < anchor.radius_m / 2
    return pair.within(0.12) * math.prod(
        1.0 if is_so else LOOSE**2 for is_so in (is_raised, is_slim, is_within)
    )


def _inside(pair: Pair) -> float:
    """Of a shower or a booth only a part may be an object, so what is close counts a little."""
    subject, anchor = pair.subject.box, pair.anchor.box
    if _is_wall(pair.anchor) or (pair.anchor.thing and structure_of(pair.anchor.thing)):
        return _on_or_hung(pair)
    is_level = anchor.bottom_m <= subject.center[2] <= anchor.top_m
    return LOOSE * max(_overlap(pair) * (1.0 if is_level else LOOSE), pair.within(0.2) / 3)


def _above(pair: Pair) -> float:
    upper, lower = pair.subject.box, pair.anchor.box
    rise_m = min(upper.bottom_m - lower.bottom_m, upper.top_m - lower.top_m)
    if rise_m <= 0 or pair.subject.thing is None or pair.anchor.thing is None:
        return 0.0
    level_m = math.sqrt(max(0.0, pair.gap_m**2 - vertical_gap_m(upper, lower) ** 2))
    beyond_m = max(
        0.0, min(footprints.beyond_m(lower, upper.center), footprints.beyond_m(upper, lower.center))
    )
    clear = min(1.0, max(upper.bottom_m - lower.bottom_m, 0.0) / max(lower.height_m / 2, 1e-9))
    return clear * pair.within(0.3, level_m + beyond_m / 2)


def _under(pair: Pair) -> float:
    """A bin under a desk stands on the same floor."""
    subject, anchor = pair.subject.box, pair.anchor.box
    is_lower = subject.top_m < anchor.top_m and subject.center[2] < anchor.center[2] and not _on(pair)
    return max(_above(pair.converse), _overlap(pair) if is_lower else 0.0)


def _middle(pair: Pair) -> float:
    anchor = pair.anchor.box
    off_m = abs(float(footprints.heading(anchor.long_yaw_rad) @ (pair.subject.box.xy - anchor.xy)))
    return pair.within(0.5) / (1 + (4 * off_m / max(anchor.length_m, 1e-9)) ** 4)


def _end(pair: Pair) -> float:
    anchor = pair.anchor.box
    off_m = abs(float(footprints.heading(anchor.long_yaw_rad) @ (pair.subject.box.xy - anchor.xy)))
    return pair.within(0.5) * min(1.0, 2 * off_m / max(anchor.length_m, 1e-9)) ** 4


def between(box: Box, first: Box, second: Box) -> float:
    """Best on the line from one to the other, and where they are close on either side."""
    span_m = math.dist(first.center, second.center)
    detour_m = math.dist(box.center, first.center) + math.dist(box.center, second.center) - span_m
    if min(math.dist(box.center, each.center) for each in (first, second)) >= span_m or span_m == 0:
        return 0.0
    room_m = 4 * (box.radius_m + first.radius_m + second.radius_m)
    return 1 / (1 + (4 * detour_m / span_m) ** 2) / (1 + (span_m / max(room_m, 1e-9)) ** 2)


def alone(spot: Spot, likes: Sequence[Spot]) -> float:
    """How far it is from the nearest of its kind."""
    return min((1 - pair.within(1.0) for pair in pairs(likes, spot)), default=1.0)


_DEGREES: dict[str, Callable[[Pair], float]] = {
    "near": _near,
    "with": lambda pair: pair.within(0.3),
    "touching": lambda pair: pair.within(0.15),
    "on": _on_or_hung,
    "supports": lambda pair: _on_or_hung(pair.converse),
    "inside": _inside,
    "contains": lambda pair: _inside(pair.converse),
    "above": _above,
    "below": _under,
    "under": _under,
    "covers": lambda pair: max(_under(pair.converse), LOOSE * _overlap(pair) * pair.within(0.05)),
    "middle": _middle,
    "end": _end,
}
