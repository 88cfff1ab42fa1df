"""Moves, identity through them, and their causes."""

import numpy as np
import pytest

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import ActionOutcome, ActionStart, Detection, Frame, Robot
from tests.support.studio import Studio, looking


def two_blocks(fps=10):
    studio = Studio(fps=fps)
    studio.put("red block", 0, 0.1)
    studio.put("blue block", 0.1, -0.15)
    studio.play()
    return studio


@pytest.mark.parametrize("fps", [2, 10, 30])
@pytest.mark.parametrize("offset", [(0, -0.025, 0), (-0.03, 0, 0), (-0.1, -0.2, 0)])
def test_a_slide_of_any_length_is_one_move(fps, offset):
    studio = two_blocks(fps)
    before = studio.the("red block")
    studio.slide({"red block": offset}, 1.5)
    studio.play(2)
    assert studio.changes() == [("moved", "red block", "external")]
    (moved,), after = studio.events("moved"), studio.the("red block")
    assert moved.origin == pytest.approx((0, 0.1, 0.02), abs=0.006)
    assert moved.position == pytest.approx(np.add((0, 0.1, 0.02), offset), abs=0.006)
    assert (after.id, after.velocity_mps, len(after.rests)) == (before.id, None, 2)
    assert studio.now.settled


def test_masks_at_two_a_second_are_enough_for_depth_at_ten():
    studio = two_blocks()
    for step in range(30):
        studio.put("red block", 0, 0.1 - 0.01 * min(step, 15))
        frame, detections = studio.shoot()
        studio.send(frame, detections if step % 5 == 0 else None)
        studio.t += 0.1
    assert studio.changes() == [("moved", "red block", "external")]


@pytest.mark.parametrize("profile", ["tabletop", "room"])
def test_a_look_alike_is_a_second_object_until_the_old_place_is_seen_empty(profile):
    studio, scale = Studio(profile), {"tabletop": 1, "room": 6}[profile]
    eye, side = np.multiply((-0.45, 0, 0.3), scale), 0.05 * scale
    here, there = np.zeros(3), np.multiply((-0.45, 0.5, 0), scale)

    def pan(start, end):
        """A pose that leapt might be of a new origin, and would be no evidence for a while."""
        for target in np.linspace(start, end, 5):
            studio.pose = looking(eye, target)
            studio.play(0.1)

    studio.pose = looking(eye)
    studio.put("red box", 0, 0, size=(side, side, side))
    studio.play(1.5)
    first = studio.the("red box").id
    pan(here, there)
    studio.play(2)
    studio.put("red box", -0.45 * scale, 0.5 * scale)
    studio.play(2)
    _, second = studio.now.objects
    between = studio.now.as_of
    pan(there, here)
    studio.play(2)
    box = studio.the("red box")
    assert (box.id, box.aliases) == (first, (second,))
    assert box.box.center[:2] == pytest.approx((-0.45 * scale, 0.5 * scale), abs=side / 4)
    assert studio.changes() == [("moved", "red box", "unobserved")]
    assert len(studio.history.at(between).now.objects) == 2


def test_twins_keep_their_ids_when_one_takes_the_place_of_the_other():
    studio = Studio()
    studio.put("red block 1", 0, 0.1)
    studio.put("red block 2", 0, -0.1)
    studio.play()
    left, right = sorted(studio.now.objects.values(), key=lambda thing: -thing.box.center[1])
    studio.slide({"red block 1": (0.12, 0, 0)})
    studio.slide({"red block 2": (0, 0.2, 0)})
    studio.play()
    assert studio.now.get(left.id).box.center[:2] == pytest.approx((0.12, 0.1), abs=0.01)
    assert studio.now.get(right.id).box.center[:2] == pytest.approx((0, 0.1), abs=0.01)
    assert len(studio.now.objects) == len(studio.events("moved")) == 2


def test_things_swapped_unseen_are_told_apart_by_colour():
    studio = two_blocks()
    red = studio.the("red block").id
    studio.t += 10
    studio.put("blue block", 0, 0.1)
    studio.put("red block", 0.1, -0.15)
    studio.play(2)
    assert studio.the("red block").id == red
    assert sorted(studio.changes()) == [("moved", name, "unobserved") for name in ("blue block", "red block")]


