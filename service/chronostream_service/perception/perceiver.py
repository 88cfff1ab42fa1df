"""The one interface behind which every source of detections stands."""

from collections.abc import Sequence
from typing import Protocol

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.inputs import Detection, Frame


class PerceptionError(Exception):
    """Perception cannot run. The message names the cause and the mend."""


class Perceiver(Protocol):
    """Stateless, and safe to call from several threads."""

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        """What a keyframe shows. `up` is in the frame's world; closed vocabularies ignore `phrases`."""

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        """Every label that it could give when asked for `phrases`, without loading any weights."""
