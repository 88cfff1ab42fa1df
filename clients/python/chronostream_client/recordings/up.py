"""Which way is up, from how the camera was held and from the level surfaces that it saw."""

import math

import numpy as np

from chronostream_client.poses import Floats, Vec3
from chronostream_client.recordings.views import PosedDepth

_SAME_PLANE = math.cos(math.radians(12))
_ON_AXIS = math.cos(math.radians(5))
_LEAST_SHARE = 0.03
_SEEDS = 60
_HELD_LEVEL = 0.003
"""The variance of a hand's roll, in square radians."""
_TABLE_WITHIN_M = 1.5


def estimate_up(views: list[PosedDepth], *, snap: bool = True) -> tuple[Vec3, str]:
    """The direction, and what it was judged by. `snap` takes a world axis within 5° to be the truth."""
    rotations = np.array([view.pose[:3, :3] for view in views])
    picture_up = -rotations[:, :, 1].mean(axis=0)
    normals, ranges_m = map(np.concatenate, zip(*map(_normals, views), strict=True))
    planes = _directions(normals)
    best = max(planes, key=lambda plane: _levelness(plane[0], plane[1], rotations), default=None)
    if best is not None and _is_level(*best, rotations, ranges_m[normals @ best[0] > _SAME_PLANE]):
        up, basis = best[0], "the floor and other level surfaces"
    else:
        up, basis = _along_walls(picture_up, planes), "the way the camera was held"
    axis = np.rint(up) + 0.0
    x, y, z = (axis if snap and np.abs(up).max() > _ON_AXIS else up).tolist()
    return (x, y, z), basis


def up_as_held(poses: list[Floats]) -> Vec3:
    """With no depth. People hold a camera's rows level, however far they point it down."""
    rotations = np.array([pose[:3, :3] for pose in poses])
    rows, picture_up = rotations[:, :, 0], -rotations[:, :, 1].mean(axis=0)
    up = _along_walls(np.linalg.solve(rows.T @ rows / len(rows) + _HELD_LEVEL * np.eye(3), picture_up), [])
    x, y, z = up.tolist()
    return x, y, z


def describe_direction(up: Vec3) -> str:
    if sorted(map(abs, up)) == [0, 0, 1]:
        return next(f"{value:+}"[0] + axis for axis, value in zip("xyz", up, strict=True) if value)
    return "({:.3f}, {:.3f}, {:.3f})".format(*up)


def _normals(view: PosedDepth) -> tuple[Floats, Floats]:
    """World normals of the view's flat patches, facing the camera, and the range of each."""
    grid = view.grid()
    middle, around = grid[2:-2, 2:-2], [grid[2:-2, 4:], grid[2:-2, :-4], grid[4:, 2:-2], grid[:-4, 2:-2]]
    normals = np.cross(around[2] - around[3], around[0] - around[1])
    normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-12)
    bulge_m = np.abs(((np.mean(around, axis=0) - middle) * normals).sum(axis=-1))
    flat = (np.min([middle, *around], axis=0)[..., 2] > 0) & (bulge_m < 0.005 * middle[..., 2])
    return normals[flat] @ view.pose[:3, :3].T, middle[flat][:, 2]


def _directions(normals: Floats) -> list[tuple[Floats, float]]:
    """The directions that many surfaces face, each with its share of them."""
    normals = normals[:: max(1, len(normals) // 20_000)]
    found = []
    total = len(normals)
    while len(normals) > _LEAST_SHARE * total:
        seeds = normals[:: max(1, len(normals) // _SEEDS)]
        direction = seeds[(normals @ seeds.T > _SAME_PLANE).sum(axis=0).argmax()]
        for _ in range(5):
            direction = np.median(normals[normals @ direction > _SAME_PLANE], axis=0)
            direction /= np.linalg.norm(direction)
        share = float((normals @ direction > _SAME_PLANE).sum() / total)
        if share < _LEAST_SHARE:
            break
        found.append((direction, share))
        normals = normals[normals @ direction < math.cos(math.radians(25))]
    return found


def _levelness(direction: Floats, share: float, rotations: Floats) -> float:
    """Up stays put in the picture as a camera walks and turns, and is usually towards the picture's top."""
    in_picture = (direction @ rotations).mean(axis=0)
    return float(np.linalg.norm(in_picture) - 0.5 * in_picture[1] + 0.1 * share)


def _is_level(direction: Floats, share: float, rotations: Floats, ranges_m: Floats) -> bool:
    """Depth alone cannot tell a wall ahead from a table below, but a table is near and fills the view."""
    right, down, ahead = (direction @ rotations).mean(axis=0)
    turned = np.linalg.norm(rotations.mean(axis=0), axis=0).min() < 0.8
    steady = math.hypot(right, down, ahead) > 0.9
    faced = ahead < -0.85 and down < 0.1 and share > 0.7 and np.median(ranges_m) < _TABLE_WITHIN_M
    return bool(down < -0.3 or (turned and steady and ahead < 0) or faced)


def _along_walls(picture_up: Floats, planes: list[tuple[Floats, float]]) -> Floats:
    up: Floats = picture_up if np.linalg.norm(picture_up) > 1e-6 else np.array([0.0, 0.0, 1.0])
    for direction, _ in planes * 3:
        if abs(direction @ up) < 0.7 * np.linalg.norm(up):
            up = up - (direction @ up) * direction
    return up / float(np.linalg.norm(up))
