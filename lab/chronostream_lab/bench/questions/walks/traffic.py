"""Motion: asked while a person and a cart are on the move, or while the wearer is."""

import itertools
import math

import numpy as np

from chronostream_lab.bench.questions.walks.moment import Moment, clockwise_deg, need
from chronostream_lab.bench.questions.walks.question import (
    Asker,
    Question,
    choice,
    clearly_most,
    estimate,
    yes_or_no,
)
from chronostream_lab.bench.questions.walks.tour import FPS, TRAFFIC
from chronostream_memory.geometry.arrays import Floats

STEADY_SHARE = 0.1
"""A speed is asked for only if it has varied by less than this over the last second."""


def _walkers(now: Moment, count: int) -> list[int]:
    need(now.at == TRAFFIC)
    walkers = [now.index(walker.id) for walker in now.tour.walkers]
    return now.some_of(
        [i for i in walkers if now.tour.sight.seen[now.frame - FPS : now.frame + 1, i].all()], count
    )


def _velocity_mps(now: Moment, thing: int) -> Floats:
    before = now.tour.witness.samples[now.frame - 1].postures[thing].box
    velocity_mps: Floats = FPS * np.subtract(now.box(thing).center, before.center)[:2]
    return velocity_mps


def _speed_mps(now: Moment, thing: int) -> float:
    return float(np.linalg.norm(_velocity_mps(now, thing)))


def _closing_mps(now: Moment, thing: int) -> float:
    towards = (now.position - now.box(thing).center)[:2]
    return float(_velocity_mps(now, thing) @ towards / np.linalg.norm(towards))


def _moving(now: Moment) -> Question:
    (walker,) = _walkers(now, 1)
    thing = now.one_of([walker, now.one_of([i for i in now.named if now.tour.sight.clear[now.frame, i]])])
    return yes_or_no(f"Is the {now.label(thing)} moving?", thing == walker)


def _speed(now: Moment) -> Question:
    (walker,) = _walkers(now, 1)
    return estimate(f"How fast is the {now.label(walker)} moving?", _speed_mps(now, walker))


def _faster(now: Moment) -> Question:
    pair = _walkers(now, 2)
    first, second = names = [now.label(walker) for walker in pair]
    return choice(
        f"Which is faster, the {first} or the {second}?",
        names,
        clearly_most([_speed_mps(now, i) for i in pair]),
    )


def _approach(now: Moment) -> Question:
    (walker,) = _walkers(now, 1)
    text = f"Is the {now.label(walker)} approaching or receding?"
    return choice(text, ("receding", "approaching"), _closing_mps(now, walker) > 0)


def _contact(now: Moment) -> Question:
    (walker,) = _walkers(now, 1)
    need(_closing_mps(now, walker) > 0)
    seconds = now.distance_m(walker, on_floor=True) / _closing_mps(now, walker)
    return estimate(f"How long until the {now.label(walker)} reaches me?", seconds)


def _last_second(now: Moment) -> tuple[Floats, Floats]:
    """The wearer's speed and clockwise turn rate, frame by frame."""
    poses = [sample.world_from_camera for sample in now.tour.witness.samples[now.frame - FPS : now.frame + 1]]
    need(len(poses) > FPS)
    pairs = list(itertools.pairwise(poses))
    speeds_mps = [FPS * math.dist(a[:2, 3], b[:2, 3]) for a, b in pairs]
    return np.array(speeds_mps), np.array(
        [FPS * clockwise_deg(math.atan2(a[1, 2], a[0, 2]), b[:3, 2]) for a, b in pairs]
    )


def _own_speed(now: Moment) -> Question:
    speeds_mps, _ = _last_second(now)
    need(speeds_mps[-1] > 0.3 and np.ptp(speeds_mps) < STEADY_SHARE * speeds_mps[-1])
    return estimate(now.say("How fast am I moving?", "What is my speed?"), float(speeds_mps[-1]))


def _own_turn(now: Moment) -> Question:
    _, rates_dps = _last_second(now)
    need(abs(rates_dps[-1]) > 25 and np.ptp(rates_dps) < STEADY_SHARE * abs(rates_dps[-1]))
    return choice("Am I turning left or right?", ("left", "right"), int(rates_dps[-1] > 0))


ASKERS: dict[str, Asker] = {
    "moving or still": _moving,
    "speed": _speed,
    "which is faster": _faster,
    "approaching or receding": _approach,
    "time to contact": _contact,
    "own speed": _own_speed,
    "own turning": _own_turn,
}
