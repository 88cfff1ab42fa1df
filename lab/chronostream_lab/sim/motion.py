"""Scripts. A motion is a generator that sets something's target, and yields once for each tick of physics."""

import itertools
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

TICKS_PER_S = 150

Motion: TypeAlias = Iterator[None]


def wait(seconds: float) -> Motion:
    return itertools.repeat(None, round(seconds * TICKS_PER_S))


def together(*motions: Motion) -> Motion:
    """All at once, until the longest ends."""
    for _ in itertools.zip_longest(*motions):
        yield


def progress(seconds: float) -> Iterator[float]:
    """From just above 0 to 1, tick by tick, with the least jerk: the way that people reach."""
    ticks = max(1, round(seconds * TICKS_PER_S))
    for tick in range(1, ticks + 1):
        s = tick / ticks
        yield s**3 * (10 - 15 * s + 6 * s * s)


def cruise(seconds: float, ramp_s: float = 0.5) -> Iterator[float]:
    """Like `progress`, but at a steady pace between its ramps: the way that people walk and look round."""
    ticks = np.arange(max(1, round(seconds * TICKS_PER_S))) + 0.5
    covered = np.minimum(np.minimum(ticks, ticks[::-1]), ramp_s * TICKS_PER_S).cumsum()
    yield from (covered / covered[-1]).tolist()


def in_turn(*motions: Motion) -> Motion:
    return itertools.chain(*motions)
