"""What the surface map holds that is no obstacle: the robot itself, and traces of what has moved on."""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Ints, Mask, Points
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, Grid
from chronostream_memory.planning import hands
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.extents import OWN_VOXELS
from chronostream_memory.planning.voxel_kernels import hidden
from chronostream_memory.planning.workcell import GROUND_NOISE_M, Workcell

HAND_SLACK_M = 0.02
"""Round the robot's own hand, for a model that is not quite its shape."""
ARM_REACH_M = 0.3
"""What hangs together with the hand, but comes down past it this near by, is no arm."""
_HALO_VOXELS = 2.5
"""A voxel is forgotten only when every ray near it passes, which none does so close to an outline."""
_LATEST_RESTS = 4
_TOUCHING = np.ones((3, 3, 3))


def forget_residue(
    cell: Workcell, grid: Grid, bodies: list[Body], is_theirs: Callable[[Points], Mask]
) -> None:
    """Frees those voxels of a grid. `is_theirs` tells the voxels of `bodies`, which stay."""
    moved = [body for body in cell.bodies.values() if len(body.thing.rests) > 1]
    if cell.now.gripper is None and not moved:
        return
    ground = cell.now.ground
    first = 0 if ground is None else max(int(grid.cells((0, 0, ground.z_m + GROUND_NOISE_M))[2]) + 1, 0)
    loose = grid.states[..., first:] == OCCUPIED
    cells = np.column_stack(np.unravel_index(np.flatnonzero(loose), loose.shape)) + np.array([0, 0, first])
    if len(cells := cells[~is_theirs(grid.centers(cells))]):
        gone = _of_the_robot(cell, grid, cells) | _traces(cell, grid, cells, bodies, moved)
        grid.states[tuple(cells[gone].T)] = FREE


def _of_the_robot(cell: Workcell, grid: Grid, cells: Ints) -> Mask:
    """Its hand and load, where it says that they are, and whatever they hang from."""
    gripper, points = cell.now.gripper, grid.centers(cells)
    if gripper is None:
        return np.zeros(len(cells), dtype=bool)
    pose = gripper.map_from_gripper.matrix
    shapes = cuboids.posed(pose[None], hands.parts(cell.hand, np.array([gripper.width_m]))[:, hands.OUTER])[0]
    shapes[hands.PALM :] = cuboids.grown(shapes[hands.PALM :], HAND_SLACK_M)
    shapes = np.concatenate([shapes, cuboids.of_boxes([cell.held.own_box] if cell.held else [])])
    robot = cuboids.contain(cuboids.grown(shapes, OWN_VOXELS * grid.voxel_m), points)
    if robot.any():
        lowest = cells[robot, 2].min() - 1
        above = np.flatnonzero(cells[:, 2] >= lowest)
        pieces = _pieces(cells[above] // 2)  # A surface far from the camera has gaps.
        arm = above[np.isin(pieces, pieces[robot[above]])]
        feet = points[arm[cells[arm, 2] == lowest]]
        robot[arm] |= all(math.dist(foot[:2], pose[:2, 3]) > ARM_REACH_M for foot in feet)
    return robot


def _traces(cell: Workcell, grid: Grid, cells: Ints, bodies: list[Body], moved: list[Body]) -> Mask:
    """Pieces that no camera could have seen go, and that hang in the air or lie where something was."""
    points, halo_m = grid.centers(cells), _HALO_VOXELS * grid.voxel_m
    screens = cuboids.grown(cuboids.of_boxes(body.own_box for body in bodies), halo_m)
    unchecked = np.ones(len(cells), dtype=bool)
    for observer in cell.now.observers.values():
        unchecked &= hidden(points, screens, np.array([observer.position], float))
    left = [
        rest.box for body in moved for rest in body.thing.rests[-_LATEST_RESTS:] if rest.until is not None
    ]
    explained = cuboids.contain(cuboids.grown(cuboids.of_boxes(left), OWN_VOXELS * grid.voxel_m), points)
    if ground := cell.now.ground:
        unchecked |= explained & (points[:, 2] < ground.z_m + halo_m)
    if not (unchecked | explained).any():
        return unchecked
    vacated = explained.copy()
    explained |= cuboids.contain(
        cuboids.grown(cuboids.of_boxes(body.own_box for body in moved), halo_m), points
    )
    pieces = _pieces(cells)
    under = grid.at(points - (0, 0, grid.voxel_m))
    borne = (under != FREE) & ~np.isin(_keys(cells - (0, 0, 1)), _keys(cells))
    unchecked |= vacated & ~np.isin(pieces, pieces[borne])  # Stray readings along its old outline.
    stands = np.isin(pieces, pieces[borne]) & np.isin(pieces, pieces[~explained])
    return np.asarray(~np.isin(pieces, pieces[~unchecked]) & ~stands)


def _pieces(cells: Ints) -> Ints:
    """For each cell, the number of the piece that it hangs together with."""
    places = tuple((cells - cells.min(axis=0)).T)
    filled = np.zeros(np.ptp(cells, axis=0) + 1, dtype=bool)
    filled[places] = True
    return np.asarray(ndimage.label(filled, _TOUCHING)[0][places])


def _keys(cells: Ints) -> Ints:
    return np.asarray(cells @ (1 << 40, 1 << 20, 1))
