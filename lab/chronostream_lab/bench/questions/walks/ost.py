"""Questions of OST-Bench's 20 types, by its generator's rules and in our own words."""

import itertools
import math

import numpy as np

from chronostream_lab.bench.questions.walks.moment import Moment, clockwise_deg, need
from chronostream_lab.bench.questions.walks.question import (
    QUADRANTS,
    Asker,
    Question,
    choice,
    clearly_least,
    clearly_most,
    estimate,
    exactly,
    is_right,
    quadrant,
    yes_or_no,
)

SENSES = ("Clockwise", "Counterclockwise")
SIDES = ("left", "right")


def _way_moved(now: Moment) -> Question:
    then = now.earlier()
    offset = now.position - then.position
    angle = math.radians(clockwise_deg(then.heading_rad, offset))
    options, share = now.one_of(
        [(("Left", "Right"), math.sin(angle)), (("Backward", "Forward"), math.cos(angle))]
    )
    need(abs(share) * math.hypot(*offset[:2]) > 1)
    ways = f"{options[0].lower()} or {options[1].lower()}"
    text = now.say(
        f"Taking the way you faced at the end of turn {then.turn} as forward, did you move {ways}?",
        f"Compared with your position at the end of the {then.turn} turn, have you moved {ways}?",
    )
    return choice(text, options, int(share > 0))


def _distance_moved(now: Moment) -> Question:
    then = now.earlier()
    distance_m = math.dist(now.position[:2], then.position[:2])
    need(distance_m > 1)
    text = now.say(
        f"How far is your current position from where you were at the end of turn {then.turn}? (in meters)",
        f"How far are you now from your position at the end of turn {then.turn}, in meters?",
    )
    return estimate(text, distance_m)


def _turn_sense(now: Moment) -> Question:
    then = now.earlier()
    text = now.say(
        f"Using your orientation at the end of turn {then.turn} as a reference, have you rotated clockwise "
        "or counterclockwise?",
        f"Since the end of turn {then.turn}, did you turn clockwise or counterclockwise?",
    )
    return choice(text, SENSES, int(not is_right(now.turned_deg(then))))


def _turn_angle(now: Moment) -> Question:
    then = now.earlier()
    sense = SENSES[not is_right(now.turned_deg(then))].lower()
    text = now.say(
        f"Using your orientation at the end of turn {then.turn} as a reference, how many degrees have you "
        f"rotated in the {sense} direction?",
        f"How many degrees {sense} have you turned since the end of turn {then.turn}?",
    )
    return estimate(text, abs(now.turned_deg(then)))


def _instances(now: Moment, label: str) -> list[int]:
    return [index for index, thing in enumerate(now.tour.objects) if thing.label == label]


def _seen_yet(now: Moment) -> Question:
    seen, glimpsed = now.surely_seen(), now.glimpsed()
    truth = bool(now.rng.random() < 0.5)
    label = now.label(now.one_of(np.flatnonzero(seen if truth else ~glimpsed).tolist()))
    need(truth or not glimpsed[_instances(now, label)].any())
    return yes_or_no(
        now.say(f"Remember, have you seen any {label}(s) so far?", f"Have you seen a {label} yet?"), truth
    )


def _first_turn(now: Moment) -> Question:
    need(now.turn > 1)
    thing = now.one_of(now.named)
    name = now.caption(thing)
    text = now.say(
        f"When did you first discover the {name} (index of the turn)?",
        f"In which turn did you first see the {name}?",
    )
    return exactly(text, now.first_turn([thing]))


def _turn_of_both(now: Moment) -> Question:
    need(now.turn > 1)
    pair = now.some_of(now.named, 2)
    turns = [then for then in now.turns() if then.glimpsed(then.frames_of_turn)[pair].all()]
    need(len(turns) == 1 and turns[0].surely_seen(turns[0].frames_of_turn)[pair].all())
    first, second = map(now.caption, pair)
    return exactly(f"In which turn did you see both the {first} and the {second}?", turns[0].turn)


