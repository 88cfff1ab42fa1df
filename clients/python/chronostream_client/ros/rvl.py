"""RVL, the run-length and variable-length depth code of Wilson (2017)."""

import numpy as np

from chronostream_client.errors import InputError
from chronostream_client.pictures import Pixels

_MAX_PIXELS = 1 << 26


def decode_rvl(data: bytes, width: int, height: int) -> Pixels:
    """Runs alternate: a count of zeros, a count of readings, then each reading's difference from the last."""
    size = width * height
    if not 0 < size <= _MAX_PIXELS:
        raise InputError(f"the RVL depth claims to be {width}×{height}")
    values = _numbers(data)
    is_difference, has_reading = np.zeros(len(values), bool), np.zeros(size, bool)
    position = pixel = 0
    while pixel < size:
        if position + 2 > len(values):
            raise InputError("the RVL depth is cut short")
        start, count = pixel + int(values[position]), int(values[position + 1])
        is_difference[position + 2 : position + 2 + count] = has_reading[start : start + count] = True
        position, pixel = position + 2 + count, start + count
    if pixel > size or position > len(values):
        raise InputError("the RVL depth does not fit its picture")
    zigzag = values[is_difference]
    depth = np.zeros(size, np.uint16)
    depth[has_reading] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)
    return depth.reshape(height, width)


def _numbers(data: bytes) -> Pixels:
    """Each word holds eight nibbles, highest first: three bits of a number, under a bit for "more"."""
    words = np.frombuffer(data, "<u4", len(data) // 4)
    nibbles = ((words[:, None] >> np.arange(28, -1, -4, dtype=np.uint32)) & 15).ravel().astype(np.int64)
    ends = np.flatnonzero(nibbles < 8) + 1
    if not len(ends):
        return ends
    starts = np.concatenate([[0], ends[:-1]])
    places = np.minimum(np.arange(ends[-1]) - np.repeat(starts, ends - starts), 10)
    return np.add.reduceat((nibbles[: ends[-1]] & 7) << (3 * places), starts)
