"""The fold's state as keyed records, so that a commit writes only what has changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.graph.codec import decode, encode
from chronostream_memory.graph.snapshot import TileKey
from chronostream_memory.graph.spans import ending_at, last_end
from chronostream_memory.tracking.state.ledger import CameraState, CoarseDepth, Ledger
from chronostream_memory.tracking.state.track import Track

Part: TypeAlias = (
    tuple[Literal["track", "presence", "surface"], int]
    | tuple[Literal["camera", "keyframe"], str]
    | tuple[Literal["tile"], TileKey]
)

_TRACKS_A_ROLL = 32
_NO_SURFACE = np.zeros((0, 4), np.float32)


class _Presence(msgspec.Struct, array_like=True):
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
    tiles: dict[TileKey, bytes] = field(default_factory=dict)


def read(records: Mapping[str, bytes]) -> Contents:
    saved = Contents(decode(records["ledger"], Ledger))
    presences: list[_Presence] = []
    for key, data in records.items():
        kind, _, name = key.partition("/")
        if kind == "track":
            track = saved.tracks[int(name)] = decode(data, Track)
            if surface := records.get(f"surface/{name}"):
                track.surface = decode(surface, np.ndarray)
        elif kind == "roll":
            presences += decode(data, list[_Presence])
        elif kind == "camera":
            saved.cameras[name] = decode(data, CameraState)
        elif kind == "keyframe":
            saved.keyframes[name] = decode(data, CoarseDepth)
        elif kind == "tile":
            x, y = name.split(",")
            saved.tiles[int(x), int(y)] = decode(data, bytes)
    for presence in presences:
        track = saved.tracks[presence.number]
        track.present, track.odometer_m = presence.present, presence.odometer_m
        track.spans = ending_at(track.spans, presence.seen_until)
    return saved


class Writer:
    def __init__(self, saved: Contents) -> None:
        self._saved = saved
        self._written: dict[str, int] = {}
        """A hash of each record as it was last given."""

    def write(self, parts: Iterable[Part]) -> dict[str, bytes | None]:
        """These parts' records, less those that have not changed. None deletes a key."""
        saved, rolls = self._saved, set[int]()
        records: dict[str, bytes | None] = {"ledger": encode(saved.ledger)}
        for part in parts:
            match part:
                case "track", int(number):
                    track = saved.tracks.get(number)
                    records[f"track/{number}"] = encode(_lasting(track)) if track else None
                    rolls.add(number // _TRACKS_A_ROLL)
                case "presence", int(number):
                    rolls.add(number // _TRACKS_A_ROLL)
                case "surface", int(number):
                    track = saved.tracks.get(number)
                    records[f"surface/{number}"] = encode(track.surface) if track else None
                case "camera", str(name):
                    records[f"camera/{name}"] = encode(saved.cameras[name])
                case "keyframe", str(name):
                    records[f"keyframe/{name}"] = encode(saved.keyframes[name])
                case "tile", (int(x), int(y)):
                    records[f"tile/{x},{y}"] = encode(saved.tiles[x, y])
        records |= {f"roll/{roll}": self._roll(roll) for roll in rolls}
        return {key: data for key, data in records.items() if self._is_new(key, data)}

    def _is_new(self, key: str, data: bytes | None) -> bool:
        before = self._written.pop(key, None)
        if data is not None:
            self._written[key] = hash(data)
        return data is None or hash(data) != before

    def _roll(self, roll: int) -> bytes | None:
        tracks = map(self._saved.tracks.get, range(roll * _TRACKS_A_ROLL, (roll + 1) * _TRACKS_A_ROLL))
        presences = [_Presence(t.number, t.present, last_end(t.spans), t.odometer_m) for t in tracks if t]
        return encode(presences) if presences else None


def _lasting(track: Track) -> Track:
    """Without its surface and its presence, which have records of their own."""
    spans = ending_at(track.spans, 0.0)
    return replace(track, surface=_NO_SURFACE, present=0.0, odometer_m=0.0, spans=spans)
