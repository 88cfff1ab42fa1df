"""Which voxels of the surface map are a body's, and the box that holds them. A fitted box may fall short."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Points, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.mapping.surface_map import OCCUPIED, SurfaceMap

OWN_VOXELS = 0.7
"""A voxel whose centre is this many voxels outside a box may be on its surface."""
FARTHEST_M = 0.05
"""What hangs together with a body and goes on farther than this from its box is something else."""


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
