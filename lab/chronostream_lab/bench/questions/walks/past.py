"""Level 2: what has happened."""

import math

import numpy as np

from chronostream_lab.bench.memory.story import runs
from chronostream_lab.bench.questions.walks import ost
from chronostream_lab.bench.questions.walks.moment import SURE_FRAMES, Moment, need
from chronostream_lab.bench.questions.walks.question import (
    Asker,
    Question,
    between,
    choice,
    estimate,
    exactly,
    is_right,
    place,
    yes_or_no,
)

TIME_TOLERANCE_S = 1.0


def _where_now(now: Moment) -> Question:
    thing = now.one_of(now.named)
    name = now.caption(thing)
    return place(
        now.say(f"Where is the {name}?", f"find my {name}", f"where's the {name} now"), now.box(thing)
    )


def _where_last_seen(now: Moment) -> Question:
    thing = now.one_of(now.named_out_of_sight)
    return place(f"Where did I last see the {now.caption(thing)}?", now.box(thing))


def _sighting(now: Moment) -> Question:
    """Any time from the outermost glimpse to the outermost proper look is right."""
    thing, (word, end) = now.one_of(now.named), now.one_of([("first", 0), ("last", -1)])
    sight, samples = now.tour.sight, now.tour.witness.samples
    times = [
        samples[np.flatnonzero(flags[: now.frame + 1, thing])[end]].t
        for flags in (sight.glimpsed, sight.clear)
    ]
    need(max(times) - min(times) <= 3)
    text = f"When did I {word} see the {now.caption(thing)}?"
    return between(text, min(times) - TIME_TOLERANCE_S, max(times) + TIME_TOLERANCE_S)


def _count(now: Moment) -> Question:
    label, count = ost.count_so_far(now)
    plural = {"bookshelf": "bookshelves", "box": "boxes", "couch": "couches"}.get(label, f"{label}s")
    return exactly(now.say(f"How many {plural} are there?", f"count the {plural}"), count)


def _seen_together(now: Moment) -> Question:
    pair, sight, truth = now.some_of(now.named, 2), now.tour.sight, bool(now.rng.random() < 0.5)
    both = (sight.clear if truth else sight.glimpsed)[: now.frame + 1, pair].all(axis=1)
    need(both.sum() >= SURE_FRAMES if truth else not both.any())
    first, second = map(now.caption, pair)
    return yes_or_no(f"Have I ever seen the {first} and the {second} at the same time?", truth)


def _moved_thing(now: Moment) -> int:
    """The stool, once it has been well seen at both of its places and the first has been seen empty."""
    tour = now.tour
    need(now.turn == tour.turns)
    stool, before = now.index(tour.moved.id), Moment(tour, f"turn {tour.still_turns}")
    old_place = before.sample.postures[stool]
    exposed = (tour.witness.exposure(old_place, tour.witness.samples[frame]) for frame in now.frames_of_turn)
    sightings = tour.sight.clear[: before.frame, stool], tour.sight.clear[now.frames_of_turn, stool]
    need(
        min(*(int(flags.sum()) for flags in sightings), sum(e.in_open_view for e in exposed))
        >= 2 * SURE_FRAMES
    )
    return stool


def _what_changed(now: Moment) -> Question:
    stool = _moved_thing(now)
    options = now.some_of([now.label(thing) for thing in (stool, *now.some_of(now.named, 3))], 4)
    since = f"the end of turn {now.tour.still_turns}"
    return choice(
        now.say(f"What has moved since {since}?", f"What changed since {since}?"),
        options,
        options.index("stool"),
    )


def _whether_moved(now: Moment) -> Question:
    thing = now.one_of([_moved_thing(now), now.one_of(now.named)])
    return yes_or_no(f"Has the {now.label(thing)} been moved?", thing not in now.named)


def _why(now: Moment) -> Question:
    return exactly(f"Why did the {now.caption(_moved_thing(now))} move?", "unobserved")


def _where_before(now: Moment) -> Question:
    stool = _moved_thing(now)
    return place(f"Where was the {now.caption(stool)} before it moved?", now.turns()[0].box(stool))


def _displacement(now: Moment) -> Question:
    then = now.earlier()
    distance_m = math.dist(now.position[:2], then.position[:2])
    need(distance_m > 1)
    return estimate(f"How far am I from where I was at the end of turn {then.turn}?", distance_m)


def _turn(now: Moment) -> Question:
    then = now.earlier()
    way = "right" if is_right(now.turned_deg(then)) else "left"
    return estimate(
        f"By how many degrees have I turned {way} since the end of turn {then.turn}?",
        abs(now.turned_deg(then)),
    )


def _path_length(now: Moment) -> Question:
    then = now.earlier()
    steps_m = np.linalg.norm(np.diff(now.track(range(then.frame, now.frame + 1)), axis=0), axis=1)
    walked_m = float(steps_m[steps_m > 0.02].sum())  # The rest is the sway of someone standing.
    need(walked_m > 1)
    return estimate(f"How far have I walked since the end of turn {then.turn}?", walked_m)


def _revisit(now: Moment) -> Question:
    """Yes if the walk had been here and then 3 m away; no if it has come within 1.5 m only this once."""
    distances_m = np.linalg.norm(now.track(range(now.frame + 1)) - now.position[:2], axis=1)
    away = np.flatnonzero(distances_m > 3)
    need(len(away))
    truth = bool(distances_m[: away[-1] + 1].min() < 0.4)
    need(truth or len(runs(distances_m < 1.5)) == 1)
    return yes_or_no("Have I been here before?", truth)


ASKERS: dict[str, Asker] = {
    "where now": _where_now,
    "where last seen": _where_last_seen,
    "first and last sighting": _sighting,
    "order of appearance": ost.order_of_appearance,
    "count": _count,
    "seen together": _seen_together,
    "what changed": _what_changed,
    "whether it moved": _whether_moved,
    "why it moved": _why,
    "where it was before": _where_before,
    "displacement": _displacement,
    "turn": _turn,
    "path length": _path_length,
    "closer or farther": ost.closer_or_farther,
    "revisit": _revisit,
}
