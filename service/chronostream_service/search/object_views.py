"""Patches of an object's surface, each from the retained keyframe that shows it best."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Points
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.model import Object
from chronostream_memory.planning.planner import Patch
from chronostream_service.history.frames import Frames, RetainedDepth, RetainedKeyframe
from chronostream_service.history.past import StoredPast
from chronostream_service.perceiver import Embedder
from chronostream_service.search.crops import Quad
from chronostream_service.search.embedding_cache import EmbeddingCache

MAX_KEYFRAMES, LATEST_KEYFRAMES = 16, 4
"""So many are read for one object: the latest, and the rest evenly spread."""
STEEPEST_DEG = 72.0
LEAST_SIDE = 0.025
"""Of a patch, as a share of the picture's width: 16 pixels of 640."""
AS_GOOD = 0.7
"""The latest view is taken that shows a patch with this share of the largest area."""
_IN_FRONT_M = 0.03
_HIDDEN_SHARE = 0.25
_CORNERS = np.array([(-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)])
_SAMPLES = 0.3 * (np.indices((3, 3)).reshape(2, -1).T - 1)


class ObjectViews:
    """The planner's `Views`. Its methods block, and raise PerceptionError where the model fails."""

    def __init__(self, past: StoredPast, frames: Frames, embedder: Embedder, cache: EmbeddingCache) -> None:
        self._past, self._frames, self._embedder, self._cache = past, frames, embedder, cache
        self._keyframes = functools.cache(self._read_keyframes)

    def phrase(self, text: str) -> Embedding:
        return self._embedder.embed_phrases([text])[0]

    def of(self, thing: Object, patches: Sequence[Patch], since_t: float) -> list[Embedding | None]:
        keyframes = self._keyframes((thing.id, *thing.aliases), since_t)
        quads = [_best_view(patch, keyframes) for patch in patches]
        made = self._cache.of(self._frames, list(filter(None, quads)), self._embedder, len(quads))
        return [made.get(quad) if quad else None for quad in quads]

    def _read_keyframes(self, ids: tuple[str, ...], since_t: float) -> dict[int, RetainedKeyframe]:
        """The latest first."""
        retained = {entry.number for entry in self._past.frames()}
        numbers = [
            keyframe.number
            for keyframe in reversed(self._past.keyframes())
            if keyframe.t >= since_t and keyframe.number is not None and keyframe.number in retained
            if any(glimpse.object in ids for glimpse in keyframe.glimpses)
        ]
        step = math.ceil(len(numbers) / (MAX_KEYFRAMES - LATEST_KEYFRAMES)) or 1
        chosen = numbers[:LATEST_KEYFRAMES] + numbers[LATEST_KEYFRAMES::step]
        stored = ((number, self._frames.keyframe(number)) for number in chosen)
        placed = ((number, each and each.seen_from(self._past.perspective)) for number, each in stored)
        return {number: each for number, each in placed if each}


def _best_view(patch: Patch, keyframes: dict[int, RetainedKeyframe]) -> Quad | None:
    views = list(filter(None, (_view(patch, number, keyframe) for number, keyframe in keyframes.items())))
    return next((view for view in views if view.area >= AS_GOOD * max(each.area for each in views)), None)


def _view(patch: Patch, number: int, keyframe: RetainedKeyframe) -> Quad | None:
    """None unless it is wholly in the picture, turned to the camera, large enough and not hidden."""
    depth, pose = keyframe.depth, keyframe.map_from_camera
    if depth is None or pose is None:
        return None
    normal, to_camera = np.cross(patch.across, patch.up), np.subtract(pose.position, patch.center)
    least = math.cos(math.radians(STEEPEST_DEG)) * np.linalg.norm(normal) * np.linalg.norm(to_camera)
    lens, corners = (
        keyframe.intrinsics or depth.intrinsics,
        transform(invert(pose.matrix), patch.at(_CORNERS)),
    )
    fractions = (lens.project(corners) + 0.5) / (lens.width, lens.height)
    if normal @ to_camera <= least or corners[:, 2].min() <= 0 or (abs(fractions - 0.5) > 0.5).any():
        return None
    sides = np.linalg.norm(
        (fractions - np.roll(fractions, 1, axis=0)) * (1, lens.height / lens.width), axis=1
    )
    if sides.min() < LEAST_SIDE or _is_hidden(patch.at(_SAMPLES), depth):
        return None
    proportions = float(np.linalg.norm(patch.across) / np.linalg.norm(patch.up))
    return Quad(number, tuple(fractions.round(3).ravel().tolist()), round(proportions, 1) or 0.1)


def _is_hidden(points: Points, depth: RetainedDepth) -> bool:
    if depth.map_from_camera is None:
        return False
    lens, local = depth.intrinsics, transform(invert(depth.map_from_camera.matrix), points)
    columns, rows = np.rint(lens.project(local)).clip(0, (lens.width - 1, lens.height - 1)).astype(int).T
    readings_m = depth.depth_m[rows, columns]
    return bool(np.mean((readings_m > 0) & (readings_m < local[:, 2] - _IN_FRONT_M)) > _HIDDEN_SHARE)
