"""The fold's state as keyed records, so that a commit writes only what has changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.graph.codec import decode, encode
from chronostream_memory.graph.spans import ending_at, last_end
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking.state import format_1
from chronostream_memory.tracking.state.ledger import CameraState, CoarseDepth, Ledger
from chronostream_memory.tracking.state.parts import Identity, Part, Presence, Shape, Visibility
from chronostream_memory.tracking.state.track import Listener, Track

Key: TypeAlias = (
    tuple[Literal["track", "heartbeat", "surface"], int] | tuple[Literal["camera", "keyframe"], str]
)

_TRACKS_A_ROLL = 32


class _Heartbeat(msgspec.Struct, array_like=True):
    """What every frame changes about a track in view. It is stored apart, in rolls of many tracks."""

    number: int
    present: float
    seen_until: float
    odometer_m: float


@dataclass
class Contents:
    ledger: Ledger
    tracks: dict[int, Track] = field(default_factory=dict)
    cameras: dict[str, CameraState] = field(default_factory=dict)
    keyframes: dict[str, CoarseDepth] = field(default_factory=dict)


def read(records: Mapping[str, bytes], listener: Listener) -> Contents:
    saved = Contents(decode(records["ledger"], Ledger))
    heartbeats: list[_Heartbeat] = []
    for key, data in records.items():
        kind, _, name = key.partition("/")
        data = format_1.upgraded(kind, data) if data[:1] == b"\x01" else data
        if kind == "track":
            track = saved.tracks[int(name)] = Track(
                listener, int(name), *decode(data, tuple[Identity, Shape, Presence, Visibility])
            )
            if surface := records.get(f"surface/{name}"):
                track.surface = decode(surface, np.ndarray)
        elif kind == "roll":
            heartbeats += decode(data, list[_Heartbeat])
        elif kind == "camera":
            saved.cameras[name] = decode(data, CameraState)
        elif kind == "keyframe":
            saved.keyframes[name] = decode(data, CoarseDepth)
    for beat in heartbeats:
        track = saved.tracks[beat.number]
        track.presence, track.visibility = _with_heartbeat(track, beat)
    return saved


class Writer:
    def __init__(self, saved: Contents) -> None:
        self._saved = saved
        self._written: dict[str, int] = {}
        """A hash of each record as it was last given."""

    def write(self, parts: Iterable[Key]) -> dict[str, bytes | None]:
        """These parts' records, less those that have not changed. None deletes a key."""
        saved, rolls = self._saved, set[int]()
        records: dict[str, bytes | None] = {"ledger": encode(saved.ledger)}
        for part in yielding(parts):
            match part:
                case "track", int(number):
                    track = saved.tracks.get(number)
                    records[f"track/{number}"] = encode(_lasting(track)) if track else None
                    rolls.add(number // _TRACKS_A_ROLL)
                case "heartbeat", int(number):
                    rolls.add(number // _TRACKS_A_ROLL)
                case "surface", int(number):
                    track = saved.tracks.get(number)
                    records[f"surface/{number}"] = encode(track.surface) if track else None
                case "camera", str(name):
                    records[f"camera/{name}"] = encode(saved.cameras[name])
                case "keyframe", str(name):
                    records[f"keyframe/{name}"] = encode(saved.keyframes[name])
        records |= {f"roll/{roll}": self._roll(roll) for roll in yielding(rolls)}
        return {key: data for key, data in records.items() if self._is_new(key, data)}

    def _is_new(self, key: str, data: bytes | None) -> bool:
        before = self._written.pop(key, None)
        if data is not None:
            self._written[key] = hash(data)
        return data is None or hash(data) != before

    def _roll(self, roll: int) -> bytes | None:
        tracks = map(self._saved.tracks.get, range(roll * _TRACKS_A_ROLL, (roll + 1) * _TRACKS_A_ROLL))
        heartbeats = [
            _Heartbeat(t.number, t.presence.present, last_end(t.visibility.spans), t.visibility.odometer_m)
            for t in tracks
            if t
        ]
        return encode(heartbeats) if heartbeats else None


def _lasting(track: Track) -> tuple[Part, ...]:
    """Without its surface and its heartbeat, which have records of their own."""
    return track.identity, track.shape, *_with_heartbeat(track, _Heartbeat(track.number, 0.0, 0.0, 0.0))


def _with_heartbeat(track: Track, beat: _Heartbeat) -> tuple[Presence, Visibility]:
    spans = ending_at(track.visibility.spans, beat.seen_until)
    visibility = replace(track.visibility, odometer_m=beat.odometer_m, spans=spans)
    return replace(track.presence, present=beat.present), visibility
