"""Embeddings that the mapper did not make, and that a search makes when it needs them."""

import itertools
import threading
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from cachetools import LRUCache

from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.preemption import yield_point
from chronostream_service.history.frames import Frames
from chronostream_service.perceiver import Embedder, roll_deg
from chronostream_service.search.crops import Quad, Window, read_rgb

CACHED_EMBEDDINGS = 50_000
"""About a kilobyte each."""

Cut = TypeVar("Cut", Window, Quad)


class EmbeddingCache:
    """One gateway's. Its methods block, and are safe on several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._made: LRUCache[tuple[str, Window | Quad], Embedding] = LRUCache(CACHED_EMBEDDINGS)

    def of(
        self, frames: Frames, windows: Sequence[Cut], embedder: Embedder, max_new: int
    ) -> dict[Cut, Embedding]:
        """Those that are cached, and the first `max_new` of the rest."""
        with self._lock:
            found = {each: made for each in windows if (made := self._made.get((frames.session, each)))}
        wanted = [window for window in dict.fromkeys(windows) if window not in found][:max_new]
        for number, group in itertools.groupby(sorted(wanted), lambda window: window.frame):
            yield_point()
            if (rgb := read_rgb(frames, number)) is not None:
                some = list(group)
                turns = _quarter_turns(frames, number) if isinstance(some[0], Window) else 0
                upright = [np.ascontiguousarray(np.rot90(window.of(rgb), turns)) for window in some]
                new = dict(zip(some, embedder.embed_pictures(upright), strict=True))
                found |= new
                with self._lock:
                    self._made.update(((frames.session, window), made) for window, made in new.items())
        return found

    def evict(self, session: str) -> None:
        with self._lock:
            for key in [key for key in self._made if key[0] == session]:
                del self._made[key]


def _quarter_turns(frames: Frames, number: int) -> int:
    if (keyframe := frames.keyframe(number)) is None or keyframe.map_from_camera is None:
        return 0
    return round(roll_deg(Frame(0.0, keyframe.map_from_camera.matrix), (0.0, 0.0, 1.0)) / 90)
