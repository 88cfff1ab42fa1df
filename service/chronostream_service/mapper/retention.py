"""Which pictures a session keeps, and which it gives up when they outgrow their budget."""

import bisect

import numpy as np

from chronostream_memory.graph import codec
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.profiles import CLOCK_SKEW_S
from chronostream_service.config import SessionConfig
from chronostream_service.history.frames import (
    FrameEntry,
    drop_frame,
    embedding_key,
    keyframe_key,
    picture_key,
    read_frame_index,
)
from chronostream_service.history.layout import Progress
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table, Writes

MAX_FRAMES = 20_000
THIN_TO = 0.85
"""Thinning in large steps keeps the causal prefix, and so a model's cache of it, stable in between."""
KEYFRAME_WORTH = 2.0
EARLY_SHARE = 0.05
"""A picture this share of a period early still counts as due, since capture times jitter."""


class Retention:
    def __init__(self, store: Store, session: str, config: SessionConfig, progress: Progress) -> None:
        self._period_s = 1 / config.retain_fps if config.retain_fps > 1e-9 else None
        self._max_bytes = config.retain_bytes
        self._progress = progress
        self._entries = read_frame_index(store, session)
        self._bytes = sum(entry.size_bytes for entry in self._entries)

    def number(self, t: float, camera: str, is_keyframe: bool) -> int | None:
        """The number under which this picture is to be kept, if it is."""
        wanted = self._is_due(t, camera) or is_keyframe
        return self._progress.frames_numbered if wanted and self._max_bytes else None

    def _is_due(self, t: float, camera: str) -> bool:
        due = self._progress.frames_due.get(camera, t)
        if self._period_s is None:
            return False
        after_a_stray = t < due - self._period_s - CLOCK_SKEW_S
        return after_a_stray or t >= due - EARLY_SHARE * self._period_s

    def keep(self, t: float, camera: str, picture: bytes, keyframe: bytes, writes: Writes) -> None:
        """Call it once the frame's change is in the history. `keyframe` is empty for any other frame."""
        progress, number = self._progress, self._progress.frames_numbered
        if self._period_s and self._is_due(t, camera):
            due = progress.frames_due.get(camera, t)
            progress.frames_due[camera] = (due if abs(t - due) < self._period_s / 2 else t) + self._period_s
        entry = FrameEntry(
            number, t, camera, bool(keyframe), progress.changes - 1, len(picture) + len(keyframe)
        )
        writes[Table.FRAME_INDEX, str(number)] = codec.encode(entry)
        writes[Table.FRAMES, picture_key(number)] = picture
        if keyframe:
            writes[Table.FRAMES, keyframe_key(number)] = keyframe
        self._entries.append(entry)
        self._bytes += entry.size_bytes
        if self._exceeds(1.0, len(self._entries)):
            self._thin(writes)
        progress.frames_numbered += 1
        progress.frames_retained = len(self._entries)

    def keep_embedding(self, number: int, embedding: Embedding, writes: Writes) -> None:
        """Unless its frame has been thinned since."""
        if any(entry.number == number for entry in reversed(self._entries)):
            writes[Table.FRAMES, embedding_key(number)] = codec.encode(embedding)

    def drop_before(self, change: int, writes: Writes) -> None:
        """The pictures of the changes before that place in the history."""
        count = bisect.bisect_left(self._entries, change, key=lambda entry: entry.change)
        for entry in self._entries[:count]:
            self._bytes -= entry.size_bytes
            drop_frame(entry.number, writes)
        del self._entries[:count]
        self._progress.thinnings += 1
        self._progress.frames_retained = len(self._entries)

    def _exceeds(self, share: float, frames: int) -> bool:
        return self._bytes > share * self._max_bytes or frames > share * MAX_FRAMES

    def _thin(self, writes: Writes) -> None:
        while self._exceeds(THIN_TO if len(self._entries) > 2 else 1.0, len(self._entries)):
            self._drop_some(writes)
        self._progress.thinnings += 1
        self._progress.mapper_warnings["frames_thinned"] = (
            f"Retained frames have reached their limit of {self._max_bytes} bytes or {MAX_FRAMES} frames, so "
            "older ones are being thinned. To keep more, raise retain.max_bytes or lower retain.fps."
        )

    def _drop_some(self, writes: Writes) -> None:
        entries, dropped = self._entries, set[int]()
        for place in _least_missed(entries):
            # A frame's loss was judged with both its neighbours there.
            if not dropped & {place - 1, place + 1}:
                dropped.add(place)
                self._bytes -= entries[place].size_bytes
                drop_frame(entries[place].number, writes)
            if not self._exceeds(THIN_TO, len(entries) - len(dropped)):
                break
        self._entries = [entry for place, entry in enumerate(entries) if place not in dropped]


def _least_missed(entries: list[FrameEntry]) -> list[int]:
    """The places of the tenth whose loss leaves the smallest gap for their age. The ends go last."""
    if len(entries) <= 2:
        return [0]
    times = np.maximum.accumulate([entry.t for entry in entries])
    worth = np.array([KEYFRAME_WORTH if entry.keyframe else 1.0 for entry in entries[1:-1]])
    loss = worth * (times[2:] - times[:-2]) / (times[-1] - times[1:-1] + 1.0)
    places: list[int] = (np.argsort(loss, kind="stable")[: len(loss) // 10 + 1] + 1).tolist()
    return places