def test_a_flat_thing_is_missed_by_its_colour():
    studio = Studio()
    studio.put("green pad", 0, 0, size=(0.1, 0.1, 0.002))
    studio.play()
    del studio.things["green pad"]
    studio.play(4)
    assert studio.the("green pad").state == "missing"


def test_a_missing_thing_that_comes_back_is_itself():
    studio = two_blocks()
    red = studio.the("red block").id
    del studio.things["red block"]
    studio.play(3)
    studio.put("red block", -0.05, -0.05)
    studio.play(2)
    assert (studio.the("red block").id, studio.the("red block").state) == (red, "visible")
    assert [kind for kind, _, _ in studio.changes()] == ["missing", "moved"]


def test_a_small_thing_taken_from_a_table_in_a_room_is_missing():
    studio = Studio("room")
    studio.pose = looking((-1.3, 0, 1.4), (0, 0, 0.75))
    studio.put("white table", 0, 0, size=(0.8, 1.2, 0.75))
    studio.put("red cup", 0, 0.1, 0.75, size=(0.08, 0.08, 0.11))
    studio.play(2)
    assert studio.relations() == {("red cup", "on", "white table")}
    del studio.things["red cup"]
    studio.play(2)
    assert studio.changes() == [("missing", "red cup", "external")]


@pytest.mark.parametrize("fps", [2, 10])
@pytest.mark.parametrize("velocity", [(0, 0.8, 0), (-0.6, 0, 0)])
def test_a_walking_person_is_one_object_with_a_velocity(fps, velocity):
    studio = Studio("room", fps)
    studio.put("blue person", 1.2, -1.2 * bool(velocity[1]), size=(0.3, 0.5, 1.7))
    studio.slide({"blue person": np.multiply(velocity, 3)}, 3)
    assert studio.the("person").velocity_mps == pytest.approx(velocity, abs=0.15)
    assert len(studio.events("appeared")) == 1
    assert not studio.now.settled


@pytest.mark.parametrize("order", ["in time", "early", "late"])
def test_a_move_belongs_to_its_action_in_whatever_order_they_arrive(order):
    studio = two_blocks()
    reports = [ActionStart(1.0, "a1", studio.the("red block").id), ActionOutcome(2.1, "a1", "succeeded")]
    before, after = {"in time": (1, 1), "early": (2, 2), "late": (0, 0)}[order]
    for report in reports[:before]:
        studio.send(report)
    studio.slide({"red block": (0, -0.1, 0)})
    studio.play(1.5)
    then = studio.now.as_of - 0.15
    believed = studio.history.at(then).events()
    for report in reports[after:]:
        studio.send(report)
    studio.play(3)
    studio.slide({"red block": (0, 0.1, 0)})
    studio.play()
    assert [(event.cause.kind, event.cause.action) for event in studio.events("moved")] == [
        ("action", "a1"),
        ("external", None),
    ]
    assert studio.history.at(then).events() == believed
    assert not [event for event in studio.history.at(0.95).events() if event.type.startswith("action")]


def test_during_an_action_a_thing_near_its_path_is_knocked_and_a_far_one_is_not():
    studio = two_blocks()
    studio.put("green block", 0, 0.02)
    studio.play()
    studio.send(ActionStart(studio.t, "a1", studio.the("red block").id))
    studio.slide(
        {"red block": (0, -0.07, 0), "green block": (-0.06, -0.04, 0), "blue block": (0.05, -0.03, 0)}
    )
    studio.send(ActionOutcome(studio.t, "a1", "succeeded"))
    studio.play()
    causes = {name: kind for _, name, kind in studio.changes()}
    assert causes == {"red block": "action", "green block": "collision", "blue block": "external"}


def test_one_given_box_after_the_outcome_ends_the_move():
    studio = Studio()
    studio.send(Frame(0), [Detection("block", box3d=Box((0, 0, 0.02), (0.04, 0.04, 0.04)))])
    studio.send(ActionStart(1, "a1", "block"))
    studio.send(ActionOutcome(2, "a1", "succeeded"))
    studio.send(Frame(3), [Detection("block", box3d=Box((0.2, 0, 0.02), (0.04, 0.04, 0.04)))])
    assert studio.changes() == [("moved", "block", "action")]


