"""Objects as evidence of where one map lies in another. They serve with no depth, or little shape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points, Pose
from chronostream_memory.geometry.poses import level_pose, transform
from chronostream_memory.graph.appearance import color_gap
from chronostream_memory.graph.model import NAMELESS, Object

MAX_SOURCES, MAX_TARGETS = 40, 200
"""The largest objects on each side are used."""
MAX_PAIRINGS = 300
"""The rarest pairings of like objects seed the search, whose cost grows with the square of this."""
MAX_SEEDS = 400
SAME_COLOR, OTHER_COLOR = 0.25, 0.3
"""In units of `color_gap`."""
MIN_OBSERVED = 0.6
"""A thing that gives less depth than this has no sure size, and may lie in free space while it is there."""
SIZE_RATIO, CLOSE_SIZE_RATIO = 1.6, 1.3
"""Of two views of one thing, neither's box is so much larger than the other's."""


@dataclass(frozen=True)
class Landmarks:
    """Two sets of objects, and which of the source's could be which of the target's."""

    source: Sequence[Object]
    target: Sequence[Object]
    tolerance_m: Floats
    """How far apart two centres may be, if they are one thing's."""
    same_size: Mask
    alike: Mask
    recolored: Mask
    """Well seen, and of one kind and size, but not of one colour."""

    @classmethod
    def of(cls, source: Sequence[Object], target: Sequence[Object], voxel_m: float) -> "Landmarks":
        source, target = _largest(source, MAX_SOURCES), _largest(target, MAX_TARGETS)

        def table(of: Callable[[Object, Object], float]) -> Floats:
            return np.array([of(a, b) for a in source for b in target], float).reshape(
                len(source), len(target)
            )

        own, other = (np.array([thing.box.radius_m for thing in each]) + 1e-3 for each in (source, target))
        ratios = np.exp(np.abs(np.log(np.divide.outer(own, other))))
        gaps = table(lambda a, b: color_gap(a.rgb, b.rgb))
        kin = table(lambda a, b: a.label == b.label or NAMELESS in (a.label, b.label)) > 0
        seen = table(lambda a, b: min(a.observed, b.observed)) >= MIN_OBSERVED
        # A nameless thing's colour is that of whichever part of a thing was taken for it.
        other_color = table(lambda a, b: OTHER_COLOR * (2 if NAMELESS in (a.label, b.label) else 1))
        return cls(
            source,
            target,
            tolerance_m=2 * voxel_m + 0.3 * np.minimum.outer(own, other),
            same_size=ratios < SIZE_RATIO,
            alike=(ratios < SIZE_RATIO) & kin & (gaps < SAME_COLOR),
            recolored=(ratios < CLOSE_SIZE_RATIO) & kin & seen & (gaps > other_color),
        )

    def coincide(self, target_from_source: Pose) -> Mask:
        """Which pairs this pose lays on each other, whatever they look like."""
        offsets = transform(target_from_source, centers(self.source))[:, None] - centers(self.target)
        return np.asarray(self.same_size & (np.linalg.norm(offsets, axis=2) < self.tolerance_m))

    def search(self, count: int) -> list[Pose]:
        """The poses that lay the most objects on their like, and at least three. Two pairings fix a pose."""
        pairings = np.argwhere(self.alike)
        rarest = np.argsort(self.alike.sum(axis=1)[pairings[:, 0]], kind="stable")[:MAX_PAIRINGS]
        own, other = pairings[rarest].T
        here, there = centers(self.source)[own], centers(self.target)[other]
        tolerance_m = self.tolerance_m[own, other]
        spans = [points[:, None] - points for points in (here, there)]
        lengths = [np.hypot(span[..., 0], span[..., 1]) for span in spans]
        misses_m = np.hypot(lengths[0] - lengths[1], spans[0][..., 2] - spans[1][..., 2])
        slack_m = np.maximum.outer(tolerance_m, tolerance_m)
        consistent = (misses_m < slack_m) & (lengths[0] > 2 * slack_m)
        seeds = np.argwhere(np.triu(consistent))
        seeds = seeds[np.argsort(-consistent.sum(axis=1)[seeds].min(axis=1), kind="stable")[:MAX_SEEDS]]
        found: list[Ints] = []
        explained = np.zeros(consistent.shape, bool)
        for seed in seeds:
            if not explained[tuple(seed)]:
                residuals_m = np.linalg.norm(
                    transform(_fitted(here[seed], there[seed]), here) - there, axis=1
                )
                inliers = np.flatnonzero(residuals_m < tolerance_m)
                if len(set(own[inliers].tolist())) >= 3:
                    explained[np.ix_(inliers, inliers)] = True
                    found.append(inliers)
        return [_fitted(here[each], there[each]) for each in sorted(found, key=len, reverse=True)[:count]]


def centers(things: Sequence[Object]) -> Points:
    return np.array([thing.box.center for thing in things]).reshape(-1, 3)


def _largest(things: Sequence[Object], count: int) -> list[Object]:
    return sorted(things, key=lambda thing: -thing.box.radius_m)[:count]


def _fitted(here: Points, there: Points) -> Pose:
    """The yaw and shift that bring the first points nearest to the second."""
    pivot, goal = here.mean(axis=0), there.mean(axis=0)
    (xx, xy), (yx, yy) = (here - pivot)[:, :2].T @ (there - goal)[:, :2]
    return level_pose(goal - pivot, math.atan2(xy - yx, xx + yy), pivot)
