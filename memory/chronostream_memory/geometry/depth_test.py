"""Testing remembered points against a depth image.

A *surface* is an N×4 float32 array of x, y, z and weight. A *lens* is what `make_lens` packs.
"""

import math
from typing import TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Pose, Vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.compiled import kernel, subroutine
from chronostream_memory.geometry.lifting import IGNORED_M

OUTSIDE, BLANK, AGREES, FLUSH, NEARER, THROUGH = range(6)
"""FLUSH agrees too, but lies so close to the support that the bare support would agree as well."""

NO_BODY = (0.0, 0.0, -1e9, -2e9, -2e9, -2e9, 0.0)
"""For points that belong to no one object."""

_Columns: TypeAlias = tuple[Vec3, Vec3, Vec3, Vec3]
_Pinhole: TypeAlias = tuple[float, float, float, float]

_NEAREST_M = 0.02
_IN_FRONT_POINTS = 24
_MOST_UNREAD = 9
"""Of the 25 pixels round a point that is seen through."""
_FLUSH_MARGINS = 1.5
_LEAST_ON_SHOW = 0.2
_ALIGN_ROUNDS, _FINEST_STEP, _LEAST_GAIN = 16, 1 / 16, 1e-3
_COST_UNKNOWN, _COST_NEARER, _COST_THROUGH = 0.5, 0.6, 1.0


def make_lens(
    intrinsics: Intrinsics, along: tuple[float, float, float], across: tuple[float, float]
) -> Floats:
    """`along` and `across` the ray are margins in metres, as polynomials in the depth."""
    return np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy, *along, *across], np.float64)


@subroutine
def _columns(pose: Pose) -> _Columns:
    """As values, which stay in registers where an array would be read again after every write."""
    return (
        (pose[0, 0], pose[1, 0], pose[2, 0]),
        (pose[0, 1], pose[1, 1], pose[2, 1]),
        (pose[0, 2], pose[1, 2], pose[2, 2]),
        (pose[0, 3], pose[1, 3], pose[2, 3]),
    )


@subroutine
def _in_camera(pose: _Columns, x: float, y: float, z: float) -> Vec3:
    right, down, ahead, eye = pose
    x, y, z = x - eye[0], y - eye[1], z - eye[2]
    return (
        right[0] * x + right[1] * y + right[2] * z,
        down[0] * x + down[1] * y + down[2] * z,
        ahead[0] * x + ahead[1] * y + ahead[2] * z,
    )


