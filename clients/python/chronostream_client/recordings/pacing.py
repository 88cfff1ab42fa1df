"""Playing a recording at the speed at which it was captured."""

import time
from collections.abc import Iterable, Iterator

from chronostream_client.frames import Frame

_LONGEST_PAUSE_S = 60.0


def in_real_time(frames: Iterable[Frame]) -> Iterator[Frame]:
    """A pause of over a minute is cut to one."""
    due_s, previous_t = time.monotonic(), None
    for frame in frames:
        if previous_t is None:
            due_s = time.monotonic()
        else:
            due_s += min(max(frame.t - previous_t, 0.0), _LONGEST_PAUSE_S)
        time.sleep(max(due_s - time.monotonic(), 0.0))
        previous_t = frame.t
        yield frame