def count_so_far(now: Moment) -> tuple[str, int]:
    label = now.label(now.one_of(now.well_seen))
    instances = _instances(now, label)
    count = int(now.surely_seen()[instances].sum())
    need(count == now.glimpsed()[instances].sum())
    return label, count


def _count(now: Moment) -> Question:
    label, count = count_so_far(now)
    need(count > 1)
    return exactly(f"Remember, how many {label}(s) have you seen so far?", count)


def _newcomer(now: Moment) -> Question:
    things = now.some_of(now.named, 3)
    new = [now.first_turn([thing]) == now.turn for thing in things]
    need(sum(new) == 1)
    a, b, c = names = [now.caption(thing) for thing in things]
    text = now.say(
        f'Which one was newly discovered in this turn: "{a}", "{b}" or "{c}"?',
        f"Which of these did you see for the first time in this turn: the {a}, the {b} or the {c}?",
    )
    return choice(text, names, new.index(True))


def order_of_appearance(now: Moment) -> Question:
    labels = now.some_of(sorted({now.label(index) for index in now.well_seen}), 3)
    turns = {label: now.first_turn(_instances(now, label)) for label in labels}
    need(len(set(turns.values())) == 3)
    right = tuple(sorted(labels, key=turns.__getitem__))
    orders = now.some_of(
        [right, *now.some_of([o for o in itertools.permutations(labels) if o != right], 3)], 4
    )
    text = now.say(
        f"What is the first-time appearance order of these categories: {', '.join(labels)}?",
        "In what order did you first see the {}, the {} and the {}?".format(*labels),
    )
    return choice(text, [", ".join(order) for order in orders], orders.index(right))


def _side(now: Moment) -> Question:
    thing = now.one_of(now.named_out_of_sight)
    name = now.caption(thing)
    text = now.say(f"Is the {name} to your left or right now?", f"Which side of you is the {name} on now?")
    return choice(text, SIDES, is_right(now.bearing_deg(thing)))


def _quadrant(now: Moment) -> Question:
    thing = now.one_of(now.named_out_of_sight)
    name = now.caption(thing)
    text = now.say(
        f"Which direction is the {name} to you now: front-left, front-right, rear-left or rear-right?",
        f"In which direction is the {name} from your current position?",
    )
    return choice(text, QUADRANTS, quadrant(now.bearing_deg(thing)))


def _same_side(now: Moment) -> Question:
    things = now.some_of(now.named, 3)
    sides, names = (
        [is_right(now.bearing_deg(thing)) for thing in things],
        [now.caption(thing) for thing in things],
    )
    need(len(set(sides)) == 2)
    pairs = list(itertools.combinations(range(3), 2))
    text = "Which two objects are on the same side of you now: the {}, the {} and the {}?".format(*names)
    return choice(
        text,
        [f"{names[a]} and {names[b]}" for a, b in pairs],
        [sides[a] == sides[b] for a, b in pairs].index(True),
    )


def _turn_with_both_aside(now: Moment) -> Question:
    need(now.turn > 1)
    pair, sign = now.some_of(now.named, 2), now.one_of([-1, 1])
    sines = {
        then.turn: min(sign * math.sin(math.radians(then.bearing_deg(i))) for i in pair)
        for then in now.turns()
    }
    turns = [turn for turn, sine in sines.items() if sine > -0.17]
    need(len(turns) == 1 and sines[turns[0]] > 0.17)
    first, second = map(now.caption, pair)
    text = f"At the end of which turn were the {first} and the {second} both on your {SIDES[sign > 0]}?"
    return exactly(text, turns[0])


def _bearing(now: Moment) -> Question:
    thing = now.one_of(now.named_out_of_sight)
    bearing_deg, name = now.bearing_deg(thing), now.caption(thing)
    need(30 <= abs(bearing_deg) <= 170)
    sense = SENSES[bearing_deg < 0].lower()
    text = now.say(
        f"Based on your current orientation, how many degrees {sense} is the {name} from you?",
        f"How many degrees {sense} would you have to turn to face the {name}?",
    )
    return estimate(text, abs(bearing_deg))


