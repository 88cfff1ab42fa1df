"""Installs the client as on ROS 2 Humble, and runs its tests there. `make check-humble` runs it.

    python -m tests.client.check_humble PYTHON_3_10

The server and the simulator need a newer Python, so they stay in this process. The tests get them from the
fixtures here. PYTHON_3_10 must have Ubuntu 22.04's numpy and packaging.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.client_fixtures import simulated_walk
from tests.support.needs import ROOT
from tests.support.recording_writers import Capture

UBUNTU_NUMPY = "1.21.5"
UBUNTU_PIP = "22.0.2"
TOOLS = "hypothesis", "pytest", "pytest-timeout", "scipy"
TESTS = "session", "presets", "lenses", "ros", "ros2_node", "folders", "formats", "calibration", "cuboids"
LEFT_OUT = (
    "test_a_link_that_falls_silent",  # It patches the server.
    "(stray_scanner and not colour_is_of_its_own and not a_copy)",  # OpenCV 4.11 loses one picture.
)
IMPORT_ALL = f"""
import importlib, pkgutil, chronostream_client as client, numpy
assert numpy.__version__ == "{UBUNTU_NUMPY}", "installing the client replaced numpy"
for module in pkgutil.walk_packages(client.__path__, "chronostream_client."):
    if module.name != "chronostream_client.mcp":  # It comes with the whole distribution.
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="session")
def server_url():
    return os.environ["HUMBLE_SERVER"]


@pytest.fixture(scope="session")
def tabletop_walk():
    with np.load(os.environ["HUMBLE_WALK"]) as columns:
        return [Capture(float(t), *rest) for t, *rest in zip(*columns.values(), strict=True)]


@pytest.fixture
def start_server():
    pytest.skip("it needs a server of its own")


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def main(python_3_10, folder):
    from chronostream_service.embedded import embedded_server

    run(python_3_10, "-m", "venv", "--system-site-packages", folder / "venv")
    python = folder / "venv/bin/python"
    install = python, "-m", "pip", "install", "--quiet", "--no-compile"
    run(*install, f"pip=={UBUNTU_PIP}")
    run(*install, f"git+{ROOT.as_uri()}#subdirectory=clients/python")
    run(python, "-c", IMPORT_ALL, cwd=folder)
    run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "chronostream-client")
    run(*install, f"{ROOT}/clients/python[recordings,ros]", f"numpy=={UBUNTU_NUMPY}", *TOOLS)

    walk = [(each.t, each.pose, each.rgb, each.depth_m, each.k) for each in simulated_walk()]
    np.savez(folder / "walk.npz", *zip(*walk, strict=True))
    plugins = "--noconftest", "-p", "tests.support.client_fixtures", "-p", "tests.client.check_humble"
    with embedded_server() as url:
        given = {"HUMBLE_SERVER": url, "HUMBLE_WALK": str(folder / "walk.npz")}
        tests = (f"tests/client/test_{name}.py" for name in TESTS)
        chosen = *tests, "-k", f"not ({' or '.join(LEFT_OUT)})"
        run(python, "-m", "pytest", "--quiet", *plugins, *chosen, cwd=ROOT, env=os.environ | given)


if __name__ == "__main__":
    os.environ["CHRONOSTREAM_EMBEDDING_MODEL"] = "none"
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], Path(name))
