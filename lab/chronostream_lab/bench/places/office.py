"""The real office: the first half of the walk is the map, and stretches of the second come back to it."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from chronostream_client.recordings import open_recording
from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.places.visits import (
    Capture,
    Track,
    Visited,
    none_of,
    random_origin,
    share,
    timing,
)
from chronostream_memory.geometry.arrays import Points
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import transform, upright_from_world
from chronostream_memory.graph.inputs import MAIN, Color, Depth, Detection, Frame
from chronostream_service.perception.registry import Perceivers

STRETCH_S = 15.0
GAP_FRAMES = 6
FIRST_REPORTED_SEED = 1000
"""Lower seeds are for tuning, and have the halves the other way round."""
OVERLAP, OVERLAP_M = 0.3, 0.1
"""A stretch overlaps the map if this share of its readings above the floor lie so near to the map's."""

_STRIDE_PX = 12
_ABOVE_FLOOR_M = 0.15


def run(seeds: Sequence[int], track: Track, folder: Path) -> list[Figure]:
    captures = read(folder)
    half, length = len(captures) // 2, round(STRETCH_S / (captures[1][0].t - captures[0][0].t))
    known, rest = captures[:half], captures[half + GAP_FRAMES :]
    if seeds[0] < FIRST_REPORTED_SEED:
        known, rest = captures[half:], captures[: half - GAP_FRAMES]
    first = Visited()
    first.visit(known)
    mapped = _points(known)
    floor_m, tree = float(np.quantile(mapped[:, 2], 0.02)), KDTree(mapped)
    overlapping, alignments, false_events = [], [], []
    for seed in track(seeds):
        rng = np.random.default_rng(seed)
        start = rng.integers(len(rest) - length + 1)
        stretch, later = rest[start : start + length], first.branch()
        found = later.visit(
            stretch, 1, random_origin(rng, stretch[0][0].pose), MAIN if seed % 2 else "second"
        )
        points = _points(stretch)
        distances_m, _ = tree.query(points[points[:, 2] > floor_m + _ABOVE_FLOOR_M])
        if np.mean(distances_m < OVERLAP_M) >= OVERLAP:
            overlapping.append((seed % 2, found is not None and found.right))
        alignments.append(found)
        false_events.append(len(later.events("moved", "missing")))
    return [
        share("overlapping stretches aligned", [right for _, right in overlapping], at_least=90),
        share(
            "  of those that named no origin", [right for unannounced, right in overlapping if unannounced]
        ),
        none_of("aligned wrongly", [each is not None and each.wrong for each in alignments]),
        none_of("moved or missing", false_events),
        *timing([each for each in alignments if each]),
    ]


def read(folder: Path) -> list[Capture]:
    """With z up, and the `geometric` perceiver, which sees each frame once."""
    perceiver = Perceivers().get("geometric")
    assert perceiver

    def capture(frame: Frame) -> Capture:
        @functools.cache
        def perceive() -> list[Detection]:
            return perceiver.perceive(frame, (0.0, 0.0, 1.0), ())

        return frame, perceive

    with open_recording(folder) as recording:
        upright, frames = upright_from_world(recording.up or (0, 0, 1)), []
        for sent in recording:
            pose, depth_m, rgb, k = sent.pose, sent.depth_m(), sent.rgb(), sent.intrinsics
            if pose is not None and depth_m is not None and rgb is not None and k:
                lens = Intrinsics(k.fx, k.fy, k.cx, k.cy, k.width, k.height)
                frames.append(
                    Frame(
                        sent.t,
                        upright @ sent.in_opencv_axes(pose),
                        Depth(depth_m, lens),
                        Color(np.ascontiguousarray(rgb)),
                    )
                )
    return list(map(capture, frames))


def _points(captures: Sequence[Capture]) -> Points:
    parts = []
    for frame, _ in captures:
        assert frame.depth and frame.pose is not None
        rows, columns = np.nonzero(frame.depth.depth_m[::_STRIDE_PX, ::_STRIDE_PX]) * np.array(_STRIDE_PX)
        parts.append(
            transform(
                frame.pose,
                frame.depth.intrinsics.unproject(columns, rows, frame.depth.depth_m[rows, columns]),
            )
        )
    return np.concatenate(parts)