def _is_closer(now: Moment, then: Moment, thing: int) -> bool:
    return clearly_least([now.distance_m(thing), then.distance_m(thing)]) == 0


def closer_or_farther(now: Moment) -> Question:
    then, thing = now.earlier(), now.one_of(now.named)
    name = now.caption(thing)
    text = now.say(
        f"Compared to the end of turn {then.turn}, are you now closer to or farther from the {name}?",
        f"Is the {name} closer or farther now than at the end of turn {then.turn}?",
    )
    return choice(text, ("Farther", "Closer"), _is_closer(now, then, thing))


def _nearest_of_three(now: Moment) -> Question:
    things = now.some_of(now.named_out_of_sight, 3)
    word, pick = now.one_of(
        [("closest to", clearly_least), ("closet to", clearly_least), ("farthest from", clearly_most)]
    )
    a, b, c = names = [now.caption(thing) for thing in things]
    text = f"Which one is {word} you now: the {a}, the {b} or the {c}?"
    return choice(text, names, pick([now.distance_m(thing) for thing in things]))


def _change_for_two(now: Moment) -> Question:
    then, pair = now.earlier(), now.some_of(now.named, 2)
    first, second = map(now.caption, pair)
    words = ("farther from", "closer to")
    options = [f"{a} the {first} and {b} the {second}" for a, b in itertools.product(words, repeat=2)]
    text = f"Since turn {then.turn} ended, are you closer to or farther from the {first} and the {second}?"
    return choice(text, options, 2 * _is_closer(now, then, pair[0]) + _is_closer(now, then, pair[1]))


def _turn_of_extreme_distance(now: Moment) -> Question:
    need(now.turn > 1)
    thing, nearest = now.one_of(now.named), now.rng.random() < 0.5
    footprint = now.cloud(thing)[:, None, :2]
    by_turn = [
        np.linalg.norm(footprint - now.track(then.frames_of_turn), axis=2).min(axis=0) for then in now.turns()
    ]
    index = clearly_least([d.min() for d in by_turn]) if nearest else clearly_most([d.max() for d in by_turn])
    word = "closest to" if nearest else "farthest from"
    return exactly(f"In which turn were you {word} the {now.caption(thing)}?", index + 1)


def _distance_now(now: Moment) -> Question:
    thing = now.one_of(now.named_out_of_sight)
    distance_m, name = now.distance_m(thing, on_floor=True), now.caption(thing)
    need(distance_m >= 0.5)
    text = now.say(
        f"Please recall the {name}. What is its horizontal distance from you now (in meters)?",
        f"What is the horizontal distance between you and the {name} now, in meters?",
    )
    return estimate(text, distance_m)


ASKERS: dict[str, Asker] = {
    "Agent_state-position(Judgement)": _way_moved,
    "Agent_state-position(Estimation)": _distance_moved,
    "Agent_state-orientation(Judgement)": _turn_sense,
    "Agent_state-orientation(Estimation)": _turn_angle,
    "Agent_visible_info-existence(Judgement)": _seen_yet,
    "Agent_visible_info-existence(Temporal-loc1)": _first_turn,
    "Agent_visible_info-existence(Temporal-loc2)": _turn_of_both,
    "Agent_visible_info-quantity(Counting)": _count,
    "Agent_visible_info-diversity(Judgement)": _newcomer,
    "Agent_visible_info-order(Judgement)": order_of_appearance,
    "Agent_object_spatial-direction(Judgement1)": _side,
    "Agent_object_spatial-direction(Judgement2)": _quadrant,
    "Agent_object_spatial-direction(Judgement3)": _same_side,
    "Agent_object_spatial-direction(Temporal-loc)": _turn_with_both_aside,
    "Agent_object_spatial-direction(Estimation)": _bearing,
    "Agent_object_spatial-distance(Judgement1)": closer_or_farther,
    "Agent_object_spatial-distance(Judgement2)": _nearest_of_three,
    "Agent_object_spatial-distance(Judgement3)": _change_for_two,
    "Agent_object_spatial-distance(Temporal-loc)": _turn_of_extreme_distance,
    "Agent_object_spatial-distance(Estimation)": _distance_now,
}
