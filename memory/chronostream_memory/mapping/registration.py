"""Finding the yaw and shift that lay one set of surfels on another: a coarse search, then point-to-plane ICP.

Gravity is known, so a pose has four degrees of freedom. Lengths are in voxels, which lets one set of numbers
serve a room and a table top.
"""

import math

import cv2
import numpy as np
from scipy import fft, ndimage

from chronostream_memory.geometry.arrays import Floats, Ints, Points, Pose
from chronostream_memory.geometry.poses import level_pose, make_pose, transform
from chronostream_memory.mapping.surfels import COARSE_VOXELS, Surfels

YAWS, HEIGHTS, SHIFTS = 8, 2, 2
"""How many of each are tried. More find a place from less overlap, and cost time."""
BAND_VOXELS, BANDS = 8, 6
"""The search compares this many slices, each so thick, from the lowest surface up."""
CONFLICT_WEIGHT = 1.5
"""What a surface in the other's free space costs, against the 1 that a shared surface gains."""
ICP_GATES_VOXELS = (7.0, 5.0, 4.0, 3.0, 2.5, 2.0, 2.0)
ICP_POINTS = 700

_YAW_BINS = 180


def search(source: Surfels, target: Surfels, count: int) -> list[Pose]:
    """Rough poses of the source in the target's frame, best first.

    Level surfaces give the height and upright ones the yaw. For each pair of those, slices of the two sets
    are correlated over every shift at once.
    """
    cell_m, band_m = COARSE_VOXELS * source.voxel_m, BAND_VOXELS * source.voxel_m
    reach_m = float(np.linalg.norm(source.points[:, :2] - source.center[:2], axis=1).max()) + 2 * cell_m
    first = target.points.min(axis=0) - (cell_m, cell_m, 0)
    sides = (np.ptp(target.points[:, :2], axis=0) + reach_m) / cell_m + 3
    shape = fft.next_fast_len(int(sides[0]), real=True), fft.next_fast_len(int(sides[1]), real=True)
    found: list[tuple[float, Pose]] = []
    for rise_m in _rises_m(source, target):
        first[2] = source.floor_z_m + rise_m + 2 * source.voxel_m
        east, north, tops, solid, free = _slices(target, np.eye(4), first, shape, cell_m, band_m)
        # The blur forgives the cell or so that a rough yaw costs.
        wanted = np.stack([east, north, tops, -CONFLICT_WEIGHT * free, -CONFLICT_WEIGHT * solid])
        wanted[:3] = (
            ndimage.correlate1d(ndimage.correlate1d(wanted[:3], [0.4, 1, 0.4], -1), [0.4, 1, 0.4], -2) / 1.8
        )
        spectra = fft.rfft2(wanted).conj()
        for yaw_rad in _yaws_rad(source, target):
            placed = level_pose(np.array([*(first - source.center)[:2], rise_m]), yaw_rad, source.center)
            slices = fft.rfft2(_slices(source, placed, first, shape, cell_m, band_m))
            scores = fft.irfft2((slices * spectra).sum(axis=(0, 1)).conj(), shape)
            peaks = np.argwhere(scores == cv2.dilate(scores, np.ones((7, 7), np.uint8)))
            for peak in peaks[np.argsort(-scores[tuple(peaks.T)], kind="stable")[:SHIFTS]]:
                shift = np.where(peak > np.subtract(shape, reach_m / cell_m / 2), peak - shape, peak)
                found.append((float(scores[tuple(peak)]), make_pose((*shift * cell_m, 0)) @ placed))
    found.sort(key=lambda each: -each[0])
    return [pose for score, pose in found[:count] if score > 0.4 * found[0][0]]


