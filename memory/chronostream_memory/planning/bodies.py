"""One object as a gripper meets it: solid or hollow, and how it touches another."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from chronostream_memory.geometry import contact, footprints
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import halves_m, levelled
from chronostream_memory.graph import kinds
from chronostream_memory.graph.model import NAMELESS, Object
from chronostream_memory.language.resolution.stacks import FLAT_M, FURNITURE_WIDTH_M
from chronostream_memory.language.wording import the

Contact: TypeAlias = Literal["on", "inside", "under"]

WALL_M = 0.005
"""A container's walls and floor are too thin to measure, so they are taken to be this thick."""
REST_GAP_M, _REST_GAP_SHARE = (0.006, 0.03), 0.3
"""How far a body's underside may seem from what it rests on: a share of its height, kept within limits."""
ROLLING_LABELS = frozenset({"ball", "sphere", "marble", "apple", "egg"})
CORNERED_LABELS = frozenset({"block", "cube", "box", "brick", "die"})


class Axis(NamedTuple):
    way: Floats
    signed: bool = True
    """False where one end cannot be told from the other."""
    low: bool = False
    """It stands on its broad side, as a plate does."""
    vessel: bool = False
    rough: bool = False
    """Good enough to turn it into view, and not to say that it faces some way."""


@dataclass(frozen=True, eq=False)
class Body:
    thing: Object
    box: Box
    """Upright, round `thing.box`."""
    basin_m: float
    """How deep it is open from above."""

    @property
    def id(self) -> str:
        return self.thing.id

    @property
    def floor_m(self) -> float:
        """The height at which something put on or in it would stand."""
        return self.box.top_m - self.basin_m

    @property
    def nameless(self) -> bool:
        """Perception could not say what it is, as when most of it is hidden."""
        return self.thing.label == NAMELESS and not self.thing.named

    @property
    def furniture(self) -> bool:
        return not self.basin_m and self.box.width_m >= FURNITURE_WIDTH_M

    @property
    def flat(self) -> bool:
        return self.box.height_m < FLAT_M

    @property
    def rolls(self) -> bool:
        return kinds.noun(self.thing.label) in ROLLING_LABELS

    @property
    def has_heading(self) -> bool:
        """Whether its box's yaw means anything: a cup's does not."""
        return self.box.elongated or kinds.noun(self.thing.label) in CORNERED_LABELS

    @property
    def own_box(self) -> Box:
        """Along its own axes."""
        return self.thing.box if self.thing.box.leans else self.box

    @property
    def area(self) -> Box:
        """Its top, or the inside of its walls."""
        wall_m = WALL_M if self.basin_m else 0.0
        return self.box.resized(self.box.size[0] - 2 * wall_m, self.box.size[1] - 2 * wall_m)

    def would_swallow(self, other: "Body") -> bool:
        """What is put "on" a tray lies in it, and nobody minds. That cannot be said of a cup."""
        return self.basin_m > self.box.width_m / 2 and other.box.length_m < self.area.width_m

    def parts(self) -> list[Box]:
        """What a finger could hit: the whole, or four walls."""
        box = self.box
        if not self.basin_m:
            return [box]
        x, y = halves_m(box) - WALL_M / 2
        offsets = np.array([(x, 0), (-x, 0), (0, y), (0, -y)]) @ box.axes.T[:2]
        walls = [box.resized(WALL_M, box.size[1])] * 2 + [box.resized(box.size[0], WALL_M)] * 2
        return [wall.shifted(offset) for wall, offset in zip(walls, offsets, strict=True)]

    def solids(self) -> list[Box]:
        """All of it: the whole, or its walls and its floor."""
        if not self.basin_m:
            return [self.own_box]
        return [*self.parts(), footprints.spanning(self.box, self.box.bottom_m, self.floor_m)]

    def __str__(self) -> str:
        return the(self.thing)


def measured(thing: Object) -> bool:
    """Whether its box comes from depth, and not on a client's word."""
    return any(token.cells for token in thing.tokens)


def is_moving(thing: Object) -> bool:
    """A client's box that has jumped is simply where the client says."""
    return thing.velocity_mps is not None and measured(thing)


def body_of(thing: Object, opened: bool, closed: bool) -> Body:
    box = levelled(thing.box)
    deepest_m = max(0.0, box.height_m - WALL_M / 2)
    if thing.basin_m > WALL_M:
        return Body(thing, box, min(thing.basin_m, deepest_m))
    unseen_inside = not measured(thing) and (opened or kinds.is_cup(thing.label))
    hollow = not closed and box.height_m >= FLAT_M and (unseen_inside or kinds.is_open(thing.label))
    return Body(thing, box, max(0.0, box.height_m - WALL_M) if hollow else 0.0)


def rest_gap_m(box: Box) -> float:
    return min(max(_REST_GAP_SHARE * box.height_m, REST_GAP_M[0]), REST_GAP_M[1])


def contact_of(body: Body, other: Body) -> Contact | None:
    """How `body` meets `other`, given that they overlap seen from above."""
    box, gap_m = body.box, rest_gap_m(body.box)
    tolerance_m, above_its_base = gap_m / contact.REST_GAP, box.bottom_m >= other.box.bottom_m - gap_m
    on_its_floor = other.basin_m and above_its_base and box.bottom_m <= other.floor_m + gap_m
    if on_its_floor and contact.is_inside(box, other.box, tolerance_m):
        return "inside"
    if contact.is_on(box, other.box, tolerance_m):
        return "on"
    may_cover = not (other.basin_m or other.furniture or kinds.is_support(other.thing.label))
    if may_cover and above_its_base and contact.is_covered(box, other.box, tolerance_m):
        return "under"
    return None
