"""An account, held against the truth."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from chronostream_lab.bench.memory.account import Account, Claim
from chronostream_lab.bench.memory.matching import Seat, Seating
from chronostream_lab.bench.memory.rules import HIDDEN_TOLERANCE_M
from chronostream_lab.bench.memory.story import Story, lasting, runs
from chronostream_lab.bench.memory.truth import TrueEvent, Truth
from chronostream_memory.graph.model import Event

EVENT_TYPES = ("appeared", "moved", "occluded", "reappeared", "missing")


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    """Add these over episodes before taking any ratio. Those of events are named like "moved/found"."""
    said: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)


class Scorer:
    """For one episode, and any number of accounts of it."""

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.seating = cache(lambda sample: Seating(truth, sample))

    def score(self, account: Account) -> Score:
        matches = {sample: self.seating(sample).match(claims) for sample, claims in account.claims.items()}
        marking = _Marking(self.truth, account, matches)
        marking.identity()
        marking.duplicates()
        marking.events()
        if self.truth.profile == "tabletop":
            marking.hidden()
        return marking.score


def describe(event: TrueEvent, truth: Truth) -> str:
    earliest, latest = (truth.samples[min(sample, truth.last)].t for sample in (event.earliest, event.latest))
    causes = f" ({' or '.join(sorted(event.causes))})" if event.causes else ""
    to = f" to {_place(event.box.center)}" if event.box else ""
    return f"{earliest:4.1f} to {latest:4.1f} s  {event.object} {event.type}{to}{causes}"


def _place(position: tuple[float, ...]) -> str:
    return "(" + ", ".join(f"{value:.3f}" for value in position) + ")"


class _Report(NamedTuple):
    """A reported event, placed in the truth."""

    event: Event
    sample: int
    story: Story | None

    @property
    def cause(self) -> str | None:
        return self.event.cause.kind if self.event.cause else None

    @property
    def words(self) -> str:
        event = self.event
        who = f"{event.object} [{self.story.thing.id if self.story else '?'}]"
        where = f" at {_place(event.position)}" if event.position else ""
        return f"{event.t:5.2f} s  {who} {event.type}{where} ({self.cause})"


@dataclass
class _Marking:
    truth: Truth
    account: Account
    matches: dict[int, dict[str, Seat | None]]
    score: Score = field(default_factory=Score)

    def identity(self) -> None:
        pairs: Counter[tuple[str, str]] = Counter()
        strays: Counter[str] = Counter()
        for matched in self.matches.values():
            pairs.update(
                (self.account.survivor(id), seat.story.thing.id)
                for id, seat in matched.items()
                if seat and seat.due
            )
            strays.update(id for id, seat in matched.items() if seat is None)
        due = {story.thing.id: int(story.due[list(self.matches)].sum()) for story in self.truth.stories}
        ids = sorted({id for id, _ in pairs})
        table = np.array([[pairs[id, thing] for id in ids] for thing in due]).reshape(len(due), len(ids))
        best = dict(zip(*linear_sum_assignment(table, maximize=True), strict=True))
        for row, (thing, count) in enumerate(due.items()):
            kept = int(table[row, best[row]]) if row in best else 0
            self.score.counts.update({"identity/right": kept, "identity/true": count})
            if kept < count:
                shares = {id: int(share) for id, share in zip(ids, table[row], strict=True) if share}
                self.score.mismatches.append(
                    f"identity: {thing} is due in {count} samples, and matched by {shares}"
                )
        self.score.counts["identity/claimed"] += pairs.total() + strays.total()
        self.score.mismatches += [
            f"identity: {id} matches nothing in {count} samples" for id, count in strays.items()
        ]

    def duplicates(self) -> None:
        last = max(self.matches)
        matched = self.matches[last]
        taken = {seat.story for seat in matched.values() if seat}
        self.score.counts["objects/true"] += sum(bool(story.known[last]) for story in self.truth.stories)
        for claim in self.account.claims[last]:
            story = self._story_of(claim.id, last)
            if claim.missing and story and story not in taken:
                taken.add(story)
            elif claim.missing or matched[claim.id] is None:
                kind = "duplicate" if story or self._is_in_a_thing(claim, last) else "phantom"
                self.score.counts.update(["objects/spare", f"objects/{kind}"])
                where = "missing" if claim.missing else f"at {_place(claim.box.center)}"
                self.score.mismatches.append(f"{kind} at the end: {claim.id}, {claim.label}, {where}")

    def _is_in_a_thing(self, claim: Claim, sample: int) -> bool:
        center = claim.box.center
        gaps_m = (math.dist(s.boxes[sample].nearest_to(center), center) for s in self.truth.stories)
        return min(gaps_m) <= self.truth.scale.margin_m

    def events(self) -> None:
        said = [self._read(event) for event in self.account.events]
        self.score.said += [report.words for report in said]
        reports = [report for report in said if report.event.type in EVENT_TYPES]
        pairs = self._pair(reports)
        for index, report in enumerate(reports):
            self._mark(report, pairs.get(index))
        for true in self.truth.events:
            self.score.counts[f"{true.type}/required"] += true.required
            if true.required and true not in pairs.values():
                self.score.mismatches.append(f"missed: {describe(true, self.truth)}")

    def _read(self, event: Event) -> _Report:
        times = [sample.t for sample in self.truth.samples]
        sample = min(int(np.searchsorted(times, event.t - 1e-6)), self.truth.last)
        return _Report(event, sample, self._story_of(event.object, sample) if event.object else None)

    def _pair(self, reports: Sequence[_Report]) -> dict[int, TrueEvent]:
        """One to one, with as many pairs as can be, and of those as many with required events."""
        events = self.truth.events
        worth = np.zeros((len(reports), len(events)))
        for (row, report), (column, true) in itertools.product(enumerate(reports), enumerate(events)):
            worth[row, column] = self._fits(report, true) * (1 + 0.1 * true.required)
        rows, columns = linear_sum_assignment(worth, maximize=True)
        return {row: events[column] for row, column in zip(rows, columns, strict=True) if worth[row, column]}

    def _mark(self, report: _Report, true: TrueEvent | None) -> None:
        counts, type = self.score.counts, report.event.type
        counts[f"{type}/said"] += 1
        counts["still/false"] += self.truth.is_still and type in ("moved", "missing")
        if true is None:
            self.score.mismatches.append(f"false: {report.words}")
            return
        counts.update({f"{type}/right": 1, f"{type}/found": true.required})
        if true.causes:
            counts.update({f"{type}/caused": 1, f"{type}/right cause": report.cause in true.causes})
            if report.cause not in true.causes:
                self.score.mismatches.append(f"cause: {report.words}, not {' or '.join(sorted(true.causes))}")

    def hidden(self) -> None:
        """One trial for each rest spent wholly hidden, at its end."""
        for story in self.truth.stories:
            for spell in runs(lasting(story.hidden & ~story.moving) & story.known):
                samples = [sample for sample in self.matches if sample in spell]
                seen = int(np.flatnonzero(story.detectable[: spell.start])[-1])
                if samples and (
                    not story.moving[seen : spell.start].any() or self.truth.holder(story, spell.start)
                ):
                    error_m = self._error_m(story, samples[-1])
                    self.score.counts.update(
                        {"hidden/trials": 1, "hidden/located": error_m <= HIDDEN_TOLERANCE_M}
                    )
                    if error_m > HIDDEN_TOLERANCE_M:
                        t = self.truth.samples[samples[-1]].t
                        self.score.mismatches.append(
                            f"hidden: {story.thing.id} is {error_m:.3f} m off at {t:.1f} s"
                        )

    def _error_m(self, story: Story, sample: int) -> float:
        """Of the believed object that stood for it when it was last due."""
        ids = [
            self.account.survivor(id)
            for earlier, matched in self.matches.items()
            for id, seat in matched.items()
            if earlier < sample and seat and seat.due and seat.story is story
        ]
        claims = (
            c
            for c in self.account.claims[sample]
            if self.account.survivor(c.id) in ids[-1:] and not c.missing
        )
        return min(
            (math.dist(claim.box.center, story.boxes[sample].center) for claim in claims), default=math.inf
        )

    def _story_of(self, id: str, sample: int) -> Story | None:
        """The true object that an id stood for at the nearest moment when it stood for any."""
        for other in sorted(self.matches, key=lambda other: (abs(other - sample), -other)):
            if seat := self.matches[other].get(id) or self.matches[other].get(self.account.survivor(id)):
                return seat.story
        return None

    def _fits(self, report: _Report, true: TrueEvent) -> bool:
        event, sample, story = report
        if not story or (true.type, true.object) != (event.type, story.thing.id):
            return False
        if not true.earliest <= sample <= true.latest:
            return False
        if true.box is None or event.position is None:
            return true.box is None
        return math.dist(true.box.nearest_to(event.position), event.position) <= self.truth.scale.margin_m
