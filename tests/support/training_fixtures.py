"""A tiny model, and episodes for it."""

import pytest


@pytest.fixture(scope="session")
def tiny_qwen(tmp_path_factory):
    from tests.support import needs
    from tests.support.tiny_vlm import save_tiny_qwen

    needs.module("peft")
    folder = tmp_path_factory.mktemp("tiny-qwen")
    save_tiny_qwen(folder)
    return folder


@pytest.fixture(scope="session")
def episode_files(tmp_path_factory):
    """To train on, and to validate on."""
    from tests.support.tiny_vlm import mixed_episodes, write_lines

    folder = tmp_path_factory.mktemp("episodes")
    return [write_lines(folder / f"{scene}.jsonl", mixed_episodes(scene)) for scene in ("kitchen", "hall")]


@pytest.fixture
def train_on(monkeypatch):
    """The CPU, until this is called with "cuda". accelerate keeps one device and precision for a process."""
    from accelerate.state import AcceleratorState

    def choose(device):
        AcceleratorState._reset_state(reset_partial_state=True)
        monkeypatch.setenv("ACCELERATE_USE_CPU", str(device == "cpu"))

    choose("cpu")
    return choose
