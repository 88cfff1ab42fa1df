"""Finds the large planes in a relief, from a few thousand samples of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_service.perception.geometric.images import dilated, masked_mean

LEAST_SHARE = 0.012
"""Of the picture. A smaller plane is not looked for."""
_FLAT_M = 0.005
"""Within this of a plane, or within its noise, a pixel lies in it."""
_FACING = math.cos(math.radians(30))
_HYPOTHESES, _VOTERS, _LEAST_VOTES, _MOST_PLANES = 96, 1500, 6, 10
_WARP_WINDOW = 21
"""In samples: wider than a thing that lies on a surface, and narrower than a depth camera's warp."""
_ROUGHEST = 3.0


@dataclass(frozen=True)
class Samples:
    """Vectors have x, y and z on their first axis, in the camera's frame."""

    points: Floats
    normals: Floats
    noise_m: Floats


@dataclass(frozen=True)
class Plane:
    normal: Floats
    """Towards the camera."""
    offset_m: float
    """The camera's distance from it."""
    roughness: float
    """How far its points stray from it, as a multiple of the depth noise."""

    def rise_m(self, points: Floats) -> Floats:
        return along(self.normal, points) + np.float32(self.offset_m)

    def faces(self, normals: Floats) -> Mask:
        return along(self.normal, normals) > _FACING

    def tolerance_m(self, noise_m: Floats) -> Floats:
        return np.asarray(np.maximum(_FLAT_M, noise_m * np.float32(3.5 * self.roughness)))

    def holds(self, samples: Samples, warp_m: Floats | float = 0.0) -> Mask:
        near = np.abs(self.rise_m(samples.points) - warp_m) < 0.75 * self.tolerance_m(samples.noise_m)
        return np.asarray(near & self.faces(samples.normals) & (samples.points[2] > 0))


def along(direction: Floats, vectors: Floats) -> Floats:
    return (direction @ vectors.reshape(3, -1)).reshape(vectors.shape[1:])


def find_planes(samples: Samples) -> Iterator[tuple[Plane, Mask]]:
    """The largest first, each with the samples in it. Every hypothesis is one sample and its normal."""
    free = samples.points[2] > 0
    rows, columns = (each[:: 1 + len(each) // _VOTERS] for each in free.nonzero())
    few = Samples(*(each[..., rows, columns] for each in (samples.points, samples.normals, samples.noise_m)))
    seeds, normals = (each[:, :: 1 + len(rows) // _HYPOTHESES].T for each in (few.points, few.normals))
    gaps_m = np.abs(normals @ few.points - np.einsum("ij,ij->i", normals, seeds)[:, None])
    is_near = gaps_m < 0.01 * few.points[2] + 3 * few.noise_m
    votes = (is_near & (normals @ few.normals > _FACING)).astype(np.float32)
    for _ in range(_MOST_PLANES):
        voting = free[rows, columns]
        counts = votes @ voting.astype(np.float32)
        if counts.max(initial=0) < max(_LEAST_VOTES, LEAST_SHARE * len(rows)):
            return
        inliers = voting & (votes[counts.argmax()] > 0)
        votes[counts.argmax()] = 0
        for _ in range(3):
            plane = _fitted(few.points.compress(inliers, axis=1), few.noise_m[inliers])
            if np.count_nonzero(inliers := voting & plane.holds(few)) < _LEAST_VOTES:
                break
        if (members := free & plane.holds(samples)).mean() > LEAST_SHARE:
            free = free & ~members
            yield plane, members


def followed(plane: Plane, members: Mask, samples: Samples) -> tuple[Plane, Mask, Floats]:
    """A plane, followed as far as depth warps it gently; its members then; and the warp at each sample."""
    rise_m = plane.rise_m(samples.points)
    for _ in range(3):
        warp_m = masked_mean(rise_m, members, _WARP_WINDOW)
        plane = replace(plane, roughness=_spread((rise_m - warp_m)[members] / samples.noise_m[members]))
        members = members | (dilated(members, _WARP_WINDOW // 2) & plane.holds(samples, warp_m))
    return plane, members, masked_mean(rise_m, members, _WARP_WINDOW)


def _fitted(points: Floats, noise_m: Floats) -> Plane:
    design = (points / noise_m).astype(np.float64)
    solution = np.linalg.lstsq(design @ design.T, design @ (1 / noise_m), rcond=None)[0]
    length = float(np.linalg.norm(solution))
    errors = (solution @ design - 1 / noise_m) / length
    return Plane((-solution / length).astype(np.float32), 1 / length, _spread(errors))


def _spread(errors: Floats) -> float:
    """A robust standard deviation."""
    return min(_ROUGHEST, 1.48 * float(np.partition(np.abs(errors), len(errors) // 2)[len(errors) // 2]))
