"""`chronostream vllm` and `chronostream doctor`."""

import itertools
import json
import os
import shlex
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from chronostream_cli import doctor, vllm
from chronostream_service.perception.registry import Perceivers
from tests.support.model_server import MODEL


def run(command, *arguments, **settings):
    environment = {f"CHRONOSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
    return CliRunner().invoke(command.app, arguments, env=environment)


def test_vllm_serves_an_adapter_beside_the_untuned_model(tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"r": 24}')
    printed = run(vllm, "--print", "--adapter", f"tuned={tmp_path}", "--", "--dtype", "half", model="tuned")
    words = shlex.split(printed.stdout)
    assert words[:3] == ["vllm", "serve", MODEL]
    assert words[-6:] == ["--max-lora-rank", "32", "--lora-modules", f"tuned={tmp_path}", "--dtype", "half"]


def test_vllm_leaves_room_for_perception_and_expects_pictures_of_our_size():
    def flags(*arguments, **settings):
        return dict(itertools.pairwise(shlex.split(run(vllm, "--print", *arguments, **settings).stdout)))

    assert flags()["--gpu-memory-utilization"] == "0.7"
    assert "--gpu-memory-utilization" not in flags("--gpu-share", "1")
    assert json.loads(flags()["--mm-processor-kwargs"]) == {"max_pixels": 896 * 896}
    assert json.loads(flags(model_frame_pixels=64 * 64)["--mm-processor-kwargs"]) == {"max_pixels": 256 * 256}


def test_vllm_becomes_the_program_and_keeps_the_key_out_of_its_arguments(tmp_path):
    program = tmp_path / "vllm"
    program.write_text('#!/bin/sh\necho "$VLLM_API_KEY"; echo "$@"\n')
    program.chmod(0o755)
    command = [sys.executable, "-c", "from chronostream_cli.vllm import app; app()", "--program", program]
    printed = subprocess.check_output(
        command, env=os.environ | {"CHRONOSTREAM_MODEL_API_KEY": "k3y"}, text=True
    )
    key, arguments = printed.splitlines()
    assert key == "k3y" and arguments.startswith("serve ") and "k3y" not in arguments


@pytest.mark.parametrize(
    ("arguments", "settings", "fix"),
    [
        (["--program", "/absent/vllm"], {}, "pip install vllm=="),
        (["--adapter", "tuned"], {}, "NAME=FOLDER"),
        (["--adapter", "tuned=/absent"], {}, "adapter_config.json"),
        ([], {"model_url": "localhost:8000"}, "CHRONOSTREAM_MODEL_URL: it must look like"),
    ],
)
def test_vllm_names_the_fix(arguments, settings, fix):
    result = run(vllm, *arguments, **settings)
    assert result.exit_code == 1 and fix in result.stderr


@pytest.fixture
def closed_port():
    """Held, so that nothing else can listen on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def examine(**settings):
    result = run(doctor, "--json", **settings)
    checks = json.loads(result.stdout)["checks"]
    return result.exit_code, {check["part"]: (check["status"], check["detail"]) for check in checks}


def test_doctor_passes_a_working_model_and_warns_of_what_is_lacking(start_model, tmp_path, monkeypatch):
    monkeypatch.setattr(Perceivers, "resolve", lambda *_: "geometric")
    model = start_model("B", tools=False, models=(MODEL, "base"))
    code, checks = examine(data=tmp_path, model_url=model.url, planner_model="base")
    assert (code, [status for status, _ in checks.values()]) == (0, ["ok", "warning", "ok", "warning"])
    assert "takes no tools" in checks["model"][1]
    assert model.requests[0].images[0][0, 0].tolist() == pytest.approx([0, 0, 255], abs=3)


def test_doctor_names_the_fix_of_each_part_that_is_down(closed_port):
    place = f"127.0.0.1:{closed_port}"
    code, checks = examine(
        store=f"redis://{place}",
        model_url=f"http://{place}/v1",
        perceiver_url=f"http://{place}",
        embedding_model="",
    )
    assert code == 1 and {status for status, _ in checks.values()} == {"failed"}
    assert "chronostream vllm" in checks["model"][1] and "chronostream perceiver" in checks["perceiver"][1]
