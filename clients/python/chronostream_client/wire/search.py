"""Searching the memory by text or by example."""

from pydantic import Field, model_validator
from typing_extensions import Self

from chronostream_client.wire.base import DEFAULT_WAIT_S, At, Blob, Name, Reading, Reply, Request, Wait
from chronostream_client.wire.graph import Point

MAX_MATCHES = 200


class Search(Request):
    """Either `text` or `image`."""

    text: Name | None = None
    """What to look for, such as "red mug" or "something to drink"."""
    image: Blob | None = None
    """A JPEG or PNG of an example, cropped to it."""
    limit: int = Field(10, ge=1, le=MAX_MATCHES)
    at: At | None = None
    wait_s: Wait = DEFAULT_WAIT_S
    origin: Name | None = None
    """Whose frame to reply in; by default the first camera's."""

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if (self.image is None) == (not (self.text or "").strip()):
            raise ValueError("give either text or image")
        return self


class Match(Reply):
    object: str | None
    """Null where a picture matches, and no object in the graph stands for what it shows."""
    frame: int | None
    """The retained frame that shows it best."""
    t: float
    """That frame's, or else when the object was last seen."""
    last_seen: float
    """The latest `t` at which it was seen."""
    position: Point | None
    """Where it is now, if that is known."""
    score: float
    """From 0 to 1. For text, 0.5 and over is a match; for an image, about 0.9."""
    estimated: bool
    """Whether `position` was triangulated from pictures with no depth."""
    error_m: float | None
    """About how far off such a position may be."""
    seen_from: Point | None
    """Where the camera was for that frame."""
    box: tuple[float, float, float, float] | None
    """Its place in that frame: x0, y0, x1, y1, as fractions of the width and height."""


class SearchResults(Reading):
    matches: list[Match]
    """Best first."""
    complete: bool
    """False where some pictures are yet to be examined: each search of the session examines more."""
