"""From what a thing looks like to what it is: a label must also suit its size, bulk and shape.

Every weight here is in log-odds, as the model's logits are.
"""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.tracking.state.recognition import UNLISTED_LOGIT, Recognition
from chronostream_memory.vocabulary import BACKGROUND, KINDS, NOUNS, Noun
from chronostream_memory.vocabulary.furnishings import MOUNTS

MAX_LABELS = 5
_LEAST_SCORE = 0.02
_ANYTHING_ELSE = -6.0  # Labels that all weigh less than this leave a thing unnamed.
_BACKGROUND_SCORE = 0.6  # Lower drops more stains and shadows, and more plain doors and posters.
_NEARLY_BEST = -1.0

_COMMON = 2.5
# For a survey's label. A crop shows a chair with its table, and a sink with its worktop, but a panel alone.
_DETECTED = {"floor": 4.0, "worktop": 4.0, "wall": 2.0}
# A plain thing has little but its shape to be known by. Fruit is plain and round, though, and most of what
# is plain and colourless is more than its shape: a sheet of paper, a phone.
_PLAIN_SHAPE, _PLAIN_BALL, _COLORLESS_SHARE = 9.0, 2.0, 0.45
_MERE_SHAPES = frozenset({"ball", "block", "cylinder", "pad", "cone"})
_WRONG_SHAPE = -4.0  # For one of those that the segmenter did not find.

# How far, as a natural logarithm, a size may stray from the usual before it costs half a logit.
_TOO_LARGE, _TOO_SMALL, _TOO_SMALL_IF_CUT = 0.13, 0.16, 0.6
_MOST_FOR_SIZE = 9.0

_WRONG_STANCE, _STANCE_SLACK = -2.5, 1.25
_LEAST_HEIGHT_SHARE = 0.6
_WRONG_BULK = -4.0
_THIN_M, _THIN_SHARE = 0.03, 0.07  # Thinner than both this and that share of its length, a thing is flat.
_THICK_M, _THICK_SHARE, _ALWAYS_THICK_M = 0.05, 0.2, 0.25
_LEAST_SOLID_M = 0.25  # Depth often misses the bulk of anything smaller.
_PANEL_KINDS = frozenset({"fixture", "decoration"})
_LEAST_PANEL_M = 0.5


def weighed(recognition: Recognition, box: Box, detected: str, *, seated: bool = False) -> Recognition:
    """With its labels for this box. `detected` is the detections' label: a shape word, or none."""
    if not recognition.logits:
        return recognition
    logits = dict(recognition.logits)
    if recognition.plain and detected != NAMELESS:
        bonus = _PLAIN_BALL if detected == "ball" else _PLAIN_SHAPE
        bonus *= _COLORLESS_SHARE if recognition.color in ("white", "gray", "black") else 1.0
        logits[detected] = logits.get(detected, UNLISTED_LOGIT) + bonus
    odds = {
        label: math.exp(logit + _prior(label, box, recognition.best.whole, detected))
        for label, logit in logits.items()
        if not (_is_ruled_out(label, box) or (seated and label in KINDS["furniture"]))
    }
    total = sum(odds.values()) + math.exp(_ANYTHING_ELSE)
    background = sum(odds.pop(label, 0.0) for label in BACKGROUND) / total
    # That no label suits a thing's size does not make it a wall.
    looks_bare = max(recognition.logits.get(label, UNLISTED_LOGIT) for label in BACKGROUND) > _NEARLY_BEST
    return replace(
        recognition,
        labels=_likeliest({label: each / total for label, each in odds.items()}),
        # Whatever it looks like, a thing with bulk is in a robot's way.
        background=background > _BACKGROUND_SCORE and looks_bare and not _is_thick(box),
    )


def weighed_as_furnishing(recognition: Recognition, box: Box, votes: Mapping[str, float]) -> Recognition:
    """The detector's labels count too. Others take their share of the chance, and are not given."""
    if not recognition.logits:
        return recognition
    most, mount = max(votes.values()), MOUNTS[max(votes, key=votes.__getitem__)]
    odds = {}
    for label, logit in recognition.logits.items():
        if not _is_ruled_out(label, box):
            detected = _DETECTED[mount] * votes.get(label, 0.0) / most
            odds[label] = math.exp(logit + detected + _prior(label, box, recognition.best.whole, NAMELESS))
    total = sum(odds.values()) + math.exp(_ANYTHING_ELSE)
    own = {label: each / total for label, each in odds.items() if MOUNTS.get(label) == mount}
    return replace(recognition, labels=_likeliest(own))


def _likeliest(chances: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    labels = sorted(chances, key=lambda label: (-chances[label], label))[:MAX_LABELS]
    scores = ((label, math.floor(100 * chances[label]) / 100) for label in labels)
    return tuple((label, score) for label, score in scores if score >= _LEAST_SCORE)


def _prior(label: str, box: Box, whole: bool, detected: str) -> float:
    if label in BACKGROUND:
        return _COMMON + _WRONG_BULK * _is_thick(box)
    if (noun := NOUNS.get(label)) is None:
        return _COMMON  # The session's own, of which nothing else is known.
    return (
        _COMMON * noun.common
        + _WRONG_SHAPE * (label in _MERE_SHAPES and label != detected)
        + _WRONG_BULK * (not _has_bulk_of(noun, box))
        + _WRONG_STANCE * (not _has_stance_of(noun, box))
        - _size_cost(noun, max(box.size), whole)
    )


def _size_cost(noun: Noun, length_m: float, whole: bool) -> float:
    least_m, most_m = noun.length_m
    length_m = max(length_m, 1e-3)
    short = math.log(least_m / length_m) / (_TOO_SMALL if whole else _TOO_SMALL_IF_CUT)
    return min(_MOST_FOR_SIZE, max(0.0, short, math.log(length_m / most_m) / _TOO_LARGE) ** 2 / 2)


def _has_bulk_of(noun: Noun, box: Box) -> bool:
    if noun.bulk == "flat":
        return not _is_thick(box)
    thickness_m, width_m, length_m = sorted(box.size)
    if thickness_m > max(_THIN_M, _THIN_SHARE * length_m) or width_m < 2 * _THIN_M:
        return True
    if box.top_m - box.bottom_m > width_m / 2:  # A sheet on end: a door or a screen, or a picture of a thing.
        is_panel = noun.length_m[1] >= _LEAST_PANEL_M or not _PANEL_KINDS.isdisjoint(noun.kinds)
        return noun.bulk == "any" and is_panel
    return noun.bulk == "any" or length_m < _LEAST_SOLID_M


def _is_ruled_out(label: str, box: Box) -> bool:
    """What stands tall has a size that can be relied on: no chair is 20 cm high, or 2 m long."""
    if (noun := NOUNS.get(label)) is None or noun.stance != "tall":
        return False
    least_m, most_m = noun.length_m
    return box.height_m < _LEAST_HEIGHT_SHARE * least_m or max(box.size) > most_m


def _has_stance_of(noun: Noun, box: Box) -> bool:
    *level_m, height_m = levelled(box).size
    if noun.stance == "wide":
        return _STANCE_SLACK * max(level_m) > height_m
    return noun.stance is None or _STANCE_SLACK**2 * height_m > max(level_m)


def _is_thick(box: Box) -> bool:
    return min(box.size) > min(_ALWAYS_THICK_M, max(_THICK_M, _THICK_SHARE * max(box.size)))
