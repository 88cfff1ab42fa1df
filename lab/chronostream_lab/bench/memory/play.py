"""Plays one episode to the memory and the baseline, at several frame rates at once."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from chronostream_lab.bench.memory.account import Account, Claim
from chronostream_lab.bench.memory.baseline import NearestCenter
from chronostream_lab.bench.memory.rules import SAMPLES_PER_S
from chronostream_lab.bench.memory.score import Score, Scorer, describe
from chronostream_lab.bench.memory.truth import Truth
from chronostream_lab.bench.memory.witness import Witness
from chronostream_lab.sim.episodes import build_episode
from chronostream_lab.sim.episodes.stage import Stage
from chronostream_lab.sim.faults import REALISTIC, Faults
from chronostream_lab.sim.sensor import Shot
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


def play(kind: str, seed: int, rates: Sequence[int], faults: Faults = REALISTIC) -> Result:
    episode = build_episode(kind, seed, faults)
    stage, fps = episode.stage, max(*rates, SAMPLES_PER_S)
    witness, audiences = Witness(stage), {rate: Audience(stage) for rate in rates}
    for number, _ in enumerate(itertools.chain([0.0], stage.world.play(episode.script(), fps))):
        shot, sampled = stage.head.capture(), number % (fps // SAMPLES_PER_S) == 0
        if sampled:
            witness.record(shot.truth)
        for rate, audience in audiences.items():
            if number % (fps // rate) == 0:
                audience.watch(shot, len(witness.samples) - 1 if sampled else None)
    truth = Truth(witness)
    scorer, scores = Scorer(truth), {}
    for rate, audience in audiences.items():
        memory, baseline = audience.accounts()
        scores["memory", rate], scores["nearest centre", rate] = scorer.score(memory), scorer.score(baseline)
        scores["memory", rate].counts.update(audience.costs)
    worth_telling = [event for event in truth.events if event.required or event.type in ("moved", "missing")]
    lines = [describe(event, truth) + ("" if event.required else ", optional") for event in worth_telling]
    return Result(kind, seed, lines, scores)


class Audience:
    """The memory and the baseline at one frame rate. The memory picks the keyframes for both."""

    def __init__(self, stage: Stage) -> None:
        self.costs: Counter[str] = Counter()
        self._stage = stage
        self._memory, self._baseline = Memory(stage.profile), NearestCenter(stage.profile)
        self._accounts = Account(), Account()
        self._snapshot = Snapshot()
        self._changes: list[Change] = []
        self._events: dict[int, Event] = {}
        self._started: set[str] = set()
        self._finished: set[str] = set()

    def watch(self, shot: Shot, sample: int | None) -> None:
        self._report_actions(shot.t)
        if self._stage.gripper:
            self._apply(self._stage.gripper.report())
        frame = shot.frame(color=False)
        started_s = time.process_time()
        wanted = self._memory.wants_keyframe(frame)
        self.costs["cost/cpu us"] += round(1e6 * (time.process_time() - started_s))
        self.costs.update({"cost/frames": 1, "cost/keyframes": wanted})
        if wanted:
            self._apply(shot.frame(), shot.detections)
            acting = any(action.start_t <= shot.t <= action.end_t + 1 for action in self._stage.actions)
            self._baseline.apply(frame, shot.detections, acting)
        else:
            self._apply(frame)
        if sample is not None:
            self._accounts[0].claims[sample], self._accounts[1].claims[sample] = (
                self._claims(),
                self._baseline.claims,
            )

    def accounts(self) -> tuple[Account, Account]:
        memory, baseline = self._accounts
        memory.events, baseline.events = list(self._events.values()), self._baseline.events
        objects = self._snapshot.after(self._changes).objects.values()
        memory.survivors = {alias: thing.id for thing in objects for alias in thing.aliases}
        return memory, baseline

    def _report_actions(self, t: float) -> None:
        for action in self._stage.actions:
            if action.id not in self._started:
                self._started.add(action.id)
                # A client names the object that it is about to pick as the graph does.
                center = self._stage.world.box(action.object).center
                nearest = min(
                    self._claims(), key=lambda claim: math.dist(claim.box.center, center), default=None
                )
                self._apply(
                    ActionStart(action.start_t, action.id, nearest.id if nearest else None, "pick and place")
                )
            if action.end_t <= t and action.id not in self._finished:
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
