"""Whether one frame, where its pose puts it, shows what the map holds there. Areas are in surfels."""

from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Points
from chronostream_memory.geometry.depth_test import AGREES, FLUSH, THROUGH
from chronostream_memory.geometry.surfaces import as_surface
from chronostream_memory.mapping.surface_map import SurfaceMap
from chronostream_memory.mapping.surfels import PROBES_VOXELS, SPACING_VOXELS, lie_in_free_space
from chronostream_memory.mapping.tiles import OCCUPIED
from chronostream_memory.mapping.verification import Tally
from chronostream_memory.tracking.depth_view import DepthView

SAMPLES = 900
MIN_OVERLAP = 40
BROAD_OVERLAP = 120
"""Less than this, and two strange rooms may share it by chance."""
MIN_CONSTRAINT = 20
AGREEING, STRAINED = 0.1, 0.2
"""Shares of the area that both know, at which they conflict."""

_MAX_SLANT = 4.0
_MARGINS = 1.5
_THICKNESS_VOXELS = 1.5


@dataclass(frozen=True)
class Consistency:
    seen: Tally
    """Of the frame's surfaces: on the map's, and in its free space."""
    remembered: Tally
    """Of the map's upright surfaces: seen again, and seen through."""
    constrained: bool
    """Whether what agrees would resist a slide in any direction."""

    @property
    def overlaps(self) -> bool:
        return max(each.agree + each.conflict for each in (self.seen, self.remembered)) >= MIN_OVERLAP

    @property
    def conflict(self) -> float:
        return max(self.seen.share(MIN_OVERLAP), self.remembered.share(MIN_OVERLAP))

    @property
    def strained(self) -> bool:
        return self.conflict > STRAINED

    @property
    def confirms(self) -> bool:
        return self.constrained and self.fits

    @property
    def fits(self) -> bool:
        return self.seen.agree >= MIN_OVERLAP and self.conflict < AGREEING

    @property
    def fits_broadly(self) -> bool:
        return self.fits and self.seen.agree >= BROAD_OVERLAP


@dataclass(frozen=True)
class Patches:
    """A view, as small pieces of surface."""

    view: DepthView
    points: Points
    normals: Floats
    areas: Floats
    exact_poses: bool
    """One floor is like another, so a level surface agrees with the map only where poses do not drift."""

    @classmethod
    def of(cls, view: DepthView, voxel_m: float, exact_poses: bool) -> "Patches":
        coarse = DepthView.recalled(view.coarse(SAMPLES), view)
        points, depths = coarse.lift_all()
        corner, right, below = points[:-1, :-1], points[:-1, 1:], points[1:, :-1]
        normals = np.cross(below - corner, right - corner)
        areas_m2 = np.linalg.norm(normals, axis=2)
        facing_m2 = depths[:-1, :-1] ** 2 / (coarse.intrinsics.fx * coarse.intrinsics.fy)
        smooth = (
            (depths[:-1, 1:] > 0)
            & (depths[1:, :-1] > 0)
            & (areas_m2 > 0)
            & (areas_m2 < _MAX_SLANT * facing_m2)
        )
        areas = areas_m2[smooth] / (SPACING_VOXELS * voxel_m) ** 2
        return cls(view, corner[smooth], normals[smooth] / areas_m2[smooth, None], areas, exact_poses)

    def compare(self, surfaces: SurfaceMap) -> Consistency:
        points, normals, voxel_m = self.points, self.normals, surfaces.voxel_m
        states = surfaces.states(points + normals * PROBES_VOXELS * voxel_m).reshape(len(PROBES_VOXELS), -1)
        upright = np.abs(normals[:, 2]) < 0.5
        agree = self.areas * ((states == OCCUPIED).any(axis=0) & (upright | self.exact_poses))
        seen = Tally(float(agree.sum()), float(self.areas @ lie_in_free_space(states)))
        constraint = float(np.linalg.eigvalsh((normals[:, :2].T * agree) @ normals[:, :2])[0])

        reach = np.concatenate([points, [self.view.position]])
        walls = surfaces.walls(reach.min(axis=0), reach.max(axis=0))
        classes = self.view.widened(_MARGINS).test(as_surface(walls)).classes if len(walls) else np.zeros(0)
        again = np.isin(classes, (AGREES, FLUSH)).sum() / _THICKNESS_VOXELS + agree @ ~upright
        remembered = Tally(float(again), float((classes == THROUGH).sum() / _THICKNESS_VOXELS))
        return Consistency(seen, remembered, self.exact_poses or constraint >= MIN_CONSTRAINT)
