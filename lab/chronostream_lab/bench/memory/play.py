"""Plays one episode to the memory and the baseline, at several frame rates at once."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from chronostream_lab.bench.memory.account import Account, Claim
from chronostream_lab.bench.memory.baseline import Baseline
from chronostream_lab.bench.memory.film import Take, cached_film, film
from chronostream_lab.bench.memory.score import Score, Scorer, describe
from chronostream_lab.bench.memory.truth import Truth
from chronostream_lab.sim.faults import REALISTIC, Faults
from chronostream_memory import Memory
from chronostream_memory.graph.inputs import ActionOutcome, ActionStart, Detection, Input
from chronostream_memory.graph.model import Event
from chronostream_memory.graph.snapshot import Change, Snapshot

RATES = (1, 2, 5, 10, 30)


@dataclass(frozen=True)
class Result:
    kind: str
    seed: int
    true_events: list[str]
    scores: dict[tuple[str, int], Score]
    """By tracker and frame rate."""


def play(
    kind: str,
    seed: int,
    rates: Sequence[int],
    faults: Faults = REALISTIC,
    baseline: bool = True,
    cache: Path | None = None,
) -> Result:
    audiences: dict[int, Audience] = {}
    for item in cached_film(cache, kind, seed, rates, faults) if cache else film(kind, seed, rates, faults):
        if isinstance(item, Truth):
            truth = item
            continue
        for rate in item.rates:
            if rate not in audiences:
                audiences[rate] = Audience(item.profile, baseline)
            audiences[rate].watch(item)
    scorer = Scorer(truth)
    scores: dict[tuple[str, int], Score] = {}
    for rate, audience in audiences.items():
        scores |= {(name, rate): scorer.score(account) for name, account in audience.accounts().items()}
        scores["memory", rate].counts.update(audience.costs)
    worth_telling = [event for event in truth.events if event.required or event.type in ("moved", "missing")]
    lines = [describe(event, truth) + ("" if event.required else ", optional") for event in worth_telling]
    return Result(kind, seed, lines, scores)


class Audience:
    """The memory and the baseline at one frame rate. The memory picks the keyframes for both."""

    def __init__(self, profile: Literal["room", "tabletop"], baseline: bool) -> None:
        self.costs: Counter[str] = Counter()
        self._memory, self._baseline = Memory(profile), Baseline(profile) if baseline else None
        self._accounts = Account(), Account()
        self._snapshot = Snapshot()
        self._changes: list[Change] = []
        self._events: dict[int, Event] = {}
        self._started: set[str] = set()
        self._finished: set[str] = set()

    def watch(self, take: Take) -> None:
        self._report_actions(take)
        if take.robot:
            self._apply(take.robot)
        acting = any(action.start_t <= take.t <= action.end_t + 1 for action, _ in take.actions)
        for camera, shot in take.shots.items():
            frame = shot.frame(color=False, camera=camera)
            started_s = time.process_time()
            wanted = self._memory.wants_keyframe(frame)
            self.costs["cost/cpu us"] += round(1e6 * (time.process_time() - started_s))
            self.costs.update({"cost/frames": 1, "cost/keyframes": wanted})
            if not wanted:
                self._apply(frame)
                continue
            self._apply(shot.frame(camera=camera), shot.detections)
            if self._baseline:
                self._baseline.apply(shot.frame(camera=camera), shot.detections, acting)
        if take.sample is not None:
            self._accounts[0].claims[take.sample] = self._claims()
            self._accounts[1].claims[take.sample] = self._baseline.claims if self._baseline else []

    def accounts(self) -> dict[str, Account]:
        memory, baseline = self._accounts
        memory.events = list(self._events.values())
        objects = self._snapshot.after(self._changes).objects.values()
        memory.survivors = {alias: thing.id for thing in objects for alias in thing.aliases}
        if self._baseline is None:
            return {"memory": memory}
        baseline.events = self._baseline.events
        return {"memory": memory, "baseline": baseline}

    def _report_actions(self, take: Take) -> None:
        for action, center in take.actions:
            if action.id not in self._started:
                self._started.add(action.id)
                # A client names the object that it is about to pick as the graph does.
                nearest = min(
                    self._claims(), key=lambda claim: math.dist(claim.box.center, center), default=None
                )
                self._apply(
                    ActionStart(action.start_t, action.id, nearest.id if nearest else None, "pick and place")
                )
            if action.end_t <= take.t and action.id not in self._finished:
                self._finished.add(action.id)
                self._apply(ActionOutcome(action.end_t, action.id, "succeeded"))

    def _apply(self, input: Input, detections: list[Detection] | None = None) -> None:
        started_s = time.process_time()
        change = self._memory.apply(input, detections)
        self.costs["cost/cpu us"] += round(1e6 * (time.process_time() - started_s))
        self._changes.append(change)
        self._events |= {event.id: event for event in (*change.events, *change.revised)}

    def _claims(self) -> list[Claim]:
        self._snapshot, self._changes = self._snapshot.after(self._changes), []
        objects = self._snapshot.objects.values()
        return [Claim(thing.id, thing.label, thing.box, thing.state == "missing") for thing in objects]
