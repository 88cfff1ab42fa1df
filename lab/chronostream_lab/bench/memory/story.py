"""One true object's part in an episode: when it could be seen, and how it moved. Times are sample numbers."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronostream_lab.bench.memory.rules import CLEAR_PIXELS, GRACE, HALT, UNSEEN_PIXELS, WATCHED_SHARE
from chronostream_lab.bench.memory.witness import Exposure, Witness
from chronostream_memory.geometry.arrays import Mask
from chronostream_memory.geometry.boxes import Box

EMPTY_SHARE = 0.3
STILL_SHARE = 0.06
"""Of the shortest reportable move. An object that goes less far from one sample to the next is still."""


def runs(flags: Mask) -> list[range]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def lasting(flags: Mask) -> Mask:
    """Where a flag has held for the whole of the grace time."""
    held = np.zeros_like(flags)
    for run in runs(flags):
        held[run.start + GRACE : run.stop] = True
    return held


def first(flags: Mask, start: int = 0, stop: int | None = None) -> int | None:
    found = np.flatnonzero(flags[start:stop])
    return start + int(found[0]) if len(found) else None


@dataclass(frozen=True)
class Displacement:
    """From rest to rest. A halt shorter than the grace time does not end it."""

    start: int
    end: int
    """The last sample of the old rest, and the first of the new one."""
    halts: list[int]
    until: int
    """The sample after the last of the new rest."""
    origin: list[Exposure]
    """The old place at every sample, left blank up to `start`."""

    @cached_property
    def seen_empty(self) -> Mask:
        return lasting(np.array([e.in_open_view and e.seen_through >= EMPTY_SHARE for e in self.origin]))

    @cached_property
    def glimpsed_empty(self) -> Mask:
        return np.array([e.seen_through * e.outline_pixels >= UNSEEN_PIXELS for e in self.origin])

    @cached_property
    def origin_known(self) -> int:
        """When the old place had been in open view long enough to tell; never, if past the last sample."""
        return first(lasting(np.array([e.in_open_view for e in self.origin]))) or len(self.origin)


class Story:
    def __init__(self, witness: Witness, index: int) -> None:
        samples = witness.samples
        self.thing = witness.objects[index]
        self.boxes: list[Box] = [sample.postures[index].box for sample in samples]
        self.held: Mask = np.array([self.thing.id in sample.held for sample in samples])
        exposures = [witness.exposure(sample.postures[index], sample) for sample in samples]
        pixels = np.array([sample.pixels[index] for sample in samples])
        self.framed = np.array([exposure.framed for exposure in exposures])
        self.blocked = np.array([exposure.blocked for exposure in exposures])
        self.unseen: Mask = pixels < UNSEEN_PIXELS
        self.detectable: Mask = pixels >= CLEAR_PIXELS
        self.clear: Mask = self.detectable & np.array([exposure.in_open_view for exposure in exposures])
        self.due: Mask = lasting(self.clear)
        """In clear sight for long enough that the memory must have it right."""
        self.known: Mask = np.logical_or.accumulate(self.due)
        self.glimpsed: Mask = np.logical_or.accumulate(pixels > 0)
        self.hidden: Mask = self.unseen & (self.framed == 1) & (self.blocked > 0)
        steps_m = np.linalg.norm(np.diff([box.center for box in self.boxes], axis=0), axis=1)
        self.moving: Mask = np.append(steps_m > STILL_SHARE * witness.scale.may_move_m, False)
        self.displacements = list(self._displacements(witness, index))

    def distance_m(self, start: int, end: int) -> float:
        return math.dist(self.boxes[start].center, self.boxes[end].center)

    def watched(self, move: Displacement) -> bool:
        return bool(self.detectable[max(move.start - 3, 0) : move.end + 4].mean() >= WATCHED_SHARE)

    def mostly_seen(self, move: Displacement) -> bool:
        return bool(self.detectable[move.start : move.end + 1].mean() > 0.5)

    def unwatched(self, move: Displacement) -> bool:
        return bool(self.unseen[move.start : move.end + 1].all())

    def found_after(self, move: Displacement) -> int | None:
        """When it had been at its new rest, in clear sight, for the grace time."""
        return first(self.due, move.end + GRACE, move.until)

    def _strays_m(self, anchor: int, start: int, end: int) -> float:
        """How far it got, between two samples, from where it was at another."""
        return max(self.distance_m(anchor, sample) for sample in range(start, end + 1))

    def _displacements(self, witness: Witness, index: int) -> Iterator[Displacement]:
        scale, groups = witness.scale, _join(runs(self.moving))
        groups = [g for g in groups if self._strays_m(g[0].start, g[0].start, g[-1].stop) >= scale.may_move_m]
        untils = [group[0].start + 1 for group in groups[1:]] + [len(self.boxes)]
        for group, until in zip(groups, untils, strict=False):
            start, end = group[0].start, group[-1].stop
            halts = [
                run.stop
                for run, then in itertools.pairwise(group)
                if then.start - run.stop >= HALT
                and self._strays_m(run.stop, start, run.stop) >= scale.must_move_m
                and self._strays_m(run.stop, run.stop, end) >= scale.must_move_m
            ]
            posture = witness.samples[start].postures[index]
            origin = [witness.exposure(posture, sample) for sample in witness.samples[start + 1 :]]
            yield Displacement(start, end, halts, until, [Exposure()] * (start + 1) + origin)


def _join(motions: list[range]) -> list[list[range]]:
    """Groups the runs of motion that no full rest parts."""
    groups: list[list[range]] = []
    for run in motions:
        if groups and run.start - groups[-1][-1].stop < GRACE:
            groups[-1].append(run)
        else:
            groups.append([run])
    return groups
