"""True masks, spoilt the way that a detector spoils them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from chronostream_lab.sim.camera import Rendering
from chronostream_lab.sim.faults import Faults
from chronostream_memory.geometry.arrays import Mask
from chronostream_memory.graph.inputs import Detection

MIN_PIXELS = 25
"""Less of an object than this is never detected."""
TRUE_SCORES, WRONG_SCORES, FALSE_SCORES = (0.55, 0.98), (0.4, 0.85), (0.3, 0.7)
"""The ranges overlap, so no threshold on the score sorts them."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def detect(view: Rendering, faults: Faults, rng: np.random.Generator) -> list[Detection]:
    """In random order, and with no track ids: nothing but their pixels gives their identity away."""
    labels = sorted({thing.label for thing in view.world.objects})
    doubts = faults != faults.with_true_detections()
    found: list[Detection] = []
    for index in np.flatnonzero(view.pixel_counts >= MIN_PIXELS):
        if rng.random() < faults.missed:
            continue
        label, score = view.world.objects[index].label, rng.uniform(*TRUE_SCORES)
        if rng.random() < faults.mislabelled and len(labels) > 1:
            label, score = _other(label, labels, rng), rng.uniform(*WRONG_SCORES)
        mask = view.owners == index
        if rng.random() < faults.ragged:
            mask = _ragged(mask, rng)
        pieces = _split(mask, rng) if rng.random() < faults.split else [mask]
        found += [_detection(label, score if doubts else None, piece) for piece in pieces if piece.any()]
    for _ in range(rng.poisson(faults.false_per_frame) if labels else 0):
        found.append(_detection(str(rng.choice(labels)), rng.uniform(*FALSE_SCORES), _blob(view, rng)))
    return [found[index] for index in rng.permutation(len(found))]


def _detection(label: str, score: float | None, mask: Mask) -> Detection:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Detection(label, score, box=(x, y, x + width, y + height), mask=mask)


def _other(label: str, labels: Sequence[str], rng: np.random.Generator) -> str:
    return str(rng.choice([other for other in labels if other != label]))


def _ragged(mask: Mask, rng: np.random.Generator) -> Mask:
    reshape = cv2.dilate if rng.random() < 0.5 else cv2.erode
    return reshape(mask.view(np.uint8), _CROSS).view(np.bool_)


def _split(mask: Mask, rng: np.random.Generator) -> list[Mask]:
    """Cut along a random line, a third to two thirds of the way across."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return []
    angle = rng.uniform(0, math.pi)
    along = columns * math.cos(angle) + rows * math.sin(angle)
    first = np.zeros_like(mask)
    first[rows, columns] = along < np.quantile(along, rng.uniform(1 / 3, 2 / 3))
    return [first, mask & ~first]


def _blob(view: Rendering, rng: np.random.Generator) -> Mask:
    """An ellipse anywhere in the picture, over whatever is there."""
    height, width = view.geoms.shape
    center = int(rng.integers(width)), int(rng.integers(height))
    long, short = (rng.uniform(0.02, 0.07, 2) * width).astype(int).tolist()
    blob = np.zeros((height, width), np.uint8)
    cv2.ellipse(blob, center, (long, short), rng.uniform(0, 180), 0, 360, 1, cv2.FILLED)
    return blob.view(np.bool_)
