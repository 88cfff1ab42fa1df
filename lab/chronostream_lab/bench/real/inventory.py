"""The truth of a recording: a box in the world for each thing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from chronostream_client.poses import Floats
from chronostream_client.wire.graph import ObjectDetail, Point
from chronostream_client.wire.sessions import Profile
from chronostream_lab.bench.real.truth import Thing, read_inventory_file

MAX_LENGTH_RATIO = 2.0
MIN_IOU_IF_NAMED = 0.15
MIN_IOU, MIN_SHARE_INSIDE, MIN_SPAN = 0.1, 0.5, 0.5
"""Without the right name, an object lies mostly within the thing, and spans half its length and another side.

So a cupboard's front is the cupboard, and a chair's leg is no chair.
"""

_STEPS = (np.arange(12) + 0.5) / 12 - 0.5
_UNIT_LATTICE = np.stack(np.meshgrid(_STEPS, _STEPS, _STEPS), axis=-1).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Region:
    """A box square to the inventory's frame, grown by the margin to which it was labelled."""

    low: Floats
    high: Floats
    scene_from_world: Floats
    margin_m: float

    @property
    def size_m(self) -> Floats:
        return self.high - self.low + 2 * self.margin_m

    @property
    def center(self) -> Floats:
        """In the world."""
        center: Floats = np.linalg.solve(self.scene_from_world, [*(self.low + self.high) / 2, 1.0])[:3]
        return center

    def within(self, world_points: Floats) -> Floats:
        """Those that it holds, in the inventory's frame."""
        points: Floats = world_points @ self.scene_from_world[:3, :3].T + self.scene_from_world[:3, 3]
        inside = (points >= self.low - self.margin_m) & (points <= self.high + self.margin_m)
        return points[inside.all(axis=1)]

    def holds(self, position: Point) -> bool:
        return len(self.within(np.array([position]))) > 0


@dataclass(frozen=True, eq=False, kw_only=True)
class BoxedThing(Thing):
    region: Region
    landmark: str | None = None
    """The name under which its error of position is reported."""

    def overlap(self, candidate: ObjectDetail) -> float:
        box, true_size = candidate.box, self.region.size_m
        size = np.add(box.size, 2 * self.region.margin_m)
        if size.max() > MAX_LENGTH_RATIO * true_size.max():
            return 0.0
        points = Rotation.from_quat(box.quaternion_xyzw).apply(_UNIT_LATTICE * size) + box.center
        inside = self.region.within(points)
        share = len(inside) / len(points)
        iou = float(share * size.prod() / ((1 - share) * size.prod() + true_size.prod()))
        if self.accepts(candidate.label) and iou >= MIN_IOU_IF_NAMED:
            return iou
        if iou < MIN_IOU or share < MIN_SHARE_INSIDE:
            return 0.0
        spans = np.ptp(inside, axis=0) >= MIN_SPAN * true_size
        return iou if spans[true_size.argmax()] and spans.sum() >= 2 else 0.0

    def holds(self, position: Point) -> bool:
        return self.region.holds(position)


@dataclass(frozen=True)
class Inventory:
    profile: Profile
    things: Sequence[BoxedThing]
    absent: Sequence[str]
    unlisted: Sequence[Region]
    """Clutter, and places seen too badly to label."""
    parts: Mapping[str, Sequence[str]]
    """By kind, what may rightly be listed apart: a door's handle, the fruit in a basket."""

    def is_unlisted(self, candidate: ObjectDetail) -> bool:
        regions = [t.region for t in self.things if candidate.label in self.parts.get(t.kind, ())]
        return any(region.holds(candidate.box.center) for region in (*regions, *self.unlisted))


def load_inventory(name: str) -> Inventory:
    written = read_inventory_file(name)
    scene_from_world = np.array(written.get("scene_from_world", np.eye(4)))

    def region(entry: dict[str, Any]) -> Region:
        return Region(np.array(entry["min"]), np.array(entry["max"]), scene_from_world, written["margin_m"])

    things = [
        BoxedThing(
            kind=entry["kind"],
            required=group == "things",
            moves=entry.get("moves", False),
            region=region(entry),
            landmark=entry.get("landmark"),
        )
        for group in ("things", "minor")
        for entry in written[group]
    ]
    unlisted = [region(entry) for entry in written["unlisted"]]
    return Inventory(written["profile"], things, written["absent"], unlisted, written.get("parts", {}))
