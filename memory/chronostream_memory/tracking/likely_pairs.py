"""Which tracks a given box is worth comparing with: the few of its label that are most like it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking.state.track import Track

LIKEST = 6
_TWIN_STEP_M = 1e-5


def likely_pairs(found: Sequence[tuple[str, Box]], tracks: Sequence[Track]) -> Iterator[tuple[int, int]]:
    """Places in the two lists. `found` holds labels and their boxes."""
    by_label: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for place, (label, _) in enumerate(found):
        by_label[label][0].append(place)
    for place, track in enumerate(tracks):
        for label in track.identity.votes.keys() & by_label.keys():
            by_label[label][1].append(place)
    for rows, columns in yielding(by_label.values()):
        if len(columns) <= LIKEST:
            yield from itertools.product(rows, columns)
            continue
        tree = KDTree(_points([tracks[place].box for place in columns]))
        nearest = tree.query(_points([found[place][1] for place in rows]), LIKEST)[1].tolist()
        yield from ((row, columns[each]) for row, own in zip(rows, nearest, strict=True) for each in own)


def _points(boxes: Sequence[Box]) -> Floats:
    """Place and size. Copies of one box are spread along a line, or they would all want the same tracks."""
    copies: Counter[Box] = Counter()
    points = []
    for box in yielding(boxes):
        points.append((*box.center, box.radius_m, copies[box] * _TWIN_STEP_M))
        copies[box] += 1
    return np.array(points)
