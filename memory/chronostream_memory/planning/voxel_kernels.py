"""The loops over voxels behind `space`: what each voxel is to a gripper, and what a cuboid would meet."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Vec3
from chronostream_memory.geometry.compiled import kernel, subroutine
from chronostream_memory.geometry.cuboids import CENTER, HALF, Cuboids
from chronostream_memory.mapping.tiles import FREE, OCCUPIED, UNKNOWN, States

Owners: TypeAlias = NDArray[np.int32]

CLEAR, UNVIEWED, UNSEEN, FLOOR, SOLID = range(5)
"""What a voxel is. `UNVIEWED` is beside or below every picture, and `UNSEEN` hidden within one.
`FLOOR` is solid only up to the ground's height, which is known more closely."""
NOBODY = -1
"""The owner of a voxel that is in no body's box. It indexes the last of the gaps that are needed."""
ROOMY_M = 0.012
"""More room to spare than this is no better."""
MARGIN, CULPRIT, SHADED, BLIND, WHERE = 0, 1, 2, 3, slice(4, 7)
"""The columns of what `meet` finds."""
_RUNS_ON = 2
"""In voxels: how far a surface is taken to go on into unseen space."""


@subroutine
def _reach(cuboid: Cuboids, axis: int) -> float:
    reach_m = 0.0
    for own in range(3):
        reach_m += abs(cuboid[own, axis]) * cuboid[HALF, own]
    return reach_m


@subroutine
def _along(cuboid: Cuboids, axis: int, x: float, y: float, z: float) -> float:
    return float(cuboid[axis, 0] * x + cuboid[axis, 1] * y + cuboid[axis, 2] * z)


@subroutine
def _outside(cuboid: Cuboids, x: float, y: float, z: float, slack: Vec3) -> float:
    """How far an offset from its centre is outside a cuboid that has been grown by `slack`."""
    return float(
        max(
            abs(_along(cuboid, 0, x, y, z)) - cuboid[HALF, 0] - slack[0],
            abs(_along(cuboid, 1, x, y, z)) - cuboid[HALF, 1] - slack[1],
            abs(_along(cuboid, 2, x, y, z)) - cuboid[HALF, 2] - slack[2],
        )
    )


@subroutine
def _cells(cuboid: Cuboids, axis: int, margin_m: float, corner_m: Floats, voxel_m: float) -> tuple[int, int]:
    middle_m, reach_m = cuboid[CENTER, axis] - corner_m[axis], _reach(cuboid, axis) + margin_m
    return math.floor((middle_m - reach_m) / voxel_m), math.floor((middle_m + reach_m) / voxel_m) + 1


@subroutine
def _line(a: Cuboids, b: Cuboids, number: int) -> Vec3:
    """One of the 15 directions that may separate two cuboids: an axis of either, or one across both."""
    i, j = number % 3, number // 3 - 2
    if j < 0:
        own = a if j == -1 else b
        return own[i, 0], own[i, 1], own[i, 2]
    return (
        a[i, 1] * b[j, 2] - a[i, 2] * b[j, 1],
        a[i, 2] * b[j, 0] - a[i, 0] * b[j, 2],
        a[i, 0] * b[j, 1] - a[i, 1] * b[j, 0],
    )


@subroutine
def _apart(a: Cuboids, b: Cuboids, line: Vec3) -> float:
    """Between two cuboids' shadows on a line."""
    x, y, z = line
    gap_m = abs((a[3, 0] - b[3, 0]) * x + (a[3, 1] - b[3, 1]) * y + (a[3, 2] - b[3, 2]) * z)
    for axis in range(3):
        gap_m -= abs(_along(a, axis, x, y, z)) * a[HALF, axis] + abs(_along(b, axis, x, y, z)) * b[HALF, axis]
    length = math.sqrt(x * x + y * y + z * z)
    return float(gap_m / length) if length > 1e-6 else -math.inf


@subroutine
def _gap(a: Cuboids, b: Cuboids, enough_m: float) -> float:
    """By separating axes, so it is never more than their distance. Negative: how deep they overlap."""
    gap_m = -math.inf
    for number in range(15):
        gap_m = max(gap_m, _apart(a, b, _line(a, b, number)))
        if gap_m >= enough_m:
            break
    return gap_m


