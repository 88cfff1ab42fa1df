"""Whether there is something to put a thing down on, and whether that was seen."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry import cuboids, footprints
from chronostream_memory.geometry.arrays import Floats, Mask, Points, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import BOTTOM, HALF_X, HALF_Y, YAW
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, Grid
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.workcell import Workcell

_FEET = 0.75 * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])
"""Where a footprint is tested, as shares of its half sides."""
_LEVEL_M = 0.01
_ROUND_ABOUT = np.array(
    [
        (0, 0, 0),
        *(far * np.array(way) for far in (1, 2, 3) for way in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0))),
    ]
)
_NEXT_TO = 5
"""Seen from afar or at a slant, a surface has readings only here and there. Beyond the first so many,
one counts only where the air over the spot itself was seen."""
_LAYERS = np.array([(0, 0, z) for z in (0.5, -0.5, -1.5)])
_LEVEL_SHARE, _READ_SHARE = 0.4, 0.1
_FOOTING_M, _FEWEST_UNDER = 0.04, 3
"""What a thing stands on has so many voxels this near to its underside."""


def support_under(cell: Workcell, grid: Grid, places: Floats) -> tuple[Mask, Mask]:
    """Which places rest on something that was seen, and which reach over what was seen to be empty."""
    local = _FEET * places[:, None, [HALF_X, HALF_Y]]
    xy = places[:, None, :2] + local @ cuboids.yaw_turns(places[:, YAW])[:, :2, :2].swapaxes(1, 2)
    feet = np.concatenate([xy, np.broadcast_to(places[:, None, [BOTTOM]], (*xy.shape[:2], 1))], axis=2)
    states = grid.at(feet[:, :, None, None] + (_LAYERS[:, None] + _ROUND_ABOUT) * grid.voxel_m)
    empty = (states[:, :, 1:, 0] == FREE).all(axis=2)
    read, in_sight = (
        (states == OCCUPIED).any(axis=2),
        grid.at(np.add(feet, (0, 0, 1.5 * grid.voxel_m))) == FREE,
    )
    seen = (read[..., :_NEXT_TO].any(axis=2) | (read.any(axis=2) & in_sight)) & ~empty
    if not seen.all():
        seen[~seen] = _has_borne(cell, feet[~seen])
    return seen.all(axis=1), np.asarray((empty & ~seen).any(axis=1))


def check_footing(cell: Workcell, body: Body) -> None:
    """What seems to float may be the top of something, and the load would be all of that."""
    ground, box = cell.now.ground, body.box
    if cell.surfaces is None or ground is None or not cell.is_mapped(body) or body is cell.held:
        return
    if cell.supports(body) or cell.foot_m(body) <= ground.z_m + _FOOTING_M:
        return
    corners = box.corners()
    low, high = corners.min(axis=0) - _FOOTING_M, corners.max(axis=0) + _FOOTING_M
    near = cell.surfaces.occupied(low, (*high[:2], box.bottom_m + cell.surfaces.voxel_m / 2))
    own = cuboids.grown(cuboids.of_boxes([box]), cell.surfaces.voxel_m)
    if np.count_nonzero(~cuboids.contain(own, near)) < _FEWEST_UNDER:
        reason = f"what {body} stands on has not been seen. Send a frame that shows its foot."
        raise RefusedError("unseen", reason, look_at=vec3((*box.xy, (box.bottom_m + ground.z_m) / 2)))


def rests_on_one(bodies: Sequence[Body], places: Floats) -> Mask:
    """Which places have their middle on top of one of some bodies, or on its floor."""
    rests = np.zeros(len(places), dtype=bool)
    for body in bodies:
        over = (np.abs(footprints.to_local(body.box, places[:, :2])) <= footprints.halves_m(body.box)).all(
            axis=1
        )
        rests |= over & (np.abs(places[:, [BOTTOM]] - (body.floor_m, body.box.top_m)) < _LEVEL_M).any(axis=1)
    return rests


def level_under(cell: Workcell, point: Points, radius_m: float, depth_m: float) -> float | None:
    """The height of the first level surface in the map below a point, within `depth_m` of it."""
    if cell.surfaces is None:
        return None
    voxel_m = cell.surfaces.voxel_m
    reach_m = radius_m + voxel_m
    # A point on a surface lies within its readings, and the air begins a layer or two higher.
    grid = cell.surfaces.grid(
        point - (reach_m, reach_m, depth_m + voxel_m), np.add(point, (reach_m, reach_m, 2 * voxel_m))
    )
    occupied = grid.states == OCCUPIED
    bare = (grid.states[..., :-1] != FREE) & (grid.states[..., 1:] == FREE)
    read = np.convolve(occupied[..., :-1].mean(axis=(0, 1)), (1, 1))[:-1] >= _READ_SHARE
    # A surface at the boundary of two layers has readings in both.
    own = bare.mean(axis=(0, 1))
    shares = np.convolve(own, (1, 1))[:-1]
    if not len(layers := np.flatnonzero((shares >= _LEVEL_SHARE) & (own >= _LEVEL_SHARE / 2) & read)):
        return None
    top_m, ground = float(grid.corner_m[2] + (layers[-1] + 1) * voxel_m), cell.now.ground
    return ground.z_m if ground and abs(top_m - voxel_m / 2 - ground.z_m) <= voxel_m else top_m


def _has_borne(cell: Workcell, feet: Points) -> Mask:
    """Where something stands or has stood there is a support, though it was hidden all along."""
    middle = feet[:, :2].mean(axis=0)
    near = cell.near(middle, float(np.linalg.norm(feet[:, :2] - middle, axis=1).max()))
    boxes: list[Box] = [footprints.spanning(body.box, cell.foot_m(body), body.box.top_m) for body in near]
    boxes += [
        footprints.levelled(rest.box) for body in cell.bodies.values() for rest in body.thing.rests[-3:]
    ]
    borne = np.zeros(len(feet), dtype=bool)
    for box in boxes:
        if (
            box.width_m < cell.hand.max_width_m * 2
            and (level := np.abs(feet[:, 2] - box.bottom_m) < _LEVEL_M).any()
        ):
            within = np.abs(footprints.to_local(box, feet[:, :2])) <= footprints.halves_m(box) + _LEVEL_M
            borne |= level & within.all(axis=1)
    return borne
