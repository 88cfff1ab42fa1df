"""Which true object each believed object stands for, at one moment."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from chronostream_lab.bench.memory.account import Claim
from chronostream_lab.bench.memory.rules import GRACE
from chronostream_lab.bench.memory.story import Story
from chronostream_lab.bench.memory.truth import Truth
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import Box

NO_MATCH = 1e3
LAG_COST = LABEL_COST = 0.3
SIZE_RATIO = 2.5


class Seat(NamedTuple):
    """Room for one believed object: a true object's own, or its old place while that has not been checked."""

    story: Story
    due: bool
    boxes: list[tuple[Box, float]]
    """Where a belief may be, and how far behind the times it then is, from 0 to 1."""


class Seating:
    def __init__(self, truth: Truth, sample: int) -> None:
        self.seats = [
            seat for story in truth.stories if story.glimpsed[sample] for seat in _seats(story, sample)
        ]
        boxes = [box for seat in self.seats for box, _ in seat.boxes]
        self._margin_m = truth.scale.margin_m
        self._firsts = np.cumsum([0, *(len(seat.boxes) for seat in self.seats)])[:-1]
        self._centers, self._axes = (
            np.array([box.center for box in boxes]),
            np.array([box.axes for box in boxes]),
        )
        self._halves = np.array([box.size for box in boxes]) / 2
        self._lags = np.array([lag for seat in self.seats for _, lag in seat.boxes])
        self._labels = np.array([seat.story.thing.label for seat in self.seats for _ in seat.boxes])

    def match(self, claims: Sequence[Claim]) -> dict[str, Seat | None]:
        """One to one, for every claim that is not `missing`."""
        present = [claim for claim in claims if not claim.missing]
        matched: dict[str, Seat | None] = dict.fromkeys(claim.id for claim in present)
        if present and self.seats:
            costs = np.minimum.reduceat(self._costs(present), self._firsts, axis=1)
            for row, column in zip(*linear_sum_assignment(costs), strict=True):
                if costs[row, column] < NO_MATCH:
                    matched[present[row].id] = self.seats[column]
        return matched

    def _costs(self, claims: Sequence[Claim]) -> Floats:
        offsets = np.array([claim.box.center for claim in claims])[:, None] - self._centers
        local = np.einsum("cbi,bij->cbj", offsets, self._axes)
        outside_m = np.linalg.norm(np.maximum(np.abs(local) - self._halves, 0), axis=2)
        reach_m = self._halves.max(axis=1) + self._margin_m
        ratio = (np.array([max(claim.box.size) / 2 for claim in claims])[:, None] + self._margin_m) / reach_m
        mislabelled = np.array([claim.label for claim in claims])[:, None] != self._labels
        # A glimpse of a thing is smaller than the thing, but a cup is no glimpse of the table under it.
        fits = (
            (outside_m <= self._margin_m) & (ratio <= SIZE_RATIO) & ~(mislabelled & (ratio < 1 / SIZE_RATIO))
        )
        costs = np.linalg.norm(offsets, axis=2) / reach_m + np.abs(np.log(ratio))
        return np.where(fits, costs + LABEL_COST * mislabelled + LAG_COST * self._lags, NO_MATCH)


def _seats(story: Story, sample: int) -> Iterator[Seat]:
    lags = {story.boxes[i]: (sample - i) / GRACE for i in range(max(sample - GRACE, 0), sample + 1)}
    sightings = np.flatnonzero(story.detectable[: sample + 1])
    if len(sightings) and story.moving[sightings[-1]]:
        # It was lost from sight on the move, so any of the last places where it showed will do.
        lags = {story.boxes[i]: 1.0 for i in sightings[-GRACE:] if story.moving[i]} | lags
    yield Seat(story, bool(story.due[sample]), list(lags.items()))
    for move in story.displacements:
        if move.start < sample <= move.origin_known + GRACE and not story.watched(move):
            yield Seat(story, False, [(story.boxes[move.start], 1.0)])
