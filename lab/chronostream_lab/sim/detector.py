"""True masks, spoilt the way that a detector spoils them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_lab.sim.camera import Rendering
from chronostream_lab.sim.faults import Faults
from chronostream_memory.geometry.arrays import Mask
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.inputs import Detection

MIN_PIXELS = 25
"""Less of an object than this is never detected."""
TRUE_SCORES, WRONG_SCORES, FALSE_SCORES = (0.55, 0.98), (0.4, 0.85), (0.3, 0.7)
"""The ranges overlap, so no threshold on the score sorts them."""
SPELL_S = 1.0
"""How long a repeated mistake lasts."""
SWAP_CHANCE = 0.05
"""That in one spell an object trades its track id with another of its label."""
DECOYS, MAX_DECOY_RADIUS_M = 2, 0.25
_MISTAKES, _CONFUSION, _RESTART, _LOSS, _SWAP, _DECOY, _DECOY_PLACE = range(7)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class Spells:
    """Random numbers that hold for a while. They depend on the seed and the time alone."""

    seed: int
    t: float

    def rng(self, subject: tuple[int, int], length_s: float = math.inf) -> np.random.Generator:
        """The same stream throughout one spell. Each subject's spells begin at moments of their own."""
        phase = np.random.default_rng((self.seed, *subject)).random()
        return np.random.default_rng((self.seed, *subject, 1 + int(self.t / length_s + phase)))


def detect(view: Rendering, faults: Faults, rng: np.random.Generator, spells: Spells) -> list[Detection]:
    """In random order, so that it gives no identity away."""
    labels = sorted({thing.label for thing in view.world.objects})
    doubts = faults != faults.with_true_detections()
    tracks = _track_ids(view, faults, spells)
    found: list[Detection] = []
    for index in np.flatnonzero(view.pixel_counts >= MIN_PIXELS).tolist():
        held = spells.rng((_MISTAKES, index), SPELL_S) if faults.repeated else None
        dice = held if held and held.random() < faults.repeated else rng
        if dice.random() < faults.missed:
            continue
        label, score = view.world.objects[index].label, rng.uniform(*TRUE_SCORES)
        if dice.random() < faults.mislabelled and len(labels) > 1:
            confusion = spells.rng((_CONFUSION, index)) if dice is held else rng
            label, score = _other(label, labels, confusion), rng.uniform(*WRONG_SCORES)
        mask = view.owners == index
        if dice.random() < faults.ragged:
            mask = _ragged(mask, dice)
        if faults.spill and dice.random() < faults.spill:
            mask = _spilt(mask, faults.spill_px, dice)
        pieces = _split(mask, dice) if dice.random() < faults.split else [mask]
        found += [
            _detection(label, score if doubts else None, piece, track)
            for piece, track in zip(pieces, (tracks[index], None), strict=False)
            if piece.any()
        ]
    for _ in range(rng.poisson(faults.false_per_frame * (1 - faults.repeated)) if labels else 0):
        found.append(_detection(str(rng.choice(labels)), rng.uniform(*FALSE_SCORES), _blob(view, rng)))
    for label, mask in _decoys(view, faults, spells) if labels and faults.repeated else ():
        found.append(_detection(label, rng.uniform(*FALSE_SCORES), mask))
    return [found[index] for index in rng.permutation(len(found))]


def _track_ids(view: Rendering, faults: Faults, spells: Spells) -> Sequence[str | None]:
    """The tracker restarts and deals the same ids out anew, loses single tracks, and swaps like things."""
    things = view.world.objects
    if faults.track_life_s is None:
        return [None] * len(things)
    life_s = 2 * faults.track_life_s
    ids = spells.rng((_RESTART, 0), life_s).permutation(len(things))
    ids += [len(things) * spells.rng((_LOSS, index), life_s).integers(100) for index in range(len(things))]
    for index, thing in enumerate(things):
        dice = spells.rng((_SWAP, index), SPELL_S)
        if dice.random() < SWAP_CHANCE:
            other = dice.choice([at for at, each in enumerate(things) if each.label == thing.label])
            ids[[index, other]] = ids[[other, index]]
    return [str(id + 1) for id in ids]


def _decoys(view: Rendering, faults: Faults, spells: Spells) -> Iterator[tuple[str, Mask]]:
    """A few fixed spots, like a stain or a shadow, that are taken for a nearby thing for a spell."""
    things, camera_from_world = view.world.objects, invert(view.world_from_camera)
    for number in range(DECOYS):
        if (
            spells.rng((_DECOY, number), SPELL_S).random()
            >= faults.false_per_frame * faults.repeated / DECOYS
        ):
            continue
        dice = spells.rng((_DECOY_PLACE, number))
        like, angle = things[dice.integers(len(things))], dice.uniform(0, math.tau)
        spot = like.position + 2.5 * like.reach_m * np.array([math.cos(angle), math.sin(angle), 0])
        point = transform(camera_from_world, spot[None])
        if point[0, 2] > like.reach_m:
            radius_px = view.intrinsics.fx * min(like.reach_m, MAX_DECOY_RADIUS_M) / point[0, 2]
            column, row = view.intrinsics.project(point)[0]
            rows, columns = np.ogrid[: view.intrinsics.height, : view.intrinsics.width]
            mask = np.hypot(columns - column, 1.5 * (rows - row)) < radius_px
            if np.count_nonzero(mask) >= MIN_PIXELS:
                yield like.label, mask


def _detection(label: str, score: float | None, mask: Mask, track: str | None = None) -> Detection:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Detection(label, score, track, box=(x, y, x + width, y + height), mask=mask)


def _other(label: str, labels: Sequence[str], rng: np.random.Generator) -> str:
    return str(rng.choice([other for other in labels if other != label]))


def _ragged(mask: Mask, rng: np.random.Generator) -> Mask:
    reshape = cv2.dilate if rng.random() < 0.5 else cv2.erode
    return reshape(mask.view(np.uint8), _CROSS).view(np.bool_)


def _spilt(mask: Mask, most_px: int, rng: np.random.Generator) -> Mask:
    """Smeared in one direction, over whatever lies behind or beside it."""
    angle, length_px = rng.uniform(0, math.tau), rng.uniform(1, most_px)
    end = [most_px + round(length_px * part) for part in (math.cos(angle), math.sin(angle))]
    stroke = cv2.line(np.zeros((2 * most_px + 1,) * 2, np.uint8), (most_px, most_px), end, 1)
    return cv2.dilate(mask.view(np.uint8), stroke).view(np.bool_)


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
