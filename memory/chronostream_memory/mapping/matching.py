"""Finding where one local map lies in another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.poses import angle_between_deg, transform
from chronostream_memory.graph.model import Object
from chronostream_memory.mapping import registration
from chronostream_memory.mapping.landmarks import Landmarks
from chronostream_memory.mapping.surfels import Surfels
from chronostream_memory.mapping.verification import Evidence, weigh

SHAPE_CANDIDATES, OBJECT_CANDIDATES = 5, 3
SAME_POSE_VOXELS, SAME_POSE_DEG = 5.0, 4.0
RIVAL_SHARE = 0.7
"""Another pose that scores this share of the best makes the place ambiguous."""


@dataclass(frozen=True)
class LocalMap:
    center: Floats
    surfels: Surfels | None
    objects: Sequence[Object]


def candidates(
    source: LocalMap, target: LocalMap, voxel_m: float, guesses: Sequence[Pose] = ()
) -> list[Evidence]:
    """Each pose that shape, objects or a guess suggests, refined and weighed."""
    landmarks = Landmarks.of(source.objects, target.objects, voxel_m)
    poses = [*guesses, *landmarks.search(OBJECT_CANDIDATES)]
    if source.surfels and target.surfels:
        rough = _distinct(
            [*poses, *registration.search(source.surfels, target.surfels, SHAPE_CANDIDATES)],
            source,
            voxel_m / 2,
        )
        poses = [registration.refine(source.surfels, target.surfels, pose) for pose in rough]
    return [
        weigh(source.surfels, target.surfels, landmarks, pose, voxel_m)
        for pose in _distinct(poses, source, voxel_m / 2)
    ]


def as_they_lie(source: LocalMap, target: LocalMap, voxel_m: float) -> Evidence:
    """For two parts of one map."""
    landmarks = Landmarks.of(source.objects, target.objects, voxel_m)
    return weigh(source.surfels, target.surfels, landmarks, np.eye(4), voxel_m)


def sole_best(found: Sequence[Evidence], source: LocalMap, voxel_m: float) -> Evidence | None:
    """The best of those that are not refuted, unless another pose comes near to it."""
    standing = sorted((each for each in found if not each.refuted), key=lambda each: -each.score)
    if not standing:
        return None
    best = standing[0]
    rivals = (each for each in standing[1:] if each.score > RIVAL_SHARE * best.score)
    alone = all(
        same_pose(each.target_from_source, best.target_from_source, source.center, voxel_m) for each in rivals
    )
    return best if alone else None


def same_pose(first: Pose, second: Pose, at: Floats, voxel_m: float) -> bool:
    apart_m = math.dist(*(np.asarray(transform(pose, at)) for pose in (first, second)))
    return apart_m < SAME_POSE_VOXELS * voxel_m and angle_between_deg(first, second) < SAME_POSE_DEG


def _distinct(poses: Sequence[Pose], source: LocalMap, voxel_m: float) -> list[Pose]:
    kept: list[Pose] = []
    for pose in poses:
        if not any(same_pose(pose, other, source.center, voxel_m) for other in kept):
            kept.append(pose)
    return kept
