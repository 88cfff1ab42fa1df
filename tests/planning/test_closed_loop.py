"""The simulated robot, the service and physics together."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

pytest.importorskip("mujoco")

from chronostream_cli.bench import app
from chronostream_lab.bench.tasks.eight import TASKS
from chronostream_lab.bench.tasks.episode import draw_trial, play
from chronostream_lab.sim import World
from chronostream_lab.sim import tabletop as top


@pytest.mark.parametrize(
    ("setting", "task"),
    [
        ("true_masks", "bridge"),
        ("pixels", "cover_top"),
        ("disturbed", "stack_three"),
        ("color_goal", "containers"),
    ],
)
def test_a_task_is_done(server_url, setting, task):
    result = play(server_url, setting, task, seed=0)
    assert result.success, result


@pytest.mark.parametrize("task", TASKS)
def test_the_judge_fails_the_start_and_passes_the_goal_image(task):
    trial = draw_trial(task, 0)
    start = World([*top.table(), *trial.things])
    assert not (trial.succeeded(start) and (trial.on_the_way is None or trial.on_the_way(start)))
    if not isinstance(trial.goal, str):
        assert trial.succeeded(World([*top.table(), *trial.goal]))


def test_without_history_nothing_can_be_put_back(server_url):
    arguments = [
        "tasks",
        "--url",
        server_url,
        "--seeds",
        "0",
        "--tasks",
        "cover_top",
        "--settings",
        "no_history",
    ]
    figures = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert figures["no_history"]["tasks"] == {"cover_top": 0}


def test_the_example_runs(server_url):
    example = Path(__file__).parents[2] / "examples" / "robot_loop.py"
    environment = os.environ | {"CHRONOSTREAM_URL": server_url}
    ran = subprocess.run(
        [sys.executable, example], env=environment, capture_output=True, text=True, check=True
    )
    assert "put the orange box over the blue block" in ran.stdout
    assert ran.stdout.splitlines()[-1].startswith("done")
