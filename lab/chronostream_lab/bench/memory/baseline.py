"""The usual way to keep objects: match each detection to the nearest centre within a gate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chronostream_lab.bench.memory.account import Claim
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.model import Cause, Event, EventType

GATE_M = {"tabletop": 0.1, "room": 0.5}
MOVED_M = {"tabletop": 0.025, "room": 0.3}
CONFIRMING_HITS = 2


@dataclass
class _Track:
    id: str
    label: str
    box: Box
    rest: Vec3
    hits: int = 1


class NearestCenter:
    """It has no depth test, so it never reports `occluded`, `reappeared` or `missing`."""

    def __init__(self, profile: str) -> None:
        self.events: list[Event] = []
        self._gate_m, self._moved_m = GATE_M[profile], MOVED_M[profile]
        self._tracks: list[_Track] = []

    @property
    def claims(self) -> list[Claim]:
        return [
            Claim(track.id, track.label, track.box) for track in self._tracks if track.hits >= CONFIRMING_HITS
        ]

    def apply(self, frame: Frame, detections: Sequence[Detection], acting: bool) -> None:
        sightings = {index: box for index, found in enumerate(detections) if (box := _locate(frame, found))}
        pairs = sorted(
            (math.dist(track.box.center, box.center), number, index)
            for number, track in enumerate(self._tracks)
            for index, box in sightings.items()
            if track.label == detections[index].label
        )
        matched = set()
        for distance_m, number, index in pairs:
            if distance_m <= self._gate_m and number not in matched and index in sightings:
                matched.add(number)
                self._update(self._tracks[number], sightings.pop(index), frame.t, acting)
        for index, box in sightings.items():
            self._tracks.append(
                _Track(f"track {len(self._tracks) + 1}", detections[index].label, box, box.center)
            )

    def _update(self, track: _Track, box: Box, t: float, acting: bool) -> None:
        halted = math.dist(track.box.center, box.center) < self._moved_m / 5
        track.box, track.hits = box, track.hits + 1
        if track.hits == CONFIRMING_HITS:
            self._report(t, "appeared", track, None)
        elif halted and math.dist(track.rest, box.center) > self._moved_m:
            self._report(t, "moved", track, Cause("action" if acting else "external"))

    def _report(self, t: float, type: EventType, track: _Track, cause: Cause | None) -> None:
        track.rest = track.box.center
        self.events.append(Event(len(self.events) + 1, t, type, "", track.id, track.rest, cause=cause))


def _locate(frame: Frame, detection: Detection) -> Box | None:
    """The median of the points under the mask, and their spread."""
    assert frame.depth and frame.world_from_camera is not None and detection.mask is not None
    rows, columns = np.divmod(
        np.flatnonzero(detection.mask & (frame.depth.depth_m > 0)), frame.depth.depth_m.shape[1]
    )
    if len(rows) < 10:
        return None
    rows, columns = (axis[:: len(axis) // 200 + 1] for axis in (rows, columns))
    points = frame.depth.intrinsics.unproject(columns, rows, frame.depth.depth_m[rows, columns])
    ordered = np.sort(transform(frame.world_from_camera, points), axis=0)
    low, middle, high = (ordered[int(share * len(ordered))] for share in (0.05, 0.5, 0.95))
    return Box(vec3(middle), vec3(high - low))
