"""Which retained pictures show what is erased."""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.embeddings import RESEMBLES, Embedding, phrase_scores
from chronostream_memory.graph.model import Observer
from chronostream_memory.graph.snapshot import Change
from chronostream_service.forgetting.frustum import faces, has_surface_in, may_show, sees_into
from chronostream_service.forgetting.survey import Survey
from chronostream_service.history.frames import FrameEntry, Frames, RetainedDepth

_ABOVE_SUPPORT = 0.25
"""The share of an object's height, from its base, in which a reading may be of its support."""


class _Moment(NamedTuple):
    """Of a frame's capture. A view that was perceived late stands later in the history than that."""

    t: float
    place: int

    @classmethod
    def of(cls, t: float, place: int, change: Change) -> "_Moment":
        """A time that has leapt may be a stray, so it counts as just after the one before."""
        latest = math.inf if change.sure_clock is None else math.nextafter(change.sure_clock, math.inf)
        return cls(min(t, latest), place)


class PictureSorter:
    """Give it every change, in order, and then ask for `erased`."""

    def __init__(
        self, survey: Survey, frames: Frames, entries: Sequence[FrameEntry], look: Embedding | None
    ) -> None:
        self._survey, self._frames = survey, frames
        self._entries = {entry.change: entry for entry in entries}
        self._in_sight = {camera: survey.in_sight(camera) for camera in {entry.camera for entry in entries}}
        # What never moved was there before it was first detected, and whenever detection missed it.
        rests = (rest for life in survey.erased if life.never_moved for rest in life.rests.values())
        self._fixtures = [(map, _upper_part(box)) for map, box in rests]
        self._keyframes: dict[str, list[_Moment]] = defaultdict(list)
        """By camera, those that perception examined, in order."""
        self._taken: dict[int, _Moment] = {}
        """By place in the history, as are the next two."""
        self._showing: set[int] = set()
        self._facing: set[int] = set()
        """Pictures that face the region, and have no depth to tell whether a wall is in between."""
        self._has_depth: set[str] = set()
        self._resembles = _resemblances(frames, entries, look) if look else {}
        """By number, for the pictures that have an embedding."""

    def note(self, place: int, change: Change, redacted: Change) -> None:
        entry, keyframe = self._entries.get(place), change.keyframe
        shows = entry is not None and self._picture_shows(entry, change.viewpoint)
        if entry:
            self._taken[place] = _Moment.of(entry.t, place, change)
        # With no depth, `open` finds nothing in a keyframe, and embeds only those that differ from the last.
        examined = keyframe and (
            keyframe.glimpses or not self._resembles or keyframe.number in self._resembles
        )
        if keyframe and examined and (change.viewpoint or not self._survey.extent.regions):
            shows = shows or redacted.keyframe != keyframe
            bisect.insort(self._keyframes[keyframe.camera], _Moment.of(keyframe.t, place, change))
        if shows:
            self._showing.add(place)

    def erased(self) -> list[FrameEntry]:
        return [entry for place, entry in self._entries.items() if self._is_erased(place, entry)]

    def _is_erased(self, place: int, entry: FrameEntry) -> bool:
        if place in self._showing or (place in self._facing and entry.camera not in self._has_depth):
            return True
        extent = self._survey.erasure.extent
        if extent and not extent.during(entry.t):
            return False
        # Nothing examined the pictures between two keyframes, so they go with either.
        keyframes = self._keyframes[entry.camera]
        after = bisect.bisect_left(keyframes, self._taken[place])
        nearest = {keyframe.place for keyframe in keyframes[max(0, after - 1) : after + 1]}
        return place not in nearest and bool(nearest & self._showing)

    def _picture_shows(self, entry: FrameEntry, observer: Observer | None) -> bool:
        extent, in_sight = self._survey.erasure.extent, self._in_sight[entry.camera]
        span = bisect.bisect_right(in_sight, (entry.t, math.inf))
        if span and entry.t <= in_sight[span - 1][1]:
            return True
        if extent is None:
            resembles = self._resembles.get(entry.number) and faces(self._survey.extent, entry.t, observer)
            return resembles or (observer is not None and self._shows_fixture(entry, observer))
        if extent.regions is None or observer is None:
            return extent.covers(entry.t)
        if extent.covers(entry.t, observer.position, observer.map):
            return True
        if not faces(extent, entry.t, observer):
            return False
        if depth := self._depth(entry):
            self._has_depth.add(entry.camera)
            return sees_into(depth, extent.regions[observer.map])
        self._facing.add(entry.change)
        return entry.keyframe

    def _shows_fixture(self, entry: FrameEntry, observer: Observer) -> bool:
        framed = [box for map, box in self._fixtures if map == observer.map and may_show(observer, box)]
        depth = self._depth(entry) if framed else None
        return depth is not None and any(has_surface_in(depth, box) for box in framed)

    def _depth(self, entry: FrameEntry) -> RetainedDepth | None:
        keyframe = self._frames.keyframe(entry.number) if entry.keyframe else None
        return keyframe.depth if keyframe and keyframe.depth and keyframe.depth.map_from_camera else None


def _resemblances(frames: Frames, entries: Sequence[FrameEntry], look: Embedding) -> dict[int, bool]:
    numbers = [entry.number for entry in entries]
    embedded = {n: each for n, each in zip(numbers, frames.embeddings(numbers), strict=True) if each}
    return dict(
        zip(embedded, (phrase_scores(look, list(embedded.values())) >= RESEMBLES).tolist(), strict=True)
    )


def _upper_part(box: Box) -> Box:
    lost_m = _ABOVE_SUPPORT * box.size[2] if box.is_level else 0.0
    size = vec3((box.size[0], box.size[1], box.size[2] - lost_m))
    return Box(box.center, size, box.quaternion_xyzw).shifted((0.0, 0.0, lost_m / 2))
