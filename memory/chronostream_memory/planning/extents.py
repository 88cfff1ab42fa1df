"""Which voxels of the surface map are a body's, and the box that holds them. A fitted box may fall short."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Points, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, SurfaceMap
from chronostream_memory.mapping.tiles import States

OWN_VOXELS = 0.7
"""A voxel whose centre is this many voxels outside a box may be on its surface."""
FARTHEST_M = 0.05
"""What hangs together with a body and goes on farther than this from its box is something else."""
_BEARINGS, _LEDGE_SHARE = 12, 0.25
_RING = np.array([footprints.heading(each) for each in np.arange(_BEARINGS) * 2 * np.pi / _BEARINGS])
_RING /= np.abs(_RING).max(axis=1, keepdims=True)
_RING_VOXELS = (1.5, 2.5, 3.5)


def mapped_shape(
    surfaces: SurfaceMap, box: Box, lowest_m: float, others: Sequence[Box], riders: Sequence[Box]
) -> tuple[Points, Box]:
    """What reaches below `lowest_m` is its support. What is in `others` is theirs, unless in its box."""
    voxel_m, half_m = surfaces.voxel_m, np.divide(box.size, 2)
    reach_m = cuboids.reach_m(cuboids.grown(cuboids.of_boxes([box]), FARTHEST_M + voxel_m))[0]
    grid = surfaces.grid(box.center - reach_m, box.center + reach_m)
    cells = np.argwhere(grid.states == OCCUPIED)
    points = grid.centers(cells)

    def within(boxes: Sequence[Box]) -> np.ndarray:
        return cuboids.contain(cuboids.grown(cuboids.of_boxes(boxes), OWN_VOXELS * voxel_m), points)

    raised = points[:, 2] - voxel_m / 2 > lowest_m
    own = within([box]) & raised & ~within(riders)
    beyond = ~within([box, *others]) & (points[:, 2] - 1.5 * voxel_m > lowest_m)
    if not beyond.any() or not own.any():
        return points[own], box
    loose, touched = np.zeros((2, *grid.states.shape), dtype=bool)
    loose[tuple(cells[beyond].T)], touched[tuple(cells[own].T)] = True, True
    pieces = ndimage.label(loose, np.ones((3, 3, 3)))[0][tuple(cells.T)]
    adjoining = ndimage.maximum_filter(touched, 3)[tuple(cells.T)]
    local = box.local(points)
    far = (np.abs(local) - half_m).max(axis=1) > FARTHEST_M
    more = beyond & np.isin(pieces, pieces[adjoining]) & ~np.isin(pieces, pieces[far])
    if not more.any():
        return points[own], box
    low = np.minimum(-half_m, local[more].min(axis=0) + voxel_m / 4)
    high = np.maximum(half_m, local[more].max(axis=0) - voxel_m / 4)
    return points[own | more], Box(
        vec3(box.center + box.axes @ (low + high) / 2), vec3(high - low), box.quaternion_xyzw
    )


def ledge_m(surfaces: SurfaceMap, box: Box, lowest_m: float) -> float | None:
    """The height of a board that an upright box stands on, named or not, if that is above `lowest_m`.

    It is a level that was seen round the box's underside. A box may have been guessed to go on down, so it
    may also be a higher one, if that is on opposite sides and nothing of the thing was seen below it.
    """
    voxel_m, half_m = surfaces.voxel_m, footprints.halves_m(box)
    heights_m = (np.arange(lowest_m // voxel_m, box.top_m // voxel_m + 2) + 0.5) * voxel_m
    if len(heights_m) < 5:
        return None

    def columns(out_voxels: float) -> States:
        xy = footprints.to_map(box, _RING * (half_m + out_voxels * voxel_m))
        points = np.column_stack([xy.repeat(len(heights_m), axis=0), np.tile(heights_m, len(xy))])
        return np.asarray(grid.at(points).reshape(_BEARINGS, -1))

    reach_m = footprints.radius_m(box) + 2 * max(_RING_VOXELS) * voxel_m
    grid = surfaces.grid((*box.xy - reach_m, heights_m[0]), (*box.xy + reach_m, heights_m[-1]))
    states = np.stack([columns(each) for each in _RING_VOXELS])
    read = states[..., :-3] == OCCUPIED
    tops = (read & (states[..., 1:-2] != OCCUPIED) & (states[..., 2:-1] == FREE)).any(axis=0)
    # A surface at the boundary of two layers has readings in both.
    near = tops | np.pad(tops, ((0, 0), (1, 0)))[:, :-1]
    read_lower = np.pad((columns(-0.5) == OCCUPIED).any(axis=0).cumsum(), (2, 0))[: tops.shape[1]] > 0
    is_across = (tops & np.roll(near, _BEARINGS // 2, axis=0)).any(axis=0) & ~read_lower
    is_at_foot = np.abs(heights_m[:-3] - box.bottom_m) <= 1.5 * voxel_m
    levels = np.flatnonzero(is_across | (is_at_foot & tops.any(axis=0) & (near.mean(axis=0) >= _LEDGE_SHARE)))
    if not len(levels):
        return None
    first = max(levels[-1] - 1, 0)
    weights = read[..., first : levels[-1] + 1].sum(axis=(0, 1))
    return float(np.average(heights_m[first : levels[-1] + 1], weights=weights))
