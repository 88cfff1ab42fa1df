"""The numbers by which things are sized, ordered and compared."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import heading
from chronostream_memory.geometry.gaps import floor_gap_m, gap_m, gaps_m
from chronostream_memory.graph.model import Object
from chronostream_memory.language.bearings import signed_deg
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.references import Measure
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.language.units import Unit
from chronostream_memory.language.wording import duration
from chronostream_memory.preemption import yielding

DISTANCES = ("distance", "floor_distance")
UNITS: dict[Measure, Unit | None] = {
    "footprint": "m2",
    "volume": "m3",
    "rightward": "degrees",
    "speed": "m/s",
    "first_seen": "s",
    "last_seen": "s",
    "count": None,
}
"""The rest are in metres."""

STILL_MPS = 0.02
OBSERVER_STILL_MPS = 0.08
"""A head or a hand sways even when its owner stands still."""

_INSTANT_S = 0.02
_WATCHED_S = 0.5


def of(
    around: Surroundings,
    things: Sequence[Object],
    by: Measure,
    anchors: Sequence[Spot],
    *,
    exact_within_m: float = math.inf,
) -> list[float]:
    """Distances beyond the least by `exact_within_m` may be mere lower bounds, which is quicker."""
    match by:
        case "distance" | "floor_distance":
            if around.rooms.storeys.several and any(
                around.rooms.way(anchor.box.center, thing.box.center)
                for anchor in anchors[:1]
                for thing in things
            ):
                around.cited.notes["A distance to another floor is in a straight line"] = None
            return _distances_m(things, anchors, by, exact_within_m)
        case "rightward" | "forward" if by == "forward" or around.me.at is None:
            turn_deg = around.heading_toward(*(thing.box for thing in things)) - 90 * (by == "rightward")
            return [float(thing.box.xy @ heading(math.radians(turn_deg))) for thing in things]
        case "rightward":
            return [signed_deg(around.me.bearing_deg(thing.box.center)) for thing in things]
        case "speed":
            return [math.hypot(*thing.velocity_mps or ()) for thing in things]
        case "first_seen":
            return [thing.first_seen for thing in things]
        case "last_seen":
            return [thing.last_seen for thing in things]
        case "count":
            raise Unanswerable("unsupported", "`count` orders kinds, not objects: use it with `compare`.")
        case "top" | "bottom" | "level":
            ground_z_m = around.rooms.ground_z_m
            return [dimension(thing.box, by) - (ground_z_m(thing.box.center[2]) or 0.0) for thing in things]
    return [dimension(thing.box, by) for thing in things]


def _distances_m(
    things: Sequence[Object], anchors: Sequence[Spot], by: Measure, exact_within_m: float
) -> list[float]:
    """To the nearest anchor. A pair is measured only if its bounding spheres leave it a chance."""
    boxes, places = [thing.box for thing in things], {thing.id: i for i, thing in enumerate(things)}
    centers = np.array([box.center for box in boxes]).reshape(-1, 3).T.copy()
    radii_m = np.array([box.radius_m for box in boxes])

    def is_level(anchor: Spot) -> bool:
        return by == "floor_distance" or anchor.reach_m is not None

    def between_centers_m(anchor: Spot) -> Floats:
        axes = range(2 if is_level(anchor) else 3)
        apart_m: Floats = np.sqrt(sum((centers[axis] - anchor.box.center[axis]) ** 2 for axis in axes))
        if anchor.thing and anchor.thing.id in places:
            apart_m[places[anchor.thing.id]] = np.inf
        return apart_m

    least = np.full(len(boxes), np.inf)
    limits_m = functools.reduce(np.minimum, map(between_centers_m, yielding(anchors)), least)
    limits_m = np.minimum(limits_m, limits_m.min(initial=np.inf) + exact_within_m)
    for anchor in yielding(anchors):
        gaps = between_centers_m(anchor) - radii_m - anchor.box.radius_m
        close = np.flatnonzero((gaps <= limits_m) & np.isfinite(gaps)).tolist()
        if is_level(anchor):
            gaps[close] = [floor_gap_m(boxes[i], anchor.box) for i in yielding(close)]
        elif close:
            gaps[close] = gaps_m([boxes[i] for i in close], anchor.box, exact_to_m=limits_m[close].max())
        least = np.minimum(least, gaps)
    distances: list[float] = np.where(np.isinf(least), 0.0, least).tolist()
    return distances


def without_anchor(around: Surroundings, things: Sequence[Object], anchors: Sequence[Spot]) -> list[Object]:
    """Nothing is the nearest thing to itself."""
    own = {anchor.thing.id for anchor in anchors if anchor.thing}
    if anchors[0].is_me and around.me.beside:
        own.add(around.me.beside.id)
    others = [thing for thing in things if thing.id not in own]
    return others if others or len(anchors) == 1 else list(things)


def dimension(box: Box, name: Measure) -> float:
    shorter, longer = box.width_m, box.length_m
    match name:
        case "longest":
            return max(box.size)
        case "shortest":
            return min(box.size)
        case "length":
            return longer
        case "width":
            # The width of a door, a screen or a picture is across its face, not through it.
            return longer if 4 * shorter < min(longer, box.height_m) else shorter
        case "height":
            return box.height_m
        case "footprint":
            return shorter * longer
        case "volume":
            return box.volume_m3
    return box.bottom_m if name == "bottom" else box.top_m


def velocity_mps(around: Surroundings, spot: Spot) -> Vec3:
    if not spot.is_me:
        return (spot.thing and spot.thing.velocity_mps) or (0.0, 0.0, 0.0)
    if around.me.imagined and around.me.at != around.me.camera.position:
        raise unknown("An imagined standpoint has no motion.")
    velocity = around.me.camera.velocity_mps
    return velocity if math.hypot(*velocity) >= OBSERVER_STILL_MPS else (0.0, 0.0, 0.0)


def require_watched(around: Surroundings, spot: Spot) -> None:
    """Whether a thing moves right now is known only while it is in sight."""
    thing = spot.thing
    if thing and thing.state in ("occluded", "out_of_view") and thing.velocity_mps is None:
        unseen_s = around.t - thing.last_seen
        if unseen_s > _WATCHED_S:
            raise unknown(f"I can't tell: I last saw {spot.name} {duration(unseen_s)} ago.")


def contact_gap_m(first: Spot, second: Spot) -> float:
    """A body stands under its camera, so a gap to the observer is over the floor."""
    return (floor_gap_m if first.is_me or second.is_me else gap_m)(first.box, second.box)


def closing_mps(around: Surroundings, first: Spot, second: Spot) -> float:
    """How fast the gap between two things shrinks."""
    own, other = velocity_mps(around, first), velocity_mps(around, second)
    if own == other:
        return 0.0
    earlier = replace(first, box=first.box.shifted(np.subtract(other, own) * _INSTANT_S))
    return (contact_gap_m(earlier, second) - contact_gap_m(first, second)) / _INSTANT_S
