"""Part of the surface map as oriented points, which is what registration works on."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, Grid, SurfaceMap
from chronostream_memory.mapping.tiles import States

SPACING_VOXELS = 2
COARSE_VOXELS = 4
MIN_POINTS = 60
PROBES_VOXELS = np.arange(-2.0, 3.0)[:, None, None]
"""Along a surfel's normal."""

_NEIGHBOURS = 12
_FLAT_VOXELS = 0.55
_OVERHEAD_VOXELS = np.arange(4.0, 29.0, 4.0)
_SIDE_PROBES_VOXELS = np.array([1.5, 2.5, 4.0])


@dataclass(frozen=True, eq=False)
class Surfels:
    points: Points
    normals: Floats
    """Towards the side from which each surface was seen."""
    rgb: Floats
    """NaN where no colour was seen."""
    flat: Mask
    """Whether its neighbours lie in a plane. A sensor's smears and flying pixels do not."""
    grid: Grid

    @classmethod
    def of(cls, surfaces: SurfaceMap, center: Floats, reach_m: Floats) -> "Surfels | None":
        """What lies within `reach_m` of `center` along each axis. None if it is too little to register."""
        points, rgb = surfaces.measured(center - reach_m, center + reach_m)
        near = (np.abs(points - center) < reach_m).all(axis=1)
        if np.count_nonzero(near) < MIN_POINTS * SPACING_VOXELS**3:
            return None
        voxel_m = surfaces.voxel_m
        points, rgb = _thinned(points[near], rgb[near], SPACING_VOXELS * voxel_m)
        # The camera's own path is free space too, and may lie outside the box of what it saw.
        low, high = np.minimum(points.min(axis=0), center), np.maximum(points.max(axis=0), center)
        grid = surfaces.grid(low - 4 * voxel_m, high + 4 * voxel_m)
        distances_m, neighbours = KDTree(points, balanced_tree=False).query(points, _NEIGHBOURS)
        patches = points[neighbours]
        patches -= patches.mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches / _NEIGHBOURS)
        normals, spacings = axes[:, :, 0], distances_m / (SPACING_VOXELS * voxel_m)
        flat = (variances[:, 0] < (_FLAT_VOXELS * voxel_m) ** 2) & (spacings[:, 8] < 2)
        probes = normals * _SIDE_PROBES_VOXELS[:, None, None] * voxel_m
        side = (grid.at(points + probes) == FREE).sum(axis=0) - (grid.at(points - probes) == FREE).sum(axis=0)
        # A thin thing has free space on both sides. Taking it to face up suits table tops.
        normals *= np.where(side == 0, np.copysign(1, normals[:, 2]), np.sign(side))[:, None]
        if np.count_nonzero(kept := spacings[:, 5] < 2.5) < MIN_POINTS:
            return None
        return cls(points[kept], normals[kept], rgb[kept], flat[kept], grid)

    @property
    def voxel_m(self) -> float:
        return self.grid.voxel_m

    @functools.cached_property
    def center(self) -> Floats:
        return np.asarray((self.points.min(axis=0) + self.points.max(axis=0)) / 2)

    @functools.cached_property
    def upright(self) -> Mask:
        return np.abs(self.normals[:, 2]) < 0.5

    @functools.cached_property
    def floor_z_m(self) -> float:
        """The height of the lowest large level surface, or else of the lowest point."""
        heights_m = self.points[self.normals[:, 2] > 0.9, 2]
        return float(np.quantile(heights_m, 0.1) if len(heights_m) >= MIN_POINTS else self.points[:, 2].min())

    @functools.cached_property
    def raised(self) -> Mask:
        """Floors are alike everywhere, so only the rest can tell one place from another."""
        return self.points[:, 2] > self.floor_z_m + 2.5 * self.voxel_m

    @functools.cached_property
    def furnishing(self) -> Mask:
        """What has free space over it, as no wall has. Rooms with like walls differ in this."""
        within = self.points - 1.5 * self.voxel_m * self.normals
        overhead = within + _OVERHEAD_VOXELS[:, None, None] * (0, 0, self.voxel_m)
        return np.asarray(self.raised & ((self.grid.at(overhead) == FREE).sum(axis=0) >= 3))

    @functools.cached_property
    def clear(self) -> Points:
        """A coarse lattice of the places that are free, and well away from any surface."""
        middle = COARSE_VOXELS // 2
        free = self.grid.states[middle::COARSE_VOXELS, middle::COARSE_VOXELS, middle::COARSE_VOXELS] == FREE
        solid = np.zeros(np.add(free.shape, 1), bool)
        solid[tuple((self.grid.cells(self.points) // COARSE_VOXELS).T)] = True
        solid = ndimage.maximum_filter(solid, (3, 3, 1))[:-1, :-1, :-1]
        return self.grid.centers(np.argwhere(free & ~solid) * COARSE_VOXELS + middle - 0.5)

    def partners(self, points: Points, normals: Floats, within_m: float) -> tuple[Ints, Ints]:
        """Which oriented points have a nearest point here that lies much as they do, and which that is."""
        distances_m, nearest = self._tree.query(points, distance_upper_bound=within_m)
        paired = np.flatnonzero(distances_m < within_m)
        paired = paired[np.abs(np.einsum("ij,ij->i", normals[paired], self.normals[nearest[paired]])) > 0.7]
        return paired, nearest[paired]

    def colors_near(self, points: Points, count: int) -> Floats:
        """N×count×3."""
        return np.asarray(self.rgb[self._tree.query(points, count)[1]])

    def sees_through(self, points: Points, normals: Floats) -> Mask:
        return lie_in_free_space(self.grid.at(points + normals * PROBES_VOXELS * self.voxel_m))

    @functools.cached_property
    def _tree(self) -> Any:
        return KDTree(self.points, balanced_tree=False)


def lie_in_free_space(states: States) -> Mask:
    """From the states at `PROBES_VOXELS`: each is seen through, with no surface just before or behind it."""
    return np.asarray((states[:3] == FREE).all(axis=0) & (states != OCCUPIED).all(axis=0))


def _thinned(points: Points, rgb: Floats, spacing_m: float) -> tuple[Points, Floats]:
    """The mean place and colour of the points in each cube of a lattice."""
    cells = np.floor(points / spacing_m).astype(np.int64)
    cells -= cells.min(axis=0)
    _, cube = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)

    def sums(values: Floats) -> Floats:
        return np.column_stack([np.bincount(cube, column) for column in values.T])

    colored = np.bincount(cube, ~np.isnan(rgb[:, 0]))
    mean_rgb = sums(np.nan_to_num(rgb)) / np.where(colored > 0, colored, np.nan)[:, None]
    return sums(points) / np.bincount(cube)[:, None], mean_rgb
