"""The questions benchmark, through a real server."""

from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from chronostream_cli.bench import app
from chronostream_lab.bench.questions import latency, people, vsi
from tests.support.needs import shared


def test_the_targets_hold_on_a_tenth_of_the_rooms(server_url):
    figures = vsi.run(server_url, vsi.load(shared("questions"))[::10], progress=lambda done: None)
    assert {figure.name: figure.met for figure in figures if figure.target} == dict.fromkeys(
        ["counts", "size", "direction", "absolute distance", "relative distance"], True
    )


@pytest.mark.parametrize(("value", "score"), [(100, 1.0), (112, 0.8), (151, 0.0), (None, 0.0)])
def test_a_number_scores_the_share_of_tolerances_that_it_is_within(value, score):
    assert vsi.score({"options": None, "ground_truth": "100"}, SimpleNamespace(value=value)) == score


def test_what_people_wrote_is_mostly_answered_rightly_in_a_few_rooms(server_url):
    rooms = [room for room in people.load(shared("questions")) if not room.set_aside][::4]
    figures = {figure.name: figure.value for figure in people.run(server_url, rooms, lambda done: None)}
    assert figures["Nr3D, tuned on: right"] > 35 and figures["Nr3D, tuned on: right, of answered"] > 80
    assert figures["SQA3D, tuned on: right"] > 25 and figures["SQA3D, tuned on: right, of answered"] > 70


@pytest.mark.parametrize(
    ("truth", "right", "wrong"),
    [("two", 2, 3), ("backward", "back", "back-left"), ("no", False, 0), ("chairs", "o1", "o2")],
)
def test_an_answer_is_right_in_a_persons_words(truth, right, wrong):
    boxes = {"o1": {"label": "office chair"}, "o2": {"label": "armchair"}}
    assert people.is_right({"answer": truth}, right, boxes)
    assert not people.is_right({"answer": truth}, wrong, boxes)


def test_every_timed_question_is_answered(server_url):
    answered, *_ = latency.run(server_url, progress=lambda done: None, questions=16)
    assert answered.value == 100


def test_a_wrong_folder_is_one_line(tmp_path):
    result = CliRunner().invoke(app, ["questions", "--parts", "vsi", "--data", str(tmp_path)])
    assert result.exit_code == 1
    assert result.stderr.startswith("chronostream: --data: cannot read")
