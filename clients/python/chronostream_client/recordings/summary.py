"""What one pass over a recording shows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from chronostream_client.camera import Intrinsics
from chronostream_client.frames import Frame


@dataclass
class Summary:
    frames: int = 0
    duration_s: float = 0.0
    path_m: float = 0.0
    color_size: tuple[int, int] | None = None
    """Width and height."""
    intrinsics: Intrinsics | None = None
    """Of the first depth picture."""


def summarise(frames: Iterable[Frame]) -> Summary:
    summary = Summary()
    previous = None
    for frame in frames:
        summary.frames += 1
        if previous:
            summary.duration_s += frame.t - previous.t
        if previous and previous.pose is not None and frame.pose is not None:
            summary.path_m += math.dist(previous.pose[:3, 3], frame.pose[:3, 3])
        if summary.color_size is None and (rgb := frame.rgb()) is not None:
            summary.color_size = rgb.shape[1], rgb.shape[0]
        if summary.intrinsics is None and frame.depth is not None and frame.intrinsics:
            summary.intrinsics = frame.intrinsics.for_picture(frame.depth)
        previous = frame
    return summary
