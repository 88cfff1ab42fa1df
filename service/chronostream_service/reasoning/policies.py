"""Which frames of the causal prefix the model sees: ChronoReplay's policies, and its routing between them."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints

Policy: TypeAlias = Literal["adaptive", "uniform", "recent", "log_decay", "all"]
FixedPolicy: TypeAlias = Literal["uniform", "recent", "log_decay", "all"]

DEFAULT_FRAMES: dict[FixedPolicy, int] = {"uniform": 128, "log_decay": 128, "recent": 16, "all": 999}
"""999 is as many images as vLLM takes by default."""
RECENT_FPS = 4.0
AGE_BANDS = ((30.0, 0.6), (300.0, 0.3), (np.inf, 0.1))
"""Up to what age in seconds, and what share of the frames."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.I)


MOTION = _words(
    r"mov(?:e|es|ing|ement)|motion|opening|closing|(?:rotat|approach|reced|accelerat|decelerat)\w*|yaw\w*|"
    r"turning|panning|tilting|spinning|rolling|falling|walking|heading|slowing|speed\w*|velocity|fast(?:er)?|"
    r"slow(?:er)?|stationary"
)
LAYOUT = _words(
    r"layout|floor ?plan|connect\w*|adjacent|adjoin\w*|rooms|routes?|way (?:to|back|out)|"
    r"get (?:to|from|back)|navigat\w*|leads? to|corridors?|hallways?|doorways?|topolog\w*"
)
MAP = _words(r"path|map|trajectory|north\w*|south\w*|east|west")
_EARLIER_POSE = _words(
    r"turn \d+|(?:\d+\w*|first|second|third|previous|earlier|last) turn|"
    r"(?:initial|original|starting|previous|earlier) (?:pose|position|point|place|orientation|heading)"
)
_DIRECTION = _words(
    r"north\w*|south\w*|east|west|compass|o['’]clock|relative to|(?:my|your) (?:left|right)|left or right|"
    r"behind (?:me|you)|direction (?:is|are|was|of|from) (?!.*\b(?:moving|going|turning|rotating)\b)\w+"
)
_ORDER = _words(
    r"order|sequence|before|after|(?:first|last) (?:visit\w*|seen?|saw|appear\w*)|\w+ed (?:first|last)"
)
_HISTORY = _words(r"so far|how many times|revisit\w*|ever|again|path|map|trajectory")
_PRESENT = _words(r"now|current(?:ly)?|at (?:this|the) moment|at present|this (?:frame|view)|in front of me")


def route(question: str) -> FixedPolicy:
    """By keywords alone; the first rule that matches wins."""
    present = _PRESENT.search(question)
    rules: tuple[tuple[object, FixedPolicy], ...] = (
        (_EARLIER_POSE.search(question), "uniform"),
        (_DIRECTION.search(question), "uniform"),
        (MOTION.search(question), "log_decay"),
        (LAYOUT.search(question) and not present, "uniform"),
        (_ORDER.search(question), "log_decay"),
        (_HISTORY.search(question), "uniform"),
        (present, "recent"),
    )
    return next((policy for matches, policy in rules if matches), "uniform")


def choose(policy: FixedPolicy, times: Sequence[float], count: int, wanted: Sequence[int] = ()) -> list[int]:
    """Up to `count` indices into the rising `times`, rising, and always with the last.

    `wanted` are indices that show what was asked about, best first. They get up to a quarter of the places.
    """
    if count <= 0 or not len(times):
        return []
    ages = times[-1] - np.asarray(times, dtype=np.float64)
    kept = [index for index in dict.fromkeys(wanted) if index != len(ages) - 1][: (count + 2) // 4]
    others = np.setdiff1d(np.arange(len(ages)), kept)
    pick = {"uniform": _evenly, "all": _evenly, "recent": _recent, "log_decay": _log_decay}[policy]
    return sorted({*kept, *others[pick(ages[others], count - len(kept))].tolist()})


def _evenly(ages: Floats, count: int) -> Ints:
    """Evenly in time, not in index, since old frames have been thinned and cameras pause."""
    if count >= len(ages):
        return np.arange(len(ages))
    if count <= 1:
        return np.arange(len(ages) - count, len(ages))
    targets = np.linspace(ages[0], ages[-1], count)
    nearest = np.rint(np.interp(-targets, -ages, np.arange(len(ages)))).astype(np.int64)
    # Targets that fall in one gap share a frame; push them apart, so that the whole count is used.
    steps = np.arange(count)
    spread: Ints = np.minimum(np.maximum.accumulate(nearest - steps), len(ages) - count) + steps
    spread[-1] = len(ages) - 1
    return spread


def _recent(ages: Floats, count: int) -> Ints:
    """A stream slower than `RECENT_FPS` gives its last frames."""
    picked = [len(ages) - 1]
    for index in range(len(ages) - 2, -1, -1):
        if len(picked) == count:
            break
        if ages[index] - ages[picked[-1]] >= 0.9 / RECENT_FPS:
            picked.append(index)
    return np.array(picked[::-1])


def _log_decay(ages: Floats, count: int) -> Ints:
    band_of = np.searchsorted([limit for limit, _ in AGE_BANDS], ages)
    bands = [np.flatnonzero(band_of == band) for band in range(len(AGE_BANDS))]
    counts = [0] * len(bands)
    # Places go one by one to the band furthest below its share, so a thin band's go to the others.
    for _ in range(min(count, len(ages))):
        unfilled = [band for band, members in enumerate(bands) if counts[band] < len(members)]
        counts[min(unfilled, key=lambda band: (counts[band] + 0.5) / AGE_BANDS[band][1])] += 1
    return np.concatenate([band[_evenly(ages[band], n)] for band, n in zip(bands, counts, strict=True)])
