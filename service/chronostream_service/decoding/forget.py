"""A request to forget as the inbox holds it, and the receipt that the mapper leaves for it."""

import msgspec

from chronostream_memory.geometry.arrays import Vec2
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.embeddings import Embedding


class Forget(msgspec.Struct, frozen=True):
    """`objects` and `label` name things, which `region` and `between` narrow. Alone, those take all."""

    id: str
    objects: tuple[str, ...] = ()
    label: str | None = None
    region: Box | None = None
    """In the frame of `origin`, or else of the first camera."""
    between: Vec2 | None = None
    look: Embedding | None = None
    """Of `label`, where the session embeds its frames."""
    origin: str | None = None


class Receipt(msgspec.Struct, frozen=True):
    """How many were erased."""

    objects: int
    events: int
    frames: int


def receipt_key(request_id: str) -> str:
    return f"forgotten:{request_id}"
