"""What the other roles know of perception. `perception/` implements it, and `server` hands that to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from chronostream_client.wire.sessions import Perception, Profile
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.inputs import Detection, Frame


class PerceptionError(Exception):
    """Perception cannot run. The message names the cause and the fix."""


class Perceiver(Protocol):
    """Stateless, and safe to call from several threads."""

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        """What a keyframe shows. `up` is in the frame's world; closed vocabularies ignore `phrases`."""

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        """Every label that it could give when asked for `phrases`, without loading any weights."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a perceiver needs and gives. Callers read these, and never test its name."""

    needs: Literal["color", "depth"]
    """It finds nothing in a frame without this."""
    reads_depth: bool = False
    has_weights: bool = False
    """It needs the models extra, or runs on `chronostream perceiver` where one is set."""
    finds_phrases: bool = False
    """It gives any phrase that it is asked for as a label, so questions and goals add their nouns."""


class PerceiverRegistry(Protocol):
    """No method loads weights. `client` and `none` have neither a perceiver nor traits."""

    def resolve(self, requested: Perception, profile: Profile) -> Perception:
        """What a session will use. Raises PerceptionError where this server lacks what it asks for."""

    def get(self, name: Perception) -> Perceiver | None:
        """Shared by all sessions. Raises PerceptionError where this server lacks it."""

    def traits(self, name: Perception) -> Traits | None: ...

    @staticmethod
    def warm_up() -> None:
        """Compiles the perceivers' kernels, or loads them from disk."""
