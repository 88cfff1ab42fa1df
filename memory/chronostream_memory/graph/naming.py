"""How the fold has its objects named: it asks about their best views, and takes the answers as inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.embeddings import Embedding


@dataclass(frozen=True, slots=True)
class Viewpoint:
    quality: float
    """Only for comparing views of one object."""
    direction: Vec3
    """From the object to the camera, in the map frame."""
    whole: bool
    """False where the picture's edge cuts the object."""


@dataclass(frozen=True, slots=True)
class NamingRequest:
    object: str
    detection: int
    """Its place among the keyframe's detections."""
    viewpoint: Viewpoint
    length_m: float
    """Of its longest side."""
    again: bool
    """It has been named already, from a poorer view."""


@dataclass(frozen=True, slots=True)
class Naming:
    """What an image-text model made of one view of an object."""

    object: str
    viewpoint: Viewpoint
    embedding: Embedding
    logits: Mapping[str, float]
    """The likeliest labels' log-odds against the best. Empty, the object keeps its detections' label."""
    plain: bool = False
    """It is all of one colour, with no print or parts."""
    color: str | None = None
    """Allowing for the light."""


Namer: TypeAlias = Callable[[Sequence[NamingRequest]], Sequence[Naming]]
"""It answers what it can at once. The rest may be applied later, and is asked again until it has been."""
