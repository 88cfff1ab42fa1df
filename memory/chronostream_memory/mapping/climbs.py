"""Where cameras have gone from one floor to another. Nobody sees the treads underfoot at a turn."""

import itertools
import math

import numpy as np

from chronostream_memory.geometry.arrays import Points, Vec3, vec3
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.storeys import Storeys

ON_A_FLOOR_M = 0.15
MAX_STRIDE_M = 1.5
"""A longer gap between two poses is no evidence of a way."""
MAX_SLOPE = 1.2
"""A steeper climb is a lift's or a ladder's."""
_SPACING_M = 0.05


def footprints(past: Past, now: Snapshot, storeys: Storeys) -> tuple[Vec3, ...]:
    """Close points along the ground of every finished climb or descent."""
    found: list[Vec3] = []
    for camera in now.observers if storeys.several else ():
        trail = [step.position for step in past.trail(camera) if step.t <= (now.as_of or 0.0)]
        if not trail:
            continue
        eye_m = np.median([z_m - storeys.heights_m[storeys.floor_at(z_m)] for _, _, z_m in trail])
        feet = np.subtract(trail, (0.0, 0.0, round(eye_m / _SPACING_M) * _SPACING_M))
        gaps_m = np.abs(feet[:, 2:] - storeys.heights_m)
        floors, stands = gaps_m.argmin(axis=1), np.flatnonzero(gaps_m.min(axis=1) < ON_A_FLOOR_M)
        for first, last in itertools.pairwise(stands.tolist()):
            if floors[first] != floors[last] and _is_walked(way := feet[first : last + 1]):
                for start, end in itertools.pairwise(way):
                    found += map(
                        vec3, np.linspace(start, end, math.ceil(math.dist(start, end) / _SPACING_M) + 1)
                    )
    return tuple(found)


def _is_walked(way: Points) -> bool:
    steps = np.diff(way, axis=0)
    run_m = np.hypot(steps[:, 0], steps[:, 1])
    is_gentle = np.abs(steps[:, 2]) <= MAX_SLOPE * run_m + ON_A_FLOOR_M
    return bool(
        run_m.max() <= MAX_STRIDE_M and is_gentle.all() and abs(steps[:, 2].sum()) <= MAX_SLOPE * run_m.sum()
    )
