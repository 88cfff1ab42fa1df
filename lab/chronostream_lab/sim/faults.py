"""What a real sensor does to depth, colour and pose."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import DepthImage, Mask, Pose, RgbImage
from chronostream_memory.geometry.poses import make_pose

BANK_MARGIN = 192
"""A noise bank is this much larger than the picture, and each frame takes a random window of it."""
EDGE_STEP = 0.03
"""Neighbouring pixels lie across an edge if their depths differ by this share."""


@dataclass(frozen=True)
class Faults:
    """The defaults are those of a consumer depth camera, visual-inertial tracking and a fair detector."""

    noise_m: float = 0.0012
    noise_per_m2: float = 0.0019
    """The depth's standard deviation is `noise_m + noise_per_m2 * (z - 0.4) ** 2`."""
    range_m: float = 8.0
    holes: float = 0.02
    """The share of the picture lost in blotches."""
    edge_holes: float = 0.25
    flying_pixels: float = 0.25
    """Of the pixels at a depth edge, the shares that are lost and that float between the two surfaces."""
    color_noise: float = 2.5
    jitter_m: float = 0.0015
    jitter_deg: float = 0.1
    """Standard deviations along and about each axis."""
    missed: float = 0.1
    split: float = 0.05
    mislabelled: float = 0.05
    ragged: float = 0.5
    """Chances for each object in view. A ragged mask is a pixel too large or too small all round."""
    false_per_frame: float = 0.1
    spill: float = 0.0
    spill_px: int = 3
    """The chance that a mask runs over one side of its object, and by how much at most."""
    repeated: float = 0.0
    """The share of the detector's mistakes that last for a spell, as a real one's do while its view holds."""
    track_life_s: float | None = None
    """How long the detector's track ids hold, on average. None: it gives no ids."""
    dark_holes: float = 0.0
    """The share of a black surface that returns no depth."""
    calibration_m: float = 0.0
    calibration_deg: float = 0.0
    depth_scale_error: float = 0.0
    """Errors of this size stay with a sensor for life, in a direction that its seed picks."""

    def with_true_detections(self) -> "Faults":
        return replace(
            self, missed=0.0, split=0.0, mislabelled=0.0, ragged=0.0, false_per_frame=0.0, spill=0.0
        )


REALISTIC = Faults()
HARSH = Faults(
    spill=0.5,
    repeated=0.5,
    track_life_s=6.0,
    dark_holes=0.85,
    calibration_m=0.005,
    calibration_deg=0.35,
    depth_scale_error=0.005,
)
PERFECT = Faults(0.0, 0.0, 60.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0).with_true_detections()


@dataclass(frozen=True)
class Miscalibration:
    true_from_reported: Pose
    depth_scale: float


@cache
def miscalibration(faults: Faults, seed: int) -> Miscalibration:
    rng = np.random.default_rng(seed)
    shift, axis = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    half_turn = np.radians(faults.calibration_deg) / 2 * axis
    pose = make_pose(faults.calibration_m * shift, (*half_turn, 1.0))
    return Miscalibration(pose, 1 + faults.depth_scale_error * float(rng.choice([-1, 1])))


def degrade_depth(
    nearness: NDArray[np.float32], dark: Mask | None, faults: Faults, rng: np.random.Generator
) -> DepthImage:
    """Depth in whole millimetres, as a sensor reports it, from a view's true nearness."""
    noise, blotches, dice = (_window(bank, rng) for bank in _depth_banks(*nearness.shape))
    levels = (
        faults.noise_m,
        faults.noise_per_m2,
        faults.range_m,
        faults.holes,
        faults.edge_holes,
        faults.flying_pixels,
    )
    depth_m: DepthImage = _degrade(nearness, noise, blotches, dice, np.array(levels, np.float32))
    if dark is not None:
        depth_m[dark & (blotches < faults.dark_holes)] = 0
    return depth_m


def degrade_color(rgb: RgbImage, faults: Faults, rng: np.random.Generator) -> RgbImage:
    grain = _window(_color_bank(rgb.shape[0], rgb.shape[1], faults.color_noise), rng)
    return np.asarray(cv2.add(rgb, grain, dtype=cv2.CV_8U), np.uint8)


def jitter(world_from_camera: Pose, faults: Faults, rng: np.random.Generator) -> Pose:
    half_turn = rng.normal(0, np.radians(faults.jitter_deg) / 2, 3)
    return world_from_camera @ make_pose(rng.normal(0, faults.jitter_m, 3), (*half_turn, 1.0))


def _window(bank: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    row, column = rng.integers(BANK_MARGIN, size=2)
    return bank[row : row - BANK_MARGIN, column : column - BANK_MARGIN]


@cache
def _depth_banks(height: int, width: int) -> tuple[NDArray[np.float32], ...]:
    """Unit normal noise, smooth uniform blotches, and white uniform noise."""
    rng = np.random.default_rng(0)
    white, rough, smooth, dice = rng.standard_normal(
        (4, height + BANK_MARGIN, width + BANK_MARGIN), np.float32
    )
    # Half of the variance is shared with neighbours, so that averaging a few pixels does not remove it.
    ripples = cv2.GaussianBlur(rough, (0, 0), 1.5)
    noise = (white + ripples / ripples.std()) / np.sqrt(2)
    uniform = [_ranks(field) for field in (cv2.GaussianBlur(smooth, (0, 0), 3.0), dice)]
    return tuple(np.asarray(bank, np.float32) for bank in (noise, *uniform))


def _ranks(field: NDArray[Any]) -> NDArray[np.float64]:
    return (field.ravel().argsort().argsort().reshape(field.shape) + 0.5) / field.size


@cache
def _color_bank(height: int, width: int, sigma: float) -> NDArray[np.int16]:
    shape = (height + BANK_MARGIN, width + BANK_MARGIN, 3)
    return np.round(np.random.default_rng(0).normal(0, sigma, shape)).astype(np.int16)


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _degrade(nearness: Any, noise: Any, blotches: Any, dice: Any, levels: Any) -> Any:
    noise_m, noise_per_m2, range_m, holes, edge_holes, flying = levels
    height, width = nearness.shape
    depth_m = np.zeros_like(nearness)
    for row in range(height):
        above, level, below = nearness[max(row - 1, 0)], nearness[row], nearness[min(row + 1, height - 1)]
        for column in range(width):
            here, die = level[column], dice[row, column]
            if here * range_m < 1 or blotches[row, column] < holes:
                continue
            left, right = level[max(column - 1, 0)], level[min(column + 1, width - 1)]
            # Nearness is linear across a plane, however steep, so only a true edge bends it.
            across, down = left + right - 2 * here, above[column] + below[column] - 2 * here
            step = across if abs(across) > abs(down) else down
            if abs(step) > EDGE_STEP * here and 0 < column < width - 1 and 0 < row < height - 1:
                if die < edge_holes:
                    continue
                if die < edge_holes + flying:
                    here = max(here + step * (die - edge_holes) / flying, 1 / range_m)
            z = 1 / here
            z += noise[row, column] * (noise_m + noise_per_m2 * (z - np.float32(0.4)) ** 2)
            depth_m[row, column] = np.rint(z * np.float32(1000)) * np.float32(0.001)
    return depth_m
