"""Closing a loop: the camera is back among older submaps, and its poses have drifted from them."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from chronostream_memory.geometry.arrays import Pose, Vec3
from chronostream_memory.geometry.poses import angle_between_deg, transform
from chronostream_memory.mapping import matching, reconciling, relocation
from chronostream_memory.mapping.local_maps import LocalMaps
from chronostream_memory.mapping.origins import ALIGNED_VARIANCE_M2
from chronostream_memory.mapping.pose_graph import relax
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.tracking.state.atlas import SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState

MAX_DRIFT_PER_M, MAX_DRIFT_DEG = 0.05, 15.0
LEAST_GATE_VOXELS = 10
"""So much drift is believed after any travel at all."""
NEAR_VOXELS = 30
"""A larger correction must identify the place, as a new origin's must. A smaller need only fit it."""
NEGLIGIBLE_VOXELS = 1.5
RECENT_SUBMAPS = 2
MIN_LOOP_AREA = 300
"""In surfels. The first strip that comes into view round a loop is too short to show a turn."""
SMEAR_EXCUSE = 0.22
"""Drift so plain that the two sides contradict each other has also smeared the furniture within each."""
CONTRADICTED, SUSPECT_AREA = 0.5, 40
"""Of the area that both know, and this much more, the share that conflicts if the frames are two."""
MIN_CONTRADICTION = 150
"""In surfels: more than a person or an open door accounts for."""


class Loop:
    """What the current origin has mapped lately, against older submaps, of which the first is the nearest."""

    def __init__(
        self,
        state: FoldState,
        submaps: Submaps,
        local_maps: LocalMaps,
        position: Vec3,
        older: Sequence[SubmapState],
    ) -> None:
        origin, known = state.origin, state.atlas.submaps
        assert origin.submap is not None
        self._state, self._submaps, self._local_maps = state, submaps, local_maps
        self._position, self._older, self._own = position, older, origin.submap
        latest = sorted(origin.tied, key=lambda id: (id != origin.submap, -known[id].last_t, id))
        recent = [known[id] for id in latest[:RECENT_SUBMAPS]]
        self._source = local_maps.source(local_maps.window(origin.map, position, recent, rest=False))
        self._target = local_maps.target(local_maps.window(origin.map, older[0].center, older))
        self.has_moved = False

    def close(self) -> bool:
        """Whether the origin has been tied to the older submaps."""
        if (correction := self._correction()) is None:
            return False
        self._local_maps.release()
        if _is_noticeable(correction, self._position, self._submaps.voxel_m):
            self._bend(correction)
        self._submaps.link(self._own, self._older[0].id, ALIGNED_VARIANCE_M2)
        self._submaps.tie(self._older)
        return True

    @functools.cached_property
    def as_it_lies(self) -> Literal["fits", "suspect", "contradicts"]:
        tally = matching.as_they_lie(self._source, self._target, self._submaps.voxel_m).surfaces
        if tally.share(SUSPECT_AREA) < CONTRADICTED:
            return "fits"
        return "contradicts" if tally.conflict >= MIN_CONTRADICTION else "suspect"

    def _correction(self) -> Pose | None:
        state, position, voxel_m = self._state, self._position, self._submaps.voxel_m
        travelled_m = state.ledger.odometer_m - min(each.odometer_m for each in self._older)
        leap_m = state.origin.last_break.leap_m if state.origin.last_break else 0.0
        gate_m = LEAST_GATE_VOXELS * voxel_m + MAX_DRIFT_PER_M * travelled_m + leap_m
        found = matching.candidates(self._source, self._target, voxel_m, guesses=[np.eye(4)])
        for each in found if self.as_it_lies == "contradicts" else ():
            each.excuse = SMEAR_EXCUSE
        # A far better fit beyond the gate shows that the drift is not what it seems.
        least = matching.RIVAL_SHARE * max((each.score for each in found if not each.refuted), default=0.0)
        plausible = [
            each
            for each in found
            if each.score >= least
            if _shift_m(each.target_from_source, position) < gate_m
            if angle_between_deg(each.target_from_source, np.eye(4)) < MAX_DRIFT_DEG
        ]
        best = matching.sole_best(plausible, self._source, voxel_m)
        if best is None or not best.constrained:
            return None
        if best.surfaces.agree < MIN_LOOP_AREA and self._submaps.lie_round_a_loop(self._older):
            return None
        is_near = _shift_m(best.target_from_source, position) < NEAR_VOXELS * voxel_m
        return best.target_from_source if is_near or best.distinctive else None

    def _bend(self, correction: Pose) -> None:
        """Moves the submaps round the loop, with the origins that are adding to them."""
        state, map = self._state, self._state.origin.map
        everything = state.atlas.submaps_of(map)
        relaxed = relax(everything, self._own, self._older[0].id, correction)
        moves = {
            each.id: relaxed[each.id]
            for each in everything
            if each.id == self._own
            or _is_noticeable(relaxed[each.id], each.center, self._submaps.voxel_m / 10)
        }
        moved = relocation.move_submaps(state, self._submaps, map, moves, map)
        for _, origin in sorted(state.atlas.origins.items()):
            if origin.submap is not None and origin.submap in moves:
                relocation.move_origin(state, origin, moves[origin.submap], map)
        reconciling.merge_doubles(state, moved)
        self.has_moved = True


def _shift_m(move: Pose, point: Vec3) -> float:
    return math.dist(transform(move, point).tolist(), point)


def _is_noticeable(move: Pose, point: Vec3, voxel_m: float) -> bool:
    """Anywhere within a few metres of a point."""
    swing_m = math.radians(angle_between_deg(move, np.eye(4))) * 2 * NEAR_VOXELS * voxel_m
    return _shift_m(move, point) + swing_m > NEGLIGIBLE_VOXELS * voxel_m
