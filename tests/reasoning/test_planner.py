"""The model as a planner, with the real verifier between it and the robot."""

import json
import random

import pytest

from chronostream_memory.planning.planner import Directive, Verdict
from chronostream_service.reasoning.planner import MALFORMED, read_proposal
from tests.support.blocks_world import Table, relations
from tests.support.scripted_planner import HIDE_AND_RESTORE, UNCOMPILED_GOAL, HalfWrong, move


def table_with_a_tower():
    return Table().tower(0, 0, "green", "red").add("black box", 0, 0.2).add("white pad", 0, -0.2)


@pytest.mark.parametrize("seed", range(3))
def test_hides_and_restores_though_half_of_the_proposals_are_illegal(start_model, start_film, seed):
    table, script = table_with_a_tower(), HalfWrong(random.Random(seed))
    model = start_model(script, models=("planner",))
    planner = start_film(model, planner_model="planner").planner(table.look())
    verdict, moves = table.begin(UNCOMPILED_GOAL, model=planner).run()
    assert (verdict.status, moves) == ("done", [(name, relation) for name, relation, _ in HIDE_AND_RESTORE])
    assert table.is_tower("green", "red")
    assert (
        script.wrong
        and sum("Refused: " in r.body["messages"][-1]["content"][-1]["text"] for r in model.requests)
        == script.wrong
    )


def test_a_model_that_is_always_wrong_ends_blocked_with_the_reason(start_model, start_film):
    table, model = table_with_a_tower(), start_model(move("green block", "on", "white pad"))
    verdict, moves = table.begin(UNCOMPILED_GOAL, model=start_film(model).planner(table.look())).run()
    assert (verdict.status, moves) == ("blocked", []) and "red block" in verdict.reason
    assert "Move first: red-block" in model.requests[1].text
    assert model.requests[2].prompt[:4] == model.requests[1].prompt


def test_done_is_not_taken_on_the_models_word_where_the_goal_can_be_checked(start_model, start_film):
    table, done = table_with_a_tower(), json.dumps({"status": "done"})
    model = start_model([done, move("red block", "on", "white pad")])
    planner = start_film(model).planner(table.look())
    verdict, moves = table.begin(
        relations(("red block", "on", "white pad")), model=planner, planner="model"
    ).run()
    assert (verdict.status, moves) == ("done", [("red block", "on")])
    assert "It is met when: red-block on white-pad" in model.requests[0].text


def test_at_means_where_the_thing_stood_when_the_task_began():
    situation = table_with_a_tower().situation()
    assert read_proposal(move("black box", "at"), situation) == Directive(
        "black-box", "at", (), (0, 0.2, 0.03)
    )
    assert read_proposal('Well. {"status": "blocked", "alignment": "No lid."}', situation) == Verdict(
        "blocked", "No lid."
    )


@pytest.mark.parametrize(
    "said",
    [
        "",
        "Pick it up.",
        '{"object": 3, "relation": "on"}',
        '{"object": "a", "relation": ["on"]}',
        '{"status": {}}',
    ],
)
def test_unusable_output_is_a_proposal_that_the_verifier_refuses(said):
    assert read_proposal(said, table_with_a_tower().situation()) == MALFORMED


def test_the_model_names_what_to_look_for_given_the_goal_and_the_memory(start_model, start_film):
    model = start_model(['{"objects": ["white mug", "drying rack"]}', "no JSON"])
    film = start_film(model)
    film.spot("mug", (1, 0, 0), color="white")
    named = [film.loop.run(film.reasoner.name_objects(film.view(), "Do the dishes")) for _ in range(2)]
    assert named == [["white mug", "drying rack"], []]
    assert 'Known: "white mug"' in model.requests[0].text and len(model.requests[0].images) == 1
