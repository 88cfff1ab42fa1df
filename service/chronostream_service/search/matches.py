"""What a search finds."""

from dataclasses import dataclass

from chronostream_memory.geometry.arrays import Vec3
from chronostream_service.search.crops import Window


@dataclass(frozen=True, kw_only=True)
class Match:
    """In the map frame."""

    score: float
    t: float
    last_t: float
    """The latest time at which it was seen."""
    window: Window | None
    object: str | None = None
    position: Vec3 | None = None
    error_m: float | None = None
    """Only for a position that was triangulated, and so is an estimate."""
    seen_from: Vec3 | None = None
