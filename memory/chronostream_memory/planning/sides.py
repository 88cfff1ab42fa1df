"""Finding a part that shape cannot tell, such as a label or a cap, from how each side of a body looks.

Each side is cut out of the picture that shows it best, as if seen square on. An image-text model then says
which of them is more like that part than like any part of such a thing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph import kinds
from chronostream_memory.graph.embeddings import LOGITS_PER_COSINE, similarities
from chronostream_memory.planning.bodies import Axis, Body
from chronostream_memory.planning.planner import Patch, Views
from chronostream_memory.planning.shapes import round_of
from chronostream_memory.planning.workcell import Workcell

LEAD = 3.0
"""In log-odds: by this much a side must beat every other that is no neighbour of its."""
SHOWN = 1.5
"""And by this much it must be more like the part than like a plain one, or the part may be out of sight."""
_PLAIN_PARTS = ("a part", "the side", "the end", "the tip")
_LEAST_MEAN = 0.7
"""Of a run's directions. A label that goes more than half way round faces no way."""
_CORNERED = frozenset({"carton", "parcel", "crate"})
_SLENDER = 2.0
_END_SHARE = 0.65
"""Of a long thing's length: the side of the square that shows one end."""
_SECTORS, _SECTOR_RADII = 12, 1.3
_NEIGHBOURS_RAD = math.radians(45)
_UP = np.array([0.0, 0.0, 1.0])


class Sighted(NamedTuple):
    part: Axis | None
    """None where no side stands out."""
    shown: Floats
    """The directions of the sides that some picture shows."""
    is_absent: bool = False
    """Whether none of those is at all like the part."""

    def has_seen(self, way: Floats) -> bool:
        return bool((self.shown @ way > math.cos(_NEIGHBOURS_RAD / 2)).any())


def look_for(views: Views, cell: Workcell, body: Body, part: str, since_t: float) -> Sighted:
    """In the pictures taken since a time."""
    sides = _sides(cell, body)
    pictures = views.of(body.thing, [patch for _, patch in sides], since_t)
    ways, seen = np.reshape([way for way, _ in sides], (-1, 3)), np.array(list(map(bool, pictures)), bool)
    if seen.sum() < 2:
        return Sighted(None, ways[seen])

    def likeness(words: str) -> Floats:
        phrase = views.phrase(f"{words} of a {body.thing.label}")
        return LOGITS_PER_COSINE * similarities(phrase, list(filter(None, pictures)))

    own, plain = likeness(f"the {part}"), [likeness(each) for each in _PLAIN_PARTS if each != f"the {part}"]
    scores, margins = own - plain[0], own - np.max(plain, axis=0)
    found = standing_out(ways[seen], scores, ways[~seen]) if margins[scores.argmax()] >= SHOWN else None
    return Sighted(found, ways[seen], bool(margins.max() < 0))


def standing_out(ways: Floats, scores: Floats, unseen: Floats) -> Axis | None:
    """The middle of the run of neighbouring sides that score well, unless one apart from it does too."""
    neighbours, best = ways @ ways.T > math.cos(_NEIGHBOURS_RAD), scores.max()
    is_high, run = scores >= (best + scores.min()) / 2, scores == best
    for _ in ways:
        run = is_high & neighbours[run].any(axis=0)
    apart = ~neighbours[run].any(axis=0)
    rivals = scores[apart if apart.any() else ~run]
    if not len(rivals) or best < rivals.max() + LEAD:
        return None
    # Where the run goes on out of sight, the part's middle may lie at its end, or farther round.
    at_the_edge = run & (ways @ unseen.T > math.cos(_NEIGHBOURS_RAD)).any(axis=1)
    way = ways[at_the_edge if at_the_edge.any() else run].mean(axis=0)
    length = float(np.linalg.norm(way))
    return Axis(way / length, rough=bool(at_the_edge.any())) if length > _LEAST_MEAN else None


def _sides(cell: Workcell, body: Body) -> Sequence[tuple[Floats, Patch]]:
    box = body.box
    if body.thing.box.leans:
        return []
    if box.length_m > _SLENDER * max(box.width_m, box.height_m):
        return _ends(box)
    circle = round_of(cell, body)
    # A can that was seen from one side has a square box, whose faces mean nothing.
    if circle or not (body.has_heading or kinds.noun(body.thing.label) in _CORNERED):
        xy, radius_m = (circle.xy, circle.radius_m) if circle else (box.xy, box.width_m / 2)
        middle, headings_rad = np.array([*xy, box.center[2]]), np.arange(_SECTORS) * math.tau / _SECTORS
        faces = [(rad, radius_m, _SECTOR_RADII * radius_m) for rad in headings_rad.tolist()]
    else:
        middle, (x_m, y_m, _) = np.array(box.center), box.size
        faces = [(box.yaw_rad + n * math.pi / 2, *((x_m / 2, y_m), (y_m / 2, x_m))[n % 2]) for n in range(4)]
    sides = []
    for heading_rad, out_m, width_m in faces:
        way = _level(heading_rad)
        sides.append((way, Patch(middle + out_m * way, width_m * np.cross(_UP, way), box.height_m * _UP)))
    top = Patch(middle + box.height_m / 2 * _UP, *(box.axes * box.size).T[:2])
    return [*sides, (_UP, top)]


def _ends(box: Box) -> list[tuple[Floats, Patch]]:
    """From above, each with its end at the top of the picture."""
    side_m, ends = _END_SHARE * box.length_m, []
    for way in (_level(box.long_yaw_rad), -_level(box.long_yaw_rad)):
        middle = np.array([*box.xy, box.top_m - box.height_m / 4]) + way * box.length_m / 4
        ends.append((way, Patch(middle, side_m * np.cross(way, _UP), side_m * way)))
    return ends


def _level(heading_rad: float) -> Floats:
    return np.append(footprints.heading(heading_rad), 0.0)
