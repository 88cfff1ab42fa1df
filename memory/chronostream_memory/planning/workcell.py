"""A snapshot as a gripper meets it: its bodies, what rests on what, and where it can reach."""

import copy
import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats, Mask, Points, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, HALF_X, HALF_Y, TOP, as_rows, halves_m
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.surface_map import FREE, SurfaceMap
from chronostream_memory.planning import extents
from chronostream_memory.planning.bodies import (
    REST_GAP_M,
    Axis,
    Body,
    body_of,
    contact_of,
    measured,
    rest_gap_m,
)
from chronostream_memory.planning.planner import Condition, Hand

NEARBY_M = 0.6
_LEAST_OVERLAP = 0.2
"""Of the narrower of two footprints, for one body to bear on the other."""
GROUND_NOISE_M = 0.004
"""How far above the ground its own readings may lie."""
VAST_M = 0.25
"""The box of anything this wide takes in much that is not the thing, as a shelf's does."""
VAST_LENGTH_M = 0.35
"""So does that of anything this long, as of two walls of a bin that are seen as one thing."""
_HIDDEN_FOOT_M = 0.06
"""The most of its underside that a thing may hide from a camera."""
_BENT_M = 0.015
"""A depth camera may bend a table this far from its plane."""
_AIR_VOXELS = 2
_CLEARING_COST_PER_M = 10


@dataclass(frozen=True)
class SupportPlane:
    """A table or the ground, where things can be put down."""

    z_m: float
    outline: Floats | None
    """Convex and anticlockwise. None: its edge has not been seen."""


