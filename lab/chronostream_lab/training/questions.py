"""Questions that the memory answers at one prefix, about things that the prefix's frames show."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from chronostream_client.session import Session
from chronostream_client.wire.graph import Graph, Object
from chronostream_lab.training.episode import Kind, Target
from chronostream_memory.geometry.colors import color_name

CLEAR_OF_AXIS_DEG = 15.0
CLEAR_RATIO = 1.3
CLEAR_TURN_DEG = (15.0, 165.0)
"""Margins, within which the memory's own error could change the answer."""
LEAST_M = 0.02
TRIES = 3
"""Of each wording, before the next is tried."""


class Question(NamedTuple):
    text: str
    answer: Target
    options: tuple[str, ...] = ()


class _Unfit(Exception):
    """The memory cannot tell, or the answer is too close to call."""


@dataclass
class Prefix:
    session: Session
    origin: float
    shown: Sequence[tuple[float, Graph]]
    """The `t` of each frame in the prompt, and the memory then."""
    turn_ends: Sequence[float]
    rng: random.Random

    @property
    def t(self) -> float:
        return self.shown[-1][0]

    def seconds(self, t: float) -> float:
        return round(t - self.origin, 2)

    def ask(self, op: str, **arguments: Any) -> Any:
        answer = self.session.query(op, at=self.t, **arguments)
        if answer.status != "answered":
            raise _Unfit
        return answer.value

    @cached_property
    def things(self) -> list[Object]:
        return [thing for thing in self.shown[-1][1].objects if thing.state != "missing"]

    def has_shown(self, thing: Object) -> bool:
        """Whether a frame in the prompt has it where it now is."""
        reach_m = max(thing.box.size) / 2
        return any(
            then.id in (thing.id, *thing.aliases)
            and then.state == "visible"
            and math.dist(then.box.center, thing.box.center) <= reach_m
            for _, graph in self.shown
            for then in graph.objects
        )

    @cached_property
    def _captions(self) -> dict[str, str]:
        """By id, for the things that a label, or a colour and a label, tell from all others."""
        labels = Counter(thing.label for thing in self.things)
        captions = {
            thing.id: f"the {thing.label if labels[thing.label] == 1 else _colored(thing)}"
            for thing in self.things
        }
        uses = Counter(captions.values())
        return {
            thing.id: captions[thing.id]
            for thing in self.things
            if uses[captions[thing.id]] == 1 and self.has_shown(thing)
        }

    def pick(self, count: int | None = None) -> list[tuple[str, str]]:
        """Ids and captions, in a random order. By default, all."""
        _require(len(self._captions) >= (count or 0))
        return self.rng.sample(list(self._captions.items()), count or len(self._captions))

    def is_visible(self, id: str) -> bool:
        return any(thing.id == id and thing.state == "visible" for thing in self.things)

    def earlier(self) -> float:
        """The `t` of an earlier frame in the prompt."""
        _require(len(self.shown) > 1)
        return self.rng.choice(self.shown[:-1])[0]

    def seen(self, id: str, which: str) -> float:
        t: float = self.ask("when", objects=[id], which=which, since=self.origin)
        return t

    def choice(self, text: str, options: Sequence[str], right: str) -> Question:
        mixed = tuple(self.rng.sample(options, len(options)))
        return Question(text, Target(option=mixed.index(right)), mixed)


def draw(prefix: Prefix, kinds: Sequence[Kind]) -> Question | None:
    """A question of the first of these kinds that has one."""
    for kind in kinds:
        for writer in prefix.rng.sample(WRITERS[kind], len(WRITERS[kind])):
            for _ in range(TRIES):
                try:
                    return writer(prefix)
                except _Unfit:
                    continue
    return None


def _require(condition: object) -> None:
    if not condition:
        raise _Unfit


def _colored(thing: Object) -> str:
    color = color_name(thing.rgb) if thing.rgb else ""
    return thing.label if color in thing.label else f"{color} {thing.label}"


def _metres(value: float) -> Target:
    _require(value >= LEAST_M)
    return Target(number=round(value, 2), unit="m")


def _signed(clockwise_deg: float) -> float:
    return (clockwise_deg + 180) % 360 - 180