def refine(source: Surfels, target: Surfels, target_from_source: Pose) -> Pose:
    """What the surfaces do not constrain, such as a slide along a corridor, stays as it was given."""
    # Floors are most of any set, and say little.
    upright, level = np.flatnonzero(source.upright), np.flatnonzero(~source.upright)
    some = np.concatenate(
        [upright[:: len(upright) // ICP_POINTS + 1], level[:: 3 * len(level) // ICP_POINTS + 1]]
    )
    pose = target_from_source
    for gate in ICP_GATES_VOXELS:
        points, gate_m = transform(pose, source.points[some]), gate * source.voxel_m
        paired, partners = target.partners(points, source.normals[some] @ pose[:3, :3].T, gate_m)
        if len(paired) < 8:
            break
        points, normals = points[paired], target.normals[partners]
        residuals_m = np.einsum("ij,ij->i", target.points[partners] - points, normals)
        pivot = points.mean(axis=0)
        rows = jacobian(points, normals, pivot)
        weighted = rows.T / (1 + (3 * residuals_m / gate_m) ** 2)
        damping = np.diag([1, 1, 1, (20 * source.voxel_m) ** 2])
        step = np.linalg.solve(weighted @ rows + damping, weighted @ residuals_m)
        pose = level_pose(step[:3], float(step[3]), pivot) @ pose
    return pose


def jacobian(points: Points, normals: Floats, pivot: Floats) -> Floats:
    """How far each point moves along its normal for a shift in x, y and z, and a yaw about `pivot`."""
    arms = points - pivot
    return np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])


def _rises_m(source: Surfels, target: Surfels) -> list[float]:
    """The heights by which the source's floors and table tops meet the target's."""
    heights = [
        surfels.points[surfels.normals[:, 2] > 0.9, 2] / surfels.voxel_m for surfels in (source, target)
    ]
    if not all(map(len, heights)):
        return []
    own, other = (
        np.sqrt(
            ndimage.gaussian_filter1d(np.pad(np.bincount((z - z.min()).astype(int)), 2).astype(float), 0.7)
        )
        for z in heights
    )
    lags = _peaks(np.pad(np.correlate(other, own, "full"), 1), HEIGHTS, 0.75) - len(own)
    return [float(lag + heights[1].min() - heights[0].min()) * source.voxel_m for lag in lags]


def _yaws_rad(source: Surfels, target: Surfels) -> list[float]:
    """The turns by which the source's upright surfaces face as the target's do."""

    def facings(surfels: Surfels) -> Floats:
        x, y, _ = surfels.normals[surfels.upright].T
        counts, _ = np.histogram(np.arctan2(y, x), _YAW_BINS, (-math.pi, math.pi))
        return np.asarray(np.sqrt(ndimage.gaussian_filter1d(counts.astype(float), 1.5, mode="wrap")))

    scores = fft.irfft(fft.rfft(facings(target)) * fft.rfft(facings(source)).conj())
    return [float(turn) * math.tau / _YAW_BINS for turn in _peaks(scores, YAWS, 0.0)]


def _peaks(scores: Floats, count: int, share: float) -> Ints:
    """The highest local maxima that reach a share of the best."""
    peaks = np.flatnonzero(
        (scores == ndimage.maximum_filter1d(scores, 7, mode="wrap")) & (scores > share * scores.max())
    )
    return peaks[np.argsort(-scores[peaks], kind="stable")[:count]]


def _slices(
    surfels: Surfels, pose: Pose, first: Floats, shape: tuple[int, int], cell_m: float, band_m: float
) -> Floats:
    """5×BANDS images: which way surfaces face (x, y and up), where they are, and where free space is."""

    def images(points: Points, *weights: Floats) -> list[Floats]:
        x, y, band = np.floor((transform(pose, points) - first) / (cell_m, cell_m, band_m)).astype(np.int64).T
        # What is under or over every band goes to a spare one.
        cells = (np.where((band < 0) | (band > BANDS), BANDS, band) * shape[0] + x % shape[0]) * shape[
            1
        ] + y % shape[1]
        sums = (np.bincount(cells, each, (BANDS + 1) * math.prod(shape)) for each in weights)
        return [each.astype(np.float32).reshape(-1, *shape)[:BANDS] for each in sums]

    east, north, up = (surfels.normals @ pose[:3, :3].T).T
    east, north, up, count = images(surfels.points, east, north, np.maximum(up, 0), np.ones(len(up)))
    (free,) = images(surfels.clear, np.ones(len(surfels.clear)))
    full = np.maximum(count, 6)
    return np.stack([east / full, north / full, up / full, count / full, np.minimum(free / 2, 1)])
