"""Stands each group on the support beneath it, and leaves out what is part of the room."""

from collections.abc import Iterator

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Points, Pose
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import transform
from chronostream_service.perception.geometric.groups import LARGEST_M, Group
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.supports import Support
from chronostream_service.perception.geometric.view import View

_HIGHEST_BOTTOM_M = 0.6
_CENTER_SAMPLE = 64


def placed(groups: list[Group], view: View, supports: list[Support]) -> Iterator[Piece]:
    """Without walls, a table's legs and edges, and things over no support."""
    if not groups:
        return
    rays = view.rays()
    centers_camera = _centers_camera(groups, view)
    over_each = [transform(support.plane_from_camera, centers_camera).tolist() for support in supports]
    for group, depth_m, *centers in zip(groups, centers_camera[:, 2].tolist(), *over_each, strict=True):
        overhead = False
        for support, center in zip(supports, centers, strict=True):
            noise_m = support.noise * depth_m
            if center[2] < -0.001 - noise_m:
                overhead |= support.spans(center, margin_m=0.1)
            elif support.spans(center):
                points = np.empty((len(group.pixels), 3), np.float32)
                _lift(group.pixels, group.depth_m, *rays, support.plane_from_camera, points)
                piece = Piece(
                    group.pixels, points, support, group.color, depth_m / view.intrinsics.fx, noise_m
                )
                if not _is_structure(piece, overhead, view):
                    yield piece
                break


def _centers_camera(groups: list[Group], view: View) -> Points:
    strides = [1 + len(group.pixels) // _CENTER_SAMPLE for group in groups]
    pixels = [group.pixels[::stride] for group, stride in zip(groups, strides, strict=True)]
    depth_m = [group.depth_m[::stride] for group, stride in zip(groups, strides, strict=True)]
    rows, columns = np.concatenate(pixels).T
    points = view.intrinsics.unproject(columns, rows, np.concatenate(depth_m))
    counts = np.array([len(each) for each in depth_m])
    centers: Points = np.add.reduceat(points, counts.cumsum() - counts) / counts[:, None]
    return centers


def _is_structure(piece: Piece, under_a_support: bool, view: View) -> bool:
    if piece.bottom_m > _HIGHEST_BOTTOM_M or (under_a_support and piece.top_m > 0.15):
        return True
    longest_m = max(piece.footprint.length_m, piece.top_m - piece.bottom_m)
    return longest_m > LARGEST_M or (not under_a_support and longest_m > 0.4 and _is_cut_off(piece, view))


def _is_cut_off(piece: Piece, view: View) -> bool:
    lens, (rows, columns) = view.intrinsics, piece.pixels.T
    return bool(min(rows[0], columns.min(), lens.height - 1 - rows[-1], lens.width - 1 - columns.max()) <= 2)


@kernel
def _lift(pixels: Ints, depth_m: Floats, across: Floats, down: Floats, pose: Pose, points: Points) -> None:
    for index in range(len(pixels)):
        z = depth_m[index]
        x, y = across[pixels[index, 1]] * z, down[pixels[index, 0]] * z
        for axis in range(3):
            points[index, axis] = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
