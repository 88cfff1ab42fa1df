"""Where things are, from the directions in which a moving camera saw them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Pose, Vec3, vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import PixelBox

MAX_BEARINGS = 96
"""Every pair is tried against all of them."""
MIN_BEARINGS = 3  # Any two rays nearly meet.
MIN_PARALLAX_DEG = 12.0  # Less places more things, with a range that means little.
MIN_RANGE_M, MAX_RANGE_M = 0.15, 12.0
MAX_ERROR_SHARE = 0.8  # Of the range. An estimate that is less sure says no more than its bearing.

_POSE_ERROR_RAD = math.radians(1.5)
_CENTER_ERROR = 0.4  # How far a box's centre may be from the thing's, as a share of the box's radius.
_SIZE_RATIO = 1.6  # The sizes that two views give one thing differ by less.


@dataclass(frozen=True)
class Bearing:
    """The ray to something in one picture, in the map frame."""

    frame: int
    origin: Floats
    direction: Floats
    radius_rad: float

    @classmethod
    def of(cls, frame: int, map_from_camera: Pose, intrinsics: Intrinsics, box: PixelBox) -> "Bearing":
        """`box` is in fractions of the picture."""
        columns = np.array(box[::2]) * intrinsics.width - 0.5
        rows = np.array(box[1::2]) * intrinsics.height - 0.5
        first, second = _unit(intrinsics.unproject(columns, rows, np.ones(2)))
        direction = map_from_camera[:3, :3] @ _unit(first + second)
        return cls(frame, map_from_camera[:3, 3], direction, math.acos(min(1.0, float(first @ second))) / 2)


@dataclass(frozen=True)
class Estimate:
    position: Vec3
    error_m: float
    bearings: list[int]
    """The places of those that agree on it."""


def triangulate(bearings: Sequence[Bearing]) -> Iterator[Estimate]:
    """One estimate for each still thing that enough of the first `MAX_BEARINGS` agree on, best first."""
    left = list(range(min(len(bearings), MAX_BEARINGS)))
    while len(left) >= MIN_BEARINGS:
        rays = _Rays([bearings[place] for place in left])
        if len(inliers := rays.largest_consensus()) < MIN_BEARINGS:
            return
        position, error_m = rays.intersection(inliers)
        agreeing = [left[inlier] for inlier in inliers.tolist()]
        nearest_m = min(math.dist(position, bearings[place].origin) for place in agreeing)
        if error_m < MAX_ERROR_SHARE * nearest_m:
            yield Estimate(vec3(position), error_m, agreeing)
        left = [place for place in left if place not in agreeing]


class _Rays:
    def __init__(self, bearings: Sequence[Bearing]) -> None:
        self._frames = np.array([bearing.frame for bearing in bearings])
        self._origins = np.array([bearing.origin for bearing in bearings])
        self._directions = np.array([bearing.direction for bearing in bearings])
        self._radii_rad = np.array([bearing.radius_rad for bearing in bearings])
        self._errors_rad = _POSE_ERROR_RAD + _CENTER_ERROR * self._radii_rad

    def largest_consensus(self) -> Ints:
        """Among a room's like chairs, rays to different ones cross too, but seldom agree on a size."""
        first, second = np.triu_indices(len(self._frames), 1)
        cosines = (self._directions[first] * self._directions[second]).sum(axis=1)
        wide = np.abs(cosines) < math.cos(math.radians(MIN_PARALLAX_DEG))
        if not wide.any():
            return np.zeros(0, np.int64)
        first, second = first[wide], second[wide]
        offsets = self._closest_points(first, second, cosines[wide])[:, None] - self._origins
        ranges_m = np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        residuals = (
            np.arccos(((offsets * self._directions).sum(axis=2) / ranges_m).clip(-1, 1)) / self._errors_rad
        )
        pairs, log_sizes = np.arange(len(first)), np.log(ranges_m * np.maximum(self._radii_rad, 1e-6))
        size_gaps = np.abs(log_sizes - (log_sizes[pairs, first] + log_sizes[pairs, second])[:, None] / 2)
        agrees = (residuals < 1) & (size_gaps < math.log(_SIZE_RATIO))
        agrees &= (ranges_m > MIN_RANGE_M) & (ranges_m < MAX_RANGE_M)
        support = (
            np.where(agrees, 1 - residuals**2, 0) * (agrees[pairs, first] & agrees[pairs, second])[:, None]
        )
        # A picture shows one thing once.
        by_frame = [support[:, self._frames == frame].max(axis=1) for frame in np.unique(self._frames)]
        best = support[np.sum(by_frame, axis=0).argmax()]
        ranked = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
        return np.sort(ranked[np.unique(self._frames[ranked], return_index=True)[1]])

    def intersection(self, rays: Ints) -> tuple[Floats, float]:
        """Least squares. Neighbouring views share their errors, so more of them earn no smaller `error_m`."""
        origins, directions = self._origins[rays], self._directions[rays]
        across = np.eye(3) - directions[:, :, None] * directions[:, None]
        weights = np.ones(len(rays))
        for _ in range(2):
            information = np.einsum("n,nij->ij", weights, across)
            position = np.linalg.solve(information, np.einsum("n,nij,nj->i", weights, across, origins))
            weights = (np.linalg.norm(position - origins, axis=1) * self._errors_rad[rays]) ** -2
        return position, math.sqrt(len(rays) / MIN_BEARINGS / np.linalg.eigvalsh(information)[0])

    def _closest_points(self, first: Ints, second: Ints, cosines: Floats) -> Floats:
        baselines = self._origins[second] - self._origins[first]
        along_first, along_second = (
            (baselines * self._directions[rays]).sum(axis=1) for rays in (first, second)
        )
        range_first = (along_first - cosines * along_second) / (1 - cosines**2)
        range_second = cosines * range_first - along_second
        ends = (
            range_first[:, None] * self._directions[first] + range_second[:, None] * self._directions[second]
        )
        points: Floats = (self._origins[first] + self._origins[second] + ends) / 2
        return points


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit
