"""Resuming a session's fold from its records."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

import cv2

from chronostream_memory import Memory
from chronostream_memory.graph.inputs import Color, Depth, Frame
from chronostream_memory.mapping.tile_cache import TILE_RECORD
from chronostream_service.config import SessionConfig
from chronostream_service.decoding.inputs import DecodeError, decode_picture
from chronostream_service.history.frames import FrameEntry, Frames, read_frame_index
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table

RECORDS_A_CALL = 1024
MAX_REPLAYED = 1000
"""Of a format 1 session's keyframes, evenly spaced. Its first new input waits for them."""


def load_memory(
    store: Store,
    session: str,
    config: SessionConfig,
    max_objects: int,
    *,
    redacted: Mapping[str, bytes] | None = None,
    erased_frames: Collection[FrameEntry] = (),
) -> Memory:
    """The surface map's tiles stay in the store until a camera comes near them.

    While something is being forgotten, `redacted` records stand in for the stored ones.
    """
    keys, records = [key for key in store.keys(session, Table.RECORDS) if not key.startswith(TILE_RECORD)], {}
    for first in range(0, len(keys), RECORDS_A_CALL):
        batch = keys[first : first + RECORDS_A_CALL]
        found = zip(batch, store.get(session, Table.RECORDS, batch), strict=True)
        records.update({key: (redacted or {}).get(key, data) for key, data in found if data})
    return Memory(
        config.profile,
        config.up,
        records=records,
        fetch=lambda keys: store.get(session, Table.RECORDS, keys),
        max_objects=max_objects,
        retained=_keyframes(Frames(store, session), set(erased_frames)),
    )


def _keyframes(frames: Frames, but: Collection[FrameEntry]) -> Iterator[Frame]:
    """Those with depth and a pose. Nothing is read until the fold asks for the first."""
    index = read_frame_index(frames.store, frames.session)
    entries = [entry for entry in index if entry.keyframe and entry not in but]
    for entry in reversed(entries[:: -max(1, math.ceil(len(entries) / MAX_REPLAYED))]):
        kept, (picture,) = frames.keyframe(entry.number), frames.pictures([entry.number])
        if kept and kept.depth and kept.depth.map_from_camera:
            color = None
            with suppress(DecodeError):
                color = Color(decode_picture(picture or b"", "color", cv2.IMREAD_COLOR_RGB), kept.intrinsics)
            depth = Depth(kept.depth.depth_m, kept.depth.intrinsics, kept.depth.map_from_camera.matrix)
            yield Frame(entry.t, kept.map_from_camera.matrix if kept.map_from_camera else None, depth, color)
