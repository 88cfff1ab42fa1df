"""The segmenter as a perceiver, with shape words for labels."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Depth, Detection, Frame
from chronostream_service.perception.geometric.foreground import Cue
from chronostream_service.perception.geometric.segmenter import segment
from chronostream_service.perception.geometric.shapes import LABELS
from chronostream_service.perception.pixels import box_of

_SCORES = {Cue.FLUSH: 0.5, Cue.HOLE: 0.5}
"""Colour alone, or a hole in the depth, is weaker evidence than a measured solid."""


class GeometricPerceiver:
    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        return LABELS

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        return [
            Detection(
                shape, None if shape == "pad" else _SCORES.get(cue), box=box_of(mask), mask=mask, region=True
            )
            for mask, shape, cue in segment(frame, up)
        ]


def warm_up() -> None:
    """Compiles the one kernel, or loads it from disk, so that no first frame waits for that."""
    segment(Frame(0.0, depth=Depth(np.ones((8, 8), np.float32), Intrinsics(8, 8, 3.5, 3.5, 8, 8))), (0, 0, 1))
