"""What the other roles know of perception. `perception/` implements it, and `server` hands that to them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from chronostream_client.wire.sessions import Perception
from chronostream_memory.geometry.arrays import RgbImage, Vec3
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Detection, Frame

_LEAST_TILT = math.sin(math.radians(10))
"""A camera that looks within this of straight down or up has no upright."""


def roll_deg(frame: Frame, up: Vec3) -> float:
    """The anticlockwise turn that brings the frame's picture upright, as models have learnt to see them."""
    if frame.world_from_camera is None or frame.tracking_lost:
        return 0.0
    right, down, _ = np.asarray(up) @ frame.world_from_camera[:3, :3] / np.linalg.norm(up)
    return math.degrees(math.atan2(right, -down)) if math.hypot(right, down) >= _LEAST_TILT else 0.0


class PerceptionError(Exception):
    """Perception cannot run. The message names the cause and the fix."""


class Perceiver(Protocol):
    """Stateless, and safe to call from several threads."""

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        """What a keyframe shows. `up` is in the frame's world; closed vocabularies ignore `phrases`."""

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        """Every label that it could give when asked for `phrases`, without loading any weights."""


class Embedder(Hashable, Protocol):
    """An image-text model. Its methods block, load it on first use, and are safe on several threads."""

    def embed_pictures(self, pictures: Sequence[RgbImage]) -> list[Embedding]:
        """Of any size and shape."""

    def embed_phrases(self, phrases: Sequence[str]) -> list[Embedding]:
        """Noun phrases, such as "red mug". The vocabulary's captions and recent phrases cost nothing."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a perceiver needs and gives. Callers read these, and never test its name."""

    needs: Literal["color", "depth"]
    """It finds nothing in a frame without this."""
    reads_depth: bool = False
    has_weights: bool = False
    """It finds things with a model, which runs on `chronostream perceiver` where one is set."""
    finds_phrases: bool = False
    """It gives any phrase that it is asked for as a label, so questions and goals add their nouns."""
    embeds: bool = False
    """Its objects and retained frames get embeddings."""
    names: bool = False
    """Its objects take their labels from those embeddings."""
    surveys: bool = False
    """In a room, some of its keyframes are also searched for furnishings."""


class PerceiverRegistry(Protocol):
    """No method loads weights. `client` and `none` have neither a perceiver nor traits."""

    def resolve(self, requested: Perception) -> Perception:
        """What a session will use. Raises PerceptionError where this server lacks what it asks for."""

    def get(self, name: Perception) -> Perceiver | None:
        """Shared by all sessions. Raises PerceptionError where this server lacks it."""

    def traits(self, name: Perception) -> Traits | None: ...

    def embedder(self) -> Embedder | None:
        """Shared by all sessions. None where this server has neither the models nor a remote perceiver."""

    def surveyor(self) -> Perceiver | None:
        """It finds furnishings, for all sessions. None where it is turned off, or `open` is unavailable."""

    @staticmethod
    def warm_up() -> None:
        """Compiles the perceivers' kernels, or loads them from disk."""
