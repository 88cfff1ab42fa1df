"""Storeys, stairs, ramps and named rooms."""

import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose, yaw_quaternion
from chronostream_memory.graph.inputs import Correction
from chronostream_memory.mapping import columns
from chronostream_memory.questions.map_picture import NoSuchFloor, map_png
from tests.support.buildings import Visit, block, flight, floor, look_around, ramp, walk, walls

UP_M = 16 * 0.175
STAIRS_END_M = 1.5 + 15 * 0.27


def standing_at(x, y, z=0.0):
    return {"position": [x, y, z + 1.4], "forward": [1, 0, 0]}


def two_storeys():
    """One room below, with a stair along y = 0 and no rail. Above, a wall parts two rooms at x = 3."""
    solids = [
        *walls((0, 7), (0, 5), (0, UP_M + 2.5)),
        floor((0, 7), (0, 5)),
        *flight(1.5, (0, 1), 16),
        floor((0, 7), (1, 5), UP_M),
        floor((STAIRS_END_M, 7), (0, 1), UP_M),
        block((3, 3.1), (1, 3.8), (UP_M, UP_M + 2.5)),
        block((3, 3.1), (4.7, 5), (UP_M, UP_M + 2.5)),
        block((0, 3), (1, 1.1), (UP_M, UP_M + 2.5)),
    ]
    things = [
        ("table", block((0.3, 1.3), (1.6, 2.6), (0, 0.75))),
        ("chair", block((6.3, 6.8), (4.3, 4.8), (0, 0.9))),
        ("bed", block((0.1, 1.5), (1.2, 3.2), (UP_M, UP_M + 0.5))),
        ("chair", block((4.2, 4.7), (4.4, 4.9), (UP_M, UP_M + 0.9))),
        ("keys", block((5.4, 5.5), (2.0, 2.1), (UP_M, UP_M + 0.03))),
    ]
    climb = (0.6, 0.5, 0), (1.2, 0.5, 0), (STAIRS_END_M, 0.5, UP_M), (6.3, 0.5, UP_M)
    return Visit(solids, things).see(
        look_around(2.5, 3.5),
        walk((2, 1.3, 0), *climb, (6.2, 2.5, UP_M)),
        look_around(6.2, 2.5, UP_M),
        look_around(4.0, 3.0, UP_M),
        look_around(2.2, 4.2, UP_M),
        walk(*climb[::-1], pitch_deg=-45),
        look_around(4.5, 2.5),
    )


@pytest.fixture(scope="module")
def house():
    """It ends downstairs, under the keys."""
    return two_storeys()


def test_things_and_rooms_have_floors(house):
    assert house.ask("How many floors are there?").value == 2
    assert [house.ask(f"Which floor is the {name} on?").value for name in ("table", "bed")] == [0, 1]
    rooms = house.query("rooms").details["rooms"]
    assert [(room["floor"], room["neighbors"]) for room in rooms] == [
        (0, ["room 2"]),
        (1, ["room 1", "room 3"]),
        (1, ["room 2"]),
    ]
    assert [room["kind"] for room in rooms] == [None, None, "bedroom"]
    assert house.ask("How many rooms are upstairs?").value == 2
    assert house.ask("What is the floor area upstairs?").value == pytest.approx(7 * 4 + 1.45, rel=0.08)
    assert house.query("rooms", floor=2).status == "unknown"


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Is the table under the bed?", False),
        ("Is the bed above the table?", False),
        ("Is the bed in the same room as the table?", False),
        ("Are the keys in front of me?", False),
        ("Are the keys near me?", False),
        ("Is the bed upstairs?", True),
        ("Is the table upstairs?", False),
        ("Am I downstairs?", True),
        ("Is the bed on the floor?", True),
        ("Is the bed on the same floor as the keys?", True),
        ("How many chairs are on this floor?", 1),
        ("Which way are the keys?", "upstairs"),
    ],
)
def test_no_relation_or_bearing_crosses_a_storey(house, question, value):
    answer = house.ask(question)
    assert answer.value == value, answer.text


