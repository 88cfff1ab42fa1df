"""One search. It blocks, and raises PerceptionError where the model that it needs fails."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from chronostream_memory.geometry.arrays import Floats, RgbImage
from chronostream_memory.graph.embeddings import RESEMBLES, Embedding, phrase_scores, similarities
from chronostream_memory.graph.model import Object
from chronostream_memory.language.names import is_a, named
from chronostream_service.history.frames import Frames, RetainedKeyframe
from chronostream_service.history.past import StoredPast
from chronostream_service.perceiver import Embedder
from chronostream_service.search.crops import Window, best_crops, clarity
from chronostream_service.search.embedding_cache import EmbeddingCache
from chronostream_service.search.matches import Match
from chronostream_service.search.without_depth import TILES, best_part, located

MAX_NEW_EMBEDDINGS = 64
"""Of objects and frames that have none, in one search. It bounds the search's time."""
TILED_FRAMES = 8
"""With no depth, this many frames are searched part by part."""
SAME_MOMENT_S = 2.0
"""A frame this close to a better one of its camera is not listed."""

_WORTH_TILING = 0.02  # Where the best frame scores less, no part of one is likely to match.
_NEIGHBOUR_S = 3.0
_NAMED = 0.9  # The least score of an object that the words name. Its look orders those.
_FRAME_SHARE = 0.9  # A frame yields to an object that matches as well.


