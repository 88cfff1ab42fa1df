"""The questions benchmark, through a real server."""

from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from chronostream_cli.bench import app
from chronostream_lab.bench.questions import latency, vsi
from tests.support.needs import shared


def test_the_targets_hold_on_a_tenth_of_the_rooms(server_url):
    figures = vsi.run(server_url, vsi.load(shared("questions"))[::10], progress=lambda done: None)
    assert {figure.name: figure.met for figure in figures if figure.target} == dict.fromkeys(
        ["counts", "size", "direction", "absolute distance", "relative distance"], True
    )


@pytest.mark.parametrize(("value", "score"), [(100, 1.0), (112, 0.8), (151, 0.0), (None, 0.0)])
def test_a_number_scores_the_share_of_tolerances_that_it_is_within(value, score):
    assert vsi.score({"options": None, "ground_truth": "100"}, SimpleNamespace(value=value)) == score


def test_every_timed_question_is_answered(server_url):
    answered, *_ = latency.run(server_url, progress=lambda done: None, questions=16)
    assert answered.value == 100


def test_a_wrong_folder_is_one_line(tmp_path):
    result = CliRunner().invoke(app, ["questions", "--parts", "vsi", "--data", str(tmp_path)])
    assert result.exit_code == 1
    assert result.stderr.startswith("chronostream: --data: cannot read")
