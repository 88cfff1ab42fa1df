"""A place, once it is resolved."""

from dataclasses import dataclass

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import Object
from chronostream_memory.language.wording import the


@dataclass(frozen=True, slots=True)
class Spot:
    """An object, a point (a box of no size), a room (at its most open point) or a surface."""

    name: str
    box: Box
    thing: Object | None = None
    room: int | None = None
    is_me: bool = False
    is_ground: bool = False
    is_wall: bool = False
    reach_m: float | None = None
    """Of a point that stands for a region, such as a corner."""
    part: str | None = None
    """Of its room, where that is an open plan."""
    floor: int | None = None
    """Where it stands for a whole storey."""

    @classmethod
    def of(cls, thing: Object) -> "Spot":
        return cls(the(thing), thing.box, thing)


def point(center: Vec3) -> Box:
    return Box(center, (0.0, 0.0, 0.0))