class Workcell:
    def __init__(
        self,
        now: Snapshot,
        hand: Hand,
        conditions: Sequence[Condition] = (),
        surfaces: SurfaceMap | None = None,
    ) -> None:
        """`conditions` tell a container from a cover where depth has not. `surfaces`: what depth showed."""
        self.now, self.hand, self.surfaces = now, hand, surfaces
        self.tops: Mapping[str, Vec3] = {}
        """Which way the top of a body points, where the robot has turned it and it stands as it was left."""
        self.find_part: Callable[[Body, str], Axis | None] | None = None
        """The direction of a part of a body by its look, where the session has embeddings."""
        self.client_from_map = (hand.client_from_map or now.client_from_map).matrix
        opened = {
            target
            for condition in conditions
            if condition.relation == "inside"
            for target in condition.targets
        }
        closed = {each.subject for each in conditions if each.relation == "covers"}
        closed |= {relation.subject for relation in now.relations if relation.type == "covers"} - opened
        self._hold(
            body_of(thing, thing.id in opened, thing.id in closed)
            for thing in now.objects.values()
            if thing.state != "missing"
        )

    @classmethod
    def of(
        cls, past: Past, hand: Hand, conditions: Sequence[Condition] = (), moment: Snapshot | None = None
    ) -> "Workcell":
        """As of `past.now`, or of another of its snapshots."""
        now = past.now if moment is None else moment
        surfaces = SurfaceMap.of(past, now).undeclared() if now.submaps else None
        return cls(now, hand, conditions, surfaces or None)

    def _hold(self, bodies: Iterable[Body]) -> None:
        self.bodies = {body.id: body for body in bodies}
        self.held = next((body for body in self.bodies.values() if body.thing.state == "held"), None)
        """What is in the gripper. It rests on nothing, and is near nothing."""
        self._listed = [body for body in self.bodies.values() if body is not self.held]
        self._rows = as_rows(body.box for body in self._listed)
        self._radii_m = np.hypot(self._rows[:, HALF_X], self._rows[:, HALF_Y])
        self._overlapping = functools.cache(self._find_overlapping)
        self._supports = functools.cache(self._find_supports)
        self._shape = functools.cache(self._find_shape)
        self._feet_m: dict[Body, float] = {}

    def with_body(self, body: Body) -> "Workcell":
        """As it would be if one of its bodies were otherwise, such as turned over."""
        other = copy.copy(self)
        other._hold((self.bodies | {body.id: body}).values())
        # The map still shows it as it is, and its own top would pass for a ledge.
        other._feet_m[body] = self.foot_m(self.bodies[body.id])
        return other

    def is_vast(self, body: Body) -> bool:
        """Whether the surface map tells what it takes up, and its box does not."""
        is_large = body.box.width_m >= VAST_M or body.box.length_m >= VAST_LENGTH_M
        return is_large and self.is_mapped(body) and not body.flat

    def sprawls(self, body: Body) -> bool:
        """Whether its box may lie round other things, as that of a shelf's roof and side does."""
        return body.box.length_m >= VAST_M and self.is_mapped(body) and not body.flat

    def is_mapped(self, body: Body) -> bool:
        return self.surfaces is not None and measured(body.thing) and not body.thing.declared

    def points(self, body: Body) -> Points:
        """The centres of its voxels in the surface map, less those that may be its support's."""
        return self._shape(body)[0]

    def extent(self, body: Body) -> Box:
        """Its own box, down to its support, and grown to take in all that the map shows of it."""
        return self._shape(body)[1]

    def _find_shape(self, body: Body) -> tuple[Points, Box]:
        box, foot_m = body.own_box, self.foot_m(body)
        if box.is_level and foot_m < box.top_m:
            box = footprints.spanning(box, foot_m, box.top_m)
        if self.surfaces is None or not self.is_mapped(body) or body is self.held:
            return np.zeros((0, 3)), box
        near = self.near(box.xy, box.radius_m + extents.FARTHEST_M)
        others = [each.own_box for each in near if each is not body and not self.is_vast(each)]
        riders = [each.box for each in self.riders(body)]
        return extents.mapped_shape(self.surfaces, box, foot_m + GROUND_NOISE_M, others, riders)

    def near(self, xy: Floats, within_m: float = NEARBY_M) -> list[Body]:
        close = np.linalg.norm(self._rows[:, :2] - xy, axis=1) - self._radii_m <= within_m
        return [self._listed[index] for index in np.flatnonzero(close)]

    def supports(self, body: Body) -> list[Body]:
        """What it stands on or in. Of a pad on a table, the pad."""
        return self._supports(body)

    def _find_supports(self, body: Body) -> list[Body]:
        below = [other for other in self._overlapping(body) if contact_of(body, other) in ("on", "inside")]
        return [
            other for other in below if not any(contact_of(top, other) for top in below if top is not other)
        ]

    def riders(self, body: Body) -> list[Body]:
        """What stands on or in it."""
        return [other for other in self._burdens(body) if body in self.supports(other)]

    def covers_of(self, body: Body) -> list[Body]:
        return [other for other in self._burdens(body) if contact_of(body, other) == "under"]

    def _burdens(self, body: Body) -> list[Body]:
        """The box of a bin's rim or of a shelf lies over all within it, yet their tops are in the open."""
        others = self._overlapping(body)
        small = [
            each for each in others if not self.sprawls(each) or each.box.length_m < 2 * body.box.length_m
        ]
        return small if small != others and self._is_open_above(body) else others

    def _is_open_above(self, body: Body) -> bool:
        assert self.surfaces is not None
        over = (*body.box.xy, body.box.top_m + _AIR_VOXELS * self.surfaces.voxel_m)
        return bool(self.surfaces.states(over)[0] == FREE)

    def covered_by(self, body: Body) -> list[Body]:
        return [other for other in self._overlapping(body) if contact_of(other, body) == "under"]

    def pile_on(self, body: Body) -> list[Body]:
        """Everything that it carries, lowest first."""
        pile = self.riders(body)
        for rider in pile:
            pile += [above for above in self.riders(rider) if above not in pile]
        return pile

    def column_under(self, body: Body) -> list[Body]:
        """The body and its first support's supports, downwards."""
        column = [body]
        while (below := self.supports(column[-1])) and below[0] not in column:
            column.append(below[0])
        return column

    def foot_m(self, body: Body) -> float:
        """The height of what it stands on, which a camera sees better than its underside."""
        if body not in self._feet_m:
            self._feet_m[body] = self._find_foot_m(body)
        return self._feet_m[body]

    def _find_foot_m(self, body: Body) -> float:
        below, ground = self.supports(body), self.now.ground
        if ground and body.box.bottom_m <= ground.z_m + GROUND_NOISE_M:
            # The loose box of something low, such as scissors, may overlap its edge.
            below = [each for each in below if footprints.spans(each.box, body.box.xy)]
        if all(map(self.sprawls, below)) and (ledge_m := self._ledge_m(body)) is not None:
            return ledge_m
        if below:
            return max(
                other.floor_m if contact_of(body, other) == "inside" else other.box.top_m for other in below
            )
        if ground is None or body is self.held:
            return body.box.bottom_m
        grounded = abs(body.box.bottom_m - ground.z_m) <= rest_gap_m(body.box)
        grounded |= measured(body.thing) and body.box.bottom_m < ground.z_m < body.box.bottom_m + _BENT_M
        return ground.z_m if grounded or self._reaches_down(body, ground.z_m) else body.box.bottom_m

    def _reaches_down(self, body: Body, z_m: float) -> bool:
        """Whether the gap under it was never seen into, and so is the part of it that curves out of sight."""
        if (
            self.surfaces is None
            or not self.is_mapped(body)
            or not 0 < body.box.bottom_m - z_m < _HIDDEN_FOOT_M
        ):
            return False
        return bool(self.surfaces.states((*body.box.xy, (z_m + body.box.bottom_m) / 2))[0] != FREE)

    def _ledge_m(self, body: Body) -> float | None:
        """The box of a shelf says nothing of where its boards are, and a board may have no box at all."""
        ground = self.now.ground
        if self.surfaces is None or ground is None or not self.is_mapped(body) or body is self.held:
            return None
        lowest_m = max(ground.z_m + _BENT_M + self.surfaces.voxel_m, body.box.bottom_m - _HIDDEN_FOOT_M)
        ledge_m = extents.ledge_m(self.surfaces, body.box, lowest_m)
        is_at_its_foot = ledge_m is not None and abs(ledge_m - body.box.bottom_m) < self.surfaces.voxel_m / 2
        return body.box.bottom_m if is_at_its_foot else ledge_m

    def plane_under(self, body: Body) -> SupportPlane:
        """For what is held, the ground, or else what it last stood on."""
        if body is self.held:
            ground, rests = self.now.ground, body.thing.rests
            return self._plane_at(ground.z_m if ground else (rests[-1] if rests else body).box.bottom_m)
        column = self.column_under(body)
        if table := next((other for other in column[1:] if other.furniture), None):
            x, y = halves_m(table.box)
            return SupportPlane(
                table.box.top_m, footprints.to_map(table.box, [(x, y), (-x, y), (-x, -y), (x, -y)])
            )
        return self._plane_at(self.foot_m(column[-1]))

    def _plane_at(self, z_m: float) -> SupportPlane:
        ground = self.now.ground
        seen = ground is not None and z_m == ground.z_m and len(ground.outline) > 2
        return SupportPlane(z_m, np.array(ground.outline) if ground and seen else None)

    def liftable(self, body: Body) -> bool:
        return body.box.width_m <= self.hand.max_width_m and not body.flat

    def reaches(self, points: Points) -> Mask:
        if self.hand.workspace is None:
            return np.ones(len(points), dtype=bool)
        least, greatest = self.hand.workspace
        client = transform(self.client_from_map, points).round(6)
        return np.asarray(((client >= least) & (client <= greatest)).all(axis=1))

    def _find_overlapping(self, body: Body) -> list[Body]:
        """The bodies above, below or around it."""
        if body is self.held:
            return []
        rows, box = self._rows, body.box
        depth_m = -footprints.level_gaps_m(as_rows([box]), rows)[0]
        narrower_m = np.minimum(box.width_m, 2 * rows[:, [HALF_X, HALF_Y]].min(axis=1))
        reach_m = REST_GAP_M[1]
        level = (rows[:, BOTTOM] <= box.top_m + reach_m) & (rows[:, TOP] >= box.bottom_m - reach_m)
        found = (
            self._listed[index] for index in np.flatnonzero(level & (depth_m > _LEAST_OVERLAP * narrower_m))
        )
        return [other for other in found if other is not body]


class Obstacles:
    """The parts of some bodies, as rows that remember whose they are."""

    def __init__(self, bodies: Iterable[Body], but: Collection[Body] = ()) -> None:
        parts = [(body, part) for body in bodies if body not in but for part in body.parts()]
        self._owners = [body for body, _ in parts]
        self.rows = as_rows(part for _, part in parts)

    def owners(self, hit: Mask) -> list[Body]:
        return list(dict.fromkeys(self._owners[index] for index in np.flatnonzero(hit)))


def fewest_blockers(ways: Iterable[Sequence[Body]]) -> Sequence[Body]:
    """Of several ways that each hit something, the bodies in the one that is easiest to clear."""
    return min(
        ways,
        key=lambda bodies: sum(1 + _CLEARING_COST_PER_M * body.box.width_m for body in bodies),
        default=(),
    )
