"""Holding remembered points against a depth image.

A *surface* is an N×4 float32 array of x, y, z and weight. A *lens* is what `make_lens` packs.
"""

import math

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Pose
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.compiled import kernel

OUTSIDE, BLANK, AGREES, FLUSH, NEARER, THROUGH = range(6)
"""FLUSH agrees too, but lies so close to the support that the bare support would agree as well."""

NO_BODY = np.array([0.0, 0.0, -1e9, -1e9, -1e9, -1e9, 1.0, 0.0])
"""For points that belong to no one object."""

_NEAREST_M = 0.02
_COST_UNKNOWN, _COST_NEARER, _COST_THROUGH = 0.5, 0.6, 1.0


def make_lens(
    intrinsics: Intrinsics, along: tuple[float, float, float], across: tuple[float, float]
) -> Floats:
    """`along` and `across` the ray are margins in metres, as polynomials in the depth."""
    return np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy, *along, *across], np.float64)


@kernel
def _in_camera(pose: Pose, x: float, y: float, z: float) -> tuple[float, float, float]:
    x, y, z = x - pose[0, 3], y - pose[1, 3], z - pose[2, 3]
    return (
        pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z,
        pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z,
        pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z,
    )


@kernel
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
    return unread <= 9


@kernel
def classify(
    surface: Floats, body: Floats, slack_m: float, depth_m: DepthImage, map_from_camera: Pose, lens: Floats
) -> tuple[Ints, Floats, Floats]:
    """Each point's class, the point that the camera measured on its ray, and each class's share of weight.

    `body` is the points' upright box (centre, half sizes, cosine and sine of yaw): a nearer reading inside
    it is the object hiding its own far side, and so agrees.
    """
    classes = np.zeros(len(surface), np.uint8)
    measured = np.zeros((len(surface), 3), np.float32)
    shares = np.zeros(6)
    eye = map_from_camera[:3, 3]
    total = 1e-9
    for i in range(len(surface)):
        px, py, pz = float(surface[i, 0]), float(surface[i, 1]), float(surface[i, 2])
        x, y, z = _in_camera(map_from_camera, px, py, pz)
        kind = OUTSIDE
        column, row = x / z * lens[0] + lens[2] + 0.5, y / z * lens[1] + lens[3] + 0.5
        if z > _NEAREST_M and 0 <= row < depth_m.shape[0] and 0 <= column < depth_m.shape[1]:
            reading = depth_m[int(row), int(column)]
            margin = lens[4] + (lens[5] + lens[6] * z) * z + slack_m
            scale = reading / z
            mx, my = eye[0] + (px - eye[0]) * scale, eye[1] + (py - eye[1]) * scale
            mz = eye[2] + (pz - eye[2]) * scale
            measured[i, 0], measured[i, 1], measured[i, 2] = mx, my, mz
            if reading <= 0:
                kind = BLANK
            elif reading > z + margin:
                reach = max(1, int(((lens[7] + slack_m) / z + lens[8]) * lens[0] + 0.5))
                above_m = min(body[2] - body[5] + margin / 2, pz - margin / 2)
                clear = _is_clear_around(
                    depth_m, int(row), int(column), reach, z + margin / 2, above_m, map_from_camera, lens
                )
                kind = THROUGH if clear else BLANK
            elif reading >= z - margin:
                rise = pz - (body[2] - body[5])
                kind = FLUSH if rise * z < 1.5 * margin * abs(eye[2] - pz) else AGREES
            else:
                dx, dy, pad = mx - body[0], my - body[1], margin / 2
                own = (
                    abs(dx * body[6] + dy * body[7]) < body[3] + pad
                    and abs(dy * body[6] - dx * body[7]) < body[4] + pad
                    and abs(mz - body[2]) < body[5] + pad
                )
                kind = AGREES if own else NEARER
        classes[i] = kind
        shares[kind] += surface[i, 3]
        total += surface[i, 3]
    for kind in range(6):
        shares[kind] /= total
    return classes, measured, shares


@kernel
def misfit(
    surface: Floats, pivot: Floats, nudge: Floats, depth_m: DepthImage, map_from_camera: Pose, lens: Floats
) -> float:
    """From 0 (the depth shows just these points) to 1, once nudged by x, y, z and a yaw about `pivot`."""
    cosine, sine = math.cos(nudge[3]), math.sin(nudge[3])
    cost, total = 0.0, 1e-9
    for i in range(len(surface)):
        dx, dy = surface[i, 0] - pivot[0], surface[i, 1] - pivot[1]
        x, y, z = _in_camera(
            map_from_camera,
            pivot[0] + nudge[0] + cosine * dx - sine * dy,
            pivot[1] + nudge[1] + sine * dx + cosine * dy,
            surface[i, 2] + nudge[2],
        )
        point_cost = _COST_UNKNOWN
        column, row = x / z * lens[0] + lens[2] + 0.5, y / z * lens[1] + lens[3] + 0.5
        if z > _NEAREST_M and 0 <= row < depth_m.shape[0] and 0 <= column < depth_m.shape[1]:
            reading = depth_m[int(row), int(column)]
            if reading > 0:
                error = (reading - z) / (lens[4] + (lens[5] + lens[6] * z) * z)
                point_cost = (_COST_THROUGH if error > 0 else _COST_NEARER) * error**2 / (1 + error**2)
        cost += point_cost * surface[i, 3]
        total += surface[i, 3]
    return cost / total


@kernel
def best_nudge(
    surface: Floats,
    pivot: Floats,
    start: Floats,
    steps: Floats,
    depth_m: DepthImage,
    map_from_camera: Pose,
    lens: Floats,
) -> tuple[Floats, float]:
    """The nudge near `start` of least misfit, by a pattern search that halves `steps` four times."""
    nudge = start.copy()
    least = misfit(surface, pivot, nudge, depth_m, map_from_camera, lens)
    scale = 1.0
    for _ in range(16):
        improved = False
        for axis in range(4):
            for sign in (-1.0, 1.0):
                before = nudge[axis]
                nudge[axis] += sign * scale * steps[axis]
                cost = misfit(surface, pivot, nudge, depth_m, map_from_camera, lens)
                if cost < least - 1e-3:
                    least, improved = cost, True
                    break
                nudge[axis] = before
        if not improved:
            scale /= 2
            if scale < 1 / 16:
                break
    return nudge, least


@kernel
def spheres_in_view(spheres: Floats, map_from_camera: Pose, lens: Floats, size: Floats) -> Ints:
    """The rows of x, y, z and radius that may reach into a picture of `size` (width, height, range)."""
    found = np.empty(len(spheres), np.int64)
    count = 0
    for i in range(len(spheres)):
        x, y, z = _in_camera(map_from_camera, spheres[i, 0], spheres[i, 1], spheres[i, 2])
        radius = spheres[i, 3]
        if radius < 0 or not -radius < z < size[2] + radius:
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
