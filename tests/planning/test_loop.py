"""Turns of the loop: what is believed of an action, when to look again, and when to give up."""

import itertools
import math
import random

import pytest
from msgspec.structs import replace

from chronostream_memory.graph import codec
from chronostream_memory.graph.model import UNPERCEIVED, Notice
from chronostream_memory.planning.binding import admit
from chronostream_memory.planning.goals import GoalError, Instruction, Picture, Restore
from chronostream_memory.planning.loop import MAX_PROPOSALS
from chronostream_memory.planning.planner import Directive, Hand, Verdict
from chronostream_memory.planning.search import SearchPlanner
from chronostream_memory.planning.task import Task
from chronostream_memory.planning.verifier import Verifier
from tests.support.blocks_world import Table, relations


@pytest.fixture
def table():
    return Table().add("red block", 0, 0.1, 0.3).add("green block", 0, -0.1).begin("put red on green")


def test_done_waits_for_a_frame_after_the_outcome(table):
    table.carry_out(table.next())
    table.look()
    table.finish()
    reply = table.next()
    assert reply.status == "observe" and reply.look_at == pytest.approx((0, -0.1, 0.06))
    table.look()
    assert table.next().status == "done"


def test_an_outcomes_word_is_not_taken_either_way(table):
    table.next()
    table.finish("succeeded")
    table.look()
    table.carry_out(table.next())
    table.finish("failed")
    table.look()
    assert table.next().status == "done"
    assert [attempt.achieved for attempt in table.task.attempts] == [False, True]


def test_done_is_never_said_of_something_moved_and_not_seen_since(table):
    table.carry_out(table.next())
    table.finish()
    for _ in range(20):
        table.look(unseen=["red-block"])
        assert "The red block has not been seen" in table.next().reason
    table.look()
    assert table.next().status == "done"


def alter(table, name, **fields):
    table.things[table[name].id] = replace(table[name], **fields)


def replies(table, **looking):
    """Over more frames than the loop has patience for."""
    return {table.look(**looking) and getattr(table.next(), "status", "action") for _ in range(20)}


@pytest.mark.parametrize("goal", ["put red to the left of green", "put red beside green", "put red aside"])
def test_done_is_not_said_of_a_load_that_hangs_over_its_place(goal):
    table = Table().add("red block", 0.1, -0.3).add("green block").begin(goal)
    table.carry_out(table.next())
    table.finish()
    placed = table["red block"].box
    table.set_box("red block", placed.shifted((0, 0, 0.12)))
    assert replies(table) == {"observe"} and "still in the gripper" in table.next().reason
    table.set_box("red block", placed)
    assert replies(table) == {"done"}


@pytest.mark.parametrize("name", ["red block", "green block"])
def test_done_is_not_said_while_either_end_of_a_relation_moves(table, name):
    table.run()
    alter(table, name, velocity_mps=(0.1, 0.0, 0.0))
    assert replies(table, settled=False) == {"observe"}


def test_done_is_not_said_of_a_place_that_is_only_remembered():
    table = Table().tower(0, 0, "green", "red")
    table.look()
    alter(table, "red block", state="out_of_view")
    look = table.look
    table.look = lambda: look(unseen=["red-block"])
    table.begin("put red on green")
    assert replies(table) == {"observe"} and table.next().look_at == pytest.approx((0, 0, 0.06))
    look()
    assert table.next().status == "done"


def test_in_a_restless_scene_done_is_said_unless_the_doubt_is_about_the_goal(table):
    table.run()
    assert "done" in replies(table, settled=False)
    assert replies(table, unseen=["red-block"]) == {"observe"}


def test_nothing_is_decided_while_views_are_unperceived(table):
    behind = (Notice(UNPERCEIVED, "Some views wait."),)
    assert replies(table, notices=behind) == {"observe"}
    table.look(notices=())
    assert table.run()[0].status == "done"
    assert replies(table, notices=behind) == {"observe"}


