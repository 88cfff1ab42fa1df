"""Whether two local maps, laid on each other, are of one place. A wrong alignment is far worse than none.

How much of them fits says little, since any corner fits any other. So a match must be well constrained, and
rest on furniture or objects; and free space, colour and objects can each refute it. Areas are counts of
surfels, each 1 dm² in a room.
"""

from dataclasses import dataclass, field

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.mapping.landmarks import Landmarks, centers
from chronostream_memory.mapping.registration import jacobian
from chronostream_memory.mapping.surfels import Surfels

MIN_CONSTRAINT = 30
"""The area that must resist a slide in the least constrained direction."""
MIN_FURNISHING = 150
MIN_OBJECTS = 4
"""So many matched objects identify a place by themselves."""
MAX_CONFLICT = 0.15
"""Of the flat surfaces that both saw, the share that one may have seen through."""
MAX_FURNISHING_CONFLICT = 0.3
EXCUSE_AN_OBJECT = 0.045
"""One bed can be half of a room's furnishing, so each object in its place allows this much more."""
MAX_RECOLORED = 0.3
"""Of the shared surfaces that are vivid in either, the share that may differ in colour."""
MAX_OBJECT_CONFLICT = 0.3
"""A fifth of a home's things may have changed, and perception errs too."""

_ON_SURFACE_VOXELS = 2.2
_ROUGH_WEIGHT = 0.3
_VIVID, _MIN_VIVID = 0.35, 80
_NEAR_VOXELS = 40


@dataclass
class Tally:
    agree: float = 0.0
    conflict: float = 0.0

    def share(self, benefit: float) -> float:
        """Of conflicts, with so many agreements taken on trust: a little evidence refutes nothing."""
        return self.conflict / (self.agree + self.conflict + benefit)


@dataclass
class Evidence:
    target_from_source: Pose
    surfaces: Tally = field(default_factory=Tally)
    furnishing: Tally = field(default_factory=Tally)
    colors: Tally = field(default_factory=Tally)
    objects: Tally = field(default_factory=Tally)
    information: Floats = field(default_factory=lambda: np.zeros((4, 4)))
    """How firmly the shared surfaces hold x, y, z and a yaw about `pivot`."""
    pivot: Floats = field(default_factory=lambda: np.zeros(3))
    """In the target's frame."""
    excuse: float = 0.0
    """How much more of the furnishing may conflict, for a reason that the caller knows."""

    @property
    def score(self) -> float:
        tallies = (self.surfaces, 1), (self.furnishing, 1), (self.colors, 1), (self.objects, 50)
        return sum(weight * (tally.agree - 2 * tally.conflict) for tally, weight in tallies)

    @property
    def constrained(self) -> bool:
        by_shape = np.linalg.eigvalsh(self.information[:2, :2])[0] >= MIN_CONSTRAINT
        return bool(by_shape or self.objects.agree >= MIN_OBJECTS - 1)

    @property
    def distinctive(self) -> bool:
        by_shape = self.constrained and self.furnishing.agree >= MIN_FURNISHING
        return by_shape or self.objects.agree >= MIN_OBJECTS

    @property
    def refuted(self) -> bool:
        excuse = self.excuse + EXCUSE_AN_OBJECT * max(0.0, self.objects.agree - 2)
        return (
            self.surfaces.share(50) > MAX_CONFLICT
            or self.furnishing.share(30) > min(MAX_FURNISHING_CONFLICT + excuse, 2 * MAX_FURNISHING_CONFLICT)
            or self.colors.share(_MIN_VIVID) > MAX_RECOLORED
            or self.objects.share(1) > MAX_OBJECT_CONFLICT
        )


def weigh(
    source: Surfels | None,
    target: Surfels | None,
    landmarks: Landmarks,
    target_from_source: Pose,
    voxel_m: float,
) -> Evidence:
    evidence = Evidence(target_from_source)
    if source and target:
        _weigh_agreement(evidence, source, target)
        _weigh_free_space(evidence, source, target, target_from_source)
        _weigh_free_space(evidence, target, source, invert(target_from_source))
    coincide = landmarks.coincide(target_from_source)
    matched = (coincide & landmarks.alike).any(axis=1)
    # A thing of the same kind in the same place, in another colour, is the mark of a room's look-alike.
    conflict = (coincide & landmarks.recolored).any(axis=1) & ~matched
    if not (source and target):  # With no free space to go by, a thing among the other's should be known.
        offsets = transform(target_from_source, centers(landmarks.source))[:, None] - centers(
            landmarks.target
        )
        conflict |= ~matched & (np.linalg.norm(offsets, axis=2) < _NEAR_VOXELS * voxel_m).any(axis=1)
    evidence.objects = Tally(float(matched.sum()), float(conflict.sum()))
    return evidence


def _weigh_agreement(evidence: Evidence, source: Surfels, target: Surfels) -> None:
    pose = evidence.target_from_source
    points, normals = transform(pose, source.points), source.normals @ pose[:3, :3].T
    paired, partners = target.partners(points, normals, _ON_SURFACE_VOXELS * source.voxel_m)
    if not len(paired):
        return
    weights = np.where(source.flat[paired], 1.0, _ROUGH_WEIGHT)
    evidence.pivot = points[paired].mean(axis=0)
    # One side's normal times the other's, so that their noise does not pass for constraint.
    signs = np.sign(np.einsum("ij,ij->i", normals[paired], target.normals[partners]))
    own, other = (
        jacobian(points[paired], each, evidence.pivot) for each in (normals[paired], target.normals[partners])
    )
    information = (own.T * weights * signs) @ other
    evidence.information = (information + information.T) / 2
    evidence.surfaces.agree = float((source.flat & source.raised)[paired].sum())
    evidence.furnishing.agree = float(weights @ source.furnishing[paired])
    raised = paired[source.raised[paired]]
    evidence.colors = _compare_colors(source.rgb[raised], target.colors_near(points[raised], 6))


def _weigh_free_space(evidence: Evidence, own: Surfels, other: Surfels, other_from_own: Pose) -> None:
    raised = np.flatnonzero(own.raised)
    points, normals = (
        transform(other_from_own, own.points[raised]),
        own.normals[raised] @ other_from_own[:3, :3].T,
    )
    through = raised[other.sees_through(points, normals)]
    evidence.surfaces.conflict += float(own.flat[through].sum())
    evidence.furnishing.conflict += float(
        np.where(own.flat[through], 1.0, _ROUGH_WEIGHT) @ own.furnishing[through]
    )


def _compare_colors(own: Floats, nearby: Floats) -> Tally:
    """By tint, less each side's usual tint, so that neither exposure nor white balance counts.

    A colour is the mean over a block of voxels, so the nearest of several neighbours' is taken.
    """
    known = ~np.isnan(own[:, 0] + nearby[:, 0, 0])
    if not known.any():
        return Tally()
    first, second = (np.log(rgb[known] + 0.1) for rgb in (own[:, None], nearby))
    first, second = (tint - tint.mean(axis=2, keepdims=True) for tint in (first, second))
    first, second = (tint - np.median(tint[:, 0], axis=0) for tint in (first, second))
    strength = np.maximum(*(np.linalg.norm(tint[:, 0], axis=1) for tint in (first, second)))
    differs = np.nanmin(np.linalg.norm(first - second, axis=2), axis=1) > 0.8 * strength
    vivid = strength > _VIVID
    return Tally(float((vivid & ~differs).sum()), float((vivid & differs).sum()))