def test_answers_say_upstairs_and_measure_from_a_things_own_floor(house):
    assert "upstairs" in (text := house.ask("Where are the keys?").text) and "of you" not in text
    assert house.ask("Where is the upstairs chair?").value[2] > UP_M
    assert house.ask("Where is the nearest chair?").value[2] < 1
    assert "another floor" in house.ask("Which is closer, the table or the keys?").text
    assert house.value("size", object="bed", dimension="top") == pytest.approx(0.5, abs=0.06)


def test_a_route_takes_the_stairs_and_the_upper_floors_own_doorway(house):
    answer = house.ask("How do I get to the bed?")
    assert "go up the stairs" in answer.text
    way = np.array(answer.details["waypoints"])
    climbing = way[(way[:, 2] > 0.3) & (way[:, 2] < UP_M - 0.3)]
    assert len(climbing) and (climbing[:, 1] < 0.9).all()
    upstairs = way[way[:, 2] > UP_M - 0.1]
    assert 3.9 < np.interp(3.05, upstairs[::-1, 0], upstairs[::-1, 1]) < 4.6
    down = house.query("route", to="table", observer=standing_at(4, 2, UP_M))
    assert "go down the stairs" in down.text
    assert np.array(down.details["waypoints"])[:, 0].max() > STAIRS_END_M - 0.3, "not over the open edge"


def test_upstairs_and_the_stairs_are_places(house):
    x, _, z = house.ask("Take me upstairs").details["waypoints"][-1]
    assert (x, z) == pytest.approx((STAIRS_END_M, UP_M), abs=0.35)
    assert house.ask("Where are the stairs?").value == pytest.approx([1.5, 0.5, 0], abs=0.4)


def test_a_step_free_route_refuses_the_stairs(house):
    answer = house.ask("How do I get to the bed without using the stairs?")
    assert (answer.status, "has stairs" in answer.text) == ("unknown", True)
    assert house.query("route", to="table", step_free=True).details["stairs"] is False


def test_each_floor_has_its_own_picture(house):
    past = house.history.at()
    assert map_png(past) == map_png(past, 0) != map_png(past, 1)
    with pytest.raises(NoSuchFloor, match="0 to 1"):
        map_png(past, 2)


def test_with_no_stairs_seen_there_is_no_route_between_floors():
    solids = [*walls((0, 5), (0, 5), (0, 5.5)), floor((0, 5), (0, 5)), floor((0, 5), (0, 5), 3)]
    visit = Visit(solids, [("chair", block((1, 1.5), (1, 1.5), (0, 0.9)))]).see(look_around(3, 3))
    assert visit.ask("Is the chair upstairs?").status == "unknown"
    visit.see(walk((3, 3, 0), (3.01, 3, 3)), look_around(3, 3, 3))
    assert visit.ask("How do I get to the chair?").status == "unknown"


@pytest.mark.parametrize(("rise_m", "run_m", "floors"), [(0.75, 9, 1), (-0.75, 9, 1), (2.6, 21, 2)])
def test_a_ramp_is_floor(rise_m, run_m, floors):
    end = 3 + run_m
    solids = [
        *walls((0, end + 3), (0, 2), (-1, 6)),
        floor((0, 3), (0, 2)),
        ramp((3, end), (0, 2), (0, rise_m)),
        floor((end, end + 3), (0, 2), rise_m),
    ]
    visit = Visit(solids, [("bin", block((2, 2.3), (0.1, 0.4), (0, 0.5)))])
    visit.see(walk((0.3, 1, 0), (3, 1, 0), (end, 1, rise_m), (end + 1, 1, rise_m), step_m=1))
    answer = visit.query("route", to="bin", step_free=True, answer="length")
    assert answer.value == pytest.approx(end + 1 - 2.3, abs=0.4), answer.text
    assert f"{'down' if rise_m > 0 else 'up'} the slope" in answer.text
    assert visit.value("floors") == floors


def test_steps_to_a_raised_floor_are_climbed_and_a_low_box_is_not():
    solids = [
        *walls((0, 9), (0, 3)),
        floor((0, 9), (0, 3)),
        block((2.5, 3.3), (0, 2.1), (0, 0.2)),
        *flight(5, (0, 3), 3),
        block((5.54, 9), (0, 3), (0, 0.525)),
    ]
    visit = Visit(solids).see(walk((0.3, 2.5, 0), (4.7, 2.5, 0), (6, 2.5, 0.525)), look_around(7, 1.5, 0.525))
    visit.see(look_around(4.2, 1), look_around(1, 1))
    answer = visit.query("route", to=[8, 1, 0.6])
    assert "go up the stairs" in answer.text
    way = np.array(answer.details["waypoints"])
    assert np.interp(2.9, way[:, 0], way[:, 1]) > 2.2
    assert visit.value("floors") == 1


