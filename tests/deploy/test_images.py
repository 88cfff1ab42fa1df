"""The Dockerfile, as far as it can be checked quickly with no engine. `make check-deploy` goes further."""

import json
import re
import sys
import tomllib

import pytest

from chronostream_cli.main import COMMANDS
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.settings import Settings
from tests.support.deployments import build_context, instructions, output
from tests.support.needs import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.mark.parametrize(
    ("stage", "port"),
    [
        ("service", Settings.model_fields["port"]),
        ("perceiver", PerceptionSettings.model_fields["perceiver_port"]),
    ],
)
def test_an_image_runs_a_real_command_as_a_numbered_user(stage, port):
    last = dict(instructions(stage))
    assert json.loads(last["CMD"])[0] in COMMANDS
    assert int(last["EXPOSE"]) == port.default
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", last["USER"])
    assert re.match(r"python:3\.\d+\.\d+-", last["FROM"])


def test_the_perceiver_finds_a_driver_that_is_only_mounted():
    variables = " ".join(rest for keyword, rest in instructions("perceiver") if keyword == "ENV").split()
    assert {"LD_LIBRARY_PATH=/usr/local/nvidia/lib64", "PATH=${PATH}:/usr/local/nvidia/bin"} <= set(variables)


def test_the_context_holds_all_that_is_built():
    copied = [
        source
        for keyword, rest in instructions("build")
        if keyword == "COPY"
        for source in rest.split()[:-1]
        if source != "."
    ]
    wheel = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    for path in (
        *copied,
        *wheel["packages"],
        *wheel.get("force-include", ()),
        PYPROJECT["project"]["readme"],
    ):
        assert (ROOT / path).exists()
        assert any(f"{path}/".startswith(f"{admitted}/") for admitted in build_context()), path


def test_every_library_of_the_images_is_pinned():
    def name(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    extras = "models", "recordings", "ros"
    wanted = output(sys.executable, "deploy/image/requirements.py", "pyproject.toml", *extras).splitlines()
    pinned = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line]
    assert {"numba", "torch"} <= set(map(name, wanted)) <= set(map(name, pinned))
