"""All that a gripper and its load must miss in one region: named or not, seen or not, or ruled out.

A small body is its box, which is known more closely than voxels are. All else is the surface map's voxels.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress

import cv2
import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.cuboids import Cuboids
from chronostream_memory.geometry.poses import invert
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, Grid
from chronostream_memory.planning import hands
from chronostream_memory.planning import voxel_kernels as voxels
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.extents import OWN_VOXELS
from chronostream_memory.planning.residue import forget_residue
from chronostream_memory.planning.shapes import round_of
from chronostream_memory.planning.voxel_kernels import CLEAR, NOBODY, UNSEEN
from chronostream_memory.planning.workcell import GROUND_NOISE_M, Workcell
from chronostream_memory.preemption import yield_point

OVERHANG_M = 0.15
"""What runs up out of sight, as a shelf's side does, may carry something that reaches this far out."""
PINHOLE_M = 0.06
"""Unseen space this small, with air seen on all six sides, is air."""
TOUCH_M = 0.001
_LOWEST_OVERHANG_M, _BORDER_M = 0.05, 0.05
_ROUGH_SHARE = 0.004
_LEAST_LOOSE_M, _AIR_SHARE, _CORE_AIR_SHARE = 0.12, 0.4, 0.2
"""A box at least this long, with so much air in it or in its core, says less than its voxels do."""
_THROUGHOUT = (np.indices((4, 4, 4)).reshape(3, -1).T - 1.5) / 4
_CORE = (np.abs(_THROUGHOUT) < 1 / 4).all(axis=1)


@dataclass(frozen=True)
class Meeting:
    """What each of some cuboids meets. The arrays have their shape."""

    margin_m: Floats
    """The room to spare beyond the gap that is needed, up to `ROOMY_M`."""
    culprit: Ints
    shaded: Mask
    """In unseen space that the load or its target hides."""
    blind: Ints
    """The kind of any other unseen space that it is in, or `CLEAR`."""
    where: Floats
    """A point of that."""


@dataclass(frozen=True)
class Rules:
    """How near something may come to each owner."""

    from_boxes_m: Floats
    from_voxels_m: Floats
    support_m: float
    vacated: Cuboids
    screens: Cuboids