@pytest.mark.parametrize("most_cells", [columns.MAX_CELLS, 2**15])
def test_a_long_aisle_is_measured_whole_at_any_resolution(monkeypatch, most_cells):
    monkeypatch.setattr(columns, "MAX_CELLS", most_cells)
    aisle = Visit([*walls((-1, 100), (0, 3)), floor((-1, 100), (0, 3))])
    aisle.see(look_around(1, 1.5), walk((1, 1.5, 0), (98, 1.5, 0), step_m=2.4))
    assert aisle.value("area") == pytest.approx(303, rel=0.05)
    assert aisle.value("route", to=[0, 1.5, 0], answer="length") == pytest.approx(98, abs=0.5)


def test_a_declared_glass_wall_stops_a_route_and_what_is_behind_it_is_no_room_of_ours():
    visit = Visit(
        [*walls((0, 7), (0, 4)), floor((0, 7), (0, 4))], [("bin", block((5, 5.3), (2, 2.3), (0, 0.5)))]
    )
    visit.things.append(("glass wall", block((3.5, 3.53), (0, 4), (0, 2.4))))
    visit.see(look_around(1.5, 2), look_around(2.5, 1))
    assert visit.query("route", to="bin").status == "unknown"
    rooms = visit.query("rooms")
    assert (rooms.value, "no way in" in rooms.text) == (1, True)


def open_plan():
    things = [
        ("refrigerator", block((0, 0.7), (0, 0.7), (0, 1.2))),
        ("oven", block((1, 1.6), (0, 0.6), (0, 0.9))),
        ("couch", block((8, 8.9), (2, 4), (0, 0.8))),
    ]
    visit = Visit([*walls((0, 9), (0, 5)), floor((0, 9), (0, 5))], things)
    return visit.see(look_around(2, 2), look_around(4.5, 3), look_around(7, 2))


def arrival(visit, question):
    answer = visit.ask(question)
    assert answer.status == "answered", answer.text
    return answer.details["waypoints"][-1][:2]


def test_the_kitchen_of_an_open_plan_is_a_part_of_it():
    visit = open_plan()
    assert visit.value("rooms") == 1
    assert arrival(visit, "Take me to the kitchen") == pytest.approx([0.8, 0.5], abs=0.8)
    assert [visit.ask(f"Is the {name} in the kitchen?").value for name in ("oven", "couch")] == [True, False]
    assert visit.ask("Is the oven in the same room as the couch?").value is True
    assert "living room part" in visit.ask("Which room am I in?").text


def test_a_user_names_the_place_where_they_stand_and_the_name_outlasts_a_correction():
    visit = open_plan().see(look_around(4.5, 4))
    assert visit.ask("Take me to the reading nook").status == "unknown"
    visit.name("here", "the reading nook")
    visit.see(look_around(7, 2))
    assert arrival(visit, "Take me to the reading nook") == pytest.approx([4.5, 4], abs=0.2)
    visit.apply(Correction(visit.t, make_pose((10, 0, 0), yaw_quaternion(0.0))))
    assert arrival(visit, "Take me to the reading nook") == pytest.approx([14.5, 4], abs=0.2)


def test_a_room_is_named_by_its_id_and_the_latest_name_holds():
    house = two_storeys()
    house.name("room 3", "nursery")
    assert house.ask("Is the bed in the nursery?").value is True
    assert "the nursery (room 3)" in house.ask("Which room is the bed in?").text
    house.t += 1
    house.name("room 3", "Anna's room")
    assert "go up the stairs" in house.ask("Take me to Anna's room").text
    assert house.ask("Take me to the nursery").status == "unknown"


def test_a_room_cannot_be_named_before_anything_is_mapped():
    visit = Visit([])
    visit.name("here", "kitchen")
    (notice,) = visit.history.at().now.notices
    assert "no room is mapped yet" in notice.message
