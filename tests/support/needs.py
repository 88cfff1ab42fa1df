"""Tests that need an absent program skip for a user, and fail in CI. Absent data is a skip in both."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def absent(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def shared(relative):
    """A path in the folder of public data, which is not ours to pass on."""
    path = Path(os.environ.get("TEST_DATA", ROOT.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"needs {relative} in $TEST_DATA: see docs/contributing.md", allow_module_level=True)
    return path


def program(name):
    """A program that `make tools` installed, or else the system's."""
    folders = [*map(str, sorted(ROOT.glob(".tools/*/bin"))), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or absent(f"needs {name}: run `make tools`")


def module(name):
    if importlib.util.find_spec(name) is None:
        absent(f"needs the package {name}: run `make setup`")
