"""Decoding a session's next keyframe and packing it to be retained, on another core than its fold's."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

from chronostream_client.wire import inputs as wire
from chronostream_service.decoding import inbox
from chronostream_service.decoding.inputs import Decoded, DecodeError, decode_needed, decoded_bytes
from chronostream_service.history.frames import pack_pixels
from chronostream_service.settings import MIB
from chronostream_service.store.values import Waiting

MAX_BYTES, MAX_DETECTIONS = 16 * MIB, 64

# One is enough: decoding is cheaper than folding, and all of a process's folds share one core.
_DECODER = ThreadPoolExecutor(1, "read-ahead")

_Prepared: TypeAlias = tuple[Decoded | None, bytes | None]
_Begun: TypeAlias = tuple[wire.ClientMessage | inbox.Command, Future[_Prepared] | None]


@dataclass(frozen=True)
class Opened:
    waiting: Waiting
    message: wire.ClientMessage | inbox.Command
    decoded: Decoded | None = None
    pixels: bytes | None = None
    """As `pack_pixels` gives them."""

    @property
    def decoded_bytes(self) -> int:
        return decoded_bytes(self.message) if isinstance(self.message, wire.Frame) else 0


def read_ahead(batch: Sequence[Waiting]) -> Iterator[Opened]:
    """In order, and never more than one ahead. What an input raises is raised when its turn comes."""
    begun: _Begun | None = None
    for waiting, following in zip_longest(batch, batch[1:]):
        message, decoding = begun or (inbox.unwrap(waiting.data), None)
        # A decoder that has not begun is busy with another session, and is not waited for.
        under_way = decoding if decoding and not decoding.cancel() else None
        begun = _begin(following) if following else None
        yield Opened(waiting, message, *(under_way.result() if under_way else (None, None)))


def _begin(waiting: Waiting) -> _Begun | None:
    """None for an input that cannot be opened."""
    try:
        message = inbox.unwrap(waiting.data)
        # How much of a frame without detections is needed depends on the fold, and on how late it is by then.
        if not isinstance(message, wire.Frame) or message.detections is None:
            return message, None
        # The decoder is everyone's, and stands aside for none.
        is_small = len(message.detections) <= MAX_DETECTIONS and decoded_bytes(message) <= MAX_BYTES
    except Exception:
        return None
    return message, _DECODER.submit(_prepare, message) if is_small else None


def _prepare(message: wire.Frame) -> _Prepared:
    try:
        frame, detections = decode_needed(message)
    except DecodeError:
        return None, None  # The fold meets the error again, and reports it.
    return (frame, detections), pack_pixels(frame, detections or ()) if message.color else None
