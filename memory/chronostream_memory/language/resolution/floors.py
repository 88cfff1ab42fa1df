"""What storeys mean for relations: nothing is near, under or to the left of a thing on another floor."""

from collections.abc import Sequence
from dataclasses import replace

from chronostream_memory.graph.model import Object
from chronostream_memory.language.references import Condition
from chronostream_memory.language.resolution.rooms import Way
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import Surroundings

_HOLD_ACROSS_FLOORS = frozenset({"same_color", "approaching", "receding"})


def are_parted(around: Surroundings, rule: Condition, subject: Spot, anchor: Spot) -> bool:
    """Whether a floor lies between them, so that the rule cannot hold. Each floor has a ground of its own."""
    if not around.rooms.storeys.several or rule.test in _HOLD_ACROSS_FLOORS or anchor.is_ground:
        return False
    return around.rooms.way(subject.box.center, anchor.box.center) is not None


def lies(around: Surroundings, spot: Spot, way: Way) -> bool:
    return around.rooms.floor_of(spot) in around.rooms.floors_toward(way, around.me.position)


def on_nearest_floor(around: Surroundings, things: Sequence[Object], anchors: Sequence[Spot]) -> list[Object]:
    """The nearest chair is on one's own floor, even if another stands just overhead."""
    storeys = around.rooms.storeys
    floors = {around.rooms.floor_of(anchor) for anchor in anchors}
    flights = [
        min(abs(storeys.floor_at(thing.box.center[2]) - floor) for floor in floors) for thing in things
    ]
    fewest = min(flights, default=0)
    return [thing for thing, count in zip(things, flights, strict=True) if count == fewest]


def ground_under(around: Surroundings, spot: Spot, ground: Spot) -> Spot:
    """The ground of a thing's own floor."""
    z_m = around.rooms.storeys.heights_m[around.rooms.floor_of(spot)]
    return replace(ground, box=ground.box.shifted((0.0, 0.0, z_m - ground.box.center[2])))
