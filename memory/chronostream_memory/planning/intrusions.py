"""Whether something has come into the way of a move since it was planned."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.cuboids import Cuboids
from chronostream_memory.geometry.poses import invert
from chronostream_memory.mapping.surface_map import OCCUPIED
from chronostream_memory.planning import hands
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.residue import forget_residue
from chronostream_memory.planning.sweeps import rotation_between, slide, swing
from chronostream_memory.planning.voxel_kernels import gaps_to
from chronostream_memory.planning.waypoints import Waypoint
from chronostream_memory.planning.workcell import Workcell

FEWEST_VOXELS = 3
"""Fewer new ones are the sensor's noise."""


def swept(waypoints: Sequence[Waypoint], load: Box, hand: Hand, opening_m: float | None) -> Cuboids:
    """All that the hand and its load pass through. `load` is where it is before the move."""
    empty = hands.parts(hand, np.array([opening_m or hand.max_width_m]))[0, hands.OUTER]
    grasp = next(way for way in waypoints if way.closed).pose
    laden = np.concatenate([empty, cuboids.posed(invert(grasp)[None], cuboids.of_boxes([load]))[0]])

    def legs() -> Iterator[Cuboids]:
        for start, end in itertools.pairwise(waypoints):
            own, shift_m = laden if start.closed else empty, np.subtract(end.position, start.position)
            if shift_m.any():
                yield slide(cuboids.posed(start.pose[None], own)[0], shift_m)
            else:
                yield swing(own, start.pose, rotation_between(start.pose, end.pose))

    return np.concatenate([leg.reshape(-1, 5, 3) for leg in legs()])


def box_intrudes(box: Box, sweep: Cuboids, clearance_m: float) -> bool:
    return bool((gaps_to(cuboids.grown(cuboids.of_boxes([box])[0], clearance_m), sweep) < 0).any())


def surface_intrudes(before: Workcell, after: Workcell, sweep: Cuboids) -> bool:
    """Whether the map shows a surface there, named or not, that was not near there before."""
    if before.surfaces is None or after.surfaces is None or before.surfaces.version == after.surfaces.version:
        return False
    sweep = cuboids.grown(sweep, after.hand.clearance_m)
    centers, reach_m = sweep[:, cuboids.CENTER], cuboids.reach_m(sweep) + 2 * after.surfaces.voxel_m
    low, high = (centers - reach_m).min(axis=0), (centers + reach_m).max(axis=0)
    grid = after.surfaces.grid(low, high)
    forget_residue(after, grid, [], lambda points: np.zeros(len(points), dtype=bool))
    known = ndimage.maximum_filter(before.surfaces.grid(low, high).states == OCCUPIED, 3)
    new = grid.centers(np.argwhere((grid.states == OCCUPIED) & ~known))
    return len(new) > 0 and int(cuboids.contain(sweep, new).sum()) >= FEWEST_VOXELS
