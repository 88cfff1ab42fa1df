"""The search planner, run to the end on a table whose every box is known."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.planning.goals import Relations, Restore, Wanted
from chronostream_memory.planning.planner import Hand
from tests.support.blocks_world import Table, relations

COLORS = ("red", "green", "blue", "yellow", "purple")
LEANING = Box((0.0, 0.0, 0.04), (0.12, 0.04, 0.01), (0.0, math.sin(0.3), 0.0, math.cos(0.3)))


def loose(*colors, hand=None):
    table = Table(hand)
    for index, color in enumerate(colors):
        table.add(f"{color} block", 0.12 * (index % 2), 0.13 * index - 0.26, yaw=0.4 * index)
    return table


def test_builds_a_tower_from_the_bottom_up_whatever_the_order_of_the_relations():
    table = loose("red", "green", "blue")
    verdict, moves = table.begin(
        relations(("blue block", "on", "green block"), ("green block", "on", "red block"))
    ).run()
    assert (verdict.status, moves) == ("done", [("green block", "on"), ("blue block", "on")])
    assert table.is_tower("red", "green", "blue")


def test_solves_the_sussman_anomaly_in_three_moves():
    table = Table().tower(0, 0, "red", "blue").add("green block", 0, 0.2)
    verdict, moves = table.begin(
        relations(("red block", "on", "green block"), ("green block", "on", "blue block"))
    ).run()
    assert (verdict.status, len(moves)) == ("done", 3)
    assert table.is_tower("blue", "green", "red")


@settings(max_examples=6)
@given(st.permutations(COLORS), st.permutations(COLORS), st.integers(1, 4), st.floats(0, 3))
def test_any_two_towers_become_any_one_in_at_most_two_moves_a_block(start, goal, split, yaw):
    table = Table().tower(0, -0.1, *start[:split], yaw=yaw).tower(0.05, 0.1, *start[split:])
    verdict, moves = table.begin(f"stack {', '.join(goal)}").run()
    assert verdict.status == "done" and len(moves) <= 2 * len(COLORS)
    assert table.is_tower(*goal)


def test_placement_errors_do_not_add_up_along_a_tower():
    table = loose(*COLORS)
    table.begin("stack red, green, blue, yellow and purple").run(error_m=(0.004, 0.0))
    base, top = table["red block"].box.center, table["purple block"].box.center
    assert math.dist(base[:2], top[:2]) == pytest.approx(0.004, abs=5e-4)


def test_hides_the_bottom_block_and_puts_everything_back():
    table = Table().tower(0, 0, "blue", "green", "red", yaw=0.3).add("orange box", 0.1, 0.25, 1.0)
    before = {id: thing.box.center for id, thing in table.things.items()}
    verdict, moves = table.begin("hide the bottom block under the box, then put everything back").run()
    assert verdict.status == "done"
    assert moves == [
        *[("red block", "aside"), ("green block", "aside"), ("orange box", "covers")],
        *[("orange box", "at"), ("green block", "on"), ("red block", "on")],
    ]
    assert all(math.dist(table[id].box.center, center) < 1e-3 for id, center in before.items())


def test_takes_the_top_block_down_to_cover_it():
    table = Table().tower(0, 0, "green", "red").add("orange box", 0.1, 0.25)
    _, moves = table.begin(relations(("box", "covers", "red block"))).run()
    assert moves == [("red block", "aside"), ("orange box", "covers")]


def test_uncovers_a_hidden_block_to_use_it():
    table = Table().add("red block").add("orange box").add("green block", 0, 0.2)
    _, moves = table.begin("put the red block on the green block").run()
    assert moves == [("orange box", "aside"), ("red block", "on")]


def test_leaves_room_in_a_tray_for_the_blocks_to_come():
    table = loose("red", "green", "blue").add("yellow tray", -0.2, 0, 0.5)
    verdict, moves = table.begin("put the red and green blocks in the tray").run()
    assert (verdict.status, len(moves)) == ("done", 2)
    assert table.stands_on("red block", "yellow tray") and table.stands_on("green block", "yellow tray")


def test_shifts_a_block_within_its_tray_to_make_room():
    table = loose("red").add("yellow tray", -0.2, 0).add("green block", on="yellow tray")
    verdict, _ = table.begin("put the blocks in the tray").run()
    assert verdict.status == "done"
    assert table.stands_on("red block", "yellow tray") and table.stands_on("green block", "yellow tray")


def test_drops_into_a_container_too_narrow_for_the_open_fingers():
    table = loose("red").add("blue tray", -0.2, 0, size=(0.07, 0.07, 0.05))
    assert table.begin("put the block in the tray").run()[0].status == "done"
    assert table.stands_on("red block", "blue tray")


def test_brings_a_bridges_piers_together_first():
    table = Table().add("red block", 0, -0.2).add("blue block", 0.05, 0.2).add("orange beam", -0.2, 0, 0.3)
    verdict, moves = table.begin(relations(("beam", "on", "red block"), ("beam", "on", "blue block"))).run()
    assert (verdict.status, moves) == ("done", [("blue block", "beside"), ("orange beam", "on")])
    beam = table["orange beam"].box
    assert all(abs(beam.local(table[pier].box.center)[0]) < 0.08 for pier in ("red block", "blue block"))
    assert all(abs(beam.local(table[pier].box.center)[1]) < 1e-6 for pier in ("red block", "blue block"))


@pytest.mark.parametrize(
    ("side", "way"),
    [("left_of", (0, 1)), ("right_of", (0, -1)), ("in_front_of", (-1, 0)), ("behind", (1, 0))],
)
def test_sides_are_as_seen_looking_along_x_where_there_is_no_camera(side, way):
    table = Table().add("green block").add("red block", *np.multiply(way, -0.2))
    assert table.begin(relations(("red block", side, "green block"))).run()[0].status == "done"
    x, y, _ = table["red block"].box.center
    assert np.dot((x, y), way) == pytest.approx(math.hypot(x, y)) and 0.05 < math.hypot(x, y) < 0.1


def test_two_sides_that_say_the_same_need_one_move():
    table = Table().add("green block").add("red block", 0, -0.2)
    goal = relations(("red block", "left_of", "green block"), ("green block", "right_of", "red block"))
    verdict, moves = table.begin(goal).run()
    assert (verdict.status, len(moves)) == ("done", 1)


def test_swaps_two_blocks_by_way_of_a_free_place():
    table = Table().add("red block", 0, 0.1).add("green block", 0, -0.1)
    verdict, moves = table.begin("swap the red and green blocks").run()
    assert (verdict.status, len(moves)) == ("done", 3)
    assert table["red block"].box.center == pytest.approx((0, -0.1, 0.02))


def test_moves_a_neighbour_that_keeps_the_fingers_from_closing():
    table = (
        Table().add("orange beam").add("red block", 0, 0.045).add("green pad", 0.3, 0, size=(0.2, 0.2, 0.004))
    )
    table.add("blue block", 0.045, 0.045).add("yellow block", -0.045, -0.045)
    verdict, moves = table.begin("put the beam on the pad").run()
    assert verdict.status == "done" and moves[-1] == ("orange beam", "on") and len(moves) > 1


def test_takes_a_block_out_before_building_a_tower_that_would_shut_it_in():
    wide_palm = Hand(palm_width_m=0.2, palm_thickness_m=0.1)
    table = Table(wide_palm).add("red block").add("yellow block", 0.062, 0)
    table.add("green block", 0, 0.25).add("blue block", 0, -0.25)
    verdict, moves = table.begin("stack red, green, blue and yellow").run()
    assert verdict.status == "done" and table.is_tower("red", "green", "blue", "yellow")
    assert moves.count(("green block", "on")) == 1


def test_restores_a_place_and_a_heading():
    table = Table().add("orange beam", 0, 0, 0.2).add("red block", 0.2, 0.2)
    table.look()
    table.add("orange beam", 0, 0, 1.2).add("red block", 0.21, 0.2)
    verdict, moves = table.begin(Restore(1.0)).run()
    assert (verdict.status, moves) == ("done", [("orange beam", "at")])
    assert math.remainder(table["orange beam"].box.yaw_rad - 0.2, math.pi) == pytest.approx(0, abs=1e-6)


def test_an_error_in_a_thin_pads_height_is_no_move():
    table = Table().add("pink pad", z=0.005)
    table.look()
    assert table.add("pink pad").begin(Restore(1.0)).run()[0].status == "done"


def test_every_waypoint_stays_in_the_workspace():
    least, greatest = (-0.05, -0.15, 0.0), (0.12, 0.15, 0.16)
    table = Table(Hand(workspace=(least, greatest))).tower(0, 0, "red", "green", "blue")
    table.begin("stack blue, green and red")
    while (action := table.next()) is table.task.open:
        points = np.array([way.position for way in action.move.waypoints])
        assert (points >= np.array(least) - 1e-6).all() and (points <= np.array(greatest) + 1e-6).all()
        table.carry_out(action)
        table.finish()
        table.look()
    assert table.is_tower("blue", "green", "red")


@pytest.mark.parametrize(
    ("change", "goal", "why"),
    [
        ({"observed": 0.1}, "put the red block on the green block", "only an estimate"),
        ({"box": LEANING}, "put the green block on the red block", "would slide off"),
    ],
)
def test_no_move_rests_on_a_shape_that_is_estimated_or_tilted(change, goal, why):
    table = Table().add("red block").add("green block", 0.2)
    table.things["red-block"] = replace(table["red block"], **change)
    reply = table.begin(goal).next()
    assert reply.status == "blocked"
    assert why in reply.reason


def test_goes_round_what_is_too_tall_to_go_over():
    table = Table(Hand(workspace=((-0.4, -0.4, 0), (0.4, 0.4, 0.2))))
    table.add("red block", 0, -0.25).add("green block", 0, 0.25).add("tall box", size=(0.1, 0.1, 0.4))
    assert table.begin("put red on green").run()[0].status == "done"


@pytest.mark.parametrize(
    ("goal", "why"),
    [
        (
            relations(("green block", "on", "tray"), ("cube", "on", "pad")),
            "too wide for the gripper: 13.0 cm",
        ),
        (relations(("green block", "on", "pad"), ("red block", "covers", "box")), "too small to cover"),
        (relations(("green block", "inside", "box")), "no opening"),
        (relations(("green block", "on", "ball")), "rolls"),
        (Relations((Wanted("at", "green block", position=(0.1, 0.1, 0.3)),)), "nothing would hold"),
        (Relations((Wanted("at", "green block", position=(2.0, 0.1, 0.02)),)), "beyond the table"),
        (relations(("pink block", "on", "pad")), 'Nothing called "pink block" has been seen'),
        (relations(("block", "on", "pad")), "ambiguous"),
    ],
)
def test_a_goal_that_cannot_be_met_is_blocked_before_anything_is_moved(goal, why):
    table = Table().tower(0, 0, "red", "green").add("blue tray", 0.2, 0.2).add("gray pad", -0.2, 0.2)
    table.add("orange box", 0.2, -0.2).add("yellow ball", -0.2, -0.2)
    table.add("white cube", 0.3, 0, size=(0.13, 0.13, 0.13))
    verdict, moves = table.begin(goal).run()
    assert (verdict.status, moves) == ("blocked", []) and why.lower() in verdict.reason.lower()


def test_two_blocks_wanted_on_one_small_block_do_not_chase_each_other():
    table = loose("red", "green", "blue")
    verdict, moves = table.begin(
        relations(("red block", "on", "blue block"), ("green block", "on", "blue block"))
    ).run()
    assert verdict.status == "blocked" and "taken by the red block" in verdict.reason and len(moves) == 1


@pytest.mark.parametrize("proves_a_tray", [True, False])
def test_a_thing_too_hidden_to_name_is_filled_only_once_it_shows_an_opening(proves_a_tray):
    table = Table().tower(0, 0, "red", "blue").add("blue tray", 0.2, 0.2)
    table.add("red object", 0.2, -0.2, size=(0.13, 0.03, 0.022))
    table.begin("put each block in the tray of its colour")
    table.carry_out(table.next())
    table.finish()
    if proves_a_tray:
        table.add("red tray", 0.2, -0.2, id="red-object")
    table.look()
    verdict, moves = table.run()
    expected = ("done", [("red block", "inside")]) if proves_a_tray else ("blocked", [])
    assert (verdict.status, moves) == expected