class Space:
    def __init__(self, cell: Workcell, low: Floats, high: Floats) -> None:
        self.cell, self.low, self.high = cell, low, high
        self.bodies = cell.near((low + high)[:2] / 2, math.dist(low[:2], high[:2]) / 2)
        self._numbers = {body.id: number for number, body in enumerate(self.bodies)}
        self.keep_out = len(self.bodies)
        """The owner of the boxes that the client has ruled out."""
        self.is_movable = np.array(
            [*(not (cell.is_vast(b) or b.furniture) for b in self.bodies), False, False]
        )
        """By owner."""
        self._eyes = np.array([each.position for each in cell.now.observers.values()], float).reshape(-1, 3)
        self.grid: Grid | None = None
        if cell.surfaces and (bounds := cell.surfaces.bounds):
            self.grid = cell.surfaces.grid(
                *np.clip((low, high), bounds[0] - _BORDER_M, bounds[1] + _BORDER_M)
            )
        self.voxel_m = self.grid.voxel_m if self.grid else 0.0
        self._boxed = np.array([*map(self._is_boxed, self.bodies), False, False])
        solids = [
            (part, number)
            for number, body in enumerate(self.bodies)
            if self._boxed[number]
            for part in body.solids()
        ]
        map_from_client = invert(cell.client_from_map)
        solids += [(box.transformed(map_from_client), self.keep_out) for box in cell.hand.keep_out]
        self._boxes = cuboids.of_boxes(box for box, _ in solids)
        self._overlapping = cache(self._find_overlapping)
        self._box_owners = np.array([owner for _, owner in solids], np.int32)
        if self.grid:
            self._read(self.grid)

    def holds(self, low: Floats, high: Floats) -> bool:
        return bool((self.low <= low).all() and (high <= self.high).all())

    def reaches(self, points: Points) -> Mask:
        """Where the gripper's origin may go: within the workspace, and with all the hand in this region."""
        reach_m = hands.reach_m(self.cell.hand)
        within = ((points >= self.low + reach_m) & (points <= self.high - reach_m)).all(axis=1)
        return np.asarray(self.cell.reaches(points) & within)

    def rules(
        self,
        load: Body,
        clearance_m: float,
        *,
        support_m: float = -math.inf,
        touching: Collection[Body] = (),
        ignoring: Collection[Body] = (),
        unboxing: Collection[Body] = (),
    ) -> Rules:
        """For a move of `load`, which is no obstacle to itself.

        It may touch `touching`, and what is no higher than `support_m`. `unboxing` go by their voxels.
        """
        needed_m = np.full(len(self._boxed), clearance_m)
        needed_m[: self.keep_out][self._tops_m <= support_m + footprints.GRAZE_M] = min(clearance_m, 0.0)
        needed_m[self._of(touching)] = min(clearance_m, TOUCH_M)
        needed_m[self._of([load, *ignoring])] = -np.inf
        boxed, from_boxes_m = self._boxed.copy(), needed_m.copy()
        unboxed = self._of([*unboxing, *self._overlapping(load)])
        boxed[unboxed], from_boxes_m[unboxed] = False, -np.inf
        own = self._round(
            cuboids.of_boxes([self.cell.extent(load), *(each.own_box for each in (*touching, *ignoring))])
        )
        from_voxels_m = np.where(boxed, -np.inf, needed_m)
        return Rules(from_boxes_m, from_voxels_m, support_m, own[0], cuboids.grown(own, self.voxel_m))

    def meet(self, shapes: Cuboids, rules: Rules) -> Meeting:
        yield_point()
        flat = np.ascontiguousarray(shapes.reshape(-1, 5, 3))
        found = voxels.meet_boxes(flat, self._boxes, self._box_owners, rules.from_boxes_m)
        if grid := self.grid:
            ground_m = self.cell.now.ground.z_m if self.cell.now.ground else 0.0
            voxels.meet_voxels(
                flat,
                found,
                self._kinds,
                self._owners,
                self._heights,
                grid.corner_m,
                (float(grid.voxel_m), float(ground_m), float(rules.support_m)),
                rules.from_voxels_m,
                rules.vacated,
                rules.screens,
                self._eyes,
            )
        found = found.reshape(*shapes.shape[:-2], 7)
        return Meeting(
            found[..., voxels.MARGIN],
            found[..., voxels.CULPRIT].astype(np.int64),
            found[..., voxels.SHADED] > 0,
            found[..., voxels.BLIND].astype(np.int64),
            found[..., voxels.WHERE],
        )

    def culprits(self, numbers: Iterable[int]) -> list[Body]:
        return [self.bodies[number] for number in dict.fromkeys(numbers) if 0 <= number < self.keep_out]

    def skyline_m(self, xy: Floats, within_m: float) -> float:
        """The height of the tallest thing round about."""
        tops_m = [body.box.top_m for body in self.cell.near(xy, within_m) if not body.furniture]
        if grid := self.grid:
            (x0, y0, _), (x1, y1, _) = grid.cells([(*xy - within_m, 0), (*xy + within_m, 0)]).clip(0)
            tops_m.append(
                grid.corner_m[2] + (self._last_solid[x0:x1, y0:y1].max(initial=-1) + 1) * grid.voxel_m
            )
        return max(tops_m, default=-math.inf)

    def _find_overlapping(self, load: Body) -> list[Body]:
        """Two things are not in one place, so a box is wrong, and only voxels tell them apart."""
        cell = self.cell
        others = [
            each
            for each in cell.near(load.box.xy, load.box.length_m)
            if each is not load and cell.is_mapped(each)
        ]
        others = [each for each in others if not each.basin_m and each not in cell.covered_by(load)]
        gaps_m = voxels.gaps_to(
            cuboids.of_boxes([load.own_box])[0], cuboids.of_boxes(each.own_box for each in others)
        )
        return list(compress(others, gaps_m < -self.voxel_m)) if load is not cell.held else []

    def _of(self, bodies: Iterable[Body]) -> list[int]:
        return [self._numbers[body.id] for body in bodies if body.id in self._numbers]

    @cached_property
    def _tops_m(self) -> Floats:
        return np.array([body.box.top_m for body in self.bodies])

    def _round(self, shapes: Cuboids) -> Cuboids:
        """With the voxels that their surfaces pass through."""
        return cuboids.grown(shapes, OWN_VOXELS * self.voxel_m)

    def _is_boxed(self, body: Body) -> bool:
        cell = self.cell
        if self.grid is None or not cell.is_mapped(body):
            return True
        if cell.is_vast(body) or (body.basin_m and round_of(cell, body)):
            return False
        is_small = body.box.length_m < _LEAST_LOOSE_M or body.box.height_m < _LOWEST_OVERHANG_M
        return bool(body.basin_m) or is_small or not self._sees_into(self.grid, body.own_box)

    def _sees_into(self, grid: Grid, box: Box) -> bool:
        """Whether much of a box is air. The map stays free within what was put down, but out of sight."""
        samples = box.center + (_THROUGHOUT * box.size) @ box.axes.T
        sights = self._eyes[:, None] - samples
        steps_m = np.arange(0, 2 * box.radius_m, grid.voxel_m)
        rays = (sights / np.linalg.norm(sights, axis=2, keepdims=True))[:, :, None] * steps_m[:, None]
        is_air = (grid.at(samples[:, None] + rays) == FREE).all(axis=2).any(axis=0)
        return bool(is_air.mean() > _AIR_SHARE or is_air[_CORE].mean() > _CORE_AIR_SHARE)

    def _read(self, grid: Grid) -> None:
        self._owners = np.full(grid.states.shape, NOBODY, np.int32)
        claims = [
            (part, number)
            for number, body in sorted(enumerate(self.bodies), key=lambda pair: -pair[1].box.volume_m3)
            for part in (body.solids() if self._boxed[number] else [body.own_box])
        ]
        names = np.array([number for _, number in claims], np.int32)
        shapes = self._round(cuboids.of_boxes(box for box, _ in claims))
        voxels.claim(self._owners, grid.corner_m, grid.voxel_m, shapes, names)
        boxed = [body for body, is_boxed in zip(self.bodies, self._boxed, strict=False) if is_boxed]
        forget_residue(self.cell, grid, boxed, lambda at: self._boxed[self._owners[tuple(grid.cells(at).T)]])
        yield_point()
        self._kinds, last_free, self._last_solid = voxels.classify(
            grid.states, *self._ground(grid), round(PINHOLE_M / grid.voxel_m)
        )
        self._doubt_overhangs(grid, last_free)
        self._heights = voxels.heights(self._kinds)

    def _ground(self, grid: Grid) -> tuple[tuple[int, int], Mask]:
        """The layers that its readings fall in, and the columns within its outline."""
        ground, within = self.cell.now.ground, np.zeros(grid.states.shape[:2], np.uint8)
        if ground is None:
            return (0, -1), within.view(bool)
        first, last = grid.cells([(0, 0, ground.z_m + side * GROUND_NOISE_M) for side in (-1, 1)])[
            :, 2
        ].tolist()
        if len(ground.outline) > 2:
            corners = grid.cells([(x, y, 0) for x, y in ground.outline])[:, 1::-1]
            cv2.fillConvexPoly(within, corners.astype(np.int32), 1)
            if first > 1 and _is_rough(grid.states[within > 0, first - 2 : last + 1] == OCCUPIED):
                first, last = first - 1, last + 1
        return (first, last), within.view(bool)

    def _doubt_overhangs(self, grid: Grid, last_free: Ints) -> None:
        """Air above the camera's view is taken to be empty, but not beside what rises into it."""
        ground, last = self.cell.now.ground, self._last_solid
        lowest = grid.cells((0, 0, ground.z_m + _LOWEST_OVERHANG_M))[2] if ground else 0
        owners = np.take_along_axis(self._owners, last[..., None], axis=2)[..., 0]
        rising = (last > last_free) & (last >= lowest) & ~self._boxed[owners]
        if rising.any():
            apart = cv2.distanceTransform((~rising).astype(np.uint8), cv2.DIST_L2, 3)
            near = apart * grid.voxel_m <= OVERHANG_M
            columns = self._kinds[near]
            columns[(np.arange(columns.shape[1]) > last_free[near][:, None]) & (columns == CLEAR)] = UNSEEN
            self._kinds[near] = columns


def _is_rough(columns: Mask) -> bool:
    """Whether the ground's readings stray into the layer under it, and so as much into the one above.

    `columns` begin two layers under it. If the lower of those has readings too, they are no noise.
    """
    if not columns.size:
        return False
    deeper, under = columns[:, :2].mean(axis=0)
    return bool(under > _ROUGH_SHARE and deeper < under / 4 and columns[:, 2:].any(axis=1).mean() > 1 / 2)