def test_done_is_not_said_of_a_pad_that_was_last_detected_before_its_twin_appeared():
    table = Table().add("pink pad").add("red block", 0, 0.2).begin("put the block on the pad")
    table.run()
    table.add("pink pad", 0.06, 0.05, id="twin")
    assert replies(table) == {"observe"}
    alter(table, "pink pad", tokens=(replace(table["pink pad"].tokens[0], t=table.t),))
    assert replies(table) == {"done"}


def test_the_models_done_is_not_taken_while_its_load_is_held(table):
    proposals = iter([Directive("red-block", "on", ("green-block",))])
    table.begin("juggle", model=Scripted(lambda situation: next(proposals, Verdict("done", ""))))
    table.carry_out(table.next())
    table.finish()
    alter(table, "red block", state="held")
    assert replies(table) == {"observe"}


def test_the_models_done_is_not_taken_before_anything_was_moved(table):
    reply = table.begin("juggle", model=Scripted(lambda situation: Verdict("done", "It is."))).next()
    assert reply.status == "blocked" and "Nothing has been moved" in reply.reason


def test_a_block_that_leans_on_another_is_not_on_the_one_that_it_overhangs(table):
    table.add("blue block", 0, -0.058).add("red block", 0, -0.072, z=0.04).look()
    assert table.next() is table.task.open


def test_a_block_above_its_old_place_is_not_back(table):
    table.begin(Restore(table.t, ("red-block",)))
    table.add("brown beam", 0, 0.1, 0.3).add("red block", on="brown beam").look()
    assert replies(table).isdisjoint({"done"})


@pytest.mark.parametrize("inside_already", [False, True])
def test_on_a_cup_is_not_in_it(inside_already):
    table = Table().add("white cup", size=(0.078, 0.078, 0.08)).add("red block", 0, 0.2)
    alter(table, "white cup", basin_m=0.075)
    if inside_already:
        table.add("red block", on="white cup")
    reply = table.begin("put the red block on the cup").next()
    assert reply.status == "blocked" and "The red block would fall into the white cup" in reply.reason


def test_a_goal_that_comes_undone_is_taken_up_again(table):
    table.run()
    table.add("red block", 0.1, 0.1).look()
    verdict, moves = table.run()
    assert (verdict.status, moves) == ("done", [("red block", "on")])


def test_each_retry_grasps_differently_and_the_third_failure_blocks(table):
    grasps = []
    for _ in range(3):
        grasps.append(table.next().move.grasp)
        table.finish("failed", "it slipped")
        table.look()
    assert abs(math.remainder(grasps[0].closing_rad - grasps[1].closing_rad, math.pi)) == pytest.approx(
        math.pi / 2
    )
    assert all(math.dist(grasps[2].position, earlier.position) > 0.004 for earlier in grasps[:2])
    reply = table.next()
    assert reply.status == "blocked" and "3 attempts" in reply.reason and "it slipped" in reply.reason


def test_a_scene_that_never_settles_delays_the_plan_but_does_not_stop_it(table):
    table.look(settled=False)
    assert [table.next().status for _ in range(20)] == ["observe"] * 20
    for _ in range(4):
        table.look()
        reply = table.next()
    assert reply is table.task.open


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.add("red block", 0.03, 0.1),
        lambda table: table.add("green block", 0.03, -0.1),
        lambda table: table.add("tall box", size=(0.05, 0.05, 0.2)),
        lambda table: table.look(voids_actions=True),
        lambda table: setattr(table, "wall_s", 31.0),
    ],
    ids=["object", "target", "obstacle", "correction", "expiry"],
)
def test_an_open_action_is_kept_until_it_goes_stale(table, change):
    first = table.next()
    table.add("blue block", 0.3, 0.3).look()
    assert table.next() == first
    change(table)
    table.look()
    assert table.next().id != first.id


def test_a_started_action_outlasts_its_expiry_but_not_a_correction(table):
    started = replace(table.next(), started_t=table.t)
    table.task, table.wall_s = replace(table.task, open=started), 1000.0
    table.add("red block", 0.05, 0.05, z=0.1)
    alter(table, "red block", state="held")
    table.look()
    assert table.next() == started
    table.look(voids_actions=True)
    assert table.next().status == "observe"
    assert table.announced[f"{started.id}:outcome"].status == "aborted"


