"""From when to when an object was in sight, oldest first.

A long session's objects have dozens each. As numbers in lists they would be most of the work of writing and
reading its history, so they are kept as bytes: pairs of little-endian doubles.
"""

import struct
from collections.abc import Iterable
from typing import NewType

from chronostream_memory.geometry.arrays import Vec2

MAX_SPANS = 48

Spans = NewType("Spans", bytes)

_SPAN = struct.Struct("<2d")


def packed(spans: Iterable[Vec2]) -> Spans:
    """In order and disjoint, with the oldest gaps closed where there are too many."""
    kept = joined(spans)
    if len(kept) > MAX_SPANS:
        kept[: 1 - MAX_SPANS] = [(kept[0][0], kept[-MAX_SPANS][1])]
    return Spans(b"".join([_SPAN.pack(*span) for span in kept]))


def unpacked(spans: Spans) -> list[Vec2]:
    return list(_SPAN.iter_unpack(spans))


def joined(spans: Iterable[Vec2]) -> list[Vec2]:
    """In order, with those that touch made one."""
    result: list[Vec2] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def last_end(spans: Spans) -> float:
    end: float = _SPAN.unpack(spans[-_SPAN.size :])[1]
    return end


def ending_at(spans: Spans, t: float) -> Spans:
    start, _ = _SPAN.unpack(spans[-_SPAN.size :])
    return Spans(spans[: -_SPAN.size] + _SPAN.pack(start, t))
