"""OWL-ViT itself, which these download, and the mapper's going on without it."""

import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from chronostream_memory.geometry.pictures import iou
from chronostream_memory.graph.inputs import Color, Frame
from chronostream_service.embedded import running
from chronostream_service.mapper.surveying import SurveyStep
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.server import PerceiverServer
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.settings import Settings
from tests.support import needs

needs.module("onnxruntime")

MODEL = PerceptionSettings.model_fields["survey_model"].default
UP, BLANK = (0, 0, 1), Frame(0.0, color=Color(np.zeros((48, 64, 3), np.uint8)))


def perceivers(model, **settings):
    return Perceivers(PerceptionSettings(embedding_model="unused", survey_model=model, **settings))


def surveyed(step, pace):
    step.begin(BLANK, SimpleNamespace(pace=pace, up=UP), 0.0)
    return step.finish()


def test_black_doors_are_found_here_and_on_a_remote_perceiver_alike():
    path = sorted((needs.shared("recordings/hololens-office") / "images").iterdir())[12]
    frame, local = Frame(0.0, color=Color(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))), perceivers(MODEL)
    found = local.surveyor().perceive(frame, UP, ())
    for door in ((200, 35, 255, 360), (290, 0, 450, 360)):
        assert any(each.label == "door" and iou(np.array(each.box), np.array(door)) > 0.7 for each in found)
    with running(PerceiverServer(Settings(), PerceptionSettings(perceiver_port=0), local)) as server:
        assert perceivers(MODEL, perceiver_url=server.url).surveyor().perceive(frame, UP, ()) == found


def test_a_model_that_cannot_be_loaded_is_a_warning_that_names_the_setting(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "clip"}')
    step = SurveyStep(perceivers(str(tmp_path)))
    assert surveyed(step, "every_frame") is None
    assert "not an OWL-ViT" in step.warning and "CHRONOSTREAM_SURVEY_MODEL" in step.warning


@pytest.mark.parametrize(("pace", "first"), [("live", None), ("every_frame", [])])
def test_only_a_live_session_goes_on_while_the_model_loads(pace, first):
    loaded = threading.Event()

    def perceive(*_):
        loaded.wait(60 if pace == "live" else 0.05)
        return []

    step = SurveyStep(SimpleNamespace(surveyor=lambda: SimpleNamespace(perceive=perceive)))
    assert [surveyed(step, pace), surveyed(step, pace)] == [first, first]
    loaded.set()
