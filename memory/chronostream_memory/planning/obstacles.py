"""What is occupied, as voxels along the client's own axes, for a motion planner of its own."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.history import Past
from chronostream_memory.mapping.surface_map import OCCUPIED
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.extents import OWN_VOXELS
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.residue import forget_residue
from chronostream_memory.planning.workcell import GROUND_NOISE_M, Workcell
from chronostream_memory.preemption import yielding

MAX_VOXELS = 250_000
DEFAULT_VOXEL_M = 0.02
"""Where there is no surface map to take the size from."""
WELL_OBSERVED = 0.5
"""The surface map misses most of a thing of which less was measured, such as a black one."""
_MAX_SAMPLES = 64 * MAX_VOXELS
_BLOCK_VOXELS, _CHUNK = 256, 200_000
_WITHIN = 0.999
"""Of a side: so that a face on the boundary between two voxels is in only one of them."""


class TooManyVoxelsError(Exception):
    pass


def obstacles(
    past: Past, voxel_m: float | None, region: tuple[Floats, Floats] | None, without: Collection[str]
) -> tuple[float, Points]:
    """The voxels' side, and their centres. Those and `region` are in the client's frame.

    Each voxel that something reaches into is given, but not the robot, its load or the objects `without`.
    """
    cell = Workcell.of(past, Hand())
    voxel_m = voxel_m or (cell.surfaces.voxel_m if cell.surfaces else DEFAULT_VOXEL_M)
    bounds = None
    if region is not None:
        corners = transform(
            invert(cell.client_from_map), Box.upright(sum(region) / 2, np.ptp(region, axis=0)).corners()
        )
        bounds = corners.min(axis=0) - voxel_m, corners.max(axis=0) + voxel_m
    found: Ints = np.zeros((0, 3), np.int64)
    left_out = [cell.bodies[name] for name in without if name in cell.bodies]
    for points in _in_chunks(_samples(cell, voxel_m, bounds, left_out)):
        points = transform(cell.client_from_map, points)
        if region is not None:
            points = points[((points >= region[0]) & (points <= region[1])).all(axis=1)]
        found = _distinct(np.concatenate([found, np.floor(points / voxel_m).astype(np.int64)]))
        if len(found) > MAX_VOXELS:
            raise TooManyVoxelsError
    return voxel_m, (found + 0.5) * voxel_m


def _in_chunks(samples: Iterator[Points]) -> Iterator[Points]:
    """All that is found so far is sorted again for each, so they must not be as many as the objects."""
    gathered: list[Points] = [np.zeros((0, 3))]
    count = 0
    for points in yielding(samples):
        gathered.append(points)
        if (count := count + len(points)) > _CHUNK / 2:
            yield np.concatenate(gathered)
            gathered, count = gathered[:1], 0
    yield np.concatenate(gathered)


def _samples(
    cell: Workcell, voxel_m: float, bounds: tuple[Floats, Floats] | None, left_out: list[Body]
) -> Iterator[Points]:
    """Points throughout all that is solid, close enough that no voxel is stepped over."""
    if cell.surfaces:
        within = _lattice(np.full(3, cell.surfaces.voxel_m), voxel_m)
        for centers in _measured(cell, bounds, left_out):
            for chunk in np.array_split(centers, len(centers) * len(within) // _CHUNK + 1):
                yield (chunk[:, None] + within).reshape(-1, 3)
    for body in cell.bodies.values():
        is_missed = not cell.is_mapped(body) or (
            body.thing.observed < WELL_OBSERVED and not cell.is_vast(body)
        )
        if is_missed and body is not cell.held and body not in left_out:
            for box in body.solids():
                yield from _throughout(box, voxel_m, bounds)


def _measured(cell: Workcell, bounds: tuple[Floats, Floats] | None, left_out: list[Body]) -> Iterator[Points]:
    assert cell.surfaces is not None
    surfaces, small = cell.surfaces, [body for body in cell.bodies.values() if not cell.is_vast(body)]
    small = [body for body in small if body is not cell.held]
    for low, high in surfaces.blocks(_BLOCK_VOXELS * surfaces.voxel_m):
        if bounds is not None:
            low, high = np.maximum(low, bounds[0]), np.minimum(high, bounds[1])
        if (low < high).all():
            grid = surfaces.grid(low, high)
            forget_residue(cell, grid, small, lambda points: _are_of(cell, small, points))
            centers = grid.centers(np.argwhere(grid.states == OCCUPIED))
            yield centers[~_are_of(cell, left_out, centers)]


def _are_of(cell: Workcell, bodies: list[Body], points: Points) -> Mask:
    """What they stand on is not theirs."""
    assert cell.surfaces is not None
    voxel_m, theirs = cell.surfaces.voxel_m, np.zeros(len(points), dtype=bool)
    for body in yielding(bodies):
        within = cuboids.contain(
            cuboids.grown(cuboids.of_boxes([body.own_box]), OWN_VOXELS * voxel_m), points
        )
        theirs |= within & (points[:, 2] > cell.foot_m(body) + GROUND_NOISE_M + voxel_m / 2)
    return theirs


def _throughout(box: Box, voxel_m: float, bounds: tuple[Floats, Floats] | None) -> Iterator[Points]:
    low, high = -np.divide(box.size, 2), np.divide(box.size, 2)
    if bounds is not None:
        wanted = box.local(Box.upright(sum(bounds) / 2, np.ptp(bounds, axis=0)).corners())
        low, high = np.maximum(low, wanted.min(axis=0)), np.minimum(high, wanted.max(axis=0))
    if (low <= high).all():
        local = _lattice(high - low, voxel_m / 2) + (low + high) / 2
        yield from np.array_split(local @ box.axes.T + box.center, len(local) // _CHUNK + 1)


def _lattice(size_m: Floats, step_m: float) -> Points:
    counts = [math.ceil(side_m / step_m) + 1 for side_m in size_m.tolist()]
    if math.prod(counts) > _MAX_SAMPLES / 4:
        raise TooManyVoxelsError
    sides = (
        np.linspace(-side_m, side_m, count) * _WITHIN / 2
        for side_m, count in zip(size_m, counts, strict=True)
    )
    return np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1).reshape(-1, 3)


def _distinct(cells: Ints) -> Ints:
    cells = cells[np.lexsort(cells.T[::-1])]
    is_first: Mask = np.r_[True, np.diff(cells, axis=0).any(axis=1)]
    return cells[is_first[: len(cells)]]
