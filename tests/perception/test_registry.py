import subprocess
import sys
from typing import get_args

import pytest

from chronostream_client.wire.sessions import Perception
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.registry import PERCEIVERS, Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support import needs


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def test_auto_takes_the_best_model_for_a_room_and_none_for_a_tabletop():
    needs.module("transformers")
    with_sam3 = Perceivers(PerceptionSettings(sam3_model="facebook/sam3"))
    assert Perceivers().resolve("auto", "room") == "detector"
    assert with_sam3.resolve("auto", "room") == "sam3"
    assert with_sam3.resolve("auto", "tabletop") == "geometric"


def test_without_the_models_extra_auto_is_geometric_and_a_model_names_the_fix(no_torch):
    assert Perceivers().resolve("auto", "room") == "geometric"
    with pytest.raises(PerceptionError, match=r"pip install '\.\[models\]'"):
        Perceivers().resolve("detector", "room")
    with pytest.raises(PerceptionError, match="CHRONOSTREAM_SAM3_MODEL"):
        Perceivers().get("sam3")


def test_a_remote_perceiver_needs_no_models_here(no_torch):
    assert (
        Perceivers(PerceptionSettings(perceiver_url="http://127.0.0.1:8500")).resolve("auto", "room")
        == "detector"
    )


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
