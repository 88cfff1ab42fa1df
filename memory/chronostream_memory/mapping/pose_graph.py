"""Spreading a loop's error over the submaps round it."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.poses import level_pose
from chronostream_memory.tracking.state.atlas import SubmapState

LEVER_VOXELS = 140
"""An error of yaw is as likely as the shift that it causes at this distance."""

_LOOSE, _RIGID = 1e-6, 1e6


def relax(submaps: Sequence[SubmapState], own: int, other: int, correction: Pose) -> dict[int, Pose]:
    """How each submap is to move, so that `own` has moved by `correction` as seen from `other`.

    The graph is at rest before each closure, so a link keeps only its variance: what it measures is that its
    ends move alike. One linear solve serves, as drift is a few degrees. The oldest submap stays.
    """
    places = {each.id: place for place, each in enumerate(submaps)}
    centers = np.array([each.center for each in submaps])
    lever_m = LEVER_VOXELS * submaps[0].submap.voxel_m
    links = [
        (places[each.id], places[id], 1 / variance)
        for each in submaps
        for id, variance in each.links.items()
        if id in places
    ]
    links.append((places[own], places[other], _RIGID))
    first, second = (np.array([link[end] for link in links]) for end in (0, 1))
    weights = np.sqrt([link[2] for link in links])[:, None] * (1, 1, 1, lever_m)

    # Each link has four rows: the first end's shift and yaw, less what the second's would make them.
    rows = np.arange(4 * len(links)).reshape(-1, 4)
    arms = centers[first] - centers[second]
    jacobian = sparse.lil_array((rows.size, 4 * len(submaps)))
    jacobian[rows, 4 * first[:, None] + np.arange(4)] = weights
    jacobian[rows, 4 * second[:, None] + np.arange(4)] = -weights
    jacobian[rows[:, :2], 4 * second[:, None] + 3] = weights[:, :2] * arms[:, 1::-1] * (1, -1)
    wanted = np.zeros(rows.size)
    wanted[-4:] = weights[-1] * _step(correction, centers[places[own]])

    jacobian, damping = jacobian.tocsr(), np.full(4 * len(submaps), _LOOSE)
    damping[:4] = _RIGID**2
    steps = spsolve(
        (jacobian.T @ jacobian + sparse.diags_array(damping)).tocsc(), jacobian.T @ wanted
    ).reshape(-1, 4)
    moves = {
        each.id: level_pose(step[:3], float(step[3]), center)
        for each, step, center in zip(submaps, steps, centers, strict=True)
    }
    return moves | {own: moves[other] @ correction}


def _step(move: Pose, pivot: Floats) -> Floats:
    return np.append(move[:3, :3] @ pivot + move[:3, 3] - pivot, np.arctan2(move[1, 0], move[0, 0]))