@subroutine
def _pixel(point: Vec3, pinhole: _Pinhole, shape: tuple[int, int]) -> tuple[bool, int, int]:
    """Whether a point in the camera's frame is in the picture, and its row and column: 0 if not."""
    x, y, z = point
    column, row = x / z * pinhole[0] + pinhole[2] + 0.5, y / z * pinhole[1] + pinhole[3] + 0.5
    inside = (z > _NEAREST_M) & (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
    return inside, int(row if inside else 0.0), int(column if inside else 0.0)


@subroutine
def _is_clear_around(
    depth_m: DepthImage,
    row: int,
    column: int,
    reach: int,
    beyond_m: float,
    above_m: float,
    pose: Pose,
    lens: Floats,
) -> bool:
    """Whether a 5×5 pattern is mostly read, and has nothing nearer than `beyond_m` but the support."""
    unread = 0
    for i in range(-2, 3):
        r = row + (i * reach + 1) // 2
        for j in range(-2, 3):
            c = column + (j * reach + 1) // 2
            if not (0 <= r < depth_m.shape[0] and 0 <= c < depth_m.shape[1]):
                return False
            reading = depth_m[r, c]
            if reading <= 0:
                unread += 1
            elif reading < beyond_m:
                rise = (
                    pose[2, 0] * (c - lens[2]) / lens[0] + pose[2, 1] * (r - lens[3]) / lens[1] + pose[2, 2]
                )
                if pose[2, 3] + rise * reading > above_m:
                    return False
    return unread <= _MOST_UNREAD


@kernel
def classify(
    surface: Floats,
    body: tuple[float, float, float, float, float, float, float],
    slack_m: float,
    depth_m: DepthImage,
    map_from_camera: Pose,
    lens: Floats,
    classes: Ints,
    measured: Floats,
) -> tuple[float, float, float, float, float, float]:
    """Fills in each point's class, and the point measured on its ray. Gives each class's share of the weight.

    `body` is the points' upright box (centre, size and yaw): a nearer reading inside it is the object hiding
    its own far side, and so agrees.
    """
    pose, pinhole, shape = _columns(map_from_camera), (lens[0], lens[1], lens[2], lens[3]), depth_m.shape
    # The readings are fetched first, in a loop with no branch, so that the waits for memory overlap.
    for i in range(len(surface)):
        point = _in_camera(pose, surface[i, 0], surface[i, 1], surface[i, 2])
        inside, row, column = _pixel(point, pinhole, shape)
        measured[i, 0], classes[i] = depth_m[row, column], BLANK if inside else OUTSIDE
    eye, bottom_m, weights = pose[3], body[2] - body[5] / 2, np.zeros(6)
    cosine, sine = math.cos(body[6]), math.sin(body[6])
    for i in range(len(surface)):
        kind, mx, my, mz = classes[i], 0.0, 0.0, 0.0
        if kind != OUTSIDE:
            px, py, pz, reading = surface[i, 0], surface[i, 1], surface[i, 2], measured[i, 0]
            point = _in_camera(pose, px, py, pz)
            z = point[2]
            margin, scale = lens[4] + (lens[5] + lens[6] * z) * z + slack_m, reading / z
            mx, my = eye[0] + (px - eye[0]) * scale, eye[1] + (py - eye[1]) * scale
            mz = eye[2] + (pz - eye[2]) * scale
            if reading <= 0:
                kind = BLANK
            elif reading > z + margin:
                _, row, column = _pixel(point, pinhole, shape)
                reach = max(1, int(((lens[7] + slack_m) / z + lens[8]) * lens[0] + 0.5))
                above_m = min(bottom_m + margin / 2, pz - margin / 2)
                clear = _is_clear_around(
                    depth_m, row, column, reach, z + margin / 2, above_m, map_from_camera, lens
                )
                kind = THROUGH if clear else BLANK
            elif reading >= z - margin:
                kind = FLUSH if (pz - bottom_m) * z < _FLUSH_MARGINS * margin * abs(eye[2] - pz) else AGREES
            else:
                dx, dy, pad = mx - body[0], my - body[1], margin / 2
                own = (
                    (abs(dx * cosine + dy * sine) < body[3] / 2 + pad)
                    & (abs(dy * cosine - dx * sine) < body[4] / 2 + pad)
                    & (abs(mz - body[2]) < body[5] / 2 + pad)
                )
                kind = AGREES if own else NEARER
        classes[i], measured[i, 0], measured[i, 1], measured[i, 2] = kind, mx, my, mz
        weights[kind] += surface[i, 3]
    w = weights
    total = w[0] + w[1] + w[2] + w[3] + w[4] + w[5] + 1e-9
    return w[0] / total, w[1] / total, w[2] / total, w[3] / total, w[4] / total, w[5] / total


def share_on_show(classes: Ints, chosen: Mask) -> float:
    """The chosen share of the points that agree. If under a fifth agree, it is a share of a fifth."""
    agrees = (classes == AGREES) | (classes == FLUSH)
    return int((agrees & chosen).sum()) / max(int(agrees.sum()), _LEAST_ON_SHOW * len(classes))


@kernel
def sample_in_front(classes: Ints, measured: Floats, eye: Vec3) -> Floats:
    """A few of the readings that hide a surface, as a surface. The robot's own pixels are left out."""
    nearer = 0
    for i in range(len(classes)):
        nearer += classes[i] == NEARER
    sample, count, wait = np.ones((_IN_FRONT_POINTS, 4), np.float32), 0, 1
    for i in range(len(classes)):
        wait -= classes[i] == NEARER
        if wait == 0:
            x, y, z = measured[i, 0], measured[i, 1], measured[i, 2]
            sample[count, 0], sample[count, 1], sample[count, 2] = x, y, z
            count += max(abs(x - eye[0]), abs(y - eye[1]), abs(z - eye[2])) > 10 * IGNORED_M
            wait = nearer // _IN_FRONT_POINTS + 1
    return sample[:count]


@kernel
def residual(
    surface: Floats,
    pivot: Floats,
    correction: Floats,
    depth_m: DepthImage,
    map_from_camera: Pose,
    lens: Floats,
) -> float:
    """From 0 (the depth shows just these points) to 1, once corrected by x, y, z and a yaw about `pivot`."""
    pose, pinhole = _columns(map_from_camera), (lens[0], lens[1], lens[2], lens[3])
    cosine, sine = math.cos(correction[3]), math.sin(correction[3])
    cost, total = 0.0, 1e-9
    for i in range(len(surface)):
        dx, dy = surface[i, 0] - pivot[0], surface[i, 1] - pivot[1]
        point = _in_camera(
            pose,
            pivot[0] + correction[0] + cosine * dx - sine * dy,
            pivot[1] + correction[1] + sine * dx + cosine * dy,
            surface[i, 2] + correction[2],
        )
        inside, row, column = _pixel(point, pinhole, depth_m.shape)
        reading, z = depth_m[row, column], point[2]
        gap, margin = reading - z, lens[4] + (lens[5] + lens[6] * z) * z
        known = (_COST_THROUGH if gap > 0 else _COST_NEARER) * gap * gap / (margin * margin + gap * gap)
        cost += (known if inside & (reading > 0) else _COST_UNKNOWN) * surface[i, 3]
        total += surface[i, 3]
    return cost / total


@kernel
def align(
    surface: Floats,
    pivot: Floats,
    start: Floats,
    steps: Floats,
    depth_m: DepthImage,
    map_from_camera: Pose,
    lens: Floats,
) -> tuple[Floats, float]:
    """The correction near `start` of least residual, by a pattern search that halves `steps` four times."""
    correction = start.copy()
    least = residual(surface, pivot, correction, depth_m, map_from_camera, lens)
    scale = 1.0
    for _ in range(_ALIGN_ROUNDS):
        improved = False
        for axis in range(4):
            for sign in (-1.0, 1.0):
                before = correction[axis]
                correction[axis] += sign * scale * steps[axis]
                cost = residual(surface, pivot, correction, depth_m, map_from_camera, lens)
                if cost < least - _LEAST_GAIN:
                    least, improved = cost, True
                    break
                correction[axis] = before
        if not improved:
            scale /= 2
            if scale < _FINEST_STEP:
                break
    return correction, least


@kernel
def spheres_in_view(spheres: Floats, map_from_camera: Pose, lens: Floats, size: Floats) -> Ints:
    """The rows of x, y, z and radius that may reach into a picture of `size` (width, height, range)."""
    found = np.empty(len(spheres), np.int64)
    pose, count = _columns(map_from_camera), 0
    for i in range(len(spheres)):
        x, y, z = _in_camera(pose, spheres[i, 0], spheres[i, 1], spheres[i, 2])
        radius = spheres[i, 3]
        if not -radius < z < size[2] + radius:
            continue
        far = z + radius
        if (
            (x + radius) * lens[0] > -lens[2] * far
            and (x - radius) * lens[0] < (size[0] - lens[2]) * far
            and (y + radius) * lens[1] > -lens[3] * far
            and (y - radius) * lens[1] < (size[1] - lens[3]) * far
        ):
            found[count] = i
            count += 1
    return found[:count]
