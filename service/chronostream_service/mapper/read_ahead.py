"""Opening a session's next input on another core, while the present one is folded."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from chronostream_client.wire import inputs as wire
from chronostream_service import inbox
from chronostream_service.mapper.decode import Decoded, DecodeError, decode_needed
from chronostream_service.store.values import Waiting

# One is enough: decoding is cheaper than folding, and all of a process's folds share one core.
_DECODER = ThreadPoolExecutor(1, "read-ahead")


@dataclass(frozen=True)
class Opened:
    waiting: Waiting
    message: wire.ClientMessage | inbox.ActionInput
    decoded: Decoded | None = None


def read_ahead(batch: Sequence[Waiting]) -> Iterator[Opened]:
    """In order, and never more than one ahead. What an input raises is raised when its turn comes."""
    opening: Future[Opened] | None = None
    for waiting, following in zip_longest(batch, batch[1:]):
        # A decoder that has not begun is busy with another session, and is not waited for.
        begun = opening if opening and not opening.cancel() else None
        opening = _DECODER.submit(_open_whole, following) if following else None
        yield begun.result() if begun else Opened(waiting, inbox.unwrap(waiting.data))


def _open_whole(waiting: Waiting) -> Opened:
    message = inbox.unwrap(waiting.data)
    # How much of a frame without detections is needed depends on the fold, and on how late it is by then.
    if isinstance(message, wire.Frame) and message.detections is not None:
        # The fold meets the error again, and reports it.
        with suppress(DecodeError):
            return Opened(waiting, message, decode_needed(message))
    return Opened(waiting, message)
