"""What `next` costs among more and more things, all seen in depth."""

import math
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from chronostream_client import Detection, Frame, Intrinsics, Session
from chronostream_lab.bench.figure import Figure

COUNTS = (25, 50, 100, 200)
CALLS = 40
TARGET_MS = 200
MOST_EXPONENT = 1.1
"""Of cost against the number of things: linear, but for the noise of measuring it."""
PITCH_M = 0.09
"""Between neighbours, which leaves no room for the open fingers in one direction or in both."""
_LENS = Intrinsics(800.0, 800.0, 399.5, 399.5, 800, 800)
_EYE_M = 1.7


def figures(url: str, counts: Sequence[int] = COUNTS, calls: int = CALLS) -> list[Figure]:
    """By the wall clock, over HTTP; and by the CPU of this process, which must hold the server."""
    found, medians_s = [], []
    for count in counts:
        wall_s, cpu_s, moves = _timed(url, count, calls)
        medians_s.append(np.median(cpu_s))
        found += [
            Figure(
                f"{count} things, p95 (ms)", 1000 * float(np.percentile(wall_s, 95)), calls, below=TARGET_MS
            ),
            Figure(
                f"{count} things, p95 of CPU time (ms)",
                1000 * float(np.percentile(cpu_s, 95)),
                calls,
                below=TARGET_MS,
            ),
            Figure(f"{count} things, replies that are a move", 100 * moves / calls, calls),
        ]
    exponent = float(np.polyfit(np.log(counts), np.log(medians_s), 1)[0])
    return [*found, Figure("growth of the median (exponent)", exponent, len(counts), below=MOST_EXPONENT)]


def _timed(url: str, count: int, calls: int) -> tuple[list[float], list[float], int]:
    rng = np.random.default_rng(1000 + count)
    depth_m, detections = _table(count, rng)
    pose = np.diag([1.0, -1.0, -1.0, 1.0])
    pose[2, 3] = _EYE_M
    wall_s, cpu_s, moved = [], [], []
    with Session.create(url, profile="tabletop", perception="client", pace="every_frame") as session:
        for t in (0.0, 0.5, 1.0):
            session.send(
                Frame(
                    t,
                    pose=pose,
                    axes="opencv",
                    depth=depth_m,
                    depth_scale_m=1.0,
                    intrinsics=_LENS,
                    detections=detections,
                )
            )
        ids = [thing.id for thing in session.graph(edges="none").objects]
        for _ in range(calls + 1):
            subject, target = rng.choice(ids, 2, replace=False).tolist()
            task = session.create_task({"relations": [{"type": "on", "subject": subject, "object": target}]})
            started_s = time.perf_counter(), time.process_time()
            moved.append(session.next_action(task.id).action is not None)
            wall_s.append(time.perf_counter() - started_s[0])
            cpu_s.append(time.process_time() - started_s[1])
        session.delete()
    return wall_s[1:], cpu_s[1:], sum(moved[1:])  # The first call loads the kernels.


def _table(count: int, rng: np.random.Generator) -> tuple[NDArray[np.float32], list[Detection]]:
    """Boxes of mixed sizes and headings on a jittered grid, seen from straight above."""
    columns, rows = np.meshgrid(np.arange(_LENS.width), np.arange(_LENS.height))
    rays = np.stack([(columns - _LENS.cx) / _LENS.fx, (_LENS.cy - rows) / _LENS.fy], axis=-1)
    depth_m, owners, side = (
        np.full(rows.shape, _EYE_M, np.float32),
        np.full(rows.shape, -1),
        math.ceil(count**0.5),
    )
    for index in range(count):
        xy = (np.array(divmod(index, side)) - (side - 1) / 2) * PITCH_M + rng.uniform(-0.008, 0.008, 2)
        half_m, height_m, yaw_rad = (
            rng.uniform(0.017, 0.025, 2),
            rng.uniform(0.03, 0.1),
            rng.uniform(0, math.pi),
        )
        turn = np.array([[math.cos(yaw_rad), -math.sin(yaw_rad)], [math.sin(yaw_rad), math.cos(yaw_rad)]])
        u, v = np.rint(xy * (1, -1) * _LENS.fx / _EYE_M + _LENS.cx).astype(int)
        window = np.s_[max(v - 45, 0) : v + 45, max(u - 45, 0) : u + 45]
        for range_m in _EYE_M - np.linspace(height_m, 0, 12):
            hit = (np.abs((rays[window] * range_m - xy) @ turn) < half_m).all(axis=2) & (
                depth_m[window] > range_m
            )
            depth_m[window][hit], owners[window][hit] = range_m, index
    return depth_m, [Detection("box", mask=owners == index) for index in range(count)]