@subroutine
def _hides(screens: Cuboids, eyes: Floats, x: float, y: float, z: float) -> bool:
    """Whether one of some cuboids stands between a point and one of the cameras."""
    for pair in range(len(screens) * len(eyes)):
        screen, eye = screens[pair // len(eyes)], eyes[pair % len(eyes)]
        enters, leaves = 0.0, 1.0
        for axis in range(3):
            start = _along(screen, axis, x - screen[3, 0], y - screen[3, 1], z - screen[3, 2])
            run = _along(screen, axis, eye[0] - x, eye[1] - y, eye[2] - z) + 1e-12
            near, far = (-screen[HALF, axis] - start) / run, (screen[HALF, axis] - start) / run
            enters, leaves = max(enters, min(near, far)), min(leaves, max(near, far))
        if enters <= leaves:
            return True
    return False


@kernel
def hidden(points: Floats, screens: Cuboids, eyes: Floats) -> Mask:
    found = np.zeros(len(points), np.bool_)
    for index in range(len(points)):
        found[index] = _hides(screens, eyes, points[index, 0], points[index, 1], points[index, 2])
    return found


@kernel
def claim(owners: Owners, corner_m: Floats, voxel_m: float, cuboids: Cuboids, names: Owners) -> None:
    """Gives each cuboid the voxels whose centres it holds. A later one takes them from an earlier."""
    for index in range(len(cuboids)):
        cuboid = cuboids[index]
        (i0, i1), (j0, j1) = (
            _cells(cuboid, 0, 0.0, corner_m, voxel_m),
            _cells(cuboid, 1, 0.0, corner_m, voxel_m),
        )
        k0, k1 = _cells(cuboid, 2, 0.0, corner_m, voxel_m)
        for i in range(max(i0, 0), min(i1, owners.shape[0])):
            x = corner_m[0] + (i + 0.5) * voxel_m - cuboid[CENTER, 0]
            for j in range(max(j0, 0), min(j1, owners.shape[1])):
                y = corner_m[1] + (j + 0.5) * voxel_m - cuboid[CENTER, 1]
                for k in range(max(k0, 0), min(k1, owners.shape[2])):
                    z = corner_m[2] + (k + 0.5) * voxel_m - cuboid[CENTER, 2]
                    if _outside(cuboid, x, y, z, (0.0, 0.0, 0.0)) <= 0:
                        owners[i, j, k] = names[index]


@kernel
def classify(
    states: States, floor: tuple[int, int], on_ground: Mask, pinhole: int
) -> tuple[States, Ints, Ints]:
    """What each voxel is; and each column's highest free and highest solid voxel, or -1.

    An unknown voxel is `CLEAR` above all that was seen of its column, with air seen under it, and in a
    gap of at most `pinhole` voxels each way.
    `floor` is the first and last layer that the ground's own readings may fall in.
    """
    width, length, height = states.shape
    kinds = np.zeros(states.shape, np.uint8)
    last_free, last_solid = np.full((width, length), -1), np.full((width, length), -1)
    for i in range(width):
        for j in range(length):
            unknown = UNVIEWED
            for k in range(height):
                state = states[i, j, k]
                if state == FREE:
                    unknown, last_free[i, j] = UNSEEN, k
                elif floor[0] <= k <= floor[1] and (state == OCCUPIED or on_ground[i, j]):
                    unknown, kinds[i, j, k] = UNSEEN, FLOOR
                elif state == UNKNOWN:
                    # A ray that grazes a surface leaves the layer over it unknown.
                    skin = 0 < k < height - 1 and kinds[i, j, k - 1] >= FLOOR and states[i, j, k + 1] == FREE
                    aloft = last_free[i, j] >= max(k - pinhole, 0)
                    is_air = skin or (aloft and _is_pinhole(states, i, j, k, pinhole))
                    kinds[i, j, k] = CLEAR if is_air else unknown
                elif not _is_speck(states, i, j, k):
                    unknown, kinds[i, j, k], last_solid[i, j] = UNSEEN, SOLID, k
            if last_free[i, j] > max(last_solid[i, j], -1):
                for k in range(last_free[i, j] + 1, height):
                    kinds[i, j, k] *= kinds[i, j, k] == FLOOR
    for i in range(width):
        for j in range(length):
            for k in range(last_solid[i, j] + 1):
                if kinds[i, j, k] == SOLID:
                    _run_on(states, kinds, i, j, k)
    return kinds, last_free, last_solid


@subroutine
def _is_pinhole(states: States, i: int, j: int, k: int, most: int) -> bool:
    """In the thread of unknown that a glint leaves. With air all round, nothing could hold a thing there."""
    for axis in range(3):
        length = 1
        for way in (-1, 1):
            a, b, c = i, j, k
            while True:
                a, b, c = a + way * (axis == 0), b + way * (axis == 1), c + way * (axis == 2)
                within = 0 <= a < states.shape[0] and 0 <= b < states.shape[1] and 0 <= c < states.shape[2]
                if not within or states[a, b, c] == OCCUPIED or length > most:
                    return False
                if states[a, b, c] == FREE:
                    break
                length += 1
    return True


@subroutine
def _is_speck(states: States, i: int, j: int, k: int) -> bool:
    """One reading in mid-air, as a depth camera gives between a near edge and what is behind it."""
    free = 0
    for a in range(max(i - 1, 0), min(i + 2, states.shape[0])):
        for b in range(max(j - 1, 0), min(j + 2, states.shape[1])):
            for c in range(max(k - 1, 0), min(k + 2, states.shape[2])):
                free += states[a, b, c] == FREE
    return free == 26


@subroutine
def _run_on(states: States, kinds: States, i: int, j: int, k: int) -> None:
    for a in range(max(i - _RUNS_ON, 0), min(i + _RUNS_ON + 1, states.shape[0])):
        for b in range(max(j - _RUNS_ON, 0), min(j + _RUNS_ON + 1, states.shape[1])):
            for c in range(max(k - _RUNS_ON, 0), min(k + 1, states.shape[2])):
                if states[a, b, c] == UNKNOWN and kinds[a, b, c] == CLEAR:
                    kinds[a, b, c] = UNSEEN


@kernel
def heights(kinds: States) -> Ints:
    """For each column, the number of voxels up to its last that is not clear."""
    tops = np.zeros(kinds.shape[:2], np.int64)
    for i in range(kinds.shape[0]):
        for j in range(kinds.shape[1]):
            top = kinds.shape[2]
            while top and kinds[i, j, top - 1] == CLEAR:
                top -= 1
            tops[i, j] = top
    return tops


@kernel
def meet_boxes(cuboids: Cuboids, boxes: Cuboids, owners: Owners, needed_m: Floats) -> Floats:
    """For each cuboid, the room that it has to spare, and whose box leaves it least.

    `needed_m` is the gap to keep from each owner. What may be touched counts only once it is struck.
    """
    found = np.zeros((len(cuboids), 7))
    for index in range(len(cuboids)):
        found[index, MARGIN], found[index, CULPRIT] = ROOMY_M, NOBODY
        for other in range(len(boxes)):
            need_m, margin_m = needed_m[owners[other]], found[index, MARGIN]
            if need_m == -np.inf:
                continue
            enough_m = need_m + min(margin_m, ROOMY_M * (need_m > 0))
            gap_m = _gap(cuboids[index], boxes[other], enough_m)
            if gap_m < enough_m:
                found[index, MARGIN], found[index, CULPRIT] = gap_m - need_m, owners[other]
    return found


@kernel
def meet_voxels(
    cuboids: Cuboids,
    found: Floats,
    kinds: States,
    owners: Owners,
    tops: Ints,
    corner_m: Floats,
    sizes_m: Vec3,
    needed_m: Floats,
    vacated: Cuboids,
    screens: Cuboids,
    eyes: Floats,
) -> None:
    """Adds to what `meet_boxes` found. `sizes_m`: a voxel's side, the ground's height, and the support's.

    The voxels in `vacated` are the load's own. `BLIND` is the kind of unseen space that a cuboid enters.
    It is only `SHADED` where `screens` are what hides that.
    """
    voxel_m, ground_m, support_m = sizes_m
    width, length, height = kinds.shape
    most_m = max(needed_m[NOBODY], 0.0) + ROOMY_M
    for index in range(len(cuboids)):
        cuboid, out = cuboids[index], found[index]
        reach = _reach(cuboid, 0), _reach(cuboid, 1), _reach(cuboid, 2)
        slack = (
            voxel_m / 2 * (abs(cuboid[0, 0]) + abs(cuboid[0, 1]) + abs(cuboid[0, 2])),
            voxel_m / 2 * (abs(cuboid[1, 0]) + abs(cuboid[1, 1]) + abs(cuboid[1, 2])),
            voxel_m / 2 * (abs(cuboid[2, 0]) + abs(cuboid[2, 1]) + abs(cuboid[2, 2])),
        )
        i0, i1 = _cells(cuboid, 0, most_m, corner_m, voxel_m)
        j0, j1 = _cells(cuboid, 1, most_m, corner_m, voxel_m)
        k0, k1 = _cells(cuboid, 2, most_m, corner_m, voxel_m)
        if i0 < 0 or j0 < 0 or k0 < 0 or i1 > width or j1 > length:
            out[BLIND], out[4], out[5], out[6] = UNVIEWED, cuboid[3, 0], cuboid[3, 1], cuboid[3, 2]
        for i in range(max(i0, 0), min(i1, width)):
            x = corner_m[0] + (i + 0.5) * voxel_m - cuboid[CENTER, 0]
            for j in range(max(j0, 0), min(j1, length)):
                y = corner_m[1] + (j + 0.5) * voxel_m - cuboid[CENTER, 1]
                # What is unseen at the top of the grid goes on up.
                for k in range(max(k0, 0), k1 if tops[i, j] == height else min(k1, tops[i, j])):
                    kind = kinds[i, j, k] if k < height else min(kinds[i, j, height - 1], UNSEEN)
                    need_m = needed_m[owners[i, j, k] if k < height else NOBODY]
                    if kind == CLEAR or (need_m == -np.inf and kind != FLOOR):
                        continue
                    z_m = corner_m[2] + (k + 0.5) * voxel_m
                    dx, dy = x + cuboid[3, 0] - vacated[3, 0], y + cuboid[3, 1] - vacated[3, 1]
                    if kind != FLOOR and _outside(vacated, dx, dy, z_m - vacated[3, 2], (0.0, 0.0, 0.0)) < 0:
                        continue
                    if kind <= UNSEEN:
                        if (
                            out[BLIND] < kind
                            and _outside(cuboid, x, y, z_m - cuboid[3, 2], (0.0, 0.0, 0.0)) < 0
                        ):
                            if _hides(screens, eyes, x + cuboid[3, 0], y + cuboid[3, 1], z_m):
                                out[SHADED] = 1
                            else:
                                out[BLIND], out[4], out[5], out[6] = (
                                    kind,
                                    x + cuboid[3, 0],
                                    y + cuboid[3, 1],
                                    z_m,
                                )
                        continue
                    if kind == FLOOR:
                        z_m, need_m = ground_m - voxel_m / 2, 0.0
                    elif z_m < support_m + voxel_m:
                        need_m = min(need_m, 0.0)
                    z = z_m - cuboid[CENTER, 2]
                    level_m = max(abs(x) - reach[0], abs(y) - reach[1], abs(z) - reach[2]) - voxel_m / 2
                    margin_m = max(level_m, _outside(cuboid, x, y, z, slack)) - need_m
                    if margin_m < out[MARGIN] and (need_m > 0 or margin_m < 0):
                        out[MARGIN], out[CULPRIT] = margin_m, NOBODY if kind == FLOOR else owners[i, j, k]
                if out[MARGIN] < -voxel_m:
                    break
            if out[MARGIN] < -voxel_m:
                break


def gaps_to(shape: Cuboids, others: Cuboids) -> Floats:
    """Of each that overlaps it, how deep, as a negative number. The rest are positive."""
    flat, owner = np.ascontiguousarray(others.reshape(-1, 5, 3)), np.zeros(1, np.int32)
    return meet_boxes(flat, shape[None].copy(), owner, np.zeros(1))[:, MARGIN].reshape(others.shape[:-2])


def warm_up() -> None:
    """Compiles the kernels, which would otherwise take seconds of the first plan's time."""
    shapes, names, corner_m = np.zeros((1, 5, 3)), np.zeros(1, np.int32), np.zeros(3)
    owners, eyes, needed_m = np.zeros((1, 1, 1), np.int32), np.zeros((1, 3)), np.zeros(1)
    kinds, _, _ = classify(np.zeros((1, 1, 1), np.uint8), (0, 0), np.zeros((1, 1), dtype=bool), 0)
    claim(owners, corner_m, 1.0, shapes, names)
    hidden(eyes, shapes, eyes)
    found, sizes_m = meet_boxes(shapes, shapes, names, needed_m), (1.0, 0.0, 0.0)
    meet_voxels(
        shapes, found, kinds, owners, heights(kinds), corner_m, sizes_m, needed_m, shapes[0], shapes, eyes
    )
