import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from chronostream_lab.bench.questions.walks import Marked, figures, run
from chronostream_lab.bench.questions.walks.exam import GROUPS, OST, Item, draw_exam
from chronostream_lab.bench.questions.walks.moment import Moment, clockwise_deg
from chronostream_lab.bench.questions.walks.question import estimate, yes_or_no
from chronostream_lab.bench.questions.walks.tour import Tour
from chronostream_lab.sim.rooms import build_home, placed_box

TWO_ROOMS = 11
"""The seed of a short tour."""


def reply(value=None, choice=None):
    return SimpleNamespace(value=value, choice=choice)


@cache
def played(seed):
    tour = Tour(seed)
    list(tour.play())
    return tour


def test_two_tours_ask_every_type_and_an_abstention_earns_nothing():
    items = [*draw_exam(played(1)), *draw_exam(played(3))]
    assert len(GROUPS[OST]) == 20
    assert {(item.group, item.type) for item in items} == {(g, type) for g in GROUPS for type in GROUPS[g]}
    assert {figure.value for figure in figures([Marked(item, reply()) for item in items])} == {0}


def test_the_wearer_stays_clear_of_walls_and_furniture():
    tour = played(1)
    for frame in range(0, tour.marks[f"turn {tour.still_turns}"], 2):
        now = Moment(tour, frame)
        inside = [*tour.home.rooms, *(doorway.box for doorway in tour.home.doorways)]
        assert min(math.dist(box.nearest_to(now.position), now.position) for box in inside) < 1e-9
        assert min(now.distance_m(index, on_floor=True) for index in range(len(tour.objects))) > 0.15


@pytest.mark.parametrize("seed", range(5))
def test_furniture_stands_inside_its_room(seed):
    home = build_home(np.random.default_rng(seed), 3)
    objects = [thing for thing in home.things if thing.is_object]
    assert len(objects) > 15
    for thing in objects:
        corners = placed_box(thing).corners()
        assert home.rooms[home.room_of(thing.position)].nearest_to(corners) == pytest.approx(corners)


def test_bearings_run_clockwise():
    assert clockwise_deg(math.pi / 2, (1, 0)) == pytest.approx(90)
    assert clockwise_deg(math.pi / 2, (-1, 1)) == pytest.approx(-45)


@pytest.mark.parametrize(
    ("value", "mark"), [(10.2, 1), (9.3, 0.9), (12.5, 0.5), (15, 0), ("10 m", 0), (True, 0)]
)
def test_an_estimate_is_marked_by_osts_thresholds(value, mark):
    assert estimate("How far?", 10).mark(reply(value)) == mark


def test_osts_overall_is_the_mean_of_its_eight_groups():
    wrong = {"Agent_state-position(Judgement)", "Agent_object_spatial-direction(Judgement1)"}
    marked = [
        Marked(Item(OST, type, "turn 1", yes_or_no("?", True)), reply(choice=int(type in wrong)))
        for type in GROUPS[OST]
    ]
    assert figures(marked)[0].value == pytest.approx(100 * (1 - (1 / 2 + 1 / 6) / 8))


def test_a_walk_is_streamed_and_questioned_through_the_api(server_url):
    shares = []
    overall, *groups = run(server_url, [TWO_ROOMS], shares.append)
    assert [group.name for group in groups] == list(GROUPS)
    assert overall.samples > 150
    assert overall.value > 75
    assert shares == [1]
