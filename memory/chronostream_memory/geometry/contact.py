"""On, inside and under: what two upright boxes alone can tell, for the fold, the questions and the planner.

`tolerance_m` is how close two surfaces must be to touch.
"""

import math

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.boxes import Box

REST_GAP = 1.5
"""In tolerances. An underside is seen less well than any other face."""
_INSIDE_SHARE = 0.6
"""Of a footprint, which its container's must take in."""
ROOMIER = 1.15
"""By area. Two boxes nearer in size than this may be of one thing."""
_GROUND_GAP_SHARE, _GROUND_GAP_M = 0.25, (0.015, 0.15)
"""The legs of a tall thing are often missed: a share of its height, kept within limits."""


def is_on(box: Box, support: Box, tolerance_m: float) -> bool:
    """Whether its underside is at the support's top, given that their footprints overlap."""
    gap_m, limit_m = box.bottom_m - support.top_m, REST_GAP * tolerance_m
    return -min(limit_m, box.height_m / 2) < gap_m <= limit_m


def is_inside(box: Box, outer: Box, tolerance_m: float) -> bool:
    """Whether it stands within the other's sides. It may stick out at the top."""
    return (
        outer.bottom_m <= box.center[2]
        and box.bottom_m <= outer.top_m + REST_GAP * tolerance_m
        and has_room_for(outer, box, tolerance_m)
        and footprints.shared_area_m2(box, outer) >= _INSIDE_SHARE * footprints.area_m2(box)
    )


def is_covered(box: Box, cover: Box, tolerance_m: float) -> bool:
    """Whether it is inside the other, and below its top."""
    return box.top_m < cover.top_m + tolerance_m / 2 and is_inside(box, cover, tolerance_m)


def has_room_for(outer: Box, box: Box, tolerance_m: float) -> bool:
    fits = outer.width_m + tolerance_m > box.width_m and outer.length_m + tolerance_m > box.length_m
    return fits and footprints.area_m2(outer) > ROOMIER * footprints.area_m2(box)


def is_on_ground(box: Box, ground_z_m: float) -> bool:
    least_m, most_m = _GROUND_GAP_M
    return box.bottom_m <= ground_z_m + min(max(_GROUND_GAP_SHARE * box.height_m, least_m), most_m)


def in_line(first: Box, second: Box) -> bool:
    """Whether the centre of either box, in any orientation, is over or under the other."""
    return math.dist(first.center[:2], second.center[:2]) <= max(first.radius_m, second.radius_m) and any(
        footprints.spans(footprints.levelled(a), b.center, -1e-6)
        for a, b in ((first, second), (second, first))
    )