def _turned(prefix: Prefix) -> tuple[float, float]:
    """Since when, and by how many degrees clockwise. Near half a circle the sign is in doubt."""
    since = prefix.earlier()
    angle_deg = _signed(prefix.ask("travel", since=since, measure="turn", sense="clockwise"))
    _require(CLEAR_TURN_DEG[0] <= abs(angle_deg) <= CLEAR_TURN_DEG[1])
    return prefix.seconds(since), angle_deg


def quadrant(prefix: Prefix) -> Question:
    [(id, thing)] = prefix.pick(1)
    bearing_deg = prefix.ask("direction", object=id, form="degrees") % 360
    _require(CLEAR_OF_AXIS_DEG <= bearing_deg % 90 <= 90 - CLEAR_OF_AXIS_DEG)
    sectors = ("front-right", "back-right", "back-left", "front-left")
    return prefix.choice(f"In which direction is {thing} from me?", sectors, sectors[int(bearing_deg // 90)])


def nearer(prefix: Prefix) -> Question:
    gaps_m = {thing: prefix.ask("distance", object=id) for id, thing in prefix.pick(2)}
    near, far = sorted(gaps_m, key=gaps_m.__getitem__)
    _require(gaps_m[far] > CLEAR_RATIO * gaps_m[near])
    return prefix.choice("Which is nearer to me?", (near, far), near)


def in_view(prefix: Prefix) -> Question:
    """Only where yes and no are both on offer, since it would otherwise mostly be yes."""
    by_answer = {prefix.is_visible(id): thing for id, thing in prefix.pick()}
    _require(len(by_answer) == 2)
    yes = prefix.rng.random() < 0.5
    return Question(f"Is {by_answer[yes]} in view now?", Target(yes=yes))


def turn_sense(prefix: Prefix) -> Question:
    since_s, angle_deg = _turned(prefix)
    text = f"Which way do I now face, compared with {since_s:.2f} s?"
    return prefix.choice(
        text, ("further left", "further right"), f"further {'right' if angle_deg > 0 else 'left'}"
    )


def distance(prefix: Prefix) -> Question:
    [(id, thing)] = prefix.pick(1)
    return Question(f"How far is {thing} from me?", _metres(prefix.ask("distance", object=id)))


def gap(prefix: Prefix) -> Question:
    (id, thing), (other_id, other) = prefix.pick(2)
    return Question(
        f"How far is {thing} from {other}?", _metres(prefix.ask("distance", object=id, to=other_id))
    )


def height(prefix: Prefix) -> Question:
    [(id, thing)] = prefix.pick(1)
    return Question(f"How tall is {thing}?", _metres(prefix.ask("size", object=id, dimension="height")))


def displacement(prefix: Prefix) -> Question:
    since = prefix.earlier()
    text = f"How far am I from where I was at {prefix.seconds(since):.2f} s?"
    return Question(text, _metres(prefix.ask("travel", since=since)))


def turn_angle(prefix: Prefix) -> Question:
    since_s, angle_deg = _turned(prefix)
    text = f"How many degrees to the right do I now face, compared with {since_s:.2f} s? Left is negative."
    return Question(text, Target(number=round(angle_deg), unit="degrees"))


def first_seen(prefix: Prefix) -> Question:
    [(id, thing)] = prefix.pick(1)
    return Question(f"When did I first see {thing}?", Target(time=prefix.seconds(prefix.seen(id, "first"))))


def last_seen(prefix: Prefix) -> Question:
    [(id, thing)] = prefix.pick(1)
    _require((t := prefix.seen(id, "last")) < prefix.t)
    return Question(f"When did I last see {thing}?", Target(time=prefix.seconds(t)))


def first_turn(prefix: Prefix) -> Question:
    _require(len(prefix.turn_ends) > 1)
    [(id, thing)] = prefix.pick(1)
    t = prefix.seen(id, "first")
    turn = 1 + sum(end < t for end in prefix.turn_ends)
    return Question(f"In which turn did I first see {thing}, counting from 1?", Target(index=turn))


WRITERS: dict[Kind, tuple[Callable[[Prefix], Question], ...]] = {
    "categorical": (quadrant, nearer, in_view, turn_sense),
    "metric": (distance, gap, height, displacement, turn_angle),
    "temporal": (first_seen, last_seen, first_turn),
}
