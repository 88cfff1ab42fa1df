"""Finds a room's furnishings in a picture, as boxes. The fold places them, and decides which are real."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, RgbImage
from chronostream_memory.graph.inputs import Detection
from chronostream_memory.vocabulary import NOUNS
from chronostream_memory.vocabulary.furnishings import MOUNTS
from chronostream_service.perception.embedding.captions import prompt
from chronostream_service.perception.models import ModelPerceiver, loading
from chronostream_service.perception.owl import Owl
from chronostream_service.perception.settings import PerceptionSettings

LEAST_SCORE = 0.1
MAX_A_MOUNT = 24
_LEAST_RIVAL_M = 0.5
_NEARLY_BEST = 0.7  # Of a box's best score, for any label.
_SAME_BOX = 0.5  # IoU.

LABELS = (
    *MOUNTS,
    *(
        n.label
        for n in NOUNS.values()
        if n.common and n.length_m[1] >= _LEAST_RIVAL_M and n.label not in MOUNTS
    ),
)
"""The rest are rivals: without "couch" to go to, a couch would be a chair."""


class Surveyor(ModelPerceiver):
    def __init__(self, settings: PerceptionSettings) -> None:
        super().__init__()
        self._settings = settings

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        return frozenset(MOUNTS)

    def _detect(self, rgb: RgbImage, phrases: Sequence[str]) -> list[Detection]:
        boxes, scores = self._model.detect(rgb)
        return furnishings(boxes.clip(0, 1) * np.tile(rgb.shape[1::-1], 2), scores)

    @functools.cached_property
    def _model(self) -> Owl:
        settings = self._settings
        with loading(settings.survey_model, "SURVEY_MODEL"):
            prompts = [prompt(label).rstrip(".") for label in LABELS]
            return Owl(settings.survey_model, prompts, settings.embedding_threads)


def furnishings(boxes: Floats, scores: Floats) -> list[Detection]:
    """`scores` has a column for each of `LABELS`. A box may be given once for each mount."""
    scores = scores * (scores >= _NEARLY_BEST * scores.max(axis=1, keepdims=True))
    rectangles, found = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist(), []
    for mount in dict.fromkeys(MOUNTS.values()):
        own = scores * [MOUNTS.get(label) == mount for label in LABELS]
        kept = cv2.dnn.NMSBoxes(rectangles, own.max(axis=1).tolist(), LEAST_SCORE, _SAME_BOX)
        for index in kept[:MAX_A_MOUNT]:
            label, score = LABELS[own[index].argmax()], round(float(own[index].max()), 3)
            found.append(Detection(label, score, box=tuple(boxes[index].tolist()), furnishing=True))
    return found
