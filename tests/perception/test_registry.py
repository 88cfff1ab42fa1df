import subprocess
import sys
from typing import get_args

import pytest

from chronostream_client.wire.sessions import Perception
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.registry import PERCEIVERS, Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support import needs


@pytest.fixture(autouse=True)
def default_model(monkeypatch):
    monkeypatch.delenv("CHRONOSTREAM_EMBEDDING_MODEL")


@pytest.fixture
def no_models(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)


def test_auto_takes_the_best_that_is_set_up():
    needs.module("transformers")
    assert Perceivers(PerceptionSettings(sam3_model="facebook/sam3")).resolve("auto") == "sam3"
    assert Perceivers().resolve("auto") == "open"
    assert Perceivers(PerceptionSettings(embedding_model="none")).resolve("auto") == "geometric"


def test_without_the_models_extra_auto_is_geometric_and_a_model_names_the_fix(no_models):
    assert Perceivers().resolve("auto") == "geometric"
    assert Perceivers().embedder() is None
    for name, extra in ("open", "open"), ("detector", "models"):
        with pytest.raises(PerceptionError, match=rf"pip install '\.\[{extra}\]'"):
            Perceivers().resolve(name)
    with pytest.raises(PerceptionError, match="CHRONOSTREAM_SAM3_MODEL"):
        Perceivers().get("sam3")


def test_a_remote_perceiver_needs_no_models_here(no_models):
    assert Perceivers(PerceptionSettings(perceiver_url="http://127.0.0.1:8500")).resolve("auto") == "open"


def test_the_api_offers_exactly_the_perceivers_that_are_listed():
    assert set(get_args(Perception)) == {"auto", "client", "none", *PERCEIVERS}


def test_sessions_share_one_perceiver_and_some_have_none():
    perceivers = Perceivers()
    assert perceivers.get("geometric") is perceivers.get("geometric")
    assert perceivers.get("client") is perceivers.get("none") is None


def test_asking_what_a_detector_can_name_imports_no_model_library(tmp_path):
    needs.module("transformers")
    (tmp_path / "config.json").write_text('{"id2label": {"0": "N/A", "1": "Dining_Table"}}')
    script = f"""
import sys
from chronostream_service.perception.registry import Perceivers, PerceptionSettings
detector = Perceivers(PerceptionSettings(detector_model={str(tmp_path)!r})).get("detector")
print(*detector.labels(()), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["table", "False"]