def test_a_load_in_plain_view_is_carried_by_its_tray():
    studio = Studio()
    studio.put("white tray", 0, 0.1, size=(0.13, 0.13, 0.025), hollow=True)
    studio.put("red block", 0, 0.1, 0.004)
    studio.play(1.5)
    studio.slide({"white tray": (0, -0.2, 0), "red block": (0, -0.2, 0)})
    studio.play()
    assert studio.changes() == [("moved", "white tray", "external"), ("moved", "red block", "carried")]


@pytest.mark.parametrize("holding", [True, None])
def test_a_held_thing_follows_the_gripper_with_no_frames(holding):
    studio = two_blocks()

    def grip(position, width_m):
        held = holding and width_m < 0.05
        studio.send(Robot(studio.t, make_pose(position, (1, 0, 0, 0)), width_m, held))
        studio.t += 0.2

    for position, width_m in (((0, 0.1, 0.02), 0.08), ((0, 0.1, 0.02), 0.04), ((0, -0.05, 0.15), 0.04)):
        grip(position, width_m)
    block = studio.the("red block")
    assert (block.state, studio.now.gripper.holding) == ("held", block.id)
    assert block.box.center == pytest.approx((0, -0.05, 0.15), abs=0.006)
    grip((0, -0.05, 0.02), 0.04)
    grip((0, -0.05, 0.02), 0.08)
    studio.put("red block", 0, -0.05)
    studio.play()
    assert (studio.the("red block").state, len(studio.events("moved"))) == ("visible", 1)


def test_twins_that_swap_keep_their_ids_though_one_goes_undetected_on_the_way():
    studio = Studio(fps=2)
    studio.put("red block 1", 0, 0.08)
    studio.put("red block 2", 0, -0.08)
    studio.play(2)
    left, right = sorted(studio.now.objects.values(), key=lambda thing: -thing.box.center[1])
    studio.put("red block 1", 0.05, 0.01)
    studio.put("red block 2", -0.05, -0.01)
    studio.play(0.5, detect=lambda detections: detections[:1])
    studio.put("red block 1", 0, -0.08)
    studio.put("red block 2", 0, 0.08)
    studio.play(3)
    assert [studio.now.get(twin.id).box.center[1] for twin in (left, right)] == pytest.approx(
        [-0.08, 0.08], abs=0.01
    )


@pytest.mark.parametrize("undetected_s", [0.1, 0.3])
def test_a_block_pushed_away_by_another_that_takes_its_place_keeps_its_id(undetected_s):
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.put("blue block", 0, 0.06)
    studio.play()
    red = studio.the("red block").id
    studio.put("blue block", 0, 0.003)
    studio.put("red block", 0.01, -0.06)
    studio.play(undetected_s, detect=lambda detections: detections[:1])
    studio.play(4)
    assert studio.the("red block").id == red
    assert studio.the("red block").box.center[:2] == pytest.approx((0.01, -0.06), abs=0.01)
    assert not studio.events("missing")


def test_a_grasp_reported_after_the_lift_does_not_take_the_mat_below():
    studio = Studio()
    studio.put("green mat", 0, 0, size=(0.14, 0.14, 0.004))
    studio.put("red block", 0, 0, 0.004)
    studio.play()
    studio.send(Robot(studio.t, make_pose((0, 0, 0.09), (1, 0, 0, 0)), 0.04, True))
    assert studio.the("green mat").state == "visible"


def test_a_glimpse_of_its_side_does_not_sink_a_block_into_the_one_below():
    studio = Studio(fps=2)
    studio.put("blue block", 0, 0)
    studio.put("red block", 0, -0.015, 0.04)
    studio.play(2)
    studio.put("red block", 0, 0.005, 0.04)
    studio.play(0.5)
    studio.put("green beam", -0.012, 0.005, 0.08, size=(0.06, 0.16, 0.025))
    studio.play(3)
    assert studio.the("red block").box.center == pytest.approx((0, 0.005, 0.06), abs=0.008)
