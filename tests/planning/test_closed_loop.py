"""The simulated robot, the service and physics together."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

pytest.importorskip("mujoco")

from chronostream_cli.bench import app
from chronostream_client import Session
from chronostream_lab.bench.tasks.episode import TASKS, draw_trial, play
from chronostream_lab.sim import Sensor, World
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.streaming import client_frame
from chronostream_memory.geometry.poses import make_pose, transform


@pytest.mark.parametrize(
    ("setting", "task", "seed"),
    [
        ("true_masks", "bridge", 0),
        ("pixels", "cover_top", 0),
        ("pixels", "upside_down", 0),
        pytest.param("pixels", "right_way_up", 101, id="a box that proves a cup once stood up"),
        pytest.param("pixels", "right_way_up", 5054, id="a cup whose foot seems narrow"),
        pytest.param("pixels", "into_a_shelf", 108, id="a shelf that is listed as one box"),
        pytest.param("pixels", "containers_hard", 5000, id="a hole in one frame that bloats a box"),
        pytest.param("pixels", "stand_up", 5081, id="a carton whose own top seems a ledge"),
        pytest.param("pixels", "restore_toppled", 5081, id="a load that the fingers cut in two"),
        ("disturbed", "stack_three", 0),
        ("color_goal", "containers", 0),
    ],
)
def test_a_task_is_done(server_url, setting, task, seed):
    result = play(server_url, setting, task, seed)
    assert result.success, result


@pytest.mark.parametrize("task", TASKS)
def test_the_judge_fails_the_start_and_passes_the_goal_image(task):
    trial = draw_trial(task, 0)
    start = World([*top.table(), *trial.things])
    if trial.mishap:
        trial.mishap(start)
        start.settle(1.0)
    assert not (trial.succeeded(start) and (trial.on_the_way is None or trial.on_the_way(start)))
    if not isinstance(trial.goal, str):
        assert trial.succeeded(World([*top.table(), *trial.goal]))


@pytest.mark.parametrize(
    "parts", [("color",), ("color", "pose"), ("color", "depth"), ("color", "depth", "pose")]
)
def test_a_goal_image_is_read_in_a_world_whose_up_is_y(server_url, parts):
    world_from_sim = make_pose((3, 1, -2), (-(0.5**0.5), 0, 0, 0.5**0.5))

    def frame_of(things):
        frame = client_frame(Sensor(World([*top.table(), *things]), top.front_camera()).capture())
        return dataclasses.replace(frame, pose=world_from_sim @ frame.pose * (1, -1, -1, 1), axes="opengl")

    trial = draw_trial("stack_three", 0)
    goal = dataclasses.replace(
        frame_of(trial.goal), **{part: None for part in ("depth", "pose") if part not in parts}
    )
    with Session.create(server_url, profile="tabletop", up=(0, 1, 0), pace="every_frame") as session:
        session.send(frame_of(trial.things))
        action = session.next_action(session.create_task(goal).id).action
    assert action.description == "put the green block on the red block"
    assert action.position == pytest.approx(
        transform(world_from_sim, np.add(trial.goal[1].position, (0, 0, 0.02))), abs=0.008
    )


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


@pytest.mark.parametrize(
    ("task", "seed"),
    [("upside_down", 5081), ("right_way_up", 5072), ("right_way_up", 5097)],
    ids=["a dropped cup shows its basin as it lies", "both ends seem closed", "a mouth seems closed"],
)
def test_a_cup_whose_top_is_in_doubt_is_not_said_to_be_done(server_url, task, seed):
    result = play(server_url, "pixels", task, seed)
    assert result.met or result.status != "done", result