class Search:
    def __init__(
        self, past: StoredPast, frames: Frames, embedder: Embedder | None, cache: EmbeddingCache
    ) -> None:
        self._past, self._frames, self._embedder, self._cache = past, frames, embedder, cache
        self._entries = {entry.number: entry for entry in past.frames()}
        self._keyframe = functools.cache(self._read_keyframe)
        self._query: Embedding | None = None
        self._is_phrase = True
        self.complete = True
        """False where some objects or frames still lack an embedding, and so were left out."""

    def by_text(self, text: str, limit: int) -> list[Match]:
        things, detected = named(self._past.now, text), self._detected(text)
        # A session that makes no embeddings has no need of the model for words that it knows.
        if self._embedder and (self._past.now.embeddings or not (things or detected)):
            (self._query,) = self._embedder.embed_phrases([text])
        return self._best(things, detected, limit)

    def by_picture(self, rgb: RgbImage, limit: int) -> list[Match]:
        assert self._embedder is not None
        (self._query,), self._is_phrase = self._embedder.embed_pictures([rgb]), False
        return self._best([], [], limit)

    @functools.cached_property
    def lacks_depth(self) -> bool:
        """Whether the latest keyframe of some camera had none."""
        latest = {entry.camera: entry.number for entry in self._entries.values() if entry.keyframe}
        return any(keyframe and keyframe.depth is None for keyframe in map(self._keyframe, latest.values()))

    def _read_keyframe(self, number: int) -> RetainedKeyframe | None:
        keyframe = self._frames.keyframe(number)
        return keyframe and keyframe.seen_from(self._past.perspective)

    def _best(self, things: list[Object], detected: list[Match], limit: int) -> list[Match]:
        objects, crops = self._past.now.objects, best_crops(self._past, self._entries)
        scores, frame_scores = self._look_scores(crops)
        scores |= {thing.id: _NAMED + (1 - _NAMED) * scores.get(thing.id, 1.0) for thing in things}
        matches = [self._object_match(objects[id], score, crops.get(id)) for id, score in scores.items()]
        pictures = [self._frame_match(Window(number), score) for number, score in frame_scores.items()]
        pictures.sort(key=lambda match: -match.score)
        if pictures and self.lacks_depth and not detected:
            likely = _worth_tiling(pictures)
            detected, pictures = self._tiled(likely), [match for match in pictures if match not in likely]
        unlisted = [*located(detected, self._keyframe), *pictures]
        matches += self._one_per_moment(sorted(unlisted, key=_rank), limit)
        return [self._with_camera(match) for match in sorted(matches, key=_rank)[:limit]]

    def _look_scores(self, crops: dict[str, Window]) -> tuple[dict[str, float], dict[int, float]]:
        """By object, and by frame."""
        if self._query is None or self._embedder is None:
            return {}, {}
        now, numbers = self._past.now, list(self._entries)
        of_objects = {id: embedding for id, embedding in now.embeddings.items() if id in now.objects}
        of_frames = {
            n: each for n, each in zip(numbers, self._frames.embeddings(numbers), strict=True) if each
        }
        lacking = [crop for id, crop in reversed(crops.items()) if id not in of_objects]
        if not of_frames:  # Otherwise the mapper has chosen the frames that are worth it.
            lacking += self._spaced(numbers)
        made = self._cache.of(self._frames, lacking, self._embedder, MAX_NEW_EMBEDDINGS)
        self.complete = made.keys() >= set(lacking)
        of_objects |= {id: made[crop] for id, crop in crops.items() if crop in made and id not in of_objects}
        of_frames |= {number: made[Window(number)] for number in numbers if Window(number) in made}
        return (
            dict(zip(of_objects, self._scores(of_objects.values()).tolist(), strict=True)),
            dict(zip(of_frames, self._scores(of_frames.values()).tolist(), strict=True)),
        )

    def _scores(self, pictures: Iterable[Embedding]) -> Floats:
        assert self._query is not None
        compare = phrase_scores if self._is_phrase else similarities
        return np.clip(compare(self._query, list(pictures)), 0, 1)

    def _spaced(self, numbers: Sequence[int]) -> list[Window]:
        """One frame of each camera for each moment, the latest first."""
        entries = (self._entries[number] for number in numbers)
        moments = {(entry.camera, entry.t // SAME_MOMENT_S): entry.number for entry in entries}
        return [Window(number) for number in reversed(moments.values())]

    def _detected(self, text: str) -> list[Match]:
        """Detections of that class that never became objects, the clearest first."""
        now = self._past.now
        labels = {label for label in now.labels if is_a(label, text)}
        found = [
            (clarity(glimpse), self._frame_match(Window(keyframe.number, glimpse.box), glimpse.score or 1.0))
            for keyframe in (self._past.keyframes() if labels else ())
            if keyframe.number in self._entries
            for glimpse in keyframe.glimpses
            if glimpse.label in labels and glimpse.object is None
        ]
        return [match for _, match in sorted(found, key=lambda pair: -pair[0])]

    def _tiled(self, pictures: list[Match]) -> list[Match]:
        """Each with the part of it that matches best, where one does."""
        assert self._embedder is not None
        parts = {
            match: [Window(match.window.frame, box) for box in TILES] for match in pictures if match.window
        }
        windows = [window for each in parts.values() for window in each]
        made = self._cache.of(self._frames, windows, self._embedder, len(windows))
        tiled = []
        for match, tiles in parts.items():
            scores = self._scores(made[tile] for tile in tiles) if tiles[0] in made else np.zeros(len(tiles))
            if (best := float(scores.max())) >= max(RESEMBLES, match.score / 2):
                window = Window(tiles[0].frame, best_part(scores))
                match = self._frame_match(window, max(best, match.score / _FRAME_SHARE))
            tiled.append(match)
        return sorted(tiled, key=_rank)

    def _object_match(self, thing: Object, score: float, crop: Window | None) -> Match:
        t = self._entries[crop.frame].t if crop else thing.last_seen
        position = None if thing.state == "missing" else thing.box.center
        return Match(
            score=score, t=t, last_t=thing.last_seen, window=crop, object=thing.id, position=position
        )

    def _frame_match(self, window: Window, score: float) -> Match:
        t = self._entries[window.frame].t
        return Match(score=_FRAME_SHARE * score, t=t, last_t=t, window=window)

    def _one_per_moment(self, ranked: list[Match], limit: int) -> list[Match]:
        kept: list[Match] = []
        for match in ranked:
            if len(kept) == limit:
                break
            if match.position or not any(self._are_one_moment(match, other) for other in kept):
                kept.append(match)
        return kept

    def _are_one_moment(self, first: Match, second: Match) -> bool:
        cameras = {self._entries[match.window.frame].camera for match in (first, second) if match.window}
        return len(cameras) == 1 and abs(first.t - second.t) < SAME_MOMENT_S

    def _with_camera(self, match: Match) -> Match:
        keyframe = self._keyframe(match.window.frame) if match.window else None
        pose = keyframe and keyframe.map_from_camera
        return replace(match, seen_from=pose.position) if pose else match


def _worth_tiling(ranked: list[Match]) -> list[Match]:
    """The likely frames, and then the best one's neighbours, in which the thing may be too small to count."""
    likely = [match for match in ranked[:TILED_FRAMES] if match.score >= RESEMBLES]
    if ranked[0].score < _WORTH_TILING:
        return []
    near = [match for match in ranked if abs(match.t - ranked[0].t) <= _NEIGHBOUR_S and match not in likely]
    return (likely + sorted(near, key=lambda match: abs(match.t - ranked[0].t)))[:TILED_FRAMES]


def _rank(match: Match) -> tuple[float, bool, float]:
    return -match.score, match.position is None, -match.t
