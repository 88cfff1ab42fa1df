"""Embedding a session's objects and retained frames: at once at `every_frame`, else in the background."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.geometry.colors import color_in_light
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.naming import Namer, Naming, NamingRequest, Viewpoint
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import names
from chronostream_memory.preemption import yield_point
from chronostream_memory.vocabulary import Noun
from chronostream_service import metrics
from chronostream_service.config import SessionConfig
from chronostream_service.decoding.inputs import decode_picture
from chronostream_service.history.frames import Frames
from chronostream_service.mapper import crops
from chronostream_service.mapper.captioning import logits_of
from chronostream_service.perceiver import PerceiverRegistry, PerceptionError, roll_deg
from chronostream_service.shares import delegated

MAX_WAITING = 256
"""Pictures, of 150 kB each. An object that finds no room is asked about again when it is next seen."""
RETRY_S = 5.0
FRAME_EVERY_S = 4.0
"""Of frames with depth, whose objects are embedded too. Of the rest, any keyframe that differs is."""

_POOREST_VIEW = Viewpoint(1e-6, (0.0, 0.0, 0.0), whole=False)  # So that any live view replaces it.
_THUMBNAIL = (16, 16)
_DIFFERENT = 24  # In 255ths, of any one cell of the thumbnail.

log = logging.getLogger(__name__)


class NamingInterrupted(Exception):
    """The model failed in the middle of a frame, so the fold must be loaded again."""


@dataclass(frozen=True)
class FrameEmbedding:
    number: int
    embedding: Embedding


Result: TypeAlias = Naming | FrameEmbedding


@dataclass(frozen=True)
class _Job:
    subject: str | int
    """An object's id, or a frame's number."""
    picture: RgbImage
    viewpoint: Viewpoint | None = None
    plain: bool = False
    color: str | None = None
    length_m: float = 0.0
    again: bool = False

    def rank(self, sought: Sequence[Noun]) -> tuple[bool, bool, int]:
        """The least goes first: objects before frames, one with no name before a better view of another, and
        then what has the size of an earlier noun of `sought`."""
        fits = (n for n, noun in enumerate(sought) if noun.length_m[0] <= self.length_m <= noun.length_m[1])
        return self.viewpoint is None, self.again, next(fits, len(sought))

    @property
    def quality(self) -> float:
        return self.viewpoint.quality if self.viewpoint else 0.0


class NamingStep:
    """One session's. `wake` is called, from another thread, when there is something to `collect`."""

    def __init__(self, perceivers: PerceiverRegistry, wake: Callable[[], None]) -> None:
        self._perceivers, self._wake = perceivers, wake
        self.failure: str | None = None
        self._failed_at = 0.0
        self._embedded: dict[str, tuple[float, RgbImage]] = {}
        """By camera: the time and thumbnail of the last frame that was."""
        self._lock = threading.Lock()
        self._waiting: dict[str | int, _Job] = {}
        self._begun: set[str | int] = set()
        self._results: list[Result] = []
        self._sought: list[Noun] = []
        self._running = False
        self._closed = threading.Event()

    @property
    def is_busy(self) -> bool:
        return self._running or bool(self._results)

    def close(self) -> None:
        self._closed.set()

    def seek(self, phrases: Sequence[str]) -> None:
        """What was asked about, the latest last. Before a thing is named, only its size can tell."""
        self._sought = list(filter(None, map(names.vocabulary_entry, reversed(phrases))))

    def check(self, config: SessionConfig) -> None:
        """Raises PerceptionError where a session that waits for names would meet the last failure again."""
        if self.failure and self._waits_for_names(config):
            self._work([_Job(0, np.zeros((*_THUMBNAIL, 3), np.uint8))], config)

    def resume(self, snapshot: Callable[[], Snapshot], frames: Frames, config: SessionConfig) -> None:
        """Takes up the objects that an earlier mapper left unnamed, from their retained pictures."""
        if config.pace != "live" or not self._embeds(config):
            return
        now = snapshot()
        unnamed = [thing for thing in now.objects.values() if thing.id not in now.embeddings]
        for thing in unnamed[-MAX_WAITING:]:
            if thing.id in self._waiting or thing.id in self._begun:
                continue
            if job := _from_retained_frame(thing, frames):
                self._enqueue([replace(job, length_m=max(thing.box.size))], config)

    def namer(self, frame: Frame, detections: Sequence[Detection], config: SessionConfig) -> Namer | None:
        if frame.color is None or not self._embeds(config):
            return None
        return functools.partial(self._name, frame.color.rgb, roll_deg(frame, config.up), detections, config)

    def embed_frame(self, frame: Frame, number: int, config: SessionConfig) -> None:
        """Of a keyframe that is retained."""
        if frame.color is None or not self._embeds(config):
            return
        thumbnail = np.asarray(
            cv2.resize(frame.color.rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8
        )
        if last := self._embedded.get(frame.camera):
            early = frame.depth is not None and 0 <= frame.t - last[0] < FRAME_EVERY_S
            if early or cv2.absdiff(thumbnail, last[1]).max() < _DIFFERENT:
                return
        self._embedded[frame.camera] = frame.t, thumbnail
        upright = np.rot90(frame.color.rgb, round(roll_deg(frame, config.up) / 90))
        small = cv2.resize(upright, (crops.SIDE_PX, crops.SIDE_PX), interpolation=cv2.INTER_AREA)
        results = self._submit([_Job(number, np.asarray(small, np.uint8))], config)
        with self._lock:
            self._results += results

    def collect(self) -> list[Result]:
        with self._lock:
            results, self._results = self._results, []
            self._begun -= {each.object if isinstance(each, Naming) else each.number for each in results}
        return results

    def _name(
        self,
        rgb: RgbImage,
        roll: float,
        detections: Sequence[Detection],
        config: SessionConfig,
        requests: Sequence[NamingRequest],
    ) -> list[Naming]:
        jobs = []
        for request in requests:
            waiting = self._waiting.get(request.object)
            if request.object in self._begun or (waiting and waiting.quality >= request.viewpoint.quality):
                continue
            if job := _object_job(
                request.object, request.viewpoint, rgb, detections[request.detection], roll
            ):
                jobs.append(replace(job, length_m=request.length_m, again=request.again))
        return [each for each in self._submit(jobs, config) if isinstance(each, Naming)]

    def _submit(self, jobs: list[_Job], config: SessionConfig) -> list[Result]:
        """The results that are ready at once."""
        if config.pace == "live":
            self._enqueue(jobs, config)
            return []
        must = self._waits_for_names(config)
        if not jobs or (self.failure and not must and time.monotonic() < self._failed_at + RETRY_S):
            return []
        try:
            return self._work(jobs, config)
        except PerceptionError as error:
            if must:
                raise NamingInterrupted(str(error)) from error
            return []

    def _enqueue(self, jobs: list[_Job], config: SessionConfig) -> None:
        with self._lock:
            for job in jobs:
                room = MAX_WAITING if job.viewpoint else MAX_WAITING // 2
                if job.subject in self._waiting or len(self._waiting) < room:
                    self._waiting[job.subject] = job
            if self._waiting and not self._running:
                self._running = True
                threading.Thread(
                    target=delegated(self._drain), args=(config,), name="naming", daemon=True
                ).start()

    def _drain(self, config: SessionConfig) -> None:
        while job := self._next():
            yield_point()
            results: list[Result] = []
            try:
                results = self._work([job], config)
            except PerceptionError:
                with self._lock:
                    self._waiting.setdefault(job.subject, job)
            except Exception:
                log.exception("A picture could not be embedded, and is left out.")
            with self._lock:
                self._results += results
                if not results:
                    self._begun.discard(job.subject)
            self._wake()
            if self.failure:
                self._closed.wait(RETRY_S)

    def _next(self) -> _Job | None:
        """By rank, and then the oldest first."""
        with self._lock:
            if self._closed.is_set() or not self._waiting:
                self._running = False
                return None
            subject = min(self._waiting, key=lambda each: self._waiting[each].rank(self._sought))
            self._begun.add(subject)
            return self._waiting.pop(subject)

    def _work(self, jobs: list[_Job], config: SessionConfig) -> list[Result]:
        embedder, traits = self._perceivers.embedder(), self._perceivers.traits(config.perception)
        assert embedder and traits
        results: list[Result] = []
        try:
            with metrics.STAGES.labels("name").time():
                embeddings = embedder.embed_pictures([job.picture for job in jobs])
            for job, embedding in zip(jobs, embeddings, strict=True):
                if job.viewpoint is None:
                    results.append(FrameEmbedding(int(job.subject), embedding))
                    continue
                logits = logits_of(embedding, embedder, config.vocabulary) if traits.names else {}
                results.append(
                    Naming(str(job.subject), job.viewpoint, embedding, logits, job.plain, job.color)
                )
        except PerceptionError as error:
            self.failure, self._failed_at = str(error), time.monotonic()
            raise
        self.failure = None
        return results

    def _embeds(self, config: SessionConfig) -> bool:
        traits = self._perceivers.traits(config.perception)
        return bool(traits and traits.embeds and self._perceivers.embedder())

    def _waits_for_names(self, config: SessionConfig) -> bool:
        traits = self._perceivers.traits(config.perception)
        return bool(traits and traits.names) and config.pace == "every_frame"


def _object_job(id: str, seen: Viewpoint, rgb: RgbImage, detection: Detection, roll: float) -> _Job | None:
    if not (mask := crops.mask_of(detection, rgb.shape)).any():
        return None
    pixels = crops.inner_pixels(rgb, mask)
    # A box holds its background too, so its colour is left to the fold, which has the depth.
    color = None if detection.mask is None else color_in_light(pixels, rgb)
    return _Job(id, crops.crop(rgb, mask, roll), seen, crops.is_plain(pixels), color)


def _from_retained_frame(thing: Object, frames: Frames) -> _Job | None:
    token = next((token for token in reversed(thing.tokens) if token.frame is not None), None)
    if token is None or token.frame is None or token.box is None:
        return None
    (picture,), keyframe = frames.pictures([token.frame]), frames.keyframe(token.frame)
    if not (picture and keyframe and keyframe.map_from_camera):
        return None
    rgb = decode_picture(picture, "color", cv2.IMREAD_COLOR_RGB)
    x0, y0, x1, y1 = np.multiply(token.box, rgb.shape[1::-1] * 2).tolist()
    roll = roll_deg(Frame(token.t, keyframe.map_from_camera.matrix), (0.0, 0.0, 1.0))
    return _object_job(thing.id, _POOREST_VIEW, rgb, Detection(thing.label, box=(x0, y0, x1, y1)), roll)
