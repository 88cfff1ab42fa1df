"""Closing a loop: the camera is back among older submaps, and its poses have drifted from them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Pose, Vec3
from chronostream_memory.geometry.poses import angle_between_deg, transform
from chronostream_memory.mapping import matching, reconciling, relocation
from chronostream_memory.mapping.local_maps import LocalMaps
from chronostream_memory.mapping.origins import ALIGNED_VARIANCE_M2
from chronostream_memory.mapping.pose_graph import relax
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.mapping.verification import Evidence
from chronostream_memory.tracking.state.atlas import SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState

MAX_DRIFT_PER_M, MAX_DRIFT_DEG = 0.05, 15.0
LEAST_GATE_VOXELS = 10
"""So much drift is believed after any travel at all."""
NEAR_VOXELS = 30
"""A larger correction must identify the place, as a new origin's must. A smaller need only fit it."""
NEGLIGIBLE_VOXELS = 1.5
RECENT_SUBMAPS = 2


def close(
    state: FoldState, submaps: Submaps, local_maps: LocalMaps, position: Vec3, older: Sequence[SubmapState]
) -> bool:
    """Whether the current origin has been tied to the older submaps, of which the first is the nearest."""
    origin, atlas, voxel_m = state.origin, state.atlas, submaps.voxel_m
    assert origin.submap is not None
    recent = sorted(origin.tied, key=lambda id: (id != origin.submap, -atlas.submaps[id].last_t, id))[
        :RECENT_SUBMAPS
    ]
    source = local_maps.source(
        local_maps.window(origin.map, position, [atlas.submaps[id] for id in recent], rest=False)
    )
    target = local_maps.target(local_maps.window(origin.map, older[0].center, older))
    travelled_m = state.ledger.odometer_m - min(each.odometer_m for each in older)
    gate_m = (
        LEAST_GATE_VOXELS * voxel_m
        + MAX_DRIFT_PER_M * travelled_m
        + (origin.last_break.leap_m if origin.last_break else 0)
    )

    def is_plausible(evidence: Evidence) -> bool:
        pose = evidence.target_from_source
        return _shift_m(pose, position) < gate_m and angle_between_deg(pose, np.eye(4)) < MAX_DRIFT_DEG

    found = list(
        filter(is_plausible, matching.candidates(source, target, state.profile, guesses=[np.eye(4)]))
    )
    best = matching.sole_best(found, source, voxel_m)
    if best is None or not best.constrained:
        return False
    correction = best.target_from_source
    if _shift_m(correction, position) > NEAR_VOXELS * voxel_m and not best.distinctive:
        return False
    local_maps.release()
    if _is_noticeable(correction, position, voxel_m):
        everything = atlas.submaps_of(origin.map)
        moves = relax(everything, origin.submap, older[0].id, correction)
        bend(
            state,
            submaps,
            {
                each.id: moves[each.id]
                for each in everything
                if each.id == origin.submap or _is_noticeable(moves[each.id], each.center, voxel_m / 10)
            },
        )
    submaps.link(origin.submap, older[0].id, ALIGNED_VARIANCE_M2)
    submaps.tie(older)
    return True


def bend(state: FoldState, submaps: Submaps, moves: Mapping[int, Pose]) -> None:
    """Moves some of the current map's submaps, with the origins that are adding to them."""
    map = state.origin.map
    moved = relocation.move_submaps(state, submaps, map, moves, map)
    for _, origin in sorted(state.atlas.origins.items()):
        if origin.submap is not None and origin.submap in moves:
            relocation.move_origin(state, origin, moves[origin.submap], map)
    reconciling.merge_doubles(state, moved)


def _shift_m(move: Pose, point: Vec3) -> float:
    return math.dist(transform(move, point).tolist(), point)


def _is_noticeable(move: Pose, point: Vec3, voxel_m: float) -> bool:
    """Anywhere within a few metres of a point."""
    swing_m = math.radians(angle_between_deg(move, np.eye(4))) * 2 * NEAR_VOXELS * voxel_m
    return _shift_m(move, point) + swing_m > NEGLIGIBLE_VOXELS * voxel_m
