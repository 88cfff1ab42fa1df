"""The usual way to keep objects: match detections to tracks by distance, colour and label."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from chronostream_lab.bench.memory.account import Claim
from chronostream_memory.geometry.arrays import Floats, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.model import Cause, Event, EventType

GATE_M = {"tabletop": 0.15, "room": 1.0}
MOVED_M = {"tabletop": 0.04, "room": 0.6}
COLOR_GATE = 0.12
"""A distance between chromaticities, which shading leaves alone."""
WRONG_LABEL_COST = 0.5
CONFIRMING_HITS = 4
MAX_AGE_S = 1.0
"""A track is dropped once it has gone so long undetected, with its place in open view."""
SMOOTHING = 0.5
MIN_POINTS = 10
_NO_MATCH = 1e3


class _Measurement(NamedTuple):
    label: str
    box: Box
    chromaticity: Floats


@dataclass(eq=False)
class _Track:
    id: str
    labels: Counter[str]
    box: Box
    chromaticity: Floats
    rest: Vec3
    excused_t: float
    """When it was last detected, hidden or out of view."""
    hits: int = 1

    @property
    def label(self) -> str:
        return self.labels.most_common(1)[0][0]

    def looks_like(self, chromaticity: Floats) -> bool:
        return math.dist(self.chromaticity, chromaticity) <= COLOR_GATE


class Baseline:
    """It keeps what is hidden or out of view, but never reports `occluded` or `reappeared`."""

    def __init__(self, profile: str) -> None:
        self.events: list[Event] = []
        self._gate_m, self._moved_m = GATE_M[profile], MOVED_M[profile]
        self._tracks: list[_Track] = []
        self._dropped: list[_Track] = []
        self._made = 0

    @property
    def claims(self) -> list[Claim]:
        return [Claim(each.id, each.label, each.box) for each in self._tracks if each.hits >= CONFIRMING_HITS]

    def apply(self, frame: Frame, detections: Sequence[Detection], acting: bool) -> None:
        found = [measurement for each in detections if (measurement := _measure(frame, each))]
        costs = np.array([[self._cost(track, each) for track in self._tracks] for each in found])
        costs = costs.reshape(len(found), len(self._tracks))
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        matches = {row: self._tracks[column] for row, column in pairs if costs[row, column] < _NO_MATCH}
        for row, each in enumerate(found):
            if row in matches:
                self._update(matches[row], each, frame.t, acting)
                continue
            self._made += 1
            labels, id = Counter([each.label]), f"track {self._made}"
            self._tracks.append(_Track(id, labels, each.box, each.chromaticity, each.box.center, frame.t))
        for track in list(self._tracks):
            self._age(track, frame)

    def _cost(self, track: _Track, found: _Measurement) -> float:
        distance_m = math.dist(track.box.center, found.box.center)
        if distance_m > self._gate_m or not track.looks_like(found.chromaticity):
            return _NO_MATCH
        return distance_m / self._gate_m + WRONG_LABEL_COST * (track.label != found.label)

    def _update(self, track: _Track, found: _Measurement, t: float, acting: bool) -> None:
        step_m = math.dist(track.box.center, found.box.center)
        halted = step_m < self._moved_m / 5
        weight = SMOOTHING if step_m < self._moved_m else 0.0
        center, size = (
            vec3(weight * np.array(old) + (1 - weight) * np.array(new))
            for old, new in ((track.box.center, found.box.center), (track.box.size, found.box.size))
        )
        track.box, track.hits, track.excused_t = Box(center, size), track.hits + 1, t
        track.labels[found.label] += 1
        if track.hits == CONFIRMING_HITS:
            self._confirm(track, t)
        elif track.hits > CONFIRMING_HITS and halted and math.dist(track.rest, center) > self._moved_m:
            self._report(t, "moved", track, Cause("action" if acting else "external"))

    def _confirm(self, track: _Track, t: float) -> None:
        """A newcomer that looks like a dropped track takes its id."""
        for old in reversed(self._dropped):
            if old.label == track.label and old.looks_like(track.chromaticity):
                self._dropped.remove(old)
                track.id = old.id
                if math.dist(old.rest, track.box.center) > self._moved_m:
                    self._report(t, "moved", track, Cause("unobserved"))
                track.rest = track.box.center
                return
        self._report(t, "appeared", track, None)

    def _age(self, track: _Track, frame: Frame) -> None:
        is_confirmed = track.hits >= CONFIRMING_HITS
        if is_confirmed and not _in_open_view(track.box, frame):
            track.excused_t = frame.t
        elif frame.t - track.excused_t > MAX_AGE_S:
            self._tracks.remove(track)
            if is_confirmed:
                self._dropped.append(track)
                self.events.append(
                    Event(len(self.events) + 1, frame.t, "missing", "", track.id, cause=Cause("external"))
                )

    def _report(self, t: float, type: EventType, track: _Track, cause: Cause | None) -> None:
        track.rest = track.box.center
        self.events.append(Event(len(self.events) + 1, t, type, "", track.id, track.rest, cause=cause))


def _in_open_view(box: Box, frame: Frame) -> bool:
    """Whether its centre is in the picture, with nothing in front of it."""
    assert frame.depth and frame.world_from_camera is not None
    point = transform(invert(frame.world_from_camera), np.array([box.center]))
    camera = frame.depth.intrinsics
    column, row = np.floor(camera.project(point)[0])
    if point[0, 2] <= 0 or not (0 <= column < camera.width and 0 <= row < camera.height):
        return False
    return bool(frame.depth.depth_m[int(row), int(column)] > point[0, 2] - max(box.size) / 2)


def _measure(frame: Frame, detection: Detection) -> _Measurement | None:
    """The median of the points under the mask, their spread, and their median colour."""
    assert frame.depth and frame.color and frame.world_from_camera is not None and detection.mask is not None
    depth_m = frame.depth.depth_m
    rows, columns = np.divmod(np.flatnonzero(detection.mask & (depth_m > 0)), depth_m.shape[1])
    if len(rows) < MIN_POINTS:
        return None
    rows, columns = (axis[:: len(axis) // 200 + 1] for axis in (rows, columns))
    points = frame.depth.intrinsics.unproject(columns, rows, depth_m[rows, columns])
    ordered = np.sort(transform(frame.world_from_camera, points), axis=0)
    low, middle, high = (ordered[int(share * len(ordered))] for share in (0.1, 0.5, 0.9))
    rgb = np.median(frame.color.rgb[rows, columns], axis=0) + 1
    return _Measurement(detection.label, Box(vec3(middle), vec3(high - low)), rgb / rgb.sum())
