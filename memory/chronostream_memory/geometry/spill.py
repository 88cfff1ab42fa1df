"""Taking off what a loose mask spills onto its background. All arrays are over one H×W grid of samples.

Eroding the mask would wipe out a fork. So a sample near the outline goes only if depth shows that it
belongs with what is outside, and not with the mask's core beside it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.foreground import main_parts
from chronostream_memory.geometry.planes import flat_cells, levels

RIM = 3
"""How many samples deep a mask may spill."""
_THICK_RIM = 0.5
"""Onto its support it may spill further: this share of its own half thickness."""
_SUPPORT_SHARE, _FEWEST_ON_SUPPORT = 0.08, 4
"""Of the samples round a mask, which a level surface must take in."""
_NOISE_SPREADS, _LEAST_NOISE_M = 4.0, 0.001
"""A support's thickness, in median deviations."""
FLUSH = 2
"""What rises less above a support than this many times its noise may be flush with it."""
FLAT_SHARE = 0.15
"""With this much of its middle flush with a support, a thing lies flat, whatever its holes hide."""
_CLEARLY_NEARER = 3


class Support(NamedTuple):
    """A level surface that runs on outside a mask."""

    z_m: float
    noise_m: float
    samples: Mask
    """All that lie on it, in the mask or not."""


def supports_around(points: Floats, depths: Floats, masked: Mask, contact_m: float) -> list[Support]:
    around = ~masked & (depths > 0)
    # On every other sample, since between neighbours noise outweighs the slope.
    sparse = np.ascontiguousarray(points[::2, ::2])
    flat = sparse[flat_cells(sparse, np.ascontiguousarray((depths * around)[::2, ::2]))]
    least = max(_FEWEST_ON_SUPPORT, int(_SUPPORT_SHARE * np.count_nonzero(around) / 4))
    found = []
    for level in levels(flat, contact_m, least, 2):
        offsets_m = np.sort(np.abs(level.points[:, 2] - level.z_m))
        noise_m = min(max(_NOISE_SPREADS * float(offsets_m[len(offsets_m) // 2]), _LEAST_NOISE_M), contact_m)
        found.append(
            Support(level.z_m, noise_m, (np.abs(points[..., 2] - level.z_m) <= noise_m) & (depths > 0))
        )
    return found


def without_spill(
    points: Floats,
    depths: Floats,
    masked: Mask,
    holes: Mask,
    supports: list[Support],
    gap: tuple[float, float],
    spacing_rad: float,
) -> Mask:
    """The mask's own measured samples.

    `holes` are those with no reading. `gap` is the least step in depth that parts two things: metres, and a
    share of the depth.
    """
    inset = distances_to(~masked)
    ridge = np.asarray(cv2.dilate(inset, np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8)))
    core = masked & (inset > np.minimum(RIM, ridge - 1 / 2))
    spill = _with_the_outside(depths, masked, core, holes, *gap)
    reach = max(RIM + 1, _THICK_RIM * float(inset.max()))
    inner = inset >= inset.max() / 2
    for support in supports:
        raised = masked & (depths > 0) & (points[..., 2] > support.z_m + FLUSH * support.noise_m) & ~spill
        # What is flush with its support all over, or for a stretch like a fork's handle, has only the mask.
        flat = np.count_nonzero(inner & (depths > 0) & ~raised) >= FLAT_SHARE * np.count_nonzero(inner)
        if not flat and np.count_nonzero(inner & holes) > np.count_nonzero(inner) / 2:
            spill |= masked & ~raised
        elif (body := _less_specks(raised)).any():
            spill |= masked & support.samples & (inset <= reach) & (distances_to(body) <= reach + 1)
    return main_parts(depths, masked & ~spill & (depths > 0), core, gap, spacing_rad)


def _less_specks(chosen: Mask) -> Mask:
    return np.asarray(cv2.erode(chosen.view(np.uint8), np.ones((2, 2), np.uint8))).view(np.bool_)


def distances_to(chosen: Mask) -> Floats:
    """In samples."""
    return np.asarray(cv2.distanceTransform((~chosen).view(np.uint8), cv2.DIST_L2, 3), np.float32)


@kernel
def _with_the_outside(
    depths: Floats, masked: Mask, core: Mask, holes: Mask, gap_m: float, gap_per_m: float
) -> Mask:
    """The samples of the rim whose depth runs on outside the mask, and steps away from the core's."""
    height, width = depths.shape
    spill = np.zeros(depths.shape, np.bool_)
    for i in range(height):
        for j in range(width):
            depth = depths[i, j]
            if not masked[i, j] or core[i, j] or depth <= 0:
                continue
            to_core_m = to_outside_m = np.inf
            has_core, limit_m = False, gap_m + gap_per_m * depth
            for a in range(max(0, i - RIM - 1), min(height, i + RIM + 2)):
                for b in range(max(0, j - RIM - 1), min(width, j + RIM + 2)):
                    step_m = abs(depths[a, b] - depth) if depths[a, b] > 0 else np.inf
                    if core[a, b]:
                        to_core_m = min(to_core_m, step_m)
                        has_core |= holes[a, b] or depths[a, b] > 0
                    elif not masked[a, b]:
                        to_outside_m = min(to_outside_m, step_m)
                if to_core_m <= limit_m:  # It runs on from the core, as most do.
                    break
            spill[i, j] = (
                has_core
                and to_outside_m < limit_m < to_core_m
                and (_CLEARLY_NEARER * to_outside_m < to_core_m)
            )
    return spill
