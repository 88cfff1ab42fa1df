"""From a way of saying when, to a `t`; and where things were then."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Event, Keyframe, Object, Observer, TileVersion
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import calendar
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.names import bare
from chronostream_memory.language.references import Ago, Calendar, Elapsed, Moment, TurnEdge
from chronostream_memory.language.resolution.surroundings import Surroundings, kept
from chronostream_memory.language.wording import clock, listed

_TURN = re.compile(r"turn ?(\d{1,9})")
_LATE_S = 1.0
"""A time in words is rounded, so it may lie a little past the last input."""
_CLOCK_SLACK_S = 60.0
"""A time of day is given to the minute."""


@dataclass(frozen=True)
class Until:
    """A past cut short."""

    whole: Past
    t: float
    now: Snapshot

    def snapshot(self, t: float) -> Snapshot:
        return self.now if t >= self.t else self.whole.snapshot(t)

    def events(self) -> Sequence[Event]:
        return [event for event in self.whole.events() if event.t <= self.t]

    def keyframes(self) -> Sequence[Keyframe]:
        return [keyframe for keyframe in self.whole.keyframes() if keyframe.t <= self.t]

    def trail(self, camera: str) -> Sequence[Observer]:
        trail = self.whole.trail(camera)
        return trail[: bisect.bisect_right(trail, self.t, key=lambda observer: observer.t)]

    def tiles(self, versions: Sequence[TileVersion]) -> Sequence[bytes]:
        return self.whole.tiles(versions)


def resolve(around: Surroundings, moment: float | str | Elapsed | Calendar | Ago | TurnEdge) -> float:
    return kept(around.now, _time_of(around, moment))


def _time_of(around: Surroundings, moment: float | str | Elapsed | Calendar | Ago | TurnEdge) -> float:
    now, started, latest = around.now, around.started_t, around.t
    match moment:
        case str():
            return _mark(now, moment)
        case Calendar():
            return _on_the_calendar(around, moment)
        case Elapsed(written=str(written)) if (t := _time_of_day(around, written)) is not None:
            return t
        case Elapsed(elapsed_s=elapsed_s):
            if started + elapsed_s > latest + _LATE_S:
                raise unknown(f"My memory only reaches to {clock(latest - started)}.")
            return started + elapsed_s
        case Ago(ago_s=ago_s):
            if latest - ago_s < started - _LATE_S:
                raise unknown("That is before my memory starts.")
            return max(started, latest - ago_s)
        case TurnEdge():
            return _turn_edge(now, moment)
    return moment


def _on_the_calendar(around: Surroundings, moment: Calendar) -> float:
    if not calendar.is_unix(around.started_t):
        raise unknown("I can't tell days or times of day: this session's `t` is not Unix time.")
    t = calendar.resolve(moment, around.today_t, around.setting.timezone)
    if t < around.started_t - _LATE_S and moment.edge != "start":
        raise unknown(f"That is before my memory starts, {around.say_clock(around.started_t)}.")
    if t > around.t + _CLOCK_SLACK_S and moment.edge != "end":
        raise unknown(f"My memory ends before that, {around.say_clock(around.t)}.")
    return max(t, around.started_t)


def _time_of_day(around: Surroundings, written: str) -> float | None:
    """None where "17:30" can only be minutes and seconds into the session."""
    hour, *rest = (int(float(part)) for part in written.split(":"))
    if not calendar.is_unix(around.started_t) or hour > 23 or max(rest) > 59:
        return None
    hours = (hour, hour + 12) if hour < 12 and not written.startswith("0") else (hour,)
    readings = [Calendar(time=time(each, rest[0], sum(rest[1:]))) for each in hours]
    times = [calendar.resolve(each, around.t + _CLOCK_SLACK_S, around.setting.timezone) for each in readings]
    if max(times) >= around.started_t - _CLOCK_SLACK_S:
        return max(*times, around.started_t)
    if around.is_brief:
        around.cited.notes[f"I take {written} as a time into the session"] = None
        return None
    raise unknown(
        f"My memory starts {around.say_clock(around.started_t)}, and it has not been {written} since."
    )


def is_marked(now: Snapshot, moment: Moment) -> bool:
    """Whether it stands for one of the client's own marks."""
    if isinstance(moment, TurnEdge):
        ends = Turns(now).ends
        return moment.edge == "end" or _number(moment, ends) > min(ends)
    return isinstance(moment, str) and bare(moment) in map(bare, now.marks)


def _mark(now: Snapshot, name: str) -> float:
    marks = now.marks
    if name in marks:
        return marks[name]
    usual = {"start": now.started or 0.0, "now": now.as_of or 0.0}
    known = usual | {bare(mark): t for mark, t in marks.items()}
    if bare(name) not in known:
        there_are = f" The marks are {listed(map(repr, marks))}." if marks else ""
        raise unknown(f"There is no mark named {name!r} by then.{there_are}")
    return known[bare(name)]


class Turns:
    """The turns of a dialogue. What comes after the last "turn N" mark is in the next, unfinished turn."""

    def __init__(self, now: Snapshot) -> None:
        named = ((_TURN.fullmatch(bare(name)), t) for name, t in now.marks.items())
        self.ends = dict(sorted((int(found[1]), t) for found, t in named if found))
        if not self.ends:
            raise unknown('There are no turns in this session. End each with a mark such as "turn 1".')
        last = max(self.ends)
        latest = max((observer.t for observer in now.observers.values()), default=now.keyframe_t)
        if latest is not None and latest > self.ends[last]:
            self.ends[last + 1] = now.as_of or latest
        self._numbers, self._times = list(self.ends), list(self.ends.values())

    def of(self, t: float) -> int:
        return self._numbers[min(bisect.bisect_left(self._times, t), len(self._times) - 1)]


def _turn_edge(now: Snapshot, edge: TurnEdge) -> float:
    ends = Turns(now).ends
    turn = _number(edge, ends)
    if turn not in ends:
        raise unknown(f"There has been no turn {turn}.")
    if edge.edge == "end":
        return ends[turn]
    return max((t for number, t in ends.items() if number < turn), default=now.started or 0.0)


def _number(edge: TurnEdge, ends: dict[int, float]) -> int:
    return edge.turn if edge.turn > 0 else max(ends) + edge.turn


def as_known_then(then: Snapshot, thing: Object) -> Object | None:
    return next(filter(None, map(then.get, (thing.id, *thing.aliases))), None)


def box_at(past: Past, thing: Object, t: float) -> Box:
    """Where a thing was, with hindsight: what has not moved was where we now know it to be."""
    rests = thing.rests
    if t >= (past.now.as_of or 0.0) or (not rests and thing.velocity_mps is None):
        return thing.box
    t = max(t, thing.first_seen)
    for rest in rests:
        if rest.since <= t and (rest.until is None or t <= rest.until):
            return thing.box if rest.until is None else rest.box
    then = as_known_then(past.snapshot(kept(past.now, t)), thing)
    return then.box if then else rests[0].box if rests else thing.box