@pytest.mark.parametrize("moved", ["red block", "green block"])
def test_a_started_actions_waypoints_are_not_handed_out_again_once_the_scene_has_changed(table, moved):
    started = replace(table.next(), started_t=table.t)
    table.task = replace(table.task, open=started)
    table.add(moved, 0.2, 0.2).look()
    reply = table.next()
    assert reply.status == "blocked" and started.id in reply.reason and "abort" in reply.reason
    table.finish("aborted")
    table.look()
    assert table.run()[0].status == "done" and table.is_tower("green", "red")


def test_a_missing_object_blocks_until_it_turns_up(table):
    table.things["red-block"] = replace(table["red block"], state="missing")
    table.look()
    assert "The red block is missing" in table.next().reason
    table.add("red block", 0.1, 0.1).look()
    assert table.run()[0].status == "done"


def test_a_goal_follows_its_object_through_a_merge(table):
    table.things["older"] = replace(table.things.pop("red-block"), id="older", aliases=("red-block",))
    table.look(removed=("red-block",))
    assert table.next().move.directive.object == "older"


def test_each_placed_object_and_each_step_is_announced_once():
    table = Table().add("red block", 0, 0.15).add("green block").add("blue block", 0, -0.15)
    table.begin("stack red, green and blue", relations(("green block", "on", "red block"))).run()
    table.next()
    assert [news.description for news in table.announced.values()] == [
        "Put the green block on the red block",
        "Step 1 of 2: stack red, green and blue",
        "Step 2 of 2: put the green block on the red block",
    ]


def test_a_task_is_the_same_after_storing_it_at_any_point(table):
    table.carry_out(table.next())
    assert codec.decode(codec.encode(table.task), Task) == table.task
    table.finish()
    table.next()
    assert codec.decode(codec.encode(table.task), Task) == table.task


def test_a_goal_that_contradicts_itself_is_refused_at_once(table):
    with pytest.raises(GoalError, match="cycle"):
        table.begin(relations(("red block", "on", "green block"), ("green block", "on", "red block")))


class Scripted:
    name = "model"

    def __init__(self, propose):
        self.propose = propose


def test_a_planner_that_errs_half_the_time_hears_why_and_still_finishes():
    dice, heard = random.Random(0), set()
    wrong = itertools.cycle(
        [Directive("red-block", "inside", ("orange-box",)), Directive("ghost", "aside"), Verdict("done", "")]
    )

    def propose(situation):
        heard.update(refusal.code for refusal in situation.refusals)
        return next(wrong) if dice.random() < 0.5 else SearchPlanner().propose(situation)

    table = Table().tower(0, 0, "blue", "green", "red").add("orange box", 0.1, 0.25)
    table.begin(
        "hide the bottom block under the box, then put everything back",
        model=Scripted(propose),
        planner="model",
    )
    verdict, moves = table.run()
    assert (verdict.status, len(moves)) == ("done", 6) and table.is_tower("blue", "green", "red")
    assert heard >= {"unknown_object", "goal_unmet"}


def test_a_planner_that_only_errs_is_asked_a_bounded_number_of_times(table):
    asked = []
    model = Scripted(
        lambda situation: asked.append(situation) or Directive("red-block", "on", ("red-block",))
    )
    reply = table.begin("juggle", model=model).next()
    assert reply.status == "blocked" and "its own target" in reply.reason
    assert len(asked) == MAX_PROPOSALS and asked[0].conditions is None


@pytest.mark.parametrize(
    ("directive", "code", "blockers"),
    [
        (Directive("ghost", "aside"), "unknown_object", ()),
        (Directive("green-block", "on"), "malformed", ()),
        (Directive("red-block", "aside"), "not_clear", ("green-block",)),
        (Directive("yellow-block", "aside"), "not_clear", ("orange-box",)),
        (Directive("far-block", "aside"), "out_of_reach", ()),
        (Directive("green-block", "on", ("far-block",)), "out_of_reach", ()),
        (Directive("blue-block", "on", ("red-block",)), "occupied", ("green-block",)),
        (Directive("brown-beam", "inside", ("blue-tray",)), "does_not_fit", ()),
        (Directive("brown-beam", "on", ("green-block", "blue-block")), "unstable", ()),
        (Directive("orange-box", "covers", ("green-block",)), "unstable", ("green-block",)),
    ],
)
def test_the_verifier_says_why_it_refuses(directive, code, blockers):
    table = Table(Hand(workspace=((-0.4, -0.4, 0), (0.4, 0.4, 0.5)))).tower(0, 0, "red", "green")
    table.add("blue block", 0.12, 0).add("far block", 0.45, 0).add("blue tray", 0, 0.25).add(
        "brown beam", -0.2, 0.2
    )
    table.add("yellow block", 0, -0.25).add("orange box", 0, -0.25)
    refusal = Verifier(table.situation()).verify(directive)
    assert (refusal.code, refusal.blockers) == (code, blockers) and refusal.reason.endswith(".")


def test_the_verifier_refuses_a_load_that_would_tip_a_beam():
    table = (
        Table()
        .add("red block")
        .add("brown beam", on="red block")
        .add("blue block", 0, 0.2, size=(0.05, 0.05, 0.05))
    )
    refusal = Verifier(table.situation()).verify(Directive("blue-block", "at", position=(0.07, 0, 0.09)))
    assert refusal.code == "unstable" and "topple" in refusal.reason


def test_a_thing_first_seen_by_half_is_restored_to_where_all_of_it_was():
    table = Table().add("pink pad", 0.1, 0.1, size=(0.09, 0.045, 0.004)).add("red block", 0, -0.1)
    table.look()
    table.begin(Restore(table.t))
    assert table.task.steps
    whole = Table().add("pink pad", 0.1, 0.1225, size=(0.09, 0.09, 0.004))["pink pad"].box
    alter(table, "pink pad", box=whole, rests=(replace(table["pink pad"].rests[0], box=whole),))
    table.add("red block", -0.1, -0.1).look()
    verdict, moves = table.run()
    assert (verdict.status, moves) == ("done", [("red block", "at")])


def test_back_means_as_when_the_task_was_made_though_binding_had_to_wait():
    table = Table().add("red block", 0, 0.1).add("green block", 0, -0.1)
    table.look(settled=False)
    goal = Instruction("put red on green, then put everything back")
    task = Task("task", (goal,), table.hand, "auto", 3, 30.0)
    table.model, table.task = None, admit(task, table.history.at(), model_at_hand=False)
    assert not table.task.steps
    table.add("green block", 0.1, -0.1).add("blue block", 0.2, 0.2).look(settled=True)
    assert table.run()[0].status == "done"
    assert table["green block"].box.center[:2] == pytest.approx((0, -0.1), abs=0.002)
    assert "blue-block" in {wish.subject for wish in table.task.steps[-1].conditions}


@pytest.mark.parametrize(("side_m", "status"), [(0.09, "done"), (0.05, "blocked")])
def test_a_thing_is_hidden_where_it_was_put_or_not_at_all(side_m, status):
    table = Table().add("pink board", 0.1, 0.1, size=(side_m, side_m, 0.02)).add("red block", 0, -0.1)
    table.add("orange box", -0.1, 0.1, size=(0.07, 0.07, 0.06))
    table.begin("put the red block on the board and hide it under the box")
    assert table.run()[0].status == status
    assert table.stands_on("red block", "pink board")


def test_a_tray_that_only_the_goal_image_shows_whole_is_left_where_it_is():
    shown = Table().add("purple tray", 0, 0, size=(0.13, 0.13, 0.022)).add("red block", on="purple tray")
    table = Table().add("purple tray", 0, 0.03, size=(0.13, 0.07, 0.022)).add("red block", 0.2, 0.2)
    table.begin(Picture(None, shown.look().now, None, None))
    assert [(wish.subject, wish.relation) for wish in table.task.steps[0].conditions] == [
        ("red-block", "inside")
    ]
